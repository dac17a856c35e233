package kernel

import "github.com/activeroute/activeroute/internal/simt"

// insertWithEjection puts an unassigned link in a route that is too full for it, and moves another stop from there to
// a route where it fits, if both cost at most maxCost. After false, the move must be rolled back.
func (a *Annealer) insertWithEjection(link int32, maxCost int64) bool {
	s := &a.Solution
	after, cost := a.findRelocation(link, maxCost, false)
	if after == None || s.Routes[s.Links[after].Route].ResidualCapacity >= s.Instance.Demands[s.Links[link].Node] {
		return false
	}
	for isEjected := false; ; isEjected = true { // A loop, so that a GPU's kernel has one inlined Insert.
		s.Insert(link, after)
		if isEjected {
			return true
		}
		link, after = a.findEjection(link, maxCost-cost)
		if link == None {
			return false
		}
		s.RemoveString(link, 1)
	}
}

// findRelocation returns the best position for a link in another route, at a neighbor or an end of a touched route,
// and its detour, if that is at most maxCost. Otherwise it returns None. Unless mustFit, it ignores loads.
func (a *Annealer) findRelocation(link int32, maxCost int64, mustFit bool) (int32, int64) {
	s := &a.Solution
	in := &s.Instance
	links, node, home := s.Links, s.Links[link].Node, s.Links[link].Route
	neighbors := in.GetNeighbors(node)[:a.Params.Exchange.EjectionNeighborCount]
	bestLink, bestCost := int32(None), maxCost+1
	for i := range int32(len(neighbors)) + s.Move.touchedCount {
		var route, after, otherAfter int32
		var bound int64
		if i < int32(len(neighbors)) {
			after = s.FindLink(neighbors[i].Stop)
			near := &links[after]
			// As in searchNeighbors, an arc is evaluated from its nearer end.
			route, otherAfter, bound = near.Route, near.Prev, 2*in.GetNeighborCost(neighbors[i])-max(near.InCost, near.OutCost)
		} else {
			route = s.Move.touchedRoutes[i-int32(len(neighbors))]
			after, otherAfter = s.GetStartLink(route), links[s.GetEndLink(route)].Prev
		}
		if mustFit && s.Routes[route].ResidualCapacity < in.Demands[node] || route == home || route == UnassignedRoute ||
			s.priceLength(route, bound) >= bestCost || !s.canRouteServe(route, node) {
			continue
		}
		for range 2 {
			at := &links[after]
			cost := s.priceLength(route, in.getPathCost(at.Node, node, links[at.Next].Node)-at.OutCost)
			if cost < bestCost && (!in.Has(Windows) || a.isTimely(after, node, at.Next)) {
				bestLink, bestCost = after, cost
			}
			after = otherAfter
		}
	}
	return bestLink, bestCost
}

// findEjection returns the stop whose relocation ends the overload of the route of a link at the least cost, up to
// maxCost, and its new position. It returns None if there is none.
func (a *Annealer) findEjection(link int32, maxCost int64) (int32, int32) {
	s := &a.Solution
	candidates, bestCost, bestIndex := a.sortKeys, int64(InfiniteCost), int32(None)
	count := a.listEjectionCandidates(link)
	for i := range simt.Lanes(count) {
		candidate := int32(candidates[i])
		visit := &s.Links[candidate]
		shortcut := s.Instance.GetCost(s.Links[visit.Prev].Node, s.Links[visit.Next].Node)
		gain := s.priceLength(visit.Route, visit.InCost+visit.OutCost-shortcut)
		if after, cost := a.findRelocation(candidate, maxCost+gain, true); after != None {
			candidates[i] += int64(after) << 32
			bestCost, bestIndex = simt.ArgMin(bestCost, bestIndex, cost-gain, i)
		}
	}
	if bestIndex == None {
		return None, None
	}
	return int32(candidates[bestIndex]), int32(candidates[bestIndex] >> 32)
}

// listEjectionCandidates puts in sortKeys those of MaxScannedStops links around one whose demand covers their route's
// overload, and returns their number. Each must fit a touched route, since the others are seldom less full.
func (a *Annealer) listEjectionCandidates(link int32) int32 {
	s := &a.Solution
	links, overload, maxDemand := s.Links, -s.Routes[s.Links[link].Route].ResidualCapacity, int64(0)
	for i := range s.Move.touchedCount {
		maxDemand = max(maxDemand, s.Routes[s.Move.touchedRoutes[i]].ResidualCapacity)
	}
	candidate, count := link, int32(0)
	for i := int32(0); i < a.Params.Exchange.MaxScannedStops/2 && s.IsStop(links[candidate].Prev); i++ {
		candidate = links[candidate].Prev
	}
	for i := int32(0); i < a.Params.Exchange.MaxScannedStops && s.IsStop(candidate); i++ {
		demand := s.Instance.Demands[links[candidate].Node]
		if candidate != link && demand >= overload && demand <= maxDemand {
			a.sortKeys[count] = int64(candidate)
			count++
		}
		candidate = links[candidate].Next
	}
	return count
}
