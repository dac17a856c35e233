package cvrp

import (
	"fmt"
	"math"
	"slices"
)

// checkFleetSize checks what the other checks rely on, and finds the depots.
func (p *Problem) checkFleetSize(errs *ValidationErrors) {
	if !p.HasFleet() || p.nodeCount == 0 {
		return
	}
	if len(p.spec.Fleet) == 0 {
		errs.add(FieldFleet, NoIndex, "the fleet has no vehicles")
	}
	p.isDepot = make([]bool, p.nodeCount)
	vehicleCount, depotCount := 0, 0
	for element, vehicle := range p.spec.Fleet {
		for _, node := range []int{vehicle.Start, vehicle.End} {
			if node < NoDepot || node >= p.nodeCount {
				errs.add(FieldFleet, element, "%s: its start or end %d is not a node", p.describeElement(element), node)
			} else if node != NoDepot && !p.isDepot[node] {
				p.isDepot[node] = true
				p.stopCount -= min(node, 1)
				depotCount++
			}
		}
		vehicleCount += min(max(1, vehicle.Count), MaxVehicles+1)
		if vehicleCount > MaxVehicles {
			errs.add(FieldFleet, element, "%s: the fleet exceeds the limit of %d vehicles",
				p.describeElement(element), MaxVehicles)
			return
		}
		if depotCount > MaxDepots {
			errs.add(FieldFleet, element, "%s: the fleet exceeds the limit of %d depots",
				p.describeElement(element), MaxDepots)
			return
		}
	}
}

// describeElement formats an element of Spec.Fleet for an error message.
func (p *Problem) describeElement(element int) string {
	if name := p.spec.Fleet[element].Name; name != "" {
		return fmt.Sprintf("vehicle %.40q", name)
	}
	return fmt.Sprintf("vehicle %d", element+1)
}

func (p *Problem) checkFleet(errs *ValidationErrors) {
	spec := &p.spec
	if !p.HasFleet() {
		return
	}
	refuse := func(field Field, name string, isSet bool) {
		if isSet {
			errs.add(field, NoIndex, "%s describes identical vehicles, and can't be set beside a fleet", name)
		}
	}
	refuse(FieldCapacity, "the capacity", len(spec.Capacity) > 0)
	refuse(FieldVehicles, "the number of vehicles", spec.Vehicles != 0)
	refuse(FieldVehicleCost, "the vehicle cost", spec.VehicleCost != 0)
	refuse(FieldMaxDistance, "the limit on distance", spec.MaxDistance != 0)
	refuse(FieldMaxDuration, "the limit on duration", spec.MaxDuration != 0)
	refuse(FieldStart, "the start time", spec.Start != 0)
	refuse(FieldFleet, "the option of open routes", spec.OpenRoutes)
	for element, vehicle := range spec.Fleet {
		report := func(format string, arguments ...any) {
			errs.add(FieldFleet, element, "%s: "+format, append([]any{p.describeElement(element)}, arguments...)...)
		}
		p.checkVehicleValues(vehicle, report)
		p.checkVehicleNeeds(vehicle, report)
	}
}

func (p *Problem) checkVehicleValues(vehicle Vehicle, report func(format string, arguments ...any)) {
	if !isValidText(vehicle.Name) || slices.ContainsFunc(vehicle.Skills, func(s string) bool { return !isValidText(s) }) {
		report("a name or a skill must be UTF-8 of at most %d bytes", MaxTextBytes)
	}
	if len(vehicle.Capacity) != p.countDimensions() {
		report("the capacity has %d numbers, but the first vehicle's has %d", len(vehicle.Capacity), p.countDimensions())
	}
	checkAmount := func(name string, value float64) {
		if !isValidSetting(value) {
			report("%s must be a number, 0 or more, not %g", name, value)
		}
	}
	for _, capacity := range vehicle.Capacity {
		checkAmount("the capacity", capacity)
	}
	checkAmount("the count", float64(vehicle.Count))
	checkAmount("max duration", vehicle.MaxDuration)
	checkAmount("max distance", vehicle.MaxDistance)
	checkAmount("max stops", float64(vehicle.MaxStops))
	checkAmount("the fixed cost", vehicle.FixedCost)
	checkAmount("the cost per distance", vehicle.DistanceCost)
	checkAmount("the cost per time", vehicle.DurationCost)
	shift := Window{Start: vehicle.ShiftStart, End: vehicle.ShiftEnd}
	if shift.End == 0 {
		shift.End = math.Inf(1)
	}
	if defect := shift.findDefect(); defect != "" {
		report("the shift %s", defect)
	}
}

