package cvrp

import (
	"math"
	"slices"
)

// A Point is a pair of coordinates. For GreatCircle, X is the longitude and Y the latitude, in degrees.
type Point struct{ X, Y float64 }

// A Metric is a distance function on points.
type Metric uint8

// The metrics.
const (
	Euclidean       Metric = iota
	GreatCircle            // in metres
	PseudoEuclidean        // TSPLIB's ATT
	Geographic             // TSPLIB's GEO, whose X is the latitude
)

// earthRadiusMetres is the Earth's mean radius.
const earthRadiusMetres = 6_371_008.8

// A Rounding is the rounding mode for distances computed from points.
type Rounding uint8

// The rounding modes. Nearest rounds half up, as TSPLIB does.
const (
	Exact Rounding = iota
	Nearest
	Up
	Dimacs // truncated to one decimal
)

func (r Rounding) String() string { return [...]string{"exact", "nearest", "up", "dimacs"}[r] }

// ArcCost returns TravelCost, plus VehicleCost if the arc leaves node 0.
func (p *Problem) ArcCost(from, to int) float64 {
	switch {
	case p.isCostDistance:
		return p.Distance(from, to)
	case from == 0 && to != 0:
		return p.TravelCost(from, to) + p.spec.VehicleCost
	default:
		return p.TravelCost(from, to)
	}
}

// TravelCost returns the arc's distance, or its travel time if that is the objective or there are no distances.
// It is +Inf for a forbidden arc, which with Backhauls includes that from NoDepot to a pickup.
// Otherwise it is 0 if either end is NoDepot.
func (p *Problem) TravelCost(from, to int) float64 {
	switch {
	case p.hasForbiddenArcs && p.isForbidden(from, to):
		return math.Inf(1)
	case from == NoDepot || to == NoDepot:
		return 0
	case p.isCostDuration:
		return p.Duration(from, to)
	default:
		return p.Distance(from, to)
	}
}

func (p *Problem) isForbidden(from, to int) bool {
	if p.spec.Backhauls && p.breaksBackhaulOrder(from, to) {
		return true
	}
	return from != NoDepot && to != NoDepot && (p.spec.Matrix != nil && math.IsInf(p.Distance(from, to), 1) ||
		p.spec.Durations != nil && math.IsInf(p.Duration(from, to), 1))
}

// getDistance is Distance for an arc whose ends may be NoDepot.
func (p *Problem) getDistance(from, to int) float64 {
	if from == NoDepot || to == NoDepot {
		return 0
	}
	return p.Distance(from, to)
}

// Duration returns the travel time of the arc (from, to).
func (p *Problem) Duration(from, to int) float64 {
	switch {
	case p.spec.Speed > 0:
		return p.Distance(from, to) / p.spec.Speed
	case p.spec.Durations == nil || from == to || to == 0 && p.spec.OpenRoutes:
		return 0
	default:
		return p.spec.Durations[from*p.nodeCount+to]
	}
}

// Distance returns the length of the arc (from, to). With OpenRoutes, arcs into the depot have length 0.
func (p *Problem) Distance(from, to int) float64 {
	switch {
	case from == to || to == 0 && p.spec.OpenRoutes:
		return 0
	case p.spec.Matrix != nil:
		return p.spec.Matrix[from*p.nodeCount+to]
	case p.spec.Points == nil:
		return 0
	}
	a, b := p.spec.Points[from], p.spec.Points[to]
	switch p.spec.Metric {
	case GreatCircle:
		return p.spec.Rounding.Apply(computeArcLength(&p.unitVectors[from], &p.unitVectors[to]))
	case PseudoEuclidean:
		return p.spec.Rounding.Apply(math.Sqrt(a.squaredDistanceTo(b) / 10))
	case Geographic:
		return p.spec.Rounding.Apply(computeGeographicDistance(a, b))
	default:
		return p.spec.Rounding.Apply(a.DistanceTo(b))
	}
}

// fastAsin is as accurate as math.Asin, and several times as fast for arcs of up to 250 km.
func fastAsin(x float64) float64 {
	if x > 0.02 {
		return math.Asin(min(1, x))
	}
	square := x * x
	return x + x*square*(1.0/6+square*(3.0/40+square*(15.0/336)))
}

