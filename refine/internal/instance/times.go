package instance

import (
	"math"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/refine/kernel"
)

// defineTimes selects the unit of time, and converts the windows. Travel times round up and each close gains a quarter
// of the checker's tolerance, so a route that is on time here passes the checker, and one that fits exactly still fits.
func (in *Instance) defineTimes() {
	k, p := &in.Kernel, in.Problem
	in.horizon = p.Horizon()
	if hasDurationCost(p) { // Then a long arc matters, even if no window makes it infeasible.
		for stop := range in.StopCount {
			for _, arc := range [][2]int32{{in.Vehicle().Start, stop}, {stop, in.Vehicle().End}, {stop, stop / 2}} {
				if time := in.evaluateArc(arc[0], arc[1], p.ServiceAndTravelTime); time < cvrp.MaxTime {
					in.horizon = max(in.horizon, 4*time)
				}
			}
		}
	}
	in.timeScale, in.slowness = getLengthScale(in.horizon), in.estimateSlowness()
	in.travelTime = in.newLengthResource(in.horizon, in.getTravelTime, in.getSlowness(), in.getServiceTime)
	for index, vehicle := range p.VehicleTypes() {
		converted := &k.Vehicles[index]
		converted.StartWindow = in.convertWindow(vehicle.StartWindow)
		converted.EndWindow = in.convertWindow(vehicle.EndWindow)
		converted.MaxDuration = kernel.Never
		if p.HasSchedule() { // Otherwise it is a resource.
			converted.MaxDuration = in.convertDeadline(vehicle.MaxDuration)
		}
	}
	k.WindowCount = 1
	for _, problemNode := range in.ProblemNodes[:in.StopCount] {
		k.WindowCount = max(k.WindowCount, int32(len(p.Windows(problemNode))))
	}
	k.Windows = make([]kernel.Window, 0, in.StopCount*k.WindowCount)
	for stop, problemNode := range in.ProblemNodes[:in.StopCount] {
		windows := p.Windows(problemNode)
		if len(windows) == 0 || in.IsPinned(int32(stop)) {
			windows = []cvrp.Window{{End: math.Inf(1)}}
		}
		for i := range int(k.WindowCount) {
			k.Windows = append(k.Windows, in.convertWindow(windows[min(i, len(windows)-1)]))
		}
	}
}

func hasDurationCost(problem *cvrp.Problem) bool {
	for _, vehicle := range problem.VehicleTypes() {
		if vehicle.DurationRate > 0 {
			return true
		}
	}
	return false
}

func (in *Instance) convertDeadline(time float64) int64 {
	return int64(min((time+cvrp.TimeTolerance/4*in.Problem.Horizon())*in.timeScale, kernel.Never))
}

func (in *Instance) convertWindow(window cvrp.Window) kernel.Window {
	open := int64(math.Ceil(window.Start * in.timeScale))
	return kernel.Window{Open: open, Close: max(open, in.convertDeadline(window.End))}
}

// getServiceTime returns the time from the begin of service at a node until the vehicle may leave for a stop.
func (in *Instance) getServiceTime(node int32) float64 {
	problemNode := in.ProblemNodes[node]
	if problemNode == cvrp.NoDepot {
		return 0
	}
	if pin := in.pins[node]; pin != nil {
		return max(in.Problem.ServiceTime(problemNode), in.Problem.Now()-pin.serviceBegin)
	}
	return in.Problem.ServiceTime(problemNode)
}

// getTravelTime returns the time from the begin of service at one node to the arrival at another.
// The arc into a pin lasts until service begins at its last stop.
func (in *Instance) getTravelTime(from, to int32) float64 {
	switch {
	case from == to || min(from, to) >= in.StopCount:
		return 0
	case in.IsPinned(to) && from >= in.StopCount:
		return in.pins[to].serviceBegin - in.pins[to].start
	case to >= in.StopCount:
		return in.Problem.ServiceTime(in.ProblemNodes[from]) + in.evaluateArc(from, to, in.Problem.Duration)
	default:
		return in.getServiceTime(from) + in.evaluateArc(from, to, in.Problem.Duration)
	}
}

func (in *Instance) listNeighborTimes() []kernel.NeighborTime {
	k := &in.Kernel
	times := make([]kernel.NeighborTime, 0, len(k.Neighbors))
	getTime := func(from, to int32) int32 {
		return int32(min(k.GetTravelTime(from, to)>>kernel.NeighborTimeShift, math.MaxInt32))
	}
	for stop := range in.StopCount {
		for _, neighbor := range k.GetNeighbors(stop) {
			times = append(times, kernel.NeighborTime{In: getTime(neighbor.Stop, stop), Out: getTime(stop, neighbor.Stop)})
		}
	}
	return times
}
