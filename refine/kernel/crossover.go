package kernel

import "github.com/activeroute/activeroute/internal/simt"

// sampleBestCrossover applies crossoverSREX with up to MaxDraws centers and sizes, and commits the first
// that is within AcceptedCrossoverGap of the parent, or else the best. It reports whether any gave a solution.
func (w *worker) sampleBestCrossover(batch *Batch) bool {
	a := &w.annealer
	s := &a.Solution
	p := &w.progress
	maxDraws := batch.Tasks[p.taskIndex].MaxDraws
	p.bestGap = InfiniteCost
	for p.draw = 0; p.draw <= maxDraws; p.draw++ {
		draw := p.draw
		if draw == maxDraws { // The best draw is repeated.
			draw = p.bestDraw
			if p.bestGap == InfiniteCost {
				return false
			}
		}
		gap := w.drawCrossover(batch, draw)
		batch.Results[p.taskIndex].Work += 2 + s.GetLinkCount()/crossedLinksPerMove
		isKept := gap < a.Params.AcceptedCrossoverGap || gap < InfiniteCost && p.draw == maxDraws
		s.Move.touchedCount = 0
		a.commitOrRollback(isKept)
		s.collectFreeRoutes()
		if isKept {
			return true
		}
		if gap < p.bestGap {
			p.bestGap, p.bestDraw = gap, p.draw
		}
	}
	return false
}

// drawCrossover applies crossoverSREX, and returns how far the result is above the parent, or InfiniteCost.
// Draw 0 has the task's center and size, and the others have random ones.
func (w *worker) drawCrossover(batch *Batch, draw int32) int64 {
	a := &w.annealer
	s := &a.Solution
	task := &batch.Tasks[w.progress.taskIndex]
	donor := batch.getIndividual(task.Donor)
	a.Random.State, s.MaxUsedRoutes = hashBits(task.Seed+uint32(draw)), task.MaxUsedRoutes
	a.Penalty = NewSoftPenalty(batch.Penalties[w.progress.workerIndex].Weight)
	center, size := task.Center, task.Size
	if draw > 0 && len(donor.Routes) > 0 {
		center, size = a.sampleCenter(&donor), 1+a.Random.IntN(task.MaxSize)
	}
	if !a.crossoverSREX(&donor, center, size) {
		return InfiniteCost
	}
	return s.Move.CostDelta + a.Penalty.Apply(s.Move.ExcessDelta)/2 // Annealing removes most violations for less.
}

// sampleCenter returns a stop, if possible one whose successor in the donor is not adjacent to it in the solution.
func (a *Annealer) sampleCenter(donor *Individual) int32 {
	s := &a.Solution
	stop := int32(None)
	for range a.Params.CenterDraws {
		span := donor.Routes[a.Random.IntN(int32(len(donor.Routes)))]
		position := a.Random.IntN(span.Size)
		stop = donor.Stops[span.Start+position]
		successor := s.Instance.Vehicles[span.Vehicle].End
		if position+1 < span.Size {
			successor = donor.Stops[span.Start+position+1]
		}
		link := &s.Links[s.FindLink(stop)]
		if s.Links[link.Next].Node != successor && s.Links[link.Prev].Node != successor {
			break
		}
	}
	return stop
}

// crossoverSREX is Nagata and Kobayashi's selective route exchange. It copies the donor's routes nearest to center,
// until they have size stops, in place of as many of the solution's routes, and reinserts the stops left over.
// The focus becomes what remains of the routes that lost stops. The result may exceed limits, and is not committed.
// The solution must have every stop, and the penalty should be soft. It lowers MaxUsedRoutes.
// It returns false if there are too few vehicles or a stop has no position.
func (a *Annealer) crossoverSREX(donor *Individual, center, size int32) bool {
	s := &a.Solution
	parentRouteCount := s.CountUsedRoutes()
	copiedCount := a.removeDonorStops(donor, center, size)
	pendingCount := a.dissolveRoutes(donor, copiedCount)
	if a.FocusCount == 0 {
		a.addToFocus(s.FindLink(center))
	}
	s.collectFreeRoutes()
	for i := range copiedCount {
		span := donor.Routes[a.Removed[i]]
		if !s.CanOpenRoute() || s.Instance.Has(Fleet) && s.fleet.spareCounts[span.Vehicle] <= 0 {
			return false
		}
		after := s.GetStartLink(s.openRoute(span.Vehicle))
		for position := range span.Size {
			link := s.FindLink(donor.Stops[span.Start+position])
			s.Insert(link, after)
			after = link
		}
	}
	// Annealing passes an overload on to other routes, but seldom empties a route, so none is added.
	s.MaxUsedRoutes = max(parentRouteCount, s.CountUsedRoutes())
	return a.reinsertPending(pendingCount)
}

