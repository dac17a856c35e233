package format

import (
	"path"
	"slices"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// A Reference is an instance's best-known cost, and the rounding mode that it assumes.
type Reference struct {
	BestKnown float64
	Rounding  pb.Rounding
	Set       string // "" if the table has no such column
	// Label is the instance's name, after its set and a slash if another set has an instance of that name.
	Label string
}

// LookUpReference finds an instance in a CSV with the columns name, best_known and, optionally, rounding and set.
// instance is a name or DIRECTORY/NAME. If several sets have that name, the directory must be one of them.
func LookUpReference(name string, content []byte, instance string) (reference Reference, err error) {
	file, err := newSource(name, content)
	if err != nil {
		return reference, err
	}
	table, ok := findHeader(file, func(cells []string) bool {
		return findColumn(cells, "name") >= 0 && findColumn(cells, "bestknown") >= 0
	})
	if !ok {
		return reference, file.errorf(0, "there is no header with the columns name and best_known")
	}
	header, rows, err := table.readRecords(cvrp.MaxStops + 1)
	if err != nil {
		return reference, err
	}
	nameColumn, setColumn := findColumn(header.cells, "name"), findColumn(header.cells, "set")
	costColumn, roundingColumn := findColumn(header.cells, "bestknown"), findColumn(header.cells, "rounding")
	parser := table.newColumnParser(rows, costColumn)
	directory, label := path.Base(path.Dir(instance)), path.Base(instance)
	rows = slices.DeleteFunc(rows, func(row record) bool { return !strings.EqualFold(row.cell(nameColumn), label) })
	if len(rows) == 0 {
		return reference, file.errorf(0, "there is no row for %s", label)
	}
	row := rows[0]
	if slices.ContainsFunc(rows, func(other record) bool { return other.cell(setColumn) != row.cell(setColumn) }) {
		index := slices.IndexFunc(rows, func(row record) bool { return strings.EqualFold(row.cell(setColumn), directory) })
		if index < 0 {
			return reference, table.errorf(row.line,
				"several sets have an instance %s: put it in a directory named after its set", label)
		}
		row = rows[index]
		label = row.cell(setColumn) + "/" + label
	}
	rounding, known := pb.Rounding_value["ROUNDING_"+strings.ToUpper(row.cell(roundingColumn))]
	switch cost, err := parser.parse(row.cell(costColumn)); {
	case err != nil:
		return reference, table.errorf(row.line, "best_known: %v", err)
	case cost <= 0:
		return reference, table.errorf(row.line, "best_known must be above 0, not %g", cost)
	case !known && row.cell(roundingColumn) != "":
		return reference, table.errorf(row.line,
			"rounding %.40q is not exact, nearest, up or dimacs", row.cell(roundingColumn))
	default:
		return Reference{BestKnown: cost, Rounding: pb.Rounding(rounding), Set: row.cell(setColumn), Label: label}, nil
	}
}
