package instance

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/refine/kernel"
	"github.com/activeroute/activeroute/refine/refinetest"
)

func newQuantized(problem *cvrp.Problem, neighborCount int) *Instance {
	in := New(problem)
	in.Quantize(context.Background(), in.BuildFirstSolution(), Params{NeighborCount: neighborCount, CandidateCount: 100})
	return in
}

func TestNeighborListsHaveTheNearestStops(t *testing.T) {
	const neighborCount = 48
	random := testkit.NewRandom(1)
	asymmetric := refinetest.RandomSpec(random, 200, refinetest.WithDurationMatrix)
	asymmetric.Minimize = cvrp.Duration
	for name, problem := range map[string]*cvrp.Problem{
		"k-d tree": testkit.Must(cvrp.Generate(cvrp.GeneratorConfig{StopCount: 700, ClusterCount: 2})),
		"metric":   refinetest.RandomLargeProblem(random, MaxTableStops+1, 0, cvrp.Euclidean),
		"matrix":   testkit.Must(cvrp.New(asymmetric)),
	} {
		in := newQuantized(problem, neighborCount)
		for stop := int32(0); stop < in.StopCount; stop += 1 + in.StopCount/700 {
			var expected, actual []int64
			for other := range in.StopCount {
				if other != stop {
					expected = append(expected, min(in.Kernel.GetCost(stop, other), in.Kernel.GetCost(other, stop)))
				}
			}
			for _, neighbor := range in.Kernel.GetNeighbors(stop) {
				cost := in.GetTwoWayCost(stop, neighbor.Stop)
				if in.Kernel.GetNeighborCost(neighbor) > cost {
					t.Fatalf("%s: stop %d has the neighbor %+v, above its cost of %d", name, stop, neighbor, cost)
				}
				actual = append(actual, cost)
			}
			slices.Sort(expected)
			if !slices.Equal(actual, expected[:neighborCount]) {
				t.Fatalf("%s: stop %d has the costs %v, expected %v", name, stop, actual, expected[:neighborCount])
			}
		}
	}
}

func TestConstructionsAreFeasibleAndSurviveARoundTrip(t *testing.T) {
	random := testkit.NewRandom(2)
	for mix := range refinetest.MixCount {
		problem, _ := refinetest.RandomProblem(random, 1+random.IntN(30), mix)
		in := newQuantized(problem, 8)
		solutions := []*Solution{in.BuildFirstSolution()}
		if in.PinCount() == 0 {
			solutions = append(solutions, in.BuildSavingsSolution())
		}
		for _, solution := range solutions {
			plan := in.ExportPlan(solution)
			if problem.Violations(plan) != nil || !slices.Equal(in.ExportPlan(in.ImportPlan(plan)).Tour(), plan.Tour()) {
				t.Fatalf("mix %09b: %v has the violations %v", mix, plan.Tour(), problem.Violations(plan))
			}
			costs := []float64{in.ComputeScore(solution).Cost, in.ToTrueCost(solution.Cost)}
			testkit.AssertClose(t, fmt.Sprintf("mix %09b", mix), costs, slices.Repeat([]float64{problem.Cost(plan)}, 2), 1e-5)
		}
	}
}

func TestNewScaleIsCloseFromAbove(t *testing.T) {
	random := testkit.NewRandom(3)
	for range 10_000 {
		factor, maxValue := math.Exp2(60*random.Float64()-30), math.Exp2(40*random.Float64())
		scale := newScale(factor, maxValue, 1<<50)
		value := random.Int64N(scale.Max + 1)
		actual, expected := float64(scale.Apply(value)), factor*float64(value)
		if actual < expected*(1-1e-15) || actual > expected*(1+1e-6)+2 || scale.Apply(math.MaxInt64) < 0 {
			t.Fatalf("%+v, for a factor of %g, scales %d to %g", scale, factor, value, actual)
		}
	}
}

// A pointLayout samples the points of a problem that is too large for tables.
type pointLayout struct {
	metrics     []cvrp.Metric
	samplePoint func(random *rand.Rand) cvrp.Point
}

func newSquareLayout(x, y, side float64, metrics ...cvrp.Metric) pointLayout {
	return pointLayout{metrics: metrics, samplePoint: func(random *rand.Rand) cvrp.Point {
		return cvrp.Point{X: x + side*random.Float64(), Y: y + side*random.Float64()}
	}}
}

func listPointLayouts() map[string]pointLayout {
	planar := []cvrp.Metric{cvrp.Euclidean, cvrp.PseudoEuclidean}
	spherical := []cvrp.Metric{cvrp.GreatCircle, cvrp.Geographic}
	every := slices.Concat(planar, spherical)
	return map[string]pointLayout{
		"coincident": newSquareLayout(12.3, 45.6, 0, every...),
		"tiny":       newSquareLayout(0, 0, 1e-9, every...),
		"city":       newSquareLayout(4.1, 51.2, 0.3, every...),
		"large":      newSquareLayout(-1e6, 0, 3e6, planar...),
		"huge":       newSquareLayout(-1e90, 0, 2e90, planar...),
		"offset":     newSquareLayout(1e12, -1e12, 1000, planar...),
		"grid": {every, func(r *rand.Rand) cvrp.Point {
			return cvrp.Point{X: float64(r.IntN(20)), Y: float64(r.IntN(20))}
		}},
		"globe": {spherical, func(r *rand.Rand) cvrp.Point {
			return cvrp.Point{X: 180*r.Float64() - 90, Y: 180*r.Float64() - 90}
		}},
		"antipodes": {spherical, func(r *rand.Rand) cvrp.Point {
			return cvrp.Point{X: float64(180*r.IntN(2) - 90), Y: r.NormFloat64() * math.Pow(10, -float64(r.IntN(8)))}
		}},
	}
}

