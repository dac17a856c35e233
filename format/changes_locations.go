package format

import (
	"maps"
	"slices"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// A stopLocator keeps each stop's row of the matrices while stops are added and removed, in Stop.Location.
type stopLocator struct {
	*problemEditor
	message *pb.Problem
	nodes   []*pb.Stop // of the earlier problem
	// hasOwnRows is set if the earlier request is a Problem whose stops have locations. Its matrices are then
	// kept whole, because an added stop may need a row that no stop had.
	hasOwnRows, hasMatrix bool
}

func newStopLocator(editor *problemEditor, message *pb.Problem) *stopLocator {
	original := editor.Request.GetProblem()
	l := &stopLocator{
		problemEditor: editor, message: message,
		nodes:      slices.Concat([]*pb.Stop{message.GetDepot()}, message.GetStops()),
		hasOwnRows: len(original.GetStops()) > 0 && original.GetStops()[0].Location != nil,
		hasMatrix:  message.Distances != nil || message.Durations != nil,
	}
	for node, stop := range l.nodes {
		switch {
		case l.hasOwnRows && node == 0:
			stop.Location = new(original.GetDepot().GetLocation())
		case l.hasOwnRows:
			stop.Location = original.GetStops()[node-1].Location
		case l.hasMatrix:
			stop.Location = new(uint32(node))
		}
	}
	if l.hasOwnRows {
		message.Distances, message.Durations = original.GetDistances(), original.GetDurations()
		message.Options.MatrixUnit = original.GetOptions().GetMatrixUnit()
		message.Options.DurationMatrixUnit = original.GetOptions().GetDurationMatrixUnit()
	}
	return l
}

// A position is a stop's coordinates, of either type.
type position struct{ x, y, lat, lng float64 }

func getPosition(stop *pb.Stop) position {
	return position{
		x: stop.GetPoint().GetX(), y: stop.GetPoint().GetY(), lat: stop.GetLatLng().GetLat(), lng: stop.GetLatLng().GetLng(),
	}
}

func describeCoordinates(stop *pb.Stop) string {
	switch {
	case stop.GetLatLng() != nil:
		return "a latitude and a longitude"
	case stop.GetPoint() != nil:
		return "x and y"
	default:
		return "no coordinates"
	}
}

// locateAddedStops gives each added stop its coordinates and its row.
func (l *stopLocator) locateAddedStops(added []*pb.Stop) {
	references := maps.Clone(l.Changes.GetSameLocation())
	nodeByID := matchReferences(l.ids, slices.Collect(maps.Values(references)))
	rowByPosition := map[position]*uint32{}
	for _, stop := range slices.Backward(l.nodes) {
		rowByPosition[getPosition(stop)] = stop.Location
	}
	for i, stop := range added {
		reference, hasReference := references[stop.GetId()]
		delete(references, stop.GetId())
		node, isFound := nodeByID[reference]
		switch {
		case hasReference && (!isFound || node < 0):
			l.errs.addf(formatMapPath("same_location", stop.GetId()),
				"stop %.40q can't be at the location of %.40q: there is no such stop or depot", stop.GetId(), reference)
		case hasReference && (stop.Place != nil || stop.Location != nil):
			l.errs.addf(formatMapPath("same_location", stop.GetId()),
				"stop %.40q has both a location of its own and that of %.40q: give only one", stop.GetId(), reference)
		case hasReference:
			stop.Place, stop.Location = l.nodes[node].GetPlace(), l.nodes[node].Location
		case stop.Location != nil && !l.hasOwnRows:
			l.errs.addf(formatAddedPath(i, "location"), "stop %.40q has a matrix index, but the job was not submitted as a "+
				"problem message with matrix indices: name a stop at the same location instead", stop.GetId())
		case stop.Location == nil && l.hasMatrix:
			stop.Location = rowByPosition[getPosition(stop)]
			if stop.Place == nil || stop.Location == nil {
				l.errs.addf(formatAddedPath(i, "location"), "stop %.40q can't be added: the job has its own matrix, which has "+
					"no distances to a new location. Put it at the location of a stop, or start a job with a new matrix",
					stop.GetId())
				continue
			}
		}
		if expected := describeCoordinates(l.nodes[0]); !hasReference && describeCoordinates(stop) != expected {
			l.errs.addf(formatAddedPath(i, "point"), "stop %.40q needs %s, like the other stops", stop.GetId(), expected)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(references)) {
		l.errs.addf(formatMapPath("same_location", id), "%.40q is not the id of an added stop", id)
	}
}

// selectMatrixRows reorders the matrices by node, and clears the locations, unless the request has its own.
func (l *stopLocator) selectMatrixRows() {
	if l.hasOwnRows || !l.hasMatrix {
		return
	}
	if len(l.message.GetStops()) > cvrp.MaxMatrixStops { // Validation reports it, without a quadratic copy.
		return
	}
	var rows []int
	for _, stop := range slices.Concat(l.nodes[:1], l.message.GetStops()) {
		rows = append(rows, int(stop.GetLocation()))
		stop.Location = nil
	}
	l.message.Distances = cvrp.Submatrix(l.message.GetDistances(), rows, rows)
	l.message.Durations = cvrp.Submatrix(l.message.GetDurations(), rows, rows)
}
