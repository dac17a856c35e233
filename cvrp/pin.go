package cvrp

import (
	"math"
	"slices"
)

// applyReplan derives the classes and the rules of a re-plan. pins has the pinned prefix of each initial route.
func (p *Problem) applyReplan(pins Plan, departures map[int]departure, now *float64) {
	p.pinnedPrefixes = nil
	for _, pin := range pins {
		if len(pin) > 0 {
			p.pinnedPrefixes = append(p.pinnedPrefixes, pin)
		}
	}
	p.now, p.windows = 0, slices.Clone(p.spec.Windows)
	p.measureHorizon()
	p.buildClasses(pins)
	carriers := make([]int, len(pins)) // by route, the class of its pin
	classByFirstStop := map[int]int{}
	for classIndex, class := range p.classes {
		if class.Pin != nil {
			classByFirstStop[class.Pin[0].Stop] = classIndex
		}
	}
	latestDeparture := 0.0
	for i, pin := range pins {
		if len(pin) > 0 {
			carriers[i] = classByFirstStop[pin[0].Stop]
			class := &p.classes[carriers[i]]
			stated := departures[pin[0].Stop]
			p.fixPinnedStart(class, p.initialPlan[i], stated.time)
			p.fixPinnedSchedule(class, stated.stopTimes, now)
			p.reserveCancelledLoad(class, p.initialPlan[i], stated.load)
			latestDeparture = max(latestDeparture, class.pinDeparture)
		}
	}
	if now == nil {
		now = &latestDeparture
	}
	p.applyNow(*now)
	p.applyGoodsRules(pins, carriers)
}

// timeRoundingError allows for a file that rounds its times to a second.
const timeRoundingError = 1

// fixPinnedStart fixes the time at which a pinned vehicle left.
func (p *Problem) fixPinnedStart(class *vehicleClass, initialRoute Route, statedStart float64) {
	class.pinDistance = class.Pin.sumArcs(class.Start, NoDepot, p.getDistance)
	if !p.HasDurations() {
		return
	}
	planned := p.scheduleRoute(class, initialRoute)
	if planned.isLate {
		planned = p.scheduleRoute(class, class.Pin)
	}
	if statedStart > 0 && math.Abs(statedStart-planned.start) > timeRoundingError {
		planned.start = max(statedStart, class.StartWindow.Start)
	}
	class.StartWindow = Window{Start: planned.start, End: planned.start}
}

// fixPinnedSchedule fixes the times at the pinned stops: it keeps a stated departure that is later than computed,
// unless that is after now. The pin is history, so where it was late, the window is dropped.
func (p *Problem) fixPinnedSchedule(class *vehicleClass, statedDepartures []float64, now *float64) {
	if !p.HasDurations() {
		return
	}
	var trip Trip
	p.simulateRoute(class, class.Pin, class.StartWindow.Start, &trip)
	for i, stated := range statedDepartures {
		if stated > trip.Departures[i]+timeRoundingError && isValidTime(stated) && (now == nil || stated <= *now) {
			if class.pinDelays == nil {
				class.pinDelays = make([]float64, len(statedDepartures))
			}
			class.pinDelays[i] = stated
		}
	}
	if class.pinDelays != nil {
		trip = Trip{}
		p.simulateRoute(class, class.Pin, class.StartWindow.Start, &trip)
	}
	for i, visit := range class.Pin {
		if p.isLate(trip.Arrivals[i], p.findWindow(visit.Stop, trip.Arrivals[i]).End) {
			p.windows[visit.Stop] = nil
		}
	}
	class.pinDeparture = trip.Departures[len(class.Pin)-1]
}

