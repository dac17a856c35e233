package format

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// The roles of a CSV of stops.
const (
	latitudeRole    columnRole = "lat"
	longitudeRole   columnRole = "lng"
	xRole           columnRole = "x"
	yRole           columnRole = "y"
	matrixIndexRole columnRole = "matrix_index"
	priorityRole    columnRole = "priority"
	serviceRole     columnRole = "service"
	windowRole      columnRole = "window"
	windowStartRole columnRole = "window_start"
	windowEndRole   columnRole = "window_end"
	dateRole        columnRole = "date"
	lockRole        columnRole = "vehicle"
	depotRole       columnRole = "depot"
	prizeRole       columnRole = "prize"
	orderTypeRole   columnRole = "order_type"
)

var (
	stopRoles = []string{
		"id", "lat", "lng", "x", "y", "matrix_index", demandRoleName, pickupRoleName, "order_type", "service", "priority",
		"window", "window_start", "window_end", "window_2", "window_start_2", "window_end_2", "date",
		"skills", "vehicle", "depot", "prize",
	}
	serviceHeading = newRolePattern(serviceRole,
		`(?:(?:service|stop|dwell)(?:time|duration)|service|duration)(?:in)?(s|secs?|seconds|m|mins?|minutes|h|hrs?|hours)?`)
	// basicStopHeadings identify the header row.
	basicStopHeadings = []rolePattern{
		newRolePattern(latitudeRole, `(lat|latitude)(deg)?`),
		newRolePattern(longitudeRole, `(lng|lon|long|longitude)(deg)?`),
		newRolePattern(xRole, `x(coord|coordinate)?`),
		newRolePattern(yRole, `y(coord|coordinate)?`),
		newRolePattern(matrixIndexRole, `(matrix|location)index`),
		newRolePattern(priorityRole, `priority|prio`),
		serviceHeading,
	}
	constraintStopHeadings = []rolePattern{
		newRolePattern(skillsRole,
			`(required|vehicle)?(skills?|capabilities)(required|needed)?|(vehicle)?requirements?|requires`),
		newRolePattern(lockRole, `(assigned|locked|required|fixed)?(to)?(vehicle|truck|van)(id|name|lock)?`),
		newRolePattern(depotRole, `(from|source|origin|start|loading|shipfrom)?(depot|warehouse|hub|dc)(id|name|code)?`),
		newRolePattern(prizeRole, `(prize|(skip|drop|unserved|unassigned)?penalty|(skip|unserved)cost)(cost|eur|usd|gbp)?`),
	}
	orderTypeHeadingPattern = regexp.MustCompile(
		`^((order|stop|job|task|visit|service|delivery|shipment|activity)?(type|kind)|activity|operation|action|task|role)$`)
)

func countKnownHeadings(cells []string, options *pb.ReadOptions) int {
	count := countMappedHeadings(cells, options)
	for _, cell := range cells {
		key := normalizeHeading(cell)
		if demandHeadingPattern.MatchString(key) || matchRole(basicStopHeadings, key) != "" {
			count++
		}
	}
	return count
}

// isMinimalStopsHeader accepts one known heading plus any other, which suffices for a CSV without coordinates.
func isMinimalStopsHeader(cells []string, options *pb.ReadOptions) bool {
	return trimmedWidth(cells) > 1 && countKnownHeadings(cells, options) > 0
}

func isStopsHeader(cells []string, options *pb.ReadOptions) bool {
	knownCount := countKnownHeadings(cells, options)
	hasID := findColumn(cells, idKeys...) >= 0
	return knownCount >= 2 && len(cells) > 1 ||
		hasID && (knownCount > 0 || findColumn(cells, "id") >= 0 && !strings.ContainsAny(cells[0], ",;\t|"))
}

