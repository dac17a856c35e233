// Package bench benchmarks solvers against best-known costs.
package bench

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/activeroute/activeroute/internal/wire"
)

// Options defines a benchmark: the Cartesian product of instances, Solvers, Budgets and Seeds.
type Options struct {
	Paths         []string // VRPLIB files, or directories that contain them
	BestKnownPath string   // a CSV file; "" searches each instance's ancestor directories for best-known.csv
	SplitDelivery bool     // plans may split deliveries
	// PeerTimeTolerance is how far a peer's plan may exceed a window or a limit on duration, since a peer may round times.
	PeerTimeTolerance float64
	Solvers           []Solver
	Budgets           []Budget
	Seeds             []int
	Concurrency       int // the maximum number of concurrent runs
	OutputDirectory   string
	Progress          io.Writer
}

type benchmarkRun struct {
	runKey
	input          instance
	runner         Solver
	instanceBudget Budget // the total budget for input
}

// estimateSeconds approximates the run's duration, for the remaining time in the progress output.
func (r benchmarkRun) estimateSeconds() float64 {
	const secondsPerSampledArc = 2e-7
	nodeCount := float64(r.input.problem.NodeCount())
	return r.instanceBudget.timeLimit.Seconds() +
		secondsPerSampledArc*float64(r.instanceBudget.sampleCount)*nodeCount*nodeCount
}

// Run executes the runs that are missing from o.OutputDirectory, and returns a Markdown report of all
// requested runs. A failed run is not recorded, so the next call retries it.
func Run(ctx context.Context, o Options) (report string, err error) {
	instances, err := o.findInstances()
	if err != nil {
		return "", err
	}
	runs, err := o.listRuns(instances)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(o.OutputDirectory, 0o777); err != nil {
		return "", wire.InvalidArgumentf("--output: %v", err)
	}
	lock := flock.New(o.OutputDirectory, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if locked, err := lock.TryLock(); err != nil || !locked {
		return "", fmt.Errorf("output directory %s is locked by another bench process", o.OutputDirectory)
	}
	s := session{Options: o, resultsPath: filepath.Join(o.OutputDirectory, "results.csv")}
	s.results, err = readResults(s.resultsPath)
	if err != nil {
		return "", err
	}
	if err := s.runAll(ctx, runs); err != nil {
		return "", err
	}
	report, err = writeReport(o.OutputDirectory, runs, s.results)
	if err != nil {
		return "", err
	}
	switch {
	case ctx.Err() != nil:
		err = fmt.Errorf("interrupted: rerun the same command to resume")
	case s.failureCount > 0:
		err = fmt.Errorf("%d runs failed", s.failureCount)
	}
	return report, err
}

// listRuns iterates over solvers in the innermost loop, so that compared runs have similar system load.
func (o Options) listRuns(instances []instance) (runs []benchmarkRun, err error) {
	seen := map[runKey]bool{}
	for _, budget := range o.Budgets {
		for _, solver := range o.Solvers {
			if budget.sampleCount > 0 && !solver.isBuiltin {
				return nil, wire.InvalidArgumentf(
					"--budget: %s specifies no time limit, which peer %s requires", budget, solver.Name)
			}
		}
		for _, seed := range o.Seeds {
			for _, input := range instances {
				for _, solver := range o.Solvers {
					key := runKey{instance: input.Label, solver: solver.Name, budget: budget.String(), seed: seed}
					if seen[key] {
						return nil, wire.InvalidArgumentf(
							"duplicate run: solver %s, budget %s, seed %d; name a peer as NAME=COMMAND",
							solver.Name, budget, seed)
					}
					seen[key] = true
					runs = append(runs, benchmarkRun{
						runKey: key, input: input, runner: solver, instanceBudget: budget.resolveFor(input),
					})
				}
			}
		}
	}
	return runs, nil
}

type session struct {
	Options
	resultsPath  string
	mutex        sync.Mutex
	results      []runResult
	failureCount int
}

func (s *session) runAll(ctx context.Context, runs []benchmarkRun) error {
	completed := indexByKey(s.results)
	pending := slices.DeleteFunc(slices.Clone(runs), func(r benchmarkRun) bool {
		_, found := completed[r.runKey]
		return found
	})
	start := time.Now()
	finishedCount := len(runs) - len(pending)
	var finishedWork, totalWork float64
	for _, r := range pending {
		totalWork += r.estimateSeconds()
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.Concurrency)
	for _, r := range pending {
		group.Go(func() error {
			cost, elapsed, err := r.runner.solve(ctx, r.input, r.instanceBudget, r.seed)
			// The solver also receives SIGINT, and may exit with an early result before ctx is cancelled.
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(20 * time.Millisecond):
			}
			s.mutex.Lock()
			defer s.mutex.Unlock()
			finishedCount++
			finishedWork += r.estimateSeconds()
			remaining := time.Duration(float64(time.Since(start)) * max(0, totalWork/finishedWork-1)).Round(time.Second)
			fmt.Fprintf(s.Progress, "[%d/%d, %v left] %s, %s, %s, seed %d: ",
				finishedCount, len(runs), remaining, r.instance, r.solver, r.budget, r.seed)
			if err != nil {
				s.failureCount++
				fmt.Fprintln(s.Progress, "failed:", err)
				return nil
			}
			result := runResult{
				runKey: r.runKey, stopCount: r.input.problem.StopCount(),
				seconds: elapsed.Seconds(), cost: cost, bestKnown: r.input.BestKnown,
			}
			fmt.Fprintf(s.Progress, "%.3f%% in %.1f s\n", result.gapPercent(), result.seconds)
			s.results = append(s.results, result)
			return writeResults(s.resultsPath, s.results)
		})
	}
	return group.Wait()
}

func indexByKey(results []runResult) map[runKey]runResult {
	index := map[runKey]runResult{}
	for _, r := range results {
		index[r.runKey] = r
	}
	return index
}
