package kernel

import "github.com/activeroute/activeroute/internal/simt"

// A Solution is some routes of a plan as doubly linked lists, with an undo log.
//
// The first stopLinkCount links hold stops: link i holds stop i, unless they are a hash table of the stops.
// Two more links for each route hold its start and its end. Route 0 is not driven: it has no capacity, and
// has every stop that is in no other route.
//
// Between moves, the committed arrays equal the others, and every empty route is in freeRoutes.
type Solution struct {
	Instance Instance
	Links    []Link
	Routes   []Route
	// Residuals is [route, resource]: the limit less the amount used.
	Residuals []int64
	// RouteCount is the number of entries of Routes that are initialised, with route 0 and the empty ones.
	RouteCount int32
	// MaxUsedRoutes is the number of vehicles. A route that is opened gets NewVehicle.
	MaxUsedRoutes int32 `simt:"shared"`
	NewVehicle    int32
	// ViolationCount is the number of limits exceeded, over all routes, as last committed.
	ViolationCount int32 `simt:"shared"`
	// CostDelta is the change in cost since Load, as last committed.
	CostDelta int64 `simt:"shared"`
	Move      Move

	stopLinkCount, hashBits int32
	freeRoutes              []int32 `simt:"shared"`
	freeCount               int32
	undo                    undoLog
	best                    snapshot
	fleet                   fleetState
}

// A Link is a visit to a node. An end link has no successor, so its Next holds the route's vehicle;
// the Next of all links then describes a whole solution.
type Link struct {
	Prev, Next, Route, Node int32
	InCost, OutCost         int64 // of the arcs from Prev and to Next
}

// A Route is the totals of a route. Its residual capacity is negative if it is overloaded.
type Route struct {
	ResidualCapacity int64
	Size             int32
}

// A Move is the changes since the last commit or rollback.
type Move struct {
	CostDelta, ExcessDelta int64
	violationDelta         int32
	openedCount            int32
	// isInvalid means that a route exceeds a limit by more than MaxViolation, or has a stop that it may not serve.
	isInvalid bool

	// The routes that stops were removed from, and those that were opened.
	touchedRoutes []int32
	touchedCount  int32
}

const (
	// UnassignedRoute is the route of the stops that are in no other.
	UnassignedRoute = 0
	// NewRoute stands for the position in a route that is not open yet.
	NewRoute = -1
)

// IsStop reports whether a link holds a stop, and not a route's start or end.
func (s *Solution) IsStop(link int32) bool { return link < s.stopLinkCount }

// GetStartLink returns the link before a route's first stop.
func (s *Solution) GetStartLink(route int32) int32 { return s.stopLinkCount + 2*route }

// GetEndLink returns the link after a route's last stop.
func (s *Solution) GetEndLink(route int32) int32 { return s.stopLinkCount + 2*route + 1 }

// GetLinkCount returns the number of links that are initialised.
func (s *Solution) GetLinkCount() int32 { return s.GetStartLink(s.RouteCount) }

// GetVehicle returns a route's index in Instance.Vehicles.
func (s *Solution) GetVehicle(route int32) int32 { return s.Links[s.GetEndLink(route)].Next }

// FindLink returns the link of a stop. For a stop outside the solution, it returns a link in UnassignedRoute.
func (s *Solution) FindLink(stop int32) int32 {
	if s.hashBits == 0 {
		return stop
	}
	link := int32(uint32(stop) * goldenRatio >> (uint32(32-s.hashBits) & 31))
	for s.Links[link].Node != stop && s.Links[link].Node != None {
		link = (link + 1) & (s.stopLinkCount - 1)
	}
	return link
}

// CountUsedRoutes returns the number of routes that are not free.
func (s *Solution) CountUsedRoutes() int32 {
	return s.RouteCount - 1 - s.freeCount + s.Move.openedCount
}

