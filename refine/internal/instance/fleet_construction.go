package instance

import (
	"cmp"
	"slices"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/refine/kernel"
)

// clusterSize is the number of near stops that share routes in a fleet's first solution. It bounds a route's size,
// and so the time to check it.
const clusterSize = 64

// A routeChecker asks the problem's checker about a fleet's routes, which needs no Quantize.
type routeChecker struct {
	*Instance
	buffer cvrp.Route
}

func (c *routeChecker) isFeasible(vehicle int32, stops []int32) bool {
	route := c.exportRoute(Route{Stops: stops, Vehicle: vehicle}, c.buffer[:0])
	c.buffer = route.Route
	return c.Problem.IsRouteFeasible(route)
}

// buildFirstFleetSolution appends each required stop to the first route of its cluster that can take it,
// or else opens a route with the largest spare vehicle that can.
func (in *Instance) buildFirstFleetSolution() *Solution {
	var routes []Route
	checker, spareCounts := routeChecker{Instance: in}, in.CountSpareVehicles(nil)
	vehicles := make([]int32, len(spareCounts))
	for i := range vehicles {
		vehicles[i] = int32(i)
	}
	slices.SortStableFunc(vehicles, func(a, b int32) int {
		return cmp.Compare(in.Kernel.Vehicles[b].Capacity, in.Kernel.Vehicles[a].Capacity)
	})
	for cluster := range slices.Chunk(in.FindUnassigned(&Solution{}), clusterSize) {
		if in.Kernel.Has(kernel.Windows) {
			slices.SortStableFunc(cluster, func(a, b int32) int {
				return cmp.Compare(in.Kernel.GetHull(a).Close, in.Kernel.GetHull(b).Close)
			})
		}
		first := len(routes)
		for _, stop := range cluster {
			index := slices.IndexFunc(routes[first:], func(route Route) bool {
				return checker.isFeasible(route.Vehicle, append(route.Stops, stop))
			})
			if index >= 0 {
				routes[first+index].Stops = append(routes[first+index].Stops, stop)
				continue
			}
			index = slices.IndexFunc(vehicles, func(vehicle int32) bool {
				return in.Problem.CanServe(int(vehicle), in.ProblemNodes[stop]) && checker.isFeasible(vehicle, []int32{stop})
			})
			if index >= 0 {
				routes = append(routes, Route{Stops: []int32{stop}, Vehicle: vehicles[index]})
				spareCounts[vehicles[index]]--
				if spareCounts[vehicles[index]] == 0 {
					vehicles = slices.Delete(vehicles, index, index+1)
				}
			}
		}
	}
	return NewSolution(routes)
}

// appendFeasibleSubset appends a fleet's route without the stops that make it infeasible. It adds runs of stops
// whose length doubles while they fit, so a long route takes few checks.
func (in *Instance) appendFeasibleSubset(routes []Route, route Route) []Route {
	checker := routeChecker{Instance: in}
	var kept []int32
	rest := route.Stops
	if in.IsPinned(rest[0]) {
		kept, rest = rest[:1:1], rest[1:]
	}
	for size := len(rest); len(rest) > 0; {
		size = min(size, len(rest))
		keptCount := len(kept)
		kept = append(kept, rest[:size]...)
		switch {
		case checker.isFeasible(route.Vehicle, kept):
			rest, size = rest[size:], 2*size
		case size == 1:
			kept, rest = kept[:keptCount], rest[1:]
		default:
			kept, size = kept[:keptCount], size/2
		}
	}
	if len(kept) == 0 {
		return routes
	}
	return append(routes, in.NewRoute(route.Vehicle, kept))
}
