package format_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
	"github.com/activeroute/activeroute/refine/refinetest"
)

// fleetJSON has nodes on a line, at a speed of 1.
const fleetJSON = `{"depot": {"id": "west", "point": {}}, "rules": {"speed": 1, "dimensions": ["kg"], "capacity": [10]},
	"stops": [
		{"id": "east", "point": {"x": 600}},
		{"id": "a", "point": {"x": 60}, "demand": [4], "service": 60, "windows": [{"end": 3660}]},
		{"id": "b", "point": {"x": 120}, "pickup": [7], "windows": [{"start": 60, "end": 120}, {"start": 3900}]},
		{"id": "c", "point": {"x": 540}, "demand": [1]},
		{"id": "far", "point": {"x": 9000}, "demand": [1], "prize": 5}],
	"fleet": [
		{"id": "=<van>", "shiftStart": 3600, "end": "east", "fixedCost": 100, "costPerDistance": 0.5},
		{"id": "Bike", "count": 2, "start": "east", "openEnd": true, "costPerSecond": 2}]}`

func newFleetPlan() (*cvrp.Problem, cvrp.Plan) {
	problem := testkit.Must(readProblem(fleetJSON))
	plan, _ := problem.ResolveIDs(cvrp.PlanByID{Routes: [][]string{{"a", "b"}, nil, {"c"}}})
	return problem, plan
}

func writePlan(extension string, problem *cvrp.Problem, plan cvrp.Plan) string {
	var file bytes.Buffer
	testkit.Must(0, testkit.Must(format.WriterFor(extension, problem))(&file, problem, plan))
	return file.String()
}

func readPlan(text string, problem *cvrp.Problem) (format.SavedPlan, error) {
	return format.ReadPlan(&pb.File{Name: "p", Content: []byte(text)}, problem)
}

func TestFleetPlanCSV(t *testing.T) {
	const expected = "route,stop,id,arrival,pinned,left_out,kg,x,y,route_kg,route_distance,route_duration," +
		"wait,departure,load_kg,pickup_kg,windows,route_start_time,route_end_time,route_cost," +
		"vehicle,route_start,route_end,leg_distance,leg_duration,last_leg_distance,last_leg_duration\n" +
		"1,1,a,01:01:00,,,4,60,0,4,600,00:13:00,00:00:00,01:02:00,0,0,00:00:00 to 01:01:00," +
		"01:00:00,01:13:00,400,'=<van>,west,east,60,00:01:00,480,00:08:00\n" +
		"1,2,b,01:03:00,,,0,120,0,4,600,00:13:00,00:02:00,01:05:00,7,7,00:01:00 to 00:02:00 or from 01:05:00," +
		"01:00:00,01:13:00,400,'=<van>,west,east,60,00:01:00,480,00:08:00\n" +
		"3,1,c,00:01:00,,,1,540,0,1,60,00:01:00,00:00:00,00:01:00,0,0,,00:00:00,00:01:00,120,Bike 2,east,," +
		"60,00:01:00,,\n" +
		",,far,,,optional: its prize is paid,1,9000,0,,,,,,,0,,,,,,,,,,,\n"
	problem, plan := newFleetPlan()
	if actual := writePlan(".csv", problem, plan); actual != expected {
		t.Errorf("got\n%s\nexpected\n%s", actual, expected)
	}
}

