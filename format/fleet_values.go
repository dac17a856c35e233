package format

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// A fleetRow converts the values of one row of a fleet file to the problem's units.
type fleetRow struct {
	*fleetFile
	builder *problemBuilder
	row     record
}

func (r fleetRow) readValues(vehicle *pb.Vehicle) {
	var err error
	for _, field := range []struct {
		role   columnRole
		target **float64
		parse  func(*column, string) (float64, error)
	}{
		{role: maxDurationRole, target: &vehicle.MaxDuration, parse: r.parseDuration},
		{role: maxDistanceRole, target: &vehicle.MaxDistance, parse: r.parseDistance},
		{role: fixedCostRole, target: &vehicle.FixedCost, parse: r.parseCost},
		{role: distanceCostRole, target: &vehicle.CostPerDistance, parse: r.parseCost},
		{role: durationCostRole, target: &vehicle.CostPerSecond, parse: r.parseCost},
	} {
		c := r.byRole[field.role]
		*field.target, err = r.parseOptional(r.row, c, func(cell string) (float64, error) { return field.parse(c, cell) })
		r.report(err)
	}
	vehicle.MaxStops, err = r.parseCount(r.row, r.byRole[maxStopsRole])
	r.report(err)
	r.readCapacity(vehicle)
	r.readShift()
}

// readCapacity takes the capacity for an empty cell from the rules.
func (r fleetRow) readCapacity(vehicle *pb.Vehicle) {
	defaults := r.builder.spec.Capacity
	for d, dimension := range r.dimensions {
		amount, err := r.parseOptional(r.row, dimension.capacity, func(cell string) (float64, error) {
			return r.parseCapacity(d, cell)
		})
		r.report(err)
		switch {
		case amount != nil:
		case d < len(defaults):
			amount = &defaults[d]
		case err == nil && !isUnavailable(vehicle):
			r.report(withRemedies(r.locateCell(r.row, dimension.capacity).withMessage(
				"the vehicle has no capacity for %.40q: fill it in, or give a default capacity", dimension.name),
				suggest(capacityField)))
		}
		vehicle.Capacity = append(vehicle.Capacity, *cmp.Or(amount, new(placeholderCapacity)))
	}
}

// parseCapacity rejects a number such as 1.200 if, as a decimal, it would hold under half of the demands.
func (r fleetRow) parseCapacity(d int, cell string) (float64, error) {
	dimension := r.dimensions[d]
	amount, err := dimension.parseAmount(&r.parser, dimension.capacity, cell)
	ambiguityErr := CheckNumberText(cell)
	if err != nil || ambiguityErr == nil || !isCheckEnabled(r.builder.options, CheckCapacity) {
		return amount, err
	}
	if dimension.medianDemand == nil {
		dimension.medianDemand = new(ComputeMedianLoad(r.builder.spec, d))
	}
	if amount < *dimension.medianDemand {
		return 0, withRemedies(ambiguityErr, suggestSkipping(CheckCapacity))
	}
	return amount, nil
}

func (r fleetRow) readShift() {
	timeline := &r.builder.timeline
	ranges, rangesErr := timeline.addCell(r.columnTable, r.row, r.byRole[shiftRole], true)
	start, startErr := timeline.addTime(r.columnTable, r.row, r.byRole[shiftStartRole])
	end, endErr := timeline.addTime(r.columnTable, r.row, r.byRole[shiftEndRole])
	if start != nil || end != nil || ranges == nil {
		ranges = append(ranges[:len(ranges):len(ranges)], timeRange{start: start, end: end})
	}
	if len(ranges) > 1 {
		r.report(r.errorf(r.row.line, "the vehicle has several shifts: give each a row of its own"))
	}
	r.shifts = append(r.shifts, ranges[0])
	r.report(errors.Join(rangesErr, startErr, endErr))
}

func (r fleetRow) parseDuration(c *column, cell string) (float64, error) {
	if !isDecimal(cell) {
		return ParseClock(strings.ToLower(cell))
	}
	value, err := r.parser.parse(cell)
	if secondsByUnit[c.unit] != 0 || c.unit == "m" {
		return value * cmp.Or(secondsByUnit[c.unit], 60), err
	}
	isAbstract := r.builder.findTimeScale() == abstractTime || !isCheckEnabled(r.builder.options, CheckUnits)
	if err == nil && value > 0 && value <= maxMinutesOrHHMM && !isAbstract {
		err = fmt.Errorf("%.40q could be hours, minutes or seconds: write it as %[1]sh, %[1]smin or %[1]ss, "+
			"or end the heading with its unit", cell)
	}
	return value, err
}

func (r fleetRow) parseDistance(c *column, cell string) (float64, error) {
	unit := c.unit
	if parts := amountUnitPattern.FindStringSubmatch(cell); parts != nil {
		if name := unitByName[strings.ToLower(parts[2])]; metresByUnit[name] != 0 {
			cell, unit = parts[1], name
		}
	}
	value, err := r.parser.parse(cell)
	if err != nil {
		return 0, err
	}
	if metresByUnit[unit] != 0 {
		factor, err := r.builder.convertDistanceUnit(unit)
		return value * factor, err
	}
	if r.builder.findMetresPerUnit() == 1 && value > 0 && value <= maxKilometreEntry*2 &&
		isCheckEnabled(r.builder.options, CheckUnits) {
		return 0, fmt.Errorf("%.40q would be read as metres: write it as %[1]skm, %[1]smi or %[1]sm, "+
			"or end the heading with its unit", cell)
	}
	return value, nil
}

var ratePattern = regexp.MustCompile(`(?i)^(.*?) ?(?:/|\bper )(\pL+)$`)

// parseCost returns a fixed cost, a cost for each of the problem's units of distance, or one for each second.
func (r fleetRow) parseCost(c *column, cell string) (float64, error) {
	unit, amountText := c.unit, cell
	if parts := ratePattern.FindStringSubmatch(cell); parts != nil {
		amountText, unit = parts[1], cmp.Or(unitByName[strings.ToLower(parts[2])], strings.ToLower(parts[2]))
	}
	amount, err := r.builder.currency.parse(&r.parser, amountText)
	switch {
	case err != nil || amount == 0:
		return 0, err
	case c.role == fixedCostRole && (amountText == cell || fixedCostPattern.MatchString(unit)),
		c.role == distanceCostRole && unit == "":
		return amount, nil
	case c.role == durationCostRole && secondsByUnit[unit] != 0:
		return amount / secondsByUnit[unit], nil
	case c.role == distanceCostRole && metresByUnit[unit] != 0:
		factor, err := r.builder.convertDistanceUnit(unit)
		return amount / factor, err
	}
	return 0, fmt.Errorf("%.40q is a rate in another unit than the column's", cell)
}
