package refine

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/refine/refinetest"
)

// searchUntilServed returns the plan once at most unassignedCount stops are unassigned, or the budget is spent.
func searchUntilServed(t *testing.T, problem *cvrp.Problem, unassignedCount int) cvrp.Plan {
	t.Helper()
	const maxStepCount = 180
	search := newShortSearch(problem, Settings{Steps: maxStepCount, Threads: 1, Seed: 1}, 5000)
	for step := 0; step < maxStepCount && len(problem.LeftOut(search.Plan())) > unassignedCount; step++ {
		search.Step(t.Context(), nil)
	}
	if violations := problem.Violations(search.Plan()); violations != nil {
		t.Fatal(violations)
	}
	return search.Plan()
}

func TestPlantedSparseProblemsAreServedCompletely(t *testing.T) {
	for _, config := range []refinetest.PlantedConfig{
		{StopCount: 20, RouteSize: 5, ExtraDegree: 2},
		{StopCount: 21, RouteSize: 21},
		{StopCount: 40, RouteSize: 6, ExtraDegree: 2, SpareCapacity: 1},
		{StopCount: 60, RouteSize: 10, ExtraDegree: 1},
		{StopCount: 100, RouteSize: 20, ExtraDegree: 2, SpareCapacity: 4},
		{StopCount: 100, RouteSize: 100, ExtraDegree: 2},
		{StopCount: 200, RouteSize: 10, ExtraDegree: 8, SpareCapacity: 2},
		{StopCount: 300, RouteSize: 10, ExtraDegree: 1, SpareCapacity: 2},
		{StopCount: 300, RouteSize: 300},
	} {
		for seed := range 3 {
			t.Run(fmt.Sprint(config, seed), func(t *testing.T) {
				t.Parallel()
				spec, _ := refinetest.GeneratePlantedSpec(testkit.NewRandom(seed), config)
				problem := testkit.Must(cvrp.New(spec))
				if unassigned := problem.LeftOut(searchUntilServed(t, problem, 0)); unassigned != nil {
					t.Errorf("%d stops are unassigned", len(unassigned))
				}
			})
		}
	}
}

func TestPlantedSparseProblemsAreServedUnderEachRule(t *testing.T) {
	config := refinetest.PlantedConfig{StopCount: 48, RouteSize: 8, ExtraDegree: 2, SpareCapacity: 1}
	spec, tour := refinetest.GeneratePlantedSpec(testkit.NewRandom(1), config)
	unlimited, maxDistance := testkit.Must(cvrp.New(spec)), 0.0
	planted := unlimited.PlanFromTour(tour)
	for _, route := range planted {
		maxDistance = max(maxDistance, unlimited.Trip(route).Distance)
	}
	withRule := func(addRule func(*cvrp.Spec)) *cvrp.Problem {
		changed := spec
		addRule(&changed)
		return testkit.Must(cvrp.New(changed))
	}
	// The path search does not run with pins, and the moves alone need more arcs.
	config.ExtraDegree = 5
	denseSpec, denseTour := refinetest.GeneratePlantedSpec(testkit.NewRandom(1), config)
	dense := testkit.Must(cvrp.New(denseSpec))
	pinned := dense.PlanByID(dense.PlanFromTour(denseTour)[:1])
	pinned.Pins = pinned.Routes[0][config.RouteSize-1:]
	for name, problem := range map[string]*cvrp.Problem{
		"fleet":        withRule(func(s *cvrp.Spec) { s.Vehicles = len(planted) }),
		"distance":     withRule(func(s *cvrp.Spec) { s.MaxDistance = maxDistance }),
		"duration":     withRule(func(s *cvrp.Spec) { s.MaxDuration, s.Speed = maxDistance, 1 }),
		"vehicle cost": withRule(func(s *cvrp.Spec) { s.VehicleCost = 1e4 }),
		"open routes":  withRule(func(s *cvrp.Spec) { s.OpenRoutes = true }),
		"splits":       withRule(func(s *cvrp.Spec) { s.SplitDelivery = true }),
		"pins":         testkit.Must(dense.Replan(pinned)),
	} {
		if unassigned := problem.LeftOut(searchUntilServed(t, problem, 0)); unassigned != nil {
			t.Errorf("%s: %d stops are unassigned", name, len(unassigned))
		}
	}
}

// Both stops of a pair have the same predecessor and successor on a one-way ring, so one must be unassigned.
func TestRingWithAlternativeStopsServesOneOfEachPair(t *testing.T) {
	const ringSize, pairCount = 40, 4
	const nodeCount = ringSize + pairCount
	spec := cvrp.Spec{
		Capacity: []float64{nodeCount},
		Demands:  append([][]float64{{0}}, slices.Repeat([][]float64{{1}}, nodeCount-1)...),
		Matrix:   slices.Repeat([]float64{math.Inf(1)}, nodeCount*nodeCount),
	}
	for node := range ringSize {
		spec.Matrix[node*nodeCount+(node+1)%ringSize] = 1
	}
	for pair := range pairCount {
		before, alternative := 5+8*pair, ringSize+pair
		spec.Matrix[before*nodeCount+alternative], spec.Matrix[alternative*nodeCount+before+2] = 1, 1
	}
	problem := testkit.Must(cvrp.New(spec))
	if unassigned := problem.LeftOut(searchUntilServed(t, problem, pairCount)); len(unassigned) != pairCount {
		t.Errorf("the unassigned stops are %v, expected %d", unassigned, pairCount)
	}
}
