package jobs

import (
	"context"

	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// lacksRequiredLeftOut reports whether the job's plan may have been saved before Job.required_left_out existed.
func (r Record) lacksRequiredLeftOut() bool {
	return r.GetFormatVersion() < 3 && r.GetJob().GetLeftOut() > 0 && r.GetJob().GetRequiredLeftOut() == 0
}

// estimateRequiredLeftOut needs no problem. In an incomplete plan, it also counts optional stops that are unservable.
func estimateRequiredLeftOut(plan *pb.Plan) (count uint32) {
	for _, reason := range plan.GetLeftOutReasons() {
		if !plan.GetComplete() && reason != pb.Reason_REASON_PRIZE {
			count++
		}
	}
	return count
}

// upgradeListedJob returns r's job as Get does, or as it is stored if its plan can't be read.
func (s *Store) upgradeListedJob(ctx context.Context, r Record) *pb.Job {
	if r.lacksRequiredLeftOut() {
		if upgraded, err := s.ReadJobWithPlan(ctx, r.Key, Record{}); err == nil {
			return upgraded.GetJob()
		}
	}
	return r.GetJob()
}
