package instance

import (
	"iter"
	"slices"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/refine/kernel"
)

// A Route is one vehicle's stops. It is never empty and never modified, so solutions share it.
type Route struct {
	Stops   []int32
	Vehicle int32 // an index into the kernel's Vehicles
	Cost    int64 // less its prizes; 0 before Quantize
}

// A Solution is routes that visit each stop at most once. It is never modified.
type Solution struct {
	Routes []Route
	Cost   int64
}

// Arcs yields the arcs of a route, from its vehicle's start to its end.
func (in *Instance) Arcs(route Route) iter.Seq2[int32, int32] {
	vehicle := in.Kernel.Vehicles[route.Vehicle]
	return func(yield func(from, to int32) bool) {
		from := vehicle.Start
		for _, to := range route.Stops {
			if !yield(from, to) {
				return
			}
			from = to
		}
		yield(from, vehicle.End)
	}
}

// NewRoute returns a route with its cost. It keeps stops.
func (in *Instance) NewRoute(vehicle int32, stops []int32) Route {
	route := Route{Stops: stops, Vehicle: vehicle}
	if in.costScale > 0 {
		for from, to := range in.Arcs(route) {
			route.Cost += in.Kernel.GetCost(from, to)
		}
		if in.HasFleet() {
			route.Cost = in.computeFleetRouteCost(route, route.Cost)
		}
	}
	return route
}

// NewSolution returns a solution with its cost. It keeps routes.
func NewSolution(routes []Route) *Solution {
	solution := &Solution{Routes: routes}
	for _, route := range routes {
		solution.Cost += route.Cost
	}
	return solution
}

// RecomputeCosts returns the solution with costs in the units of the latest Quantize.
func (in *Instance) RecomputeCosts(solution *Solution) *Solution {
	routes := make([]Route, len(solution.Routes))
	for i, route := range solution.Routes {
		routes[i] = in.NewRoute(route.Vehicle, route.Stops)
	}
	return NewSolution(routes)
}

// CountStops returns the number of stops in the solution's routes.
func (s *Solution) CountStops() (count int) {
	for _, route := range s.Routes {
		count += len(route.Stops)
	}
	return count
}

// Flatten writes the solution in the kernel's form to the arrays of buffer, or to new ones if those are too small.
func (s *Solution) Flatten(buffer kernel.Individual) kernel.Individual {
	flat := kernel.Individual{Stops: buffer.Stops[:0], Routes: buffer.Routes[:0]}
	for _, route := range s.Routes {
		span := kernel.RouteSpan{Start: int32(len(flat.Stops)), Size: int32(len(route.Stops)), Vehicle: route.Vehicle}
		flat.Routes = append(flat.Routes, span)
		flat.Stops = append(flat.Stops, route.Stops...)
	}
	return flat
}

// IndexRoutes returns the index of each stop's route, or kernel.None.
func (in *Instance) IndexRoutes(solution *Solution) []int32 {
	indexes := slices.Repeat([]int32{kernel.None}, int(in.StopCount))
	for index, route := range solution.Routes {
		for _, stop := range route.Stops {
			indexes[stop] = int32(index)
		}
	}
	return indexes
}

// FindUnassigned returns the required stops that are in no route.
func (in *Instance) FindUnassigned(solution *Solution) (stops []int32) {
	if solution.CountStops() == int(in.StopCount) || in.optionalCount == int(in.StopCount) {
		return nil
	}
	for stop, route := range in.IndexRoutes(solution) {
		if route == kernel.None && !in.IsOptional(int32(stop)) {
			stops = append(stops, int32(stop))
		}
	}
	return stops
}

// IsComplete reports whether a solution serves every required stop.
func (in *Instance) IsComplete(solution *Solution) bool { return in.FindUnassigned(solution) == nil }

// ComputeScore returns the rank of a feasible solution, with its cost in the problem's units.
func (in *Instance) ComputeScore(solution *Solution) cvrp.Score {
	var priorities []int
	for _, stop := range in.FindUnassigned(solution) {
		priorities = append(priorities, in.Priorities[stop])
	}
	if in.HasFleet() {
		score := in.Problem.Score(in.ExportPlan(solution))
		score.UnassignedPriorities = cvrp.NewScore(priorities, 0).UnassignedPriorities // Without the unservable stops.
		return score
	}
	var cost float64
	for _, route := range solution.Routes {
		for from, to := range in.Arcs(route) {
			cost += in.getTrueCost(from, to)
		}
	}
	return cvrp.NewScore(priorities, cost)
}

// exportRoute appends a route's visits to buffer.
func (in *Instance) exportRoute(route Route, buffer cvrp.Route) cvrp.TypedRoute {
	buffer = slices.Grow(buffer, len(route.Stops))
	for _, stop := range route.Stops {
		if problemNode := in.ProblemNodes[stop]; in.IsPinned(stop) {
			buffer = append(buffer, in.pins[stop].Route...)
		} else {
			buffer = append(buffer, cvrp.Visit{Stop: problemNode, Amount: in.Problem.Demand(problemNode)})
		}
	}
	return cvrp.TypedRoute{Type: int(route.Vehicle), Route: buffer}
}

// ExportPlan returns a solution as a plan of the problem.
func (in *Instance) ExportPlan(solution *Solution) cvrp.Plan {
	routes, visits := make([]cvrp.TypedRoute, len(solution.Routes)), make(cvrp.Route, 0, in.Problem.NodeCount())
	for i, route := range solution.Routes {
		routes[i] = in.exportRoute(route, visits)
		visits, routes[i].Route = routes[i].Route[len(routes[i].Route):], slices.Clip(routes[i].Route)
	}
	return in.Problem.AssignVehicles(routes)
}

// ImportPlan returns as much of a plan as is feasible.
func (in *Instance) ImportPlan(plan cvrp.Plan) *Solution {
	nodes, routes := in.IndexProblemNodes(), make([]Route, len(plan))
	for i, route := range plan {
		vehicle := in.Problem.FindVehicleType(i, route)
		for _, visit := range route {
			if stop := nodes[visit.Stop]; stop != kernel.None && vehicle >= 0 {
				routes[i].Stops, routes[i].Vehicle = append(routes[i].Stops, stop), int32(vehicle)
			}
		}
	}
	return in.MakeFeasible(routes)
}
