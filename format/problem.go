package format

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// An Input is a parsed problem with metadata about its file.
type Input struct {
	*cvrp.Problem
	// PlanExtension is the plan format that corresponds to the input format: .sol, .csv or .json.
	PlanExtension  string
	IgnoredColumns []string
	// SavedRequest holds the settings, initial plan and pins if the file is a saved request. Otherwise it is nil.
	SavedRequest *pb.SolveRequest
	// Roads is nil unless ReadOptions.Roads applies to the problem.
	Roads *RoadOptions
	// defaultServiceTime is that of a stop that states none, and so of one that a re-plan adds.
	defaultServiceTime float64
}

// Writer calls WriterFor. An empty extension defaults to in.PlanExtension.
func (in Input) Writer(extension string) (PlanWriter, error) {
	return WriterFor(cmp.Or(extension, in.PlanExtension, ".json"), in.Problem)
}

// ReadProblem reads a VRPLIB file, a CSV or .xlsx of stops, or a Problem or a SolveRequest as JSON, by content.
// The stops are numbered in file order, skipping the depot. An error is an *Error or an ErrorList.
func ReadProblem(in *pb.ProblemFile) (Input, error) {
	input, _, err := readProblem(in)
	return input, err
}

// readProblem also returns the builder, which may be nil, for the tables that it has read.
func readProblem(in *pb.ProblemFile) (Input, *problemBuilder, error) {
	if err := validateOptions(in.GetOptions()); err != nil {
		return Input{}, nil, err
	}
	file, err := newStopsSource(in)
	if err == nil {
		in, err = applyFleetSheet(in)
	}
	if err != nil {
		return Input{}, nil, WithField(err, contentField)
	}
	if in.GetFleet() != nil && len(in.GetVehicles()) > 0 {
		return Input{}, nil, newRequestError(fleetField, "the fleet is given both as a file and as a table: remove one")
	}
	if IsSavedRequest(in.GetContent()) {
		input, err := readSavedRequest(file, in)
		return input, nil, WithField(err, contentField)
	}
	builder, extension, err := parseProblemFile(file, in)
	if builder == nil {
		return Input{}, nil, WithField(err, contentField)
	} else if err != nil {
		return Input{}, builder, builder.errs.combine(err)
	}
	input, err := builder.buildInput(file, in, extension)
	return input, builder, err
}

// buildInput applies the options, fleet, matrix files and rules of in, and builds the problem.
func (b *problemBuilder) buildInput(file source, in *pb.ProblemFile, planExtension string) (Input, error) {
	b.options = Overlay(b.options, in.GetOptions())
	var problem *cvrp.Problem
	var err error
	if !b.isCSV {
		err = cmp.Or(b.checkOwnDepot(file, in), b.addFleet(in))
	}
	if err == nil {
		err = b.addMatrices(in.GetMatrix(), in.GetDurationMatrix())
	}
	if err == nil {
		problem, err = b.build(in.GetRules())
	}
	if err := b.errs.combine(err); err != nil {
		return Input{}, err
	}
	return Input{
		Problem: problem, PlanExtension: planExtension, IgnoredColumns: b.ignoredColumns, Roads: b.roads,
		defaultServiceTime: b.defaultServiceTime,
	}, nil
}

// checkOwnDepot rejects another depot than the one that a VRPLIB or JSON file declares.
func (b *problemBuilder) checkOwnDepot(file source, in *pb.ProblemFile) error {
	switch depot := in.GetDepot(); {
	case in.GetDepotStop() != nil:
		return newRequestError(depotStopField, "the file declares its own depot, so another can't be given")
	case depot != "" && !equalIDs(depot, b.spec.IDs[0]):
		return WithField(file.errorf(0, "this file declares its own depot, which is not %.40q", depot), depotField)
	}
	return nil
}

