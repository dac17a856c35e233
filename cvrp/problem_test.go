package cvrp_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
)

func newLineSpec(capacity float64, demands ...float64) cvrp.Spec {
	spec := cvrp.Spec{Capacity: []float64{capacity}}
	for node, demand := range append([]float64{0}, demands...) {
		spec.Points = append(spec.Points, cvrp.Point{X: float64(node)})
		spec.Demands = append(spec.Demands, []float64{demand})
	}
	return spec
}

func ExampleProblem_Check() {
	problem, _ := cvrp.New(cvrp.Spec{
		Points:   []cvrp.Point{{X: 0}, {X: 1}, {X: 2}},
		Demands:  [][]float64{{0}, {0.2}, {0.2}},
		Capacity: []float64{0.3},
	})
	fmt.Println(problem.Check(problem.PlanFromTour([]int{1, 2})))
	fmt.Println(problem.Check(problem.PlanFromTour([]int{1, 0, 2})))
	// Output:
	// route 1 carries [0.4], over the capacity [0.3]
	// <nil>
}

func TestLoadsAreExact(t *testing.T) {
	for _, test := range []struct {
		spec       cvrp.Spec
		isFeasible bool
	}{
		{spec: newLineSpec(0.3, 0.1, 0.1, 0.1), isFeasible: true},
		{spec: newLineSpec(0.6, 0.30000000000000004, 0.3, 0), isFeasible: true},
		{spec: newLineSpec(0.3, 0.1, 0.1, 0.100000000001), isFeasible: false},
		{spec: newLineSpec(4e15+1, 2e15, 2e15, 1), isFeasible: true},
		{spec: newLineSpec(4e15+1, 2e15, 2e15+1, 1), isFeasible: false},
	} {
		problem := testkit.Must(cvrp.New(test.spec))
		if err := problem.Check(problem.PlanFromTour([]int{1, 2, 3})); (err == nil) != test.isFeasible {
			t.Errorf("demands %v, capacity %v: got error %v", test.spec.Demands, test.spec.Capacity, err)
		}
	}
}

