package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"io"
	"log/slog"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/model"
	"github.com/activeroute/activeroute/server"
	"github.com/activeroute/activeroute/torch"
)

const (
	townPath       = "../../examples/town.vrp"
	casesDirectory = "../../testdata/cases/"
)

func executeCLI(t *testing.T, arguments ...string) (status int, stdout, stderr string) {
	var stdoutBuffer, stderrBuffer bytes.Buffer
	status = runCommandLine(t.Context(), arguments, &stdoutBuffer, &stderrBuffer)
	return status, stdoutBuffer.String(), stderrBuffer.String()
}

func startServer(t testing.TB, models ...*model.Checkpoint) string {
	return startServerWithConfig(t, server.Config{Models: models})
}

func startServerWithConfig(t testing.TB, config server.Config) string {
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	config.DataDirectory, config.Log = t.TempDir(), slog.New(slog.DiscardHandler)
	service := testkit.Must(server.New(t.Context(), config))
	serveErrors := make(chan error, 1)
	go func() { serveErrors <- service.Serve(t.Context(), listener) }()
	t.Cleanup(func() { testkit.Must(0, <-serveErrors) })
	return listener.Addr().String()
}

func TestInputCases(t *testing.T) {
	rows := testkit.Must(csv.NewReader(testkit.Must(os.Open(casesDirectory + "expected.csv"))).ReadAll())
	for _, row := range rows[1:] {
		file, rounding, optimum, message := row[0], row[1], row[2], row[3]
		status, stdout, stderr := executeCLI(t, "solve", casesDirectory+file, "--iterations", "3")
		for _, method := range []string{"classic", "efficient", "sample", "greedy", "beam"} {
			methodStatus, _, methodStderr := executeCLI(t, "solve", casesDirectory+file, "--method", method, "--iterations", "2")
			isUnsupported := methodStatus == exitInvalidInput && strings.Contains(methodStderr, method+" does not support")
			if methodStatus != status && !isUnsupported || strings.Contains(methodStderr, "non finite") {
				t.Errorf("%s: %s exits %d, %s", file, method, methodStatus, methodStderr)
			}
		}
		switch {
		case message != "":
			isIncomplete := file == "stop-over-capacity.vrp" || file == "fleet-too-small.vrp" || file == "time-windows.vrp"
			expectedStatus := exitInvalidInput
			if isIncomplete {
				expectedStatus = exitIncomplete
			}
			if status != expectedStatus || (stdout != "") != isIncomplete ||
				!regexp.MustCompile("(?i)"+message).MatchString(strings.ReplaceAll(stderr, file, "")) {
				t.Errorf("%s: exit %d, %s", file, status, stderr)
			}
		default:
			cost := *testkit.Must(format.ReadSolution(file, []byte(stdout))).Cost
			expectedCost := testkit.Must(strconv.ParseFloat(optimum, 64))
			if status != 0 || math.Abs(cost-expectedCost) > 1e-4 || !strings.Contains(stderr, "rounding "+rounding) {
				t.Errorf("%s: exit %d, %s", file, status, stderr)
			}
		}
	}
}

func TestLocalAndRemotePrintTheSamePlanAndCheckAcceptsIt(t *testing.T) {
	planPath := filepath.Join(t.TempDir(), "plan.sol")
	arguments := []string{"solve", townPath, "--method", "classic", "--iterations", "3", "--seed", "0"}
	_, localPlan, _ := executeCLI(t, arguments...)
	status, remotePlan, stderr := executeCLI(t, append(arguments, "--server", startServer(t), "--output", planPath)...)
	if status != 0 || localPlan != remotePlan || localPlan != string(testkit.Must(os.ReadFile(planPath))) ||
		!strings.Contains(stderr, "seed 0") {
		t.Fatalf("exit %d, %s\nlocal:\n%s\nremote:\n%s", status, stderr, localPlan, remotePlan)
	}
	status, cost, _ := executeCLI(t, "check", townPath, planPath)
	if status != 0 || !strings.HasSuffix(localPlan, "Cost "+cost) {
		t.Errorf("check: exit %d, cost %s", status, cost)
	}
	status, _, stderr = executeCLI(t, "check", townPath, planPath, "--capacity", "100")
	if status != exitFailure || !strings.Contains(stderr, "over the capacity") {
		t.Errorf("check: exit %d, %s", status, stderr)
	}
}

