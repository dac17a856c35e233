package format

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// A stopsReader reads a CSV with a row for each stop and each depot.
type stopsReader struct {
	*columnTable
	problemBuilder
	windowColumns []windowColumns
	isDepotNode   []bool
	serviceUnit   float64 // in seconds; 0 if the heading states none
	capacityCount int     // the length of the capacity of the rules, or else of the vehicles that are not in a file

	usesPriorityWords, hasUnnamedCapacity bool
}

// readStops returns a builder even with an error, for its tables. The builder may have further errors.
func readStops(table csvTable, in *pb.ProblemFile) (*problemBuilder, error) {
	r, err := newStopsReader(table, in)
	hasPositions := r.findColumns(in)
	if err != nil {
		r.errs = errorCollector{} // The columns were matched to part of the input.
		return &r.problemBuilder, err
	}
	r.findDepots(in)
	r.checkTable()
	r.readRows(in.GetDepotStop())
	if r.fleetFile != nil {
		r.fleetFile.dimensions = r.dimensions
	}
	hasMatrix := in.GetMatrix() != nil || in.GetDurationMatrix() != nil
	lacksNodes := len(r.rows) == 0 || hasMatrix && (r.hasPlaceholderDepot || r.byRole[idRole] == nil)
	if !hasPositions || lacksNodes {
		return &r.problemBuilder, ErrorList{} // Any error that building would add follows from those in r.errs.
	}
	return &r.problemBuilder, nil
}

// newStopsReader returns a reader even with an error, with the rows before it.
func newStopsReader(table csvTable, in *pb.ProblemFile) (*stopsReader, error) {
	maxDepotCount := 1
	if in.GetFleet() != nil || len(in.GetVehicles()) > 0 {
		maxDepotCount = cvrp.MaxDepots
	}
	table.field = contentField
	header, rows, err := table.readLimitedRecords(cvrp.MaxStops+maxDepotCount, "stops", cvrp.MaxStops)
	r := &stopsReader{
		columnTable: newColumnTable(table, header, rows,
			latitudeRole, longitudeRole, xRole, yRole, matrixIndexRole, priorityRole, serviceRole, prizeRole),
		problemBuilder: problemBuilder{serviceTimes: map[int]float64{}, options: in.GetOptions(), isCSV: true},
	}
	r.locate, r.report, r.stopsTable = r.locateError, r.errs.add, r.columnTable
	return r, errors.Join(err, r.readFleet(in, r.columnTable))
}

// readRows sets the spec's values for each node. A cell that has an error gets a valid placeholder.
func (r *stopsReader) readRows(depotStop *pb.Stop) {
	r.ignoredColumns = r.listIgnoredColumns()
	if r.byRole[latitudeRole] != nil {
		r.spec.Metric = cvrp.GreatCircle
	}
	r.spec.Dimensions = listDimensionNames(r.dimensions)
	r.serviceUnit = findServiceUnit(r.byRole[serviceRole])
	r.usesPriorityWords = r.hasPriorityWords()
	r.windowColumns = r.findWindowColumns()
	r.spec.IDs = make([]string, 0, len(r.fileIndices))
	r.spec.Demands = make([][]float64, 0, len(r.fileIndices))
	r.spec.Priorities = make([]int, 0, len(r.fileIndices))
	readers := []func(int, record) error{
		r.readID, r.readCoordinates, r.readLoads, r.readService, r.readMatrixIndex, r.readPriority,
		r.readWindows, r.readAssignment, r.readPrize,
	}
	for node, index := range r.fileIndices {
		if node == 0 && depotStop != nil {
			r.report(r.readDepotStop(depotStop))
			continue
		}
		for _, read := range readers {
			r.reportRowError(r.rows[index], read(node, r.rows[index]))
		}
	}
	r.matrixIndices = r.spec.Locations
	r.readAttributes()
}

