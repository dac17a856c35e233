package activesearch

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/model"
	"github.com/activeroute/activeroute/torch"
)

// An algorithm is the device state and the iteration of a method that decodes every plan from its policy.
type algorithm struct {
	instance  *model.Instance
	tourCount int // per iteration and augmentation
	// deterministicStrategy is set if the algorithm does not sample, and so runs only one iteration.
	deterministicStrategy *model.Strategy
	// iterate runs one iteration without device-to-host reads, and returns a summary for recordSummary.
	iterate         func(model.Strategy) torch.Tensor
	state           []torch.Tensor // every tensor that iterate modifies
	beforeIteration func()         // optional; it runs outside the CUDA graph, so it may use host values
	learner         *learner       // nil if no parameters are trained
}

// runDecoding runs an algorithm until the budget is exhausted.
func (s *search) runDecoding(ctx context.Context, newAlgorithm func(*torch.Session, *rand.Rand) algorithm) error {
	device, advice, err := torch.SelectDevice(s.Device)
	if err != nil {
		return err
	}
	s.result.Run.Device = device.String()
	s.result.Run.Advice = advice
	random := rand.New(rand.NewPCG(*s.Seed, uint64(s.result.Iteration))) // A resumed search draws new samples.
	s.updateIncumbent(s.problem.RandomPlan(random))
	if !s.shouldContinue(ctx) {
		return nil
	}
	s.sampler, err = s.selectSampler(device)
	s.result.Run.recordSamplerFallback(err)
	s.result.Run.Sampler = TensorSampler
	if s.sampler != nil {
		s.result.Run.Sampler = FusedSampler
	}
	return torch.Run(device, func(session *torch.Session) {
		var a algorithm
		var runIteration func() []float64
		isInitialized := session.RunContext(ctx, func() {
			a = newAlgorithm(session, random)
			runIteration = s.newIterationRunner(session, a, random)
		})
		if !isInitialized {
			s.shouldContinue(ctx) // Records the stop reason.
			return
		}
		for s.shouldContinue(ctx) {
			session.ScopeContext(ctx, func() {
				if a.beforeIteration != nil {
					a.beforeIteration()
				}
				s.recordSummary(runIteration())
			})
		}
		if a.learner != nil {
			s.result.WeightChange = a.learner.computeWeightChange()
		}
	})
}

// newIterationRunner returns the function that runs one iteration of a, and returns its summary.
func (s *search) newIterationRunner(session *torch.Session, a algorithm, random *rand.Rand) func() []float64 {
	isFused := s.sampler != nil
	switch {
	case a.deterministicStrategy != nil:
		return func() []float64 { return torch.Values[float64](a.iterate(*a.deterministicStrategy)) }
	case session.Device() == torch.CPU, isFused && a.learner == nil:
		// Fused inference has too few kernels to amortise a capture.
		sample := model.Sample(a.instance, a.tourCount)
		return func() []float64 { return torch.Values[float64](a.iterate(sample.ResampleNoise(random))) }
	}
	runner := newCUDAGraphRunner(session, a, random, isFused)
	return func() []float64 {
		summary := runner.runIteration()
		s.result.Run.recordGraphFallback(runner.captureErr)
		if runner.graph != nil {
			s.result.GraphNodeCount = runner.graph.NodeCount
		}
		return summary
	}
}

// The rows of an iteration's summary.
const (
	summaryMean = iota
	summaryBaseline
	summaryEntropy
	summaryUnvisited
	summaryTour // the cheapest tour, from this row to the last
)

// flattenToRow reshapes a batch's values, [augmentations, 1, tours], to one row.
func flattenToRow(values torch.Tensor) torch.Tensor { return values.Reshape(1, -1) }

func summarizeBatch(batch *model.Batch, baseline torch.Tensor) torch.Tensor {
	costs := flattenToRow(batch.Cost)
	stepCount := batch.Tours.Shape()[1]
	bestTour := batch.Tours.Transpose(0, 1).Reshape(stepCount, -1).Gather(1, costs.ArgMin(1).Expand(stepCount, 1))
	entropy := flattenToRow(batch.LogP).Mean(1).Scale(-1)
	return costs.Session().Cat(0, costs.Mean(1), baseline, entropy.To(torch.Float64),
		batch.CountUnvisited(), bestTour.To(torch.Float64))
}

func (s *search) recordSummary(summary []float64) {
	stats := BatchStats{
		MeanCost: summary[summaryMean],
		Baseline: summary[summaryBaseline],
		Entropy:  summary[summaryEntropy],
	}
	if !isFinite(stats.Entropy * (stats.MeanCost - stats.Baseline)) {
		s.result.Reason = NonFiniteLoss
		return
	}
	s.updateIncumbent(s.problem.PlanFromTour(convertToTour(summary[summaryTour:])))
	s.recordIteration(s.getTourCount(), stats)
}

func convertToTour(nodes []float64) []int {
	tour := make([]int, len(nodes))
	for i, node := range nodes {
		tour[i] = int(node)
	}
	return tour
}

func isFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// findUnsupportedConstraint describes the first constraint that the mask can't enforce, other than a cvrp.Feature,
// or returns "".
func findUnsupportedConstraint(problem *cvrp.Problem) string {
	switch {
	case len(problem.Capacity()) > 1:
		return "a capacity in several dimensions"
	case problem.HasFleetLimit():
		return "a fleet limit (VEHICLES; --vehicles 0 removes it)"
	case !math.IsInf(problem.MaxDistance(), 1):
		return "a limit on a route's distance (DISTANCE)"
	case !math.IsInf(problem.MaxDuration(), 1):
		return "a limit on a route's duration (or DISTANCE with SERVICE_TIME)"
	case problem.HasForbiddenArcs():
		return "unreachable pairs"
	case problem.InitialPlan() != nil:
		return "an initial plan, or pins"
	}
	for stop := range problem.NodeCount() {
		if problem.IsUnservable(stop) {
			return fmt.Sprintf("unassigned stops, and the demand of %.40q exceeds the capacity", problem.ID(stop))
		}
	}
	return ""
}

// getTourCount returns the number of tours that an iteration decodes.
func (s Settings) getTourCount() int { return s.Batch * max(1, s.BeamWidth) }
