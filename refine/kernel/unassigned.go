package kernel

// SetUnassigned lets moves swap the solution's stops for these, which must have links and be in no route.
// Such a link's Prev is its index in the list.
func (a *Annealer) SetUnassigned(stops []int32) {
	s := &a.Solution
	a.unassignedCount = int32(len(stops))
	for index := range a.unassignedCount {
		link := s.FindLink(stops[index])
		a.unassigned[index] = link
		s.Links[link].Prev = index
		s.undo.committedLinks[link].Prev = index
	}
}

// swapUnassigned may replace a removed stop with an unassigned one of the same priority, which leaves the plan's
// rank unchanged. It returns the unassigned one's index and the link that it replaces, or None twice.
func (a *Annealer) swapUnassigned(seed int32) (int32, int32) {
	s := &a.Solution
	index := s.undo.committedLinks[seed].Prev
	if s.undo.committedLinks[seed].Route != UnassignedRoute || s.Instance.isOptional(s.Links[seed].Node) {
		if !a.Random.Bernoulli(a.Params.Ruin.SwapProbability) {
			return None, None
		}
		index = a.Random.IntN(a.unassignedCount)
	}
	priority := s.Instance.Priorities[s.Links[a.unassigned[index]].Node]
	offset := a.Random.IntN(a.RemovedCount)
	for i := range a.RemovedCount {
		position := (offset + i) % a.RemovedCount
		if replaced := a.Removed[position]; s.Instance.Priorities[s.Links[replaced].Node] == priority {
			a.Removed[position] = a.unassigned[index]
			return index, replaced
		}
	}
	return None, None
}
