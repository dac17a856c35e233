package split

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/refine"
	"github.com/activeroute/activeroute/refine/kernel"
	"github.com/activeroute/activeroute/refine/refinetest"
)

func Example() {
	problem, _ := cvrp.New(cvrp.Spec{
		Points:   []cvrp.Point{{}, {X: 10}, {X: 11}, {X: 12}},
		Demands:  [][]float64{{0}, {2}, {2}, {2}},
		Capacity: []float64{3}, SplitDelivery: true,
	})
	search := New(problem, refine.Settings{Steps: 1, Threads: 1})
	defer search.Close()
	search.Step(context.Background(), nil)
	fmt.Println(len(search.Plan()), "routes cost", problem.Cost(search.Plan()))
	// Output: 2 routes cost 46
}

// A defaultPolicy samples the zero action, and calls onUpdate.
type defaultPolicy struct{ onUpdate func() }

func (defaultPolicy) SampleActions(_ refine.Observation, count int) []refine.Action {
	return make([]refine.Action, count)
}

func (p defaultPolicy) Update([]refine.Outcome) { p.onUpdate() }

// newShortSearch returns a search whose steps with splits have a fifth of the usual moves.
func newShortSearch(t *testing.T, problem *cvrp.Problem, settings refine.Settings) *Search {
	settings.Batch = 4
	search := New(problem, settings)
	search.params.Schedule.StepMoves /= 5
	t.Cleanup(search.Close)
	return search
}

// runSearch checks that each step leaves a feasible plan that ranks no lower,
// which Stats counts if it is new.
func runSearch(t *testing.T, problem *cvrp.Problem, settings refine.Settings) *Search {
	t.Helper()
	search := newShortSearch(t, problem, settings)
	if violations := problem.Violations(search.Plan()); violations != nil {
		t.Fatalf("the first plan: %v", violations)
	}
	for step := range settings.Steps {
		before, improvementCount := problem.Score(search.Plan()), search.Stats().CountImprovements()
		search.Step(t.Context(), nil)
		after, violations := problem.Score(search.Plan()), problem.Violations(search.Plan())
		isCounted := search.Stats().CountImprovements() > improvementCount
		if violations != nil || after.Compare(before) > 0 || isCounted != (after.Compare(before) < 0) {
			t.Fatalf("step %d went from %v to %v, with %+v: %v", step, before, after, search.Stats(), violations)
		}
	}
	return search
}

// generateProblem returns a problem with the features of mix that split deliveries allow.
func generateProblem(random *rand.Rand, stopCount int, mix refinetest.Mix) *cvrp.Problem {
	spec := refinetest.RandomSpec(random, stopCount, mix&^refinetest.WithSecondDimension)
	return testkit.Must(cvrp.New(testkit.WithSplitDelivery(spec, random)))
}

// newSpec returns a spec with split deliveries and no stops.
func newSpec(capacity float64) cvrp.Spec {
	return cvrp.Spec{
		Capacity: []float64{capacity}, Points: []cvrp.Point{{}}, Demands: [][]float64{{0}}, SplitDelivery: true,
	}
}

func addStop(spec *cvrp.Spec, point cvrp.Point, demand float64) {
	spec.Points, spec.Demands = append(spec.Points, point), append(spec.Demands, []float64{demand})
}

// A problem with splits has the optimum of one without, in which every unit of demand is a stop.
func TestCostEqualsOptimumOfUnitDemandProblem(t *testing.T) {
	random, splitPlanCount := testkit.NewRandom(1), 0
	for range 24 {
		spec, unitSpec := newSpec(3), newSpec(3)
		unitSpec.SplitDelivery = false
		for remaining := 9; remaining > 0; {
			point := cvrp.Point{X: 50 + 50*random.Float64(), Y: 50 * random.Float64()}
			demand := min(remaining, []int{1, 2, 2, 2, 4}[random.IntN(5)])
			addStop(&spec, point, float64(demand))
			for range demand {
				addStop(&unitSpec, point, 1)
			}
			remaining -= demand
		}
		problem := testkit.Must(cvrp.New(spec))
		plan := runSearch(t, problem, refine.Settings{Steps: 1, Threads: 1}).Plan()
		if err := problem.Check(plan); err != nil {
			t.Fatal(err)
		}
		expected := refinetest.ComputeOptimalCost(testkit.Must(cvrp.New(unitSpec)))
		testkit.AssertClose(t, "cost", []float64{problem.Cost(plan)}, []float64{expected}, 1e-9)
		if countVisits(plan) > problem.StopCount() {
			splitPlanCount++
		}
	}
	if splitPlanCount < 12 {
		t.Errorf("%d plans have a split, expected at least 12", splitPlanCount)
	}
}

