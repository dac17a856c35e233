package format

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// unitSquareSpan is the bounding-box size below which EUC_2D distances are not rounded, since that would erase them.
const unitSquareSpan = 10

// readVRPLIB parses a VRPLIB file. The file's node numbers become the ids.
func readVRPLIB(file source, rules *pb.Rules) (*problemBuilder, error) {
	document, err := scanVRPLIB(file)
	if err != nil {
		return nil, err
	}
	r := &vrplibReader{
		vrplibDocument: document, rules: rules, rowsByField: map[cvrp.Field][]sourceLine{},
	}
	for _, read := range []func() error{
		r.readType, r.readSize, r.readLimits, r.readNodeNumbers, r.readDemands, r.readDepots, r.readPoints,
		r.readCosts, r.readPickups, r.readPrizes, r.readTimes, r.readVehicles, r.readUnit,
	} {
		if err := read(); err != nil {
			return nil, err
		}
	}
	r.locate = r.locateError
	return &r.problemBuilder, nil
}

type vrplibReader struct {
	*vrplibDocument
	problemBuilder
	rules     *pb.Rules
	nodeCount int
	nodes     numbering
	// nodeByNumber maps the file's node numbers to node indices.
	nodeByNumber map[int]int
	depots       []int // node indices, ascending
	demands      vrplibTable
	// rowsByField holds the rows, in file order, of the section that each per-node field was read from.
	rowsByField map[cvrp.Field][]sourceLine
	// euclideanRounding is the default rounding of EUC_2D for the file's TYPE.
	euclideanRounding cvrp.Rounding
}

// A vrplibType holds what a value of TYPE implies.
type vrplibType struct {
	rounding cvrp.Rounding // the convention of that type's published costs
	sections []string      // required, so that a file that has lost one is not solved as an easier problem
}

var vrplibTypes = map[string]vrplibType{
	"CVRP":    {rounding: cvrp.Nearest},
	"ACVRP":   {rounding: cvrp.Nearest},
	"DCVRP":   {rounding: cvrp.Nearest},
	"VRP":     {rounding: cvrp.Nearest},
	"SDVRP":   {rounding: cvrp.Nearest},
	"VRPB":    {rounding: cvrp.Nearest, sections: []string{backhaulSection}},
	"VRPTW":   {rounding: cvrp.Dimacs, sections: []string{windowSection}},
	"CVRPTW":  {rounding: cvrp.Dimacs, sections: []string{windowSection}},
	"PCVRPTW": {rounding: cvrp.Dimacs, sections: []string{windowSection, prizeSection}},
	"HFVRP":   {rounding: cvrp.Exact},
	"MDVRP":   {rounding: cvrp.Exact, sections: []string{depotSection}},
	"MDVRPTW": {rounding: cvrp.Exact, sections: []string{depotSection, windowSection}},
	"SDVRPTW": {rounding: cvrp.Exact, sections: []string{windowSection, allowedClientsSection}},
	"VRPSPD":  {rounding: cvrp.Exact, sections: []string{backhaulSection}},
}

func (r *vrplibReader) readType() error {
	name, line := cmp.Or(r.upperValue("TYPE"), "CVRP"), r.lineNumber("TYPE")
	kind, isKnown := vrplibTypes[name]
	if !isKnown {
		return r.errorf(line, "TYPE %.40q is not supported: it must be one of %s",
			name, strings.Join(slices.Sorted(maps.Keys(vrplibTypes)), ", "))
	}
	for _, section := range kind.sections {
		if !r.hasEntry(section) {
			return r.errorf(line, "%s is missing, and TYPE %s needs it", section, name)
		}
	}
	r.euclideanRounding = kind.rounding
	r.spec.Backhauls = name == "VRPB"
	// SDVRP also abbreviates the site-dependent problem, which lists each vehicle's clients.
	r.spec.SplitDelivery = name == "SDVRP" && !r.hasEntry(allowedClientsSection)
	return nil
}

func (r *vrplibReader) readSize() (err error) {
	r.nodeCount, err = parseHeader(r.vrplibDocument, "DIMENSION", parseInteger)
	if err != nil {
		return err
	}
	limit := cvrp.MaxStops + 1
	if r.lineNumber(weightSection) != 0 {
		limit = cvrp.MaxMatrixStops + 1
	}
	switch {
	case r.lineNumber("DIMENSION") == 0:
		return r.errorf(0, "DIMENSION is missing")
	case r.nodeCount < 1 || r.nodeCount > limit:
		return r.errorf(r.lineNumber("DIMENSION"), "DIMENSION %d must be from 1 to the limit of %d", r.nodeCount, limit)
	}
	r.nodes = numbering{noun: "node", countKeyword: "DIMENSION", count: r.nodeCount}
	if name, ok := r.entries["NAME"]; ok {
		r.spec.Name = strings.ToValidUTF8(string(name.text[:min(len(name.text), cvrp.MaxTextBytes)]), "")
	}
	return nil
}

func (r *vrplibReader) readLimits() error {
	var errs [3]error
	r.spec.Vehicles, errs[0] = parseHeader(r.vrplibDocument, "VEHICLES", parseInteger)
	r.lengthLimit, errs[1] = parseHeader(r.vrplibDocument, "DISTANCE", parseNumber)
	r.defaultServiceTime, errs[2] = parseHeader(r.vrplibDocument, "SERVICE_TIME", parseNumber)
	if len(r.rules.GetCapacity()) == 0 && !r.hasVehicleProperty(capacityKeyword) {
		return withRemedies(r.errorf(0, "CAPACITY is missing: add it, or give a capacity"), suggest(capacityField))
	}
	return errors.Join(errs[:]...)
}

