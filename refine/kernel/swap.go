package kernel

// A swap tries up to maxSwapTrials of swapCandidateCount consecutive neighbors.
const swapCandidateCount, maxSwapTrials = 8, 2

// findSwap is Vidal's (2022) SWAP*: a stop and a neighbor in another route each take their best position in the
// other's route. It returns the first pair whose estimated cost is within threshold.
func (a *Annealer) findSwap(link int32, threshold int64) exchange {
	s := &a.Solution
	in := &s.Instance
	params := &a.Params.Exchange
	route, node := s.Links[link].Route, s.Links[link].Node
	if s.Routes[route].Size > params.MaxScannedStops {
		return exchange{}
	}
	neighbors := in.GetNeighbors(node)[:params.SwapNeighborCount]
	first, trialCount := a.Random.IntN(max(1, params.SwapNeighborCount-swapCandidateCount)), int32(0)
	for i := first; i < min(first+swapCandidateCount, params.SwapNeighborCount) && trialCount < maxSwapTrials; i++ {
		near := s.FindLink(neighbors[i].Stop)
		nearRoute, transfer := s.Links[near].Route, in.Demands[neighbors[i].Stop]-in.Demands[node]
		if nearRoute == route || transfer > a.getTransferLimit(route) || -transfer > a.getTransferLimit(nearRoute) ||
			nearRoute == UnassignedRoute || s.Routes[nearRoute].Size > params.MaxScannedStops {
			continue
		}
		penalty := a.computeTransferPenalty(route, transfer) + a.computeTransferPenalty(nearRoute, -transfer)
		if penalty > threshold+params.MaxSwapPenalty {
			continue
		}
		target, cost := a.findReplacementPosition(node, near)
		nearTarget, nearCost := a.findReplacementPosition(neighbors[i].Stop, link)
		if max(cost, nearCost) < InfiniteCost && cost+nearCost+penalty <= threshold {
			return exchange{
				a: segment{first: link, last: link, size: 1}, targetA: target,
				b: segment{first: near, last: near, size: 1}, targetB: nearTarget,
			}
		}
		trialCount++
	}
	return exchange{}
}

// findReplacementPosition returns the best position for a stop in the route of a link that leaves it, and the
// estimated cost of both changes, or InfiniteCost.
func (a *Annealer) findReplacementPosition(node, leaving int32) (int32, int64) {
	s := &a.Solution
	links, route := s.Links, s.Links[leaving].Route
	if !s.canRouteServe(route, node) {
		return None, InfiniteCost
	}
	previous, next := links[leaving].Prev, links[leaving].Next
	shortcut := s.Instance.GetCost(links[previous].Node, links[next].Node)
	bestLink, bestLength := int32(None), int64(InfiniteCost)
	for after, end := s.GetStartLink(route), s.GetEndLink(route); after != end; {
		before, length := links[after].Next, links[after].OutCost
		if before == leaving {
			before, length = next, shortcut
		}
		length = s.Instance.getPathCost(links[after].Node, node, links[before].Node) - length
		if length < bestLength && (!s.Instance.Has(Windows) || a.isTimely(after, node, before)) {
			bestLink, bestLength = after, length
		}
		after = before
	}
	if bestLink == None {
		return None, InfiniteCost
	}
	return bestLink, s.priceLength(route, bestLength+shortcut-links[leaving].InCost-links[leaving].OutCost)
}

// getPathCost returns the cost of the arcs into and out of a node. In a table, both are read from the node's rows.
func (in *Instance) getPathCost(from, node, to int32) int64 {
	if in.Features&CostTable != 0 {
		return in.Costs[in.ColumnOffset+node*in.ColumnStep+from*in.ColumnStride] + in.Costs[node*in.NodeCount+to]
	}
	return in.computeCost(from, node) + in.computeCost(node, to)
}

func (s *Solution) canRouteServe(route, node int32) bool {
	return !s.Instance.Has(Fleet) || s.Instance.CanServe(s.fleet.current.summaries[route].Vehicle, node)
}

// priceLength converts a change in the cost of a route's arcs to one at its vehicle's rate.
func (s *Solution) priceLength(route int32, length int64) int64 {
	if s.Instance.Has(Fleet) {
		return s.fleet.current.summaries[route].TravelRate.Apply(length)
	}
	return length
}

// isTimely reports whether a stop between two links adds little time warp.
func (a *Annealer) isTimely(previous, stop, next int32) bool {
	s := &a.Solution
	in := &s.Instance
	schedules, hull := s.fleet.current.schedules, in.GetHull(stop)
	earliest := max(hull.Open, schedules[previous].Earliest+in.GetTravelTime(s.Links[previous].Node, stop))
	latest := min(hull.Close, schedules[next].Latest-in.GetTravelTime(stop, s.Links[next].Node))
	return earliest-latest <= a.Params.Fleet.MaxExchangeWarp
}
