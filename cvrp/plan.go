package cvrp

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// A Visit delivers an amount to a stop.
type Visit struct {
	Stop   int
	Amount Load
}

// A Route is one vehicle's sequence of visits. The depot at each end is implicit.
type Route []Visit

// A Plan is a list of routes. With a Fleet, route k is vehicle k's.
// An empty route is a placeholder that preserves the indices of later routes.
type Plan []Route

// PlanFromTour splits a giant tour into routes at each 0 (the depot). Each visit delivers
// its stop's whole demand; with split deliveries, amounts are assigned greedily.
// It keeps empty routes only with a Fleet.
func (p *Problem) PlanFromTour(tour []int) Plan {
	var plan Plan
	visits := make([]Visit, 0, len(tour))
	start := 0
	for i, node := range tour {
		if node != 0 {
			visit := Visit{Stop: node}
			if p.isStop(node) { // Check reports out-of-range nodes.
				visit.Amount = p.Demand(node)
			}
			visits = append(visits, visit)
		}
		if (node == 0 || i == len(tour)-1) && (start < len(visits) || p.HasFleet()) {
			plan = append(plan, slices.Clip(visits[start:]))
			start = len(visits)
		}
	}
	if p.AllowsSplitDelivery() {
		p.assignAmountsGreedily(plan, nil)
	}
	return plan
}

// Tour is the inverse of PlanFromTour: it returns each route's stops, followed by a 0.
func (plan Plan) Tour() []int {
	var tour []int
	for _, route := range plan {
		for _, visit := range route {
			tour = append(tour, visit.Stop)
		}
		tour = append(tour, 0)
	}
	return tour
}

func (p *Problem) isStop(node int) bool { return node >= 1 && node < p.nodeCount && !p.IsDepot(node) }

func (p *Problem) listStops() []int {
	stops := make([]int, 0, p.stopCount)
	for node := range p.nodeCount {
		if p.isStop(node) {
			stops = append(stops, node)
		}
	}
	return stops
}

// Cost returns the objective value of plan, whose stop indices must be valid, with the prizes of unvisited stops.
func (p *Problem) Cost(plan Plan) float64 {
	cost, _ := p.computeCost(plan)
	return cost
}

// computeCost also returns Score.Travel.
func (p *Problem) computeCost(plan Plan) (cost, travel float64) {
	if p.HasFleet() {
		costs, travels := make([]float64, len(plan)), make([]float64, len(plan))
		for i, route := range plan {
			costs[i], travels[i] = p.computeRouteCost(p.findClass(i, route), route)
		}
		cost = sumSorted(costs)
		if p.spec.Minimize == Money {
			travel = sumSorted(travels)
		}
	} else {
		for _, route := range plan {
			cost += route.sumArcs(0, 0, p.ArcCost)
		}
	}
	if p.hasPrizes {
		for _, stop := range p.findUnvisitedStops(plan) {
			cost += p.Prize(stop)
		}
	}
	return cost, travel
}

// sumSorted sorts values and sums them, so that the rounding does not depend on which vehicle has which route.
func sumSorted(values []float64) (sum float64) {
	slices.Sort(values)
	for _, value := range values {
		sum += value
	}
	return sum
}

// UsedRouteCount returns the number of non-empty routes.
func (plan Plan) UsedRouteCount() (count int) {
	for _, route := range plan {
		count += min(1, len(route))
	}
	return count
}

// A Score orders plans lexicographically: by UnassignedPriorities, then by Cost, then by Travel.
type Score struct {
	UnassignedPriorities []int // the priority of each unassigned stop that has no prize, in descending order
	Cost                 float64
	// Travel orders plans of equal Cost under Money, where travel may be free. It is 0 under the other objectives.
	Travel float64
}

// Compare returns a negative number if s is better than other, 0 if they are equal, and otherwise a positive one.
func (s Score) Compare(other Score) int {
	return cmp.Or(slices.Compare(s.UnassignedPriorities, other.UnassignedPriorities),
		cmp.Compare(s.Cost, other.Cost), cmp.Compare(s.Travel, other.Travel))
}

// Score returns the score of plan, whose stop indices must be valid.
func (p *Problem) Score(plan Plan) Score {
	var priorities []int
	for _, stop := range p.findUnvisitedStops(plan) {
		if p.Prize(stop) == 0 {
			priorities = append(priorities, p.Priority(stop))
		}
	}
	cost, travel := p.computeCost(plan)
	score := NewScore(priorities, cost)
	score.Travel = travel
	return score
}

// NewScore returns a Score. It sorts unassignedPriorities in place and retains the slice.
func NewScore(unassignedPriorities []int, cost float64) Score {
	slices.Sort(unassignedPriorities)
	slices.Reverse(unassignedPriorities)
	return Score{UnassignedPriorities: unassignedPriorities, Cost: cost}
}

// RandomPlan returns a plan that visits the stops in random order, and starts a route whenever a stop does not fit.
// It ignores every constraint but Capacity.
func (p *Problem) RandomPlan(random *rand.Rand) Plan {
	tour := make([]int, 0, 2*p.StopCount())
	load := make(Load, len(p.capacity))
	stops := p.listStops()
	for _, index := range random.Perm(len(stops)) {
		stop := stops[index]
		for d, amount := range p.Demand(stop) {
			load[d] += amount
		}
		if !load.fits(p.capacity) {
			tour = append(tour, 0)
			copy(load, p.Demand(stop))
		}
		tour = append(tour, stop)
		for range p.countMinVisits(stop) - 1 {
			tour = append(tour, 0, stop)
			load[0] -= p.capacity[0]
		}
	}
	return p.PlanFromTour(tour)
}
