package server

import (
	"context"
	"errors"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/jobs/worker"
	"github.com/activeroute/activeroute/internal/osrm"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// roadTableCopies is the number of tables that a fetch holds: an earlier one, the new one, and its encoding.
const roadTableCopies = 3

// estimateRoadBytes returns the memory that fetching call's roads needs, beyond that of its matrices.
func estimateRoadBytes(call wire.Call) int64 {
	if !call.NeedsRoads() {
		return 0
	}
	return roadTableCopies * osrm.EstimateTableBytes(call.Problem)
}

func (s *Server) hasRoads() bool { return s.roads != nil }

// withMaxSearchTime bounds a fetch that has no time limit of its own.
func (s *Server) withMaxSearchTime(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, s.config.MaxSearchTime, activesearch.ErrTimeLimit)
}

// fetchSolveRoads gives a Solve call its roads, and sends the messages about them that delivery asks for.
func (s *Server) fetchSolveRoads(
	ctx context.Context, call *wire.Call, delivery *pb.Delivery, send func(*pb.SolveResponse) error,
) error {
	ctx, cancel := s.withMaxSearchTime(ctx)
	defer cancel()
	table, err := call.FetchRoads(ctx, wire.RoadSource{Client: s.roads, Report: func(progress *pb.RoadProgress) {
		// A failed send also ends ctx.
		if delivery.GetRoadProgress() && send(&pb.SolveResponse{RoadProgress: progress}) == nil {
			getBatchWriter(ctx).flushBatch()
		}
	}})
	if err != nil || !delivery.GetRoadTable() {
		return err
	}
	for _, part := range osrm.SplitTable(table) {
		if err := send(&pb.SolveResponse{RoadTable: part}); err != nil {
			return err
		}
	}
	return nil
}

// fetchJobRoads gives a job's call its roads. It fetches and saves only what the job's table lacks.
func (s *Server) fetchJobRoads(ctx context.Context, call *wire.Call, store worker.RoadStore) error {
	ctx, cancel := s.withMaxSearchTime(ctx)
	defer cancel()
	known, err := store.LoadRoadTable(ctx)
	if err != nil {
		return err
	}
	defer store.ReportRoadProgress(nil)
	table, err := call.FetchRoads(ctx, wire.RoadSource{Client: s.roads, Known: known, Report: store.ReportRoadProgress})
	if inputErr, ok := errors.AsType[*format.Error](err); ok {
		inputErr.Remedies = nil // The dashboard shows a job's error, so it names no flag.
	}
	if err != nil || table == known {
		return err
	}
	return store.SaveRoadTable(ctx, table)
}
