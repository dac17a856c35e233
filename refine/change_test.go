package refine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/refine/internal/instance"
	"github.com/activeroute/activeroute/refine/kernel"
)

func newQuantizedInstance(stopCount int) *instance.Instance {
	in := instance.New(testkit.GenerateProblem(stopCount, 1))
	in.Quantize(context.Background(), in.BuildFirstSolution(), defaultParams.Instance)
	return in
}

func newTestIndividual(in *instance.Instance, stopsByRoute ...[]int32) *individual {
	var routes []instance.Route
	for _, stops := range stopsByRoute {
		routes = append(routes, in.NewRoute(0, stops))
	}
	return newIndividual(in, instance.NewSolution(routes), true)
}

func newTestChange(in *instance.Instance, parent *individual, removed []int, added ...[]int32) *change {
	c := &change{}
	for _, index := range removed {
		c.remove(parent.Routes[index])
	}
	for _, stops := range added {
		c.add(in.NewRoute(0, stops))
	}
	return c
}

// formatRoutes does not depend on the order of the routes.
func formatRoutes(routes []instance.Route) string {
	var stopsByRoute [][]int32
	for _, route := range routes {
		stopsByRoute = append(stopsByRoute, route.Stops)
	}
	slices.SortFunc(stopsByRoute, slices.Compare)
	return fmt.Sprint(stopsByRoute)
}

func TestDecodeChangeReadsReplacedNewAndEmptiedRoutes(t *testing.T) {
	in := newQuantizedInstance(6)
	parent := newTestIndividual(in, []int32{0, 1}, []int32{2, 3}, []int32{4, 5})
	c := decodeChange(in, parent, []int32{0, 0, 3, 1, 0, 4, 2, 0, 0, kernel.None, 0, 1, 5})
	offspring, _ := mergeChanges(in, parent, []*change{c})
	routes, expectedCost := formatRoutes(offspring.Routes), parent.Cost+c.costDelta
	if routes != "[[1 0 4] [2 3] [5]]" || offspring.Cost != expectedCost {
		t.Errorf("the offspring is %s and costs %d, expected %d", routes, offspring.Cost, expectedCost)
	}
}

func TestDecomposeFindsTheConnectedComponents(t *testing.T) {
	in := newQuantizedInstance(12)
	parent := newTestIndividual(in, slices.Collect(slices.Chunk([]int32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, 2))...)
	whole := newTestChange(in, parent, []int{0, 1, 2, 3, 4},
		[]int32{0, 4}, []int32{5, 8, 9}, []int32{1}, []int32{3, 2}, []int32{6}, []int32{7})
	var actual []string
	for _, part := range whole.decompose(in, parent) {
		actual = append(actual, formatRoutes(part.removed)+" to "+formatRoutes(part.added))
	}
	expected := []string{"[[0 1] [4 5] [8 9]] to [[0 4] [1] [5 8 9]]", "[[2 3]] to [[3 2]]", "[[6 7]] to [[6] [7]]"}
	if !slices.Equal(slices.Sorted(slices.Values(actual)), expected) {
		t.Errorf("the parts are %q, expected %q", actual, expected)
	}
}

func sampleRoutes(random *rand.Rand, stops []int32) [][]int32 {
	stops = slices.Clone(stops)
	random.Shuffle(len(stops), func(i, j int) { stops[i], stops[j] = stops[j], stops[i] })
	return slices.Collect(slices.Chunk(stops, 1+random.IntN(3)))
}

func listStops(in *instance.Instance) []int32 {
	return in.BuildFirstSolution().Flatten(kernel.Individual{}).Stops
}

