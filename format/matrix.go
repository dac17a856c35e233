package format

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/decimal"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// A labelledMatrix is a square matrix in file order.
type labelledMatrix struct {
	source
	size                    int
	values                  []float64
	rowLabels, columnLabels []string // nil if the file has no labels
	metadata                matrixMetadata
}

// A matrixMetadata holds the contents of a matrix file other than the entries.
type matrixMetadata struct {
	fileName            string     // "" if it is the problem's own file
	field               string     // of the request
	unit                string     // "" if none is stated
	isServiceTable      bool       // the file is a routing service's response
	waypoints           []waypoint // by row; nil if there are none
	skipsUnitConversion bool       // set if the file's own limits are in the matrix's unit
}

func (m matrixMetadata) errorf(format string, arguments ...any) error {
	return Error{File: m.fileName, Field: m.field}.withMessage(format, arguments...)
}

// addMatrices reads separate matrix files, which override the problem's own matrices.
func (b *problemBuilder) addMatrices(matrix, durationMatrix *pb.File) error {
	if matrix == nil && durationMatrix == nil {
		return nil
	}
	if stopCount := len(b.spec.IDs) - 1; stopCount > cvrp.MaxMatrixStops {
		message := fmt.Sprintf("%d stops exceed the limit of %d for a matrix", stopCount, cvrp.MaxMatrixStops)
		return b.newFieldError(cvrp.FieldNodes, message)
	}
	var distances, durations *labelledMatrix
	var err error
	if matrix != nil {
		distances, durations, err = b.readMatrixFile(matrix, false)
		if err != nil {
			return err
		}
	}
	if durationMatrix != nil {
		_, durations, err = b.readMatrixFile(durationMatrix, true)
		if err != nil {
			return err
		}
	}
	keepsOwnMatrix := distances == nil && b.spec.Matrix != nil || durations == nil && b.spec.Durations != nil
	if b.spec.Locations != nil && keepsOwnMatrix {
		return b.newFieldError(cvrp.FieldLocation,
			"with locations, give both matrices in the problem or both as separate files")
	}
	if distances != nil {
		b.distanceMetadata = distances.metadata
		b.spec.Matrix, err = b.reorderMatrix(distances)
		if err != nil {
			return err
		}
	}
	if durations != nil {
		b.durationMetadata = durations.metadata
		b.spec.Durations, err = b.reorderMatrix(durations)
	}
	b.spec.Locations = nil
	return err
}

func (b *problemBuilder) readMatrixFile(
	in *pb.File, isDurationMatrix bool,
) (distances, durations *labelledMatrix, err error) {
	file, err := newSource(in.GetName(), in.GetContent())
	file.field = matrixField
	if isDurationMatrix {
		file.field = durationMatrixField
	}
	switch {
	case err != nil:
	case file.isJSON():
		distances, durations, err = readOSRM(file, isDurationMatrix, b.options)
		if err == nil && isDurationMatrix && durations == nil {
			err = file.errorf(0, "there are no durations")
		}
	case isDurationMatrix:
		durations, err = readMatrixCSV(file, b.nodeIDs(), secondsByUnit)
	default:
		distances, err = readMatrixCSV(file, b.nodeIDs(), metresByUnit)
	}
	return distances, durations, WithField(err, file.field)
}

// nodeIDs returns the nodes' ids with the defaults of cvrp.Problem.ID applied.
func (b *problemBuilder) nodeIDs() []string {
	ids := slices.Clone(b.spec.IDs)
	for node := range ids {
		if ids[node] == "" {
			ids[node] = strconv.Itoa(node)
		}
	}
	if b.spec.IDs[0] == "" {
		ids[0] = "depot"
	}
	return ids
}

// reorderMatrix returns the entries of matrix in node order.
func (b *problemBuilder) reorderMatrix(matrix *labelledMatrix) (entries []float64, err error) {
	nodeCount := len(b.spec.IDs)
	rowCount := cmp.Or(b.fileRowCount, nodeCount)
	rows, columns := b.spec.Locations, b.spec.Locations
	switch {
	case rows != nil && matrix.rowLabels != nil:
		return nil, matrix.errorf(0, "the matrix has labels, and the stops also have matrix indices: use only one of the two")
	case rows != nil:
		if node := slices.IndexFunc(rows, func(row int) bool { return row < 0 || row >= matrix.size }); node >= 0 {
			message := fmt.Sprintf("the index %d is outside %s, which has rows 0 to %d", rows[node], matrix.name, matrix.size-1)
			return nil, b.newNodeError(cvrp.FieldLocation, node, message)
		}
	case matrix.rowLabels != nil:
		rows, err = matrix.findLabelIndices(matrix.rowLabels, b.nodeIDs())
		if err == nil {
			columns, err = matrix.findLabelIndices(matrix.columnLabels, b.nodeIDs())
		}
	case matrix.size != rowCount:
		return nil, matrix.errorf(0, "the matrix's size is %d by %[1]d, but the depot and %d stops need %d by %[3]d",
			matrix.size, rowCount-1, rowCount)
	default:
		for node := range nodeCount {
			rows = append(rows, b.fileIndex(node))
		}
		columns = rows
		if b.depotIndex == 0 && rowCount == nodeCount {
			return matrix.values, nil
		}
	}
	if err != nil {
		return nil, err
	}
	return cvrp.Submatrix(matrix.values, rows, columns), nil
}

// findLabelIndices returns the index in labels of each id.
func (m *labelledMatrix) findLabelIndices(labels, ids []string) ([]int, error) {
	indices := indexUniqueKeys(labels, strings.Clone)
	for _, label := range labels {
		if indices[label] < 0 {
			return nil, m.errorf(0, "the label %.40q is given twice", label)
		}
	}
	matched := matchLabels(labels, ids)
	if node := slices.Index(matched, -1); node >= 0 {
		return nil, m.errorf(0, "%.40q is not among the matrix's labels, which begin %.40q",
			ids[node], labels[:min(3, len(labels))])
	}
	return matched, nil
}

// unreachableKeywords are the normalized cell values that mark a forbidden arc.
var unreachableKeywords = []string{"null", "inf", "infinity", "unreachable"}

// parseEntry parses a matrix entry. It returns +Inf for one of unreachableKeywords.
func parseEntry(cell string, parse func(string) (float64, error)) (float64, error) {
	if value, ok := decimal.Parse(cell); ok {
		return value, nil
	}
	if cell != "" && cell[0] > '9' && slices.Contains(unreachableKeywords, normalizeHeading(cell)) {
		return math.Inf(1), nil
	}
	value, err := parse(cell)
	if err == nil && !(value >= 0 && value <= cvrp.MaxMagnitude) {
		err = fmt.Errorf("%.40s is not a number from 0 to %g", cell, cvrp.MaxMagnitude)
	}
	return value, err
}