// removeDonorStops selects the donor's routes, lists them in Removed, and removes their stops from the solution.
// It returns their number.
func (a *Annealer) removeDonorStops(donor *Individual, center, size int32) int32 {
	s := &a.Solution
	keys, routeCount := a.routeKeys, int32(len(donor.Routes))
	for route := range simt.Lanes(routeCount) {
		span := donor.Routes[route]
		nearest, sum := int64(InfiniteCost), int64(0)
		for position := range span.Size {
			cost := s.Instance.GetCost(center, donor.Stops[span.Start+position])
			nearest, sum = min(nearest, cost), min(sum+cost, InfiniteCost)
		}
		keys[route] = nearest + sum/int64(span.Size)
	}
	count := int32(0)
	for stopCount := int32(0); stopCount < size && count < min(routeCount, MaxRemoved); count++ {
		a.Removed[count] = popLeastKey(keys, routeCount)
		span := donor.Routes[a.Removed[count]]
		for position := range span.Size {
			if link := s.FindLink(donor.Stops[span.Start+position]); s.Links[link].Route != UnassignedRoute {
				s.RemoveString(link, 1)
			}
		}
		stopCount += span.Size
	}
	return count
}

// takenKey marks an entry that popLeastKey does not return.
const takenKey = 1<<63 - 1

// popLeastKey returns the index of the least of count keys and marks it as taken. It returns None if all are.
func popLeastKey(keys []int64, count int32) int32 {
	least, index := int64(takenKey), int32(None)
	for i := range simt.Lanes(count) {
		least, index = simt.ArgMin(least, index, keys[i], i)
	}
	if index != None {
		keys[index] = takenKey
	}
	return index
}

// dissolveRoutes makes the focus the remaining stops of the routes that have lost some. It empties the count routes
// that lost the largest share of their load, lists their links in unassigned, and returns the number of links.
func (a *Annealer) dissolveRoutes(donor *Individual, count int32) int32 {
	s := &a.Solution
	keys, scale := a.routeKeys, s.Instance.ExcessScale
	for route := range simt.Lanes(s.RouteCount) {
		before, after := s.undo.committedRoutes[route], s.Routes[route]
		keys[route] = takenKey
		if after.Size < before.Size { // Each stop adds 1, so that one with no demand counts too.
			capacity := s.Instance.Vehicles[s.GetVehicle(route)].Capacity
			remaining := scale.Apply(capacity-after.ResidualCapacity) + int64(after.Size)
			keys[route] = remaining * FixedOne / (scale.Apply(capacity-before.ResidualCapacity) + int64(before.Size))
		}
	}
	if s.Instance.Has(Fleet) {
		count = a.prioritizeNeededVehicles(donor, count)
	}
	a.FocusCount = 0
	pendingCount := int32(0)
	for rank := int32(0); ; rank++ {
		route := popLeastKey(keys, s.RouteCount)
		if route == None {
			return pendingCount
		}
		first := s.Links[s.GetStartLink(route)].Next
		for link := first; s.IsStop(link); link = s.Links[link].Next {
			a.addToFocus(link)
			if rank < count {
				a.unassigned[pendingCount] = link
				pendingCount++
			}
		}
		if rank < count && s.Routes[route].Size > 0 {
			s.RemoveString(first, s.Routes[route].Size)
		}
	}
}

// prioritizeNeededVehicles gives the least keys to routes whose vehicles the donor's count routes need,
// and returns how many routes to dissolve. It leaves the counts of spare vehicles to collectFreeRoutes.
func (a *Annealer) prioritizeNeededVehicles(donor *Individual, count int32) int32 {
	s := &a.Solution
	keys, spareCounts := a.routeKeys, s.fleet.spareCounts
	var routeCount int32
	for i := range count {
		vehicle := donor.Routes[a.Removed[i]].Vehicle
		least, index := int64(takenKey), int32(None)
		for route := range simt.Lanes(s.RouteCount) {
			if s.undo.committedRoutes[route].Size > 0 && keys[route] >= 0 && s.GetVehicle(route) == vehicle {
				// A route that has lost no stop comes after those that have, in random order.
				key := min(keys[route], FixedOne+int64(hashBits(a.Random.State+uint32(route))))
				least, index = simt.ArgMin(least, index, key, route)
			}
		}
		if spareCounts[vehicle] > 0 {
			spareCounts[vehicle]--
		} else if index != None {
			keys[index] = -1
			routeCount++
		}
	}
	return max(count, routeCount)
}

// reinsertPending inserts the first count links of unassigned, and reports whether each had a position.
func (a *Annealer) reinsertPending(count int32) bool {
	for start := int32(0); start < count; start += MaxRemoved {
		a.RemovedCount = min(count-start, MaxRemoved)
		for i := range simt.Lanes(a.RemovedCount) {
			a.Removed[i] = a.unassigned[start+i]
		}
		a.Solution.Move.touchedCount, a.recoverableCost = 0, 0
		if !a.recreate(InfiniteCost) {
			return false
		}
	}
	return true
}
