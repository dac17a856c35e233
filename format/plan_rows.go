package format

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/activeroute/activeroute/cvrp"
)

// A planRow is one visit of a CSV or GeoJSON plan.
type planRow struct {
	tableName             string // the file or the sheet, for errors; "" for the whole file
	line                  int    // 0 if unknown
	route, vehicle        string // vehicle is "" unless the problem has a fleet and the plan names its vehicles
	id                    string
	order, amount         float64
	routeStart, departure string    // as stated; few are needed, so they are parsed on demand
	routeLoad             []float64 // nil if it is not stated
	isPinned              bool
}

func (r planRow) errorf(file source, format string, arguments ...any) error {
	file.name = cmp.Or(r.tableName, file.name)
	return file.errorf(r.line, format, arguments...)
}

// assemblePlan groups rows into routes.
func assemblePlan(file source, rows []planRow, hasAmounts bool, problem *cvrp.Problem) (SavedPlan, error) {
	saved := SavedPlan{name: file.name}
	departureByID := make(map[string]string, len(rows))
	saved.findDeparture = func(id string) float64 { return parseStatedTime(departureByID[id]) }
	if problem.HasFleet() {
		if err := reconcileVehicles(file, rows); err != nil {
			return saved, err
		}
	}
	routeIndices := findRouteIndices(rows)
	var routes [][]planRow
	for i, row := range rows {
		index := routeIndices[i]
		routes = append(routes, make([][]planRow, max(0, index+1-len(routes)))...)
		routes[index] = append(routes[index], row)
		departureByID[row.id] = row.departure
		if row.isPinned {
			saved.Pins = append(saved.Pins, row.id)
		}
	}
	for _, route := range routes {
		slices.SortStableFunc(route, func(a, b planRow) int { return cmp.Compare(a.order, b.order) })
		var ids []string
		var amounts, load []float64
		vehicle, start := "", ""
		for _, row := range route {
			vehicle, start = cmp.Or(vehicle, row.vehicle), cmp.Or(start, row.routeStart)
			if row.isPinned || load == nil { // A row that was moved by hand has its old route's load.
				load = row.routeLoad
			}
			ids = append(ids, row.id)
			amounts = append(amounts, row.amount)
		}
		saved.Routes = append(saved.Routes, ids)
		saved.Vehicles = append(saved.Vehicles, vehicle)
		saved.Starts = append(saved.Starts, parseStatedTime(start))
		saved.Loads = append(saved.Loads, load)
		if hasAmounts {
			saved.amounts = append(saved.amounts, amounts)
		}
	}
	return saved, nil
}

func hasRouteNumbers(rows []planRow) bool {
	return !slices.ContainsFunc(rows, func(row planRow) bool { return parseRouteNumber(row.route) == 0 })
}

// findRouteIndices returns the index of each row's route: by its number if all have one, or else by appearance.
func findRouteIndices(rows []planRow) []int {
	isNumbered := hasRouteNumbers(rows)
	indices := make([]int, len(rows))
	indexByLabel := map[string]int{}
	for i, row := range rows {
		if _, found := indexByLabel[row.route]; !found {
			indexByLabel[row.route] = len(indexByLabel)
		}
		indices[i] = indexByLabel[row.route]
		if isNumbered {
			indices[i] = parseRouteNumber(row.route) - 1
		}
	}
	return indices
}

// parseRouteNumber returns 0 unless label is a valid route number.
func parseRouteNumber(label string) int {
	number, err := strconv.Atoi(label)
	if err != nil || number < 1 || number > cvrp.MaxStops {
		return 0
	}
	return number
}

// reconcileVehicles gives each row a route, and a vehicle unless the routes are identified only by number.
// Route labels that are not all numbers are vehicle names, if no row has a vehicle.
func reconcileVehicles(file source, rows []planRow) error {
	if !slices.ContainsFunc(rows, func(row planRow) bool { return row.vehicle != "" }) {
		if hasRouteNumbers(rows) {
			return nil
		}
		for i, row := range rows {
			rows[i].route, rows[i].vehicle = "", row.route
		}
	}
	vehicleByRoute, routeByVehicle := map[string]string{}, map[string]string{}
	for _, row := range rows {
		if row.route == "" || row.vehicle == "" {
			continue
		}
		vehicle := cmp.Or(vehicleByRoute[row.route], row.vehicle)
		if foldID(vehicle) != foldID(row.vehicle) {
			return row.errorf(file, "route %.20s has the vehicles %.40q and %.40q: "+
				"to move a stop, change both its route and its vehicle, or clear one", row.route, vehicle, row.vehicle)
		}
		vehicleByRoute[row.route], routeByVehicle[foldID(vehicle)] = vehicle, row.route
	}
	for i, row := range rows {
		rows[i].vehicle = cmp.Or(row.vehicle, vehicleByRoute[row.route])
		rows[i].route = cmp.Or(row.route, routeByVehicle[foldID(row.vehicle)], "vehicle "+foldID(row.vehicle))
		if rows[i].vehicle == "" {
			return row.errorf(file, "route %.20s has no vehicle, but other routes do", row.route)
		}
	}
	return nil
}
