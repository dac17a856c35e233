package format

import (
	"iter"
	"regexp"

	"github.com/activeroute/activeroute/internal/decimal"
)

var triangleLayoutPattern = regexp.MustCompile(`^(UPPER|LOWER)(_DIAG)?_(ROW|COL)$`)

// A matrixLayout selects the parts of a matrix that a file lists.
type matrixLayout struct{ lower, diagonal, upper bool }

func (r *vrplibReader) readLayout() (matrixLayout, error) {
	name := r.upperValue("EDGE_WEIGHT_FORMAT")
	if name == "FULL_MATRIX" {
		return matrixLayout{lower: true, diagonal: true, upper: true}, nil
	}
	parts := triangleLayoutPattern.FindStringSubmatch(name)
	if parts == nil {
		return matrixLayout{}, r.errorf(r.lineNumber("EDGE_WEIGHT_FORMAT"),
			"EDGE_WEIGHT_FORMAT must be FULL_MATRIX or a triangle such as LOWER_ROW or UPPER_DIAG_ROW, not %.40q", name)
	}
	// A column-major triangle has the same order as the opposite triangle in row-major order.
	lower := (parts[1] == "LOWER") == (parts[3] == "ROW")
	return matrixLayout{lower: lower, diagonal: parts[2] != "", upper: !lower}, nil
}

// columnRange returns the half-open range of columns that the file lists for row.
func (l matrixLayout) columnRange(row, nodeCount int) (start, end int) {
	start, end = row+1, row
	if l.diagonal {
		start, end = row, row+1
	}
	if l.lower {
		start = 0
	}
	if l.upper {
		end = nodeCount
	}
	return start, end
}

// listArcs yields the origin and destination node of each entry, in file order.
func (r *vrplibReader) listArcs(layout matrixLayout) iter.Seq2[int, int] {
	nodeByFileIndex := make([]int, r.nodeCount)
	for node := range r.nodeCount {
		nodeByFileIndex[r.fileIndex(node)] = node
	}
	return func(yield func(int, int) bool) {
		for row, from := range nodeByFileIndex {
			start, end := layout.columnRange(row, r.nodeCount)
			for _, to := range nodeByFileIndex[start:end] {
				if !yield(from, to) {
					return
				}
			}
		}
	}
}

func (r *vrplibReader) readMatrix() error {
	layout, err := r.readLayout()
	if err != nil {
		return err
	}
	entries, err := r.readMatrixEntries(layout)
	if err != nil {
		return err
	}
	if layout.lower && layout.upper && r.fileIndex(0) == 0 { // The file's order is that of the nodes.
		r.spec.Matrix = entries
	} else {
		r.spec.Matrix = make([]float64, r.nodeCount*r.nodeCount)
		for from, to := range r.listArcs(layout) {
			r.spec.Matrix[from*r.nodeCount+to] = entries[0]
			if layout.lower != layout.upper {
				r.spec.Matrix[to*r.nodeCount+from] = entries[0]
			}
			entries = entries[1:]
		}
	}
	for node := range r.nodeCount {
		r.spec.Matrix[node*(r.nodeCount+1)] = 0
	}
	return nil
}

// readMatrixEntries returns the entries in file order.
func (r *vrplibReader) readMatrixEntries(layout matrixLayout) ([]float64, error) {
	expectedCount, surplusCount := 0, 0
	for row := range r.nodeCount {
		start, end := layout.columnRange(row, r.nodeCount)
		expectedCount += end - start
	}
	entries := make([]float64, 0, min(expectedCount, len(r.text))) // A short file may declare any size.
	for _, line := range r.entries[weightSection].rows {
		var isSimple bool
		entries, isSimple = decimal.AppendList(entries, line.text, ' ')
		if isSimple {
			continue
		}
		for token := range splitTokens(line.text) {
			switch cost, err := parseNumber(token); {
			case err != nil:
				return nil, r.errorf(line.line, "cost %v", err)
			case len(entries) < expectedCount:
				entries = append(entries, cost)
			default:
				surplusCount++
			}
		}
	}
	if actualCount := len(entries) + surplusCount; actualCount != expectedCount {
		return nil, r.errorf(r.lineNumber(weightSection), "%s has %d numbers, but %s with DIMENSION %d needs %d",
			weightSection, actualCount, r.upperValue("EDGE_WEIGHT_FORMAT"), r.nodeCount, expectedCount)
	}
	return entries, nil
}

// findMatrixLine returns the line number of spec.Matrix[index], or 0.
func (r *vrplibReader) findMatrixLine(index int) int {
	layout, _ := r.readLayout() // readMatrix has already validated the layout.
	precedingCount := 0
	for from, to := range r.listArcs(layout) {
		if from*r.nodeCount+to == index || layout.lower != layout.upper && to*r.nodeCount+from == index {
			break
		}
		precedingCount++
	}
	for _, line := range r.entries[weightSection].rows {
		for range splitTokens(line.text) {
			if precedingCount == 0 {
				return line.line
			}
			precedingCount--
		}
	}
	return 0
}
