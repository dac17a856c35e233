package cvrp

import (
	"fmt"
	"slices"
)

// AllowsSplitDelivery reports whether a stop's demand may be split among several visits.
func (p *Problem) AllowsSplitDelivery() bool { return p.spec.SplitDelivery }

// WithoutSplitDelivery returns a copy of p with SplitDelivery off, whose feasible plans are also feasible for p.
// The copy has no initial plan, since that of p may contain split deliveries.
func (p *Problem) WithoutSplitDelivery() *Problem {
	unsplit := *p
	unsplit.spec.SplitDelivery = false
	unsplit.minVisitCount = p.StopCount()
	unsplit.initialPlan = nil
	unsplit.buildClasses(nil)
	unsplit.applyNow(p.now)
	unsplit.deriveSearchData()
	return &unsplit
}

// countMinVisits returns the minimum number of visits needed to serve stop, assuming that it is servable.
func (p *Problem) countMinVisits(stop int) int {
	if !p.AllowsSplitDelivery() {
		return 1
	}
	return int(max(1, (p.Demand(stop)[0]-1)/p.capacity[0]+1))
}

func (p *Problem) checkVisitCount(errs *ValidationErrors) {
	if p.AllowsSplitDelivery() && len(p.capacity) > 1 {
		errs.add(FieldCapacity, NoIndex, "split deliveries are not supported with a capacity in several dimensions")
		return
	}
	for stop := 1; stop < p.nodeCount && len(*errs) == 0; stop++ {
		if p.IsDepot(stop) {
			continue
		}
		p.minVisitCount += p.countMinVisits(stop)
		if p.AllowsSplitDelivery() && p.Demand(stop)[0] > MaxLoad {
			errs.add(FieldDemand, stop, "%s: the demand can't be represented exactly with %d decimal places: "+
				"round the demands, or use a larger unit", p.describeNode(stop), p.scales[0])
		} else if p.minVisitCount > MaxStops {
			errs.add(FieldDemand, stop, "%s: the demands up to this stop exceed the limit of %d visits: "+
				"is the capacity in the same unit?", p.describeNode(stop), MaxStops)
		}
	}
}

// assignAmountsGreedily sets the amount of each visit, in plan order, to the minimum of its stop's unmet demand,
// its route's residual capacity, and its element of maxAmounts if that is not nil.
// It returns the unmet demand by stop and the residual capacity by route.
func (p *Problem) assignAmountsGreedily(plan Plan, maxAmounts Load) (unmetDemands, residualCapacity []int64) {
	unmetDemands = slices.Clone(p.demands)
	residualCapacity = slices.Repeat(p.capacity, len(plan))
	for r, route := range plan {
		amounts := make(Load, len(route))
		for i, visit := range route {
			limit := residualCapacity[r]
			if maxAmounts != nil {
				limit = min(limit, maxAmounts[0])
				maxAmounts = maxAmounts[1:]
			}
			route[i].Amount = amounts[i : i+1 : i+1]
			if p.isStop(visit.Stop) {
				amounts[i] = min(unmetDemands[visit.Stop], limit)
				unmetDemands[visit.Stop] -= amounts[i]
				residualCapacity[r] -= amounts[i]
			}
		}
	}
	return unmetDemands, residualCapacity
}

// AssignSplitAmounts sets the amounts of a split plan's visits to a feasible assignment, if one exists.
// Otherwise some stop is left with unmet demand.
func (p *Problem) AssignSplitAmounts(plan Plan) error {
	if !p.AllowsSplitDelivery() {
		return nil
	}
	unmetDemands, residualCapacity := p.assignAmountsGreedily(plan, nil)
	return p.solveMaxFlow(plan, unmetDemands, residualCapacity)
}

// SetAmounts assigns amounts, in the Spec's unit and in plan order, to the visits of a split plan.
// It returns an error for each amount that is not a non-negative multiple of the fixed-point resolution.
func (p *Problem) SetAmounts(plan Plan, amounts []float64) (errs []error) {
	var loads Load
	for r, route := range plan {
		for i, visit := range route {
			amount := amounts[len(loads)]
			load, exact := p.scales[0].roundToLoad(amount)
			if !exact && p.roundingErrorBound() == 0 || !isValidAmount(amount) {
				errs = append(errs, fmt.Errorf("route %d delivers %g to %s, but an amount must be a non-negative multiple of %g",
					r+1, amount, p.describeNode(visit.Stop), p.UnscaleLoad(Load{1})[0]))
			}
			route[i].Amount = Load{load}
			loads = append(loads, load)
		}
	}
	if errorBound := p.roundingErrorBound(); errorBound > 0 && errs == nil {
		p.restoreExactAmounts(plan, loads, errorBound)
	}
	return errs
}

// roundingErrorBound bounds the error of a load's round trip through float64. It is 0 unless loads have over 14 digits.
func (p *Problem) roundingErrorBound() int64 { return p.capacity[0] / 1e14 }

// restoreExactAmounts replaces the stated amounts with exact ones that differ only by rounding error, if any exist.
func (p *Problem) restoreExactAmounts(plan Plan, stated Load, errorBound int64) {
	visitCount := int64(len(stated))
	lowerBounds := make(Load, len(stated))
	for i, amount := range stated {
		lowerBounds[i] = max(0, amount-errorBound)
	}
	unmetDemands, residualCapacity := p.assignAmountsGreedily(plan, lowerBounds)
	err := p.solveMaxFlow(plan, unmetDemands, residualCapacity)
	visits := slices.Concat(plan...)
	for i, visit := range visits {
		if change := visit.Amount[0] - stated[i]; err != nil || max(change, -change) > 2*errorBound*visitCount {
			for i, visit := range visits {
				visit.Amount[0] = stated[i]
			}
			return
		}
	}
}
