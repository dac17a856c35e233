// Package refinetest provides random problems, an exhaustive solver and a simulated GPU for tests of the search.
// It does not import package refine, whose own tests use it.
package refinetest

import (
	"math"
	"math/rand/v2"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
)

// A Mix is a set of problem features.
type Mix int

// The features of identical vehicles. Every value below MixCount is a Mix of them.
const (
	WithFleetLimit Mix = 1 << iota
	WithSecondDimension
	WithMaxDistance
	WithMaxDuration
	WithVehicleCost
	WithOpenRoutes
	WithPriorities
	WithDurationMatrix // with forbidden arcs
	WithPins           // only in a problem, not in a spec
	MixCount
)

// RandomMix returns a uniformly random Mix below MixCount.
func RandomMix(random *rand.Rand) Mix { return Mix(random.IntN(int(MixCount))) }

// Has reports whether the mix contains a feature, or any of several.
func (m Mix) Has(feature Mix) bool { return m&feature != 0 }

// RandomSpec returns a spec with the features of mix. Half of the specs have an asymmetric matrix.
// An arc costs up to 100, and some stops may be unservable.
func RandomSpec(random *rand.Rand, stopCount int, mix Mix) cvrp.Spec {
	spec := newPlanarSpec(random, stopCount+mix.countExtraDepots())
	for i := range len(spec.Points) * len(spec.Points) * random.IntN(2) {
		spec.Matrix = append(spec.Matrix, float64(random.IntN(100)*min(i, 1)))
	}
	return addFleetFeatures(addFeatures(spec, random, mix), random, mix, smallRouteSize)
}

// The typical number of stops on a route.
const smallRouteSize, largeRouteSize = 4, 12

func newPlanarSpec(random *rand.Rand, stopCount int) cvrp.Spec {
	spec := cvrp.Spec{Capacity: []float64{10}}
	for node := range stopCount + 1 {
		spec.Demands = append(spec.Demands, []float64{float64(min(node, 1) * random.IntN(12) / (1 + random.IntN(3)))})
		spec.Points = append(spec.Points, cvrp.Point{X: float64(random.IntN(70)), Y: float64(random.IntN(70))})
	}
	return spec
}

func addFeatures(spec cvrp.Spec, random *rand.Rand, mix Mix) cvrp.Spec {
	nodeCount := len(spec.Demands)
	addLimits(&spec, random, mix)
	if mix.Has(WithVehicleCost) {
		spec.VehicleCost = []float64{20, 1e4}[random.IntN(2)]
	}
	spec.OpenRoutes = mix.Has(WithOpenRoutes)
	if mix.Has(WithPriorities) {
		for node := range nodeCount {
			spec.Priorities = append(spec.Priorities, min(node, 1)*(random.IntN(3)-1))
		}
	}
	if mix.Has(WithDurationMatrix) {
		spec.Speed, spec.Minimize = 0, []cvrp.Objective{cvrp.Distance, cvrp.Duration}[random.IntN(2)]
		for range nodeCount * nodeCount {
			spec.Durations = append(spec.Durations, []float64{math.Inf(1), 100 * random.Float64()}[min(1, random.IntN(5))])
		}
	}
	return spec
}

func addLimits(spec *cvrp.Spec, random *rand.Rand, mix Mix) {
	if mix.Has(WithFleetLimit) {
		spec.Vehicles = 1 + random.IntN(1+len(spec.Demands)/3)
	}
	if mix.Has(WithSecondDimension) {
		spec.Capacity = append(spec.Capacity, 6)
		for node := range spec.Demands {
			spec.Demands[node] = append(spec.Demands[node], float64(min(node, 1)*random.IntN(8)/(1+random.IntN(3))))
		}
	}
	if mix.Has(WithMaxDistance) {
		spec.MaxDistance = float64(100 + random.IntN(150))
	}
	if mix.Has(WithMaxDuration) {
		spec.MaxDuration, spec.Speed = 120+200*random.Float64(), 0.9
		for range spec.Demands {
			spec.Services = append(spec.Services, float64(random.IntN(30)))
		}
	}
}

// RandomProblem returns the problem of a RandomSpec. If mix has WithPins, up to two routes of a random plan have
// pins, and unpinned is the problem without them; otherwise the two are the same.
func RandomProblem(random *rand.Rand, stopCount int, mix Mix) (problem, unpinned *cvrp.Problem) {
	unpinned = testkit.Must(cvrp.New(RandomSpec(random, stopCount, mix)))
	return addPins(unpinned, random, mix), unpinned
}

// RandomLargeProblem is RandomProblem with no distance matrix, and with routes long enough to reach their limits.
// The metric is Euclidean or GreatCircle.
func RandomLargeProblem(random *rand.Rand, stopCount int, mix Mix, metric cvrp.Metric) *cvrp.Problem {
	spec := addFeatures(newPlanarSpec(random, stopCount+mix.countExtraDepots()), random, mix)
	spec.Metric, spec.Vehicles = metric, (spec.Vehicles+3)/4
	spec.Points[0] = cvrp.Point{X: 35, Y: 35} // With the longer limits, every stop is servable.
	spec.MaxDistance, spec.MaxDuration = 1.5*spec.MaxDistance, 1.5*spec.MaxDuration
	for dimension := range spec.Capacity {
		spec.Capacity[dimension] *= 4
	}
	unit := 1.0
	if metric == cvrp.GreatCircle {
		unit = 9e-6 // degrees in a metre
	}
	for i, point := range spec.Points {
		spec.Points[i] = cvrp.Point{X: (point.X + random.Float64()) * unit, Y: (point.Y + random.Float64()) * unit}
	}
	return addPins(testkit.Must(cvrp.New(addFleetFeatures(spec, random, mix, largeRouteSize))), random, mix)
}

func addPins(unpinned *cvrp.Problem, random *rand.Rand, mix Mix) *cvrp.Problem {
	const maxAttemptCount = 20
	for attempt := 0; attempt < maxAttemptCount && mix.Has(WithPins|WithLoadedGoods|WithNow); attempt++ {
		plan := unpinned.PlanByID(unpinned.RandomPlan(random))
		for _, ids := range plan.Routes[:min(2, len(plan.Routes))] {
			if len(ids) > 0 {
				plan.Pins = append(plan.Pins, ids[random.IntN(min(2, len(ids)))])
			}
		}
		plan.Vehicles = nil
		for _, vehicle := range random.Perm(unpinned.VehicleCount()) {
			plan.Vehicles = append(plan.Vehicles, unpinned.Vehicle(vehicle).Name)
		}
		plan.Interchangeable, plan.Now = !mix.Has(WithLoadedGoods), new(0.0)
		if mix.Has(WithNow) {
			plan.Now = sampleElement(random, nil, new(float64(random.IntN(250))))
		}
		if problem, err := unpinned.Replan(plan); err == nil {
			return problem
		}
	}
	return unpinned
}
