package xlsx

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"
)

// A Table is the content of a sheet: title rows, a header, and rows of values.
type Table struct {
	Name     string
	Titles   []string
	Columns  []Column
	RowCount int
	GetValue func(row, column int) Value
}

// A Column is a column of a Table.
type Column struct {
	Heading  string
	IsHidden bool
}

// A Value is a cell of a Table. Content is nil, a float64, or a string, which is never a formula.
type Value struct {
	Content    any
	formatCode string
}

// NewTime returns a time of day or a duration, rounded to a second. Its hours do not wrap at 24.
func NewTime(seconds float64) Value {
	return Value{Content: math.Round(seconds) / secondsPerDay, formatCode: "[h]:mm"}
}

// NewQuantity returns a number that is displayed with two decimals, and with unit unless that is empty.
func NewQuantity(number float64, unit string) Value {
	value := Value{Content: number, formatCode: "#,##0.00"}
	if unit != "" {
		value.formatCode += `" ` + strings.ReplaceAll(unit, `"`, "") + `"`
	}
	return value
}

// A Writer builds a workbook whose sheets are set up to print. It must be closed.
type Writer struct {
	file        *excelize.File
	sheetCount  int
	isNameTaken map[string]bool // by folded name
	styleByCode map[string]int
}

// NewWriter returns a Writer whose ReserveName returns none of reservedNames.
func NewWriter(reservedNames ...string) *Writer {
	w := &Writer{file: excelize.NewFile(), isNameTaken: map[string]bool{}, styleByCode: map[string]int{}}
	for _, name := range append(reservedNames, "History") { // Excel reserves this name.
		w.ReserveName(name)
	}
	return w
}

// ReserveName returns a valid and unused sheet name that resembles text.
func (w *Writer) ReserveName(text string) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if strings.ContainsRune(`:\/?*[]'`, r) || !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "_x", " x"))) // _x may begin an escape.
	for number, suffix := 1, ""; ; number++ {
		for len(utf16.Encode(runes))+len(suffix) > excelize.MaxSheetNameLength {
			runes = runes[:len(runes)-1]
		}
		name := cmp.Or(strings.TrimSpace(string(runes)), "Sheet") + suffix
		if key := strings.ToLower(strings.ToUpper(name)); !w.isNameTaken[key] {
			w.isNameTaken[key] = true
			return name
		}
		suffix = " (" + strconv.Itoa(number+1) + ")"
	}
}

// AddSheet appends a sheet, whose name must be valid and unused.
func (w *Writer) AddSheet(table Table) (err error) {
	w.sheetCount++
	if w.sheetCount == 1 {
		err = w.file.SetSheetName(w.file.GetSheetName(0), table.Name)
	} else {
		_, err = w.file.NewSheet(table.Name)
	}
	headerRow := len(table.Titles) + 1
	if err := cmp.Or(err, w.setUpPrinting(table.Name, headerRow)); err != nil {
		return err
	}
	stream, err := w.file.NewStreamWriter(table.Name)
	if err != nil {
		return err
	}
	for i, column := range table.Columns {
		err = cmp.Or(err, stream.SetColWidth(i+1, i+1, table.measureColumn(i)))
		if column.IsHidden {
			err = cmp.Or(err, stream.SetColVisible(i+1, i+1, false))
		}
	}
	panes := excelize.Panes{
		Freeze: true, YSplit: headerRow, TopLeftCell: fmt.Sprint("A", headerRow+1), ActivePane: "bottomLeft",
	}
	return cmp.Or(err, stream.SetPanes(&panes), w.writeHeader(stream, table), w.writeRows(stream, table), stream.Flush())
}

// setUpPrinting fits a sheet to the width of a landscape page, and repeats its header on each page.
func (w *Writer) setUpPrinting(name string, headerRow int) error {
	margin := 0.4 // inches
	return cmp.Or(
		w.file.SetSheetProps(name, &excelize.SheetPropsOptions{FitToPage: new(true)}),
		w.file.SetPageLayout(name, &excelize.PageLayoutOptions{
			Orientation: new("landscape"), FitToWidth: new(1), FitToHeight: new(0),
		}),
		w.file.SetPageMargins(name, &excelize.PageLayoutMarginsOptions{
			Left: &margin, Right: &margin, Top: &margin, Bottom: new(2 * margin), Footer: &margin,
		}),
		w.file.SetHeaderFooter(name, &excelize.HeaderFooterOptions{OddFooter: "&L&A&R&P / &N"}),
		w.file.SetDefinedName(&excelize.DefinedName{
			Name: "_xlnm.Print_Titles", RefersTo: fmt.Sprintf("'%s'!$%d:$%[2]d", name, headerRow), Scope: name,
		}),
	)
}

