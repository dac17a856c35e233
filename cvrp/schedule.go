package cvrp

import (
	"cmp"
	"math"
	"slices"
)

// TimeTolerance is the rounding error allowed in a time or a duration, relative to Horizon.
const TimeTolerance = 1e-10

var alwaysOpen = Window{End: math.Inf(1)}

// Windows returns a node's windows, sorted and disjoint, or nil. The caller must not modify them.
// A pinned stop that was served late has none.
func (p *Problem) Windows(node int) []Window {
	if p.windows == nil {
		return nil
	}
	return p.windows[node]
}

// HasSchedule reports whether a window, the end of a shift or the time of a re-plan can affect a route.
func (p *Problem) HasSchedule() bool { return p.hasSchedule }

// Horizon returns the largest finite bound of any window, shift, MaxDuration or Now, from 1 to MaxTime.
func (p *Problem) Horizon() float64 { return p.horizon }

// Now returns the time of a re-plan, or 0.
func (p *Problem) Now() float64 { return p.now }

func (p *Problem) getOpeningHours(depot int) Window {
	if depot == NoDepot || p.Windows(depot) == nil {
		return alwaysOpen
	}
	return p.Windows(depot)[0]
}

// mergeWindows returns the union of windows as sorted, disjoint ones, or nil if it excludes no time.
func mergeWindows(windows []Window) []Window {
	sorted := slices.SortedFunc(slices.Values(windows), func(a, b Window) int { return cmp.Compare(a.Start, b.Start) })
	merged := sorted[:0]
	for _, window := range sorted {
		if last := len(merged) - 1; last >= 0 && window.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, window.End)
		} else {
			merged = append(merged, window)
		}
	}
	if len(merged) == 0 || merged[0] == alwaysOpen {
		return nil
	}
	return merged
}

// measureHorizon sets horizon and hasSchedule, apart from the effects of a re-plan.
func (p *Problem) measureHorizon() {
	p.horizon, p.hasSchedule = 1, p.windows != nil
	for _, windows := range p.windows {
		for _, window := range windows {
			p.extendHorizon(window.Start, window.End)
		}
	}
	p.extendHorizon(p.spec.Start, p.spec.MaxDuration)
	for _, vehicle := range p.spec.Fleet {
		p.extendHorizon(vehicle.ShiftStart, vehicle.ShiftEnd, vehicle.MaxDuration)
		p.hasSchedule = p.hasSchedule || isLimit(vehicle.ShiftEnd)
	}
}

func (p *Problem) extendHorizon(bounds ...float64) {
	for _, bound := range bounds {
		if isLimit(bound) {
			p.horizon = max(p.horizon, min(bound, MaxTime))
		}
	}
}

func isLimit(bound float64) bool { return bound > 0 && !math.IsInf(bound, 1) }

func (p *Problem) getTimeTolerance() float64 { return TimeTolerance * p.horizon }

func (p *Problem) isLate(time, bound float64) bool { return time > bound+p.getTimeTolerance() }

func (p *Problem) exceedsDuration(duration, limit float64) bool {
	if p.hasSchedule {
		return p.isLate(duration, limit)
	}
	return exceedsLimit(duration, limit)
}

// findWindow returns the first window of a stop that has not closed at arrival, or else its last.
func (p *Problem) findWindow(stop int, arrival float64) Window {
	window := alwaysOpen
	for _, window = range p.Windows(stop) {
		if !p.isLate(arrival, window.End) {
			break
		}
	}
	return window
}

// A schedule is the timing of a route that serves each stop as early as possible after start.
type schedule struct {
	start    float64
	busyTime float64 // travel and service
	waitTime float64
	slack    float64 // the largest delay of start that keeps each visit in the same window
	isLate   bool
}

func (s *schedule) getDuration() float64 { return s.busyTime + s.waitTime }

func (s *schedule) getTime() float64 { return s.start + s.getDuration() }

// enterWindow waits until window opens.
func (p *Problem) enterWindow(s *schedule, window Window) {
	s.isLate = s.isLate || p.isLate(s.getTime(), window.End)
	s.waitTime += max(0, window.Start-s.getTime())
	if slack := window.End - (s.start + s.busyTime); slack < s.slack { // A forbidden arc can make it NaN.
		s.slack = max(0, slack)
	}
}

// simulateRoute returns the schedule of a non-empty route from start. If trip is not nil, it gets the visits' times.
func (p *Problem) simulateRoute(class *vehicleClass, route Route, start float64, trip *Trip) schedule {
	s := schedule{start: start, slack: math.Inf(1)}
	p.enterWindow(&s, class.StartWindow)
	previous := class.Start
	for i, visit := range route {
		s.busyTime += p.getBusyTime(previous, visit.Stop)
		arrival := s.getTime()
		window := p.findWindow(visit.Stop, arrival)
		p.enterWindow(&s, window)
		serviceStart := max(arrival, window.Start)
		departure := serviceStart + p.ServiceTime(visit.Stop)
		if i < len(class.Pin) && i+1 < len(route) {
			earliest := p.getEarliestDeparture(class, i)
			if earliest > departure {
				s.waitTime += earliest - departure
				departure = earliest
			}
		}
		if trip != nil {
			if !p.isLate(serviceStart, arrival) {
				arrival = serviceStart
			}
			trip.Arrivals = append(trip.Arrivals, arrival)
			trip.Waits = append(trip.Waits, max(0, window.Start-arrival))
			trip.Departures = append(trip.Departures, departure)
		}
		previous = visit.Stop
	}
	s.busyTime += p.getBusyTime(previous, class.End)
	p.enterWindow(&s, class.EndWindow)
	return s
}

// getEarliestDeparture returns the time before which a vehicle does not leave the pinned stop at index.
func (p *Problem) getEarliestDeparture(class *vehicleClass, index int) float64 {
	switch {
	case index+1 == len(class.Pin):
		return p.now
	case class.pinDelays != nil:
		return class.pinDelays[index]
	default:
		return 0
	}
}

// scheduleRoute returns the earliest schedule of least duration. If all are late, it returns the earliest.
func (p *Problem) scheduleRoute(class *vehicleClass, route Route) schedule {
	var best schedule
	for start, isFirst := class.StartWindow.Start, true; ; isFirst = false {
		s := p.simulateRoute(class, route, start, nil)
		if s.isLate && isFirst {
			return s
		}
		delay := min(s.waitTime, s.slack)
		s.start += delay
		s.waitTime -= delay
		if isFirst || !s.isLate && p.isLate(best.getDuration(), s.getDuration()) {
			best = s
		}
		if s.isLate || s.waitTime == 0 || !p.hasMultipleWindows {
			return best
		}
		// Starting any later moves a visit to its next window, where the route may wait less.
		start = s.start + 3*p.getTimeTolerance()
	}
}

// getBusyTime is ServiceAndTravelTime for an arc whose ends may be NoDepot.
func (p *Problem) getBusyTime(from, to int) float64 {
	switch {
	case from == NoDepot:
		return 0
	case to == NoDepot:
		return p.ServiceTime(from)
	default:
		return p.ServiceAndTravelTime(from, to)
	}
}

// ServiceAndTravelTime returns the service time at from plus the travel time of the arc (from, to).
func (p *Problem) ServiceAndTravelTime(from, to int) float64 {
	if from == to {
		return 0
	}
	return p.ServiceTime(from) + p.Duration(from, to)
}
