package cvrp

import "slices"

// A Reason is the cause of a stop being unassigned.
type Reason uint8

// The reasons. FleetFull, NotPlanned and PrizeTooLow are for a stop that some plan may serve: PrizeTooLow if it is
// optional, and otherwise NotPlanned if an unused vehicle can serve it. The others hold for every plan.
const (
	OverCapacity Reason = iota + 1
	Unreachable
	TooFar
	FleetFull
	NotPlanned
	MissedWindow
	MissingSkill
	Locked
	VehiclesLeft
	PrizeTooLow
)

func (r Reason) String() string {
	return [...]string{
		OverCapacity: "demand exceeds capacity",
		Unreachable:  "unreachable",
		TooFar:       "too far for the shift",
		FleetFull:    "fleet full",
		NotPlanned:   "not in the plan",
		MissedWindow: "no vehicle can meet its window",
		MissingSkill: "no vehicle has its skills",
		Locked:       "its vehicle or depot excludes every suitable vehicle",
		VehiclesLeft: "every suitable vehicle has left",
		PrizeTooLow:  "optional: its prize is paid",
	}[r]
}

// An UnassignedStop is a stop that a plan does not visit.
type UnassignedStop struct {
	Stop   int
	Reason Reason
}

// LeftOut returns the stops that plan does not visit, optional ones included.
func (p *Problem) LeftOut(plan Plan) (unassignedStops []UnassignedStop) {
	stops := p.findUnvisitedStops(plan)
	if stops == nil {
		return nil
	}
	usedRouteCount := plan.UsedRouteCount()
	isUnused := func(vehicle int) bool { return vehicle >= len(plan) || len(plan[vehicle]) == 0 }
	unusedClasses := p.newClassScanner(func(c *vehicleClass) bool { return slices.ContainsFunc(c.vehicles, isUnused) })
	for _, stop := range stops {
		reason := p.obstacles[stop].reason
		switch {
		case reason != 0:
		case p.Prize(stop) > 0:
			reason = PrizeTooLow
		case p.spec.Vehicles > 0 && usedRouteCount+p.countMinVisits(stop) > p.spec.Vehicles,
			p.HasFleet() && !p.canAnyServe(unusedClasses, stop):
			reason = FleetFull
		default:
			reason = NotPlanned
		}
		unassignedStops = append(unassignedStops, UnassignedStop{Stop: stop, Reason: reason})
	}
	return unassignedStops
}

func (p *Problem) findUnvisitedStops(plan Plan) (stops []int) {
	isServed := make([]bool, p.nodeCount)
	for _, route := range plan {
		for _, visit := range route {
			if visit.Stop >= 0 && visit.Stop < p.nodeCount {
				isServed[visit.Stop] = true
			}
		}
	}
	for node, isVisited := range isServed {
		if !isVisited && !p.IsDepot(node) {
			stops = append(stops, node)
		}
	}
	return stops
}

func (p *Problem) canAnyServe(scanner *classScanner, stop int) bool {
	measure := p.measureArc
	if p.obstacles[stop].needsDetour {
		measure = func(weightKind, pathQuery) float64 { return 0 }
	}
	reason, _ := scanner.findCommonReason(stop, measure)
	return reason == 0
}
