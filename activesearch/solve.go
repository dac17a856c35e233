// Package activesearch solves a routing problem by learning on that one problem:
// a policy samples plans, and takes a gradient step toward the cheaper ones.
package activesearch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/setting"
	"github.com/activeroute/activeroute/model"
	"github.com/activeroute/activeroute/refine"
)

// A Reason is the cause of a search's termination.
type Reason string

// The reasons.
const (
	Iterations    Reason = "iterations"
	Samples       Reason = "samples"
	TimeLimit     Reason = "time limit"
	Deadline      Reason = "deadline" // the context's
	Cancelled     Reason = "cancelled"
	NonFiniteLoss Reason = "non-finite loss"
	NothingToDo   Reason = "nothing to do" // no stop can be served
)

// Run is the effective configuration of a search.
type Run struct {
	Method Method
	Policy string
	Model  string // the trained weights that it starts from, if any
	// Device is where the search runs; Hybrid and Refine use the CPUs beside a GPU. It changes to "cpu" if the
	// GPU fails, and in a Result if the GPU made no move.
	Device string
	Advice string // the cause and remedy if a GPU, or one of its features, could not be used
	// Sampler is FusedSampler or TensorSampler, for a method that decodes its plans from a policy.
	Sampler   string
	Fallbacks Fallbacks
	Seed      uint64
	Threads   int
	// The effective limits; zero means no limit.
	TimeLimit  time.Duration
	Iterations int
}

// BatchStats describes an iteration's samples.
type BatchStats struct {
	MeanCost float64
	Baseline float64 // of the cost; for Hybrid, of the gain for each thousand moves
	Entropy  float64 // of a sample, in nats
}

// Progress is a search's state after an iteration.
type Progress struct {
	Run        Run
	Iteration  int
	Elapsed    time.Duration
	Samples    int
	Plan       cvrp.Plan // the incumbent; it is feasible, and must not be modified
	cvrp.Score           // Problem.LeftOut lists the unassigned stops, with reasons
	Batch      BatchStats
}

// A Result is a search's final state.
type Result struct {
	Progress
	Reason Reason
	// WeightChange is the Euclidean distance between the policy's initial and final weights.
	WeightChange float64
	// ModelBatch is the largest batch of Hybrid's warm start. On a GPU it grows until the device is saturated.
	ModelBatch int
	// GraphNodeCount is the number of kernel launches and copies in an iteration, if it was replayed as a CUDA graph.
	GraphNodeCount int
	// PolicyShare is the fraction of Hybrid's time and of its improvements that is due to its policy, from 0 to 1.
	PolicyShare struct{ Time, Improvements float64 }
	DeviceWork  DeviceWork // of Hybrid and Refine
}

// DeviceWork has each device's annealing moves and its improvements of the best plan.
type DeviceWork struct {
	CPU, GPU refine.DeviceStats
}

// Solve searches until the budget is exhausted or ctx is done, and in both cases returns
// its best plan. If it fails during the search, it returns that plan with the error.
// A method other than Hybrid and Refine has no plan until it decodes a tour:
// if it stops before that, the error is a *NoTourError.
// Settings that are invalid, or incompatible with the problem, give a *SettingError.
func Solve(ctx context.Context, problem *cvrp.Problem, settings Settings) (Result, error) {
	if err := Check(problem, settings); err != nil {
		return Result{}, err
	}
	s := newSearch(problem, settings.withDefaults().withProblemDefaults(problem))
	if s.Resume != nil {
		s.Start = s.Start.Add(-s.Resume.Elapsed)
		s.result.Iteration = s.Resume.Iteration
		s.result.Samples = s.Resume.Samples
		s.updateIncumbent(s.Resume.Plan)
	}
	if s.TimeLimit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, s.Start.Add(s.TimeLimit), ErrTimeLimit)
		defer cancel()
	}
	err := runWithRecover(ctx, s.run)
	err = errors.Join(err, s.fatalErr)
	s.result.Elapsed = time.Since(s.Start)
	if s.hasOnlyRandomPlan() {
		s.result.Plan, s.result.Score = nil, cvrp.Score{}
		if err == nil {
			err = s.newNoTourError(ctx)
		}
	}
	return s.result, err
}

func (s *search) run(ctx context.Context) error {
	switch s.Method {
	case Hybrid:
		return s.runRefinement(ctx, (*refinement).runWithPolicy)
	case Refine:
		return s.runRefinement(ctx, (*refinement).runWithoutPolicy)
	case Classic:
		return s.runDecoding(ctx, s.newClassicAlgorithm)
	case Efficient:
		return s.runDecoding(ctx, s.newEfficientAlgorithm)
	case Sample:
		return s.runDecoding(ctx, s.newSampleAlgorithm)
	default:
		return s.runDecoding(ctx, s.newBeamAlgorithm)
	}
}

