package refine

import (
	"context"
	"slices"

	"github.com/activeroute/activeroute/refine/internal/instance"
	"github.com/activeroute/activeroute/refine/kernel"
)

// prepare quantises the instance, builds a start and plans the first stage. It returns false if ctx ends first.
func (s *Search) prepare(ctx context.Context) bool {
	if s.settings.OpenGPU != nil && s.gpu == nil && s.stats.GPUError == nil {
		s.openGPU()
	}
	if !s.quantize(ctx) {
		return false
	}
	initial := s.incumbent.Solution
	start := initial
	if !s.instance.HasFleet() {
		// Its sort can't be interrupted, only abandoned. It has a shallow copy, since the next step would then quantise.
		built, in := make(chan *instance.Solution, 1), *s.instance
		go func() { built <- in.BuildSavingsSolution() }()
		select {
		case start = <-built:
		case <-ctx.Done():
			return false
		}
	}
	s.offerSolution(start)
	if s.instance.NeedsQuantize(s.incumbent.Solution) {
		if !s.quantize(ctx) {
			return false
		}
		initial, start = s.instance.RecomputeCosts(initial), s.instance.RecomputeCosts(start)
	}
	if s.budget == nil {
		s.budget = StartBudget(s.settings, s.params.Schedule, s.instance.StopCount)
	}
	s.calibrate(s.incumbent.Solution)
	start = s.completeSolution(ctx, start, false)
	if s.hasUnassigned() || s.instance.HasFleet() { // A greedy choice among all stops may serve more.
		// Annealing drops a route of optional stops more easily than it builds one.
		start = s.completeSolution(ctx, removeStops(s.instance, initial, func(int32) bool { return true }), true)
	}
	overloaded := s.evaluateWarmStart(ctx, initial)
	s.isEjecting = s.shouldEject()
	if !s.instance.Kernel.Has(kernel.Prizes) || s.isWarmStart || s.hasUnassigned() || !s.instance.IsComplete(start) {
		start = s.incumbent.Solution
	}
	if s.instance.HasFleet() { // Its first solution has no typical arcs.
		s.calibrate(start)
	}
	s.beginStage(newIndividual(s.instance, start, true))
	if overloaded != nil {
		for i := range s.annealing.runs {
			s.annealing.runs[i].current = newIndividual(s.instance, overloaded, false)
		}
	}
	return true
}

// completeSolution adds the unassigned stops that fit to a feasible solution, offers the result and returns it.
func (s *Search) completeSolution(
	ctx context.Context, solution *instance.Solution, ignoresPrizes bool,
) *instance.Solution {
	if solution.CountStops() < int(s.instance.StopCount) {
		e := s.getEjectors()[0]
		e.load(solution, s.instance.Problem.MaxRouteCount())
		solution = e.insertWhereFeasible(ctx, ignoresPrizes)
	}
	s.offerSolution(solution)
	return solution
}

// evaluateWarmStart decides whether the problem's initial plan is the start. It returns a better start for the
// annealing runs, which may be overloaded, or nil.
func (s *Search) evaluateWarmStart(ctx context.Context, initial *instance.Solution) *instance.Solution {
	if s.instance.Problem.InitialPlan() == nil {
		return nil
	}
	s.isWarmStart = s.instance.ComputeScore(s.completeSolution(ctx, initial, false)).Compare(s.score) == 0
	// A new stop belongs where it costs least: annealing passes an overload on, but a distant route with residual
	// capacity would spoil the plan.
	params, newCount := &s.params.Annealing, len(s.instance.FindUnassigned(initial))
	isSmallChange := newCount > 0 && float64(newCount) <= params.WarmStartNewRatio*float64(s.instance.StopCount)
	if !isSmallChange || s.params.Penalty.IsHard || s.hasUnassigned() {
		return nil
	}
	weight := s.calibration.toWeight(params.WarmStartWeightRatio * s.params.Penalty.InitialWeight)
	overloaded := s.getEjectors()[0].insertWithPenalty(initial, weight)
	if !s.instance.IsComplete(overloaded) || overloaded.Cost >= s.incumbent.Cost {
		return nil
	}
	s.isWarmStart = true
	return overloaded
}

// quantize converts the instance to units that suit the incumbent, and discards what had other units.
func (s *Search) quantize(ctx context.Context) bool {
	s.calibration, s.cpu, s.ejectors, s.pathSearches = nil, nil, nil, nil
	s.population, s.annealing = population{}, annealingPhase{}
	if !s.instance.Quantize(ctx, s.incumbent.Solution, s.params.Instance) {
		return false
	}
	s.incumbent = newIndividual(s.instance, s.instance.RecomputeCosts(s.incumbent.Solution), true)
	return true
}

// calibrate takes the search's units from a solution, and starts the CPU's workers afresh.
func (s *Search) calibrate(solution *instance.Solution) {
	s.calibration, s.calibratedCost = Calibrate(s.params, s.instance, solution), s.score.Cost
	features := s.instance.Kernel.Features | kernel.HashedRegions | kernel.Unassigned
	penalties := slices.Repeat([]kernel.Penalty{s.calibration.newPenalty()}, s.settings.Threads)
	s.cpu, s.ejectors = newBackend(s.calibration, nil, features, penalties), nil
	s.convertActions()
}

// updateCalibration starts a new stage in new units if the incumbent's cost has changed by a large factor, as it does
// when it loses an impassable arc or serves many more stops. It returns false if ctx has ended.
func (s *Search) updateCalibration(ctx context.Context) bool {
	start := s.incumbent
	if s.params.IsCalibrated(s.calibratedCost, s.score.Cost) {
		start = s.findStartWithShorterArcs()
	}
	if start == nil {
		return ctx.Err() == nil
	}
	if s.gpu.isReady() { // Its batch reads the instance, and its memory has the old units.
		s.waitForGPU(ctx)
		if ctx.Err() != nil {
			return false
		}
		s.Close()
		if s.stats.GPUError == nil {
			s.openGPU()
		}
	}
	if s.instance.NeedsQuantize(s.incumbent.Solution) {
		if !s.quantize(ctx) {
			return false
		}
		start = s.incumbent
	}
	s.calibrate(start.Solution)
	s.population = population{}
	s.beginStage(start)
	return true
}

// findStartWithShorterArcs returns the first run's current solution if a fleet's search has just begun, and that has
// far shorter arcs than the calibration, or else nil. A start by insertion makes every temperature too high.
func (s *Search) findStartWithShorterArcs() *individual {
	params := &s.params.Fleet
	if !s.instance.HasFleet() || s.annealing.round > 0 || s.budget.Spent() > params.CalibrationShare {
		return nil
	}
	current := s.annealing.runs[0].current
	if s.calibration.ToArcs(s.instance.ComputeMeanArcCost(current.Solution)) > params.MinArcRatio {
		return nil
	}
	return current
}