// newLayoutProblem returns a problem whose distance limit is a few times its longest arc, and that arc's length.
func newLayoutProblem(layout pointLayout, metric cvrp.Metric, rounding cvrp.Rounding) (*cvrp.Problem, float64) {
	random, spec := testkit.NewRandom(1), cvrp.Spec{Metric: metric, Rounding: rounding, Capacity: []float64{10}}
	for node := range MaxTableStops + 2 {
		spec.Points = append(spec.Points, layout.samplePoint(random))
		spec.Demands = append(spec.Demands, []float64{float64(min(node, 1))})
	}
	unlimited, radius := testkit.Must(cvrp.New(spec)), 0.0
	for stop := range unlimited.NodeCount() {
		radius = max(radius, unlimited.Distance(0, stop))
	}
	spec.MaxDistance = 8*radius + 1e-30
	return testkit.Must(cvrp.New(spec)), 2 * radius
}

func TestMetricBoundsDistancesAndEstimatesCosts(t *testing.T) {
	for name, layout := range listPointLayouts() {
		for _, metric := range layout.metrics {
			for rounding := range cvrp.Up + 1 {
				problem, diameter := newLayoutProblem(layout, metric, rounding)
				if err := checkMetric(newQuantized(problem, 2), diameter); err != nil {
					t.Errorf("%s, metric %d, rounding %v: %v", name, metric, rounding, err)
				}
			}
		}
	}
}

func checkMetric(in *Instance, diameter float64) error {
	const arcCount = 20_000
	random, k, embedding := testkit.NewRandom(2), &in.Kernel, in.Problem.Embed()
	for range arcCount {
		from, to := random.Int32N(in.StopCount), random.Int32N(in.StopCount)
		distance := in.Problem.Distance(in.ProblemNodes[from], in.ProblemNodes[to])
		tolerance := 1e-6*diameter + 4*embedding.Tolerance + 1e-8
		if in.Problem.Rounding() != cvrp.Exact { // A length near a rounding boundary may be rounded the other way.
			tolerance++
		}
		if embedding.Radius > 0 && distance > 2*embedding.Radius { // The table of arc lengths is coarse near antipodes.
			tolerance += 0.05 * distance
		}
		bound, cost := float64(k.MeasureArc(0, from, to))/in.resources[0].scale, in.ToTrueCost(k.GetCost(from, to))
		if bound < distance*(1-1e-15) || bound > distance+tolerance || math.Abs(cost-distance) > tolerance {
			return fmt.Errorf("a distance of %v has the bound %v and the cost %v", distance, bound, cost)
		}
	}
	return nil
}

func isFeasibleInKernel(in *Instance, route Route) bool {
	residual := in.Kernel.GetLimit(route.Vehicle, 0)
	for from, to := range in.Arcs(route) {
		residual -= in.Kernel.MeasureArc(0, from, to)
	}
	return residual >= 0
}

func TestRouteExactlyAtItsLimitIsFeasible(t *testing.T) {
	for _, c := range []struct {
		stopCount int
		side      float64
	}{{3, 1}, {3, 0.1}, {3, 1e40 / 3}, {MaxTableStops + 1, 1}, {MaxTableStops + 1, 0.25}} {
		// The first three stops and the depot are the corners of a rectangle. The other stops are at the depot.
		spec := cvrp.Spec{Capacity: []float64{1}, Demands: slices.Repeat([][]float64{{0}}, c.stopCount+1)}
		spec.Points = make([]cvrp.Point, c.stopCount+1)
		copy(spec.Points[1:], []cvrp.Point{{X: 3 * c.side}, {X: 3 * c.side, Y: 4 * c.side}, {Y: 4 * c.side}})
		for _, ratio := range []float64{1, 1 - 1e-9} {
			spec.MaxDistance = 14 * c.side * ratio
			in := newQuantized(testkit.Must(cvrp.New(spec)), 2)
			route, expected := Route{Stops: in.IndexProblemNodes()[1:4]}, ratio == 1
			if in.IsFeasible(0, route.Stops) != expected || isFeasibleInKernel(in, route) != expected {
				t.Errorf("%+v, ratio %v: feasible is %v on the host and %v in the kernel",
					c, ratio, in.IsFeasible(0, route.Stops), isFeasibleInKernel(in, route))
			}
			if in.Kernel.Has(kernel.CostTable) != (c.stopCount <= MaxTableStops) {
				t.Errorf("%+v: the features are %b", c, in.Kernel.Features)
			}
		}
	}
}
