package cvrp

import (
	"math"
	"slices"
)

// IsUnservable reports whether stop is proven to be infeasible in every plan.
func (p *Problem) IsUnservable(stop int) bool { return p.obstacles[stop].isProven }

// An obstacle is the reason that no vehicle can serve a stop on a route of its own, or after its pin.
type obstacle struct {
	reason   Reason // 0 if there is none, or if a path through other stops may avoid it
	isProven bool
	// needsDetour is set if only a path through other stops may avoid it.
	needsDetour bool
}

// reasonRanks orders the tests that a vehicle must pass. A stop's reason is that of the vehicle that passes most.
var reasonRanks = [...]int{
	MissingSkill: 1, Locked: 2, OverCapacity: 3, VehiclesLeft: 4, Unreachable: 5, TooFar: 6, MissedWindow: 7,
}

func (p *Problem) findUnservableStops() {
	p.obstacles = make([]obstacle, p.nodeCount)
	paths := newPathBounds(p)
	scanner := p.newClassScanner(func(class *vehicleClass) bool { return class.Count > 0 })
	for stop := 1; stop < p.nodeCount; stop++ {
		if p.IsDepot(stop) || p.requirements != nil && p.requirements[stop].isPinned {
			continue
		}
		reason, isComplete := scanner.findCommonReason(stop, p.measureArc)
		if reason == 0 || !isComplete {
			continue
		}
		p.obstacles[stop] = obstacle{reason: reason, isProven: true}
		if reasonRanks[reason] < reasonRanks[Unreachable] || !paths.mayBeatArcs {
			continue
		}
		paths.isExact = true
		detourReason, isComplete := scanner.findCommonReason(stop, paths.measurePath)
		switch {
		case detourReason != 0 && isComplete:
			p.obstacles[stop].reason = detourReason
		case detourReason == 0 && paths.isExact:
			p.obstacles[stop] = obstacle{needsDetour: true}
		default:
			p.obstacles[stop].isProven = false
		}
	}
}

// A classScanner searches some classes for one that can serve a stop, within a limit on the total work.
type classScanner struct {
	problem       *Problem
	classIndices  []int
	lastSuccess   map[int]int // by EligibilityClass, a position in classIndices
	remainingWork int

	profileIDs  []int // by position in classIndices: equal for equal routeProfiles
	failedScans []int // by profile id: the last scanCount at which the profile failed
	scanCount   int
}

// A routeProfile has all that findReason tests of a class after its eligibility and its capacity.
type routeProfile struct {
	start, end               int
	startWindow, endWindow   Window
	maxDistance, maxDuration float64
	pinnedClass              int // the class's index plus 1 if it has a pin, and otherwise 0
}

func (p *Problem) getRouteProfile(classIndex int) routeProfile {
	class := &p.classes[classIndex]
	profile := routeProfile{
		start: class.Start, end: class.End, startWindow: class.StartWindow, endWindow: class.EndWindow,
		maxDistance: class.MaxDistance, maxDuration: class.MaxDuration,
	}
	if class.Pin != nil {
		profile.pinnedClass = classIndex + 1
	}
	return profile
}

// A scanner's work is counted in eligibility tests. The limits keep a scan of MaxStops stops and MaxVehicles classes
// to a few seconds, and never cut one short that has at most 100 classes, or 10 million pairs.
const (
	maxScanWork       = 100_000_000
	minScanClassCount = 100
	routeTestWork     = 5
)

func (p *Problem) newClassScanner(isIncluded func(*vehicleClass) bool) *classScanner {
	scanner := &classScanner{problem: p, lastSuccess: map[int]int{}, remainingWork: maxScanWork}
	ids := map[routeProfile]int{}
	for classIndex := range p.classes {
		if isIncluded(&p.classes[classIndex]) {
			scanner.classIndices = append(scanner.classIndices, classIndex)
			scanner.profileIDs = append(scanner.profileIDs, intern(ids, p.getRouteProfile(classIndex)))
		}
	}
	scanner.failedScans = make([]int, len(ids))
	return scanner
}

