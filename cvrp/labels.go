package cvrp

import (
	"slices"
	"unicode/utf8"
)

// Limits on a node's attributes.
const (
	MaxAttributes     = 250
	MaxAttributeBytes = 32_767 // the length of a spreadsheet's cell
)

// Attribute returns a node's value for the element of Spec.AttributeNames at index, or "".
func (p *Problem) Attribute(node, index int) string {
	if p.spec.Attributes == nil || index >= len(p.spec.Attributes[node]) {
		return ""
	}
	return p.spec.Attributes[node][index]
}

// DistanceUnit returns "m", "km" or "mi", or "" if the unit is unknown or there are no distances.
func (p *Problem) DistanceUnit() string {
	switch {
	case !p.HasDistances():
		return ""
	case p.spec.DistanceUnit == "" && p.spec.Metric == GreatCircle && p.spec.Matrix == nil:
		return "m"
	}
	return p.spec.DistanceUnit
}

// CostUnit returns the unit of a plan's cost: the DistanceUnit, "s" or a currency. It is "" if unknown.
func (p *Problem) CostUnit() string {
	switch p.spec.Minimize {
	case Money:
		return p.spec.Currency
	case Duration:
		return "s"
	default:
		return p.DistanceUnit()
	}
}

// checkLabels checks the fields that only describe a problem: its units and attributes.
func (p *Problem) checkLabels(errs *ValidationErrors) {
	spec := &p.spec
	if !slices.Contains([]string{"", "m", "km", "mi"}, spec.DistanceUnit) {
		errs.add(FieldUnits, NoIndex, "the unit of distance must be m, km or mi, not %.40q", spec.DistanceUnit)
	}
	if !isValidText(spec.Currency) {
		errs.add(FieldUnits, NoIndex, "the currency must be UTF-8 of at most %d bytes", MaxTextBytes)
	}
	if len(spec.AttributeNames) > MaxAttributes {
		errs.add(FieldAttributeNames, NoIndex, "%d attributes exceed the limit of %d",
			len(spec.AttributeNames), MaxAttributes)
		return
	}
	for _, name := range spec.AttributeNames {
		if !isValidText(name) {
			errs.add(FieldAttributeNames, NoIndex, "the name %.40q must be UTF-8 of at most %d bytes", name, MaxTextBytes)
		}
	}
	for node, values := range spec.Attributes {
		if len(values) > len(spec.AttributeNames) {
			errs.add(FieldAttributes, node, "%s has %d attributes, but there are %d attribute names",
				p.describeNode(node), len(values), len(spec.AttributeNames))
			continue
		}
		for i, value := range values {
			if len(value) > MaxAttributeBytes || !utf8.ValidString(value) {
				errs.add(FieldAttributes, node, "%s: %.40q must be UTF-8 of at most %d bytes",
					p.describeNode(node), spec.AttributeNames[i], MaxAttributeBytes)
			}
		}
	}
}
