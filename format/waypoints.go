package format

import (
	"cmp"
	"fmt"

	"github.com/activeroute/activeroute/cvrp"
)

const (
	// maxSnapMetres is well above the length of any access road. A swapped or unmapped coordinate snaps much further.
	maxSnapMetres = 10_000
	// defaultSnapMetres is the snap distance assumed if the response omits it.
	defaultSnapMetres = 1000
	// waypointToleranceMetres allows for coordinates that were rounded to three decimals.
	waypointToleranceMetres = 150
)

// A waypoint is a requested coordinate after a routing service snapped it to a road.
type waypoint struct {
	Location        *[2]float64 // longitude, latitude; nil if the service found no road
	Distance        *float64    // OSRM's snap distance, in metres
	SnappedDistance *float64    `json:"snapped_distance"` // openrouteservice's
}

func (w waypoint) getPoint() cvrp.Point { return cvrp.Point{X: w.Location[0], Y: w.Location[1]} }

func (w waypoint) getSnapMetres() float64 {
	return *cmp.Or(w.Distance, w.SnappedDistance, new(float64(defaultSnapMetres)))
}

func (w waypoint) hasSameLocation(other waypoint) bool {
	if w.Location == nil || other.Location == nil {
		return w.Location == other.Location
	}
	return *w.Location == *other.Location
}

// checkWaypoints rejects a routing service's table whose waypoints don't match the stops' coordinates.
func (b *problemBuilder) checkWaypoints(problem *cvrp.Problem) error {
	points, metric := problem.Points()
	nodeCounts := map[int]int{} // by row; a row shared by several nodes represents an area
	for _, row := range b.matrixIndices {
		nodeCounts[row]++
	}
	for _, metadata := range []matrixMetadata{b.distanceMetadata, b.durationMetadata} {
		if metadata.waypoints == nil {
			continue
		}
		for node := range problem.NodeCount() {
			row := b.fileIndex(node)
			if b.matrixIndices != nil {
				row = b.matrixIndices[node]
			}
			source := metadata.waypoints[row]
			var cause string
			switch {
			case source.Location == nil:
			case source.getSnapMetres() > maxSnapMetres:
				cause = fmt.Sprintf("was moved %.0f km to reach a road: request the table with longitude first, "+
					"from a server whose map covers the stops", source.getSnapMetres()/1000)
			case metric == cvrp.GreatCircle && nodeCounts[row] <= 1:
				metres := cvrp.GreatCircleDistance(source.getPoint(), points[node])
				if metres > source.getSnapMetres()+waypointToleranceMetres {
					cause = fmt.Sprintf("is %.0f m from its lat and lng: request the table in the stops' order, "+
						"or give each stop's row in a column of matrix indices", metres)
				}
			}
			if cause != "" {
				return withRemedies(metadata.errorf("sources[%d], for %.40q, %s; if the table is right, skip this check",
					row, problem.ID(node), cause), suggestSkipping(CheckMatrix))
			}
		}
	}
	return nil
}
