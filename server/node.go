package server

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/format"
	stored "github.com/activeroute/activeroute/internal/jobs/stored/v1"
	"github.com/activeroute/activeroute/internal/jobs/worker"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// A node implements worker.Node.
type node struct{ *Server }

func (n node) PollIdle() (bool, <-chan struct{}) { return n.pool.pollIdle() }

func (n node) CanRun(requirements *stored.Need) bool {
	return n.hasModel(requirements) && n.pool.canRunJob(requirements)
}

func (n node) hasModel(requirements *stored.Need) bool {
	if requirements.GetModel() == "" {
		return true
	}
	_, err := n.config.findModel(requirements.GetModel())
	return err == nil
}

func (n node) Reserve(requirements *stored.Need, isQuarantined bool) worker.Slot {
	if !n.hasModel(requirements) {
		return nil
	}
	slot := n.pool.tryAcquire(requirements, isQuarantined)
	if slot == nil {
		return nil
	}
	return jobSlot{Server: n.Server, slot: slot}
}

func (n node) ReportEnded(job *pb.Job) {
	n.metrics.endedJobs.WithLabelValues(job.GetState().String()).Inc()
	n.config.Log.Info("job ended", "job", job.GetId(), "state", job.GetState().String(), "resumes", job.GetResumes())
}

// A jobSlot implements worker.Slot.
type jobSlot struct {
	*Server
	*slot
}

// maxLiveScheduleStops is the largest job whose plans have a schedule before the last one.
// A schedule adds about 50 bytes a stop to each save, and to each watcher's stream.
const maxLiveScheduleStops = 10_000

func (s jobSlot) Search(
	ctx context.Context, request *pb.SolveRequest, resumeFrom *pb.SolveResponse, roads worker.RoadStore,
	report func(*pb.SolveResponse),
) (lastResponse *pb.SolveResponse, err error) {
	defer func() { s.logServerError(err) }()
	defer recoverPanic(&err)
	memory := &reservation{memoryLimiter: s.limiter}
	if err := memory.beginDecode(ctx, int64(proto.Size(request))); err != nil {
		return nil, err
	}
	defer memory.endDecode(0)
	call, err := s.decodeRequest(request)
	memory.endDecode(0)
	if err != nil {
		return nil, err
	}
	request.Reset() // Frees the file content.
	if call.NeedsRoads() {
		if err := s.fetchJobRoads(ctx, &call, roads); err != nil {
			return nil, err
		}
	}
	call.Detail = format.DetailTotals
	if call.StopCount() <= maxLiveScheduleStops {
		call.Detail = format.DetailSchedule
	}
	if resumeFrom != nil {
		call.Resume(resumeFrom)
	}
	return s.runSearch(ctx, call, s.slot, report)
}
