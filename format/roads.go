package format

import (
	"cmp"
	"fmt"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// RoadOptions describe a problem whose matrices come from a road service.
type RoadOptions struct {
	// IsPending means that the problem still has placeholders for them, which are all zeros.
	IsPending bool
	// MaxSnapMetres is the largest distance from a node to its road.
	MaxSnapMetres float64
}

// defaultMaxSnapMetres allows for a large site or a private drive, whose length the matrices omit.
const defaultMaxSnapMetres = 1000

// MaxSnapRemedy resolves an error about a stop that is far from its road.
var MaxSnapRemedy = suggest(optionsPrefix + "max_snap")

// addRoadPlaceholders applies ReadOptions.Roads. With matrices of zeros, the problem has the validation and the memory
// estimate that it will have with roads, and no travel time can make it invalid.
func (b *problemBuilder) addRoadPlaceholders() error {
	spec, nodeCount := &b.spec, len(b.spec.Demands)
	hasOwnMatrix := spec.Matrix != nil || spec.Durations != nil || spec.Locations != nil
	if !b.options.GetRoads() || b.options.GetStraightLines() || spec.Metric != cvrp.GreatCircle || hasOwnMatrix {
		return nil
	}
	if nodeCount-1 > cvrp.MaxMatrixStops {
		message := fmt.Sprintf("%d stops exceed the limit of %d for road distances", nodeCount-1, cvrp.MaxMatrixStops)
		return withRemedies(b.newFieldError(cvrp.FieldNodes, message), suggest(optionsPrefix+"straight_lines"))
	}
	maxSnapMetres := cmp.Or(b.options.GetMaxSnap(), defaultMaxSnapMetres)
	if !(maxSnapMetres > 0) {
		return newRequestError(MaxSnapRemedy.Field, "the distance to a road must be above 0, not %g", maxSnapMetres)
	}
	b.roads = &RoadOptions{IsPending: true, MaxSnapMetres: maxSnapMetres}
	spec.Matrix = make([]float64, nodeCount*nodeCount)
	if spec.Speed == 0 {
		spec.Durations = spec.Matrix
	}
	return nil
}

// NeedsRoads reports whether the problem's matrices are placeholders, so that it must not be solved or checked yet.
func (in Input) NeedsRoads() bool { return in.Roads != nil && in.Roads.IsPending }

// Encode is like EncodeProblem. It omits placeholders, and sets ReadOptions.Roads if the matrices come from roads.
func (in Input) Encode(withMatrices bool) ([]*pb.Problem, error) {
	parts, err := EncodeProblem(in.Problem, withMatrices && !in.NeedsRoads())
	if err == nil && in.Roads != nil {
		parts[0].Options = &pb.ReadOptions{Roads: true, MaxSnap: in.Roads.MaxSnapMetres}
	}
	return parts, err
}
