//go:build e2e

package e2e

import (
	"encoding/csv"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/activeroute/activeroute/internal/osrm/osrmtest"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/internal/wire"
)

var (
	sweepOutputPath = flag.String("sweep", "", "measure every user-facing operation, and write this CSV file")
	sweepFilter     = flag.String("only", "", `a regular expression that a row's "work,shape,stops,interface" must match`)
)

// sweepMemoryLimitMiB skips searches with a larger memory estimate, so that the sweep takes only minutes.
const sweepMemoryLimitMiB = 1200

// sweepSearches lists each search as "METHOD ITERATIONS [POLICY]".
var sweepSearches = []string{
	"hybrid 1", "refine 1", "classic 2", "efficient 2", "sample 2", "greedy 1", "beam 1",
	"classic 1 nazari", "greedy 1 nazari", "beam 1 nazari", "classic 1 pointer",
}

type sweep struct {
	*testing.T
	writer    *csv.Writer
	previous  map[string]measurement // the measurements at stopCount/10
	shape     string
	stopCount int
}

func TestSweep(t *testing.T) {
	if *sweepOutputPath == "" {
		t.Skip("run by `make sweep`")
	}
	output := testkit.Must(os.Create(*sweepOutputPath))
	defer output.Close()
	s := &sweep{T: t, writer: csv.NewWriter(output), previous: map[string]measurement{}}
	must(s.writer.Write([]string{
		"work", "shape", "stops", "interface", "first_plan_ms", "total_ms", "cpu_ms", "peak_mib",
		"first_plan_growth", "total_growth", "cpu_growth", "peak_growth",
	}))
	seed := rand.Uint64()
	t.Log("seed", seed)
	for _, s.stopCount = range []int{20, 200, 2000, 20_000} {
		for _, s.shape = range shapes {
			t.Run(fmt.Sprint(s.shape, s.stopCount), func(t *testing.T) {
				s.T = t
				s.measureProblem(seed)
			})
		}
		for _, shape := range featureShapes {
			t.Run(fmt.Sprint(shape.name, s.stopCount), func(t *testing.T) {
				s.T, s.shape = t, shape.name
				s.measureFeature(shape, int(seed))
			})
		}
	}
	s.T = t
	s.shape = "generated"
	for _, s.stopCount = range []int{20, 200, 2000, 20_000} {
		s.measureCommands()
	}
}

func (s *sweep) measureProblem(seed uint64) {
	problem := generateProblem(s.shape, s.stopCount, seed)
	if problem == nil {
		return
	}
	directory := s.TempDir()
	n := startNode(s, "--max-memory", strconv.Itoa(sweepMemoryLimitMiB))
	inputPaths := writeInputs(directory, problem)
	spec := problem.Spec()
	base := workload{InputPaths: inputPaths["VRPLIB"], Capacity: spec.Capacity[0], VehicleCount: int32(spec.Vehicles)}
	for _, search := range sweepSearches {
		w := base
		_, _ = fmt.Sscan(search, &w.Method, &w.Iterations, &w.Policy) // The policy is optional.
		if s.shouldMeasure(w) {
			s.measureAllInterfaces(n, strings.TrimSpace(w.Method+" "+w.Policy), w)
		}
	}
	planExtensions := map[string]string{"VRPLIB": ".sol", "CSV": ".csv", "JSON": ".json", "OSRM": ".csv"}
	for _, formatName := range []string{"VRPLIB", "CSV", "JSON", "OSRM"} {
		w := base
		w.InputPaths = inputPaths[formatName]
		w.PlanPath = filepath.Join(directory, formatName+planExtensions[formatName])
		if w.InputPaths == nil || s.shape != shapes[0] && spec.Matrix == nil {
			continue
		}
		s.writeFirstPlan(w)
		s.measureAllInterfaces(n, "check "+formatName, w)
	}
	if s.shape != shapes[0] {
		return
	}
	base.PlanPath = filepath.Join(directory, "VRPLIB.sol")
	for _, base.ExportExtension = range []string{".sol", ".csv", ".json", ".geojson", ".svg"} {
		s.measureAllInterfaces(n, "write "+base.ExportExtension, base)
	}
}

func (s *sweep) measureFeature(shape featureShape, seed int) {
	directory := s.TempDir()
	stops := shape.generateStops(s.stopCount, seed)
	base := shape.writeInputs(directory, stops)
	if shape.name == "roads" {
		base.OSRMURL = osrmtest.Start(s, osrmtest.Config{}).URL
	}
	n := startNode(s, "--max-memory", strconv.Itoa(sweepMemoryLimitMiB), "--osrm="+base.OSRMURL)
	solve, check := base, base
	solve.Method, solve.Iterations = "refine", 1
	s.measureAllInterfaces(n, "refine", solve)
	if base.OSRMURL != "" {
		return
	}
	check.PlanPath = filepath.Join(directory, "plan.csv")
	s.writeFirstPlan(check)
	s.measureAllInterfaces(n, "check CSV", check)
	switch shape.name {
	case "windows":
		final, replan := solve, solve
		final.IsFinalOnly, replan.InitialPath = true, writePinnedPlan(directory, check.PlanPath)
		s.measureAllInterfaces(n, "refine final-only", final)
		s.measureAllInterfaces(n, "re-plan", replan)
	case "attributes":
		export := check
		for _, export.ExportExtension = range []string{".csv", ".xlsx"} {
			s.measureAllInterfaces(n, "write "+export.ExportExtension, export)
		}
		base.IsPreview = true
		s.measureAllInterfaces(n, "preview CSV", base)
		base.InputPaths = []string{writeWorkbook(directory, stops)}
		s.measureAllInterfaces(n, "preview .xlsx", base)
		check.InputPaths = base.InputPaths
		s.measureAllInterfaces(n, "check .xlsx", check)
	}
}

