package kernel

// findArcExchange replaces an arc at a link and one at a neighbor with two others: 2-opt within a route, and 2-opt* or
// a CROSS exchange between two. Reinsertion alone can't reverse or move a long run of stops.
// It returns the first exchange whose estimated cost is within threshold.
func (a *Annealer) findArcExchange(link int32, threshold int64) exchange {
	s := &a.Solution
	route, isForward := s.Links[link].Route, a.Random.IntN(2) == 0
	tail, other, cost := s.getArc(link, isForward)
	neighbors, hasTriedSuffixes := s.Instance.GetNeighbors(s.Links[link].Node), false
	for i := range a.Params.Exchange.NeighborCount {
		// Of an exchange that is within threshold, one pair of arcs is within half of it.
		saving := cost - s.Instance.GetNeighborCost(neighbors[i])
		if saving <= -threshold/2 && !s.Instance.Has(Windows) { // With windows, a later neighbor may be nearer.
			break
		}
		near := s.FindLink(neighbors[i].Stop)
		nearRoute := s.Links[near].Route
		if saving <= -threshold/2 || nearRoute == UnassignedRoute || near == other {
			continue
		}
		for variant := range int32(2) {
			isReversing := variant == 0
			nearTail, nearOther, nearCost := s.getArc(near, isForward == isReversing)
			if nearOther == link || !isReversing && nearRoute == route {
				continue
			}
			delta := s.Instance.GetCost(s.Links[other].Node, s.Links[nearOther].Node) - nearCost - saving
			if delta > threshold || !isReversing && s.Instance.Has(Windows) && !a.canSwapSuffixes(tail, nearTail) {
				continue
			}
			var e exchange
			if nearRoute != route && delta <= threshold/2 && (!isReversing || !s.Instance.Has(Windows)) {
				e = a.findCrossExchange(tail, nearTail, isReversing, threshold-delta)
			}
			if !e.exists() && (nearRoute == route || !hasTriedSuffixes) {
				e, hasTriedSuffixes = a.planReconnection(tail, nearTail, isReversing), true
			}
			if e.exists() {
				return e
			}
		}
	}
	return exchange{}
}

func (a *Annealer) canSwapSuffixes(x, y int32) bool {
	s := &a.Solution
	maxWarp := a.Params.Fleet.MaxExchangeWarp
	return s.canJoin(x, s.Links[y].Next, maxWarp) && s.canJoin(y, s.Links[x].Next, maxWarp)
}

// getArc returns the arc that leaves or enters a link: the link that it leaves, its other end, and its cost.
func (s *Solution) getArc(link int32, isForward bool) (int32, int32, int64) {
	if isForward {
		return link, s.Links[link].Next, s.Links[link].OutCost
	}
	return s.Links[link].Prev, s.Links[link].Prev, s.Links[link].InCost
}

// measureSuffix returns the stops after a link, and their load.
func (s *Solution) measureSuffix(link int32) (segment, int64) {
	suffix, load := segment{first: s.Links[link].Next, last: link}, int64(0)
	for next := suffix.first; s.IsStop(next); next = s.Links[next].Next {
		suffix.last = next
		suffix.size++
		load += s.Instance.Demands[s.Links[next].Node]
	}
	return suffix, load
}

// planReconnection cuts the arcs that leave x and y. If isReversing it joins prefix to prefix and suffix to suffix,
// and otherwise each prefix to the other's suffix. It returns no exchange if loads or windows forbid that.
func (a *Annealer) planReconnection(x, y int32, isReversing bool) exchange {
	s := &a.Solution
	routeX, routeY := s.Links[x].Route, s.Links[y].Route
	stateX, stateY := s.Routes[routeX], s.Routes[routeY]
	if stateX.Size+stateY.Size > a.Params.Exchange.MaxSize {
		return exchange{}
	}
	// fromX is the stops that leave x's position for targetY, and fromY those that take their position.
	fromX, loadX := s.measureSuffix(x)
	fromY, loadY := s.measureSuffix(y)
	targetY := y
	if routeX == routeY {
		if fromX.size < fromY.size {
			x, y, fromX, fromY = y, x, fromY, fromX
		}
		fromX, fromY, targetY = segment{first: fromX.first, last: y, size: fromX.size - fromY.size}, segment{}, x
	} else {
		if isReversing {
			targetY = s.GetStartLink(routeY)
			loadY = s.Instance.Vehicles[s.GetVehicle(routeY)].Capacity - stateY.ResidualCapacity - loadY
			fromY = segment{first: s.Links[targetY].Next, last: y, size: stateY.Size - fromY.size}
		}
		if min(stateX.ResidualCapacity+loadX-loadY, stateY.ResidualCapacity+loadY-loadX) < -a.Penalty.MaxOverload {
			return exchange{}
		}
	}
	if isReversing && s.Instance.Has(Windows) && (!s.canReverse(fromX) || !s.canReverse(fromY)) {
		return exchange{}
	}
	return exchange{a: fromX, b: fromY, targetA: targetY, targetB: x, isReversing: isReversing}
}

