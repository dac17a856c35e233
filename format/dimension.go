package format

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
)

var (
	kilogramsByUnit = map[string]float64{"g": 0.001, "kg": 1, "t": 1000, "lb": 0.45359237}
	litresByUnit    = map[string]float64{"l": 1, "m3": 1000, "ft3": 28.316846592}
	loadUnitByName  = map[string]string{
		"g": "g", "grams": "g", "kg": "kg", "kgs": "kg", "kilos": "kg", "kilograms": "kg",
		"t": "t", "tonne": "t", "tonnes": "t", "lb": "lb", "lbs": "lb", "pounds": "lb",
		"l": "l", "litres": "l", "liters": "l", "m3": "m3", "cbm": "m3", "ft3": "ft3", "cuft": "ft3",
	}

	// loadFillerPattern matches the words of a heading that don't tell one dimension from another.
	loadFillerPattern = regexp.MustCompile(`^(demand|load|capacity|cap|max|maximum|limit|vehicle|total|order|` +
		`delivery|of|no|number|num|count|spaces?|amount|pickups?|pick|up|returns?|collections?|collect|to)$`)
	pickupHeadingPattern = regexp.MustCompile(`\b(pick ?ups?|returns?|collections?|collect)\b`)
	loadNameBySynonym    = map[string]string{
		"payload": "weight", "wt": "weight", "mass": "weight", "vol": "volume", "cube": "volume", "qty": "quantity",
	}
)

// A loadHeading is the heading of a demand, a pickup or a capacity, reduced to what identifies its dimension.
type loadHeading struct {
	key  string // the whole heading, normalized
	name string // "" for a generic heading, such as demand or capacity
	unit string
	// dimensionKey is the normalized name of the dimension, which a mapped pickup or capacity may state exactly.
	dimensionKey string
	// needsName is set if only a match by name shows that the column is a load.
	needsName bool
}

func parseLoadHeading(heading string) loadHeading {
	words, unit := splitHeadingUnit(heading)
	parsed := loadHeading{key: normalizeHeading(heading), unit: unit}
	for _, word := range words {
		if !loadFillerPattern.MatchString(word) {
			parsed.name += strings.TrimSuffix(cmp.Or(loadNameBySynonym[word], word), "s")
		}
	}
	return parsed
}

func (h loadHeading) withName(dimensionName string) loadHeading {
	h.dimensionKey = normalizeHeading(dimensionName)
	return h
}

func (c *column) parseLoadHeading() loadHeading {
	heading := parseLoadHeading(c.name)
	heading.unit = c.unit
	return heading
}

// findQuantity returns "weight" or "volume" if the name or the unit implies one, and otherwise "".
func (h loadHeading) findQuantity() string {
	switch {
	case kilogramsByUnit[h.unit] != 0 || strings.HasSuffix(h.name, "weight"):
		return "weight"
	case litresByUnit[h.unit] != 0 || strings.HasSuffix(h.name, "volume"):
		return "volume"
	}
	return ""
}

// findMatches returns the indices of the closest targets: by whole heading, else by name, else by quantity.
func (h loadHeading) findMatches(targets []loadHeading) (indices []int) {
	quantity := h.findQuantity()
	for _, isMatch := range []func(loadHeading) bool{
		func(target loadHeading) bool { return target.key == h.key },
		func(target loadHeading) bool {
			key := target.dimensionKey
			return key != "" && (h.key == pickupRoleName+key || h.key == capacityRoleName+key)
		},
		func(target loadHeading) bool { return h.name != "" && target.name == h.name },
		func(target loadHeading) bool {
			return !h.needsName && quantity != "" && target.findQuantity() == quantity
		},
	} {
		for index, target := range targets {
			if isMatch(target) {
				indices = append(indices, index)
			}
		}
		if indices != nil {
			break
		}
	}
	return indices
}

func (h loadHeading) isGeneric() bool { return h.name == "" && h.findQuantity() == "" }

