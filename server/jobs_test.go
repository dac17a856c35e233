package server

import (
	"archive/zip"
	"bytes"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/jobs"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

const (
	stateQueued    = pb.JobState_JOB_STATE_QUEUED
	stateRunning   = pb.JobState_JOB_STATE_RUNNING
	stateSucceeded = pb.JobState_JOB_STATE_SUCCEEDED
	stateCancelled = pb.JobState_JOB_STATE_CANCELLED
	stateFailed    = pb.JobState_JOB_STATE_FAILED
)

func newRefineRequest(stopCount int, iterations int64) *pb.SolveRequest {
	request := newClassicRequest(testkit.GenerateProblem(stopCount, 1), iterations)
	request.Settings = &pb.Settings{Method: "refine", Iterations: iterations, Threads: 1}
	return request
}

func newCSVRequest() *pb.SolveRequest {
	request := parseRequest(`{"settings": {"method": "refine", "iterations": 1},
		"file": {"name": "day.csv", "rules": {"capacity": [0.3], "speed": 2}}}`)
	request.GetFile().Content = []byte(
		"id,x,y,demand\ndepot,0,0,0\nMrs Quillfeather,3,4,0.2\nb,-6,8,0.2\nc,-3,4,0.1\nheavy,1,1,9\n")
	return request
}

func (s testServer) submitJob(request *pb.SolveRequest) string {
	return s.submitJobWithKey(request, "").GetId()
}

func (s testServer) submitJobWithKey(request *pb.SolveRequest, idempotencyKey string) *pb.Job {
	createRequest := &pb.CreateJobRequest{Request: request, IdempotencyKey: idempotencyKey}
	return testkit.Must(s.CreateJob(s.t.Context(), createRequest)).GetJob()
}

func (s testServer) fetchJobList() []*pb.Job {
	return testkit.Must(s.ListJobs(s.t.Context(), &pb.ListJobsRequest{})).GetJobs()
}

func (s testServer) openWatchStream(id string) pb.JobService_WatchJobClient {
	return testkit.Must(s.WatchJob(s.t.Context(), &pb.WatchJobRequest{Id: id}))
}

func (s testServer) waitForJobEnd(id string) *pb.WatchJobResponse {
	return getLast(testkit.Must(receiveAll(s.openWatchStream(id))))
}

func (s testServer) fetchJob(id string) *pb.GetJobResponse {
	return testkit.Must(s.GetJob(s.t.Context(), &pb.GetJobRequest{Id: id}))
}

// waitForSavedIteration returns the job's saved progress once it has reached iteration.
func (s testServer) waitForSavedIteration(id string, iteration uint32) *pb.SolveResponse {
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	for stream := testkit.Must(s.WatchJob(ctx, &pb.WatchJobRequest{Id: id})); ; {
		if testkit.Must(stream.Recv()).GetProgress() == nil {
			continue
		}
		if saved := s.fetchJob(id).GetProgress(); saved.GetIteration() >= iteration {
			return saved
		}
	}
}

func (s testServer) downloadPlan(id, formatName string) string {
	var file []byte
	stream := testkit.Must(s.ExportPlan(s.t.Context(), &pb.ExportPlanRequest{Id: id, Format: formatName}))
	for _, part := range testkit.Must(receiveAll(stream)) {
		file = append(file, part.GetContent()...)
	}
	return string(file)
}

func directoryContains(directory, text string) (found bool) {
	_ = filepath.WalkDir(directory, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		found = found || bytes.Contains(content, []byte(text))
		return nil
	})
	return found
}

func waitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	for startTime := time.Now(); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Since(startTime) > time.Minute {
			t.Fatal("timed out waiting until", description)
		}
	}
}

