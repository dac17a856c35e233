package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"

	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

func registerOSRMFlag(flags *pflag.FlagSet, url *string) {
	flags.StringVar(url, "osrm", "", "get road distances and times from the OSRM server at this `URL`,\n"+
		"for a problem that has lat and lng and no matrix; it receives the stops' positions")
}

// fetchHasRoads reports whether a server has roads. osrmURL is never sent, so it is an error if the server has none.
func fetchHasRoads(ctx context.Context, connection *grpc.ClientConn, osrmURL string) (bool, error) {
	info, err := pb.NewSolverServiceClient(connection).GetInfo(ctx, &pb.GetInfoRequest{})
	if err == nil && osrmURL != "" && !info.GetRoads() {
		err = wire.InvalidArgumentf("--osrm: with --server, roads come from the server, which was started without --osrm")
	}
	return info.GetRoads(), err
}

func printUnusedOSRMFlag(w io.Writer, osrmURL string, input format.Input) {
	if osrmURL != "" && input.Roads == nil {
		fmt.Fprintln(w, "--osrm is not used: it needs lat and lng, no matrix and no --straight-lines")
	}
}

// newRoadProgressPrinter prints the first and the last progress, and between them a line count that is
// logarithmic in the duration.
func newRoadProgressPrinter(w io.Writer) func(*pb.RoadProgress) {
	startTime := time.Now()
	var nextElapsed time.Duration
	return func(progress *pb.RoadProgress) {
		completedCount, totalCount := progress.GetCompletedBlocks(), progress.GetTotalBlocks()
		if elapsed := time.Since(startTime); elapsed >= nextElapsed || completedCount == totalCount {
			fmt.Fprintf(w, "%.1f s, road distances: %d of %d blocks\n", elapsed.Seconds(), completedCount, totalCount)
			nextElapsed = max(time.Second, 3*elapsed/2)
		}
	}
}
