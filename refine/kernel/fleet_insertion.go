package kernel

import "github.com/activeroute/activeroute/internal/simt"

// rejected is the cost of a position that is not allowed, or that can't be the best.
const rejected = InfiniteCost + 1

// findFleetInsertion is FindBestInsertion for a Fleet, over the positions that cost less than maxCost.
// For a NewRoute it sets NewVehicle.
func (a *Annealer) findFleetInsertion(query *insertion, maxCost int64) (int32, int64) {
	s := &a.Solution
	in := &s.Instance
	cost, after := a.searchFleetNeighbors(query, maxCost)
	touched, isFar := s.Move.touchedRoutes, cost > in.NewRouteCosts[query.node].Far
	for i := range simt.Lanes(s.Move.touchedCount) {
		if s.Routes[touched[i]].ResidualCapacity >= query.minResidual {
			routeCost, routeLink := a.evaluateFleetRoute(query, touched[i], cost, isFar)
			cost, after = simt.ArgMin(cost, after, routeCost, routeLink)
		}
	}
	if after == noPosition || cost > in.NewRouteCosts[query.node].Far {
		cost, after = a.scanRouteEnds(query, cost, after)
	}
	if cost > in.NewRouteCosts[query.node].Least && s.CanOpenRoute() {
		if newCost, vehicle := a.selectNewVehicle(query.node, cost); vehicle != None {
			s.NewVehicle = vehicle
			return NewRoute, newCost
		}
	}
	if after == noPosition {
		return NewRoute, InfiniteCost
	}
	return after, cost
}

// noPosition is below every link and NewRoute, so it wins ties.
const noPosition = -2

// searchFleetNeighbors returns the cheapest of the arcs at the stop's neighbors, or maxCost and noPosition.
func (a *Annealer) searchFleetNeighbors(query *insertion, maxCost int64) (int64, int32) {
	s := &a.Solution
	in := &s.Instance
	links := s.Links
	neighbors := in.GetNeighbors(query.node)[:a.Params.Insertion.NeighborCount]
	afterLanes := s.findFittingNeighbors(neighbors, query.minResidual)
	beforeLanes := afterLanes
	if in.Has(Windows) {
		afterLanes, beforeLanes = s.findTimelyNeighbors(query.node, afterLanes, a.getMaxWarp())
	}
	depotCost := in.NewRouteCosts[query.node].Depot
	bestCost, bestLink := maxCost, int32(noPosition)
	for lanes := afterLanes | beforeLanes; lanes != 0; lanes = lanes.Rest() {
		neighbor := neighbors[lanes.First()]
		near := s.FindLink(neighbor.Stop)
		link := &links[near]
		// As in searchNeighbors, each arc is evaluated from its nearer end.
		nearCost := in.GetNeighborCost(neighbor)
		bound := nearCost + min(nearCost, depotCost)
		rate := s.fleet.current.summaries[link.Route].TravelRate
		penalty := a.computeLoadPenalty(query, s.Routes[link.Route].ResidualCapacity)
		if afterLanes>>lanes.First()&1 != 0 && rate.Apply(bound-link.OutCost)+penalty <= bestCost {
			cost := a.evaluatePosition(query, near, bound, penalty, bestCost)
			bestCost, bestLink = simt.ArgMin(bestCost, bestLink, cost, near)
		}
		if beforeLanes>>lanes.First()&1 != 0 && rate.Apply(bound-link.InCost)+penalty <= bestCost {
			cost := a.evaluatePosition(query, link.Prev, bound, penalty, bestCost)
			bestCost, bestLink = simt.ArgMin(bestCost, bestLink, cost, link.Prev)
		}
	}
	return bestCost, bestLink
}

// getMaxWarp returns the most time warp that an insertion at a neighbor may add.
func (a *Annealer) getMaxWarp() int64 {
	if a.Penalty.MaxResourceExcess == InfiniteCost-1 {
		return Never
	}
	return min(a.Params.Fleet.MaxWarp, min(a.Penalty.MaxResourceExcess, TypicalExcess<<10)*a.Solution.Instance.TimeUnit)
}

// evaluateFleetRoute returns the cheaper of a route's first and last positions, or the cheapest of all if scansAll.
func (a *Annealer) evaluateFleetRoute(query *insertion, route int32, maxCost int64, scansAll bool) (int64, int32) {
	s := &a.Solution
	in := &s.Instance
	links, start, size := s.Links, s.GetStartLink(route), s.Routes[route].Size
	baseCost := a.computeLoadPenalty(query, s.Routes[route].ResidualCapacity)
	if size == 0 {
		baseCost += in.Vehicles[s.fleet.current.summaries[route].Vehicle].FixedCost &^ a.fixedCostWaiver
	}
	hasWindows, hull, maxWarp := in.Has(Windows), Window{}, int64(0)
	if hasWindows {
		hull, maxWarp = in.GetHull(query.node), a.getMaxWarp()
	}
	scansAll = scansAll && size <= a.Params.Fleet.MaxScannedStops
	bestCost, bestLink := int64(rejected), start
	for after := start; after != start+1; {
		next, schedules := links[after].Next, s.fleet.current.schedules
		if hasWindows && schedules[after].Earliest-hull.Close > maxWarp {
			break
		}
		if !hasWindows || hull.Open-schedules[next].Latest <= maxWarp {
			cost := a.evaluatePosition(query, after, 0, baseCost, min(maxCost, bestCost))
			bestCost, bestLink = simt.ArgMin(bestCost, bestLink, cost, after)
		}
		if after == start && size > 0 && !scansAll {
			next = links[start+1].Prev
		}
		after = next
	}
	return bestCost, bestLink
}

