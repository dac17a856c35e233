package jobs

import (
	"context"
	"encoding/hex"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	stored "github.com/activeroute/activeroute/internal/jobs/stored/v1"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// formatVersion is the storage format that this release writes. server/testdata has a store of each version.
// An earlier release would solve a request without the fields that it lacks: those of fleets in version 2, and those of
// roads and workbooks in version 3.
const formatVersion = 3

var (
	// ErrNotFound means that a job, or one of its files, does not exist.
	ErrNotFound = status.Error(codes.NotFound, "there is no such job: it may have expired, or been deleted")
	// ErrConflict means that a conditional write found another revision.
	ErrConflict = errors.New("record revision conflict")
)

// A Key is an encoded owner and a job id, as two tokens of a subject.
type Key string

const anyKey = "*.*"

var jobIDPattern = regexp.MustCompile(`^[a-z2-7]{16}$`)

// newKey keeps user input out of subjects. An invalid id gives a key that no job has.
func newKey(owner, id string) Key {
	if !jobIDPattern.MatchString(id) {
		id = "none"
	}
	return Key(encodeOwner(owner) + "." + id)
}

func encodeOwner(owner string) string { return hex.EncodeToString([]byte(owner)) }

// Owner returns the encoded owner.
func (k Key) Owner() string {
	owner, _, _ := strings.Cut(string(k), ".")
	return owner
}

// ID returns the job's id.
func (k Key) ID() string {
	_, id, _ := strings.Cut(string(k), ".")
	return id
}

// A Record is a job as it was last read or written. Its Ticket is the job sequence: the sequence number of the
// job's first queue message, which orders jobs and distinguishes those that have had the same key.
type Record struct {
	*stored.Record
	Key       Key
	Revision  uint64
	WriteTime time.Time
}

// HasEnded reports whether a job is in a final state.
func HasEnded(job *pb.Job) bool { return job.GetEndTime() != nil }

// HasEnded reports whether the job is in a final state.
func (r Record) HasEnded() bool { return HasEnded(r.GetJob()) }

// IsRunning reports whether a worker has claimed the job. That worker may have crashed since.
func (r Record) IsRunning() bool { return r.GetJob().GetState() == pb.JobState_JOB_STATE_RUNNING }

func (r Record) hasExpired() bool {
	return r.HasEnded() && time.Now().After(r.GetJob().GetExpireTime().AsTime())
}

// SetFinalState ends the job, which expires after retention.
func (r Record) SetFinalState(state pb.JobState, retention time.Duration) {
	now := time.Now()
	r.Job.State, r.Job.RoadProgress = state, nil
	r.Job.EndTime = timestamppb.New(now)
	r.Job.ExpireTime = timestamppb.New(now.Add(retention))
	if state == pb.JobState_JOB_STATE_CANCELLED && r.Progress != nil {
		r.Progress.StopReason = pb.StopReason_STOP_REASON_CANCELLED.Enum()
	}
}

// SetFailed ends the job with an error message.
func (r Record) SetFailed(message string, retention time.Duration) {
	r.Job.Error = message
	r.SetFinalState(pb.JobState_JOB_STATE_FAILED, retention)
}

func decodeRecord(message *jetstream.RawStreamMsg) (Record, error) {
	key := Key(strings.TrimPrefix(message.Subject, recordPrefix))
	r := Record{Record: &stored.Record{}, Key: key, Revision: message.Sequence, WriteTime: message.Time}
	err := proto.Unmarshal(message.Data, r.Record)
	isKnownFormat := r.GetFormatVersion() >= 1 && r.GetFormatVersion() <= formatVersion
	if err != nil || r.GetJob() == nil && isKnownFormat {
		return r, status.Error(codes.DataLoss, "the job's record is corrupt")
	}
	if !isKnownFormat {
		return r, status.Errorf(codes.FailedPrecondition,
			"the job has storage format version %d, but this release reads versions 1 to %d: upgrade the server",
			r.GetFormatVersion(), formatVersion)
	}
	return r, nil
}

// IsUnreadable reports whether err concerns one record's content, so that other records can still be read.
func IsUnreadable(err error) bool {
	return status.Code(err) == codes.DataLoss || status.Code(err) == codes.FailedPrecondition
}

// ReadRecord returns a key's latest record, even if its job has expired or been deleted.
func (s *Store) ReadRecord(ctx context.Context, key Key) (r Record, err error) {
	err = retry(ctx, func(ctx context.Context) error {
		message, err := s.records.handle.GetLastMsgForSubject(ctx, recordPrefix+string(key))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return ErrNotFound
		}
		if err == nil {
			r, err = decodeRecord(message)
		}
		return err
	})
	return r, err
}

// readJob returns ErrNotFound, with the record if there is one, for a job that has expired or been deleted.
//
// JetStream writes no tombstone for a revision that MaxMsgsPerSubject replaces, so a crash restores an earlier
// revision of a deleted record. A request is written once and stays deleted, so it decides whether the job exists.
func (s *Store) readJob(ctx context.Context, key Key) (Record, error) {
	r, err := s.ReadRecord(ctx, key)
	if err != nil {
		return r, err
	}
	if r.hasExpired() {
		return r, ErrNotFound
	}
	hasRequest, err := s.hasRequest(ctx, r)
	if err == nil && !hasRequest {
		err = ErrNotFound
	}
	return r, err
}

// WriteRecord returns r at its new revision. It returns ErrConflict if the stored revision is not
// r.Revision, which also happens if the write succeeded and its acknowledgement was lost.
func (s *Store) WriteRecord(ctx context.Context, r Record) (Record, error) {
	data, err := proto.Marshal(r.Record)
	if err != nil {
		return r, err
	}
	revision, err := s.records.publishIfUnchanged(ctx, string(r.Key), data, r.Revision)
	if err == nil {
		r.Revision, r.WriteTime = revision, time.Now()
	}
	s.PublishEvent(r.Key, nil)
	if r.GetJob().GetState() == pb.JobState_JOB_STATE_QUEUED {
		_ = s.connection.Publish(queuedSubject, nil)
	}
	return r, err
}

// UpdateRecord reads job's record and writes it if modify returns true, repeating both on a conflict.
// It returns ErrNotFound if the record is deleted, or if another job now has its key.
func (s *Store) UpdateRecord(ctx context.Context, job Record, modify func(Record) bool) (Record, error) {
	for {
		r, err := s.ReadRecord(ctx, job.Key)
		if err == nil && r.GetTicket() != job.GetTicket() {
			return Record{}, ErrNotFound
		}
		if err != nil || !modify(r) {
			return r, err
		}
		r, err = s.WriteRecord(ctx, r)
		if !errors.Is(err, ErrConflict) {
			return r, err
		}
	}
}