func TestValidationErrorsNameTheirCause(t *testing.T) {
	for expected, mutate := range map[string]func(*cvrp.Spec){
		"represented exactly": func(s *cvrp.Spec) { s.Demands[1][0] = 1e-30 },
		"demand NaN":          func(s *cvrp.Spec) { s.Demands[1][0] = math.NaN() },
		"depot has a demand":  func(s *cvrp.Spec) { s.Demands[0][0] = 1 },
		"has 2 numbers":       func(s *cvrp.Spec) { s.Demands[1] = []float64{1, 1} },
		"coordinates":         func(s *cvrp.Spec) { s.Points[2].Y = math.Inf(-1) },
		"same id":             func(s *cvrp.Spec) { s.IDs = []string{"", "a", "b", "a"} },
		"need 16":             func(s *cvrp.Spec) { s.Matrix = make([]float64, 9) },
		"speed":               func(s *cvrp.Spec) { s.MaxDuration = 1 },
	} {
		spec := newLineSpec(10, 4, 4, 4)
		mutate(&spec)
		if _, err := cvrp.New(spec); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

func TestCheckFindsEachViolation(t *testing.T) {
	spec := newLineSpec(10, 4, 4, 4)
	spec.Vehicles = 2
	spec.MaxDuration = 7
	spec.Speed = 1
	spec.Services = []float64{0, 1, 1, 1}
	problem := testkit.Must(cvrp.New(spec))
	for expected, tour := range map[string][]int{
		"<nil>":             {1, 2, 0, 3},
		"over the capacity": {1, 2, 3},
		"duration of 8":     {1, 0, 2, 3},
		"3 routes for 2":    {1, 0, 2, 0, 3},
		`"3" is left out`:   {1, 2},
		`"1" is visited 2`:  {1, 2, 0, 1},
		"visits 4":          {4},
	} {
		if actual := fmt.Sprint(problem.Check(problem.PlanFromTour(tour))); !strings.Contains(actual, expected) {
			t.Errorf("%v: got %s, expected %q", tour, actual, expected)
		}
	}
}

func TestLeftOutReportsReasonPerStop(t *testing.T) {
	inf := math.Inf(1)
	problem := testkit.Must(cvrp.New(cvrp.Spec{
		Matrix: []float64{
			0, 1, 1, inf, 9, 1,
			1, 0, 1, inf, 9, 1,
			1, 1, 0, inf, 9, 1,
			1, 1, 1, 0, 9, 1,
			9, 9, 9, inf, 0, 9,
			1, 1, 1, inf, 9, 0,
		},
		Demands: [][]float64{{0}, {5}, {6}, {1}, {1}, {5}}, Capacity: []float64{5}, Vehicles: 1, MaxDistance: 17,
	}))
	const expected = "[{2 demand exceeds capacity} {3 unreachable} {4 too far for the shift} {5 fleet full}]"
	if actual := fmt.Sprint(problem.LeftOut(problem.PlanFromTour([]int{1}))); actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestScoresRankByPriorityThenCountThenCost(t *testing.T) {
	ranked := []cvrp.Score{
		{Cost: 8},
		{Cost: 9},
		cvrp.NewScore([]int{-1}, 7),
		cvrp.NewScore([]int{0, 0, 0}, 6),
		cvrp.NewScore([]int{1}, 5),
		cvrp.NewScore([]int{0, 1}, 4),
	}
	for i := range ranked[1:] {
		if ranked[i].Compare(ranked[i+1]) >= 0 {
			t.Errorf("%v is not before %v", ranked[i], ranked[i+1])
		}
	}
}

func TestTripArrivalsAreOffsetByStartTime(t *testing.T) {
	spec := newLineSpec(10, 4, 4)
	spec.Speed = 0.5
	spec.Start = 100
	spec.Services = []float64{7, 10, 20}
	spec.OpenRoutes = true
	spec.VehicleCost = 50
	problem := testkit.Must(cvrp.New(spec))
	plan := problem.PlanFromTour([]int{1, 2})
	const expected = "{[8] 2 41 52 [[4] [0]] 100 141 [109 121] [0 0] [119 141]} 52"
	if actual := fmt.Sprint(problem.Trip(plan[0]), problem.Cost(plan)); actual != expected {
		t.Errorf("got %s", actual)
	}
}

func TestLayoutRecoversPlanarPointsFromMatrix(t *testing.T) {
	original := testkit.GenerateProblem(20, 1).Layout()
	computeDistances := func(points []cvrp.Point) (matrix []float64) {
		for _, a := range points {
			for _, b := range points {
				matrix = append(matrix, math.Hypot(a.X-b.X, a.Y-b.Y))
			}
		}
		return matrix
	}
	spec := newLineSpec(1, make([]float64, 20)...)
	spec.Points = nil
	spec.Matrix = computeDistances(original)
	testkit.AssertClose(t, "distance", computeDistances(testkit.Must(cvrp.New(spec)).Layout()), spec.Matrix, 1e-6)
}

func TestGenerateAppliesDepotPositionAndDemandPattern(t *testing.T) {
	for pattern, expected := range map[cvrp.DemandPattern][2]int64{
		"": {1, 100}, "50-100": {50, 100}, "1-10": {1, 10}, "5-10": {5, 10},
		"unit": {1, 1}, "quadrant": {1, 100}, "few-large": {1, 100},
	} {
		config := cvrp.GeneratorConfig{StopCount: 3000, DepotPosition: "centre", DemandPattern: pattern}
		problem := testkit.Must(cvrp.Generate(config))
		points, _ := problem.Points()
		actual := [2]int64{1000, 0}
		for stop := 1; stop < problem.NodeCount(); stop++ {
			demand := problem.Demand(stop)[0]
			actual = [2]int64{min(actual[0], demand), max(actual[1], demand)}
			isInLargeQuadrant := (points[stop].X < 500) == (points[stop].Y < 500)
			if pattern == "quadrant" && (demand > 50) != isInLargeQuadrant ||
				pattern == "few-large" && demand > 10 && demand < 50 {
				t.Fatalf("%s: unexpected demand %d at %v", pattern, demand, points[stop])
			}
		}
		if actual != expected || points[0] != (cvrp.Point{X: 500, Y: 500}) {
			t.Errorf("%q: demands in %v, and the depot at %v", pattern, actual, points[0])
		}
	}
	for _, config := range []cvrp.GeneratorConfig{
		{DepotPosition: "invalid"}, {DemandPattern: "invalid"}, {UniformFraction: 2}, {ClusterDecayLength: -1},
	} {
		if _, err := cvrp.Generate(config); err == nil {
			t.Errorf("%+v was accepted", config)
		}
	}
}
