package refine

import (
	"context"
	"slices"

	"github.com/activeroute/activeroute/internal/simt"
	"github.com/activeroute/activeroute/refine/internal/instance"
	"github.com/activeroute/activeroute/refine/internal/parallel"
	"github.com/activeroute/activeroute/refine/kernel"
)

// A task is a kernel.Task that refers to individuals and routes on the host. A backend fills in its slots and ranges.
type task struct {
	kernel.Task
	config              *taskConfig
	parent, donor       *individual
	routeIndexes        []int32 // nil for all of the parent's routes
	stopCount           int     // in those routes
	unassigned, skipped []int32
}

func (t *task) countRoutes() int {
	if t.routeIndexes == nil {
		return len(t.parent.Routes)
	}
	return len(t.routeIndexes)
}

// A result is a kernel.Result with its offspring decoded. Each is nil if the task has none.
type result struct {
	kernel.Result
	parent      *individual
	best, final *change
	// improvements is the independent parts of best that lower the cost. A SectorTask has none.
	improvements []*change
}

// A batch is tasks and how to run them: see kernel.Batch.
type batch struct {
	tasks                                              []task
	workerCount, workBudget, maxOverrun, requiredCount int
	// outputCount is how many offspring of the largest size a worker can output.
	outputCount int
}

// A backend runs batches on CPU threads, or on a Device. The population stays in its memory between batches.
type backend struct {
	instance *instance.Instance
	memory   deviceMemory
	batch    kernel.Batch  // in that memory
	slots    []*individual // the content of each slot of its population

	// Buffers on the host.
	flat    kernel.Individual
	tasks   []kernel.Task
	indexes []int32
	results []kernel.Result
	output  []int32
}

// newBackend returns a backend on a device, or on the CPU if that is nil.
func newBackend(c *Calibration, device Device, features kernel.Features, penalties []kernel.Penalty) *backend {
	b := &backend{instance: c.Instance, memory: deviceMemory{device: device}}
	b.batch = kernel.Batch{Instance: mirrorInstance(&b.memory, c.Instance.Kernel), Params: c.Kernel}
	b.batch.Instance.Features = features
	b.setPenalties(penalties)
	return b
}

// setPenalties gives each worker a penalty. A batch may have no more workers than that.
func (b *backend) setPenalties(penalties []kernel.Penalty) {
	b.batch.Penalties = mirror(&b.memory, b.batch.Penalties, slices.Clone(penalties))
}

// run returns a result for each task. On the CPU, the tasks end early if ctx does, and there is no error.
func (b *backend) run(ctx context.Context, work batch) ([]result, error) {
	b.prepare(work)
	m, results := &b.memory, make([]result, len(work.tasks))
	if m.device == nil {
		flag, stop := parallel.WatchContext(ctx)
		defer stop()
		b.batch.CancelFlag, b.results, b.output = flag, b.batch.Results, b.batch.Output
		parallel.Run(work.workerCount, func(worker int) {
			kernel.RunWorker(int32(worker), b.batch, simt.NewSharedMemory(kernel.SharedBytes))
			b.decodeResults(work, worker, results)
		})
		return results, nil
	}
	if m.err == nil {
		launch := simt.Launch[kernel.Batch]{Params: b.batch, TaskCount: work.workerCount, SharedBytes: kernel.SharedBytes}
		m.err = m.device.Run(launch)
	}
	b.results = download(m, b.results, b.batch.Results)
	b.output = download(m, b.output, b.batch.Output)
	if m.err != nil {
		return nil, m.err
	}
	for worker := range work.workerCount {
		b.decodeResults(work, worker, results)
	}
	return results, nil
}

// computeLayout returns the memory that each worker needs for tasks, and the length of the largest offspring.
func computeLayout(in *instance.Instance, tasks []task) (layout kernel.Layout, outputLength int) {
	layout = in.Kernel.NewLayout(0, 0)
	for i := range tasks {
		t := &tasks[i]
		stopLinkCount, routeCount := in.StopCount, max(int(t.MaxUsedRoutes), t.countRoutes())
		if t.HashBits > 0 {
			stopLinkCount = 1 << t.HashBits
		}
		if t.donor != nil {
			routeCount = max(routeCount, len(t.donor.Routes))
		}
		layout.StopLinkCount = max(layout.StopLinkCount, stopLinkCount)
		layout.RouteCount = max(layout.RouteCount, int32(routeCount)+1)
		stopCount := t.stopCount + len(t.skipped)
		if t.HashBits == 0 && t.countRoutes() == len(t.parent.Routes) { // It may serve any optional stop.
			stopCount = int(in.StopCount)
		}
		outputLength = max(outputLength, stopCount+kernel.OutputHeaderLength*routeCount)
	}
	return layout, outputLength
}