// findCommonReason returns the reason that no class can serve stop, or 0 if one can. With no class, it is FleetFull.
// Unless isComplete, the limit on work left some classes untested.
func (s *classScanner) findCommonReason(stop int, measure pathMeasure) (common Reason, isComplete bool) {
	common = FleetFull
	s.scanCount++
	eligibilityClass := s.problem.EligibilityClass(stop)
	first, hasSucceeded := s.lastSuccess[eligibilityClass]
	if !hasSucceeded && s.problem.requirements != nil { // In a re-plan, only its carrier can serve a loaded order.
		if position, found := slices.BinarySearch(s.classIndices, s.problem.requirements[stop].carrier); found {
			first = position
		}
	}
	for count := range s.classIndices {
		if s.remainingWork <= 0 && count >= minScanClassCount {
			return common, false
		}
		position := first + count
		if position >= len(s.classIndices) {
			position -= len(s.classIndices)
		}
		s.remainingWork--
		if s.failedScans[s.profileIDs[position]] == s.scanCount { // The class fails the same test, or an earlier one.
			continue
		}
		reason := s.problem.findReason(s.classIndices[position], stop, measure)
		if reason == 0 {
			if position != first || !hasSucceeded {
				s.lastSuccess[eligibilityClass] = position
			}
			return 0, true
		}
		if reasonRanks[reason] > reasonRanks[common] {
			common = reason
		}
		if reasonRanks[reason] >= reasonRanks[Unreachable] {
			s.failedScans[s.profileIDs[position]] = s.scanCount
			s.remainingWork -= routeTestWork - 1
		}
	}
	return common, true
}

// findReason returns the reason that a class can't serve stop, if no path is shorter than measure says, or 0.
func (p *Problem) findReason(classIndex, stop int, measure pathMeasure) Reason {
	class := &p.classes[classIndex]
	reason := p.checkEligibility(classIndex, stop)
	if reason == MissingSkill || reason == Locked {
		return reason
	}
	if !p.AllowsSplitDelivery() && (!p.Demand(stop).fits(class.Capacity) || !p.Pickup(stop).fits(class.Capacity)) {
		return OverCapacity
	}
	if reason != 0 {
		return reason
	}
	outbound := pathQuery{terminal: class.Start, stop: stop}
	inbound := pathQuery{terminal: class.End, stop: stop, isInbound: true}
	if class.Pin != nil {
		outbound.terminal = class.Pin[len(class.Pin)-1].Stop
	}
	measureRoute := func(kind weightKind) float64 { return measure(kind, outbound) + measure(kind, inbound) }
	switch {
	case p.hasForbiddenArcs && math.IsInf(measureRoute(costWeight), 1):
		return Unreachable
	case isLimit(class.MaxDistance) && exceedsLimit(class.pinDistance+measureRoute(distanceWeight), class.MaxDistance):
		return TooFar
	case p.hasSchedule || isLimit(class.MaxDuration):
		return p.findTimeReason(class, stop, measure(timeWeight, outbound), measure(timeWeight, inbound))
	default:
		return 0
	}
}

// findTimeReason is findReason for the shift and the windows. Each time includes the service at its path's origin.
func (p *Problem) findTimeReason(class *vehicleClass, stop int, outboundTime, inboundTime float64) Reason {
	arrival := class.StartWindow.Start + outboundTime
	if class.Pin != nil {
		arrival = class.pinDeparture - p.ServiceTime(class.Pin[len(class.Pin)-1].Stop) + outboundTime
	}
	isTooLong := func(serviceStart float64) bool {
		end := max(serviceStart+inboundTime, class.EndWindow.Start)
		return p.isLate(end, class.EndWindow.End) ||
			p.exceedsDuration(max(outboundTime+inboundTime, end-class.StartWindow.End), class.MaxDuration)
	}
	if p.isLate(class.StartWindow.Start, class.StartWindow.End) || isTooLong(arrival) {
		return TooFar
	}
	if window := p.findWindow(stop, arrival); p.isLate(arrival, window.End) || isTooLong(max(arrival, window.Start)) {
		return MissedWindow
	}
	return 0
}
