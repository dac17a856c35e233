package main

import (
	"cmp"
	"crypto/tls"
	"log/slog"
	"net"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/wire"
	"github.com/activeroute/activeroute/server"
)

type serveFlags struct {
	config                          server.Config
	address, logFormat              string
	modelDirectory, tokenFile       string
	certFile, keyFile, clientCAFile string

	workerCount, maxQueuedSolves, maxThreads, replicaCount uint16
	maxJobs, maxStops, maxBatchSize                        uint32
	memoryMiB, maxStoreMiB, maxRequestMiB, maxSearchMiB    uint32
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve the solver and its jobs over gRPC and HTTP",
		Long: "Serve the solver and its jobs over gRPC and HTTP, on one port.\n" +
			"Every flag can be set in the environment: --max-time is $ACTIVEROUTE_MAX_TIME.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return f.runServer(command) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.address, "listen", server.DefaultAddress,
		"the `HOST:PORT` to listen on; on a non-loopback address, calls require a token")
	registerDeviceFlag(command, &f.config.Device)
	flags.Uint16Var(&f.workerCount, "workers", 0,
		"the number of concurrent searches; 0 only accepts and reports jobs\n"+
			"(default: the square root of the core count, and at least one per GPU)")
	flags.Uint16Var(&f.maxThreads, "threads", 0, "the maximum number of threads per search (default: the core count)")
	flags.Uint32Var(&f.memoryMiB, "memory", 0,
		"the memory limit in `MiB` for all requests and searches (default: three quarters of the machine's memory)")
	flags.StringVar(&f.modelDirectory, "models", "",
		"serve the checkpoints in this `DIRECTORY`, each under its file name without the extension")
	flags.StringVar(&f.config.TileURL, "tile-url", "",
		"the dashboard's map tiles, a `URL` with {z}, {x} and {y}; tile requests reveal the stops' locations to that host")
	flags.StringVar(&f.config.TileAttribution, "tile-credit", "", "the attribution `TEXT` of the map tiles")
	registerOSRMFlag(flags, &f.config.OSRMURL)
	flags.StringVar(&f.logFormat, "log-format", "text", "text or json")
	f.registerStoreFlags(flags)
	f.registerAuthFlags(flags)
	f.registerLimitFlags(flags)
	return command
}

func (f *serveFlags) registerStoreFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.config.DataDirectory, "data", server.DefaultDataDirectory(),
		"the `DIRECTORY` of the job store and the generated token")
	flags.DurationVar(&f.config.Retention, "keep", server.DefaultRetention, "the retention period of an ended job")
	nats := &f.config.NATS
	flags.StringVar(&nats.URL, "nats", "", "store jobs in the JetStream at this `URL`, or at comma-separated URLs")
	flags.StringVar(&nats.CredsFile, "nats-creds", "", "a NATS user's credentials `FILE`")
	flags.StringVar(&nats.CAFile, "nats-ca", "", "verify NATS with the certificate authority in this PEM `FILE`")
	flags.StringVar(&nats.CertFile, "nats-cert", "", "present the client certificate in this PEM `FILE` to NATS")
	flags.StringVar(&nats.KeyFile, "nats-key", "", "the PEM `FILE` with the private key of --nats-cert")
	flags.Uint16Var(&f.replicaCount, "nats-replicas", 0,
		"the number of replicas of newly created streams (default: 3 in a cluster, otherwise 1)")
}

func (f *serveFlags) registerAuthFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.tokenFile, "tokens", "", "a `FILE` whose lines are a name and a bearer token")
	flags.StringVar(&f.certFile, "tls-cert", "", "serve TLS with the certificate in this PEM `FILE`")
	flags.StringVar(&f.keyFile, "tls-key", "", "the PEM `FILE` with the private key of --tls-cert")
	flags.StringVar(&f.clientCAFile, "tls-client-ca", "",
		"require client certificates signed by the certificate authority in this PEM `FILE`")
	flags.StringSliceVar(&f.config.AllowOrigins, "allow-origin", nil,
		"allow cross-origin requests from this `ORIGIN`, such as https://dispatch.example.com; repeatable")
}

