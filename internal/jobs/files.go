package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	stored "github.com/activeroute/activeroute/internal/jobs/stored/v1"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// A file is stored as chunks whose subjects contain the job sequence. JetStream's object store is not used:
// it can't overwrite deleted data, and the chunks of an interrupted upload belong to no object name.

const (
	// chunkBytes is below NATS's default max_payload of 1 MiB.
	chunkBytes      = 900 << 10
	requestFileName = "request"
)

// A fileSet identifies the files of one job.
type fileSet struct {
	key         Key
	jobSequence uint64
}

func (r Record) fileSet() fileSet { return fileSet{key: r.Key, jobSequence: r.GetTicket()} }

func (f fileSet) formatSubject(suffix string) string {
	return fmt.Sprintf("%s.%d.%s", f.key, f.jobSequence, suffix)
}

func (f fileSet) formatChunkSubject(name string, index int) string {
	return f.formatSubject(fmt.Sprintf("%s.%d", name, index))
}

// listFileSets returns the file sets that match keyFilter and have a file called name, newest first.
// Both may be wildcards.
func (s *Store) listFileSets(ctx context.Context, keyFilter, name string) ([]fileSet, error) {
	subjects, err := s.files.listSubjects(ctx, keyFilter+".*."+name+".*")
	var sets []fileSet
	for _, subject := range subjects {
		tokens := strings.Split(subject, ".")
		jobSequence, parseErr := strconv.ParseUint(tokens[2], 10, 64)
		if parseErr == nil {
			sets = append(sets, fileSet{key: Key(tokens[0] + "." + tokens[1]), jobSequence: jobSequence})
		}
	}
	slices.SortFunc(sets, func(a, b fileSet) int {
		return cmp.Or(cmp.Compare(b.jobSequence, a.jobSequence), cmp.Compare(a.key, b.key))
	})
	return slices.Compact(sets), err
}

// hasRequest tries the subject index first, which transfers no chunk. A negative result lets the job be erased,
// so the stream's leader confirms it.
func (s *Store) hasRequest(ctx context.Context, r Record) (bool, error) {
	subject := r.fileSet().formatChunkSubject(requestFileName, 0)
	subjects, err := s.files.listSubjects(ctx, subject)
	if err != nil || len(subjects) > 0 {
		return err == nil, err
	}
	chunk, err := s.files.findMessage(ctx, 1, subject)
	return chunk != nil, err
}

// WriteFile stores content under a name that r's job has not used.
func (s *Store) WriteFile(ctx context.Context, r Record, name string, content []byte) (*stored.File, error) {
	for index, chunk := range slices.Collect(slices.Chunk(content, chunkBytes)) {
		// A retry must not replace a chunk: the replaced copy could not be erased, and a crash would restore it.
		_, err := s.files.publishIfUnchanged(ctx, r.fileSet().formatChunkSubject(name, index), chunk, 0)
		if err != nil && !errors.Is(err, ErrConflict) {
			return nil, err
		}
	}
	return &stored.File{Name: name, Size: uint64(len(content))}, nil
}

// ReadFile returns ErrNotFound if the file has been replaced or erased since r was read.
func (s *Store) ReadFile(ctx context.Context, r Record, file *stored.File, message proto.Message) error {
	content := make([]byte, 0, file.GetSize())
	for index := 0; len(content) < cap(content); index++ {
		chunk, err := s.files.findMessage(ctx, 1, r.fileSet().formatChunkSubject(file.GetName(), index))
		if err != nil {
			return err
		}
		if chunk == nil {
			return ErrNotFound
		}
		content = append(content, chunk.Data...)
	}
	return proto.Unmarshal(content, message)
}

// PurgeFile deletes a file without overwriting it, so it is for plans that contain no stop ids.
func (s *Store) PurgeFile(ctx context.Context, r Record, file *stored.File) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	subject := filePrefix + r.fileSet().formatSubject(file.GetName()+".*")
	_ = s.files.handle.Purge(ctx, jetstream.WithPurgeSubject(subject)) // On failure, it is erased with its job.
}

// EraseFiles overwrites a job's files, starting with the first chunk of its request.
func (s *Store) EraseFiles(ctx context.Context, key Key, jobSequence uint64) error {
	filter := fileSet{key: key, jobSequence: jobSequence}.formatSubject(">")
	return s.files.visitMessages(ctx, 1, filter, func(chunk *jetstream.RawStreamMsg) error {
		return s.files.deleteMessage(ctx, chunk.Sequence)
	})
}

// ReadJobWithPlan returns a record with Plan set. If cached has the same plan file, that is not read again.
func (s *Store) ReadJobWithPlan(ctx context.Context, key Key, cached Record) (Record, error) {
	r, err := s.readJobAndPlanFile(ctx, key, cached)
	if err == nil && r.lacksRequiredLeftOut() {
		r.Job.RequiredLeftOut = estimateRequiredLeftOut(r.GetPlan())
	}
	return r, err
}

func (s *Store) readJobAndPlanFile(ctx context.Context, key Key, cached Record) (Record, error) {
	for failedRevision := uint64(0); ; {
		r, err := s.readJob(ctx, key)
		switch {
		case err != nil || r.GetPlanFile() == nil:
			return r, err
		case r.GetPlanFile().GetName() == cached.GetPlanFile().GetName():
			r.Plan = cached.GetPlan()
			return r, nil
		case r.Revision == failedRevision:
			return r, status.Error(codes.DataLoss, "the job's plan is missing from the store: submit the job again")
		}
		r.Plan = &pb.Plan{}
		err = s.ReadFile(ctx, r, r.GetPlanFile(), r.Plan)
		if !errors.Is(err, ErrNotFound) {
			return r, err
		}
		failedRevision = r.Revision
	}
}

// BuildProgress joins the progress and the plan of a record from ReadJobWithPlan. It is nil before the first plan.
func (r Record) BuildProgress() *pb.SolveResponse {
	progress := proto.CloneOf(r.GetProgress())
	if progress != nil {
		progress.Plan = r.GetPlan()
	}
	return progress
}
