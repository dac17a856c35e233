package kernel_test

import (
	"context"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/simt"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/refine"
	"github.com/activeroute/activeroute/refine/internal/instance"
	"github.com/activeroute/activeroute/refine/kernel"
	"github.com/activeroute/activeroute/refine/refinetest"
)

// A fixture is an instance with a feasible solution, which may leave stops unassigned.
type fixture struct {
	instance      kernel.Instance
	params        kernel.Params
	parent        kernel.Individual
	maxRouteCount int32
	meanArcCost   int64
}

func newFixture(problem *cvrp.Problem) *fixture {
	in := instance.New(problem)
	first, params := in.BuildFirstSolution(), refine.SelectParams(problem, in.StopCount)
	in.Quantize(context.Background(), first, params.Instance)
	params.Mix.Removals, params.Mix.Orders = [...]float64{3, 1, 1, 1}, [...]float64{1, 1, 1, 1, 1, 1}
	calibration := refine.Calibrate(params, in, in.RecomputeCosts(first))
	in.Kernel.Features |= kernel.HashedRegions | kernel.Unassigned
	return &fixture{
		instance: in.Kernel, params: calibration.Kernel, parent: first.Flatten(kernel.Individual{}),
		maxRouteCount: int32(min(problem.MaxRouteCount(), len(first.Routes)+8)), meanArcCost: calibration.MeanArcCost,
	}
}

// newMixFixture returns a fixture with a cost table and at least one route.
func newMixFixture(random *rand.Rand, stopCount int, mix refinetest.Mix) *fixture {
	for {
		problem, _ := refinetest.RandomProblem(random, stopCount, mix)
		if f := newFixture(problem); len(f.parent.Routes) > 0 {
			return f
		}
	}
}

// newMetricFixture returns a fixture that is too large for a cost table.
func newMetricFixture(random *rand.Rand, mix refinetest.Mix, metric cvrp.Metric) *fixture {
	return newFixture(refinetest.RandomLargeProblem(random, instance.MaxTableStops+50, mix, metric))
}

// newFleetFixture returns a fixture with a random mix of the features of a fleet.
func newFleetFixture(random *rand.Rand) *fixture {
	return newMixFixture(random, 10+random.IntN(50), refinetest.RandomFullMix(random)|refinetest.WithMixedFleet)
}

// newRandomFixture cycles through the kinds of fixture.
func newRandomFixture(random *rand.Rand, trial int) *fixture {
	switch {
	case trial%40 == 39:
		return newMetricFixture(random, refinetest.RandomMix(random)&^refinetest.WithDurationMatrix, cvrp.Metric(trial/40%2))
	case trial%4 == 0:
		return newFleetFixture(random)
	case trial%4 == 1:
		return newFixture(testkit.Must(cvrp.New(testkit.RandomEdgeCaseSpec(random, 70))))
	default:
		return newMixFixture(random, 10+random.IntN(60), refinetest.RandomMix(random))
	}
}

func getStops(x kernel.Individual, routeIndex int32) []int32 {
	return x.Stops[x.Routes[routeIndex].Start:][:x.Routes[routeIndex].Size]
}

func appendRoute(x *kernel.Individual, vehicle int32, stops []int32) {
	if len(stops) > 0 {
		x.Routes = append(x.Routes, kernel.RouteSpan{Start: int32(len(x.Stops)), Size: int32(len(stops)), Vehicle: vehicle})
		x.Stops = append(x.Stops, stops...)
	}
}

func exportIndividual(s *kernel.Solution) (x kernel.Individual) {
	for route := int32(1); route < s.RouteCount; route++ {
		appendRoute(&x, s.GetVehicle(route), s.CollectStops(route))
	}
	return x
}

func sortStops(x kernel.Individual) []int32 { return slices.Sorted(slices.Values(x.Stops)) }

// evaluate returns an individual's cost, and how many of its routes exceed a limit.
func (f *fixture) evaluate(x kernel.Individual) (cost int64, violatedCount int) {
	for index, span := range x.Routes {
		routeCost, residuals := f.instance.EvaluateRoute(span.Vehicle, getStops(x, int32(index)))
		cost += routeCost
		if slices.Min(residuals) < 0 {
			violatedCount++
		}
	}
	return cost, violatedCount
}

func (f *fixture) isRequired(stop int32) bool {
	return !f.instance.Has(kernel.Prizes) || f.instance.Prizes[stop] == 0
}

func (f *fixture) listRequired(x kernel.Individual) []int32 {
	return slices.DeleteFunc(sortStops(x), func(stop int32) bool { return !f.isRequired(stop) })
}

