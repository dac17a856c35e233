package cvrp_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
)

const hour = 3600

// newFleetSpec returns the stops a to d, and a second depot, on a line. A unit of distance takes an hour.
// Routes 1 and 2 are those of the vans, and route 3 is that of the truck.
func newFleetSpec() cvrp.Spec {
	spec := newLineSpec(0, 2, 2, 0, 2, 2)
	spec.IDs = []string{"west", "a", "b", "east", "c", "d"}
	spec.Capacity, spec.Speed = nil, 1.0/hour
	spec.Fleet = []cvrp.Vehicle{
		{Name: "van", Count: 2, Capacity: []float64{5}, ShiftStart: 8 * hour},
		{Name: "truck", Capacity: []float64{9}, Start: 3, End: 3, ShiftStart: 8 * hour, Skills: []string{" Crane"}},
	}
	spec.Windows, spec.Pickups, spec.Skills = make([][]cvrp.Window, 6), make([][]float64, 6), make([][]string, 6)
	spec.Locks, spec.Depots, spec.Prizes = make([]string, 6), make([]string, 6), make([]float64, 6)
	return spec
}

func newFleetProblem(mutate func(*cvrp.Spec)) *cvrp.Problem {
	spec := newFleetSpec()
	mutate(&spec)
	return testkit.Must(cvrp.New(spec))
}

// splitRoutes parses routes such as "a b||c".
func splitRoutes(text string) (routes [][]string) {
	for route := range strings.SplitSeq(text, "|") {
		routes = append(routes, strings.Fields(route))
	}
	return routes
}

func parsePlan(problem *cvrp.Problem, text string) cvrp.Plan {
	plan, errs := problem.ResolveIDs(cvrp.PlanByID{Routes: splitRoutes(text)})
	return testkit.Must(plan, errors.Join(errs...))
}

func newWindows(startHour, endHour float64) []cvrp.Window {
	return []cvrp.Window{{Start: startHour * hour, End: endHour * hour}}
}

func TestFleetValidationErrorsHaveFieldAndIndex(t *testing.T) {
	for expected, mutate := range map[string]func(*cvrp.Spec){
		`window 2 stop "b": the window ends at 09:00:00, before`: func(s *cvrp.Spec) { s.Windows[2] = newWindows(10, 9) },
		`window 2 stop "b": the window from NaN`: func(s *cvrp.Spec) {
			s.Windows[2] = newWindows(math.NaN(), 9)
		},
		`window 2 stop "b": 9 windows exceed`: func(s *cvrp.Spec) {
			s.Windows[2] = make([]cvrp.Window, 9)
		},
		`window 3 the depot "east" has 2`: func(s *cvrp.Spec) {
			s.Windows[3] = append(newWindows(1, 2), newWindows(3, 4)...)
		},
		`window 1 stop "a": a time window needs a`:   func(s *cvrp.Spec) { s.Windows[1], s.Speed = newWindows(1, 2), 0 },
		`window -1 expected one window for each`:     func(s *cvrp.Spec) { s.Windows = s.Windows[1:] },
		`demand 3 the depot "east" has a demand`:     func(s *cvrp.Spec) { s.Demands[3][0] = 1 },
		`pickup 3 the depot "east" has a pickup`:     func(s *cvrp.Spec) { s.Pickups[3] = []float64{1} },
		`pickup 1 stop "a": the pickup -1`:           func(s *cvrp.Spec) { s.Pickups[1] = []float64{-1} },
		`pickup 1 stop "a": with backhauls`:          func(s *cvrp.Spec) { s.Pickups[1], s.Backhauls = []float64{1}, true },
		`prize 3 the depot "east" has a prize`:       func(s *cvrp.Spec) { s.Prizes[3] = 1 },
		`prize 4 stop "c": the prize +Inf`:           func(s *cvrp.Spec) { s.Prizes[4] = math.Inf(1) },
		`vehicle 1 stop "a": the vehicle "van 3"`:    func(s *cvrp.Spec) { s.Locks[1] = "van 3" },
		`depot 1 stop "a": the depot "b" is not`:     func(s *cvrp.Spec) { s.Depots[1] = "b" },
		`fleet -1 the fleet has no vehicles`:         func(s *cvrp.Spec) { s.Fleet = s.Fleet[:0] },
		`fleet 1 vehicle "Van 2": a duplicate`:       func(s *cvrp.Spec) { s.Fleet[1].Name = "Van 2" },
		`fleet 1 vehicle "truck": its start or end`:  func(s *cvrp.Spec) { s.Fleet[1].End = 6 },
		`fleet 1 vehicle "truck": the fleet exceeds`: func(s *cvrp.Spec) { s.Fleet[1].Count = math.MaxInt },
		`fleet 1 vehicle "truck": the count must`:    func(s *cvrp.Spec) { s.Fleet[1].Count = -1 },
		`fleet 1 vehicle "truck": the capacity has`:  func(s *cvrp.Spec) { s.Fleet[1].Capacity = nil },
		`fleet 1 vehicle "truck": the shift ends`:    func(s *cvrp.Spec) { s.Fleet[1].ShiftEnd = hour },
		`fleet 0 vehicle "van": a shift needs a`:     func(s *cvrp.Spec) { s.Speed = 0 },
		`fleet 0 vehicle "van": a cost per distance`: func(s *cvrp.Spec) {
			s.Fleet[0].DistanceCost, s.Minimize = 1, cvrp.Distance
		},
		`vehicles -1 the number of vehicles`: func(s *cvrp.Spec) { s.Vehicles = 3 },
		`split_delivery -1 split deliveries are not supported with prizes`: func(s *cvrp.Spec) {
			s.SplitDelivery, s.Prizes[1] = true, 1
		},
		`skills 1 stop "a": the skill "crane" needs a fleet`: func(s *cvrp.Spec) {
			s.Fleet, s.Capacity, s.Skills[1] = nil, []float64{5}, []string{"crane"}
		},
	} {
		spec := newFleetSpec()
		mutate(&spec)
		_, err := cvrp.New(spec)
		errs, _ := errors.AsType[cvrp.ValidationErrors](err)
		if errs == nil ||
			!strings.HasPrefix(fmt.Sprintf("%s %d %s", errs[0].Field, errs[0].Index, errs[0].Message), expected) {
			t.Errorf("got %#v, expected %s", errs, expected)
		}
	}
}

