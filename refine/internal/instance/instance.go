// Package instance converts a cvrp.Problem to the search kernel's integers, and solutions back to plans.
package instance

import (
	"cmp"
	"math"
	"slices"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/refine/kernel"
)

// MaxTableStops is the most stops whose costs are tabled if they could be computed: 32 MB.
const MaxTableStops = 2000

// An Instance is a problem laid out for the search. Its stops are numbered from 0, in an order that keeps near ones
// together in memory, and the depots follow them. It omits unservable stops. The pinned part of a route is one stop,
// which only a depot leads to.
type Instance struct {
	Problem   *cvrp.Problem
	StopCount int32
	// Kernel has its demands, vehicles and limits from the start, and its costs and neighbors after Quantize.
	Kernel kernel.Instance

	// TypicalTime is the integer time to serve a stop and drive to a neighbor.
	TypicalTime float64

	// By node.
	ProblemNodes []int
	Points       []cvrp.Point
	Priorities   []int

	pins          map[int32]*pin
	resources     []resource
	costScale     float64 // the integer units in one unit of an arc's cost; 0 until Quantize
	moneyScale    float64 // the same for a route's cost; it is costScale without a fleet
	lengthUnit    float64 // the distance of one unit of the kernel's Metric
	typicalCost   float64 // the true cost of a typical arc
	depotCosts    []int64 // see GetDepotCost
	totalPrize    int64
	optionalCount int

	// With kernel.Windows.
	travelTime resource
	horizon    float64 // above every time that matters
	timeScale  float64
	slowness   float64 // the typical travel time for each unit of an arc's cost
}

// A pin is the pinned part of a route, with the times at which it started and began its last service.
type pin struct {
	cvrp.TypedRoute
	start, serviceBegin float64
}

// These priorities are above and below that of any other stop.
const pinPriority, optionalPriority = math.MaxInt, math.MinInt

// SelectStops returns the problem's stops that an instance has, and each pinned part by its last stop.
func SelectStops(problem *cvrp.Problem) (stops []int, pins map[int]cvrp.TypedRoute) {
	isPinned, pins := make([]bool, problem.NodeCount()), map[int]cvrp.TypedRoute{}
	for index, vehicle := range problem.VehicleTypes() {
		for _, visit := range vehicle.Pin {
			isPinned[visit.Stop] = true
		}
		if len(vehicle.Pin) > 0 {
			pins[vehicle.Pin[len(vehicle.Pin)-1].Stop] = cvrp.TypedRoute{Type: index, Route: vehicle.Pin}
		}
	}
	for stop := 1; stop < problem.NodeCount(); stop++ {
		if pins[stop].Route != nil || !isPinned[stop] && !problem.IsDepot(stop) && !problem.IsUnservable(stop) {
			stops = append(stops, stop)
		}
	}
	return stops, pins
}

// New does only what a first plan needs, in O(n log n).
func New(problem *cvrp.Problem) *Instance {
	stops, pins := SelectStops(problem)
	layout := problem.Layout()
	in := &Instance{
		Problem: problem, StopCount: int32(len(stops)), pins: map[int32]*pin{},
		ProblemNodes: append(sortByKDTree(stops, layout), listDepots(problem)...),
	}
	for node, problemNode := range in.ProblemNodes {
		problemNode = max(problemNode, 0)
		priority := max(optionalPriority+1, min(problem.Priority(problemNode), pinPriority-1))
		if route, isPinned := pins[problemNode]; isPinned {
			in.pins[int32(node)], priority = newPin(problem, route), pinPriority
		} else if problem.Prize(problemNode) > 0 {
			priority = optionalPriority
			in.optionalCount++
		}
		in.Points = append(in.Points, layout[problemNode])
		in.Priorities = append(in.Priorities, priority)
	}
	in.Kernel = kernel.Instance{
		Features: SelectFleetFeatures(problem), StopCount: in.StopCount, NodeCount: int32(len(in.ProblemNodes)),
		Priorities: rankPriorities(in.Priorities),
	}
	in.Kernel.Demands = in.collectAmounts(func(node int32) int64 { return in.getCargo(node, 0).Delivery })
	if HasCostTable(problem, len(stops)) {
		in.Kernel.Features |= kernel.CostTable
	}
	if in.Kernel.Has(kernel.Pickups) {
		in.Kernel.DimensionCount = int32(len(problem.Capacity()))
	}
	in.defineVehicles()
	if in.Kernel.Has(kernel.Windows) {
		in.defineTimes()
	}
	in.defineResources()
	return in
}

