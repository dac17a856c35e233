package cvrp

import (
	"fmt"
	"slices"

	"golang.org/x/text/unicode/norm"
)

// A PlanByID is a plan that refers to stops by id. Unlike indices, ids are stable when the problem changes.
type PlanByID struct {
	Routes [][]string
	// Pins are the ids of stops already served. Each one fixes the prefix of its route up to that stop.
	Pins []string
	// Vehicles has the name of each route's vehicle. If it is nil, route k is vehicle k's.
	Vehicles []string
	// Starts has the time at which each route was to start, or 0 if unknown. It fixes when a pinned vehicle left, which
	// by default is computed from its route. The two differ after an earlier re-plan, or a cancellation.
	Starts []float64
	// Loads has the load with which each route was to start, or nil if unknown. What a pinned vehicle has beyond
	// its orders is that of cancelled ones: it stays on board, and takes capacity from pickups.
	Loads [][]float64
	// Departures has the time at which each route was to leave each stop, or nil if unknown.
	// It keeps the wait at the pin of an earlier re-plan, once a later stop of that route is pinned.
	Departures [][]float64
	// Now is the time before which nothing is scheduled. The default is the end of service at the latest pinned stop.
	Now *float64
	// Interchangeable lets any vehicle deliver any order. Otherwise an order on a vehicle that has a pin
	// stays on it, and any other delivery goes on a vehicle that has none.
	Interchangeable bool
}

// PlanByID converts plan to ids, and includes the problem's pins and the other rules of its re-plan.
func (p *Problem) PlanByID(plan Plan) PlanByID {
	planByID := PlanByID{Routes: make([][]string, len(plan)), Interchangeable: p.isInterchangeable}
	if now := p.now; now > 0 || p.pinnedPrefixes != nil && p.HasDurations() {
		planByID.Now = &now
	}
	for i, trip := range p.Trips(plan) {
		load := p.UnscaleLoad(trip.Load)
		for d, amount := range p.findClass(i, plan[i]).departureLoad {
			load[d] = max(load[d], amount)
		}
		planByID.Starts = append(planByID.Starts, trip.Start)
		planByID.Loads = append(planByID.Loads, load)
		planByID.Departures = append(planByID.Departures, trip.Departures)
	}
	for i, route := range plan {
		if p.HasFleet() {
			planByID.Vehicles = append(planByID.Vehicles, p.Vehicle(i).Name)
		}
		for _, visit := range route {
			planByID.Routes[i] = append(planByID.Routes[i], p.ID(visit.Stop))
		}
	}
	for _, pin := range p.pinnedPrefixes {
		planByID.Pins = append(planByID.Pins, p.ID(pin[len(pin)-1].Stop))
	}
	return planByID
}

// newNodeLookup returns a function that finds a node by its id: exactly, or else in another Unicode normal form.
func (p *Problem) newNodeLookup() func(id string) (node int, found bool) {
	nodes := make(map[string]int, p.nodeCount)
	for node := range p.nodeCount {
		nodes[norm.NFC.String(p.ID(node))] = node
	}
	for node := range p.nodeCount {
		nodes[p.ID(node)] = node
	}
	return func(id string) (int, bool) {
		node, found := nodes[id]
		if !found {
			node, found = nodes[norm.NFC.String(id)]
		}
		return node, found
	}
}

// normalizeIDs returns a copy of planByID with each id in the Unicode normal form that the problem uses for it.
func (p *Problem) normalizeIDs(planByID PlanByID) PlanByID {
	findNode := p.newNodeLookup()
	normalize := func(ids []string) []string {
		ids = slices.Clone(ids)
		for i, id := range ids {
			if node, found := findNode(id); found {
				ids[i] = p.ID(node)
			}
		}
		return ids
	}
	normalized := planByID
	normalized.Pins, normalized.Routes = normalize(planByID.Pins), nil
	for _, ids := range planByID.Routes {
		normalized.Routes = append(normalized.Routes, normalize(ids))
	}
	return normalized
}

