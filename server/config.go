package server

import (
	"cmp"
	"crypto/tls"
	"log/slog"
	"math"
	"path/filepath"
	"runtime"
	"time"

	"github.com/adrg/xdg"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/jobs"
	"github.com/activeroute/activeroute/internal/wire"
	"github.com/activeroute/activeroute/model"
)

// The defaults of Config.
const (
	DefaultAddress         = "127.0.0.1:50051"
	DefaultMaxQueuedSolves = 64
	DefaultMaxJobs         = 10_000
	DefaultMaxStoreBytes   = 10 << 30
	DefaultMaxSearchTime   = 24 * time.Hour
	DefaultRetention       = 7 * 24 * time.Hour
)

// DefaultDataDirectory returns the user's XDG state directory for activeroute.
func DefaultDataDirectory() string { return filepath.Join(xdg.StateHome, "activeroute") }

// NATSConfig configures the connection to an external JetStream.
type NATSConfig = jobs.NATSConfig

// Config configures a Server. The zero value is valid.
type Config struct {
	Device      string // auto or cuda for every GPU, cpu, or cuda:N
	WorkerCount *int   // concurrent searches; nil means the square root of the core count, and at least one per GPU
	MaxThreads  int    // per search; zero means the core count
	MemoryLimit int64  // in bytes, for requests and searches; zero means activesearch.DefaultMemoryLimit()
	// Models can be selected by name in a request, like the pretrained ones. ReadModels reads them from a directory.
	Models []*model.Checkpoint

	DataDirectory string        // contains the job store and the generated token
	NATS          NATSConfig    // if its URL is set, jobs are stored there
	Retention     time.Duration // how long an ended job is stored

	Tokens       Tokens      // if empty, a token is generated for a non-loopback address
	TLS          *tls.Config // with ClientCAs, every call except a health check requires a certificate
	AllowOrigins []string    // origins allowed to make cross-origin requests

	TileURL, TileAttribution string // of the dashboard's map; without TileURL, the page contacts no other host

	// OSRMURL is the server that gives road distances to a problem with latitudes and longitudes, and no matrix.
	OSRMURL string

	MaxQueuedSolves *int // Solve calls waiting for a worker
	MaxJobs         int  // queued or running, on all nodes
	MaxStoreBytes   int64
	MaxRequestBytes int64 // zero means MemoryLimit/32; capped at the size needed for the largest input file
	MaxStops        int
	MaxBatchSize    int
	MaxSearchTime   time.Duration
	MaxSearchBytes  int64 // limits the memory estimate of one search; zero means this node's capacity

	Log *slog.Logger
}

// The partition of MemoryLimit, in eighths.
const (
	requestEighths = 1
	decodeEighths  = 2
	searchEighths  = 5
)

func (c Config) withDefaults(gpuCount int) Config {
	coreCount := runtime.GOMAXPROCS(0)
	c.WorkerCount = cmp.Or(c.WorkerCount, new(max(gpuCount, int(math.Ceil(math.Sqrt(float64(coreCount)))))))
	c.MaxThreads = min(cmp.Or(c.MaxThreads, coreCount), coreCount)
	c.MemoryLimit = cmp.Or(c.MemoryLimit, activesearch.DefaultMemoryLimit())
	c.DataDirectory = cmp.Or(c.DataDirectory, DefaultDataDirectory())
	c.Retention = cmp.Or(c.Retention, DefaultRetention)
	c.MaxQueuedSolves = cmp.Or(c.MaxQueuedSolves, new(DefaultMaxQueuedSolves))
	c.MaxJobs = cmp.Or(c.MaxJobs, DefaultMaxJobs)
	c.MaxStoreBytes = cmp.Or(c.MaxStoreBytes, DefaultMaxStoreBytes)
	c.MaxRequestBytes = min(cmp.Or(c.MaxRequestBytes, c.MemoryLimit/32), wire.MaxRequestBytes)
	c.MaxStops = cmp.Or(c.MaxStops, cvrp.MaxStops)
	c.MaxBatchSize = cmp.Or(c.MaxBatchSize, activesearch.MaxBatch)
	c.MaxSearchTime = cmp.Or(c.MaxSearchTime, DefaultMaxSearchTime)
	c.Log = cmp.Or(c.Log, slog.Default())
	return c
}
