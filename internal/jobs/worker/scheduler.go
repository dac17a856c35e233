// Package worker runs the jobs of a jobs.Store on one node.
//
// Each node's scheduler selects jobs from its own index of the queue, and claims one by a conditional write to its
// record. The worker renews its lease by rewriting the record, which another node may claim once that stops.
package worker

import (
	"context"
	"sync"
	"time"

	"github.com/activeroute/activeroute/internal/jobs"
	stored "github.com/activeroute/activeroute/internal/jobs/stored/v1"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// A Node is the worker pool of one process.
type Node interface {
	// PollIdle reports whether a worker is free, and returns a channel that is closed when one is next released.
	PollIdle() (isIdle bool, released <-chan struct{})
	// CanRun reports whether a job would get a worker if the running searches ended.
	CanRun(requirements *stored.Need) bool
	// Reserve returns nil if the job does not fit now. A node runs at most one quarantined job,
	// so that its crash is not counted against another quarantined job.
	Reserve(requirements *stored.Need, isQuarantined bool) Slot
	// ReportEnded is called for each job that this node ends.
	ReportEnded(job *pb.Job)
}

// A Slot is a worker and the memory for one search.
type Slot interface {
	// Search passes every response but the last to report, and returns the last. resumeFrom is nil for a new search.
	Search(
		ctx context.Context, request *pb.SolveRequest, resumeFrom *pb.SolveResponse, roads RoadStore,
		report func(*pb.SolveResponse),
	) (*pb.SolveResponse, error)
	Release()
}

const pollInterval = time.Second

// A scheduler is used by one goroutine.
type scheduler struct {
	store *jobs.Store
	node  Node

	entries        map[jobs.Key]*indexEntry
	attempts       map[jobs.Key]*attempt // on this node
	lastStartTimes map[string]time.Time  // by owner, on this node
	attemptGroup   sync.WaitGroup
	wakeSignal     chan struct{}
}

// Run runs jobs until ctx ends, and then requeues those that are running.
func Run(ctx context.Context, store *jobs.Store, node Node) {
	s := &scheduler{
		store: store, node: node, wakeSignal: make(chan struct{}, 1),
		attempts: map[jobs.Key]*attempt{}, lastStartTimes: map[string]time.Time{},
	}
	defer s.attemptGroup.Wait()
	unsubscribe := store.SubscribeToQueue(s.wakeSignal)
	defer unsubscribe()
	for ctx.Err() == nil {
		_, released := node.PollIdle()
		err := s.scheduleJobs(ctx)
		if err != nil && ctx.Err() == nil {
			store.Log.Warn("jobs could not be scheduled", "error", err)
		}
		wakeSignal := s.wakeSignal
		if !s.isIdle() {
			wakeSignal = nil
		}
		select {
		case <-wakeSignal:
		case <-released:
		case <-time.After(pollInterval):
		case <-ctx.Done():
		}
	}
}

func (s *scheduler) isIdle() bool {
	isIdle, _ := s.node.PollIdle()
	return isIdle
}

func (s *scheduler) scheduleJobs(ctx context.Context) error {
	err := s.refreshIndex(ctx)
	if err != nil {
		return err
	}
	for s.isIdle() {
		hasChanged, err := s.claimNextJob(ctx)
		if err != nil || !hasChanged {
			return err
		}
	}
	s.preemptForWaitingOwner()
	return nil
}
