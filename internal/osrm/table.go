package osrm

import (
	"errors"
	"math"
	"slices"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

const (
	// noRoute marks an unreachable pair in a RoadTable.
	noRoute = math.MaxUint32
	// tenthsPerUnit converts metres and seconds to a RoadTable's entries, which have OSRM's precision.
	tenthsPerUnit         = 10
	microdegreesPerDegree = 1e6
	// entriesPerPart limits a part of a table to 1.25 MiB.
	entriesPerPart = 1 << 17
)

// A position is in microdegrees, OSRM's precision.
type position struct{ lng, lat int32 }

func newPosition(point cvrp.Point) position {
	return position{
		lng: int32(math.Round(point.X * microdegreesPerDegree)), lat: int32(math.Round(point.Y * microdegreesPerDegree)),
	}
}

func (p position) toPoint() cvrp.Point {
	return cvrp.Point{X: float64(p.lng) / microdegreesPerDegree, Y: float64(p.lat) / microdegreesPerDegree}
}

// listPositions returns each node's position.
func listPositions(problem *cvrp.Problem) (positions []position) {
	points, _ := problem.Points()
	for _, point := range points {
		positions = append(positions, newPosition(point))
	}
	return positions
}

// findRows returns the row of table for each position, or -1. table may be nil.
func findRows(table *pb.RoadTable, positions []position) []int {
	rowByPosition := map[position]int{}
	for row, latLng := range table.GetPositions() {
		rowByPosition[newPosition(cvrp.Point{X: latLng.GetLng(), Y: latLng.GetLat()})] = row
	}
	rows := slices.Repeat([]int{-1}, len(positions))
	for i, position := range positions {
		if row, found := rowByPosition[position]; found {
			rows[i] = row
		}
	}
	return rows
}

// IsComplete reports whether table has the position of each of problem's nodes. table may be nil.
func IsComplete(table *pb.RoadTable, problem *cvrp.Problem) bool {
	return !slices.Contains(findRows(table, listPositions(problem)), -1)
}

// EstimateTableBytes returns an upper estimate of the size of problem's table, in memory or encoded.
func EstimateTableBytes(problem *cvrp.Problem) int64 {
	nodeCount := int64(problem.NodeCount())
	return 8*nodeCount*nodeCount + 64*nodeCount
}

// ApplyTable returns problem with table's distances and, unless it has a speed, durations. It drops any initial plan.
func ApplyTable(table *pb.RoadTable, problem *cvrp.Problem) (*cvrp.Problem, error) {
	rows, size := findRows(table, listPositions(problem)), len(table.GetPositions())
	if slices.Contains(rows, -1) || len(table.GetDecimetres()) != size*size || len(table.GetDeciseconds()) != size*size {
		return nil, errors.New("the road table lacks entries for the problem's positions")
	}
	expand := func(entries []uint32) []float64 {
		matrix := make([]float64, 0, len(rows)*len(rows))
		for _, row := range rows {
			for _, column := range rows {
				if tenths := entries[row*size+column]; tenths == noRoute {
					matrix = append(matrix, math.Inf(1))
				} else {
					matrix = append(matrix, float64(tenths)/tenthsPerUnit)
				}
			}
		}
		return matrix
	}
	spec := problem.Spec()
	spec.Matrix = expand(table.GetDecimetres())
	if spec.Speed == 0 {
		spec.Durations = expand(table.GetDeciseconds())
	}
	return cvrp.New(spec)
}

// SplitTable returns parts that fit in a message, and that proto.Merge combines into table.
func SplitTable(table *pb.RoadTable) []*pb.RoadTable {
	parts := []*pb.RoadTable{{Positions: table.GetPositions()}}
	for start := 0; start < len(table.GetDecimetres()); start += entriesPerPart {
		end := min(start+entriesPerPart, len(table.GetDecimetres()))
		parts = append(parts, &pb.RoadTable{
			Decimetres: table.GetDecimetres()[start:end], Deciseconds: table.GetDeciseconds()[start:end],
		})
	}
	return parts
}
