package main

import (
	"log"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/activeroute/activeroute/cvrp"
)

// generateProblem returns a problem in the style of set X. A third have windows, and a sixth a mixed fleet.
func generateProblem(random *rand.Rand) *cvrp.Problem {
	config := cvrp.GeneratorConfig{
		StopCount: 150 + random.IntN(300), Seed: random.Uint64(), RouteSize: 3.5 * math.Pow(7, random.Float64()),
		ClusterCount: random.IntN(2) * (3 + random.IntN(6)), UniformFraction: float64(random.IntN(2)) / 2,
		DepotPosition: cvrp.DepotPositions[random.IntN(len(cvrp.DepotPositions))],
		DemandPattern: cvrp.DemandPatterns[random.IntN(len(cvrp.DemandPatterns))],
	}
	problem, err := cvrp.Generate(config)
	if err != nil {
		log.Fatal(err)
	}
	spec := problem.Spec()
	switch random.IntN(6) {
	case 0, 1:
		addWindows(&spec, config.RouteSize, random)
	case 2:
		addFleet(&spec, random)
	}
	if problem, err = cvrp.New(spec); err != nil {
		log.Fatal(err)
	}
	return problem
}

// addWindows gives every stop a window that a vehicle can reach, in a day that limits about half of the routes.
func addWindows(spec *cvrp.Spec, routeSize float64, random *rand.Rand) {
	const service, maxTravel = 30, 1500
	horizon, width := 150*routeSize, 0.05+0.4*random.Float64()
	spec.Speed = 1
	spec.Services, spec.Windows = make([]float64, len(spec.Points)), make([][]cvrp.Window, len(spec.Points))
	for stop := 1; stop < len(spec.Points); stop++ {
		start := maxTravel + horizon*random.Float64()
		spec.Services[stop], spec.Windows[stop] = service, []cvrp.Window{{Start: start, End: start + width*horizon}}
	}
}

// addFleet replaces the vehicles with three types, the larger of which cost more.
func addFleet(spec *cvrp.Spec, random *rand.Rand) {
	fixedCost := 500 * random.Float64()
	for index, size := range []float64{1, 1.4, 2} {
		spec.Fleet = append(spec.Fleet, cvrp.Vehicle{
			Name: strconv.Itoa(index), Count: len(spec.Points) / 3, Capacity: []float64{math.Round(size * spec.Capacity[0])},
			FixedCost: fixedCost * size, DistanceCost: math.Pow(size, 0.9),
		})
	}
	spec.Capacity, spec.Minimize = nil, cvrp.Money
}
