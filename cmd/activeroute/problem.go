package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// problemFlags extend or override the content of a problem file.
type problemFlags struct {
	flags                                 *pflag.FlagSet
	rules                                 pb.Rules
	options                               pb.ReadOptions
	depot, matrixPath, durationMatrixPath string
	depotStop                             *pb.Stop
	fleetPath                             string
	rounding, minimize                    string
	vehicles                              int32
	openRoutes, splitDelivery, backhauls  bool
	unitlessSpeed                         string // the text of --speed, if it has no unit
	// ambiguousCapacities has the error for each number of --capacity, such as 1.200, by its value as a decimal.
	ambiguousCapacities map[float64]error
}

const splitDeliveryUsage = "a stop may be visited more than once, and its demand may exceed the vehicle capacity"

var (
	distanceUnits = map[string]float64{"": 1, "m": 1, "km": 1000, "mi": 1609.344}
	speedUnits    = map[string]float64{
		"": 1, "m/s": 1, "km/h": 1 / 3.6, "kmh": 1 / 3.6, "kph": 1 / 3.6, "mph": 1609.344 / 3600,
	}
)

func (p *problemFlags) register(flags *pflag.FlagSet) {
	p.flags, p.ambiguousCapacities = flags, map[float64]error{}
	registerNumberFlag := func(target **float64, name, usage string, parse func(string) (float64, error)) {
		flags.Func(name, usage, func(text string) error {
			value, err := parse(strings.TrimSpace(text))
			*target = &value
			if target == &p.rules.Speed || strings.HasSuffix(text, "h") { // Neither is ever in thousands.
				return err
			}
			return cmp.Or(checkFlagNumber(text), err)
		})
	}
	flags.Func("capacity", "the vehicle capacity, such as `20` or weight=900,pallets=6", p.addCapacity)
	flags.StringVar(&p.fleetPath, "fleet", "",
		"a CSV or .xlsx `FILE` of vehicles, with their capacities, depots, shifts, limits, costs and skills")
	flags.Int32Var(&p.vehicles, "vehicles", 0, "the maximum number of routes; 0 removes the file's limit")
	registerNumberFlag(&p.rules.VehicleCost, "vehicle-cost",
		"the fixed `COST` per route, in the unit that is minimized", newUnitParser(map[string]float64{"": 1}))
	registerNumberFlag(&p.rules.MaxDistance, "max-distance",
		"the maximum `DISTANCE` of a route, such as 120km, or in the problem's own unit", p.parseMaxDistance)
	registerNumberFlag(&p.rules.MaxDuration, "max-duration",
		"the shift length: the maximum travel and service `TIME` of a route, such as 8h, or in seconds", format.ParseSeconds)
	registerNumberFlag(&p.rules.Service, "service",
		"the service `TIME` of each stop that has none of its own, such as 5min", format.ParseSeconds)
	registerNumberFlag(&p.rules.Speed, "speed",
		"the `SPEED` that converts distances to durations, such as 30km/h, or in x/y units per second", p.parseSpeed)
	registerNumberFlag(&p.rules.Start, "start", "the `TIME` of day when routes start, such as 08:30", format.ParseClock)
	flags.BoolVar(&p.openRoutes, "open-routes", false, "routes end at their last stop")
	flags.BoolVar(&p.splitDelivery, "split-delivery", false, splitDeliveryUsage)
	flags.BoolVar(&p.backhauls, "backhauls", false,
		"a route makes all of its deliveries, and at least one, before any pickup")
	flags.StringVar(&p.minimize, "minimize", "",
		"distance, duration or cost (default: cost if the fleet has costs; duration if the only matrix is of durations)")
	flags.StringVar(&p.matrixPath, "matrix", "",
		"a `FILE` of road distances as CSV, or a table from OSRM or openrouteservice")
	flags.StringVar(&p.durationMatrixPath, "duration-matrix", "",
		"a `FILE` of travel times in seconds as CSV, or an OSRM response")
	flags.StringVar(&p.depot, "depot", "", "the `ID` of the depot's row in a CSV (default depot)")
	flags.Func("depot-at", "the position of a depot that has no row in the CSV, as `LAT,LNG` or x=X,y=Y",
		p.parseDepotPosition)
	flags.StringVar(&p.rounding, "rounding", "",
		"the rounding of distances between points: nearest, exact, up or dimacs (default: from the file)")
	p.registerOptions(flags)
}