func TestIndependentCheckerAcceptsPlans(t *testing.T) {
	checkerPath := testkit.FindDataFiles(t, "check.py")[0]
	planPath := filepath.Join(t.TempDir(), "plan.sol")
	for _, pattern := range []string{"cvrplib/A/A-n32-k5.vrp", "formats/eil13.vrp", "cases/one-way-depot-last.vrp"} {
		problemPath := testkit.FindDataFiles(t, pattern)[0]
		executeCLI(t, "solve", problemPath, "--iterations", "2", "--output", planPath)
		if combinedOutput, err := exec.Command("python3", checkerPath, problemPath, planPath).CombinedOutput(); err != nil {
			t.Errorf("%s: %v: %s", pattern, err, combinedOutput)
		}
	}
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func TestInterruptPrintsBestPlan(t *testing.T) {
	for _, address := range []string{"", startServer(t)} {
		ctx, interrupt := context.WithCancel(t.Context())
		var stdout bytes.Buffer
		onProgress := writerFunc(func(p []byte) (int, error) {
			interrupt()
			return io.Discard.Write(p)
		})
		status := runCommandLine(ctx, []string{"solve", townPath, "--time-limit", "1h", "--server", address},
			&stdout, onProgress)
		if status != 0 || !strings.Contains(stdout.String(), "\nCost ") {
			t.Errorf("server %q: exit %d, %s", address, status, &stdout)
		}
	}
}

func TestJSONHasALinePerIteration(t *testing.T) {
	_, stdout, _ := executeCLI(t, "solve", townPath, "--method", "classic", "--iterations", "3", "--json")
	lines := strings.Split(strings.TrimSpace(stdout), "\n")
	if len(lines) != 3 || strings.Count(stdout, "stopReason") != 1 {
		t.Errorf("got %s", stdout)
	}
}

func TestFinalOnlyPrintsOneObject(t *testing.T) {
	_, stdout, _ := executeCLI(t, "solve", townPath, "--method", "greedy", "--json", "--final-only")
	if strings.Count(stdout, "\n") != 1 || !strings.Contains(stdout, "stopReason") {
		t.Errorf("got %s, expected one line with a stop reason", stdout)
	}
}

func TestInvalidInputExits2(t *testing.T) {
	for expected, arguments := range map[string]string{
		"no such file":      "solve nowhere.vrp",
		"unknown command":   "solv",
		"accepts 1 arg":     "solve",
		"--beta:":           "solve " + townPath + " --beta 2",
		"--learning-rate:":  "solve " + townPath + " --learning-rate -1",
		"--method:":         "solve " + townPath + " --method magic",
		"--batch:":          "solve " + townPath + " --batch 0",
		"--device":          "serve --device tpu",
		"--rounding:":       "check " + townPath + " x --rounding down",
		"is an input file":  "solve " + townPath + " --output ./" + townPath,
		"cannot write":      "solve " + townPath + " --output nowhere/plan.sol",
		"number of stops":   "generate --stops -1",
		"no line like":      "check " + townPath + " " + townPath,
		"not a VRPLIB file": "solve " + os.DevNull,
	} {
		status, stdout, stderr := executeCLI(t, strings.Fields(arguments)...)
		if status != exitInvalidInput || stdout != "" || !strings.Contains(stderr, expected) {
			t.Errorf("%s: exit %d, %s", arguments, status, stderr)
		}
	}
}

func TestCUDAWithoutAGPUNamesTheCause(t *testing.T) {
	if torch.HasGPU() {
		t.Skip("requires a machine without a GPU")
	}
	for _, command := range []string{"solve " + townPath + " --time-limit 1h", "serve --listen 127.0.0.1:0", "doctor"} {
		status, _, stderr := executeCLI(t, strings.Fields(command+" --device cuda")...)
		if status != exitFailure || !strings.Contains(stderr, "no NVIDIA GPU") {
			t.Errorf("%s: exit %d, %s", command, status, stderr)
		}
	}
}

func TestDoctor(t *testing.T) {
	if status, stdout, stderr := executeCLI(t, "doctor"); status != 0 || strings.Count(stdout, "| ok |") != 17 {
		t.Errorf("exit %d, %s%s", status, stdout, stderr)
	}
}