func newPin(problem *cvrp.Problem, route cvrp.TypedRoute) *pin {
	trip := problem.TypedTrip(route)
	if last := len(trip.Arrivals) - 1; last >= 0 {
		return &pin{TypedRoute: route, start: trip.Start, serviceBegin: trip.Arrivals[last] + trip.Waits[last]}
	}
	return &pin{TypedRoute: route}
}

// HasCostTable reports whether an instance of problem with stopCount stops has a table of its costs.
func HasCostTable(problem *cvrp.Problem, stopCount int) bool {
	// A matrix of durations may limit or forbid arcs whose cost is their distance, which a Metric can't express.
	hasDurationMatrix := problem.HasDurations() && problem.Speed() == 0
	usesDurations := SelectFleetFeatures(problem)&kernel.Windows != 0 || findMaxLimit(problem, getMaxDuration) > 0
	restrictsArcs := problem.HasForbiddenArcs() || hasDurationMatrix && usesDurations
	return stopCount <= MaxTableStops || problem.HasMatrix() || restrictsArcs
}

func rankPriorities(priorities []int) []int32 {
	distinct, ranks := slices.Compact(slices.Sorted(slices.Values(priorities))), make([]int32, len(priorities))
	for node, priority := range priorities {
		rank, _ := slices.BinarySearch(distinct, priority)
		ranks[node] = int32(rank)
	}
	return ranks
}

// Vehicle returns the first type of vehicle, which is the only one without a fleet.
func (in *Instance) Vehicle() kernel.Vehicle { return in.Kernel.Vehicles[0] }

// Depot returns the node at which every route starts and ends, without a fleet.
func (in *Instance) Depot() int32 { return in.Vehicle().Start }

// IsPinned reports whether a node stands for the pinned part of a route.
func (in *Instance) IsPinned(node int32) bool { return in.Priorities[node] == pinPriority }

// PinCount returns the number of pinned stops.
func (in *Instance) PinCount() int { return len(in.pins) }

// IndexProblemNodes returns the stop for each of the problem's nodes, or kernel.None.
func (in *Instance) IndexProblemNodes() []int32 {
	nodes := slices.Repeat([]int32{kernel.None}, in.Problem.NodeCount())
	for node, problemNode := range in.ProblemNodes[:in.StopCount] {
		nodes[problemNode] = int32(node)
	}
	return nodes
}

func (in *Instance) collectAmounts(getAmount func(node int32) int64) []int64 {
	amounts := make([]int64, len(in.ProblemNodes))
	for node := range amounts {
		amounts[node] = getAmount(int32(node))
	}
	return amounts
}

// evaluateArc applies one of the problem's functions of arcs to an arc of the instance.
// An arc between depots, or from or to cvrp.NoDepot, has the value 0.
func (in *Instance) evaluateArc(from, to int32, evaluate func(from, to int) float64) float64 {
	origin, destination := in.ProblemNodes[from], in.ProblemNodes[to]
	switch {
	case min(from, to) >= in.StopCount:
		return 0
	case len(in.pins) == 0 || !in.IsPinned(to) || from == to:
		if min(origin, destination) == cvrp.NoDepot {
			return 0
		}
		return evaluate(origin, destination)
	case from < in.StopCount:
		return math.Inf(1)
	}
	total, previous := 0.0, in.Problem.VehicleTypes()[in.pins[to].Type].Start
	for _, visit := range in.pins[to].Route {
		if previous != cvrp.NoDepot {
			total += evaluate(previous, visit.Stop)
		}
		previous = visit.Stop
	}
	return total
}

// getTrueCost returns an arc's cost in the problem's units; +Inf if it is forbidden.
// With a fleet, it is before the vehicle's rate and fixed cost.
func (in *Instance) getTrueCost(from, to int32) float64 {
	switch {
	case !in.HasFleet():
		return in.evaluateArc(from, to, in.Problem.ArcCost)
	case in.ProblemNodes[from] == cvrp.NoDepot && to < in.StopCount && !in.IsPinned(to): // Backhauls may forbid it.
		return in.Problem.TravelCost(cvrp.NoDepot, in.ProblemNodes[to])
	default:
		return in.evaluateArc(from, to, in.Problem.TravelCost)
	}
}

// getArcVehicleCost returns the part of the true cost of an arc from a depot that is the vehicle's fixed cost.
func (in *Instance) getArcVehicleCost() float64 {
	if in.HasFleet() {
		return 0
	}
	return in.Problem.VehicleCost()
}

// SortByPriority orders stops so that a greedy choice serves the most of the highest priority. It is stable.
func (in *Instance) SortByPriority(stops []int32) {
	demands := in.Kernel.Demands
	slices.SortStableFunc(stops, func(a, b int32) int {
		return cmp.Or(cmp.Compare(in.Priorities[b], in.Priorities[a]), cmp.Compare(demands[a], demands[b]))
	})
}
