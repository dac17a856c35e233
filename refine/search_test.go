package refine

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/refine/refinetest"
)

func Example() {
	problem, _ := cvrp.New(cvrp.Spec{
		Matrix:   []float64{0, 9, 1, 1, 0, 9, 9, 1, 0}, // One direction costs 3, and the other 27.
		Demands:  [][]float64{{0}, {1}, {1}},
		Capacity: []float64{2},
	})
	search := New(problem, Settings{Steps: 1, Threads: 1})
	defer search.Close()
	search.Step(context.Background(), nil)
	fmt.Println(search.Plan().Tour(), problem.Cost(search.Plan()))
	// Output: [2 1 0] 3
}

// A uniformPolicy samples every option with equal probability, and panics on an invalid feature or outcome.
type uniformPolicy struct {
	random                    rand.PCG
	actionCount, outcomeCount int
}

func assertFinite(values ...float64) {
	for _, value := range values {
		if math.IsNaN(value) || math.IsInf(value, 0) {
			panic(fmt.Sprintf("a value of %v is not finite", values))
		}
	}
}

func (p *uniformPolicy) SampleActions(observation Observation, count int) []Action {
	assertFinite(observation.Features[:]...)
	actions := make([]Action, count)
	for i := range actions {
		for choice := range actions[i] {
			actions[i][choice] = rand.New(&p.random).IntN(OptionCount)
		}
	}
	p.actionCount += count
	return actions
}

func (p *uniformPolicy) Update(outcomes []Outcome) {
	p.outcomeCount += len(outcomes)
	for _, outcome := range outcomes {
		assertFinite(outcome.Cost, outcome.Gain, outcome.Work)
	}
}

// shortStepMoves is enough for a small problem, and for a test that does not measure quality.
const shortStepMoves = 2000

// newShortSearch returns a search whose steps have about stepMoves moves.
func newShortSearch(problem *cvrp.Problem, settings Settings, stepMoves int) *Search {
	settings.Batch = 4
	search := New(problem, settings)
	schedule := &search.params.Schedule
	schedule.StepMoves, schedule.GenerationMoves = stepMoves, min(schedule.GenerationMoves, stepMoves/4)
	if problem.StopCount() > 100 && stepMoves < defaultParams.Schedule.StepMoves {
		search.params.Ejection.RoundCount = 2 // Otherwise one repair is many times as long as a step.
	}
	return search
}

// runSearch runs every step of a new short search, and closes it when the test ends.
func runSearch(t *testing.T, problem *cvrp.Problem, settings Settings, stepMoves int) *Search {
	t.Helper()
	search := newShortSearch(problem, settings, stepMoves)
	t.Cleanup(search.Close)
	runSteps(t, search, settings.Steps)
	return search
}

// runSteps checks that the plan is valid, and no worse, after each step.
func runSteps(t *testing.T, search *Search, stepCount int) {
	t.Helper()
	problem, policy := search.instance.Problem, &uniformPolicy{}
	score := problem.Score(search.Plan())
	for range stepCount {
		search.Step(t.Context(), policy)
		next, violations := problem.Score(search.Plan()), problem.Violations(search.Plan())
		score.Cost *= 1 + 1e-12
		if violations != nil || next.Compare(score) > 0 {
			t.Fatalf("the score went from %v to %v, with the violations %v", score, next, violations)
		}
		score = next
	}
	expected := stepCount * search.settings.Batch * int(min(1, search.instance.StopCount))
	if policy.actionCount != expected || policy.outcomeCount != expected {
		t.Errorf("after %d steps the policy has %+v, expected %d of each", stepCount, policy, expected)
	}
}

func TestSeedRepeatsOnSeveralThreads(t *testing.T) {
	for _, stopCount := range []int{60, maxPopulationStops + 1} { // With a population, and with sectors.
		problem, settings := testkit.GenerateProblem(stopCount, 1), Settings{Steps: 4, Threads: 3, Seed: 5}
		first, second := runSearch(t, problem, settings, 10_000), runSearch(t, problem, settings, 10_000)
		if !slices.Equal(first.Plan().Tour(), second.Plan().Tour()) || first.Stats().CountImprovements() < 2 {
			t.Errorf("%d stops: %v and %v, after %+v", stopCount, first.score, second.score, first.Stats())
		}
		isSmall := stopCount <= maxPopulationStops
		if (len(first.population.individuals) > 1) != isSmall || (first.instance.Kernel.Costs != nil) != isSmall {
			t.Errorf("%d stops: %d individuals", stopCount, len(first.population.individuals))
		}
	}
}

func TestSuggestionBecomesTheBestPlan(t *testing.T) {
	problem := testkit.GenerateProblem(200, 1)
	runFirstStep := func(suggestion cvrp.Plan) cvrp.Plan {
		search := newShortSearch(problem, Settings{Steps: 1, Threads: 1}, shortStepMoves)
		search.Suggest(suggestion)
		runSteps(t, search, 1)
		return search.Plan()
	}
	suggestion := runSearch(t, problem, Settings{Steps: 20, Threads: 1}, shortStepMoves).Plan()
	cost := problem.Cost(suggestion)
	costWithout, costWith := problem.Cost(runFirstStep(nil)), problem.Cost(runFirstStep(suggestion))
	if costWithout <= cost || costWith > cost {
		t.Errorf("the cost is %g without a suggestion, and %g with one of %g", costWithout, costWith, cost)
	}
}

