package format

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The roles of a CSV of vehicles.
const (
	countRole        columnRole = "count"
	availableRole    columnRole = "available"
	startRole        columnRole = "start"
	endRole          columnRole = "end"
	shiftRole        columnRole = "shift"
	shiftStartRole   columnRole = "shift_start"
	shiftEndRole     columnRole = "shift_end"
	maxDurationRole  columnRole = "max_duration"
	maxDistanceRole  columnRole = "max_distance"
	maxStopsRole     columnRole = "max_stops"
	fixedCostRole    columnRole = "fixed_cost"
	distanceCostRole columnRole = "cost_per_km"
	durationCostRole columnRole = "cost_per_hour"

	// fleetOptionPrefix marks a role or a heading as the fleet's.
	fleetOptionPrefix = "fleet."

	depotNoun   = `(?:depot|location|loc|point|site|warehouse|hub|base|node|stop)`
	shiftNoun   = `(?:shift|work|working|duty|driver|vehicle|route|available|availability|time|window|tw|hours|day)`
	maxWord     = `(?:max|maximum)`
	perRouteKey = `(?:per(?:route|day|shift|trip|tour))?`
)

var (
	fleetRoles = []string{
		"id", "count", "available", capacityRoleName, "start", "end", "shift", "shift_start", "shift_end", "max_duration",
		"max_distance", "max_stops", "fixed_cost", "cost_per_km", "cost_per_mile", "cost_per_distance", "cost_per_hour",
		"skills",
	}
	// fleetIDKeys are the normalized headings of a vehicle's name, in order of precedence.
	fleetIDKeys = []string{
		"id", "vehicleid", "vehicle", "vehiclename", "name", "vehicleno", "vehiclenumber", "truckid", "truck", "vanid", "van",
		"unit", "unitid", "unitno", "fleetno", "plate", "licenseplate", "licenceplate", "numberplate", "registration", "reg",
		"label", "driver", "drivername", "vehicletype", "type",
	}
	fleetHeadings = []rolePattern{
		newRolePattern(countRole, `(vehicle|truck|van)?count|(number|no|num|n)(of)?(vehicles|trucks|vans|available)|`+
			`vehicles|(units|vehicles|qty|quantity)available|fleetsize`),
		newRolePattern(availableRole, `(is)?(available|active|enabled|inservice)(today)?`),
		newRolePattern(startRole, `(start|starts|starting|origin|from|home)(at|`+depotNoun+`)?(id|name)?|`+
			`(home|start)?(depot|warehouse|hub|base|dc)(start)?(id|name|code)?`),
		newRolePattern(endRole, `(end|ends|ending|finish|destination|to|return)(at|to|`+depotNoun+`)?(id|name)?|depotend`),
		newRolePattern(shiftRole,
			`(shift|work|working|operating|duty)(hours|times?|window)|shift|timewindow|hours|availability`),
		newRolePattern(shiftStartRole,
			`(`+shiftNoun+`*(start|begin|from|early)|earliest(start|departure)?|departure)(time|at)?`),
		newRolePattern(shiftEndRole,
			`(`+shiftNoun+`*(end|finish|to|until|late)|latest(end|return|finish)?|return|backby)(time|at|by)?`),
		newRolePattern(maxDurationRole,
			`(`+maxWord+`(route|shift|work|working|duty|tour|total|daily)?(duration|time|hours|minutes)|`+
				maxWord+`(shift|work|working)(length)?|(route|shift)(duration|length)|(duration|time)(limit|max))`+perRouteKey),
		newRolePattern(maxDistanceRole, `(`+maxWord+`(route|travel|total|daily)?(distance|dist|range|mileage|km|kms|miles)|`+
			`(distance|km|mileage)(limit|max)|range)`+perRouteKey),
		newRolePattern(maxStopsRole,
			`(`+maxWord+`(number|no|num)?(of)?(stops|orders|tasks|jobs|visits|drops|deliveries|customers)|`+
				`(stops?|orders?)(limit|max)|`+maxWord+`(stop|order)count)`+perRouteKey),
		newRolePattern(skillsRole, `(vehicle|driver)?(skills?|capabilities|features|equipment|tags)`),
	}

	moneyWordPattern  = regexp.MustCompile(`^(costs?|rate|price|charge|fee|wage|\p{Sc}|` + currencyCodes + `)$`)
	costFillerPattern = regexp.MustCompile(`^(per|in|vehicle|variable|running|operating|driver|labou?r|travel|unit|of)$`)
	fixedCostPattern  = regexp.MustCompile(`^(fixed|day|daily|route|trip|tour|shift|use|dispatch|activation|base)+$`)
)

