package wire_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
	"github.com/activeroute/activeroute/refine/refinetest"
)

func encodeUncheckedRequest(problem *cvrp.Problem) *pb.SolveRequest {
	message := &pb.Problem{Options: &pb.ReadOptions{SkipChecks: format.PlausibilityChecks}}
	for _, part := range testkit.Must(format.EncodeProblem(problem, true)) {
		proto.Merge(message, part)
	}
	return &pb.SolveRequest{Input: &pb.SolveRequest_Problem{Problem: message}}
}

// Each round pins the next stop of the first route, at a later time. Its lock makes the continuation encode the
// problem again, and turns identical vehicles into a fleet.
func TestContinuationsKeepTheTimesOfPinnedStops(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 300 {
		mix := refinetest.RandomMix(random)
		if trial%2 == 0 {
			mix = refinetest.RandomFullMix(random)
		}
		_, problem := refinetest.RandomProblem(random, 8, mix)
		plan := problem.RandomPlan(random)
		if len(plan) == 0 || !problem.HasDurations() || problem.AllowsSplitDelivery() || problem.Check(plan) != nil {
			continue
		}
		request, input := encodeUncheckedRequest(problem), format.Input{Problem: problem}
		for position, visit := range plan[0] {
			expected, id := input.Trips(plan)[0], problem.ID(visit.Stop)
			now := max(input.Now(), expected.Departures[position]) + float64(20*random.IntN(2))
			if math.IsInf(problem.Trips(cvrp.Plan{plan[0][:position+1]})[0].Cost, 1) {
				break // A route must be able to end after its pin.
			}
			vehicle := "1"
			if problem.HasFleet() {
				vehicle = problem.Vehicle(0).Name
			}
			request = testkit.Must(format.Continuation{
				Request: request, Input: input, Plan: plan, Overrides: &pb.SolveRequest{Pins: []string{id}, Now: &now},
				Changes: &pb.ProblemChanges{Locks: map[string]string{id: vehicle}},
			}.BuildRequest())
			input = testkit.Must(wire.DecodeRequest(request, nil)).Input
			actual, name := input.Trips(plan)[0], fmt.Sprintf("trial %d, pin %d", trial, position)
			testkit.AssertClose(t, name+": arrivals", actual.Arrivals[:position+1], expected.Arrivals[:position+1], 1e-9)
			testkit.AssertClose(t, name+": start and distance",
				[]float64{actual.Start, actual.Distance}, []float64{expected.Start, expected.Distance}, 1e-9)
		}
	}
}

func TestLockIsRefusedIfAFleetCannotHoldThePlan(t *testing.T) {
	problem := testkit.GenerateProblem(cvrp.MaxVehicles+1, 1)
	var plan cvrp.Plan
	for stop := 1; stop < problem.NodeCount(); stop++ {
		plan = append(plan, cvrp.Route{{Stop: stop, Amount: problem.Demand(stop)}})
	}
	_, err := format.Continuation{
		Input: format.Input{Problem: problem}, Plan: plan, Overrides: &pb.SolveRequest{},
		Changes: &pb.ProblemChanges{Locks: map[string]string{problem.ID(1): "1"}},
	}.BuildRequest()
	if !strings.Contains(fmt.Sprint(err), "10001 routes exceed") {
		t.Errorf("got the error %v, expected one about the number of routes", err)
	}
}
