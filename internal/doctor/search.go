package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/torch"
)

// A kernelVariant is a problem that needs one mix of the search kernel's features.
type kernelVariant struct {
	name                                          string
	stopCount                                     int
	hasMatrix, hasResources, hasWindows, hasFleet bool
}

// largeStopCount is enough for hashed regions, and for computed distances unless there is a matrix.
const largeStopCount = 2100

// kernelVariants has every mix that a GPU can get for identical vehicles with no windows, and two of the others.
var kernelVariants = []kernelVariant{
	{name: "cost table", stopCount: 100},
	{name: "cost table, resources", stopCount: 100, hasResources: true},
	{name: "computed distances, hashed regions", stopCount: largeStopCount},
	{name: "computed distances, hashed regions, resources", stopCount: largeStopCount, hasResources: true},
	{name: "cost table, hashed regions", stopCount: largeStopCount, hasMatrix: true},
	{name: "cost table, hashed regions, resources", stopCount: largeStopCount, hasMatrix: true, hasResources: true},
	{name: "computed distances, hashed regions, windows", stopCount: largeStopCount, hasWindows: true},
	{name: "cost table, every feature of a fleet", stopCount: 100, hasResources: true, hasWindows: true, hasFleet: true},
}

func (v kernelVariant) generateProblem() (*cvrp.Problem, error) {
	problem, err := cvrp.Generate(cvrp.GeneratorConfig{StopCount: v.stopCount})
	if err != nil {
		return nil, err
	}
	spec, nodeCount := problem.Spec(), problem.NodeCount()
	if v.hasResources { // Every stop is reachable, and the limit binds for the farthest.
		for stop := 1; stop < nodeCount; stop++ {
			spec.MaxDistance = max(spec.MaxDistance, 2.2*problem.Distance(0, stop))
		}
	}
	if v.hasMatrix {
		spec.Matrix = make([]float64, nodeCount*nodeCount)
		for i := range spec.Matrix {
			spec.Matrix[i] = problem.Distance(i/nodeCount, i%nodeCount)
		}
	}
	if v.hasWindows {
		addWindows(&spec, problem)
	}
	if v.hasFleet {
		addFleet(&spec)
	}
	return cvrp.New(spec)
}

// addWindows gives each stop one of four windows, each of which can be reached from the depot.
func addWindows(spec *cvrp.Spec, problem *cvrp.Problem) {
	spec.Speed, spec.Windows = 1, make([][]cvrp.Window, problem.NodeCount())
	for stop := 1; stop < problem.NodeCount(); stop++ {
		width := 2 * problem.Distance(0, stop)
		spec.Windows[stop] = []cvrp.Window{{Start: float64(stop%4) * width, End: float64(stop%4+1) * width}}
	}
}

// addFleet replaces the vehicles with two types, and gives some stops a pickup or a prize.
func addFleet(spec *cvrp.Spec) {
	nodeCount := len(spec.Demands)
	for _, size := range []float64{1, 2} {
		spec.Fleet = append(spec.Fleet, cvrp.Vehicle{
			Name: fmt.Sprint("size ", size), Count: nodeCount, Capacity: []float64{size * spec.Capacity[0]},
			MaxDistance: spec.MaxDistance, DistanceCost: size, DurationCost: 0.1,
		})
	}
	spec.Pickups, spec.Prizes = make([][]float64, nodeCount), make([]float64, nodeCount)
	for stop := 1; stop+1 < nodeCount; stop += 4 {
		spec.Pickups[stop], spec.Prizes[stop+1] = spec.Demands[stop], spec.MaxDistance/20
	}
	spec.Capacity, spec.MaxDistance, spec.Minimize = nil, 0, cvrp.Money
}

// listSearchChecks returns the checks of refinement on a GPU. The first runs all variants, to compile them in parallel.
func (d doctor) listSearchChecks() (checks []check) {
	var once sync.Once
	details, errs := make([]string, len(kernelVariants)), make([]error, len(kernelVariants))
	checkVariants := func(ctx context.Context) {
		var group sync.WaitGroup
		for i, variant := range kernelVariants {
			group.Go(func() { details[i], errs[i] = d.checkKernelVariant(ctx, variant) })
		}
		group.Wait()
	}
	for i, variant := range kernelVariants {
		checks = append(checks, check{name: "search kernel: " + variant.name, run: func(ctx context.Context) (string, error) {
			once.Do(func() { checkVariants(ctx) })
			return details[i], errs[i]
		}})
	}
	return append(checks,
		check{name: "search with and without the GPU, 300 stops", run: d.newSearchComparison(300)},
		check{name: "search with and without the GPU, 1000 stops", run: d.newSearchComparison(1000)})
}

// checkKernelVariant relies on the search's first-use check, which compares each kind of task with the Go kernel.
// Under an iteration limit, the search waits for the compilation.
func (d doctor) checkKernelVariant(ctx context.Context, variant kernelVariant) (string, error) {
	problem, err := variant.generateProblem()
	if err != nil {
		return "", err
	}
	result, err := d.solveProblem(ctx, problem, activesearch.Settings{Method: activesearch.Refine, Iterations: 12})
	if err := cmp.Or(err, checkGPUWork(result)); err != nil {
		return "", err
	}
	return fmt.Sprintf("results identical to Go's; %d stops, %.1f million GPU moves",
		variant.stopCount, float64(result.DeviceWork.GPU.Moves)/1e6), nil
}

func checkGPUWork(result activesearch.Result) error {
	if reason := result.Run.Fallbacks.SearchKernel; reason != "" {
		return errors.New(reason)
	}
	if result.DeviceWork.GPU.Moves == 0 {
		return errors.New("the GPU made no move")
	}
	return nil
}

// newSearchComparison returns a check that solves one problem with and without the GPU, under the same time limit.
func (d doctor) newSearchComparison(stopCount int) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		settings := activesearch.Settings{Method: activesearch.Refine, TimeLimit: 5 * time.Second}
		withGPU, err := d.solve(ctx, stopCount, settings)
		if err := cmp.Or(err, checkGPUWork(withGPU)); err != nil {
			return "", err
		}
		withoutGPU, err := doctor{device: torch.CPU, threadCount: d.threadCount}.solve(ctx, stopCount, settings)
		if err != nil {
			return "", err
		}
		return formatSearchComparison(withGPU, withoutGPU), nil
	}
}

func formatSearchComparison(withGPU, withoutGPU activesearch.Result) string {
	work, microseconds := withGPU.DeviceWork, float64(withGPU.Elapsed.Microseconds())
	return fmt.Sprintf("cost %.0f with and %.0f without (%+.3f%%) in %v; million moves a second: GPU %.1f, "+
		"%d threads %.1f beside it and %.1f alone; the GPU made %d of %d improvements",
		withGPU.Cost, withoutGPU.Cost, 100*(withGPU.Cost/withoutGPU.Cost-1), withGPU.Run.TimeLimit,
		float64(work.GPU.Moves)/microseconds, withGPU.Run.Threads, float64(work.CPU.Moves)/microseconds,
		float64(withoutGPU.DeviceWork.CPU.Moves)/float64(withoutGPU.Elapsed.Microseconds()),
		work.GPU.Improvements, work.GPU.Improvements+work.CPU.Improvements)
}
