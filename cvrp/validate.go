package cvrp

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

// describeNode formats a node for an error message.
func (p *Problem) describeNode(node int) string {
	switch {
	case node == 0 && p.nodeCount == p.stopCount+1:
		return "the depot"
	case node >= 0 && node < p.nodeCount && p.IsDepot(node):
		return fmt.Sprintf("the depot %.40q", p.ID(node))
	default:
		return fmt.Sprintf("stop %.40q", p.ID(node))
	}
}

func (p *Problem) checkSizes(errs *ValidationErrors) {
	spec := &p.spec
	hasMatrix := spec.Matrix != nil || spec.Durations != nil
	switch {
	case p.nodeCount == 0:
		errs.add(FieldNodes, NoIndex, "there is no depot")
	case p.StopCount() > MaxStops:
		errs.add(FieldNodes, NoIndex, "%d stops exceed the limit of %d", p.StopCount(), MaxStops)
	case hasMatrix && p.nodeCount-1 > MaxMatrixStops:
		errs.add(FieldNodes, NoIndex, "%d stops exceed the limit of %d for a matrix", p.nodeCount-1, MaxMatrixStops)
	case !hasMatrix && spec.Points == nil:
		errs.add(FieldPoint, NoIndex, "there are neither coordinates nor a matrix")
	case !hasMatrix && spec.Locations != nil:
		errs.add(FieldLocation, NoIndex, "the stops have matrix indices, but there is no matrix")
	default:
		p.checkMatrixSize(errs, FieldMatrix, spec.Matrix)
		p.checkMatrixSize(errs, FieldDurations, spec.Durations)
	}
	checkLength := func(field Field, length int, isSet bool) {
		if isSet && length != p.nodeCount {
			errs.add(field, NoIndex, "expected one %s for each of %d nodes, got %d", field, p.nodeCount, length)
		}
	}
	checkLength(FieldPoint, len(spec.Points), spec.Points != nil)
	checkLength(FieldID, len(spec.IDs), spec.IDs != nil)
	checkLength(FieldLocation, len(spec.Locations), spec.Locations != nil)
	checkLength(FieldService, len(spec.Services), spec.Services != nil)
	checkLength(FieldPriority, len(spec.Priorities), spec.Priorities != nil)
	checkLength(FieldWindow, len(spec.Windows), spec.Windows != nil)
	checkLength(FieldPickup, len(spec.Pickups), spec.Pickups != nil)
	checkLength(FieldSkills, len(spec.Skills), spec.Skills != nil)
	checkLength(FieldLock, len(spec.Locks), spec.Locks != nil)
	checkLength(FieldDepot, len(spec.Depots), spec.Depots != nil)
	checkLength(FieldPrize, len(spec.Prizes), spec.Prizes != nil)
	checkLength(FieldAttributes, len(spec.Attributes), spec.Attributes != nil)
	field, index := p.locateCapacity(0)
	if count := p.countDimensions(); count == 0 || count > MaxDimensions {
		errs.add(field, index, "the capacity needs 1 to %d numbers, not %d", MaxDimensions, count)
	} else if spec.Dimensions != nil && len(spec.Dimensions) != count {
		errs.add(field, index, "the capacity has %d numbers and %d names", count, len(spec.Dimensions))
	}
}

func (p *Problem) checkMatrixSize(errs *ValidationErrors, field Field, matrix []float64) {
	size := matrixSize(matrix)
	switch {
	case matrix == nil:
	case p.spec.Locations == nil && len(matrix) != p.nodeCount*p.nodeCount:
		errs.add(field, NoIndex, "the matrix has %d entries, but the depot and %d stops need %d",
			len(matrix), p.nodeCount-1, p.nodeCount*p.nodeCount)
	case size*size != len(matrix) || size > MaxMatrixStops+1:
		errs.add(field, NoIndex, "the matrix must be square, with at most %d rows, but it has %d entries",
			MaxMatrixStops+1, len(matrix))
	default:
		for node, location := range p.spec.Locations {
			if location < 0 || location >= size {
				errs.add(FieldLocation, node, "the index %d is outside the matrix, which has rows 0 to %d", location, size-1)
			}
		}
	}
}

func isValidAmount(value float64) bool { return value >= 0 && value <= MaxMagnitude }

// isValidSetting also excludes values whose reciprocal is out of range.
func isValidSetting(value float64) bool {
	return value == 0 || value >= 1/MaxMagnitude && isValidAmount(value)
}

func isValidText(text string) bool { return len(text) <= MaxTextBytes && utf8.ValidString(text) }

func (p *Problem) checkValues(errs *ValidationErrors) {
	spec := &p.spec
	for _, name := range append([]string{spec.Name}, spec.Dimensions...) {
		if !isValidText(name) {
			errs.add(FieldName, NoIndex, "a name must be UTF-8 of at most %d bytes", MaxTextBytes)
		}
	}
	p.checkIDs(errs)
	p.checkPoints(errs)
	checkMatrix(errs, FieldMatrix, spec.Matrix)
	checkMatrix(errs, FieldDurations, spec.Durations)
	for _, capacity := range spec.Capacity {
		if capacity == 0 || !isValidAmount(capacity) {
			errs.add(FieldCapacity, NoIndex, "the capacity %g must be a number above 0", capacity)
		}
	}
	p.checkAmounts(errs, FieldDemand, spec.Demands)
	p.checkAmounts(errs, FieldPickup, spec.Pickups)
	for node, service := range spec.Services {
		if !isValidAmount(service) {
			errs.add(FieldService, node, "%s: the service time %g must be a number, 0 or more", p.describeNode(node), service)
		}
	}
	p.checkWindows(errs)
	p.checkPrizes(errs)
	p.checkRules(errs)
	p.checkFleet(errs)
	p.checkLabels(errs)
}

