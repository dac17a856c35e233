package server

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/jobs"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

const maxIdempotencyKeyBytes = 256

func (s *Server) createJob(ctx context.Context, request *pb.CreateJobRequest) (*pb.CreateJobResponse, error) {
	params := jobs.CreateParams{
		Owner: getOwner(ctx), Request: wire.EnableRoads(request.GetRequest(), s.hasRoads()),
		IdempotencyKey: request.GetIdempotencyKey(), IdempotencyPayload: request,
	}
	switch {
	case len(params.IdempotencyKey) > maxIdempotencyKeyBytes:
		return nil, wire.InvalidArgumentf("idempotency_key: length exceeds the limit of %d bytes", maxIdempotencyKeyBytes)
	case params.Request.GetDelivery() != nil:
		return nil, wire.InvalidArgumentf("request.delivery: must be unset for a job; pass it to WatchJob")
	case request.GetChanges() != nil && request.GetContinueFrom() == "":
		return nil, wire.InvalidArgumentf("continue_from: changes need the job whose problem to change")
	}
	params.Job = &pb.Job{Name: params.Request.GetFile().GetName(), ContinuedFrom: request.GetContinueFrom()}
	job, err := s.store.FindByIdempotencyKey(ctx, params)
	if err == nil && job == nil && request.GetContinueFrom() != "" {
		err = s.applyContinuation(ctx, request, &params)
	}
	if err != nil || job != nil {
		return &pb.CreateJobResponse{Job: job}, err
	}
	mustRunLocally := s.config.NATS.URL == "" && s.pool.workerCount > 0
	call, requirements, err := s.admitRequest(ctx, params.Request, mustRunLocally)
	if err == nil {
		err = wire.RoadSource{Client: s.roads, Known: params.RoadTable}.CheckAvailable(call.Input)
	}
	if err != nil {
		return nil, err
	}
	params.Job.Name = fmt.Sprintf("%.200s", cmp.Or(params.Job.GetName(), call.Name()))
	params.Job.Settings, params.Job.Stops = params.Request.GetSettings(), uint32(call.StopCount())
	params.Job.Units = format.EncodeUnits(call.Problem)
	params.Job.PlanFormat = getPlanFormat(params.Job, call.Input)
	if params.Job.GetProblemDigest() == "" {
		params.Job.ProblemDigest = call.ComputeProblemDigest()
	}
	params.ResourceRequirements = requirements
	job, err = s.store.Create(ctx, params)
	return &pb.CreateJobResponse{Job: job}, err
}

// getPlanFormat returns the default export format of job, whose problem is input.
func getPlanFormat(job *pb.Job, input format.Input) string {
	return cmp.Or(job.GetPlanFormat(), strings.TrimPrefix(input.PlanExtension, "."), "json")
}

// applyContinuation gives params the request, the description and the road table of the job that create continues.
// The request has the changes of create, and that job's best plan as the initial plan.
func (s *Server) applyContinuation(ctx context.Context, create *pb.CreateJobRequest, params *jobs.CreateParams) error {
	overrides := format.Overlay(create.GetRequest())
	if overrides.Input != nil || overrides.Earlier != nil {
		return wire.InvalidArgumentf(
			"request: only settings, pins, now and interchangeable may be set for a job that continues another")
	}
	saved, err := s.loadJobWithPlan(ctx, create.GetContinueFrom())
	if err != nil {
		return err
	}
	request, err := s.loadRequest(ctx, create.GetContinueFrom())
	if err != nil {
		return err
	}
	params.RoadTable, err = s.store.ReadRoadTable(ctx, getOwner(ctx), create.GetContinueFrom())
	if err != nil {
		return err
	}
	call, err := wire.DecodeStoredRequest(request, params.RoadTable)
	if err != nil {
		return err
	}
	params.Job.Name, params.Job.PlanFormat = saved.GetJob().GetName(), getPlanFormat(saved.GetJob(), call.Input)
	isReplan := len(overrides.GetPins()) > 0 || overrides.Now != nil || overrides.Interchangeable != nil
	// A new digest could differ: the earlier job's default time of a re-plan was hashed before its roads were fetched.
	if !isReplan && proto.Size(create.GetChanges()) == 0 {
		params.Job.ProblemDigest = saved.GetJob().GetProblemDigest()
	}
	params.Request, err = format.Continuation{
		Request: request, Input: call.Input, Plan: format.DecodeTrustedPlan(saved.GetProgress().GetPlan(), call.Problem),
		Overrides: overrides, Changes: create.GetChanges(),
	}.BuildRequest()
	return err
}

