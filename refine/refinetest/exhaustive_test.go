package refinetest

import (
	"math"
	"slices"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
)

// forEachPlan calls visit with every way to put some of stops on the routes of plan.
func forEachPlan(problem *cvrp.Problem, plan cvrp.Plan, stops []int, visit func(cvrp.Plan)) {
	if len(stops) == 0 {
		visit(plan)
		return
	}
	forEachPlan(problem, plan, stops[1:], visit)
	for i, route := range plan {
		for position := range len(route) + 1 {
			plan[i] = slices.Insert(slices.Clone(route), position, cvrp.Visit{Stop: stops[0], Amount: problem.Demand(stops[0])})
			forEachPlan(problem, plan, stops[1:], visit)
		}
		plan[i] = route
	}
}

// The enumeration uses only Violations and Score, so it also tests the vehicle types and IsUnservable.
func TestOptimalPlanMatchesEnumerationOfAllPlans(t *testing.T) {
	for trial := range 400 {
		random := testkit.NewRandom(trial)
		mix := RandomFullMix(random)
		problem, _ := RandomProblem(random, 1+random.IntN(4), mix)
		optimal := FindOptimalPlan(problem)
		if violations := problem.Violations(optimal); optimal == nil || violations != nil {
			t.Fatalf("trial %d, mix %b: the plan %v has the violations %v", trial, mix, optimal, violations)
		}
		expected := problem.Score(optimal)
		routes := make(cvrp.Plan, max(problem.VehicleCount(), problem.MaxRouteCount()))
		forEachPlan(problem, routes, listStops(problem), func(plan cvrp.Plan) {
			if problem.Violations(plan) != nil {
				return
			}
			score := problem.Score(plan)
			score.Cost += 1e-9 * math.Max(1, score.Cost)
			isUnservable := func(visit cvrp.Visit) bool { return problem.IsUnservable(visit.Stop) }
			if score.Compare(expected) < 0 || slices.ContainsFunc(slices.Concat(plan...), isUnservable) {
				t.Fatalf("trial %d, mix %b: %v is feasible, with the score %v; the optimum is %v, which leaves out %v",
					trial, mix, plan, score, expected, problem.LeftOut(optimal))
			}
		})
	}
}

func TestLargeProblemsOfEveryMixAreMostlyServable(t *testing.T) {
	const trialCount, stopCount = 100, 60
	unservableCount := 0
	for trial := range trialCount {
		random := testkit.NewRandom(trial)
		problem := RandomLargeProblem(random, stopCount, RandomFullMix(random), cvrp.Metric(trial%2))
		if problem.StopCount() != stopCount {
			t.Errorf("trial %d: got %d stops, expected %d", trial, problem.StopCount(), stopCount)
		}
		for _, stop := range listStops(problem) {
			if problem.IsUnservable(stop) {
				unservableCount++
			}
		}
	}
	if unservableCount > trialCount*stopCount/5 {
		t.Errorf("%d of %d stops are unservable", unservableCount, trialCount*stopCount)
	}
}
