package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
	"github.com/activeroute/activeroute/server"
)

// connectTimeout allows for a server that has just started and is still loading libtorch.
const connectTimeout = 10 * time.Second

// remoteFlags configure the connection to a server.
type remoteFlags struct {
	address, token, tokenFile string
	tls                       bool
	caFile, certFile, keyFile string
}

func (r *remoteFlags) register(flags *pflag.FlagSet, defaultAddress string) {
	flags.StringVar(&r.address, "server", defaultAddress, "use the server at `HOST:PORT`")
	flags.StringVar(&r.token, "token", "",
		"the server's bearer `TOKEN`; flags are visible to other users, so prefer $ACTIVEROUTE_TOKEN")
	flags.StringVar(&r.tokenFile, "token-file", "", "a `FILE` that contains the bearer token")
	flags.BoolVar(&r.tls, "tls", false, "use TLS, and trust the system's certificate authorities")
	flags.StringVar(&r.caFile, "ca", "", "use TLS, and trust the certificate authority in this PEM `FILE`")
	flags.StringVar(&r.certFile, "cert", "", "use TLS, and present the client certificate in this PEM `FILE`")
	flags.StringVar(&r.keyFile, "key", "", "the PEM `FILE` with the private key of --cert")
}

// A bearerToken may be sent without TLS, for example to a container's port on loopback.
type bearerToken string

func (b bearerToken) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (bearerToken) RequireTransportSecurity() bool { return false }

func (r remoteFlags) buildDialOptions() ([]grpc.DialOption, error) {
	backoffConfig := backoff.DefaultConfig
	backoffConfig.BaseDelay = 20 * time.Millisecond
	backoffConfig.MaxDelay = 250 * time.Millisecond
	transport := insecure.NewCredentials()
	if r.tls || r.caFile+r.certFile+r.keyFile != "" {
		certificates, caPool, err := readTLSFiles(r.certFile, r.keyFile, r.caFile)
		if err != nil {
			return nil, err
		}
		transport = credentials.NewTLS(&tls.Config{Certificates: certificates, RootCAs: caPool})
	}
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoffConfig, MinConnectTimeout: connectTimeout}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second}),
	}
	if r.tokenFile != "" {
		tokens, err := server.ReadTokens(r.tokenFile)
		if err == nil && len(tokens) > 1 {
			err = fmt.Errorf("%s contains %d tokens, expected 1", r.tokenFile, len(tokens))
		}
		if err != nil {
			return nil, wire.InvalidArgumentf("--token-file: %v", err)
		}
		r.token = tokens[0].Secret
	}
	if r.token != "" {
		options = append(options, grpc.WithPerRPCCredentials(bearerToken(strings.TrimSpace(r.token))))
	}
	return options, nil
}

// readTLSFiles reads the files whose paths are not empty.
func readTLSFiles(certFile, keyFile, caFile string) (certificates []tls.Certificate, caPool *x509.CertPool, err error) {
	if certFile+keyFile != "" {
		certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, nil, wire.InvalidArgumentf("load certificate %q and key %q: %v", certFile, keyFile, err)
		}
		certificates = append(certificates, certificate)
	}
	if caFile != "" {
		content, err := readInput(caFile)
		caPool = x509.NewCertPool()
		if err != nil || !caPool.AppendCertsFromPEM(content) {
			return nil, nil, cmp.Or(err, wire.InvalidArgumentf("%s contains no PEM certificate", caFile))
		}
	}
	return certificates, caPool, nil
}

// connect returns a connection once the server passes the health check for service. "" checks all services.
func (r remoteFlags) connect(ctx context.Context, service string) (*grpc.ClientConn, error) {
	options, err := r.buildDialOptions()
	if err != nil {
		return nil, err
	}
	connection, err := grpc.NewClient(r.address, options...)
	if err != nil {
		return nil, wire.InvalidArgumentf("--server: %v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	healthRequest := &grpc_health_v1.HealthCheckRequest{Service: service}
	health, err := grpc_health_v1.NewHealthClient(connection).Check(ctx, healthRequest, grpc.WaitForReady(true))
	switch {
	case err != nil:
		err = fmt.Errorf("no response from %s; is `activeroute serve` running there, and does it use TLS? (%s)",
			r.address, wire.ToStatus(err).Message())
	case health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING:
		err = fmt.Errorf("the server at %s is %s", r.address, health.GetStatus())
	default:
		return connection, nil
	}
	return nil, errors.Join(err, connection.Close())
}

// receiveAll calls handle for each message of stream. err is the error from opening stream.
func receiveAll[T any](stream grpc.ServerStreamingClient[T], err error, handle func(*T) error) error {
	for err == nil {
		var response *T
		response, err = stream.Recv()
		if err == nil {
			err = handle(response)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func solveRemotely(
	ctx context.Context, connection *grpc.ClientConn, request *pb.SolveRequest, onResponse func(*pb.SolveResponse),
) error {
	stream, err := pb.NewSolverServiceClient(connection).Solve(ctx, request)
	var lastResponse *pb.SolveResponse
	var run *pb.Run
	err = receiveAll(stream, err, func(response *pb.SolveResponse) error {
		if response.GetPlan() != nil {
			lastResponse = response
		}
		run = cmp.Or(response.GetRun(), run)
		onResponse(response)
		return nil
	})
	switch {
	case err == nil, lastResponse.GetStopReason() != pb.StopReason_STOP_REASON_UNSPECIFIED:
		return nil
	case ctx.Err() != nil && lastResponse != nil: // A cancelled call receives no final message, so synthesize it.
		finalResponse := proto.CloneOf(lastResponse)
		finalResponse.Run = run
		finalResponse.StopReason = pb.StopReason_STOP_REASON_CANCELLED.Enum()
		onResponse(finalResponse)
		return nil
	default:
		return err
	}
}
