package cvrp

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// A routeReport adds the violations of one route to a list.
type routeReport struct {
	*Problem
	violations *violationList
	routeIndex int
	route      Route
	classIndex int
	class      *vehicleClass
}

func (r *routeReport) add(format string, arguments ...any) {
	r.violations.add("%s %s", r.describeRoute(r.routeIndex), fmt.Sprintf(format, arguments...))
}

// describeRoute formats a route and its vehicle for an error message.
func (p *Problem) describeRoute(routeIndex int) string {
	if routeIndex < len(p.vehicles) {
		return fmt.Sprintf("route %d (vehicle %.40q)", routeIndex+1, p.vehicles[routeIndex].name)
	}
	return "route " + strconv.Itoa(routeIndex+1)
}

// checkRoute adds the violations of a non-empty route, whose stop indices must be valid.
func (p *Problem) checkRoute(violations *violationList, routeIndex int, route Route) {
	classIndex := p.findClassIndex(routeIndex, route)
	class := &p.classes[classIndex]
	report := routeReport{
		Problem: p, violations: violations, routeIndex: routeIndex, route: route, classIndex: classIndex, class: class,
	}
	if p.HasFleet() && routeIndex >= len(p.vehicles) {
		report.add("has no vehicle: the fleet has %d", len(p.vehicles))
		return
	}
	for _, visit := range route {
		if !slices.Equal(visit.Amount, p.deliveredAmount(visit)) {
			report.add("does not deliver the demand of %s", p.describeNode(visit.Stop))
		}
	}
	broken := p.findBrokenRules(classIndex, route, false)
	if broken&eligibilityRule != 0 {
		report.addIneligibleStops()
	}
	if broken&stopLimitRule != 0 {
		report.add("has %d stops, over the limit %d", len(route), class.MaxStops)
	}
	if broken&capacityRule != 0 {
		peak := p.computePeakLoad(make(Load, len(p.capacity)), route)
		note := ""
		if class.cancelledLoad != nil {
			note = fmt.Sprintf(" that remains beside %v of cancelled orders", p.UnscaleLoad(class.cancelledLoad))
		}
		report.add("carries %v, over the capacity %v%s", p.UnscaleLoad(peak), p.UnscaleLoad(class.Capacity), note)
	}
	if broken&arcRule != 0 {
		report.addForbiddenArcs()
	}
	if broken&(distanceRule|windowRule|durationRule) == 0 {
		return
	}
	trip := p.evaluateTrip(class, route)
	if broken&distanceRule != 0 {
		report.add("has a distance of %.12g, over the limit %.12g", trip.Distance, class.MaxDistance)
	}
	if broken&windowRule != 0 {
		report.addLateArrivals(trip)
	}
	if broken&durationRule != 0 {
		report.add("has a duration of %.12g, over the limit %.12g", trip.Duration, class.MaxDuration)
	}
}

func (r *routeReport) addIneligibleStops() {
	for _, visit := range r.route {
		required, stop := &r.requirements[visit.Stop], r.describeNode(visit.Stop)
		switch reason := r.checkEligibility(r.classIndex, visit.Stop); {
		case reason == 0:
		case reason == MissingSkill:
			skills := r.spec.Skills[visit.Stop]
			missing := slices.IndexFunc(skills, func(skill string) bool {
				return !containsAll(r.class.skills, r.findSkillIDs([]string{skill}))
			})
			r.add("serves %s without the skill %.40q", stop, skills[missing])
		case reason == VehiclesLeft:
			r.add("serves %s, but has left without its goods", stop)
		case !required.allowsVehicle(r.class):
			r.add("serves %s, which is locked to the vehicle %.40q", stop, r.spec.Locks[visit.Stop])
		case !required.allowsStart(r.class):
			r.add("serves %s, but does not start at its depot %.40q", stop, r.ID(required.depot))
		case !required.isPinned: // A broken pin has a message of its own.
			r.add("serves %s, whose goods are on another vehicle", stop)
		}
	}
}

func (r *routeReport) addForbiddenArcs() {
	r.route.sumArcs(r.class.Start, r.class.End, func(from, to int) float64 {
		switch {
		case !math.IsInf(r.TravelCost(from, to), 1):
		case !r.breaksBackhaulOrder(from, to):
			r.add("goes from %s to %s, which is unreachable", r.describeNode(from), r.describeNode(to))
		case r.isStop(from):
			r.add("delivers to %s after the pickup at %s, but backhauls come after all deliveries",
				r.describeNode(to), r.describeNode(from))
		default:
			r.add("begins with the pickup at %s, but a backhaul needs a delivery before it", r.describeNode(to))
		}
		return 0
	})
}

func (r *routeReport) addLateArrivals(trip Trip) {
	check := func(event string, time float64, deadline string, bound float64) {
		if r.isLate(time, bound) {
			r.add("%s at %s, late by %s: %s at %s",
				event, formatClock(time), formatDelay(time-bound), deadline, formatClock(bound))
		}
	}
	checkDepot := func(event string, time float64, depot int, bound float64) {
		if depot != NoDepot && bound == r.getOpeningHours(depot).End {
			check(event, time, r.describeNode(depot)+" closes", bound)
		} else {
			check(event, time, "the shift ends", bound)
		}
	}
	checkDepot("starts", trip.Start, r.class.Start, r.class.StartWindow.End)
	for i, visit := range r.route {
		window := r.findWindow(visit.Stop, trip.Arrivals[i])
		check("reaches "+r.describeNode(visit.Stop), trip.Arrivals[i], "its window closes", window.End)
	}
	checkDepot("ends", trip.End, r.class.End, r.class.EndWindow.End)
}

// formatClock formats seconds after midnight as HH:MM:SS. The hours go on past 24.
func formatClock(time float64) string {
	seconds := math.Round(time)
	return fmt.Sprintf("%02.0f:%02.0f:%02.0f",
		math.Floor(seconds/3600), math.Floor(math.Mod(seconds, 3600)/60), math.Mod(seconds, 60))
}

func formatDelay(seconds float64) string {
	if seconds < 1 {
		return fmt.Sprintf("%.2g s", seconds)
	}
	return fmt.Sprintf("%.12g s", math.Round(10*seconds)/10)
}
