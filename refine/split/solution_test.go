package split

import (
	"reflect"
	"slices"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/refine"
	"github.com/activeroute/activeroute/refine/kernel"
	"github.com/activeroute/activeroute/refine/refinetest"
)

// newFirstWorker returns a worker that starts from a search's first plan.
func newFirstWorker(t *testing.T, problem *cvrp.Problem) (*Search, *worker) {
	search := newShortSearch(t, problem, refine.Settings{Steps: 1, Threads: 1})
	search.calibrate(t.Context())
	return search, newWorker(search.calibration, search.instance.importPlan(search.Plan()), 1)
}

// recomputeRoutes checks each route's totals and the solution's cost against the links, and returns the routes.
func recomputeRoutes(t *testing.T, w *worker) (routes [][]visit) {
	t.Helper()
	s, in := w.solution, &w.Instance.Kernel
	var cost int64
	for route := int32(1); route < s.RouteCount; route++ {
		var visits []visit
		totals := kernel.Route{ResidualCapacity: w.Instance.Vehicle().Capacity}
		residuals := append([]int64{}, in.Limits...)
		for link := s.GetStartLink(route); link != s.GetEndLink(route); link = s.Links[link].Next {
			from, to := s.Links[link].Node, s.Links[s.Links[link].Next].Node
			cost += in.GetCost(from, to)
			for k := range in.ResourceCount {
				residuals[k] -= in.MeasureArc(k, from, to)
			}
			if s.IsStop(link) {
				visits = append(visits, visit{stop: from, amount: s.amounts[link]})
				totals.ResidualCapacity -= s.amounts[link]
				totals.Size++
			}
		}
		actual := s.Residuals[route*in.ResourceCount:][:in.ResourceCount]
		if s.Routes[route] != totals || !slices.Equal(actual, residuals) {
			t.Fatalf("route %d has %+v and %v, expected %+v and %v", route, s.Routes[route], actual, totals, residuals)
		}
		if len(visits) > 0 {
			routes = append(routes, visits)
		}
	}
	if s.getCost() != cost || int(s.CountUsedRoutes()) != len(routes) || s.ViolationCount != 0 {
		t.Fatalf("the cost is %d in %d routes with %d violations, expected %d in %d",
			s.getCost(), s.CountUsedRoutes(), s.ViolationCount, cost, len(routes))
	}
	return routes
}

// assertVisitListsPartitionLinks checks that every link is in its stop's list, or else in the pool.
func assertVisitListsPartitionLinks(t *testing.T, w *worker) {
	t.Helper()
	s, linkCount := w.solution, w.Instance.StopCount
	for stop := range w.Instance.StopCount {
		var routes []int32
		var amount int64
		for link := s.getFirstVisit(stop); link != kernel.None; link = s.nextVisits[link] {
			route := s.Links[link].Route
			if s.Links[link].Node != stop || route == kernel.UnassignedRoute || slices.Contains(routes, route) {
				t.Fatalf("the list of stop %d has %+v after routes %v", stop, s.Links[link], routes)
			}
			routes, amount = append(routes, route), amount+s.amounts[link]
			if link != stop {
				linkCount++
			}
		}
		isAssigned := routes != nil
		if slices.Contains(w.unassigned, stop) == isAssigned || isAssigned && amount != w.Instance.Kernel.Demands[stop] {
			t.Fatalf("stop %d gets %d from routes %v, and the unassigned stops are %v", stop, amount, routes, w.unassigned)
		}
	}
	var poolSize int32
	for link := s.nextVisits[s.poolHead]; link != kernel.None; link = s.nextVisits[link] {
		if s.Links[link].Route != kernel.UnassignedRoute || s.amounts[link] != 0 {
			t.Fatalf("the pool has %+v, with amount %d", s.Links[link], s.amounts[link])
		}
		poolSize++
	}
	if poolSize != s.poolSize || linkCount+poolSize != s.poolHead {
		t.Fatalf("of %d links, stops have %d and the pool has %d, counted as %d", s.poolHead, linkCount, poolSize, s.poolSize)
	}
}

