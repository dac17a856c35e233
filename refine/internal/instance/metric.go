package instance

import (
	"math"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/refine/kernel"
)

// maxLength is above every length of a kernel.Metric, an arc of a sphere included.
const maxLength = 1 << (kernel.CoordinateBits + 2)

// buildMetric converts the stops' positions to integers, with a unit that is a power of two.
func (in *Instance) buildMetric() {
	embedding := in.Problem.Embed()
	low, extent := in.measureBounds(embedding)
	_, exponent := math.Frexp(extent)
	// Truncation only shortens an arc, so the exact length bounds it.
	isRounded := in.Problem.Rounding() != cvrp.Exact && in.Problem.Rounding() != cvrp.Dimacs
	if isRounded { // A length that is rounded up to 1 must stay below maxLength.
		exponent = max(exponent, 1)
	}
	unit := math.Ldexp(1, max(exponent, -900)-kernel.CoordinateBits)
	metric := kernel.Metric{Points: make([]kernel.Point, in.StopCount), RoundingMask: -1}
	isExact := embedding.Tolerance == 0
	for stop := range in.StopCount {
		var coordinates [3]int32
		for axis, value := range embedding.Positions[in.ProblemNodes[stop]] {
			coordinates[axis] = int32(math.Round((value - low[axis]) / unit))
			isExact = isExact && math.Mod(value, unit) == 0
		}
		metric.Points[stop] = kernel.Point{
			X: coordinates[0], Y: coordinates[1], Z: coordinates[2], IsPinned: in.IsPinned(stop),
		}
	}
	if !isExact { // Each coordinate of a difference is within one unit.
		metric.Tolerance = 2 + int64(min(math.Ceil(embedding.Tolerance/unit), 1<<kernel.CoordinateBits/8))
	}
	switch one := int64(1 / unit); {
	case !isRounded:
	case one < 2: // The rounding is below the resolution.
		metric.Tolerance++
	case in.Problem.Rounding() == cvrp.Nearest:
		metric.RoundingOffset, metric.RoundingMask = one/2, -one
	default:
		metric.RoundingOffset, metric.RoundingMask = one-1, -one
	}
	if embedding.Radius > 0 {
		metric.ArcLengths = tabulateArcLengths(embedding.Radius / unit)
	}
	in.Kernel.Metric, in.lengthUnit = metric, unit
}

// measureBounds returns the lowest corner of the box around the stops, and its longest side.
func (in *Instance) measureBounds(embedding cvrp.Embedding) (low [3]float64, extent float64) {
	extent = 8 * embedding.Tolerance
	for axis := range low {
		low[axis] = math.Inf(1)
		high := math.Inf(-1)
		for _, problemNode := range in.ProblemNodes[:in.StopCount] {
			value := embedding.Positions[problemNode][axis]
			low[axis], high = min(low[axis], value), max(high, value)
		}
		extent = max(extent, high-low[axis])
	}
	return low, extent
}

// tabulateArcLengths returns kernel.Metric.ArcLengths for a sphere. Within one segment of the diameter, where the
// slope is unbounded, an entry is half of the circumference, so that interpolation still never underestimates.
func tabulateArcLengths(radius float64) []int64 {
	const segment = 1 << kernel.SegmentBits
	lengths := make([]int64, 2<<kernel.CoordinateBits/segment+2)
	for i := range lengths {
		sine := float64(i*segment) / (2 * radius)
		if float64((i+1)*segment) >= 2*radius {
			sine = 1
		}
		lengths[i] = int64(math.Ceil(2 * radius * math.Asin(sine)))
	}
	return lengths
}
