package format

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/activeroute/activeroute/format/internal/xlsx"
)

// A csvTable is the part of a CSV file or a sheet that starts at its header.
type csvTable struct {
	source
	skippedLineCount int // lines above the header; in a sheet, those that have a value
	separator        rune
}

const (
	// maxTitleLines and maxHeaderBytes bound the search for a header.
	maxTitleLines  = 100
	maxHeaderBytes = 1 << 16
	maxColumns     = 10_000
)

var separators = []rune{'\t', ';', ',', '|'}

func (t csvTable) newCSVReader(text []byte) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma = t.separator
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true
	reader.ReuseRecord = true
	reader.TrimLeadingSpace = t.separator != '\t' // With tab separators, trimming would drop empty cells.
	return reader
}

// normalizeLineEndings replaces CR with LF if rows end in CR alone. A cell of such a file may still hold an LF.
func normalizeLineEndings(text []byte) []byte {
	firstLine, _, _ := bytes.Cut(text, []byte("\n"))
	if !bytes.Contains(bytes.TrimRight(firstLine, "\r"), []byte("\r")) {
		return text
	}
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
}

// findHeader returns the table that starts at the first row for which isHeader holds with some separator.
func findHeader(file source, isHeader func(cells []string) bool) (csvTable, bool) {
	if file.sheet != nil {
		return findSheetHeader(file, isHeader)
	}
	file.text = normalizeLineEndings(file.text)
	for skippedLineCount := 0; skippedLineCount < maxTitleLines && len(file.text) > 0; skippedLineCount++ {
		line, rest, _ := bytes.Cut(file.text, []byte("\n"))
		for _, separator := range separators {
			if !bytes.ContainsFunc(line, func(r rune) bool { return r > '9' || r == '"' }) { // Skip numeric rows.
				break
			}
			table := csvTable{source: file, skippedLineCount: skippedLineCount, separator: separator}
			cells, err := table.newCSVReader(file.text[:min(len(file.text), maxHeaderBytes)]).Read()
			if err == nil && isHeader(cells) {
				return table, true
			}
		}
		file.text = rest
	}
	return csvTable{}, false
}

// forEachRow calls visit with the trimmed cells of each non-empty row. cells is valid only until visit returns.
func (t csvTable) forEachRow(visit func(line int, cells []string) error) error {
	lineNumber := t.skippedLineCount
	for line := range bytes.Lines(t.text) {
		lineNumber++
		if len(line) > maxColumns && bytes.Count(line, []byte(string(t.separator))) > 2*maxColumns {
			return t.errorf(lineNumber, "the row exceeds the limit of %d columns", maxColumns)
		}
	}
	read := t.newUnquotedRowReader()
	hasQuotes := bytes.IndexByte(t.text, '"') >= 0
	var rawRecord []byte
	if hasQuotes || t.separator == ' ' {
		reader := t.newCSVReader(t.text)
		read = func() (line int, cells []string, err error) {
			start := reader.InputOffset()
			cells, err = reader.Read()
			if err == nil {
				line, _ = reader.FieldPos(0)
			}
			rawRecord = t.text[start:reader.InputOffset()]
			return line, cells, err
		}
	}
	for {
		line, cells, err := read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return t.errorf(0, "%v", err)
		}
		line += t.skippedLineCount
		if hasQuotes && t.hasUnclosedQuote(rawRecord, cells) {
			return t.errorf(line, "a quotation mark is not closed, so its cell includes the rows below: "+
				"close it, or remove the line break from its cell")
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		if slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			if err := visit(line, cells); err != nil {
				return err
			}
		}
	}
}

// newUnquotedRowReader returns a row reader for text without quotation marks.
// On a matrix, it is three times as fast as encoding/csv.
func (t csvTable) newUnquotedRowReader() func() (line int, cells []string, err error) {
	var cells []string
	rest := t.text
	lineNumber := 0
	return func() (int, []string, error) {
		if len(rest) == 0 {
			return 0, nil, io.EOF
		}
		var line []byte
		line, rest, _ = bytes.Cut(rest, []byte("\n"))
		lineNumber++
		row := string(line)
		cells = cells[:0]
		start := 0
		for i, c := range line {
			if rune(c) == t.separator {
				cells = append(cells, row[start:i])
				start = i + 1
			}
		}
		cells = append(cells, row[start:])
		return lineNumber, cells, nil
	}
}