// CanOpenRoute reports whether a vehicle is available.
func (s *Solution) CanOpenRoute() bool { return s.CountUsedRoutes() < s.MaxUsedRoutes }

// IsViolated reports whether a route exceeds a limit.
func (s *Solution) IsViolated(route int32) bool {
	return s.countViolations(route) > 0 || s.Instance.Has(Fleet) && s.fleet.current.summaries[route].Excess > 0
}

func (s *Solution) countViolations(route int32) int32 {
	count := -int32(s.Routes[route].ResidualCapacity >> 63)
	for k := range s.Instance.ResourceCount {
		count -= int32(s.Residuals[route*s.Instance.ResourceCount+k] >> 63)
	}
	return count
}

// measurePath returns how much of resource k the arcs from one link to a later one use.
func (s *Solution) measurePath(k, from, to int32) int64 {
	var amount int64
	for link := from; link != to; link = s.Links[link].Next {
		amount += s.Instance.MeasureArc(k, s.Links[link].Node, s.Links[s.Links[link].Next].Node)
	}
	return amount
}

// openRoute returns an empty route for a vehicle. CanOpenRoute must be true.
func (s *Solution) openRoute(vehicle int32) int32 {
	route, isNew := s.RouteCount, s.Move.openedCount == s.freeCount
	if isNew {
		s.RouteCount++
		s.freeRoutes[s.freeCount] = route
		s.freeCount++
	} else {
		route = s.freeRoutes[s.freeCount-1-s.Move.openedCount]
	}
	s.Move.openedCount++
	s.Move.TouchRoute(route)
	if isNew || s.GetVehicle(route) != vehicle {
		s.resetRoute(route, vehicle)
	}
	if isNew {
		s.commitNewRoute(route)
	}
	if s.Instance.Has(Fleet) {
		s.fleet.spareCounts[vehicle]--
	}
	return route
}

func (s *Solution) resetRoute(route, vehicle int32) {
	start, end := s.GetStartLink(route), s.GetEndLink(route)
	s.Links[start] = Link{Prev: None, Next: end, Route: route, Node: s.Instance.Vehicles[vehicle].Start}
	s.Links[end] = Link{Prev: start, Next: vehicle, Route: route, Node: s.Instance.Vehicles[vehicle].End}
	s.Routes[route] = Route{ResidualCapacity: s.Instance.Vehicles[vehicle].Capacity}
	for k := range simt.Lanes(s.Instance.ResourceCount) {
		s.Residuals[route*s.Instance.ResourceCount+k] = s.Instance.GetLimit(vehicle, k)
	}
	if s.Instance.Has(Fleet) {
		s.resetSummary(route, vehicle)
	}
	s.undo.logLink(start)
	s.undo.logLink(end)
	s.undo.logRoute(route)
}

// collectFreeRoutes rebuilds the free list, and counts the spare vehicles.
func (s *Solution) collectFreeRoutes() {
	s.freeCount, s.Move.openedCount = 0, 0
	for route := s.RouteCount - 1; route > UnassignedRoute; route-- {
		if s.Routes[route].Size == 0 {
			s.freeRoutes[s.freeCount] = route
			s.freeCount++
		}
	}
	if s.Instance.Has(Fleet) {
		s.countSpareVehicles()
	}
}

func (m *Move) isTouched(route int32) bool {
	for i := range m.touchedCount {
		if m.touchedRoutes[i] == route {
			return true
		}
	}
	return false
}

// TouchRoute adds a route to those whose ends are evaluated, and that Commit frees if they are empty.
func (m *Move) TouchRoute(route int32) {
	m.touchedRoutes[m.touchedCount] = route
	m.touchedCount++
}

func (m *Move) touchOnce(route int32) {
	if !m.isTouched(route) {
		m.TouchRoute(route)
	}
}

// AddsViolation reports whether the move makes more limits exceeded than before.
func (m *Move) AddsViolation() bool { return m.violationDelta > 0 }