// ResolveIDs converts planByID to stop indices, and returns an error for each unknown id or vehicle.
// It omits depots, and the route of an unknown vehicle. With a Fleet, each route moves to its vehicle's index.
// Each visit delivers the whole demand, so a split plan then needs AssignSplitAmounts or SetAmounts.
func (p *Problem) ResolveIDs(planByID PlanByID) (plan Plan, unknownIDErrors []error) {
	findNode := p.newNodeLookup()
	plan = make(Plan, len(planByID.Routes))
	for i, ids := range planByID.Routes {
		for _, id := range ids {
			if node, found := findNode(id); p.isStop(node) {
				plan[i] = append(plan[i], Visit{Stop: node, Amount: p.Demand(node)})
			} else if !found {
				unknownIDErrors = append(unknownIDErrors, fmt.Errorf("route %d visits %.40q, which is not a stop", i+1, id))
			}
		}
	}
	plan, vehicleErrors := p.orderByVehicle(plan, planByID.Vehicles)
	return plan, append(unknownIDErrors, vehicleErrors...)
}

// orderByVehicle moves each route to the index of the vehicle that names gives it. One with no name keeps its index.
func (p *Problem) orderByVehicle(plan Plan, names []string) (ordered Plan, errs []error) {
	if !p.HasFleet() || names == nil {
		return plan, nil
	}
	ordered = make(Plan, min(len(plan), len(p.vehicles)))
	for i, route := range plan {
		candidates, name := vehicleRange{first: i, end: i + 1}, p.Vehicle(i).Name
		if i < len(names) && foldName(names[i]) != "" {
			candidates, name = p.vehiclesByName[foldName(names[i])], names[i]
		}
		vehicle := candidates.first
		for candidates.contains(vehicle) && vehicle < len(ordered) && len(ordered[vehicle]) > 0 {
			vehicle++
		}
		switch {
		case len(route) == 0:
		case candidates.end == 0:
			errs = append(errs, fmt.Errorf("route %d has the vehicle %.40q, which is not in the fleet", i+1, name))
		case !candidates.contains(vehicle):
			errs = append(errs, fmt.Errorf("route %d has the vehicle %.40q, which has an earlier route", i+1, name))
		default:
			ordered = ordered.setRoute(vehicle, route)
		}
	}
	return ordered, errs
}

// Replan returns a copy of the problem with previous as its initial plan. An error is a ValidationErrors.
// Stops missing from previous are treated as new, and ids missing from the problem as cancelled.
// With no pins and no Now, previous is only a starting point for the search.
func (p *Problem) Replan(previous PlanByID) (*Problem, error) {
	var errs ValidationErrors
	previous = p.normalizeIDs(previous)
	next := *p
	next.isInterchangeable = previous.Interchangeable
	initialPlan, _ := p.ResolveIDs(PlanByID{Routes: previous.Routes})
	_ = p.AssignSplitAmounts(initialPlan) // The search assigns any unmet demand.
	hasVisits := slices.ContainsFunc(previous.Routes, func(ids []string) bool { return len(ids) > 0 })
	if hasVisits && initialPlan.UsedRouteCount() == 0 {
		errs.add(FieldInitial, NoIndex, "no id in the initial plan matches a stop: is it a plan for another problem?")
	}
	p.checkNow(&errs, previous.Now)
	if p.AllowsSplitDelivery() && len(previous.Pins) > 0 {
		errs.add(FieldInitial, NoIndex, "pins are not supported with split deliveries: "+
			"subtract the delivered amounts from the demands, and remove the pins")
		return nil, errs
	}
	pins, unknownIDErrors := p.ResolveIDs(p.extractPinnedPrefixes(&errs, previous))
	for _, err := range unknownIDErrors {
		errs.add(FieldInitial, NoIndex, "among the pinned stops, %v: a stop already served must stay in the problem", err)
	}
	departures := mapDeparturesToPins(&errs, pins, previous)
	next.initialPlan, pins = p.matchVehicles(&errs, initialPlan, pins, previous.Vehicles)
	if len(errs) > 0 {
		return nil, errs
	}
	next.applyReplan(pins, departures, previous.Now)
	for _, err := range next.Violations(pins) {
		errs.add(FieldInitial, NoIndex, "with only the pinned stops, %v", err)
	}
	if len(errs) > 0 {
		return nil, errs
	}
	next.deriveSearchData()
	return &next, nil
}

// A departure is when, and with which load, a plan says that a vehicle starts. Either may be unknown.
type departure struct {
	time float64
	load []float64
	// stopTimes has the time at which it leaves each pinned stop but the last, or nil.
	stopTimes []float64
}

