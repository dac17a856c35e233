package format

import (
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// These limit a part to about 1 MiB, which a browser decodes quickly.
const messagesPerPart, bytesPerPart, entriesPerPart = 2000, 1 << 20, 1 << 17

// EncodeProblem converts a problem to a sequence of parts, which proto.Merge combines into one message.
func EncodeProblem(problem *cvrp.Problem, withMatrices bool) ([]*pb.Problem, error) {
	spec := problem.Spec()
	if !withMatrices {
		spec.Matrix, spec.Durations = nil, nil
	} else if spec.Matrix == nil && spec.Metric > cvrp.GreatCircle { // The proto has no TSPLIB-specific metrics.
		if problem.StopCount() > cvrp.MaxMatrixStops {
			return nil, &Error{File: "omit_matrices", Message: fmt.Sprintf(
				"must be set: this problem's metric needs a matrix, and it has more than %d stops", cvrp.MaxMatrixStops)}
		}
		for entry := range problem.NodeCount() * problem.NodeCount() {
			spec.Matrix = append(spec.Matrix, problem.Distance(entry/problem.NodeCount(), entry%problem.NodeCount()))
		}
	}
	points := spec.Points
	if spec.Metric == cvrp.Geographic { // Encoded as point: lat_lng implies metres, and GEO distances are kilometres.
		points = problem.GeodeticPoints()
	}
	parts := []*pb.Problem{{
		Name: spec.Name, Depot: encodeStop(problem, points, 0), Rules: encodeRules(problem),
		AttributeNames: spec.AttributeNames, Units: EncodeUnits(problem),
	}}
	messageCount, byteCount := 0, 0
	selectPart := func(message proto.Message) *pb.Problem {
		if messageCount == messagesPerPart || byteCount >= bytesPerPart {
			parts = append(parts, &pb.Problem{})
			messageCount, byteCount = 0, 0
		}
		messageCount++
		byteCount += proto.Size(message)
		return parts[len(parts)-1]
	}
	for _, vehicle := range spec.Fleet {
		message := encodeVehicle(problem, vehicle)
		part := selectPart(message)
		part.Fleet = append(part.Fleet, message)
	}
	for node := 1; node < problem.NodeCount(); node++ {
		message := encodeStop(problem, points, node)
		part := selectPart(message)
		part.Stops = append(part.Stops, message)
	}
	for entries := range slices.Chunk(spec.Matrix, entriesPerPart) {
		parts = append(parts, &pb.Problem{Distances: entries})
	}
	for entries := range slices.Chunk(spec.Durations, entriesPerPart) {
		parts = append(parts, &pb.Problem{Durations: entries})
	}
	return parts, nil
}

// EncodeUnits returns the units of the problem's distances and costs.
func EncodeUnits(problem *cvrp.Problem) *pb.Units {
	return &pb.Units{Distance: problem.DistanceUnit(), Cost: problem.CostUnit()}
}

func encodeStop(problem *cvrp.Problem, points []cvrp.Point, node int) *pb.Stop {
	spec := problem.Spec()
	stop := &pb.Stop{
		Id:         problem.ID(node),
		Service:    nilIfZero(problem.ServiceTime(node)),
		Priority:   int64(problem.Priority(node)),
		Pickup:     getElement(spec.Pickups, node),
		Skills:     getElement(spec.Skills, node),
		Vehicle:    getElement(spec.Locks, node),
		Depot:      getElement(spec.Depots, node),
		Prize:      getElement(spec.Prizes, node),
		Attributes: getElement(spec.Attributes, node),
	}
	for _, window := range problem.Windows(node) {
		message := &pb.Window{Start: window.Start}
		if !math.IsInf(window.End, 1) {
			message.End = &window.End
		}
		stop.Windows = append(stop.Windows, message)
	}
	if !problem.IsDepot(node) {
		stop.Demand = problem.UnscaleLoad(problem.Demand(node))
	}
	switch _, metric := problem.Points(); {
	case points == nil:
	case metric == cvrp.GreatCircle:
		stop.Place = &pb.Stop_LatLng{LatLng: &pb.LatLng{Lat: points[node].Y, Lng: points[node].X}}
	default:
		stop.Place = &pb.Stop_Point{Point: &pb.Point{X: points[node].X, Y: points[node].Y}}
	}
	return stop
}

// getElement returns values[index], or the zero value if values is nil.
func getElement[T any](values []T, index int) (value T) {
	if values == nil {
		return value
	}
	return values[index]
}

func encodeVehicle(problem *cvrp.Problem, vehicle cvrp.Vehicle) *pb.Vehicle {
	return &pb.Vehicle{
		Id:              vehicle.Name,
		Count:           nilIfZero(int32(vehicle.Count)),
		Capacity:        vehicle.Capacity,
		Start:           getDepotID(problem, vehicle.Start),
		End:             getDepotID(problem, vehicle.End),
		OpenStart:       isNoDepot(vehicle.Start),
		OpenEnd:         isNoDepot(vehicle.End),
		ShiftStart:      nilIfZero(vehicle.ShiftStart),
		ShiftEnd:        nilIfZero(vehicle.ShiftEnd),
		MaxDuration:     nilIfZero(vehicle.MaxDuration),
		MaxDistance:     nilIfZero(vehicle.MaxDistance),
		MaxStops:        nilIfZero(int32(vehicle.MaxStops)),
		FixedCost:       nilIfZero(vehicle.FixedCost),
		CostPerDistance: nilIfZero(vehicle.DistanceCost),
		CostPerSecond:   nilIfZero(vehicle.DurationCost),
		Skills:          vehicle.Skills,
	}
}

func encodeRules(problem *cvrp.Problem) *pb.Rules {
	spec := problem.Spec()
	rules := &pb.Rules{
		Capacity:      spec.Capacity,
		Dimensions:    spec.Dimensions,
		Vehicles:      nilIfZero(int32(spec.Vehicles)),
		VehicleCost:   nilIfZero(spec.VehicleCost),
		MaxDistance:   nilIfZero(spec.MaxDistance),
		MaxDuration:   nilIfZero(spec.MaxDuration),
		Speed:         nilIfZero(spec.Speed),
		Start:         nilIfZero(spec.Start),
		OpenRoutes:    nilIfZero(spec.OpenRoutes),
		SplitDelivery: nilIfZero(spec.SplitDelivery),
		Backhauls:     nilIfZero(spec.Backhauls),
	}
	rules.Rounding, rules.Minimize = EncodeRoundingAndObjective(problem)
	return rules
}

func nilIfZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
