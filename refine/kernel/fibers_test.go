//go:build fibers

package kernel_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/simt"
	"github.com/activeroute/activeroute/internal/simt/emulator"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/refine/kernel"
	"github.com/activeroute/activeroute/refine/refinetest"
)

type compiledKernel = emulator.Kernel[kernel.Batch]

func compileProgram(t *testing.T, program simt.Program) *compiledKernel {
	t.Helper()
	compiled, err := emulator.Compile[kernel.Batch](program, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

// sampleShortBatch returns one task of each kind, of about moveCount moves. A move on fibers takes milliseconds.
func (f *fixture) sampleShortBatch(seed int, moveCount int32) kernel.Batch {
	batch := f.sampleBatch(seed, 2, moveCount)
	batch.Tasks = batch.Tasks[:3]
	batch.Params.Penalty.WindowMoves, batch.Params.Penalty.TargetFeasibleMoves = 2, 1
	if moveCount < kernel.StageCount { // Each task has only its first stage.
		batch.Params.MaxCrossoverMoves = moveCount * kernel.StageCount
		for i := range batch.Tasks {
			if task := &batch.Tasks[i]; task.Kind != kernel.SectorTask {
				task.MoveCount, task.CutoffCost, task.MaxDraws = moveCount*kernel.StageCount, -kernel.InfiniteCost, 1
			}
		}
	}
	return batch
}

// compareWithGo returns an error unless tasks of each kind give identical results on the fibers and in Go.
func compareWithGo(compiled *compiledKernel, f *fixture, seed int, moveCount int32) error {
	actual, expected := f.sampleShortBatch(seed, moveCount), f.sampleShortBatch(seed, moveCount)
	newLaunch(expected).Run(kernel.RunWorker)
	switch err := compiled.Run(newLaunch(actual)); {
	case err != nil:
		return err
	case !slices.Equal(actual.Results, expected.Results):
		return fmt.Errorf("the results are %+v in C++, and %+v in Go", actual.Results, expected.Results)
	case !slices.Equal(actual.Penalties, expected.Penalties):
		return fmt.Errorf("the penalties are %+v in C++, and %+v in Go", actual.Penalties, expected.Penalties)
	case !slices.Equal(actual.Output, expected.Output):
		return errors.New("the outputs differ")
	}
	return nil
}

func newPlainFixture(stopCount int) *fixture {
	f := newFixture(testkit.GenerateProblem(stopCount, 1))
	f.instance.Features = kernel.CostTable
	return f
}

func TestFibersMatchGoForEveryFeatureMix(t *testing.T) {
	t.Parallel()
	compiled, random := compileProgram(t, kernel.UnspecializedProgram), testkit.NewRandom(1)
	assertMatch := func(name string, f *fixture, moveCount int32) {
		t.Helper()
		if err := compareWithGo(compiled, f, random.Int(), moveCount); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
	}
	for mix := range refinetest.MixCount {
		if !testing.Short() || random.IntN(8) == 0 {
			assertMatch(fmt.Sprintf("mix %09b", mix), newMixFixture(random, 5+random.IntN(35), mix), 3)
		}
	}
	for trial := range 24 {
		assertMatch(fmt.Sprint("fleet ", trial), newFleetFixture(random), 16)
	}
	everyFeature := (refinetest.MixCount - 1) &^ refinetest.WithDurationMatrix
	for _, metric := range []cvrp.Metric{cvrp.Euclidean, cvrp.GreatCircle} {
		for _, mix := range []refinetest.Mix{0, everyFeature} {
			assertMatch(fmt.Sprintf("metric %d, mix %09b", metric, mix), newMetricFixture(random, mix, metric), 16)
		}
	}
}

func TestFibersMatchGoWithThePlainSpecializedKernel(t *testing.T) {
	t.Parallel()
	compiled := compileProgram(t, kernel.NewProgram(kernel.CostTable))
	for _, stopCount := range []int{1, 2, 33, 300} {
		if err := compareWithGo(compiled, newPlainFixture(stopCount), stopCount, 64); err != nil {
			t.Errorf("%d stops: %v", stopCount, err)
		}
	}
}

func TestFibersDetectADroppedBarrier(t *testing.T) {
	t.Parallel()
	program := kernel.NewProgram(kernel.CostTable)
	program.Source = strings.ReplaceAll(program.Source, "simt::barrier();", "")
	if compareWithGo(compileProgram(t, program), newPlainFixture(100), 1, 64) == nil {
		t.Error("a kernel with no barriers in its lane loops matches Go")
	}
}
