package format

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// minUnlimitedFleetSize leaves vehicles for later orders, when a lock turns unlimited vehicles into a fleet.
const minUnlimitedFleetSize = 100

// A problemEditor applies the Changes of a Continuation to its problem.
type problemEditor struct {
	Continuation
	errs        *changeErrors
	ids         []string       // by node of the earlier problem
	cancelIndex map[string]int // by a stop's id, its index in Changes.Cancelled
}

func newProblemEditor(c Continuation, errs *changeErrors) *problemEditor {
	e := &problemEditor{Continuation: c, errs: errs, ids: listNodeIDs(c.Input.Problem), cancelIndex: map[string]int{}}
	nodeByID := matchReferences(e.ids, c.Changes.GetCancelled())
	for i, id := range c.Changes.GetCancelled() {
		node, found := nodeByID[id]
		switch {
		case !found || node < 0:
			errs.addf(formatCancelledPath(i), "%.40q can't be cancelled: there is no such stop", id)
		case c.Input.IsDepot(node):
			errs.addf(formatCancelledPath(i), "%.40q can't be cancelled: it is a depot", id)
		case e.isCancelled(e.ids[node]):
			errs.addf(formatCancelledPath(i), "stop %.40q is cancelled twice", id)
		default:
			e.cancelIndex[e.ids[node]] = i
		}
	}
	return e
}

func formatCancelledPath(index int) string { return fmt.Sprintf("changes.cancelled[%d]", index) }

func formatAddedPath(index int, field string) string {
	return fmt.Sprintf("changes.added[%d].%s", index, field)
}

func (e *problemEditor) isCancelled(id string) bool {
	_, found := e.cancelIndex[id]
	return found
}

// encodeInitialRoute returns a route of previous without its cancelled stops. Its load still includes their goods.
func (e *problemEditor) encodeInitialRoute(previous cvrp.PlanByID, index, pinnedCount int) *pb.Route {
	route := &pb.Route{
		Vehicle: getElement(previous.Vehicles, index), Pinned: nilIfZero(uint32(pinnedCount)),
		StartTime: nilIfZero(previous.Starts[index]), Load: previous.Loads[index],
	}
	for position, id := range previous.Routes[index] {
		if e.isCancelled(id) && position >= pinnedCount {
			continue
		}
		if e.isCancelled(id) {
			e.errs.addf(formatCancelledPath(e.cancelIndex[id]), "stop %.40q can't be cancelled: it is marked as served", id)
		}
		route.StopIds = append(route.StopIds, id)
		if e.Input.HasDurations() {
			route.Departures = append(route.Departures, previous.Departures[index][position])
		}
	}
	return route
}

// applyChanges returns the changed problem, as a message and decoded. The latter is nil if it is invalid.
func (e *problemEditor) applyChanges() (*pb.Problem, *cvrp.Problem) {
	message, err := e.encodeProblem()
	if err != nil {
		e.errs.addf("changes", "a problem with this metric and more than %d stops can't be changed", cvrp.MaxMatrixStops)
		return nil, nil
	}
	locator := newStopLocator(e, message)
	added := e.copyAddedStops(message)
	locator.locateAddedStops(added)
	message.Stops = slices.DeleteFunc(message.GetStops(), func(stop *pb.Stop) bool { return e.isCancelled(stop.GetId()) })
	firstAddedNode := 1 + len(message.GetStops())
	message.Stops = append(message.Stops, added...)
	lockKeys := e.applyLocks(message)
	if !e.errs.isEmpty() {
		return nil, nil
	}
	locator.selectMatrixRows()
	problem := e.validateProblem(message, func(err cvrp.ValidationError) string {
		switch key, isLocked := lockKeys[err.Index]; {
		case err.Field == cvrp.FieldLock && isLocked:
			return formatMapPath("locks", key)
		case err.Index >= firstAddedNode && err.Field != cvrp.FieldFleet:
			_, field, _ := strings.Cut(formatFieldPath(err), ".")
			return formatAddedPath(err.Index-firstAddedNode, field)
		default:
			return "changes"
		}
	})
	return message, problem
}

// encodeProblem returns the earlier problem as one message, which shares its matrices and no other submessage.
func (e *problemEditor) encodeProblem() (*pb.Problem, error) {
	spec := e.Input.Spec()
	if e.Input.Roads != nil { // The next job gets its matrices by position.
		spec.Matrix, spec.Durations = nil, nil
	}
	parts, err := e.Input.Encode(spec.Matrix == nil && spec.Metric > cvrp.GreatCircle)
	if err != nil {
		return nil, err
	}
	message := parts[0]
	message.Distances, message.Durations = spec.Matrix, spec.Durations
	for _, part := range parts[1:] {
		message.Fleet = append(message.Fleet, part.GetFleet()...)
		message.Stops = append(message.Stops, part.GetStops()...)
		message.Distances = append(message.Distances, part.GetDistances()...)
	}
	// The earlier problem has passed these checks or skipped them, and its units are now converted.
	message.Options = Overlay(message.GetOptions(), &pb.ReadOptions{SkipChecks: PlausibilityChecks})
	if slices.Contains(e.ids[1:], e.ids[0]) { // A stop may have the depot's default id.
		message.Depot.Id = ""
	}
	message.Rules.Service = nilIfZero(cmp.Or(e.Input.defaultServiceTime, e.Request.GetProblem().GetRules().GetService()))
	for _, stop := range message.GetStops() {
		stop.Service = new(stop.GetService())
	}
	return message, nil
}

