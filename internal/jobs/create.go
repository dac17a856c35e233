package jobs

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	stored "github.com/activeroute/activeroute/internal/jobs/stored/v1"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// createTimeout is the timeout for all writes of one Create call.
const createTimeout = time.Minute

// CreateParams describes a job to create from a validated request.
type CreateParams struct {
	Owner, IdempotencyKey string
	// Job has the fields that describe the request. Create sets the id, the state and the time.
	Job                  *pb.Job
	Request              *pb.SolveRequest
	ResourceRequirements *stored.Need
	// RoadTable is that of a job which this one continues, or nil.
	RoadTable *pb.RoadTable
	// IdempotencyPayload must be equal in all calls with the same IdempotencyKey.
	IdempotencyPayload proto.Message
}

// newID derives the id from IdempotencyKey if it is set, so that only one of two concurrent calls writes the record.
func (p CreateParams) newID() string {
	text := rand.Text()
	if p.IdempotencyKey != "" {
		sum := sha256.Sum256([]byte(encodeOwner(p.Owner) + "." + p.IdempotencyKey))
		text = base32.StdEncoding.EncodeToString(sum[:])
	}
	return strings.ToLower(text[:16])
}

func (p CreateParams) computeDigest() ([]byte, error) {
	if p.IdempotencyKey == "" {
		return nil, nil
	}
	payload, err := proto.MarshalOptions{Deterministic: true}.Marshal(p.IdempotencyPayload)
	sum := sha256.Sum256(payload)
	return sum[:], err
}

// FindByIdempotencyKey returns the job that was created with params.IdempotencyKey, or nil.
func (s *Store) FindByIdempotencyKey(ctx context.Context, params CreateParams) (*pb.Job, error) {
	if params.IdempotencyKey == "" {
		return nil, nil
	}
	r, err := s.readJobOrFreeKey(ctx, newKey(params.Owner, params.newID()))
	if err != nil || r.Record == nil {
		return nil, err
	}
	return r.GetJob(), params.checkDigest(r)
}

// readJobOrFreeKey erases the record of an expired or deleted job. If there is no job, it returns the zero Record.
func (s *Store) readJobOrFreeKey(ctx context.Context, key Key) (Record, error) {
	r, err := s.readJob(ctx, key)
	switch {
	case !errors.Is(err, ErrNotFound):
		return r, err
	case r.Record == nil:
		return Record{}, nil
	default:
		return Record{}, s.eraseJob(ctx, r)
	}
}

func (p CreateParams) checkDigest(r Record) error {
	digest, err := p.computeDigest()
	if err == nil && !bytes.Equal(digest, r.GetRequestSha256()) {
		err = status.Errorf(codes.AlreadyExists,
			"idempotency_key: job %s was created with this key and a different request", r.Key.ID())
	}
	return err
}

// Create returns once the job is on disk. If it is interrupted, reconciliation deletes what it wrote.
func (s *Store) Create(ctx context.Context, params CreateParams) (*pb.Job, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), createTimeout)
	defer cancel()
	job, err := s.writeJob(ctx, params)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, newUnavailableError(err)
	case status.Code(err) == codes.ResourceExhausted: // A concurrent call with the same key may have been admitted.
		existing, findErr := s.FindByIdempotencyKey(ctx, params)
		if existing != nil {
			return existing, findErr
		}
	}
	return job, err
}

func (s *Store) writeJob(ctx context.Context, params CreateParams) (*pb.Job, error) {
	request, err := proto.Marshal(params.Request)
	if err != nil {
		return nil, err
	}
	digest, err := params.computeDigest()
	if err != nil {
		return nil, err
	}
	job := &pb.Job{Id: params.newID(), State: pb.JobState_JOB_STATE_QUEUED, CreateTime: timestamppb.Now()}
	proto.Merge(job, params.Job)
	r := Record{
		Record: &stored.Record{
			FormatVersion: formatVersion, Job: job, Need: params.ResourceRequirements, RequestSha256: digest,
		},
		Key: newKey(params.Owner, job.GetId()),
	}
	r.Ticket, err = s.admitJob(ctx, r.Key, int64(len(request)))
	if err != nil {
		return nil, err
	}
	defer s.reservedBytes.Add(-int64(len(request)))
	r.Request, err = s.WriteFile(ctx, r, requestFileName, request)
	if err == nil && params.RoadTable != nil {
		r.RoadTable, err = s.WriteRoadTable(ctx, r, inheritedRoadsFileName, params.RoadTable)
	}
	if err == nil {
		job, err = s.insertRecord(ctx, params, r)
	}
	if status.Code(err) == codes.ResourceExhausted {
		_ = s.eraseFilesAndDequeue(ctx, r.Key, r.GetTicket()) // On failure, reconciliation deletes them.
	}
	return job, err
}

// insertRecord returns r's job, or that of a concurrent call with the same idempotency key.
func (s *Store) insertRecord(ctx context.Context, params CreateParams, r Record) (*pb.Job, error) {
	for {
		_, err := s.WriteRecord(ctx, r)
		if !errors.Is(err, ErrConflict) {
			return r.GetJob(), err
		}
		existing, err := s.readJobOrFreeKey(ctx, r.Key)
		switch {
		case err != nil || existing.GetTicket() == r.GetTicket(): // The acknowledgement was lost.
			return existing.GetJob(), err
		case existing.Record != nil:
			_ = s.eraseFilesAndDequeue(ctx, r.Key, r.GetTicket()) // On failure, reconciliation deletes them.
			return existing.GetJob(), params.checkDigest(existing)
		case !Sleep(ctx, retryInterval):
			return nil, ctx.Err()
		}
	}
}
