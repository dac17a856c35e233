package server

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/activeroute/activeroute/internal/osrm/osrmtest"
	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// roadStops has a window and no speed. On osrmtest's map, its best route is 4,000 m long.
const roadStops = "id,lat,lng,demand,window_end\ndepot,52,5,0,\na,52,5.01,1,08:00\nb,52,5.02,1,\nisland,52,3.9,1,\n"

func newAddedStopRequest(id string, lat float64) *pb.CreateJobRequest {
	added := &pb.Stop{Id: "c", Demand: []float64{1}, Place: &pb.Stop_LatLng{LatLng: &pb.LatLng{Lat: lat, Lng: 5.03}}}
	return &pb.CreateJobRequest{
		ContinueFrom: id, Request: &pb.SolveRequest{Pins: []string{"a"}},
		Changes: &pb.ProblemChanges{Added: []*pb.Stop{added}},
	}
}

func (s testServer) createAndRunJob(request *pb.CreateJobRequest) *pb.Job {
	return s.waitForJobEnd(testkit.Must(s.CreateJob(s.t.Context(), request)).GetJob().GetId()).GetJob()
}

func TestSolveAndCheckUseRoadsAndPreviewDoesNotCallThem(t *testing.T) {
	roads := osrmtest.Start(t, osrmtest.Config{})
	s := startServer(t, Config{OSRMURL: roads.URL}, nil)
	solver, request := pb.NewSolverServiceClient(s.connection), newStopsRequest("day.csv", roadStops)
	preview := testkit.Must(solver.Preview(t.Context(), &pb.PreviewRequest{File: request.GetFile()}))
	straight := newStopsRequest("day.csv", "id,lat,lng,demand\ndepot,52,5,0\na,52.01,5,1\n")
	straight.GetFile().Options = &pb.ReadOptions{StraightLines: true}
	straightCost := getLast(s.solveToEnd(straight)).GetPlan().GetCost()
	s.solveToEnd(newCSVRequest())
	if len(preview.GetErrors()) > 0 || roads.RequestCount.Load() > 0 || int(straightCost) != 2223 ||
		!testkit.Must(solver.GetInfo(t.Context(), &pb.GetInfoRequest{})).GetRoads() {
		t.Fatalf("%d requests, a cost of %g, and %v", roads.RequestCount.Load(), straightCost, preview)
	}
	responses := s.solveToEnd(request)
	plan := getLast(responses).GetPlan()
	if responses[0].GetPlan() == nil || plan.GetCost() != 4000 || plan.GetRoutes()[0].GetDuration() != 400 ||
		plan.GetLeftOutReasons()[0] != pb.Reason_REASON_UNREACHABLE {
		t.Errorf("got %v", responses)
	}
	checked := testkit.Must(solver.Check(t.Context(), &pb.CheckRequest{
		Input: &pb.CheckRequest_File{File: request.GetFile()}, Subject: &pb.CheckRequest_Plan{Plan: plan},
	}))
	if !checked.GetFeasible() || !proto.Equal(checked.GetPlan(), plan) {
		t.Errorf("got %v, expected %v", checked, plan)
	}
	request.GetFile().Rules.Speed = new(20.0)
	if plan := getLast(s.solveToEnd(request)).GetPlan(); plan.GetRoutes()[0].GetDuration() != 200 {
		t.Errorf("at a stated speed: %v", plan)
	}
}

func TestJobKeepsItsRoadTableAndAReplanFetchesOnlyNewEntries(t *testing.T) {
	roads := osrmtest.Start(t, osrmtest.Config{})
	config := Config{DataDirectory: t.TempDir(), OSRMURL: roads.URL}
	s := startServer(t, config, nil)
	first := s.createAndRunJob(&pb.CreateJobRequest{Request: newStopsRequest("day.csv", roadStops), IdempotencyKey: "day"})
	retried := s.submitJobWithKey(newStopsRequest("day.csv", roadStops), "day")
	if first.GetCost() != 4000 || retried.GetId() != first.GetId() || roads.EntryCount.Swap(0) != 4*4 {
		t.Fatalf("got %v and %v", first, retried)
	}
	second := s.createAndRunJob(newAddedStopRequest(first.GetId(), 52))
	if second.GetCost() != 10_000 || roads.EntryCount.Load() != 5*5-4*4 {
		t.Fatalf("%d entries for %v", roads.EntryCount.Load(), second)
	}
	far := s.createAndRunJob(newAddedStopRequest(first.GetId(), 53.1))
	if !strings.Contains(far.GetError(), `"c" (11120 m)`) || strings.Contains(far.GetError(), "--") {
		t.Errorf("got %v", far)
	}
	sheet := s.downloadPlan(second.GetId(), "csv")
	if actual := s.downloadPlan(second.GetId(), ""); actual != sheet {
		t.Errorf("a changed job's default export is %s, expected a CSV", actual)
	}
	s.shutdown()
	_ = s.waitForExit()

	config.OSRMURL = ""
	s = startServer(t, config, nil)
	_, err := s.CreateJob(t.Context(), newAddedStopRequest(first.GetId(), 52))
	if status.Code(err) != codes.FailedPrecondition {
		t.Errorf("a new position without a road service: %v", err)
	}
	third := s.createAndRunJob(&pb.CreateJobRequest{ContinueFrom: second.GetId()})
	testkit.Must(s.DeleteJob(t.Context(), &pb.DeleteJobRequest{Id: second.GetId()}))
	problem := s.fetchProblem(third.GetId())
	if third.GetProblemDigest() != second.GetProblemDigest() || s.downloadPlan(third.GetId(), "csv") != sheet ||
		len(problem.GetDistances()) != 5*5 || problem.GetDurations()[4] != 300 || problem.GetRules().GetSpeed() != 0 {
		t.Errorf("got %v and %v", third, problem)
	}
}

