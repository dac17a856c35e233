package format

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

var (
	demandHeadingPattern = regexp.MustCompile(
		`^(?:demand(.*)|(load|quantity|qty|weight|volume|pallets?|parcels|boxes)(?:kg|g|t|lbs?|l|m|m3|cbm)?)$`)
	// loadLikeHeadingPattern matches more headings than demandHeadingPattern, such as "Gross Weight".
	// Such a column is read only if the capacity names it.
	loadLikeHeadingPattern = regexp.MustCompile(
		`weight|volume|quantity|qty|demand|pallet|parcels|boxes|cartons|crates|payload|(kgs?|lbs?|m3|cbm)$`)
	// nonLoadHeadingPattern excludes those that are limits, prices, identifiers or pickups.
	nonLoadHeadingPattern = regexp.MustCompile(
		`max|limit|capacity|price|cost|rate[^s]|pickup|return|(id|no|number|type|code)$`)
)

// addDimension adds the dimension of a column of demands, or of pickups in a file that has no such demands.
func (r *stopsReader) addDimension(name string, c *column) *dimension {
	added := &dimension{name: name, heading: c.parseLoadHeading().withName(name), demand: c}
	if !demandHeadingPattern.MatchString(c.key) && isPickupColumn(c) {
		added.demand, added.pickup = nil, c
	}
	c.role = loadRole
	r.dimensions = append(r.dimensions, added)
	return added
}

func isDemandColumn(c *column) bool { return demandHeadingPattern.MatchString(c.key) }

func isMappedDemand(c *column) bool { return c.isMapped && isDemandColumn(c) }

// findDemandColumns returns the columns without a role that are demands by heading, or else the pickups.
// With prefersMapped, it returns only the mapped demands if there are any.
func (r *stopsReader) findDemandColumns(prefersMapped bool) []*column {
	isPreferred := func(c *column) bool { return prefersMapped && isMappedDemand(c) }
	isMappedKey := map[string]bool{}
	for _, c := range r.findUnassigned(isMappedDemand) {
		isMappedKey[c.key] = true
	}
	return slices.DeleteFunc(r.findUnassigned(isPreferred, isDemandColumn, isPickupColumn), func(c *column) bool {
		return !c.isMapped && (isMappedKey[c.key] || isMappedKey[demandRoleName+c.key]) // A mapped column has its role.
	})
}

// rejectCapacity reports the first error that leaves the dimensions without a capacity each.
func (r *stopsReader) rejectCapacity(c *column, message string, remedies ...Remedy) {
	if r.hasPlaceholderCapacity {
		return
	}
	r.hasPlaceholderCapacity = true
	location := Error{File: r.name, Line: r.header.line, Field: capacityField}
	if r.fleet != nil && r.fleetFile == nil {
		location.Field = vehiclesField
	}
	if c != nil {
		location.Column = c.label
	}
	r.report(withRemedies(location.withMessage("%s", message), remedies...))
}

// findRuleDimensions adds a dimension for each capacity of the rules: by its name, or else in column order.
func (r *stopsReader) findRuleDimensions(rules *pb.Rules) {
	names := rules.GetDimensions()
	for _, name := range names[:min(len(names), cvrp.MaxDimensions+1)] {
		if matches := r.findNamedColumns(name); len(matches) == 1 {
			r.addDimension(name, matches[0])
		} else {
			r.rejectCapacity(nil, fmt.Sprintf("the capacity dimension %.40q must match one column of its own, but it "+
				"matches %d", name, len(matches)), suggest(dimensionsField), r.suggestRoles(nil, demandRoleName+"_"+name))
		}
	}
	if r.dimensions == nil {
		for _, c := range r.findDemandColumns(r.capacityCount == 1) {
			r.addDimension(c.label, c)
			r.hasUnnamedCapacity = true
		}
	} else if r.capacityCount > 0 || r.fleetFile != nil {
		return
	}
	r.checkCapacityCount(rules.GetCapacity())
}

// checkCapacityCount rejects a capacity that does not have a number for each dimension.
func (r *stopsReader) checkCapacityCount(capacity []float64) {
	var example []string
	for _, dimension := range r.dimensions {
		example = append(example, fmt.Sprintf("%.30s=N", normalizeHeading(dimension.name)))
	}
	remedy := suggest(capacityField, strings.Join(example, ","))
	switch lengthErr := checkCapacityLength(capacity, len(r.dimensions)); {
	case r.capacityCount == len(r.dimensions):
	case r.dimensions == nil:
		r.rejectCapacity(nil, "there is a capacity, but no column demand, weight, volume or pallets: choose the column",
			r.suggestRoles(nil, demandRoleName))
	case r.capacityCount == 0:
		first := cmp.Or(r.dimensions[0].demand, r.dimensions[0].pickup)
		r.rejectCapacity(first, fmt.Sprintf("the demand column %.40q has no capacity: give the vehicles' capacity for "+
			"each demand column", first.label), remedy)
	case lengthErr != nil:
		r.rejectCapacity(nil, lengthErr.Error(), remedy)
	default:
		r.rejectCapacity(nil, fmt.Sprintf("the capacity has %d numbers, but there are %d demand columns: "+
			"give one for each", r.capacityCount, len(r.dimensions)), remedy)
	}
}