func TestViolationsNameTheVehicleAndTheCause(t *testing.T) {
	const van, truck = `route 1 (vehicle "van 1") `, `route 3 (vehicle "truck") `
	for expected, mutate := range map[string]func(*cvrp.Spec){
		"<nil>": func(s *cvrp.Spec) { s.Skills[4], s.Locks[1], s.Depots[5] = []string{"CRANE "}, "van", "east" },
		van + `reaches stop "b" at 10:00:00, late by 1800 s: its window closes at 09:30:00`: func(s *cvrp.Spec) {
			s.Windows[2] = newWindows(9, 9.5)
		},
		van + "ends at 12:00:00, late by 3600 s: the shift ends at 11:00:00": func(s *cvrp.Spec) {
			s.Fleet[0].ShiftEnd = 11 * hour
		},
		truck + `ends at 12:00:00, late by 7200 s: the depot "east" closes at 10:00:00`: func(s *cvrp.Spec) {
			s.Windows[3] = newWindows(0, 10)
		},
		van + `serves stop "a" without the skill "crane"`: func(s *cvrp.Spec) {
			s.Skills[1] = []string{"crane"}
		},
		van + `serves stop "a", which is locked to the vehicle "van 2"`: func(s *cvrp.Spec) { s.Locks[1] = "van 2" },
		van + `serves stop "a", but does not start at its depot "east"`: func(s *cvrp.Spec) { s.Depots[1] = "east" },
		van + "has 2 stops, over the limit 1":                           func(s *cvrp.Spec) { s.Fleet[0].MaxStops = 1 },
		van + "has a distance of 4, over the limit 3":                   func(s *cvrp.Spec) { s.Fleet[0].MaxDistance = 3 },
		van + "carries [5.5], over the capacity [5]":                    func(s *cvrp.Spec) { s.Pickups[1] = []float64{3.5} },
		"route 3 has no vehicle: the fleet has 2":                       func(s *cvrp.Spec) { s.Fleet[0].Count = 1 },
		truck + `visits the depot "d", which is not a stop`: func(s *cvrp.Spec) {
			s.Fleet[0].End, s.Demands[5] = 5, nil
		},
		van + `begins with the pickup at stop "a", but a backhaul needs a delivery before it` + "\n" +
			van + `delivers to stop "b" after the pickup at stop "a", ` +
			`but backhauls come after all deliveries`: func(s *cvrp.Spec) {
			s.Demands[1], s.Pickups[1], s.Backhauls = nil, []float64{1}, true
		},
	} {
		problem := newFleetProblem(mutate)
		if actual := fmt.Sprint(problem.Check(problem.PlanFromTour([]int{1, 2, 0, 0, 4, 5}))); actual != expected {
			t.Errorf("got %s, expected %s", actual, expected)
		}
	}
}