// findCostRole returns the role of a column of money, or "". It sets the unit of a rate.
func findCostRole(c *column) columnRole {
	words := splitWords(c.name)
	if !slices.ContainsFunc(words, moneyWordPattern.MatchString) && !slices.Contains(words, "per") {
		return ""
	}
	basis := strings.Join(slices.DeleteFunc(words, func(word string) bool {
		return moneyWordPattern.MatchString(word) || costFillerPattern.MatchString(word)
	}), "")
	unit := cmp.Or(map[string]string{"hourly": "h", "mileage": "mi"}[basis],
		unitByName[strings.TrimPrefix(strings.TrimPrefix(basis, "distance"), "time")])
	switch {
	case fixedCostPattern.MatchString(basis):
		return fixedCostRole
	case metresByUnit[unit] != 0 || basis == "distance":
		c.unit = unit
		return distanceCostRole
	case secondsByUnit[unit] != 0:
		c.unit = unit
		return durationCostRole
	}
	return ""
}

// joinedCostPattern separates the words of a heading such as COSTPERKM.
var joinedCostPattern = regexp.MustCompile(`^(fixed)?(cost)(per)?(.*)$`)

func findFleetRole(c *column) columnRole {
	if len(splitWords(c.name)) == 1 && joinedCostPattern.MatchString(c.key) {
		c.name = joinedCostPattern.ReplaceAllString(c.key, "$1 $2 $3 $4")
	}
	words, _ := splitHeadingUnit(c.name)
	role := cmp.Or(matchRole(fleetHeadings, c.key), matchRole(fleetHeadings, strings.Join(words, "")), findCostRole(c))
	isRange := func(cell string) bool { return strings.ContainsAny(cell, "-–") || isClockRange(cell) }
	switch isClock := c.hasMostly(clockTextPattern.MatchString); {
	case c.isMapped:
	case role == startRole && isClock:
		return shiftStartRole
	case role == endRole && isClock:
		return shiftEndRole
	case role == shiftRole && !c.hasMostly(isRange):
		return "" // It may be a shift's name, or its length.
	}
	return role
}

var (
	capacityHeadingPattern = regexp.MustCompile(`capacity|^cap|cap$|^(max|maximum)?load`)
	// vehicleDetailPattern matches the words of headings that describe a vehicle, and that no stop can depend on.
	vehicleDetailPattern = regexp.MustCompile(`^(make|model|year|colou?r|vin|plate|registration|name|id|code|type|fuel|` +
		`tank|engine|odometer|mileage|owner|insurance|inspection|mot|lease|purchase|kerb|curb|tare|empty|gvw|gvwr|height|` +
		`width|length|seats|axles|age|mpg|consumption|co|emissions?|class|imei|nr)$`)
	fleetConstraintHeadings = []constraintHeading{
		newConstraintHeading(`breaks?|lunch|rest|pause`, &columnHint{meaning: "a break"}),
		newConstraintHeading(`reloads?|reloading|trips|tours`, &columnHint{meaning: "several trips"}),
		newConstraintHeading(`speed|profile|kmh|kph|mph`, &columnHint{meaning: "a speed for each vehicle"}),
		newConstraintHeading(`zones?|territory|territories|areas?|regions?|allowed|forbidden|restrictions?`, &columnHint{
			meaning: "a restriction", action: "list it as skills, here and in the stops", roles: []string{"skills"},
		}),
		newConstraintHeading(`lat|latitude|lng|lon|longitude|x|y|(start|end|home|depot) address`, &columnHint{
			meaning: "a position", action: "add a row for it to the stops and give that row's id as the start or the end",
		}),
		newConstraintHeading(`costs?|rate|wage|overtime|tolls?`,
			newRoleHint("a cost", "fixed_cost", "cost_per_km", "cost_per_hour")),
		newConstraintHeading(`(loading|load|unloading|service|setup) (time|duration)|compartments?|battery|charging|driving`,
			&columnHint{meaning: "a further limit"}),
	}
	// fleetLimitHeading follows the capacity columns, which it would match too.
	fleetLimitHeading = newConstraintHeading(
		`max|maximum|min|minimum|limit|shift|start|end|return|depot|hours|days|skills?`, limitHint)
	serialNumberPattern = regexp.MustCompile(`^(row|index|)$|.(no|number)$`)
)

var limitHint = &columnHint{meaning: "a limit, a count or a cost", action: "assign it a role", field: columnsField}

// isQuantity reports whether cell is a number, with or without a currency.
func isQuantity(cell string) bool {
	parts := moneyPattern.FindStringSubmatch(cell)
	return parts != nil && isDecimal(parts[2])
}

