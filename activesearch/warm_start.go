package activesearch

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/model"
	"github.com/activeroute/activeroute/torch"
)

const (
	// maxWarmStartStops bounds the time of hybrid's warm start, which is quadratic in the stop count.
	maxWarmStartStops     = 200
	initialWarmStartBatch = 64
	maxWarmStartBatch     = 4096 // It takes under 1 GiB at 200 stops.
	batchGrowthFactor     = 4
	// The device is saturated once growing the batch by batchGrowthFactor multiplies its time by saturationSlowdown.
	saturationSlowdown = 3
	// No further batch starts after warmStartTimeFraction of the time limit.
	warmStartTimeFraction = 0.1
)

// findWarmStartRestriction describes what prevents hybrid from starting with a model's plan, or returns "".
func findWarmStartRestriction(problem *cvrp.Problem) string {
	if problem.StopCount() > maxWarmStartStops {
		return fmt.Sprintf("more than %d stops", maxWarmStartStops)
	}
	return cmp.Or(listUnsupportedFeatures(problem, Greedy), findUnsupportedConstraint(problem))
}

// A warmStart has the model's best plan, which is nil if its scores overflowed, and the largest batch size used.
type warmStart struct {
	plan       cvrp.Plan
	batchSize  int
	samplerErr error  // the cause of a fallback from the fused sampler
	advice     string // why a GPU was not used
	err        error
}

// startWarmStart decodes the plan of the model, if there is one, on another goroutine: loading libtorch can take
// seconds, and can't be interrupted.
func (s *search) startWarmStart(ctx context.Context) (<-chan warmStart, error) {
	if s.Model == nil || !s.hasServableStop {
		return nil, nil
	}
	if err := torch.CheckInstalled(); err != nil {
		return nil, fmt.Errorf("%w; or omit the model, since hybrid then needs none", err)
	}
	results := make(chan warmStart, 1)
	go func() {
		var start warmStart
		device, advice, err := torch.SelectDevice(s.Device)
		if err == nil {
			err = torch.Run(device, func(session *torch.Session) {
				session.ScopeContext(ctx, func() { start = s.decodeWarmStart(session, device != torch.CPU) })
			})
		}
		start.advice, start.err = advice, err
		results <- start
	}()
	return results, nil
}

// adoptWarmStart waits for the model's plan, unless ctx ends first, and gives it to the refiner.
func (r *refinement) adoptWarmStart(ctx context.Context, results <-chan warmStart) error {
	select {
	case start := <-results:
		if start.advice != "" {
			r.result.Run.addAdvice(start.advice)
		}
		r.refiner.Suggest(start.plan)
		r.result.ModelBatch = start.batchSize
		r.result.Run.recordSamplerFallback(start.samplerErr)
		return start.err
	case <-ctx.Done():
		return nil
	}
}

// decodeWarmStart decodes greedily. If isOnGPU, it also samples batches of increasing size.
// It runs concurrently with the search, so it reads only settings and the problem.
func (s *search) decodeWarmStart(session *torch.Session, isOnGPU bool) (best warmStart) {
	augmentationCount := 1
	if isOnGPU {
		augmentationCount = model.SymmetryCount
	}
	sampler, err := s.selectSampler(session.Device())
	best.samplerErr = err
	instance, encoding := s.encodeOnce(session, augmentationCount, sampler)
	decode := func(strategy model.Strategy, batch int) time.Duration {
		startTime := time.Now()
		for _, tour := range encoding.Rollout(strategy, 1).BestTours() {
			plan := s.problem.PlanFromTour(tour)
			if s.problem.Check(plan) == nil && (best.plan == nil || s.problem.Cost(plan) < s.problem.Cost(best.plan)) {
				best.plan = plan
			}
		}
		best.batchSize = batch
		return time.Since(startTime)
	}
	previousDuration := decode(model.Greedy(instance), augmentationCount)
	random := rand.New(rand.NewPCG(*s.Seed, 1))
	for batch := initialWarmStartBatch; isOnGPU && batch <= maxWarmStartBatch; batch *= batchGrowthFactor {
		var duration time.Duration
		session.Scope(func() {
			duration = decode(model.Sample(instance, batch/augmentationCount).ResampleNoise(random), batch)
		})
		// With an iteration or sample limit, the result must not depend on timing.
		if s.Iterations+s.Samples > 0 || duration > saturationSlowdown*previousDuration ||
			time.Since(s.Start).Seconds() > warmStartTimeFraction*s.TimeLimit.Seconds() {
			break
		}
		previousDuration = duration
	}
	return best
}
