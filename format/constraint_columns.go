package format

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A columnHint says what a column that is not read looks like, and how to have it read.
type columnHint struct {
	meaning string
	action  string // "" if the constraint is not supported
	roles   []string
	field   string // of the request, if one must be set too
}

func newRoleHint(meaning string, roles ...string) *columnHint {
	return &columnHint{meaning: meaning, action: "assign it a role", roles: roles}
}

// A constraintHeading recognizes a constraint by the words of a heading, which are separated by single spaces.
type constraintHeading struct {
	pattern *regexp.Regexp
	hint    *columnHint
}

func newConstraintHeading(words string, hint *columnHint) constraintHeading {
	return constraintHeading{pattern: regexp.MustCompile(`\b(?:` + words + `)\b`), hint: hint}
}

func findHint(headings []constraintHeading, words []string) *columnHint {
	text := strings.Join(words, " ")
	for _, heading := range headings {
		if heading.pattern.MatchString(text) {
			return heading.hint
		}
	}
	return nil
}

func newFleetHint(meaning, role string) *columnHint {
	return &columnHint{
		meaning: meaning, action: "give a fleet and assign it a role", roles: []string{role}, field: fleetField,
	}
}

var (
	windowHint = newRoleHint("times", "window", "window_start", "window_end")
	pickupHint = newRoleHint("pickups", pickupRoleName, "order_type")
	skillsHint = newFleetHint("a requirement", "skills")
	lockHint   = newFleetHint("a vehicle", "vehicle")
	depotHint  = newFleetHint("a depot", "depot")
)

var (
	// harmlessWordPattern matches a word that marks a heading as information, whatever its other words are.
	harmlessWordPattern = regexp.MustCompile(`^(notes?|comments?|remarks?|instructions?|description|memo|phone|tel|` +
		`telephone|mobile|fax|e?mail|contact|address|street|city|town|zip|postcode|postal|url|signature|photo|proof|` +
		`cash|cod|payment|paid|credit|invoice|price|value|vat|tax|created|creation|updated|modified|placed|ordered|` +
		`imported|exported|printed|received|timestamp|timezone|last|previous|rating|reason|ref|reference|lead)$`)
	orderDatePattern = regexp.MustCompile(`^(order|booking|entry|purchase|sales?)(date|time|datetime)+$|^timezone$`)
	// pairedStopHeading precedes harmlessWordPattern.
	pairedStopHeading = newConstraintHeading(
		`(pick ?up|collection) (address|street|postcode|zip|lat|latitude|lng|lon|longitude|location|id|x|y)|`+
			`paired?|linked|predecessor|successor|precedence|(before|after) (stop|order)|same (route|vehicle)`,
		&columnHint{meaning: "a relation between stops"})
	stopConstraintHeadings = []constraintHeading{
		newConstraintHeading(`windows?|timewindows?|tw|slots?|timeslot|deadline|cut ?off|appointment|appt|earliest|`+
			`latest$|opening|closing|curfew|release (time|date)|(deliver|arrive|not) (by|before|after|from|until)|`+
			`(delivery|arrival|ready|due|start|end|from|to|until) ?(time|hours|at)|^(time|hours)$|`+
			`zeitfenster|tijdvenster|tijdvak`, windowHint),
		newConstraintHeading(`(unload|unloading|loading|handling|dwell|service|stop) (time|duration|min|mins|minutes)|`+
			`(time|minutes) (on site|at stop)`, newRoleHint("a service time", "service")),
		newConstraintHeading(`pick ?ups?|returns?|collections?|collect|backhaul|empties`, pickupHint),
		newConstraintHeading(`skills?|requires?|required$|requirements?|needs?|tail ?(lift|gate)|lift ?gate|forklift|crane|`+
			`refrigerated|refrigeration|reefer|chilled|frozen|temperature|hazmat|hazardous|dangerous|adr|restrictions?|`+
			`(vehicle|truck|van) (type|class|size)|(two|2) (man|person)|(max|maximum) (vehicle|truck|height|length|weight)|`+
			`(height|weight|length) limit`, skillsHint),
		newConstraintHeading(`vehicles?|trucks?|drivers?|^van$|assigned`, lockHint),
		newConstraintHeading(`optional|mandatory|prize|penalty`, &columnHint{
			meaning: "optional stops", action: "give the cost of leaving each out as its prize", roles: []string{"prize"},
		}),
	}
	depotHeading = newConstraintHeading(`depots?|warehouse|hub|dc|ship from`, depotHint)
	dayHeading   = newConstraintHeading(
		`(delivery|deliver|service|visit|scheduled?|planned|requested|required|promised) ?(date|days?|on)|`+
			`^(date|day|weekday)$`,
		&columnHint{meaning: "several days", action: "plan one day at a time, or read it as dates", roles: []string{"date"}})

	// clockTextPattern finds a time of day in any text.
	clockTextPattern = regexp.MustCompile(
		`(?i)(^|[^\d:])([01]?\d|2[0-4])(:[0-5]\d|h[0-5]\d|(\.\d\d)?[\pZ]?([ap]\.?m|uhr|uur)\b)`)
	// dayPartPattern matches a whole cell that is a part of a day, or a range of hours.
	dayPartPattern = regexp.MustCompile(`(?i)^([ap]m|morning|afternoon|evening|` +
		`(0?[5-9]|1\d)([.h]?[0-5][05]|h)? ?[-–] ?(0?9|1\d|2[0-4])([.h]?[0-5][05]|h)?)$`)
	// planResultPattern matches the headings of a plan's CSV that are results.
	planResultPattern = regexp.MustCompile(`^(route.*|arrival|wait|departure|pinned|leftout|load.*|start|end|` +
		`(last)?leg(distance|duration)|(distance|cost)unit)$`)
)

