package kernel

import (
	"errors"
	"fmt"
	"slices"

	"github.com/activeroute/activeroute/internal/simt"
)

// The tests are in package kernel_test, since they import packages that import this one.

// UnspecializedProgram accepts a batch with any features.
var UnspecializedProgram = simt.Program{Name: "RunWorker", Source: source}

// Reconnect applies 2-opt or 2-opt* to the arcs that leave the links x and y.
func (a *Annealer) Reconnect(x, y int32, isReversing bool) bool {
	e := a.planReconnection(x, y, isReversing)
	a.Solution.applyExchange(e)
	return e.exists()
}

// ApplyCrossover applies crossoverSREX, and commits it if it gives a solution and shouldCommit.
func (a *Annealer) ApplyCrossover(donor *Individual, center, size int32, shouldCommit bool) (isCommitted bool) {
	isCommitted = a.crossoverSREX(donor, center, size) && shouldCommit
	a.Solution.Move.touchedCount = 0
	a.commitOrRollback(isCommitted)
	a.Solution.collectFreeRoutes()
	return isCommitted
}

// HasOverflowedUndoLog reports whether the current move has changed more than the log holds.
func (s *Solution) HasOverflowedUndoLog() bool { return s.undo.hasOverflowed() }

// RecordMove adapts the penalty.
func (p *Penalty) RecordMove(isFeasible bool, params *PenaltyParams, in *Instance) {
	p.recordMove(isFeasible, params, in)
}

// loadRoute returns a solution of a Fleet with one route, whose link i holds stops[i].
func (in *Instance) loadRoute(vehicle int32, stops []int32) *Solution {
	size := int32(len(stops))
	s := &Solution{Instance: *in, Links: make([]Link, size+4), Routes: []Route{{}, {Size: size}}, RouteCount: 2}
	s.stopLinkCount, s.undo.links = size, make([]int32, linkLogCapacity)
	s.fleet.current = fleetArrays{
		summaries: make([]Summary, 2), schedules: make([]Schedule, size+4), peaks: make([]Peak, (size+4)*in.DimensionCount),
	}
	previous, end := s.GetStartLink(1), s.GetEndLink(1)
	s.Links[previous] = Link{Prev: None, Route: 1, Node: in.Vehicles[vehicle].Start}
	s.Links[end] = Link{Next: vehicle, Route: 1, Node: in.Vehicles[vehicle].End}
	for link := range size {
		s.Links[link] = Link{Route: 1, Node: stops[link]}
		s.join(previous, link, in.GetCost(s.Links[previous].Node, stops[link]))
		previous = link
	}
	s.join(previous, end, in.GetCost(s.Links[previous].Node, s.Links[end].Node))
	s.loadSummaries()
	return s
}

// EvaluateRoute recomputes a route's cost, and what remains of its capacity and then of each resource.
// With a Fleet, the last residual is the negative of its summary's excess.
func (in *Instance) EvaluateRoute(vehicleIndex int32, stops []int32) (cost int64, residuals []int64) {
	vehicle := in.Vehicles[vehicleIndex]
	residuals = append([]int64{vehicle.Capacity}, in.Limits[vehicleIndex*in.ResourceCount:][:in.ResourceCount]...)
	from := vehicle.Start
	for _, to := range append(slices.Clone(stops), vehicle.End) {
		cost += in.GetCost(from, to)
		residuals[0] -= in.Demands[to]
		for k := range in.ResourceCount {
			residuals[1+k] -= in.MeasureArc(k, from, to)
		}
		from = to
	}
	if !in.Has(Fleet) {
		return cost, residuals
	}
	summary := in.loadRoute(vehicleIndex, stops).fleet.current.summaries[1]
	for _, stop := range stops {
		if in.Has(Prizes) {
			summary.Cost -= in.Prizes[stop]
		}
		if !in.CanServe(vehicleIndex, stop) {
			summary.Excess++
		}
	}
	return summary.Cost, append(residuals, -summary.Excess)
}

