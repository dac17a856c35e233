package instance

import (
	"cmp"
	"slices"
)

// BuildFirstSolution needs no Quantize. It is what is feasible of the initial plan if there is one,
// and otherwise fills vehicles with the stops in their order.
func (in *Instance) BuildFirstSolution() *Solution {
	if plan := in.Problem.InitialPlan(); plan != nil {
		return in.ImportPlan(plan)
	}
	if in.HasFleet() {
		return in.buildFirstFleetSolution()
	}
	stops := make([]int32, in.StopCount)
	for stop := range in.StopCount {
		stops[stop] = stop
	}
	return in.MakeFeasible([]Route{{Stops: stops}})
}

// A saving is what joining two stops saves over serving each alone.
type saving struct {
	a, b  int32
	value int64
}

// listSavings returns the savings of neighboring stops, the largest first.
func (in *Instance) listSavings() []saving {
	k, depot := &in.Kernel, in.Depot()
	getRoundTrip := func(stop int32) int64 { return k.GetOutboundCost(depot, stop) + k.GetInboundCost(stop, depot) }
	var savings []saving
	for a := range in.StopCount {
		for _, neighbor := range k.GetNeighbors(a) {
			b := neighbor.Stop
			value := (getRoundTrip(a)+getRoundTrip(b))/2 - k.GetNeighborCost(neighbor)
			isListedForB := a > b && k.GetNeighbors(b)[k.NeighborCount-1].Cost > neighbor.Cost
			if value >= 0 && !isListedForB {
				savings = append(savings, saving{a: a, b: b, value: value})
			}
		}
	}
	slices.SortFunc(savings, func(x, y saving) int { return cmp.Compare(y.value, x.value) })
	return savings
}

// BuildSavingsSolution is Clarke and Wright's (1964) construction, over neighbors only. It needs Quantize,
// and an instance without a fleet.
func (in *Instance) BuildSavingsSolution() *Solution {
	// Routes are paths with no direction yet. An end of a path knows the other end and the load.
	depot := in.Depot()
	adjacent, otherEnd := make([][2]int32, in.StopCount), make([]int32, in.StopCount)
	loads := slices.Clone(in.Kernel.Demands)
	for stop := range in.StopCount {
		adjacent[stop], otherEnd[stop] = [2]int32{depot, depot}, stop
	}
	for _, s := range in.listSavings() {
		areEnds, load := adjacent[s.a][1] == depot && adjacent[s.b][1] == depot, loads[s.a]+loads[s.b]
		if !areEnds || otherEnd[s.a] == s.b || load > in.Vehicle().Capacity {
			continue
		}
		adjacent[s.a], adjacent[s.b] = [2]int32{s.b, adjacent[s.a][0]}, [2]int32{s.a, adjacent[s.b][0]}
		first, last := otherEnd[s.a], otherEnd[s.b]
		otherEnd[first], otherEnd[last] = last, first
		loads[first], loads[last] = load, load
	}
	var routes []Route
	for first := range in.StopCount {
		if adjacent[first][1] != depot || otherEnd[first] < first {
			continue
		}
		var stops []int32
		for previous, stop := depot, first; stop != depot; {
			stops = append(stops, stop)
			previous, stop = stop, adjacent[stop][0]+adjacent[stop][1]-previous
		}
		forwardCost := in.NewRoute(0, stops).Cost
		slices.Reverse(stops)
		if in.NewRoute(0, stops).Cost > forwardCost {
			slices.Reverse(stops)
		}
		routes = append(routes, Route{Stops: stops})
	}
	return in.MakeFeasible(routes)
}