func parseProblemFile(file source, in *pb.ProblemFile) (builder *problemBuilder, planExtension string, err error) {
	if file.isJSON() {
		builder, err = readProblemJSON(file)
		return builder, ".json", err
	}
	switch stops, found := findStopsTable(file, in); {
	case found:
		builder, err = readStops(stops, in)
		return builder, ".csv", err
	case file.sheet != nil || hasCSVExtension(file) && !bytes.Contains(file.text, []byte(demandSection)):
		return nil, "", file.errorf(0, "there is no header row: it needs a column id, and lat and lng, x and y, or a demand")
	default:
		builder, err = readVRPLIB(file, in.GetRules())
		return builder, ".sol", err
	}
}

// A problemBuilder holds a parsed problem file before separate rules and matrices are applied.
type problemBuilder struct {
	spec               cvrp.Spec
	locate             func(cvrp.ValidationError) Error // returns only the location
	errs               errorCollector
	depotIndex         int             // in file order
	defaultServiceTime float64         // for the stops that are not in serviceTimes
	serviceTimes       map[int]float64 // by node
	lengthLimit        float64         // VRPLIB's DISTANCE, which bounds travel plus service
	impliedSpeed       float64         // VRPLIB's, which applies if neither the rules nor a matrix give durations
	ignoredColumns     []string
	fleet              *fleetInput // nil if there is none, or if it is already in spec.Fleet
	hasVehiclesRule    bool        // the rules limit the number of routes, as opposed to a VRPLIB file
	roads              *RoadOptions

	options                            *pb.ReadOptions
	distanceMetadata, durationMetadata matrixMetadata
	matrixIndices                      []int   // each node's row in the matrices, if the stops state them
	metresPerUnit                      float64 // of spec.Matrix, once applyUnits has run
	speedRule                          float64 // the speed set by the rules, as opposed to one that VRPLIB implies
	usesDistanceUnit                   bool    // a value of the fleet file depends on metresPerUnit
	formerDepots                       []int   // the nodes that are depots in a fleet that the fleet file replaces

	isCSV      bool
	stopsTable *columnTable
	dimensions []*dimension // of a CSV of stops
	// hasPlaceholderCapacity and hasPlaceholderDepot are set once their error is in errs, so that others can be found.
	hasPlaceholderCapacity, hasPlaceholderDepot bool
	fileIndices                                 []int // each node's row in a CSV of stops
	fileRowCount                                int   // of a CSV of stops, whose unused depots are not nodes
	unitlessServices                            columnSample
	fleetFile                                   *fleetFile
	timeline                                    timeline
	windows                                     []stopWindows // by node, or nil
	currency                                    currency
}

// fileIndex converts a node index, where the depot is 0, to its index in file order.
func (b *problemBuilder) fileIndex(node int) int {
	switch {
	case b.fileIndices != nil:
		return b.fileIndices[node]
	case node == 0:
		return b.depotIndex
	case node <= b.depotIndex:
		return node - 1
	default:
		return node
	}
}

func (b *problemBuilder) newFieldError(field cvrp.Field, message string) error {
	return b.newNodeError(field, cvrp.NoIndex, message)
}

func (b *problemBuilder) newNodeError(field cvrp.Field, node int, message string) error {
	return b.locateErrors(cvrp.ValidationErrors{{Field: field, Index: node, Message: message}})
}

// locateErrors gives each error its file and line, and its field if a rule or a matrix file has it.
func (b *problemBuilder) locateErrors(errs cvrp.ValidationErrors) error {
	return convertValidationErrors(errs, func(err cvrp.ValidationError) Error {
		location := b.locate(err)
		switch field := findRequestField(err.Field); {
		case field == matrixField:
			location.Field = b.distanceMetadata.field
		case field == durationMatrixField:
			location.Field = b.durationMetadata.field
		case strings.HasPrefix(field, rulesPrefix) && err.Index == cvrp.NoIndex && location.Line == 0:
			location.Field = field
		}
		return location
	}).simplify()
}

