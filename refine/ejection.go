package refine

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/activeroute/activeroute/refine/internal/instance"
	"github.com/activeroute/activeroute/refine/internal/parallel"
	"github.com/activeroute/activeroute/refine/kernel"
)

// An ejector drives a kernel.Annealer from the host, to insert and eject stops. In its solution, link i is stop i.
type ejector struct {
	*Calibration
	annealer *kernel.Annealer
	solution *kernel.Solution // the annealer's
	random   *rand.Rand
}

func newEjector(c *Calibration, seed uint64) *ejector {
	annealer := c.NewAnnealer(c.Instance.StopCount, int32(c.Instance.Problem.MaxRouteCount()))
	annealer.Random.State = uint32(seed)
	return &ejector{
		Calibration: c, annealer: annealer, solution: &annealer.Solution, random: rand.New(rand.NewPCG(seed, 0)),
	}
}

func (e *ejector) load(solution *instance.Solution, maxRouteCount int) {
	region := kernel.Region{Parent: solution.Flatten(kernel.Individual{})}
	for index := range int32(len(solution.Routes)) {
		region.RouteIndexes = append(region.RouteIndexes, index)
	}
	e.solution.Load(&region)
	e.solution.MaxUsedRoutes = int32(maxRouteCount)
}

func (e *ejector) shuffle(stops []int32) {
	e.random.Shuffle(len(stops), func(i, j int) { stops[i], stops[j] = stops[j], stops[i] })
}

func (e *ejector) collectRouteStops(route int32) []int32 {
	s := e.solution
	stops := make([]int32, 0, s.Routes[route].Size)
	for link := s.Links[s.GetStartLink(route)].Next; s.IsStop(link); link = s.Links[link].Next {
		stops = append(stops, link)
	}
	return stops
}

func (e *ejector) exportSolution() *instance.Solution {
	var routes []instance.Route
	for route := int32(1); route < e.solution.RouteCount; route++ {
		if e.solution.Routes[route].Size > 0 {
			routes = append(routes, e.Instance.NewRoute(e.solution.GetVehicle(route), e.collectRouteStops(route)))
		}
	}
	return instance.NewSolution(routes)
}

// findUnassigned returns the stops that are in no route: the required ones, or else the optional ones.
func (e *ejector) findUnassigned(isRequired bool) (stops []int32) {
	for stop := range e.Instance.StopCount {
		if e.solution.Links[stop].Route == kernel.UnassignedRoute && e.Instance.IsOptional(stop) != isRequired {
			stops = append(stops, stop)
		}
	}
	return stops
}

// insertAtBestPosition adds an unassigned stop where it costs least, if the penalty tolerates any position
// and that costs less than maxCost.
func (e *ejector) insertAtBestPosition(stop int32, maxCost int64) {
	after, cost := e.annealer.FindBestInsertion(stop, maxCost)
	if cost == kernel.InfiniteCost {
		return
	}
	e.solution.Insert(stop, after)
	// With several windows, a position is priced by a lower bound on its duration.
	if e.annealer.Penalty.MaxResourceExcess == 0 && e.solution.Move.AddsViolation() {
		e.solution.Rollback()
	} else {
		e.solution.Commit()
	}
}

// insertWhereFeasible adds to a feasible solution the stops that fit as it is, and returns the result.
func (e *ejector) insertWhereFeasible(ctx context.Context, ignoresPrizes bool) *instance.Solution {
	e.annealer.Penalty = kernel.NewHardPenalty()
	e.solution.MaxUsedRoutes = int32(e.Instance.Problem.MaxRouteCount())
	stops := append(e.findUnassigned(true), e.findUnassigned(false)...)
	e.shuffle(stops)
	e.Instance.SortByPriority(stops)
	for i, stop := range stops {
		if i%256 == 0 && ctx.Err() != nil {
			break
		}
		maxCost := int64(kernel.InfiniteCost)
		if e.Instance.IsOptional(stop) && !ignoresPrizes {
			maxCost = e.Instance.Kernel.Prizes[stop]
		}
		e.insertAtBestPosition(stop, maxCost)
	}
	return e.exportSolution()
}

