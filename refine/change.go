package refine

import (
	"cmp"
	"slices"

	"github.com/activeroute/activeroute/refine/internal/instance"
	"github.com/activeroute/activeroute/refine/kernel"
)

// A change replaces some routes of a solution with others.
type change struct {
	removed, added []instance.Route
	costDelta      int64
}

func (c *change) remove(route instance.Route) {
	c.removed = append(c.removed, route)
	c.costDelta -= route.Cost
}

func (c *change) add(route instance.Route) {
	c.added = append(c.added, route)
	c.costDelta += route.Cost
}

// decodeChange reads a task's output for one offspring of parent.
func decodeChange(in *instance.Instance, parent *individual, output []int32) *change {
	decoded := &change{}
	for len(output) > 0 {
		if index := output[kernel.OutputReplacedRoute]; index != kernel.None {
			decoded.remove(parent.Routes[index])
		}
		end := kernel.OutputHeaderLength + output[kernel.OutputSize]
		if stops := output[kernel.OutputHeaderLength:end]; len(stops) > 0 {
			decoded.add(in.NewRoute(output[kernel.OutputVehicle], slices.Clone(stops)))
		}
		output = output[end:]
	}
	return decoded
}

// decompose splits a change of parent into its independent parts: the connected components of the routes that exchange
// stops. Each part is a valid change by itself, so those that exchange vehicles stay together, and a change that may
// assign or unassign optional stops stays whole.
func (c *change) decompose(in *instance.Instance, parent *individual) []*change {
	if in.Kernel.Has(kernel.Prizes) {
		return []*change{c}
	}
	var parts []*change
	exchange := &change{}
	for _, part := range c.findComponents(parent) {
		if len(in.Kernel.Vehicles) == 1 || slices.Equal(listVehicles(part.removed), listVehicles(part.added)) {
			parts = append(parts, part)
			continue
		}
		exchange.removed, exchange.added = append(exchange.removed, part.removed...), append(exchange.added, part.added...)
		exchange.costDelta += part.costDelta
	}
	if exchange.removed != nil {
		parts = append(parts, exchange)
	}
	return parts
}

func listVehicles(routes []instance.Route) []int32 {
	vehicles := make([]int32, len(routes))
	for i, route := range routes {
		vehicles[i] = route.Vehicle
	}
	slices.Sort(vehicles)
	return vehicles
}

func (c *change) findComponents(parent *individual) []*change {
	routeIndexes := parent.getRouteIndexes()
	labels := make(map[int32]int32, len(c.removed)) // A union-find forest over the parent's routes.
	findRoot := func(stop int32) int32 {
		root := routeIndexes[stop]
		for next, exists := labels[root]; exists; next, exists = labels[root] {
			root = next
		}
		return root
	}
	for _, route := range c.added {
		root := findRoot(route.Stops[0])
		for i := 1; i < len(route.Stops); i++ {
			if routeIndexes[route.Stops[i]] == routeIndexes[route.Stops[i-1]] {
				continue
			}
			if other := findRoot(route.Stops[i]); other != root {
				labels[other] = root
			}
		}
	}
	var parts []*change
	var roots []int32
	findPart := func(route instance.Route) *change {
		root := findRoot(route.Stops[0])
		index := slices.Index(roots, root)
		if index < 0 {
			index, roots, parts = len(parts), append(roots, root), append(parts, &change{})
		}
		return parts[index]
	}
	for _, route := range c.removed {
		findPart(route).remove(route)
	}
	for _, route := range c.added {
		findPart(route).add(route)
	}
	return parts
}

// mergeChanges applies changes to parent, the best first, and returns the result and how many applied. It skips a
// change that replaces a route that is gone, that needs more vehicles than are spare, or that would serve a stop twice.
func mergeChanges(in *instance.Instance, parent *individual, changes []*change) (*instance.Solution, int) {
	slices.SortStableFunc(changes, func(a, b *change) int { return cmp.Compare(a.costDelta, b.costDelta) })
	m := merger{
		parent: parent, isRemoved: make([]bool, len(parent.Routes)), spareCounts: in.CountSpareVehicles(parent.Routes),
	}
	if in.Kernel.Has(kernel.Prizes) {
		m.visitCounts = make([]int8, in.StopCount)
		for stop, index := range parent.getRouteIndexes() {
			m.visitCounts[stop] = int8(min(1, index+1))
		}
	}
	var routes []instance.Route
	appliedCount := 0
	for _, c := range changes {
		if m.apply(c) {
			routes = append(routes, c.added...)
			appliedCount++
		}
	}
	for index, route := range parent.Routes {
		if !m.isRemoved[index] {
			routes = append(routes, route)
		}
	}
	return instance.NewSolution(routes), appliedCount
}

// A merger is the state of a parent after some changes.
type merger struct {
	parent      *individual
	isRemoved   []bool  // by route of the parent
	spareCounts []int32 // by vehicle
	visitCounts []int8  // by stop; nil without prizes
}

func (m *merger) apply(c *change) bool {
	isGone := func(route instance.Route) bool {
		index := m.parent.findRoute(route)
		return index == kernel.None || m.isRemoved[index]
	}
	if slices.ContainsFunc(c.removed, isGone) {
		return false
	}
	m.count(c.removed, -1)
	if !m.count(c.added, 1) {
		m.count(c.added, -1)
		m.count(c.removed, 1)
		return false
	}
	for _, route := range c.removed {
		m.isRemoved[m.parent.findRoute(route)] = true
	}
	return true
}

// count adds or subtracts the vehicles and visits of routes, and reports whether those are then within their limits.
func (m *merger) count(routes []instance.Route, sign int8) bool {
	isValid := true
	for _, route := range routes {
		m.spareCounts[route.Vehicle] -= int32(sign)
		isValid = isValid && m.spareCounts[route.Vehicle] >= 0
		for i := 0; i < len(route.Stops) && m.visitCounts != nil; i++ {
			m.visitCounts[route.Stops[i]] += sign
			isValid = isValid && m.visitCounts[route.Stops[i]] <= 1
		}
	}
	return isValid
}

// countNewArcs returns the number of pairs of stops that are adjacent in the added routes and not in the removed ones.
func (c *change) countNewArcs(stopCount int32) (count int) {
	successors := make([]int32, stopCount) // plus 1
	for _, route := range c.removed {
		for i := 1; i < len(route.Stops); i++ {
			successors[route.Stops[i-1]] = route.Stops[i] + 1
		}
	}
	for _, route := range c.added {
		for i := 1; i < len(route.Stops); i++ {
			if from, to := route.Stops[i-1], route.Stops[i]; successors[from] != to+1 && successors[to] != from+1 {
				count++
			}
		}
	}
	return count
}
