package format

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// A fleetInput is a fleet as a message or a CSV states it, before ids are resolved and defaults applied.
type fleetInput struct {
	vehicles []*pb.Vehicle
	// locate returns the location of an element of vehicles, or of the whole fleet for cvrp.NoIndex.
	locate func(index int) Error
}

// newMessageFleet returns nil if there are no vehicles. Its errors have path as their File, and field as their Field.
func newMessageFleet(vehicles []*pb.Vehicle, path, field string) *fleetInput {
	if len(vehicles) == 0 {
		return nil
	}
	return &fleetInput{vehicles: vehicles, locate: func(index int) Error {
		if index == cvrp.NoIndex {
			return Error{File: path, Field: field}
		}
		location := Error{File: fmt.Sprintf("%s[%d]", path, index)}
		if field != "" {
			location.Field = fmt.Sprintf("%s[%d]", field, index)
		}
		return location
	}}
}

// readFleet reads the fleet of in, from its file or its vehicles. stops is nil if the problem is not a CSV.
func (b *problemBuilder) readFleet(in *pb.ProblemFile, stops *columnTable) (err error) {
	b.fleetFile, err = readFleetFile(in, stops, b.errs.add)
	if f := b.fleetFile; f != nil {
		b.replaceFleet(&fleetInput{vehicles: f.vehicles, locate: f.locateVehicle})
	} else if len(in.GetVehicles()) > 0 {
		b.replaceFleet(newMessageFleet(in.GetVehicles(), vehiclesField, vehiclesField))
	}
	return err
}

func (f *fleetInput) errorf(index int, format string, arguments ...any) error {
	errs := cvrp.ValidationErrors{{Field: cvrp.FieldFleet, Index: index, Message: fmt.Sprintf(format, arguments...)}}
	return convertValidationErrors(errs, func(cvrp.ValidationError) Error { return f.locate(index) }).simplify()
}

// listDepotIDs returns the ids of the vehicles' starts and ends. f may be nil.
func (f *fleetInput) listDepotIDs() []string {
	if f == nil {
		return nil
	}
	return listDepotIDs(f.vehicles)
}

// checkDefaultStart rejects a vehicle with no start if there are several depots, none of which is the default.
func (f *fleetInput) checkDefaultStart(depotCount int) error {
	for index, vehicle := range f.vehicles {
		if depotCount > 1 && !isUnavailable(vehicle) && usesDefaultDepot(vehicle) {
			return withRemedies(f.errorf(index, "the vehicle has no depot, and there are %d: "+
				"give its start and end, or a default depot", depotCount), suggest(depotField))
		}
	}
	return nil
}

// findShiftSpan returns the earliest start of a shift, and the latest end of one that passes midnight, or else 0.
func (f *fleetInput) findShiftSpan(defaultStart float64) cvrp.Window {
	span := cvrp.Window{Start: math.Inf(1)}
	for _, vehicle := range f.vehicles {
		if vehicle == nil || isUnavailable(vehicle) {
			continue
		}
		start := *cmp.Or(vehicle.ShiftStart, &defaultStart)
		span.Start = min(span.Start, start)
		if start < secondsPerDay && vehicle.GetShiftEnd() > secondsPerDay {
			span.End = max(span.End, vehicle.GetShiftEnd())
		}
	}
	return span
}

func (b *problemBuilder) hasFleet() bool {
	return b.fleet != nil || b.spec.Fleet != nil
}

func isUnavailable(vehicle *pb.Vehicle) bool {
	return vehicle != nil && vehicle.Count != nil && vehicle.GetCount() == 0
}

