package format

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format/internal/xlsx"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// A SavedPlan is a plan parsed from a file or a message, and not yet validated against the problem.
type SavedPlan struct {
	cvrp.PlanByID
	name        string
	cost        *float64    // the cost stated in a .sol; nil if there is none
	amounts     [][]float64 // by route and visit; nil unless the problem allows splits and the plan states amounts
	stopIndices []int       // every stop listed; nil if the plan refers to stops by id
	// findDeparture returns the time that the plan states, which includes the delays of an earlier re-plan, or 0.
	// It is nil for a format with no times.
	findDeparture func(id string) float64
}

// ReadPlan reads a .sol, or a .csv, .xlsx, .json or .geojson from WriterFor. It detects the format from the content.
func ReadPlan(in *pb.File, problem *cvrp.Problem) (SavedPlan, error) {
	if xlsx.HasSignature(in.GetContent()) {
		return readPlanWorkbook(in, problem)
	}
	file, err := newSource(in.GetName(), in.GetContent())
	if err != nil {
		return SavedPlan{}, err
	}
	if file.isJSON() && featureCollectionPattern.Match(file.text) {
		return readPlanGeoJSON(file, problem)
	}
	if file.isJSON() {
		var message pb.Plan
		if err := unmarshalJSON(file, &message); err != nil {
			return SavedPlan{}, err
		}
		return DecodePlan(file.name, &message, problem)
	}
	if table, found := findHeader(file, isPlanHeader); found {
		return readPlanTables(file, []csvTable{table}, problem)
	}
	solution, err := readSolution(file)
	if err != nil && strings.EqualFold(path.Ext(file.name), ".csv") {
		return SavedPlan{}, file.errorf(0, noPlanHeaderMessage)
	}
	if err != nil {
		return SavedPlan{}, err
	}
	solution, err = solution.indexByVehicle(problem)
	if err != nil {
		return SavedPlan{}, file.errorf(0, "%v", err)
	}
	return solution.toSavedPlan(file.name, problem), nil
}

func (s Solution) toSavedPlan(name string, problem *cvrp.Problem) SavedPlan {
	saved := SavedPlan{name: name, cost: s.Cost, stopIndices: append([]int{}, s.LeftOut...)}
	for _, route := range s.Routes {
		ids := make([]string, len(route))
		for i, stop := range route {
			ids[i] = fmt.Sprintf("number %d of %d", stop, problem.NodeCount()-1)
			if stop >= 1 && stop < problem.NodeCount() {
				ids[i] = problem.ID(stop)
			}
		}
		saved.Routes = append(saved.Routes, ids)
		saved.stopIndices = append(saved.stopIndices, route...)
	}
	return saved
}

// DecodePlan reads a message's stops by id, or by index if it has no ids. name is the file name in errors.
func DecodePlan(name string, in *pb.Plan, problem *cvrp.Problem) (SavedPlan, error) {
	saved := SavedPlan{name: name}
	routes := in.GetRoutes()
	visitCount := len(in.GetLeftOut())
	for _, route := range routes {
		visitCount += max(len(route.GetStops()), len(route.GetStopIds()))
		saved.Routes = append(saved.Routes, route.GetStopIds())
	}
	if visitCount > 2*cvrp.MaxStops {
		return saved, &Error{File: name, Message: fmt.Sprintf("there are more stops than the limit of %d", cvrp.MaxStops)}
	}
	hasIDs := slices.ContainsFunc(saved.Routes, func(ids []string) bool { return len(ids) > 0 })
	if !hasIDs && visitCount > len(in.GetLeftOut()) {
		solution := Solution{LeftOut: toInts(in.GetLeftOut())}
		for _, route := range routes {
			solution.Routes = append(solution.Routes, toInts(route.GetStops()))
		}
		saved = solution.toSavedPlan(name, problem)
	}
	if err := saved.decodeRouteDetails(routes, problem); err != nil {
		return saved, &Error{File: name, Message: err.Error()}
	}
	return saved, nil
}

// decodeRouteDetails sets the vehicles, times, amounts and pins of s, whose Routes correspond to routes.
func (s *SavedPlan) decodeRouteDetails(routes []*pb.Route, problem *cvrp.Problem) error {
	departureByID := map[string]float64{}
	s.findDeparture = func(id string) float64 { return departureByID[id] }
	hasAmounts := problem.AllowsSplitDelivery() &&
		slices.ContainsFunc(routes, func(route *pb.Route) bool { return len(route.GetAmounts()) > 0 })
	for i, route := range routes {
		s.Vehicles = append(s.Vehicles, route.GetVehicle())
		s.Starts = append(s.Starts, route.GetStartTime())
		s.Loads = append(s.Loads, route.GetLoad())
		if hasAmounts {
			s.amounts = append(s.amounts, route.GetAmounts())
		}
		ids := s.Routes[i]
		switch pinnedCount := int(route.GetPinned()); {
		case len(ids) == 0 && len(route.GetStops()) > 0:
			return fmt.Errorf("route %d has no stop ids, but other routes do", i+1)
		case hasAmounts && len(route.GetAmounts()) != len(ids):
			return fmt.Errorf("route %d has %d stops and %d amounts: give an amount for every visit of the plan, or for none",
				i+1, len(ids), len(route.GetAmounts()))
		case pinnedCount > len(ids):
			return fmt.Errorf("route %d has %d stops, so %d can't be pinned", i+1, len(ids), pinnedCount)
		case pinnedCount > 0:
			s.Pins = append(s.Pins, ids[pinnedCount-1])
		}
		s.Departures = append(s.Departures, route.GetDepartures())
		if departures := route.GetDepartures(); len(departures) == len(ids) {
			for j, id := range ids {
				departureByID[id] = departures[j]
			}
		}
	}
	return nil
}

