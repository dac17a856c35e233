package refine

import (
	"context"
	"slices"

	"github.com/activeroute/activeroute/refine/internal/instance"
	"github.com/activeroute/activeroute/refine/internal/parallel"
	"github.com/activeroute/activeroute/refine/kernel"
)

// canEliminateRoute reports whether one route fewer would save a vehicle's cost, and might hold the load.
func canEliminateRoute(in *instance.Instance, solution *instance.Solution) bool {
	capacity, isFree := 0.0, true
	for _, vehicle := range in.Problem.VehicleTypes() {
		capacity, isFree = max(capacity, float64(vehicle.Capacity[0])), isFree && vehicle.FixedCost == 0
	}
	// With prizes or several types, annealing finds the number of routes as it does their stops and vehicles.
	if isFree || in.Kernel.Has(kernel.Prizes) || len(in.Kernel.Vehicles) > 1+in.PinCount() {
		return false
	}
	var load float64
	for _, demand := range in.Kernel.Demands {
		load += float64(demand)
	}
	routeCount := len(solution.Routes) - 1
	return routeCount >= max(1, in.PinCount()) && load <= float64(routeCount)*capacity
}

func (c *Calibration) isSmallWithForbiddenArcs() bool {
	return c.Instance.Problem.HasForbiddenArcs() && c.Instance.StopCount <= c.Ejection.MaxSparseStops
}

// shouldEject reports whether the first stage should continue to be mostly the ejection search.
func (s *Search) shouldEject() bool {
	if s.hasUnassigned() {
		return s.budget.Spent() < s.params.Ejection.AssignmentShare
	}
	return s.budget.Spent() < s.params.Ejection.EliminationShare && canEliminateRoute(s.instance, s.incumbent.Solution)
}

func (s *Search) getEjectors() []*ejector {
	for len(s.ejectors) < s.settings.Threads {
		s.ejectors = append(s.ejectors, newEjector(s.calibration, s.random.Uint64()))
	}
	return s.ejectors
}

// minimizeUnassigned gives part of a step to the searches that change what annealing does not: the number of stops
// that are served, and in practice the number of routes. The annealing runs restart from any such change.
func (s *Search) minimizeUnassigned(ctx context.Context) {
	priorities, routeCount := s.score.UnassignedPriorities, len(s.incumbent.Routes)
	if s.instance.Problem.HasForbiddenArcs() && !s.instance.HasFleet() && !s.instance.Problem.HasBackhauls() {
		s.searchPaths(ctx)
	}
	if s.isEjecting || s.calibration.isSmallWithForbiddenArcs() {
		s.runEjectionSearch(ctx, s.params.Ejection.StepRatio)
	} else if s.hasUnassigned() {
		s.runEjectionSearch(ctx, s.params.Ejection.LaterStepRatio)
	}
	hasServedMore := !slices.Equal(priorities, s.score.UnassignedPriorities)
	switch {
	case s.isEjecting && !s.shouldEject(), !s.isEjecting && hasServedMore && !s.hasUnassigned():
		s.isEjecting = false
		s.beginStage(s.incumbent)
	case hasServedMore, !s.hasUnassigned() && routeCount != len(s.incumbent.Routes):
		s.annealing.restartRuns(s.incumbent)
	}
}

// runEjectionSearch applies insertWithEjection to the incumbent, on each thread, for a fraction of a step.
func (s *Search) runEjectionSearch(ctx context.Context, stepRatio float64) {
	phase, cancel := s.budget.NewPhase(ctx)
	defer cancel()
	ejectors, end := s.getEjectors(), s.budget.Moves+int(stepRatio*float64(s.budget.StepMoves))
	solutions, moveCounts := make([]*instance.Solution, len(ejectors)), make([]int, len(ejectors))
	for s.budget.Moves < end && phase.Err() == nil {
		start := s.incumbent.Solution
		if !s.hasUnassigned() && !s.calibration.isSmallWithForbiddenArcs() && !canEliminateRoute(s.instance, start) {
			return
		}
		parallel.Run(len(ejectors), func(thread int) {
			solutions[thread], moveCounts[thread] = ejectors[thread].insertWithEjection(ctx, phase, start)
		})
		const overheadMoves = 10
		s.budget.Moves += slices.Max(moveCounts) + int(s.instance.StopCount) + overheadMoves
		for thread, solution := range solutions {
			s.stats.CPU.Moves += int64(moveCounts[thread])
			s.offerSolution(solution)
		}
	}
}