// checkVehicleNeeds checks that the problem has the data that a vehicle's limits and costs refer to.
func (p *Problem) checkVehicleNeeds(vehicle Vehicle, report func(format string, arguments ...any)) {
	switch {
	case !p.HasDurations() && (vehicle.ShiftStart > 0 || isLimit(vehicle.ShiftEnd)):
		report("a shift %v", needsDurations)
	case !p.HasDurations() && vehicle.MaxDuration > 0:
		report("a limit on duration %v", needsDurations)
	case !p.HasDurations() && vehicle.DurationCost > 0:
		report("a cost per time %v", needsDurations)
	case !p.HasDistances() && vehicle.MaxDistance > 0:
		report("a limit on distance %v", needsDistances)
	case !p.HasDistances() && vehicle.DistanceCost > 0:
		report("a cost per distance %v", needsDistances)
	case vehicle.hasRate() && p.spec.Minimize != Money:
		report("a cost per distance or per time needs the objective %q, not %.40q", Money, p.spec.Minimize)
	}
}

func (v Vehicle) hasRate() bool { return v.DistanceCost > 0 || v.DurationCost > 0 }

func isValidTime(time float64) bool { return time >= 0 && time <= MaxTime }

// findDefect returns the predicate of an error message about an invalid window, or "".
func (w Window) findDefect() string {
	switch {
	case !isValidTime(w.Start) || !isValidTime(w.End) && !math.IsInf(w.End, 1):
		return fmt.Sprintf("from %g to %g must have times from 0 to %.0f seconds", w.Start, w.End, MaxTime)
	case w.End < w.Start:
		return fmt.Sprintf("ends at %s, before it starts at %s", formatClock(w.End), formatClock(w.Start))
	default:
		return ""
	}
}

// checkWindows also sorts and merges them.
func (p *Problem) checkWindows(errs *ValidationErrors) {
	for node, windows := range p.spec.Windows {
		if len(windows) > MaxWindows {
			errs.add(FieldWindow, node, "%s: %d windows exceed the limit of %d", p.describeNode(node), len(windows), MaxWindows)
			continue
		}
		if i := slices.IndexFunc(windows, func(w Window) bool { return w.findDefect() != "" }); i >= 0 {
			errs.add(FieldWindow, node, "%s: the window %s", p.describeNode(node), windows[i].findDefect())
			continue
		}
		merged := mergeWindows(windows)
		if merged == nil {
			continue
		}
		if p.windows == nil {
			p.windows = make([][]Window, p.nodeCount)
			if !p.HasDurations() {
				errs.add(FieldWindow, node, "%s: a time window %v", p.describeNode(node), needsDurations)
			}
		}
		p.windows[node] = merged
		p.hasMultipleWindows = p.hasMultipleWindows || len(merged) > 1
		if p.IsDepot(node) && len(merged) > 1 {
			errs.add(FieldWindow, node, "%s has %d windows; a depot may have one", p.describeNode(node), len(merged))
		}
	}
}

func (p *Problem) checkPrizes(errs *ValidationErrors) {
	for node, prize := range p.spec.Prizes {
		if !isValidSetting(prize) {
			errs.add(FieldPrize, node, "%s: the prize %g must be a number, 0 or more", p.describeNode(node), prize)
		} else if prize > 0 && p.IsDepot(node) {
			errs.add(FieldPrize, node, "%s has a prize of %g; it must be 0", p.describeNode(node), prize)
		}
		p.hasPrizes = p.hasPrizes || prize > 0
	}
}

// checkFeatureMix refuses the combinations of features that are not supported.
func (p *Problem) checkFeatureMix(errs *ValidationErrors) {
	if p.AllowsSplitDelivery() {
		for _, feature := range p.Features() {
			errs.add(FieldSplitDelivery, NoIndex, "split deliveries are not supported with %s", feature)
		}
	}
	if !p.HasBackhauls() {
		return
	}
	if p.StopCount() > MaxMatrixStops {
		errs.add(FieldNodes, NoIndex, "%d stops exceed the limit of %d for backhauls", p.StopCount(), MaxMatrixStops)
	}
	for node := range p.nodeCount {
		if !p.Demand(node).isZero() && !p.Pickup(node).isZero() {
			errs.add(FieldPickup, node, "%s: with backhauls, a stop has a demand or a pickup, not both", p.describeNode(node))
		}
	}
}
