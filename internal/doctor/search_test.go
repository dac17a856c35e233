package doctor

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/refine"
	"github.com/activeroute/activeroute/refine/kernel"
)

func TestKernelVariantsCoverEveryFeatureMix(t *testing.T) {
	var expected, actual []kernel.Features
	for _, base := range []kernel.Features{
		kernel.CostTable, kernel.HashedRegions, kernel.CostTable | kernel.HashedRegions,
	} {
		expected = append(expected, base, base|kernel.Resources)
	}
	const windows = kernel.Fleet | kernel.Windows
	expected = append(expected, kernel.HashedRegions|windows,
		kernel.CostTable|kernel.Resources|windows|kernel.Durations|kernel.Pickups|kernel.Prizes)
	for _, variant := range kernelVariants {
		actual = append(actual, refine.SelectGPUFeatures(testkit.Must(variant.generateProblem())))
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("got features %v, expected %v", actual, expected)
	}
}

func TestKernelCheckFailsWithoutGPUMovesOrAfterAFallback(t *testing.T) {
	_, err := doctor{threadCount: 1}.checkKernelVariant(t.Context(), kernelVariants[1])
	if err == nil || !strings.Contains(err.Error(), "no move") {
		t.Errorf("a search on the CPU returned %v", err)
	}
	var result activesearch.Result
	result.DeviceWork.GPU.Moves = 1
	result.Run.Fallbacks.SearchKernel = "results differ"
	if err := checkGPUWork(result); err == nil || err.Error() != "results differ" {
		t.Errorf("a fallback returned %v", err)
	}
}

func TestSearchComparisonReportsCostsAndRates(t *testing.T) {
	var withGPU, withoutGPU activesearch.Result
	withGPU.Run = activesearch.Run{Threads: 4, TimeLimit: 2 * time.Second}
	withGPU.Cost, withGPU.Elapsed = 990, 2*time.Second
	withGPU.DeviceWork.CPU = refine.DeviceStats{Moves: 3e6, Improvements: 1}
	withGPU.DeviceWork.GPU = refine.DeviceStats{Moves: 100e6, Improvements: 9}
	withoutGPU.Cost, withoutGPU.Elapsed, withoutGPU.DeviceWork.CPU.Moves = 1000, 2*time.Second, 4e6
	const expected = "cost 990 with and 1000 without (-1.000%) in 2s; million moves a second: GPU 50.0, " +
		"4 threads 1.5 beside it and 2.0 alone; the GPU made 9 of 10 improvements"
	if actual := formatSearchComparison(withGPU, withoutGPU); actual != expected {
		t.Errorf("got %q", actual)
	}
}