func (s *Server) loadJobWithPlan(ctx context.Context, id string) (*pb.GetJobResponse, error) {
	saved, err := s.store.Get(ctx, getOwner(ctx), id)
	if err == nil && saved.GetProgress() == nil {
		err = status.Error(codes.FailedPrecondition, "the job has no plan yet")
	}
	return saved, err
}

func (s *Server) loadRequest(ctx context.Context, id string) (*pb.SolveRequest, error) {
	return s.store.ReadRequest(ctx, getOwner(ctx), id, func(byteCount int64) error {
		return getReservation(ctx).beginDecode(ctx, byteCount)
	})
}

// loadProblem reads a job's problem, with its pins. It loads no model, which this node may lack.
func (s *Server) loadProblem(ctx context.Context, id string, withRoads bool) (format.Input, error) {
	request, err := s.loadRequest(ctx, id)
	var roadTable *pb.RoadTable
	if err == nil && withRoads {
		roadTable, err = s.store.ReadRoadTable(ctx, getOwner(ctx), id)
	}
	if err != nil {
		return format.Input{}, err
	}
	call, err := wire.DecodeStoredRequest(request, roadTable)
	memory := getReservation(ctx)
	if err == nil && !memory.endDecode(2*call.EstimateMemoryBytes()) { // Doubled to cover the encoded response.
		err = memory.newMemoryLimitError()
	}
	return call.Input, err
}

func (s *Server) getJob(ctx context.Context, request *pb.GetJobRequest) (*pb.GetJobResponse, error) {
	return s.store.Get(ctx, getOwner(ctx), request.GetId())
}

func (s *Server) listJobs(ctx context.Context, request *pb.ListJobsRequest) (*pb.ListJobsResponse, error) {
	return s.store.List(ctx, getOwner(ctx), request)
}

func (s *Server) watchJob(
	ctx context.Context, request *pb.WatchJobRequest, send func(*pb.WatchJobResponse) error,
) error {
	delivery, err := wire.DecodeDelivery(request.GetDelivery())
	if err != nil {
		return err
	}
	getReservation(ctx).endDecode(0)
	ctx, cancelCall := s.withShutdownCancel(ctx)
	defer cancelCall()
	err = s.store.Watch(ctx, getOwner(ctx), request.GetId(), delivery, send, getBatchWriter(ctx).flushBatch)
	if err != nil && s.servingCtx.Err() != nil {
		return errShuttingDown
	}
	return err
}

func (s *Server) cancelJob(ctx context.Context, request *pb.CancelJobRequest) (*pb.CancelJobResponse, error) {
	job, err := s.store.Cancel(ctx, getOwner(ctx), request.GetId())
	return &pb.CancelJobResponse{Job: job}, err
}

func (s *Server) deleteJob(ctx context.Context, request *pb.DeleteJobRequest) (*pb.DeleteJobResponse, error) {
	return &pb.DeleteJobResponse{}, s.store.Delete(ctx, getOwner(ctx), request.GetId())
}

func (s *Server) getProblem(
	ctx context.Context, request *pb.GetProblemRequest, send func(*pb.GetProblemResponse) error,
) error {
	input, err := s.loadProblem(ctx, request.GetId(), !request.GetOmitMatrices())
	if err != nil {
		return err
	}
	parts, err := input.Encode(!request.GetOmitMatrices())
	for _, part := range parts {
		if err := send(&pb.GetProblemResponse{Part: part}); err != nil {
			return err
		}
	}
	return err
}

func (s *Server) exportPlan(
	ctx context.Context, request *pb.ExportPlanRequest, send func(*pb.ExportPlanResponse) error,
) error {
	saved, err := s.loadJobWithPlan(ctx, request.GetId())
	if err != nil {
		return err
	}
	input, err := s.loadProblem(ctx, request.GetId(), true)
	if err != nil {
		return err
	}
	formatName := cmp.Or(strings.TrimPrefix(request.GetFormat(), "."), getPlanFormat(saved.GetJob(), input))
	write, err := input.Writer("." + formatName)
	if err != nil {
		return wire.InvalidArgumentf("format: %v", err)
	}
	var file bytes.Buffer
	plan := format.DecodeTrustedPlan(saved.GetProgress().GetPlan(), input.Problem)
	if err := write(&file, input.Problem, plan); err != nil {
		return err
	}
	for content := range slices.Chunk(file.Bytes(), 1<<20) {
		if err := send(&pb.ExportPlanResponse{Content: content}); err != nil {
			return err
		}
	}
	return nil
}
