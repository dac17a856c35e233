package instance

import (
	"cmp"
	"math"

	"github.com/activeroute/activeroute/refine/kernel"
)

// tieBreakShare is the cost of all travel by a vehicle that has no rates, as a share of the least fixed cost or prize.
// It gives the search a reason to shorten routes that cost the same.
const tieBreakShare = 1e-4

// maxChargeBits bounds an integer fixed cost or prize, so that their sum over a solution can't overflow.
const maxChargeBits = 42

// estimateSlowness returns the travel time for each unit of travel cost, on arcs between near stops.
func (in *Instance) estimateSlowness() float64 {
	var time, cost float64
	for node := 1; node < len(in.ProblemNodes); node++ {
		from, to := max(0, in.ProblemNodes[node-1]), max(0, in.ProblemNodes[node])
		arcTime, arcCost := in.Problem.Duration(from, to), in.Problem.TravelCost(from, to)
		if arcTime < in.horizon && !math.IsInf(arcCost, 1) {
			time, cost = time+arcTime, cost+arcCost
		}
	}
	if time == 0 || cost == 0 {
		return cmp.Or(in.getSlowness(), 1)
	}
	return time / cost
}

// measureCharges returns the least and the greatest positive fixed cost or prize, or 0 twice.
func (in *Instance) measureCharges() (least, greatest float64) {
	add := func(charge float64) {
		if charge > 0 {
			least, greatest = min(cmp.Or(least, charge), charge), max(greatest, charge)
		}
	}
	for _, vehicle := range in.Problem.VehicleTypes() {
		add(vehicle.FixedCost)
	}
	for _, problemNode := range in.ProblemNodes[:in.StopCount] {
		add(in.Problem.Prize(problemNode))
	}
	return least, greatest
}

// selectRates returns each vehicle's cost for a unit of travel cost, and the highest such cost with that of its time.
func (in *Instance) selectRates(typicalTravel float64) (travelRates []float64, maxRate float64) {
	leastCharge, _ := in.measureCharges()
	tieBreakRate := tieBreakShare * cmp.Or(leastCharge, 1) / (typicalTravel * float64(in.StopCount))
	for _, vehicle := range in.Problem.VehicleTypes() {
		if rate := vehicle.TravelRate + vehicle.DurationRate*in.slowness; rate > 0 {
			maxRate, tieBreakRate = max(maxRate, rate), min(tieBreakRate, tieBreakShare*rate)
		}
	}
	for _, vehicle := range in.Problem.VehicleTypes() {
		rate := vehicle.TravelRate
		if rate == 0 && vehicle.DurationRate == 0 {
			rate = tieBreakRate
		}
		travelRates = append(travelRates, rate)
	}
	return travelRates, max(maxRate, tieBreakRate)
}

// limitCostScale returns the highest scale of travel costs at which the fleet's other costs fit their integers.
func (in *Instance) limitCostScale(typicalTravel float64) float64 {
	_, maxRate := in.selectRates(typicalTravel)
	_, greatestCharge := in.measureCharges()
	scale := maxRate * (1 << maxChargeBits) / greatestCharge
	for _, vehicle := range in.Problem.VehicleTypes() {
		if vehicle.DurationRate > 0 {
			scale = min(scale, maxRate*in.timeScale/vehicle.DurationRate)
		}
	}
	return scale
}

func toRate(value float64) kernel.Rate {
	return kernel.Rate(math.Round(math.Ldexp(value, kernel.RateBits)))
}

// quantizeRates converts the vehicles' costs and the prizes, in a unit that makes the highest rate 1.
func (in *Instance) quantizeRates() {
	k := &in.Kernel
	travelRates, maxRate := in.selectRates(in.typicalCost)
	in.moneyScale = in.costScale / maxRate
	for index, vehicle := range in.Problem.VehicleTypes() {
		converted := &k.Vehicles[index]
		converted.FixedCost = int64(vehicle.FixedCost * in.moneyScale)
		converted.TravelRate = toRate(travelRates[index] / maxRate)
		if vehicle.DurationRate > 0 {
			converted.DurationRate = toRate(vehicle.DurationRate * in.moneyScale / in.timeScale)
		}
	}
	k.Prizes, in.totalPrize = nil, 0
	if k.Has(kernel.Prizes) {
		k.Prizes = make([]int64, k.NodeCount)
		for stop := range in.StopCount {
			if in.IsOptional(stop) {
				k.Prizes[stop] = int64(math.Ceil(in.Problem.Prize(in.ProblemNodes[stop]) * in.moneyScale))
				in.totalPrize += k.Prizes[stop]
			}
		}
	}
}

