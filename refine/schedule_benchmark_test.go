package refine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
	"github.com/activeroute/activeroute/refine"
	"github.com/activeroute/activeroute/refine/kernel"
	"github.com/activeroute/activeroute/refine/refinetest"
)

// BenchmarkSchedule reports the gap of two schedules for 10 s, both run on the CPU by counting moves: that of 16 cores,
// and a quarter of that of an H100 with 16 cores, taken to finish a batch every 100 ms.
func BenchmarkSchedule(b *testing.B) {
	const h100WorkerCount = 132 * 20
	openGPU := func(kernel.Features) (refine.Device, error) {
		return refinetest.NewHostDevice(h100WorkerCount / 4), nil
	}
	for _, name := range []string{"X-n749-k98", "X-n336-k84", "X-n327-k20", "X-n270-k35", "X-n214-k11"} {
		path := testkit.FindDataFiles(b, filepath.Join("cvrplib", "X", name+".vrp"))[0]
		b.Run(name+"/gpu", func(b *testing.B) {
			reportGap(b, path, refine.Settings{Steps: 100, Threads: 4, Seed: 1, OpenGPU: openGPU})
		})
		b.Run(name+"/cpu", func(b *testing.B) { reportGap(b, path, refine.Settings{Steps: 150, Threads: 16, Seed: 1}) })
	}
}

func reportGap(b *testing.B, path string, settings refine.Settings) {
	problem := testkit.Must(format.ReadProblem(&pb.ProblemFile{Content: testkit.Must(os.ReadFile(path))})).Problem
	solutionPath := strings.TrimSuffix(path, ".vrp") + ".sol"
	bestKnown := testkit.Must(format.ReadSolution(solutionPath, testkit.Must(os.ReadFile(solutionPath))))
	for b.Loop() {
		search := refine.New(problem, settings)
		for range settings.Steps {
			search.Step(b.Context(), nil)
		}
		search.Close()
		stats := search.Stats()
		if stats.GPUError != nil {
			b.Fatal(stats.GPUError)
		}
		b.ReportMetric(100*(problem.Cost(search.Plan()) / *bestKnown.Cost - 1), "gap-%")
		b.ReportMetric(float64(stats.CPU.Moves+stats.GPU.Moves)/1e6, "Mmoves")
	}
}
