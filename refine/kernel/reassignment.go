package kernel

import "github.com/activeroute/activeroute/internal/simt"

// reassignVehicles gives a touched route a vehicle of another type. That is another route's, in exchange, or a spare
// one; then a second route may make up the change in capacity. It returns the vehicle of a route to open, or None.
func (a *Annealer) reassignVehicles() int32 {
	s := &a.Solution
	route := s.Move.touchedRoutes[a.Random.IntN(s.Move.touchedCount)]
	partner := s.Move.touchedRoutes[a.Random.IntN(s.Move.touchedCount)]
	vehicleCount, previous := int32(len(s.Instance.Vehicles)), s.GetVehicle(route)
	vehicle := (previous + 1 + a.Random.IntN(vehicleCount-1)) % vehicleCount
	isExchange := s.GetVehicle(partner) != previous && a.Random.IntN(2) == 0
	if !isExchange && s.fleet.spareCounts[vehicle] <= 0 {
		partner, isExchange = 1+a.Random.IntN(s.RouteCount-1), true
		if s.Routes[partner].Size == 0 || s.GetVehicle(partner) == previous {
			return None
		}
	}
	if isExchange {
		vehicle = s.GetVehicle(partner)
	}
	for isSecond := false; ; isSecond = true { // A loop gives a GPU's kernel one inlined copy of its body.
		a.releaseStops(route, vehicle)
		if vehicle != None {
			s.changeVehicle(route, vehicle)
		}
		if isSecond || !isExchange && !a.Random.Bernoulli(a.Params.Fleet.BalanceProbability) {
			return None
		}
		opensRoute := partner == route
		route, vehicle = partner, previous
		if isExchange {
			continue
		}
		capacity := a.computeShortage()
		if !opensRoute {
			capacity += s.Instance.Vehicles[s.GetVehicle(route)].Capacity
		}
		vehicle = s.findSmallestSpare(capacity)
		if opensRoute || vehicle == None && capacity > 0 {
			return vehicle
		}
	}
}

// computeShortage returns by how much the demand of the removed stops exceeds the touched routes' residual capacity.
func (a *Annealer) computeShortage() int64 {
	s := &a.Solution
	var shortage int64
	for i := range a.RemovedCount {
		shortage = min(shortage+s.Instance.Demands[s.Links[a.Removed[i]].Node], MaxViolation)
	}
	for i := range s.Move.touchedCount {
		shortage = max(shortage-max(0, s.Routes[s.Move.touchedRoutes[i]].ResidualCapacity), -MaxViolation)
	}
	return shortage
}

// findSmallestSpare returns the smallest spare vehicle with at least a capacity, or None if none is needed or spare.
func (s *Solution) findSmallestSpare(capacity int64) int32 {
	least, index := int64(InfiniteCost), int32(None)
	for vehicle := range simt.Lanes(int32(len(s.Instance.Vehicles))) {
		size := s.Instance.Vehicles[vehicle].Capacity
		if capacity > 0 && size >= capacity && s.fleet.spareCounts[vehicle] > 0 {
			least, index = simt.ArgMin(least, index, size, vehicle)
		}
	}
	return index
}

// releaseStops removes from a route the stops that a vehicle may not serve, or all for None, and then a string
// while its load exceeds that vehicle's capacity. If Removed fills first, the move is penalized or invalid.
func (a *Annealer) releaseStops(route, vehicle int32) {
	s := &a.Solution
	in := &s.Instance
	s.Move.touchOnce(route)
	minResidual, link := int64(0), s.Links[s.GetStartLink(route)].Next
	if vehicle != None {
		minResidual = in.Vehicles[s.GetVehicle(route)].Capacity - in.Vehicles[vehicle].Capacity
	}
	for isReducingLoad := false; a.RemovedCount < MaxRemoved && s.Routes[route].Size > 0; {
		if isReducingLoad && s.Routes[route].ResidualCapacity >= minResidual {
			return
		}
		if !s.IsStop(link) {
			link, isReducingLoad = a.sampleLink(route), true
		} else if isReducingLoad || vehicle == None || !in.CanServe(vehicle, s.Links[link].Node) {
			link = a.removeForReinsertion(link, 1)
		} else {
			link = s.Links[link].Next
		}
	}
}
