package xlsx

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// A Kind is the type of a cell's value.
type Kind uint8

// The kinds. Those from Error on have no value of their own.
const (
	Text Kind = iota
	Number
	Error        // a formula's error, such as #REF!
	Uncalculated // a formula that was saved with no value
	Merged       // covered by a cell above, whose value it repeats
)

// The memory of a cell without its text, and of a Row without its cells.
const cellBytes, rowBytes = 32, 128

// A Row is a row of a sheet that has a value.
type Row struct {
	Number   int // from 1
	IsHidden bool
	// Values are trimmed. A number has full precision, a point and no grouping; a date is as in ISO 8601.
	Values []string

	cells    []cell // like Values
	workbook *Workbook
}

type cell struct {
	number float64
	style  uint32
	kind   Kind
}

// Kind returns the kind of the cell at a column index. An empty cell is Text, as is any cell of a nil Row.
func (r *Row) Kind(column int) Kind {
	if r == nil || column < 0 || column >= len(r.cells) {
		return Text
	}
	return r.cells[column].kind
}

// FormatCell returns the cell at a valid index of Values as a spreadsheet displays it.
func (r *Row) FormatCell(column int) string {
	switch cell := r.cells[column]; cell.kind {
	case Number:
		return r.workbook.formatter.formatDisplay(cell.number, r.workbook.getFormat(cell.style))
	case Uncalculated:
		return ""
	default:
		return r.Values[column]
	}
}

func (w *Workbook) getFormat(style uint32) *numberFormat {
	if int(style) >= len(w.formatByStyle) {
		return &numberFormat{}
	}
	return w.formatByStyle[style]
}

func (r *Row) setCell(column int, value string, details cell) {
	gap := max(0, column+1-len(r.Values))
	if r.workbook.reserve(gap*cellBytes + len(value)) {
		r.Values = append(r.Values, make([]string, gap)...)
		r.cells = append(r.cells, make([]cell, gap)...)
		r.Values[column], r.cells[column] = value, details
	}
}

// A sheetReader converts the tokens of a sheet to rows.
type sheetReader struct {
	*Workbook
	rows        []*Row
	maxRowCount int

	row        Row // the current one, whose slices are reused
	column     int
	cellType   string
	style      uint32
	hasFormula bool
	text       textCollector
}

// ReadRows returns the first maxRowCount rows of a sheet that have a value.
func (w *Workbook) ReadRows(sheet Sheet, maxRowCount int) ([]*Row, error) {
	r := &sheetReader{Workbook: w, maxRowCount: maxRowCount, row: Row{workbook: w}}
	err := w.scanPart(sheet.path, func(token *token) error {
		r.text.addToken(token)
		switch token.kind {
		case startToken:
			return r.startElement(token)
		case endToken:
			return r.endElement(token.name)
		}
		return nil
	})
	return r.rows, err
}

func (r *sheetReader) startElement(element *token) (err error) {
	switch string(element.name) {
	case "row":
		r.row.Number++
		if number := element.getAttribute("r"); number != "" {
			r.row.Number, err = strconv.Atoi(number)
		}
		r.row.IsHidden = isTrue(element.getAttribute("hidden")) || element.getAttribute("ht") == "0"
		r.row.Values, r.row.cells, r.column = r.row.Values[:0], r.row.cells[:0], 0
	case "c":
		r.column++
		if name := element.getAttribute("r"); name != "" {
			r.column, err = excelize.ColumnNameToNumber(strings.TrimRight(name, "0123456789"))
		}
		style, _ := strconv.ParseUint(cmp.Or(element.getAttribute("s"), "0"), 10, 32)
		r.cellType, r.style, r.hasFormula = element.getAttribute("t"), uint32(style), false
		r.text.buffer = r.text.buffer[:0]
	case "f":
		r.hasFormula = true
	case "mergeCell":
		r.fillMergedCells(element.getAttribute("ref"))
	}
	return err
}

func (r *sheetReader) endElement(tag []byte) error {
	switch {
	case string(tag) == "c":
		value, details, err := r.decodeCell(strings.TrimSpace(r.text.takeText()))
		if err != nil || r.column < 1 {
			return fmt.Errorf("row %d, column %d has an invalid value", r.row.Number, r.column)
		}
		if value != "" {
			r.row.setCell(r.column-1, value, details)
		}
	case string(tag) == "row" && len(r.row.Values) > 0:
		row := r.row
		row.Values, row.cells = slices.Clone(row.Values), slices.Clone(row.cells)
		r.reserve(rowBytes)
		r.rows = append(r.rows, &row)
		r.row.Values, r.row.cells = r.row.Values[:0], r.row.cells[:0]
		if len(r.rows) == r.maxRowCount {
			return io.EOF
		}
	}
	return nil
}

func (r *sheetReader) decodeCell(text string) (value string, details cell, err error) {
	switch {
	case r.hasFormula && (text == "" && r.cellType != "str" || text == "0" && r.isUncalculated):
		return "=", cell{kind: Uncalculated}, nil
	case text == "":
		return "", cell{}, nil
	}
	switch r.cellType {
	case "s":
		index, err := strconv.Atoi(text)
		if err != nil || index < 0 || index >= len(r.sharedStrings) {
			return "", cell{}, strconv.ErrRange
		}
		return strings.TrimSpace(r.sharedStrings[index]), cell{}, nil
	case "b":
		return strings.ToUpper(strconv.FormatBool(isTrue(text))), cell{}, nil
	case "e":
		return text, cell{kind: Error}, nil
	case "", "n":
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return text, cell{}, nil //nolint:nilerr // Some exports omit the type of text.
		}
		value = r.formatter.formatValue(number, r.getFormat(r.style))
		return value, cell{number: number, style: r.style, kind: Number}, nil
	default:
		return strings.TrimSpace(decodeEscapes(text)), cell{}, nil
	}
}

// fillMergedCells repeats the value of a merged range, such as B2:C4, in its first column.
func (r *sheetReader) fillMergedCells(reference string) {
	first, last, _ := strings.Cut(reference, ":")
	column, top, firstErr := excelize.CellNameToCoordinates(first)
	_, bottom, lastErr := excelize.CellNameToCoordinates(last)
	index, found := slices.BinarySearchFunc(r.rows, top, func(row *Row, top int) int { return row.Number - top })
	if firstErr != nil || lastErr != nil || !found || column > len(r.rows[index].Values) {
		return
	}
	value := r.rows[index].FormatCell(column - 1)
	for _, row := range r.rows[index+1:] {
		if value == "" || row.Number > bottom {
			break
		}
		row.setCell(column-1, value, cell{kind: Merged})
	}
}