func TestFleetPlanMessage(t *testing.T) {
	problem, plan := newFleetPlan()
	message := format.EncodePlan(problem, plan, format.DetailAll)
	route := message.GetRoutes()[0]
	actual := fmt.Sprintln(message.GetCost(), message.GetComplete(), message.GetLeftOutReasons(),
		route.GetVehicle(), route.GetStart(), route.GetEnd(), route.GetStartTime(), route.GetEndTime(), route.GetCost(),
		route.GetArrivals(), route.GetWaits(), route.GetDepartures(), route.GetLoads(), message.GetRoutes()[1].GetVehicle(),
		route.GetLegDistances(), route.GetLegDurations())
	const expected = "525 true [REASON_PRIZE] =<van> west east 3600 4380 400 " +
		"[3660 3780] [0 120] [3720 3900] [0 7] Bike 1 [60 60 480] [60 60 480]\n"
	if actual != expected {
		t.Errorf("got %sexpected %s", actual, expected)
	}
	if format.EncodePlan(problem, plan[:1], format.DetailStopIndices).GetComplete() {
		t.Error("a plan without a required stop is complete")
	}
	for detail := range format.DetailAll {
		decoded := format.DecodeTrustedPlan(format.EncodePlan(problem, plan, detail), problem)
		if !slices.Equal(decoded.Tour(), plan.Tour()) {
			t.Errorf("detail %d: got %v", detail, decoded)
		}
	}
}

func TestMapsDrawEachVehiclesOwnDepots(t *testing.T) {
	problem, plan := newFleetPlan()
	for extension, fragments := range map[string][]string{
		".geojson": {
			`[[0,0],[60,0],[120,0],[600,0]]`, `[[600,0],[540,0]]`, `"vehicle":"Bike 2"`, `"wait":120`,
			`{"depot":true,"id":"west"}`, `{"depot":true,"id":"east"}`,
		},
		".svg": {
			`points="60.0,60.0 66.7,60.0 73.3,60.0 126.7,60.0 "`, `points="126.7,60.0 120.0,60.0 "`,
			"west: depot", "east: depot", "route 1 (=&lt;van&gt;), stop 2",
		},
	} {
		text := writePlan(extension, problem, plan)
		for _, fragment := range fragments {
			if !strings.Contains(text, fragment) {
				t.Errorf("%s lacks %s:\n%s", extension, fragment, text)
			}
		}
	}
	if err := xml.Unmarshal([]byte(writePlan(".svg", problem, plan)), new(struct{})); err != nil {
		t.Error(err)
	}
}

func TestEditedPlansAreMatchedByVehicle(t *testing.T) {
	problem, plan := newFleetPlan()
	for _, text := range []string{
		"vehicle,id\nbike 2,c\n'=<van>,a\n=<VAN>,b\n,far\n",
		"Van;Order ID;Stop\nBike 2;c;1\n=<van>;b;2\n=<van>;east;3\n=<van>;a;1\n",
		"route,id\n3,c\n1,a\n1,b\n",
		"route,id\nBike 2,c\n'=<van>,a\n=<van>,b\n",
		"route,id,vehicle\n1,c,Bike 2\n2,a,=<van>\n2,b,\n",
		"route,id,vehicle\n1,c,Bike 2\n2,a,=<van>\n,b,=<van>\n",
		`{"routes": [{"vehicle": "Bike 2", "stopIds": ["c"]}, {"vehicle": "sold"},
			{"vehicle": "=<van>", "stopIds": ["a", "b"]}]}`,
		`{"routes": [{"vehicle": "Bike 2", "stops": [4]}, {"vehicle": "=<van>", "stops": [2, 3]}]}`,
		`{"routes": [{"stops": [2, 3]}, {}, {"stops": [4]}]}`,
	} {
		saved, err := readPlan(text, problem)
		actual, violations, _ := saved.Validate(problem)
		if err != nil || violations != nil || !slices.Equal(actual.Tour(), plan.Tour()) {
			t.Errorf("%q: got %v, %v, %v", text, actual, violations, err)
		}
	}
	for text, expected := range map[string]string{
		"vehicle,id\nBus,c\n":                             `the vehicle "Bus", which is not in the fleet`,
		"route,id,vehicle\n1,a,Bike 1\n1,c,Bike 2\n":      `p:3: route 1 has the vehicles "Bike 1" and "Bike 2"`,
		"route,id,vehicle\n1,a,Bike 1\n2,c,\n":            "p:3: route 2 has no vehicle",
		"route,id,vehicle\n1,a,Bike 1\n2,c,Bike 1\n":      "which has an earlier route",
		"route,id\n4,c\n":                                 "route 4 has no vehicle: the fleet has 3",
		"vehicle,id\n=<van>,c\n=<van>,a\n":                `"a" at 01:17:00, late by 960 s`,
		`{"type": "FeatureCollection"}`:                   "features must be a list",
		`{"type": "FeatureCollection", "features": [1]} `: "features[0]",
	} {
		saved, err := readPlan(text, problem)
		_, violations, _ := saved.Validate(problem)
		if actual := fmt.Sprint(err, violations); !strings.Contains(actual, expected) {
			t.Errorf("%q: got %s, expected %q", text, actual, expected)
		}
	}
}

