package activesearch

import (
	"cmp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/setting"
	"github.com/activeroute/activeroute/model"
)

// A Method is a search algorithm.
type Method string

// The methods.
const (
	// Hybrid is Active Search with refinement in the loop.
	Hybrid Method = "hybrid"
	// Refine is refinement alone. Like Hybrid with no Model, it needs no libtorch.
	Refine Method = "refine"
	// Classic is Algorithm 1 of Bello et al. (2016), with every weight trained.
	Classic Method = "classic"
	// Efficient is Active Search that encodes once with a trained model, and trains only a small adapter.
	Efficient Method = "efficient"
	// Sample keeps the best of a trained model's samples, with no gradient steps.
	Sample Method = "sample"
	// Greedy selects a trained model's most probable stop at every step.
	Greedy Method = "greedy"
	// Beam keeps a trained model's BeamWidth most probable tours at every step, and returns the cheapest.
	Beam Method = "beam"
)

// Methods lists the methods, the default first.
var Methods = []Method{Hybrid, Refine, Classic, Efficient, Sample, Greedy, Beam}

// MaxBatch is the largest batch of any method.
const MaxBatch = 1 << 16

// Defaults for every method.
const (
	DefaultBeta = 0.9
	DefaultSeed = 1
)

// Classic's K and B are those of Yaddaden, Harispe and Vasquez, who give no β, learning rate or network.
// Wider networks did no better, and cost more: see docs/study.md.
const (
	ClassicSamples      = 576_000
	ClassicBatch        = 128
	ClassicLearningRate = 1e-4
	ClassicWidth        = 32
	ClassicLayers       = 2
	RecurrentWidth      = 128 // of nazari and pointer, as published
)

// With no budget set, Efficient draws a tenth of the study's samples, and Sample as many as Kool et al.
const (
	EfficientSamples      = ClassicSamples / 10
	EfficientLearningRate = 0.05
	SampleSamples         = 1280
)

// Beam's default width is that of Nazari et al. (2018).
const (
	DefaultBeamWidth = 10
	MaxBeamWidth     = 10_000
)

const attentionPolicy = string(model.Attention)

// Hybrid's policy takes about 15 plain gradient steps a second, on advantages of unit variance.
const (
	HybridBatchPerThread = 24
	HybridLearningRate   = 0.1
)

// With no budget set, the time limit of Hybrid and Refine is defaultTimePerStop per stop, clamped to this range.
const (
	defaultTimePerStop  = 25 * time.Millisecond
	minDefaultTimeLimit = time.Second
	maxDefaultTimeLimit = 2 * time.Minute
)

// methodTraits has a method's defaults and limits.
type methodTraits struct {
	policy                 string // the default, unless Settings.Model or Settings.Policy overrides it
	defaultBatch, maxBatch int
	learningRate           float64
	defaultSamples         int            // if no budget is set; zero means a time limit proportional to the stop count
	features               []cvrp.Feature // those that it supports; a problem with any other is refused
}

// refinerFeatures are the features that Hybrid and Refine support. The policies' mask enforces none of them.
var refinerFeatures = []cvrp.Feature{
	cvrp.FeatureWindows, cvrp.FeatureBackhauls, cvrp.FeaturePickups, cvrp.FeaturePrizes,
	cvrp.FeatureSkills, cvrp.FeatureLocks, cvrp.FeatureDepots, cvrp.FeatureFleet,
}

func (s Settings) getMethodTraits() methodTraits {
	const maxSelectorBatch = 1024
	selectorBatch := min(HybridBatchPerThread*s.Threads, maxSelectorBatch)
	switch s.Method {
	case Classic:
		return methodTraits{
			policy: attentionPolicy, defaultBatch: ClassicBatch, maxBatch: MaxBatch,
			learningRate: ClassicLearningRate, defaultSamples: ClassicSamples,
		}
	case Efficient:
		return methodTraits{
			policy: attentionPolicy, defaultBatch: ClassicBatch, maxBatch: MaxBatch,
			learningRate: EfficientLearningRate, defaultSamples: EfficientSamples,
		}
	case Sample:
		return methodTraits{
			policy: attentionPolicy, defaultBatch: ClassicBatch, maxBatch: MaxBatch, defaultSamples: SampleSamples,
		}
	case Greedy, Beam:
		return methodTraits{policy: attentionPolicy, defaultBatch: 1, maxBatch: model.SymmetryCount, defaultSamples: 1}
	case Refine:
		return methodTraits{
			policy: "none", defaultBatch: selectorBatch, maxBatch: maxSelectorBatch, features: refinerFeatures,
		}
	default:
		return methodTraits{
			policy: "selector", defaultBatch: selectorBatch, maxBatch: maxSelectorBatch, learningRate: HybridLearningRate,
			features: refinerFeatures,
		}
	}
}

// listUnsupportedFeatures names the features of problem that method does not support, or returns "".
func listUnsupportedFeatures(problem *cvrp.Problem, method Method) string {
	var names []string
	for _, feature := range problem.Features() {
		if !slices.Contains(Settings{Method: method}.getMethodTraits().features, feature) {
			names = append(names, string(feature))
		}
	}
	return strings.Join(names, " or ")
}

// getAugmentationCount returns the largest augmentation count that the method allows and that divides s.Batch.
func (s Settings) getAugmentationCount(problem *cvrp.Problem) int {
	augmentationCount := 1
	switch s.Method {
	case Sample, Greedy, Beam:
		augmentationCount = model.SymmetryCount
	case Efficient:
		augmentationCount = s.getEfficientAugmentationLimit(problem.NodeCount())
	}
	for s.Batch%augmentationCount != 0 {
		augmentationCount--
	}
	return augmentationCount
}

