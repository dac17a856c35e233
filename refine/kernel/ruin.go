package kernel

// MaxRemoved bounds the stops that one move removes.
const MaxRemoved = 48

// Ruin removes strings of stops from routes near the link seed: the string removal of Christiaens and
// Vanden Berghe (2020). The links that it removes are then in Removed[:RemovedCount].
func (a *Annealer) Ruin(seed int32) { a.removeStrings(seed, false) }

// removeStrings is Ruin. If takesRoute, the first string is its whole route.
func (a *Annealer) removeStrings(seed int32, takesRoute bool) {
	s := &a.Solution
	params := &a.Params.Ruin
	a.RemovedCount = 0
	stringCount := 1 + a.Random.IntN(a.Mix.StringCountRange)/FixedOne
	center, link, rank := seed, seed, int32(0)
	if s.Links[seed].Route == UnassignedRoute {
		link, rank = a.findNextString(center, rank)
	}
	for link != None {
		route, isFirst := s.Links[link].Route, a.RemovedCount == 0
		a.removeStringAround(link, takesRoute && isFirst)
		stringCount--
		link = None
		size := s.Routes[route].Size
		// With a second seed on the route, it can gain load in one cluster and lose it in another.
		if isFirst && size > 0 && size < 2*params.LongRouteSize && a.Random.Bernoulli(params.SecondSeedProbability) {
			center, stringCount = a.sampleLink(route), max(stringCount, 1)
			if a.Random.IntN(2) == 0 {
				link, stringCount = center, stringCount+1
			}
		}
		if a.RemovedCount == MaxRemoved {
			return
		}
		if link == None && stringCount > 0 {
			link, rank = a.findNextString(center, rank)
		}
	}
}

// findNextString returns the first neighbor of center, from rank on, whose route may lose a string, or None.
// It also returns the rank to continue from. With SplitVisits, the last stop may lose another visit first.
func (a *Annealer) findNextString(center, rank int32) (int32, int32) {
	s := &a.Solution
	neighbors := s.Instance.GetNeighbors(s.Links[center].Node)
	hasSplitVisits := s.Instance.Has(SplitVisits)
	if hasSplitVisits && a.Random.Bernoulli(a.Params.Ruin.RepeatStopProbability) {
		stop := s.Links[center].Node
		if rank > 0 {
			stop = neighbors[rank-1].Stop
		}
		if link := a.sampleUntouchedVisit(stop); link != None {
			return link, rank
		}
	}
	for next := rank; next < int32(len(neighbors)); next++ {
		link := s.FindLink(neighbors[next].Stop)
		if hasSplitVisits {
			link = max(link, a.sampleUntouchedVisit(link)) // Further visits have higher links than their stop.
		}
		route := s.Links[link].Route
		if route == UnassignedRoute {
			continue
		}
		isLong := s.Routes[route].Size > a.Params.Ruin.LongRouteSize
		if !s.Move.isTouched(route) || isLong && a.Random.Bernoulli(a.Params.Ruin.RepeatRouteProbability) {
			return link, next + 1
		}
	}
	return None, rank
}

// sampleUntouchedVisit returns one of a stop's first links in routes that the move has not touched, or None.
// A route visits a stop at most once, so it skips at most one link for each touched route, and the stop's own.
func (a *Annealer) sampleUntouchedVisit(stop int32) int32 {
	s := &a.Solution
	sampled, count := int32(None), int32(0)
	for link := stop; link != None && count < a.Params.Ruin.MaxSampledVisits; link = a.NextVisits[link] {
		if route := s.Links[link].Route; route != UnassignedRoute && !s.Move.isTouched(route) {
			count++
			if count == 1 || a.Random.IntN(count) == 0 {
				sampled = link
			}
		}
	}
	return sampled
}

// sampleLink returns a random stop of a route that is not empty.
func (a *Annealer) sampleLink(route int32) int32 {
	link := a.Solution.GetStartLink(route)
	for range 1 + a.Random.IntN(a.Solution.Routes[route].Size) {
		link = a.Solution.Links[link].Next
	}
	return link
}

// removeStringAround removes a string near a link. A split string preserves a run of stops in its middle.
func (a *Annealer) removeStringAround(link int32, takesRoute bool) {
	s := &a.Solution
	params := &a.Params.Ruin
	links, route := s.Links, s.Links[link].Route
	size := s.Routes[route].Size
	count := 1 + a.Random.IntN(min(min(size, MaxRemoved)*FixedOne, a.Mix.MaxStringLength))/FixedOne
	if takesRoute {
		count = size
	}
	count = min(count, MaxRemoved-a.RemovedCount)
	partSize, preservedCount := count, int32(0)
	if count > 1 && count < size && a.Random.Bernoulli(params.SplitStringProbability) {
		preservedCount = 1 + a.Random.IntN(min(size-count, params.MaxPreservedCount))
		partSize = 1 + a.Random.IntN(count-1)
	}
	// Grow a window around the link. Where the route ends on one side, the other takes the rest.
	first, last, length := link, link, int32(1)
	for ahead := a.Random.IntN(count + preservedCount); length <= ahead && s.IsStop(links[last].Next); length++ {
		last = links[last].Next
	}
	for ; length < count+preservedCount && s.IsStop(links[first].Prev); length++ {
		first = links[first].Prev
	}
	s.Move.touchOnce(route)
	for {
		first = a.removeForReinsertion(first, partSize)
		count -= partSize
		if count == 0 {
			return
		}
		for range preservedCount {
			first = links[first].Next
		}
		partSize = count
	}
}

// removeForReinsertion removes a string, adds its links to Removed, and returns the link after it.
func (a *Annealer) removeForReinsertion(first, count int32) int32 {
	s := &a.Solution
	link := first
	for i := range count {
		a.Removed[a.RemovedCount+i] = link
		link = s.Links[link].Next
	}
	a.RemovedCount += count
	cost, excess := s.Move.CostDelta, s.Move.ExcessDelta
	if s.Instance.Has(Prizes) {
		cost += s.sumPrizes(first, count)
	}
	s.RemoveString(first, count)
	a.recoverableCost += max(0, s.Move.CostDelta-cost) + a.Penalty.Apply(max(0, s.Move.ExcessDelta-excess))
	return link
}
