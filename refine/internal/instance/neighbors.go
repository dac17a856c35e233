package instance

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/activeroute/activeroute/refine/kernel"
)

// buildNeighborLists finds each stop's nearest stops. It returns false if ctx ends first.
func (in *Instance) buildNeighborLists(ctx context.Context, params Params) bool {
	k, usesProximity := &in.Kernel, in.usesProximity()
	k.NeighborCount = max(0, min(int32(params.NeighborCount), in.StopCount-1))
	k.Neighbors = make([]kernel.Neighbor, int(in.StopCount)*int(k.NeighborCount))
	candidateCount := int(k.NeighborCount)
	if usesProximity {
		candidateCount = params.CandidateCount
	}
	var strip [stripHeight]nearestStops
	for first := int32(0); first < in.StopCount; first += stripHeight {
		if ctx.Err() != nil {
			return false
		}
		nearest := strip[:min(stripHeight, in.StopCount-first)]
		in.findNearest(first, nearest, candidateCount)
		for i := range nearest {
			stop, items := first+int32(i), nearest[i].items
			for j := range items {
				if usesProximity {
					items[j].key = in.computeProximity(stop, items[j].stop, params.Proximity)
				} else {
					items[j].key = float64(in.GetTwoWayCost(stop, items[j].stop))
				}
			}
			slices.SortStableFunc(items, func(a, b keyedStop) int { return cmp.Compare(a.key, b.key) })
			for j, item := range items[:k.NeighborCount] {
				cost := int64(item.key)
				if usesProximity {
					cost = in.GetTwoWayCost(stop, item.stop)
				}
				k.GetNeighbors(stop)[j] = kernel.Neighbor{Stop: item.stop, Cost: int32(min(cost>>k.NeighborShift, math.MaxInt32))}
			}
		}
	}
	return true
}

// findNearest fills nearest for the stops from first on.
func (in *Instance) findNearest(first int32, nearest []nearestStops, count int) {
	for i := range nearest {
		nearest[i] = nearestStops{limit: count, items: nearest[i].items[:0]}
	}
	if !in.Problem.HasMatrix() {
		for i := range nearest {
			stop := first + int32(i)
			nearest[i].searchTree(in.Points[:in.StopCount], 0, stop, in.Points[stop], 0)
		}
		return
	}
	for offset := range in.StopCount {
		other := (first + offset) % in.StopCount // Starting at first, each strip breaks ties differently.
		for i := range nearest {
			stop := first + int32(i)
			if cost := float64(in.GetTwoWayCost(stop, other)); nearest[i].accepts(cost) && other != stop {
				nearest[i].add(other, cost)
			}
		}
	}
}

// GetTwoWayCost returns the cost between two nodes in the cheaper direction.
func (in *Instance) GetTwoWayCost(a, b int32) int64 {
	k := &in.Kernel
	if k.Has(kernel.CostTable) {
		return min(k.Costs[a*k.NodeCount+b], k.Costs[k.ColumnOffset+a*k.ColumnStep+b*k.ColumnStride])
	}
	if len(in.pins) == 0 && max(a, b) < in.StopCount {
		return k.GetCost(a, b)
	}
	return min(k.GetCost(a, b), k.GetCost(b, a))
}

// ComputeMeanArcCost returns the cost of a typical arc between stops of a solution: the unit of temperature.
func (in *Instance) ComputeMeanArcCost(solution *Solution) int64 {
	var costs []int64
	for _, route := range solution.Routes {
		rate := in.getEffectiveRate(route.Vehicle)
		for i := 1; i < len(route.Stops); i++ {
			if cost := in.GetTwoWayCost(route.Stops[i-1], route.Stops[i]); cost > 0 {
				costs = append(costs, int64(float64(cost)*rate))
			}
		}
	}
	if len(costs) == 0 {
		mean := solution.Cost / int64(max(1, solution.CountStops()))
		if in.HasFleet() { // A route's cost is then more than its arcs'.
			mean = int64(in.typicalCost * in.costScale)
		}
		return min(cmp.Or(mean, 1<<typicalArcBits), maxMeanArcCost)
	}
	slices.Sort(costs)
	var sum float64
	for _, cost := range costs {
		sum += min(float64(cost), 30*float64(costs[len(costs)/2])) // An impassable arc is not typical.
	}
	return int64(max(1, min(sum/float64(len(costs)), maxMeanArcCost)))
}

// maxMeanArcCost keeps temperatures within the kernel's range.
const maxMeanArcCost = 1 << (typicalArcBits + 10)
