package format

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
)

var (
	metresByUnit  = map[string]float64{"m": 1, "km": 1000, "mi": 1609.344}
	secondsByUnit = map[string]float64{"s": 1, "min": 60, "h": 3600}

	unitByName = map[string]string{
		"m": "m", "metre": "m", "metres": "m", "meter": "m", "meters": "m",
		"km": "km", "kms": "km", "kilometre": "km", "kilometres": "km", "kilometer": "km", "kilometers": "km",
		"mi": "mi", "mile": "mi", "miles": "mi",
		"s": "s", "sec": "s", "secs": "s", "second": "s", "seconds": "s",
		"min": "min", "mins": "min", "minute": "min", "minutes": "min",
		"h": "h", "hr": "h", "hrs": "h", "hour": "h", "hours": "h",
	}
	// captionUnitPattern matches a unit only in the usual positions of a caption, so not the MI in "Detroit, MI".
	captionUnitPattern = regexp.MustCompile(
		`^(\pL+)$|[(\[](\pL+)[)\]]|(?:^|[ _(\[])(?:in|distances?|durations?|times?|units?)[ _:]+(\pL+)[)\]]?$`)
)

// findCaptionUnit returns the unit that a title or a corner cell states, as "Distances (km)" does, or "".
func findCaptionUnit(caption string) string {
	for _, match := range captionUnitPattern.FindAllStringSubmatch(strings.ToLower(caption), -1) {
		if unit := unitByName[cmp.Or(match[1:]...)]; unit != "" {
			return unit
		}
	}
	return ""
}

// scaleMatrix returns matrix times factor. It never modifies matrix, which may belong to a request message.
func scaleMatrix(matrix []float64, factor float64) []float64 {
	if factor == 1 || matrix == nil {
		return matrix
	}
	scaled := make([]float64, len(matrix))
	for i, value := range matrix {
		scaled[i] = value * factor
	}
	return scaled
}

// applyCoordinates reinterprets x and y as degrees if ReadOptions.Coordinates is lat-lng or lng-lat.
func (b *problemBuilder) applyCoordinates() {
	coordinates := b.options.GetCoordinates()
	areDegrees := coordinates == longitudeFirst || coordinates == latitudeFirst
	if !areDegrees || b.spec.Points == nil || b.spec.Metric != cvrp.Euclidean {
		return
	}
	b.spec.Metric = cvrp.GreatCircle
	if coordinates == latitudeFirst {
		for node, point := range b.spec.Points {
			b.spec.Points[node] = cvrp.Point{X: point.Y, Y: point.X}
		}
	}
}

// applyUnits converts the distance matrix and the rules to a common unit, and the durations to seconds.
func (b *problemBuilder) applyUnits() error {
	spec, options := &b.spec, b.options
	b.durationMetadata.unit = cmp.Or(options.GetDurationMatrixUnit(), b.durationMetadata.unit)
	spec.Durations = scaleMatrix(spec.Durations, cmp.Or(secondsByUnit[b.durationMetadata.unit], 1))
	if spec.Matrix == nil {
		return nil
	}
	b.distanceMetadata.unit = cmp.Or(options.GetMatrixUnit(), b.distanceMetadata.unit)
	if b.distanceMetadata.unit == "s" && (options.GetMaxDistanceInMetres() || options.GetSpeedInMetres()) {
		return withRemedies(b.newFieldError(cvrp.FieldMatrix, "EDGE_WEIGHT_UNIT_OF_MEASUREMENT says that the matrix is in "+
			"seconds, so a limit or a speed can't have a unit of distance: limit the duration"), suggest(maxDurationField))
	}
	b.metresPerUnit = cmp.Or(metresByUnit[b.distanceMetadata.unit], 1)
	if b.distanceMetadata.isServiceTable || spec.Metric == cvrp.GreatCircle && !b.distanceMetadata.skipsUnitConversion {
		spec.Matrix = scaleMatrix(spec.Matrix, b.metresPerUnit)
		b.metresPerUnit = 1
	}
	if options.GetMaxDistanceInMetres() {
		spec.MaxDistance /= b.metresPerUnit
	}
	if options.GetSpeedInMetres() {
		spec.Speed /= b.metresPerUnit
	}
	return nil
}

// findMetresPerUnit returns the length of the problem's unit of distance, or 0 if nothing states it.
// It must follow applyUnits.
func (b *problemBuilder) findMetresPerUnit() float64 {
	spec, metadata := &b.spec, b.distanceMetadata
	switch {
	case spec.Matrix != nil && (metresByUnit[metadata.unit] != 0 || metadata.isServiceTable):
		return b.metresPerUnit
	case spec.Metric == cvrp.GreatCircle:
		return 1
	case spec.Matrix != nil:
		return 0
	case spec.Metric == cvrp.Geographic:
		return metresByUnit["km"]
	case b.options.GetSpeedInMetres() || b.options.GetMaxDistanceInMetres():
		return 1
	}
	return 0
}

// convertDistanceUnit returns the length of a key of metresByUnit in the problem's unit of distance.
func (b *problemBuilder) convertDistanceUnit(unit string) (float64, error) {
	b.usesDistanceUnit = true
	switch metres := b.findMetresPerUnit(); {
	case metres != 0:
		return metresByUnit[unit] / metres, nil
	case b.spec.Matrix != nil:
		return 0, withRemedies(fmt.Errorf("the value is in %s, but the matrix's unit is unknown", unit),
			suggest(matrixUnitField, "m", "km", "mi"))
	case b.spec.Points == nil:
		return 0, withRemedies(errors.New("there are no distances: give coordinates or a matrix"), suggest(matrixField))
	}
	return 0, fmt.Errorf("the value is in %s, but the unit of x and y is unknown: state it in that unit, "+
		"under a heading such as Cost per distance or Max distance", unit)
}
