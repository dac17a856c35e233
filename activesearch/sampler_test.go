package activesearch

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/model"
	"github.com/activeroute/activeroute/torch"
)

func withSampler(settings Settings, sampler *model.FusedSampler, err error) Settings {
	settings.Device, settings.Threads = "cpu", 1
	settings.samplerSelector = func(torch.Device, model.Architecture, model.Workload) (*model.FusedSampler, error) {
		return sampler, err
	}
	return settings
}

func TestFusedSamplerLearnsAsTheTensorRolloutDoes(t *testing.T) {
	problem := testkit.GenerateProblem(15, 1)
	settings := Settings{Method: Classic, Iterations: 150, Batch: 32, LearningRate: new(1e-3)}
	expected, _ := solveWithHistory(t, problem, withSampler(settings, nil, nil))
	actual, result := solveWithHistory(t, problem, withSampler(settings, model.NewHostSampler(), nil))
	if result.Run.Sampler != FusedSampler {
		t.Fatalf("the sampler was %q", result.Run.Sampler)
	}
	// The runs are identical until rounding changes a draw, and after that only statistically similar.
	for i := range 5 {
		testkit.AssertClose(t, "mean cost", []float64{actual[i].Batch.MeanCost}, []float64{expected[i].Batch.MeanCost}, 1e-9)
	}
	computeGain := func(history []Progress) float64 {
		return 1 - history[len(history)-1].Batch.Baseline/history[0].Batch.Baseline
	}
	if gain := computeGain(actual); gain < 0.25 || math.Abs(gain-computeGain(expected)) > 0.03 {
		t.Errorf("the mean cost fell by %.3f, and by %.3f with the tensor rollout", gain, computeGain(expected))
	}
}

func TestFusedSamplerGivesEachMethodTheSameIterations(t *testing.T) {
	for _, method := range []Method{Classic, Efficient, Sample, Greedy} {
		problem, settings := testkit.GenerateProblem(12, 2), Settings{Method: method, Iterations: 3}
		_, expected := solveWithHistory(t, problem, withSampler(settings, nil, nil))
		_, actual := solveWithHistory(t, problem, withSampler(settings, model.NewHostSampler(), nil))
		listMetrics := func(r Result) []float64 {
			return []float64{r.Cost, r.Batch.MeanCost, r.Batch.Entropy, r.WeightChange}
		}
		testkit.AssertClose(t, string(method), listMetrics(actual), listMetrics(expected), 1e-3)
	}
}

func TestFusedSamplerNeedsNoRetryInAGraphRunner(t *testing.T) {
	problem := testkit.GenerateProblem(20, 1)
	s := newSearch(problem, Settings{Method: Classic, Batch: 8}.withDefaults().withProblemDefaults(problem))
	s.sampler = model.NewHostSampler()
	err := torch.Run(torch.CPU, func(session *torch.Session) {
		eager, random := s.newClassicAlgorithm(session, testkit.NewRandom(1)), testkit.NewRandom(2)
		replayed := s.newClassicAlgorithm(session, testkit.NewRandom(1))
		runner := newCUDAGraphRunner(session, replayed, testkit.NewRandom(2), true)
		for range 3 {
			expected := torch.Values[float64](eager.iterate(model.Sample(eager.instance, eager.tourCount).ResampleNoise(random)))
			testkit.AssertClose(t, "summary", runner.runIteration(), expected, 0)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestSamplerErrorFallsBackWithItsReason(t *testing.T) {
	const reason = "the tours differ"
	for _, method := range []Method{Classic, Greedy, Hybrid} {
		settings := withSampler(Settings{Method: method, Model: model.Builtin(), Iterations: 2}, nil, errors.New(reason))
		_, result := solveWithHistory(t, testkit.GenerateProblem(8, 1), settings)
		run := result.Run
		if result.Reason != Iterations || run.Sampler == FusedSampler ||
			run.Fallbacks != (Fallbacks{FusedSampler: reason}) || !strings.Contains(run.Advice, reason) {
			t.Errorf("%s stopped with %q and %+v", method, result.Reason, run)
		}
	}
}

// The meta device fails on any read of a value, which a graph could not capture.
func TestFusedSamplerIterationReadsNothingBack(t *testing.T) {
	problem := testkit.GenerateProblem(20, 1)
	for _, method := range []Method{Classic, Efficient} {
		s := newSearch(problem, Settings{Method: method}.withDefaults().withProblemDefaults(problem))
		s.sampler = testkit.Must(s.selectSampler(torch.Meta))
		err := torch.Run(torch.Meta, func(session *torch.Session) {
			newAlgorithm := s.newClassicAlgorithm
			if method == Efficient {
				newAlgorithm = s.newEfficientAlgorithm
			}
			a := newAlgorithm(session, testkit.NewRandom(1))
			length := a.iterate(model.Sample(a.instance, a.tourCount)).Len()
			if length != summaryTour+model.MaxSteps(problem) {
				t.Errorf("%s: the summary has %d rows", method, length)
			}
		})
		if err != nil {
			t.Errorf("%s: %v", method, err)
		}
	}
}

// countOperators returns the libtorch operators in an iteration, as a GPU would run it.
func countOperators(t *testing.T, stopCount int, settings Settings, sampler *model.FusedSampler) (count int) {
	t.Helper()
	problem := testkit.GenerateProblem(stopCount, 1)
	settings.Batch, settings.Threads = 16, 1
	s := newSearch(problem, settings.withDefaults().withProblemDefaults(problem))
	s.sampler = sampler
	newAlgorithm := s.newClassicAlgorithm
	if settings.Method == Efficient {
		newAlgorithm = s.newEfficientAlgorithm
	}
	err := torch.Run(torch.CPU, func(session *torch.Session) {
		a := newAlgorithm(session, testkit.NewRandom(1))
		runner := newCUDAGraphRunner(session, a, testkit.NewRandom(1), sampler != nil)
		runner.runIteration()
		count = len(session.ListOperators(runner.enqueueIteration))
	})
	if err != nil {
		t.Fatal(err)
	}
	return count
}

func TestFusedSamplerOperatorCountIsIndependentOfTheStops(t *testing.T) {
	const maxCount = 400 // Some operators launch two or three kernels, and the target is 500 launches.
	for name, settings := range map[string]Settings{
		"classic":                      {Method: Classic},
		"classic, width 128, 3 layers": {Method: Classic, Width: 128, Layers: 3},
		"efficient":                    {Method: Efficient},
	} {
		smallCount := countOperators(t, 10, settings, model.NewHostSampler())
		count := countOperators(t, 60, settings, model.NewHostSampler())
		tensorCount := countOperators(t, 60, settings, nil)
		t.Logf("%s, 60 stops: %d operators, and %d with the tensor rollout", name, count, tensorCount)
		if count != smallCount || count > maxCount || tensorCount < 5*count {
			t.Errorf("%s: %d operators at 60 stops, and %d at 10", name, count, smallCount)
		}
	}
}
