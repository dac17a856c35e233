package instance

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/refine/kernel"
)

// typicalArcBits is the precision of a typical arc's cost, unless a much larger arc is in use.
const typicalArcBits = 24

// Params are the tuning constants of Quantize. refine.Params has their values.
type Params struct {
	NeighborCount int // the length of a stop's neighbor list
	// With windows or skills, the list is the best of CandidateCount stops by Proximity.
	CandidateCount int
	Proximity      Proximity
	// A time warp of TimeExcessRatio typical stops has the penalty of an overload by one.
	// Any lateness adds that of MinTimeExcess.
	TimeExcessRatio, MinTimeExcess float64
	// An insertion searches more routes where its best position adds FarRatio of the stop's cost from a depot.
	FarRatio float64
}

// Quantize converts costs and resources to integers, in units that suit a reference solution, and builds the neighbor
// lists. It invalidates the costs of earlier solutions. It returns false, and must be repeated, if ctx ends first.
func (in *Instance) Quantize(ctx context.Context, reference *Solution, params Params) bool {
	k := &in.Kernel
	in.costScale, in.typicalCost = in.selectCostScale(reference)
	in.moneyScale = in.costScale
	// A neighbor's cost keeps 14 bits of a typical arc, and has room for one that is 2¹⁷ times as long.
	k.NeighborShift = uint32(max(0, bits.Len64(uint64(in.typicalCost*in.costScale))-14))
	k.ForbiddenCost = in.quantizeCost(in.computeForbiddenCost()) | 1
	k.DepotCosts = in.appendDepotArcs(nil, in.computeArcCost)
	if k.Has(kernel.CostTable) {
		if !in.buildCostTable(ctx) {
			return false
		}
	} else {
		perDistance := 1.0
		if in.Problem.Objective() == cvrp.Duration {
			perDistance = in.getSlowness()
		}
		in.buildMetric()
		k.CostScale = newScale(in.lengthUnit*perDistance*in.costScale, maxLength, float64(in.getMaxCost()))
	}
	if in.HasFleet() {
		in.buildEligibility()
	}
	if !in.buildAmounts(ctx) || !in.buildNeighborLists(ctx, params) {
		return false
	}
	in.selectExcessScales(params)
	if in.HasFleet() {
		in.quantizeRates()
		k.NewRouteCosts = in.computeNewRouteCosts(params.FarRatio)
	}
	if k.Has(kernel.Pickups) {
		in.buildCargo()
	}
	return true
}

// NeedsQuantize reports whether the integer costs are too coarse for a solution, or too near overflow.
func (in *Instance) NeedsQuantize(solution *Solution) bool {
	scale, _ := in.selectCostScale(solution)
	ratio := scale / in.costScale
	return ratio > 1<<8 || ratio < 1.0/(1<<4)
}

// ToTrueCost converts a solution's integer cost to the problem's units.
func (in *Instance) ToTrueCost(cost int64) float64 {
	return float64(cost+in.totalPrize) / in.moneyScale
}

// getMaxCost bounds an arc's cost, so that no move's sum of arcs overflows. A higher cost marks an impassable arc.
func (in *Instance) getMaxCost() int64 { return 1 << 60 / int64(min(2*in.StopCount+16, 2048)) &^ 1 }

// selectCostScale returns a power of two, which keeps whole numbers exact, and the true cost of a typical arc.
func (in *Instance) selectCostScale(reference *Solution) (scale, typical float64) {
	var costs []float64
	var total, largest float64
	for _, route := range reference.Routes {
		for from, to := range in.Arcs(route) {
			cost := in.getTrueCost(from, to)
			total, largest = total+cost, max(largest, cost)
			if cost > 0 && from < in.StopCount && to < in.StopCount {
				costs = append(costs, cost)
			}
		}
	}
	typical = total / float64(reference.CountStops()+len(reference.Routes)+1)
	if len(costs) > 0 {
		slices.Sort(costs)
		typical = costs[len(costs)/2]
	} else if typical == 0 {
		typical = in.computeForbiddenCost()
	}
	if typical == 0 {
		typical = 1
	}
	// No better solution has an arc that costs more than this one's total, or, in practice, than 32 of its largest.
	scale = min(1<<typicalArcBits/typical, float64(in.getMaxCost())/(2*min(total, 32*largest)))
	if in.HasFleet() {
		scale = min(scale, in.limitCostScale(typical))
	}
	_, exponent := math.Frexp(min(scale, 1e300))
	return math.Ldexp(1, exponent-1), typical
}

