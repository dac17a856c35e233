package activesearch

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/model"
	"github.com/activeroute/activeroute/refine/refinetest"
)

func TestNeuralMethodsRefuseEachFeatureByName(t *testing.T) {
	for feature, mix := range map[cvrp.Feature]refinetest.Mix{
		cvrp.FeatureWindows:   refinetest.WithWindows,
		cvrp.FeatureBackhauls: refinetest.WithBackhauls,
		cvrp.FeaturePickups:   refinetest.WithPickups,
		cvrp.FeaturePrizes:    refinetest.WithPrizes,
		cvrp.FeatureSkills:    refinetest.WithSkills,
		cvrp.FeatureLocks:     refinetest.WithLocks,
		cvrp.FeatureDepots:    refinetest.WithDepots,
		cvrp.FeatureFleet:     refinetest.WithMixedFleet,
	} {
		problem := refinetest.RandomLargeProblem(testkit.NewRandom(1), 30, mix, cvrp.Euclidean)
		for _, method := range Methods {
			err := Check(problem, Settings{Method: method})
			isSupported := method == Hybrid || method == Refine
			if isSupported && err != nil || !isSupported && !strings.Contains(fmt.Sprint(err), string(feature)) {
				t.Errorf("%s with %s: got the error %v", method, feature, err)
			}
		}
		if err := Check(problem, Settings{Model: model.Builtin()}); !strings.Contains(fmt.Sprint(err), string(feature)) {
			t.Errorf("hybrid with a model and %s: got the error %v", feature, err)
		}
	}
}

func TestPlanWithNoRoutesIsAValidResult(t *testing.T) {
	spec := testkit.GenerateProblem(10, 1).Spec()
	spec.Prizes = append([]float64{0}, slices.Repeat([]float64{0.5}, 10)...)
	problem := testkit.Must(cvrp.New(spec))
	for _, method := range []Method{Hybrid, Refine} {
		first := mustSolve(t, problem, Settings{Method: method, Iterations: 1})
		resumed := mustSolve(t, problem, Settings{Method: method, Iterations: 2, Resume: &first.Progress})
		for _, result := range []Result{first, resumed} {
			if result.Plan == nil || result.Plan.UsedRouteCount() > 0 || result.Cost != 5 || problem.Check(result.Plan) != nil {
				t.Errorf("%s: got the plan %#v of cost %g, expected an empty one of cost 5", method, result.Plan, result.Cost)
			}
		}
	}
}

func TestResumedSearchOfAnyMixStaysFeasibleAndDoesNotWorsen(t *testing.T) {
	for trial := range 12 {
		random := testkit.NewRandom(trial)
		problem, _ := refinetest.RandomProblem(random, 1+random.IntN(15), refinetest.RandomFullMix(random))
		settings := Settings{Method: []Method{Hybrid, Refine}[trial%2], Iterations: 1, Threads: 1}
		first := mustSolve(t, problem, settings)
		settings.Iterations, settings.Resume = 2, &first.Progress
		resumed := mustSolve(t, problem, settings)
		if violations := problem.Violations(resumed.Plan); violations != nil || resumed.Compare(first.Score) > 0 ||
			problem.Score(resumed.Plan).Compare(resumed.Score) != 0 {
			t.Errorf("trial %d: got %v after %v, with the violations %v", trial, resumed.Score, first.Score, violations)
		}
	}
}

func TestDegenerateFleetsAreSolved(t *testing.T) {
	for name, test := range map[string]struct {
		mutate   func(*cvrp.Spec)
		pins     []string
		expected string // the score
	}{
		"no stops": {expected: "{[] 0 0}", mutate: func(s *cvrp.Spec) {
			s.Fleet[0].Start, s.Fleet[0].End, s.Demands[1], s.Demands[2] = 1, 2, nil, nil
		}},
		"no capacity": {expected: "{[0] 2 0}", mutate: func(s *cvrp.Spec) {
			s.Fleet[0].Capacity[0], s.Demands[1][0] = 0, 0
		}},
		"no costs": {expected: "{[] 0 4}", mutate: func(s *cvrp.Spec) { s.Minimize = cvrp.Money }},
		"no depots": {expected: "{[] 1 0}", mutate: func(s *cvrp.Spec) {
			s.Fleet[0].Start, s.Fleet[0].End = cvrp.NoDepot, cvrp.NoDepot
		}},
		"depot closes before the shift": {expected: "{[0 0] 0 0}", mutate: func(s *cvrp.Spec) {
			s.Fleet[0].ShiftStart, s.Windows = 20, [][]cvrp.Window{{{End: 10}}, nil, nil}
		}},
		"every vehicle has left": {expected: "{[0] 2 0}", mutate: func(*cvrp.Spec) {}, pins: []string{"1"}},
	} {
		spec := cvrp.Spec{
			Points: []cvrp.Point{{X: 0}, {X: 1}, {X: 2}}, Demands: [][]float64{{0}, {1}, {1}}, Speed: 1,
			Fleet: []cvrp.Vehicle{{Capacity: []float64{2}}},
		}
		test.mutate(&spec)
		problem := testkit.Must(cvrp.New(spec))
		if test.pins != nil {
			problem = testkit.Must(problem.Replan(cvrp.PlanByID{Routes: [][]string{test.pins}, Pins: test.pins}))
		}
		for _, method := range []Method{Hybrid, Refine} {
			result, err := Solve(t.Context(), problem, Settings{Method: method, Iterations: 1, Threads: 1})
			if actual := fmt.Sprint(result.Score); err != nil || actual != test.expected {
				t.Errorf("%s, %s: got %s and the error %v, expected %s", name, method, actual, err, test.expected)
			}
		}
	}
}