// A cursor grows a segment along its route, in one direction.
type cursor struct {
	start, end, next, size int32 // next is the link beyond end
	isForward              bool
}

// newCursor returns an empty segment on one side of the arc that leaves a link.
func (s *Solution) newCursor(link int32, isForward bool) cursor {
	if isForward {
		link = s.Links[link].Next
	}
	return cursor{start: link, next: link, isForward: isForward}
}

// extendSegment adds the next stop to a cursor's segment, and returns its demand.
func (s *Solution) extendSegment(c *cursor) int64 {
	link := &s.Links[c.next]
	c.end, c.next = c.next, link.Prev
	if c.isForward {
		c.next = link.Next
	}
	c.size++
	return s.Instance.Demands[link.Node]
}

func (c *cursor) toSegment() segment {
	if c.isForward {
		return segment{first: c.start, last: c.end, size: c.size}
	}
	return segment{first: c.end, last: c.start, size: c.size}
}

// findCrossExchange is planReconnection with a second pair of cuts, which may cost up to maxCost, so that two routes
// exchange segments (Taillard et al. 1997). Full routes can exchange only segments of about equal load, so it always
// extends the lighter one, and takes linear time.
func (a *Annealer) findCrossExchange(x, y int32, isReversing bool, maxCost int64) exchange {
	s := &a.Solution
	routeX, routeY := s.Links[x].Route, s.Links[y].Route
	minTransfer, maxTransfer := -a.getTransferLimit(routeY), a.getTransferLimit(routeX)
	for side := range int32(2) {
		inX, inY := s.newCursor(x, side == 0), s.newCursor(y, side == 0 != isReversing)
		if !s.IsStop(inX.next) || !s.IsStop(inY.next) {
			continue
		}
		transfer := s.extendSegment(&inY) - s.extendSegment(&inX) // to routeX
		for inX.size+inY.size <= a.Mix.MaxCrossSize {
			if transfer >= minTransfer && transfer <= maxTransfer {
				cost := a.estimateCrossing(&inX, &inY)
				if cost+a.computeTransferPenalty(routeX, transfer)+a.computeTransferPenalty(routeY, -transfer) < maxCost {
					fromX, fromY := inX.toSegment(), inY.toSegment()
					return exchange{
						a: fromX, b: fromY, isReversing: isReversing,
						targetA: s.Links[fromY.first].Prev, targetB: s.Links[fromX.first].Prev,
					}
				}
			}
			if s.IsStop(inX.next) && (transfer > minTransfer/2+maxTransfer/2 || !s.IsStop(inY.next)) {
				transfer -= s.extendSegment(&inX)
			} else if s.IsStop(inY.next) {
				transfer += s.extendSegment(&inY)
			} else {
				break
			}
		}
	}
	return exchange{}
}

// estimateCrossing returns the cost of joining the end of each segment to the link beyond the other.
func (a *Annealer) estimateCrossing(x, y *cursor) int64 {
	s := &a.Solution
	tailX, _, costX := s.getArc(x.end, x.isForward)
	tailY, _, costY := s.getArc(y.end, y.isForward)
	if s.Instance.Has(Windows) && !a.canSwapSuffixes(tailX, tailY) {
		return InfiniteCost
	}
	return s.estimateArc(y.end, x.next, x.isForward) + s.estimateArc(x.end, y.next, y.isForward) - costX - costY
}

// estimateArc returns the cost from one link to another if isForward, and otherwise back.
func (s *Solution) estimateArc(from, to int32, isForward bool) int64 {
	if !isForward {
		from, to = to, from
	}
	return s.Instance.GetCost(s.Links[from].Node, s.Links[to].Node)
}
