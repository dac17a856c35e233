package kernel

import "github.com/activeroute/activeroute/internal/simt"

// A Summary is the totals of a route of a Fleet that are not sums over its arcs. An empty route has no cost or excess.
type Summary struct {
	Length   int64 // the sum of its arcs' costs
	Cost     int64 // without prizes
	Duration int64
	Excess   int64 // of its time warp, duration and peak loads
	// A copy from the route's vehicle saves insertion two dependent loads.
	TravelRate Rate
	Vehicle    int32
}

// fleetArrays is the state that a Fleet adds to a solution.
type fleetArrays struct {
	summaries []Summary  // [route]
	schedules []Schedule // [link], with Windows
	peaks     []Peak     // [link, dimension], with Pickups
}

type fleetState struct {
	current   fleetArrays
	committed fleetArrays `simt:"shared"`
	// By vehicle: how many the solution may use, and how many of those no route holds.
	vehicleLimits []int32 `simt:"shared"`
	spareCounts   []int32 `simt:"shared"`
}

// resetSummary describes a route with no stops.
func (s *Solution) resetSummary(route, vehicle int32) {
	s.fleet.current.summaries[route] = Summary{Vehicle: vehicle, TravelRate: s.Instance.Vehicles[vehicle].TravelRate}
	if s.Instance.Has(Windows) {
		start := s.GetStartLink(route)
		s.fleet.current.schedules[start] = newEndpointSchedule(s.Instance.Vehicles[vehicle].StartWindow)
		s.fleet.current.schedules[start+1] = newEndpointSchedule(s.Instance.Vehicles[vehicle].EndWindow)
	}
	for i := range simt.Lanes(2 * s.Instance.DimensionCount) {
		s.fleet.current.peaks[s.GetStartLink(route)*s.Instance.DimensionCount+i] = Peak{}
	}
}

// recordEdit adds to the move an edit that replaced the arcs between two links, and changed their cost by lengthDelta.
func (s *Solution) recordEdit(before, after int32, lengthDelta int64) {
	in := &s.Instance
	route := s.Links[before].Route
	previous := s.fleet.current.summaries[route]
	vehicle := &in.Vehicles[previous.Vehicle]
	next := Summary{Length: previous.Length + lengthDelta, Vehicle: previous.Vehicle, TravelRate: vehicle.TravelRate}
	if in.Has(Windows) {
		s.scheduleForward(before, after, vehicle.EndWindow)
		s.scheduleBackward(before, after, vehicle.StartWindow)
		if in.Has(Durations) {
			next.Duration = s.computeDuration(route, vehicle.StartWindow, vehicle.EndWindow)
		}
		warp := s.fleet.current.schedules[s.GetEndLink(route)].WarpBefore
		next.Excess = in.computeTimeExcess(warp, next.Duration-vehicle.MaxDuration)
	}
	for dimension := range in.DimensionCount {
		next.Excess += s.updatePeaks(route, previous.Vehicle, dimension)
	}
	next.Cost = vehicle.FixedCost + vehicle.TravelRate.Apply(next.Length) + vehicle.DurationRate.Apply(next.Duration)
	if s.Routes[route].Size == 0 {
		next.Cost, next.Duration, next.Excess = 0, 0, 0
	}
	s.fleet.current.summaries[route] = next
	s.Move.CostDelta += next.Cost - previous.Cost
	s.Move.ExcessDelta += next.Excess - previous.Excess
	s.Move.violationDelta += int32(min(next.Excess, 1) - min(previous.Excess, 1))
}

// loadSummaries computes the summaries of routes whose links are loaded, and returns how many have an excess.
func (s *Solution) loadSummaries() int32 {
	s.Move.violationDelta = 0
	for route := int32(1); route < s.RouteCount; route++ {
		start, length := s.GetStartLink(route), int64(0)
		for link := start; link != start+1; link = s.Links[link].Next {
			length += s.Links[link].OutCost
		}
		s.resetSummary(route, s.GetVehicle(route))
		s.recordEdit(start, start+1, length)
	}
	return s.Move.violationDelta
}

// finishFleetMove is finishMove for the state of a Fleet.
func (s *Solution) finishFleetMove(isCommit bool) {
	s.releaseVehicles(isCommit)
	from, to := s.fleet.committed, s.fleet.current
	if isCommit {
		from, to = to, from
	}
	linkCount, routeCount, copiesAll := s.undo.linkCount, s.undo.routeCount, s.undo.hasOverflowed()
	if copiesAll {
		linkCount, routeCount = s.GetLinkCount(), s.RouteCount
	}
	for i := range simt.Lanes(routeCount) {
		route := i
		if !copiesAll {
			route = s.undo.routes[i]
		}
		to.summaries[route] = from.summaries[route]
	}
	if !s.Instance.Has(Windows | Pickups) {
		return
	}
	hasWindows, dimensionCount := s.Instance.Has(Windows), s.Instance.DimensionCount
	for i := range simt.Lanes(linkCount) {
		link := i
		if !copiesAll {
			link = s.undo.links[i]
		}
		if hasWindows {
			to.schedules[link] = from.schedules[link]
		}
		for index := link * dimensionCount; index < (link+1)*dimensionCount; index++ {
			to.peaks[index] = from.peaks[index]
		}
	}
}

// commitNewSummary is commitNewRoute for the state of a Fleet.
func (s *Solution) commitNewSummary(route int32) {
	from, to, start := s.fleet.current, s.fleet.committed, s.GetStartLink(route)
	to.summaries[route] = from.summaries[route]
	if s.Instance.Has(Windows) {
		to.schedules[start] = from.schedules[start]
		to.schedules[start+1] = from.schedules[start+1]
	}
	for i := range simt.Lanes(2 * s.Instance.DimensionCount) {
		to.peaks[start*s.Instance.DimensionCount+i] = Peak{}
	}
}
