package model

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/torch"
	"github.com/activeroute/activeroute/torch/nn"
)

func runOnCPU(t testing.TB, work func(*torch.Session)) {
	t.Helper()
	if err := torch.Run(torch.CPU, work); err != nil {
		t.Fatal(err)
	}
}

// A fusedCase is a rollout on which a FusedSampler is compared with a reference.
type fusedCase struct {
	name       string
	policy     *Policy
	parameters []torch.Tensor
	instance   *Instance
	strategy   Strategy
}

// newFusedCase cycles through the policies, strategies and kinds of problem that the kernel supports.
func newFusedCase(s *torch.Session, seed int) fusedCase {
	random := testkit.NewRandom(seed)
	p := &nn.Parameters{Session: s, Random: random}
	c := fusedCase{}
	architectures := []Architecture{smallAttention, NewAttentionArchitecture(32, 1), NewAttentionArchitecture(48, 1)}
	if seed%4 < len(architectures) {
		c.policy = NewPolicy(p, architectures[seed%4])
	} else {
		c.policy = Builtin().Load(p)
	}
	switch spec := testkit.RandomEdgeCaseSpec(random, 14); seed % 5 {
	case 0:
		c.instance = NewInstance(s, testkit.Must(cvrp.New(spec)))
	case 1:
		c.instance = NewInstance(s, testkit.Must(cvrp.New(testkit.WithSplitDelivery(spec, random))))
	case 2:
		c.instance = NewInstance(s,
			testkit.GenerateProblem(9, seed), testkit.GenerateProblem(9, seed+1), testkit.GenerateProblem(9, seed+2))
	case 3:
		c.instance = NewAugmentedInstance(s, testkit.GenerateProblem(12, seed), 2)
	default:
		c.instance = NewInstance(s, testkit.GenerateProblem(30+seed/5%4, seed)) // 31 to 34 nodes, around the lane count
	}
	c.strategy = Sample(c.instance, 3).ResampleNoise(random)
	switch seed % 3 {
	case 1:
		incumbent := c.policy.EncodeFrozen(c.instance).Rollout(Sample(c.instance, 1).ResampleNoise(random), 1)
		c.strategy = c.strategy.WithIncumbent(incumbent.Tours)
	case 2:
		if seed%5 > 1 { // Coincident stops tie exactly.
			c.strategy = Greedy(c.instance)
		}
	}
	c.name = fmt.Sprintf("seed %d, %d nodes", seed, c.instance.nodeCount)
	c.parameters = p.Tensors
	return c
}

func forEachFusedCase(t *testing.T, count int, test func(fusedCase)) {
	t.Helper()
	runOnCPU(t, func(s *torch.Session) {
		for seed := range count {
			s.Scope(func() { test(newFusedCase(s, seed)) })
		}
	})
}

func TestFusedSamplerMatchesTensorRollout(t *testing.T) {
	multiLaunchSampler := NewHostSampler()
	multiLaunchSampler.launchWork = 5000
	forEachFusedCase(t, 120, func(c fusedCase) {
		for _, sampler := range []*FusedSampler{NewHostSampler(), multiLaunchSampler} {
			if err := compareRollouts(c.policy, c.instance, c.strategy, sampler, 1e-4); err != nil {
				t.Errorf("%s: %v", c.name, err)
			}
		}
	})
}

func TestFusedSamplerGradientMatchesTensorRollout(t *testing.T) {
	forEachFusedCase(t, 30, func(c fusedCase) {
		s := c.instance.features.Session()
		weights := newUniformNoise(s, testkit.NewRandom(1), c.strategy.stepInputs.Shape()...).Shift(-0.5)
		computeGradient := func(sampler *FusedSampler) torch.Tensor {
			c.policy.Sampler = sampler
			return nn.Flatten(c.policy.Encode(c.instance).Rollout(c.strategy, 1).ComputeGradient(weights, c.parameters))
		}
		expected := computeGradient(nil)
		chunkedSampler := NewHostSampler()
		chunkedSampler.chunkBytes = 1
		for _, sampler := range []*FusedSampler{NewHostSampler(), chunkedSampler} {
			difference := torch.Values[float64](computeGradient(sampler).Sub(expected).Norm())[0]
			if norm := torch.Values[float64](expected.Norm())[0]; !(difference <= 1e-4*(1+norm)) {
				t.Errorf("%s: gradients of norm %g differ by %g", c.name, norm, difference)
			}
		}
	})
}