func toInts(numbers []uint32) []int {
	converted := make([]int, len(numbers))
	for i, number := range numbers {
		converted[i] = int(number)
	}
	return converted
}

// Replan returns a copy of problem with s as its initial plan, and with pins added to s.Pins.
func (s SavedPlan) Replan(problem *cvrp.Problem, pins []string) (*cvrp.Problem, error) {
	if problem.AllowsSplitDelivery() && s.stopIndices != nil {
		s.stopIndices = slices.Compact(slices.Sorted(slices.Values(s.stopIndices)))
	}
	// Other solvers' files do not list the optional stops that they leave out.
	hasStopCount := len(s.stopIndices) == problem.StopCount() ||
		problem.HasPrizes() && len(s.stopIndices) < problem.StopCount()
	if s.stopIndices != nil && (!hasStopCount || slices.Max(append(s.stopIndices, 0)) >= problem.NodeCount()) {
		return nil, &Error{File: s.name, Message: fmt.Sprintf(
			"this plan has only positions, for %d stops, and the problem has %d: "+
				"after a change, start from a .csv or .json plan, which has ids",
			slices.Max(append(s.stopIndices, len(s.stopIndices))), problem.StopCount())}
	}
	s.Pins = slices.Concat(s.Pins, pins)
	next, err := problem.Replan(s.PlanByID)
	if err == nil && s.Now == nil && s.findDeparture != nil && problem.HasDurations() {
		// A stated time is rounded to a second, so only a larger difference is a delay.
		if departure := s.findLastPinnedDeparture(); departure > next.Now()+1 {
			s.Now = &departure
			next, err = problem.Replan(s.PlanByID)
		}
	}
	if errs, ok := errors.AsType[cvrp.ValidationErrors](err); ok {
		return nil, convertValidationErrors(errs, func(cvrp.ValidationError) Error { return Error{File: s.name} })
	}
	return next, err
}

// ListUnknownVehicles returns each vehicle that has stops in the plan, and is not in the problem's fleet.
func (s SavedPlan) ListUnknownVehicles(problem *cvrp.Problem) (names []string) {
	for i, name := range s.Vehicles {
		if problem.HasFleet() && name != "" && len(s.Routes[i]) > 0 && !problem.HasVehicle(name) {
			names = append(names, name)
		}
	}
	return names
}

func (s SavedPlan) findLastPinnedDeparture() (departure float64) {
	for _, id := range s.Pins {
		departure = max(departure, s.findDeparture(id))
	}
	return departure
}

// Validate returns the plan with unknown stops removed, and its constraint violations.
// A split plan without stated amounts gets them from AssignSplitAmounts.
func (s SavedPlan) Validate(problem *cvrp.Problem) (plan cvrp.Plan, violations []error, err error) {
	plan, violations = problem.ResolveIDs(s.PlanByID)
	if s.amounts != nil {
		violations = append(violations, problem.SetAmounts(plan, s.collectStatedAmounts(problem, plan))...)
	} else if err := problem.AssignSplitAmounts(plan); err != nil {
		return nil, nil, &Error{File: s.name, Message: err.Error()}
	}
	violations = append(violations, problem.Violations(plan)...)
	if err := checkStatedCost(problem, s.cost, problem.Cost(plan)); err != nil {
		violations = append(violations, err)
	}
	return plan, violations, nil
}

// collectStatedAmounts returns the stated amounts of the visits that remain in plan after ResolveIDs.
func (s SavedPlan) collectStatedAmounts(problem *cvrp.Problem, plan cvrp.Plan) (amounts []float64) {
	for r, route := range plan {
		for i, id := range s.Routes[r] {
			if len(route) > 0 && equalIDs(problem.ID(route[0].Stop), id) {
				amounts = append(amounts, s.amounts[r][i])
				route = route[1:]
			}
		}
	}
	return amounts
}

// A PlanWriter writes a plan in one file format.
type PlanWriter func(io.Writer, *cvrp.Problem, cvrp.Plan) error

var planWriters = map[string]PlanWriter{
	".sol":     writeSolution,
	".json":    writePlanJSON,
	".csv":     writePlanCSV,
	".xlsx":    writePlanWorkbook,
	".geojson": writeGeoJSON,
	".svg":     writeSVG,
}

// ValidatePlanExtension returns an error if extension has no PlanWriter.
func ValidatePlanExtension(extension string) error {
	if planWriters[strings.ToLower(extension)] == nil {
		return fmt.Errorf("the plan's extension must be .sol, .json, .csv, .xlsx, .geojson or .svg, not %.20q", extension)
	}
	return nil
}

// WriterFor returns the writer for an extension: .sol, .json, .csv, .xlsx, .geojson or .svg.
func WriterFor(extension string, problem *cvrp.Problem) (PlanWriter, error) {
	if points, _ := problem.Points(); points == nil && strings.EqualFold(extension, ".geojson") {
		return nil, errors.New("a .geojson needs coordinates, and the problem has only a matrix")
	}
	return planWriters[strings.ToLower(extension)], ValidatePlanExtension(extension)
}

func writePlanJSON(w io.Writer, problem *cvrp.Problem, plan cvrp.Plan) error {
	options := protojson.MarshalOptions{Multiline: true, EmitDefaultValues: true}
	text, err := options.Marshal(EncodePlan(problem, plan, DetailAll))
	if err == nil {
		_, err = w.Write(append(text, '\n'))
	}
	return err
}
