package kernel

import "github.com/activeroute/activeroute/internal/simt"

// A worker runs its tasks one after another.
type worker struct {
	annealer Annealer
	progress progress `simt:"shared"`
}

type progress struct {
	workerIndex, taskIndex, work, outputEnd int32
	stage, stageMoves                       int32
	draw, bestDraw                          int32 // of a crossover
	temperature, bestGap                    int64
}

// RunWorker is the kernel: it runs one worker's tasks of a batch. It needs SharedBytes of shared memory.
func RunWorker(index int32, batch Batch, shared *simt.SharedMemory) {
	batch.Instance.specialize()
	var w worker
	w.annealer.Initialize(&batch, index, shared)
	p := &w.progress
	*p = progress{workerIndex: index, taskIndex: index}
	for ; p.taskIndex < int32(len(batch.Tasks)); p.taskIndex += batch.WorkerCount {
		none := Offspring{CostDelta: InfiniteCost}
		batch.Results[p.taskIndex] = Result{Best: none, Final: none}
		if (p.work < batch.WorkBudget || p.taskIndex < batch.RequiredCount) && !simt.IsCancelled(batch.CancelFlag) {
			if w.startTask(&batch) {
				w.runStages(&batch)
				w.finishTask(&batch)
			}
			p.work += batch.Results[p.taskIndex].Work
		}
	}
}

func (b *Batch) getIndividual(slot int32) Individual {
	start := slot * b.Instance.StopCount
	return Individual{Stops: b.Stops[start:], Routes: b.Routes[start : start+b.RouteCounts[slot]]}
}

func (b *Batch) getRegion(task *Task) Region {
	return Region{
		Parent: b.getIndividual(task.Parent), RouteIndexes: b.Indexes[task.Routes.Start:task.Routes.End],
		SkippedStops: b.Indexes[task.SkippedStops.Start:task.SkippedStops.End],
		HashBits:     task.HashBits, ShareIndex: task.ShareIndex, ShareCount: task.ShareCount,
	}
}

// A task's overhead, as an estimate: a move takes as long as loading or drawing a crossover of so many links.
const loadedLinksPerMove, crossedLinksPerMove = 100, 150

// startTask loads the current task's region, crosses it if it has a donor, and selects the focus.
// It returns false if the crossover gave no solution.
func (w *worker) startTask(batch *Batch) bool {
	a := &w.annealer
	s := &a.Solution
	p := &w.progress
	task := &batch.Tasks[p.taskIndex]
	region := batch.getRegion(task)
	s.Load(&region)
	a.Mix = task.Mix
	batch.Results[p.taskIndex].Work = 1 + s.GetLinkCount()/loadedLinksPerMove
	a.FocusCount, a.unassignedCount, a.fixedCostWaiver, a.forcedCount = 0, 0, 0, 0
	p.stageMoves = task.MoveCount
	if task.Kind != CrossoverTask {
		s.updateBest()
		a.selectFocus(task, batch.Indexes[task.UnassignedStops.Start:task.UnassignedStops.End])
		return true
	}
	exists := w.sampleBestCrossover(batch)
	p.stageMoves = min(p.stageMoves*a.FocusCount, a.Params.MaxCrossoverMoves)
	return exists
}

func (a *Annealer) selectFocus(task *Task, unassignedStops []int32) {
	s := &a.Solution
	if task.Kind == NeighborhoodTask {
		neighbors := s.Instance.GetNeighbors(task.Center)
		for i := range 1 + min(task.Size, int32(len(neighbors))) {
			stop := task.Center
			if i > 0 {
				stop = neighbors[i-1].Stop
			}
			if link := s.FindLink(stop); s.Links[link].Route != UnassignedRoute || s.isSkipped(link) {
				a.addToFocus(link)
			}
		}
		return
	}
	for link := range s.stopLinkCount { // In this order, consecutive moves are near each other in memory.
		if s.Links[link].Route != UnassignedRoute || s.isSkipped(link) {
			a.addToFocus(link)
		}
	}
	if s.Instance.Has(Unassigned) {
		a.SetUnassigned(unassignedStops)
		for i := range a.unassignedCount {
			a.addToFocus(a.unassigned[i])
		}
	}
}

// runStages anneals at falling temperatures.
func (w *worker) runStages(batch *Batch) {
	a := &w.annealer
	p := &w.progress
	w.configureAnnealer(batch)
	for p.stage = 0; p.stage < StageCount; p.stage++ {
		moveCount := a.Anneal(p.stageMoves, p.temperature)
		batch.Results[p.taskIndex].MoveCount += moveCount
		task := &batch.Tasks[p.taskIndex]
		if task.Kind == SectorTask || a.Solution.CostDelta > task.CutoffCost/int64(p.stage+2) {
			return
		}
		p.temperature = p.temperature * int64(task.CoolingFactor) / FixedOne
	}
}

func (w *worker) configureAnnealer(batch *Batch) {
	a := &w.annealer
	p := &w.progress
	task := &batch.Tasks[p.taskIndex]
	a.Random.State, a.AllowedViolations, a.Solution.MaxUsedRoutes = task.Seed, task.AllowedViolations, task.MaxUsedRoutes
	a.Penalty = batch.Penalties[p.workerIndex]
	if task.HasHardPenalty {
		a.Penalty = NewHardPenalty()
	} else if task.WeightFactor > 0 && a.Penalty.IsAdaptive {
		a.Penalty.Weight = max(1, min(a.Penalty.Weight*int64(task.WeightFactor)/FixedOne, MaxWeight))
	}
	p.temperature = task.Temperature
	if batch.MaxOverrun > 0 && p.taskIndex >= batch.RequiredCount {
		p.stageMoves = min(p.stageMoves, batch.WorkBudget+batch.MaxOverrun-p.work)
	}
	if task.Kind != SectorTask {
		p.stageMoves = (p.stageMoves + StageCount - 1) / StageCount
	}
}

// finishTask outputs the best solution, and for a SectorTask the final one too.
func (w *worker) finishTask(batch *Batch) {
	a := &w.annealer
	s := &a.Solution
	p := &w.progress
	task := &batch.Tasks[p.taskIndex]
	result := &batch.Results[p.taskIndex]
	result.Work += result.MoveCount
	result.ViolationCount, result.PenaltyWeight = s.ViolationCount, a.Penalty.Weight
	if !task.HasHardPenalty && task.WeightFactor == 0 {
		batch.Penalties[p.workerIndex] = a.Penalty
	}
	region := batch.getRegion(task)
	output := batch.Output[int64(p.workerIndex)*int64(batch.OutputLength):][:batch.OutputLength]
	for isFinal := false; ; isFinal = true {
		if isFinal || s.best.costDelta < task.MaxCostDelta {
			end := s.writeChanges(&region, a.routeKeys, output, p.outputEnd)
			offspring := Offspring{CostDelta: s.best.costDelta, Output: Range{Start: p.outputEnd, End: end}}
			if end != None && isFinal {
				result.Final = offspring
			} else if end != None {
				result.Best = offspring
			}
			p.outputEnd = max(p.outputEnd, end)
		}
		if isFinal || task.Kind != SectorTask {
			return
		}
		s.TakeSnapshot()
	}
}
