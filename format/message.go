package format

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

func readProblemJSON(file source) (*problemBuilder, error) {
	var message pb.Problem
	if err := unmarshalJSON(file, &message); err != nil {
		return nil, err
	}
	return newBuilderFromMessage(&message, file.name+": ")
}

// DecodeProblem converts a message to a problem. Each Error has a field path as its File.
func DecodeProblem(in *pb.Problem) (*cvrp.Problem, error) {
	input, err := DecodeInput(in)
	return input.Problem, err
}

// DecodeInput is like DecodeProblem, and also reports whether the problem needs roads.
func DecodeInput(in *pb.Problem) (Input, error) {
	builder, err := newBuilderFromMessage(in, "problem.")
	var input Input
	if err == nil {
		input.Problem, err = builder.build(nil)
		input.Roads = builder.roads
	}
	list := ListErrors(err)
	for _, element := range list.Errors {
		if strings.HasPrefix(element.File, "problem.") {
			element.Field = element.File
		}
		element.Field = convertToProblemField(element.Field)
		for i, remedy := range element.Remedies {
			element.Remedies[i].Field = convertToProblemField(remedy.Field)
		}
	}
	return input, list.Truncate(maxErrorCount).simplify()
}

func newBuilderFromMessage(in *pb.Problem, prefix string) (*problemBuilder, error) {
	builder := &problemBuilder{
		serviceTimes: map[int]float64{},
		locate:       func(err cvrp.ValidationError) Error { return Error{File: prefix + formatFieldPath(err)} },
	}
	if err := validateOptions(in.GetOptions()); err != nil {
		return nil, err
	}
	builder.options = in.GetOptions()
	spec := &builder.spec
	spec.Name, spec.AttributeNames = in.GetName(), in.GetAttributeNames()
	spec.DistanceUnit = in.GetUnits().GetDistance()
	if unit := in.GetUnits().GetCost(); unitByName[unit] == "" {
		spec.Currency = unit
	}
	if len(in.GetDistances()) > 0 {
		spec.Matrix = in.GetDistances()
	}
	if len(in.GetDurations()) > 0 {
		spec.Durations = in.GetDurations()
	}
	depot, err := builder.selectDepot(in)
	if err != nil {
		return nil, err
	}
	if err := builder.addNodes(append([]*pb.Stop{depot}, in.GetStops()...)); err != nil {
		return nil, err
	}
	builder.matrixIndices = spec.Locations
	builder.fleet = newMessageFleet(in.GetFleet(), prefix+"fleet", "")
	return builder, builder.applyRules(in.GetRules())
}

func (b *problemBuilder) addNodes(nodes []*pb.Stop) error {
	spec := &b.spec
	hasLocation := func(stop *pb.Stop) bool { return stop != nil && stop.Location != nil }
	if nodes[0].GetLatLng() != nil {
		spec.Metric = cvrp.GreatCircle
	}
	for node, stop := range nodes {
		validationErr := cvrp.ValidationError{Index: node}
		switch {
		case (stop.GetLatLng() == nil) != (nodes[0].GetLatLng() == nil),
			(stop.GetPoint() == nil) != (nodes[0].GetPoint() == nil):
			validationErr.Field = cvrp.FieldPoint
			validationErr.Message = "the depot and the stops must all have x and y, all latitude and longitude, or all neither"
		case hasLocation(stop) != hasLocation(nodes[0]):
			validationErr.Field = cvrp.FieldLocation
			validationErr.Message = "the depot and the stops must all have a location, or none"
		case stop.GetLatLng() != nil:
			spec.Points = append(spec.Points, cvrp.Point{X: stop.GetLatLng().GetLng(), Y: stop.GetLatLng().GetLat()})
		case stop.GetPoint() != nil:
			spec.Points = append(spec.Points, cvrp.Point{X: stop.GetPoint().GetX(), Y: stop.GetPoint().GetY()})
		}
		if validationErr.Field != "" {
			return b.newNodeError(validationErr.Field, node, validationErr.Message)
		}
		spec.IDs = append(spec.IDs, stop.GetId())
		spec.Demands = append(spec.Demands, stop.GetDemand())
		spec.Priorities = append(spec.Priorities, int(stop.GetPriority()))
		if hasLocation(stop) {
			spec.Locations = append(spec.Locations, int(stop.GetLocation()))
		}
		if stop != nil && stop.Service != nil {
			b.serviceTimes[node] = stop.GetService()
		}
	}
	decodeStopConstraints(spec, nodes)
	return nil
}

