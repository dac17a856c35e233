package server

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/internal/wire"
)

func TestGPUFallbackIsReportedInStreamLogAndMetrics(t *testing.T) {
	const reason = "the tours differ"
	defer func() { wire.RunSearch = activesearch.Solve }()
	wire.RunSearch = func(
		ctx context.Context, problem *cvrp.Problem, settings activesearch.Settings,
	) (activesearch.Result, error) {
		observe := settings.Observe
		settings.Observe = func(progress activesearch.Progress) {
			progress.Run.Fallbacks.FusedSampler = reason
			observe(progress)
		}
		result, err := activesearch.Solve(ctx, problem, settings)
		result.Run.Fallbacks.FusedSampler = reason
		return result, err
	}
	logFile := testkit.Must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer logFile.Close()
	s := startServer(t, Config{Log: slog.New(slog.NewTextHandler(logFile, nil))}, nil)

	run := s.solveToEnd(newClassicRequest(testkit.GenerateProblem(5, 1), 3))[0].GetRun()
	if run.GetSampler() != activesearch.TensorSampler || len(run.GetFallbacks()) != 1 ||
		run.GetFallbacks()["fused_sampler"] != reason {
		t.Errorf("the first message has the run %v", run)
	}
	if logged := string(testkit.Must(os.ReadFile(logFile.Name()))); strings.Count(logged, reason) != 1 {
		t.Errorf("expected the reason once in the log:\n%s", logged)
	}
	_, metrics := s.callJSON("/metrics", "")
	for _, expected := range []string{
		`{feature="fused_sampler"} 1`, `{feature="cuda_graph"} 0`, `{feature="search_kernel"} 0`,
	} {
		if !strings.Contains(metrics, "activeroute_gpu_fallbacks_total"+expected) {
			t.Errorf("the metrics lack %s", expected)
		}
	}
}

func TestDeviceWorkIsReportedInLastMessageAndMetrics(t *testing.T) {
	s := startServer(t, Config{Device: "cpu"}, nil)
	responses := s.solveToEnd(newRefineRequest(30, 2))
	work := responses[len(responses)-1].GetDeviceWork()
	if work.GetCpu().GetMoves() == 0 || work.GetCpu().GetImprovements() == 0 || work.GetGpu().GetMoves() != 0 ||
		responses[0].GetDeviceWork() != nil {
		t.Fatalf("the last message has %v, and the first %v", work, responses[0].GetDeviceWork())
	}
	_, metrics := s.callJSON("/metrics", "")
	for name, count := range map[string]int64{
		"moves": work.GetCpu().GetMoves(), "improvements": work.GetCpu().GetImprovements(),
	} {
		expected := fmt.Sprintf("activeroute_search_%s_total{device=\"cpu\"} %g\n", name, float64(count))
		if !strings.Contains(metrics, expected) {
			t.Errorf("the metrics lack %s", expected)
		}
	}
}