// addMappedDimensions adds a dimension for each mapped demand that no capacity has selected, and rejects it.
func (r *stopsReader) addMappedDimensions() {
	for _, c := range r.findUnassigned(isMappedDemand) {
		r.addDimension(c.label, c)
		r.rejectCapacity(c, fmt.Sprintf("the demand column %.40q has no capacity: give one", c.label), suggest(capacityField))
	}
}

// findNamedColumns returns the columns without a role that a dimension's name selects.
func (r *stopsReader) findNamedColumns(name string) []*column {
	key := normalizeHeading(name)
	isNamed := func(c *column) bool {
		return c.key == key || c.key != "" && slices.Contains(demandHeadingPattern.FindStringSubmatch(c.key), key)
	}
	return r.findUnassigned(
		func(c *column) bool { return c.isMapped && isNamed(c) },
		func(c *column) bool { return isMappedDemand(c) && c.label == name },
		isNamed,
		func(c *column) bool {
			return isPickupColumn(c) && c.parseLoadHeading().name == parseLoadHeading(name).name
		},
	)
}

// findFleetDimensions matches the fleet's capacity columns to the stops' columns of amounts.
func (r *stopsReader) findFleetDimensions() {
	amountColumns := newCandidateDimensions(r.findUnassigned(func(c *column) bool {
		return !isPickupColumn(c) && (c.samples == nil || c.hasMostly(isAmount)) &&
			(c.isMapped || !nonLoadHeadingPattern.MatchString(c.key))
	}))
	r.fleetFile.findCapacityColumns(func(heading loadHeading) *dimension {
		return r.findCapacityDimension(heading, amountColumns)
	})
}

func newCandidateDimensions(columns []*column) (candidates []*dimension) {
	for _, c := range columns {
		candidates = append(candidates, &dimension{heading: c.parseLoadHeading().withName(c.label), demand: c})
	}
	return candidates
}

// findCapacityDimension returns the dimension that a capacity column of the fleet bounds, which it adds if
// necessary, or nil.
func (r *stopsReader) findCapacityDimension(heading loadHeading, amountColumns []*dimension) *dimension {
	if d := heading.findDimension(r.dimensions); d >= 0 && r.dimensions[d].capacity == nil {
		return r.dimensions[d]
	}
	for _, needsMapping := range []bool{true, false} {
		var columns []*column
		var headings []loadHeading
		for _, candidate := range amountColumns {
			if candidate.demand.role == "" && (candidate.demand.isMapped || !needsMapping) {
				columns, headings = append(columns, candidate.demand), append(headings, candidate.heading)
			}
		}
		if matches := heading.findMatches(headings); len(matches) == 1 {
			return r.addDimension(columns[matches[0]].label, columns[matches[0]])
		}
	}
	if heading.needsName {
		return nil
	}
	columns := r.findDemandColumns(true)
	candidates := newCandidateDimensions(columns)
	i := heading.findDimension(candidates)
	if i < 0 || r.dimensions != nil && (heading.isGeneric() || candidates[i].heading.isGeneric()) {
		return nil
	}
	r.hasUnnamedCapacity = heading.isGeneric()
	return r.addDimension(columns[i].label, columns[i])
}

// findPickupColumns gives each dimension its column of pickups, if there is one.
func (r *stopsReader) findPickupColumns() {
	columns := r.listUnassigned()
	isUnmapped := func(c *column) bool { return !c.isMapped }
	for _, c := range append(slices.DeleteFunc(slices.Clone(columns), isUnmapped), columns...) {
		isMappedPickup := c.isMapped && strings.HasPrefix(c.key, pickupRoleName)
		if c.role != "" || !isMappedPickup && !isPickupColumn(c) {
			continue
		}
		heading := c.parseLoadHeading()
		heading.needsName = heading.name != "" && !loadLikeHeadingPattern.MatchString(c.key)
		d := heading.findDimension(r.dimensions)
		switch {
		case d < 0 && isMappedPickup:
			r.rejectColumn(c, fmt.Sprintf("the pickups in %.40q must belong to one dimension of the demands", c.label),
				r.suggestRoles(c, listDimensionRoles(r.dimensions, pickupRoleName)...))
		case d < 0:
		case r.dimensions[d].pickup == nil:
			c.role, r.dimensions[d].pickup = loadRole, c
		case c.isMapped || !r.dimensions[d].pickup.isMapped:
			r.rejectDuplicate(r.dimensions[d].pickup, c)
		default:
			c.role = ignoredRole
		}
	}
}

