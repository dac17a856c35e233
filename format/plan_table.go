package format

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
)

// The types of a planTable's values, besides string, float64 and nil for an empty cell.
type (
	timeValue     float64 // a time of day or a duration, in seconds
	distanceValue float64 // in the table's distanceUnit
	costValue     float64 // in the table's costUnit
)

// A planTable is the drivers' sheet, in any file format: a row for each visit, and one for each unassigned stop.
type planTable struct {
	problem                *cvrp.Problem
	columns                []planTableColumn
	distanceUnit, costUnit string
}

type planTableColumn struct {
	heading  string
	scope    columnScope
	getValue func(planTableRow) any
}

// A columnScope tells which rows have a value in a column, and whether a driver needs it.
type columnScope uint8

const (
	stopScope      columnScope = iota // every row
	attributeScope                    // every row
	detailScope                       // every row, but not for a driver
	visitScope                        // the row of a visit
	routeScope                        // the row of a visit, and not specific to it
)

// A planTableRoute is a non-empty route with its schedule.
type planTableRoute struct {
	cvrp.Trip
	index, pinnedCount         int
	visits                     cvrp.Route
	vehicle                    cvrp.Vehicle
	legDistances, legDurations []float64
}

// A planTableRow is a visit, or an unassigned stop if route is nil.
type planTableRow struct {
	cvrp.Visit
	route    *planTableRoute
	position int
	reason   string
}

func listTableRoutes(problem *cvrp.Problem, plan cvrp.Plan) (routes []*planTableRoute) {
	pinnedCounts := countPinnedStops(problem)
	for i, trip := range problem.Trips(plan) {
		if visits := plan[i]; len(visits) > 0 {
			route := &planTableRoute{
				Trip: trip, index: i, pinnedCount: pinnedCounts[visits[0].Stop], visits: visits, vehicle: problem.Vehicle(i),
			}
			route.legDistances, route.legDurations = problem.Legs(i, visits)
			routes = append(routes, route)
		}
	}
	return routes
}

func listVisitRows(routes ...*planTableRoute) (rows []planTableRow) {
	for _, route := range routes {
		for position, visit := range route.visits {
			rows = append(rows, planTableRow{Visit: visit, route: route, position: position})
		}
	}
	return rows
}

func listUnassignedRows(problem *cvrp.Problem, plan cvrp.Plan) (rows []planTableRow) {
	for _, unassigned := range problem.LeftOut(plan) {
		visit := cvrp.Visit{Stop: unassigned.Stop, Amount: problem.Demand(unassigned.Stop)}
		rows = append(rows, planTableRow{Visit: visit, reason: unassigned.Reason.String()})
	}
	return rows
}

// computeValue returns nil for an empty cell.
func (c planTableColumn) computeValue(row planTableRow) any {
	if row.route == nil && c.scope >= visitScope {
		return nil
	}
	if value := c.getValue(row); value != "" {
		return value
	}
	return nil
}

func newPlanTable(problem *cvrp.Problem) *planTable {
	t := &planTable{problem: problem, distanceUnit: problem.DistanceUnit(), costUnit: problem.CostUnit()}
	t.addStopColumns()
	t.addScheduleColumns()
	t.addRouteColumns()
	t.addLegColumns()
	t.addAttributeColumns()
	return t
}

func (t *planTable) addColumn(heading string, scope columnScope, getValue func(planTableRow) any) {
	t.columns = append(t.columns, planTableColumn{heading: heading, scope: scope, getValue: getValue})
}

// listDimensionHeadings returns a heading for each dimension of the problem's capacity.
func listDimensionHeadings(problem *cvrp.Problem, prefix string) (headings []string) {
	for d := range problem.Demand(0) {
		name := strings.TrimSuffix("demand_"+strconv.Itoa(d+1), "_1")
		if d < len(problem.Dimensions()) {
			name = problem.Dimensions()[d]
		}
		headings = append(headings, prefix+name)
	}
	return headings
}

func (t *planTable) addLoadColumns(headings []string, scope columnScope, getLoad func(planTableRow) cvrp.Load) {
	for d, heading := range headings {
		t.addColumn(heading, scope, func(r planTableRow) any { return t.problem.UnscaleLoad(getLoad(r))[d] })
	}
}

// addTimeColumn adds a column that is empty if the problem has no durations.
func (t *planTable) addTimeColumn(heading string, scope columnScope, getSeconds func(planTableRow) float64) {
	t.addColumn(heading, scope, func(r planTableRow) any {
		if !t.problem.HasDurations() {
			return nil
		}
		return timeValue(getSeconds(r))
	})
}

func (t *planTable) addStopColumns() {
	problem := t.problem
	t.addColumn("route", visitScope, func(r planTableRow) any { return float64(r.route.index + 1) })
	t.addColumn("stop", visitScope, func(r planTableRow) any { return float64(r.position + 1) })
	t.addColumn("id", stopScope, func(r planTableRow) any { return problem.ID(r.Stop) })
	t.addTimeColumn("arrival", visitScope, func(r planTableRow) float64 { return r.route.Arrivals[r.position] })
	t.addColumn("pinned", visitScope, func(r planTableRow) any { return textIf(r.position < r.route.pinnedCount, "x") })
	t.addColumn("left_out", stopScope, func(r planTableRow) any { return r.reason })
	amountHeadings := listDimensionHeadings(problem, "")
	if problem.AllowsSplitDelivery() {
		amountHeadings = amountKeys[:1]
	}
	t.addLoadColumns(amountHeadings, stopScope, func(r planTableRow) cvrp.Load { return r.Amount })
	points, metric := problem.Points()
	getX := func(r planTableRow) any { return points[r.Stop].X }
	getY := func(r planTableRow) any { return points[r.Stop].Y }
	switch {
	case points == nil:
	case metric == cvrp.GreatCircle:
		t.addColumn("lat", detailScope, getY)
		t.addColumn("lng", detailScope, getX)
	default:
		t.addColumn("x", detailScope, getX)
		t.addColumn("y", detailScope, getY)
	}
}

