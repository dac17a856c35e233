package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

var (
	vehicleKeys  = []string{"vehicle", "van", "vehicleid", "vehiclename", "truck"}
	routeKeys    = slices.Concat([]string{"route"}, vehicleKeys, []string{"driver"})
	amountKeys   = []string{"amount", "delivered"}
	sequenceKeys = []string{"sequence", "seq", "position", "stop"}
	pinnedKeys   = []string{"pinned", "done", "driven"}
)

var booleanByCell = map[string]bool{
	"": false, "no": false, "n": false, "false": false, "0": false,
	"x": true, "yes": true, "y": true, "true": true, "1": true, "done": true, "✓": true,
}

func isPlanHeader(cells []string) bool {
	return findColumn(cells, routeKeys...) >= 0 && findColumn(cells, idKeys...) >= 0
}

// planColumns holds the column indices of a CSV plan. A missing column is -1.
type planColumns struct{ route, vehicle, id, order, pinned, amount, routeStart, departure int }

func findPlanColumns(header []string, problem *cvrp.Problem) planColumns {
	columns := planColumns{
		route:      findColumn(header, routeKeys...),
		vehicle:    -1,
		id:         findColumn(header, idKeys...),
		order:      findColumn(header, sequenceKeys...),
		pinned:     findColumn(header, pinnedKeys...),
		amount:     -1,
		routeStart: findColumn(header, "routestarttime"),
		departure:  findColumn(header, "departure"),
	}
	if problem.HasFleet() {
		columns.vehicle = findColumn(header, vehicleKeys...)
	}
	if columns.route == columns.vehicle {
		columns.route = -1
	}
	if problem.AllowsSplitDelivery() {
		columns.amount = findColumn(header, amountKeys...)
	}
	return columns
}

// A planRowParser converts the records of a CSV plan.
type planRowParser struct {
	header                  []string
	columns                 planColumns
	idByCell, vehicleByCell map[string]string
	amountParser            *numberParser
	loadParsers             map[int]*numberParser // by column
	loadColumns             []int                 // by dimension; nil unless a pickup may need the routes' loads
}

const noPlanHeaderMessage = "there is no header row: a plan needs the columns id, and route or vehicle"

// readPlanWorkbook reads every visible sheet that has a plan's header.
func readPlanWorkbook(in *pb.File, problem *cvrp.Problem) (SavedPlan, error) {
	book, err := openWorkbook(in.GetName(), in.GetContent())
	if err != nil {
		return SavedPlan{}, err
	}
	var tables []csvTable
	for _, sheet := range book.visibleSheets {
		file, err := book.readSheet(sheet)
		if err != nil {
			return SavedPlan{}, err
		}
		if table, found := findHeader(file, isPlanHeader); found {
			tables = append(tables, table)
		}
	}
	if tables == nil {
		return SavedPlan{}, book.errorf(0, noPlanHeaderMessage)
	}
	return readPlanTables(book.source, tables, problem)
}

func readPlanTables(file source, tables []csvTable, problem *cvrp.Problem) (SavedPlan, error) {
	parser := planRowParser{
		idByCell:      mapCellsToNames(problem.NodeCount()-1, func(i int) string { return problem.ID(i + 1) }),
		vehicleByCell: mapCellsToNames(problem.VehicleCount(), func(i int) string { return problem.Vehicle(i).Name }),
	}
	var rows []planRow
	hasAmounts := false
	for _, table := range tables {
		header, records, err := table.readLimitedRecords(2*cvrp.MaxStops+1-len(rows), "stops", 2*cvrp.MaxStops)
		if err != nil {
			return SavedPlan{}, err
		}
		parser.setTable(table, header.cells, records, problem)
		hasAmounts = hasAmounts || parser.columns.amount >= 0
		for _, record := range records {
			row, isVisit, err := parser.parseRow(record)
			if err != nil {
				return SavedPlan{}, table.errorf(record.line, "%v", err)
			}
			if isVisit {
				row.tableName = table.name
				rows = append(rows, row)
			}
		}
	}
	return assemblePlan(file, rows, hasAmounts, problem)
}