func TestLeftOutGivesTheReasonOfTheMostSuitableVehicle(t *testing.T) {
	for _, test := range []struct {
		expected cvrp.Reason
		mutate   func(*cvrp.Spec)
	}{
		{expected: cvrp.NotPlanned, mutate: func(*cvrp.Spec) {}},
		{expected: cvrp.PrizeTooLow, mutate: func(s *cvrp.Spec) { s.Prizes[5] = 1 }},
		{expected: cvrp.FleetFull, mutate: func(s *cvrp.Spec) { s.Skills[5] = []string{"crane"} }},
		{expected: cvrp.FleetFull, mutate: func(s *cvrp.Spec) { s.Windows[5] = newWindows(0, 10) }},
		{expected: cvrp.MissedWindow, mutate: func(s *cvrp.Spec) { s.Windows[5] = newWindows(0, 9.9) }},
		{expected: cvrp.MissingSkill, mutate: func(s *cvrp.Spec) { s.Skills[5] = []string{"crane", "fridge"} }},
		{expected: cvrp.Locked, mutate: func(s *cvrp.Spec) { s.Skills[5], s.Depots[5] = []string{"crane"}, "west" }},
		{expected: cvrp.OverCapacity, mutate: func(s *cvrp.Spec) { s.Pickups[5], s.Locks[5] = []float64{6}, "van" }},
		{expected: cvrp.TooFar, mutate: func(s *cvrp.Spec) { s.Fleet[0].ShiftEnd, s.Fleet[1].MaxDistance = 17*hour, 3 }},
	} {
		problem := newFleetProblem(test.mutate)
		actual := problem.LeftOut(parsePlan(problem, "a b||c"))
		isServable := slices.Contains([]cvrp.Reason{cvrp.NotPlanned, cvrp.PrizeTooLow, cvrp.FleetFull}, test.expected)
		if !slices.Equal(actual, []cvrp.UnassignedStop{{Stop: 5, Reason: test.expected}}) ||
			problem.IsUnservable(5) == isServable {
			t.Errorf("got %v and IsUnservable %t, expected %v", actual, problem.IsUnservable(5), test.expected)
		}
	}
}

func TestWindowThatOnlyARoundedDetourMeetsIsNotUnservable(t *testing.T) {
	spec := newLineSpec(10, 1, 1)
	spec.Points = []cvrp.Point{{}, {X: 1.09}, {X: 2.18}}
	spec.Rounding, spec.Speed = cvrp.Dimacs, 1
	spec.Windows = [][]cvrp.Window{nil, nil, {{End: 2}}}
	problem := testkit.Must(cvrp.New(spec))
	if err := problem.Check(problem.PlanFromTour([]int{1, 2})); err != nil || problem.IsUnservable(2) {
		t.Errorf("got the error %v and IsUnservable %t", err, problem.IsUnservable(2))
	}
}

func TestMoneySumsRatesFixedCostsAndPrizes(t *testing.T) {
	problem := newFleetProblem(func(s *cvrp.Spec) {
		s.Fleet[0].FixedCost, s.Fleet[0].DistanceCost = 100, 0.5
		s.Fleet[1].Start, s.Fleet[1].DurationCost = cvrp.NoDepot, 10.0/hour
		s.Pickups[1], s.Prizes[5] = []float64{0.5}, 7
	})
	plan := parsePlan(problem, "|a b|c")
	trips := problem.Trips(plan)
	const expected = "cost 4 {[] 119 5} <nil> [40] [[25] [5]] [0 102 10]"
	actual := fmt.Sprintln(problem.Objective(), problem.StopCount(), problem.Score(plan), problem.Check(plan),
		trips[1].Load, trips[1].Loads, []float64{trips[0].Cost, trips[1].Cost, trips[2].Cost})
	if actual != expected+"\n" {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestCostDoesNotDependOnWhichEqualVehiclesAreUsed(t *testing.T) {
	problem := newFleetProblem(func(s *cvrp.Spec) { s.Fleet[0].Count, s.Fleet[0].DistanceCost = 4, 0.037 })
	plan, random := parsePlan(problem, "a|b|c|d"), testkit.NewRandom(1)
	expected := problem.Score(plan)
	for range 50 {
		random.Shuffle(len(plan), func(i, j int) { plan[i], plan[j] = plan[j], plan[i] })
		if actual := problem.Score(plan); actual.Compare(expected) != 0 {
			t.Fatalf("got %v, expected %v", actual, expected)
		}
	}
}

func TestVehicleTypesMergeEqualVehiclesUnlessLocked(t *testing.T) {
	for lock, expected := range map[string]string{"": "[3 1]", "van": "[2 1 1]", "van 1": "[1 2 1]", "spare": "[2 1 1]"} {
		problem := newFleetProblem(func(s *cvrp.Spec) {
			spare := s.Fleet[0]
			spare.Name, spare.Count, spare.Skills = "spare", 1, []string{"a skill that no stop needs"}
			s.Fleet, s.Locks[1] = append(s.Fleet, spare), lock
		})
		var counts []int
		for _, vehicleType := range problem.VehicleTypes() {
			counts = append(counts, vehicleType.Count)
		}
		if fmt.Sprint(counts) != expected {
			t.Errorf("with a lock to %q: got the counts %v, expected %s", lock, counts, expected)
		}
	}
}

func TestRouteEvaluationDoesNotAllocate(t *testing.T) {
	problem := newFleetProblem(func(s *cvrp.Spec) {
		s.Windows[2], s.Pickups[1], s.Locks[1] = append(newWindows(11, 12), newWindows(14, 15)...), []float64{1}, "van"
		s.Fleet[0].DurationCost, s.Fleet[0].MaxDistance = 1, 10
	})
	route := cvrp.TypedRoute{Route: parsePlan(problem, "a b")[0]}
	allocationCount := testing.AllocsPerRun(10, func() {
		if !problem.IsRouteFeasible(route) || problem.RouteCost(route) != 4*hour {
			t.Errorf("got %+v, expected a feasible route of 4 hours", problem.TypedTrip(route))
		}
	})
	if allocationCount != 0 {
		t.Errorf("got %g allocations", allocationCount)
	}
}
