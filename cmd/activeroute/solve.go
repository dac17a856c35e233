package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/wire"
	"github.com/activeroute/activeroute/model"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

type solveFlags struct {
	requestFlags
	stream  streamFlags
	remote  remoteFlags
	osrmURL string
}

func newSolveCommand() *cobra.Command {
	var f solveFlags
	command := &cobra.Command{
		Use:   "solve FILE",
		Short: "Plan routes, locally or on a server",
		Long: "Solve a CSV or .xlsx of stops, a VRPLIB file, or a problem or a saved request in JSON " +
			"(- for standard input).\n" +
			"The plan goes to stdout and progress to stderr. Ctrl-C prints the best plan so far.",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error { return f.runSolve(command, arguments[0]) },
	}
	f.register(command)
	registerOSRMFlag(command.Flags(), &f.osrmURL)
	f.stream.register(command.Flags())
	f.remote.register(command.Flags(), "")
	return command
}

func (f *solveFlags) runSolve(command *cobra.Command, path string) error {
	startTime := time.Now()
	request, err := f.buildRequest(command, path)
	if err != nil {
		return err
	}
	request.Delivery = f.stream.buildDelivery()
	output := newPrinter(command, f.stream)
	var call wire.Call
	if f.remote.address != "" {
		call, err = f.solveOnServer(command.Context(), request, path, output)
	} else {
		call, err = f.solveLocally(command.Context(), request, path, output, startTime)
	}
	// FailedPrecondition means a missing device, so the unoptimized initial plan is not printed.
	if output.lastResponse == nil || wire.ToStatus(err).Code() == codes.FailedPrecondition {
		return cmp.Or(err, errors.New("stopped before any plan was found"))
	}
	// After any other error, the best plan so far is still printed.
	plan := format.DecodeTrustedPlan(output.lastResponse.GetPlan(), call.Problem)
	err = errors.Join(err, output.printResult(func(w io.Writer, extension string) error {
		write, err := call.Writer(extension)
		if err != nil {
			return err
		}
		return write(w, call.Problem, plan)
	}))
	return cmp.Or(err, printUnassignedStops(output.stderr, format.EncodePlan(call.Problem, plan, format.DetailIDs)))
}

func (f *solveFlags) solveLocally(
	ctx context.Context, request *pb.SolveRequest, path string, output *printer, startTime time.Time,
) (wire.Call, error) {
	client, err := wire.NewOSRMClient(f.osrmURL)
	if err != nil {
		return wire.Call{}, err
	}
	defer client.Close()
	call, err := f.decodeRequest(wire.EnableRoads(request, client != nil), model.ReadCheckpoint, path, output.stderr)
	if err != nil {
		return call, err
	}
	call.Settings.Start = startTime
	if call.NeedsRoads() {
		_, err = call.FetchRoads(ctx, wire.RoadSource{Client: client, Report: newRoadProgressPrinter(output.stderr)})
	}
	if err != nil {
		return call, err
	}
	return call, call.Solve(ctx, output.printResponse)
}

// solveOnServer also decodes the problem locally, to report errors before the upload and to format the plan.
func (f *solveFlags) solveOnServer(
	ctx context.Context, request *pb.SolveRequest, path string, output *printer,
) (wire.Call, error) {
	connection, err := f.remote.connect(ctx, pb.SolverService_ServiceDesc.ServiceName)
	if err != nil {
		return wire.Call{}, err
	}
	defer connection.Close()
	hasRoads, err := fetchHasRoads(ctx, connection, f.osrmURL)
	if err != nil {
		return wire.Call{}, err
	}
	call, err := f.decodeRequest(wire.EnableRoads(request, hasRoads), nil, path, output.stderr)
	if err != nil {
		return call, err
	}
	request.Delivery.RoadProgress, request.Delivery.RoadTable = call.NeedsRoads(), call.NeedsRoads()
	printRoadProgress, roadTable := newRoadProgressPrinter(output.stderr), &pb.RoadTable{}
	err = solveRemotely(ctx, connection, request, func(response *pb.SolveResponse) {
		switch {
		case response.GetRoadProgress() != nil:
			printRoadProgress(response.GetRoadProgress())
		case response.GetRoadTable() != nil:
			proto.Merge(roadTable, response.GetRoadTable())
		default:
			output.printResponse(response)
		}
	})
	if call.NeedsRoads() && output.lastResponse != nil {
		if tableErr := call.ApplyRoadTable(roadTable); tableErr != nil {
			output.lastResponse, err = nil, tableErr // The plan can't be formatted without its distances.
		}
	}
	return call, err
}

// decodeRequest also validates the flags that depend on the problem. loader is nil if a server resolves model names.
func (f *solveFlags) decodeRequest(
	request *pb.SolveRequest, loader wire.ModelLoader, path string, stderr io.Writer,
) (wire.Call, error) {
	call, err := wire.DecodeRequest(request, loader)
	if err != nil {
		return call, err
	}
	if err := cmp.Or(f.problem.validateFlags(call.Problem), f.validateOutputs(call, path)); err != nil {
		return call, err
	}
	printIgnoredInput(stderr, call)
	printUnusedOSRMFlag(stderr, f.osrmURL, call.Input)
	return call, nil
}

func (f *solveFlags) validateOutputs(call wire.Call, problemPath string) error {
	modelPath := cmp.Or(f.settings.Model, call.SavedRequest.GetSettings().GetModel())
	for _, outputPath := range f.stream.outputPaths {
		err := validateOutputPath(outputPath,
			problemPath, f.problem.matrixPath, f.problem.durationMatrixPath, f.problem.fleetPath, modelPath)
		if err != nil {
			return err
		}
		if _, err := call.Writer(filepath.Ext(outputPath)); err != nil {
			return wire.InvalidArgumentf("--output: %v", err)
		}
	}
	return nil
}