func TestJobResultMatchesSolveAndWatchersReceiveEveryIteration(t *testing.T) {
	s := startServer(t, Config{WorkerCount: new(1)}, nil)
	problem := testkit.GenerateProblem(12, 1)
	blockingJob := s.submitJob(newRefineRequest(5, unboundedIterations))
	s.waitForSavedIteration(blockingJob, 0)
	id := s.submitJob(newClassicRequest(problem, 300))
	streams := []pb.JobService_WatchJobClient{s.openWatchStream(id), s.openWatchStream(id)}
	for _, stream := range streams {
		if first := testkit.Must(stream.Recv()); first.GetJob().GetState() != stateQueued || first.Progress != nil {
			t.Fatalf("the first message is %v, expected a queued job without progress", first)
		}
	}
	testkit.Must(s.CancelJob(t.Context(), &pb.CancelJobRequest{Id: blockingJob}))
	expected := getLast(s.solveToEnd(newClassicRequest(problem, 300)))
	for _, stream := range streams {
		responses := slices.DeleteFunc(testkit.Must(receiveAll(stream)),
			func(response *pb.WatchJobResponse) bool { return response.Progress == nil })
		iteration := responses[0].GetProgress().GetIteration()
		cost := responses[0].GetProgress().GetPlan().GetCost()
		for _, message := range responses {
			progress := message.GetProgress()
			if step := progress.GetIteration() - iteration; step > 1 || progress.GetPlan().GetCost() > cost {
				t.Fatalf("iteration %d with cost %g is followed by %v", iteration, cost, progress)
			}
			iteration = progress.GetIteration()
			if progress.Plan != nil {
				assertValidPlan(t, problem, progress.GetPlan())
				cost = progress.GetPlan().GetCost()
			}
		}
		lastEvent := getLast(responses)
		if lastEvent.GetJob().GetState() != stateSucceeded ||
			!proto.Equal(lastEvent.GetProgress().GetPlan(), expected.GetPlan()) ||
			lastEvent.GetProgress().GetStopReason() != expected.GetStopReason() {
			t.Errorf("got %v, expected %v", lastEvent, expected)
		}
	}
	curve := s.fetchJob(id).GetCurve()
	if len(curve) < 100 || len(curve) > 256 || curve[0].GetIteration() != 1 ||
		getLast(curve).GetBestCost() != expected.GetPlan().GetCost() {
		t.Errorf("the curve has %d points, from %v to %v", len(curve), curve[0], getLast(curve))
	}
}

func TestJobExportsProblemAndPlanInEveryFormat(t *testing.T) {
	s := startServer(t, Config{}, nil)
	id := s.submitJob(newCSVRequest())
	job := s.waitForJobEnd(id).GetJob()
	if job.GetCost() != 30 || job.GetLeftOut() != 1 || job.GetName() != "day.csv" || job.GetStops() != 4 {
		t.Errorf("got %v", job)
	}
	for formatName, expected := range map[string]string{
		"": "Mrs Quillfeather,", "SOL": "Cost 30", ".json": `"heavy"`, "geojson": "LineString", "svg": "<svg",
	} {
		if actual := s.downloadPlan(id, formatName); !strings.Contains(actual, expected) {
			t.Errorf("format %q: expected %q in %s", formatName, expected, actual)
		}
	}
	_, err := receiveAll(testkit.Must(s.ExportPlan(t.Context(), &pb.ExportPlanRequest{Id: id, Format: "pdf"})))
	if status.Code(err) != codes.InvalidArgument {
		t.Errorf("format pdf: got %v, expected InvalidArgument", err)
	}

	matrixRequest := parseRequest(`{"settings": {"method": "refine", "iterations": 1},
		"problem": {"rules": {"capacity": [1]}}}`)
	matrixRequest.GetProblem().Stops = slices.Repeat([]*pb.Stop{{Demand: []float64{1}}}, 800)
	matrixRequest.GetProblem().Distances = slices.Repeat([]float64{1.5}, 801*801)
	for _, request := range []*pb.SolveRequest{newCSVRequest(), matrixRequest, newRefineRequest(6000, 1)} {
		id := s.submitJob(request)
		exportedProblem := &pb.Problem{}
		stream := testkit.Must(s.GetProblem(t.Context(), &pb.GetProblemRequest{Id: id}))
		for _, response := range testkit.Must(receiveAll(stream)) {
			proto.Merge(exportedProblem, response.GetPart())
		}
		problem := testkit.Must(format.DecodeProblem(exportedProblem))
		expected := s.waitForJobEnd(id).GetProgress().GetPlan()
		actual := format.EncodePlan(problem, format.DecodeTrustedPlan(expected, problem), format.DetailAll)
		if !proto.Equal(actual, expected) {
			t.Errorf("the plan differs on the exported problem: cost %g, expected %g", actual.GetCost(), expected.GetCost())
		}
	}
}