// insertWithPenalty adds every unassigned stop that has a position to a solution, which may become infeasible.
func (e *ejector) insertWithPenalty(solution *instance.Solution, weight int64) *instance.Solution {
	e.load(solution, e.Instance.Problem.MaxRouteCount())
	e.annealer.Penalty = kernel.NewSoftPenalty(weight)
	for _, stop := range e.findUnassigned(true) {
		e.insertAtBestPosition(stop, kernel.InfiniteCost)
	}
	return e.exportSolution()
}

// insertWithEjection tries to serve more stops than a solution does, or else to eliminate a route. It inserts stops
// with violations allowed, anneals at a rising penalty until phase ends, and ejects stops until every route is
// feasible. It returns a feasible solution, and the moves made.
func (e *ejector) insertWithEjection(
	ctx, phase context.Context, solution *instance.Solution,
) (*instance.Solution, int) {
	in, maxRouteCount := e.Instance, e.Instance.Problem.MaxRouteCount()
	eliminatesRoute := in.IsComplete(solution) && canEliminateRoute(in, solution) &&
		(!e.isSmallWithForbiddenArcs() || e.random.IntN(2) == 0)
	if eliminatesRoute {
		solution = e.removeShortRoute(solution)
		maxRouteCount = len(solution.Routes)
	}
	solution = e.releaseCapacity(solution)
	e.load(solution, max(maxRouteCount, len(solution.Routes)))
	e.annealer.Penalty = kernel.NewSoftPenalty(e.toWeight(e.Penalty.InitialWeight))
	stops := e.findUnassigned(true)
	if !eliminatesRoute && len(stops) > 0 {
		stops = e.sampleStopsToInsert(stops)
	}
	isRandom := e.random.IntN(e.Ejection.RandomInterval) == 0 || e.isSmallWithForbiddenArcs()
	for _, stop := range stops {
		if !isRandom || !e.insertAtRandomPosition(stop) {
			e.insertAtBestPosition(stop, kernel.InfiniteCost)
		}
	}
	moveCount := e.repair(phase)
	e.ejectUntilFeasible()
	return e.insertWhereFeasible(ctx, false), moveCount
}

// removeShortRoute removes the shortest of a few routes that have no pin.
func (e *ejector) removeShortRoute(solution *instance.Solution) *instance.Solution {
	shortest := kernel.None
	for draw := 0; draw < e.Ejection.RouteDraws; {
		index := e.random.IntN(len(solution.Routes))
		if stops := solution.Routes[index].Stops; !e.Instance.IsPinned(stops[0]) {
			draw++
			if shortest == kernel.None || len(stops) < len(solution.Routes[shortest].Stops) {
				shortest = index
			}
		}
	}
	return instance.NewSolution(slices.Delete(slices.Clone(solution.Routes), shortest, shortest+1))
}

// releaseCapacity may remove the stops of lower priority than an unassigned one, or a few at random:
// their capacity may be needed in another route than the one that will be overloaded.
func (e *ejector) releaseCapacity(solution *instance.Solution) *instance.Solution {
	in := e.Instance
	switch unassigned, choice := in.FindUnassigned(solution), e.random.IntN(4); {
	case len(unassigned) == 0 || choice == 0:
		meanCount := 1 + e.random.IntN(e.Ejection.MaxReleasedStops)
		probability := float64(meanCount) / float64(solution.CountStops()+len(solution.Routes)+1)
		return removeStops(in, solution, func(int32) bool { return e.random.Float64() < probability })
	case choice == 1:
		priority := in.Priorities[unassigned[e.random.IntN(len(unassigned))]]
		return removeStops(in, solution, func(stop int32) bool { return in.Priorities[stop] < priority })
	default:
		return solution
	}
}

// removeStops returns a feasible solution without the stops that match, except for pinned ones.
func removeStops(in *instance.Instance, solution *instance.Solution, matches func(stop int32) bool) *instance.Solution {
	routes := slices.Clone(solution.Routes)
	for i, route := range routes {
		routes[i].Stops = slices.DeleteFunc(slices.Clone(route.Stops), func(stop int32) bool {
			return !in.IsPinned(stop) && matches(stop)
		})
	}
	return in.MakeFeasible(routes)
}