// listDepotIDs returns the starts and ends that the vehicles state.
func listDepotIDs(vehicles []*pb.Vehicle) (ids []string) {
	for _, vehicle := range vehicles {
		for _, id := range []string{vehicle.GetStart(), vehicle.GetEnd()} {
			if id != "" {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// replaceFleet sets the fleet, in place of any that the problem's own file has.
func (b *problemBuilder) replaceFleet(fleet *fleetInput) {
	if b.fleet != nil {
		b.formerDepots = slices.Collect(maps.Values(matchReferences(b.nodeIDs(), listDepotIDs(b.fleet.vehicles))))
	}
	b.formerDepots = append(b.formerDepots, listDepotNodes(b.spec.Fleet)...)
	b.fleet = fleet
}

// listDepotNodes returns node 0, and each vehicle's start and end, which may be cvrp.NoDepot.
func listDepotNodes(fleet []cvrp.Vehicle) []int {
	nodes := []int{0}
	for _, vehicle := range fleet {
		nodes = append(nodes, vehicle.Start, vehicle.End)
	}
	return nodes
}

// checkUnusedDepots rejects a depot of no available vehicle, which would be served as a stop.
func (b *problemBuilder) checkUnusedDepots(depots []int) error {
	usedDepots := slices.Sorted(slices.Values(listDepotNodes(b.spec.Fleet)))
	slices.Sort(depots)
	for _, node := range depots {
		if _, isUsed := slices.BinarySearch(usedDepots, node); node > 0 && !isUsed {
			return b.newNodeError(cvrp.FieldID, node, fmt.Sprintf(
				"no vehicle with a count above 0 starts or ends at the depot %.40q: remove it", b.nodeIDs()[node]))
		}
	}
	return nil
}

// applyFleet completes spec.Fleet, and clears the fields for identical vehicles, which are its defaults.
// b.fleet replaces a fleet that a reader has put in spec.Fleet.
func (b *problemBuilder) applyFleet() error {
	spec := &b.spec
	if !b.hasFleet() {
		return nil
	}
	if b.hasVehiclesRule {
		return newRequestError(findRequestField(cvrp.FieldVehicles),
			"a number of vehicles can't be combined with a fleet: set each vehicle's count instead")
	}
	if b.fleet != nil {
		if err := b.convertFleet(); err != nil {
			return err
		}
	} else {
		for i := range spec.Fleet {
			b.fillZeroFields(&spec.Fleet[i])
		}
	}
	spec.Capacity, spec.Vehicles, spec.VehicleCost, spec.OpenRoutes = nil, 0, 0, false
	spec.MaxDistance, spec.MaxDuration, spec.Start = 0, 0, 0
	return nil
}

// fillZeroFields applies the rules to a vehicle in which 0 means unset.
func (b *problemBuilder) fillZeroFields(vehicle *cvrp.Vehicle) {
	spec := &b.spec
	if len(vehicle.Capacity) == 0 {
		vehicle.Capacity = spec.Capacity
	}
	if spec.OpenRoutes {
		vehicle.End = cvrp.NoDepot
	}
	vehicle.ShiftStart = cmp.Or(vehicle.ShiftStart, spec.Start)
	vehicle.MaxDuration = cmp.Or(vehicle.MaxDuration, spec.MaxDuration)
	vehicle.MaxDistance = cmp.Or(vehicle.MaxDistance, spec.MaxDistance)
	vehicle.FixedCost = cmp.Or(vehicle.FixedCost, spec.VehicleCost)
}

// convertFleet sets spec.Fleet to the vehicles of b.fleet, except those with a count of 0.
func (b *problemBuilder) convertFleet() error {
	fleet, spec := b.fleet, &b.spec
	if len(fleet.vehicles) > cvrp.MaxVehicles {
		return fleet.errorf(cvrp.NoIndex, "%d vehicles exceed the limit of %d", len(fleet.vehicles), cvrp.MaxVehicles)
	}
	nodeByID := matchReferences(b.nodeIDs(), listDepotIDs(fleet.vehicles))
	spec.Fleet = nil
	var errs []error
	var inputIndices []int // for each element of spec.Fleet
	for index, in := range fleet.vehicles {
		if isUnavailable(in) {
			continue
		}
		vehicle, err := b.convertVehicle(in, nodeByID)
		if err != nil {
			errs = append(errs, fleet.errorf(index, "%v", err))
		}
		spec.Fleet = append(spec.Fleet, vehicle)
		inputIndices = append(inputIndices, index)
		if in != nil && cmp.Or(in.FixedCost, in.CostPerDistance, in.CostPerSecond) != nil {
			spec.Minimize = cmp.Or(spec.Minimize, cvrp.Money)
		}
	}
	if errs != nil {
		return errors.Join(errs...)
	}
	if spec.Fleet == nil {
		return fleet.errorf(cvrp.NoIndex, "there is no vehicle with a count above 0")
	}
	locateOther := b.locate
	b.locate = func(err cvrp.ValidationError) Error {
		switch {
		case err.Field != cvrp.FieldFleet:
			return locateOther(err)
		case err.Index == cvrp.NoIndex:
			return fleet.locate(cvrp.NoIndex)
		default:
			return fleet.locate(inputIndices[err.Index])
		}
	}
	return b.checkUnusedDepots(slices.AppendSeq(b.formerDepots, maps.Values(nodeByID)))
}

func (b *problemBuilder) convertVehicle(in *pb.Vehicle, nodeByID map[string]int) (cvrp.Vehicle, error) {
	spec := &b.spec
	in = cmp.Or(in, &pb.Vehicle{})
	vehicle := cvrp.Vehicle{
		Name:         in.GetId(),
		Count:        int(*cmp.Or(in.Count, new(int32(1)))),
		Capacity:     in.GetCapacity(),
		Start:        nodeByID[in.GetStart()],
		End:          nodeByID[cmp.Or(in.GetEnd(), in.GetStart())],
		ShiftStart:   *cmp.Or(in.ShiftStart, &spec.Start),
		ShiftEnd:     in.GetShiftEnd(),
		MaxDuration:  *cmp.Or(in.MaxDuration, &spec.MaxDuration),
		MaxDistance:  *cmp.Or(in.MaxDistance, &spec.MaxDistance),
		MaxStops:     int(in.GetMaxStops()),
		FixedCost:    *cmp.Or(in.FixedCost, &spec.VehicleCost),
		DistanceCost: in.GetCostPerDistance(),
		DurationCost: in.GetCostPerSecond(),
		Skills:       in.GetSkills(),
	}
	switch {
	case vehicle.Count < 0:
		return vehicle, fmt.Errorf("the count must be 0 or more, not %d", vehicle.Count)
	case vehicle.Start < 0:
		return vehicle, fmt.Errorf("unknown start %.40q: it must be the id of a depot among the stops", in.GetStart())
	case vehicle.End < 0:
		return vehicle, fmt.Errorf("unknown end %.40q: it must be the id of a depot among the stops", in.GetEnd())
	case in.GetOpenStart() && in.GetStart() != "", in.GetOpenEnd() && in.GetEnd() != "":
		return vehicle, fmt.Errorf("a start or an end is both a depot and open: set only one of the two")
	}
	if len(vehicle.Capacity) == 0 || b.hasPlaceholderCapacity {
		vehicle.Capacity = spec.Capacity
	}
	if in.GetOpenStart() {
		vehicle.Start = cvrp.NoDepot
	}
	if in.GetOpenEnd() || in.GetEnd() == "" && spec.OpenRoutes {
		vehicle.End = cvrp.NoDepot
	}
	return vehicle, nil
}

// countDimensions returns the length of the first capacity in the fleet or the rules, or 0.
func (b *problemBuilder) countDimensions() int {
	count := 0
	if b.fleet != nil {
		for _, vehicle := range b.fleet.vehicles {
			count = cmp.Or(count, len(vehicle.GetCapacity()))
		}
	}
	for _, vehicle := range b.spec.Fleet {
		count = cmp.Or(count, len(vehicle.Capacity))
	}
	return cmp.Or(count, len(b.spec.Capacity))
}
