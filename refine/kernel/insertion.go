package kernel

import "github.com/activeroute/activeroute/internal/simt"

// An insertion is a stop whose positions are being evaluated.
type insertion struct {
	node             int32
	row, column      int32 // where its costs start in Instance.Costs
	blinkSalt        uint32
	blinkProbability Probability
	demand           int64
	// minResidual is the least residual capacity of a route that is considered.
	minResidual int64
}

// FindBestInsertion returns the link after which an unassigned link costs least, or NewRoute, and that cost with its
// penalty. The cost is InfiniteCost if the penalty tolerates no position.
//
// It evaluates the arcs at the stop's nearest neighbors and the ends of the touched routes, so its time does not
// grow with the instance. With a Fleet, it considers only positions that cost less than maxCost.
func (a *Annealer) FindBestInsertion(link int32, maxCost int64) (int32, int64) {
	s := &a.Solution
	in := &s.Instance
	node := s.Links[link].Node
	query := insertion{
		node: node, row: node * in.NodeCount, column: in.ColumnOffset + node*in.ColumnStep,
		blinkSalt: a.Random.Uint32() | 1, blinkProbability: a.Params.Insertion.BlinkProbability,
		demand: in.Demands[node], minResidual: in.Demands[node] - a.Penalty.MaxOverload,
	}
	if in.Has(Fleet) {
		return a.findFleetInsertion(&query, maxCost)
	}
	vehicle := &in.Vehicles[s.NewVehicle]
	outbound, inbound := in.GetOutboundCost(vehicle.Start, node), in.GetInboundCost(node, vehicle.End)
	newRouteCost := int64(InfiniteCost)
	if s.CanOpenRoute() && query.demand <= vehicle.Capacity {
		newRouteCost = outbound + inbound
		if in.ResourceCount > 0 {
			limits := in.Limits[s.NewVehicle*in.ResourceCount:]
			newRouteCost = min(a.addDetourPenalty(limits, vehicle.Start, node, vehicle.End, newRouteCost), InfiniteCost)
		}
	}
	cost, after := a.searchNeighbors(&query, min(outbound, inbound), newRouteCost)

	touched := s.Move.touchedRoutes
	for i := range simt.Lanes(s.Move.touchedCount) {
		if s.Routes[touched[i]].ResidualCapacity >= query.minResidual {
			endCost, endLink := a.evaluateRouteEnds(&query, touched[i], cost)
			cost, after = simt.ArgMin(cost, after, endCost, endLink)
		}
	}
	if after == NewRoute || cost > outbound/FixedOne*int64(a.Params.Insertion.FarRatio) {
		cost, after = a.scanRouteEnds(&query, cost, after)
	}
	return after, cost
}

// searchNeighbors returns the cheapest of a new route and the arcs at the stop's neighbors.
func (a *Annealer) searchNeighbors(query *insertion, depotCost, newRouteCost int64) (int64, int32) {
	s := &a.Solution
	in := &s.Instance
	links, routes := s.Links, s.Routes
	neighbors := in.GetNeighbors(query.node)[:a.Params.Insertion.NeighborCount]
	bestCost, bestLink := newRouteCost, int32(NewRoute)
	for lanes := s.findFittingNeighbors(neighbors, query.minResidual); lanes != 0; lanes = lanes.Rest() {
		neighbor := neighbors[lanes.First()]
		near := s.FindLink(neighbor.Stop)
		link := &links[near]
		// Each arc is evaluated from its end nearer to the stop, so the two new arcs cost at least bound.
		// Clamping to it makes the result independent of the order in which the bound prunes.
		nearCost := in.GetNeighborCost(neighbor)
		bound := nearCost + min(nearCost, depotCost)
		tieBreak := int64(lanes.First()) // It is negligible, but prunes the many ties of whole-number costs.
		if bound+tieBreak-max(link.InCost, link.OutCost) > bestCost {
			continue
		}
		penalty := tieBreak + a.computeLoadPenalty(query, routes[link.Route].ResidualCapacity)
		var afterCost, beforeCost int64
		next, previous := links[link.Next].Node, links[link.Prev].Node
		if in.Has(CostTable) {
			afterCost = in.Costs[query.column+neighbor.Stop*in.ColumnStride] + in.Costs[query.row+next]
			beforeCost = in.Costs[query.column+previous*in.ColumnStride] + in.Costs[query.row+neighbor.Stop]
		} else { // A computed cost is symmetric, so nearCost saves two square roots.
			afterCost = nearCost + in.computeCost(query.node, next)
			beforeCost = in.computeCost(previous, query.node) + nearCost
		}
		afterCost = max(afterCost, bound) - link.OutCost + penalty
		if afterCost <= bestCost && !query.isSkipped(near) {
			bestCost, bestLink = simt.ArgMin(bestCost, bestLink, a.AddResourcePenalty(query.node, near, afterCost), near)
		}
		beforeCost = max(beforeCost, bound) - link.InCost + penalty
		if beforeCost <= bestCost && !query.isSkipped(link.Prev) {
			beforeCost = a.AddResourcePenalty(query.node, link.Prev, beforeCost)
			bestCost, bestLink = simt.ArgMin(bestCost, bestLink, beforeCost, link.Prev)
		}
	}
	return bestCost, bestLink
}

