package jobs

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	stored "github.com/activeroute/activeroute/internal/jobs/stored/v1"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// inheritedRoadsFileName names the copy of the road table of a job that this one continues.
const inheritedRoadsFileName = "roads"

// ReadRoadTable returns a job's road table, or nil if it has none.
func (s *Store) ReadRoadTable(ctx context.Context, owner, id string) (*pb.RoadTable, error) {
	r, err := s.readJob(ctx, newKey(owner, id))
	if err != nil {
		return nil, err
	}
	return s.ReadRecordRoadTable(ctx, r)
}

// ReadRecordRoadTable returns r's road table, or nil if it has none.
func (s *Store) ReadRecordRoadTable(ctx context.Context, r Record) (*pb.RoadTable, error) {
	if r.GetRoadTable() == nil {
		return nil, nil
	}
	table := &pb.RoadTable{}
	err := s.ReadFile(ctx, r, r.GetRoadTable(), table)
	if errors.Is(err, ErrNotFound) {
		return nil, status.Error(codes.DataLoss, "the job's road table is missing from the store: submit the job again")
	}
	return table, err
}

// WriteRoadTable stores table under a name that r's job has not used, if it fits within the store's limits.
func (s *Store) WriteRoadTable(ctx context.Context, r Record, name string, table *pb.RoadTable) (*stored.File, error) {
	content, err := proto.Marshal(table)
	if err != nil {
		return nil, err
	}
	usage, err := s.readUsageWithRetry(ctx)
	if err != nil {
		return nil, err
	}
	reservedBytes := s.reservedBytes.Add(int64(len(content)))
	defer s.reservedBytes.Add(-int64(len(content)))
	if err := s.checkStorage(usage, reservedBytes); err != nil {
		return nil, err
	}
	return s.WriteFile(ctx, r, name, content)
}
