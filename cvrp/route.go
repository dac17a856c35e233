package cvrp

import (
	"math"
	"slices"
)

// A Trip holds the totals and the schedule of a route.
type Trip struct {
	Load     Load // at the start
	Distance float64
	Duration float64 // travel, service and waiting time: End - Start
	Cost     float64 // without prizes
	Loads    []Load  // by visit, on departure

	// Times are in seconds after midnight. They are 0 or nil if the problem has no durations.
	Start, End                  float64
	Arrivals, Waits, Departures []float64 // by visit
}

// Trip evaluates route, whose stop indices must be valid. With a Fleet it does so for vehicle 0: see Trips.
func (p *Problem) Trip(route Route) Trip { return p.evaluateTrip(p.findClass(0, route), route) }

// TypedTrip evaluates a route for a type of vehicle.
func (p *Problem) TypedTrip(route TypedRoute) Trip {
	return p.evaluateTrip(&p.classes[route.Type], route.Route)
}

// Trips evaluates each route of a plan for its vehicle. An empty route has the zero Trip.
func (p *Problem) Trips(plan Plan) []Trip {
	trips := make([]Trip, len(plan))
	for i, route := range plan {
		if len(route) > 0 {
			trips[i] = p.evaluateTrip(p.findClass(i, route), route)
		}
	}
	return trips
}

func (p *Problem) evaluateTrip(class *vehicleClass, route Route) Trip {
	trip := Trip{Load: make(Load, len(p.capacity))}
	if len(route) == 0 {
		return trip
	}
	copy(trip.Load, class.cancelledLoad)
	p.addLoad(trip.Load, route)
	trip.Distance = route.sumArcs(class.Start, class.End, p.getDistance)
	trip.Cost, _ = p.computeRouteCost(class, route)
	loads := slices.Repeat(trip.Load, len(route))
	trip.Loads = make([]Load, 0, len(route))
	previous := trip.Load
	for load := range slices.Chunk(loads, len(p.capacity)) {
		copy(load, previous)
		p.applyVisit(load, route[len(trip.Loads)])
		trip.Loads = append(trip.Loads, load)
		previous = load
	}
	if p.HasDurations() {
		best := p.scheduleRoute(class, route)
		trip.Start, trip.End, trip.Duration = best.start, best.getTime(), best.getDuration()
		p.simulateRoute(class, route, best.start, &trip)
	}
	return trip
}

// Legs returns the distance and the travel time to each visit of a plan's route, and then to its end unless that is
// open. Either is nil if the problem lacks the data. The first leg from an open start is 0.
func (p *Problem) Legs(routeIndex int, route Route) (distances, durations []float64) {
	if len(route) == 0 {
		return nil, nil
	}
	vehicle := p.Vehicle(routeIndex)
	listLegs := func(arcWeight func(from, to int) float64) []float64 {
		legs := make([]float64, len(route), len(route)+1)
		previous := vehicle.Start
		for i, visit := range route {
			if previous != NoDepot {
				legs[i] = arcWeight(previous, visit.Stop)
			}
			previous = visit.Stop
		}
		if vehicle.End != NoDepot {
			legs = append(legs, arcWeight(previous, vehicle.End))
		}
		return legs
	}
	if p.HasDistances() {
		distances = listLegs(p.Distance)
	}
	if p.HasDurations() {
		durations = listLegs(p.Duration)
	}
	return distances, durations
}

// RouteCost returns a route's cost, without prizes. It does not allocate.
func (p *Problem) RouteCost(route TypedRoute) float64 {
	cost, _ := p.computeRouteCost(&p.classes[route.Type], route.Route)
	return cost
}

// computeRouteCost also returns the sum of the arcs' TravelCost.
func (p *Problem) computeRouteCost(class *vehicleClass, route Route) (cost, travel float64) {
	if len(route) == 0 {
		return 0, 0
	}
	travel = route.sumArcs(class.Start, class.End, p.TravelCost)
	if math.IsInf(travel, 1) {
		return travel, travel
	}
	// The conversions prevent a fused multiply-add.
	cost = class.FixedCost + float64(class.TravelRate*travel)
	if class.DurationRate > 0 {
		best := p.scheduleRoute(class, route)
		cost += float64(class.DurationRate * best.getDuration())
	}
	return cost, travel
}

