package jobs

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

const defaultPageSize, maxPageSize = 50, 500

// List returns a page of an owner's jobs, newest first. A page token is an exclusive upper bound on the job sequence.
func (s *Store) List(ctx context.Context, owner string, request *pb.ListJobsRequest) (*pb.ListJobsResponse, error) {
	pageSize := min(cmp.Or(int(request.GetPageSize()), defaultPageSize), maxPageSize)
	sequenceLimit, err := strconv.ParseUint(cmp.Or(request.GetPageToken(), strconv.Itoa(math.MaxInt64)), 10, 64)
	switch {
	case err != nil:
		return nil, wire.InvalidArgumentf("page_token: invalid token; use the next_page_token of a ListJobs response")
	case pageSize < 0:
		return nil, wire.InvalidArgumentf("page_size: %d is negative", pageSize)
	}
	sets, err := s.listFileSets(ctx, encodeOwner(owner)+".*", requestFileName)
	if err != nil {
		return nil, err
	}
	page := &pb.ListJobsResponse{}
	for _, set := range slices.DeleteFunc(sets, func(set fileSet) bool { return set.jobSequence >= sequenceLimit }) {
		if len(page.Jobs) == pageSize {
			page.NextPageToken = strconv.FormatUint(set.jobSequence+1, 10)
			break
		}
		r, err := s.ReadRecord(ctx, set.key)
		switch {
		case err == nil && r.GetTicket() == set.jobSequence && !r.hasExpired():
			page.Jobs = append(page.Jobs, s.upgradeListedJob(ctx, r))
		case err != nil && !errors.Is(err, ErrNotFound):
			return nil, err
		}
	}
	return page, nil
}
