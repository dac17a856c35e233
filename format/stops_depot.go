package format

import (
	"regexp"
	"slices"
	"strings"

	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

var depotPattern = regexp.MustCompile(`(?i)^depot([ _-]*\d+|[ _-]+\pL)?$`)

// findDepots selects the row of node 0, and sets fileIndices and isDepotNode.
func (r *stopsReader) findDepots(in *pb.ProblemFile) {
	id := in.GetDepot()
	if in.GetDepotStop() != nil {
		r.insertDepotRow(in)
	}
	matchingRows, depotLikeRows := r.findDepotRows(id)
	if in.GetDepotStop() != nil {
		matchingRows = []int{0}
	}
	isUsedDepot, isIdleDepot := map[int]bool{}, map[int]bool{} // by row
	if r.fleet != nil {
		usedRows, idleRows := r.findFleetRows()
		for _, row := range usedRows {
			isUsedDepot[row] = true
		}
		for _, row := range slices.Concat(idleRows, depotLikeRows) {
			isIdleDepot[row] = !isUsedDepot[row] && !r.hasLoad(r.rows[row])
		}
		if matchingRows == nil && id == "" {
			matchingRows = slices.Compact(slices.Sorted(slices.Values(slices.Concat(usedRows, depotLikeRows))))
			r.report(r.fleet.checkDefaultStart(len(matchingRows)))
		}
	}
	if in.GetDepotStop() == nil {
		r.report(r.checkDepotRows(id, matchingRows, depotLikeRows))
	}
	if len(r.rows) == 0 {
		return
	}
	if len(matchingRows) == 0 {
		matchingRows, r.hasPlaceholderDepot = []int{0}, true
	}
	r.depotIndex, r.fileRowCount = matchingRows[0], len(r.rows)
	r.fileIndices = append(make([]int, 0, len(r.rows)), r.depotIndex)
	r.isDepotNode = []bool{true}
	for row := range r.rows {
		// A depot that no vehicle uses is not a node, since it would be served as a stop.
		if row != r.depotIndex && !isIdleDepot[row] {
			r.fileIndices = append(r.fileIndices, row)
			r.isDepotNode = append(r.isDepotNode, isUsedDepot[row])
		}
	}
}

func (r *stopsReader) checkDepotRows(id string, matchingRows, depotLikeRows []int) error {
	switch {
	case len(depotLikeRows) > 1 && r.fleet == nil:
		return withRemedies(r.errorf(r.rows[depotLikeRows[1]].line, "several depots need a fleet, with a start for each "+
			"vehicle: another depot is on line %d", r.rows[depotLikeRows[0]].line), suggest(fleetField))
	case len(matchingRows) > 0:
		return nil
	}
	location := Error{File: r.name, Field: depotField}
	err := location.withMessage("no row has the id depot: give the id of the depot's row, or the depot's position")
	if id != "" {
		err = location.withMessage("no row has the depot's id, %.40q: correct it, or give the depot's position", id)
	}
	return withRemedies(err, suggest(depotField), suggest(depotStopField))
}

// findDepotRows returns the rows that have the depot's id, and those that are depots by their id or their kind.
func (r *stopsReader) findDepotRows(id string) (matchingRows, depotLikeRows []int) {
	kindColumn := findColumn(r.header.cells, kindKeys...)
	for index, row := range r.rows {
		cell := r.byRole[idRole].cell(row)
		if cell == id && id != "" { // An exact match takes precedence over one in another Unicode normal form.
			matchingRows = slices.Insert(matchingRows, 0, index)
		} else if isDepotID(cell, id) {
			matchingRows = append(matchingRows, index)
		}
		hasDepotPrefix := strings.EqualFold(cell[:min(len(cell), len("depot"))], "depot") // Faster than depotPattern.
		if id == "" && hasDepotPrefix && depotPattern.MatchString(cell) || strings.EqualFold(row.cell(kindColumn), "depot") ||
			strings.EqualFold(r.byRole[orderTypeRole].cell(row), "depot") {
			depotLikeRows = append(depotLikeRows, index)
		}
	}
	return matchingRows, depotLikeRows
}

// findFleetRows returns the rows that are a start or an end of an available vehicle, and those of the others.
func (r *stopsReader) findFleetRows() (usedRows, idleRows []int) {
	ids := make([]string, len(r.rows))
	for index, row := range r.rows {
		ids[index] = r.byRole[idRole].cell(row)
	}
	fleet := r.fleet
	rowByID := matchReferences(ids, fleet.listDepotIDs())
	for _, vehicle := range fleet.vehicles {
		for _, id := range []string{vehicle.GetStart(), vehicle.GetEnd()} {
			switch row := rowByID[id]; {
			case id == "" || row < 0: // convertVehicle rejects an unknown id.
			case isUnavailable(vehicle):
				idleRows = append(idleRows, row)
			default:
				usedRows = append(usedRows, row)
			}
		}
	}
	return usedRows, idleRows
}

func (r *stopsReader) hasLoad(row record) bool {
	return slices.ContainsFunc(r.dimensions, func(d *dimension) bool {
		return strings.Trim(d.demand.cell(row)+d.pickup.cell(row), "0.,-") != ""
	})
}
