package osrm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// maxBlockSize is the default of osrm-routed's --max-table-size, whose square bounds sources times destinations.
// The URL of such a block is under 6 KiB, within the 8 KiB that osrm-routed and common proxies accept.
const maxBlockSize = 100

// FetchParams describes a table to fetch.
type FetchParams struct {
	Problem *cvrp.Problem // with latitudes and longitudes
	// Known has entries that are not requested again. It may be nil.
	Known *pb.RoadTable
	// MaxSnapMetres is the largest distance from a new position to its road.
	MaxSnapMetres float64
	// Report is called before the first block and after each, never concurrently.
	Report func(*pb.RoadProgress)
}

// A fetcher fills one table. Each block writes its own entries.
type fetcher struct {
	FetchParams
	client     *Client
	table      *pb.RoadTable
	positions  []position // those of Known come first
	knownCount int

	mutex                      sync.Mutex
	snapMetres                 []float64 // by position, the largest in any block; +Inf if there is no road
	completedCount, blockCount int
}

// A block is one request. Its rows and columns are indices of positions, in ascending order.
type block struct{ rows, columns []int }

// Fetch returns the table of a problem's distinct positions. An error is the context's cause, wraps ErrService,
// or is a *format.Error that names the nodes which are far from a road.
func (c *Client) Fetch(ctx context.Context, params FetchParams) (*pb.RoadTable, error) {
	f := newFetcher(c, params)
	for blockSize := maxBlockSize; ; blockSize /= 2 {
		err := f.fetchTable(ctx, blockSize)
		_, isInvalid := errors.AsType[*format.Error](err)
		switch {
		case err == nil:
			return f.table, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case isInvalid:
			return nil, err
		case !errors.Is(err, errTooBig) || blockSize == 1:
			return nil, fmt.Errorf("%w: %w", ErrService, err)
		}
	}
}

func newFetcher(client *Client, params FetchParams) *fetcher {
	f := &fetcher{FetchParams: params, client: client, table: &pb.RoadTable{}}
	nodePositions := listPositions(params.Problem)
	isListed := map[position]bool{}
	var knownRows []int
	var newPositions []position
	for node, row := range findRows(params.Known, nodePositions) {
		switch position := nodePositions[node]; {
		case isListed[position]:
		case row >= 0:
			f.positions, knownRows = append(f.positions, position), append(knownRows, row)
		default:
			newPositions = append(newPositions, position)
		}
		isListed[nodePositions[node]] = true
	}
	f.positions, f.knownCount = append(f.positions, newPositions...), len(knownRows)
	for _, position := range f.positions {
		point := position.toPoint()
		f.table.Positions = append(f.table.Positions, &pb.LatLng{Lat: point.Y, Lng: point.X})
	}
	size, knownSize := len(f.positions), len(params.Known.GetPositions())
	f.snapMetres = make([]float64, size)
	f.table.Decimetres, f.table.Deciseconds = make([]uint32, size*size), make([]uint32, size*size)
	for row, knownRow := range knownRows {
		for column, knownColumn := range knownRows {
			f.table.Decimetres[row*size+column] = params.Known.GetDecimetres()[knownRow*knownSize+knownColumn]
			f.table.Deciseconds[row*size+column] = params.Known.GetDeciseconds()[knownRow*knownSize+knownColumn]
		}
	}
	return f
}

// fetchTable starts with the diagonal blocks, which snap every new position, so that a misplaced one fails early.
func (f *fetcher) fetchTable(ctx context.Context, blockSize int) error {
	diagonalBlocks, otherBlocks := f.listBlocks(blockSize)
	f.completedCount, f.blockCount = 0, len(diagonalBlocks)+len(otherBlocks)
	f.reportProgress(0)
	for _, blocks := range [][]block{diagonalBlocks, otherBlocks} {
		if err := f.fetchBlocks(ctx, blocks); err != nil {
			return err
		}
		if err := f.checkSnaps(); err != nil {
			return err
		}
	}
	return nil
}

