package doctor

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/model"
	"github.com/activeroute/activeroute/train"
)

// cpuIterationCount keeps the checks short on a CPU, where an iteration takes about 100 times as long.
const cpuIterationCount = 3

func (d doctor) listMethodChecks() (checks []check) {
	type settings = activesearch.Settings
	const classic = activesearch.Classic
	for _, c := range []struct {
		name      string
		stopCount int
		settings  settings
	}{
		{"classic", 30, settings{Method: classic, Iterations: 300}},
		{"classic", 60, settings{Method: classic, Iterations: 300}},
		{"classic", 100, settings{Method: classic, Iterations: 300}},
		{"classic, width 128, 3 layers", 60, settings{Method: classic, Width: 128, Layers: 3, Iterations: 300}},
		{"classic, nazari", 20, settings{Method: classic, Policy: string(model.Nazari), Iterations: 10}},
		{"classic, pointer", 20, settings{Method: classic, Policy: string(model.Pointer), Iterations: 10}},
		{"efficient", 100, settings{Method: activesearch.Efficient, Iterations: 450}},
		{"sample", 100, settings{Method: activesearch.Sample, Iterations: 10}},
		{"greedy", 100, settings{Method: activesearch.Greedy}},
		{"greedy", 1000, settings{Method: activesearch.Greedy}},
		{"beam", 100, settings{Method: activesearch.Beam}},
		{"hybrid", 100, settings{Method: activesearch.Hybrid, Model: model.Builtin(), Iterations: 10}},
		{"refine", 100, settings{Method: activesearch.Refine, Iterations: 3}},
	} {
		name := fmt.Sprintf("%s, %d stops", c.name, c.stopCount)
		checks = append(checks, check{name: name, run: func(ctx context.Context) (string, error) {
			return d.checkMethod(ctx, c.stopCount, c.settings)
		}})
	}
	return checks
}

// solve is solveProblem for a generated problem.
func (d doctor) solve(ctx context.Context, stopCount int, settings activesearch.Settings) (activesearch.Result, error) {
	problem, err := cvrp.Generate(cvrp.GeneratorConfig{StopCount: stopCount})
	if err != nil {
		return activesearch.Result{}, err
	}
	return d.solveProblem(ctx, problem, settings)
}

// solveProblem returns an error unless a search reaches its iteration or time limit with a feasible plan.
func (d doctor) solveProblem(
	ctx context.Context, problem *cvrp.Problem, settings activesearch.Settings,
) (activesearch.Result, error) {
	settings.Device = d.device.String()
	settings.Threads = d.threadCount
	if !d.isGPU() {
		settings.Iterations = min(settings.Iterations, cpuIterationCount)
	}
	result, err := activesearch.Solve(ctx, problem, settings)
	if err != nil {
		return result, err
	}
	if result.Reason != activesearch.Iterations && result.Reason != activesearch.TimeLimit {
		return result, fmt.Errorf("the search stopped with reason %q", result.Reason)
	}
	return result, problem.Check(result.Plan)
}

func (d doctor) checkMethod(ctx context.Context, stopCount int, settings activesearch.Settings) (string, error) {
	var timer iterationTimer
	settings.Observe = func(progress activesearch.Progress) { timer.recordIteration(progress.Elapsed) }
	result, err := d.solve(ctx, stopCount, settings)
	if err != nil {
		return "", err
	}
	timer.recordIteration(result.Elapsed)
	details := fmt.Sprintf("cost %.0f, %d × %.2f ms", result.Cost, result.Iteration, timer.getMedianMilliseconds())
	if result.Run.Sampler != "" {
		details += ", " + result.Run.Sampler + " sampler"
	}
	if result.GraphNodeCount > 0 {
		details += fmt.Sprintf(", graph of %d nodes", result.GraphNodeCount)
	}
	learningMethods := []activesearch.Method{activesearch.Classic, activesearch.Efficient, activesearch.Hybrid}
	if slices.Contains(learningMethods, settings.Method) && !(result.WeightChange > 0) {
		return details, fmt.Errorf("WeightChange is %g, expected a positive value", result.WeightChange)
	}
	return details, checkFallback(result.Run.Advice)
}

