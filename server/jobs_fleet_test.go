package server

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

func describeRoutes(plan *pb.Plan) string {
	var routes []string
	for _, route := range plan.GetRoutes() {
		routes = append(routes, fmt.Sprintf("%s%v%v", route.GetVehicle(), route.GetStopIds(), route.GetArrivals()))
	}
	return fmt.Sprint(routes, plan.GetLeftOutIds(), plan.GetCost())
}

// Commit a0b9a8d wrote this store. It has an ended and a requeued re-plan, whose plans put a new order on a vehicle
// that has left, leave a pin before the latest one is served, and break the ignored columns "pickup" and "Open From".
func TestFormat1ReplanKeepsItsRules(t *testing.T) {
	config := Config{DataDirectory: t.TempDir(), Retention: 200 * 365 * 24 * time.Hour}
	extractStore(t, "testdata/store-format-1-replan.zip", config.DataDirectory)
	s := startServer(t, config, nil)
	const endedID, requeuedID = "o5uuudfompw5xn5t", "p4mnvd2jxkrft5gh"
	continued := testkit.Must(s.CreateJob(t.Context(), &pb.CreateJobRequest{ContinueFrom: endedID}))
	for _, id := range []string{endedID, requeuedID, continued.GetJob().GetId()} {
		result := s.waitForJobEnd(id)
		const expected = "[[a b new][30 32 33] [x y][1 33]] [] 130"
		if actual := describeRoutes(result.GetProgress().GetPlan()); actual != expected {
			t.Errorf("%v: got %s, expected %s", result.GetJob(), actual, expected)
		}
		if exported := s.downloadPlan(id, "csv"); !strings.Contains(exported, "\n2,1,x,00:00:01,x,") ||
			!strings.Contains(exported, "\n2,2,y,00:00:33,") {
			t.Errorf("the exported plan has lost its pins or times: %s", exported)
		}
	}
}

// In this re-plan, the van has left with "near" and "closed" on board, and only the truck could reach "closed" in time.
func newFleetReplanRequest() *pb.SolveRequest {
	return parseRequest(`{"settings": {"method": "refine", "iterations": 4, "threads": 1}, "now": 100, "pins": ["first"],
		"initial": {"routes": [{"vehicle": "van", "stop_ids": ["first", "near", "closed"]}]},
		"problem": {"rules": {"speed": 1, "capacity": [5]}, "depot": {"id": "west", "point": {"x": 0}},
			"fleet": [{"id": "spare", "fixed_cost": 500}, {"id": "truck", "start": "east", "cost_per_distance": 2},
				{"id": "van", "cost_per_distance": 1}],
			"stops": [{"id": "east", "point": {"x": 100}}, {"id": "first", "point": {"x": 10}, "demand": [1]},
				{"id": "near", "point": {"x": 20}, "demand": [1], "windows": [{"end": 150}]},
				{"id": "return", "point": {"x": 30}, "pickup": [1], "windows": [{"start": 200, "end": 300}]},
				{"id": "closed", "point": {"x": 90}, "demand": [1], "windows": [{"end": 120}]},
				{"id": "new", "point": {"x": 95}, "demand": [1]},
				{"id": "optional", "point": {"x": 400}, "demand": [1], "prize": 7}]}}`)
}

func TestFleetReplanKeepsItsRulesWhenResumedOrContinued(t *testing.T) {
	config := Config{DataDirectory: t.TempDir()}
	id, _ := interruptJobAtIteration(t, config, newFleetReplanRequest(), 2)
	s := startServer(t, config, nil)
	resumed := s.waitForJobEnd(id)
	continuation := testkit.Must(s.CreateJob(t.Context(), &pb.CreateJobRequest{ContinueFrom: id}))
	for _, result := range []*pb.WatchJobResponse{resumed, s.waitForJobEnd(continuation.GetJob().GetId())} {
		const expected = "[spare[][] truck[new][105] van[first near return][10 110 120]] [closed optional] 87"
		if actual := describeRoutes(result.GetProgress().GetPlan()); actual != expected {
			t.Errorf("%v: got %s, expected %s", result.GetJob(), actual, expected)
		}
	}
}
