package refine

import (
	"fmt"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/refine/refinetest"
)

// runSteps fails on any plan that the problem's checker rejects. These problems have sectors and a GPU's tasks.
func TestPlansOfRandomFleetsAreFeasible(t *testing.T) {
	for seed := range *mixCount / 25 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := testkit.NewRandom(seed)
			mix, settings := refinetest.RandomFullMix(random), Settings{Steps: 3, Threads: 1 + seed%3}
			if seed%2 == 0 {
				settings.OpenGPU = newHostOpener(1, nil)
			}
			problem, _ := refinetest.RandomProblem(random, []int{25, 25, 220}[random.IntN(3)], mix)
			if seed%10 == 9 {
				metric := cvrp.Metric(random.IntN(2))
				problem = refinetest.RandomLargeProblem(random, maxPopulationStops+300, mix&^refinetest.WithDurationMatrix, metric)
			}
			if err := runSearch(t, problem, settings, shortStepMoves).Stats().GPUError; err != nil {
				t.Error(err)
			}
		})
	}
}

// Each window is one instant, which the only vehicle meets exactly, after arcs that no binary fraction represents.
func TestWindowsThatFitExactlyAreMet(t *testing.T) {
	const stopCount = 60
	spec := cvrp.Spec{Capacity: []float64{1}, Vehicles: 1, Speed: 3, Start: 8 * 3600}
	for node := range stopCount + 1 {
		arrival := spec.Start + float64(node)*(0.1+0.7/3)
		spec.Points = append(spec.Points, cvrp.Point{X: 0.7 * float64(node)})
		spec.Demands, spec.Services = append(spec.Demands, []float64{0}), append(spec.Services, 0.1)
		spec.Windows = append(spec.Windows, []cvrp.Window{{Start: arrival, End: arrival}})
	}
	spec.Windows[0] = nil
	problem := testkit.Must(cvrp.New(spec))
	search := runSearch(t, problem, Settings{Steps: 1, Threads: 1}, shortStepMoves)
	ejector := search.getEjectors()[0]
	ejector.load(search.incumbent.Solution, 1)
	if err := problem.Check(search.Plan()); err != nil || ejector.solution.ViolationCount > 0 {
		t.Errorf("the checker returned %v, and the kernel has %d violations", err, ejector.solution.ViolationCount)
	}
}

func TestFixedCostsAloneStillGiveShortRoutes(t *testing.T) {
	spec := testkit.GenerateProblem(7, 1).Spec()
	spec.Capacity = []float64{1e6}
	spec.Vehicles = 1
	expected := refinetest.ComputeOptimalCost(testkit.Must(cvrp.New(spec)))
	spec.Fleet = []cvrp.Vehicle{{Name: "van", Count: 3, Capacity: spec.Capacity, FixedCost: 50}}
	spec.Capacity, spec.Vehicles, spec.Minimize = nil, 0, cvrp.Money
	problem := testkit.Must(cvrp.New(spec))
	score := problem.Score(runSearch(t, problem, Settings{Steps: 2, Threads: 1}, shortStepMoves).Plan())
	testkit.AssertClose(t, "cost and travel", []float64{score.Cost, score.Travel}, []float64{50, expected}, 1e-9)
}

func TestMemoryDoesNotGrowWithTypesTimesArcs(t *testing.T) {
	measure := func(typeCount int) int64 {
		spec := testkit.GenerateProblem(600, 1).Spec()
		for index := range typeCount {
			spec.Fleet = append(spec.Fleet, cvrp.Vehicle{
				Name: fmt.Sprint(index), Count: 1000 / typeCount, Capacity: spec.Capacity, ShiftEnd: 1e6,
				DistanceCost: float64(1 + index),
			})
		}
		spec.Capacity, spec.Speed, spec.Minimize = nil, 1, cvrp.Money
		problem, settings := testkit.Must(cvrp.New(spec)), Settings{Steps: 1, Threads: 1, Batch: 4}
		estimate, _ := EstimateBytes(problem, settings)
		actual := measurePeakBytes(t, problem, settings, 1)
		assertEstimateBounds(t, "heap", 600, 0, estimate, HeapGrowth*actual)
		return actual
	}
	if one, many := measure(1), measure(1000); many > one+one/4 {
		t.Errorf("1,000 types take %d bytes, and one takes %d", many, one)
	}
}
