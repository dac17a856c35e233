package format

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/activeroute/activeroute/cvrp"
)

const (
	// maxZeroGapDegrees lets a coordinate be exactly 0 in a problem that is near the equator or the prime meridian.
	maxZeroGapDegrees = 1
	// A node counts as transposed if it is over minOutlierMetres from the median point, and would be
	// within maxNeighborMetres (a day's drive) with its coordinates swapped.
	minOutlierMetres, maxNeighborMetres = 1_000_000, 200_000
	// No two points in a square with a side of maxCompactSpanDegrees are minOutlierMetres apart.
	maxCompactSpanDegrees = 6
	// maxDegreeSpan is the largest span of a delivery region, in degrees.
	// A limit over minUnusedLimitRatio times the span can never be binding.
	maxDegreeSpan, minUnusedLimitRatio = 10, 100
)

const positionAdvice = "; correct it, or skip this check"

// checkPositions rejects a latitude or longitude that is inconsistent with those of the other nodes.
func (b *problemBuilder) checkPositions(problem *cvrp.Problem) error {
	points, metric := problem.Points()
	if metric != cvrp.GreatCircle {
		return nil
	}
	var longitudes, latitudes []float64
	minMagnitude := cvrp.Point{X: math.Inf(1), Y: math.Inf(1)} // over the nodes with both coordinates non-zero
	for _, point := range points {
		if point.X != 0 && point.Y != 0 {
			longitudes = append(longitudes, point.X)
			latitudes = append(latitudes, point.Y)
			minMagnitude = cvrp.Point{X: min(minMagnitude.X, math.Abs(point.X)), Y: min(minMagnitude.Y, math.Abs(point.Y))}
		}
	}
	_, span := cvrp.Bounds(points)
	if longitudes == nil || len(longitudes) == len(points) && span <= maxCompactSpanDegrees {
		return nil
	}
	center := cvrp.Point{X: computeMedian(longitudes), Y: computeMedian(latitudes)}
	var errs []error
	for node, point := range points {
		var cause string
		switch {
		case point.X == 0 && minMagnitude.X > maxZeroGapDegrees || point.Y == 0 && minMagnitude.Y > maxZeroGapDegrees:
			cause = "a 0 is usually a failed geocode or a missing field"
		case cvrp.GreatCircleDistance(point, center) > minOutlierMetres &&
			cvrp.GreatCircleDistance(cvrp.Point{X: point.Y, Y: point.X}, center) < maxNeighborMetres:
			cause = "lat and lng appear to be swapped"
		default:
			continue
		}
		message := fmt.Sprintf("%.40q is at lat %g, lng %g, %.0f km from the others: %s"+positionAdvice,
			problem.ID(node), point.Y, point.X, cvrp.GreatCircleDistance(point, center)/1000, cause)
		errs = append(errs, withRemedies(b.newNodeError(cvrp.FieldPoint, node, message), suggestSkipping(CheckPositions)))
	}
	return errors.Join(errs...)
}

// checkPlanarPoints rejects x and y in the range of degrees, if the rules or the precision also suggest degrees.
func (b *problemBuilder) checkPlanarPoints(problem *cvrp.Problem) error {
	points, metric := problem.Points()
	if points == nil || metric != cvrp.Euclidean || b.spec.Matrix != nil || b.options.GetCoordinates() != "" {
		return nil
	}
	corner, span := cvrp.Bounds(points)
	offset := max(math.Abs(corner.X), math.Abs(corner.Y))
	// The offset distinguishes a geographic region from synthetic ranges such as the unit square.
	if span == 0 || span > maxDegreeSpan || offset <= span || !areDegreesInRange(points) || !hasDecimals(points, 1) {
		return nil
	}
	hasRuleInMetres := b.options.GetMaxDistanceInMetres() || b.options.GetSpeedInMetres()
	hasRuleOutOfScale := b.findMaxDistance() > minUnusedLimitRatio*span || b.speedRule > span
	// A geocoder writes at least four decimals. Formats other than CSV declare their points as planar.
	isGeocoded := b.isCSV && offset > 10*span && hasDecimals(points, 4)
	if !hasRuleInMetres && !hasRuleOutOfScale && !isGeocoded {
		return nil
	}
	message := fmt.Sprintf("x and y look like degrees, as (%g, %g), and would be read as planar: "+
		"state whether they are latitude and longitude, and in which order", points[0].X, points[0].Y)
	return withRemedies(b.newFieldError(cvrp.FieldPoint, message),
		suggest(coordinatesField, latitudeFirst, longitudeFirst, planarCoordinates))
}

func areDegreesInRange(points []cvrp.Point) bool {
	var extent cvrp.Point
	for _, point := range points {
		extent = cvrp.Point{X: max(extent.X, math.Abs(point.X)), Y: max(extent.Y, math.Abs(point.Y))}
	}
	return min(extent.X, extent.Y) <= 90 && max(extent.X, extent.Y) <= 180
}

// hasDecimals reports whether some coordinate needs at least count decimal places.
func hasDecimals(points []cvrp.Point, count int) bool {
	needsDecimals := func(value float64) bool { return math.Abs(math.Remainder(value*math.Pow10(count-1), 1)) > 1e-6 }
	return slices.ContainsFunc(points, func(point cvrp.Point) bool {
		return needsDecimals(point.X) || needsDecimals(point.Y)
	})
}

// computeMedian returns the upper median of values, which must not be empty. It sorts values in place.
func computeMedian(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
