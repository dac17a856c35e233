package refine

import (
	"sync"

	"github.com/activeroute/activeroute/refine/internal/instance"
	"github.com/activeroute/activeroute/refine/kernel"
)

// An individual is a solution that can be a task's parent.
type individual struct {
	*instance.Solution
	isFeasible bool
	// getRouteIndexes returns the index of each stop's route, or kernel.None. Any goroutine may call it.
	getRouteIndexes func() []int32
	// successor is the offspring that has taken its place, if any. Late results of its tasks are merged there.
	successor *individual

	// Only in a population.
	adjacentStops []uint32 // for each stop, the nodes before and after it, as an unordered pair
	distances     []int32  // to the individual in each slot
	slot          int
}

func newIndividual(in *instance.Instance, solution *instance.Solution, isFeasible bool) *individual {
	getRouteIndexes := sync.OnceValue(func() []int32 { return in.IndexRoutes(solution) })
	return &individual{Solution: solution, isFeasible: isFeasible, getRouteIndexes: getRouteIndexes}
}

// findLatest returns the last of an individual's successors.
func (x *individual) findLatest() *individual {
	for x.successor != nil {
		x = x.successor
	}
	return x
}

// findRoute returns the index of a route, or kernel.None. Routes are immutable, so one is known by its address.
func (x *individual) findRoute(route instance.Route) int32 {
	index := x.getRouteIndexes()[route.Stops[0]]
	if index == kernel.None || &x.Routes[index].Stops[0] != &route.Stops[0] {
		return kernel.None
	}
	return index
}