func (p *problemFlags) registerOptions(flags *pflag.FlagSet) {
	flags.Func("column", "read a CSV's column in a role, as `ROLE=HEADING`, such as window=Slot; repeatable", p.addColumn)
	flags.StringArrayVar(&p.options.IgnoredColumns, "ignore-column", nil,
		"do not read the CSV's column with this `HEADING`; repeatable")
	flags.StringVar(&p.options.Sheet, "sheet", "", "the `NAME` of the workbook's sheet that has the stops")
	flags.StringVar(&p.options.FleetSheet, "fleet-sheet", "",
		"the `NAME` of the sheet that has the fleet, in the workbook of --fleet or else of the stops")
	flags.StringVar(&p.options.HiddenRows, "hidden-rows", "",
		"the `ACTION` for a sheet's hidden and filtered rows: include or exclude")
	flags.StringVar(&p.options.MatrixUnit, "matrix-unit", "", "the `UNIT` of a matrix of distances: m, km or mi")
	flags.StringVar(&p.options.DurationMatrixUnit, "duration-matrix-unit", "",
		"the `UNIT` of a matrix of durations: s, min or h")
	flags.StringVar(&p.options.ServiceUnit, "service-unit", "",
		"the `UNIT` of a service column whose heading has none: s, min or h")
	flags.StringVar(&p.options.Coordinates, "coordinates", "",
		"the coordinate system of x and y: planar, or degrees as lng-lat or lat-lng")
	flags.BoolVar(&p.options.StraightLines, "straight-lines", false,
		"keep great-circle distances, even with --osrm or on a server that has it")
	flags.Func("max-snap", "with roads, the largest `DISTANCE` from a stop to its road (default 1km)", p.parseMaxSnap)
	flags.StringSliceVar(&p.options.SkipChecks, "skip-checks", nil,
		"the plausibility `CHECKS` to skip, among "+strings.Join(format.PlausibilityChecks, ","))
}

func (p *problemFlags) parseMaxSnap(text string) (err error) {
	p.options.MaxSnap, err = newUnitParser(distanceUnits)(strings.TrimSpace(text))
	if err == nil && p.options.GetMaxSnap() <= 0 {
		err = errors.New("must be greater than 0")
	}
	return cmp.Or(checkFlagNumber(text), err)
}

// checkFlagNumber rejects a number that could be thousands. Before a unit, a point is the decimal separator.
func checkFlagNumber(text string) error {
	if hasUnit(strings.TrimSpace(text)) && !strings.Contains(text, ",") {
		return nil
	}
	return format.CheckNumberText(text)
}

func (p *problemFlags) addColumn(text string) error {
	role, heading, _ := strings.Cut(text, "=")
	role = strings.TrimSpace(role)
	if role == "" || heading == "" {
		return errors.New("expected ROLE=HEADING, such as window_start=Opens")
	}
	if p.options.Columns[role] != "" {
		return fmt.Errorf("the role %s is given twice: for the fleet's column, write fleet.%[1]s", role)
	}
	if p.options.Columns == nil {
		p.options.Columns = map[string]string{}
	}
	p.options.Columns[role] = heading
	return nil
}

var positionPattern = regexp.MustCompile(`^\s*(x=)?([^,\s]+)\s*,\s*(y=)?([^,\s]+)\s*$`)

func (p *problemFlags) parseDepotPosition(text string) error {
	errSyntax := errors.New("expected LAT,LNG or x=X,y=Y, with a point as the decimal separator, such as 52.09,5.12")
	parts := positionPattern.FindStringSubmatch(text)
	if parts == nil || len(parts[1]) != len(parts[3]) {
		return errSyntax
	}
	first, firstErr := strconv.ParseFloat(parts[2], 64)
	second, secondErr := strconv.ParseFloat(parts[4], 64)
	switch {
	case firstErr != nil || secondErr != nil:
		return errSyntax
	case parts[1] == "":
		p.depotStop = &pb.Stop{Place: &pb.Stop_LatLng{LatLng: &pb.LatLng{Lat: first, Lng: second}}}
	default:
		p.depotStop = &pb.Stop{Place: &pb.Stop_Point{Point: &pb.Point{X: first, Y: second}}}
	}
	return nil
}

func hasUnit(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err != nil
}

func (p *problemFlags) parseMaxDistance(text string) (float64, error) {
	p.options.MaxDistanceInMetres = hasUnit(text)
	return newUnitParser(distanceUnits)(text)
}

func (p *problemFlags) parseSpeed(text string) (float64, error) {
	p.options.SpeedInMetres = hasUnit(text)
	p.unitlessSpeed = ""
	if !hasUnit(text) {
		p.unitlessSpeed = text
	}
	return newUnitParser(speedUnits)(text)
}

