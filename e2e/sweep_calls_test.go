//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// A workload is one user operation, described independently of the interface that runs it.
type workload struct {
	InputPaths   []string // the problem file, and optionally a matrix file
	Capacity     float64
	VehicleCount int32
	AllowsSplits bool
	FleetPath    string // if set, it replaces Capacity and VehicleCount
	OSRMURL      string

	Method, Policy  string
	Iterations      int64
	InitialPath     string // if set, the solve is a re-plan of this plan
	IsFinalOnly     bool
	IsPreview       bool   // if set, the problem is only previewed
	PlanPath        string // if set, this plan is checked instead of solving
	ExportExtension string // if set, the plan is exported in this format instead of checked
}

func (w workload) isDecodingMethod() bool {
	return !slices.Contains([]string{"", "hybrid", "refine"}, w.Method)
}

// sweepSpeed, in metres per second, is the speed of a fleet.
const sweepSpeed = 10

// A measurement is the wall time of one call, in total and to its first plan,
// and the CPU time and peak resident memory of the process that runs it.
type measurement struct{ FirstPlanMillis, TotalMillis, CPUMillis, PeakMiB float64 }

type stopwatch struct {
	pid       int
	startTime time.Time
	measurement
}

func startStopwatch(pid int) *stopwatch {
	must(os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0)) // Resets the peak memory.
	return &stopwatch{pid: pid, startTime: time.Now(), measurement: measurement{CPUMillis: -readCPUMillis(pid)}}
}

func readCPUMillis(pid int) float64 {
	var cpuTime unix.Timespec
	must(unix.ClockGettime(int32(^pid<<3|2), &cpuTime)) // The clock that clock_getcpuclockid returns.
	return float64(cpuTime.Nano()) / 1e6
}

func (s *stopwatch) recordPlan() {
	if s.FirstPlanMillis == 0 {
		s.FirstPlanMillis = time.Since(s.startTime).Seconds() * 1000
	}
}

func (s *stopwatch) stop() measurement {
	s.TotalMillis = time.Since(s.startTime).Seconds() * 1000
	s.CPUMillis += readCPUMillis(s.pid)
	s.PeakMiB = readPeakMiB(s.pid)
	return s.measurement
}

var peakMemoryPattern = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// readPeakMiB returns a process's peak resident memory, or 0 if it has exited.
func readPeakMiB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := peakMemoryPattern.FindSubmatch(status)
	if match == nil {
		return 0
	}
	return testkit.Must(strconv.ParseFloat(string(match[1]), 64)) / 1024
}

func readFileMessage(path string) *pb.File {
	return &pb.File{Name: path, Content: testkit.Must(os.ReadFile(path))}
}

func (w workload) buildProblemFile() *pb.ProblemFile {
	problem := &pb.ProblemFile{
		Name:    w.InputPaths[0],
		Content: readFileMessage(w.InputPaths[0]).GetContent(),
		Rules:   &pb.Rules{Capacity: []float64{w.Capacity}, Vehicles: &w.VehicleCount, SplitDelivery: &w.AllowsSplits},
	}
	if w.FleetPath != "" {
		problem.Fleet, problem.Rules = readFileMessage(w.FleetPath), &pb.Rules{Speed: new(float64(sweepSpeed))}
	}
	if w.OSRMURL != "" {
		problem.Options = &pb.ReadOptions{Roads: true}
	}
	if len(w.InputPaths) > 1 {
		problem.Matrix = readFileMessage(w.InputPaths[1])
	}
	return problem
}

func (w workload) buildSolveRequest() *pb.SolveRequest {
	request := &pb.SolveRequest{
		Input:    &pb.SolveRequest_File{File: w.buildProblemFile()},
		Settings: &pb.Settings{Method: w.Method, Policy: w.Policy, Iterations: w.Iterations, Threads: 1},
	}
	if w.IsFinalOnly {
		request.Delivery = &pb.Delivery{FinalOnly: true}
	}
	if w.InitialPath != "" {
		request.Earlier = &pb.SolveRequest_InitialFile{InitialFile: readFileMessage(w.InitialPath)}
	}
	return request
}