// listBlocks covers each entry whose row or column is new.
func (f *fetcher) listBlocks(blockSize int) (diagonalBlocks, otherBlocks []block) {
	indices := make([]int, len(f.positions))
	for i := range indices {
		indices[i] = i
	}
	chunks := slices.Collect(slices.Chunk(indices[:f.knownCount], blockSize))
	chunks = slices.AppendSeq(chunks, slices.Chunk(indices[f.knownCount:], blockSize))
	for _, rows := range chunks {
		for _, columns := range chunks {
			switch {
			case max(rows[0], columns[0]) < f.knownCount:
			case rows[0] == columns[0]:
				diagonalBlocks = append(diagonalBlocks, block{rows: rows, columns: columns})
			default:
				otherBlocks = append(otherBlocks, block{rows: rows, columns: columns})
			}
		}
	}
	return diagonalBlocks, otherBlocks
}

func (f *fetcher) fetchBlocks(ctx context.Context, blocks []block) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentRequests)
	for i := 0; i < len(blocks) && groupCtx.Err() == nil; i++ {
		group.Go(func() error {
			err := f.fetchBlock(groupCtx, blocks[i])
			if err == nil {
				f.reportProgress(1)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func (f *fetcher) reportProgress(newBlockCount int) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.completedCount += newBlockCount
	f.Report(&pb.RoadProgress{CompletedBlocks: uint32(f.completedCount), TotalBlocks: uint32(f.blockCount)})
}

func (f *fetcher) fetchBlock(ctx context.Context, b block) error {
	// OSRM snaps to a small, isolated part of the map only if all coordinates are on it.
	// With position 0 in every request, a position snaps to the same road in each.
	indices := slices.Compact(slices.Sorted(slices.Values(slices.Concat([]int{0}, b.rows, b.columns))))
	if len(indices) == 1 || len(b.rows) == 0 || len(b.columns) == 0 {
		return nil
	}
	var query tableQuery
	for coordinate, index := range indices {
		query.coordinates = append(query.coordinates, f.positions[index])
		if slices.Contains(b.rows, index) {
			query.sources = append(query.sources, coordinate)
		}
		if slices.Contains(b.columns, index) {
			query.destinations = append(query.destinations, coordinate)
		}
	}
	response, err := f.client.requestTable(ctx, query)
	if err == nil {
		f.storeResponse(b, response)
	}
	coordinate, hasNoRoad := errors.AsType[noSegmentError](err)
	if !hasNoRoad {
		return err
	}
	// OSRM names only the first such coordinate, so the block is requested again without it.
	f.recordSnap(indices[coordinate], math.Inf(1))
	if coordinate == 0 {
		return nil
	}
	remove := func(list []int) []int {
		return slices.DeleteFunc(slices.Clone(list), func(index int) bool { return index == indices[coordinate] })
	}
	return f.fetchBlock(ctx, block{rows: remove(b.rows), columns: remove(b.columns)})
}

func (f *fetcher) storeResponse(b block, response *tableResponse) {
	for i, row := range b.rows {
		f.recordWaypoint(row, response.Sources[i])
		for j, column := range b.columns {
			if index := row*len(f.positions) + column; row != column {
				f.table.Decimetres[index], f.table.Deciseconds[index] = response.convertEntry(i, j)
			}
		}
	}
	for j, column := range b.columns {
		f.recordWaypoint(column, response.Destinations[j])
	}
}

// convertEntry returns an arc's entries for a RoadTable. A negative one is 0 between adjacent waypoints.
// Between others it is an error of OSRM's, so the arc is forbidden.
func (t *tableResponse) convertEntry(row, column int) (decimetres, deciseconds uint32) {
	distance := math.Round(tenthsPerUnit * t.Distances[row][column])
	duration := math.Round(tenthsPerUnit * t.Durations[row][column])
	if max(distance, duration) >= noRoute ||
		min(distance, duration) < 0 && !format.AreAdjacent(t.Sources[row].toPoint(), t.Destinations[column].toPoint()) {
		return noRoute, noRoute
	}
	return uint32(max(0, distance)), uint32(max(0, duration))
}
