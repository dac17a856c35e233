package activesearch

import (
	"context"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/refine"
	"github.com/activeroute/activeroute/refine/split"
	"github.com/activeroute/activeroute/torch"
)

// A refiner is the local search of Hybrid and Refine: a refine.Search, or a split.Search for split deliveries.
type refiner interface {
	Step(ctx context.Context, policy refine.Policy) bool
	Suggest(plan cvrp.Plan)
	Plan() cvrp.Plan
	Stats() refine.Stats
	Close()
}

func newRefiner(problem *cvrp.Problem, settings refine.Settings) refiner {
	if problem.AllowsSplitDelivery() {
		return split.New(problem, settings)
	}
	return refine.New(problem, settings)
}

// estimateRefinerBytes estimates the memory of newRefiner's result.
func estimateRefinerBytes(problem *cvrp.Problem, settings refine.Settings) (hostBytes, gpuBytes int64) {
	if problem.AllowsSplitDelivery() {
		return split.EstimateBytes(problem, settings)
	}
	return refine.EstimateBytes(problem, settings)
}

// A refinement connects a refiner to a search, which validates and reports its plans.
type refinement struct {
	*search
	refiner          refiner
	gpu              *searchGPU // nil for the CPUs alone
	improvementCount int        // the refiner's, when its plan was last read
}

// runRefinement builds the first plan and calls loop. It then records each device's work, and closes the refiner.
func (s *search) runRefinement(ctx context.Context, loop func(*refinement, context.Context) error) error {
	gpu, err := s.selectSearchGPU()
	if err != nil {
		return err
	}
	if s.fatalErr != nil {
		return nil // Solve returns it.
	}
	problem := s.problem
	settings := refine.Settings{Steps: s.result.Run.Iterations, Threads: s.Threads, Batch: s.Batch, Seed: *s.Seed}
	settings.End, _ = ctx.Deadline()
	if s.Resume != nil {
		settings.Steps = min(settings.Steps, max(1, settings.Steps-s.Resume.Iteration))
		problem = problem.WithInitialPlan(s.result.Plan)
	}
	s.result.Run.Device = torch.CPU.String()
	if gpu != nil {
		settings.OpenGPU, s.result.Run.Device = gpu.open, gpu.device.String()
	}
	r := &refinement{search: s, refiner: newRefiner(problem, settings), gpu: gpu}
	defer r.refiner.Close()
	s.updateIncumbent(r.refiner.Plan())
	s.hasUnreportedProgress = true
	defer r.recordDeviceWork()
	return loop(r, ctx)
}

// runStep returns false if ctx ended before the step finished.
func (r *refinement) runStep(ctx context.Context, policy refine.Policy) bool {
	isFinished := r.refiner.Step(ctx, policy)
	stats := r.refiner.Stats()
	if count := stats.CountImprovements(); count > r.improvementCount {
		r.updateIncumbent(r.refiner.Plan())
		r.improvementCount, r.hasUnreportedProgress = count, true
	}
	r.recordGPUError(stats.GPUError)
	return isFinished
}

// runWithoutPolicy is the loop of Refine.
func (r *refinement) runWithoutPolicy(ctx context.Context) error {
	for r.shouldContinue(ctx) {
		if r.runStep(ctx, nil) {
			r.recordIteration(r.Batch, BatchStats{})
		}
	}
	return nil
}