func (f *fleetFile) findColumns() {
	f.assignRoles(findFleetRole)
	var id *column
	for _, key := range fleetIDKeys {
		c := f.findByKey(key)
		if c != nil && (c.isMapped || c.key == "id" || f.countDistinctCells(c) == len(f.rows)) {
			id = c
			break
		}
		id = cmp.Or(id, c)
	}
	if id != nil {
		id.role, f.byRole[idRole] = idRole, id
	}
}

// findCapacityColumns gives each column of capacities the dimension that findDimension returns.
func (f *fleetFile) findCapacityColumns(findDimension func(loadHeading) *dimension) {
	columns := f.findUnassigned(func(c *column) bool {
		words := splitWords(c.name)
		return c.isMapped || c.hasMostly(isAmount) && findHint(fleetConstraintHeadings, words) == nil &&
			!slices.ContainsFunc(words, harmlessWordPattern.MatchString) &&
			!slices.ContainsFunc(words, vehicleDetailPattern.MatchString)
	})
	for _, c := range columns {
		heading := c.parseLoadHeading()
		isCapacity := capacityHeadingPattern.MatchString(c.key) || loadLikeHeadingPattern.MatchString(c.key)
		isCountLike := c.key == "qty" || c.key == "quantity"
		if !isCapacity && heading.name == "" || isCountLike && !c.isMapped && f.byRole[countRole] == nil && len(columns) > 1 {
			continue
		}
		if heading.unit == "" && len(f.rows) > 0 {
			heading.unit = loadUnitByName[strings.ToLower(amountUnitPattern.ReplaceAllString(c.cell(f.rows[0]), "$2"))]
		}
		heading.needsName = !isCapacity
		if dimension := findDimension(heading); dimension != nil {
			c.role, dimension.capacity = loadRole, c
		} else if isCapacity {
			f.rejectColumn(c, fmt.Sprintf("the capacity %.40q must match one demand column of the stops: give both the same "+
				"heading, assign them the same dimension, or ignore it", c.label),
				suggest(columnsField, cmp.Or(heading.name, heading.findQuantity(), demandRoleName)+"="))
		}
	}
	f.checkMappedRoles(fleetRoles)
}

// checkTable checks the sheet and the columns that are not read. It accepts a nil f.
func (f *fleetFile) checkTable() {
	if f == nil {
		return
	}
	f.checkSheet()
	f.checkUnassignedColumns(func(c *column) *columnHint {
		words := splitWords(c.heading)
		switch hint := findHint(fleetConstraintHeadings, words); {
		case c.key == "status" && f.countDistinctCells(c) > 1:
			return &columnHint{meaning: "availability", action: "write yes or no in a column available"}
		case slices.Contains(words, "return") && c.hasOnly(func(cell string) bool { return containsFold(trueWords, cell) }):
			if slices.ContainsFunc(f.rows, func(row record) bool { return containsFold(falseWords, c.cell(row)) }) {
				return &columnHint{meaning: "open routes", action: "write none in the column end"}
			}
			return nil
		case c.samples == nil:
			return nil
		case slices.Contains(words, "address"):
			return hint
		case slices.ContainsFunc(words, harmlessWordPattern.MatchString) || strings.HasPrefix(c.key, "costcent"):
			return nil
		case hint != nil:
			return hint
		case c.key == "qty" || c.key == "quantity":
			return newRoleHint("a count or a capacity", "count", "capacity_quantity")
		case capacityHeadingPattern.MatchString(c.key) && !slices.ContainsFunc(words, vehicleDetailPattern.MatchString):
			return &columnHint{meaning: "a capacity", action: "write its cells as numbers"}
		case c.hasMostly(clockTextPattern.MatchString):
			return newRoleHint("times", "shift", "shift_start", "shift_end")
		case slices.ContainsFunc(words, vehicleDetailPattern.MatchString) || serialNumberPattern.MatchString(c.key):
			return nil
		case c.hasMostly(isQuantity):
			return limitHint
		}
		return findHint([]constraintHeading{fleetLimitHeading}, words)
	})
}

// mapTermsToHints returns the hint for a column of stops that holds a folded name or skill of the fleet.
func (f *fleetInput) mapTermsToHints() map[string]*columnHint {
	if f == nil {
		return nil
	}
	hints := map[string]*columnHint{}
	skillHint, nameHint := newRoleHint("skills", "skills"), newRoleHint("a vehicle", "vehicle")
	for _, vehicle := range f.vehicles {
		for _, skill := range vehicle.GetSkills() {
			for _, term := range append(strings.Fields(skill), skill) {
				hints[foldID(term)] = skillHint
			}
		}
		hints[foldID(vehicle.GetId())] = nameHint
	}
	for term := range hints {
		if len(term) < 2 || isDecimal(term) {
			delete(hints, term)
		}
	}
	return hints
}