// findDimension returns the index of the one dimension that the heading names, or -1.
// A generic heading matches any other if there is only one dimension.
func (h loadHeading) findDimension(dimensions []*dimension) int {
	targets := make([]loadHeading, len(dimensions))
	for d, dimension := range dimensions {
		targets[d] = dimension.heading
	}
	switch matches := h.findMatches(targets); {
	case len(matches) == 1:
		return matches[0]
	case len(targets) == 1 && !h.needsName && (h.isGeneric() || targets[0].isGeneric()):
		return 0
	}
	return -1
}

// A dimension is one quantity of the load, with its columns, any of which may be nil.
type dimension struct {
	name                     string
	heading                  loadHeading
	demand, pickup, capacity *column
	medianDemand             *float64 // nil until it is needed
}

// The keys of ReadOptions.Columns for loads, each of which may be followed by a dimension's name.
const demandRoleName, pickupRoleName, capacityRoleName = "demand", "pickup", "capacity"

// placeholderCapacity replaces a capacity that has an error.
const placeholderCapacity = 1.0

// formatRole returns the key of ReadOptions.Columns for the dimension's demand, pickup or capacity.
func (d *dimension) formatRole(roleName string) string {
	if normalizeHeading(d.name) == demandRoleName {
		return roleName
	}
	return roleName + "_" + d.name
}

// listDimensionRoles returns the key for each dimension's demand, pickup or capacity, or else the key for any.
func listDimensionRoles(dimensions []*dimension, roleName string) (roles []string) {
	for _, dimension := range dimensions[:min(len(dimensions), cvrp.MaxDimensions)] {
		roles = append(roles, dimension.formatRole(roleName))
	}
	if roles == nil {
		return []string{roleName}
	}
	return roles
}

var amountUnitPattern = regexp.MustCompile(`^(.*\d) ?(\pL+[3³]?)$`)

// parseAmount parses a cell of column, and converts it to the dimension's unit.
// A dimension that has no unit adopts the first that it meets, except for tonnes, which an order's weight rarely is in.
func (d *dimension) parseAmount(parser *numberParser, column *column, cell string) (float64, error) {
	unit := column.unit
	if parts := amountUnitPattern.FindStringSubmatch(cell); parts != nil {
		name := strings.Join(splitWords(parts[2]), "")
		if loadUnitByName[name] != "" {
			cell, unit = parts[1], loadUnitByName[name]
		} else if parseLoadHeading(name).name == d.heading.name {
			cell = parts[1]
		}
	}
	amount, err := parser.parse(cell)
	if d.heading.unit == "" && unit != "t" {
		d.heading.unit = unit
	}
	if err != nil || unit == "" || unit == d.heading.unit {
		return amount, err
	}
	for _, factors := range []map[string]float64{kilogramsByUnit, litresByUnit} {
		if factors[unit] != 0 && factors[d.heading.unit] != 0 {
			const precision = 1e6 // Loads are scaled to integers, so long decimals would overflow.
			return math.Round(amount*factors[unit]/factors[d.heading.unit]*precision) / precision, nil
		}
	}
	return 0, fmt.Errorf("%.40s %s can't be converted to the unit of the stops' %.40q: "+
		"state a unit of the same quantity in both headings, such as weight_kg", cell, unit, d.name)
}

func listDimensionNames(dimensions []*dimension) []string {
	var names []string
	for _, dimension := range dimensions {
		names = append(names, dimension.name)
	}
	return names
}

func isPickupColumn(c *column) bool {
	return c.samples != nil && pickupHeadingPattern.MatchString(strings.Join(splitWords(c.name), " ")) &&
		c.hasMostly(isAmount) && !slices.ContainsFunc(splitWords(c.name), harmlessWordPattern.MatchString)
}

// isAmount reports whether cell is a number, with or without a unit.
func isAmount(cell string) bool { return isDecimal(amountUnitPattern.ReplaceAllString(cell, "$1")) }
