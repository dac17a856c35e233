package format

import (
	"cmp"
	"slices"
	"unicode"
	"unicode/utf8"
)

// A numbering describes the numbers that start the rows of a section: those of nodes, or of vehicles.
type numbering struct {
	noun, countKeyword string
	count              int
	// sparseNumbers maps each number to its file index. It is nil if the numbers are consecutive from 0 or 1.
	sparseNumbers map[int]int
}

// A vrplibTable is a section with one row per node or per vehicle, indexed in file order.
type vrplibTable struct {
	numbers []int
	rows    []sourceLine
	values  [][]float64
}

// readNodeNumbers accepts any distinct numbers, such as OptaPlanner's ids, in the order of the
// coordinates' rows, or else of the demands'. If a row is malformed, readTable reports it.
func (r *vrplibReader) readNodeNumbers() error {
	section := cmp.Or(r.entries[coordinateSection], r.entries[r.demandKeyword()])
	if section == nil || len(section.rows) != r.nodeCount {
		return nil
	}
	indices := make(map[int]int, r.nodeCount)
	smallest, largest := 1, 0
	for index, row := range section.rows {
		if number, err := parseRowNumber(row); err == nil && number >= 0 {
			indices[number] = index
			smallest, largest = min(smallest, number), max(largest, number)
		}
	}
	if len(indices) == r.nodeCount && largest >= smallest+r.nodeCount {
		r.nodes.sparseNumbers = indices
	}
	return nil
}

func parseRowNumber(row sourceLine) (int, error) {
	for token := range splitTokens(row.text) {
		return parseInteger(token)
	}
	return parseInteger(row.text)
}

// splitRow returns a row's number and its values, plus one extra cell if the row has too many.
// It drops a name that follows coordinates.
func splitRow(keyword string, text []byte, columnCount int) (cells [][]byte) {
	for token := range splitTokens(text) {
		if len(cells) <= columnCount {
			cells = append(cells, token)
			continue
		}
		if initial, _ := utf8.DecodeRune(token); keyword != coordinateSection || !unicode.IsLetter(initial) {
			cells = append(cells, token)
		}
		break
	}
	return cells
}

// readNodeTable reads a section that must number the nodes as the demands' section does.
func (r *vrplibReader) readNodeTable(keyword, valueName string, columnCount int) (vrplibTable, error) {
	table, err := r.readTable(keyword, r.nodes, valueName, columnCount)
	if err == nil && table.numbers[0] != r.demands.numbers[0] {
		err = r.errorf(r.lineNumber(keyword), "%s numbers the nodes from %d, and %s from %d",
			keyword, table.numbers[0], r.demandKeyword(), r.demands.numbers[0])
	}
	return table, err
}

// readTable reads a section whose rows each have a number and columnCount values.
func (d *vrplibDocument) readTable(
	keyword string, n numbering, valueName string, columnCount int,
) (vrplibTable, error) {
	table, err := d.indexRows(keyword, n)
	if err != nil {
		return table, err
	}
	table.values = make([][]float64, n.count)
	for index, row := range table.rows {
		cells := splitRow(keyword, row.text, columnCount)
		if len(cells) != 1+columnCount {
			return table, d.errorf(row.line, "a row of %s must have a %s number and %d more values, not %.40q",
				keyword, n.noun, columnCount, row.text)
		}
		table.values[index] = make([]float64, columnCount)
		for i, cell := range cells[1:] {
			table.values[index][i], err = parseNumber(cell)
			if err != nil {
				return table, d.errorf(row.line, "%s %d: %s %v", n.noun, table.numbers[index], valueName, err)
			}
		}
	}
	return table, nil
}

// indexRows orders a section's rows by their numbers, and does not parse their values.
func (d *vrplibDocument) indexRows(keyword string, n numbering) (vrplibTable, error) {
	section, ok := d.entries[keyword]
	if !ok {
		return vrplibTable{}, d.errorf(0, "%s is missing", keyword)
	}
	// Consecutive numbers are used as indices, and may start at 0 or 1, so allocate one extra element.
	table := vrplibTable{numbers: make([]int, n.count+1), rows: make([]sourceLine, n.count+1)}
	for index := range table.numbers {
		table.numbers[index] = index
	}
	for number, index := range n.sparseNumbers {
		table.numbers[index] = number
	}
	for _, row := range section.rows {
		number, err := parseRowNumber(row)
		index, isKnown := n.sparseNumbers[number]
		if n.sparseNumbers == nil {
			index = number
			isKnown = number >= 0 && number <= n.count
		}
		switch {
		case err != nil:
			return table, d.errorf(row.line, "%s: %v", n.noun, err)
		case !isKnown && n.sparseNumbers != nil:
			return table, d.errorf(row.line, "%s %d is in %s, and not in every other section", n.noun, number, keyword)
		case !isKnown:
			return table, d.errorf(row.line, "%s %d is outside %s %d", n.noun, number, n.countKeyword, n.count)
		case table.rows[index].line != 0:
			return table, d.errorf(row.line, "%s %d is given twice; the first is on line %d",
				n.noun, number, table.rows[index].line)
		}
		table.rows[index] = row
	}
	return d.trimTable(keyword, n, table)
}

// trimTable drops the extra element that indexRows allocates, and checks that every number has exactly one row.
func (d *vrplibDocument) trimTable(keyword string, n numbering, table vrplibTable) (vrplibTable, error) {
	section := d.entries[keyword]
	first := 1
	if table.rows[0].line != 0 || n.sparseNumbers != nil {
		first = 0
	}
	table = vrplibTable{numbers: table.numbers[first:][:n.count], rows: table.rows[first:][:n.count]}
	if missing := slices.IndexFunc(table.rows, func(row sourceLine) bool { return row.line == 0 }); missing >= 0 {
		return table, d.errorf(section.line, "%s %d is missing from %s; %s is %d",
			n.noun, table.numbers[missing], keyword, n.countKeyword, n.count)
	}
	if len(section.rows) > n.count {
		return table, d.errorf(section.line, "%s has %d rows, but %s is %d",
			keyword, len(section.rows), n.countKeyword, n.count)
	}
	return table, nil
}
