package format

import (
	"slices"
	"strings"

	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// idKeys are the normalized headings of an id column, in order of precedence.
var idKeys = []string{
	"id", "stopid", "customerid", "orderid", "locationid", "nodeid",
	"name", "stopname", "customername", "stop", "customer", "node", "label",
}

// kindKeys are the normalized headings of a column that marks rows as depots.
var kindKeys = []string{"type", "kind", "role"}

// isDepotID reports whether cell is depotID, or "depot" if that is empty.
func isDepotID(cell, depotID string) bool {
	if depotID == "" {
		return strings.EqualFold(cell, "depot")
	}
	return equalIDs(cell, depotID)
}

// findIDColumn selects the mapped column, else the one that contains a depot's id, else the best match in idKeys.
func (r *stopsReader) findIDColumn(in *pb.ProblemFile) error {
	id, depotID := r.findByKey(idKeys...), in.GetDepot()
	hasDepotRow := in.GetDepotStop() == nil
	if hasDepotRow && (id == nil || !id.isMapped) {
		isDepot := func(cell string) bool { return isDepotID(cell, depotID) }
		if fleetIDs := r.fleet.listDepotIDs(); depotID == "" && fleetIDs != nil {
			isDepot = func(cell string) bool { return isDepotID(cell, "") || strings.EqualFold(cell, fleetIDs[0]) }
		}
		id = r.findColumnWithDepot(id, isDepot)
	}
	if id == nil {
		return withRemedies(r.columnErrorf(nil, "no column is named id or name: choose the column that identifies the stops"),
			r.suggestRoles(nil, string(idRole)))
	}
	id.role, r.byRole[idRole] = idRole, id
	if other := r.findByKey(id.key); other != nil && id.key != "" && !id.isMapped {
		return withRemedies(r.columnErrorf(other, "there are two columns %.40q", other.heading), r.suggestIgnoring(other))
	}
	return nil
}

func (r *stopsReader) findColumnWithDepot(bestByHeading *column, isDepot func(cell string) bool) *column {
	containsDepotID := func(c *column) bool {
		return slices.ContainsFunc(r.rows, func(row record) bool { return isDepot(c.cell(row)) })
	}
	// Names may repeat, but a repeated value under "id" is an error to report.
	if bestByHeading != nil && containsDepotID(bestByHeading) &&
		(strings.HasSuffix(bestByHeading.key, "id") || r.countDistinctCells(bestByHeading) == len(r.rows)) {
		return bestByHeading
	}
	fallback := bestByHeading
	for _, c := range r.listUnassigned() {
		if c.isMapped || demandHeadingPattern.MatchString(c.key) || slices.Contains(kindKeys, c.key) || !containsDepotID(c) {
			continue
		}
		distinctCount := r.countDistinctCells(c)
		if distinctCount == len(r.rows) {
			return c
		}
		if fallback == nil || 2*distinctCount > len(r.rows) { // Its empty or repeated id is then reported by line.
			fallback = c
		}
	}
	return fallback
}

// countDistinctCells returns the number of distinct non-empty values in a column.
func (t *columnTable) countDistinctCells(c *column) int {
	seen := map[string]bool{"": true}
	for _, row := range t.rows {
		seen[c.cell(row)] = true
	}
	return len(seen) - 1
}