var totalPattern = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum|summe|gesamt|totaal):?$`)

// checkTotalRow rejects a last row that sums the others.
func (t *columnTable) checkTotalRow(noun string) error {
	if len(t.rows) == 0 {
		return nil
	}
	last := t.rows[len(t.rows)-1]
	if id := t.byRole[idRole].cell(last); totalPattern.MatchString(id) {
		return t.errorf(last.line, "the last row, %q, looks like a sum: remove it, or move it up if it is a %s", id, noun)
	}
	return nil
}

func (r *stopsReader) checkTable() {
	r.checkSheet()
	r.checkConstraintColumns()
	r.fleetFile.checkTable()
	if isCheckEnabled(r.options, CheckDemand) {
		r.report(r.checkDemandColumn())
	}
	r.report(r.checkTotalRow("stop"))
}

func (r *stopsReader) readID(_ int, row record) error {
	column := r.byRole[idRole]
	id := column.cell(row)
	r.spec.IDs = append(r.spec.IDs, id)
	if id == "" && column != nil {
		r.spec.IDs[len(r.spec.IDs)-1] = fmt.Sprint("line ", row.line)
		return r.locateCell(row, column).withMessage("the id is empty")
	}
	return checkIDEncoding(id)
}

// checkIDEncoding rejects an id that contains U+FFFD, which decoding substitutes for invalid UTF-8.
func checkIDEncoding(id string) error {
	if strings.ContainsRune(id, utf8.RuneError) {
		return fmt.Errorf("the id %.40q is not UTF-8: save the file as CSV UTF-8", id)
	}
	return nil
}

// parseCell parses a cell with parse, and adds the cell's location and heading to any error.
func (t *columnTable) parseCell(row record, c *column, parse func(string) (float64, error)) (float64, error) {
	cell := c.cell(row)
	value, err := parse(cell)
	if err == nil && cell != "" {
		return value, nil
	}
	switch id := t.byRole[idRole].cell(row); {
	case cell == "" && id == "":
		return 0, t.cellErrorf(row, c, "the cell is empty")
	case cell == "":
		return 0, t.locateCell(row, c).withMessage("%.40q has no %.40s", id, c.label)
	default:
		cause := toError(err)
		return 0, withRemedies(t.cellErrorf(row, c, "%s", cause.Message), cause.Remedies...)
	}
}

func (r *stopsReader) readCoordinates(node int, row record) error {
	xColumn, yColumn := r.byRole[xRole], r.byRole[yRole]
	parse := r.parser.parse
	if r.spec.Metric == cvrp.GreatCircle {
		xColumn, yColumn = r.byRole[longitudeRole], r.byRole[latitudeRole]
		parse = parseDecimal // Degrees never have a thousands separator.
	}
	if xColumn == nil || yColumn == nil {
		return nil
	}
	y, yErr := r.parseCell(row, yColumn, parse)
	x, xErr := r.parseCell(row, xColumn, parse)
	setElementIf(true, &r.spec.Points, len(r.fileIndices), node, cvrp.Point{X: x, Y: y})
	return errors.Join(yErr, xErr)
}

func (r *stopsReader) readService(node int, row record) (err error) {
	column := r.byRole[serviceRole]
	if column.cell(row) == "" {
		return nil
	}
	r.serviceTimes[node], err = r.parseCell(row, column, func(cell string) (float64, error) {
		if _, err := parseDecimal(cell); err != nil {
			return ParseSeconds(cell)
		}
		value, err := r.parser.parse(cell)
		secondsPerUnit := cmp.Or(r.serviceUnit, secondsByUnit[r.options.GetServiceUnit()])
		if secondsPerUnit == 0 && value > 0 {
			r.unitlessServices = columnSample{
				location: r.locateCell(r.header, column), values: append(r.unitlessServices.values, value),
			}
		}
		return value * cmp.Or(secondsPerUnit, 1), err
	})
	return err
}

func (t *columnTable) parseInteger(cell string) (float64, error) {
	value, err := t.parser.parse(cell)
	if err == nil && (value != math.Trunc(value) || math.Abs(value) > math.MaxInt32) {
		err = fmt.Errorf("%.40q is not a whole number of at most nine digits", cell)
	}
	return value, err
}

func (r *stopsReader) readMatrixIndex(_ int, row record) error {
	column := r.byRole[matrixIndexRole]
	if column == nil {
		return nil
	}
	index, err := r.parseCell(row, column, r.parseInteger)
	r.spec.Locations = append(r.spec.Locations, int(index))
	return err
}

// readAssignment reads the skills, the vehicle and the depot, which restrict the vehicles that can serve a stop.
func (r *stopsReader) readAssignment(node int, row record) error {
	if r.isDepotNode[node] {
		return nil
	}
	nodeCount := len(r.fileIndices)
	skills := splitSkills(r.byRole[skillsRole].cell(row))
	vehicle, depot := r.byRole[lockRole].cell(row), r.byRole[depotRole].cell(row)
	setElementIf(skills != nil, &r.spec.Skills, nodeCount, node, skills)
	setElementIf(!isUnrestricted(vehicle), &r.spec.Locks, nodeCount, node, vehicle)
	setElementIf(!isUnrestricted(depot), &r.spec.Depots, nodeCount, node, depot)
	return nil
}

func (r *stopsReader) readPrize(node int, row record) error {
	column := r.byRole[prizeRole]
	if isPlaceholder(column.cell(row)) {
		return nil
	}
	prize, err := r.parseCell(row, column, func(cell string) (float64, error) { return r.currency.parse(&r.parser, cell) })
	setElementIf(prize != 0, &r.spec.Prizes, len(r.fileIndices), node, prize)
	return err
}

func (r *stopsReader) locateError(validationErr cvrp.ValidationError) Error {
	if validationErr.Index == cvrp.NoIndex || validationErr.Field == cvrp.FieldFleet ||
		validationErr.Field == cvrp.FieldMatrix || validationErr.Field == cvrp.FieldDurations {
		return r.locateCell(record{}, nil)
	}
	row := r.rows[r.fileIndex(validationErr.Index)]
	if row.line == depotStopLine {
		return *toError(newRequestError(depotStopField, ""))
	}
	return r.locateCell(row, r.byRole[columnRole(validationErr.Field)]) // Most fields have the name of their role.
}
