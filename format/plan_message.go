package format

import (
	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// A DetailLevel selects the fields of a plan that EncodePlan sets.
type DetailLevel int

// Each level includes the previous ones, except that DetailIDs and DetailVisits do not include DetailSchedule.
const (
	DetailStopIndices DetailLevel = iota // stop indices, cost, unassigned stops and split amounts
	DetailTotals                         // each route's load, distance and duration
	DetailArrivals                       // arrival times
	DetailSchedule                       // all but what DetailIDs adds, so none of the user's text
	DetailIDs                            // ids, vehicle names and amounts
	DetailVisits                         // waits, departures, loads by visit, and each route's times and cost
	DetailAll                            // each leg's distance and travel time
)

// EncodePlan converts plan, whose stop indices must be valid, to a message.
func EncodePlan(problem *cvrp.Problem, plan cvrp.Plan, detail DetailLevel) *pb.Plan {
	out := &pb.Plan{Cost: problem.Cost(plan), Complete: true, Routes: make([]*pb.Route, len(plan))}
	for _, unassigned := range problem.LeftOut(plan) {
		if problem.Prize(unassigned.Stop) == 0 {
			out.Complete = false
			out.RequiredLeftOut++
		}
		out.LeftOut = append(out.LeftOut, uint32(unassigned.Stop))
		out.LeftOutReasons = append(out.LeftOutReasons, pb.Reason(unassigned.Reason))
		if detail >= DetailIDs {
			out.LeftOutIds = append(out.LeftOutIds, problem.ID(unassigned.Stop))
		}
	}
	for i, route := range plan {
		out.Routes[i] = encodeRoute(problem, i, route, detail)
	}
	if detail < DetailTotals {
		return out
	}
	pinnedCounts := countPinnedStops(problem)
	for i, trip := range problem.Trips(plan) {
		if route := plan[i]; len(route) > 0 {
			setTripFields(out.GetRoutes()[i], problem, trip, detail)
			out.Routes[i].Pinned = nilIfZero(uint32(pinnedCounts[route[0].Stop]))
		}
		if detail == DetailSchedule || detail == DetailAll {
			out.Routes[i].LegDistances, out.Routes[i].LegDurations = problem.Legs(i, plan[i])
		}
	}
	return out
}

func encodeRoute(problem *cvrp.Problem, index int, route cvrp.Route, detail DetailLevel) *pb.Route {
	message := &pb.Route{Stops: make([]uint32, len(route))}
	for j, visit := range route {
		message.Stops[j] = uint32(visit.Stop)
		if detail >= DetailIDs {
			message.StopIds = append(message.StopIds, problem.ID(visit.Stop))
		}
		if detail >= DetailIDs || problem.AllowsSplitDelivery() {
			message.Amounts = append(message.Amounts, problem.UnscaleLoad(visit.Amount)...)
		}
	}
	if detail >= DetailIDs && index < problem.VehicleCount() {
		vehicle := problem.Vehicle(index)
		message.Vehicle = vehicle.Name
		message.Start, message.End = getDepotID(problem, vehicle.Start), getDepotID(problem, vehicle.End)
	}
	return message
}

func setTripFields(message *pb.Route, problem *cvrp.Problem, trip cvrp.Trip, detail DetailLevel) {
	message.Load = problem.UnscaleLoad(trip.Load)
	if problem.HasDistances() {
		message.Distance = new(trip.Distance)
	}
	if problem.HasDurations() {
		message.Duration = new(trip.Duration)
	}
	if detail >= DetailArrivals {
		message.Arrivals = trip.Arrivals
	}
	if detail != DetailSchedule && detail < DetailVisits {
		return
	}
	message.Waits, message.Departures, message.Cost = trip.Waits, trip.Departures, new(trip.Cost)
	for _, load := range trip.Loads {
		message.Loads = append(message.Loads, problem.UnscaleLoad(load)...)
	}
	if problem.HasDurations() {
		message.StartTime, message.EndTime = new(trip.Start), new(trip.End)
	}
}

// countPinnedStops returns the length of each pinned prefix, keyed by its first stop.
func countPinnedStops(problem *cvrp.Problem) map[int]int {
	counts := map[int]int{}
	for _, pin := range problem.Pins() {
		counts[pin[0].Stop] = len(pin)
	}
	return counts
}

// DecodeTrustedPlan is the inverse of EncodePlan for a solver's own output, with no validation.
// Use DecodePlan for any other message.
func DecodeTrustedPlan(message *pb.Plan, problem *cvrp.Problem) cvrp.Plan {
	plan := make(cvrp.Plan, len(message.GetRoutes()))
	var amounts []float64
	for i, route := range message.GetRoutes() {
		for _, stop := range route.GetStops() {
			plan[i] = append(plan[i], cvrp.Visit{Stop: int(stop), Amount: problem.Demand(int(stop))})
		}
		amounts = append(amounts, route.GetAmounts()...)
	}
	if problem.AllowsSplitDelivery() {
		problem.SetAmounts(plan, amounts) // The solver's amounts are always valid.
	}
	return plan
}
