package wire

import (
	"context"
	"maps"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
	"github.com/activeroute/activeroute/refine"
)

// maxResponseBytes reserves 64 KiB for a job and its curve within the 4 MiB that clients accept by default.
const maxResponseBytes = 4<<20 - 1<<16

var stopReasons = map[activesearch.Reason]pb.StopReason{
	activesearch.Iterations:    pb.StopReason_STOP_REASON_ITERATIONS,
	activesearch.Samples:       pb.StopReason_STOP_REASON_SAMPLES,
	activesearch.TimeLimit:     pb.StopReason_STOP_REASON_TIME_LIMIT,
	activesearch.Deadline:      pb.StopReason_STOP_REASON_DEADLINE,
	activesearch.Cancelled:     pb.StopReason_STOP_REASON_CANCELLED,
	activesearch.NonFiniteLoss: pb.StopReason_STOP_REASON_NON_FINITE_LOSS,
	activesearch.NothingToDo:   pb.StopReason_STOP_REASON_NOTHING_TO_DO,
}

// RunSearch is a variable so that tests can drive every transport at the iteration rate of a GPU.
var RunSearch = activesearch.Solve

// Solve runs the call and passes its stream to send, through a SendQueue. Messages
// share their plans, so send must not change them. If the search fails, the last
// message still has its best plan, and no stop reason.
func (c Call) Solve(ctx context.Context, send func(*pb.SolveResponse)) error {
	queue := SendQueue{Send: func(response *pb.SolveResponse) error {
		send(response)
		return nil
	}}
	return queue.Run(ctx, func(ctx context.Context, enqueue func(*pb.SolveResponse)) error {
		lastResponse, err := c.Search(ctx, enqueue)
		if lastResponse != nil {
			enqueue(lastResponse)
		}
		return err
	})
}

// Resume configures the call to continue from resumeFrom, a response of an earlier run.
func (c *Call) Resume(resumeFrom *pb.SolveResponse) {
	c.Settings.Resume = &activesearch.Progress{
		Iteration: int(resumeFrom.GetIteration()),
		Samples:   int(resumeFrom.GetSamples()),
		Elapsed:   resumeFrom.GetElapsed().AsDuration(),
		Plan:      format.DecodeTrustedPlan(resumeFrom.GetPlan(), c.Problem),
	}
}

// Search is like Solve, but calls send synchronously, and returns the last message, if any, instead of sending it.
func (c Call) Search(ctx context.Context, send func(*pb.SolveResponse)) (*pb.SolveResponse, error) {
	var plan *pb.Plan // as last sent
	var score cvrp.Score
	var lastSendElapsed time.Duration
	var run activesearch.Run
	c.Settings.Observe = func(progress activesearch.Progress) {
		isFirst := plan == nil
		hasImproved := score.Compare(progress.Score) != 0
		isRunUpdate := isFirst || progress.Run != run
		if !isRunUpdate && (c.ImprovementsOnly && !hasImproved || progress.Elapsed-lastSendElapsed < c.MinInterval) {
			return
		}
		if isFirst || hasImproved {
			plan = encodePlanWithSizeLimit(c.Problem, progress.Plan, c.Detail, maxResponseBytes)
			score = progress.Score
		}
		response := encodeProgress(progress, plan)
		if isRunUpdate {
			response.Run = c.encodeRun(progress.Run)
		}
		lastSendElapsed, run = progress.Elapsed, progress.Run
		send(response)
	}
	result, err := RunSearch(ctx, c.Problem, c.Settings)
	if err != nil && result.Plan == nil {
		return nil, err
	}
	lastResponse := encodeProgress(result.Progress, nil)
	lastResponse.Run = c.encodeRun(result.Run)
	if err == nil {
		lastResponse.StopReason = new(stopReasons[result.Reason])
		lastResponse.WeightChange = &result.WeightChange
	}
	if result.Run.Method == activesearch.Hybrid {
		lastResponse.PolicyShare = &pb.PolicyShare{
			Time:         result.PolicyShare.Time,
			Improvements: result.PolicyShare.Improvements,
		}
	}
	if result.Run.Method == activesearch.Hybrid || result.Run.Method == activesearch.Refine {
		work := result.DeviceWork
		lastResponse.DeviceWork = &pb.DeviceWork{Cpu: encodeDeviceStats(work.CPU), Gpu: encodeDeviceStats(work.GPU)}
	}
	maxPlanBytes := maxResponseBytes - proto.Size(lastResponse)
	lastResponse.Plan = encodePlanWithSizeLimit(c.Problem, result.Plan, format.DetailAll, maxPlanBytes)
	return lastResponse, err
}

func encodeDeviceStats(stats refine.DeviceStats) *pb.DeviceStats {
	return &pb.DeviceStats{Moves: stats.Moves, Improvements: int64(stats.Improvements)}
}

func encodeProgress(progress activesearch.Progress, plan *pb.Plan) *pb.SolveResponse {
	response := &pb.SolveResponse{
		Iteration: uint32(progress.Iteration),
		Elapsed:   durationpb.New(progress.Elapsed),
		Samples:   int64(progress.Samples),
		Plan:      plan,
	}
	if batch := progress.Batch; progress.Iteration > 0 && progress.Run.Method != activesearch.Refine {
		response.Batch = &pb.BatchStats{MeanCost: batch.MeanCost, Baseline: batch.Baseline, Entropy: batch.Entropy}
	}
	return response
}

// encodePlanWithSizeLimit encodes plan at the highest level up to detail that fits in maxBytes, or else the lowest.
func encodePlanWithSizeLimit(problem *cvrp.Problem, plan cvrp.Plan, detail format.DetailLevel, maxBytes int) *pb.Plan {
	for ; ; detail-- {
		message := format.EncodePlan(problem, plan, detail)
		if detail == format.DetailStopIndices || proto.Size(message) <= maxBytes {
			return message
		}
	}
}

func (c Call) encodeRun(run activesearch.Run) *pb.Run {
	message := &pb.Run{
		Method:         string(run.Method),
		Policy:         run.Policy,
		Model:          run.Model,
		Device:         run.Device,
		Advice:         run.Advice,
		Seed:           run.Seed,
		IgnoredColumns: truncateColumns(c.IgnoredColumns),
		Threads:        int32(run.Threads),
		Iterations:     int64(run.Iterations),
		Sampler:        run.Sampler,
		Fallbacks:      EncodeFallbacks(run.Fallbacks),
	}
	maps.DeleteFunc(message.Fallbacks, func(_, reason string) bool { return reason == "" })
	message.Rounding, message.Minimize = format.EncodeRoundingAndObjective(c.Problem)
	message.Interchangeable = c.IsInterchangeable()
	if c.Now() > 0 {
		message.Now = new(c.Now())
	}
	if run.TimeLimit > 0 {
		message.TimeLimit = durationpb.New(run.TimeLimit)
	}
	return message
}

// EncodeFallbacks returns the reason for every GPU feature, by its name in the protocol and the metrics.
func EncodeFallbacks(fallbacks activesearch.Fallbacks) map[string]string {
	return map[string]string{
		"fused_sampler": fallbacks.FusedSampler,
		"cuda_graph":    fallbacks.CUDAGraph,
		"search_kernel": fallbacks.SearchKernel,
	}
}

// truncateColumns returns the first 50 columns, to bound the message size.
func truncateColumns(columns []string) []string { return columns[:min(len(columns), 50)] }
