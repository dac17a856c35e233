// Package split is the search for a problem with split deliveries. It runs on CPUs.
//
// Its first stage is package refine's search without splits, which is faster. Then each thread anneals that plan by
// ruin and recreate, with package kernel's solution, string removal, limits and acceptance rule. This package adds
// the amount of each visit, and an insertion that covers a stop's remaining demand with several routes.
package split

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/refine"
)

// A Search solves a problem that allows split deliveries. It is used by one goroutine.
type Search struct {
	settings refine.Settings
	params   *refine.Params
	instance *splitInstance
	random   *rand.Rand
	stats    refine.Stats

	plan       cvrp.Plan // the best
	score      cvrp.Score
	suggestion cvrp.Plan

	unsplit      *refine.Search // the first stage, until it ends
	unsplitStats refine.Stats   // the part of its Stats that is already in stats

	budget         *refine.Budget // from the first step on
	stepCount      int
	calibration    *refine.Calibration
	calibratedCost float64 // the best plan's at the time

	workers            []*worker // one for each thread, in the second stage
	initialTemperature float64
}

// New returns a search that already has a rough plan. The caller must Close it.
func New(problem *cvrp.Problem, settings refine.Settings) *Search {
	in := newSplitInstance(problem)
	s := &Search{
		settings: settings, params: selectParams(problem, in.StopCount), instance: in,
		random: rand.New(rand.NewPCG(settings.Seed, 0)),
	}
	start := problem.InitialPlan()
	if start == nil {
		s.unsplit = refine.New(problem.WithoutSplitDelivery(), s.selectUnsplitSettings())
		start = s.unsplit.Plan()
	}
	s.plan = in.exportPlan(in.addDirectTrips(in.importPlan(start)))
	s.score = problem.Score(s.plan)
	// importPlan removes a visit that delivers nothing, and the arc that replaces it may cost more or be forbidden.
	if s.unsplit == nil && problem.Violations(start) == nil {
		s.offer(start)
	}
	return s
}

// selectParams returns refine's parameters, with the string removal of this search.
func selectParams(problem *cvrp.Problem, stopCount int32) *refine.Params {
	params := refine.SelectParams(problem, stopCount)
	params.Mix.MeanRemoved, params.Mix.Orders = params.Split.MeanRemoved, [...]float64{4, 4, 2, 1, 0, 0}
	params.Ruin.SecondSeedProbability, params.Ruin.RepeatRouteProbability = 0, 0
	return params
}

// Close frees the GPU's memory, if the first stage has any.
func (s *Search) Close() {
	if s.unsplit != nil {
		s.unsplit.Close()
	}
}

// Plan returns the best plan so far, which the caller must not modify.
func (s *Search) Plan() cvrp.Plan { return s.plan }

// Stats describes the search so far.
func (s *Search) Stats() refine.Stats { return s.stats }

// Suggest gives the search a complete, feasible plan from elsewhere. The next step makes it the best plan if it is.
func (s *Search) Suggest(plan cvrp.Plan) { s.suggestion = plan }

// Step works for a few tens of milliseconds. The policy, unless it is nil, samples the first stage's actions.
// Step returns false if ctx ended first; the best plan is kept either way.
func (s *Search) Step(ctx context.Context, policy refine.Policy) bool {
	if s.instance.StopCount == 0 || ctx.Err() != nil {
		return false
	}
	start := time.Now()
	if s.budget == nil {
		s.budget = refine.StartBudget(s.settings, s.params.Schedule, s.instance.StopCount)
	}
	if s.suggestion != nil && s.completePlan(ctx, s.suggestion) {
		s.stats.CPU.Improvements++
	}
	s.suggestion = nil
	s.stepCount++
	if s.unsplit != nil && !s.unsplit.IsFinished() {
		s.stepUnsplit(ctx, policy)
		if s.stepCount == s.settings.Steps { // No later step can split.
			s.stepAnnealing(ctx)
		}
	} else {
		s.stepAnnealing(ctx)
	}
	s.budget.FinishStep()
	s.stats.TotalTime += time.Since(start)
	return ctx.Err() == nil
}

// offer makes a feasible plan the best if it ranks higher, and reports whether it did.
func (s *Search) offer(plan cvrp.Plan) bool {
	score := s.instance.Problem.Score(plan)
	if score.Compare(s.score) >= 0 {
		return false
	}
	s.plan, s.score = plan, score
	return true
}

// completePlan is offer, for the feasible part of a plan with its unassigned stops inserted where they fit.
func (s *Search) completePlan(ctx context.Context, plan cvrp.Plan) bool {
	routes := s.instance.importPlan(plan)
	if len(s.instance.findUnassigned(routes)) > 0 && s.updateCalibration(ctx) {
		w := newWorker(s.calibration, routes, s.random.Uint64())
		w.insertUnassigned(ctx)
		routes = w.solution.bestRoutes
	}
	return s.offer(s.instance.exportPlan(routes))
}

// updateCalibration calibrates if the best plan's cost has changed by a large factor, as it does when it loses an
// impassable arc or serves many more stops. It returns false if ctx has ended.
func (s *Search) updateCalibration(ctx context.Context) bool {
	if s.calibration != nil && s.params.IsCalibrated(s.calibratedCost, s.score.Cost) {
		return ctx.Err() == nil
	}
	return s.calibrate(ctx)
}

// calibrate takes the search's units from the best plan, and discards the workers. It returns false if ctx ends first.
func (s *Search) calibrate(ctx context.Context) bool {
	in := s.instance.Instance
	reference := omitAmounts(s.instance.importPlan(s.plan))
	needsQuantize := s.calibration == nil || in.NeedsQuantize(reference)
	s.calibration, s.workers = nil, nil
	if needsQuantize && !in.Quantize(ctx, reference, s.params.Instance) {
		return false
	}
	s.calibration, s.calibratedCost = refine.Calibrate(s.params, in, in.RecomputeCosts(reference)), s.score.Cost
	return true
}
