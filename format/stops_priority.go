package format

// priorityByWord maps "normal" to 0, the priority of an empty cell.
var priorityByWord = map[string]int{
	"lowest": -2, "verylow": -2, "low": -1, "normal": 0, "medium": 0, "standard": 0,
	"high": 1, "veryhigh": 2, "urgent": 2, "highest": 3, "critical": 3,
}

func isPriorityWord(cell string) bool {
	_, isWord := priorityByWord[normalizeHeading(cell)]
	return isWord
}

// hasPriorityWords reports whether any stop's priority is a key of priorityByWord. It ignores the depots' rows.
func (r *stopsReader) hasPriorityWords() bool {
	column := r.byRole[priorityRole]
	for node, index := range r.fileIndices {
		if !r.isDepotNode[node] && isPriorityWord(column.cell(r.rows[index])) {
			return true
		}
	}
	return false
}

func (r *stopsReader) readPriority(node int, row record) (err error) {
	column := r.byRole[priorityRole]
	cell := column.cell(row)
	priority := priorityByWord[normalizeHeading(cell)]
	switch {
	case cell == "" || isPriorityWord(cell) || r.isDepotNode[node] && r.usesPriorityWords:
	case r.usesPriorityWords:
		err = r.cellErrorf(row, column, "%.40q is not a priority word, as in the other rows: "+
			"write low, normal, high, urgent or critical, or a whole number in every row", cell)
	default:
		var number float64
		number, err = r.parseCell(row, column, r.parseInteger)
		priority = int(number)
	}
	r.spec.Priorities = append(r.spec.Priorities, priority)
	return err
}
