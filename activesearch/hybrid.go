package activesearch

import (
	"context"
	"math/rand/v2"

	"github.com/activeroute/activeroute/refine/selector"
)

// runWithPolicy is the loop of Hybrid: Active Search with refinement in the loop. In each iteration the policy samples
// the operators of the refiner's tasks, and takes a gradient step on their gain per move.
func (r *refinement) runWithPolicy(ctx context.Context) error {
	warmStarts, err := r.startWarmStart(ctx)
	weights := selector.Pretrained()
	policy := selector.NewPolicy(&weights, rand.New(rand.NewPCG(*r.Seed, 1)), *r.LearningRate, *r.Beta)
	for err == nil && r.shouldContinue(ctx) {
		// Under an iteration limit, the result must not depend on timing.
		if len(warmStarts) > 0 || warmStarts != nil && r.result.Run.Iterations > 0 {
			warmStarts, err = nil, r.adoptWarmStart(ctx, warmStarts)
		}
		if !r.runStep(ctx, policy) {
			continue
		}
		if isFinite(policy.Stats.Entropy) {
			r.recordIteration(r.Batch, BatchStats(policy.Stats))
		} else {
			r.result.Reason = NonFiniteLoss
		}
	}
	stats, share := r.refiner.Stats(), &r.result.PolicyShare
	share.Time = float64(stats.PolicyTime) / float64(max(1, stats.TotalTime))
	share.Improvements = float64(stats.PolicyImprovements) / float64(max(1, stats.CountImprovements()))
	r.result.WeightChange = weights.ComputeDistance(selector.Pretrained())
	return err
}
