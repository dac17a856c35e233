package format

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/xuri/excelize/v2"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format/internal/xlsx"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

const (
	// maxSheetRows fits the largest plan, with split deliveries.
	maxSheetRows = 2*cvrp.MaxStops + maxTitleLines
	// A sheet is selected by the headings within these first rows and columns.
	sampleRowCount, sampleColumnCount = 20, 100
)

// The values of ReadOptions.HiddenRows.
const (
	includeHiddenRows = "include"
	excludeHiddenRows = "exclude"
)

var fleetSheetPattern = regexp.MustCompile(`(?i)^\W*(fleet|vehicles?|vans|trucks|fahrzeuge|fuhrpark|voertuigen)\b`)

// A worksheet is the content of a source that is a sheet of a workbook.
type worksheet struct {
	name         string
	visibleNames []string // of the workbook's sheets
	rows         []*xlsx.Row
	// selectionErr is set if this sheet is only a guess. It is still read, for a preview.
	selectionErr  error
	hasRowsOption bool // ReadOptions.HiddenRows is set
}

// A sheetSelector says which sheet of a workbook has a table.
type sheetSelector struct {
	name, field string // the value and the path of the option that names the sheet
	isPreferred func(sheetName string) bool
	isHeader    func(cells []string) bool
}

func newStopsSource(in *pb.ProblemFile) (source, error) {
	options := in.GetOptions()
	return newTableSource(in.GetName(), in.GetContent(), options, sheetSelector{
		name: options.GetSheet(), field: sheetField,
		isPreferred: func(name string) bool {
			return !fleetSheetPattern.MatchString(name) && foldID(name) != foldID(options.GetFleetSheet())
		},
		isHeader: func(cells []string) bool { return isStopsHeader(cells, options) },
	})
}

func newFleetSource(in *pb.File, options *pb.ReadOptions, isHeader func(cells []string) bool) (source, error) {
	return newTableSource(cmp.Or(in.GetName(), "the fleet"), in.GetContent(), options, sheetSelector{
		name: options.GetFleetSheet(), field: fleetSheetField, isPreferred: fleetSheetPattern.MatchString, isHeader: isHeader,
	})
}

// applyFleetSheet makes the stops' workbook the fleet's file too, if only the fleet's sheet is given.
func applyFleetSheet(in *pb.ProblemFile) (*pb.ProblemFile, error) {
	switch {
	case in.GetOptions().GetFleetSheet() == "" || in.GetFleet() != nil:
		return in, nil
	case !xlsx.HasSignature(in.GetContent()):
		return nil, newRequestError(fleetSheetField, "a sheet is named for the fleet, but there is no workbook")
	}
	return Overlay(in, &pb.ProblemFile{Fleet: &pb.File{Name: in.GetName(), Content: in.GetContent()}}), nil
}

// newTableSource is newSource for a file that may be a workbook.
func newTableSource(name string, content []byte, options *pb.ReadOptions, selector sheetSelector) (source, error) {
	if !xlsx.HasSignature(content) {
		return newSource(name, content)
	}
	book, err := openWorkbook(name, content)
	if err != nil {
		return source{}, err
	}
	sheets, err := book.findCandidates(selector)
	if err != nil {
		return source{}, err
	}
	file, err := book.readSheet(sheets[0])
	if err != nil {
		return source{}, err
	}
	sheet := file.sheet
	switch {
	case selector.name != "" && foldID(selector.name) != foldID(sheet.name):
		sheet.selectionErr = withRemedies(book.errorf(0, "there is no sheet %.40q", selector.name),
			suggest(selector.field, listSheetNames(book.visibleSheets, maxSuggestedSheets)...))
	case len(sheets) > 1:
		sheet.selectionErr = withRemedies(book.errorf(0, "%d sheets could have the table: select one", len(sheets)),
			suggest(selector.field, listSheetNames(sheets, maxSuggestedSheets)...))
	}
	sheet.hasRowsOption = options.GetHiddenRows() != ""
	if options.GetHiddenRows() == excludeHiddenRows {
		sheet.rows = slices.DeleteFunc(sheet.rows, func(row *xlsx.Row) bool { return row.IsHidden })
	}
	return file, nil
}

const maxSuggestedSheets = 10

func listSheetNames(sheets []xlsx.Sheet, maxCount int) (names []string) {
	for _, sheet := range sheets[:min(len(sheets), maxCount)] {
		names = append(names, sheet.Name)
	}
	return names
}

// A workbook is an open .xlsx file. Its source has only a name.
type workbook struct {
	source
	*xlsx.Workbook
	visibleSheets []xlsx.Sheet
}

func openWorkbook(name string, content []byte) (book workbook, err error) {
	book.source, _ = newSource(name, nil) // Empty content is valid.
	book.Workbook, err = xlsx.Open(content)
	if err != nil {
		return book, book.errorf(0, "%v", err)
	}
	book.visibleSheets = narrowSheets(book.Sheets, func(sheet xlsx.Sheet) bool { return !sheet.IsHidden })
	return book, nil
}

// narrowSheets returns the sheets that satisfy predicate, or all of them if none does.
func narrowSheets(sheets []xlsx.Sheet, predicate func(xlsx.Sheet) bool) []xlsx.Sheet {
	matches := slices.DeleteFunc(slices.Clone(sheets), func(sheet xlsx.Sheet) bool { return !predicate(sheet) })
	if len(matches) == 0 {
		return sheets
	}
	return matches
}

