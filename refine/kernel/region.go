package kernel

import "github.com/activeroute/activeroute/internal/simt"

// An Individual is a solution in flat arrays. No route is empty.
type Individual struct {
	Stops  []int32
	Routes []RouteSpan
}

// A RouteSpan is a route of an Individual: Size stops from index Start on.
type RouteSpan struct {
	Start, Size, Vehicle int32
}

// A Region is the routes of an individual that a task may change.
type Region struct {
	Parent       Individual
	RouteIndexes []int32
	// HashBits, unless it is 0, puts the stops in a hash table of 2^HashBits links, so that time and memory
	// follow the region and not the instance. The table must be larger than the region.
	HashBits int32
	// ExtraLinkCount is the number of links, after those of the stops, for further visits to a stop.
	ExtraLinkCount int32
	// With Prizes, the solution may also serve SkippedStops, or any optional stop if the region is the whole parent.
	SkippedStops []int32
	// With a Fleet, it has one of ShareCount shares of the parent's spare vehicles, or all if that is 0.
	ShareIndex, ShareCount int32
}

// Load makes a region the solution. Its route i becomes route i+1.
func (s *Solution) Load(region *Region) {
	s.indexStops(region)
	s.RouteCount, s.freeCount = int32(len(region.RouteIndexes))+1, 0
	s.Routes[UnassignedRoute] = Route{ResidualCapacity: -2 * MaxViolation}
	in := &s.Instance
	links, violationCount := s.Links, int32(0)
	for i := range simt.Lanes(s.RouteCount - 1) {
		route, span := i+1, region.Parent.Routes[region.RouteIndexes[i]]
		vehicle := &in.Vehicles[span.Vehicle]
		start, end := s.GetStartLink(route), s.GetEndLink(route)
		links[start] = Link{Prev: None, Route: route, Node: vehicle.Start}
		links[end] = Link{Next: span.Vehicle, Route: route, Node: vehicle.End}
		previous, residual := start, vehicle.Capacity
		for position := range span.Size + 1 {
			link := end
			if position < span.Size {
				link = s.FindLink(region.Parent.Stops[span.Start+position])
			}
			from := &links[previous]
			to := &links[link]
			cost := in.GetCost(from.Node, to.Node)
			from.Next = link
			from.OutCost = cost
			to.Prev = previous
			to.InCost = cost
			to.Route = route
			residual -= in.Demands[to.Node]
			previous = link
		}
		s.Routes[route] = Route{ResidualCapacity: residual, Size: span.Size}
		for k := range in.ResourceCount {
			s.Residuals[route*in.ResourceCount+k] = in.GetLimit(span.Vehicle, k) - s.measurePath(k, start, end)
		}
		violationCount += s.countViolations(route)
	}
	if in.Has(Fleet) {
		s.Move.touchedCount = 0
		s.limitVehicles(region)
		violationCount += s.loadSummaries()
	}
	s.ViolationCount, s.CostDelta = violationCount, 0
	s.best.costDelta, s.best.staleCount = InfiniteCost, int32(len(s.best.staleLinks))+1
	s.undo.linkCount = linkLogCapacity + 1
	s.finishMove(true)
}

// indexStops gives each stop of the region an unassigned link. The Next of any other link is None.
func (s *Solution) indexStops(region *Region) {
	s.hashBits, s.stopLinkCount = 0, s.Instance.StopCount+region.ExtraLinkCount
	if s.Instance.Has(HashedRegions) && region.HashBits > 0 {
		s.hashBits, s.stopLinkCount = region.HashBits, 1<<region.HashBits
	}
	links, next := s.Links, int32(None)
	if s.hashBits == 0 && len(region.RouteIndexes) == len(region.Parent.Routes) && region.ShareCount <= 1 {
		next = 0
	}
	for link := range simt.Lanes(s.GetStartLink(UnassignedRoute + 1)) {
		links[link] = Link{Next: next, Node: link}
		if s.hashBits > 0 {
			links[link].Node = None
		}
	}
	for i := 0; i < len(region.SkippedStops) && s.Instance.Has(Prizes); i++ {
		links[s.FindLink(region.SkippedStops[i])] = Link{Node: region.SkippedStops[i]}
	}
	if s.hashBits == 0 {
		return
	}
	for i := range int32(len(region.RouteIndexes)) {
		span := region.Parent.Routes[region.RouteIndexes[i]]
		for position := range span.Size {
			stop := region.Parent.Stops[span.Start+position]
			links[s.FindLink(stop)].Node = stop
		}
	}
}