func TestPlanRanksNoLowerThanUnsplitOptimumForEveryMix(t *testing.T) {
	for mix := range refinetest.WithPins {
		if mix.Has(refinetest.WithSecondDimension) {
			continue
		}
		t.Run(fmt.Sprintf("%08b", mix), func(t *testing.T) {
			t.Parallel()
			problem := generateProblem(testkit.NewRandom(int(mix)), 7, mix)
			plan, unsplit := runSearch(t, problem, refine.Settings{Steps: 2, Threads: 1}).Plan(), problem.WithoutSplitDelivery()
			bound := refinetest.ComputeOptimalScore(unsplit)
			bound.Cost += 1e-6
			if problem.Score(plan).Compare(bound) > 0 {
				t.Errorf("the score is %v, and without splits %v", problem.Score(plan), bound)
			}
			for _, v := range slices.Concat(plan...) {
				if v.Amount[0] == 0 && problem.Demand(v.Stop)[0] > 0 {
					t.Errorf("%v delivers nothing in a visit to stop %d", plan, v.Stop)
				}
			}
		})
	}
}

func TestWarmStartRanksNoLowerThanInitialPlan(t *testing.T) {
	random := testkit.NewRandom(2)
	for trial := range 6 {
		problem := generateProblem(random, 120, refinetest.RandomMix(random))
		plan := runSearch(t, problem, refine.Settings{Steps: 2, Threads: 1}).Plan()
		replanned := testkit.Must(problem.Replan(problem.PlanByID(plan)))
		actual := replanned.Score(runSearch(t, replanned, refine.Settings{Steps: 1, Threads: 1 + trial%2}).Plan())
		if initial := problem.Score(plan); actual.Compare(initial) > 0 {
			t.Errorf("trial %d: the warm start %v ended at %v", trial, initial, actual)
		}
	}
}

func TestFleetWithNoSpareCapacityServesEveryStop(t *testing.T) {
	random, spec := testkit.NewRandom(3), newSpec(10)
	spec.Vehicles = 210
	for range 300 {
		addStop(&spec, cvrp.Point{X: random.NormFloat64(), Y: random.NormFloat64()}, 7)
	}
	problem := testkit.Must(cvrp.New(spec))
	if err := problem.Check(runSearch(t, problem, refine.Settings{Steps: 2, Threads: 1}).Plan()); err != nil {
		t.Error(err)
	}
}

func TestFirstPlanIsCompleteIfOneStopNeeds1000Vehicles(t *testing.T) {
	spec := newSpec(1)
	addStop(&spec, cvrp.Point{X: 1}, 999.5)
	addStop(&spec, cvrp.Point{X: 1, Y: 1}, 0.5)
	problem, settings := testkit.Must(cvrp.New(spec)), refine.Settings{Steps: 1, Threads: 1}
	if err := problem.Check(newShortSearch(t, problem, settings).Plan()); err != nil {
		t.Error(err)
	}
	if plan := runSearch(t, problem, settings).Plan(); len(plan) != 1000 {
		t.Errorf("the last plan has %d routes, expected 1000", len(plan))
	}
}

func TestHighPriorityStopReplacesStopsOfInitialPlan(t *testing.T) {
	spec := newSpec(2)
	spec.Vehicles, spec.Priorities = 2, []int{0, 0, 0, 1}
	for _, demand := range []float64{2, 1, 3} {
		addStop(&spec, cvrp.Point{X: demand}, demand)
	}
	problem := testkit.Must(testkit.Must(cvrp.New(spec)).Replan(cvrp.PlanByID{Routes: [][]string{{"1"}, {"2"}}}))
	unassigned := problem.LeftOut(runSearch(t, problem, refine.Settings{Steps: 1, Threads: 1}).Plan())
	if len(unassigned) != 1 || unassigned[0].Stop != 1 {
		t.Errorf("the unassigned stops are %v, expected only stop 1", unassigned)
	}
}

func TestPlantedSparseProblemIsServed(t *testing.T) {
	config := refinetest.PlantedConfig{StopCount: 48, RouteSize: 8, ExtraDegree: 2, SpareCapacity: 1}
	spec, _ := refinetest.GeneratePlantedSpec(testkit.NewRandom(1), config)
	spec.SplitDelivery = true
	problem := testkit.Must(cvrp.New(spec))
	if err := problem.Check(runSearch(t, problem, refine.Settings{Steps: 10, Threads: 1, Seed: 1}).Plan()); err != nil {
		t.Error(err)
	}
}