// findCandidates returns the named sheet, or else at least one that could have the table.
func (b workbook) findCandidates(selector sheetSelector) ([]xlsx.Sheet, error) {
	for _, sheet := range b.Sheets {
		if selector.name != "" && foldID(sheet.Name) == foldID(selector.name) {
			return []xlsx.Sheet{sheet}, nil
		}
	}
	sheets := narrowSheets(b.visibleSheets, func(sheet xlsx.Sheet) bool { return selector.isPreferred(sheet.Name) })
	if len(sheets) == 1 {
		return sheets, nil
	}
	samples := map[xlsx.Sheet][]*xlsx.Row{}
	for _, sheet := range sheets {
		rows, err := b.ReadRows(sheet, sampleRowCount)
		if err != nil {
			return nil, b.errorf(0, "%v", err)
		}
		samples[sheet] = rows
	}
	sheets = narrowSheets(sheets, func(sheet xlsx.Sheet) bool { return len(samples[sheet]) > 0 })
	return narrowSheets(sheets, func(sheet xlsx.Sheet) bool {
		return slices.ContainsFunc(samples[sheet], func(row *xlsx.Row) bool {
			return selector.isHeader(row.Values[:min(len(row.Values), sampleColumnCount)])
		})
	}), nil
}

// readSheet returns a source whose name includes the sheet's, if the workbook has several.
func (b workbook) readSheet(sheet xlsx.Sheet) (source, error) {
	file := b.source
	if len(b.Sheets) > 1 {
		file.name += "[" + sheet.Name + "]"
	}
	rows, err := b.ReadRows(sheet, maxSheetRows+1)
	if err != nil {
		return file, file.errorf(0, "%v", err)
	}
	if len(rows) > maxSheetRows {
		return file, file.errorf(0, "the sheet has more rows than the limit of %d stops", cvrp.MaxStops)
	}
	for _, row := range rows {
		if len(row.Values) > maxColumns {
			return file, file.errorf(row.Number, "the row exceeds the limit of %d columns", maxColumns)
		}
		for column, value := range row.Values {
			if row.Kind(column) == xlsx.Number && findAmbiguousSeparator(value) != 0 {
				row.Values[column] += "0" // 1.234 could be thousands, and 1.2340 can't.
			}
		}
	}
	file.sheet = &worksheet{name: sheet.Name, visibleNames: listSheetNames(b.visibleSheets, len(b.Sheets)), rows: rows}
	return file, nil
}

// findSheetHeader is findHeader for a source that is a sheet.
func findSheetHeader(file source, isHeader func(cells []string) bool) (csvTable, bool) {
	for index, row := range file.sheet.rows[:min(len(file.sheet.rows), maxTitleLines)] {
		if isHeader(row.Values) {
			// As beside semicolons, text such as 1.200 is a decimal only if other text has a decimal point.
			return csvTable{source: file, skippedLineCount: index, separator: ';'}, true
		}
	}
	return csvTable{}, false
}

// checkSheet reports what a sheet would otherwise be misread by: its selection, hidden rows, and cells with no value.
func (t *columnTable) checkSheet() {
	if t.sheet == nil {
		return
	}
	if t.sheet.selectionErr != nil {
		t.report(WithField(t.sheet.selectionErr, t.field))
	}
	var hiddenLines []int
	for _, row := range t.rows {
		if row.sheetRow != nil && row.sheetRow.IsHidden {
			hiddenLines = append(hiddenLines, row.line)
		}
	}
	if hiddenLines != nil && !t.sheet.hasRowsOption {
		t.report(withRemedies(t.errorf(0, "%d of the rows are hidden or filtered out, from row %d: "+
			"include or exclude them", len(hiddenLines), hiddenLines[0]),
			suggest(hiddenRowsField, includeHiddenRows, excludeHiddenRows)))
	}
	for _, c := range t.columns {
		for i := 0; c.role != "" && c.role != ignoredRole && i < len(t.rows); i++ {
			if err := t.rows[i].checkValue(c.index); err != nil {
				t.report(t.cellErrorf(t.rows[i], c, "%v", err))
				t.rows[i].cells[c.index] = ""
			}
		}
	}
}

// checkValue returns an error for a sheet's cell that has no value of its own.
func (r record) checkValue(column int) error {
	kind := r.sheetRow.Kind(column)
	if kind < xlsx.Error {
		return nil
	}
	name, _ := excelize.CoordinatesToCellName(column+1, r.line) // The name only helps to find the cell.
	switch kind {
	case xlsx.Uncalculated:
		return fmt.Errorf("the formula in %s has no saved value: recalculate the workbook, and save it", name)
	case xlsx.Merged:
		return fmt.Errorf("%s is merged with the cell above: unmerge them, and give each row its own value", name)
	default:
		return fmt.Errorf("%s holds the error %.20s: correct its formula, or clear it", name, r.cell(column))
	}
}

// displayCell is like cell, but returns a sheet's number or date as the sheet displays it.
func (r record) displayCell(column int) string {
	if r.sheetRow == nil || r.cell(column) == "" {
		return r.cell(column)
	}
	return r.sheetRow.FormatCell(column)
}

// isTyped reports whether a cell is a sheet's number, which says nothing of the decimal separator in its text.
func (r record) isTyped(column int) bool { return r.sheetRow.Kind(column) == xlsx.Number }
