package format

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/activeroute/activeroute/cvrp"
)

const (
	// arcsPerNode is the sample size per row. It keeps the checks linear in nodeCount, and covers every row and column.
	arcsPerNode = 16
	// minArcMetres excludes arcs whose length is mostly geocoding error.
	minArcMetres = 200
	// A road distance is at least the great-circle distance. These tolerances allow for stops that are off the road.
	minRoadRatio, roadToleranceMetres = 0.5, 1000
	// maxRoadSpeed is 250 km/h, in metres per second. Walking times in minutes, read as seconds, imply 300 km/h.
	maxRoadSpeed = 70
	// maxKilometreEntry is the largest plausible entry of a road matrix in kilometres or miles.
	maxKilometreEntry = 1000
)

// An arcSample pairs a matrix entry with the great-circle distance between its nodes.
type arcSample struct {
	from, to      int
	entry, metres float64
}

// sampleArcs returns a sample of the finite entries of matrix, or nil if the metric is not GreatCircle.
func (b *problemBuilder) sampleArcs(problem *cvrp.Problem, matrix []float64) []arcSample {
	points, metric := problem.Points()
	if metric != cvrp.GreatCircle || matrix == nil {
		return nil
	}
	nodeCount := problem.NodeCount()
	samples := make([]arcSample, 0, (arcsPerNode+1)*nodeCount)
	for from := range nodeCount {
		for offset := 1; offset < nodeCount; offset += 1 + nodeCount/(arcsPerNode+1) {
			to := (from + offset) % nodeCount
			sample := arcSample{from: from, to: to, entry: matrix[from*nodeCount+to]}
			sample.metres = cvrp.GreatCircleDistance(points[from], points[to])
			sharesRow := b.matrixIndices != nil && b.matrixIndices[from] == b.matrixIndices[to]
			isAcceptedZero := sample.entry == 0 && !isCheckEnabled(b.options, CheckMatrix) // It is 0 in any unit.
			if sample.metres >= minArcMetres && !math.IsInf(sample.entry, 1) && !sharesRow && !isAcceptedZero {
				samples = append(samples, sample)
			}
		}
	}
	return samples
}

// findMedianSample returns the sample with the median ratio of entry to metres. samples must not be empty.
func findMedianSample(samples []arcSample) arcSample {
	slices.SortFunc(samples, func(a, b arcSample) int { return cmp.Compare(a.entry/a.metres, b.entry/b.metres) })
	return samples[len(samples)/2]
}

func (s arcSample) describe(problem *cvrp.Problem) string {
	return fmt.Sprintf("the entry from %.40q to %.40q is %g, and they are %.0f m apart in a straight line",
		problem.ID(s.from), problem.ID(s.to), s.entry, s.metres)
}

// newMatrixError returns an error located at the matrix's file, or at field if the matrix has no separate file.
func (b *problemBuilder) newMatrixError(field cvrp.Field, format string, arguments ...any) error {
	metadata := b.distanceMetadata
	if field == cvrp.FieldDurations {
		metadata = b.durationMetadata
	}
	if metadata.fileName == "" {
		return b.newFieldError(field, fmt.Sprintf(format, arguments...))
	}
	return metadata.errorf(format, arguments...)
}

// checkZeroMatrices rejects an all-zero matrix if the nodes' coordinates differ.
func (b *problemBuilder) checkZeroMatrices(problem *cvrp.Problem) error {
	spec := problem.Spec()
	if spec.Points == nil || b.matrixIndices != nil && slices.Min(b.matrixIndices) == slices.Max(b.matrixIndices) {
		return nil
	}
	differsFromDepot := func(point cvrp.Point) bool {
		if spec.Metric == cvrp.GreatCircle {
			return cvrp.GreatCircleDistance(point, spec.Points[0]) >= minArcMetres
		}
		return point != spec.Points[0]
	}
	isZero := func(matrix []float64) bool {
		return matrix != nil && !slices.ContainsFunc(matrix, func(entry float64) bool { return entry != 0 })
	}
	const message = "every entry of the matrix is 0, and the stops' coordinates differ: correct it, or skip this check"
	switch {
	case !slices.ContainsFunc(spec.Points, differsFromDepot):
	case isZero(spec.Matrix):
		return withRemedies(b.newMatrixError(cvrp.FieldMatrix, message), suggestSkipping(CheckMatrix))
	case isZero(spec.Durations):
		return withRemedies(b.newMatrixError(cvrp.FieldDurations, message), suggestSkipping(CheckMatrix))
	}
	return nil
}

