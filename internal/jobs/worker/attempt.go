package worker

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/activeroute/activeroute/internal/jobs"
	stored "github.com/activeroute/activeroute/internal/jobs/stored/v1"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

const (
	// A better plan is saved within saveInterval, and the elapsed time within heartbeatInterval.
	saveInterval, heartbeatInterval = 250 * time.Millisecond, time.Second
	// At shutdown, a search has stopTimeout to end, and its job requeueTimeout to be saved.
	stopTimeout, requeueTimeout = 3 * time.Second, 7 * time.Second
)

var errLeaseLost = errors.New("the worker has lost its lease on the job")

// An attempt is one run of a job, from its claim until it ends or is requeued.
type attempt struct {
	store         *jobs.Store
	node          Node
	slot          Slot
	claimedRecord jobs.Record
	saveSignal    chan struct{}
	stopCtx       context.Context // ends at shutdown or preemption
	preempt       context.CancelFunc
	isDone        atomic.Bool

	savedPlan *pb.Plan
	fileCount int

	mutex        sync.Mutex
	progress     *pb.SolveResponse // the latest, without its plan
	plan         *pb.Plan
	curve        curve
	roadProgress *pb.RoadProgress
}

type searchResult struct {
	lastResponse *pb.SolveResponse
	err          error
}

func (a *attempt) run(nodeCtx context.Context) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(nodeCtx))
	defer cancel()
	defer context.AfterFunc(nodeCtx, func() {
		jobs.Sleep(ctx, requeueTimeout)
		cancel()
	})()
	go a.renewLease(ctx)
	unsubscribe := a.store.SubscribeToCancellation(a.claimedRecord.Key, a.saveSignal)
	defer unsubscribe()
	log := a.store.Log.With("job", a.claimedRecord.Key.ID())
	log.Info("job started", "resumes", a.claimedRecord.GetJob().GetResumes())

	r, err := a.superviseSearch(ctx)
	switch {
	case err != nil:
		log.Warn("job attempt abandoned", "cause", wire.ToStatus(err).Message())
	case r.HasEnded():
		a.node.ReportEnded(r.GetJob())
		_ = a.store.Dequeue(ctx, r.Key, r.GetTicket()) // On failure, a scheduler deletes it.
	default:
		log.Info("job requeued")
	}
}

// renewLease rewrites the record while saves do not, as when a plan file is slow to write.
func (a *attempt) renewLease(ctx context.Context) {
	var previousRevision uint64
	for jobs.Sleep(ctx, leaseTimeout/4) {
		r, err := a.store.UpdateRecord(ctx, a.claimedRecord, func(r jobs.Record) bool {
			return a.holdsLease(r) && r.Revision == previousRevision
		})
		if err == nil {
			previousRevision = r.Revision
		}
	}
}

func (a *attempt) holdsLease(r jobs.Record) bool {
	return r.GetAttempt() == a.claimedRecord.GetAttempt() && r.IsRunning()
}

// superviseSearch saves the search's progress periodically, and returns the last record that it wrote.
func (a *attempt) superviseSearch(ctx context.Context) (jobs.Record, error) {
	searchCtx, stopSearch := context.WithCancel(a.stopCtx)
	defer stopSearch()
	results := make(chan searchResult, 1)
	go func() {
		defer a.slot.Release()
		lastResponse, err := a.runSearch(searchCtx)
		results <- searchResult{lastResponse: lastResponse, err: err}
	}()
	ticker := time.NewTicker(saveInterval)
	defer ticker.Stop()
	saveTime := time.Now()
	stopSignal := a.stopCtx.Done()
	var stopDeadline <-chan time.Time
	for {
		select {
		case result := <-results:
			return a.saveResult(ctx, result, searchCtx.Err() != nil)
		case <-stopSignal:
			stopSignal = nil
			stopDeadline = time.After(stopTimeout)
		case <-stopDeadline:
			return a.saveResult(ctx, searchResult{}, true)
		case <-a.saveSignal:
		case <-ticker.C:
			if !a.hasNewPlan() && time.Since(saveTime) < heartbeatInterval-saveInterval/2 {
				continue
			}
		}
		saveTime = time.Now()
		r, err := a.saveProgress(ctx, nil, func(jobs.Record) {})
		if errors.Is(err, errLeaseLost) {
			return r, err
		}
		if r.GetCancelRequested() {
			stopSearch()
		}
	}
}

func (a *attempt) runSearch(ctx context.Context) (*pb.SolveResponse, error) {
	r := a.claimedRecord
	request, err := a.store.ReadRecordRequest(ctx, r)
	if errors.Is(err, jobs.ErrNotFound) {
		err = status.Error(codes.DataLoss, "the job's request is missing from the store: submit the job again")
	}
	if err == nil && r.GetPlanFile() != nil {
		r, err = a.store.ReadJobWithPlan(ctx, r.Key, jobs.Record{})
	}
	if err != nil {
		return nil, err
	}
	a.mutex.Lock()
	a.curve = newCurve(r.GetCurve())
	a.mutex.Unlock()
	// Publishing blocks when the connection to NATS does, so it stays off the search's goroutine.
	queue := wire.SendQueue{Send: func(response *pb.SolveResponse) error {
		progress, isFirst := a.recordProgress(response)
		if isFirst {
			jobs.Notify(a.saveSignal)
		}
		a.store.PublishEvent(r.Key, &stored.Event{Attempt: r.GetAttempt(), Figures: progress})
		return nil
	}}
	var lastResponse *pb.SolveResponse
	err = queue.Run(ctx, func(ctx context.Context, enqueue func(*pb.SolveResponse)) (err error) {
		lastResponse, err = a.slot.Search(ctx, request, r.BuildProgress(), a, enqueue)
		return err
	})
	return lastResponse, err
}

// saveResult ends the job, or requeues it if this node interrupted it or failed. It retries through an outage.
func (a *attempt) saveResult(ctx context.Context, result searchResult, wasStopped bool) (jobs.Record, error) {
	reason := result.lastResponse.GetStopReason()
	failure := wire.ToStatus(result.err)
	retention := a.store.Retention
	isIncomplete := wasStopped &&
		(reason == pb.StopReason_STOP_REASON_CANCELLED || reason == pb.StopReason_STOP_REASON_UNSPECIFIED)
	for {
		r, err := a.store.ReadRecord(ctx, a.claimedRecord.Key)
		switch {
		case err != nil:
		case isIncomplete && r.GetCancelRequested():
			r, err = a.saveProgress(ctx, result.lastResponse, func(r jobs.Record) {
				r.SetFinalState(pb.JobState_JOB_STATE_CANCELLED, retention)
			})
		case isIncomplete || failure.Code() == codes.Unavailable:
			r, err = a.saveProgress(ctx, nil, func(r jobs.Record) {
				r.Job.State, r.Job.RoadProgress = pb.JobState_JOB_STATE_QUEUED, nil
				if !isIncomplete {
					r.Crashes++ // The job may have caused the GPU's failure.
				}
			})
		case result.err != nil:
			r, err = a.saveProgress(ctx, result.lastResponse, func(r jobs.Record) {
				r.SetFailed(failure.Message(), retention)
			})
		default:
			r, err = a.saveProgress(ctx, result.lastResponse, func(r jobs.Record) {
				r.SetFinalState(pb.JobState_JOB_STATE_SUCCEEDED, retention)
			})
		}
		isTransient := status.Code(err) == codes.Unavailable || status.Code(err) == codes.ResourceExhausted
		if !isTransient || !jobs.Sleep(ctx, heartbeatInterval) {
			return r, err
		}
	}
}
