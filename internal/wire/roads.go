package wire

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/osrm"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// NewOSRMClient returns nil if url is empty.
func NewOSRMClient(url string) (*osrm.Client, error) {
	if url == "" {
		return nil, nil
	}
	client, err := osrm.NewClient(url)
	if err != nil {
		return nil, InvalidArgumentf("--osrm: %v", err)
	}
	return client, nil
}

// A RoadSource provides a problem's road table. Each field may be nil.
type RoadSource struct {
	Client *osrm.Client
	// Known is a table that is reused as far as it has the problem's positions.
	Known  *pb.RoadTable
	Report func(*pb.RoadProgress)
}

// CheckAvailable returns an error if input needs road distances that s can't provide.
func (s RoadSource) CheckAvailable(input format.Input) error {
	if input.NeedsRoads() && s.Client == nil && !osrm.IsComplete(s.Known, input.Problem) {
		return status.Error(codes.FailedPrecondition, "the problem needs road distances, and no road service is configured")
	}
	return nil
}

// fetchTable returns s.Known if that is complete.
func (s RoadSource) fetchTable(ctx context.Context, input format.Input) (*pb.RoadTable, error) {
	if err := s.CheckAvailable(input); err != nil || osrm.IsComplete(s.Known, input.Problem) {
		return s.Known, err
	}
	var progress *pb.RoadProgress
	table, err := s.Client.Fetch(ctx, osrm.FetchParams{
		Problem: input.Problem, Known: s.Known, MaxSnapMetres: input.Roads.MaxSnapMetres,
		Report: func(latest *pb.RoadProgress) {
			progress = latest
			if s.Report != nil {
				s.Report(latest)
			}
		},
	})
	switch {
	case errors.Is(err, osrm.ErrService): // Not Unavailable, which would requeue a job and blame its worker.
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	case errors.Is(err, activesearch.ErrTimeLimit):
		return nil, status.Errorf(codes.DeadlineExceeded,
			"the time limit was reached with %d of %d blocks of road distances fetched: allow more time",
			progress.GetCompletedBlocks(), progress.GetTotalBlocks())
	}
	return table, err
}

// FetchRoads replaces the placeholders of a call that NeedsRoads, and returns the table that it used.
// The fetch counts against a stated time limit. A default one, which is meant for the search, starts after it.
func (c *Call) FetchRoads(ctx context.Context, source RoadSource) (*pb.RoadTable, error) {
	if settings := &c.Settings; settings.TimeLimit == 0 {
		settings.Start = time.Time{}
	} else if !osrm.IsComplete(source.Known, c.Problem) {
		settings.Start = cmp.Or(settings.Start, time.Now())
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, settings.Start.Add(settings.TimeLimit), activesearch.ErrTimeLimit)
		defer cancel()
	}
	table, err := source.fetchTable(ctx, c.Input)
	if err != nil {
		return nil, err
	}
	return table, c.ApplyRoadTable(table)
}

// ApplyRoadTable replaces the placeholders of a call that NeedsRoads, and schedules its pins again.
func (c *Call) ApplyRoadTable(table *pb.RoadTable) error {
	input, err := applyRoadTable(c.Input, table)
	if err != nil {
		return err
	}
	c.Input = input
	c.Problem, _, err = applyInitialPlan(c.replanFields, input)
	return err
}

func applyRoadTable(input format.Input, table *pb.RoadTable) (_ format.Input, err error) {
	input.Roads = &format.RoadOptions{MaxSnapMetres: input.Roads.MaxSnapMetres}
	input.Problem, err = osrm.ApplyTable(table, input.Problem)
	return input, err
}
