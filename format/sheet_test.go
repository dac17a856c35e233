package format_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"html"
	"io"
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// testFormatCodes are the formats of the styles from 1.
var testFormatCodes = []string{
	"0000", "#,##0", "h:mm", "[h]:mm:ss", "dd/mm/yyyy hh:mm", `(000)\ 000-0000`, `[$-409]d\-mmm\-yy;@`, `"ORD-"000`,
	`[Red]0.0" days"`, "0.00",
}

// buildSheetXML converts lines of cells between | to a sheet. A cell is text, a number as "VALUE@STYLE",
// or else the XML after "<c". A line that starts with ~ is hidden, and an empty line is an absent row.
func buildSheetXML(text, trailer string) string {
	var sheet strings.Builder
	for i, line := range strings.Split(text, "\n") {
		line, isHidden := strings.CutPrefix(line, "~")
		if line == "" {
			continue
		}
		fmt.Fprintf(&sheet, `<row r="%d" hidden="%t">`, i+1, isHidden)
		for cell := range strings.SplitSeq(line, "|") {
			if value, style, isNumber := strings.Cut(cell, "@"); isNumber {
				fmt.Fprintf(&sheet, `<c s="%s"><v>%s</v></c>`, style, value)
			} else if strings.HasPrefix(cell, "<c") {
				sheet.WriteString(cell + "</c>")
			} else {
				fmt.Fprintf(&sheet, `<c t="inlineStr"><is><t>%s</t></is></c>`, html.EscapeString(cell))
			}
		}
		sheet.WriteString("</row>")
	}
	return "<worksheet><sheetData>" + sheet.String() + "</sheetData>" + trailer + "</worksheet>"
}

func buildArchive(contentByName map[string]string) []byte {
	var file bytes.Buffer
	writer := zip.NewWriter(&file)
	for name, content := range contentByName {
		testkit.Must(io.WriteString(testkit.Must(writer.Create(name)), content))
	}
	testkit.Must(0, writer.Close())
	return file.Bytes()
}

// buildWorkbook takes the workbook's own XML elements, and then each sheet's name and XML in turn.
func buildWorkbook(properties string, sheets ...string) []byte {
	var sheetList, relationships, codes, styles strings.Builder
	parts := map[string]string{"_rels/.rels": `<Relationship Type="/officeDocument" Target="xl/workbook.xml"/>`}
	for i := 0; i < len(sheets); i += 2 {
		fmt.Fprintf(&sheetList, `<sheet name="%s" r:id="%d"/>`, sheets[i], i)
		fmt.Fprintf(&relationships, `<Relationship Id="%d" Target="/xl/%[1]d.xml"/>`, i)
		parts[fmt.Sprintf("xl/%d.xml", i)] = sheets[i+1]
	}
	for i, code := range testFormatCodes {
		fmt.Fprintf(&codes, `<numFmt numFmtId="%d" formatCode="%s"/>`, 164+i, html.EscapeString(code))
		fmt.Fprintf(&styles, `<xf numFmtId="%d"/>`, 164+i)
	}
	parts["xl/workbook.xml"] = properties + sheetList.String()
	parts["xl/_rels/workbook.xml.rels"] = relationships.String() + `<Relationship Type="/styles" Target="styles.xml"/>`
	parts["xl/styles.xml"] = "<numFmts>" + codes.String() + "</numFmts><cellXfs><xf/>" + styles.String() + "</cellXfs>"
	return buildArchive(parts)
}

func buildOneSheet(text string) []byte { return buildWorkbook("", "Orders", buildSheetXML(text, "")) }

func newTableFile(content []byte, options *pb.ReadOptions) *pb.ProblemFile {
	rules := &pb.Rules{Capacity: []float64{5000}, Speed: new(10.0)}
	return &pb.ProblemFile{Name: "day", Content: content, Rules: rules, Options: options}
}

func assertSameProblem(t *testing.T, actual, expected *pb.ProblemFile) {
	t.Helper()
	input, err := format.ReadProblem(actual)
	if err != nil {
		t.Fatal(err)
	}
	expectedMessage := encodeWholeProblem(testkit.Must(format.ReadProblem(expected)).Problem)
	if message := encodeWholeProblem(input.Problem); !proto.Equal(message, expectedMessage) {
		t.Errorf("got\n%v\nexpected\n%v", message, expectedMessage)
	}
}

