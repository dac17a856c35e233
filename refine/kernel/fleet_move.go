package kernel

// varyFleetMove follows the ruin of a move on a Fleet. It may change vehicles, and adds optional stops to Removed.
func (a *Annealer) varyFleetMove(seed int32) {
	s := &a.Solution
	params := &a.Params.Fleet
	a.fixedCostWaiver, a.forcedCount = 0, 0
	if a.Random.Bernoulli(params.WaiverProbability) {
		a.fixedCostWaiver = -1
	}
	if s.Instance.Has(Prizes) {
		a.addSkippedStops(seed)
		if a.Random.Bernoulli(params.ForceProbability) {
			a.forcedCount = 1 + a.Random.IntN(max(1, a.RemovedCount))
		}
	}
	if s.Move.touchedCount > 1 && a.Random.Bernoulli(params.TailSwapProbability) {
		a.swapTailsAtGaps()
	}
	vehicleCount, opened := int32(len(s.Instance.Vehicles)), int32(None)
	if vehicleCount > 1 && s.Move.touchedCount > 0 && a.Random.Bernoulli(params.VehicleProbability) {
		opened = a.reassignVehicles()
	} else if a.Random.Bernoulli(params.OpenProbability) {
		opened = a.Random.IntN(vehicleCount)
	}
	if opened != None && a.RemovedCount > 0 && s.CanOpenRoute() {
		a.openSeededRoute(opened)
	}
}

// swapTailsAtGaps applies 2-opt* where two routes have lost stops. Those routes have time and capacity to spare,
// so it is often feasible where it was not before the ruin.
func (a *Annealer) swapTailsAtGaps() {
	s := &a.Solution
	x := a.findGap(a.Removed[0])
	y := a.findGap(a.Removed[a.RemovedCount-1-a.Random.IntN(a.RemovedCount)/2])
	if x == None || y == None || s.Links[x].Route == s.Links[y].Route {
		return
	}
	if !s.Instance.Has(Windows) || a.canSwapSuffixes(x, y) {
		s.applyExchange(a.planReconnection(x, y, false))
	}
}

// findGap returns the last link before a removed one that is still in its route, or None if it was in no route.
func (a *Annealer) findGap(link int32) int32 {
	s := &a.Solution
	if s.undo.committedLinks[link].Route == UnassignedRoute {
		return None
	}
	for s.Links[link].Route == UnassignedRoute {
		link = s.undo.committedLinks[link].Prev
	}
	return link
}

// openSeededRoute starts a route with a removed stop, whatever that costs: greedy insertion seldom opens a route
// that pays only with several stops.
func (a *Annealer) openSeededRoute(vehicle int32) {
	s := &a.Solution
	index := a.Random.IntN(a.RemovedCount)
	link := a.Removed[index]
	if a.evaluateNewRoute(vehicle, s.Links[link].Node, InfiniteCost) < InfiniteCost {
		a.RemovedCount--
		a.Removed[index] = a.Removed[a.RemovedCount]
		s.NewVehicle = vehicle
		s.Insert(link, NewRoute)
	}
}

// recreateFleet is recreate for a Fleet. An optional stop is inserted only where it costs less than its prize,
// unless it is among the first forcedCount: a group of stops may pay where none does alone.
func (a *Annealer) recreateFleet(threshold int64) bool {
	s := &a.Solution
	in := &s.Instance
	if s.Move.isInvalid {
		return false
	}
	var pendingPrizes int64
	for i := int32(0); i < a.RemovedCount && in.Has(Prizes); i++ {
		pendingPrizes += in.Prizes[s.Links[a.Sorted[i]].Node]
	}
	for i := range a.RemovedCount {
		link := a.Sorted[i]
		node, budget := s.Links[link].Node, threshold+a.recoverableCost+pendingPrizes-a.ComputeMoveCost()
		if budget < 0 {
			return false
		}
		maxCost, isOptional := min(budget+1, InfiniteCost), in.isOptional(node)
		if a.Params.Insertion.MinBridgeCost < InfiniteCost {
			maxCost = InfiniteCost
		}
		if isOptional {
			pendingPrizes -= in.Prizes[node]
			if i >= a.forcedCount {
				maxCost = min(maxCost, in.Prizes[node])
			}
		}
		after, cost := a.findAnyInsertion(link, maxCost, !isOptional && maxCost > a.Params.Penalty.MaxInsertionPenalty)
		if cost < InfiniteCost {
			a.noteBridge(cost)
			s.Insert(link, after)
		} else if !isOptional && (a.RemovedCount-i > a.Mix.EjectingCount || !a.insertWithEjection(link, budget)) {
			return false
		}
	}
	return a.IsAccepted(threshold)
}
