package refinetest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/activeroute/activeroute/cvrp"
)

// The features of stops, fleets and re-plans. Every value below FullMixCount is a Mix.
const (
	WithWindows Mix = MixCount << iota
	WithSeveralWindows
	WithPickups
	WithBackhauls
	WithPrizes

	// Each of these gives the problem a Fleet.
	WithMixedFleet // capacities, limits and fixed costs that differ
	WithRates      // the objective is Money
	WithShifts
	WithDepots
	WithOpenEnds // and open starts
	WithSkills
	WithLocks
	WithGoodsDepots
	WithMaxStops

	// Each of these implies WithPins, which alone has interchangeable goods and a Now of 0.
	WithLoadedGoods
	WithNow
	FullMixCount
)

const (
	fleetFeatures = WithLoadedGoods - WithMixedFleet
	timeFeatures  = WithWindows | WithSeveralWindows | WithRates | WithShifts | WithNow
)

// RandomFullMix returns a Mix of any features. Some have few of them, and some have most.
func RandomFullMix(random *rand.Rand) (mix Mix) {
	probability := []float64{0.15, 0.3, 0.6}[random.IntN(3)]
	for feature := Mix(1); feature < FullMixCount; feature <<= 1 {
		if random.Float64() < probability {
			mix |= feature
		}
	}
	return mix
}

// countExtraDepots returns the number of depots besides node 0.
func (m Mix) countExtraDepots() int {
	if m.Has(WithDepots | WithGoodsDepots) {
		return 2
	}
	return 0
}

// A fleetGenerator adds the features from WithWindows on to a spec.
type fleetGenerator struct {
	*cvrp.Spec
	random    *rand.Rand
	mix       Mix
	routeSize int     // a typical number of stops
	horizon   float64 // the length of the day
	depots    []int   // anywhere among the nodes
	stops     []int
}

// addFleetFeatures turns mix.countExtraDepots() stops of spec into depots.
func addFleetFeatures(spec cvrp.Spec, random *rand.Rand, mix Mix, routeSize int) cvrp.Spec {
	if mix < MixCount {
		return spec
	}
	g := fleetGenerator{Spec: &spec, random: random, mix: mix, routeSize: routeSize, horizon: float64(300 + 40*routeSize)}
	g.depots = []int{0}
	for _, index := range random.Perm(len(spec.Demands) - 1) {
		if len(g.depots) <= mix.countExtraDepots() {
			g.depots = append(g.depots, index+1)
			clear(spec.Demands[index+1])
		} else {
			g.stops = append(g.stops, index+1)
		}
	}
	if mix.Has(timeFeatures) {
		g.addTimes()
	}
	if mix.Has(WithWindows | WithSeveralWindows) {
		g.addWindows()
	}
	if mix.Has(WithPickups | WithBackhauls) {
		g.addPickups()
	}
	if mix.Has(WithPrizes) {
		spec.Prizes = fillStops(&g, 0.6, func(int) float64 { return float64(1 + random.IntN(400/routeSize)) })
	}
	if mix.Has(fleetFeatures) {
		g.addFleet()
		g.addRequirements()
	}
	return spec
}

// fillStops returns a slice by node, in which each stop has a sampled value with the given probability.
func fillStops[T any](g *fleetGenerator, probability float64, sample func(stop int) T) []T {
	values := make([]T, len(g.Demands))
	for _, stop := range g.stops {
		if g.random.Float64() < probability {
			values[stop] = sample(stop)
		}
	}
	return values
}