func (t *planTable) addScheduleColumns() {
	problem := t.problem
	t.addLoadColumns(listDimensionHeadings(problem, "route_"), routeScope,
		func(r planTableRow) cvrp.Load { return r.route.Load })
	t.addColumn("route_distance", routeScope, func(r planTableRow) any {
		if !problem.HasDistances() {
			return nil
		}
		return distanceValue(r.route.Distance)
	})
	t.addTimeColumn("route_duration", routeScope, func(r planTableRow) float64 { return r.route.Duration })
	t.addTimeColumn("wait", visitScope, func(r planTableRow) float64 { return r.route.Waits[r.position] })
	t.addTimeColumn("departure", visitScope, func(r planTableRow) float64 { return r.route.Departures[r.position] })
	t.addLoadColumns(listDimensionHeadings(problem, "load_"), visitScope,
		func(r planTableRow) cvrp.Load { return r.route.Loads[r.position] })
	if problem.HasPickups() {
		t.addLoadColumns(listDimensionHeadings(problem, "pickup_"), stopScope,
			func(r planTableRow) cvrp.Load { return problem.Pickup(r.Stop) })
	}
	for node := range problem.NodeCount() {
		if !problem.IsDepot(node) && problem.Windows(node) != nil {
			t.addColumn("windows", stopScope, func(r planTableRow) any { return formatWindows(problem.Windows(r.Stop)) })
			break
		}
	}
}

func (t *planTable) addRouteColumns() {
	problem := t.problem
	t.addTimeColumn("route_start_time", routeScope, func(r planTableRow) float64 { return r.route.Start })
	t.addTimeColumn("route_end_time", routeScope, func(r planTableRow) float64 { return r.route.End })
	t.addColumn("route_cost", routeScope, func(r planTableRow) any { return costValue(r.route.Cost) })
	if problem.HasFleet() {
		t.addColumn("vehicle", visitScope, func(r planTableRow) any { return r.route.vehicle.Name })
		t.addColumn("route_start", routeScope, func(r planTableRow) any { return getDepotID(problem, r.route.vehicle.Start) })
		t.addColumn("route_end", routeScope, func(r planTableRow) any { return getDepotID(problem, r.route.vehicle.End) })
	}
}

func (t *planTable) addLegColumns() {
	getPosition := func(r planTableRow) int { return r.position }
	getEnd := func(r planTableRow) int { return len(r.route.visits) }
	t.addLegColumnPair("leg_", visitScope, getPosition)
	t.addLegColumnPair("last_leg_", routeScope, getEnd)
	if t.distanceUnit != "" {
		t.addColumn("distance_unit", routeScope, func(planTableRow) any { return t.distanceUnit })
	}
	if t.costUnit != "" {
		t.addColumn("cost_unit", routeScope, func(planTableRow) any { return t.costUnit })
	}
}

func (t *planTable) addLegColumnPair(prefix string, scope columnScope, getIndex func(planTableRow) int) {
	if t.problem.HasDistances() {
		t.addColumn(prefix+"distance", scope, func(r planTableRow) any {
			return getLeg[distanceValue](r.route.legDistances, getIndex(r))
		})
	}
	if t.problem.HasDurations() {
		t.addColumn(prefix+"duration", scope, func(r planTableRow) any {
			return getLeg[timeValue](r.route.legDurations, getIndex(r))
		})
	}
}

// getLeg returns nil for the leg after an open route's last visit.
func getLeg[Value ~float64](legs []float64, index int) any {
	if index == len(legs) {
		return nil
	}
	return Value(legs[index])
}

// addAttributeColumns gives an attribute a prefix if a reader could take it for one of the plan's own columns.
func (t *planTable) addAttributeColumns() {
	isTaken := map[string]bool{"": true}
	for _, key := range slices.Concat(routeKeys, sequenceKeys, pinnedKeys, amountKeys) {
		isTaken[key] = true
	}
	for _, column := range t.columns {
		isTaken[normalizeHeading(column.heading)] = true
	}
	for index, name := range t.problem.Spec().AttributeNames {
		name = collapseWhitespace(name)
		heading := name
		for number := 1; isTaken[normalizeHeading(heading)]; number++ {
			heading = "order_" + cmp.Or(name, "column") + textIf(number > 1, "_"+strconv.Itoa(number))
		}
		isTaken[normalizeHeading(heading)] = true
		t.addColumn(heading, attributeScope, func(r planTableRow) any { return t.problem.Attribute(r.Stop, index) })
	}
}

func formatWindows(windows []cvrp.Window) string {
	texts := make([]string, len(windows))
	for i, window := range windows {
		texts[i] = "from " + ClockString(window.Start)
		if !math.IsInf(window.End, 1) {
			texts[i] = ClockString(window.Start) + " to " + ClockString(window.End)
		}
	}
	return strings.Join(texts, " or ")
}

func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
