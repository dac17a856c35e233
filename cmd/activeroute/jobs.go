package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
	"github.com/activeroute/activeroute/server"
)

// A jobsCall is one invocation of a jobs subcommand, with its client.
type jobsCall struct {
	*cobra.Command
	pb.JobServiceClient
	connection *grpc.ClientConn
	argument   string // the file path or the job ID
}

func newJobsCommand() *cobra.Command {
	var remote remoteFlags
	parent := &cobra.Command{
		Use: "jobs", Short: "Submit and watch solves that a server persists", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	remote.register(parent.PersistentFlags(), server.DefaultAddress)
	addSubcommand := func(use, short string, run func(jobsCall) error) *cobra.Command {
		command := newJobsSubcommand(&remote, use, short, run)
		parent.AddCommand(command)
		return command
	}
	var request requestFlags
	var stream streamFlags
	var idempotencyKey, formatName string
	var limit uint32

	submitCommand := addSubcommand("submit FILE", "Create a job, and print its ID",
		func(c jobsCall) error { return c.submitJob(&request, idempotencyKey) })
	request.register(submitCommand)
	submitCommand.Flags().StringVar(&idempotencyKey, "idempotency-key", "",
		"while the job exists, the same `KEY` and request return it again")

	watchCommand := addSubcommand("watch ID", "Stream a job's progress, and print its plan as solve does",
		func(c jobsCall) error { return c.watchJob(stream) })
	stream.register(watchCommand.Flags())

	listCommand := addSubcommand("list", "List jobs, newest first",
		func(c jobsCall) error { return c.listJobs(int(limit), stream.json) })
	listCommand.Flags().Uint32Var(&limit, "limit", 0, "the maximum number of jobs to list (default: all)")
	listCommand.Flags().BoolVar(&stream.json, "json", false, "print JSON Lines")

	planCommand := addSubcommand("plan ID", "Print a job's best plan so far", func(c jobsCall) error {
		return errors.Join(exporter(c.exportPlan).writeFiles(stream.outputPaths), c.exportPlan(c.OutOrStdout(), formatName))
	})
	planCommand.Flags().StringVar(&formatName, "format", "",
		"csv, xlsx, json, sol, geojson or svg (default: matches the problem's format)")
	registerOutputFlag(planCommand.Flags(), &stream.outputPaths)

	addSubcommand("get ID", "Print a job as JSON, with its best plan and its convergence curve", jobsCall.printJob)
	addSubcommand("problem ID", "Print a job's problem as JSON", jobsCall.printProblem)
	addSubcommand("cancel ID", "Cancel a job, and keep its best plan", jobsCall.cancelJob)
	addSubcommand("delete ID", "Delete a job, with its problem and its plan", jobsCall.deleteJob)
	return parent
}

// newJobsSubcommand returns a command that connects to the server and calls run.
func newJobsSubcommand(remote *remoteFlags, use, short string, run func(jobsCall) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(strings.Count(use, " ")),
		RunE: func(command *cobra.Command, arguments []string) error {
			// JobService is unhealthy during a leader election in the store, but its calls wait for the election.
			connection, err := remote.connect(command.Context(), pb.SolverService_ServiceDesc.ServiceName)
			if err != nil {
				return err
			}
			defer connection.Close()
			return run(jobsCall{
				Command: command, JobServiceClient: pb.NewJobServiceClient(connection), connection: connection,
				argument: strings.Join(arguments, ""),
			})
		},
	}
}

func (c jobsCall) deleteJob() error {
	_, err := c.DeleteJob(c.Context(), &pb.DeleteJobRequest{Id: c.argument})
	return err
}

func (c jobsCall) submitJob(flags *requestFlags, idempotencyKey string) error {
	request, err := flags.buildRequest(c.Command, c.argument)
	if err != nil {
		return err
	}
	hasRoads, err := fetchHasRoads(c.Context(), c.connection, "")
	if err != nil {
		return err
	}
	call, err := wire.DecodeRequest(wire.EnableRoads(request, hasRoads), nil)
	if err != nil {
		return err
	}
	if err := flags.problem.validateFlags(call.Problem); err != nil {
		return err
	}
	printIgnoredInput(c.ErrOrStderr(), call)
	created, err := c.CreateJob(c.Context(), &pb.CreateJobRequest{Request: request, IdempotencyKey: idempotencyKey})
	if err == nil {
		_, err = fmt.Fprintln(c.OutOrStdout(), created.GetJob().GetId())
	}
	return err
}

func (c jobsCall) printJob() error {
	response, err := c.GetJob(c.Context(), &pb.GetJobRequest{Id: c.argument})
	if err != nil {
		return err
	}
	return printJSON(c.OutOrStdout(), response)
}

func (c jobsCall) cancelJob() error {
	response, err := c.CancelJob(c.Context(), &pb.CancelJobRequest{Id: c.argument})
	if err == nil {
		_, err = fmt.Fprintln(c.OutOrStdout(), formatJobState(response.GetJob()))
	}
	return err
}

func formatJobState(job *pb.Job) string { return formatEnum(job.GetState(), "JOB_STATE_") }

func (c jobsCall) printProblem() error {
	var problem pb.Problem
	stream, err := c.GetProblem(c.Context(), &pb.GetProblemRequest{Id: c.argument})
	err = receiveAll(stream, err, func(response *pb.GetProblemResponse) error {
		proto.Merge(&problem, response.GetPart())
		return nil
	})
	if err != nil {
		return err
	}
	return printJSON(c.OutOrStdout(), &problem)
}

// exportPlan ignores cancellation, since the best plan is still printed after Ctrl-C.
func (c jobsCall) exportPlan(w io.Writer, extension string) error {
	request := &pb.ExportPlanRequest{Id: c.argument, Format: extension}
	stream, err := c.ExportPlan(context.WithoutCancel(c.Context()), request)
	return receiveAll(stream, err, func(response *pb.ExportPlanResponse) error {
		_, err := w.Write(response.GetContent())
		return err
	})
}