// newUnitParser returns a parser for a number followed by a key of units, such as 30km/h.
func newUnitParser(units map[string]float64) func(string) (float64, error) {
	return func(text string) (float64, error) {
		digits := strings.TrimRight(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz/ ")
		value, err := strconv.ParseFloat(digits, 64)
		unit := strings.TrimSpace(strings.ToLower(text)[len(digits):])
		switch {
		case err != nil:
			return 0, errors.New("expected a number, with a point as the decimal separator")
		case units[unit] == 0:
			return 0, fmt.Errorf("unknown unit %q", unit)
		}
		return value * units[unit], nil
	}
}

var namedThousandsPattern = regexp.MustCompile(`=\s*([1-9]\d{0,2},\d{3})\s*(,|$)`)

func (p *problemFlags) addCapacity(text string) error {
	// After a name, a comma before three digits can't start another dimension, which would need a name too.
	if match := namedThousandsPattern.FindStringSubmatch(text); match != nil {
		return format.CheckNumberText(match[1])
	}
	for part := range strings.SplitSeq(text, ",") {
		if name, amount, hasName := strings.Cut(part, "="); hasName {
			p.rules.Dimensions = append(p.rules.Dimensions, strings.TrimSpace(name))
			part = amount
		}
		amount, err := strconv.ParseFloat(strings.TrimSpace(part), 64)
		if err != nil {
			return fmt.Errorf("%q is not a number", part)
		}
		if err := format.CheckNumberText(part); err != nil {
			p.ambiguousCapacities[amount] = err
		}
		p.rules.Capacity = append(p.rules.Capacity, amount)
	}
	return nil
}

// validateFlags checks the flags whose validity depends on the problem.
func (p *problemFlags) validateFlags(problem *cvrp.Problem) error {
	return cmp.Or(p.validateSpeedUnit(problem), p.validateCapacity(problem))
}

// validateCapacity rejects a capacity such as 1.200 if, as a decimal, it would hold under half of the loads.
func (p *problemFlags) validateCapacity(problem *cvrp.Problem) error {
	if slices.Contains(p.options.GetSkipChecks(), format.CheckCapacity) || problem.AllowsSplitDelivery() {
		return nil
	}
	for d, capacity := range problem.UnscaleLoad(problem.Capacity()) {
		if err := p.ambiguousCapacities[capacity]; err != nil && capacity < format.ComputeMedianLoad(problem.Spec(), d) {
			return wire.InvalidArgumentf("--capacity: %v", err)
		}
	}
	return nil
}

// validateSpeedUnit rejects a unitless speed with geographic coordinates: it would be parsed as m/s,
// while the user probably means km/h.
func (p *problemFlags) validateSpeedUnit(problem *cvrp.Problem) error {
	if _, metric := problem.Points(); metric == cvrp.GreatCircle && p.unitlessSpeed != "" && p.rules.GetSpeed() != 0 {
		return wire.InvalidArgumentf("--speed: a unit is required, such as %skm/h, %[1]smph or %[1]sm/s", p.unitlessSpeed)
	}
	return nil
}

func (p *problemFlags) readProblemFile(path string) (*pb.ProblemFile, error) {
	rounding, isKnown := pb.Rounding_value["ROUNDING_"+strings.ToUpper(p.rounding)]
	if !isKnown && p.rounding != "" {
		return nil, wire.InvalidArgumentf("--rounding: %q is not nearest, exact, up or dimacs", p.rounding)
	}
	objective, isKnown := pb.Objective_value["OBJECTIVE_"+strings.ToUpper(p.minimize)]
	if !isKnown && p.minimize != "" {
		return nil, wire.InvalidArgumentf("--minimize: %q is not distance, duration or cost", p.minimize)
	}
	p.rules.Rounding = pb.Rounding(rounding)
	p.rules.Minimize = pb.Objective(objective)
	p.rules.Vehicles = getIfSet(p.flags, "vehicles", p.vehicles)
	p.rules.OpenRoutes = getIfSet(p.flags, "open-routes", p.openRoutes)
	p.rules.SplitDelivery = getIfSet(p.flags, "split-delivery", p.splitDelivery)
	p.rules.Backhauls = getIfSet(p.flags, "backhauls", p.backhauls)
	var files [4]*pb.File
	for i, path := range []string{path, p.matrixPath, p.durationMatrixPath, p.fleetPath} {
		var err error
		files[i], err = readFile(path)
		if err != nil {
			return nil, err
		}
	}
	file := &pb.ProblemFile{
		Name: files[0].GetName(), Content: files[0].GetContent(), Rules: &p.rules, Depot: p.depot,
		Matrix: files[1], DurationMatrix: files[2], Fleet: files[3], DepotStop: p.depotStop,
	}
	if proto.Size(&p.options) > 0 { // An older server rejects unknown fields.
		file.Options = &p.options
	}
	return file, nil
}

// getIfSet returns nil if the flag was not set, which distinguishes that from an explicit zero.
func getIfSet[T any](flags *pflag.FlagSet, name string, value T) *T {
	if flags.Changed(name) {
		return &value
	}
	return nil
}
