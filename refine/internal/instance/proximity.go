package instance

import (
	"math"
	"math/bits"

	"github.com/activeroute/activeroute/refine/kernel"
)

// Proximity orders a fleet's neighbor lists by how likely two stops are to be adjacent.
type Proximity struct {
	// The weights of the least waiting and lateness between two stops, as in Vidal et al. (2013).
	WaitWeight, WarpWeight float64
	// The cost is divided by this power of the share of the neighbor's vehicles that may serve the stop.
	EligibilityExponent float64
}

// usesProximity reports whether the instance has windows, or stops that differ in their vehicles.
func (in *Instance) usesProximity() bool {
	return in.Kernel.Has(kernel.Windows) || len(in.Kernel.Eligibility) > in.countEligibilityWords()
}

func (in *Instance) countEligibilityWords() int { return (len(in.Kernel.Vehicles) + 31) / 32 }

// computeProximity returns the cost between a stop and a neighbor in the better direction, raised by what keeps them
// apart. It is +Inf if no vehicle may serve both.
func (in *Instance) computeProximity(stop, neighbor int32, weights Proximity) float64 {
	k := &in.Kernel
	measure := func(from, to int32) float64 {
		cost := float64(k.GetCost(from, to))
		if !k.Has(kernel.Windows) {
			return cost
		}
		origin, destination, time := k.GetHull(from), k.GetHull(to), k.GetTravelTime(from, to)
		wait, warp := max(0, destination.Open-time-origin.Close), max(0, origin.Open+time-destination.Close)
		costPerTime := in.costScale / (in.timeScale * in.slowness)
		return cost + costPerTime*(weights.WaitWeight*float64(wait)+weights.WarpWeight*float64(warp))
	}
	proximity := min(measure(stop, neighbor), measure(neighbor, stop))
	if k.EligibilityRows[stop] == k.EligibilityRows[neighbor] {
		return proximity
	}
	var sharedCount, count int
	for i, word := range k.Eligibility[k.EligibilityRows[neighbor]:][:in.countEligibilityWords()] {
		sharedCount += bits.OnesCount32(word & k.Eligibility[int(k.EligibilityRows[stop])+i])
		count += bits.OnesCount32(word)
	}
	if sharedCount == 0 {
		return math.Inf(1)
	}
	return proximity * math.Pow(float64(count)/float64(sharedCount), weights.EligibilityExponent)
}
