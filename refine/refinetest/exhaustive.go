package refinetest

import (
	"cmp"
	"math"
	"slices"

	"github.com/activeroute/activeroute/cvrp"
)

// FindOptimalPlan returns a plan with the best score of any without split deliveries, for up to about 9 stops.
// It tries every route for every type of vehicle, and combines the best by dynamic programming over sets of stops.
func FindOptimalPlan(problem *cvrp.Problem) cvrp.Plan {
	stops := listStops(problem)
	plans := newCandidates(1 << len(stops))
	plans[0] = candidate{}
	for typeIndex, vehicleType := range problem.VehicleTypes() {
		routes := findBestRoutes(problem, typeIndex, stops)
		for range vehicleType.Count {
			plans = addVehicle(plans, routes)
		}
	}
	var best cvrp.Plan
	var bestScore cvrp.Score
	for _, c := range plans {
		if c.isFeasible() {
			plan := problem.AssignVehicles(c.routes)
			if score := problem.Score(plan); best == nil || score.Compare(bestScore) < 0 {
				best, bestScore = plan, score
			}
		}
	}
	return best
}

// ComputeOptimalScore returns the score of FindOptimalPlan.
func ComputeOptimalScore(problem *cvrp.Problem) cvrp.Score {
	return problem.Score(FindOptimalPlan(problem))
}

// ComputeOptimalCost returns the cost of FindOptimalPlan.
func ComputeOptimalCost(problem *cvrp.Problem) float64 { return problem.Cost(FindOptimalPlan(problem)) }

func listStops(problem *cvrp.Problem) (stops []int) {
	for node := range problem.NodeCount() {
		if !problem.IsDepot(node) {
			stops = append(stops, node)
		}
	}
	return stops
}

// A candidate is the best known way to serve a set of stops. Slices of them are indexed by bit set.
type candidate struct {
	cost, travel float64
	routes       []cvrp.TypedRoute
}

func newCandidates(count int) []candidate {
	return slices.Repeat([]candidate{{cost: math.Inf(1)}}, count)
}

func (c *candidate) isFeasible() bool { return !math.IsInf(c.cost, 1) }

func (c *candidate) isWorseThan(cost, travel float64) bool {
	return cmp.Or(cmp.Compare(cost, c.cost), cmp.Compare(travel, c.travel)) < 0
}

// addVehicle returns the best plans that add one of routes to one of plans.
func addVehicle(plans, routes []candidate) []candidate {
	next := newCandidates(len(plans))
	for set := range plans {
		for subset := set; ; subset = (subset - 1) & set {
			plan, route := &plans[set^subset], &routes[subset]
			if cost, travel := plan.cost+route.cost, plan.travel+route.travel; next[set].isWorseThan(cost, travel) {
				next[set] = candidate{cost: cost, travel: travel, routes: slices.Concat(plan.routes, route.routes)}
			}
			if subset == 0 {
				break
			}
		}
	}
	return next
}

// findBestRoutes returns the best feasible route of a type for each set of stops. The empty route counts, if allowed.
func findBestRoutes(problem *cvrp.Problem, typeIndex int, stops []int) []candidate {
	vehicleType := problem.VehicleTypes()[typeIndex]
	best := newCandidates(1 << len(stops))
	var extendRoute func(route cvrp.Route, set int, load int64)
	extendRoute = func(route cvrp.Route, set int, load int64) {
		typed := cvrp.TypedRoute{Type: typeIndex, Route: route}
		if cost := problem.RouteCost(typed); cost <= best[set].cost && problem.IsRouteFeasible(typed) {
			if travel := sumTravel(problem, vehicleType, route); best[set].isWorseThan(cost, travel) {
				typed.Route = slices.Clone(route)
				best[set] = candidate{cost: cost, travel: travel, routes: []cvrp.TypedRoute{typed}}
			}
		}
		for bit, stop := range stops {
			visit := cvrp.Visit{Stop: stop, Amount: problem.Demand(stop)}
			keepsPin := len(route) >= len(vehicleType.Pin) || vehicleType.Pin[len(route)].Stop == stop
			if set>>bit&1 == 0 && keepsPin && load+visit.Amount[0] <= vehicleType.Capacity[0] &&
				problem.CanServe(typeIndex, stop) {
				extendRoute(append(route, visit), set|1<<bit, load+visit.Amount[0])
			}
		}
	}
	extendRoute(make(cvrp.Route, 0, len(stops)), 0, 0)
	return best
}

func sumTravel(problem *cvrp.Problem, vehicleType cvrp.VehicleType, route cvrp.Route) (travel float64) {
	if len(route) == 0 {
		return 0
	}
	previous := vehicleType.Start
	for _, visit := range route {
		travel += problem.TravelCost(previous, visit.Stop)
		previous = visit.Stop
	}
	return travel + problem.TravelCost(previous, vehicleType.End)
}