// findRole returns the role of a column other than the id and the loads, or "".
func (r *stopsReader) findRole(c *column) columnRole {
	if role := matchRole(basicStopHeadings, c.key); role != "" {
		return role
	}
	if c.isMapped && (c.key == "date" || c.key == "ordertype") {
		return map[string]columnRole{"date": dateRole, "ordertype": orderTypeRole}[c.key]
	}
	if c.samples == nil && !c.isMapped {
		return ""
	}
	if orderTypeHeadingPattern.MatchString(c.key) && c.hasMostly(isOrderType) &&
		slices.ContainsFunc(r.rows, func(row record) bool { return isPickupOrderType(c.cell(row)) }) {
		return orderTypeRole
	}
	role := matchRole(constraintStopHeadings, c.key)
	needsFleet := role != "" && role != prizeRole
	if needsFleet && !c.isMapped && (r.fleet == nil || c.hasMostly(clockTextPattern.MatchString)) {
		return "" // checkConstraintColumns lists it.
	}
	return cmp.Or(role, findWindowRole(c))
}

// findColumns assigns every role, and reports whether the stops have coordinates or a matrix.
func (r *stopsReader) findColumns(in *pb.ProblemFile) (hasPositions bool) {
	rules := in.GetRules()
	r.capacityCount = len(rules.GetCapacity())
	for _, vehicle := range in.GetVehicles() {
		r.capacityCount = cmp.Or(r.capacityCount, len(vehicle.GetCapacity()))
	}
	hasRuleDimensions := r.fleetFile == nil || r.capacityCount > 0
	if hasRuleDimensions {
		r.findRuleDimensions(rules)
	}
	r.assignRoles(r.findRole)
	r.report(r.findIDColumn(in))
	if r.fleetFile != nil {
		r.findFleetDimensions()
	}
	if !hasRuleDimensions && r.dimensions == nil {
		r.findRuleDimensions(rules)
	}
	r.addMappedDimensions()
	r.findPickupColumns()
	r.checkMappedRoles(stopRoles)
	if r.hasPlaceholderCapacity {
		r.spec.Capacity = slices.Repeat([]float64{placeholderCapacity}, len(r.dimensions))
	}
	err := r.checkCoordinateColumns(in.GetMatrix() != nil || in.GetDurationMatrix() != nil)
	r.report(err)
	return err == nil
}

func (r *stopsReader) checkCoordinateColumns(hasMatrix bool) error {
	hasLatitude, hasLongitude := r.byRole[latitudeRole] != nil, r.byRole[longitudeRole] != nil
	x, y := r.byRole[xRole], r.byRole[yRole]
	degreesRemedy := r.suggestRoles(nil, string(latitudeRole), string(longitudeRole))
	switch {
	case hasLatitude != hasLongitude:
		return withRemedies(r.columnErrorf(nil,
			"there must be a column for latitude (lat) and one for longitude (lng), or neither"), degreesRemedy)
	case hasLatitude && (x != nil || y != nil):
		return withRemedies(r.columnErrorf(cmp.Or(x, y),
			"there are columns for latitude and longitude, and also for x and y: ignore one pair"), suggest(ignoredColumnsField))
	case (x == nil) != (y == nil):
		return withRemedies(r.columnErrorf(nil, "there must be a column x and a column y, or neither"),
			r.suggestRoles(nil, string(xRole), string(yRole)))
	case !hasLatitude && x == nil && !hasMatrix:
		return withRemedies(r.columnErrorf(nil, "there are neither coordinates nor a matrix: choose the header's columns "+
			"for latitude and longitude, or give a matrix"), degreesRemedy, suggest(matrixField))
	}
	return nil
}

// findServiceUnit returns the seconds per unit that a service column's heading states, or 0.
func findServiceUnit(c *column) float64 {
	if c == nil {
		return 0
	}
	unit := cmp.Or(serviceHeading.pattern.FindStringSubmatch(c.key)[1], c.unit)
	return map[string]float64{"s": 1, "m": 60, "h": 3600}[unit[:min(1, len(unit))]]
}
