package main

import (
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

type checkFlags struct {
	problem problemFlags
	replan  replanFlags
	remote  remoteFlags
	osrmURL string
	json    bool
}

func newCheckCommand() *cobra.Command {
	var f checkFlags
	command := &cobra.Command{
		Use:   "check FILE PLAN",
		Short: "Score a plan and list its constraint violations",
		Long: "Score a plan (.csv, .json, .geojson or .sol) against its problem, and print its cost.\n" +
			"With --initial, it is scored as the result of that re-plan.\n" +
			"Exits 1 if it violates a constraint or states a different cost, and 3 if it only leaves required stops out.",
		Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, arguments []string) error {
			request, err := f.buildRequest(arguments[0], arguments[1])
			if err != nil {
				return err
			}
			check := f.checkLocally
			if f.remote.address != "" {
				check = f.checkOnServer
			}
			response, err := check(command, request)
			if err != nil {
				return err
			}
			return f.printResult(command, response)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	f.problem.register(flags)
	f.replan.register(flags)
	registerOSRMFlag(flags, &f.osrmURL)
	f.remote.register(flags, "")
	flags.BoolVar(&f.json, "json", false, "print the full result as JSON instead of the cost")
	return command
}

func (f *checkFlags) buildRequest(problemPath, planPath string) (*pb.CheckRequest, error) {
	file, err := f.problem.readProblemFile(problemPath)
	if err != nil {
		return nil, err
	}
	plan, err := readFile(planPath)
	if err != nil {
		return nil, err
	}
	request := &pb.CheckRequest{
		Input:           &pb.CheckRequest_File{File: file},
		Subject:         &pb.CheckRequest_PlanFile{PlanFile: plan},
		Pins:            f.replan.pins,
		Now:             f.replan.now,
		Interchangeable: getIfSet(f.problem.flags, "interchangeable", f.replan.interchangeable),
	}
	initial, err := readFile(f.replan.initialPath)
	if initial != nil {
		request.Earlier = &pb.CheckRequest_InitialFile{InitialFile: initial}
	}
	return request, err
}

func (f *checkFlags) decodeInput(request *pb.CheckRequest, hasRoads bool) (format.Input, error) {
	input, err := wire.DecodeInput(wire.EnableRoads(request, hasRoads))
	if err != nil {
		return input, err
	}
	return input, f.problem.validateFlags(input.Problem)
}

func (f *checkFlags) checkLocally(command *cobra.Command, request *pb.CheckRequest) (*pb.CheckResponse, error) {
	client, err := wire.NewOSRMClient(f.osrmURL)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	input, err := f.decodeInput(request, client != nil)
	if err != nil {
		return nil, err
	}
	printUnusedOSRMFlag(command.ErrOrStderr(), f.osrmURL, input)
	roads := wire.RoadSource{Client: client, Report: newRoadProgressPrinter(command.ErrOrStderr())}
	return wire.CheckPlan(command.Context(), request, input, roads, math.MaxInt)
}

func (f *checkFlags) checkOnServer(command *cobra.Command, request *pb.CheckRequest) (*pb.CheckResponse, error) {
	connection, err := f.remote.connect(command.Context(), pb.SolverService_ServiceDesc.ServiceName)
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	hasRoads, err := fetchHasRoads(command.Context(), connection, f.osrmURL)
	if err == nil && f.problem.unitlessSpeed != "" {
		_, err = f.decodeInput(request, hasRoads)
	}
	if err != nil {
		return nil, err
	}
	return pb.NewSolverServiceClient(connection).Check(command.Context(), request)
}

func (f *checkFlags) printResult(command *cobra.Command, response *pb.CheckResponse) (err error) {
	stdout, stderr := command.OutOrStdout(), command.ErrOrStderr()
	printIgnoredColumns(stderr, response.GetIgnoredColumns())
	for _, violation := range response.GetViolations() {
		fmt.Fprintln(stderr, violation)
	}
	incompleteErr := printUnassignedStops(stderr, response.GetPlan())
	if f.json {
		err = printJSON(stdout, response)
	} else {
		_, err = fmt.Fprintln(stdout, format.CostString(response.GetPlan().GetCost()))
	}
	switch {
	case err != nil:
		return err
	case !response.GetFeasible():
		return fmt.Errorf("the plan is infeasible; violations: %d", response.GetViolationCount())
	}
	fmt.Fprintf(stderr, "feasible, routes %d, rounding %s\n",
		countUsedRoutes(response.GetPlan()), formatEnum(response.GetRounding(), "ROUNDING_"))
	return incompleteErr
}
