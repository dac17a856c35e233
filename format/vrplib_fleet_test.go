package format_test

import (
	"bytes"
	"io"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// fleetVRPLIB has its nodes on a line, so that each distance is a difference of x.
const fleetVRPLIB = `TYPE: MDVRPTW
DIMENSION: 5
VEHICLES: 3
VEHICLES_MAX_DURATION: 90
NODE_COORD_SECTION
1 0 0
2 100 0
3 10 0
4 80 0
5 30 0
DEMAND_SECTION
1 0
2 0
3 4
4 5
5 6
TIME_WINDOW_SECTION
1 0 200
2 50 200
3 0 15
4 0 75
5 0 200
SERVICE_TIME_SECTION
1 7
2 7
3 2
4 2
5 2
PRIZE_SECTION
1 0
2 0
3 0
4 0
5 500
CAPACITY_SECTION
1 10
2 4
3 11
VEHICLES_DEPOT_SECTION
1 1
2 1
3 2
VEHICLES_FIXED_COST_SECTION
1 1000
2 2000
3 3000
VEHICLES_UNIT_DISTANCE_COST_SECTION
1 1
2 2
3 3
VEHICLES_ALLOWED_CLIENTS_SECTION
1 3 5
2 3 5
3 4 5
DEPOT_SECTION
1
2
`

const backhaulVRPLIB = `TYPE: VRPB
DIMENSION: 3
CAPACITY: 10
NODE_COORD_SECTION
1 0 0
2 10 0
3 20 0
DEMAND_SECTION
1 0
2 3
3 0
BACKHAUL_SECTION
1 0
2 0
3 4
`

// verifySolution returns the cost of a .sol for a VRPLIB file.
func verifySolution(problemText, solutionText string) (float64, error) {
	solution := testkit.Must(format.ReadSolution("t.sol", []byte(solutionText)))
	return solution.Verify(testkit.Must(readProblem(problemText)))
}

func TestFleetSolutionCosts(t *testing.T) {
	for solution, expected := range map[string]float64{
		"Route #1: 2 4\nRoute #2:\nRoute #3: 3":     1060 + 3120,
		"Route #3: 3\nRoute #1: 2 4":                1060 + 3120,
		"Route #1: 2 4\nRoute #3: 3\nCost: 4180000": 1060 + 3120,
		"Route #2: 2\nRoute #3: 3\nRoute #4:":       2040 + 3120 + 500,
		"Route #1: 4\nRoute #2: 2\nRoute #3: 3\n":   1060 + 2040 + 3120,
	} {
		if cost, err := verifySolution(fleetVRPLIB, solution); err != nil || cost != expected {
			t.Errorf("%q: cost %g, expected %g; %v", solution, cost, expected, err)
		}
	}
}

func TestInfeasibleFleetSolutionsAreRejected(t *testing.T) {
	for solution, expected := range map[string]string{
		"Route #1: 4 2\nRoute #3: 3":             "window",
		"Route #2: 2 4\nRoute #3: 3":             "capacity",
		"Route #1: 2\nRoute #3: 3 4":             "duration",
		"Route #1: 2 3":                          "site-4",
		"Route #1: 2 4":                          "left out",
		"Route #1: 2 4\nRoute #4: 3":             "route #4 has no vehicle",
		"Route #0: 2 4\nRoute #3: 3":             "route #0 has no vehicle",
		"Route #1: 2\nRoute #1: 4":               "route #1 is given twice",
		"Route #1: 2 4\nRoute #3: 3\nCost: 4181": "stated cost",
	} {
		_, err := verifySolution(fleetVRPLIB, solution)
		assertErrorContains(t, err, expected)
	}
}

func TestSolutionKeepsEmptyRoutesAndNodeNumbers(t *testing.T) {
	const expected = "Route #1:\nRoute #2: 2\nRoute #3: 3\nLeft out: 4\nCost 5660\n"
	problem := testkit.Must(readProblem(fleetVRPLIB))
	saved := testkit.Must(format.ReadPlan(&pb.File{Content: []byte("Route #3: 3\nRoute #2: 2")}, problem))
	plan, violations, err := saved.Validate(problem)
	var actual bytes.Buffer
	testkit.Must(0, testkit.Must(format.WriterFor(".sol", problem))(&actual, problem, plan))
	if err != nil || violations != nil || actual.String() != expected {
		t.Errorf("got %q, with %v and %v", &actual, violations, err)
	}
}

func TestBackhaulsFollowDeliveriesOnlyInVRPB(t *testing.T) {
	if cost, err := verifySolution(backhaulVRPLIB, "Route #1: 1 2"); err != nil || cost != 40 {
		t.Errorf("cost %g, %v", cost, err)
	}
	for _, solution := range []string{"Route #1: 2 1", "Route #1: 1\nRoute #2: 2"} {
		if _, err := verifySolution(backhaulVRPLIB, solution); err == nil {
			t.Errorf("VRPB accepts %q", solution)
		}
		if _, err := verifySolution(strings.Replace(backhaulVRPLIB, "VRPB", "VRPSPD", 1), solution); err != nil {
			t.Errorf("VRPSPD rejects %q: %v", solution, err)
		}
	}
}

func TestIdenticalVehiclesNeedNoFleet(t *testing.T) {
	const sections = "VEHICLES_FIXED_COST: 7\nCAPACITY_SECTION\n1 9\n2 9\n" +
		"VEHICLES_UNIT_DISTANCE_COST_SECTION\n1 1\n2 1\nVEHICLES_ALLOWED_CLIENTS_SECTION\n1 2 3\n2 3 2\n"
	text := strings.Replace(validVRPLIB, "CAPACITY : 10\n", sections, 1)
	spec := testkit.Must(readProblem(text)).Spec()
	if spec.Fleet != nil || spec.Vehicles != 2 || spec.Capacity[0] != 9 || spec.VehicleCost != 7 {
		t.Errorf("got %+v", spec)
	}
}

func TestRulesOverrideWhatVehiclesShare(t *testing.T) {
	rules := &pb.Rules{MaxDuration: new(70.0), Speed: new(2.0), Capacity: []float64{99}}
	problem := testkit.Must(format.ReadProblem(&pb.ProblemFile{Content: []byte(fleetVRPLIB), Rules: rules}))
	vehicle := problem.Vehicle(1)
	if vehicle.MaxDuration != 70 || vehicle.Capacity[0] != 4 || problem.Duration(0, 1) != 50 {
		t.Errorf("got %+v, and the duration %g", vehicle, problem.Duration(0, 1))
	}
}

func TestCapacityMayHaveSeveralDimensions(t *testing.T) {
	text := strings.NewReplacer("CAPACITY : 10", "CAPACITY_SECTION\n1 9 2", "DEMAND_SECTION\n1 0\n2 4\n3 5",
		"LINEHAUL_SECTION\n1 0 0\n2 4 1\n3 5 2").Replace(validVRPLIB)
	_, err := verifySolution(text, "Route #1: 1 2")
	assertErrorContains(t, err, "[9 3]")
}

func TestVehiclesAlternateAmongDepotsByDefault(t *testing.T) {
	text := strings.Replace(validVRPLIB, "\n1\n-1", "\n3\n1\n-1", 1)
	for solution, expected := range map[string]float64{"Route #1: 1": 100, "Route #2: 1": 82} {
		if cost, err := verifySolution(text, solution); err != nil || cost != expected {
			t.Errorf("%q: cost %g, expected %g; %v", solution, cost, expected, err)
		}
	}
}

func TestDefaultRoundingFollowsType(t *testing.T) {
	for kind, expected := range map[string]cvrp.Rounding{
		"CVRP": cvrp.Nearest, "VRPTW": cvrp.Dimacs, "PCVRPTW": cvrp.Dimacs, "HFVRP": cvrp.Exact, "SDVRPTW": cvrp.Exact,
	} {
		text := strings.Replace(fleetVRPLIB, "MDVRPTW", kind, 1)
		if actual := testkit.Must(readProblem(text)).Rounding(); actual != expected {
			t.Errorf("%s: got %s", kind, actual)
		}
	}
}

func TestFleetVRPLIBTextVariants(t *testing.T) {
	expected := testkit.Must(readProblem(fleetVRPLIB)).Spec()
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(fleetVRPLIB) }
	for name, text := range map[string]string{
		"lower case":   strings.ToLower(fleetVRPLIB),
		"commas":       replace(": ", ",", " ", ",", "\n", ",,\r\n"),
		"rows swapped": replace("1 10\n2 4\n", "2 4\n1 10\n", "2 3 5\n3 4 5", "3 5 4\n2 5 3 3"),
		"no VEHICLES":  replace("VEHICLES: 3\n", ""),
	} {
		if problem, err := readProblem(text); err != nil || !reflect.DeepEqual(problem.Spec(), expected) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestFleetVRPLIBErrorsNameTheLine(t *testing.T) {
	const depots = "VEHICLES_DEPOT_SECTION\n1 1\n2 1\n3 2\n"
	for expected, edit := range map[string][2]string{
		`t.vrp:1: TYPE "PDPTW" is not supported`:         {"MDVRPTW", "PDPTW"},
		`t.vrp:1: BACKHAUL_SECTION is missing`:           {"MDVRPTW", "VRPB"},
		`t.vrp:3: the number of vehicles, 10001,`:        {"VEHICLES: 3", "VEHICLES: 10001"},
		`t.vrp:4: VEHICLES_MAX_DURATION: -1`:             {": 90", ": -1"},
		`t.vrp:4: DISTANCE is ambiguous`:                 {"VEHICLES_MAX_DURATION", "DISTANCE"},
		`t.vrp:4: reloads (VEHICLES_MAX_RELOADS)`:        {"MAX_DURATION", "MAX_RELOADS"},
		`t.vrp:20: stop "3"`:                             {"3 0 15", "3 20 15"},
		`t.vrp:27: stop "4": the service time -2`:        {"4 2\n", "4 -2\n"},
		`t.vrp:29: release times (RELEASE_TIME_SECTION)`: {"PRIZE", "RELEASE_TIME"},
		`t.vrp:34: stop "5"`:                             {"5 500", "5 -500"},
		`t.vrp:35: CAPACITY and CAPACITY_SECTION`:        {"VEHICLES_MAX_DURATION", "CAPACITY"},
		`t.vrp:35: vehicle 3 is missing`:                 {"3 11\n", ""},
		`t.vrp:42: VEHICLES_DEPOT: node 3 is not a`:      {"3 2\nVEHICLES", "3 3\nVEHICLES"},
		`t.vrp:45: VEHICLES_FIXED_COST: -2`:              {"2 2000", "2 -2"},
		`t.vrp:51: 3 vehicles have 2 depots`:             {depots, ""},
		`t.vrp:54: allowed client 6 is not`:              {"3 4 5", "3 4 6"},
		`t.vrp:55: depot 2 has no vehicle`:               {"3 2\nVEHICLES", "3 1\nVEHICLES"},
	} {
		_, err := readProblem(strings.Replace(fleetVRPLIB, edit[0], edit[1], 1))
		if err == nil || !strings.HasPrefix(err.Error(), expected) {
			t.Errorf("got %v, expected %s", err, expected)
		}
	}
}

func TestWriteVRPLIBRejectsFleetFeatures(t *testing.T) {
	for _, text := range []string{fleetVRPLIB, backhaulVRPLIB} {
		assertErrorContains(t, format.WriteVRPLIB(io.Discard, testkit.Must(readProblem(text))), "not supported")
	}
}

func TestPublishedFleetSolutionsHaveTheBestKnownCost(t *testing.T) {
	table := testkit.Must(os.ReadFile(testkit.FindDataFiles(t, "fleet/best-known.csv")[0]))
	for _, path := range testkit.FindDataFiles(t, "fleet/*/*.sol") {
		base := strings.TrimSuffix(path, ".sol")
		// The default rounding must be that of the published cost.
		problem := testkit.Must(readProblem(string(testkit.Must(os.ReadFile(base + ".vrp")))))
		saved := testkit.Must(format.ReadPlan(&pb.File{Content: testkit.Must(os.ReadFile(path))}, problem))
		plan, violations, err := saved.Validate(problem)
		expected := testkit.Must(format.LookUpReference("", table, base)).BestKnown
		if cost := problem.Cost(plan); err != nil || violations != nil || math.Abs(cost-expected) > 0.0051 {
			t.Errorf("%s: cost %.3f, expected %.2f; %v, %v", path, cost, expected, violations, err)
		}
	}
}
