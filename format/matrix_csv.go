package format

import (
	"bytes"
	"slices"

	"github.com/activeroute/activeroute/cvrp"
)

// detectMatrixSeparator inspects the last row, which can't be a title.
// It tries the comma last, because that may be a decimal separator.
func detectMatrixSeparator(text []byte) rune {
	text = bytes.TrimSpace(text)
	last := text[bytes.LastIndexByte(text, '\n')+1:]
	for _, separator := range []rune{'\t', ';', '|', ','} {
		if count := bytes.Count(last, []byte(string(separator))); count > 0 && 3*count >= bytes.Count(last, []byte(",")) {
			return separator
		}
	}
	return ' '
}

// maxCaptionCount bounds the title cells that are searched for a unit.
const maxCaptionCount = 100

// A matrixShape is the result of the first pass over a matrix file, used to distinguish labels from entries.
type matrixShape struct {
	firstLine   int
	firstRow    []string
	firstColumn []string
	captions    []string // the cells of the title rows
	width       int      // of the last row
}

func trimmedWidth(cells []string) int {
	width := len(cells)
	for width > 0 && cells[width-1] == "" {
		width--
	}
	return width
}

func (t csvTable) scanMatrixShape() (m matrixShape, err error) {
	err = t.forEachRow(func(line int, cells []string) error {
		m.width = trimmedWidth(cells)
		switch {
		case len(m.firstColumn) > cvrp.MaxMatrixStops+1 || m.width > cvrp.MaxMatrixStops+2:
			return t.errorf(line, "the matrix exceeds the limit of %d stops", cvrp.MaxMatrixStops)
		case m.firstRow == nil || len(m.firstColumn) == 1 && isTitle(m.firstRow, m.width):
			m.captions = append(m.captions, m.firstRow[:min(len(m.firstRow), maxCaptionCount-len(m.captions))]...)
			m.firstLine = line
			m.firstRow = slices.Clone(cells[:m.width])
			m.firstColumn = nil
		}
		m.firstColumn = append(m.firstColumn, string([]byte(cells[0]))) // Copy, so that the row can be freed.
		return nil
	})
	return m, err
}

// isTitle reports whether cells is a text row with too few cells to label the row below.
func isTitle(cells []string, widthBelow int) bool {
	return len(cells) < max(2, widthBelow-1) && hasNonNumericCell(cells)
}

func hasNonNumericCell(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool {
		_, err := parseEntry(cell, parseDecimal)
		return err != nil && cell != "" && cell[0] != '-'
	})
}

// detectLabels returns cells if any is non-numeric or they include all of ids, and otherwise nil.
func detectLabels(cells, ids []string) []string {
	if hasNonNumericCell(cells) {
		return cells
	}
	present := map[string]bool{}
	for _, cell := range cells {
		present[cell] = true
	}
	if slices.ContainsFunc(ids, func(id string) bool { return !present[id] }) {
		return nil
	}
	return cells
}

// findEntryColumns returns the column for each row label, if the matrix has row and column
// labels and also extra columns, such as a name or a total. Otherwise it returns nil.
func (m matrixShape) findEntryColumns(ids []string) []int {
	if len(m.firstColumn) < 2 || len(m.firstRow) <= len(m.firstColumn) || detectLabels(m.firstColumn[1:], ids) == nil {
		return nil
	}
	columns := matchLabels(m.firstRow[1:], m.firstColumn[1:])
	if slices.Contains(columns, -1) {
		return nil
	}
	return columns
}