// IsRouteFeasible reports whether a vehicle of a type can drive a route. It does not allocate.
// The route of a type that has a Pin must begin with it.
func (p *Problem) IsRouteFeasible(route TypedRoute) bool {
	return route.Route.hasPrefix(p.classes[route.Type].Pin) &&
		(len(route.Route) == 0 || p.findBrokenRules(route.Type, route.Route, true) == 0)
}

// A ruleSet is a set of the constraints on a single route.
type ruleSet uint8

const (
	eligibilityRule ruleSet = 1 << iota
	stopLimitRule
	capacityRule
	arcRule
	distanceRule
	windowRule
	durationRule
)

// findBrokenRules returns the constraints that a non-empty route violates. With isAnyEnough, it may omit some.
func (p *Problem) findBrokenRules(classIndex int, route Route, isAnyEnough bool) (broken ruleSet) {
	class := &p.classes[classIndex]
	for i := 0; p.requirements != nil && i < len(route); i++ {
		if !p.CanServe(classIndex, route[i].Stop) {
			broken |= eligibilityRule
		}
	}
	if class.MaxStops > 0 && len(route) > class.MaxStops {
		broken |= stopLimitRule
	}
	var buffer [MaxDimensions]int64
	if !p.computePeakLoad(buffer[:len(p.capacity)], route).fits(class.Capacity) {
		broken |= capacityRule
	}
	if broken != 0 && isAnyEnough {
		return broken
	}
	// Evaluating arcs dominates the run time, so each constraint that needs it is skipped if it can't bind.
	if p.hasForbiddenArcs && math.IsInf(route.sumArcs(class.Start, class.End, p.TravelCost), 1) {
		return broken | arcRule
	}
	if isLimit(class.MaxDistance) &&
		exceedsLimit(route.sumArcs(class.Start, class.End, p.getDistance), class.MaxDistance) {
		broken |= distanceRule
	}
	if p.hasSchedule || isLimit(class.MaxDuration) {
		best := p.scheduleRoute(class, route)
		if best.isLate {
			broken |= windowRule
		}
		if p.exceedsDuration(best.getDuration(), class.MaxDuration) {
			broken |= durationRule
		}
	}
	return broken
}

// sumArcs sums arcWeight over the route's arcs, including those from start and to end.
func (route Route) sumArcs(start, end int, arcWeight func(from, to int) float64) float64 {
	total, previous := 0.0, start
	for _, visit := range route {
		total += arcWeight(previous, visit.Stop)
		previous = visit.Stop
	}
	return total + arcWeight(previous, end)
}

func (route Route) hasPrefix(prefix Route) bool {
	isSameStop := func(a, b Visit) bool { return a.Stop == b.Stop }
	return slices.EqualFunc(route[:min(len(route), len(prefix))], prefix, isSameStop)
}

// computePeakLoad sets peak, which must be zeros, to the route's largest load in each dimension, and returns it.
func (p *Problem) computePeakLoad(peak Load, route Route) Load {
	p.addLoad(peak, route)
	if p.HasPickups() {
		var buffer [MaxDimensions]int64
		load := append(buffer[:0], peak...)
		for _, visit := range route {
			p.applyVisit(load, visit)
			for d, amount := range load {
				peak[d] = max(peak[d], amount)
			}
		}
	}
	return peak
}

// addLoad adds the route's deliveries to load.
func (p *Problem) addLoad(load Load, route Route) {
	for _, visit := range route {
		for d, amount := range p.deliveredAmount(visit) {
			load[d] = min(load[d]+amount, saturatedLoad)
		}
	}
}

// applyVisit changes load from its value on arrival to that on departure.
func (p *Problem) applyVisit(load Load, visit Visit) {
	pickup := p.Pickup(visit.Stop)
	for d, amount := range p.deliveredAmount(visit) {
		load[d] = min(max(0, load[d]-amount)+pickup[d], saturatedLoad)
	}
}

// deliveredAmount returns visit.Amount if it is a valid split amount, and otherwise the stop's demand.
func (p *Problem) deliveredAmount(visit Visit) Load {
	if p.AllowsSplitDelivery() && len(visit.Amount) == 1 && visit.Amount[0] >= 0 && visit.Amount[0] <= MaxLoad+1 {
		return visit.Amount
	}
	return p.Demand(visit.Stop)
}
