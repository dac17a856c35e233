package instance

import "slices"

// An accumulator follows a route that is being built from its start. A residual of -1 stands for any violation.
type accumulator struct {
	*Instance
	last, end        int32
	residualCapacity int64
	residuals        []int64
}

func (in *Instance) newAccumulator(vehicleIndex int32) accumulator {
	vehicle, count := in.Kernel.Vehicles[vehicleIndex], in.Kernel.ResourceCount
	return accumulator{
		Instance: in, last: vehicle.Start, end: vehicle.End, residualCapacity: vehicle.Capacity,
		residuals: slices.Clone(in.Kernel.Limits[vehicleIndex*count:][:count]),
	}
}

func (a *accumulator) visit(stop int32) {
	for k := range a.resources {
		a.residuals[k] = max(-1, a.residuals[k]-a.resources[k].measure(a.last, stop))
	}
	a.last = stop
	a.residualCapacity = max(-1, a.residualCapacity-a.Kernel.Demands[stop])
}

// canEndWith reports whether the route is feasible with one more stop.
func (a *accumulator) canEndWith(stop int32) bool {
	for k := range a.resources {
		if measure := a.resources[k].measure; measure(a.last, stop)+measure(stop, a.end) > a.residuals[k] {
			return false
		}
	}
	return a.Kernel.Demands[stop] <= a.residualCapacity
}

// IsFeasible reports whether a vehicle can serve stops, of which there is at least one, in that order.
// It is for an instance without a fleet.
func (in *Instance) IsFeasible(vehicle int32, stops []int32) bool {
	route := in.newAccumulator(vehicle)
	for _, stop := range stops[:len(stops)-1] {
		route.visit(stop)
	}
	return route.canEndWith(stops[len(stops)-1])
}

// MakeFeasible returns a feasible solution from routes, whose costs it ignores. A route that exceeds a limit loses
// stops, and without a fleet it is split first. If a type has too few vehicles, it omits the shortest routes.
func (in *Instance) MakeFeasible(routes []Route) *Solution {
	var feasible []Route
	for _, route := range routes {
		if len(route.Stops) > 0 && in.HasFleet() {
			feasible = in.appendFeasibleSubset(feasible, route)
		} else if len(route.Stops) > 0 {
			feasible = in.appendFeasibleParts(feasible, route)
		}
	}
	if slices.ContainsFunc(in.CountSpareVehicles(feasible), func(count int32) bool { return count < 0 }) {
		slices.SortStableFunc(feasible, func(a, b Route) int { return len(b.Stops) - len(a.Stops) })
		spareCounts := in.CountSpareVehicles(nil)
		feasible = slices.DeleteFunc(feasible, func(route Route) bool {
			spareCounts[route.Vehicle]--
			return spareCounts[route.Vehicle] < 0
		})
	}
	return NewSolution(feasible)
}

func (in *Instance) appendFeasibleParts(parts []Route, route Route) []Route {
	if in.IsFeasible(route.Vehicle, route.Stops) {
		return append(parts, in.NewRoute(route.Vehicle, route.Stops))
	}
	var stops []int32
	part := in.newAccumulator(route.Vehicle)
	for i, stop := range route.Stops {
		if !part.canEndWith(stop) {
			if !in.IsFeasible(route.Vehicle, route.Stops[i:i+1]) {
				continue
			}
			parts = append(parts, in.NewRoute(route.Vehicle, stops))
			stops, part = nil, in.newAccumulator(route.Vehicle)
		}
		stops = append(stops, stop)
		part.visit(stop)
	}
	if len(stops) == 0 {
		return parts
	}
	return append(parts, in.NewRoute(route.Vehicle, stops))
}