// mapDeparturesToPins returns the departure of each route that has a pin, keyed by its first stop.
func mapDeparturesToPins(errs *ValidationErrors, pins Plan, previous PlanByID) map[int]departure {
	departures := map[int]departure{}
	for i, pin := range pins {
		if len(pin) == 0 {
			continue
		}
		var stated departure
		if i < len(previous.Starts) {
			stated.time = previous.Starts[i]
		}
		if i < len(previous.Loads) {
			stated.load = previous.Loads[i]
		}
		if i < len(previous.Departures) && len(previous.Departures[i]) >= len(pin) {
			stated.stopTimes = previous.Departures[i][:len(pin)-1]
		}
		if !isValidTime(stated.time) {
			errs.add(FieldInitial, NoIndex, "route %d must start from 0 to %.0f seconds, not at %g", i+1, MaxTime, stated.time)
		}
		departures[pin[0].Stop] = stated
	}
	return departures
}

func (p *Problem) checkNow(errs *ValidationErrors, now *float64) {
	switch {
	case now == nil:
	case !isValidTime(*now):
		errs.add(FieldNow, NoIndex, "now must be a time from 0 to %.0f seconds, not %g", MaxTime, *now)
	case *now > 0 && !p.HasDurations():
		errs.add(FieldNow, NoIndex, "the time of a re-plan %v", needsDurations)
	}
}

// matchVehicles orders an initial plan and its pins by vehicle.
// A route with no vehicle is dropped, and is an error if it has a pin.
func (p *Problem) matchVehicles(errs *ValidationErrors, plan, pins Plan, names []string) (Plan, Plan) {
	if !p.HasFleet() {
		return plan, pins
	}
	isPinned := make([]bool, p.nodeCount)
	for _, visit := range slices.Concat(pins...) {
		isPinned[visit.Stop] = true
	}
	ordered, _ := p.orderByVehicle(plan, names)
	ordered = ordered[:min(len(ordered), len(p.vehicles))]
	orderedPins := make(Plan, len(ordered))
	for vehicle, route := range ordered {
		length := 0
		for ; length < len(route) && isPinned[route[length].Stop]; length++ {
			isPinned[route[length].Stop] = false
		}
		orderedPins[vehicle] = slices.Clone(route[:length])
	}
	for i, pin := range pins {
		if len(pin) == 0 || !isPinned[pin[0].Stop] {
			continue
		}
		if i < len(names) && names[i] != "" {
			errs.add(FieldInitial, NoIndex, "route %d has a pin, but its vehicle %.40q is not in the fleet, "+
				"or has an earlier route", i+1, names[i])
		} else {
			errs.add(FieldInitial, NoIndex, "route %d has a pin, but no vehicle of the fleet's %d", i+1, len(p.vehicles))
		}
	}
	return ordered, orderedPins
}

// extractPinnedPrefixes returns previous with each route truncated after its last pin.
// It adds an error for each duplicate id and each unknown pin.
func (p *Problem) extractPinnedPrefixes(errs *ValidationErrors, previous PlanByID) PlanByID {
	findNode := p.newNodeLookup()
	isDepot := func(id string) bool {
		node, found := findNode(id)
		return found && p.IsDepot(node)
	}
	visitByID := map[string]visitIndex{}
	for route, ids := range previous.Routes {
		for i, id := range ids {
			if _, isDuplicate := visitByID[id]; isDuplicate && !isDepot(id) && !p.AllowsSplitDelivery() {
				errs.add(FieldInitial, NoIndex, "the initial plan visits %.40q twice", id)
			}
			visitByID[id] = visitIndex{route: route, index: i}
		}
	}
	pinned := PlanByID{Routes: make([][]string, len(previous.Routes))}
	for _, id := range previous.Pins {
		if visit, found := visitByID[id]; !found || isDepot(id) {
			errs.add(FieldInitial, NoIndex, "the pin %.40q is not a stop of the initial plan", id)
		} else if visit.index >= len(pinned.Routes[visit.route]) {
			pinned.Routes[visit.route] = previous.Routes[visit.route][:visit.index+1]
		}
	}
	return pinned
}

// InitialPlan returns the plan given to Replan without its cancelled stops, or nil. It may be infeasible.
func (p *Problem) InitialPlan() Plan { return p.initialPlan }

// WithInitialPlan returns a copy of the problem with another initial plan, and the same pins and rules.
func (p *Problem) WithInitialPlan(plan Plan) *Problem {
	next := *p
	next.initialPlan = plan
	return &next
}

// IsInterchangeable reports whether a re-plan lets any vehicle deliver any order.
func (p *Problem) IsInterchangeable() bool { return p.isInterchangeable }

// Pins returns the route prefixes that every plan must keep.
func (p *Problem) Pins() []Route { return p.pinnedPrefixes }