// selectDepot returns the stop for node 0. If a fleet needs no Problem.depot, that is an unused
// copy of a vehicle's start, so that the stops keep their numbers. It may then set spec.Locations.
func (b *problemBuilder) selectDepot(in *pb.Problem) (*pb.Stop, error) {
	stops := in.GetStops()
	if in.GetDepot() != nil || len(in.GetFleet()) == 0 || len(stops) == 0 {
		return in.GetDepot(), nil
	}
	matrixLength := max(len(in.GetDistances()), len(in.GetDurations()))
	hasLocations := stops[0] != nil && stops[0].Location != nil
	if stops[0].GetPlace() == nil && !hasLocations && matrixLength != len(stops)*len(stops) {
		return nil, nil // The depot has no data but its row of the matrix.
	}
	if slices.ContainsFunc(in.GetFleet(), usesDefaultDepot) {
		return nil, b.newFieldError(cvrp.FieldNodes, fmt.Sprintf(
			"vehicle %d starts or ends at the depot, and there is none: add one, or give the vehicle a start and an end",
			slices.IndexFunc(in.GetFleet(), usesDefaultDepot)+1))
	}
	isTaken := map[string]bool{}
	for _, stop := range stops {
		isTaken[foldID(stop.GetId())] = true
	}
	startID := in.GetFleet()[0].GetStart()
	index := max(0, slices.IndexFunc(stops, func(stop *pb.Stop) bool { return stop.GetId() == startID }))
	start := cmp.Or(stops[index], &pb.Stop{})
	depot := &pb.Stop{Id: "unused depot", Place: start.GetPlace(), Location: start.Location}
	for number := 2; isTaken[depot.GetId()]; number++ {
		depot.Id = fmt.Sprint("unused depot ", number)
	}
	if matrixLength == len(stops)*len(stops) && !hasLocations {
		b.spec.Locations = []int{index}
		for location := range stops {
			b.spec.Locations = append(b.spec.Locations, location)
		}
	}
	return depot, nil
}

func usesDefaultDepot(vehicle *pb.Vehicle) bool {
	hasOwnEnd := vehicle.GetEnd() != "" || vehicle.GetOpenEnd()
	return vehicle.GetStart() == "" && (!vehicle.GetOpenStart() || !hasOwnEnd)
}

// decodeStopConstraints sets each per-node slice of spec that some node has a value for.
func decodeStopConstraints(spec *cvrp.Spec, nodes []*pb.Stop) {
	for node, stop := range nodes {
		windows := decodeWindows(stop)
		setElementIf(len(windows) > 0, &spec.Windows, len(nodes), node, windows)
		setElementIf(len(stop.GetPickup()) > 0, &spec.Pickups, len(nodes), node, stop.GetPickup())
		setElementIf(len(stop.GetSkills()) > 0, &spec.Skills, len(nodes), node, stop.GetSkills())
		setElementIf(stop.GetVehicle() != "", &spec.Locks, len(nodes), node, stop.GetVehicle())
		setElementIf(stop.GetDepot() != "", &spec.Depots, len(nodes), node, stop.GetDepot())
		setElementIf(stop.GetPrize() != 0, &spec.Prizes, len(nodes), node, stop.GetPrize())
		setElementIf(len(stop.GetAttributes()) > 0, &spec.Attributes, len(nodes), node, stop.GetAttributes())
	}
}

func decodeWindows(stop *pb.Stop) []cvrp.Window {
	windows := make([]cvrp.Window, len(stop.GetWindows()))
	for i, window := range stop.GetWindows() {
		windows[i] = cvrp.Window{Start: window.GetStart(), End: math.Inf(1)}
		if window != nil && window.End != nil {
			windows[i].End = window.GetEnd()
		}
	}
	return windows
}

// setElementIf sets (*values)[index] if condition holds, after allocating length elements if *values is nil.
func setElementIf[T any](condition bool, values *[]T, length, index int, value T) {
	if !condition {
		return
	}
	if *values == nil {
		*values = make([]T, length)
	}
	(*values)[index] = value
}

func formatFieldPath(validationErr cvrp.ValidationError) string {
	field := string(validationErr.Field)
	switch validationErr.Field {
	case cvrp.FieldName, cvrp.FieldNodes, cvrp.FieldFleet, cvrp.FieldUnits, cvrp.FieldAttributeNames:
		return field
	case cvrp.FieldWindow:
		field = "windows"
	case cvrp.FieldMatrix, cvrp.FieldDurations:
		field = strings.Replace(field, "matrix", "distances", 1)
		if validationErr.Index == cvrp.NoIndex {
			return field
		}
		return fmt.Sprintf("%s[%d]", field, validationErr.Index)
	}
	switch {
	case validationErr.Index > 0:
		return fmt.Sprintf("stops[%d].%s", validationErr.Index-1, field)
	case validationErr.Index == 0 || validationErr.Field == cvrp.FieldPoint || validationErr.Field == cvrp.FieldLocation:
		return "depot." + field
	default:
		return "rules." + field
	}
}

// EncodeRoundingAndObjective returns the problem's rounding mode and objective as proto enums.
func EncodeRoundingAndObjective(problem *cvrp.Problem) (pb.Rounding, pb.Objective) {
	return findKey(roundings, problem.Rounding()), findKey(objectives, problem.Objective())
}

func findKey[K, V comparable](pairs map[K]V, value V) (key K) {
	for key, candidate := range pairs {
		if candidate == value {
			return key
		}
	}
	return key
}