func TestCSVPlanWithoutAHeaderNamesItsColumns(t *testing.T) {
	problem, _ := newFleetPlan()
	_, err := format.ReadPlan(&pb.File{Name: "p.csv", Content: []byte("id\na\n")}, problem)
	if err == nil || !strings.Contains(err.Error(), "id, and route or vehicle") {
		t.Errorf("got %v", err)
	}
}

func TestPlansReadBackToTheSameRoutesAndCost(t *testing.T) {
	for seed := range 200 {
		random := testkit.NewRandom(seed)
		_, problem := refinetest.RandomProblem(random, 2+random.IntN(8), refinetest.RandomFullMix(random))
		plan := problem.RandomPlan(random)
		plan[random.IntN(len(plan))] = nil
		if problem.HasFleet() {
			plan = plan[:min(len(plan), problem.VehicleCount())]
		}
		for _, extension := range []string{".csv", ".json", ".sol", ".geojson"} {
			if points, _ := problem.Points(); math.IsInf(problem.Cost(plan), 1) || points == nil && extension == ".geojson" {
				continue
			}
			text := writePlan(extension, problem, plan)
			saved, err := readPlan(text, problem)
			actual, violations, _ := saved.Validate(problem)
			if err != nil || problem.Cost(actual) != problem.Cost(plan) || len(violations) != len(problem.Violations(plan)) ||
				!slices.Equal(trimTour(actual), trimTour(plan)) {
				t.Fatalf("seed %d: got %v, %v, %v from\n%s", seed, actual, violations, err, text)
			}
		}
	}
}

// trimTour returns a plan's tour without its trailing empty routes.
func trimTour(plan cvrp.Plan) []int {
	for len(plan) > 0 && len(plan[len(plan)-1]) == 0 {
		plan = plan[:len(plan)-1]
	}
	return plan.Tour()
}

func TestSecondReplanKeepsTheTimesOfTheFirst(t *testing.T) {
	problem, plan := newFleetPlan()
	driven := cvrp.PlanByID{Routes: [][]string{{"a", "b"}}, Pins: []string{"a"}, Now: new(5000.0)}
	first := testkit.Must(problem.Replan(driven))
	for _, extension := range []string{".csv", ".json", ".geojson"} {
		saved := testkit.Must(readPlan(writePlan(extension, first, plan), problem))
		// Bike 2 left at 5000 and not at 0, and the van waited at a until 5000.
		for pin, expectedNow := range map[string]float64{"a": 5000, "b": 5060, "c": 5060} {
			second := testkit.Must(saved.Replan(problem, []string{pin}))
			if start := second.Trips(plan)[2].Start; second.Now() != expectedNow || pin == "c" && start != 5000 {
				t.Errorf("%s, pin %s: now is %g, and Bike 2 starts at %g", extension, pin, second.Now(), start)
			}
		}
	}
}