// copyAddedStops checks the ids of the added stops, and returns shallow copies of them.
func (e *problemEditor) copyAddedStops(message *pb.Problem) (added []*pb.Stop) {
	isTaken := map[string]bool{}
	for _, id := range e.ids {
		isTaken[norm.NFC.String(id)] = true
	}
	hasLoad := slices.ContainsFunc(message.GetStops(), func(stop *pb.Stop) bool {
		return slices.ContainsFunc(slices.Concat(stop.GetDemand(), stop.GetPickup()), func(x float64) bool { return x > 0 })
	})
	for i, original := range e.Changes.GetAdded() {
		stop := Overlay(original)
		id := norm.NFC.String(stop.GetId())
		if strings.TrimSpace(id) == "" {
			e.errs.addf(formatAddedPath(i, "id"), "an added stop needs an id")
		} else if isTaken[id] {
			e.errs.addf(formatAddedPath(i, "id"), "%.40q can't be added: a stop or a depot has that id already", id)
		}
		isTaken[id] = true
		if !hasLoad && len(stop.GetDemand()) == 0 {
			stop.Demand = make([]float64, len(e.Input.Capacity()))
		}
		added = append(added, stop)
	}
	return added
}

// applyLocks sets the stops' vehicles, and returns each key of Changes.Locks by its node in message.
func (e *problemEditor) applyLocks(message *pb.Problem) map[int]string {
	ids := []string{e.ids[0]}
	for _, stop := range message.GetStops() {
		ids = append(ids, stop.GetId())
	}
	isDepotID := map[string]bool{}
	for node, id := range e.ids {
		isDepotID[id] = e.Input.IsDepot(node)
	}
	keys := slices.Sorted(maps.Keys(e.Changes.GetLocks()))
	nodeByKey, keyByNode := matchReferences(ids, keys), map[int]string{}
	for _, key := range keys {
		switch node, found := nodeByKey[key]; {
		case e.isCancelled(key):
			e.errs.addf(formatMapPath("locks", key), "stop %.40q can't be locked: it is cancelled", key)
		case !found || node < 0:
			e.errs.addf(formatMapPath("locks", key), "%.40q can't be locked: there is no such stop", key)
		case node == 0 || isDepotID[ids[node]]:
			e.errs.addf(formatMapPath("locks", key), "%.40q can't be locked: it is a depot", key)
		case keyByNode[node] != "":
			e.errs.addf(formatMapPath("locks", key), "stop %.40q is locked twice", key)
		default:
			message.Stops[node-1].Vehicle, keyByNode[node] = e.Changes.GetLocks()[key], key
		}
	}
	hasLock := slices.ContainsFunc(message.GetStops(), func(stop *pb.Stop) bool { return stop.GetVehicle() != "" })
	if hasLock && !e.Input.HasFleet() {
		e.convertToFleet(message)
	}
	return keyByNode
}

// convertToFleet replaces identical vehicles with an equivalent fleet, whose names are the routes' numbers.
func (e *problemEditor) convertToFleet(message *pb.Problem) {
	rules := message.GetRules()
	if rules.GetSplitDelivery() {
		e.errs.addf("changes.locks", "locking a stop to a vehicle is not supported with split deliveries")
	}
	if len(e.Plan) > cvrp.MaxVehicles {
		e.errs.addf("changes.locks", "locking a stop needs a fleet, and the plan's %d routes exceed its limit of %d vehicles",
			len(e.Plan), cvrp.MaxVehicles)
	}
	count := cmp.Or(int(rules.GetVehicles()), max(len(message.GetStops()), len(e.Plan), minUnlimitedFleetSize))
	message.Fleet, rules.Vehicles = []*pb.Vehicle{{Count: new(int32(min(count, cvrp.MaxVehicles)))}}, nil
}

// validateProblem decodes message, and checks the added stops' coordinates. It returns nil if decoding fails.
func (e *problemEditor) validateProblem(message *pb.Problem, locate func(cvrp.ValidationError) string) *cvrp.Problem {
	problem, err := DecodeProblem(message)
	if errs, ok := errors.AsType[cvrp.ValidationErrors](err); ok {
		for _, err := range errs {
			e.errs.addf(locate(err), "%s", err.Message)
		}
		return nil
	} else if err != nil {
		e.errs.addf("changes", "%s", toError(err).Message)
		return nil
	}
	checker := &problemBuilder{locate: func(err cvrp.ValidationError) Error { return Error{Field: locate(err)} }}
	if len(e.Changes.GetAdded()) > 0 && checker.checkPositions(e.Input.Problem) == nil {
		for _, err := range ListErrors(checker.checkPositions(problem)).Errors {
			e.errs.addf(err.Field, "%s", strings.TrimSuffix(err.Message, positionAdvice))
		}
	}
	return problem
}
