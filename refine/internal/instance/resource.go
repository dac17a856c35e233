package instance

import (
	"cmp"
	"math"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/refine/kernel"
)

// A resource is the definition of a kernel.Resource. A first plan uses it directly, since tables take time to fill.
type resource struct {
	kind     kernel.ResourceKind
	limit    int64 // the highest of any vehicle that has one
	getLimit func(vehicle *cvrp.VehicleType) int64
	measure  func(from, to int32) int64

	// A LengthResource's amount is scale × (the origin's nodeValue + perDistance × the distance).
	scale, perDistance float64
	nodeValue          func(node int32) float64
}

// limitBits is the precision of a distance or a duration, relative to its limit.
const limitBits = 44

// hasForbiddenArcResource reports whether an instance of problem has a kernel.ForbiddenArcResource, which is its last.
func hasForbiddenArcResource(problem *cvrp.Problem) bool {
	return problem.HasForbiddenArcs() || len(problem.Pins()) > 0
}

// noLimit is the limit of a vehicle that has none.
const noLimit = kernel.MaxViolation / 2

// A limitGetter returns one limit of a vehicle, which is +Inf if it has none.
type limitGetter func(vehicle *cvrp.VehicleType) float64

func getMaxDistance(vehicle *cvrp.VehicleType) float64 { return vehicle.MaxDistance }

func getMaxDuration(vehicle *cvrp.VehicleType) float64 { return vehicle.MaxDuration }

func getMaxStops(vehicle *cvrp.VehicleType) float64 {
	return cmp.Or(float64(vehicle.MaxStops), math.Inf(1))
}

// findMaxLimit returns the highest limit of the vehicles that have one, or 0.
func findMaxLimit(problem *cvrp.Problem, getLimit limitGetter) (maxLimit float64) {
	vehicles := problem.VehicleTypes()
	for i := range vehicles {
		if limit := getLimit(&vehicles[i]); !math.IsInf(limit, 1) {
			maxLimit = max(maxLimit, limit)
		}
	}
	return maxLimit
}

// CountLengthResources returns how many resources of an instance of problem are distances or times.
func CountLengthResources(problem *cvrp.Problem) (count int) {
	for _, exists := range []bool{
		findMaxLimit(problem, getMaxDistance) > 0, hasDurationResource(problem),
		SelectFleetFeatures(problem)&kernel.Windows != 0,
	} {
		if exists {
			count++
		}
	}
	return count
}

// hasDurationResource reports whether a duration has a limit and is a sum over arcs, as it is if nothing waits.
func hasDurationResource(problem *cvrp.Problem) bool {
	return findMaxLimit(problem, getMaxDuration) > 0 && !problem.HasSchedule()
}

func (in *Instance) defineResources() {
	p := in.Problem
	for dimension := range p.Capacity() {
		getCapacity := func(vehicle *cvrp.VehicleType) int64 { return vehicle.Capacity[dimension] }
		if dimension > 0 {
			in.defineAmount(getCapacity, func(node int32) int64 { return in.getCargo(node, dimension).Delivery })
		}
		if p.HasBackhauls() { // The vehicle is empty before its first pickup.
			in.defineAmount(getCapacity, func(node int32) int64 { return in.getCargo(node, dimension).Pickup })
		}
	}
	if findMaxLimit(p, getMaxStops) > 0 {
		getLimit := func(vehicle *cvrp.VehicleType) int64 { return int64(min(getMaxStops(vehicle), cvrp.MaxStops)) }
		in.defineAmount(getLimit, in.countVisits)
	}
	if findMaxLimit(p, getMaxDistance) > 0 {
		getDistance := func(from, to int32) float64 { return in.evaluateArc(from, to, p.Distance) }
		in.defineLength(getMaxDistance, getDistance, 1, func(int32) float64 { return 0 })
	}
	if hasDurationResource(p) {
		in.defineLength(getMaxDuration, in.getTravelTime, in.getSlowness(), in.getServiceTime)
	}
	if hasForbiddenArcResource(p) {
		in.resources = append(in.resources, resource{
			kind: kernel.ForbiddenArcResource, measure: in.countForbidden,
			getLimit: func(*cvrp.VehicleType) int64 { return 0 },
		})
	}
	if len(in.resources) > 0 {
		in.Kernel.Features |= kernel.Resources
	}
	in.Kernel.ResourceCount = int32(len(in.resources))
	for _, vehicle := range p.VehicleTypes() {
		for _, r := range in.resources {
			in.Kernel.Limits = append(in.Kernel.Limits, r.getLimit(&vehicle))
		}
	}
}

func (in *Instance) countVisits(node int32) int64 {
	switch {
	case node >= in.StopCount:
		return 0
	case in.IsPinned(node):
		return int64(len(in.pins[node].Route))
	default:
		return 1
	}
}

func (in *Instance) defineAmount(getLimit func(*cvrp.VehicleType) int64, getAmount func(node int32) int64) {
	amounts := in.collectAmounts(getAmount)
	r := resource{
		kind: kernel.NodeResource, getLimit: getLimit, measure: func(from, _ int32) int64 { return amounts[from] },
	}
	for _, vehicle := range in.Problem.VehicleTypes() {
		r.limit = max(r.limit, getLimit(&vehicle))
	}
	in.resources = append(in.resources, r)
}

// getSlowness returns the duration of a unit of distance, or 0 if durations do not come from a speed.
func (in *Instance) getSlowness() float64 {
	if speed := in.Problem.Speed(); speed > 0 {
		return 1 / speed
	}
	return 0
}

// defineLength adds half of the checker's tolerance to each limit, so that a route exactly at it is feasible.
func (in *Instance) defineLength(
	getLimit limitGetter, evaluate func(from, to int32) float64, perDistance float64, nodeValue func(int32) float64,
) {
	r := in.newLengthResource(findMaxLimit(in.Problem, getLimit), evaluate, perDistance, nodeValue)
	r.getLimit = func(vehicle *cvrp.VehicleType) int64 {
		return int64(min(getLimit(vehicle)*(1+cvrp.LimitTolerance/2)*r.scale, noLimit))
	}
	in.resources = append(in.resources, r)
}

// getLengthScale returns a power of two, which keeps whole numbers exact.
func getLengthScale(limit float64) float64 {
	_, exponent := math.Frexp(limit)
	return math.Ldexp(1, limitBits-max(exponent, -900))
}

// newLengthResource rounds each arc up, so that a route within an integer limit passes the problem's checker.
func (in *Instance) newLengthResource(
	limit float64, evaluate func(from, to int32) float64, perDistance float64, nodeValue func(int32) float64,
) resource {
	scale, kind := getLengthScale(limit), kernel.LengthResource
	if in.Kernel.Has(kernel.CostTable) {
		kind = kernel.TableResource
	}
	return resource{
		kind: kind, limit: int64(limit * scale), scale: scale, perDistance: perDistance, nodeValue: nodeValue,
		measure: func(from, to int32) int64 { return int64(math.Ceil(min(evaluate(from, to), 2*limit) * scale)) },
	}
}

func (in *Instance) countForbidden(from, to int32) int64 {
	if math.IsInf(in.getTrueCost(from, to), 1) {
		return 1
	}
	return 0
}
