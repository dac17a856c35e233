package format

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// A Continuation derives a request from an earlier one and its plan.
type Continuation struct {
	Request *pb.SolveRequest
	// Input is the decoded Request, with its pins.
	Input Input
	Plan  cvrp.Plan
	// Overrides is not nil, and may have settings, pins, now and interchangeable. Its pins add to those of Input.
	Overrides *pb.SolveRequest
	Changes   *pb.ProblemChanges
}

// changeErrors collects errors by the path of a field of CreateJobRequest.
// They have no remedies, since a continuation can't set the options that those name.
type changeErrors struct{ errorCollector }

func (e *changeErrors) addf(path, format string, arguments ...any) {
	e.add(Error{File: path, Field: path}.withMessage(format, arguments...))
}

// BuildRequest returns a self-contained request with Plan as its initial plan.
func (c Continuation) BuildRequest() (*pb.SolveRequest, error) {
	problem := c.Input.Problem
	previous := problem.PlanByID(problem.RestoreLoadedStops(c.Plan))
	request := &pb.SolveRequest{
		Input:           c.Request.GetInput(),
		Settings:        cmp.Or(c.Overrides.GetSettings(), c.Request.GetSettings()),
		Interchangeable: cmp.Or(c.Overrides.Interchangeable, &previous.Interchangeable),
	}
	var errs changeErrors
	pinnedCounts, lastDeparture := c.countPinnedStops(&errs, previous)
	request.Now = c.selectNow(&errs, previous.Now, lastDeparture)
	editor := newProblemEditor(c, &errs)
	initial := &pb.Plan{}
	for i := range previous.Routes {
		initial.Routes = append(initial.Routes, editor.encodeInitialRoute(previous, i, pinnedCounts[i]))
	}
	if len(initial.GetRoutes()) > 0 || request.Now != nil || c.Request.GetEarlier() != nil {
		request.Earlier = &pb.SolveRequest_Initial{Initial: initial}
	}
	if proto.Size(c.Changes) == 0 {
		return request, errs.combine(nil)
	}
	message, changed := editor.applyChanges()
	if changed != nil {
		c.checkLocks(&errs, changed, initial, request.GetInterchangeable())
	}
	request.Input = &pb.SolveRequest_Problem{Problem: message}
	request.Settings = Overlay(c.Input.SavedRequest.GetSettings(), request.GetSettings())
	return request, errs.combine(nil)
}

// countPinnedStops returns the length of each route's pinned prefix, and the latest departure from a new pin.
func (c Continuation) countPinnedStops(errs *changeErrors, previous cvrp.PlanByID) (counts []int, departure float64) {
	problem := c.Input.Problem
	earlierCounts := countPinnedStops(problem)
	counts = make([]int, len(c.Plan))
	var ids []string
	var routeIndices, positions []int // like ids
	for i, route := range c.Plan {
		for position, visit := range route {
			ids = append(ids, problem.ID(visit.Stop))
			routeIndices, positions = append(routeIndices, i), append(positions, position)
			counts[i] = max(counts[i], earlierCounts[visit.Stop])
		}
	}
	if problem.AllowsSplitDelivery() && len(c.Overrides.GetPins()) > 0 {
		errs.addf("request.pins", "marking stops as served is not supported with split deliveries")
		return counts, 0
	}
	indexByID := matchReferences(ids, c.Overrides.GetPins())
	for k, id := range c.Overrides.GetPins() {
		index, found := indexByID[id]
		if !found || index < 0 {
			errs.addf(fmt.Sprintf("request.pins[%d]", k), "%.40q can't be marked as served: it is not a stop of any route", id)
			continue
		}
		i, position := routeIndices[index], positions[index]
		if position >= counts[i] && problem.HasDurations() {
			departure = max(departure, previous.Departures[i][position])
		}
		counts[i] = max(counts[i], position+1)
	}
	return counts, departure
}

// selectNow returns the time of the re-plan, which never precedes that of an earlier one. It is nil if there is none.
func (c Continuation) selectNow(errs *changeErrors, earlier *float64, lastDeparture float64) *float64 {
	earliest := c.Input.Now()
	switch {
	case c.Overrides.Now != nil:
		if now := c.Overrides.GetNow(); now >= 0 && now < earliest {
			errs.addf("request.now", "the time %s is before %s, the time of the last re-plan",
				ClockString(now), ClockString(earliest))
		}
		return c.Overrides.Now
	case lastDeparture > earliest:
		return &lastDeparture
	default:
		return earlier
	}
}

// checkLocks rejects a lock that would take a stop from the vehicle that has served it, or that has its goods.
func (c Continuation) checkLocks(errs *changeErrors, changed *cvrp.Problem, initial *pb.Plan, isInterchangeable bool) {
	keys := slices.Sorted(maps.Keys(c.Changes.GetLocks()))
	nodeByKey := matchReferences(listNodeIDs(changed), keys)
	keyByID := map[string]string{}
	for key, node := range nodeByKey {
		keyByID[changed.ID(node)] = key
	}
	for i, route := range initial.GetRoutes() {
		for position, id := range route.GetStopIds() {
			key, isLocked := keyByID[id]
			isServed := position < int(route.GetPinned())
			isLoaded := route.GetPinned() > 0 && !isInterchangeable
			if !isLocked || c.Changes.GetLocks()[key] == "" || !isServed && !isLoaded ||
				changed.CanServe(changed.FindVehicleType(i, nil), nodeByKey[key]) {
				continue
			}
			cause := "has left with its goods"
			if isServed {
				cause = "has served it"
			}
			errs.addf(formatMapPath("locks", key), "stop %.40q can't be locked to the vehicle %.40q: the vehicle %.40q %s",
				id, c.Changes.GetLocks()[key], changed.Vehicle(i).Name, cause)
		}
	}
}

func listNodeIDs(problem *cvrp.Problem) []string {
	ids := make([]string, problem.NodeCount())
	for node := range ids {
		ids[node] = problem.ID(node)
	}
	return ids
}

// formatMapPath returns the field path of an entry in a map of ProblemChanges.
func formatMapPath(field, key string) string { return fmt.Sprintf("changes.%s[%.40q]", field, key) }
