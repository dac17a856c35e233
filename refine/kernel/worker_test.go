package kernel_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/activeroute/activeroute/internal/simt"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/refine/kernel"
	"github.com/activeroute/activeroute/refine/refinetest"
)

// sampleBatch returns a batch with two tasks of each kind, each of about moveCount moves. The same seed gives an equal
// batch in other memory.
func (f *fixture) sampleBatch(seed, workerCount int, moveCount int32) kernel.Batch {
	random, batch := testkit.NewRandom(seed), f.newBatch(workerCount)
	stride := f.instance.StopCount
	batch.Stops, batch.Routes = make([]int32, 2*stride), make([]kernel.RouteSpan, 2*stride)
	for slot, x := range []kernel.Individual{f.parent, f.sampleDonor(random)} {
		copy(batch.Stops[int32(slot)*stride:], x.Stops)
		copy(batch.Routes[int32(slot)*stride:], x.Routes)
		batch.RouteCounts = append(batch.RouteCounts, int32(len(x.Routes)))
	}
	batch.Params.MaxCrossoverMoves = moveCount
	for index := range 6 {
		task := f.sampleTask(random, &batch, kernel.TaskKind(index%3))
		task.MoveCount, task.HasHardPenalty = moveCount, random.IntN(4) == 0
		batch.Tasks = append(batch.Tasks, task)
	}
	batch.Results, batch.RequiredCount = make([]kernel.Result, len(batch.Tasks)), int32(len(batch.Tasks))
	batch.OutputLength = 2 * int32(len(batch.Tasks)) * (stride + kernel.OutputHeaderLength*f.maxRouteCount)
	batch.Output = make([]int32, workerCount*int(batch.OutputLength))
	return batch
}

func (f *fixture) sampleTask(random *rand.Rand, batch *kernel.Batch, kind kernel.TaskKind) kernel.Task {
	addRange := func(indexes []int32) kernel.Range {
		batch.Indexes = append(batch.Indexes, indexes...)
		return kernel.Range{Start: int32(len(batch.Indexes) - len(indexes)), End: int32(len(batch.Indexes))}
	}
	task := kernel.Task{
		Mix: f.params.Mix, Kind: kind, Seed: random.Uint32(), Donor: 1, Size: 1 + random.Int32N(20), MaxSize: 20, MaxDraws: 6,
		Temperature: f.meanArcCost, CoolingFactor: kernel.FixedOne * 3 / 4,
		CutoffCost: 30 * f.meanArcCost, MaxCostDelta: kernel.InfiniteCost,
	}
	region := f.getWholeRegion()
	if kind == kernel.NeighborhoodTask {
		region = f.sampleHashedRegion(random)
	}
	if f.instance.Has(kernel.HashedRegions) {
		task.HashBits = region.HashBits
	}
	if kind == kernel.SectorTask && f.instance.Has(kernel.Unassigned) {
		task.UnassignedStops = addRange(f.findUnassigned())
	}
	task.Routes, task.Center = addRange(region.RouteIndexes), getStops(f.parent, region.RouteIndexes[0])[0]
	task.MaxUsedRoutes = f.maxRouteCount - int32(len(f.parent.Routes)-len(region.RouteIndexes))
	return task
}

func newLaunch(batch kernel.Batch) simt.Launch[kernel.Batch] {
	return simt.Launch[kernel.Batch]{Params: batch, TaskCount: int(batch.WorkerCount), SharedBytes: kernel.SharedBytes}
}

// decodeOffspring applies the output of task taskIndex to the parent.
func (f *fixture) decodeOffspring(batch kernel.Batch, taskIndex int32, span kernel.Range) (x kernel.Individual) {
	isReplaced := map[int32]bool{}
	for output := batch.Output[taskIndex%batch.WorkerCount*batch.OutputLength:][span.Start:span.End]; len(output) > 0; {
		end := kernel.OutputHeaderLength + output[kernel.OutputSize]
		isReplaced[output[kernel.OutputReplacedRoute]] = true
		appendRoute(&x, output[kernel.OutputVehicle], output[kernel.OutputHeaderLength:end])
		output = output[end:]
	}
	for index, route := range f.parent.Routes {
		if !isReplaced[int32(index)] {
			appendRoute(&x, route.Vehicle, getStops(f.parent, int32(index)))
		}
	}
	return x
}