// checkFleet compares the spare vehicles, and each stop's schedule and peaks, with a recomputation.
func (s *Solution) checkFleet() error {
	spareCounts, count := slices.Clone(s.fleet.vehicleLimits), s.Instance.DimensionCount
	for route := int32(1); route < s.RouteCount; route++ {
		stops := s.CollectStops(route)
		spareCounts[s.GetVehicle(route)] -= int32(min(1, len(stops)))
		expected := s.Instance.loadRoute(s.GetVehicle(route), stops).fleet.current
		for _, actual := range []fleetArrays{s.fleet.current, s.fleet.committed} {
			if actual.summaries[route] != expected.summaries[1] {
				return fmt.Errorf("route %d has %+v, expected %+v", route, actual.summaries[route], expected.summaries[1])
			}
			for i := range int32(len(stops)) {
				link := s.FindLink(stops[i])
				if !slices.Equal(actual.peaks[link*count:][:count], expected.peaks[i*count:][:count]) {
					return fmt.Errorf("link %d has stale peaks", link)
				}
				if s.Instance.Has(Windows) && s.maskSchedule(actual.schedules[link]) != s.maskSchedule(expected.schedules[i]) {
					return fmt.Errorf("link %d has %+v, expected %+v", link, actual.schedules[link], expected.schedules[i])
				}
			}
		}
	}
	if !slices.Equal(s.fleet.spareCounts, spareCounts) || slices.Min(spareCounts) < 0 {
		return fmt.Errorf("the spare vehicles are %v, expected %v", s.fleet.spareCounts, spareCounts)
	}
	return nil
}

// maskSchedule clears the fields that the instance does not maintain.
func (s *Solution) maskSchedule(schedule Schedule) Schedule {
	if !s.Instance.Has(Durations) {
		schedule.BusyTime, schedule.LatestStart, schedule.EarliestEnd = 0, 0, 0
	}
	return schedule
}

// CollectStops returns the stops of a route.
func (s *Solution) CollectStops(route int32) (stops []int32) {
	for link := s.Links[s.GetStartLink(route)].Next; s.IsStop(link); link = s.Links[link].Next {
		stops = append(stops, s.Links[link].Node)
	}
	return stops
}

// CheckState compares all incremental state, between moves, with a recomputation. loadedCost is the cost at Load.
func (a *Annealer) CheckState(loadedCost int64) error {
	s := &a.Solution
	for route := int32(1); route < s.RouteCount; route++ {
		if err := s.checkLinks(route); err != nil {
			return fmt.Errorf("route %d: %w", route, err)
		}
	}
	for index, link := range a.unassigned[:a.unassignedCount] {
		if s.Links[link].Route != UnassignedRoute || s.Links[link].Prev != int32(index) {
			return fmt.Errorf("unassigned stop %d has the link %+v", index, s.Links[link])
		}
	}
	if s.Instance.Has(Fleet) {
		if err := s.checkFleet(); err != nil {
			return err
		}
	}
	return errors.Join(s.checkTotals(loadedCost), s.checkCommittedCopies(), s.checkSnapshot(loadedCost))
}

func (s *Solution) checkLinks(route int32) error {
	start, end, vehicle := s.GetStartLink(route), s.GetEndLink(route), s.Instance.Vehicles[s.GetVehicle(route)]
	if s.Links[start].Node != vehicle.Start || s.Links[end].Node != vehicle.End {
		return fmt.Errorf("its ends are %+v and %+v, for the vehicle %+v", s.Links[start], s.Links[end], vehicle)
	}
	link := start
	for range s.Routes[route].Size + 1 {
		from, to := s.Links[link], s.Links[s.Links[link].Next]
		cost := s.Instance.GetCost(from.Node, to.Node)
		if to.Prev != link || from.Route != route || to.Route != route || from.OutCost != cost || to.InCost != cost {
			return fmt.Errorf("link %d is %+v and its successor is %+v, for an arc of cost %d", link, from, to, cost)
		}
		link = from.Next
	}
	if link != end {
		return fmt.Errorf("it has more than its size of %d stops", s.Routes[route].Size)
	}
	return nil
}

