package split

import (
	"context"
	"math"

	"github.com/activeroute/activeroute/refine/internal/parallel"
)

// beginAnnealing ends the first stage, and starts a worker for each thread from the best plan.
// It returns false if ctx ends first.
func (s *Search) beginAnnealing(ctx context.Context) bool {
	s.Close()
	s.unsplit = nil
	if s.completePlan(ctx, s.plan) {
		s.stats.CPU.Improvements++
	}
	// Splits make packing easy, so inserting every stop in order of priority may serve more.
	if len(s.score.UnassignedPriorities) > 0 && s.completePlan(ctx, nil) {
		s.stats.CPU.Improvements++
	}
	if ctx.Err() != nil || !s.calibrate(ctx) {
		return false
	}
	s.initialTemperature = s.selectInitialTemperature(s.budget.BeginStage())
	routes := s.instance.importPlan(s.plan)
	for range s.settings.Threads {
		s.workers = append(s.workers, newWorker(s.calibration, routes, s.random.Uint64()))
	}
	return true
}

// selectInitialTemperature is lower for a short budget, and for a start that annealing could not find again.
func (s *Search) selectInitialTemperature(threadWork float64) float64 {
	params, annealing := &s.params.Split, &s.params.Annealing
	movesPerStop := threadWork / float64(params.MoveWork) / float64(s.instance.StopCount)
	temperature := params.InitialTemperature * min(1, math.Sqrt(movesPerStop/annealing.FullTemperatureMoves))
	isWarmStart := s.instance.Problem.InitialPlan() != nil
	if isWarmStart && movesPerStop < annealing.WarmStartMoves || !isWarmStart && s.prefersUnsplit() {
		temperature = min(temperature, annealing.WarmStartTemperature)
	}
	return max(temperature, params.FinalTemperature)
}

// getTemperature returns the current temperature of a geometric schedule, as a cost.
func (s *Search) getTemperature() int64 {
	ratio := s.params.Split.FinalTemperature / s.initialTemperature
	return s.calibration.ToCost(s.initialTemperature * math.Pow(ratio, s.budget.Progress()))
}

// stepAnnealing is a step of the second stage.
func (s *Search) stepAnnealing(ctx context.Context) {
	if !s.updateCalibration(ctx) || s.workers == nil && !s.beginAnnealing(ctx) {
		return
	}
	phase, cancel := s.budget.NewPhase(ctx)
	defer cancel()
	work := s.budget.StepMoves / s.params.Split.TemperaturesPerStep
	for range s.params.Split.TemperaturesPerStep {
		temperature := s.getTemperature()
		parallel.Run(len(s.workers), func(index int) {
			s.workers[index].anneal(phase, work/s.params.Split.MoveWork, temperature)
		})
		s.budget.Moves += work
	}
	for _, w := range s.workers {
		if w.solution.snapshotCount > 0 && s.offer(s.instance.exportPlan(w.solution.bestRoutes)) {
			s.stats.CPU.Improvements++
		}
		s.stats.CPU.Moves += w.moveCount
		w.solution.snapshotCount, w.moveCount = 0, 0
	}
}
