package format

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// maxFleetColumns bounds the work of matching them to the stops' columns.
const maxFleetColumns = 1000

// A fleetFile is a CSV of vehicles. It is read in two steps: the stops' reader needs its depots and dimensions,
// and its other values need the problem's units.
type fleetFile struct {
	*columnTable
	vehicles   []*pb.Vehicle // by row
	shifts     []timeRange   // by row
	dimensions []*dimension
}

// readFleetFile applies the column options to both tables, and reads the fleet's names, counts, depots and skills.
// stops is nil if the problem is not a CSV. The result is nil if there is no fleet file.
// It calls report with each error after which it can continue.
func readFleetFile(in *pb.ProblemFile, stops *columnTable, report func(error)) (*fleetFile, error) {
	if in.GetFleet() == nil {
		report(applyColumnOptions(in.GetOptions(), stops, nil))
		return nil, nil
	}
	table, err := readFleetTable(in.GetFleet(), in.GetOptions())
	optionsErr := applyColumnOptions(in.GetOptions(), stops, table)
	if table == nil {
		return nil, WithField(err, fleetField)
	}
	table.report = report
	report(optionsErr)
	f := &fleetFile{columnTable: table}
	f.findColumns()
	for _, row := range f.rows {
		f.vehicles = append(f.vehicles, f.readIdentity(row))
	}
	report(f.checkTotalRow("vehicle"))
	return f, err
}

func (f *fleetFile) locateVehicle(index int) Error {
	if index == cvrp.NoIndex {
		return f.locateCell(record{}, nil)
	}
	return f.locateCell(f.rows[index], nil)
}

// readFleetTable may return the rows before an error.
func readFleetTable(in *pb.File, options *pb.ReadOptions) (*columnTable, error) {
	isHeader := func(cells []string, minCount int) bool {
		count := countMappedHeadings(cells, options)
		for _, cell := range cells {
			key := normalizeHeading(cell)
			if slices.Contains(fleetIDKeys, key) || findFleetRole(&column{name: cell, key: key}) != "" ||
				len(splitWords(cell)) < 4 && !strings.ContainsAny(cell, ",;\t|") &&
					(capacityHeadingPattern.MatchString(key) || loadLikeHeadingPattern.MatchString(key)) {
				count++
			}
		}
		return min(count, len(cells)) >= minCount
	}
	file, err := newFleetSource(in, options, func(cells []string) bool { return isHeader(cells, 2) })
	if err != nil {
		return nil, err
	}
	table, found := findHeader(file, func(cells []string) bool { return isHeader(cells, 2) })
	if !found {
		table, found = findHeader(file, func(cells []string) bool { return isHeader(cells, 1) })
	}
	if !found {
		table, found = findHeaderByShape(file)
	}
	if !found {
		return nil, file.errorf(0, "there is no header row: a fleet is a CSV with columns such as id, capacity and start")
	}
	table.field = fleetField
	header, rows, err := table.readLimitedRecords(cvrp.MaxVehicles, "vehicles", cvrp.MaxVehicles)
	switch {
	case len(header.cells) > maxFleetColumns:
		return nil, file.errorf(header.line, "the header exceeds the limit of %d columns", maxFleetColumns)
	case err == nil && rows == nil:
		err = table.errorf(0, "there are no vehicles")
	}
	fleet := newColumnTable(table, header, rows, maxDistanceRole, fixedCostRole, distanceCostRole, durationCostRole)
	fleet.optionPrefix = fleetOptionPrefix
	return fleet, err
}

func (f *fleetFile) readIdentity(row record) *pb.Vehicle {
	vehicle := &pb.Vehicle{Id: f.byRole[idRole].cell(row), Skills: splitSkills(f.byRole[skillsRole].cell(row))}
	if vehicle.GetId() == "" && f.byRole[idRole] != nil {
		f.report(f.cellErrorf(row, f.byRole[idRole], "the id is empty"))
	}
	f.reportRowError(row, checkIDEncoding(vehicle.GetId()))
	vehicle.Start, vehicle.OpenStart = parseDepotCell(f.byRole[startRole].cell(row))
	vehicle.End, vehicle.OpenEnd = parseDepotCell(f.byRole[endRole].cell(row))
	var err error
	vehicle.Count, err = f.parseCount(row, f.byRole[countRole])
	available := f.byRole[availableRole]
	switch cell := available.cell(row); {
	case err != nil || isPlaceholder(cell) || containsFold(trueWords, cell) && vehicle.Count == nil:
	case containsFold(falseWords, cell):
		vehicle.Count = new(int32(0))
	case isDecimal(cell) && cell != "1":
		vehicle.Count, err = f.parseCount(row, available)
	case !containsFold(trueWords, cell):
		err = f.cellErrorf(row, available, "%.40q is neither yes nor no", cell)
	}
	if err != nil {
		f.report(err)
		vehicle.Count = nil
	}
	return vehicle
}

