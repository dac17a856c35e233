package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// reconnectTimeout is how long watchWithReconnect retries while the server is unavailable.
const reconnectTimeout = 5 * time.Minute

// A jobWatcher converts WatchJob responses to Solve responses for a printer.
type jobWatcher struct {
	printer           *printer
	job               *pb.Job
	lastMessageTime   time.Time
	printRoadProgress func(*pb.RoadProgress)
}

func (c jobsCall) watchJob(flags streamFlags) error {
	for _, path := range flags.outputPaths {
		if err := validateOutputPath(path); err != nil {
			return err
		}
		if err := format.ValidatePlanExtension(cmp.Or(filepath.Ext(path), ".json")); err != nil {
			return wire.InvalidArgumentf("--output: %v", err)
		}
	}
	watcher := &jobWatcher{
		printer: newPrinter(c.Command, flags), printRoadProgress: newRoadProgressPrinter(c.ErrOrStderr()),
	}
	err := c.watchWithReconnect(watcher, &pb.WatchJobRequest{Id: c.argument, Delivery: flags.buildDelivery()})
	switch {
	case c.Context().Err() != nil:
		fmt.Fprintf(watcher.printer.stderr, "\nthe job continues; `activeroute jobs cancel %s` cancels it\n", c.argument)
		err = nil
	case err != nil:
		return err
	case watcher.job.GetState() == pb.JobState_JOB_STATE_FAILED:
		err = fmt.Errorf("the job failed: %s", watcher.job.GetError())
	}
	if watcher.printer.lastResponse == nil {
		return cmp.Or(err, fmt.Errorf("the job is %s, and has no plan", formatJobState(watcher.job)))
	}
	err = errors.Join(err, watcher.printer.printResult(c.exportPlan))
	return cmp.Or(err, printUnassignedStops(watcher.printer.stderr, watcher.printer.lastResponse.GetPlan()))
}

// watchWithReconnect reopens the stream whenever it fails with Unavailable.
func (c jobsCall) watchWithReconnect(watcher *jobWatcher, request *pb.WatchJobRequest) error {
	for disconnectTime := time.Now(); ; time.Sleep(250 * time.Millisecond) {
		stream, err := c.WatchJob(c.Context(), request)
		err = receiveAll(stream, err, watcher.handleResponse)
		if wire.ToStatus(err).Code() != codes.Unavailable {
			return err
		}
		if watcher.lastMessageTime.After(disconnectTime) {
			disconnectTime = time.Now()
			fmt.Fprintf(watcher.printer.stderr, "server unavailable (%s); reconnecting\n", wire.ToStatus(err).Message())
		} else if time.Since(disconnectTime) > reconnectTimeout {
			return err
		}
	}
}

func (w *jobWatcher) handleResponse(response *pb.WatchJobResponse) error {
	w.lastMessageTime = time.Now()
	if job := response.GetJob(); job != nil {
		if job.GetResumes() > w.job.GetResumes() {
			fmt.Fprintf(w.printer.stderr,
				"resumed by another worker, from the saved plan and with the remaining time (resumes: %d)\n", job.GetResumes())
		} else if job.GetState() == pb.JobState_JOB_STATE_QUEUED && w.job.GetState() != job.GetState() {
			fmt.Fprintln(w.printer.stderr, "queued")
		}
		if job.GetRoadProgress() != nil {
			w.printRoadProgress(job.GetRoadProgress())
		}
		w.job = job
	}
	if progress := response.GetProgress(); progress != nil {
		progress.Plan = cmp.Or(progress.GetPlan(), w.printer.lastResponse.GetPlan())
		w.printer.printResponse(progress)
	}
	return nil
}