// measureColumn returns a width in characters. A heading wraps at its spaces, as does long text.
func (t Table) measureColumn(column int) float64 {
	const sampleCount, timeWidth, maxWidth, padding = 200, 6, 32, 2
	width := 0
	for word := range strings.FieldsSeq(t.Columns[column].Heading) {
		width = max(width, utf8.RuneCountInString(word))
	}
	for row := range min(t.RowCount, sampleCount) {
		switch value := t.GetValue(row, column); {
		case value.formatCode == NewTime(0).formatCode:
			width = max(width, timeWidth)
		case value.formatCode != "":
			digitCount := len(fmt.Sprintf("%.2f", value.Content))
			_, unit, _ := strings.Cut(value.formatCode, `"`)
			width = max(width, digitCount+digitCount/3+utf8.RuneCountInString(unit))
		case value.Content != nil:
			width = max(width, utf8.RuneCountInString(fmt.Sprint(value.Content)))
		}
	}
	return float64(min(width, maxWidth) + padding)
}

func (w *Writer) writeHeader(stream *excelize.StreamWriter, table Table) error {
	const fontFamily = "Calibri" // That of excelize's other cells.
	titleStyle, titleErr := w.file.NewStyle(&excelize.Style{
		Font: &excelize.Font{Family: fontFamily, Bold: true, Size: 14},
	})
	headerStyle, headerErr := w.file.NewStyle(&excelize.Style{
		Font:      &excelize.Font{Family: fontFamily, Bold: true, Size: 11},
		Fill:      excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{"E7E9ED"}},
		Alignment: &excelize.Alignment{Horizontal: "left", WrapText: true},
	})
	err := cmp.Or(titleErr, headerErr)
	for i, title := range table.Titles {
		err = cmp.Or(err, stream.SetRow(fmt.Sprint("A", i+1), []any{excelize.Cell{Value: title, StyleID: titleStyle}}))
		titleStyle = 0
	}
	var cells []any
	for _, column := range table.Columns {
		cells = append(cells, excelize.Cell{Value: column.Heading, StyleID: headerStyle})
	}
	return cmp.Or(err, stream.SetRow(fmt.Sprint("A", len(table.Titles)+1), cells))
}

func (w *Writer) writeRows(stream *excelize.StreamWriter, table Table) error {
	cells := make([]any, len(table.Columns))
	for row := range table.RowCount {
		for column := range cells {
			value := table.GetValue(row, column)
			switch content := value.Content.(type) {
			case string:
				value.formatCode = "@" // It stays text when it is edited.
			case float64:
				if math.IsInf(content, 0) || math.IsNaN(content) {
					value = Value{Content: fmt.Sprint(content)}
				}
			}
			style, err := w.findStyle(value.formatCode)
			if err != nil {
				return err
			}
			cells[column] = excelize.Cell{Value: value.Content, StyleID: style}
		}
		if err := stream.SetRow(fmt.Sprint("A", len(table.Titles)+2+row), cells); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) findStyle(formatCode string) (style int, err error) {
	style, found := w.styleByCode[formatCode]
	if !found {
		style, err = w.file.NewStyle(&excelize.Style{
			CustomNumFmt: new(cmp.Or(formatCode, "General")),
			Alignment:    &excelize.Alignment{Horizontal: "left", Vertical: "top", WrapText: true},
			Border:       []excelize.Border{{Type: "bottom", Style: 1, Color: "BFC4CC"}},
		})
		w.styleByCode[formatCode] = style
	}
	return style, err
}

// Write writes the workbook.
func (w *Writer) Write(out io.Writer) error { return w.file.Write(out) }

// Close removes the temporary files of large sheets.
func (w *Writer) Close() error { return w.file.Close() }