var (
	roundings = map[pb.Rounding]cvrp.Rounding{
		pb.Rounding_ROUNDING_EXACT: cvrp.Exact, pb.Rounding_ROUNDING_NEAREST: cvrp.Nearest, pb.Rounding_ROUNDING_UP: cvrp.Up,
		pb.Rounding_ROUNDING_DIMACS: cvrp.Dimacs,
	}
	objectives = map[pb.Objective]cvrp.Objective{
		pb.Objective_OBJECTIVE_DISTANCE: cvrp.Distance, pb.Objective_OBJECTIVE_DURATION: cvrp.Duration,
		pb.Objective_OBJECTIVE_COST: cvrp.Money,
	}
)

// applyRules overrides each value that is set in rules.
func (b *problemBuilder) applyRules(rules *pb.Rules) error {
	rules = cmp.Or(rules, &pb.Rules{})
	spec := &b.spec
	for target, value := range map[*float64]*float64{
		&spec.VehicleCost: rules.VehicleCost, &spec.MaxDistance: rules.MaxDistance, &spec.MaxDuration: rules.MaxDuration,
		&spec.Speed: rules.Speed, &spec.Start: rules.Start, &b.defaultServiceTime: rules.Service,
	} {
		*target = *cmp.Or(value, target)
	}
	spec.OpenRoutes = *cmp.Or(rules.OpenRoutes, &spec.OpenRoutes)
	spec.SplitDelivery = *cmp.Or(rules.SplitDelivery, &spec.SplitDelivery)
	spec.Backhauls = *cmp.Or(rules.Backhauls, &spec.Backhauls)
	b.speedRule = *cmp.Or(rules.Speed, &b.speedRule)
	if rules.Vehicles != nil {
		spec.Vehicles = int(rules.GetVehicles())
		b.hasVehiclesRule = spec.Vehicles != 0
	}
	if rounding, known := roundings[rules.GetRounding()]; known {
		spec.Rounding = rounding
	} else if rules.GetRounding() != 0 {
		return b.newFieldError(cvrp.FieldRounding, rules.GetRounding().String()+" is not a rounding mode")
	}
	if rules.GetMinimize() != 0 {
		spec.Minimize = cmp.Or(objectives[rules.GetMinimize()], cvrp.Objective(rules.GetMinimize().String()))
	}
	return b.applyCapacity(rules.GetCapacity(), rules.GetDimensions())
}

func (b *problemBuilder) applyCapacity(capacity []float64, names []string) error {
	switch spec := &b.spec; {
	case b.hasPlaceholderCapacity:
		return nil
	case len(names) == 0:
	case len(names) != len(capacity) && (len(capacity) > 0 || !b.hasFleet()):
		return b.newFieldError(cvrp.FieldCapacity, "the capacity needs a name for each number, or for none")
	case spec.Dimensions == nil || slices.Equal(names, spec.Dimensions):
		spec.Dimensions = names
	case b.isCSV: // The fleet file has added dimensions after these.
	default:
		return b.newFieldError(cvrp.FieldCapacity,
			"the capacity's dimensions must be, in order: "+strings.Join(spec.Dimensions, ", "))
	}
	if len(capacity) > 0 {
		b.spec.Capacity = capacity
	}
	if err := checkCapacityLength(capacity, b.countDemandDimensions()); err != nil {
		return b.newFieldError(cvrp.FieldCapacity, err.Error())
	}
	return nil
}

// countDemandDimensions returns the length of the longest demand or pickup.
func (b *problemBuilder) countDemandDimensions() (count int) {
	for _, amounts := range slices.Concat(b.spec.Demands, b.spec.Pickups) {
		count = max(count, len(amounts))
	}
	return count
}

