package kernel

import "github.com/activeroute/activeroute/internal/simt"

// Never is the close of a window that has none, and the MaxDuration of a vehicle that has none.
const Never = 1 << 61

// A Window is the times at which service may begin.
type Window struct {
	Open, Close int64
}

// A Schedule is a link's times from both ends of its route, with which an insertion is priced in constant time.
// A late vehicle goes back to the window's close, and that time warp is a violation (Nagata et al. 2010).
type Schedule struct {
	TravelTime int64 // to the next link, with the service here
	// Service begins no earlier than Earliest, and later than Latest only with more time warp.
	Earliest, Latest      int64
	WarpBefore, WarpAfter int64 // both include this link's

	// With Durations: the time without waiting up to here, the latest start of the route that the links up to here
	// allow, and its earliest end that the links from here on allow. These ignore the gaps between a stop's windows.
	BusyTime, LatestStart, EarliestEnd int64
}

func newEndpointSchedule(window Window) Schedule {
	return Schedule{Earliest: window.Open, Latest: window.Close, LatestStart: window.Close, EarliestEnd: window.Open}
}

// GetTravelTime returns the service time at from, plus the time to drive to to.
func (in *Instance) GetTravelTime(from, to int32) int64 {
	if in.Features&CostTable != 0 {
		return in.Amounts[in.TimeOffset+from*in.NodeCount+to]
	}
	return in.MeasureArc(in.ResourceCount, from, to)
}

// findNextWindow returns a stop's first window that is still open at a time, or else its last.
func (in *Instance) findNextWindow(stop int32, time int64) Window {
	index := stop * in.WindowCount
	for last := index + in.WindowCount - 1; index < last && in.Windows[index].Close < time; {
		index++
	}
	return in.Windows[index]
}

// findPreviousWindow returns a stop's last window that has opened by a time, or else its first.
func (in *Instance) findPreviousWindow(stop int32, time int64) Window {
	first := stop * in.WindowCount
	index := first + in.WindowCount - 1
	for index > first && in.Windows[index].Open > time {
		index--
	}
	return in.Windows[index]
}

// GetHull returns the interval from a stop's first window to its last.
func (in *Instance) GetHull(stop int32) Window {
	return Window{Open: in.Windows[stop*in.WindowCount].Open, Close: in.Windows[(stop+1)*in.WindowCount-1].Close}
}

// computeTimeExcess charges MinTimeExcess for any lateness, or most routes would be late by a little.
func (in *Instance) computeTimeExcess(warp, overtime int64) int64 {
	lateness := warp + max(0, overtime)
	if lateness == 0 {
		return 0
	}
	return in.MinTimeExcess + in.TimeScale.Apply(lateness)
}

// scheduleForward updates what depends on the links before each link, once the arcs between two links have changed.
// Without Durations, it ends where waiting has absorbed the change.
func (s *Solution) scheduleForward(before, after int32, endWindow Window) {
	in := &s.Instance
	links, schedules, hasDurations := s.Links, s.fleet.current.schedules, in.Has(Durations)
	for link, isEdited := before, true; ; {
		next := links[link].Next
		from := &schedules[link]
		to := &schedules[next]
		node, isEnd := links[next].Node, !s.IsStop(next)
		if isEdited {
			from.TravelTime = in.GetTravelTime(links[link].Node, node)
		}
		arrival, window := from.Earliest+from.TravelTime, endWindow
		if !isEnd {
			window = in.findNextWindow(node, arrival)
		}
		earliest := max(window.Open, min(arrival, window.Close))
		warp := from.WarpBefore + max(0, arrival-window.Close)
		if !isEdited {
			if !hasDurations && earliest == to.Earliest && warp == to.WarpBefore {
				return
			}
			s.undo.logLink(next)
		}
		to.Earliest = earliest
		to.WarpBefore = warp
		if hasDurations {
			if !isEnd {
				window = in.GetHull(node)
			}
			busyTime := from.BusyTime + from.TravelTime
			to.BusyTime = busyTime
			to.LatestStart = min(from.LatestStart, window.Close-busyTime)
		}
		if isEnd {
			return
		}
		link, isEdited = next, isEdited && next != after
	}
}

// scheduleBackward is scheduleForward for what depends on the links after each link. It must follow that.
func (s *Solution) scheduleBackward(before, after int32, startWindow Window) {
	in := &s.Instance
	links, schedules, hasDurations := s.Links, s.fleet.current.schedules, in.Has(Durations)
	busyTime := schedules[s.GetEndLink(links[after].Route)].BusyTime
	for link, isEdited := after, true; ; {
		previous := links[link].Prev
		from := &schedules[previous]
		to := &schedules[link]
		node, isStart := links[previous].Node, !s.IsStop(previous)
		deadline, window := to.Latest-from.TravelTime, startWindow
		if !isStart {
			window = in.findPreviousWindow(node, deadline)
		}
		latest := max(window.Open, min(deadline, window.Close))
		warp := to.WarpAfter + max(0, window.Open-deadline)
		if !isEdited {
			if !hasDurations && latest == from.Latest && warp == from.WarpAfter {
				return
			}
			s.undo.logLink(previous)
		}
		from.Latest = latest
		from.WarpAfter = warp
		if isStart {
			return
		}
		if hasDurations {
			from.EarliestEnd = max(to.EarliestEnd, in.GetHull(node).Open+busyTime-from.BusyTime)
		}
		link, isEdited = previous, isEdited && previous != before
	}
}

