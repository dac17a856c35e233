package wire

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/format"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// CheckPlan evaluates a request's plan, and lists as many of its violations as fit in maxViolationBytes.
// input is the result of DecodeInput for request.
func CheckPlan(
	ctx context.Context, request *pb.CheckRequest, input format.Input, roads RoadSource, maxViolationBytes int,
) (_ *pb.CheckResponse, err error) {
	if request.GetSubject() == nil {
		return nil, InvalidArgumentf("the request needs a plan, as a message or as a file")
	}
	if input.NeedsRoads() {
		table, err := roads.fetchTable(ctx, input)
		if err == nil {
			input, err = applyRoadTable(input, table)
		}
		if err != nil {
			return nil, err
		}
	}
	input.SavedRequest = nil // A saved request's re-plan applies only to its own solve.
	input.Problem, _, err = applyInitialPlan(extractReplanFields(request), input)
	if err != nil {
		return nil, err
	}
	savedPlan, err := decodePlan("plan", request.GetPlan(), request.GetPlanFile(), input.Problem)
	if err != nil {
		return nil, err
	}
	plan, violations, err := savedPlan.Validate(input.Problem)
	if err != nil {
		return nil, err
	}
	response := &pb.CheckResponse{
		Feasible:       len(violations) == 0,
		ViolationCount: uint32(len(violations)),
		IgnoredColumns: truncateColumns(input.IgnoredColumns),
	}
	response.Rounding, _ = format.EncodeRoundingAndObjective(input.Problem)
	violationBytes := 0
	for _, violation := range violations {
		violationBytes += len(violation.Error())
		if violationBytes <= maxViolationBytes {
			response.Violations = append(response.Violations, violation.Error())
		}
	}
	maxPlanBytes := maxResponseBytes - proto.Size(response)
	response.Plan = encodePlanWithSizeLimit(input.Problem, plan, format.DetailAll, maxPlanBytes)
	return response, nil
}

func extractReplanFields(request *pb.CheckRequest) *pb.SolveRequest {
	fields := &pb.SolveRequest{Pins: request.GetPins(), Now: request.Now, Interchangeable: request.Interchangeable}
	if file := request.GetInitialFile(); file != nil {
		fields.Earlier = &pb.SolveRequest_InitialFile{InitialFile: file}
	} else if plan := request.GetInitial(); plan != nil {
		fields.Earlier = &pb.SolveRequest_Initial{Initial: plan}
	}
	return fields
}