func (r *vrplibReader) readCosts() error {
	kind, line := r.upperValue("EDGE_WEIGHT_TYPE"), r.lineNumber("EDGE_WEIGHT_TYPE")
	hasMatrix := r.lineNumber(weightSection) != 0
	switch {
	case hasMatrix && (kind == "EXPLICIT" || kind == ""):
		return r.readMatrix()
	case hasMatrix:
		return r.errorf(line, "there is an %s, so EDGE_WEIGHT_TYPE must be EXPLICIT, not %.40q", weightSection, kind)
	case kind == "EXPLICIT":
		return r.errorf(line, "%s is missing", weightSection)
	case kind == "EUC_2D" || kind == "":
		if _, span := cvrp.Bounds(r.spec.Points); span >= unitSquareSpan {
			r.spec.Rounding = r.euclideanRounding
		}
	case kind == "EXACT_2D":
	case kind == "CEIL_2D":
		r.spec.Rounding = cvrp.Up
	case kind == "ATT":
		r.spec.Metric, r.spec.Rounding = cvrp.PseudoEuclidean, cvrp.Up
	case kind == "GEO":
		r.spec.Metric, r.spec.Rounding = cvrp.Geographic, cvrp.Up
	default:
		return r.errorf(line,
			"EDGE_WEIGHT_TYPE %.40q is not supported: use EUC_2D, EXACT_2D, CEIL_2D, ATT, GEO or EXPLICIT", kind)
	}
	return nil
}

// readUnit reads the unit of the file's own matrix.
func (r *vrplibReader) readUnit() error {
	r.distanceMetadata.skipsUnitConversion = true
	name := strings.ToLower(r.upperValue(unitKeyword))
	switch unit := unitByName[name]; {
	case name == "" || name == "distance":
	case r.spec.Matrix == nil:
		return r.errorf(r.lineNumber(unitKeyword), "%s needs an %s: remove the line", unitKeyword, weightSection)
	case metresByUnit[unit] > 0 || unit == "s":
		r.distanceMetadata.unit = unit
	default:
		return r.errorf(r.lineNumber(unitKeyword), "%s is %.40q: write m, km, mi or sec", unitKeyword, name)
	}
	if r.distanceMetadata.unit == "s" && (r.lengthLimit == 0 || r.defaultServiceTime == 0) {
		r.spec.Speed = 1 // build does the same for DISTANCE with SERVICE_TIME.
	}
	return nil
}

// locateError returns the file and line that validationErr refers to.
func (r *vrplibReader) locateError(validationErr cvrp.ValidationError) Error {
	line := 0
	switch rows := r.rowsByField[validationErr.Field]; {
	case rows != nil && validationErr.Index != cvrp.NoIndex:
		line = rows[r.fileIndex(validationErr.Index)].line
	case validationErr.Field == cvrp.FieldMatrix && validationErr.Index != cvrp.NoIndex:
		line = r.findMatrixLine(validationErr.Index)
	case validationErr.Field == cvrp.FieldCapacity && len(r.rules.GetCapacity()) == 0:
		line = r.lineNumber("CAPACITY")
	case validationErr.Field == cvrp.FieldVehicles:
		line = r.lineNumber("VEHICLES")
	case validationErr.Field == cvrp.FieldMaxDistance && r.lineNumber(maxDistanceKeyword) != 0:
		line = r.lineNumber(maxDistanceKeyword)
	case validationErr.Field == cvrp.FieldMaxDuration && r.hasEntry(maxDurationKeyword):
		line = r.lineNumber(maxDurationKeyword)
	case validationErr.Field == cvrp.FieldMaxDistance || validationErr.Field == cvrp.FieldMaxDuration:
		line = r.lineNumber("DISTANCE")
	case validationErr.Field == cvrp.FieldService:
		line = r.lineNumber("SERVICE_TIME")
	}
	return Error{File: r.name, Line: line}
}

// hasFleetFeatures reports whether the problem needs PyVRP's dialect.
func hasFleetFeatures(problem *cvrp.Problem) bool {
	return problem.HasFleet() || problem.HasSchedule() || problem.HasPickups() || problem.HasPrizes()
}

// WriteVRPLIB writes a problem from cvrp.Generate: one capacity, points and rounded distances.
// It returns an error for a problem with a fleet, time windows, pickups or prizes.
func WriteVRPLIB(w io.Writer, problem *cvrp.Problem) error {
	if hasFleetFeatures(problem) {
		return errors.New("write VRPLIB: fleets, time windows, pickups and prizes are not supported")
	}
	out := bufio.NewWriter(w)
	capacity := formatNumber(problem.UnscaleLoad(problem.Capacity())[0])
	fmt.Fprintf(out, "NAME : %s\nTYPE : CVRP\nDIMENSION : %d\nEDGE_WEIGHT_TYPE : EUC_2D\nCAPACITY : %s\n%s\n",
		collapseWhitespace(problem.Name()), problem.NodeCount(), capacity, coordinateSection)
	for node, point := range problem.Layout() {
		fmt.Fprintln(out, node+1, formatNumber(point.X), formatNumber(point.Y))
	}
	fmt.Fprintln(out, demandSection)
	for node := range problem.NodeCount() {
		fmt.Fprintln(out, node+1, formatNumber(problem.UnscaleLoad(problem.Demand(node))[0]))
	}
	fmt.Fprintf(out, "%s\n1\n-1\nEOF\n", depotSection)
	return out.Flush()
}
