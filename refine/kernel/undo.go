package kernel

import "github.com/activeroute/activeroute/internal/simt"

// The capacities of an undoLog, which are powers of two. A move that passes either copies the whole solution.
const linkLogCapacity, routeLogCapacity = 2048, 128

// An undoLog has the committed state, and lists the links and routes that differ from it, with repeats.
type undoLog struct {
	committedLinks     []Link  `simt:"shared"`
	committedRoutes    []Route `simt:"shared"`
	committedResiduals []int64 `simt:"shared"`

	links, routes         []int32
	linkCount, routeCount int32
}

func (u *undoLog) logLink(link int32) {
	u.links[u.linkCount&(linkLogCapacity-1)] = link
	u.linkCount++
}

func (u *undoLog) logRoute(route int32) {
	u.routes[u.routeCount&(routeLogCapacity-1)] = route
	u.routeCount++
}

func (u *undoLog) hasOverflowed() bool {
	return u.linkCount > linkLogCapacity || u.routeCount > routeLogCapacity
}

// Commit keeps the move.
func (s *Solution) Commit() {
	s.freeCount -= s.Move.openedCount
	for i := range s.Move.touchedCount {
		if route := s.Move.touchedRoutes[i]; s.Routes[route].Size == 0 {
			s.freeRoutes[s.freeCount] = route
			s.freeCount++
		}
	}
	s.ViolationCount += s.Move.violationDelta
	s.CostDelta += s.Move.CostDelta
	s.best.logLinks(&s.undo)
	s.finishMove(true)
}

// Rollback undoes the move.
func (s *Solution) Rollback() { s.finishMove(false) }

// finishMove makes the current and the committed state equal.
func (s *Solution) finishMove(isCommit bool) {
	if s.Instance.Has(Fleet) {
		s.finishFleetMove(isCommit)
	}
	fromLinks, fromRoutes, fromResiduals := s.undo.committedLinks, s.undo.committedRoutes, s.undo.committedResiduals
	toLinks, toRoutes, toResiduals := s.Links, s.Routes, s.Residuals
	if isCommit {
		fromLinks, toLinks = toLinks, fromLinks
		fromRoutes, toRoutes = toRoutes, fromRoutes
		fromResiduals, toResiduals = toResiduals, fromResiduals
	}
	resourceCount := s.Instance.ResourceCount
	if s.undo.hasOverflowed() {
		for link := range simt.Lanes(s.GetLinkCount()) {
			toLinks[link] = fromLinks[link]
		}
		for route := range simt.Lanes(s.RouteCount) {
			toRoutes[route] = fromRoutes[route]
		}
		for i := range simt.Lanes(s.RouteCount * resourceCount) {
			toResiduals[i] = fromResiduals[i]
		}
	} else {
		links, routes := s.undo.links, s.undo.routes
		for i := range simt.Lanes(s.undo.linkCount) {
			toLinks[links[i]] = fromLinks[links[i]]
		}
		for i := range simt.Lanes(s.undo.routeCount) {
			route := routes[i]
			toRoutes[route] = fromRoutes[route]
			for k := range resourceCount {
				toResiduals[route*resourceCount+k] = fromResiduals[route*resourceCount+k]
			}
		}
	}
	s.undo.linkCount, s.undo.routeCount = 0, 0
	s.Move = Move{touchedRoutes: s.Move.touchedRoutes}
}

// commitNewRoute initialises the committed state and the snapshot of an empty route that has never been used.
func (s *Solution) commitNewRoute(route int32) {
	for i := range simt.Lanes(2) {
		link := s.GetStartLink(route) + i
		s.undo.committedLinks[link] = s.Links[link]
		s.best.next[link] = s.Links[link].Next
	}
	s.undo.committedRoutes[route] = s.Routes[route]
	for k := range simt.Lanes(s.Instance.ResourceCount) {
		index := route*s.Instance.ResourceCount + k
		s.undo.committedResiduals[index] = s.Residuals[index]
	}
	if s.Instance.Has(Fleet) {
		s.commitNewSummary(route)
	}
}