func (f *serveFlags) registerLimitFlags(flags *pflag.FlagSet) {
	flags.Uint16Var(&f.maxQueuedSolves, "queue", server.DefaultMaxQueuedSolves,
		"the maximum number of Solve calls waiting for a worker")
	flags.Uint32Var(&f.maxJobs, "max-jobs", server.DefaultMaxJobs, "the maximum number of queued or running jobs")
	flags.Uint32Var(&f.maxStoreMiB, "max-store", server.DefaultMaxStoreBytes>>20, "the maximum job store size in `MiB`")
	flags.Uint32Var(&f.maxRequestMiB, "max-request", 0,
		"the maximum request size in `MiB` (default: 513, or 1/32 of --memory if that is less)")
	flags.Uint32Var(&f.maxStops, "max-stops", cvrp.MaxStops, "the maximum number of stops per problem")
	flags.Uint32Var(&f.maxBatchSize, "max-batch", activesearch.MaxBatch, "the maximum number of tours per iteration")
	flags.DurationVar(&f.config.MaxSearchTime, "max-time", server.DefaultMaxSearchTime, "the maximum duration of a search")
	flags.Uint32Var(&f.maxSearchMiB, "max-memory", 0,
		"the maximum memory estimate of one search in `MiB` (default: this node's capacity)")
}

func (f *serveFlags) runServer(command *cobra.Command) error {
	config, err := f.buildConfig(command)
	if err != nil {
		return err
	}
	// Listen before loading libtorch, so that a client started at the same time waits instead of failing.
	listener, err := new(net.ListenConfig).Listen(command.Context(), "tcp", f.address)
	if err != nil {
		return err
	}
	defer listener.Close()
	service, err := server.New(command.Context(), config)
	if err != nil {
		return err
	}
	// With every P busy in a search, Go's scheduler delays saves and calls by 10 ms time slices. The OS's does not.
	runtime.GOMAXPROCS(2*runtime.GOMAXPROCS(0) + 2)
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), cmp.Or(config.MemoryLimit, activesearch.DefaultMemoryLimit())))
	return service.Serve(command.Context(), listener)
}

func (f *serveFlags) buildConfig(command *cobra.Command) (config server.Config, err error) {
	if err := f.validate(command); err != nil {
		return config, err
	}
	config = f.config
	config.WorkerCount = getIfSet(command.Flags(), "workers", int(f.workerCount))
	config.MaxQueuedSolves = new(int(f.maxQueuedSolves))
	config.MaxThreads = int(f.maxThreads)
	config.NATS.Replicas = int(f.replicaCount)
	config.MaxJobs = int(f.maxJobs)
	config.MaxStops = int(f.maxStops)
	config.MaxBatchSize = int(f.maxBatchSize)
	config.MemoryLimit = int64(f.memoryMiB) << 20
	config.MaxSearchBytes = int64(f.maxSearchMiB) << 20
	config.MaxStoreBytes = int64(f.maxStoreMiB) << 20
	config.MaxRequestBytes = int64(f.maxRequestMiB) << 20
	config.Log = slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
	if f.logFormat == "json" {
		config.Log = slog.New(slog.NewJSONHandler(command.ErrOrStderr(), nil))
	}
	if f.modelDirectory != "" {
		config.Models, err = server.ReadModels(f.modelDirectory)
		if err != nil {
			return config, wire.InvalidArgumentf("--models: %v", err)
		}
	}
	if command.Flags().Changed("tokens") {
		config.Tokens, err = server.ReadTokens(f.tokenFile)
		if err != nil {
			return config, wire.InvalidArgumentf("--tokens: %v", err)
		}
	}
	if f.certFile != "" {
		config.TLS = &tls.Config{}
		config.TLS.Certificates, config.TLS.ClientCAs, err = readTLSFiles(f.certFile, f.keyFile, f.clientCAFile)
	}
	return config, err
}

func (f *serveFlags) validate(command *cobra.Command) error {
	_, _, addressErr := net.SplitHostPort(f.address)
	nats := f.config.NATS
	switch {
	case addressErr != nil:
		return wire.InvalidArgumentf("--listen: %v", addressErr)
	case f.logFormat != "text" && f.logFormat != "json":
		return wire.InvalidArgumentf("--log-format: %q is not text or json", f.logFormat)
	case f.certFile == "" && f.keyFile+f.clientCAFile != "":
		return wire.InvalidArgumentf("--tls-cert: required by --tls-key and --tls-client-ca")
	case nats.URL == "" && (nats != server.NATSConfig{} || f.replicaCount != 0):
		return wire.InvalidArgumentf("--nats: required by the other --nats-* flags")
	}
	return requirePositiveFlags(command.Flags(),
		"memory", "keep", "max-jobs", "max-store", "max-request", "max-stops", "max-batch", "max-time", "max-memory")
}
