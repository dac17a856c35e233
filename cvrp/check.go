package cvrp

import (
	"errors"
	"fmt"
)

// LimitTolerance is the relative rounding error allowed when a route's distance or duration is compared to its limit.
const LimitTolerance = 1e-11

func exceedsLimit(length, limit float64) bool { return length > limit*(1+LimitTolerance) }

// Check returns nil if plan is feasible and serves every stop that has no prize.
// Otherwise it joins the first maxErrorCount errors.
func (p *Problem) Check(plan Plan) error {
	errs := p.Violations(plan)
	for _, stop := range p.findUnvisitedStops(plan) {
		if p.Prize(stop) == 0 && len(errs) < maxErrorCount {
			errs = append(errs, fmt.Errorf("%s is left out", p.describeNode(stop)))
		}
	}
	return errors.Join(errs[:min(len(errs), maxErrorCount)]...)
}

type violationList []error

func (v *violationList) add(format string, arguments ...any) {
	*v = append(*v, fmt.Errorf(format, arguments...))
}

// Violations returns an error for each constraint that plan violates. An unassigned stop is not a violation.
func (p *Problem) Violations(plan Plan) []error {
	var violations violationList
	visitCounts := make([]int32, p.nodeCount)
	for i, route := range plan {
		previousCount := len(violations)
		for _, visit := range route {
			switch {
			case p.isStop(visit.Stop):
				visitCounts[visit.Stop]++
			case visit.Stop > 0 && visit.Stop < p.nodeCount:
				violations.add("%s visits %s, which is not a stop", p.describeRoute(i), p.describeNode(visit.Stop))
			default:
				violations.add("%s visits %d, but the stops are 1 to %d", p.describeRoute(i), visit.Stop, p.nodeCount-1)
			}
		}
		if len(violations) == previousCount && len(route) > 0 {
			p.checkRoute(&violations, i, route)
		}
	}
	if p.AllowsSplitDelivery() {
		p.checkDeliveredAmounts(&violations, plan, visitCounts)
	} else {
		for stop, count := range visitCounts {
			if count > 1 {
				violations.add("%s is visited %d times", p.describeNode(stop), count)
			}
		}
	}
	if p.spec.Vehicles > 0 && plan.UsedRouteCount() > p.spec.Vehicles {
		violations.add("there are %d routes for %d vehicles", plan.UsedRouteCount(), p.spec.Vehicles)
	}
	if p.pinnedPrefixes != nil {
		p.checkPins(&violations, plan)
	}
	return violations
}

func (p *Problem) checkPins(violations *violationList, plan Plan) {
	isKept := make([]bool, len(p.classes))
	for i, route := range plan {
		if len(route) > 0 && p.isStop(route[0].Stop) {
			classIndex := p.findClassIndex(i, route)
			isKept[classIndex] = isKept[classIndex] || route.hasPrefix(p.classes[classIndex].Pin)
		}
	}
	for classIndex, class := range p.classes {
		if class.Pin == nil || isKept[classIndex] {
			continue
		}
		last := p.describeNode(class.Pin[len(class.Pin)-1].Stop)
		if p.HasFleet() {
			violations.add("%s does not begin with the pinned stops up to %s", p.describeRoute(class.vehicles[0]), last)
		} else {
			violations.add("no route begins with the pinned stops up to %s", last)
		}
	}
}

// checkDeliveredAmounts checks that the amounts delivered to each visited stop sum to exactly its demand.
func (p *Problem) checkDeliveredAmounts(violations *violationList, plan Plan, visitCounts []int32) {
	amounts := make(Load, p.nodeCount)
	for _, route := range plan {
		for _, visit := range route {
			if p.isStop(visit.Stop) {
				amounts[visit.Stop] = min(amounts[visit.Stop]+p.deliveredAmount(visit)[0], saturatedLoad)
			}
		}
	}
	for stop, count := range visitCounts {
		if count > 0 && amounts[stop] != p.Demand(stop)[0] {
			violations.add("%s gets %.15g, and its demand is %.15g",
				p.describeNode(stop), p.UnscaleLoad(amounts[stop : stop+1])[0], p.UnscaleLoad(p.Demand(stop))[0])
		}
	}
}
