package cvrp

import (
	"cmp"
	"slices"
)

// RenumberRoutes reorders the routes of plan so that drivers keep their route numbers from the initial plan.
// A route with a pinned prefix always keeps its number; the others are matched greedily by shared stop count.
// With a Fleet, a route moves only to another vehicle of its type.
func (p *Problem) RenumberRoutes(plan Plan) Plan {
	if p.initialPlan == nil || p.HasFleet() && len(plan) > len(p.vehicles) {
		return plan
	}
	matches, routeCount := p.rankRouteMatches(plan)
	ordered := make(Plan, max(routeCount, len(p.vehicles)))
	isMatched := make([]bool, len(plan))
	for _, match := range matches {
		if match.target < len(ordered) && ordered[match.target] == nil && !isMatched[match.route] &&
			(!p.HasFleet() || p.classByVehicle[match.route] == p.classByVehicle[match.target]) {
			ordered[match.target] = plan[match.route]
			isMatched[match.route] = true
		}
	}
	freeRanks := make([]int, len(p.classes)) // by class, the rank among its vehicles of the first that may be free
	for i, route := range plan {
		for !isMatched[i] && len(route) > 0 {
			target := freeRanks[0]
			if p.HasFleet() {
				classIndex := p.classByVehicle[i]
				target = p.classes[classIndex].vehicles[freeRanks[classIndex]]
				freeRanks[classIndex]++
			} else {
				freeRanks[0]++
			}
			if ordered[target] == nil {
				ordered[target], isMatched[i] = route, true
			}
		}
	}
	for p.HasFleet() && len(ordered) > 0 && ordered[len(ordered)-1] == nil {
		ordered = ordered[:len(ordered)-1]
	}
	return ordered
}

// A routeMatch pairs the index of a route with that of an initial route that shares stops with it.
type routeMatch struct{ route, target, weight int }

// rankRouteMatches returns the matches, best first, and the number of routes that plan needs to keep its pins' numbers.
func (p *Problem) rankRouteMatches(plan Plan) (matches []routeMatch, routeCount int) {
	initialRouteNumbers := make([]int, p.nodeCount) // by stop, from 1; 0 for a new stop
	for i, route := range p.initialPlan {
		for _, visit := range route {
			initialRouteNumbers[visit.Stop] = i + 1
		}
	}
	routeCount = len(plan)
	stopWeights := slices.Repeat([]int{1}, p.nodeCount)
	for _, pin := range p.pinnedPrefixes {
		routeCount = max(routeCount, initialRouteNumbers[pin[0].Stop])
		stopWeights[pin[0].Stop] = p.nodeCount
	}
	for i, route := range plan {
		weightByNumber := map[int]int{}
		for _, visit := range route {
			weightByNumber[initialRouteNumbers[visit.Stop]] += stopWeights[visit.Stop]
		}
		delete(weightByNumber, 0)
		for number, weight := range weightByNumber {
			matches = append(matches, routeMatch{route: i, target: number - 1, weight: weight})
		}
	}
	slices.SortFunc(matches, func(a, b routeMatch) int {
		return cmp.Or(b.weight-a.weight, a.target-b.target, a.route-b.route)
	})
	return matches, routeCount
}