func (p *planRowParser) setTable(table csvTable, header []string, records []record, problem *cvrp.Problem) {
	p.header, p.columns = header, findPlanColumns(header, problem)
	p.amountParser = table.newColumnParser(records, p.columns.amount)
	p.loadParsers, p.loadColumns = map[int]*numberParser{}, nil
	if problem.HasPickups() {
		for _, heading := range listDimensionHeadings(problem, "route_") {
			column := findColumn(header, normalizeHeading(heading))
			p.loadColumns = append(p.loadColumns, column)
			p.loadParsers[column] = table.newColumnParser(records, column)
		}
	}
}

// parseRow returns false for the row of an unassigned stop.
func (p *planRowParser) parseRow(in record) (row planRow, isVisit bool, err error) {
	columns := p.columns
	if err := cmp.Or(in.checkValue(columns.id), in.checkValue(columns.route), in.checkValue(columns.vehicle)); err != nil {
		return row, false, err
	}
	idCell, routeCell, vehicleCell := in.displayCell(columns.id), in.cell(columns.route), in.displayCell(columns.vehicle)
	isPinned, isBoolean := booleanByCell[strings.ToLower(in.cell(columns.pinned))]
	row = planRow{
		line: in.line, order: float64(in.line), isPinned: isPinned,
		route:   cmp.Or(p.vehicleByCell[routeCell], routeCell),
		id:      cmp.Or(p.idByCell[idCell], strings.TrimPrefix(idCell, "'")),
		vehicle: cmp.Or(p.vehicleByCell[vehicleCell], strings.TrimPrefix(vehicleCell, "'")),
	}
	hasRoute := row.route != "" || row.vehicle != ""
	switch {
	case !isBoolean:
		return row, false, fmt.Errorf("%.40s must be x or empty, not %.40q",
			p.header[columns.pinned], in.cell(columns.pinned))
	case !hasRoute && !isPinned && in.cell(columns.order) == "":
		return row, false, nil
	case !hasRoute || idCell == "":
		return row, false, errors.New("the row needs a route or a vehicle, and an id")
	case p.idByCell[idCell] == "" && checkIDEncoding(idCell) != nil:
		return row, false, checkIDEncoding(idCell)
	}
	if columns.order >= 0 && columns.order != columns.id {
		row.order, err = parseDecimal(in.cell(columns.order))
		if err != nil {
			return row, false, fmt.Errorf("%.40s: %w", p.header[columns.order], err)
		}
	}
	if columns.amount >= 0 {
		row.amount, err = p.amountParser.parse(in.cell(columns.amount))
		if err != nil {
			return row, false, fmt.Errorf("%.40s: %w", p.header[columns.amount], err)
		}
	}
	if number, err := parseDecimal(row.route); err == nil {
		row.route = formatNumber(number)
	}
	row.routeStart, row.departure = in.cell(columns.routeStart), in.cell(columns.departure)
	row.routeLoad = p.parseRouteLoad(in)
	return row, true, nil
}

// parseRouteLoad returns nil unless the record has a number for each dimension. A hand-made plan need not.
func (p *planRowParser) parseRouteLoad(in record) (load []float64) {
	for _, column := range p.loadColumns {
		amount, err := p.loadParsers[column].parse(in.cell(column))
		if err != nil || in.cell(column) == "" {
			return nil
		}
		load = append(load, amount)
	}
	return load
}

// parseStatedTime returns 0 unless text is a time. A plan's times are informative, so any text is allowed.
func parseStatedTime(text string) float64 {
	if text == "" {
		return 0
	}
	seconds, err := ParseTimeOfDay(text)
	if err != nil || !(seconds >= 0 && seconds <= cvrp.MaxTime) {
		return 0
	}
	return seconds
}

// mapCellsToNames maps each of count names, both escaped and unescaped, to that name. The escaped form wins.
func mapCellsToNames(count int, getName func(index int) string) map[string]string {
	names := map[string]string{}
	toEscapedCell := func(name string) string { return strings.TrimSpace(escapeCell(name)) }
	for _, toCell := range []func(string) string{strings.TrimSpace, toEscapedCell} {
		for index := range count {
			name := getName(index)
			if cell := toCell(name); names[cell] == "" || name == strings.TrimSpace(name) {
				names[cell] = name
			}
		}
	}
	return names
}