// writeFirstPlan writes the first plan of w's problem to w.PlanPath.
func (s *sweep) writeFirstPlan(w workload) {
	arguments := []string{"solve", "--method", "refine", "--time-limit", "1ns", "--output", w.PlanPath}
	testkit.Must(measureCommand(s.Context(), append(arguments, w.buildArguments()...)...))
}

// shouldMeasure skips slow, redundant cases: for a decoding policy, the shape changes only the step count.
func (s *sweep) shouldMeasure(w workload) bool {
	if s.shape == shapes[0] {
		return w.Policy == "" || s.stopCount < 2000
	}
	return !w.isDecodingMethod() || w.Policy == "" && s.stopCount < 200
}

// measureAllInterfaces skips the CLI for a preview, which it lacks. It uses only the Go API for a slow decoding method,
// and for a shape that the interfaces carry as they do the first.
func (s *sweep) measureAllInterfaces(n *node, workloadName string, w workload) {
	isAccepted := s.measure(workloadName, "Go", func() (measurement, error) { return measureGoAPI(s.Context(), w) })
	if !isAccepted || w.isDecodingMethod() && s.stopCount >= 200 || slices.Contains(routeShapes, s.shape) {
		return
	}
	if !w.IsPreview {
		s.measure(workloadName, "CLI", func() (measurement, error) { return measureCLI(s.Context(), w) })
	}
	s.measure(workloadName, "gRPC", func() (measurement, error) { return n.measureGRPC(s, w) })
	s.measure(workloadName, "HTTP", func() (measurement, error) { return n.measureHTTP(s, w) })
}

// measureCommands measures the operations that only the CLI has.
func (s *sweep) measureCommands() {
	directory := s.TempDir()
	n := startNode(s, "--workers", "0")
	replacer := strings.NewReplacer("STOPS", strconv.Itoa(s.stopCount), "DIR", directory)
	for _, command := range []struct {
		maxStopCount int
		template     string
	}{
		{maxStopCount: 20_000, template: "generate --stops STOPS --output DIR/a.vrp"},
		{maxStopCount: 20_000, template: "jobs submit DIR/a.vrp --server " + n.address},
		{maxStopCount: 20_000, template: "jobs list --server " + n.address},
		{maxStopCount: 200, template: "train --stops STOPS --capacity 50 --problems 4 --tours 8 --steps 2 --threads 1 " +
			"--output DIR/a.safetensors"},
		{maxStopCount: 200, template: "evaluate --stops STOPS --capacity 50 --problems 16 --threads 1"},
		{maxStopCount: 20, template: "simulate --days 100"},
		{maxStopCount: 20, template: "health --server " + n.address},
		{maxStopCount: 20, template: "doctor --threads 1"},
		{maxStopCount: 20, template: "setup"},
	} {
		if s.stopCount > command.maxStopCount {
			continue
		}
		name := regexp.MustCompile(`^(jobs )?\w+`).FindString(command.template)
		arguments := strings.Fields(replacer.Replace(command.template))
		s.measure(name, "CLI", func() (measurement, error) { return measureCommand(s.Context(), arguments...) })
	}
}

// measure records the fastest of up to three calls. It returns false if the workload is rejected or fails.
func (s *sweep) measure(workloadName, interfaceName string, call func() (measurement, error)) bool {
	row := []string{workloadName, s.shape, strconv.Itoa(s.stopCount), interfaceName}
	if !regexp.MustCompile(*sweepFilter).MatchString(strings.Join(row, ",")) {
		return true
	}
	var best measurement
	elapsedMillis := 0.0
	for attempt := 0; attempt < 3 && elapsedMillis < 150; attempt++ {
		current, err := call()
		if wire.ToStatus(err).Code() == codes.InvalidArgument && interfaceName == "Go" {
			s.Logf("%v is refused: %.200v", row, err)
			return false
		} else if err != nil {
			s.Errorf("%v: %v", row, err)
			return false
		}
		elapsedMillis += current.TotalMillis
		if attempt == 0 || current.TotalMillis < best.TotalMillis {
			best = current
		}
	}
	if regexp.MustCompile(`^(check|write|preview)`).MatchString(workloadName) || s.shape == "generated" {
		best.FirstPlanMillis = 0
	}
	key := workloadName + s.shape + interfaceName
	previous := s.previous[key]
	s.previous[key] = best
	for _, value := range []float64{
		best.FirstPlanMillis, best.TotalMillis, best.CPUMillis, best.PeakMiB,
		computeGrowthRatio(best.FirstPlanMillis, previous.FirstPlanMillis),
		computeGrowthRatio(best.TotalMillis, previous.TotalMillis),
		computeGrowthRatio(best.CPUMillis, previous.CPUMillis),
		computeGrowthRatio(best.PeakMiB, previous.PeakMiB),
	} {
		row = append(row, strings.TrimPrefix(strconv.FormatFloat(value, 'f', 2, 64), "0.00"))
	}
	must(s.writer.WriteAll([][]string{row}))
	return true
}

func computeGrowthRatio(current, previous float64) float64 {
	if previous == 0 {
		return 0
	}
	return current / previous
}