func TestCancelledGoodsStayOnBoardThroughTwoReplans(t *testing.T) {
	const orders = `{"depot": {"point": {}}, "rules": {"dimensions": ["kg"], "capacity": [10]}, "stops": [
		{"id": "a", "point": {"x": 1}, "demand": [3]}, {"id": "b", "point": {"x": 2}, "pickup": [7]}%s]}`
	morning := testkit.Must(readProblem(fmt.Sprintf(orders, `, {"id": "c", "point": {"x": 3}, "demand": [4]}`)))
	later := testkit.Must(readProblem(fmt.Sprintf(orders, "")))
	for _, extension := range []string{".csv", ".json", ".geojson"} {
		problem := morning
		plan, _ := morning.ResolveIDs(cvrp.PlanByID{Routes: [][]string{{"a", "c"}, {"b"}}})
		for replanCount := 1; replanCount <= 2; replanCount++ {
			saved := testkit.Must(readPlan(writePlan(extension, problem, plan), later))
			problem = testkit.Must(saved.Replan(later, []string{"a"}))
			const expected = "[route 1 carries [7], over the capacity [6] that remains beside [4] of cancelled orders]"
			if actual := fmt.Sprint(problem.Violations(problem.PlanFromTour([]int{1, 2}))); actual != expected {
				t.Errorf("%s, re-plan %d: got %s, expected %s", extension, replanCount, actual, expected)
			}
			plan = problem.PlanFromTour([]int{1, 0, 2})
		}
	}
}

func FuzzReadFleetPlan(f *testing.F) {
	problem, plan := newFleetPlan()
	for _, extension := range []string{".csv", ".json", ".sol", ".geojson"} {
		f.Add(writePlan(extension, problem, plan))
	}
	f.Add("vehicle,id,pinned,departure,route_start_time\nBike,c,x,9:00,8:00\n")
	f.Fuzz(func(t *testing.T, text string) {
		saved, err := readPlan(text, problem)
		if err != nil {
			return
		}
		saved.ListUnknownVehicles(problem)
		resolved, _, _ := saved.Validate(problem)
		if cost := format.EncodePlan(problem, resolved, format.DetailAll).GetCost(); math.IsNaN(cost) {
			t.Errorf("the cost of %v is NaN", resolved)
		}
		if next, err := saved.Replan(problem, nil); err == nil && !(next.Now() <= 2*cvrp.MaxTime) {
			t.Errorf("now is %g", next.Now())
		}
	})
}

// BenchmarkFleetPlan writes and reads a plan with a vehicle for every 10 stops, and leaves a tenth of the stops out.
func BenchmarkFleetPlan(b *testing.B) {
	for _, stopCount := range []int{10_000, cvrp.MaxStops - cvrp.MaxDepots} {
		problem, plan := generateFleetPlan(stopCount)
		for _, extension := range []string{".csv", ".json", ".sol", ".geojson", ".svg"} {
			b.Run(fmt.Sprint(stopCount, "/write", extension), func(b *testing.B) {
				for b.Loop() {
					writePlan(extension, problem, plan)
				}
			})
			if extension == ".svg" {
				continue
			}
			b.Run(fmt.Sprint(stopCount, "/read", extension), func(b *testing.B) {
				text := writePlan(extension, problem, plan)
				for b.Loop() {
					_, _, err := testkit.Must(readPlan(text, problem)).Validate(problem)
					testkit.Must(0, err)
				}
			})
		}
	}
}

func generateFleetPlan(stopCount int) (*cvrp.Problem, cvrp.Plan) {
	depotCount := stopCount / 100
	spec := testkit.GenerateProblem(stopCount+depotCount-1, 1).Spec()
	spec.Capacity, spec.Speed = nil, 1
	spec.Windows = slices.Repeat([][]cvrp.Window{{{Start: 3600, End: 1e6}}}, len(spec.Demands))
	for depot := range depotCount {
		spec.Demands[depot] = nil
	}
	var tour []int
	for i := range stopCount / 10 {
		spec.Fleet = append(spec.Fleet, cvrp.Vehicle{
			Name: fmt.Sprint("van ", i), Capacity: []float64{float64(1000 + i)}, Start: i % depotCount, End: i % depotCount,
		})
		for j := range 9 {
			tour = append(tour, depotCount+10*i+j)
		}
		tour = append(tour, 0)
	}
	problem := testkit.Must(cvrp.New(spec))
	return problem, problem.PlanFromTour(tour)
}