func (w workload) buildCheckRequest() *pb.CheckRequest {
	return &pb.CheckRequest{
		Input:   &pb.CheckRequest_File{File: w.buildProblemFile()},
		Subject: &pb.CheckRequest_PlanFile{PlanFile: readFileMessage(w.PlanPath)},
	}
}

// measureGoAPI runs w in this process, which is already warmed up, like a server.
func measureGoAPI(ctx context.Context, w workload) (measurement, error) {
	debug.FreeOSMemory()
	timer := startStopwatch(os.Getpid())
	var err error
	switch {
	case w.IsPreview:
		err = checkPreview(format.PreviewProblem(w.buildProblemFile()), nil)
	case w.PlanPath != "":
		err = w.checkOrExportPlan()
	default:
		err = w.solveInProcess(ctx, timer.recordPlan)
	}
	return timer.stop(), err
}

func checkPreview(preview *pb.PreviewResponse, err error) error {
	if len(preview.GetErrors()) > 0 {
		return fmt.Errorf("preview: %v", preview.GetErrors())
	}
	return err
}

func (w workload) solveInProcess(ctx context.Context, onPlan func()) error {
	call, err := wire.DecodeRequest(w.buildSolveRequest(), nil)
	if err == nil && call.NeedsRoads() {
		client := testkit.Must(wire.NewOSRMClient(w.OSRMURL))
		defer client.Close()
		_, err = call.FetchRoads(ctx, wire.RoadSource{Client: client})
	}
	if err != nil {
		return err
	}
	call.Settings.Device, call.Settings.MemoryLimit = "cpu", sweepMemoryLimitMiB<<20
	call.Settings.Observe = func(activesearch.Progress) { onPlan() }
	_, err = activesearch.Solve(ctx, call.Problem, call.Settings)
	onPlan()
	return err
}

func (w workload) checkOrExportPlan() error {
	input := testkit.Must(format.ReadProblem(w.buildProblemFile()))
	plan, _, err := testkit.Must(format.ReadPlan(readFileMessage(w.PlanPath), input.Problem)).Validate(input.Problem)
	if err != nil || w.ExportExtension == "" {
		return err
	}
	write, err := input.Writer(w.ExportExtension)
	if err != nil {
		return wire.InvalidArgumentf("%v", err)
	}
	return write(io.Discard, input.Problem, plan)
}

func (w workload) buildArguments() []string {
	arguments := []string{w.InputPaths[0], "--capacity", fmt.Sprint(w.Capacity), "--vehicles", fmt.Sprint(w.VehicleCount)}
	if w.FleetPath != "" {
		arguments = []string{w.InputPaths[0], "--fleet", w.FleetPath, "--speed", fmt.Sprint(sweepSpeed, "m/s")}
	}
	if len(w.InputPaths) > 1 {
		arguments = append(arguments, "--matrix", w.InputPaths[1])
	}
	return append(arguments, "--osrm="+w.OSRMURL, fmt.Sprint("--split-delivery=", w.AllowsSplits))
}

func measureCLI(ctx context.Context, w workload) (measurement, error) {
	var arguments []string
	switch {
	case w.ExportExtension != "":
		arguments = append([]string{
			"solve", "--method", "refine", "--time-limit", "1ns",
			"--initial", w.PlanPath, "--output", w.PlanPath + ".out" + w.ExportExtension,
		}, w.buildArguments()...)
	case w.PlanPath != "":
		arguments = append([]string{"check"}, w.buildArguments()...)
		arguments = append(arguments, w.PlanPath)
	default:
		outputFlag := "--json"
		if w.IsFinalOnly {
			outputFlag = "--final-only"
		}
		arguments = append([]string{
			"solve", outputFlag, "--threads", "1", "--device", "cpu", "--initial=" + w.InitialPath,
			"--method", w.Method, "--policy", w.Policy, "--iterations", fmt.Sprint(w.Iterations),
		}, w.buildArguments()...)
	}
	return measureCommand(ctx, arguments...)
}