// getEffectiveRate returns a vehicle's cost for a unit of an arc's cost, with that of the arc's time.
func (in *Instance) getEffectiveRate(vehicleIndex int32) float64 {
	if !in.HasFleet() {
		return 1
	}
	durationRate := in.Problem.VehicleTypes()[vehicleIndex].DurationRate
	travelRate := math.Ldexp(float64(in.Kernel.Vehicles[vehicleIndex].TravelRate), -kernel.RateBits)
	return travelRate + durationRate*in.slowness*in.moneyScale/in.costScale
}

// computeNewRouteCosts takes time in proportion to the depots, and not to the vehicles.
func (in *Instance) computeNewRouteCosts(farRatio float64) []kernel.NewRouteCost {
	k := &in.Kernel
	least, minRate := k.Vehicles[0], 1.0
	isStart, isEnd := make([]bool, k.NodeCount), make([]bool, k.NodeCount)
	for index, vehicle := range k.Vehicles {
		least.FixedCost, least.TravelRate = min(least.FixedCost, vehicle.FixedCost), min(least.TravelRate, vehicle.TravelRate)
		isStart[vehicle.Start], isEnd[vehicle.End] = true, true
		minRate = min(minRate, in.getEffectiveRate(int32(index)))
	}
	costs := make([]kernel.NewRouteCost, in.StopCount)
	in.depotCosts = make([]int64, in.StopCount)
	for stop := range in.StopCount {
		outbound, inbound := in.getMaxCost()+1, in.getMaxCost()+1
		for depot := in.StopCount; depot < k.NodeCount; depot++ {
			if isStart[depot] {
				outbound = min(outbound, k.GetOutboundCost(depot, stop))
			}
			if isEnd[depot] {
				inbound = min(inbound, k.GetInboundCost(stop, depot))
			}
		}
		nearest := min(outbound, inbound)
		if nearest == 0 { // An open start or end.
			nearest = max(outbound, inbound, 4*int64(in.typicalCost*in.costScale))
		}
		in.depotCosts[stop] = int64(minRate * float64(nearest))
		costs[stop] = kernel.NewRouteCost{
			Least: least.FixedCost + least.TravelRate.Apply(outbound+inbound),
			Depot: min(outbound, inbound),
			Far:   int64(farRatio * float64(in.depotCosts[stop])),
		}
	}
	return costs
}

// computeFleetRouteCost returns a route's cost less its prizes, given the sum of its arcs' costs.
func (in *Instance) computeFleetRouteCost(route Route, length int64) int64 {
	k := &in.Kernel
	vehicle := &k.Vehicles[route.Vehicle]
	cost := vehicle.FixedCost + vehicle.TravelRate.Apply(length)
	if vehicle.DurationRate > 0 {
		duration := in.Problem.TypedTrip(in.exportRoute(route, nil)).Duration
		cost += vehicle.DurationRate.Apply(int64(min(duration*in.timeScale, kernel.Never)))
	}
	for i := 0; i < len(route.Stops) && k.Has(kernel.Prizes); i++ {
		cost -= k.Prizes[route.Stops[i]]
	}
	return cost
}

// GetDepotCost returns the least cost of driving between a stop and a depot, without the vehicle's own.
func (in *Instance) GetDepotCost(stop int32) int64 {
	if in.HasFleet() {
		return in.depotCosts[stop]
	}
	return in.Kernel.GetOutboundCost(in.Depot(), stop) - in.quantizeCost(in.Problem.VehicleCost())
}
