package kernel

// ruinWithSampledRemoval is Ruin with any kind of removal.
func (a *Annealer) ruinWithSampledRemoval(seed int32) {
	s := &a.Solution
	removal, route := a.sampleRemoval(), s.Links[seed].Route
	if removal == StringRemoval || removal == RouteRemoval || route == UnassignedRoute {
		a.removeStrings(seed, removal == RouteRemoval && s.Routes[route].Size <= 2*a.Mix.MeanRemoved)
		return
	}
	a.RemovedCount = 0
	count, link := min(2+a.Random.IntN(2*a.Mix.MeanRemoved-3), MaxRemoved), seed
	for draw := int32(0); a.RemovedCount < count && draw < maxDrawsPerStop*count; draw++ {
		if s.IsStop(link) && s.Links[link].Route != UnassignedRoute {
			s.Move.touchOnce(s.Links[link].Route)
			a.removeForReinsertion(link, 1)
		}
		if s.Instance.NeighborCount == 0 {
			return
		}
		if removal == FrontierRemoval {
			link = a.sampleFrontier()
		} else {
			link = a.sampleRelated(seed)
		}
	}
}

const (
	maxDrawsPerStop       = 4
	frontierNeighborCount = 6
	relatedDrawCount      = 3
)

// sampleFrontier returns a link that was next to a removed one in its route, or that of one of its nearest neighbors.
func (a *Annealer) sampleFrontier() int32 {
	s := &a.Solution
	index, direction := a.Random.IntN(a.RemovedCount), a.Random.IntN(4)
	from := &s.Links[a.Removed[index]]
	if direction == 0 {
		return from.Next
	}
	if direction == 1 {
		return from.Prev
	}
	rank := a.Random.IntN(min(frontierNeighborCount, s.Instance.NeighborCount))
	return s.FindLink(s.Instance.GetNeighbors(from.Node)[rank].Stop)
}

// sampleRelated returns the most similar to a link of a few of its neighbors (Shaw 1998).
func (a *Annealer) sampleRelated(seed int32) int32 {
	s := &a.Solution
	in := &s.Instance
	node, bestLink, bestDifference := s.Links[seed].Node, seed, int64(InfiniteCost)
	for range relatedDrawCount {
		stop := in.GetNeighbors(node)[a.Random.IntN(min(3*a.Mix.MeanRemoved, in.NeighborCount))].Stop
		link, difference := s.FindLink(stop), in.Demands[stop]-in.Demands[node]
		if s.Links[link].Route == UnassignedRoute {
			continue
		}
		if in.Has(Windows) {
			difference = s.fleet.current.schedules[link].Earliest - s.fleet.current.schedules[seed].Earliest
		}
		if max(difference, -difference) < bestDifference {
			bestLink, bestDifference = link, max(difference, -difference)
		}
	}
	return bestLink
}