func (s *Solution) checkTotals(loadedCost int64) error {
	var totalCost int64
	var violationCount, assignedCount int32
	var emptyRoutes []int32
	for route := int32(1); route < s.RouteCount; route++ {
		cost, expected := s.Instance.EvaluateRoute(s.GetVehicle(route), s.CollectStops(route))
		count := s.Instance.ResourceCount
		actual := append([]int64{s.Routes[route].ResidualCapacity}, s.Residuals[route*count:][:count]...)
		if s.Instance.Has(Fleet) {
			actual = append(actual, -s.fleet.current.summaries[route].Excess)
		}
		if !slices.Equal(actual, expected) {
			return fmt.Errorf("route %d has the residuals %v, expected %v", route, actual, expected)
		}
		totalCost += cost
		assignedCount += s.Routes[route].Size
		violationCount += int32(len(slices.DeleteFunc(expected, func(residual int64) bool { return residual >= 0 })))
		if s.Routes[route].Size == 0 {
			emptyRoutes = append(emptyRoutes, route)
		}
	}
	for _, link := range s.Links[:s.stopLinkCount] {
		if link.Route != UnassignedRoute {
			assignedCount--
		}
	}
	switch freeRoutes := slices.Sorted(slices.Values(s.freeRoutes[:s.freeCount])); {
	case assignedCount != 0:
		return fmt.Errorf("%d links refer to a route that does not contain them", -assignedCount)
	case s.CostDelta != totalCost-loadedCost:
		return fmt.Errorf("CostDelta is %d, expected %d", s.CostDelta, totalCost-loadedCost)
	case s.ViolationCount != violationCount:
		return fmt.Errorf("ViolationCount is %d, expected %d", s.ViolationCount, violationCount)
	case !slices.Equal(freeRoutes, emptyRoutes):
		return fmt.Errorf("the free routes are %v, expected %v", freeRoutes, emptyRoutes)
	}
	return nil
}

func (s *Solution) checkCommittedCopies() error {
	linkCount, count := s.GetLinkCount(), s.Instance.ResourceCount
	if !slices.Equal(s.Links[:linkCount], s.undo.committedLinks[:linkCount]) ||
		!slices.Equal(s.Routes[:s.RouteCount], s.undo.committedRoutes[:s.RouteCount]) ||
		!slices.Equal(s.Residuals[count:s.RouteCount*count], s.undo.committedResiduals[count:s.RouteCount*count]) {
		return errors.New("the committed state differs from the current state")
	}
	return nil
}

func (s *Solution) checkSnapshot(loadedCost int64) error {
	if s.best.costDelta == InfiniteCost {
		return nil
	}
	costDelta := -loadedCost
	for route := int32(1); route < s.RouteCount; route++ {
		var stops []int32
		for link := s.best.next[s.GetStartLink(route)]; s.IsStop(link); link = s.best.next[link] {
			stops = append(stops, s.Links[link].Node)
			if len(stops) > int(s.stopLinkCount) {
				return fmt.Errorf("route %d of the snapshot has a cycle", route)
			}
		}
		cost, residuals := s.Instance.EvaluateRoute(s.best.next[s.GetEndLink(route)], stops)
		if slices.Min(residuals) < 0 {
			return fmt.Errorf("route %d of the snapshot has the residuals %v", route, residuals)
		}
		costDelta += cost
	}
	if costDelta != s.best.costDelta {
		return fmt.Errorf("the snapshot's cost delta is %d, expected %d", s.best.costDelta, costDelta)
	}
	return nil
}
