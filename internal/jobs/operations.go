package jobs

import (
	"context"
	"time"

	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// Get returns a job with its saved progress.
func (s *Store) Get(ctx context.Context, owner, id string) (*pb.GetJobResponse, error) {
	r, err := s.ReadJobWithPlan(ctx, newKey(owner, id), Record{})
	return &pb.GetJobResponse{Job: r.GetJob(), Progress: r.BuildProgress(), Curve: r.GetCurve()}, err
}

// ReadRequest returns a job's request. It first calls reserve with the encoded size of that and of the job's
// road table, and returns any error from reserve.
func (s *Store) ReadRequest(
	ctx context.Context, owner, id string, reserve func(byteCount int64) error,
) (*pb.SolveRequest, error) {
	r, err := s.readJob(ctx, newKey(owner, id))
	if err != nil {
		return nil, err
	}
	if err := reserve(int64(r.GetRequest().GetSize() + r.GetRoadTable().GetSize())); err != nil {
		return nil, err
	}
	return s.ReadRecordRequest(ctx, r)
}

const (
	// cancelTimeout is how long a worker has to save its last plan, before the job ends with the previous one.
	cancelTimeout      = 3 * time.Second
	cancelPollInterval = 20 * time.Millisecond
)

// Cancel returns once the job has ended.
func (s *Store) Cancel(ctx context.Context, owner, id string) (*pb.Job, error) {
	r, err := s.cancelJob(ctx, newKey(owner, id))
	return r.GetJob(), err
}

func (s *Store) cancelJob(ctx context.Context, key Key) (Record, error) {
	job, err := s.readJob(ctx, key)
	if err != nil {
		return job, err
	}
	for deadline := time.Now().Add(cancelTimeout); ; {
		r, err := s.UpdateRecord(ctx, job, func(r Record) bool {
			if r.HasEnded() {
				return false
			}
			wasRequested := r.GetCancelRequested()
			r.CancelRequested = true
			if !r.IsRunning() || time.Now().After(deadline) {
				r.SetFinalState(pb.JobState_JOB_STATE_CANCELLED, s.Retention)
			}
			return r.HasEnded() || !wasRequested
		})
		if err != nil {
			return r, err
		}
		if r.HasEnded() {
			_ = s.Dequeue(ctx, key, r.GetTicket()) // On failure, a scheduler or reconciliation deletes it.
			return r, nil
		}
		_ = s.connection.Publish(controlPrefix+string(key), nil)
		if !Sleep(ctx, cancelPollInterval) {
			return r, ctx.Err()
		}
	}
}

// Delete ends a job and erases it.
func (s *Store) Delete(ctx context.Context, owner, id string) error {
	r, err := s.cancelJob(ctx, newKey(owner, id))
	if err != nil {
		return err
	}
	return s.eraseJob(context.WithoutCancel(ctx), r)
}

// eraseJob deletes the record last, so that reconciliation can finish an interrupted call.
func (s *Store) eraseJob(ctx context.Context, r Record) error {
	defer s.PublishEvent(r.Key, nil)
	err := s.eraseFilesAndDequeue(ctx, r.Key, r.GetTicket())
	if err != nil {
		return err
	}
	return s.records.deleteMessage(ctx, r.Revision)
}

func (s *Store) eraseFilesAndDequeue(ctx context.Context, key Key, jobSequence uint64) error {
	err := s.EraseFiles(ctx, key, jobSequence)
	if err != nil {
		return err
	}
	return s.Dequeue(ctx, key, jobSequence)
}