// sampleStopsToInsert returns some of the stops: mostly few, and mostly of high priority and small demand.
func (e *ejector) sampleStopsToInsert(stops []int32) []int32 {
	e.shuffle(stops)
	count := int(math.Pow(float64(min(len(stops), e.Ejection.MaxForcedStops)+1), e.random.Float64()))
	stops = stops[:count+e.random.IntN(len(stops)-count+1)]
	if e.random.IntN(2) == 0 {
		e.Instance.SortByPriority(stops)
	}
	priorities := e.Instance.Priorities
	slices.SortStableFunc(stops, func(a, b int32) int { return cmp.Compare(priorities[b], priorities[a]) })
	return stops[:count]
}

// insertAtRandomPosition draws one link, and reports whether it could insert a stop after it.
func (e *ejector) insertAtRandomPosition(stop int32) bool {
	s := e.solution
	after := e.random.Int32N(e.Instance.StopCount + s.RouteCount)
	if !s.IsStop(after) {
		after = s.GetStartLink(after - e.Instance.StopCount)
	}
	route := s.Routes[s.Links[after].Route]
	if route.Size == 0 || route.ResidualCapacity < 0 ||
		e.Instance.HasFleet() && !s.Instance.CanServe(s.GetVehicle(s.Links[after].Route), stop) ||
		e.annealer.AddResourcePenalty(stop, after, 0) > kernel.InfiniteCost {
		return false
	}
	s.Insert(stop, after)
	s.Commit()
	return true
}

// repair anneals the routes that exceed a limit until none does, or the rounds end. It returns the moves made.
func (e *ejector) repair(ctx context.Context) (moveCount int) {
	a, s, params := e.annealer, e.solution, &e.Ejection
	flag, stopWatching := parallel.WatchContext(ctx)
	defer stopWatching()
	a.CancelFlag = flag
	a.SetUnassigned(e.findUnassigned(true))
	roundMoves := 5 + e.random.IntN(min(params.MaxRoundMoves, 2*int(e.Instance.StopCount)))
	temperature := e.ToCost(params.Temperature + e.random.Float64())
	for round := 0; round < params.RoundCount && s.ViolationCount > 0 && ctx.Err() == nil; round++ {
		focus := a.Focus[:0]
		for route := int32(1); route < s.RouteCount; route++ {
			if s.IsViolated(route) {
				focus = append(focus, e.collectRouteStops(route)...)
			}
		}
		e.shuffle(focus)
		a.FocusCount = int32(len(focus))
		moveCount += int(a.Anneal(int32(max(roundMoves, min(len(focus), 10*params.MaxRoundMoves))), temperature))
		a.Penalty = kernel.NewSoftPenalty(int64(math.Ceil(float64(a.Penalty.Weight) * params.WeightFactor)))
	}
	return moveCount
}

func (e *ejector) ejectUntilFeasible() {
	s := e.solution
	for route := int32(1); route < s.RouteCount; route++ {
		for s.IsViolated(route) {
			s.RemoveString(e.selectStopToEject(route), 1)
			s.Move.TouchRoute(route)
			s.Commit()
		}
	}
}

// selectStopToEject returns the stop whose removal helps a route most, of a few with its lowest priority.
func (e *ejector) selectStopToEject(route int32) int32 {
	s, priorities, stops := e.solution, e.Instance.Priorities, e.collectRouteStops(route)
	e.shuffle(stops)
	best := slices.MinFunc(stops, func(a, b int32) int { return cmp.Compare(priorities[a], priorities[b]) })
	stops = slices.DeleteFunc(stops, func(stop int32) bool { return priorities[stop] > priorities[best] })
	bestCost := int64(kernel.InfiniteCost)
	for _, stop := range stops[:min(len(stops), 1+e.random.IntN(e.Ejection.MaxEjectionDraws))] {
		s.RemoveString(stop, 1)
		if cost := e.annealer.ComputeMoveCost(); cost < bestCost {
			best, bestCost = stop, cost
		}
		s.Rollback()
	}
	return best
}