// readMatrixCSV reads a CSV matrix with optional row labels and optional column labels.
// A unit in a title or in the corner cell is used if it is a key of units.
func readMatrixCSV(file source, ids []string, units map[string]float64) (*labelledMatrix, error) {
	file.text = normalizeLineEndings(file.text)
	table := csvTable{source: file, separator: detectMatrixSeparator(file.text)}
	m, err := table.scanMatrixShape()
	if err != nil {
		return nil, err
	}
	matrix := &labelledMatrix{source: file}
	height := len(m.firstColumn)
	labelRowCount, labelColumnCount := 0, 0
	entryColumns := m.findEntryColumns(ids)
	switch {
	case height == 0:
		return nil, file.errorf(0, "there is no matrix")
	case entryColumns != nil:
		matrix.rowLabels, matrix.columnLabels = m.firstColumn[1:], m.firstColumn[1:]
		labelRowCount, labelColumnCount = 1, 1
	case len(m.firstRow) == height-1 && m.width == height && detectLabels(m.firstRow, ids) != nil: // No corner cell.
		matrix.rowLabels, matrix.columnLabels = m.firstColumn[1:], m.firstRow
		labelRowCount, labelColumnCount = 1, 1
	case len(m.firstRow) == height-1 && m.width < height && detectLabels(m.firstRow, ids) != nil:
		matrix.rowLabels, matrix.columnLabels = m.firstRow, m.firstRow
		labelRowCount = 1
	case len(m.firstRow) == height+1 && detectLabels(m.firstColumn, ids) != nil && !hasNonNumericCell(m.firstRow[1:]):
		matrix.rowLabels, matrix.columnLabels = m.firstColumn, m.firstColumn
		labelColumnCount = 1
	case len(m.firstRow) == height && height > 1 &&
		detectLabels(m.firstRow[1:], ids) != nil && detectLabels(m.firstColumn[1:], ids) != nil:
		matrix.rowLabels, matrix.columnLabels = m.firstColumn[1:], m.firstRow[1:]
		labelRowCount, labelColumnCount = 1, 1
	case len(m.firstRow) > 2 && hasNonNumericCell(m.firstRow[1:2]) && hasNonNumericCell(m.firstRow[2:]):
		return nil, file.errorf(m.firstLine, "there are %d headings over %d rows: a labelled matrix has "+
			"the same ids in its first row and first column", len(m.firstRow), height-1)
	}
	matrix.metadata.fileName, matrix.metadata.field = file.name, file.field
	if labelRowCount == 1 && labelColumnCount == 1 && len(m.firstRow) >= height {
		m.captions = append(m.captions, m.firstRow[0])
	}
	for _, caption := range m.captions {
		if unit := findCaptionUnit(caption); units[unit] > 0 {
			matrix.metadata.unit = unit
		}
	}
	matrix.size = height - labelRowCount
	if matrix.size > cvrp.MaxMatrixStops+1 {
		return nil, file.errorf(0, "the matrix exceeds the limit of %d stops", cvrp.MaxMatrixStops)
	}
	return matrix, table.readMatrixEntries(matrix, entryLayout{
		firstLine:    m.firstLine + labelRowCount,
		firstColumn:  labelColumnCount,
		columns:      entryColumns,
		headingCount: len(m.firstRow),
	})
}

// An entryLayout locates the matrix entries among the cells of a CSV table.
type entryLayout struct {
	firstLine, firstColumn int
	columns                []int // counted from firstColumn; nil if there is no extra column to skip
	headingCount           int
}

func (t csvTable) readMatrixEntries(matrix *labelledMatrix, layout entryLayout) error {
	selected := make([]string, len(layout.columns))
	forEachEntryRow := func(visit func(line int, cells []string) error) error {
		return t.forEachRow(func(line int, cells []string) error {
			if line < layout.firstLine {
				return nil
			}
			if layout.columns == nil {
				return visit(line, cells[layout.firstColumn:])
			}
			if trimmedWidth(cells) > layout.headingCount {
				return t.errorf(line, "the row has %d cells, but the header has %d", trimmedWidth(cells), layout.headingCount)
			}
			for i, column := range layout.columns {
				selected[i] = record{cells: cells}.cell(layout.firstColumn + column)
			}
			return visit(line, selected)
		})
	}
	parser := numberParser{separator: t.separator, forEachCell: func(visit func(string)) {
		_ = forEachEntryRow(func(_ int, cells []string) error { // The first pass found no error.
			for _, cell := range cells {
				visit(cell)
			}
			return nil
		})
	}}
	getEntryNumber := func(column int) int {
		if layout.columns != nil {
			column = layout.columns[column]
		}
		return column + 1
	}
	matrix.values = make([]float64, 0, min(matrix.size*matrix.size, len(t.text)))
	return forEachEntryRow(func(line int, cells []string) error {
		if len(cells) < matrix.size || trimmedWidth(cells) > matrix.size {
			return t.errorf(line, "the row has %d entries, but a square matrix of that height needs %d",
				trimmedWidth(cells), matrix.size)
		}
		row := len(matrix.values) / matrix.size
		for column, cell := range cells[:matrix.size] {
			value, err := parseEntry(cell, parser.parse)
			switch {
			case matrix.rowLabels == nil && column == row,
				matrix.rowLabels != nil && err != nil && matrix.rowLabels[row] == matrix.columnLabels[column]:
				value = 0
			case cell == "":
				return t.errorf(line, "entry %d is empty: write null for an unreachable pair", getEntryNumber(column))
			case err != nil:
				return t.errorf(line, "entry %d: %v", getEntryNumber(column), err)
			}
			matrix.values = append(matrix.values, value)
		}
		return nil
	})
}