func TestAnySubsetOfTheIndependentPartsKeepsEveryStop(t *testing.T) {
	in, random := newQuantizedInstance(20), testkit.NewRandom(1)
	for trial := range 200 {
		parent := newTestIndividual(in, sampleRoutes(random, listStops(in))...)
		whole := newTestChange(in, parent, random.Perm(len(parent.Routes)), sampleRoutes(random, listStops(in))...)
		parts, expectedCost := whole.decompose(in, parent), parent.Cost
		parts = slices.DeleteFunc(parts, func(*change) bool { return random.IntN(2) == 0 })
		for _, part := range parts {
			expectedCost += part.costDelta
		}
		offspring, appliedCount := mergeChanges(in, parent, parts)
		isComplete := offspring.CountStops() == 20 && !slices.Contains(in.IndexRoutes(offspring), kernel.None)
		if !isComplete || appliedCount != len(parts) || offspring.Cost != expectedCost {
			t.Fatalf("trial %d: %d of %d parts give %s", trial, appliedCount, len(parts), formatRoutes(offspring.Routes))
		}
	}
}

func TestMergeChangesPrefersTheBestAndSkipsConflicts(t *testing.T) {
	in := newQuantizedInstance(6)
	parent := newTestIndividual(in, []int32{0, 1}, []int32{2, 3}, []int32{4, 5})
	best := newTestChange(in, parent, []int{0, 1}, []int32{0, 2}, []int32{1, 3})
	conflicting := newTestChange(in, parent, []int{1, 2}, []int32{2, 4}, []int32{3, 5})
	opening := newTestChange(in, parent, []int{2}, []int32{4}, []int32{5})
	best.costDelta, conflicting.costDelta, opening.costDelta = -3, -2, -1
	for maxRouteCount, expected := range map[int32]string{3: "[[0 2] [1 3] [4 5]]", 4: "[[0 2] [1 3] [4] [5]]"} {
		in.Kernel.Vehicles[0].Count = maxRouteCount
		offspring, _ := mergeChanges(in, parent, []*change{opening, conflicting, best})
		if actual := formatRoutes(offspring.Routes); actual != expected {
			t.Errorf("with %d vehicles the offspring is %s, expected %s", maxRouteCount, actual, expected)
		}
	}
	in.Kernel.Vehicles[0].Count = 4
	// A late result applies to a successor if its routes are still there.
	successor, _ := mergeChanges(in, parent, []*change{best})
	offspring, appliedCount := mergeChanges(in, newIndividual(in, successor, true), []*change{conflicting, opening})
	if actual := formatRoutes(offspring.Routes); actual != "[[0 2] [1 3] [4] [5]]" || appliedCount != 1 {
		t.Errorf("%d late changes give %s", appliedCount, actual)
	}
}

func TestMergeChangesServesAnOptionalStopOnce(t *testing.T) {
	spec := testkit.GenerateProblem(5, 1).Spec()
	spec.Prizes = []float64{0, 1, 1, 1, 1, 1}
	in := instance.New(testkit.Must(cvrp.New(spec)))
	parent := newTestIndividual(in, []int32{0, 1}, []int32{2, 3})
	first, second := newTestChange(in, parent, []int{0}, []int32{0, 4}), newTestChange(in, parent, []int{1}, []int32{4})
	offspring, appliedCount := mergeChanges(in, parent, []*change{first, second})
	if actual := formatRoutes(offspring.Routes); actual != "[[0 4] [2 3]]" || appliedCount != 1 {
		t.Errorf("%d changes give %s", appliedCount, actual)
	}
}

func TestSectorsPartitionTheRoutes(t *testing.T) {
	in, random := newQuantizedInstance(60), testkit.NewRandom(1)
	parent := newIndividual(in, in.BuildFirstSolution(), true)
	for sectorCount := 2; sectorCount < 30; sectorCount++ {
		var indexes []int32
		tasks, stopCount := decomposeBySector(in, parent, sectorCount, random.Float64()), 0
		for _, sector := range tasks {
			indexes, stopCount = append(indexes, sector.routeIndexes...), stopCount+sector.stopCount
		}
		slices.Sort(indexes)
		if len(slices.Compact(indexes)) != len(parent.Routes) || stopCount != 60 || tasks[0].stopCount == 0 {
			t.Errorf("%d sectors have %d stops, in the routes %v", sectorCount, stopCount, indexes)
		}
	}
}
