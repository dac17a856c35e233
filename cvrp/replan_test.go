package cvrp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
)

// newMorningPlan has van 1 at the stop a, at 09:00, with the goods of b on board. c is on the truck, and d is new.
func newMorningPlan() cvrp.PlanByID {
	return cvrp.PlanByID{Routes: splitRoutes("a b||c"), Pins: []string{"a"}}
}

func TestReplanKeepsGoodsOnTheVehicleThatHasThem(t *testing.T) {
	for name, mutate := range map[string]func(*cvrp.Spec){
		"fleet":    func(s *cvrp.Spec) { s.Fleet[0].Capacity[0] = 9 },
		"no fleet": func(s *cvrp.Spec) { s.Fleet, s.Capacity, s.Prizes[3] = nil, []float64{9}, 1 },
	} {
		for routes, expected := range map[string]string{
			"a b|d|c":  "<nil>",
			"a|b d|c":  `serves stop "b", whose goods are on another vehicle`,
			"a b d||c": `serves stop "d", but has left without its goods`,
			"a b c||d": `serves stop "c", but has left without its goods`,
		} {
			previous := newMorningPlan()
			problem := testkit.Must(newFleetProblem(mutate).Replan(previous))
			if actual := fmt.Sprint(problem.Check(parsePlan(problem, routes))); !strings.HasSuffix(actual, expected) {
				t.Errorf("%s, %s: got %s, expected %s", name, routes, actual, expected)
			}
			previous.Interchangeable = true
			problem = testkit.Must(problem.Replan(previous))
			if err := problem.Check(parsePlan(problem, routes)); err != nil {
				t.Errorf("%s, %s, with interchangeable goods: %v", name, routes, err)
			}
		}
	}
}

func TestVehicleThatHasLeftTakesOnlyNewPickups(t *testing.T) {
	for demand, expected := range map[float64]string{0: "[{5 fleet full}]", 1: "[{5 every suitable vehicle has left}]"} {
		problem := testkit.Must(newFleetProblem(func(s *cvrp.Spec) {
			s.Demands[5], s.Pickups[5], s.Locks[5] = []float64{demand}, []float64{1}, "van 1"
		}).Replan(newMorningPlan()))
		actual := fmt.Sprint(problem.LeftOut(problem.InitialPlan()))
		if err := problem.Check(parsePlan(problem, "a b d||c")); actual != expected || (err == nil) != (demand == 0) {
			t.Errorf("with a demand of %g: got %s and the error %v, expected %s", demand, actual, err, expected)
		}
	}
}

