package cvrp

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// A vehicleClass is a VehicleType with the data that only this package needs.
type vehicleClass struct {
	VehicleType
	vehicles []int   // its vehicles in a Fleet, in ascending order
	skills   []int32 // sorted
	// pinDistance is the distance up to the last pinned stop, and pinDeparture the earliest time to leave it.
	pinDistance, pinDeparture float64
	// cancelledLoad is the goods on board that no stop gets, or nil. Capacity is what they leave free.
	cancelledLoad Load
	// departureLoad is the load with which the initial plan says that a pinned vehicle left, or nil.
	departureLoad []float64
	// pinDelays has the earliest time to leave each pinned stop but the last. It is nil if none was left late.
	pinDelays []float64
}

// VehicleTypes returns the types of all vehicles. The caller must not modify them.
func (p *Problem) VehicleTypes() []VehicleType { return p.types }

// FindVehicleType returns the type that drives a route at an index of a plan, or 0 if no vehicle is left for it.
func (p *Problem) FindVehicleType(routeIndex int, route Route) int {
	if index := p.findClassIndex(routeIndex, route); index < len(p.types) {
		return index
	}
	return 0
}

// findClassIndex is FindVehicleType, but it may return a class whose Count is 0, which has no type.
func (p *Problem) findClassIndex(routeIndex int, route Route) int {
	switch {
	case p.HasFleet() && routeIndex < len(p.classByVehicle):
		return p.classByVehicle[routeIndex]
	case p.HasFleet() || p.pinnedPrefixes == nil:
		return 0
	case len(route) > 0 && p.requirements[route[0].Stop].isPinned:
		return p.requirements[route[0].Stop].carrier
	case p.classes[0].Pin == nil:
		return 0
	default:
		return len(p.classes) - 1
	}
}

func (p *Problem) findClass(routeIndex int, route Route) *vehicleClass {
	return &p.classes[p.findClassIndex(routeIndex, route)]
}

// AssignVehicles returns the plan that gives each route a vehicle of its type.
// No type may have more routes than its Count.
func (p *Problem) AssignVehicles(routes []TypedRoute) Plan {
	plan := make(Plan, 0, len(routes))
	usedCounts := make([]int, len(p.types))
	for _, route := range routes {
		switch {
		case len(route.Route) == 0:
		case p.HasFleet():
			plan = plan.setRoute(p.classes[route.Type].vehicles[usedCounts[route.Type]], route.Route)
			usedCounts[route.Type]++
		default:
			plan = append(plan, route.Route)
		}
	}
	return plan
}

// setRoute returns plan with route at index, extended with empty routes if necessary.
func (plan Plan) setRoute(index int, route Route) Plan {
	plan = append(plan, make(Plan, max(0, index+1-len(plan)))...)
	plan[index] = route
	return plan
}

// newClass returns the class of the vehicle of a route, without the effects of a re-plan.
func (p *Problem) newClass(routeIndex int) vehicleClass {
	vehicle := p.Vehicle(routeIndex)
	shiftEnd := cmp.Or(vehicle.ShiftEnd, math.Inf(1))
	startHours, endHours := p.getOpeningHours(vehicle.Start), p.getOpeningHours(vehicle.End)
	class := vehicleClass{skills: p.findSkillIDs(vehicle.Skills), VehicleType: VehicleType{
		Capacity:    p.scaleAmounts(vehicle.Capacity),
		Start:       vehicle.Start,
		End:         vehicle.End,
		StartWindow: Window{Start: max(vehicle.ShiftStart, startHours.Start), End: min(shiftEnd, startHours.End)},
		EndWindow:   Window{Start: endHours.Start, End: min(shiftEnd, endHours.End)},
		MaxDuration: cmp.Or(vehicle.MaxDuration, math.Inf(1)),
		MaxDistance: cmp.Or(vehicle.MaxDistance, math.Inf(1)),
		MaxStops:    vehicle.MaxStops,
		FixedCost:   vehicle.FixedCost,
		TravelRate:  1,
	}}
	if !p.HasFleet() {
		class.End = 0 // With OpenRoutes, the arcs into node 0 are free.
	}
	if p.spec.Minimize == Money {
		class.TravelRate, class.DurationRate = vehicle.DistanceCost, vehicle.DurationCost
	}
	return class
}

// buildClasses groups the vehicles. pins has each route's pinned prefix, and may omit trailing empty ones.
func (p *Problem) buildClasses(pins Plan) {
	p.classes, p.classByVehicle = nil, nil
	if p.HasFleet() {
		p.groupFleet(pins)
		return
	}
	unpinned := p.newClass(0)
	for _, pin := range pins {
		if len(pin) > 0 {
			class := unpinned
			class.Count, class.Pin = 1, pin
			p.classes = append(p.classes, class)
		}
	}
	unpinned.Count = max(0, p.MaxRouteCount()-len(p.classes))
	if unpinned.Count > 0 {
		p.classes = slices.Insert(p.classes, 0, unpinned)
	} else {
		p.classes = append(p.classes, unpinned) // It still evaluates the routes of an infeasible plan.
	}
}

func (p *Problem) groupFleet(pins Plan) {
	isLocked := map[vehicleRange]bool{}
	for _, requirement := range p.requirements {
		isLocked[requirement.lock] = true
	}
	type classKey struct {
		description int
		lock        vehicleRange
	}
	descriptions, classByKey := map[string]int{}, map[classKey]int{}
	for _, element := range p.spec.Fleet {
		first := len(p.classByVehicle)
		members := vehicleRange{first: first, end: first + max(1, element.Count)}
		class := p.newClass(first)
		description := intern(descriptions, fmt.Sprint(class))
		for vehicle := first; vehicle < members.end; vehicle++ {
			key := classKey{description: description}
			class.Pin = nil
			if vehicle < len(pins) && len(pins[vehicle]) > 0 {
				class.Pin = pins[vehicle]
			}
			if single := (vehicleRange{first: vehicle, end: vehicle + 1}); isLocked[single] || class.Pin != nil {
				key.lock = single
			} else if isLocked[members] {
				key.lock = members
			}
			index := intern(classByKey, key)
			if index == len(p.classes) {
				p.classes = append(p.classes, class)
			}
			p.classByVehicle = append(p.classByVehicle, index)
			p.classes[index].vehicles = append(p.classes[index].vehicles, vehicle)
			p.classes[index].Count = min(p.classes[index].Count+1, p.StopCount())
		}
	}
}

// intern returns the number of key in ids. A new key gets the next number.
func intern[Key comparable](ids map[Key]int, key Key) int {
	id, found := ids[key]
	if !found {
		id = len(ids)
		ids[key] = id
	}
	return id
}

// deriveSearchData computes what depends on the final classes and requirements.
func (p *Problem) deriveSearchData() {
	p.types = nil
	for _, class := range p.classes {
		if class.Count > 0 {
			p.types = append(p.types, class.VehicleType)
		}
	}
	p.classifyStops()
	p.findUnservableStops()
}
