package format

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// depotStopLine is the line of the row that represents ProblemFile.DepotStop.
const depotStopLine = 0

// insertDepotRow adds a first row that has only the id of a depot that is given apart from the table.
func (r *stopsReader) insertDepotRow(in *pb.ProblemFile) {
	if len(r.rows) == 0 {
		r.report(r.errorf(r.header.line, "the table has headings and no rows: add a row for each stop"))
	}
	id := cmp.Or(in.GetDepotStop().GetId(), in.GetDepot(), "depot")
	matchingRows, _ := r.findDepotRows(cmp.Or(in.GetDepot(), id))
	if r.fleet == nil {
		_, depotLikeRows := r.findDepotRows("")
		matchingRows = append(matchingRows, depotLikeRows...)
	}
	if matchingRows != nil {
		r.report(r.errorf(r.rows[matchingRows[0]].line,
			"this row is a depot, and a depot is also given apart from the file: remove one of them"))
	}
	row := record{line: depotStopLine, cells: make([]string, len(r.columns))}
	if column := r.byRole[idRole]; column != nil {
		row.cells[column.index] = id
	}
	r.rows = slices.Insert(r.rows, 0, row)
}

// readDepotStop sets node 0 from a message, in place of reading its row.
func (r *stopsReader) readDepotStop(depot *pb.Stop) error {
	spec, nodeCount := &r.spec, len(r.fileIndices)
	spec.IDs = append(spec.IDs, r.byRole[idRole].cell(r.rows[0]))
	spec.Demands = append(spec.Demands, make([]float64, len(r.dimensions)))
	spec.Priorities = append(spec.Priorities, 0)
	windows := decodeWindows(depot)
	setElementIf(len(windows) > 0, &spec.Windows, nodeCount, 0, windows)
	if depot.Service != nil {
		r.serviceTimes[0] = depot.GetService()
	}
	hasMatrixIndices := r.byRole[matrixIndexRole] != nil
	if hasMatrixIndices {
		spec.Locations = append(spec.Locations, int(depot.GetLocation()))
	}
	if r.byRole[latitudeRole] != nil || r.byRole[xRole] != nil {
		point, err := r.convertDepotPosition(depot)
		setElementIf(true, &spec.Points, nodeCount, 0, point)
		r.report(err)
	}
	supported := &pb.Stop{
		Id: depot.GetId(), Place: depot.GetPlace(), Location: depot.Location,
		Service: depot.Service, Windows: depot.GetWindows(),
	}
	switch {
	case !proto.Equal(depot, supported):
		return newRequestError(depotStopField, "a depot may have only an id, a position, a service time and a window")
	case hasMatrixIndices != (depot.Location != nil):
		return newRequestError(depotStopField, "the depot and the stops must all have a matrix index, or none")
	}
	return nil
}

// convertDepotPosition returns the depot's position as the table's columns would state it.
func (r *stopsReader) convertDepotPosition(depot *pb.Stop) (cvrp.Point, error) {
	isGeodetic, degrees := r.spec.Metric == cvrp.GreatCircle, depot.GetLatLng()
	switch coordinates := r.options.GetCoordinates(); {
	case degrees != nil && (isGeodetic || coordinates == longitudeFirst):
		return cvrp.Point{X: degrees.GetLng(), Y: degrees.GetLat()}, nil
	case degrees != nil && coordinates == latitudeFirst:
		return cvrp.Point{X: degrees.GetLat(), Y: degrees.GetLng()}, nil
	case isGeodetic:
		return cvrp.Point{}, newRequestError(depotStopField, "the depot needs a latitude and a longitude, as the stops have")
	case depot.GetPoint() == nil:
		return cvrp.Point{}, newRequestError(depotStopField, "the depot needs an x and a y, as the stops have")
	}
	return cvrp.Point{X: depot.GetPoint().GetX(), Y: depot.GetPoint().GetY()}, nil
}