// The direct trip to stop 1 is impassable, and its demand is above the capacity, so the first plan has that arc twice.
// The other stops' order matters only once the costs are quantised again without it.
func TestImpassableArcDoesNotLimitPrecision(t *testing.T) {
	const nodeCount = 8
	for _, impassableCost := range []float64{1e4, 1e9, 1e18, 1e99} {
		random := testkit.NewRandom(4)
		spec := cvrp.Spec{Capacity: []float64{10}, SplitDelivery: true}
		spec.Demands = [][]float64{{0}, {11}, {2}, {2}, {2}, {3}, {3}, {3}}
		for range nodeCount * nodeCount {
			spec.Matrix = append(spec.Matrix, float64(1+random.IntN(100)))
		}
		spec.Matrix[1] = impassableCost
		problem := testkit.Must(cvrp.New(spec))
		search := runSearch(t, problem, refine.Settings{Steps: 4, Threads: 1})
		// With an arc of 1e4 or of 1e18, ten seeds end between 207 and 228.
		if cost, unit := problem.Cost(search.Plan()), search.instance.ToTrueCost(1); cost > 240 || unit > 1e-3 {
			t.Errorf("with an arc of %g the cost is %g, in units of %g", impassableCost, cost, unit)
		}
	}
}

func TestSeedRepeatsOnSeveralThreads(t *testing.T) {
	for _, stopCount := range []int{60, 2001} { // With a cost table, and without.
		random, spec := testkit.NewRandom(5), newSpec(10)
		for range stopCount {
			addStop(&spec, cvrp.Point{X: random.NormFloat64(), Y: random.NormFloat64()}, float64(1+random.IntN(14)))
		}
		problem, settings := testkit.Must(cvrp.New(spec)), refine.Settings{Steps: 2, Threads: 2, Seed: 5}
		first, second := runSearch(t, problem, settings), runSearch(t, problem, settings)
		if !reflect.DeepEqual(first.Plan(), second.Plan()) || first.Stats().CountImprovements() < 2 {
			t.Errorf("%d stops: the scores are %v and %v, after %+v", stopCount, first.score, second.score, first.Stats())
		}
	}
}

func TestSuggestionBecomesBestPlan(t *testing.T) {
	problem := generateProblem(testkit.NewRandom(6), 100, 0)
	suggestion := runSearch(t, problem, refine.Settings{Steps: 6, Threads: 1}).Plan()
	runFirstStep := func(plan cvrp.Plan) float64 {
		search := newShortSearch(t, problem, refine.Settings{Steps: 2, Threads: 1})
		search.Suggest(plan)
		search.Step(t.Context(), nil)
		return problem.Cost(search.Plan())
	}
	without, with, suggested := runFirstStep(nil), runFirstStep(suggestion), problem.Cost(suggestion)
	if without <= suggested || with > suggested {
		t.Errorf("the cost is %g alone, and %g after a suggestion of %g", without, with, suggested)
	}
}

func TestSearchContinuesAfterCancellationInEachStage(t *testing.T) {
	problem := generateProblem(testkit.NewRandom(7), 50, 0)
	search := newShortSearch(t, problem, refine.Settings{Steps: 3, Threads: 2})
	for step := range 2 {
		ctx, cancel := context.WithCancel(t.Context())
		if step > 0 { // The second stage consults no policy.
			cancel()
		}
		isFinished := search.Step(ctx, defaultPolicy{onUpdate: cancel})
		if err := problem.Check(search.Plan()); isFinished || err != nil || search.Step(ctx, nil) {
			t.Errorf("step %d or its retry was not cancelled, or left an invalid plan: %v", step, err)
		}
	}
	cost := problem.Cost(search.Plan())
	if !search.Step(t.Context(), nil) || problem.Cost(search.Plan()) >= cost {
		t.Errorf("the cost went from %g to %g in the last step", cost, problem.Cost(search.Plan()))
	}
}

func TestSearchSplitsAfterTimeLimitOfFirstStage(t *testing.T) {
	problem := generateProblem(testkit.NewRandom(8), 20, 0)
	search := newShortSearch(t, problem, refine.Settings{End: time.Now(), Threads: 1})
	for range 2 {
		search.Step(t.Context(), nil)
	}
	if err := problem.Check(search.Plan()); err != nil || len(search.workers) != 1 {
		t.Errorf("the search has %d workers, expected 1: %v", len(search.workers), err)
	}
}

func TestFirstStageUsesAndClosesGPU(t *testing.T) {
	device := refinetest.NewHostDevice(2)
	settings := refine.Settings{Steps: 2, Threads: 1}
	settings.OpenGPU = func(kernel.Features) (refine.Device, error) { return device, nil }
	search := runSearch(t, generateProblem(testkit.NewRandom(9), 30, 0), settings)
	if stats := search.Stats(); stats.GPU.Moves == 0 || stats.GPUError != nil {
		t.Fatalf("the stats are %+v", stats)
	}
	<-device.Closed()
}