func TestSheetMatchesCSV(t *testing.T) {
	const header, csvHeader = "id|x|y|weight|", "id,x,y,weight,"
	for name, test := range map[string]struct{ properties, sheet, csv string }{
		"precision": {
			sheet: "Note\ndepot|0@0|0@0\na|1.234@2|0.123456789012345@10|1200.4@2|0.30000000000000004@0\nb|1,5|2@0|3@9|3@9",
			csv:   "Note\ndepot,0,0\na,1.234,0.123456789012345,1200.4,0.3\nb,1.5,2,3,3.0 days",
		},
		"displayed text": {
			sheet: "Zip|Phone|Ordered\ndepot|0@0|0@0\n42@1|1@0|1@0|1@0|7@1|5551234567@6|46146@7\n7@8|2@0|2@0|1@0|a_x000A_b||x|y",
			csv: "Zip,Phone,Ordered,\ndepot,0,0\n0042,1,1,1,0007,(555) 123-4567,4-May-26\n" +
				"ORD-007,2,2,1,\"a\nb\",,x,y",
		},
		"times": {
			sheet: "service|window_start|window_end\ndepot|0@0|0@0\n" +
				"a|1@0|1@0|1@0|0.003472222222222222@3|0.35416666666666669@3|1.0625@3\nb|1@0|2@0|1@0|0.125@4|0@3|1@4",
			csv: "service,window_start,window_end\ndepot,0,0\na,1,1,1,5min,8:30,25:30\nb,1,2,1,3h,0:00,24:00",
		},
		"dates": {
			sheet: "window_start|window_end\ndepot|0@0|0@0\na|1@0|1@0|1@0|46146.25@5|46147.5@3\nb|1@0|2@0|1@0||46147@7",
			csv:   "window_start,window_end\ndepot,0,0\na,1,1,1,6:00,36:00\nb,1,2,1,,48:00",
		},
		"1904": {
			properties: `<workbookPr date1904="1"/>`,
			sheet:      "window_start|window_end|Ordered\ndepot|0@0|0@0\na|1@0|1@0|1@0|44684.25@5|2026-05-05 12:00|44684@7",
			csv:        "window_start,window_end,Ordered\ndepot,0,0\na,1,1,1,6:00,36:00,4-May-26",
		},
		"padded times": {
			sheet: "window_start\ndepot|0@0|0@0\na|1@0|1@0|1@0|8.3@10",
			csv:   "window_start\ndepot,0,0\na,1,1,1,08:30",
		},
		"formulas": {
			sheet: "Note\ndepot|0@0|0@0\n" + `a|1@0|1@0|<c><f>2*3</f><v>6</v>|<c t="e"><v>#N/A</v>` +
				"\n" + `<c t="str"><f>""</f><v/>`,
			csv: "Note\ndepot,0,0\na,1,1,6,#N/A",
		},
	} {
		t.Run(name, func(t *testing.T) {
			sheet := buildSheetXML("Tuesday\n\n"+header+test.sheet, `<mergeCell ref="A1:D2"/>`)
			assertSameProblem(t, newTableFile(buildWorkbook(test.properties, "Orders", sheet), nil),
				newTableFile([]byte(csvHeader+test.csv), nil))
		})
	}
}

const sheetStart = "id|x|y|weight|window_end\ndepot|0@0|0@0\n\n"

