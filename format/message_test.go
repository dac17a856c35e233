package format_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
	"github.com/activeroute/activeroute/refine/refinetest"
)

func encodeWholeProblem(problem *cvrp.Problem) *pb.Problem {
	message := &pb.Problem{}
	for _, part := range testkit.Must(format.EncodeProblem(problem, true)) {
		proto.Merge(message, part)
	}
	return message
}

// describeEvaluation formats what a problem computes for plan, which depends on every field of its Spec.
func describeEvaluation(problem *cvrp.Problem, plan cvrp.Plan) string {
	text := fmt.Sprintln(problem.Score(plan), problem.Trips(plan), problem.LeftOut(nil), len(problem.Violations(plan)))
	for index, vehicleType := range problem.VehicleTypes() {
		text += fmt.Sprintln(vehicleType, problem.Vehicle(index).Name)
		for node := range problem.NodeCount() {
			text += fmt.Sprint(problem.CanServe(index, node), problem.Windows(node), problem.Prize(node))
		}
	}
	return text
}

func TestProblemRoundTripsThroughMessageAndJSON(t *testing.T) {
	for seed := range 300 {
		random := testkit.NewRandom(seed)
		_, problem := refinetest.RandomProblem(random, 2+random.IntN(8), refinetest.RandomFullMix(random))
		message := encodeWholeProblem(problem)
		plan := problem.RandomPlan(random)
		unchecked := format.Overlay(message, &pb.Problem{Options: &pb.ReadOptions{SkipChecks: format.PlausibilityChecks}})
		fromMessage, err := format.DecodeProblem(unchecked)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		fromJSON := testkit.Must(readProblem(protojson.Format(unchecked)))
		for _, decoded := range []*cvrp.Problem{fromMessage, fromJSON} {
			if actual, expected := describeEvaluation(decoded, plan), describeEvaluation(problem, plan); actual != expected {
				t.Fatalf("seed %d: got\n%s\nexpected\n%s", seed, actual, expected)
			}
			if encoded := encodeWholeProblem(decoded); !proto.Equal(encoded, message) {
				t.Fatalf("seed %d: got %v, expected %v", seed, encoded, message)
			}
		}
	}
}

func TestMessageErrorsNameTheField(t *testing.T) {
	const template = `{"depot": {"point": {}}, "rules": {"speed": 1, "capacity": [5]},
		"stops": [{"id": "a", "point": {"x": 1}, "demand": [1]%s}], "fleet": [{"id": "van"}, {"id": "bike"%s}]}`
	for _, test := range []struct{ stop, vehicle, expected string }{
		{stop: `, "windows": [{"start": 9, "end": 8}]`, expected: "stops[0].windows: "},
		{stop: `, "windows": [{}` + strings.Repeat(",{}", cvrp.MaxWindows) + "]", expected: "stops[0].windows: "},
		{stop: `, "windows": [{"start": "08:00"}]`, expected: "seconds after midnight"},
		{stop: `, "pickup": [1, 2]`, expected: "stops[0].pickup: "},
		{stop: `, "skills": ["` + strings.Repeat("x", 300) + `"]`, expected: "stops[0].skills: "},
		{stop: `, "vehicle": "bus"`, expected: "stops[0].vehicle: "},
		{stop: `, "depot": "north"`, expected: "stops[0].depot: "},
		{stop: `, "prize": -1`, expected: "stops[0].prize: "},
		{vehicle: `, "start": "north"`, expected: `fleet[1]: unknown start "north"`},
		{vehicle: `, "shiftStart": 9, "shiftEnd": 8`, expected: "fleet[1]: "},
		{vehicle: strings.Repeat("}, {", cvrp.MaxVehicles), expected: "fleet: there are more vehicles than the limit"},
	} {
		_, err := readProblem(fmt.Sprintf(template, test.stop, test.vehicle))
		if err == nil || !strings.Contains(err.Error(), test.expected) {
			t.Errorf("got %v, expected %q", err, test.expected)
		}
	}
}

func TestDepotIsOptionalWithAFleet(t *testing.T) {
	const fleet = `"fleet": [{"start": "north"}]`
	for _, text := range []string{
		`{"stops": [{"id": "depot", "point": {"x": 4}}, {"id": "north", "point": {"x": 1}}], ` + fleet + "}",
		`{"stops": [{"id": "depot"}, {"id": "north"}], "distances": [0, 2, 4, 0], ` + fleet + "}",
		`{"stops": [{"id": "depot"}, {"id": "north"}], "distances": [0, 9, 9, 9, 0, 2, 9, 4, 0], ` + fleet + "}",
		`{"stops": [{"id": "a", "location": 1}, {"id": "north", "location": 0}], "distances": [0, 2, 4, 0], ` + fleet + "}",
	} {
		problem, err := readProblem(strings.Replace(text, `"depot"}`, `"a"}`, 1))
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		plan := format.EncodePlan(problem, problem.PlanFromTour([]int{1}), format.DetailAll)
		if plan.GetCost() != 6 || !plan.GetComplete() || plan.GetRoutes()[0].GetStart() != "north" {
			t.Errorf("%s: got %v", text, plan)
		}
	}
	_, err := readProblem(`{"stops": [{"id": "north", "point": {}}], "fleet": [{"start": "north"}, {}]}`)
	if err == nil || !strings.Contains(err.Error(), "vehicle 2 starts or ends at the depot, and there is none") {
		t.Errorf("got %v", err)
	}
}

func TestMessageCounterAllowsTheLargestProblem(t *testing.T) {
	var counter format.MessageCounter
	for fieldName, count := range map[string]int{
		"stops": cvrp.MaxStops, "point": cvrp.MaxStops, "routes": cvrp.MaxStops,
		"windows": cvrp.MaxStops * cvrp.MaxWindows, "fleet": cvrp.MaxVehicles,
	} {
		for range count {
			if err := counter.Add(fieldName); err != nil {
				t.Fatal(err)
			}
		}
	}
	for expected, fields := range map[string]string{
		"more windows than the limit": `"skills": ["\"]"], "windows": [` + strings.Repeat("{},", 1_000_000) + "{}]",
		"more skills than the limit":  `"skills": [` + strings.Repeat(`"",`, 5_000_000) + `""]`,
	} {
		if _, err := readProblem(`{"stops": [{` + fields + `}]}`); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

func TestProblemPartsAreSmallWithManySkills(t *testing.T) {
	spec := testkit.GenerateProblem(1500, 1).Spec()
	var skills []string
	for i := range 16 {
		skills = append(skills, fmt.Sprintf("%0250d", i))
	}
	spec.Fleet, spec.Capacity = []cvrp.Vehicle{{Capacity: spec.Capacity, Skills: skills}}, nil
	spec.Skills = [][]string{nil}
	for range 1500 {
		spec.Skills = append(spec.Skills, skills)
	}
	problem := testkit.Must(cvrp.New(spec))
	for i, part := range testkit.Must(format.EncodeProblem(problem, true)) {
		if size := proto.Size(part); size > 2<<20 {
			t.Errorf("part %d has %d bytes", i, size)
		}
	}
	if decoded := testkit.Must(format.DecodeProblem(encodeWholeProblem(problem))); !reflect.DeepEqual(
		decoded.Spec().Skills, spec.Skills) {
		t.Error("the skills differ after a round trip")
	}
}