// runWithRecover converts a panic in method to an error, so that a failure in one solve doesn't crash a server.
func runWithRecover(ctx context.Context, method func(context.Context) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return method(ctx)
}

// Check returns the *SettingError that Solve would, without running or allocating a search.
func Check(problem *cvrp.Problem, settings Settings) error {
	if err := settings.Validate(); err != nil {
		return err
	}
	settings = settings.withDefaults()
	unsupported := listUnsupportedFeatures(problem, settings.Method)
	if settings.isDecodingMethod() {
		unsupported = cmp.Or(unsupported, findUnsupportedConstraint(problem))
	}
	switch {
	case unsupported != "":
		return setting.Errorf("method", "%s does not support %s: use hybrid or refine", settings.Method, unsupported)
	case !settings.isDecodingMethod() && settings.Model != nil && findWarmStartRestriction(problem) != "":
		return setting.Errorf("model", "hybrid can't use a model with %s: omit the model", findWarmStartRestriction(problem))
	}
	return checkMemory(problem, settings)
}

// ErrTimeLimit is the cancellation cause that makes a search report TimeLimit.
var ErrTimeLimit = errors.New("time limit")

// A search is the state common to all methods: the budget, the incumbent and progress reporting.
type search struct {
	Settings
	problem               *cvrp.Problem
	sampler               *model.FusedSampler // of a decoding method; nil for the tensor rollout
	result                Result
	hasServableStop       bool
	hasUnreportedProgress bool  // result has changed since the last call of Observe
	fatalErr              error // ends the search: a plan was infeasible, or a required GPU is absent
}

func newSearch(problem *cvrp.Problem, settings Settings) *search {
	s := &search{Settings: settings, problem: problem}
	s.result.Run = Run{
		Method: s.Method, Policy: s.Policy, Seed: *s.Seed, Threads: s.Threads,
		TimeLimit: s.TimeLimit, Iterations: s.Iterations,
	}
	if s.Model != nil {
		s.result.Run.Model = s.Model.Name
	}
	for stop := 1; stop < problem.NodeCount(); stop++ {
		s.hasServableStop = s.hasServableStop || !problem.IsDepot(stop) && !problem.IsUnservable(stop)
	}
	if batchCount := (s.Samples-1)/s.Batch + 1; s.Samples > 0 && (s.Iterations == 0 || batchCount < s.Iterations) {
		s.result.Run.Iterations = batchCount
	}
	return s
}

// shouldContinue reports whether to run another iteration. If so, it passes any unreported
// progress to Observe; if not, it records the stop reason.
func (s *search) shouldContinue(ctx context.Context) bool {
	if s.result.Reason == "" {
		s.result.Reason = s.getStopReason(ctx)
	}
	if s.result.Reason != "" || s.fatalErr != nil {
		return false
	}
	if s.Observe != nil && s.hasUnreportedProgress {
		s.hasUnreportedProgress = false
		s.result.Elapsed = time.Since(s.Start)
		s.Observe(s.result.Progress)
	}
	return true
}

func (s *search) getStopReason(ctx context.Context) Reason {
	switch {
	case !s.hasServableStop:
		return NothingToDo
	case s.Iterations > 0 && s.result.Iteration >= s.Iterations:
		return Iterations
	case s.Samples > 0 && s.result.Samples >= s.Samples:
		return Samples
	case ctx.Err() == nil:
		return ""
	case errors.Is(context.Cause(ctx), ErrTimeLimit):
		return TimeLimit
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return Deadline
	default:
		return Cancelled
	}
}

// getBudgetFraction returns the fraction of the budget that is used. With an iteration limit, it ignores the clock.
func (s *search) getBudgetFraction() float64 {
	if iterations := s.result.Run.Iterations; iterations > 0 {
		return float64(s.result.Iteration) / float64(iterations)
	}
	return min(1, time.Since(s.Start).Seconds()/s.TimeLimit.Seconds())
}

// updateIncumbent validates plan, and stores it if there is no incumbent or it has a better score.
func (s *search) updateIncumbent(plan cvrp.Plan) {
	if violations := s.problem.Violations(plan); violations != nil {
		s.fatalErr = fmt.Errorf("the search produced an infeasible plan: %w", violations[0])
	} else if score := s.problem.Score(plan); s.result.Plan == nil || score.Compare(s.result.Score) < 0 {
		s.result.Plan = append(cvrp.Plan{}, s.problem.RenumberRoutes(plan)...)
		s.result.Score = score
	}
}

// recordIteration records a finished iteration.
func (s *search) recordIteration(sampleCount int, stats BatchStats) {
	s.result.Iteration++
	s.result.Samples += sampleCount
	s.result.Batch = stats
	s.hasUnreportedProgress = true
}