func (f *fixture) checkOffspring(x kernel.Individual, costDelta int64, isFeasible bool) error {
	parentCost, _ := f.evaluate(f.parent)
	cost, violatedCount := f.evaluate(x)
	switch {
	case cost-parentCost != costDelta:
		return fmt.Errorf("CostDelta is %d, expected %d", costDelta, cost-parentCost)
	case (violatedCount == 0) != isFeasible:
		return fmt.Errorf("%d routes exceed a limit, but isFeasible is %v", violatedCount, isFeasible)
	case len(x.Routes) > int(f.maxRouteCount):
		return fmt.Errorf("%d routes, expected at most %d", len(x.Routes), f.maxRouteCount)
	case len(slices.Compact(sortStops(x))) != len(x.Stops):
		return fmt.Errorf("%v repeats a stop", x)
	case !slices.Equal(listPriorities(f, x), listPriorities(f, f.parent)):
		return fmt.Errorf("%v does not have the priorities of its parent", x)
	}
	return nil
}

func TestTaskOutputsMatchTheirResults(t *testing.T) {
	random, improvedKinds := testkit.NewRandom(1), map[kernel.TaskKind]bool{}
	for trial := range 120 {
		f := newRandomFixture(random, trial)
		if len(f.parent.Routes) == 0 {
			continue
		}
		batch := f.sampleBatch(trial, 1+trial%3, 200)
		newLaunch(batch).Run(kernel.RunWorker)
		for index, result := range batch.Results {
			kind := batch.Tasks[index].Kind
			if (result.Final.CostDelta != kernel.InfiniteCost) != (kind == kernel.SectorTask) {
				t.Fatalf("trial %d: a task of kind %d has the final solution %+v", trial, kind, result.Final)
			}
			for i, offspring := range []kernel.Offspring{result.Best, result.Final} {
				if offspring.CostDelta == kernel.InfiniteCost {
					continue
				}
				x := f.decodeOffspring(batch, int32(index), offspring.Output)
				if err := f.checkOffspring(x, offspring.CostDelta, i == 0 || result.ViolationCount == 0); err != nil {
					t.Fatalf("trial %d, task %d: %v", trial, index, err)
				}
				if offspring.CostDelta < 0 {
					improvedKinds[kind] = true
				}
			}
		}
	}
	if len(improvedKinds) != 3 {
		t.Errorf("only the kinds %v improved a parent", improvedKinds)
	}
}

func TestWorkerSkipsTasksAndOutputsThatExceedItsLimits(t *testing.T) {
	f := newMixFixture(testkit.NewRandom(1), 50, refinetest.WithOpenRoutes)
	for name, c := range map[string]struct {
		configure                func(*kernel.Batch)
		runCount, maxOutputCount int
	}{
		"one required task": {func(b *kernel.Batch) { b.RequiredCount = 1 }, 1, 1},
		"a budget of 1":     {func(b *kernel.Batch) { b.RequiredCount, b.WorkBudget = 0, 1 }, 2, 2},
		"cancelled":         {func(b *kernel.Batch) { b.CancelFlag[0] = 1 }, 0, 0},
		"no output space":   {func(b *kernel.Batch) { b.OutputLength, b.Output = 0, nil }, 6, 0},
	} {
		batch := f.sampleBatch(1, 2, 100)
		c.configure(&batch)
		newLaunch(batch).Run(kernel.RunWorker)
		var runCount, outputCount int
		for _, result := range batch.Results {
			runCount += min(1, int(result.Work))
			outputCount += min(1, int(result.Best.Output.End-result.Best.Output.Start))
		}
		if runCount != c.runCount || outputCount > c.maxOutputCount {
			t.Errorf("%s: %d tasks ran and %d have output, expected %d and at most %d",
				name, runCount, outputCount, c.runCount, c.maxOutputCount)
		}
	}
}

func TestMaxOverrunShortensATask(t *testing.T) {
	batch := newFixture(testkit.GenerateProblem(50, 1)).sampleBatch(1, 1, 1000)
	batch.RequiredCount, batch.WorkBudget, batch.MaxOverrun = 0, 100, 50
	newLaunch(batch).Run(kernel.RunWorker)
	if first, second := batch.Results[0], batch.Results[1]; first.MoveCount != 150 || second.Work != 0 {
		t.Errorf("the results are %+v and %+v, expected 150 moves and a skipped task", first, second)
	}
}