// checkDemandColumn rejects an unnamed capacity if an otherwise ignored column could also be the demand.
func (r *stopsReader) checkDemandColumn() error {
	isExplicit := func(d *dimension) bool {
		return d.demand == nil || d.demand.isMapped || strings.HasPrefix(d.demand.key, "demand")
	}
	if !r.hasUnnamedCapacity || slices.ContainsFunc(r.dimensions, isExplicit) {
		return nil
	}
	for _, c := range r.listUnassigned() {
		if !loadLikeHeadingPattern.MatchString(c.key) || nonLoadHeadingPattern.MatchString(c.key) {
			continue
		}
		hasAmount := slices.ContainsFunc(r.rows, func(row record) bool {
			amount, err := parseDecimal(strings.TrimRight(strings.ToLower(c.cell(row)), " kglbst"))
			return err == nil && amount > 0
		})
		if !hasAmount {
			continue
		}
		chosen := r.dimensions[0].demand
		remedy := r.suggestRoles(chosen, demandRoleName)
		remedy.Values = append(remedy.Values, r.suggestRoles(c, demandRoleName).Values...)
		return withRemedies(r.columnErrorf(c, "the columns %.40q and %.40q could each be the load: choose one",
			chosen.heading, c.heading), remedy)
	}
	return nil
}

// readLoads treats an empty cell as 0, but rejects a stop whose demands and pickups are all empty.
func (r *stopsReader) readLoads(node int, row record) (err error) {
	isMissing := !r.isDepotNode[node] && !slices.ContainsFunc(r.dimensions, func(d *dimension) bool {
		return d.demand == nil || d.demand.cell(row) != "" || d.pickup.cell(row) != ""
	})
	amounts := make([]float64, 2*len(r.dimensions))
	demand, pickup := amounts[:len(r.dimensions):len(r.dimensions)], amounts[len(r.dimensions):]
	for d, dimension := range r.dimensions {
		if isMissing || dimension.demand.cell(row) != "" {
			demand[d], err = r.parseCell(row, dimension.demand, r.parser.parse)
			r.report(err)
		}
		if !isPlaceholder(dimension.pickup.cell(row)) {
			pickup[d], err = r.parseCell(row, dimension.pickup, func(cell string) (float64, error) {
				return dimension.parseAmount(&r.parser, dimension.pickup, cell)
			})
			r.report(err)
		}
	}
	err = r.applyOrderType(node, row, demand, pickup)
	r.spec.Demands = append(r.spec.Demands, demand)
	hasPickup := slices.ContainsFunc(pickup, func(amount float64) bool { return amount != 0 })
	setElementIf(hasPickup, &r.spec.Pickups, len(r.fileIndices), node, pickup)
	return err
}

// isPickupByOrderType maps the normalized values of a column of order types to whether they are pickups.
var isPickupByOrderType = map[string]bool{
	"delivery": false, "deliveries": false, "deliver": false, "del": false, "d": false, "drop": false, "dropoff": false,
	"linehaul": false, "outbound": false, "lieferung": false, "levering": false, "livraison": false, "entrega": false,
	"pickup": true, "pickups": true, "pu": true, "p": true, "collection": true, "collect": true, "return": true,
	"returns": true, "backhaul": true, "inbound": true, "abholung": true, "ophalen": true, "retour": true,
	"recogida": true,
}

func isOrderType(cell string) bool {
	_, isKnown := isPickupByOrderType[normalizeHeading(cell)]
	return isKnown
}

func isPickupOrderType(cell string) bool { return isPickupByOrderType[normalizeHeading(cell)] }

// applyOrderType moves the amounts of a pickup order from demand to pickup.
func (r *stopsReader) applyOrderType(node int, row record, demand, pickup []float64) error {
	column := r.byRole[orderTypeRole]
	cell := column.cell(row)
	if isPlaceholder(cell) || r.isDepotNode[node] {
		return nil
	}
	if !isOrderType(cell) {
		return r.cellErrorf(row, column, "%.40q is neither delivery nor pickup: write one of them, "+
			"or give the amounts of a stop that is both in a column pickup", cell)
	}
	if !isPickupOrderType(cell) {
		return nil
	}
	for d := range demand {
		if demand[d] != 0 && pickup[d] != 0 && demand[d] != pickup[d] {
			return r.cellErrorf(row, column, "the order is a pickup, but has two amounts, %g and %g: leave one empty",
				demand[d], pickup[d])
		}
		pickup[d], demand[d] = cmp.Or(pickup[d], demand[d]), 0
	}
	return nil
}