func TestSheetErrorsNameTheCause(t *testing.T) {
	stops := buildSheetXML(sheetStart+"a|1@0|1@0|1@0\nb|1@0|2@0", `<mergeCell ref="D4:D1048576"/>`)
	compoundFile := "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
	encryptedName := strings.Join(strings.Split("EncryptedPackage", ""), "\x00")
	truncatedStops := stops[:strings.LastIndex(stops, "<row")]
	largePart := map[string]string{"_rels/.rels": strings.Repeat(" ", 40<<20)}
	for expected, content := range map[string][]byte{
		`day:4: weight: "1.200" is ambiguous`:         buildOneSheet(sheetStart + "a|1.5@0|1@0|1.200"),
		"day:4: window_end: E4 holds the error #N/A":  buildOneSheet(sheetStart + `a|1@0|1@0|1@0|<c t="e"><v>#N/A</v>`),
		"day:4: window_end: the formula in E4 has no": buildOneSheet(sheetStart + "a|1@0|1@0|1@0|<c><f>A1</f><v/>"),
		"day:4: weight: the formula in D4 has no": buildWorkbook(`<calcPr fullCalcOnLoad="1"/>`,
			"Orders", buildSheetXML(sheetStart+"a|1@0|1@0|<c><f>2*3</f><v>0</v>", "")),
		"day:5: weight: D5 is merged":                    buildWorkbook("", "Orders", stops),
		"1 of the rows are hidden or filtered out, from": buildOneSheet(sheetStart + "~a|1@0|1@0|1@0"),
		`"05:00" is ambiguous`:                           buildOneSheet("id|x|y|service\ndepot|0@0|0@0|0.208333333@3"),
		"--sheet Monday or Tuesday":                      buildWorkbook("", "Monday", stops, "Tuesday", stops),
		"day:4: the row exceeds the limit of 10000":      buildOneSheet(sheetStart + `<c r="XFD4"><v>1</v>`),
		"unpacks to more than 32 MiB":                    buildOneSheet(strings.Repeat(`<c r="XFD1"><v>1</v>`+"\n", 100)),
		"damaged or incomplete (unexpected EOF)":         buildWorkbook("", "Orders", truncatedStops),
		"damaged or incomplete (zip":                     buildOneSheet(sheetStart)[:200],
		"no header row":                                  buildOneSheet(""),
		"(.xls)":                                         []byte(compoundFile),
		"encrypted":                                      []byte(compoundFile + encryptedName),
		"(.ods)":                                         buildArchive(map[string]string{"mimetype": ""}),
		"(.xlsb)":                                        buildArchive(map[string]string{"xl/workbook.bin": ""}),
		"ZIP archive":                                    buildArchive(map[string]string{"day.csv": ""}),
		"unpacks to more than":                           buildArchive(largePart),
	} {
		if _, err := format.ReadProblem(newTableFile(content, nil)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

func TestHiddenRowsOption(t *testing.T) {
	content := buildOneSheet(sheetStart + "a|1@0|1@0|1@0\n~b|2@0|2@0|1@0")
	for option, expected := range map[string]int{"include": 2, "exclude": 1} {
		input, err := format.ReadProblem(newTableFile(content, &pb.ReadOptions{HiddenRows: option}))
		if err != nil || input.StopCount() != expected {
			t.Errorf("%s: got error %v, expected %d stops", option, err, expected)
		}
	}
}

func TestPreviewListsSheets(t *testing.T) {
	stops := buildSheetXML(sheetStart+"a|1@0|1@0|1@0", "")
	content := buildWorkbook("", "Read me", buildSheetXML("Hello", ""), "Monday", stops, "Tuesday", stops)
	for option, expected := range map[string]string{
		"":        "[Read me Monday Tuesday] Monday 1",
		"tuesday": "[Read me Monday Tuesday] Tuesday 0",
		"Sunday":  "[Read me Monday Tuesday] Monday 1",
	} {
		preview := format.PreviewProblem(newTableFile(content, &pb.ReadOptions{Sheet: option}))
		table := preview.GetStops()
		actual := fmt.Sprintf("%v %s %d", table.GetSheets(), table.GetSheet(), len(preview.GetErrors()))
		if actual != expected {
			t.Errorf("sheet %q: got %s, expected %s", option, actual, expected)
		}
	}
}

// Each workbook has the orders and the fleet of examples/day, with real times, as the program of its name saves them.
func TestWorkbooksOfOtherPrograms(t *testing.T) {
	rules := &pb.Rules{Speed: new(7.0)}
	expected := &pb.ProblemFile{
		Content: testkit.Must(os.ReadFile("../examples/day/orders.csv")), Rules: rules,
		Fleet: &pb.File{Content: testkit.Must(os.ReadFile("../examples/day/fleet.csv"))},
	}
	for _, program := range []string{"openpyxl", "xlsxwriter-1904", "libreoffice"} {
		content := testkit.Must(os.ReadFile("../testdata/workbooks/" + program + ".xlsx"))
		assertSameProblem(t, &pb.ProblemFile{Content: content, Rules: rules, Fleet: &pb.File{Content: content}}, expected)
		options := &pb.ReadOptions{FleetSheet: "Fleet"}
		assertSameProblem(t, &pb.ProblemFile{Content: content, Rules: rules, Options: options}, expected)
	}
}

func FuzzReadSheet(f *testing.F) {
	f.Add(buildSheetXML(sheetStart+"42@1|1@2|1.234@0|1@0|0.5@3|5551234567@6|46146@7", `<mergeCell ref="A1:A4"/>`))
	f.Fuzz(func(t *testing.T, sheet string) {
		preview := format.PreviewProblem(newTableFile(buildWorkbook("", "Orders", sheet), nil))
		if (preview.GetProblem() == nil) == (len(preview.GetErrors()) == 0) {
			t.Errorf("got %v, expected either a problem or errors", preview)
		}
	})
}

func BenchmarkReadWorkbook(b *testing.B) {
	var text strings.Builder
	text.WriteString("id|shop|address|postcode|phone|lat|lng|weight|service_min|window_start|window_end|notes\n" +
		"depot|||||52@0|5@0")
	for i := range 100_000 {
		fmt.Fprintf(&text, "\nO%d|Shop %[1]d|Street %[1]d|%d@1|+31 6 %08[1]d|%[3]v@0|%v@0|%d@0|5@0|%v@3|0.75@3|Ring twice",
			i, i%9973, 52+float64(i%317)/1999, 5+float64(i%331)/1999, 1+i%50, float64(8+i%4)/24)
	}
	file := newTableFile(buildOneSheet(text.String()), nil)
	b.ReportAllocs()
	for b.Loop() {
		testkit.Must(format.ReadProblem(file))
	}
}

func TestEmptyWorkbookFileIsNamed(t *testing.T) {
	_, err := format.ReadProblem(&pb.ProblemFile{Name: "orders.xlsx"})
	if err == nil || !strings.Contains(err.Error(), "this .xlsx is empty") {
		t.Errorf("got the error %v", err)
	}
}