func TestLoadedStopThatIsLeftOutStaysOnItsVehicleInTheNextReplan(t *testing.T) {
	original := testkit.Must(cvrp.New(newFleetSpec()))
	first := testkit.Must(original.Replan(newMorningPlan()))
	second := testkit.Must(original.Replan(first.PlanByID(first.RestoreLoadedStops(parsePlan(first, "a|d")))))
	const expected = `route 2 (vehicle "van 2") serves stop "b", whose goods are on another vehicle`
	if actual := fmt.Sprint(second.Check(parsePlan(second, "a|b d|c"))); actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestReplanSchedulesNothingBeforeNow(t *testing.T) {
	for _, test := range []struct {
		now      *float64
		routes   string
		expected []float64 // in hours: the start and the end of each route
	}{
		{routes: "a b|d", expected: []float64{8, 12, 9, 19}},
		{now: new(11.0 * hour), routes: "a b|d", expected: []float64{8, 14, 11, 21}},
		{now: new(11.0 * hour), routes: "a", expected: []float64{8, 10}},
	} {
		previous := newMorningPlan()
		previous.Now = test.now
		problem := testkit.Must(testkit.Must(cvrp.New(newFleetSpec())).Replan(previous))
		var actual []float64
		for _, trip := range problem.Trips(parsePlan(problem, test.routes)) {
			actual = append(actual, trip.Start/hour, trip.End/hour)
		}
		testkit.AssertClose(t, test.routes, actual, test.expected, 1e-12)
	}
}

func TestPinnedVehicleKeepsTheStartOfItsWholeRoute(t *testing.T) {
	original := newFleetProblem(func(s *cvrp.Spec) { s.Windows[2] = newWindows(13, 14) })
	problem := testkit.Must(original.Replan(newMorningPlan()))
	testkit.AssertClose(t, "time", []float64{problem.Trip(parsePlan(problem, "a")[0]).Start, problem.Now()},
		[]float64{11 * hour, 12 * hour}, 1e-12)
}

func TestPinnedPrefixIsAcceptedAsHistory(t *testing.T) {
	original := newFleetProblem(func(s *cvrp.Spec) {
		s.Windows[1], s.Skills[1], s.Fleet[0].ShiftEnd = newWindows(7, 8), []string{"crane"}, 9*hour
	})
	problem := testkit.Must(original.Replan(newMorningPlan()))
	plan := parsePlan(problem, "a||c d")
	const expected = "[] [{2 too far for the shift}]"
	if actual := fmt.Sprint(problem.Violations(plan), problem.LeftOut(plan)); actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
	unpinned := testkit.Must(problem.Replan(cvrp.PlanByID{Routes: splitRoutes("a")}))
	if len(unpinned.Violations(plan)) != 3 || len(original.Violations(plan)) != 3 {
		t.Errorf("without the pin, got %v and %v, expected 3 each", unpinned.Violations(plan), original.Violations(plan))
	}
}

func TestReplanMatchesVehiclesByName(t *testing.T) {
	original := testkit.Must(cvrp.New(newFleetSpec()))
	previous := cvrp.PlanByID{Routes: splitRoutes("c|d|a b"), Vehicles: []string{"Truck", "sold", "van 2"}}
	problem := testkit.Must(original.Replan(previous))
	for routes, expected := range map[string]string{"a b|d|c": "[[d] [a b] [c]]", "c||a b": "[[c] [] [a b]]"} {
		actual := problem.PlanByID(problem.RenumberRoutes(parsePlan(problem, routes)))
		if fmt.Sprint(actual.Routes) != expected {
			t.Errorf("%s: got %v, expected %s", routes, actual.Routes, expected)
		}
	}
	previous.Pins = []string{"a"}
	problem = testkit.Must(original.Replan(previous))
	const expected = `[route 2 (vehicle "van 2") does not begin with the pinned stops up to stop "a"]`
	if actual := fmt.Sprint(problem.Violations(parsePlan(problem, "a"))); actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
	previous.Pins = []string{"d"}
	if _, err := original.Replan(previous); !strings.Contains(fmt.Sprint(err), `"sold" is not in the fleet`) {
		t.Errorf("got the error %v for a pin on an unknown vehicle", err)
	}
}

func TestNowNeedsDurations(t *testing.T) {
	_, err := testkit.Must(cvrp.New(newLineSpec(10, 1))).Replan(cvrp.PlanByID{Now: new(60.0)})
	if !strings.Contains(fmt.Sprint(err), "needs a speed") {
		t.Errorf("got the error %v", err)
	}
}

func TestSecondReplanKeepsTheWaitOfTheFirst(t *testing.T) {
	original := testkit.Must(cvrp.New(newFleetSpec()))
	morning := newMorningPlan()
	morning.Now = new(11.0 * hour)
	first := testkit.Must(original.Replan(morning))
	plan := parsePlan(first, "a b")
	noon := first.PlanByID(plan)
	noon.Pins = []string{"b"}
	expected, actual := first.Trips(plan)[0], testkit.Must(original.Replan(noon)).Trips(plan)[0]
	testkit.AssertClose(t, "arrivals", actual.Arrivals, expected.Arrivals, 1e-12)
	testkit.AssertClose(t, "end", []float64{actual.End}, []float64{14 * hour}, 1e-12)
}
