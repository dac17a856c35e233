package osrm

import (
	"fmt"
	"math"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
)

// maxListedNodes keeps the message within the length that a failed job stores.
const maxListedNodes = 50

func (w waypoint) toPoint() cvrp.Point { return cvrp.Point{X: w.Location[0], Y: w.Location[1]} }

// recordWaypoint also measures the snap distance, which old versions of OSRM omit.
func (f *fetcher) recordWaypoint(index int, snapped waypoint) {
	f.recordSnap(index, max(snapped.Distance, cvrp.GreatCircleDistance(snapped.toPoint(), f.positions[index].toPoint())))
}

func (f *fetcher) recordSnap(index int, metres float64) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.snapMetres[index] = max(f.snapMetres[index], metres)
}

// checkSnaps returns an error that names the nodes which are over MaxSnapMetres from their roads.
func (f *fetcher) checkSnaps() error {
	var descriptions []string
	var remedies []format.Remedy
	for node, row := range findRows(f.table, listPositions(f.Problem)) {
		switch metres := f.snapMetres[row]; {
		case math.IsInf(metres, 1):
			descriptions = append(descriptions, fmt.Sprintf("%.40q (no road within the service's radius)", f.Problem.ID(node)))
		case metres > f.MaxSnapMetres:
			descriptions = append(descriptions, fmt.Sprintf("%.40q (%.0f m)", f.Problem.ID(node), metres))
			remedies = []format.Remedy{format.MaxSnapRemedy}
		}
	}
	if len(descriptions) == 0 {
		return nil
	}
	if unlistedCount := len(descriptions) - maxListedNodes; unlistedCount > 0 {
		descriptions = append(descriptions[:maxListedNodes], fmt.Sprintf("and %d more", unlistedCount))
	}
	return &format.Error{Remedies: remedies, Message: fmt.Sprintf(
		"too far from any road, with a limit of %g m: %s; check their latitudes and longitudes, and that the map covers them",
		f.MaxSnapMetres, strings.Join(descriptions, ", "))}
}
