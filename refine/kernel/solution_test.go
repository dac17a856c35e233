package kernel_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/refine"
	"github.com/activeroute/activeroute/refine/kernel"
	"github.com/activeroute/activeroute/refine/refinetest"
)

// newStateChecker returns a function that fails the test unless the state of an annealer, which must have just been
// loaded, equals its recomputation.
func newStateChecker(t *testing.T, f *fixture, a *kernel.Annealer, trial int) (assertState func()) {
	loadedCost, _ := f.evaluate(exportIndividual(&a.Solution))
	return func() {
		t.Helper()
		if err := a.CheckState(loadedCost); err != nil {
			t.Fatalf("trial %d: %v", trial, err)
		}
	}
}

func listPriorities(f *fixture, x kernel.Individual) (priorities []int32) {
	for _, stop := range f.listRequired(x) {
		priorities = append(priorities, f.instance.Priorities[stop])
	}
	slices.Sort(priorities)
	return priorities
}

// loadRandomRegion returns an annealer with a hashed region, or with every route and the unassigned stops.
func loadRandomRegion(random *rand.Rand, f *fixture) *kernel.Annealer {
	if len(f.parent.Routes) > 0 && (random.IntN(3) == 0 || !f.instance.Has(kernel.CostTable)) {
		return f.newAnnealer(f.sampleHashedRegion(random), random.Uint32())
	}
	a := f.newAnnealer(f.getWholeRegion(), random.Uint32())
	a.SetUnassigned(f.findUnassigned())
	addToFocus(a, f.findUnassigned())
	return a
}

func TestAnnealIncrementalStateMatchesRecomputation(t *testing.T) {
	random, isCovered := testkit.NewRandom(2), map[string]bool{}
	record := func(event string, hasOccurred bool) { isCovered[event] = isCovered[event] || hasOccurred }
	for trial := range 160 {
		f := newRandomFixture(random, trial)
		a := loadRandomRegion(random, f)
		s, assertState := &a.Solution, newStateChecker(t, f, a, trial)
		a.Penalty = []kernel.Penalty{a.Penalty, kernel.NewHardPenalty(), kernel.NewSoftPenalty(a.Penalty.Weight / 8)}[trial%3]
		loaded := exportIndividual(s)
		for range 150 {
			routeCount, costDelta := s.CountUsedRoutes(), s.CostDelta
			a.Anneal(1+random.Int32N(2)*random.Int32N(10), f.meanArcCost>>random.IntN(4))
			assertState()
			if s.CountUsedRoutes() > s.MaxUsedRoutes {
				t.Fatalf("trial %d: %d routes, expected at most %d", trial, s.CountUsedRoutes(), s.MaxUsedRoutes)
			}
			record("an opened route", s.CountUsedRoutes() > routeCount)
			record("an emptied route", s.CountUsedRoutes() < routeCount)
			record("a rollback", s.CostDelta == costDelta)
			record("a violation with resources", s.ViolationCount > 0 && f.instance.ResourceCount > 0)
		}
		final := exportIndividual(s)
		record("a swap with an unassigned stop", !slices.Equal(f.listRequired(final), f.listRequired(loaded)))
		record("an optional stop added", len(final.Stops) > len(loaded.Stops))
		if !slices.Equal(listPriorities(f, final), listPriorities(f, loaded)) {
			t.Fatalf("trial %d: the priorities of the assigned stops have changed", trial)
		}
	}
	for event, hasOccurred := range isCovered {
		if !hasOccurred {
			t.Errorf("no trial had %s", event)
		}
	}
}

func reverse(stops []int32) []int32 {
	stops = slices.Clone(stops)
	slices.Reverse(stops)
	return stops
}

// A cut is the arc of a route that follows its first index stops.
type cut struct {
	route, link    int32
	prefix, suffix []int32
}

func sampleCut(random *rand.Rand, s *kernel.Solution) cut {
	for {
		route := 1 + random.Int32N(s.RouteCount-1)
		if stops := s.CollectStops(route); len(stops) > 0 {
			index, link := random.IntN(len(stops)+1), s.GetStartLink(route)
			if index > 0 {
				link = s.FindLink(stops[index-1])
			}
			return cut{route: route, link: link, prefix: stops[:index], suffix: stops[index:]}
		}
	}
}

// predictExchange returns the stops of the routes of x and y after 2-opt or 2-opt*.
func predictExchange(x, y cut, isReversing bool) (stopsX, stopsY []int32) {
	switch {
	case x.route == y.route:
		if len(x.prefix) > len(y.prefix) {
			x, y = y, x
		}
		stops := slices.Concat(x.prefix, reverse(y.prefix[len(x.prefix):]), y.suffix)
		return stops, stops
	case isReversing:
		return slices.Concat(x.prefix, reverse(y.prefix)), slices.Concat(reverse(x.suffix), y.suffix)
	default:
		return slices.Concat(x.prefix, y.suffix), slices.Concat(y.prefix, x.suffix)
	}
}

func TestArcExchangesGiveTheExpectedRoutes(t *testing.T) {
	random := testkit.NewRandom(3)
	for trial := range 80 {
		f := newRandomFixture(random, trial)
		if len(f.parent.Routes) == 0 {
			continue
		}
		a := loadRandomRegion(random, f)
		s, assertState := &a.Solution, newStateChecker(t, f, a, trial)
		a.Penalty = kernel.NewSoftPenalty(1)
		for range 60 {
			x, y := sampleCut(random, s), sampleCut(random, s)
			isReversing := x.route == y.route || random.IntN(2) == 0
			if x.link == y.link || !a.Reconnect(x.link, y.link, isReversing) {
				continue
			}
			expectedX, expectedY := predictExchange(x, y, isReversing)
			if random.IntN(2) == 0 && a.IsAccepted(kernel.InfiniteCost) {
				s.Commit()
			} else {
				s.Rollback()
				expectedX, expectedY = slices.Concat(x.prefix, x.suffix), slices.Concat(y.prefix, y.suffix)
			}
			assertState()
			actualX, actualY := s.CollectStops(x.route), s.CollectStops(y.route)
			if !slices.Equal(actualX, expectedX) || !slices.Equal(actualY, expectedY) {
				t.Fatalf("trial %d: got %v and %v, expected %v and %v", trial, actualX, actualY, expectedX, expectedY)
			}
		}
	}
}

