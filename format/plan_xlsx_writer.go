package format

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format/internal/xlsx"
)

// maxRouteSheets is the number of routes above which all are on one sheet.
const maxRouteSheets = 500

// A workbookLayout arranges a planTable in sheets.
type workbookLayout struct {
	*planTable
	distanceScale, costScale float64 // from the problem's units to the table's
}

// writePlanWorkbook writes a summary, a sheet for each route, and one for the unassigned stops.
func writePlanWorkbook(w io.Writer, problem *cvrp.Problem, plan cvrp.Plan) error {
	layout := workbookLayout{planTable: newPlanTable(problem), distanceScale: 1, costScale: 1}
	if layout.distanceUnit == "m" {
		layout.distanceUnit, layout.distanceScale = "km", 1/metresByUnit["km"]
		if problem.Objective() == cvrp.Distance {
			layout.costUnit, layout.costScale = layout.distanceUnit, layout.distanceScale
		}
	}
	routes, unassignedRows := listTableRoutes(problem, plan), listUnassignedRows(problem, plan)
	writer := xlsx.NewWriter("Summary", "Left out")
	err := writer.AddSheet(layout.buildSummary(routes, len(unassignedRows), problem.Cost(plan)))
	if len(routes) > maxRouteSheets {
		err = errors.Join(err, writer.AddSheet(layout.buildSheet("Routes", nil, listVisitRows(routes...))))
		routes = nil
	}
	for _, route := range routes {
		name := cmp.Or(route.vehicle.Name, fmt.Sprint("Route ", route.index+1))
		titles := []string{name, layout.describeRoute(route)}
		err = cmp.Or(err, writer.AddSheet(layout.buildSheet(writer.ReserveName(name), titles, listVisitRows(route))))
	}
	err = cmp.Or(err, writer.AddSheet(layout.buildSheet("Left out", []string{"Stops left out"}, unassignedRows)))
	if err == nil {
		err = writer.Write(w)
	}
	return errors.Join(err, writer.Close())
}

// buildSheet puts the attributes beside the id, and hides the columns that a driver does not need.
func (l workbookLayout) buildSheet(name string, titles []string, rows []planTableRow) xlsx.Table {
	isAttribute := func(column planTableColumn) bool { return column.scope == attributeScope }
	columns := l.columns
	if first := slices.IndexFunc(columns, isAttribute); first >= 0 {
		afterID := 1 + slices.IndexFunc(columns, func(column planTableColumn) bool { return column.heading == "id" })
		columns = slices.Concat(columns[:afterID], columns[first:], columns[afterID:first])
	}
	table := l.buildTable(name, titles, columns, rows)
	for i, column := range columns {
		isEmpty := !slices.ContainsFunc(rows, func(row planTableRow) bool { return column.computeValue(row) != nil })
		isEditable := slices.Contains([]string{"route", "stop", "id", "pinned"}, column.heading)
		table.Columns[i].IsHidden = column.scope == detailScope || column.scope == routeScope || isEmpty && !isEditable
	}
	return table
}

func (l workbookLayout) buildTable(
	name string, titles []string, columns []planTableColumn, rows []planTableRow,
) xlsx.Table {
	table := xlsx.Table{Name: name, Titles: titles, RowCount: len(rows), Columns: make([]xlsx.Column, len(columns))}
	for i, column := range columns {
		table.Columns[i].Heading = column.heading
		if column.scope != attributeScope { // With spaces, a heading wraps and the page prints larger.
			table.Columns[i].Heading = strings.ReplaceAll(column.heading, "_", " ")
		}
	}
	table.GetValue = func(row, column int) xlsx.Value { return l.convertValue(columns[column].computeValue(rows[row])) }
	return table
}

func (l workbookLayout) buildSummary(routes []*planTableRoute, unassignedCount int, cost float64) xlsx.Table {
	columns := []planTableColumn{l.columns[0]}
	for _, column := range l.columns {
		if column.heading == "vehicle" {
			columns = append(columns, column)
		}
	}
	columns = append(columns, planTableColumn{
		heading: "stops", getValue: func(r planTableRow) any { return float64(len(r.route.visits)) },
	})
	for _, column := range l.columns {
		if heading, found := strings.CutPrefix(column.heading, "route_"); found && column.scope == routeScope {
			column.heading = heading
			columns = append(columns, column)
		}
	}
	rows := make([]planTableRow, len(routes))
	for i, route := range routes {
		rows[i].route = route
	}
	totals := fmt.Sprintf("Routes: %d. Stops served: %d. Stops left out: %d. Cost: %s.", len(routes),
		l.problem.StopCount()-unassignedCount, unassignedCount, formatQuantity(cost*l.costScale, l.costUnit))
	return l.buildTable("Summary", []string{strings.TrimSpace("Plan " + l.problem.Name()), totals}, columns, rows)
}

// describeRoute returns what the hidden columns say of a route's start and end.
func (l workbookLayout) describeRoute(route *planTableRoute) string {
	problem := l.problem
	describeEnd := func(label string, node int, seconds float64) string {
		clock := textIf(problem.HasDurations(), ClockString(seconds))
		return label + ": " + collapseWhitespace(getDepotID(problem, node)+" "+clock)
	}
	parts := []string{
		describeEnd("Start", route.vehicle.Start, route.Start), describeEnd("End", route.vehicle.End, route.End),
	}
	if problem.HasDistances() {
		parts = append(parts, "Distance: "+formatQuantity(route.Distance*l.distanceScale, l.distanceUnit))
	}
	if last := len(route.visits); last < len(route.legDistances) {
		parts = append(parts, "Last leg: "+formatQuantity(route.legDistances[last]*l.distanceScale, l.distanceUnit))
	}
	for d, heading := range listDimensionHeadings(problem, "Load, ") {
		parts = append(parts, heading+": "+formatNumber(problem.UnscaleLoad(route.Load)[d]))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return strings.HasSuffix(part, ": ") }), "  ·  ")
}

func formatQuantity(value float64, unit string) string {
	return strings.TrimSpace(formatHundredths(value) + " " + unit)
}

func (l workbookLayout) convertValue(value any) xlsx.Value {
	switch value := value.(type) {
	case timeValue:
		return xlsx.NewTime(float64(value))
	case distanceValue:
		return xlsx.NewQuantity(float64(value)*l.distanceScale, l.distanceUnit)
	case costValue:
		return xlsx.NewQuantity(float64(value)*l.costScale, l.costUnit)
	default:
		return xlsx.Value{Content: value}
	}
}