func parseDepotCell(cell string) (id string, isOpen bool) {
	if isPlaceholder(cell) {
		return "", strings.EqualFold(cell, "none")
	}
	return cell, false
}

var unlimitedPattern = regexp.MustCompile(`(?i)^(unlimited|no limit|inf|∞)$`)

// parseOptional returns nil for an empty cell.
func (f *fleetFile) parseOptional(row record, c *column, parse func(string) (float64, error)) (*float64, error) {
	if isPlaceholder(c.cell(row)) {
		return nil, nil
	}
	value, err := f.parseCell(row, c, func(cell string) (float64, error) {
		if unlimitedPattern.MatchString(cell) && strings.HasPrefix(string(c.role), "max") {
			return 0, nil
		}
		value, err := parse(cell)
		if err == nil && !(value >= 0) {
			err = fmt.Errorf("%.40q must be 0 or more", cell)
		}
		return value, err
	})
	if err != nil {
		return nil, err
	}
	return &value, nil
}

func (f *fleetFile) parseCount(row record, c *column) (*int32, error) {
	value, err := f.parseOptional(row, c, f.parseInteger)
	if value == nil {
		return nil, err
	}
	return new(int32(*value)), err
}

// addFleet reads the fleet of a problem that is not a CSV, and matches a file's capacities to the dimensions.
func (b *problemBuilder) addFleet(in *pb.ProblemFile) error {
	err := b.readFleet(in, nil)
	f := b.fleetFile
	if err != nil || f == nil {
		return err
	}
	names := b.spec.Dimensions
	if names == nil {
		names = in.GetRules().GetDimensions()
	}
	for d := range min(b.countDemandDimensions(), cvrp.MaxDimensions) {
		name := "demand"
		if d < len(names) {
			name = names[d]
		}
		f.dimensions = append(f.dimensions, &dimension{name: name, heading: parseLoadHeading(name).withName(name)})
	}
	f.findCapacityColumns(func(heading loadHeading) *dimension {
		d := heading.findDimension(f.dimensions)
		if names == nil && !heading.needsName { // Unnamed dimensions follow the order of the columns.
			d = slices.IndexFunc(f.dimensions, func(d *dimension) bool { return d.capacity == nil })
		}
		if d < 0 || f.dimensions[d].capacity != nil {
			return nil
		}
		return f.dimensions[d]
	})
	f.checkTable()
	return nil
}

// applyCSVValues reads what depends on the problem's units: the fleet file's values, and the stops' windows.
func (b *problemBuilder) applyCSVValues() error {
	f := b.fleetFile
	if f != nil {
		for index, row := range f.rows {
			fleetRow{fleetFile: f, builder: b, row: row}.readValues(f.vehicles[index])
		}
		b.ignoredColumns = append(b.ignoredColumns, f.listIgnoredColumns()...)
	}
	if err := b.timeline.resolve(b.findTimeScale()); err != nil {
		return err
	}
	if f != nil {
		f.applyShifts()
	}
	var shiftSpan cvrp.Window
	if b.fleet != nil {
		shiftSpan = b.fleet.findShiftSpan(b.spec.Start)
	}
	b.applyWindows(shiftSpan)
	return nil
}

// applyShifts sets the vehicles' shifts, once the timeline is resolved.
func (f *fleetFile) applyShifts() {
	for index, vehicle := range f.vehicles {
		bounds := f.shifts[index]
		shift := bounds.toWindow(0)
		if bounds.start != nil {
			vehicle.ShiftStart = &shift.Start
		}
		if bounds.end != nil {
			if !bounds.end.hasDate() && bounds.start != nil && shift.End < shift.Start {
				shift.End += secondsPerDay
			}
			vehicle.ShiftEnd = &shift.End
		}
	}
}