func (b *problemBuilder) build(rules *pb.Rules) (*cvrp.Problem, error) {
	if err := b.applyRules(rules); err != nil {
		return nil, err
	}
	b.applyCoordinates()
	if err := b.applyUnits(); err != nil {
		return nil, err
	}
	if err := b.addRoadPlaceholders(); err != nil {
		return nil, err
	}
	if b.spec.Speed == 0 && b.spec.Durations == nil {
		b.spec.Speed = b.impliedSpeed
	}
	if err := b.applyCSVValues(); err != nil {
		return nil, err
	}
	b.fillEmptyDemands()
	b.applyServiceTimes()
	if err := b.applyLengthLimit(rules); err != nil {
		return nil, err
	}
	if err := b.applyFleet(); err != nil {
		return nil, err
	}
	if err := b.resolveAssignments(); err != nil {
		return nil, err
	}
	b.resolveSkills()
	b.clearDefaultDepotServices()
	b.spec.DistanceUnit = cmp.Or(findKey(metresByUnit, b.findMetresPerUnit()), b.spec.DistanceUnit)
	b.spec.Currency = cmp.Or(strings.ToUpper(string(b.currency)), b.spec.Currency)
	problem, err := cvrp.New(b.spec)
	if errs, ok := errors.AsType[cvrp.ValidationErrors](err); ok {
		return nil, b.locateErrors(slices.DeleteFunc(errs, func(err cvrp.ValidationError) bool {
			return b.hasPlaceholderDepot && err.Index == 0 && err.Field != cvrp.FieldFleet && err.Needs == nil
		}))
	}
	if err == nil && b.errs.isEmpty() {
		err = b.checkPlausibility(problem)
	}
	if err != nil {
		return nil, err
	}
	return problem, nil
}

// fillEmptyDemands sets a demand of 0 at a stop that has only a pickup, and at every node if there is no load at all.
func (b *problemBuilder) fillEmptyDemands() {
	spec := &b.spec
	isSet := func(amounts []float64) bool { return len(amounts) > 0 }
	hasLoad := slices.ContainsFunc(spec.Demands, isSet) || slices.ContainsFunc(spec.Pickups, isSet)
	dimensionCount := b.countDimensions()
	if !hasLoad && dimensionCount == 0 {
		spec.Capacity = []float64{1}
		spec.Demands = slices.Repeat([][]float64{{0}}, len(spec.Demands))
	}
	zeros := make([]float64, dimensionCount)
	for node, pickup := range spec.Pickups {
		if isSet(pickup) && !isSet(spec.Demands[node]) {
			spec.Demands[node] = zeros
		}
	}
}

func (b *problemBuilder) applyServiceTimes() {
	if b.defaultServiceTime == 0 && len(b.serviceTimes) == 0 {
		return
	}
	b.spec.Services = slices.Repeat([]float64{b.defaultServiceTime}, len(b.spec.Demands))
	for node, service := range b.serviceTimes {
		b.spec.Services[node] = service
	}
}

// clearDefaultDepotServices leaves a depot only a service time of its own, since the default is for stops.
func (b *problemBuilder) clearDefaultDepotServices() {
	for _, node := range listDepotNodes(b.spec.Fleet) {
		if node >= 0 && node < len(b.spec.Services) {
			b.spec.Services[node] = b.serviceTimes[node]
		}
	}
}

// applyLengthLimit converts VRPLIB's DISTANCE to a limit on distance, or on duration if there are service times.
func (b *problemBuilder) applyLengthLimit(rules *pb.Rules) error {
	switch spec := &b.spec; {
	case b.lengthLimit == 0:
	case b.defaultServiceTime == 0 && rules != nil && rules.MaxDistance != nil:
	case b.defaultServiceTime == 0:
		spec.MaxDistance = min(cmp.Or(spec.MaxDistance, b.lengthLimit), b.lengthLimit)
	case rules != nil && rules.MaxDuration != nil && (spec.Speed != 0 || spec.Durations != nil):
	case spec.Speed != 0 || spec.Durations != nil:
		return withRemedies(b.newFieldError(cvrp.FieldMaxDuration, "DISTANCE limits travel plus service time at a speed "+
			"of 1: with other durations, limit the duration instead"), suggest(maxDurationField))
	default:
		spec.Speed = 1
		spec.MaxDuration = *cmp.Or(cmp.Or(rules, &pb.Rules{}).MaxDuration, &b.lengthLimit)
	}
	return nil
}
