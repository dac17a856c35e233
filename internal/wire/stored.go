package wire

import (
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/osrm"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// DecodeStoredRequest reads the problem and the pins of a request that a server has already admitted.
// It skips the plausibility checks, which the release that admitted it may not have had.
// If roadTable is nil or incomplete, the call may still need roads.
func DecodeStoredRequest(request *pb.SolveRequest, roadTable *pb.RoadTable) (Call, error) {
	input, err := DecodeInput(overlayOptions(request, &pb.ReadOptions{SkipChecks: format.PlausibilityChecks}))
	if err == nil && input.NeedsRoads() && osrm.IsComplete(roadTable, input.Problem) {
		input, err = applyRoadTable(input, roadTable)
	}
	if err != nil {
		return Call{}, err
	}
	// Pins can violate a limit once a unit that the admitting release ignored is applied. They are then dropped.
	if replanned, _, err := applyInitialPlan(request, input); err == nil {
		input.Problem = replanned
	}
	return Call{Input: input}, nil
}
