package server

import (
	"context"

	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

func (s *Server) previewProblem(_ context.Context, request *pb.PreviewRequest) (*pb.PreviewResponse, error) {
	if request.GetFile() == nil {
		return nil, wire.InvalidArgumentf("file: the request needs a file")
	}
	return format.PreviewProblem(wire.EnableRoads(request, s.hasRoads()).GetFile()), nil
}
