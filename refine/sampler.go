package refine

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/activeroute/activeroute/refine/kernel"
)

// A sampler draws the tasks that improve feasible individuals. It modifies no individual, so a GPU's goroutine
// can have one of its own.
type sampler struct {
	*Calibration
	random  *rand.Rand
	parents []*individual
	configs configCycle
	// usesCrossover needs two parents that are in a population.
	usesCrossover bool
	// A parent's rank, as a fraction, is a uniform number to this power. Above 1 it favors the cheapest.
	rankExponent float64
}

// sampleTask returns a task with a random parent, and the next configuration.
func (s *sampler) sampleTask() (t task) {
	index, config := int(float64(len(s.parents))*math.Pow(s.random.Float64(), s.rankExponent)), s.configs.get(0)
	s.configs.count++
	action, schedule := &config.action, s.Crossover.LocalAnnealingParams
	if s.usesCrossover && crossoverKind(action[ChoiceCrossover]) != noCrossover {
		t = s.sampleCrossover(index, action)
	} else {
		t, schedule = s.sampleNeighborhood(s.parents[index]), s.Neighborhood.LocalAnnealingParams
		t.Size, t.MoveCount = s.Neighborhood.Size, s.Neighborhood.Moves
	}
	t.config, t.Mix, t.WeightFactor = config, config.mix, toFixed(penaltyFactors[action[ChoicePenalty]])
	t.MoveCount = int32(math.Ceil(float64(t.MoveCount) * lengthFactors[action[ChoiceLength]]))
	schedule.InitialTemperature *= temperatureFactors[action[ChoiceTemperature]]
	s.setSchedule(&t, schedule)
	return t
}

// sampleDonor returns a parent other than that with an index.
func (s *sampler) sampleDonor(parentIndex int) *individual {
	return s.parents[(parentIndex+1+s.random.IntN(len(s.parents)-1))%len(s.parents)]
}

func (s *sampler) sampleCrossover(parentIndex int, action *Action) task {
	stopCount, parent, donor := s.Instance.StopCount, s.parents[parentIndex], s.sampleDonor(parentIndex)
	t := task{parent: parent, stopCount: int(stopCount)}
	t.Kind, t.Seed, t.MoveCount = kernel.CrossoverTask, s.random.Uint32(), s.Crossover.MovesPerStop
	t.MaxDraws = s.Crossover.MaxDraws
	switch crossoverKind(action[ChoiceCrossover]) {
	case singleDraw:
		t.MaxDraws = 1
	case cheaperDonor:
		if other := s.sampleDonor(parentIndex); other.Cost < donor.Cost {
			donor = other
		}
	}
	t.donor = donor
	for range s.Crossover.CenterDraws {
		t.Center = s.random.Int32N(stopCount)
		if parent.adjacentStops[t.Center] != donor.adjacentStops[t.Center] {
			break
		}
	}
	maxSize := float64(s.Crossover.MaxSize) * crossoverSizeFactors[action[ChoiceCrossoverSize]]
	t.MaxSize = max(1, min(stopCount/2, int32(maxSize)))
	t.Size = 1 + s.random.Int32N(t.MaxSize)
	t.MaxCostDelta = kernel.InfiniteCost
	s.limitRoutes(&t, s.Instance.Problem.MaxRouteCount()-len(parent.Routes))
	return t
}

// sampleNeighborhood returns a task, with no schedule, whose region is the routes near a random stop of parent.
// If that stop is required and unassigned, or its route is longer than a region may be, the region is empty.
func (s *sampler) sampleNeighborhood(parent *individual) task {
	t := task{parent: parent, routeIndexes: []int32{}}
	t.Kind, t.Seed, t.Center = kernel.NeighborhoodTask, s.random.Uint32(), s.random.Int32N(s.Instance.StopCount)
	routeIndexes := parent.getRouteIndexes()
	addRouteOf := func(stop int32) {
		index := routeIndexes[stop]
		if index == kernel.None && s.Instance.IsOptional(stop) {
			t.skipped = append(t.skipped, stop)
		}
		if index == kernel.None || slices.Contains(t.routeIndexes, index) {
			return
		}
		if size := len(parent.Routes[index].Stops); t.stopCount+size <= s.Neighborhood.MaxRegionStops {
			t.routeIndexes = append(t.routeIndexes, index)
			t.stopCount += size
		}
	}
	addRouteOf(t.Center)
	if t.stopCount+len(t.skipped) > 0 {
		for _, neighbor := range s.Instance.Kernel.GetNeighbors(t.Center) {
			addRouteOf(neighbor.Stop)
		}
	}
	if s.Instance.StopCount > maxPopulationStops {
		t.HashBits = int32(bits.Len(uint(2*(t.stopCount+len(t.skipped)) + 1)))
	}
	s.limitRoutes(&t, s.Instance.Problem.MaxRouteCount()-len(parent.Routes))
	return t
}

// limitRoutes lets a task open routes for some of spareCount vehicles.
func (c *Calibration) limitRoutes(t *task, spareCount int) {
	t.MaxUsedRoutes = int32(t.countRoutes() + min(spareCount, c.Schedule.SpareRouteCount))
}

// setSchedule gives each stage the temperature that geometric cooling would have in its middle.
func (c *Calibration) setSchedule(t *task, params LocalAnnealingParams) {
	factor := math.Pow(params.FinalTemperature/params.InitialTemperature, 1.0/kernel.StageCount)
	t.Temperature, t.CoolingFactor = c.ToCost(params.InitialTemperature*math.Sqrt(factor)), toFixed(factor)
	t.CutoffCost = c.ToCost(params.Cutoff)
}