// prepare puts a batch in the backend's memory.
func (b *backend) prepare(work batch) {
	m, k := &b.memory, &b.batch
	layout, outputLength := computeLayout(b.instance, work.tasks)
	slots := b.storeIndividuals(work.tasks)
	// The indexes begin with 0, 1, 2 and so on, which serve every task that has all of its parent's routes.
	b.tasks, b.indexes = b.tasks[:0], b.indexes[:0]
	for index := range layout.RouteCount {
		b.indexes = append(b.indexes, index)
	}
	addRange := func(indexes []int32) kernel.Range {
		start := len(b.indexes)
		b.indexes = append(b.indexes, indexes...)
		return kernel.Range{Start: int32(start), End: int32(len(b.indexes))}
	}
	for i := range work.tasks {
		t := &work.tasks[i]
		t.Parent, t.Donor = slots[t.parent], slots[t.donor]
		t.Routes, t.UnassignedStops = addRange(t.routeIndexes), addRange(t.unassigned)
		t.SkippedStops = addRange(t.skipped)
		if t.routeIndexes == nil {
			t.Routes = kernel.Range{End: int32(len(t.parent.Routes))}
		}
		b.tasks = append(b.tasks, t.Task)
	}
	k.Tasks, k.Indexes = mirror(m, k.Tasks, b.tasks), mirror(m, k.Indexes, b.indexes)
	k.Results = resize(m, k.Results, len(b.tasks))
	k.WorkerCount, k.WorkBudget, k.MaxOverrun = int32(work.workerCount), int32(work.workBudget), int32(work.maxOverrun)
	k.RequiredCount, k.OutputLength = int32(work.requiredCount), int32(outputLength*work.outputCount)
	k.Output = resize(m, k.Output, work.workerCount*int(k.OutputLength))
	k.Workspace = resizeWorkspace(m, k.Workspace, layout, work.workerCount)
}

// storeIndividuals returns a slot for each parent and donor of tasks. It copies only those that have none yet.
func (b *backend) storeIndividuals(tasks []task) map[*individual]int32 {
	var needed []*individual
	slots := map[*individual]int32{nil: kernel.None}
	for i := range tasks {
		for _, x := range [...]*individual{tasks[i].parent, tasks[i].donor} {
			if _, isListed := slots[x]; !isListed {
				slots[x] = kernel.None
				needed = append(needed, x)
			}
		}
	}
	m, k, stride := &b.memory, &b.batch, int(b.instance.StopCount)
	if len(needed) > len(b.slots) {
		b.slots = make([]*individual, len(needed))
		k.Stops, k.Routes = resize(m, k.Stops, len(needed)*stride), resize(m, k.Routes, len(needed)*stride)
	}
	for slot, x := range b.slots {
		if _, isNeeded := slots[x]; isNeeded && x != nil {
			slots[x] = int32(slot)
		} else {
			b.slots[slot] = nil
		}
	}
	routeCounts := make([]int32, len(b.slots))
	for _, x := range needed {
		if slots[x] == kernel.None {
			slot := slices.Index(b.slots, nil)
			slots[x], b.slots[slot] = int32(slot), x
			b.flat = x.Flatten(b.flat)
			upload(m, k.Stops, slot*stride, b.flat.Stops)
			upload(m, k.Routes, slot*stride, b.flat.Routes)
		}
		routeCounts[slots[x]] = int32(len(x.Routes))
	}
	k.RouteCounts = mirror(m, k.RouteCounts, routeCounts)
	return slots
}

// decodeResults fills in the results of one worker's tasks.
func (b *backend) decodeResults(work batch, worker int, results []result) {
	output := b.output[worker*int(b.batch.OutputLength):]
	for i := worker; i < len(results); i += work.workerCount {
		r := &results[i]
		r.Result, r.parent = b.results[i], work.tasks[i].parent
		decode := func(offspring kernel.Offspring) *change {
			if offspring.CostDelta == kernel.InfiniteCost {
				return nil
			}
			return decodeChange(b.instance, r.parent, output[offspring.Output.Start:offspring.Output.End])
		}
		r.best, r.final = decode(r.Best), decode(r.Final)
		if r.best != nil && work.tasks[i].Kind != kernel.SectorTask {
			parts := r.best.decompose(b.instance, r.parent)
			r.improvements = slices.DeleteFunc(parts, func(c *change) bool { return c.costDelta >= 0 })
		}
	}
}