// hasUnclosedQuote reports whether a multi-line cell of a record contains what should be a separate row.
// The separator count alone is not enough evidence, since an address may contain as many.
func (t csvTable) hasUnclosedQuote(rawRecord []byte, cells []string) bool {
	isMalformed := sync.OnceValue(func() bool {
		strictReader := t.newCSVReader(rawRecord)
		strictReader.LazyQuotes = false
		_, err := strictReader.Read()
		return err != nil
	})
	for _, cell := range cells {
		_, laterLines, _ := strings.Cut(cell, "\n")
		for line := range strings.Lines(laterLines) {
			parts := strings.Split(line, string(t.separator))
			if len(parts) >= max(2, len(cells)) && (isMalformed() || hasSameNumericColumns(cells, parts)) {
				return true
			}
		}
	}
	return false
}

// hasSameNumericColumns reports whether cells has a numeric cell, and parts is numeric wherever cells is.
func hasSameNumericColumns(cells, parts []string) (hasNumber bool) {
	for column, cell := range cells {
		if isDecimal(strings.TrimSpace(cell)) {
			if !isDecimal(strings.TrimSpace(parts[column])) {
				return false
			}
			hasNumber = true
		}
	}
	return hasNumber
}

// A record is a CSV row with its line number.
type record struct {
	line     int
	cells    []string
	sheetRow *xlsx.Row // nil unless the row is a sheet's
}

// cell returns the value in column, or "" if column is negative or out of range.
func (r record) cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

// forEachRecord is like forEachRow, and also reads a sheet.
func (t csvTable) forEachRecord(visit func(record) error) error {
	if t.sheet == nil {
		return t.forEachRow(func(line int, cells []string) error { return visit(record{line: line, cells: cells}) })
	}
	for _, row := range t.sheet.rows[t.skippedLineCount:] {
		if err := visit(record{line: row.Number, cells: row.Values, sheetRow: row}); err != nil {
			return err
		}
	}
	return nil
}

// readRecords returns the header and at most limit rows.
func (t csvTable) readRecords(limit int) (header record, rows []record, err error) {
	return t.readLimitedRecords(limit, "stops", limit-1)
}

// readLimitedRecords is readRecords with the noun and the limit that the error for too many rows states.
func (t csvTable) readLimitedRecords(
	limit int, noun string, statedLimit int,
) (header record, rows []record, err error) {
	var headings []string
	err = t.forEachRecord(func(row record) error {
		line, cells := row.line, row.cells
		if t.sheet != nil && headings != nil && len(cells) > len(header.cells) { // Such a column has no heading.
			header.cells = append(header.cells, make([]string, len(cells)-len(header.cells))...)
		}
		width := len(header.cells)
		switch {
		case width == 0:
			headings = slices.Clone(cells)
			header = record{line: line, cells: headings}
		case len(rows) == limit:
			return t.errorf(line, "there are more %s than the limit of %d", noun, statedLimit)
		case len(cells) > width && strings.Join(cells[width:], "") != "":
			return t.errorf(line, "the row has %d cells, but the header has %d: a value with %q in it needs quotation marks",
				len(cells), width, t.separator)
		case !slices.Equal(cells, headings): // Long exports repeat their header.
			row.cells = slices.Clone(cells[:min(width, len(cells))])
			rows = append(rows, row)
		}
		return nil
	})
	return header, rows, err
}

// normalizeHeading reduces a heading to its letters and digits, in lower case.
func normalizeHeading(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFC.String(heading))
}

// findColumn returns the index of the column whose normalized heading comes first in keys, or -1.
func findColumn(header []string, keys ...string) int {
	for _, key := range keys {
		column := slices.IndexFunc(header, func(heading string) bool { return normalizeHeading(heading) == key })
		if column >= 0 {
			return column
		}
	}
	return -1
}