// checkUnassignedColumns rejects each column without a role for which findHint returns a hint.
func (t *columnTable) checkUnassignedColumns(findHint func(*column) *columnHint) {
	for _, c := range t.listUnassigned() {
		hint := findHint(c)
		if hint == nil {
			continue
		}
		var remedies []Remedy
		if hint.roles != nil {
			remedies = append(remedies, t.suggestRoles(c, hint.roles...))
		}
		if hint.field != "" {
			remedies = append(remedies, suggest(hint.field))
		}
		advice := "which is not supported: ignore it to plan without it"
		if hint.action != "" {
			advice = "but is not read: " + hint.action + ", or ignore it"
		}
		t.rejectColumn(c, fmt.Sprintf("the column %.40q looks like %s, %s", c.label, hint.meaning, advice), remedies...)
	}
}

func (r *stopsReader) checkConstraintColumns() {
	isPlan := r.isPlan()
	hintByFleetTerm := r.fleet.mapTermsToHints()
	r.checkUnassignedColumns(func(c *column) *columnHint {
		if c.samples == nil || isPlan && planResultPattern.MatchString(c.key) || orderDatePattern.MatchString(c.key) {
			return nil
		}
		words := splitWords(c.heading)
		if hint := findHint([]constraintHeading{pairedStopHeading}, words); hint != nil {
			return hint
		}
		if slices.ContainsFunc(words, harmlessWordPattern.MatchString) {
			if slices.ContainsFunc(words, noteWordPattern.MatchString) && c.hasMostly(isClockRange) {
				return windowHint
			}
			return nil
		}
		hint := cmp.Or(findHint(stopConstraintHeadings, words), findContentHint(c, hintByFleetTerm))
		if hint == pickupHint && len(r.dimensions) > 1 {
			hint = newRoleHint(hint.meaning, append(listDimensionRoles(r.dimensions, pickupRoleName), string(orderTypeRole))...)
		}
		minDistinctCount := 1
		if hint == nil { // One depot or one day for all stops restricts nothing.
			hint, minDistinctCount = findHint([]constraintHeading{depotHeading, dayHeading}, words), 2
		}
		if hint == nil || hint == windowHint || r.countDistinctStopCells(c) >= minDistinctCount {
			return hint
		}
		return nil
	})
}

// isPlan reports whether the table is a drivers' sheet.
func (r *stopsReader) isPlan() bool {
	return findColumn(r.header.cells, "leftout") >= 0 && findColumn(r.header.cells, "route") >= 0
}

var noteWordPattern = regexp.MustCompile(`^(note|comment|remark|instruction)s?$`)

func isClockRange(cell string) bool {
	if !clockTextPattern.MatchString(cell) {
		return false
	}
	_, err := parseTimeRanges(cell)
	return err == nil
}

// findContentHint classifies a column by its cells, whatever its heading is.
func findContentHint(c *column, hintByFleetTerm map[string]*columnHint) *columnHint {
	isPickupWord := func(cell string) bool { return len(cell) > 1 && isPickupOrderType(cell) }
	isUnknownCode := func(cell string) bool { return len(cell) <= 2 && !isOrderType(cell) }
	isDayPart := func(cell string) bool {
		return dayPartPattern.MatchString(cell) || unrestrictedTimePattern.MatchString(cell)
	}
	fleetHint := hintByFleetTerm[foldID(c.samples[0])]
	switch {
	case c.hasMostly(clockTextPattern.MatchString) ||
		c.hasMostly(dayPartPattern.MatchString) && c.hasOnly(isDayPart):
		return windowHint
	case c.hasMostly(isOrderType) && slices.ContainsFunc(c.samples, isPickupWord),
		orderTypeHeadingPattern.MatchString(c.key) && slices.ContainsFunc(c.samples, pickupTextPattern.MatchString),
		codedOrderTypePattern.MatchString(c.key) && c.hasOnly(isUnknownCode):
		return pickupHint
	case c.hasMostly(func(cell string) bool { return hintByFleetTerm[foldID(cell)] == fleetHint }):
		return fleetHint
	}
	return nil
}

var (
	pickupTextPattern = regexp.MustCompile(`(?i)pick[ _-]?up|collect|return|exchange|swap`)
	// codedOrderTypePattern matches the headings under which a short code may mean a pickup.
	codedOrderTypePattern = regexp.MustCompile(`^(order|stop|job|task)type$`)
)

// countDistinctStopCells returns the number of distinct values at the stops, up to 2.
func (r *stopsReader) countDistinctStopCells(c *column) (count int) {
	first := ""
	for node, index := range r.fileIndices {
		switch cell := c.cell(r.rows[index]); {
		case r.isDepotNode[node] || isBlankValue(cell):
		case first == "":
			first, count = cell, 1
		case !strings.EqualFold(cell, first):
			return 2
		}
	}
	return count
}