func containsRoute(x kernel.Individual, vehicle int32, stops []int32) bool {
	for index, span := range x.Routes {
		if span.Vehicle == vehicle && slices.Equal(getStops(x, int32(index)), stops) {
			return true
		}
	}
	return false
}

func TestCrossoverKeepsEveryStopAndTheIncrementalState(t *testing.T) {
	random, committedCount := testkit.NewRandom(4), 0
	for trial := range 80 {
		f := newRandomFixture(random, trial)
		if len(f.parent.Routes) == 0 {
			continue
		}
		donor, a := f.sampleDonor(random), f.newAnnealer(f.getWholeRegion(), random.Uint32())
		assertState := newStateChecker(t, f, a, trial)
		a.Penalty = kernel.NewSoftPenalty(a.Penalty.Weight)
		for range 10 {
			costDelta, center := a.Solution.CostDelta, random.Int32N(f.instance.StopCount)
			a.Solution.MaxUsedRoutes = f.maxRouteCount
			if a.ApplyCrossover(&donor, center, 1+random.Int32N(100), random.IntN(2) == 0) {
				committedCount++
			} else if a.Solution.CostDelta != costDelta {
				t.Fatalf("trial %d: a rollback changed CostDelta from %d to %d", trial, costDelta, a.Solution.CostDelta)
			}
			assertState()
			offspring := exportIndividual(&a.Solution)
			hasRequiredStops := slices.Equal(f.listRequired(offspring), f.listRequired(f.parent))
			if !hasRequiredStops || len(offspring.Routes) > int(f.maxRouteCount) {
				t.Fatalf("trial %d: the parent %v has the offspring %v", trial, f.parent, offspring)
			}
		}
	}
	if committedCount < 200 {
		t.Errorf("%d crossovers gave a solution, expected at least 200", committedCount)
	}
}

func TestCrossoverOfEveryStopCopiesTheDonorWithItsVehicles(t *testing.T) {
	random := testkit.NewRandom(5)
	for trial := range 10 {
		f := newFleetFixture(random)
		donor, a := f.sampleDonor(random), f.newAnnealer(f.getWholeRegion(), 1)
		a.Penalty = kernel.NewSoftPenalty(a.Penalty.Weight)
		a.ApplyCrossover(&donor, 0, f.instance.StopCount, true)
		offspring := exportIndividual(&a.Solution)
		for index, span := range donor.Routes {
			if !containsRoute(offspring, span.Vehicle, getStops(donor, int32(index))) {
				t.Fatalf("trial %d: the offspring %v lacks route %d of the donor %v", trial, offspring, index, donor)
			}
		}
	}
}

func TestMovesThatOverflowTheUndoLogAreCommittedAndRolledBack(t *testing.T) {
	f := newMetricFixture(testkit.NewRandom(6), refinetest.WithMaxDistance|refinetest.WithSecondDimension, cvrp.Euclidean)
	a := f.newAnnealer(f.getWholeRegion(), 1)
	s, assertState := &a.Solution, newStateChecker(t, f, a, 0)
	a.Penalty = kernel.NewHardPenalty()
	for _, finishMove := range []func(){s.Rollback, s.Commit} {
		a.Anneal(100, f.meanArcCost)
		for route := int32(1); route < s.RouteCount; route++ {
			for _, stop := range s.CollectStops(route) { // This reverses the route.
				s.RemoveString(stop, 1)
				s.Insert(stop, s.GetStartLink(route))
			}
		}
		if !s.HasOverflowedUndoLog() {
			t.Fatal("reversing every route did not overflow the undo log")
		}
		finishMove()
		assertState()
		a.Anneal(1000, 0)
		assertState()
	}
}

func TestMovesAllocateNothing(t *testing.T) {
	random := testkit.NewRandom(7)
	for name, f := range map[string]*fixture{
		"plain":    newFixture(testkit.GenerateProblem(300, 1)),
		"features": newMixFixture(random, 100, refinetest.MixCount-1),
		"fleet":    newFleetFixture(random),
		"metric":   newMetricFixture(random, refinetest.WithMaxDuration, cvrp.GreatCircle),
	} {
		a := f.newAnnealer(f.getWholeRegion(), 1)
		if count := testing.AllocsPerRun(1, func() { a.Anneal(5000, f.meanArcCost) }); count != 0 {
			t.Errorf("%s: %g allocations", name, count)
		}
	}
}

func BenchmarkMove(b *testing.B) {
	for _, stopCount := range []int{100, 1000, 10_000, 100_000} {
		problem := testkit.Must(cvrp.Generate(cvrp.GeneratorConfig{StopCount: stopCount}))
		f := newFixture(problem)
		a := f.newAnnealer(f.getWholeRegion(), 1)
		if refine.SelectParams(problem, int32(stopCount)).Penalty.IsHard {
			a.Penalty = kernel.NewHardPenalty()
		}
		a.Anneal(int32(10*stopCount), f.meanArcCost/10) // The first solution is far from any local optimum.
		b.Run(fmt.Sprint(stopCount), func(b *testing.B) {
			b.ReportAllocs()
			a.Anneal(int32(b.N), f.meanArcCost/10)
		})
	}
}
