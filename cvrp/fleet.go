package cvrp

import (
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Limits on a fleet and on times, set well above practical sizes.
const (
	MaxVehicles = 10_000
	MaxDepots   = 1_000
	MaxWindows  = 8   // of one stop
	MaxTime     = 1e8 // the latest finite bound of a window or a shift
)

// NoDepot is the Start of a route that starts at its first stop, or the End of one that ends at its last.
const NoDepot = -1

// A Window is a closed interval of time, in seconds after midnight. End may be +Inf.
type Window struct{ Start, End float64 }

// A Vehicle describes one or more identical vehicles of a fleet. A limit of 0 means no limit.
type Vehicle struct {
	Name     string // with a Count above 1, the vehicles are "Name 1", "Name 2" and so on
	Count    int    // 0 means 1
	Capacity []float64
	// Start and End are nodes, or NoDepot. Such a node is a depot, and is not served.
	Start, End               int
	ShiftStart, ShiftEnd     float64
	MaxDuration, MaxDistance float64
	MaxStops                 int
	// An unused vehicle costs nothing. DistanceCost is for each unit of distance, and DurationCost for each second of
	// the route's duration. Either makes Money the default objective, and needs it.
	FixedCost, DistanceCost, DurationCost float64
	Skills                                []string
}

// A VehicleType is vehicles that are interchangeable in every plan, as a search needs them. A vehicle that has a
// pin, or that a stop is locked to, is a type by itself. A problem with no Fleet has types too.
type VehicleType struct {
	Count      int // at least 1, and at most MaxRouteCount
	Capacity   Load
	Start, End int // nodes, or NoDepot
	// The route's duration begins inside StartWindow, with the service at Start, and ends inside EndWindow.
	// They combine the shift, the depots' windows and the time of a re-plan. A pinned vehicle's StartWindow is a point.
	StartWindow, EndWindow   Window
	MaxDuration, MaxDistance float64 // +Inf for no limit
	MaxStops                 int     // 0 for no limit
	// A route costs FixedCost + TravelRate × the sum of its arcs' TravelCost + DurationRate × its duration.
	FixedCost, TravelRate, DurationRate float64
	// Pin is the prefix that the vehicle has driven, or nil. It leaves the pin for another stop no earlier than Now.
	Pin Route
}

// A TypedRoute is a route for any vehicle of a type.
type TypedRoute struct {
	Type  int // an index into VehicleTypes
	Route Route
}

// HasFleet reports whether the problem has a Spec.Fleet, so that route k is vehicle k's.
func (p *Problem) HasFleet() bool { return p.spec.Fleet != nil }

// IsDepot reports whether a node is node 0, or a vehicle's start or end. StopCount does not count such nodes.
func (p *Problem) IsDepot(node int) bool { return node == 0 || p.isDepot != nil && p.isDepot[node] }

// VehicleCount returns the number of vehicles in the Fleet, or 0 if there is none.
func (p *Problem) VehicleCount() int { return len(p.vehicles) }

// HasVehicle reports whether name is that of a vehicle, or of an element of the Fleet.
func (p *Problem) HasVehicle(name string) bool { return p.vehiclesByName[foldName(name)].end > 0 }

// Vehicle returns the vehicle of route routeIndex, with a Count of 1 and its own name, or the zero Vehicle if the
// Fleet has too few. Without a Fleet, it is the one that the Spec describes, with no name.
func (p *Problem) Vehicle(routeIndex int) Vehicle {
	spec := &p.spec
	if !p.HasFleet() {
		vehicle := Vehicle{
			Count: 1, Capacity: spec.Capacity, ShiftStart: spec.Start,
			MaxDuration: spec.MaxDuration, MaxDistance: spec.MaxDistance, FixedCost: spec.VehicleCost,
		}
		if spec.OpenRoutes {
			vehicle.End = NoDepot
		}
		return vehicle
	}
	if routeIndex >= len(p.vehicles) {
		return Vehicle{}
	}
	vehicle := spec.Fleet[p.vehicles[routeIndex].element]
	vehicle.Name, vehicle.Count = p.vehicles[routeIndex].name, 1
	return vehicle
}

// A fleetVehicle is one vehicle of a Fleet whose counts are expanded.
type fleetVehicle struct {
	name    string
	element int // an index into Spec.Fleet
}

// A vehicleRange is the vehicles with an index from first to below end: one vehicle, or an element of Spec.Fleet.
type vehicleRange struct{ first, end int }

func (r vehicleRange) contains(vehicle int) bool { return vehicle >= r.first && vehicle < r.end }

// foldName returns the form in which vehicle names and skills are compared.
func foldName(name string) string { return strings.ToLower(norm.NFC.String(strings.TrimSpace(name))) }

// expandFleet names each vehicle. One with no name has its route's number.
func (p *Problem) expandFleet(errs *ValidationErrors) {
	p.vehiclesByName = map[string]vehicleRange{}
	for element, vehicle := range p.spec.Fleet {
		addName := func(name string, count int) {
			key := foldName(name)
			if _, isDuplicate := p.vehiclesByName[key]; isDuplicate {
				errs.add(FieldFleet, element, "vehicle %.40q: a duplicate: an earlier vehicle has the same name", name)
			}
			p.vehiclesByName[key] = vehicleRange{first: len(p.vehicles), end: len(p.vehicles) + count}
		}
		isNamed := foldName(vehicle.Name) != ""
		if isNamed && vehicle.Count > 1 {
			addName(vehicle.Name, vehicle.Count)
		}
		for i := range max(1, vehicle.Count) {
			name := vehicle.Name
			if !isNamed {
				name = strconv.Itoa(len(p.vehicles) + 1)
			} else if vehicle.Count > 1 {
				name += " " + strconv.Itoa(i+1)
			}
			addName(name, 1)
			p.vehicles = append(p.vehicles, fleetVehicle{name: name, element: element})
		}
	}
}