func (s Settings) getArchitecture() model.Architecture {
	if s.Model != nil {
		return s.Model.Architecture
	}
	if s.Policy == attentionPolicy {
		return model.NewAttentionArchitecture(cmp.Or(s.Width, ClassicWidth), cmp.Or(s.Layers, ClassicLayers))
	}
	return model.NewPublishedArchitecture(model.PolicyName(s.Policy), cmp.Or(s.Width, RecurrentWidth), s.Layers)
}

// isDecodingMethod reports whether the method decodes every plan from its policy.
func (s Settings) isDecodingMethod() bool { return s.getMethodTraits().policy == attentionPolicy }

// requiresGrad reports whether the method takes gradient steps through its policy's tours.
func (s Settings) requiresGrad() bool { return s.Method == Classic || s.Method == Efficient }

// Settings configures a search. The zero value is valid. Fields for which zero is a
// meaningful value are pointers: write Seed: new(uint64(0)).
type Settings struct {
	Method Method
	// Policy is "selector" for Hybrid and "none" for Refine. For the other methods it is one of model.Policies,
	// and defaults to the Model's policy, or else "attention".
	Policy string
	// Model is the trained weights to start from, which a solve never modifies.
	// Nil means random weights for Classic, no warm start for Hybrid, and otherwise the policy's embedded model.
	Model *model.Checkpoint
	// Width and Layers size the policy of Classic when it has no Model.
	Width, Layers int

	// The budget: the search stops at the first of these limits that it reaches; zero means no limit. If all are zero,
	// Hybrid and Refine use a time limit proportional to the stop count, and the others a default sample count.
	TimeLimit  time.Duration // wall time, set-up included
	Iterations int
	Samples    int // K

	Batch        int      // B
	BeamWidth    int      // the tours that Beam keeps, in each of Batch augmentations
	Beta         *float64 // β, the decay rate of the baseline's moving average
	LearningRate *float64
	Seed         *uint64

	Threads     int    // the maximum; zero means every core
	Device      string // auto, cpu, cuda or cuda:N
	MemoryLimit int64  // in bytes; zero means DefaultMemoryLimit()

	// Start is when the time limit began; zero means when Solve is called.
	Start time.Time
	// Resume is the last Progress of an interrupted solve of this problem with these settings. Its plan becomes
	// the incumbent, and its iterations, samples and Elapsed count against the budget. Weights are reinitialised.
	Resume *Progress
	// Observe is called synchronously after each iteration except the last, which is the Result.
	// Plans found before the first iteration are reported as iteration 0.
	Observe func(Progress)

	augmentationCount int             // set by withProblemDefaults
	samplerSelector   samplerSelector // tests replace it
	gpuOpener         gpuOpener       // nil except in tests
}

// A SettingError means that a setting is invalid, or is incompatible with the problem.
type SettingError = setting.Error

// EffectiveMethod returns the method that a solve would use.
func (s Settings) EffectiveMethod() Method {
	return cmp.Or(Method(strings.ToLower(string(s.Method))), Methods[0])
}

// NeedsLibtorch reports whether a solve would load libtorch.
func (s Settings) NeedsLibtorch() bool { return s.Model != nil || s.withDefaults().isDecodingMethod() }

// ToursPerIteration returns the number of tours that an iteration would sample or decode.
func (s Settings) ToursPerIteration() int { return s.withDefaults().getTourCount() }

func (s Settings) withDefaults() Settings {
	s.Method = s.EffectiveMethod()
	coreCount := runtime.GOMAXPROCS(0)
	s.Threads = min(cmp.Or(s.Threads, coreCount), coreCount)
	defaults := s.getMethodTraits()
	if s.isDecodingMethod() && s.Model != nil {
		defaults.policy = string(s.Model.Architecture.Policy)
	}
	s.Policy = cmp.Or(strings.ToLower(s.Policy), defaults.policy)
	s.Batch = cmp.Or(s.Batch, defaults.defaultBatch)
	if s.Model == nil && s.isDecodingMethod() && s.Method != Classic {
		s.Model = model.PretrainedForPolicy(model.PolicyName(s.Policy))
	}
	if s.Method == Beam {
		s.BeamWidth = cmp.Or(s.BeamWidth, DefaultBeamWidth)
	}
	s.Beta = cmp.Or(s.Beta, new(DefaultBeta))
	s.LearningRate = cmp.Or(s.LearningRate, &defaults.learningRate)
	s.Seed = cmp.Or(s.Seed, new(uint64(DefaultSeed)))
	s.MemoryLimit = cmp.Or(s.MemoryLimit, DefaultMemoryLimit())
	s.Start = cmp.Or(s.Start, time.Now())
	if s.samplerSelector == nil {
		s.samplerSelector = model.SelectSampler
	}
	return s
}

// withProblemDefaults fills in the defaults that depend on the problem.
func (s Settings) withProblemDefaults(problem *cvrp.Problem) Settings {
	switch {
	case s.Method == Greedy || s.Method == Beam: // A second iteration would repeat the first.
		s.Iterations = 1
	case s.TimeLimit != 0 || s.Iterations != 0 || s.Samples != 0:
	case s.getMethodTraits().defaultSamples > 0:
		s.Samples = s.getMethodTraits().defaultSamples
	default:
		timeLimit := time.Duration(problem.StopCount()) * defaultTimePerStop
		s.TimeLimit = min(max(timeLimit, minDefaultTimeLimit), maxDefaultTimeLimit)
	}
	s.augmentationCount = s.getAugmentationCount(problem)
	return s
}
