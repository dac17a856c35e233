package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/internal/jobs"
	stored "github.com/activeroute/activeroute/internal/jobs/stored/v1"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// inlinePlanBytes is the maximum size of a plan that is stored in the record: about 2,000 stops.
const inlinePlanBytes = 16 << 10

// recordProgress keeps response for the next save, and returns a copy without the plan.
func (a *attempt) recordProgress(response *pb.SolveResponse) (progress *pb.SolveResponse, isFirst bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.curve.addProgress(response)
	isFirst = a.plan == nil
	a.plan = response.GetPlan()
	response.Plan = nil
	progress = proto.CloneOf(response)
	response.Run = cmp.Or(response.GetRun(), a.progress.GetRun())
	a.progress = response
	return progress, isFirst
}

func (a *attempt) hasNewPlan() bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.plan != a.savedPlan
}

// saveProgress writes the latest progress, or lastResponse if it is not nil, and applies modify to the record.
func (a *attempt) saveProgress(
	ctx context.Context, lastResponse *pb.SolveResponse, modify func(jobs.Record),
) (r jobs.Record, err error) {
	if lastResponse != nil {
		a.recordProgress(proto.CloneOf(lastResponse))
	}
	a.mutex.Lock()
	progress := proto.CloneOf(a.progress)
	plan, roadProgress := a.plan, a.roadProgress
	points := a.curve.listPoints()
	a.mutex.Unlock()

	var file, replacedFile *stored.File
	// The last plan contains stop ids, and only a file can be overwritten on deletion.
	if plan != a.savedPlan && (lastResponse != nil || proto.Size(plan) > inlinePlanBytes) {
		file, err = a.writePlanFile(ctx, plan)
		if err != nil {
			return jobs.Record{}, err
		}
	}
	r, err = a.store.UpdateRecord(ctx, a.claimedRecord, func(r jobs.Record) bool {
		if !a.holdsLease(r) {
			return false
		}
		r.Job.RoadProgress = roadProgress
		if progress != nil {
			r.Progress, r.Curve = progress, points
		}
		if plan != a.savedPlan {
			replacedFile = cmp.Or(replacedFile, r.GetPlanFile())
			setPlan(r, plan, file)
		}
		modify(r)
		return true
	})
	switch {
	case errors.Is(err, jobs.ErrNotFound):
		return r, errors.Join(errLeaseLost, a.store.EraseFiles(ctx, a.claimedRecord.Key, a.claimedRecord.GetTicket()))
	case err != nil:
		return r, err
	case r.GetAttempt() != a.claimedRecord.GetAttempt():
		return r, errors.Join(errLeaseLost, a.decrementCrashCount(ctx))
	}
	a.savedPlan = plan
	if replacedFile != nil && replacedFile.GetName() != r.GetPlanFile().GetName() { // Cancel may have written first.
		a.store.PurgeFile(ctx, r, replacedFile)
	}
	return r, nil
}

func (a *attempt) writePlanFile(ctx context.Context, plan *pb.Plan) (*stored.File, error) {
	content, err := proto.Marshal(plan)
	if err != nil {
		return nil, err
	}
	a.fileCount++
	name := fmt.Sprintf("plan-%x-%d", a.claimedRecord.GetAttempt(), a.fileCount)
	return a.store.WriteFile(ctx, a.claimedRecord, name, content)
}

// setPlan stores plan in the record if file is nil.
func setPlan(r jobs.Record, plan *pb.Plan, file *stored.File) {
	r.Plan, r.PlanFile = plan, file
	if file != nil {
		r.Plan = nil
	}
	r.Plans++
	r.Job.Cost = new(plan.GetCost())
	r.Job.LeftOut, r.Job.RequiredLeftOut = uint32(len(plan.GetLeftOut())), plan.GetRequiredLeftOut()
}

// decrementCrashCount reverts the crash that the next worker counted, since this one was only disconnected.
func (a *attempt) decrementCrashCount(ctx context.Context) error {
	_, err := a.store.UpdateRecord(ctx, a.claimedRecord, func(r jobs.Record) bool {
		wasCounted := !r.HasEnded() && r.GetCrashes() > a.claimedRecord.GetCrashes()
		if wasCounted {
			r.Crashes--
		}
		return wasCounted
	})
	return err
}