// measureCommand polls the peak memory while the command runs, because its
// final rusage would include this process's memory from before the exec.
func measureCommand(ctx context.Context, arguments ...string) (measurement, error) {
	command := exec.CommandContext(ctx, binaryPath, arguments...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout := testkit.Must(command.StdoutPipe())
	timer := &stopwatch{startTime: time.Now()}
	must(command.Start())
	peakMiB := make(chan float64)
	go func() {
		maxMiB := 0.0
		for sampleMiB := 1.0; sampleMiB > 0; time.Sleep(2 * time.Millisecond) {
			sampleMiB = readPeakMiB(command.Process.Pid)
			maxMiB = max(maxMiB, sampleMiB)
		}
		peakMiB <- maxMiB
	}()
	timer.readLines(stdout)
	const incompletePlanExitCode = 3
	if err := command.Wait(); err != nil && command.ProcessState.ExitCode() != incompletePlanExitCode {
		return measurement{PeakMiB: <-peakMiB}, fmt.Errorf("%w: %s", err, &stderr)
	}
	timer.TotalMillis = time.Since(timer.startTime).Seconds() * 1000
	timer.CPUMillis = (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds() * 1000
	timer.PeakMiB = <-peakMiB
	return timer.measurement, nil
}

func (s *stopwatch) readLines(r io.Reader) (lastLine string) {
	for lines := bufio.NewReader(r); ; s.recordPlan() {
		line, err := lines.ReadString('\n')
		if line != "" {
			lastLine = line
		}
		if err != nil {
			return lastLine
		}
	}
}

// prepareExport runs the job whose plan is exported. It returns nil unless w is an export.
func (n *node) prepareExport(t testing.TB, w workload) (export *pb.ExportPlanRequest) {
	if w.ExportExtension != "" {
		request := w.buildSolveRequest()
		request.Earlier = &pb.SolveRequest_InitialFile{InitialFile: readFileMessage(w.PlanPath)}
		request.Settings = &pb.Settings{Method: "refine", TimeLimit: durationpb.New(1)}
		id := submitJob(t.Context(), []*node{n}, w.PlanPath, request)
		export = &pb.ExportPlanRequest{Id: id, Format: w.ExportExtension}
		must(drainStream(testkit.Must(n.WatchJob(t.Context(), &pb.WatchJobRequest{Id: id})).Recv, func() {}))
	}
	return export
}

func drainStream[T any](receive func() (T, error), onMessage func()) error {
	for {
		if _, err := receive(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		onMessage()
	}
}

func (n *node) measureGRPC(t testing.TB, w workload) (_ measurement, err error) {
	export := n.prepareExport(t, w)
	timer := startStopwatch(n.command.Process.Pid)
	switch {
	case export != nil:
		err = drainStream(testkit.Must(n.ExportPlan(t.Context(), export)).Recv, func() {})
	case w.IsPreview:
		err = checkPreview(n.Preview(t.Context(), &pb.PreviewRequest{File: w.buildProblemFile()}))
	case w.PlanPath != "":
		_, err = n.Check(t.Context(), w.buildCheckRequest())
	default:
		err = drainStream(testkit.Must(n.Solve(t.Context(), w.buildSolveRequest())).Recv, timer.recordPlan)
	}
	return timer.stop(), err
}

func (n *node) measureHTTP(t testing.TB, w workload) (measurement, error) {
	export := n.prepareExport(t, w)
	timer := startStopwatch(n.command.Process.Pid)
	var path string
	var request proto.Message
	switch {
	case export != nil:
		path, request = pb.JobService_ExportPlan_FullMethodName, export
	case w.IsPreview:
		path, request = pb.SolverService_Preview_FullMethodName, &pb.PreviewRequest{File: w.buildProblemFile()}
	case w.PlanPath != "":
		path, request = pb.SolverService_Check_FullMethodName, w.buildCheckRequest()
	default:
		path, request = pb.SolverService_Solve_FullMethodName, w.buildSolveRequest()
	}
	body := bytes.NewReader(testkit.Must(protojson.Marshal(request)))
	response, err := http.Post("http://"+n.address+path, "application/json", body)
	if err != nil {
		return measurement{}, err
	}
	defer response.Body.Close()
	lastLine := timer.readLines(response.Body)
	if response.StatusCode != http.StatusOK || strings.HasPrefix(lastLine, `{"error"`) {
		return measurement{}, errors.New(lastLine)
	}
	return timer.stop(), nil
}
