package server

import (
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// maxStandardRequestBytes limits health and reflection requests, which contain only names.
const maxStandardRequestBytes = 16 << 10

func (s *Server) newRouter(auth *authMiddleware, dashboardHandler http.Handler) http.Handler {
	// grpc-go serves only reflection. The other services are registered so that it can describe them.
	grpcServer := grpc.NewServer(grpc.MaxRecvMsgSize(maxStandardRequestBytes))
	grpcServer.RegisterService(&pb.SolverService_ServiceDesc, nil)
	grpcServer.RegisterService(&pb.JobService_ServiceDesc, nil)
	grpc_health_v1.RegisterHealthServer(grpcServer, s.health)
	reflection.Register(grpcServer)
	reflectionHandler := http.MaxBytesHandler(grpcServer, maxStandardRequestBytes)

	apiMux := http.NewServeMux()
	apiMux.Handle(newStreamHandler(s, pb.SolverService_Solve_FullMethodName, s.solve))
	apiMux.Handle(newUnaryHandler(s, pb.SolverService_Check_FullMethodName, s.checkPlan))
	apiMux.Handle(newUnaryHandler(s, pb.SolverService_Preview_FullMethodName, s.previewProblem))
	apiMux.Handle(newUnaryHandler(s, pb.SolverService_GetInfo_FullMethodName, s.getInfo))
	apiMux.Handle(newUnaryHandler(s, pb.JobService_CreateJob_FullMethodName, s.createJob))
	apiMux.Handle(newUnaryHandler(s, pb.JobService_GetJob_FullMethodName, s.getJob))
	apiMux.Handle(newUnaryHandler(s, pb.JobService_ListJobs_FullMethodName, s.listJobs))
	apiMux.Handle(newStreamHandler(s, pb.JobService_WatchJob_FullMethodName, s.watchJob))
	apiMux.Handle(newUnaryHandler(s, pb.JobService_CancelJob_FullMethodName, s.cancelJob))
	apiMux.Handle(newUnaryHandler(s, pb.JobService_DeleteJob_FullMethodName, s.deleteJob))
	apiMux.Handle(newStreamHandler(s, pb.JobService_GetProblem_FullMethodName, s.getProblem))
	apiMux.Handle(newStreamHandler(s, pb.JobService_ExportPlan_FullMethodName, s.exportPlan))
	apiMux.Handle("/grpc.reflection.v1.ServerReflection/", reflectionHandler)
	apiMux.Handle("/grpc.reflection.v1alpha.ServerReflection/", reflectionHandler)
	apiMux.Handle("GET /metrics", s.metrics.newHandler())

	rootMux := http.NewServeMux()
	rootMux.Handle("POST "+healthPathPrefix, s.newHealthHandler())
	rootMux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	rootMux.HandleFunc("GET /readyz", s.serveReadiness)
	rootMux.HandleFunc("GET /openapi.json", serveOpenAPI)
	authenticatedHandler := auth.authenticate(s.limiter.limitMemory(checkEncoding(apiMux)))
	rootMux.Handle("/", authenticatedHandler)
	rootMux.Handle("GET /metrics", authenticatedHandler)
	rootMux.Handle("GET /{$}", dashboardHandler) // Unauthenticated, since the page prompts for the token.
	rootMux.Handle("GET /{file}", dashboardHandler)
	return s.countCalls(translateWebText(auth.checkOrigin(rootMux)))
}
