// Package server serves the solver and its jobs on one port, as gRPC, gRPC-Web and JSON.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/status"

	"github.com/activeroute/activeroute/internal/jobs"
	"github.com/activeroute/activeroute/internal/jobs/worker"
	"github.com/activeroute/activeroute/internal/osrm"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
	"github.com/activeroute/activeroute/server/dashboard"
)

const (
	// shutdownTimeout is how long clients have to receive their last messages.
	shutdownTimeout = 3 * time.Second
	// receiveTimeout lets the largest request arrive at 75 Mbit/s.
	receiveTimeout = time.Minute
)

var errShuttingDown = status.Error(codes.Unavailable, "the server is shutting down")

// A Server is one node. Serve may be called only once.
type Server struct {
	config  Config
	pool    *pool
	limiter *memoryLimiter
	store   *jobs.Store
	roads   *osrm.Client // nil without Config.OSRMURL
	metrics *metrics
	health  *health.Server
	search  func(wire.Call, context.Context, func(*pb.SolveResponse)) (*pb.SolveResponse, error)

	servingCtx    context.Context // cancelled with the cause errShuttingDown
	cancelServing func()
	fatalErrors   chan error
}

// New loads libtorch and opens the store, so that an error in either is reported before any call.
func New(ctx context.Context, config Config) (*Server, error) {
	roads, err := wire.NewOSRMClient(config.OSRMURL)
	if err != nil {
		return nil, err
	}
	found, err := findDevices(config)
	if err != nil {
		return nil, err
	}
	config = config.withDefaults(len(found.gpus))
	if found.warning != "" {
		config.Log.Warn(found.warning)
	}
	s := &Server{
		config:      config,
		pool:        newPool(config, found),
		limiter:     newMemoryLimiter(config),
		roads:       roads,
		health:      health.NewServer(),
		search:      wire.Call.Search,
		fatalErrors: make(chan error, 1),
	}
	s.metrics = newMetrics(s.pool)
	s.store, err = jobs.Open(ctx, jobs.Config{
		NATS: config.NATS, DataDirectory: config.DataDirectory, Retention: config.Retention,
		MaxOpenJobs: config.MaxJobs, MaxBytes: config.MaxStoreBytes, Log: config.Log,
		CountFault: func(kind string) { s.metrics.storeErrors.WithLabelValues(kind).Inc() },
	})
	if err != nil {
		return nil, err
	}
	servingCtx, cancel := context.WithCancelCause(context.Background())
	s.servingCtx = servingCtx
	s.cancelServing = func() { cancel(errShuttingDown) }
	return s, nil
}

// Serve handles calls until ctx is done, or until a GPU fails permanently, which is returned as an error.
// Running Solve calls then receive their best plans, and running jobs are requeued.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	defer s.store.Close()
	defer s.roads.Close()
	auth, err := newAuthMiddleware(s.config, listener.Addr())
	if err != nil {
		return err
	}
	dashboardHandler, err := dashboard.NewHandler(s.config.TileURL)
	if err != nil {
		return wire.InvalidArgumentf("--tile-url: %v", err)
	}
	httpServer := s.newHTTPServer(s.newRouter(auth, dashboardHandler))
	scheme := "http://"
	if s.config.TLS != nil {
		listener = tls.NewListener(listener, auth.newTLSConfig())
		scheme = "https://"
	}
	var background sync.WaitGroup
	s.checkReadiness()
	background.Go(s.pollReadiness)
	background.Go(func() { s.store.RunMaintenance(s.servingCtx) })
	if s.pool.workerCount > 0 {
		background.Go(func() { worker.Run(s.servingCtx, s.store, node{Server: s}) })
	}
	s.config.Log.Info("serving", "address", listener.Addr().String(), "dashboard", scheme+listener.Addr().String(),
		"devices", s.pool.formatNames(), "workers", *s.config.WorkerCount, "threads", s.config.MaxThreads,
		"roads", s.hasRoads())

	serveErrors := make(chan error, 1)
	go func() { serveErrors <- httpServer.Serve(listener) }()
	select {
	case <-ctx.Done():
	case err = <-s.fatalErrors:
	case err = <-serveErrors:
	}
	s.health.Shutdown()
	s.cancelServing()
	// Without a timeout, Shutdown would block indefinitely on a health watch or a client that does not read.
	shutdownCtx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	if httpServer.Shutdown(shutdownCtx) != nil {
		err = errors.Join(err, httpServer.Close())
	}
	background.Wait()
	return err
}

func (s *Server) newHTTPServer(handler http.Handler) *http.Server {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler:        handler,
		Protocols:      &protocols,
		ReadTimeout:    receiveTimeout,
		IdleTimeout:    time.Hour,
		MaxHeaderBytes: 64 << 10,
		HTTP2: &http.HTTP2Config{
			SendPingTimeout:               time.Minute, // A half-open connection must not occupy a worker.
			MaxConcurrentStreams:          1000,
			MaxReceiveBufferPerConnection: 4<<20 - 1,
			MaxReceiveBufferPerStream:     4<<20 - 1,
		},
		ErrorLog: slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
}

// reportFatalError makes Serve return err. It is for errors that require a restart.
func (s *Server) reportFatalError(err error) {
	select {
	case s.fatalErrors <- err:
	default:
	}
}

// withShutdownCancel returns a child of ctx that is also cancelled when the server shuts down.
func (s *Server) withShutdownCancel(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stopAfterFunc := context.AfterFunc(s.servingCtx, func() { cancel(errShuttingDown) })
	return ctx, func() {
		stopAfterFunc()
		cancel(nil)
	}
}