func TestFusedSamplerShardsMatchOneThread(t *testing.T) {
	runOnCPU(t, func(s *torch.Session) {
		policy := Builtin().Load(&nn.Parameters{Session: s})
		policy.Sampler = NewHostSampler()
		for _, augmentationCount := range []int{1, 4} {
			instance := NewAugmentedInstance(s, testkit.GenerateProblem(10, 1), augmentationCount)
			strategy := Sample(instance, 48).ResampleNoise(testkit.NewRandom(1))
			decode := func(threadCount int) []int64 {
				return torch.Values[int64](policy.EncodeFrozen(instance).Rollout(strategy, threadCount).Tours)
			}
			if !slices.Equal(decode(3), decode(1)) {
				t.Errorf("the tours of %d augmentations depend on the thread count", augmentationCount)
			}
		}
	})
}

func TestFusedSamplerToursAreFeasibleWithNonFiniteWeights(t *testing.T) {
	problem := testkit.GenerateProblem(20, 1)
	for _, value := range []float64{math.NaN(), math.Inf(1), 1e30} {
		withPolicy(t, problem, smallAttention, func(f policyFixture) {
			f.Sampler = NewHostSampler()
			f.weights.Fill(value)
			for _, strategy := range []Strategy{Greedy(f.instance), Sample(f.instance, 4).ResampleNoise(testkit.NewRandom(1))} {
				batch := f.EncodeFrozen(f.instance).Rollout(strategy, 1)
				for _, tour := range extractTours(batch) {
					if err := problem.Check(problem.PlanFromTour(tour)); err != nil {
						t.Errorf("weights of %g: %v", value, err)
					}
				}
				if logP := torch.Values[float64](batch.LogP)[0]; math.IsNaN(value) && !math.IsNaN(logP) {
					t.Errorf("log-probability with NaN weights = %g, expected NaN", logP)
				}
			}
		})
	}
}

// A device rounds differently, which must not change a tour of the first-use check.
func TestVerificationCaseHasNoNearTie(t *testing.T) {
	runOnCPU(t, func(s *torch.Session) {
		for _, isExtended := range []bool{false, true} {
			policy, instance, strategy := newVerificationCase(s, isExtended)
			decode := func(offset float64) []int64 {
				shifted := strategy
				shifted.stepInputs = strategy.stepInputs.Shift(offset)
				return torch.Values[int64](policy.EncodeFrozen(instance).Rollout(shifted, 1).Tours)
			}
			if !slices.Equal(decode(-2e-5), decode(2e-5)) {
				t.Errorf("extended %t: a draw is within 2e-5 of a tie", isExtended)
			}
		}
	})
}

func TestStagedInputsGiveTheSameTours(t *testing.T) {
	forEachFusedCase(t, 15, func(c fusedCase) {
		if c.strategy.incumbent.IsDefined() {
			return
		}
		c.policy.Sampler = NewHostSampler()
		s := c.instance.features.Session()
		buffers := NewInputBuffers(s, c.instance.problemCount, 40, c.instance.maxSteps, c.strategy.tourCount)
		staged, strategy, shape := buffers.Stage(*c.instance, c.strategy)
		expected := c.policy.EncodeFrozen(c.instance).Rollout(c.strategy, 1)
		actual := c.policy.EncodeFrozen(staged).Rollout(strategy, 1)
		testkit.AssertClose(t, c.name, torch.Values[float64](actual.Cost), torch.Values[float64](expected.Cost), 1e-12)
		testkit.AssertClose(t, c.name, torch.Values[float64](actual.LogP), torch.Values[float64](expected.LogP), 1e-6)
		if shape.AllowsSplits && shape.StepCount%splitStepMultiple != 0 {
			t.Errorf("%s: %d steps are not padded", c.name, shape.StepCount)
		}
	})
}

// BenchmarkRollout compares the Go kernel with the tensor rollout on one CPU thread, which sets maxHostTours.
func BenchmarkRollout(b *testing.B) {
	for _, stopCount := range []int{20, 100, 1000} {
		for _, tourCount := range []int{1, 2, 4, 8, 16} {
			for _, sampler := range []*FusedSampler{nil, NewHostSampler()} {
				name := fmt.Sprintf("stops=%d/tours=%d/fused=%t", stopCount, tourCount, sampler != nil)
				b.Run(name, func(b *testing.B) {
					runOnCPU(b, func(s *torch.Session) {
						instance := NewInstance(s, testkit.GenerateProblem(stopCount, 1))
						policy := Builtin().Load(&nn.Parameters{Session: s})
						policy.Sampler = sampler
						encoding := policy.EncodeFrozen(instance)
						strategy := Sample(instance, tourCount).ResampleNoise(testkit.NewRandom(1))
						for b.Loop() {
							s.Scope(func() { encoding.Rollout(strategy, 1) })
						}
					})
				})
			}
		}
	}
}