// IsPlanar reports whether the TravelCost of every arc between stops is their rounded Euclidean distance.
func (p *Problem) IsPlanar() bool {
	return p.spec.Metric == Euclidean && !p.isCostDuration && p.spec.Matrix == nil && !p.hasForbiddenArcs
}

// DistanceTo returns the Euclidean distance to another point.
func (a Point) DistanceTo(b Point) float64 { return math.Sqrt(a.squaredDistanceTo(b)) }

func (a Point) squaredDistanceTo(b Point) float64 {
	x, y := a.X-b.X, a.Y-b.Y
	// The conversions prevent a fused multiply-add, which would round differently on some processors.
	return float64(x*x) + float64(y*y)
}

// Apply rounds a distance.
func (r Rounding) Apply(distance float64) float64 {
	switch r {
	case Nearest:
		return math.Floor(distance + 0.5)
	case Up:
		return math.Ceil(distance)
	case Dimacs:
		return math.Floor(10*distance) / 10
	default:
		return distance
	}
}

// TSPLIB's values of π and of the Earth's radius in kilometres.
const geographicPi, geographicRadius = 3.141592, 6378.388

// computeGeographicDistance returns TSPLIB's GEO distance in kilometres, with TSPLIB's constants. a and b are DDD.MM.
func computeGeographicDistance(a, b Point) float64 {
	toRadians := func(value float64) float64 { return geographicPi * toDecimalDegrees(value) / 180 }
	cosLongitudeDelta := math.Cos(toRadians(a.Y) - toRadians(b.Y))
	cosLatitudeDelta := math.Cos(toRadians(a.X) - toRadians(b.X))
	cosLatitudeSum := math.Cos(toRadians(a.X) + toRadians(b.X))
	cosAngle := ((1+cosLongitudeDelta)*cosLatitudeDelta - (1-cosLongitudeDelta)*cosLatitudeSum) / 2
	return geographicRadius * math.Acos(max(-1, min(1, cosAngle)))
}

func (p *Problem) precomputeTravelData() {
	spec := &p.spec
	if spec.Locations != nil {
		spec.Matrix = Submatrix(spec.Matrix, spec.Locations, spec.Locations)
		spec.Durations = Submatrix(spec.Durations, spec.Locations, spec.Locations)
	}
	for _, matrix := range [][]float64{spec.Matrix, spec.Durations} {
		for i, value := range matrix {
			if value > MaxMagnitude && i%(p.nodeCount+1) != 0 {
				p.hasForbiddenArcs = true
				break
			}
		}
	}
	p.hasForbiddenArcs = p.hasForbiddenArcs || spec.Backhauls && p.hasPickups
	p.isCostDuration = spec.Minimize == Duration || !p.HasDistances()
	p.isCostDistance = !p.isCostDuration && spec.VehicleCost == 0 && !p.hasForbiddenArcs
	if spec.Matrix != nil {
		spec.Rounding = Nearest
		if slices.ContainsFunc(spec.Matrix, func(cost float64) bool { return cost != math.Trunc(cost) }) {
			spec.Rounding = Exact
		}
	}
	if spec.Metric == GreatCircle {
		p.unitVectors = make([][3]float64, len(spec.Points))
		for node, point := range spec.Points {
			p.unitVectors[node] = toUnitVector(point)
		}
	}
}

// Submatrix returns the given rows and columns of a square matrix, in row-major order.
// rows[i] and columns[i] refer to the same location, so the entry between them is set to 0.
func Submatrix(matrix []float64, rows, columns []int) []float64 {
	if matrix == nil {
		return nil
	}
	size := matrixSize(matrix)
	entries := make([]float64, 0, len(rows)*len(columns))
	for _, row := range rows {
		for j, column := range columns {
			entries = append(entries, matrix[row*size+column])
			if rows[j] == row {
				entries[len(entries)-1] = 0
			}
		}
	}
	return entries
}

func matrixSize(matrix []float64) int { return int(math.Sqrt(float64(len(matrix)))) }

// Bounds returns the minimum corner of the bounding box of points, and the length of its longer side.
func Bounds(points []Point) (corner Point, span float64) {
	low, high := points[0], points[0]
	for _, point := range points {
		low = Point{X: min(low.X, point.X), Y: min(low.Y, point.Y)}
		high = Point{X: max(high.X, point.X), Y: max(high.Y, point.Y)}
	}
	return low, max(high.X-low.X, high.Y-low.Y)
}