// maxDepartureTrials bounds computeDuration, which may then overestimate.
const maxDepartureTrials = 16

// computeDuration returns a route's least duration over all departures. It is exact if the route has no time warp.
func (s *Solution) computeDuration(route int32, startWindow, endWindow Window) int64 {
	end := &s.fleet.current.schedules[s.GetEndLink(route)]
	if s.Instance.WindowCount == 1 || end.WarpBefore > 0 {
		return max(end.BusyTime, end.Earliest-max(end.LatestStart, startWindow.Open))
	}
	// Each trial departs just too late for one of the windows that the last one used.
	duration, departure := int64(Never), startWindow.Open
	for trial := 0; trial < maxDepartureTrials && duration > end.BusyTime && departure <= startWindow.Close; trial++ {
		finish, latestStart := s.driveRoute(route, departure, endWindow)
		if finish == Never {
			break
		}
		latestStart = min(latestStart, startWindow.Close)
		duration, departure = min(duration, max(end.BusyTime, finish-latestStart)), latestStart+1
	}
	return duration
}

// driveRoute returns when a route ends after a departure, or Never if it is late,
// and the latest departure that meets the same windows.
func (s *Solution) driveRoute(route int32, departure int64, endWindow Window) (int64, int64) {
	links, schedules := s.Links, s.fleet.current.schedules
	time, latestStart := departure, int64(Never)
	for link := s.GetStartLink(route); link != s.GetEndLink(route); link = links[link].Next {
		next, window := links[link].Next, endWindow
		time += schedules[link].TravelTime
		if s.IsStop(next) {
			window = s.Instance.findNextWindow(links[next].Node, time)
		}
		if time > window.Close {
			return Never, 0
		}
		time, latestStart = max(time, window.Open), min(latestStart, window.Close-schedules[next].BusyTime)
	}
	return time, latestStart
}

// scheduleDetour returns the time warp of a route with a stop between two links, and a lower bound on its duration.
// busyTimeAfter is the route's time without waiting from the second link on.
func (in *Instance) scheduleDetour(
	before, after *Schedule, from, stop, to int32, busyTimeAfter int64,
) (int64, int64) {
	inTime, outTime := in.GetTravelTime(from, stop), in.GetTravelTime(stop, to)
	arrival := before.Earliest + inTime
	window := in.findNextWindow(stop, arrival)
	nextArrival := max(window.Open, min(arrival, window.Close)) + outTime
	warp := before.WarpBefore + max(0, arrival-window.Close) + max(0, nextArrival-after.Latest) + after.WarpAfter
	if !in.Has(Durations) {
		return warp, 0
	}
	busyTime := before.BusyTime + inTime
	latestStart := min(before.LatestStart, in.GetHull(stop).Close-busyTime, after.Latest-outTime-busyTime)
	earliestEnd := max(nextArrival+busyTimeAfter, after.EarliestEnd)
	return warp, max(busyTime+outTime+busyTimeAfter, earliestEnd-latestStart-2*warp)
}

// A NeighborTime is the travel times from a neighbor to its stop and back, in units of 2^NeighborTimeShift.
type NeighborTime struct {
	In, Out int32
}

// NeighborTimeShift fits any travel time in a NeighborTime.
const NeighborTimeShift = 16

// findTimelyNeighbors returns those of some neighbors that a stop can follow, and those that it can precede,
// with at most maxWarp more time warp. It takes the other end of each arc to be no nearer, and has no branch.
func (s *Solution) findTimelyNeighbors(stop int32, lanes simt.LaneMask, maxWarp int64) (simt.LaneMask, simt.LaneMask) {
	in := &s.Instance
	links, schedules, hull := s.Links, s.fleet.current.schedules, in.GetHull(stop)
	neighbors, times := in.GetNeighbors(stop), in.NeighborTimes[stop*in.NeighborCount:]
	var afterLanes, beforeLanes simt.LaneMask
	for rest := lanes; rest != 0; rest = rest.Rest() {
		near := s.FindLink(neighbors[rest.First()].Stop)
		inTime := int64(times[rest.First()].In) << NeighborTimeShift
		outTime := int64(times[rest.First()].Out) << NeighborTimeShift
		afterWarp := max(hull.Open, schedules[near].Earliest+inTime) -
			min(hull.Close, schedules[links[near].Next].Latest-outTime)
		beforeWarp := max(hull.Open, schedules[links[near].Prev].Earliest+inTime) -
			min(hull.Close, schedules[near].Latest-outTime)
		afterLanes += toLaneBit(afterWarp-1-maxWarp, rest.First())
		beforeLanes += toLaneBit(beforeWarp-1-maxWarp, rest.First())
	}
	return afterLanes, beforeLanes
}

// canJoin reports whether the links up to one and those from another can form a route with little more time warp.
func (s *Solution) canJoin(last, first int32, maxWarp int64) bool {
	schedules := s.fleet.current.schedules
	arrival := schedules[last].Earliest + s.Instance.GetTravelTime(s.Links[last].Node, s.Links[first].Node)
	return arrival-schedules[first].Latest <= maxWarp
}

// canReverse reports whether the windows of a segment's ends let them change order.
func (s *Solution) canReverse(part segment) bool {
	return part.size < 2 ||
		s.Instance.GetHull(s.Links[part.last].Node).Open < s.Instance.GetHull(s.Links[part.first].Node).Close
}