// reserveCancelledLoad takes from a pinned vehicle's capacity the goods that it left with, and no longer delivers.
// Only a pickup could need that capacity. The pin is history, so it always fits.
func (p *Problem) reserveCancelledLoad(class *vehicleClass, initialRoute Route, statedLoad []float64) {
	if p.isInterchangeable || len(statedLoad) != len(p.capacity) {
		return
	}
	class.departureLoad = statedLoad // A later re-plan may add the first pickup.
	if !p.HasPickups() {
		return
	}
	ordered, cancelled := make(Load, len(p.capacity)), make(Load, len(p.capacity))
	p.addLoad(ordered, initialRoute)
	pinPeak := p.computePeakLoad(make(Load, len(p.capacity)), class.Pin)
	class.Capacity = slices.Clone(class.Capacity)
	for d, amount := range statedLoad {
		loaded, _ := p.scales[d].roundToLoad(amount)
		cancelled[d] = max(0, min(loaded-ordered[d], class.Capacity[d]-max(ordered[d], pinPeak[d])))
		class.Capacity[d] -= cancelled[d]
	}
	if !cancelled.isZero() {
		class.cancelledLoad = cancelled
	}
}

func (p *Problem) applyNow(now float64) {
	p.now = now
	p.extendHorizon(now)
	for _, class := range p.classes {
		// Without a window or a shift's end, the time matters only as a wait that adds to a duration.
		hasWait := class.Pin != nil && class.pinDeparture < now || class.pinDelays != nil
		if hasWait && (isLimit(class.MaxDuration) || class.DurationRate > 0) {
			p.hasSchedule = true
		}
	}
	for i := range p.classes {
		class := &p.classes[i]
		if class.Pin == nil {
			class.StartWindow.Start = max(class.StartWindow.Start, now)
			continue
		}
		class.pinDeparture = max(class.pinDeparture, now)
		if p.HasFleet() || p.hasSchedule {
			p.relaxLimits(class)
		}
	}
}

// relaxLimits lets a vehicle drive from its pin to its end, even if it is then over a limit.
func (p *Problem) relaxLimits(class *vehicleClass) {
	trip := p.evaluateTrip(class, class.Pin)
	class.MaxDistance = max(class.MaxDistance, trip.Distance)
	class.MaxDuration = max(class.MaxDuration, trip.Duration)
	class.EndWindow.End = max(class.EndWindow.End, trip.End)
	if class.MaxStops > 0 {
		class.MaxStops = max(class.MaxStops, len(class.Pin))
	}
}

// RestoreLoadedStops returns plan with each stop that it leaves out, and whose goods are on a pinned vehicle, appended
// to that vehicle's route. The result may be infeasible: as the initial plan of a Replan, it tells where the goods are.
func (p *Problem) RestoreLoadedStops(plan Plan) Plan {
	if p.pinnedPrefixes == nil {
		return plan
	}
	loadedStops := map[int]Route{} // by class
	for _, stop := range p.findUnvisitedStops(plan) {
		carrier := p.requirements[stop].carrier
		loadedStops[carrier] = append(loadedStops[carrier], Visit{Stop: stop, Amount: p.Demand(stop)})
	}
	restored := make(Plan, len(plan))
	for i, route := range plan {
		restored[i] = slices.Concat(route, loadedStops[p.findClassIndex(i, route)])
	}
	return restored
}

// applyGoodsRules ties each stop to the vehicles that can have its goods. carriers has the class of each pin.
func (p *Problem) applyGoodsRules(pins Plan, carriers []int) {
	p.requirements = slices.Clone(p.requirements)
	if p.requirements == nil && p.pinnedPrefixes != nil {
		p.requirements = slices.Repeat([]requirement{noRequirement}, p.nodeCount)
	}
	hasRules := p.pinnedPrefixes != nil && !p.isInterchangeable
	for node := range p.requirements {
		isPurePickup := p.Demand(node).isZero() && !p.Pickup(node).isZero()
		required := &p.requirements[node]
		required.carrier, required.isPinned = noCarrier, false
		required.needsLoading = hasRules && !isPurePickup && p.isStop(node)
	}
	for i, pin := range pins {
		if len(pin) == 0 {
			continue
		}
		for position, visit := range p.initialPlan[i] {
			if hasRules || position < len(pin) {
				required := &p.requirements[visit.Stop]
				required.carrier, required.isPinned, required.needsLoading = carriers[i], position < len(pin), false
			}
		}
	}
}