// findFittingNeighbors returns the neighbors whose routes have minResidual capacity, with no branch on that.
func (s *Solution) findFittingNeighbors(neighbors []Neighbor, minResidual int64) simt.LaneMask {
	links, routes := s.Links, s.Routes
	var fitting simt.LaneMask
	if s.hashBits == 0 { // A loop with no hash probe keeps its variables in a CPU's registers.
		for i := range simt.Lanes(int32(len(neighbors))) {
			fitting += toLaneBit(minResidual-1-routes[links[neighbors[i].Stop].Route].ResidualCapacity, i)
		}
		return fitting
	}
	for i := range simt.Lanes(int32(len(neighbors))) {
		fitting += toLaneBit(minResidual-1-routes[links[s.FindLink(neighbors[i].Stop)].Route].ResidualCapacity, i)
	}
	return fitting
}

// toLaneBit returns a mask with only this lane if value is negative, and otherwise an empty one.
func toLaneBit(value int64, lane int32) simt.LaneMask {
	return simt.LaneMask(uint64(value)>>63) << (lane & 31)
}

// scanRouteEnds returns the cheapest of a given position and the ends of a bounded range of routes.
func (a *Annealer) scanRouteEnds(query *insertion, givenCost int64, givenLink int32) (int64, int32) {
	s := &a.Solution
	routes, minResidual := s.Routes, query.minResidual
	if a.Penalty.MaxResourceExcess < InfiniteCost-1 { // A distant route is not worth overloading.
		minResidual = query.demand
	}
	first, end := int32(1), s.RouteCount
	if surplus := end - a.Params.Insertion.MaxScannedRoutes; surplus > 0 {
		first += a.Random.IntN(surplus)
		end = first + a.Params.Insertion.MaxScannedRoutes
	}
	bestCost, bestLink := givenCost, givenLink
	for ; first < end; first += simt.LaneCount {
		var fitting simt.LaneMask
		for i := range simt.Lanes(min(end-first, simt.LaneCount)) {
			route := &routes[first+i]
			fitting += toLaneBit((minResidual-1-route.ResidualCapacity)&int64(-route.Size), i)
		}
		for lanes := fitting; lanes != 0; lanes = lanes.Rest() {
			var endCost int64
			var endLink int32
			if s.Instance.Has(Fleet) {
				endCost, endLink = a.evaluateFleetRoute(query, first+lanes.First(), bestCost, false)
			} else {
				endCost, endLink = a.evaluateRouteEnds(query, first+lanes.First(), bestCost)
			}
			bestCost, bestLink = simt.ArgMin(bestCost, bestLink, endCost, endLink)
		}
	}
	return bestCost, bestLink
}

// evaluateRouteEnds returns the cheaper of a route's first and last positions, if that costs at most maxCost.
func (a *Annealer) evaluateRouteEnds(query *insertion, route int32, maxCost int64) (int64, int32) {
	s := &a.Solution
	in := &s.Instance
	links, startLink := s.Links, s.GetStartLink(route)
	start := &links[startLink]
	end := &links[startLink+1]
	penalty := simt.LaneCount + a.computeLoadPenalty(query, s.Routes[route].ResidualCapacity) // It loses ties.
	firstCost := in.GetOutboundCost(start.Node, query.node) - start.OutCost + penalty
	lastCost := in.GetInboundCost(query.node, end.Node) - end.InCost + penalty
	if in.Has(CostTable) {
		firstCost += in.Costs[query.row+links[start.Next].Node]
		lastCost += in.Costs[query.column+links[end.Prev].Node*in.ColumnStride]
	} else {
		firstCost += in.computeCost(query.node, links[start.Next].Node)
		lastCost += in.computeCost(links[end.Prev].Node, query.node)
	}
	cost, link := int64(rejected), startLink
	if firstCost <= maxCost && !query.isSkipped(startLink) {
		cost = a.AddResourcePenalty(query.node, startLink, firstCost)
	}
	if lastCost <= maxCost && !query.isSkipped(end.Prev) {
		cost, link = simt.ArgMin(cost, link, a.AddResourcePenalty(query.node, end.Prev, lastCost), end.Prev)
	}
	return cost, link
}

func (a *Annealer) computeLoadPenalty(query *insertion, residual int64) int64 {
	excess := a.Solution.Instance.ExcessScale.Apply(max(0, min(query.demand-residual, query.demand)))
	return a.Penalty.Weight * min(excess, maxExcessDelta)
}

// isSkipped reports whether the position after a link is skipped at random: a blink.
func (q *insertion) isSkipped(after int32) bool {
	return q.blinkSalt*uint32(2*after+1) < uint32(q.blinkProbability)
}

// AddResourcePenalty adds to cost the resources' penalty for inserting node after a link.
// It returns more than InfiniteCost if the penalty does not tolerate that.
func (a *Annealer) AddResourcePenalty(node, after int32, cost int64) int64 {
	if a.Solution.Instance.ResourceCount == 0 { // This much is inlined.
		return cost
	}
	return a.addPositionPenalty(node, after, cost)
}

func (a *Annealer) addPositionPenalty(node, after int32, cost int64) int64 {
	s := &a.Solution
	in := &s.Instance
	link := &s.Links[after]
	residuals := s.Residuals[link.Route*in.ResourceCount:]
	return a.addDetourPenalty(residuals, link.Node, node, s.Links[link.Next].Node, cost)
}

// addDetourPenalty never subtracts for an excess that the detour reduces, since cost was pruned without it.
func (a *Annealer) addDetourPenalty(residuals []int64, from, node, to int32, cost int64) int64 {
	in := &a.Solution.Instance
	var excess int64
	for k := range in.ResourceCount {
		before := residuals[k]
		after := before - in.MeasureDetour(k, from, node, to)
		if after < -MaxViolation {
			return rejected
		}
		if before|after < 0 {
			excess += computeExcessDelta(in.Resources[k].ExcessScale, before, after)
		}
	}
	if excess > a.Penalty.MaxResourceExcess {
		return rejected
	}
	return cost + a.Penalty.Apply(max(0, excess))
}
