package split

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/activeroute/activeroute/refine"
	"github.com/activeroute/activeroute/refine/kernel"
)

// A worker anneals one solution on one thread, by driving a kernel.Annealer from the host.
type worker struct {
	*refine.Calibration
	annealer   *kernel.Annealer
	solution   *solution
	random     *rand.Rand
	unassigned []int32 // stops
	moveCount  int64

	// The stops that the current move removed visits from, and the sum of those visits' amounts.
	removedStops     []int32
	isRemoved        []bool  // [stop]
	remainingDemands []int64 // [stop]

	cover coverSearch
}

// newWorker starts from routes from importPlan.
func newWorker(c *refine.Calibration, routes [][]visit, seed uint64) *worker {
	stopCount := c.Instance.StopCount
	w := &worker{
		Calibration: c, random: rand.New(rand.NewPCG(seed, 0)),
		isRemoved: make([]bool, stopCount), remainingDemands: make([]int64, stopCount),
		cover: coverSearch{routeStamps: make([]int, c.Instance.Problem.MaxRouteCount()+1)},
	}
	w.solution, w.annealer = newSolution(c, routes)
	w.annealer.Random.State, w.annealer.Penalty = w.random.Uint32(), kernel.NewHardPenalty()
	for stop := range stopCount {
		if w.solution.getFirstVisit(stop) == kernel.None {
			w.unassigned = append(w.unassigned, stop)
		}
	}
	return w
}

// cancelCheckInterval is in moves.
const cancelCheckInterval = 64

// anneal makes moves at a temperature, each around a random stop.
func (w *worker) anneal(ctx context.Context, moveCount int, temperature int64) {
	random := &w.annealer.Random
	for move := range moveCount {
		if move%cancelCheckInterval == 0 && ctx.Err() != nil {
			return
		}
		stop := random.IntN(w.Instance.StopCount)
		threshold := random.SampleThreshold(temperature)
		if len(w.unassigned) > 0 && random.Bernoulli(w.Kernel.Ruin.SwapProbability) {
			w.swapUnassigned(stop, threshold)
		} else {
			w.commitOrRollback(w.ruinAndRecreate(stop, threshold))
		}
		w.moveCount++
	}
}

// ruinAndRecreate reports whether the move passes the acceptance rule.
func (w *worker) ruinAndRecreate(center int32, threshold int64) bool {
	w.ruin(center, w.random.Float64() < w.Split.RemoveAllProbability)
	// Where a removal adds to the cost, as by a forbidden arc, an insertion may take that back.
	move := &w.solution.Move
	maxCostDelta := max(threshold, move.CostDelta) + w.ToCost(w.Split.MaxRecoveredCost)
	for _, stop := range w.sortRemovedStops() {
		if !w.insertDemand(stop, w.remainingDemands[stop], maxCostDelta-move.CostDelta) {
			return false
		}
	}
	return w.annealer.IsAccepted(threshold)
}

// ruin removes strings of visits near a stop, and pools their amounts by stop.
// If removesAll, those stops also lose their other visits, unless they have over MaxVisits.
func (w *worker) ruin(center int32, removesAll bool) {
	s, a := w.solution, w.annealer
	a.Ruin(w.sampleVisit(center))
	for _, link := range a.Removed[:a.RemovedCount] {
		stop := s.Links[link].Node
		w.remainingDemands[stop] += s.releaseVisit(link, s.GetCommittedRoute(link))
		if !w.isRemoved[stop] {
			w.isRemoved[stop] = true
			w.removedStops = append(w.removedStops, stop)
		}
	}
	if !removesAll {
		return
	}
	for _, stop := range w.removedStops {
		if s.countVisits(stop, w.Split.MaxVisits+1) <= w.Split.MaxVisits {
			w.removeStop(stop)
		}
	}
}

// sampleVisit returns a random visit to a stop, or its own link if it has none.
func (w *worker) sampleVisit(stop int32) int32 {
	s := w.solution
	visitCount := s.countVisits(stop, math.MaxInt)
	if visitCount == 0 {
		return stop
	}
	link := s.getFirstVisit(stop)
	for range w.annealer.Random.IntN(int32(visitCount)) {
		link = s.nextVisits[link]
	}
	return link
}

// removeStop removes the other visits to one of removedStops.
func (w *worker) removeStop(stop int32) {
	for s := w.solution; s.getFirstVisit(stop) != kernel.None; {
		w.remainingDemands[stop] += s.removeVisit(s.getFirstVisit(stop))
	}
}

// sortRemovedStops returns removedStops in one of the kernel's insertion orders, by their remaining demands.
func (w *worker) sortRemovedStops() []int32 {
	a, in := w.annealer, &w.solution.Instance
	a.RemovedCount = int32(copy(a.Removed, w.removedStops))
	zeroDemands := in.Demands
	in.Demands = w.remainingDemands
	a.SortRemoved()
	in.Demands = zeroDemands
	return a.Sorted[:a.RemovedCount]
}

// commitOrRollback commits the move if it is accepted and feasible, and reports whether it did.
func (w *worker) commitOrRollback(isAccepted bool) bool {
	s := w.solution
	for _, stop := range w.removedStops {
		w.remainingDemands[stop], w.isRemoved[stop] = 0, false
	}
	w.removedStops = w.removedStops[:0]
	if !isAccepted || !s.isMoveFeasible() {
		s.rollback()
		return false
	}
	s.commit()
	if s.getCost()-s.bestCost < 0 { // The difference is right even if thousands of impassable arcs overflow the sums.
		s.takeSnapshot()
	}
	return true
}
