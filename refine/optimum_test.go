package refine

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/refine/refinetest"
)

func TestSmallEdgeCaseProblemsReachTheOptimum(t *testing.T) {
	random := testkit.NewRandom(1)
	for trial := range 80 {
		problem := testkit.Must(cvrp.New(testkit.RandomEdgeCaseSpec(random, 7)))
		plan := runSearch(t, problem, Settings{Steps: 2, Threads: 1 + trial%2}, shortStepMoves).Plan()
		expected := refinetest.ComputeOptimalCost(problem)
		testkit.AssertClose(t, fmt.Sprint("trial ", trial), []float64{problem.Cost(plan)}, []float64{expected}, 1e-9)
	}
}

// assertOptimal repeats a short search that is not optimal with steps of the default length, for up to seedCount seeds.
func assertOptimal(
	t *testing.T, problem *cvrp.Problem, seedCount int, absoluteTolerance, relativeTolerance float64,
) {
	t.Helper()
	var actual cvrp.Score
	expected := refinetest.ComputeOptimalScore(problem)
	for attempt := range 1 + seedCount {
		settings, stepMoves := Settings{Steps: 2, Threads: 1}, shortStepMoves
		if attempt > 0 {
			settings.Seed, stepMoves = uint64(attempt-1), defaultParams.Schedule.StepMoves
		}
		actual = problem.Score(runSearch(t, problem, settings, stepMoves).Plan())
		isClose := math.Abs(actual.Cost-expected.Cost) <= absoluteTolerance+relativeTolerance*expected.Cost
		if isClose && slices.Equal(actual.UnassignedPriorities, expected.UnassignedPriorities) {
			return
		}
	}
	t.Errorf("the score is %v, expected %v", actual, expected)
}

func TestEveryFeatureMixReachesTheOptimum(t *testing.T) {
	for mix := range refinetest.MixCount {
		t.Run(fmt.Sprintf("%09b", mix), func(t *testing.T) {
			t.Parallel()
			random := testkit.NewRandom(int(mix))
			problem, _ := refinetest.RandomProblem(random, 8-random.IntN(7)*random.IntN(2), mix)
			assertOptimal(t, problem, 1, 1e-6, 0)
		})
	}
}

func TestRandomMixesOfAllFeaturesReachTheOptimum(t *testing.T) {
	for seed := range *mixCount {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := testkit.NewRandom(seed)
			problem, _ := refinetest.RandomProblem(random, 7-random.IntN(6)*random.IntN(2), refinetest.RandomFullMix(random))
			assertOptimal(t, problem, 1, 1e-6, 1e-7)
		})
	}
}

var mixCount = flag.Int("mixes", 500, "the number of random mixes of all features")

// newMatrixProblem returns a problem of 8 stops, 4 to a route.
func newMatrixProblem(getCost func(from, to int) float64) *cvrp.Problem {
	const nodeCount = 9
	spec := cvrp.Spec{Capacity: []float64{4}}
	for from := range nodeCount {
		spec.Demands = append(spec.Demands, []float64{float64(min(from, 1))})
		for to := range nodeCount {
			spec.Matrix = append(spec.Matrix, getCost(from, to))
		}
	}
	return testkit.Must(cvrp.New(spec))
}

func TestImpassableArcsOfAnyCostAreAvoided(t *testing.T) {
	for _, impassableCost := range []float64{1e9, 1e18, 1e99} {
		random := testkit.NewRandom(3)
		for trial := range 10 {
			problem := newMatrixProblem(func(_, _ int) float64 {
				return []float64{impassableCost, float64(random.IntN(100))}[min(1, random.IntN(3))]
			})
			t.Run(fmt.Sprint(impassableCost, "_", trial), func(t *testing.T) {
				assertOptimal(t, problem, 1, 0, 1e-6)
			})
		}
	}
}

func TestCostsOverFifteenOrdersOfMagnitudeReachTheOptimum(t *testing.T) {
	random := testkit.NewRandom(4)
	sampleSmall := func() float64 { return 1e-3 * float64(1+random.IntN(100)) }
	for name, getCost := range map[string]func(from, to int) float64{
		"log-uniform": func(_, _ int) float64 { return math.Pow(10, 15*random.Float64()-3) },
		"avoidable":   func(_, _ int) float64 { return []float64{1e12, sampleSmall()}[min(1, random.IntN(3))] },
		"one stop is entered by huge arcs": func(_, to int) float64 {
			return []float64{1e12, sampleSmall()}[min(1, max(to-3, 3-to))]
		},
		"one stop is remote": func(from, to int) float64 {
			if from == 3 || to == 3 {
				return 1e12 + sampleSmall()
			}
			return sampleSmall()
		},
	} {
		for trial := range 10 {
			random = testkit.NewRandom(trial)
			problem := newMatrixProblem(getCost)
			// This tests the precision. Log-uniform costs have local optima that a seed may not leave.
			// With a total of 2e12, a float64 sum has an error of up to 1e-3.
			t.Run(fmt.Sprint(name, "_", trial), func(t *testing.T) { assertOptimal(t, problem, 8, 1e-9, 1e-15) })
		}
	}
}

// newRequantizedProblem returns a problem whose first solutions have impassable arcs and whose optimum has none, so
// that its units change during the search.
func newRequantizedProblem() *cvrp.Problem {
	config := refinetest.PlantedConfig{StopCount: 12, RouteSize: 4, ExtraDegree: 1}
	spec, _ := refinetest.GeneratePlantedSpec(testkit.NewRandom(5), config)
	for i, cost := range spec.Matrix {
		spec.Matrix[i] = min(cost, 1e30)
	}
	return testkit.Must(cvrp.New(spec))
}

func TestSearchChangesItsUnitsWhenItLosesImpassableArcs(t *testing.T) {
	problem := newRequantizedProblem()
	search := newShortSearch(problem, Settings{Steps: 4, Threads: 2, OpenGPU: newHostOpener(2, nil)}, shortStepMoves)
	defer search.Close()
	search.prepare(t.Context())
	firstCost, firstUnit := problem.Cost(search.Plan()), search.instance.ToTrueCost(1)
	runSteps(t, search, 4)
	cost, unit, stats := problem.Cost(search.Plan()), search.instance.ToTrueCost(1), search.Stats()
	if firstCost < 1e30 || cost > 1e3 || unit > 1e-3 || stats.GPUError != nil {
		t.Errorf("the cost went from %g to %g and its unit from %g to %g, with %+v", firstCost, cost, firstUnit, unit, stats)
	}
}