// An iterationTimer converts cumulative elapsed times to per-iteration durations.
type iterationTimer struct {
	previous  time.Duration
	durations []time.Duration
}

func (t *iterationTimer) recordIteration(elapsed time.Duration) {
	t.durations = append(t.durations, elapsed-t.previous)
	t.previous = elapsed
}

func (t *iterationTimer) getMedianMilliseconds() float64 {
	slices.Sort(t.durations)
	return 1000 * t.durations[len(t.durations)/2].Seconds()
}

func (d doctor) checkTraining(ctx context.Context) (string, error) {
	directory, err := os.MkdirTemp("", "activeroute-doctor")
	if err != nil {
		return "", fallbackError(fmt.Sprintf("not run: set TMPDIR to a writable directory (%v)", err))
	}
	defer os.RemoveAll(directory)
	settings := train.Settings{
		Recipe: train.DefaultRecipe(), Output: filepath.Join(directory, "model"+model.CheckpointExtension),
		Device: d.device.String(), Threads: d.threadCount,
	}
	settings.Steps, settings.TimeLimit = 300, 0
	settings.MinStops, settings.MaxStops = 48, 50
	settings.Capacity = 40
	settings.SplitShare = 0.25
	if !d.isGPU() {
		settings.Steps = cpuIterationCount
		settings.MinStops, settings.MaxStops = 5, 5
	}
	var timer iterationTimer
	settings.Observe = func(record train.Record) { timer.recordIteration(record.Elapsed) }
	record, err := train.Run(ctx, settings)
	if err != nil || ctx.Err() != nil {
		return "", errors.Join(err, ctx.Err())
	}
	initialCost, finalCost := record.Curve[0].Costs[0], record.Curve[len(record.Curve)-1].Costs[0]
	details := fmt.Sprintf("%d × %.2f ms at %d stops, %d steps replayed as graphs, validation cost from %.3f to %.3f",
		record.Step, timer.getMedianMilliseconds(), settings.MaxStops, record.ReplayedSteps, initialCost, finalCost)
	if d.isGPU() && !(finalCost < initialCost) { // cpuIterationCount steps are too few to reduce the cost reliably.
		return details, errors.New("the validation cost did not decrease")
	}
	return details, checkFallback(record.Advice)
}

// solveReference runs a short search that is deterministic, except for the order of atomic additions.
func (d doctor) solveReference(ctx context.Context) (activesearch.Result, error) {
	return d.solve(ctx, 30, activesearch.Settings{Method: activesearch.Classic, Iterations: 200})
}

func compareResults(actual, expected activesearch.Result) error {
	if !(math.Abs(actual.Batch.MeanCost-expected.Batch.MeanCost) <= 10*tolerance*expected.Batch.MeanCost) {
		return fmt.Errorf("the last mean cost is %g, expected %g", actual.Batch.MeanCost, expected.Batch.MeanCost)
	}
	return checkFallback(actual.Run.Advice)
}

// checkConcurrentSolves compares concurrent solves, each on its own stream, with a single solve.
func (d doctor) checkConcurrentSolves(ctx context.Context) (string, error) {
	const solveCount = 4
	d.threadCount = 1
	expected, err := d.solveReference(ctx)
	if err != nil {
		return "", err
	}
	start := time.Now()
	var group errgroup.Group
	results := make([]activesearch.Result, solveCount)
	for i := range results {
		group.Go(func() (err error) {
			results[i], err = d.solveReference(ctx)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	speedup := solveCount * expected.Elapsed.Seconds() / time.Since(start).Seconds()
	details := fmt.Sprintf("%d concurrent solves have %.1f times the throughput of one", solveCount, speedup)
	for _, result := range results {
		if err := compareResults(result, expected); err != nil {
			return details, err
		}
	}
	return details, nil
}