func (p *Problem) checkPoints(errs *ValidationErrors) {
	for node, point := range p.spec.Points {
		switch isGeodetic := p.spec.Metric == GreatCircle; {
		case isGeodetic && !(math.Abs(point.Y) <= 90):
			errs.add(FieldPoint, node, "%s: the latitude %g is not from -90 to 90", p.describeNode(node), point.Y)
		case isGeodetic && !(math.Abs(point.X) <= 180):
			errs.add(FieldPoint, node, "%s: the longitude %g is not from -180 to 180", p.describeNode(node), point.X)
		case !isValidAmount(math.Abs(point.X)) || !isValidAmount(math.Abs(point.Y)):
			errs.add(FieldPoint, node, "%s: coordinates (%g, %g) must be numbers within ±%g",
				p.describeNode(node), point.X, point.Y, MaxMagnitude)
		}
	}
}

func checkMatrix(errs *ValidationErrors, field Field, matrix []float64) {
	size := matrixSize(matrix)
	for i, value := range matrix {
		if !isValidAmount(value) && !math.IsInf(value, 1) && i%(size+1) != 0 && len(*errs) < maxErrorCount {
			errs.add(field, i, "the cost %g in row %d, column %d must be a number from 0 to %g",
				value, i/size+1, i%size+1, MaxMagnitude)
		}
	}
}

func (p *Problem) checkRules(errs *ValidationErrors) {
	spec := &p.spec
	checkAmount := func(field Field, value float64) {
		if !isValidSetting(value) {
			errs.add(field, NoIndex, "%s must be a number, 0 or more, not %g",
				strings.ReplaceAll(string(field), "_", " "), value)
		}
	}
	checkAmount(FieldVehicles, float64(spec.Vehicles))
	checkAmount(FieldVehicleCost, spec.VehicleCost)
	checkAmount(FieldMaxDistance, spec.MaxDistance)
	checkAmount(FieldMaxDuration, spec.MaxDuration)
	checkAmount(FieldSpeed, spec.Speed)
	checkAmount(FieldStart, spec.Start)
	switch {
	case spec.Rounding > Dimacs || spec.Metric > Geographic:
		errs.add(FieldRounding, NoIndex, "unknown metric (%d) or rounding (%d)", spec.Metric, spec.Rounding)
	case spec.Minimize != Distance && spec.Minimize != Duration && spec.Minimize != Money:
		errs.add(FieldMinimize, NoIndex, "minimize must be distance, duration or cost, not %.40q", spec.Minimize)
	case spec.Minimize == Money && !p.HasFleet():
		errs.add(FieldMinimize, NoIndex, "minimizing cost %v", needsFleet)
	case spec.Speed > 0 && spec.Durations != nil:
		errs.add(FieldSpeed, NoIndex, "both a speed and a matrix of durations are set: give only one")
	case spec.MaxDuration > 0 && !p.HasDurations():
		errs.add(FieldMaxDuration, NoIndex, "a limit on duration %v", needsDurations)
	case spec.Minimize == Duration && !p.HasDurations():
		errs.add(FieldMinimize, NoIndex, "minimizing duration %v", needsDurations)
	case spec.Start > 0 && !p.HasDurations():
		errs.add(FieldStart, NoIndex, "a start time %v", needsDurations)
	case spec.MaxDistance > 0 && !p.HasDistances():
		errs.add(FieldMaxDistance, NoIndex, "a limit on distance %v", needsDistances)
	case spec.Minimize == Distance && !p.HasDistances():
		errs.add(FieldMinimize, NoIndex, "minimizing distance %v", needsDistances)
	}
}

func (p *Problem) checkIDs(errs *ValidationErrors) {
	seen := make(map[string]bool, len(p.spec.IDs))
	for node, explicitID := range p.spec.IDs {
		id := p.ID(node)
		if !isValidText(id) {
			errs.add(FieldID, node, "%s: an id must be UTF-8 of at most %d bytes", p.describeNode(node), MaxTextBytes)
		} else if seen[id] {
			errs.add(FieldID, node, "%s: a duplicate: an earlier node has the same id", p.describeNode(node))
		}
		seen[id] = node > 0 || explicitID != ""
	}
}

// checkAmounts checks the demands or the pickups. Only a stop with no pickup must state its demand.
func (p *Problem) checkAmounts(errs *ValidationErrors, field Field, table [][]float64) {
	for node, amounts := range table {
		mayBeEmpty := field == FieldPickup || p.IsDepot(node) || p.spec.Pickups != nil && len(p.spec.Pickups[node]) > 0
		if len(amounts) != p.countDimensions() && (len(amounts) > 0 || !mayBeEmpty) {
			errs.add(field, node, "%s: the %s has %d numbers, but the capacity has %d",
				p.describeNode(node), field, len(amounts), p.countDimensions())
			continue
		}
		for _, amount := range amounts {
			if !isValidAmount(amount) {
				errs.add(field, node, "%s: the %s %g must be a number, 0 or more", p.describeNode(node), field, amount)
			} else if amount != 0 && p.IsDepot(node) {
				errs.add(field, node, "%s has a %s of %g; it must be 0", p.describeNode(node), field, amount)
			}
		}
	}
}
