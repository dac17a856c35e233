package format

import (
	"fmt"
	"slices"

	"github.com/activeroute/activeroute/cvrp"
)

// checkCapacity rejects a capacity that holds none of the stops that have a load, if those are most of the stops.
func (b *problemBuilder) checkCapacity(problem *cvrp.Problem) error {
	if problem.AllowsSplitDelivery() {
		return nil
	}
	capacity := problem.UnscaleLoad(problem.Capacity())
	excessCounts, smallestExcesses := make([]int, len(capacity)), make([]float64, len(capacity))
	oversizedCount := 0
	for node := range problem.NodeCount() {
		demand, pickup := problem.UnscaleLoad(problem.Demand(node)), problem.UnscaleLoad(problem.Pickup(node))
		hasLoad, isOversized := false, false
		for d := range capacity {
			amount := max(demand[d], pickup[d])
			hasLoad = hasLoad || amount > 0
			if amount > capacity[d] {
				isOversized = true
				excessCounts[d]++
				if excessCounts[d] == 1 || amount < smallestExcesses[d] {
					smallestExcesses[d] = amount
				}
			}
		}
		if isOversized {
			oversizedCount++
		} else if hasLoad {
			return nil
		}
	}
	if 2*oversizedCount <= problem.StopCount() {
		return nil
	}
	d := slices.Index(excessCounts, slices.Max(excessCounts))
	name, field := "the capacity", cvrp.FieldCapacity
	if problem.HasFleet() {
		name, field = "the largest capacity", cvrp.FieldFleet
	}
	if problem.Dimensions() != nil {
		name += fmt.Sprintf(" for %.40q", problem.Dimensions()[d])
	}
	err := b.newFieldError(field, fmt.Sprintf("no stop's load fits in a vehicle: %s is %g, and %d stops need %g or more; "+
		"check its unit, and write it with no thousands separator", name, capacity[d], excessCounts[d], smallestExcesses[d]))
	return withRemedies(err, suggest(findRequestField(field)), suggestSkipping(CheckCapacity))
}

// checkCapacityLength rejects more capacities than the stops have demands, as a list such as 1,200 gives.
func checkCapacityLength(capacity []float64, demandLength int) error {
	if demandLength == 0 || len(capacity) <= demandLength {
		return nil
	}
	return fmt.Errorf("the capacity has %d numbers, %.100v, but each stop's demand has %d: "+
		"write a number with no thousands separator", len(capacity), fmt.Sprint(capacity), demandLength)
}

// ComputeMedianLoad returns the median of the positive demands and pickups in dimension d, or 0.
func ComputeMedianLoad(spec cvrp.Spec, d int) float64 {
	amounts := []float64{0}
	for _, load := range slices.Concat(spec.Demands, spec.Pickups) {
		if d < len(load) && load[d] > 0 {
			amounts = append(amounts, load[d])
		}
	}
	return computeMedian(amounts)
}
