package instance

import (
	"context"
	"math"
	"slices"

	"github.com/activeroute/activeroute/refine/kernel"
)

// newScale returns a scale by factor for values up to maxValue, whose results saturate at about maxResult.
func newScale(factor, maxValue, maxResult float64) kernel.Scale {
	maxValue = max(1, math.Floor(min(maxValue, math.Ceil(maxResult/factor), kernel.MaxViolation)))
	factor = min(factor, maxResult)
	_, exponent := math.Frexp(factor * maxValue)
	shift := min(max(61-exponent, 0), 62)
	multiplier := math.Ceil(math.Ldexp(factor, shift))
	return kernel.Scale{Max: int64(maxValue), Multiplier: int64(multiplier), Shift: uint32(shift)}
}

// newExcessScale returns the scale under which typical, which is at least 1, becomes kernel.TypicalExcess.
func newExcessScale(typical float64) kernel.Scale {
	return newScale(kernel.TypicalExcess/typical, math.Inf(1), kernel.TypicalExcess<<20)
}

// ComputeMeanDemand returns the mean demand of a stop, or 1 if that is less.
func (in *Instance) ComputeMeanDemand() float64 {
	var total float64
	for _, demand := range in.Kernel.Demands {
		total += float64(min(demand, in.Problem.Capacity()[0]))
	}
	return max(1, total/float64(in.StopCount))
}

// listMeasuredResources returns the resources that have limits, then travel time if the instance has windows.
func (in *Instance) listMeasuredResources() []resource {
	if in.Kernel.Has(kernel.Windows) {
		return append(slices.Clip(in.resources), in.travelTime)
	}
	return in.resources
}

// buildAmounts does not depend on the cost scale. It returns false if ctx ends first.
func (in *Instance) buildAmounts(ctx context.Context) bool {
	k := &in.Kernel
	if len(k.Resources) == len(in.listMeasuredResources()) {
		return true
	}
	var resources []kernel.Resource
	amounts := make([]int64, 0, in.countAmounts())
	for _, r := range in.listMeasuredResources() {
		built := kernel.Resource{Kind: r.kind, Offset: int32(len(amounts))}
		switch r.kind {
		case kernel.NodeResource:
			for node := range k.NodeCount {
				amounts = append(amounts, r.measure(node, in.Depot()))
			}
		case kernel.TableResource:
			amounts = in.appendTable(ctx, amounts, r.measure)
		case kernel.LengthResource:
			maxAmount := 2 * float64(r.limit)
			built.LengthScale = newScale(in.lengthUnit*r.perDistance*r.scale, maxLength, maxAmount)
			for node := range k.NodeCount {
				amounts = append(amounts, int64(math.Ceil(min(r.nodeValue(node)*r.scale, maxAmount))))
			}
			amounts = in.appendDepotArcs(amounts, r.measure)
		}
		if ctx.Err() != nil {
			return false
		}
		resources, k.TimeOffset = append(resources, built), built.Offset
	}
	k.Resources, k.Amounts = resources, amounts
	return true
}

// selectExcessScales needs the neighbor lists.
func (in *Instance) selectExcessScales(params Params) {
	k := &in.Kernel
	meanDemand := in.ComputeMeanDemand()
	k.ExcessScale = newExcessScale(meanDemand)
	k.DemandScale = newScale(meanDemand/kernel.TypicalExcess, kernel.TypicalExcess<<20, kernel.MaxViolation)
	for index, r := range in.resources {
		k.Resources[index].ExcessScale = newExcessScale(in.computeTypicalAmount(r))
	}
	if k.Has(kernel.Windows) {
		in.TypicalTime = in.computeTypicalAmount(in.travelTime)
		k.TimeScale = newExcessScale(max(1, params.TimeExcessRatio*in.TypicalTime))
		k.TimeUnit = int64(params.TimeExcessRatio * in.TypicalTime / kernel.TypicalExcess)
		k.MinTimeExcess = int64(params.MinTimeExcess * kernel.TypicalExcess)
		k.NeighborTimes = in.listNeighborTimes()
	}
}

func (in *Instance) countAmounts() (count int) {
	nodeCount := int(in.Kernel.NodeCount)
	lengths := map[kernel.ResourceKind]int{
		kernel.NodeResource: nodeCount, kernel.TableResource: nodeCount * nodeCount,
		kernel.LengthResource: nodeCount * (1 + 2*int(in.Kernel.NodeCount-in.StopCount)),
	}
	for _, r := range in.listMeasuredResources() {
		count += lengths[r.kind]
	}
	return count
}

// computeTypicalAmount returns what a stop uses of a resource, which makes the resources' penalties comparable.
func (in *Instance) computeTypicalAmount(r resource) float64 {
	var total float64
	for stop := range in.StopCount {
		to := in.Depot()
		if neighbors := in.Kernel.GetNeighbors(stop); len(neighbors) > 0 {
			to = neighbors[min(1, len(neighbors)-1)].Stop
		}
		total += float64(min(r.measure(stop, to), r.limit))
	}
	return max(1, total/float64(in.StopCount), float64(r.limit)/1e4)
}
