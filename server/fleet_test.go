package server

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

func readFleetRequest() string {
	return string(testkit.Must(os.ReadFile("../examples/fleet-request.json")))
}

// assertFleetOptimum checks the example's optimum: the van costs 30 + 12, a bike 5 + 2, and the farm's prize is 15.
func assertFleetOptimum(t *testing.T, transport string, plan *pb.Plan) {
	t.Helper()
	routes := plan.GetRoutes()
	if len(routes) < 2 {
		t.Fatalf("%s: got %v", transport, plan)
	}
	actual := fmt.Sprintln(plan.GetCost(), plan.GetComplete(), plan.GetLeftOutIds(), plan.GetLeftOutReasons(),
		routes[0].GetVehicle(), routes[0].GetStart(), routes[0].GetLoad(), routes[0].GetDuration(), routes[0].GetWaits(),
		routes[1].GetVehicle(), routes[1].GetEnd(), routes[1].GetStops(), routes[1].GetDepartures(), routes[1].GetLoads())
	const expected = "64 true [farm] [REASON_PRIZE] Van west [9] 3000 [0 0] Bike 1 east [5] [29500] [3]\n"
	if actual != expected {
		t.Errorf("%s: got %sexpected %s", transport, actual, expected)
	}
}

func TestFleetIsSolvedThroughEachTransport(t *testing.T) {
	s := startServer(t, Config{}, nil)
	request := parseRequest(readFleetRequest())
	assertFleetOptimum(t, "gRPC", getLast(s.solveToEnd(request)).GetPlan())

	body := s.sendPost(solvePath, "application/json", []byte(readFleetRequest())).readBody()
	var response pb.SolveResponse
	testkit.Must(0, protojson.Unmarshal([]byte(getLast(strings.Split(strings.TrimSpace(body), "\n"))), &response))
	assertFleetOptimum(t, "JSON", response.GetPlan())

	id := s.submitJob(request)
	s.waitForJobEnd(id)
	plan := s.fetchJob(id).GetProgress().GetPlan()
	assertFleetOptimum(t, "job", plan)
	if file := s.downloadPlan(id, "csv"); !strings.Contains(file, ",Bike 1,east,east,2000,00:06:40,2000,00:06:40\n") {
		t.Errorf("got %s", file)
	}

	problem := &pb.Problem{}
	stream := testkit.Must(s.GetProblem(t.Context(), &pb.GetProblemRequest{Id: id}))
	for _, response := range testkit.Must(receiveAll(stream)) {
		proto.Merge(problem, response.GetPart())
	}
	result := testkit.Must(pb.NewSolverServiceClient(s.connection).Check(t.Context(), &pb.CheckRequest{
		Input: &pb.CheckRequest_Problem{Problem: problem}, Subject: &pb.CheckRequest_Plan{Plan: plan},
	}))
	assertFleetOptimum(t, "Check", result.GetPlan())
}

func TestContinuedJobKeepsItsReplan(t *testing.T) {
	s := startServer(t, Config{}, nil)
	request := parseRequest(readFleetRequest())
	request.Earlier = &pb.SolveRequest_Initial{Initial: &pb.Plan{Routes: []*pb.Route{
		{Vehicle: "Van", StopIds: []string{"bakery", "clinic"}, Pinned: new(uint32(1))},
	}}}
	id := s.submitJob(request)
	s.waitForJobEnd(id)
	continuation := testkit.Must(s.CreateJob(t.Context(), &pb.CreateJobRequest{ContinueFrom: id})).GetJob().GetId()
	s.waitForJobEnd(continuation)
	for _, id := range []string{id, continuation} {
		const expectedNow = 30600 + 300 // the end of service at the bakery
		progress := s.fetchJob(id).GetProgress()
		routes := progress.GetPlan().GetRoutes()
		if progress.GetRun().GetNow() != expectedNow || len(routes) < 2 ||
			routes[0].GetPinned() != 1 || routes[1].GetStartTime() != expectedNow {
			t.Errorf("got %v", progress)
		}
	}
}