// computeForbiddenCost returns a cost for forbidden arcs that is above that of any detour to one stop.
func (in *Instance) computeForbiddenCost() (cost float64) {
	depot := in.Kernel.NodeCount - 1 // It is cvrp.NoDepot only if there is no other.
	for stop := range in.StopCount {
		roundTrip := in.getTrueCost(depot, stop) + in.getTrueCost(stop, depot)
		if in.ProblemNodes[depot] == cvrp.NoDepot {
			roundTrip = 2 * in.getTrueCost(stop, in.StopCount/2)
		}
		if !math.IsInf(roundTrip, 1) {
			cost = max(cost, 2*(roundTrip-in.getArcVehicleCost()))
			continue
		}
		for to := range in.Kernel.NodeCount {
			if arcCost := in.getTrueCost(stop, to); !math.IsInf(arcCost, 1) {
				cost = max(cost, 4*arcCost)
			}
		}
	}
	return cost
}

func (in *Instance) quantizeCost(cost float64) int64 {
	if scaled := cost * in.costScale; scaled < float64(in.getMaxCost()) {
		return int64(scaled+1) &^ 1
	}
	return in.getMaxCost()
}

func (in *Instance) computeArcCost(from, to int32) int64 {
	cost := in.getTrueCost(from, to)
	switch {
	case !math.IsInf(cost, 1):
		return in.quantizeCost(cost)
	case from >= in.StopCount:
		return min(in.Kernel.ForbiddenCost+in.quantizeCost(in.getArcVehicleCost()), in.getMaxCost()+1)
	default:
		return in.Kernel.ForbiddenCost
	}
}

// appendDepotArcs appends a value for each depot's arcs, in the layout of the kernel's DepotCosts.
func (in *Instance) appendDepotArcs(values []int64, evaluate func(from, to int32) int64) []int64 {
	for depot := in.StopCount; depot < in.Kernel.NodeCount; depot++ {
		for node := range in.Kernel.NodeCount {
			values = append(values, evaluate(depot, node))
		}
		for node := range in.Kernel.NodeCount {
			values = append(values, evaluate(node, depot))
		}
	}
	return values
}

// appendTable appends a value for every arc. It returns nil if ctx ends first.
func (in *Instance) appendTable(ctx context.Context, values []int64, evaluate func(from, to int32) int64) []int64 {
	for from := range in.Kernel.NodeCount {
		if ctx.Err() != nil {
			return nil
		}
		for to := range in.Kernel.NodeCount {
			values = append(values, evaluate(from, to))
		}
	}
	return values
}

// isSymmetric reports whether every arc of a problem is known to cost the same as its reverse.
func isSymmetric(problem *cvrp.Problem) bool {
	hasSymmetricDepots := problem.HasFleet() || !problem.OpenRoutes() && problem.VehicleCost() == 0
	return hasSymmetricDepots && !problem.HasMatrix() && !hasForbiddenArcResource(problem)
}

// HasTranspose reports whether a cost table of stopCount stops is allocated with its transpose.
func HasTranspose(problem *cvrp.Problem, stopCount int) bool {
	return !isSymmetric(problem) && stopCount <= MaxTableStops
}

// buildCostTable also lays out the costs into each node, which insertion reads as often as those out of it.
func (in *Instance) buildCostTable(ctx context.Context) bool {
	k := &in.Kernel
	nodeCount := int(k.NodeCount)
	size := nodeCount * nodeCount
	hasTranspose := HasTranspose(in.Problem, int(in.StopCount))
	capacity := size
	if hasTranspose {
		capacity += size
	}
	k.Costs = nil // An earlier table can be collected before the next is allocated.
	k.Costs = in.appendTable(ctx, make([]int64, 0, capacity), in.computeArcCost)
	if k.Costs == nil {
		return false
	}
	k.ColumnOffset, k.ColumnStep, k.ColumnStride = 0, k.NodeCount, 1
	if hasTranspose {
		costs, transposed := k.Costs, k.Costs[size:capacity]
		transpose(transposed, costs, nodeCount)
		if !slices.Equal(costs, transposed) {
			k.Costs, k.ColumnOffset = costs[:capacity], int32(size)
		}
	} else if !isSymmetric(in.Problem) {
		k.ColumnStep, k.ColumnStride = 1, k.NodeCount
	}
	return true
}

// stripHeight is the rows of a matrix that are processed together, so that a column's cache line serves them all.
const stripHeight = 8

func transpose(destination, source []int64, size int) {
	for first := 0; first < size; first += stripHeight {
		for column := range size {
			for row := first; row < min(first+stripHeight, size); row++ {
				destination[column*size+row] = source[row*size+column]
			}
		}
	}
}