func (f *fixture) findUnassigned() (stops []int32) {
	assigned := sortStops(f.parent)
	for stop := range f.instance.StopCount {
		if _, isAssigned := slices.BinarySearch(assigned, stop); !isAssigned && f.isRequired(stop) {
			stops = append(stops, stop)
		}
	}
	return stops
}

func (f *fixture) getWholeRegion() kernel.Region {
	region := kernel.Region{Parent: f.parent}
	for index := range int32(len(f.parent.Routes)) {
		region.RouteIndexes = append(region.RouteIndexes, index)
	}
	return region
}

// sampleHashedRegion returns some consecutive routes.
func (f *fixture) sampleHashedRegion(random *rand.Rand) kernel.Region {
	region, stopCount := f.getWholeRegion(), 0
	region.RouteIndexes = region.RouteIndexes[random.IntN(len(region.RouteIndexes)):]
	region.RouteIndexes = region.RouteIndexes[:1+random.IntN(min(20, len(region.RouteIndexes)))]
	for _, index := range region.RouteIndexes {
		stopCount += int(f.parent.Routes[index].Size)
	}
	region.HashBits = int32(bits.Len(uint(stopCount))) // The smallest table, which has the most collisions.
	return region
}

// newBatch returns a batch with no tasks, whose workspace contains garbage.
func (f *fixture) newBatch(workerCount int) kernel.Batch {
	const garbage = 0x5a5a5a5a
	layout := f.instance.NewLayout(1<<bits.Len(uint(f.instance.StopCount)), f.maxRouteCount+1)
	lengths := layout.GetLengths()
	link := kernel.Link{Prev: garbage, Next: garbage, Route: garbage, Node: garbage, InCost: garbage, OutCost: garbage}
	workspace := kernel.Workspace{
		Links:   slices.Repeat([]kernel.Link{link}, workerCount*int(lengths.Links)),
		Routes:  slices.Repeat([]kernel.Route{{ResidualCapacity: garbage, Size: garbage}}, workerCount*int(lengths.Routes)),
		Words32: slices.Repeat([]int32{garbage}, workerCount*int(lengths.Words32)),
		Words64: slices.Repeat([]int64{garbage}, workerCount*int(lengths.Words64)),

		Summaries: slices.Repeat([]kernel.Summary{{Length: garbage, Cost: garbage}}, workerCount*int(lengths.Summaries)),
		Schedules: slices.Repeat([]kernel.Schedule{{Latest: garbage, BusyTime: garbage}}, workerCount*int(lengths.Schedules)),
		Peaks:     slices.Repeat([]kernel.Peak{{Before: garbage, After: garbage}}, workerCount*int(lengths.Peaks)),
	}
	workspace.Divide(layout, workerCount)
	return kernel.Batch{
		Instance: f.instance, Params: f.params, Workspace: workspace, CancelFlag: make([]int32, 1),
		WorkerCount: int32(workerCount), Penalties: slices.Repeat([]kernel.Penalty{f.newPenalty()}, workerCount),
	}
}

func (f *fixture) newPenalty() kernel.Penalty {
	return kernel.Penalty{Weight: 1 + 3*f.meanArcCost/kernel.TypicalExcess, IsAdaptive: true}
}

// newAnnealer loads a region, with all of its stops in the focus.
func (f *fixture) newAnnealer(region kernel.Region, seed uint32) *kernel.Annealer {
	batch, a := f.newBatch(1), &kernel.Annealer{}
	a.Initialize(&batch, 0, simt.NewSharedMemory(kernel.SharedBytes))
	a.Solution.Load(&region)
	a.Solution.MaxUsedRoutes = f.maxRouteCount - int32(len(f.parent.Routes)-len(region.RouteIndexes))
	a.Penalty, a.Random.State = f.newPenalty(), seed
	addToFocus(a, exportIndividual(&a.Solution).Stops)
	return a
}

func addToFocus(a *kernel.Annealer, stops []int32) {
	for _, stop := range stops {
		a.Focus[a.FocusCount] = a.Solution.FindLink(stop)
		a.FocusCount++
	}
}

// sampleDonor returns another feasible solution with the parent's stops.
func (f *fixture) sampleDonor(random *rand.Rand) kernel.Individual {
	a, donor := f.newAnnealer(f.getWholeRegion(), random.Uint32()), f.parent
	a.Penalty = kernel.NewHardPenalty()
	for range 5 {
		a.Anneal(40, f.meanArcCost)
		if a.Solution.ViolationCount == 0 {
			donor = exportIndividual(&a.Solution)
		}
	}
	return donor
}
