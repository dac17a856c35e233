package worker

import (
	"context"
	"fmt"

	"github.com/activeroute/activeroute/internal/jobs"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// A RoadStore keeps a job's road table.
type RoadStore interface {
	// LoadRoadTable returns the job's table, that of the job which it continues, or nil.
	LoadRoadTable(ctx context.Context) (*pb.RoadTable, error)
	// ReportRoadProgress sets the job's road progress, at its next save. progress is nil once the fetch has ended.
	ReportRoadProgress(progress *pb.RoadProgress)
	// SaveRoadTable must succeed before the search reports a plan that relies on table.
	SaveRoadTable(ctx context.Context, table *pb.RoadTable) error
}

func (a *attempt) LoadRoadTable(ctx context.Context) (*pb.RoadTable, error) {
	return a.store.ReadRecordRoadTable(ctx, a.claimedRecord)
}

func (a *attempt) ReportRoadProgress(progress *pb.RoadProgress) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.roadProgress == nil {
		jobs.Notify(a.saveSignal)
	}
	a.roadProgress = progress
}

// SaveRoadTable leaves a replaced table to be erased with the job, since only that overwrites its positions.
func (a *attempt) SaveRoadTable(ctx context.Context, table *pb.RoadTable) error {
	name := fmt.Sprintf("roads-%x", a.claimedRecord.GetAttempt())
	file, err := a.store.WriteRoadTable(ctx, a.claimedRecord, name, table)
	if err != nil {
		return err
	}
	r, err := a.store.UpdateRecord(ctx, a.claimedRecord, func(r jobs.Record) bool {
		r.RoadTable = file
		return a.holdsLease(r)
	})
	if err == nil && !a.holdsLease(r) {
		return errLeaseLost
	}
	return err
}