func TestIdempotencyKeyCreatesOneJob(t *testing.T) {
	s := startServer(t, Config{WorkerCount: new(0)}, nil)
	const key = "tuesday.> *"
	ids := make([]string, 8)
	var group sync.WaitGroup
	for i := range ids {
		group.Go(func() { ids[i] = s.submitJobWithKey(newCSVRequest(), key).GetId() })
	}
	group.Wait()
	_, err := s.CreateJob(t.Context(), &pb.CreateJobRequest{Request: newRefineRequest(3, 1), IdempotencyKey: key})
	listedJobs := s.fetchJobList()
	if len(slices.Compact(ids)) != 1 || len(listedJobs) != 1 ||
		testkit.Must(s.store.ReadUsage(t.Context())).OpenJobCount != 1 || status.Code(err) != codes.AlreadyExists {
		t.Errorf("IDs %v, jobs %v; a different request with the same key returned %v", ids, listedJobs, err)
	}
}

func TestPaginationListsEveryJobOnceNewestFirst(t *testing.T) {
	s := startServer(t, Config{WorkerCount: new(0)}, nil)
	var expected, actual []string
	for range 7 {
		expected = slices.Insert(expected, 0, s.submitJob(newCSVRequest()))
	}
	for request := (&pb.ListJobsRequest{PageSize: 3}); ; s.submitJob(newCSVRequest()) {
		page := testkit.Must(s.ListJobs(t.Context(), request))
		for _, job := range page.GetJobs() {
			actual = append(actual, job.GetId())
		}
		request.PageToken = page.GetNextPageToken()
		if request.GetPageToken() == "" {
			break
		}
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
	for _, id := range []string{"", "*", ">", expected[0] + ".x", strings.Repeat("a", 16)} {
		if _, err := s.GetJob(t.Context(), &pb.GetJobRequest{Id: id}); status.Code(err) != codes.NotFound {
			t.Errorf("%q: %v", id, err)
		}
	}
}

func TestCancelJobSavesBestPlanForContinueFrom(t *testing.T) {
	s := startServer(t, Config{WorkerCount: new(1)}, nil)
	runningID := s.submitJob(newRefineRequest(3000, unboundedIterations))
	queuedID := s.submitJob(newCSVRequest())
	observedCost := s.waitForSavedIteration(runningID, 2).GetPlan().GetCost()
	for _, id := range []string{queuedID, runningID, runningID} {
		job := testkit.Must(s.CancelJob(t.Context(), &pb.CancelJobRequest{Id: id})).GetJob()
		if job.GetState() != stateCancelled {
			t.Errorf("got %v, expected a cancelled job", job)
		}
	}
	savedProgress := s.fetchJob(runningID).GetProgress()
	savedCost := savedProgress.GetPlan().GetCost()
	assertValidPlan(t, testkit.GenerateProblem(3000, 1), savedProgress.GetPlan())
	if savedCost > observedCost || savedProgress.GetStopReason() != pb.StopReason_STOP_REASON_CANCELLED ||
		s.fetchJob(queuedID).Progress != nil {
		t.Errorf("observed cost %g, saved cost %g, stop reason %v", observedCost, savedCost, savedProgress.GetStopReason())
	}
	continuation := testkit.Must(s.CreateJob(t.Context(), &pb.CreateJobRequest{
		ContinueFrom: runningID, Request: parseRequest(`{"settings": {"method": "refine", "time_limit": "0.001s"}}`),
	}))
	job := s.waitForJobEnd(continuation.GetJob().GetId()).GetJob()
	if job.GetState() != stateSucceeded || job.GetCost() > savedCost {
		t.Errorf("got %v, expected success with a cost of at most %g", job, savedCost)
	}
}

func TestProblemIsNotOnDiskAfterDeletionExpiryOrSolve(t *testing.T) {
	const secret = "Quillfeather"
	for _, retention := range []time.Duration{time.Hour, 300 * time.Millisecond} {
		s := startServer(t, Config{Retention: retention}, nil)
		// A second job prevents the store from erasing the problem just by removing whole files.
		s.submitJob(newRefineRequest(5, unboundedIterations))
		s.solveToEnd(newCSVRequest())
		if directoryContains(s.config.DataDirectory, secret) {
			t.Error("Solve wrote its problem to disk")
		}
		id := s.submitJob(newCSVRequest())
		if retention == time.Hour {
			s.waitForJobEnd(id)
			if !directoryContains(s.config.DataDirectory, secret) {
				t.Error("the problem is not on disk before deletion")
			}
			testkit.Must(s.DeleteJob(t.Context(), &pb.DeleteJobRequest{Id: id}))
		}
		waitUntil(t, "the problem is erased", func() bool { return !directoryContains(s.config.DataDirectory, secret) })
		_, err := s.GetJob(t.Context(), &pb.GetJobRequest{Id: id})
		if remainingJobs := s.fetchJobList(); status.Code(err) != codes.NotFound || len(remainingJobs) != 1 {
			t.Errorf("got %v and jobs %v, expected NotFound and 1 job", err, remainingJobs)
		}
	}
}

func TestRequeuedJobResumesWithRemainingBudget(t *testing.T) {
	pinned := newRefineRequest(40, 8)
	initialPlan := &pb.Plan{Routes: []*pb.Route{{StopIds: []string{"9", "4", "30"}}}}
	pinned.Earlier = &pb.SolveRequest_Initial{Initial: initialPlan}
	pinned.Pins = []string{"4"}
	split := newRefineRequest(40, 8)
	split.GetFile().Rules = &pb.Rules{SplitDelivery: new(true)}
	for name, request := range map[string]*pb.SolveRequest{
		"classic": newClassicRequest(testkit.GenerateProblem(12, 1), 8), "pinned": pinned, "split": split,
	} {
		t.Run(name, func(t *testing.T) {
			config := Config{DataDirectory: t.TempDir()}
			id, interrupted := interruptJobAtIteration(t, config, request, 5)

			var resumed *pb.SolveResponse
			s := startServer(t, config, func(call wire.Call, ctx context.Context, send sendFunc) (*pb.SolveResponse, error) {
				return call.Search(ctx, func(progress *pb.SolveResponse) {
					if resumed == nil {
						resumed = proto.CloneOf(progress)
					}
					send(progress)
				})
			})
			lastEvent := s.waitForJobEnd(id)
			if resumed.GetIteration() < 5 || resumed.GetElapsed().AsDuration() < interrupted.GetElapsed().AsDuration() ||
				resumed.GetPlan().GetCost() > interrupted.GetPlan().GetCost() {
				t.Errorf("interrupted at %v, resumed at %v", interrupted, resumed)
			}
			job := lastEvent.GetJob()
			if job.GetState() != stateSucceeded || job.GetResumes() != 1 || lastEvent.GetProgress().GetIteration() != 8 {
				t.Errorf("got %v, expected success at iteration 8 after 1 resume", lastEvent)
			}
			route := lastEvent.GetProgress().GetPlan().GetRoutes()[0]
			if request == pinned && (route.GetPinned() != 2 || route.GetStopIds()[1] != "4") {
				t.Errorf("the route is not pinned up to stop 4: %v", route)
			}
		})
	}
}

// interruptJobAtIteration starts a server, submits request, and shuts the server down once the job reports iteration.
func interruptJobAtIteration(
	t *testing.T, config Config, request *pb.SolveRequest, iteration uint32,
) (id string, lastProgress *pb.SolveResponse) {
	reached := make(chan *pb.SolveResponse, 1)
	s := startServer(t, config, func(call wire.Call, ctx context.Context, send sendFunc) (*pb.SolveResponse, error) {
		return call.Search(ctx, func(progress *pb.SolveResponse) {
			snapshot := proto.CloneOf(progress)
			send(progress)
			if snapshot.GetIteration() == iteration {
				reached <- snapshot
				<-ctx.Done()
			}
		})
	})
	id = s.submitJob(request)
	lastProgress = <-reached
	s.shutdown()
	_ = s.waitForExit()
	return id, lastProgress
}

func TestJobFailsAfterRepeatedCrashes(t *testing.T) {
	var attemptCount int
	s := startServer(t, Config{}, func(wire.Call, context.Context, sendFunc) (*pb.SolveResponse, error) {
		attemptCount++
		return nil, status.Error(codes.Unavailable, "simulated GPU failure")
	})
	job := s.waitForJobEnd(s.submitJob(newCSVRequest())).GetJob()
	if job.GetState() != stateFailed || !strings.Contains(job.GetError(), "4 workers crashed") || attemptCount != 4 {
		t.Errorf("got %v after %d attempts, expected failure after 4", job, attemptCount)
	}
}

func TestExceededLimitsReturnExpectedCodes(t *testing.T) {
	newRequest := func(settings string) *pb.SolveRequest {
		request := newRefineRequest(10, 1)
		request.Settings = parseRequest(`{"settings": {` + settings + `}}`).GetSettings()
		return request
	}
	s := startServer(t, Config{
		MaxStops: 1000, MaxBatchSize: 500, MaxSearchTime: time.Minute, MaxRequestBytes: 100_000, MaxSearchBytes: 200 << 20,
	}, nil)
	oversizedRequest := newClassicRequest(testkit.GenerateProblem(1000, 1), 1)
	for expected, request := range map[string]*pb.SolveRequest{
		"InvalidArgument desc = problem.stops: 1001":               newRefineRequest(1001, 1),
		"InvalidArgument desc = settings.batch: 501":               newRequest(`"batch": 501`),
		"InvalidArgument desc = settings.batch: 600":               newRequest(`"method": "beam", "beam_width": 600`),
		"InvalidArgument desc = settings.time_limit: 1m1s":         newRequest(`"time_limit": "61s"`),
		"InvalidArgument desc = settings.method: the problem is t": oversizedRequest,
		"FailedPrecondition desc = settings.device":                newRequest(`"device": "cuda"`),
		"ResourceExhausted":                                        newRefineRequest(20_000, 1),
	} {
		_, solveErr := receiveAll(s.openSolveStream(t.Context(), request))
		_, jobErr := s.CreateJob(t.Context(), &pb.CreateJobRequest{Request: request})
		if !strings.Contains(fmt.Sprint(solveErr), expected) || !strings.Contains(fmt.Sprint(jobErr), expected) {
			t.Errorf("got %v and %v, expected %q", solveErr, jobErr, expected)
		}
	}
	s = startServer(t, Config{MaxSearchTime: 100 * time.Millisecond}, nil)
	reason := getLast(s.solveToEnd(newRefineRequest(10, unboundedIterations))).GetStopReason()
	if reason != pb.StopReason_STOP_REASON_TIME_LIMIT {
		t.Errorf("an unbounded search has stop reason %v, expected the time limit", reason)
	}
}

func TestFullQueueOrStoreRejectsJobsUntilDeletion(t *testing.T) {
	for expected, config := range map[string]Config{
		"queue is full": {MaxJobs: 3},
		"store is full": {MaxStoreBytes: 120 << 10},
	} {
		config.WorkerCount = new(0)
		s := startServer(t, config, nil)
		ids := []string{s.submitJob(newCSVRequest()), s.submitJob(newCSVRequest()), s.submitJob(newCSVRequest())}
		_, err := s.CreateJob(t.Context(), &pb.CreateJobRequest{Request: newCSVRequest()})
		if status.Code(err) != codes.ResourceExhausted || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
		testkit.Must(s.DeleteJob(t.Context(), &pb.DeleteJobRequest{Id: ids[1]}))
		s.submitJob(newCSVRequest())
		if s.fetchJob(ids[0]).GetJob().GetState() != stateQueued {
			t.Error("the oldest job was dropped")
		}
	}
}

func TestJobWaitsForMemoryReservedByAnotherJob(t *testing.T) {
	s := startServer(t, Config{WorkerCount: new(3), MemoryLimit: 64 << 20}, nil)
	firstID := s.submitJob(newRefineRequest(1200, unboundedIterations)) // Over half of the 40 MiB for searches.
	s.waitForSavedIteration(firstID, 0)
	secondID := s.submitJob(newRefineRequest(1200, 1))
	smallJob := s.waitForJobEnd(s.submitJob(newCSVRequest())).GetJob()
	if smallJob.GetState() != stateSucceeded || s.fetchJob(secondID).GetJob().GetState() != stateQueued ||
		s.fetchJob(firstID).GetJob().GetState() != stateRunning {
		t.Errorf("got %v and %v, expected a succeeded and a queued job", smallJob, s.fetchJob(secondID).GetJob())
	}
	testkit.Must(s.DeleteJob(t.Context(), &pb.DeleteJobRequest{Id: firstID}))
	if job := s.waitForJobEnd(secondID).GetJob(); job.GetState() != stateSucceeded {
		t.Errorf("got %v", job)
	}
}

func TestMinIntervalThrottlesWatchJob(t *testing.T) {
	s := startServer(t, Config{}, nil)
	id := s.submitJob(newClassicRequest(testkit.GenerateProblem(12, 1), 60))
	request := &pb.WatchJobRequest{Id: id, Delivery: &pb.Delivery{MinInterval: durationpb.New(time.Hour)}}
	responses := testkit.Must(receiveAll(testkit.Must(s.WatchJob(t.Context(), request))))
	if len(responses) > 4 || !jobs.HasEnded(getLast(responses).GetJob()) {
		t.Errorf("got %v", responses)
	}
}

var fixturePath = flag.String("write-sample", "", "write a store in the current format to this zip file")

func TestStoreOfEachFormatOpens(t *testing.T) {
	for version := 1; version <= 3; version++ {
		path := fmt.Sprintf("testdata/store-format-%d.zip", version)
		config := Config{DataDirectory: t.TempDir(), Retention: 200 * 365 * 24 * time.Hour, WorkerCount: new(1)}
		if *fixturePath != "" {
			writeStoreFixture(t, config)
			return
		}
		extractStore(t, path, config.DataDirectory)
		t.Run(filepath.Base(path), func(t *testing.T) { assertStoreFixtureOpens(t, config) })
	}
}

// The fixture contains an ended, a queued and a requeued job.
func assertStoreFixtureOpens(t *testing.T, config Config) {
	s := startServer(t, config, nil)
	listedJobs := s.fetchJobList()
	endedJob := s.submitJobWithKey(newCSVRequest(), "sample")
	if len(listedJobs) != 3 || endedJob.GetId() != listedJobs[2].GetId() || endedJob.GetCost() != 30 ||
		listedJobs[2].GetRequiredLeftOut() != 1 || s.fetchJob(endedJob.GetId()).GetJob().GetRequiredLeftOut() != 1 ||
		!strings.Contains(s.downloadPlan(endedJob.GetId(), "csv"), "Quillfeather") {
		t.Fatalf("got %v and %v", listedJobs, endedJob)
	}
	requeuedResult := s.waitForJobEnd(listedJobs[1].GetId())
	queuedResult := s.waitForJobEnd(listedJobs[0].GetId())
	assertValidPlan(t, testkit.GenerateProblem(20, 1), requeuedResult.GetProgress().GetPlan())
	if requeuedResult.GetJob().GetResumes() != 1 || requeuedResult.GetJob().GetCost() > listedJobs[1].GetCost() ||
		queuedResult.GetJob().GetCost() != 30 {
		t.Errorf("got %v and %v", requeuedResult.GetJob(), queuedResult.GetJob())
	}
}

// Commit 860215e wrote this store, and was killed after deleting an ended, a running and a queued job.
func TestRestoredRecordsOfDeletedJobsAreErased(t *testing.T) {
	config := Config{DataDirectory: t.TempDir()}
	extractStore(t, "testdata/store-format-1-deleted.zip", config.DataDirectory)
	s := startServer(t, config, nil)
	for _, id := range []string{"y3wyitmzkmf26yfz", "a2axtk6fk4zgmtu4", "vxoznpdesuww2nh5"} {
		record, err := s.store.ReadRecord(t.Context(), jobs.Key(fmt.Sprintf("%x.%s", DefaultOwner, id)))
		if status.Code(err) != codes.NotFound {
			t.Errorf("ReadRecord returned %v, %v; expected NotFound", record.GetJob(), err)
		}
	}
	if response := s.fetchJob("hgn44r53iqydcmr4"); response.GetProgress().GetPlan().GetCost() != 10 {
		t.Errorf("the job that was not deleted is %v, expected a plan of cost 10", response)
	}
	createdJob := s.submitJobWithKey(newCSVRequest(), "ended")
	if job := s.waitForJobEnd(createdJob.GetId()).GetJob(); job.GetCost() != 30 {
		t.Errorf("a deleted job's idempotency key returned %v, expected a new job of cost 30", job)
	}
}

func extractStore(t *testing.T, zipPath, directory string) {
	archive := testkit.Must(zip.OpenReader(zipPath))
	defer archive.Close()
	err := os.CopyFS(directory, archive)
	if err != nil {
		t.Fatal(err)
	}
}

func writeStoreFixture(t *testing.T, config Config) {
	s := startServer(t, config, nil)
	s.waitForJobEnd(s.submitJobWithKey(newCSVRequest(), "sample").GetId())
	s.waitForSavedIteration(s.submitJob(newRefineRequest(20, 15)), 1)
	s.submitJob(newCSVRequest())
	s.shutdown()
	_ = s.waitForExit()
	file := testkit.Must(os.Create(*fixturePath))
	defer file.Close()
	archive := zip.NewWriter(file)
	if err := archive.AddFS(os.DirFS(config.DataDirectory)); err != nil || archive.Close() != nil {
		t.Fatal(err)
	}
}
