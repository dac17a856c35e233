package instance

import (
	"math"
	"slices"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/refine/kernel"
)

// SelectFleetFeatures returns kernel.Fleet and the features that need it, or 0 for identical vehicles whose routes
// have only sums over their arcs, which a faster path searches.
func SelectFleetFeatures(problem *cvrp.Problem) (features kernel.Features) {
	if problem.HasSchedule() {
		features |= kernel.Windows
	}
	for _, vehicle := range problem.VehicleTypes() {
		if vehicle.DurationRate > 0 || problem.HasSchedule() && !math.IsInf(vehicle.MaxDuration, 1) {
			features |= kernel.Windows | kernel.Durations
		}
	}
	if problem.HasPickups() && !problem.HasBackhauls() { // Backhauls are a further dimension: see defineResources.
		features |= kernel.Pickups
	}
	if problem.HasPrizes() {
		features |= kernel.Prizes
	}
	if features != 0 || problem.HasFleet() || len(problem.Pins()) > 0 {
		features |= kernel.Fleet
	}
	return features
}

// HasFleet reports whether the instance has kernel.Fleet.
func (in *Instance) HasFleet() bool { return in.Kernel.Has(kernel.Fleet) }

// listDepots returns the problem's nodes at which routes start or end, which may include cvrp.NoDepot.
func listDepots(problem *cvrp.Problem) (depots []int) {
	for _, vehicle := range problem.VehicleTypes() {
		depots = append(depots, vehicle.Start, vehicle.End)
	}
	slices.Sort(depots)
	return slices.Compact(depots)
}

// CountDepots returns the number of an instance's nodes that are not stops.
func CountDepots(problem *cvrp.Problem) int { return len(listDepots(problem)) }

func (in *Instance) defineVehicles() {
	findDepot := func(problemNode int) int32 {
		index, _ := slices.BinarySearch(in.ProblemNodes[in.StopCount:], problemNode)
		return in.StopCount + int32(index)
	}
	for _, vehicle := range in.Problem.VehicleTypes() {
		in.Kernel.Vehicles = append(in.Kernel.Vehicles, kernel.Vehicle{
			Capacity: vehicle.Capacity[0], Start: findDepot(vehicle.Start), End: findDepot(vehicle.End),
			Count: int32(vehicle.Count),
		})
	}
}

// buildEligibility gives stops of one class the same row. A pin has its own, with only its vehicle.
func (in *Instance) buildEligibility() {
	k, rowByClass := &in.Kernel, map[int]int32{}
	k.Eligibility, k.EligibilityRows = nil, make([]int32, in.StopCount)
	for stop, problemNode := range in.ProblemNodes[:in.StopCount] {
		class, pin := in.Problem.EligibilityClass(problemNode), in.pins[int32(stop)]
		if pin != nil {
			class = -1 - stop
		}
		if _, exists := rowByClass[class]; !exists {
			rowByClass[class] = int32(len(k.Eligibility))
			row := make([]uint32, in.countEligibilityWords())
			for vehicle := range k.Vehicles {
				isAllowed := pin == nil && in.Problem.CanServe(vehicle, problemNode) || pin != nil && pin.Type == vehicle
				if isAllowed && in.hasShift(vehicle) {
					row[vehicle/32] |= 1 << (vehicle % 32)
				}
			}
			k.Eligibility = append(k.Eligibility, row...)
		}
		k.EligibilityRows[stop] = rowByClass[class]
	}
}

// hasShift reports whether a vehicle can start and end at all. The time of a re-plan may be after its depot closes.
func (in *Instance) hasShift(vehicleIndex int) bool {
	vehicle := &in.Problem.VehicleTypes()[vehicleIndex]
	return vehicle.StartWindow.Start <= vehicle.StartWindow.End && vehicle.EndWindow.Start <= vehicle.EndWindow.End
}

// getCargo returns a node's amounts. A pin's delivery includes the most by which the load rises before its last stop.
func (in *Instance) getCargo(node int32, dimension int) (cargo kernel.Cargo) {
	if node >= in.StopCount {
		return cargo
	}
	p, pin := in.Problem, in.pins[node]
	if pin == nil {
		stop := in.ProblemNodes[node]
		return kernel.Cargo{Delivery: p.Demand(stop)[dimension], Pickup: p.Pickup(stop)[dimension]}
	}
	var rise int64
	for _, visit := range pin.Route {
		cargo.Delivery += p.Demand(visit.Stop)[dimension]
		cargo.Pickup += p.Pickup(visit.Stop)[dimension]
		rise = max(rise, cargo.Pickup-cargo.Delivery)
	}
	if !p.HasBackhauls() {
		cargo.Delivery += rise
	}
	return cargo
}

func (in *Instance) buildCargo() {
	k, capacity := &in.Kernel, in.Problem.Capacity()
	k.Cargo, k.Capacities, k.CargoScales = nil, nil, nil
	totals := make([]float64, len(capacity))
	for node := range k.NodeCount {
		for dimension := range capacity {
			cargo := in.getCargo(node, dimension)
			k.Cargo = append(k.Cargo, cargo)
			totals[dimension] += float64(max(cargo.Delivery, cargo.Pickup))
		}
	}
	for _, vehicle := range in.Problem.VehicleTypes() {
		k.Capacities = append(k.Capacities, vehicle.Capacity...)
	}
	for _, total := range totals {
		k.CargoScales = append(k.CargoScales, newExcessScale(max(1, total/float64(in.StopCount))))
	}
}

// IsOptional reports whether a stop has a prize. A pinned stop is required.
func (in *Instance) IsOptional(stop int32) bool { return in.Priorities[stop] == optionalPriority }

// CountSpareVehicles returns, for each type, the number of vehicles that routes leave unused.
func (in *Instance) CountSpareVehicles(routes []Route) []int32 {
	counts := make([]int32, len(in.Kernel.Vehicles))
	for index, vehicle := range in.Kernel.Vehicles {
		counts[index] = vehicle.Count
	}
	for _, route := range routes {
		counts[route.Vehicle]--
	}
	return counts
}