// checkRoadLengths rejects an entry far below the great-circle distance, in a matrix that is otherwise in metres.
func (b *problemBuilder) checkRoadLengths(problem *cvrp.Problem) error {
	samples := b.sampleArcs(problem, problem.Spec().Matrix)
	if len(samples) == 0 || b.distanceMetadata.waypoints != nil {
		return nil
	}
	if median := findMedianSample(samples); median.entry > 0 && b.isOutOfScale(median) {
		return nil
	}
	for _, sample := range samples {
		if sample.entry*b.metresPerUnit < minRoadRatio*sample.metres-roadToleranceMetres {
			return withRemedies(b.newMatrixError(cvrp.FieldMatrix, "%s: correct the coordinates or the matrix, whose rows may "+
				"be in another order than the stops, or skip this check", sample.describe(problem)), suggestSkipping(CheckMatrix))
		}
	}
	return nil
}

func (b *problemBuilder) isOutOfScale(median arcSample) bool {
	return median.entry*b.metresPerUnit < minRoadRatio*median.metres
}

// checkDistanceUnit rejects a matrix whose entries are too small to be metres, if a rule depends on its unit.
func (b *problemBuilder) checkDistanceUnit(problem *cvrp.Problem) error {
	spec := problem.Spec()
	maxDistance := b.findMaxDistance()
	dependsOnUnit := maxDistance != 0 || b.speedRule != 0 || b.usesDistanceUnit
	if spec.Matrix == nil || b.options.GetMatrixUnit() != "" || !dependsOnUnit {
		return nil
	}
	const message = "the matrix's unit does not look like metres: %s; state its unit"
	remedy := suggest(matrixUnitField, "km", "mi", "m")
	if samples := b.sampleArcs(problem, spec.Matrix); len(samples) > 0 {
		if median := findMedianSample(samples); b.isOutOfScale(median) {
			return withRemedies(b.newMatrixError(cvrp.FieldMatrix, message, median.describe(problem)), remedy)
		}
		return nil
	}
	// Without geodetic coordinates, the evidence is a limit in metres far above any possible route length.
	limit := 0.0
	if b.options.GetSpeedInMetres() {
		limit = spec.Speed * b.findLargestLimit(spec.MaxDuration, func(v cvrp.Vehicle) float64 { return v.MaxDuration })
	}
	if b.options.GetMaxDistanceInMetres() {
		limit = max(limit, maxDistance)
	}
	bound := min(maxKilometreEntry, limit/minUnusedLimitRatio)
	isLong := func(entry float64) bool { return entry >= bound && !math.IsInf(entry, 1) }
	if b.distanceMetadata.unit != "" || b.distanceMetadata.isServiceTable || slices.ContainsFunc(spec.Matrix, isLong) ||
		problem.StopCount() == 0 {
		return nil
	}
	evidence := fmt.Sprintf("every entry is under %g, and a route may be %.0f m long", bound, limit)
	return withRemedies(b.newMatrixError(cvrp.FieldMatrix, message, evidence), remedy)
}

// checkDurationUnit rejects a duration matrix whose entries are too small to be seconds.
func (b *problemBuilder) checkDurationUnit(problem *cvrp.Problem) error {
	samples := b.sampleArcs(problem, problem.Spec().Durations)
	if len(samples) == 0 || b.options.GetDurationMatrixUnit() != "" {
		return nil
	}
	if median := findMedianSample(samples); median.entry*maxRoadSpeed < median.metres {
		return withRemedies(b.newMatrixError(cvrp.FieldDurations, "the durations' unit does not look like seconds: %s; "+
			"state their unit", median.describe(problem)), suggest(durationMatrixUnitField, "min", "h", "s"))
	}
	return nil
}
