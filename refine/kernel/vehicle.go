package kernel

import "github.com/activeroute/activeroute/internal/simt"

// A Vehicle is a type of vehicle. Its routes run from the depot Start to the depot End.
type Vehicle struct {
	Capacity   int64
	Start, End int32

	// The rest is for an instance with a Fleet. A route that has stops costs FixedCost,
	// plus TravelRate of its arcs' costs, plus DurationRate of its duration.
	Count                    int32
	FixedCost                int64
	TravelRate, DurationRate Rate
	StartWindow, EndWindow   Window
	MaxDuration              int64
}

// A Rate is a factor from 0 to 1, as a multiple of 2^-RateBits.
type Rate int64

// RateBits is the precision of a Rate.
const RateBits = 30

// Apply multiplies in two parts, so that no product overflows. It rounds down.
func (r Rate) Apply(value int64) int64 {
	return value>>RateBits*int64(r) + value&(1<<RateBits-1)*int64(r)>>RateBits
}

// CanServe reports whether a vehicle of a Fleet may serve a stop.
func (in *Instance) CanServe(vehicle, stop int32) bool {
	return in.Eligibility[in.EligibilityRows[stop]+vehicle>>5]>>(uint32(vehicle)&31)&1 != 0
}

// limitVehicles lets the solution use the vehicles of its region, and its share of those that the parent does not use.
func (s *Solution) limitVehicles(region *Region) {
	vehicles, limits := s.Instance.Vehicles, s.fleet.vehicleLimits
	for vehicle := range simt.Lanes(int32(len(vehicles))) {
		limits[vehicle] = vehicles[vehicle].Count
	}
	for route := range len(region.Parent.Routes) {
		limits[region.Parent.Routes[route].Vehicle]--
	}
	shareCount := max(1, region.ShareCount)
	for vehicle := range simt.Lanes(int32(len(vehicles))) {
		limits[vehicle] = (limits[vehicle] + (region.ShareIndex+vehicle)%shareCount) / shareCount
	}
	for i := range len(region.RouteIndexes) {
		limits[region.Parent.Routes[region.RouteIndexes[i]].Vehicle]++
	}
	s.countSpareVehicles()
}

func (s *Solution) countSpareVehicles() {
	spareCounts := s.fleet.spareCounts
	for vehicle := range simt.Lanes(int32(len(spareCounts))) {
		spareCounts[vehicle] = s.fleet.vehicleLimits[vehicle]
	}
	for route := int32(1); route < s.RouteCount; route++ {
		if s.Routes[route].Size > 0 {
			spareCounts[s.GetVehicle(route)]--
		}
	}
}

// releaseVehicles ends a move, during which each touched route holds its vehicle even if it is empty.
func (s *Solution) releaseVehicles(isCommit bool) {
	spareCounts := s.fleet.spareCounts
	for i := range s.Move.touchedCount {
		route := s.Move.touchedRoutes[i]
		if !isCommit || s.Routes[route].Size == 0 {
			spareCounts[s.GetVehicle(route)]++
		}
		if !isCommit && s.undo.committedRoutes[route].Size > 0 {
			spareCounts[s.undo.committedLinks[s.GetEndLink(route)].Next]--
		}
	}
}

// changeVehicle gives a route another vehicle, whether or not one is spare.
func (s *Solution) changeVehicle(route, vehicle int32) {
	s.Move.touchOnce(route)
	s.fleet.spareCounts[s.GetVehicle(route)]++
	s.fleet.spareCounts[vehicle]--
	start, size := s.GetStartLink(route), s.Routes[route].Size
	first := s.Links[start].Next
	if size > 0 {
		s.RemoveString(first, size)
	}
	s.resetRoute(route, vehicle)
	if size > 0 {
		s.insertString(start, first, size, false)
	}
}
