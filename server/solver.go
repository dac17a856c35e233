package server

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/internal/osrm"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

func (s *Server) solve(ctx context.Context, request *pb.SolveRequest, send func(*pb.SolveResponse) error) error {
	if s.pool.workerCount == 0 {
		return status.Error(codes.FailedPrecondition,
			"this node has no workers, and Solve runs only on the node that receives it; create a job")
	}
	call, requirements, err := s.admitRequest(ctx, wire.EnableRoads(request, s.hasRoads()), true)
	if err != nil {
		return err
	}
	delivery := request.GetDelivery()
	request.Reset() // Frees the file content.
	ctx, cancelCall := s.withShutdownCancel(ctx)
	defer cancelCall()
	ctx, cancel := newSearchContext(ctx)
	defer cancel()
	slot, err := s.pool.acquire(ctx, requirements)
	if err != nil {
		return err
	}
	memory := getReservation(ctx)
	memory.release()
	if call.NeedsRoads() {
		if err := s.fetchSolveRoads(ctx, &call, delivery, send); err != nil {
			slot.Release()
			return err
		}
	}

	queue := wire.SendQueue{
		Send: send, Flush: getBatchWriter(ctx).flushBatch, TrimOnDone: true,
		// In memory, a message is a few times its size on the wire.
		Reserve: func(byteDelta int) { memory.reserve(4 * int64(byteDelta)) },
	}
	return queue.Run(ctx, func(ctx context.Context, enqueue func(*pb.SolveResponse)) error {
		lastResponse, err := s.runSearch(ctx, call, slot, enqueue)
		slot.Release()
		if lastResponse != nil {
			enqueue(lastResponse)
		}
		return err
	})
}

// newSearchContext returns a context that expires early enough for the last message to arrive before ctx's deadline.
func newSearchContext(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	remainingTime := time.Until(deadline)
	margin := min(max(remainingTime/10, 200*time.Millisecond), 2*time.Second, remainingTime/2)
	return context.WithDeadline(ctx, deadline.Add(-margin))
}

// maxViolationBytes leaves enough of the response size limit for the largest plan.
const maxViolationBytes = 1 << 20

func (s *Server) checkPlan(ctx context.Context, request *pb.CheckRequest) (*pb.CheckResponse, error) {
	input, err := wire.DecodeInput(wire.EnableRoads(request, s.hasRoads()))
	if err != nil {
		return nil, err
	}
	// A fetch is slow, so it must not delay the decoding of other requests.
	memory := getReservation(ctx)
	if input.NeedsRoads() && !memory.endDecode(input.EstimateMemoryBytes()+osrm.EstimateTableBytes(input.Problem)) {
		return nil, memory.newMemoryLimitError()
	}
	ctx, cancelCall := s.withShutdownCancel(ctx)
	defer cancelCall()
	ctx, cancel := s.withMaxSearchTime(ctx)
	defer cancel()
	return wire.CheckPlan(ctx, request, input, wire.RoadSource{Client: s.roads}, maxViolationBytes)
}

func (s *Server) getInfo(context.Context, *pb.GetInfoRequest) (*pb.GetInfoResponse, error) {
	info := &pb.GetInfoResponse{
		MaxRequestBytes: s.config.MaxRequestBytes, TileUrl: s.config.TileURL, TileCredit: s.config.TileAttribution,
		Roads: s.hasRoads(),
	}
	for _, method := range activesearch.Methods {
		info.Methods = append(info.Methods, string(method))
	}
	return info, nil
}
