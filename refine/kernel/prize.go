package kernel

// isOptional reports whether a node has a prize.
func (in *Instance) isOptional(node int32) bool { return in.Has(Prizes) && in.Prizes[node] > 0 }

// isSkipped reports whether a link holds an optional stop of the region that is in no route.
func (s *Solution) isSkipped(link int32) bool {
	state := &s.Links[link]
	return state.Route == UnassignedRoute && state.Next != None && s.Instance.isOptional(state.Node)
}

// sumPrizes returns the prizes of count stops, from the link first on.
func (s *Solution) sumPrizes(first, count int32) int64 {
	var sum int64
	for link := first; count > 0; count-- {
		sum += s.Instance.Prizes[s.Links[link].Node]
		link = s.Links[link].Next
	}
	return sum
}

// addSkippedStops appends to Removed some of the optional stops around a link that were in no route before the move.
func (a *Annealer) addSkippedStops(center int32) {
	s := &a.Solution
	params := &a.Params.Fleet
	neighbors := s.Instance.GetNeighbors(s.Links[center].Node)
	end := min(MaxRemoved, a.RemovedCount+1+a.Random.IntN(params.MaxAddedStops))
	link := center
	for rank := 0; a.RemovedCount < end; rank++ {
		wasSkipped := s.isSkipped(link) && s.undo.committedLinks[link].Route == UnassignedRoute
		if wasSkipped && (link == center || a.Random.Bernoulli(params.AddProbability)) {
			a.Removed[a.RemovedCount] = link
			a.RemovedCount++
		}
		if rank == len(neighbors) {
			return
		}
		link = s.FindLink(neighbors[rank].Stop)
	}
}
