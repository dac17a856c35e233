package refine

import (
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/refine/refinetest"
)

// The features that change a search's memory.
const (
	withMaxDistance = 1 << iota
	withMaxDuration
	withVehicleCost
	withOpenRoutes
	withMatrix
	withForbiddenArcs
	withPins
	withDimensions
	withEveryFeature = 2*withDimensions - 1
)

const maxOverestimate = 4

// generateFeatureProblem returns a problem with a mix of features, in which every stop can be served.
func generateFeatureProblem(stopCount, mix int) *cvrp.Problem {
	random, dimensionCount := testkit.NewRandom(mix), 1
	if mix&withDimensions != 0 {
		dimensionCount = cvrp.MaxDimensions
	}
	spec := cvrp.Spec{
		Capacity: slices.Repeat([]float64{10}, dimensionCount), Speed: 1, OpenRoutes: mix&withOpenRoutes != 0,
	}
	for node := range stopCount + 1 {
		spec.Demands = append(spec.Demands, slices.Repeat([]float64{float64(min(node, 1))}, dimensionCount))
		spec.Points = append(spec.Points, cvrp.Point{X: 100 * random.Float64(), Y: 100 * random.Float64()})
	}
	for feature, field := range map[int]*float64{
		withMaxDistance: &spec.MaxDistance, withMaxDuration: &spec.MaxDuration, withVehicleCost: &spec.VehicleCost,
	} {
		if mix&feature != 0 {
			*field = 500
		}
	}
	if mix&withMatrix != 0 {
		for _, from := range spec.Points {
			for _, to := range spec.Points {
				spec.Matrix = append(spec.Matrix, from.DistanceTo(to))
			}
		}
	}
	if mix&withForbiddenArcs != 0 {
		spec.Matrix[len(spec.Matrix)-2] = math.Inf(1)
	}
	problem := testkit.Must(cvrp.New(spec))
	if mix&withPins != 0 {
		return testkit.Must(problem.Replan(cvrp.PlanByID{Routes: [][]string{{"1"}}, Pins: []string{"1"}}))
	}
	return problem
}

func measureLiveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// measurePeakBytes returns the most live memory of a search, after preparation and after each of stepCount steps.
// A generation has its default size, which determines the size of the workers' output.
func measurePeakBytes(t *testing.T, problem *cvrp.Problem, settings Settings, stepCount int) int64 {
	t.Helper()
	baseline := measureLiveBytes()
	search := newShortSearch(problem, settings, shortStepMoves)
	defer search.Close()
	search.params.Schedule.GenerationMoves = defaultParams.Schedule.GenerationMoves
	search.prepare(t.Context())
	peak := measureLiveBytes()
	for range stepCount {
		search.Step(t.Context(), &uniformPolicy{})
		peak = max(peak, measureLiveBytes())
	}
	if err := search.Stats().GPUError; err != nil {
		t.Fatal(err)
	}
	return peak - baseline
}

func assertEstimateBounds(t *testing.T, name string, stopCount, mix int, estimate, actual int64) {
	t.Helper()
	if estimate < actual || estimate > maxOverestimate*(actual+fixedBytes) {
		t.Errorf("%d stops, features %08b: the estimate for the %s is %d bytes, and it needs %d",
			stopCount, mix, name, estimate, actual)
	}
}

func assertEstimateBoundsHeap(t *testing.T, stopCount, mix, stepCount int) {
	t.Helper()
	problem, settings := generateFeatureProblem(stopCount, mix), Settings{Steps: 2, Threads: 2, Batch: 4}
	estimate, _ := EstimateBytes(problem, settings)
	assertEstimateBounds(t, "heap", stopCount, mix, estimate, HeapGrowth*measurePeakBytes(t, problem, settings, stepCount))
}

// With 600 stops, one table is larger than the margin of the rest of the estimate. Dimensions have no table.
func TestEstimateBoundsTheTablesOfEveryFeatureMix(t *testing.T) {
	for mix := range withDimensions {
		if mix&withForbiddenArcs == 0 || mix&withMatrix != 0 {
			assertEstimateBoundsHeap(t, 600, mix, 0)
		}
	}
}

func TestEstimateBoundsARunningSearch(t *testing.T) {
	for _, stopCount := range []int{100, maxPopulationStops + 2} { // With a population, and without tables.
		for _, mix := range []int{0, withEveryFeature, withEveryFeature &^ (withMatrix | withForbiddenArcs)} {
			assertEstimateBoundsHeap(t, stopCount, mix, 2)
		}
	}
	assertEstimateBoundsHeap(t, maxPopulationStops, withMaxDistance|withMaxDuration, 0)
	assertEstimateBoundsHeap(t, 20_000, 0, 1)
}

// runRequiredTasks skips every task except for those that the search verifies.
func runRequiredTasks(l launch) error {
	l.Params.WorkBudget = 0
	return refinetest.RunGoKernel(l)
}

func TestEstimateBoundsTheMemoryOfASearchWithAGPU(t *testing.T) {
	for _, c := range []struct{ stopCount, mix int }{
		{50, 0}, {50, withEveryFeature &^ withPins}, {maxPopulationStops + 1, 0},
	} {
		var device *refinetest.HostDevice
		open := newHostOpener(maxGPUWorkerCount, func(opened *refinetest.HostDevice) {
			device, opened.RunLaunch = opened, runRequiredTasks
		})
		problem := generateFeatureProblem(c.stopCount, c.mix)
		settings := Settings{Steps: 2, Threads: 1, Batch: 4, OpenGPU: open}
		hostEstimate, gpuEstimate := EstimateBytes(problem, settings)
		totalBytes, gpuBytes := measurePeakBytes(t, problem, settings, 2), int64(device.PeakBytes())
		<-device.Closed()
		assertEstimateBounds(t, "GPU", c.stopCount, c.mix, gpuEstimate, gpuBytes)
		// The measurement is between batches, when the host has released their tasks and results.
		if hostBytes := HeapGrowth * (totalBytes - gpuBytes); hostEstimate < hostBytes {
			t.Errorf("%+v: the estimate for the heap is %d bytes, and it needs %d", c, hostEstimate, hostBytes)
		}
	}
}

func TestGPUWorkerMemoryFollowsItsRegion(t *testing.T) {
	const stopCount, maxLinkCount = 100_000, 5000
	linkCount := 0
	open := newHostOpener(4, func(device *refinetest.HostDevice) {
		device.RunLaunch = func(l launch) error {
			linkCount = max(linkCount, len(l.Params.Workspace.Links)/l.TaskCount)
			return refinetest.RunGoKernel(l)
		}
	})
	settings := Settings{Steps: 1, Threads: 1, OpenGPU: open}
	stats := runSearch(t, testkit.GenerateProblem(stopCount, 1), settings, shortStepMoves).Stats()
	if stats.GPU.Moves == 0 || linkCount > maxLinkCount {
		t.Errorf("a worker has %d links, expected at most %d, with %+v", linkCount, maxLinkCount, stats)
	}
}