// evaluatePosition returns baseCost plus the cost of the position after a link, if that is at most maxCost.
// Its two new arcs count as at least minLength.
func (a *Annealer) evaluatePosition(query *insertion, after int32, minLength, baseCost, maxCost int64) int64 {
	s := &a.Solution
	in := &s.Instance
	link := &s.Links[after]
	summary := &s.fleet.current.summaries[link.Route]
	var length int64
	if next := s.Links[link.Next].Node; in.Has(CostTable) {
		length = in.Costs[query.column+link.Node*in.ColumnStride] + in.Costs[query.row+next]
	} else {
		length = in.computeCost(link.Node, query.node) + in.computeCost(query.node, next)
	}
	cost := baseCost + summary.TravelRate.Apply(max(length, minLength)-link.OutCost)
	if cost > maxCost || query.isSkipped(after) || !in.CanServe(summary.Vehicle, query.node) {
		return rejected
	}
	return a.addFleetPenalty(query.node, after, cost)
}

// addFleetPenalty is AddResourcePenalty for a Fleet. It also adds the cost of the longer duration.
func (a *Annealer) addFleetPenalty(node, after int32, cost int64) int64 {
	s := &a.Solution
	in := &s.Instance
	link := &s.Links[after]
	summary := &s.fleet.current.summaries[link.Route]
	vehicle := &in.Vehicles[summary.Vehicle]
	var excess int64
	if in.Has(Windows) {
		schedules := s.fleet.current.schedules
		var busyTimeAfter int64
		if in.Has(Durations) {
			busyTimeAfter = schedules[s.GetEndLink(link.Route)].BusyTime - schedules[link.Next].BusyTime
		}
		warp, duration := in.scheduleDetour(
			&schedules[after], &schedules[link.Next], link.Node, node, s.Links[link.Next].Node, busyTimeAfter)
		excess = in.computeTimeExcess(warp, duration-vehicle.MaxDuration)
		cost += vehicle.DurationRate.Apply(max(0, duration-summary.Duration))
	}
	if in.Has(Pickups) {
		excess += s.computeDetourPeakExcess(summary.Vehicle, after, node)
	}
	excess = max(0, excess-summary.Excess)
	if excess > a.Penalty.MaxResourceExcess {
		return rejected
	}
	return a.AddResourcePenalty(node, after, cost+a.Penalty.Apply(excess))
}

// selectNewVehicle returns the cost and the type of the cheapest spare vehicle for a route with only one stop,
// or None if none costs less than maxCost. If the stop has another position, it tries a bounded range of types.
func (a *Annealer) selectNewVehicle(node int32, maxCost int64) (int64, int32) {
	first, count := int32(0), int32(len(a.Solution.Instance.Vehicles))
	if maxCount := a.Params.Insertion.MaxScannedRoutes; count > maxCount && maxCost < InfiniteCost {
		first, count = a.Random.IntN(count-maxCount+1), maxCount
	}
	bestCost, bestVehicle := maxCost, int32(None)
	for i := range simt.Lanes(count) {
		bestCost, bestVehicle = simt.ArgMin(bestCost, bestVehicle, a.evaluateNewRoute(first+i, node, bestCost), first+i)
	}
	return bestCost, bestVehicle
}

// evaluateNewRoute returns the cost of a route with only one stop, with its penalty, if that is at most maxCost.
func (a *Annealer) evaluateNewRoute(vehicleIndex, node int32, maxCost int64) int64 {
	s := &a.Solution
	in := &s.Instance
	vehicle := &in.Vehicles[vehicleIndex]
	if s.fleet.spareCounts[vehicleIndex] <= 0 || in.Demands[node] > vehicle.Capacity || !in.CanServe(vehicleIndex, node) {
		return rejected
	}
	length := in.GetOutboundCost(vehicle.Start, node) + in.GetInboundCost(node, vehicle.End)
	cost := vehicle.FixedCost + vehicle.TravelRate.Apply(length)
	if cost > maxCost {
		return rejected
	}
	excess := s.computeDetourPeakExcess(vehicleIndex, NewRoute, node)
	if in.Has(Windows) {
		start, end := newEndpointSchedule(vehicle.StartWindow), newEndpointSchedule(vehicle.EndWindow)
		warp, duration := in.scheduleDetour(&start, &end, vehicle.Start, node, vehicle.End, 0)
		excess += in.computeTimeExcess(warp, duration-vehicle.MaxDuration)
		cost += vehicle.DurationRate.Apply(duration)
	}
	if excess > a.Penalty.MaxResourceExcess {
		return rejected
	}
	limits := in.Limits[vehicleIndex*in.ResourceCount:]
	return a.addDetourPenalty(limits, vehicle.Start, node, vehicle.End, cost+a.Penalty.Apply(excess))
}
