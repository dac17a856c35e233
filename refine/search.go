// Package refine improves plans by ruin and recreate under simulated annealing, and by crossover, on CPUs and a GPU.
//
// The search is a loop over generations (see runGeneration), each a batch of independent tasks that package kernel
// runs. At first the tasks anneal a few solutions from one start, which become a population; then they cross pairs
// of its individuals. A large instance, or a short budget, has one solution and only anneals. While stops are
// unassigned, or vehicles have a cost, an ejection search also looks for a plan with more stops or fewer routes.
//
// Package split has the search with split deliveries.
package refine

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/refine/internal/instance"
)

// Settings says how much work there is, and where it runs. Steps or End must be set.
type Settings struct {
	Steps   int       // if set, schedules count work, and a seed repeats exactly on the same devices
	End     time.Time // otherwise they follow the clock
	Threads int       // at least 1
	Batch   int       // the actions that a Policy samples in a step
	Seed    uint64
	// OpenGPU is nil for the CPUs alone. Under a time limit, the search does not wait for it.
	OpenGPU DeviceOpener
}

// Stats describes a search so far.
type Stats struct {
	CPU, GPU DeviceStats
	// GPUError is why the search continues without its GPU.
	GPUError error
	// The time in steps, and the part that went to the policy and its tasks.
	TotalTime, PolicyTime time.Duration
	PolicyImprovements    int
}

// DeviceStats is one device's part of a search.
type DeviceStats struct {
	Moves        int64
	Improvements int // of the best plan
}

// CountImprovements returns how many times the best plan has changed.
func (s Stats) CountImprovements() int { return s.CPU.Improvements + s.GPU.Improvements }

// A Search solves a problem that has no split deliveries. It is used by one goroutine.
type Search struct {
	settings Settings
	params   *Params
	instance *instance.Instance
	random   *rand.Rand
	stats    Stats

	incumbent  *individual // the best solution; those being annealed leave out the same priorities
	score      cvrp.Score  // of the incumbent
	suggestion cvrp.Plan

	// Set by the first step.
	budget         *Budget
	calibration    *Calibration
	calibratedCost float64 // the incumbent's at the time
	cpu            *backend
	gpu            *gpuRunner
	annealing      annealingPhase
	population     population
	isWarmStart    bool // the start is the problem's initial plan
	isEjecting     bool // the current stage is mostly the ejection search
	ejectors       []*ejector
	pathSearches   []*pathSearch

	// Of the current step. Without a policy, there is one action and no outcome.
	observation Observation
	actions     []Action
	configs     configCycle
	outcomes    []Outcome
}

// New returns a search that already has a rough plan. The caller must Close it.
func New(problem *cvrp.Problem, settings Settings) *Search {
	in := instance.New(problem)
	first := in.BuildFirstSolution()
	return &Search{
		settings: settings, params: SelectParams(problem, in.StopCount), instance: in,
		random:    rand.New(rand.NewPCG(settings.Seed, 0)),
		incumbent: newIndividual(in, first, true), score: in.ComputeScore(first),
	}
}

// Close frees the GPU's memory.
func (s *Search) Close() {
	s.gpu.close()
	s.gpu = nil
}

// Plan returns the best plan so far.
func (s *Search) Plan() cvrp.Plan { return s.instance.ExportPlan(s.incumbent.Solution) }

// Stats describes the search so far.
func (s *Search) Stats() Stats { return s.stats }

// IsFinished reports whether the budget is spent, or there is no stop to serve.
func (s *Search) IsFinished() bool {
	return s.instance.StopCount == 0 || s.budget != nil && s.budget.Spent() == 1
}

// Suggest gives the search a complete, feasible plan from elsewhere. The next step makes it the best plan if it is,
// and an individual of a population that is still being built.
func (s *Search) Suggest(plan cvrp.Plan) { s.suggestion = plan }

// Step works for a few tens of milliseconds. The policy, unless it is nil, samples the actions of its tasks.
// Step returns false if ctx ended first; the best plan is kept either way.
func (s *Search) Step(ctx context.Context, policy Policy) bool {
	if s.instance.StopCount == 0 || s.calibration == nil && !s.prepare(ctx) {
		return false
	}
	start := time.Now()
	if s.settings.Steps > 0 && !s.gpu.isReady() {
		s.waitForGPU(ctx)
	}
	s.adoptSuggestion()
	s.minimizeUnassigned(ctx)
	policyStart, improvementCount := time.Now(), s.stats.CountImprovements()
	s.sampleActions(policy)
	phase, cancel := s.budget.NewPhase(ctx)
	defer cancel()
	for s.updateCalibration(ctx) {
		s.runGeneration(phase)
		if s.budget.Moves >= s.budget.StepMoves || phase.Err() != nil {
			break
		}
	}
	if s.settings.Steps > 0 {
		s.waitForGPU(ctx)
	}
	if policy != nil {
		policy.Update(s.outcomes)
		s.stats.PolicyTime += time.Since(policyStart)
		s.stats.PolicyImprovements += s.stats.CountImprovements() - improvementCount
	}
	s.budget.FinishStep()
	s.stats.TotalTime += time.Since(start)
	return ctx.Err() == nil
}

func (s *Search) hasUnassigned() bool { return len(s.score.UnassignedPriorities) > 0 }

// offer makes a feasible solution the incumbent if it ranks higher, and reports whether it did.
func (s *Search) offer(x *individual, stats *DeviceStats) bool {
	score := s.instance.ComputeScore(x.Solution)
	if score.Compare(s.score) >= 0 {
		return false
	}
	s.incumbent, s.score = x, score
	stats.Improvements++
	return true
}

// offerIfCheaper is offer, for a solution that leaves out no less than the incumbent.
func (s *Search) offerIfCheaper(x *individual, stats *DeviceStats) {
	if x.Cost < s.incumbent.Cost {
		s.offer(x, stats)
	}
}

func (s *Search) offerSolution(solution *instance.Solution) bool {
	return s.offer(newIndividual(s.instance, solution, true), &s.stats.CPU)
}

func (s *Search) adoptSuggestion() {
	if s.suggestion == nil {
		return
	}
	solution := s.instance.ImportPlan(s.suggestion)
	s.suggestion = nil
	if s.offerSolution(solution) && s.budget.stepCount == 0 {
		s.beginStage(s.incumbent)
	}
	isComplete := s.instance.IsComplete(solution) // Crossover needs every required stop in both parents.
	if isComplete && s.annealing.buildsPopulation && !s.annealing.isFinished() {
		s.addInitialIndividual(solution)
	}
}

// beginStage plans the annealing of a start over the rest of the budget.
func (s *Search) beginStage(start *individual) {
	s.annealing = s.planAnnealing(start, s.budget.BeginStage())
}