// A plan within the checker's tolerance of a limit may lose stops when it is imported.
func TestIncompleteSuggestionStaysOutOfThePopulation(t *testing.T) {
	problem := testkit.GenerateProblem(30, 1)
	search := newShortSearch(problem, Settings{Steps: 6, Threads: 1}, 10_000)
	search.Suggest(search.Plan()[2:])
	runSteps(t, search, 6)
	for _, x := range search.population.individuals {
		if x.CountStops() != problem.StopCount() {
			t.Errorf("an individual has %d stops, expected %d", x.CountStops(), problem.StopCount())
		}
	}
}

func TestWarmStartKeepsItsCostAndServesNewStops(t *testing.T) {
	problem := testkit.GenerateProblem(200, 1)
	initial := runSearch(t, problem, Settings{Steps: 6, Threads: 1}, shortStepMoves).Plan()
	unchanged := testkit.Must(problem.Replan(problem.PlanByID(initial)))
	if cost := unchanged.Cost(New(unchanged, Settings{}).Plan()); cost != problem.Cost(initial) {
		t.Errorf("the first plan costs %g, expected %g", cost, problem.Cost(initial))
	}
	partial := testkit.Must(problem.Replan(problem.PlanByID(initial[2:])))
	if err := partial.Check(runSearch(t, partial, Settings{Steps: 1, Threads: 1}, shortStepMoves).Plan()); err != nil {
		t.Error(err)
	}
}

func TestWarmStartIsKeptWhenNearRoutesHaveNoCapacityForNewStops(t *testing.T) {
	const stopCount, movedCount, stepMoves = 400, 20, 30_000
	random := testkit.NewRandom(1)
	samplePoint := func() cvrp.Point { return cvrp.Point{X: random.NormFloat64(), Y: random.NormFloat64()} }
	spec := cvrp.Spec{Capacity: []float64{20}, Points: []cvrp.Point{{}}, Demands: [][]float64{{0}}}
	for range stopCount {
		spec.Points, spec.Demands = append(spec.Points, samplePoint()), append(spec.Demands, []float64{1})
	}
	initial := runSearch(t, testkit.Must(cvrp.New(spec)), Settings{Steps: 10, Threads: 1}, stepMoves).Plan()
	for i, route := range initial {
		initial[i] = slices.DeleteFunc(route, func(visit cvrp.Visit) bool { return visit.Stop <= movedCount })
	}
	for stop := 1; stop <= movedCount; stop++ {
		spec.Points[stop] = samplePoint()
	}
	changed := testkit.Must(cvrp.New(spec))
	changed = testkit.Must(changed.Replan(changed.PlanByID(initial)))
	search := runSearch(t, changed, Settings{Steps: 2, Threads: 1}, stepMoves)
	if err := changed.Check(search.Plan()); err != nil || !search.isWarmStart {
		t.Errorf("isWarmStart is %v, and the plan's error is %v", search.isWarmStart, err)
	}
}

func TestStepReturnsFalseWithNoServableStop(t *testing.T) {
	problem := testkit.Must(cvrp.New(cvrp.Spec{
		Points: []cvrp.Point{{}, {X: 1}}, Demands: [][]float64{{0}, {2}}, Capacity: []float64{1},
	}))
	search := New(problem, Settings{Steps: 1, Threads: 2})
	if search.Step(t.Context(), nil) || !search.IsFinished() || len(search.Plan()) != 0 {
		t.Errorf("IsFinished is %v, with the plan %v", search.IsFinished(), search.Plan())
	}
}

func TestSearchPastItsEndTimeFinishesAfterOneStep(t *testing.T) {
	problem := testkit.GenerateProblem(50, 1)
	search := newShortSearch(problem, Settings{End: time.Now(), Threads: 2}, shortStepMoves)
	runSteps(t, search, 1)
	if err := problem.Check(search.Plan()); err != nil || !search.IsFinished() {
		t.Errorf("IsFinished is %v, and the plan's error is %v", search.IsFinished(), err)
	}
}

// A countdownContext is cancelled just after a call of Err, so that a test can cancel after each point that polls it.
type countdownContext struct {
	context.Context
	cancel         context.CancelFunc
	remainingCount atomic.Int64
}

func newCountdownContext(t *testing.T, callCount int) *countdownContext {
	ctx := &countdownContext{}
	ctx.Context, ctx.cancel = context.WithCancel(t.Context())
	ctx.remainingCount.Store(int64(callCount))
	return ctx
}

func (c *countdownContext) Err() error {
	err := c.Context.Err()
	if c.remainingCount.Add(-1) == -1 {
		c.cancel()
		time.Sleep(time.Millisecond) // The GPU's goroutine may finish meanwhile.
	}
	return err
}

func TestSearchResumesAfterCancellationAtAnyPoint(t *testing.T) {
	random := testkit.NewRandom(1)
	limited, _ := refinetest.RandomProblem(random, 12, refinetest.WithFleetLimit|refinetest.WithMaxDistance)
	for _, problem := range []*cvrp.Problem{limited, newRequantizedProblem()} {
		for callCount, isCancelled := 0, true; isCancelled; callCount++ {
			settings := Settings{Steps: 4, Threads: 1, OpenGPU: newHostOpener(1, nil)}
			search, ctx := newShortSearch(problem, settings, 1000), newCountdownContext(t, callCount)
			search.params.GPU.VerifiedTaskCount, search.params.GPU.WorkerMoves, search.params.GPU.MaxOverrun = 0, 20, 1
			search.Step(ctx, nil)
			isCancelled = !search.Step(ctx, nil)
			runSteps(t, search, 1)
			search.Close()
			if err := search.Stats().GPUError; err != nil {
				t.Fatalf("cancelled at call %d: %v", callCount, err)
			}
		}
	}
}
