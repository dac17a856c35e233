package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

const (
	// improvementPeriod is the number of iterations from one better plan to the next.
	improvementPeriod = 10
	// candidateCount is the number of distinct tours that improve nothing.
	candidateCount = 50
)

// A stubSearch replaces classic on a GPU: an iteration is a call of iterate, which yields a precomputed tour.
type stubSearch struct {
	problem        *cvrp.Problem
	tours          [][]int // by descending cost
	iterationCount int
	iterate        func()
	onStart, onEnd func()

	// Of the latest solve, from its first iteration to its last report.
	wallTime, cpuTime, iterateCPUTime time.Duration
}

// measureThreadCPUTime needs a goroutine that is locked to its thread.
func measureThreadCPUTime(work func()) time.Duration {
	start := readClock(unix.CLOCK_THREAD_CPUTIME_ID)
	work()
	return readClock(unix.CLOCK_THREAD_CPUTIME_ID) - start
}

func readClock(clockID int32) time.Duration {
	var value unix.Timespec
	testkit.Must(0, unix.ClockGettime(clockID, &value))
	return time.Duration(value.Nano())
}

// installStubSearch makes every solve of this process use the stub, until the test ends.
func installStubSearch(t testing.TB, stopCount, iterationCount int, iterate func()) *stubSearch {
	problem := testkit.GenerateProblem(stopCount, 1)
	random := testkit.NewRandom(1)
	plans := make([]cvrp.Plan, candidateCount+iterationCount/improvementPeriod+1)
	for i := range plans {
		plans[i] = problem.RandomPlan(random)
	}
	slices.SortFunc(plans, func(a, b cvrp.Plan) int { return cmp.Compare(problem.Cost(b), problem.Cost(a)) })
	s := &stubSearch{
		problem: problem, iterationCount: iterationCount, iterate: iterate, onStart: func() {}, onEnd: func() {},
	}
	for _, plan := range plans {
		s.tours = append(s.tours, plan.Tour())
	}
	original := wire.RunSearch
	wire.RunSearch = s.solve
	t.Cleanup(func() { wire.RunSearch = original })
	return s
}

func (s *stubSearch) solve(
	_ context.Context, problem *cvrp.Problem, settings activesearch.Settings,
) (result activesearch.Result, err error) {
	runtime.LockOSThread() // As a libtorch session does.
	defer runtime.UnlockOSThread()
	s.onStart()
	defer s.onEnd()
	startTime := time.Now()
	s.iterateCPUTime = 0
	s.cpuTime = measureThreadCPUTime(func() { result, err = s.runIterations(problem, settings.Observe) })
	s.wallTime = time.Since(startTime)
	return result, err
}

// runIterations makes the calls that activesearch makes between two iterations.
func (s *stubSearch) runIterations(
	problem *cvrp.Problem, observe func(activesearch.Progress),
) (activesearch.Result, error) {
	progress := activesearch.Progress{Run: activesearch.Run{Method: activesearch.Classic, Device: "cpu"}}
	startTime := time.Now()
	for i := range s.iterationCount {
		s.iterateCPUTime += measureThreadCPUTime(s.iterate)
		tour := s.tours[i%candidateCount]
		if i%improvementPeriod == 0 {
			tour = s.tours[candidateCount+i/improvementPeriod]
		}
		plan := problem.PlanFromTour(slices.Clone(tour))
		if violations := problem.Violations(plan); violations != nil {
			return activesearch.Result{}, violations[0]
		}
		score := problem.Score(plan)
		if i == 0 || score.Compare(progress.Score) < 0 {
			progress.Plan, progress.Score = plan, score
		}
		progress.Iteration = i + 1
		progress.Elapsed = time.Since(startTime)
		progress.Samples += activesearch.ClassicBatch
		mean := score.Cost / 0.9 // Real statistics have all their digits to encode.
		progress.Batch = activesearch.BatchStats{MeanCost: mean, Baseline: mean / 0.7, Entropy: mean / 300}
		if progress.Iteration < s.iterationCount {
			observe(progress)
		}
	}
	return activesearch.Result{Progress: progress, Reason: activesearch.Iterations}, nil
}

// A streamClient starts a stub's solve through one transport, and reads its stream to the end.
type streamClient struct {
	t       testing.TB
	stub    *stubSearch
	address string
	path    string // of the problem's file
	request *pb.SolveRequest
}

func newStreamClient(t testing.TB, stub *stubSearch, address string) streamClient {
	var file bytes.Buffer
	path := filepath.Join(t.TempDir(), "problem.vrp")
	testkit.Must(0, format.WriteVRPLIB(&file, stub.problem))
	testkit.Must(0, os.WriteFile(path, file.Bytes(), 0o600))
	request := &pb.SolveRequest{
		Input:    &pb.SolveRequest_File{File: &pb.ProblemFile{Content: file.Bytes()}},
		Settings: &pb.Settings{Method: "refine"}, // It passes admission at any size.
	}
	return streamClient{t: t, stub: stub, address: address, path: path, request: request}
}

// runCLI runs solve --json, and passes the read end of its standard output to read.
func (c streamClient) runCLI(read func(io.Reader), flags ...string) {
	reader, writer, err := os.Pipe()
	testkit.Must(0, err)
	defer reader.Close()
	var group sync.WaitGroup
	group.Go(func() { read(reader) })
	var stderr strings.Builder
	arguments := append([]string{"solve", c.path, "--method", "refine", "--json"}, flags...)
	exitStatus := runCommandLine(c.t.Context(), arguments, writer, &stderr)
	writer.Close()
	group.Wait()
	if exitStatus != 0 {
		c.t.Fatalf("exit status %d: %s", exitStatus, &stderr)
	}
}

func (c streamClient) solveOverHTTP(read func(io.Reader)) {
	url := "http://" + c.address + pb.SolverService_Solve_FullMethodName
	response, err := http.Post(url, "application/json", strings.NewReader(protojson.Format(c.request)))
	testkit.Must(0, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		c.t.Fatalf("HTTP status %s", response.Status)
	}
	read(response.Body)
}

func (c streamClient) solveOverGRPC(receive func(*pb.SolveResponse)) {
	connection := testkit.Must(remoteFlags{address: c.address}.connect(c.t.Context(), ""))
	defer connection.Close()
	testkit.Must(0, solveRemotely(c.t.Context(), connection, c.request, receive))
}

// watchJob gives each watcher its own connection, and starts the search once all have subscribed.
func (c streamClient) watchJob(watcherCount int, receive func(watcherIndex int, progress *pb.SolveResponse)) {
	var subscribed, finished sync.WaitGroup
	subscribed.Add(watcherCount)
	c.stub.onStart = subscribed.Wait
	ctx := c.t.Context()
	errs := make([]error, watcherCount)
	var id string
	for i := range watcherCount {
		connection := testkit.Must(remoteFlags{address: c.address}.connect(ctx, ""))
		defer connection.Close()
		client := pb.NewJobServiceClient(connection)
		if i == 0 {
			id = testkit.Must(client.CreateJob(ctx, &pb.CreateJobRequest{Request: c.request})).GetJob().GetId()
		}
		stream := testkit.Must(client.WatchJob(ctx, &pb.WatchJobRequest{Id: id}))
		testkit.Must(stream.Recv())
		subscribed.Done()
		finished.Go(func() {
			errs[i] = receiveAll(stream, nil, func(response *pb.WatchJobResponse) error {
				if response.GetProgress() != nil {
					receive(i, response.GetProgress())
				}
				return nil
			})
		})
	}
	finished.Wait()
	testkit.Must(0, errors.Join(errs...))
}