func TestContinuationOfARoadReplanWithNoTimeKeepsItsDigest(t *testing.T) {
	s := startServer(t, Config{OSRMURL: osrmtest.Start(t, osrmtest.Config{}).URL}, nil)
	request := newStopsRequest("day.csv", roadStops)
	request.Earlier = &pb.SolveRequest_Initial{Initial: &pb.Plan{Routes: []*pb.Route{{StopIds: []string{"a", "b"}}}}}
	request.Pins = []string{"a"}
	first := s.createAndRunJob(&pb.CreateJobRequest{Request: request})
	second := s.createAndRunJob(&pb.CreateJobRequest{ContinueFrom: first.GetId()})
	if first.GetCost() != 4000 || second.GetProblemDigest() != first.GetProblemDigest() {
		t.Errorf("%v continues %v", second, first)
	}
}

func TestResumedJobDoesNotFetchAgain(t *testing.T) {
	config := Config{DataDirectory: t.TempDir(), OSRMURL: osrmtest.Start(t, osrmtest.Config{}).URL}
	s := startServer(t, config, nil)
	request := newStopsRequest("day.csv", roadStops)
	request.Settings.Iterations = unboundedIterations
	id := s.submitJob(request)
	s.waitForSavedIteration(id, 0)
	s.shutdown()
	_ = s.waitForExit()

	config.OSRMURL = ""
	s = startServer(t, config, nil)
	s.waitForSavedIteration(id, s.fetchJob(id).GetProgress().GetIteration()+1)
	job := testkit.Must(s.CancelJob(t.Context(), &pb.CancelJobRequest{Id: id})).GetJob()
	if job.GetState() != stateCancelled || job.GetResumes() != 1 || job.GetCost() != 4000 {
		t.Errorf("got %v", job)
	}
}

func TestStalledFetchReportsProgressAndEndsOnCancellationOrTimeLimit(t *testing.T) {
	roads := osrmtest.Start(t, osrmtest.Config{Intercept: func(_ http.ResponseWriter, r *http.Request) bool {
		<-r.Context().Done()
		return true
	}})
	s := startServer(t, Config{OSRMURL: roads.URL}, nil)
	request := newStopsRequest("day.csv", roadStops)
	id := s.submitJob(request)
	stream := s.openWatchStream(id)
	for response := new(pb.WatchJobResponse); response.GetJob().GetRoadProgress().GetTotalBlocks() != 1; {
		response = testkit.Must(stream.Recv())
	}
	problem := s.fetchProblem(id)
	job := testkit.Must(s.CancelJob(t.Context(), &pb.CancelJobRequest{Id: id})).GetJob()
	if job.GetState() != stateCancelled || job.GetRoadProgress() != nil ||
		problem.GetDistances() != nil || !problem.GetOptions().GetRoads() {
		t.Errorf("got %v and %v", job, problem)
	}
	request.Settings.TimeLimit = durationpb.New(50 * time.Millisecond)
	if job := s.waitForJobEnd(s.submitJob(request)).GetJob(); !strings.Contains(job.GetError(), "0 of 1 blocks") {
		t.Errorf("got %v", job)
	}
	request.Delivery = &pb.Delivery{RoadProgress: true}
	responses, err := receiveAll(s.openSolveStream(t.Context(), request))
	if status.Code(err) != codes.DeadlineExceeded || len(responses) != 1 || responses[0].GetRoadProgress() == nil {
		t.Errorf("got %v and %v", responses, err)
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(content []byte) (int, error) {
	f(content)
	return len(content), nil
}

func TestRoadServiceErrorFailsAJobAndRevealsNoCredentials(t *testing.T) {
	var isSecretLogged atomic.Bool
	log := slog.New(slog.NewTextHandler(writerFunc(func(line []byte) {
		isSecretLogged.CompareAndSwap(false, strings.Contains(string(line), "secret"))
	}), nil))
	url := strings.Replace(osrmtest.Start(t, osrmtest.Config{}).URL, "//", "//user:secret@", 1) + "?key=secret"
	s := startServer(t, Config{OSRMURL: url, Log: log}, nil)
	job := s.waitForJobEnd(s.submitJob(newStopsRequest("day.csv", roadStops))).GetJob()
	if job.GetError() != `the road service (OSRM) failed: it returned the code "InvalidQuery"` || isSecretLogged.Load() {
		t.Errorf("logged: %v; got %v", isSecretLogged.Load(), job)
	}
}

func TestAdmissionCountsRoadsAgainstTheLimits(t *testing.T) {
	roads := osrmtest.Start(t, osrmtest.Config{})
	s := startServer(t, Config{OSRMURL: roads.URL, MaxSearchBytes: 100 << 20}, nil)
	for stopCount, expected := range map[int]string{1500: "too large", 5001: "limit of 5000 for road distances"} {
		var stops strings.Builder
		stops.WriteString("id,lat,lng,demand\ndepot,52,5,0\n")
		for i := range stopCount {
			fmt.Fprintf(&stops, "s%d,52.%04d1,5.1,1\n", i, i)
		}
		request := newStopsRequest("day.csv", stops.String())
		_, err := s.CreateJob(t.Context(), &pb.CreateJobRequest{Request: request})
		if status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), expected) {
			t.Errorf("%d stops: %v", stopCount, err)
		}
	}
}