func TestIncrementalStateMatchesRecomputationAfterEachMove(t *testing.T) {
	random := testkit.NewRandom(1)
	for trial := range 48 {
		problem := generateProblem(random, []int{5, 20, 100}[trial%3], refinetest.RandomMix(random))
		search, w := newFirstWorker(t, problem)
		for move := 0; move < 300 && w.Instance.StopCount > 0; move++ {
			snapshotCount := w.solution.snapshotCount
			if move == 20 {
				w.insertUnassigned(t.Context())
			} else {
				w.anneal(t.Context(), 1, w.ToCost(1))
			}
			assertVisitListsPartitionLinks(t, w)
			plan := search.instance.exportPlan(recomputeRoutes(t, w))
			if violations := problem.Violations(plan); violations != nil {
				t.Fatalf("trial %d, move %d: %v", trial, move, violations)
			}
			snapshot := search.instance.exportPlan(w.solution.bestRoutes)
			if w.solution.snapshotCount > snapshotCount && !reflect.DeepEqual(snapshot, plan) {
				t.Fatalf("trial %d, move %d: the snapshot is %v, expected %v", trial, move, snapshot, plan)
			}
		}
	}
}

func TestRuinRemovesFurtherVisitsOfSeedAndNeighbor(t *testing.T) {
	spec := newSpec(1)
	addStop(&spec, cvrp.Point{X: 1}, 3)
	addStop(&spec, cvrp.Point{X: 2}, 3)
	_, w := newFirstWorker(t, testkit.Must(cvrp.New(spec)))
	var maxRemovedCount int32
	for range 20 {
		w.ruin(0, false)
		maxRemovedCount = max(maxRemovedCount, w.annealer.RemovedCount)
		w.commitOrRollback(false)
	}
	if maxRemovedCount != 6 {
		t.Errorf("a ruin removed at most %d visits, expected all 6", maxRemovedCount)
	}
}

// The move touches more routes than the kernel's own buffer holds.
func TestSwapEjectsStopThatHasWholeFleet(t *testing.T) {
	spec := newSpec(1)
	spec.Vehicles, spec.Priorities = 300, []int{0, 0, 1}
	addStop(&spec, cvrp.Point{X: 2}, 300)
	addStop(&spec, cvrp.Point{X: 1}, 1)
	initial := cvrp.PlanByID{Routes: slices.Repeat([][]string{{"1"}}, spec.Vehicles)}
	search, w := newFirstWorker(t, testkit.Must(testkit.Must(cvrp.New(spec)).Replan(initial)))
	routeCount := len(recomputeRoutes(t, w))
	w.anneal(t.Context(), 100, 0)
	assertVisitListsPartitionLinks(t, w)
	tour := search.instance.exportPlan(recomputeRoutes(t, w)).Tour()
	if routeCount != spec.Vehicles || !slices.Equal(tour, []int{2, 0}) {
		t.Errorf("%d routes became the tour %v, expected 300 routes and [2 0]", routeCount, tour)
	}
}

func TestImportPlanKeepsOnlyFeasibleCompleteStops(t *testing.T) {
	spec := newSpec(4)
	spec.MaxDistance = 21
	for _, x := range []float64{1, 2, 10, -10} {
		addStop(&spec, cvrp.Point{X: x}, 2)
	}
	in := newSplitInstance(testkit.Must(cvrp.New(spec)))
	newRoute := func(stopsAndAmounts ...int) (route cvrp.Route) {
		for pair := range slices.Chunk(stopsAndAmounts, 2) {
			route = append(route, cvrp.Visit{Stop: pair[0], Amount: cvrp.Load{int64(pair[1]) * in.Vehicle().Capacity / 4}})
		}
		return route
	}
	for name, test := range map[string]struct{ plan, expected cvrp.Plan }{
		"repeated visit": {cvrp.Plan{newRoute(1, 1, 2, 2, 1, 1)}, cvrp.Plan{newRoute(1, 2, 2, 2)}},
		"idle visit":     {cvrp.Plan{newRoute(1, 2, 2, 0), newRoute(2, 2)}, cvrp.Plan{newRoute(1, 2), newRoute(2, 2)}},
		"unmet demand":   {cvrp.Plan{newRoute(1, 2, 2, 1)}, cvrp.Plan{newRoute(1, 2)}},
		"overload":       {cvrp.Plan{newRoute(1, 2, 2, 2, 3, 2)}, cvrp.Plan{newRoute(1, 2, 2, 2)}},
		"distance":       {cvrp.Plan{newRoute(3, 2, 4, 1), newRoute(4, 1)}, cvrp.Plan{newRoute(3, 2)}},
	} {
		if actual := in.exportPlan(in.importPlan(test.plan)); !reflect.DeepEqual(actual, test.expected) {
			t.Errorf("%s: the plan is %v, expected %v", name, actual, test.expected)
		}
	}
}