func sampleElement[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

// sampleTime returns a whole number from low to high times the horizon.
func (g *fleetGenerator) sampleTime(low, high float64) float64 {
	return math.Floor(g.horizon * (low + (high-low)*g.random.Float64()))
}

func (g *fleetGenerator) addTimes() {
	if g.Durations == nil && g.Speed == 0 {
		g.Speed = sampleElement(g.random, 1, 0.9)
	}
	if g.Services == nil {
		for range g.Demands {
			g.Services = append(g.Services, float64(g.random.IntN(15)))
		}
	}
	g.Start = sampleElement(g.random, 0, g.sampleTime(0, 0.1))
}

func (g *fleetGenerator) addWindows() {
	g.Windows = fillStops(g, 0.8, func(int) (windows []cvrp.Window) {
		count := 1
		if g.mix.Has(WithSeveralWindows) {
			count = sampleElement(g.random, 1, 2, 2, 3, cvrp.MaxWindows)
		}
		for range count {
			start, width := g.sampleTime(0.05, 0.75), g.sampleTime(0, 0.4/float64(count))
			width = sampleElement(g.random, width, width, width, width, width, width, 0, math.Inf(1))
			windows = append(windows, cvrp.Window{Start: start, End: start + width})
		}
		return windows
	})
	for _, depot := range g.depots {
		if g.random.IntN(2) == 0 {
			g.Windows[depot] = []cvrp.Window{{Start: g.sampleTime(0, 0.15), End: g.sampleTime(0.8, 1.1)}}
		}
	}
}

func (g *fleetGenerator) addPickups() {
	g.Backhauls = g.mix.Has(WithBackhauls)
	g.Pickups = fillStops(g, 0.5, func(stop int) (pickup []float64) {
		for range g.Demands[stop] {
			pickup = append(pickup, float64(g.random.IntN(14)/(1+g.random.IntN(3)))/2)
		}
		if g.Backhauls || g.random.IntN(3) == 0 {
			clear(g.Demands[stop])
		}
		return pickup
	})
}

// addFleet replaces the identical vehicles with a Fleet.
func (g *fleetGenerator) addFleet() {
	elementCount := max(len(g.depots), 2+g.random.IntN(g.routeSize/2+1))
	vehicleCount := g.Vehicles
	if vehicleCount == 0 {
		vehicleCount = 3 * len(g.stops) / g.routeSize
	}
	for element := range elementCount {
		vehicle := cvrp.Vehicle{
			Name: fmt.Sprintf("type %c", 'A'+element), Count: max(1, (vehicleCount+element)/elementCount),
			Capacity: slices.Clone(g.Capacity), ShiftStart: g.Start,
			MaxDuration: g.MaxDuration, MaxDistance: g.MaxDistance, FixedCost: g.VehicleCost,
		}
		g.setTerminals(&vehicle, element)
		g.varyVehicle(&vehicle)
		g.Fleet = append(g.Fleet, vehicle)
	}
	g.Capacity, g.Vehicles, g.OpenRoutes = nil, 0, false
	g.Start, g.MaxDuration, g.MaxDistance, g.VehicleCost = 0, 0, 0, 0
	if g.mix.Has(WithRates) {
		g.Minimize = cvrp.Money
	}
}

// setTerminals gives each extra depot at least one vehicle that starts there.
func (g *fleetGenerator) setTerminals(vehicle *cvrp.Vehicle, element int) {
	vehicle.Start = g.depots[element%len(g.depots)]
	vehicle.End = sampleElement(g.random, vehicle.Start, sampleElement(g.random, g.depots...))
	if g.OpenRoutes || g.mix.Has(WithOpenEnds) && g.random.IntN(2) == 0 {
		vehicle.End = cvrp.NoDepot
	}
	if g.mix.Has(WithOpenEnds) && (element == 0 || element >= len(g.depots)) && g.random.IntN(2) == 0 {
		vehicle.Start = cvrp.NoDepot
	}
}

var skillNames = []string{"crane", "fridge", "permit"}

func (g *fleetGenerator) varyVehicle(vehicle *cvrp.Vehicle) {
	random := g.random
	if g.mix.Has(WithMixedFleet) {
		for d := range vehicle.Capacity {
			vehicle.Capacity[d] *= sampleElement(random, 0.5, 1, 1.5, 2, float64(1-d))
		}
		vehicle.FixedCost += sampleElement(random, 0, 5*vehicle.Capacity[0])
		vehicle.MaxDistance *= sampleElement(random, 0, 0.8, 1.2)
		vehicle.MaxDuration *= sampleElement(random, 0, 0.8, 1.2)
	}
	if g.mix.Has(WithRates) {
		vehicle.FixedCost += float64(random.IntN(3) * random.IntN(30))
		vehicle.DistanceCost = sampleElement(random, 0, 0.5, 1, 1.7)
		vehicle.DurationCost = sampleElement(random, 0, 0, 0.3, 1)
	}
	if g.mix.Has(WithShifts) {
		vehicle.ShiftStart = g.sampleTime(0, 0.3)
		vehicle.ShiftEnd = sampleElement(random, 0, 1, 1.0) * (vehicle.ShiftStart + g.sampleTime(0.4, 0.8))
	}
	if g.mix.Has(WithMaxStops) {
		vehicle.MaxStops = random.IntN(g.routeSize + 1)
	}
	for _, skill := range skillNames {
		if g.mix.Has(WithSkills) && random.IntN(3) > 0 {
			vehicle.Skills = append(vehicle.Skills, skill)
		}
	}
}

func (g *fleetGenerator) addRequirements() {
	random := g.random
	if g.mix.Has(WithSkills) {
		g.Skills = fillStops(g, 0.5, func(int) []string {
			return []string{sampleElement(random, skillNames...), sampleElement(random, skillNames...)}[random.IntN(2):]
		})
	}
	if g.mix.Has(WithLocks) {
		g.Locks = fillStops(g, 0.25, func(int) string {
			vehicle := sampleElement(random, g.Fleet...)
			if vehicle.Count > 1 && random.IntN(2) == 0 {
				return fmt.Sprint(vehicle.Name, " ", 1+random.IntN(vehicle.Count))
			}
			return vehicle.Name
		})
	}
	if g.mix.Has(WithGoodsDepots) {
		g.IDs = make([]string, len(g.Demands))
		for _, depot := range g.depots {
			g.IDs[depot] = fmt.Sprint("depot ", depot)
		}
		g.Depots = fillStops(g, 0.4, func(int) string { return g.IDs[sampleElement(random, g.depots...)] })
	}
}
