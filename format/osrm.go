package format

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/decimal"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// Thresholds for clamping a negative entry to 0. OSRM returns such entries between points on the same road segment.
const maxNegativeArcMetres, minNegativeEntry = 500, -300

// readOSRM reads a response of OSRM's table service or openrouteservice's matrix service. Either matrix may be nil.
func readOSRM(
	file source, durationsOnly bool, options *pb.ReadOptions,
) (distances, durations *labelledMatrix, err error) {
	var response struct {
		Code, Message         string
		Distances, Durations  json.RawMessage
		Sources, Destinations []waypoint
		Metadata              struct{ Query struct{ Units string } }
	}
	if bytes.Count(file.text, []byte("{")) > 4*(cvrp.MaxMatrixStops+1) {
		return nil, nil, file.errorf(0, "the table exceeds the limit of %d stops", cvrp.MaxMatrixStops)
	}
	switch err := json.Unmarshal(file.text, &response); {
	case err != nil:
		return nil, nil, file.errorf(0, "this is not a response of OSRM's table service: %v", err)
	case response.Code != "" && !strings.EqualFold(response.Code, "Ok"):
		return nil, nil, file.errorf(0, "OSRM returned the code %.40q: %.200q", response.Code, response.Message)
	case response.Distances == nil && response.Durations == nil:
		return nil, nil, file.errorf(0, "there are neither distances nor durations")
	case response.Sources != nil && response.Destinations != nil &&
		!slices.EqualFunc(response.Sources, response.Destinations, waypoint.hasSameLocation):
		return nil, nil, file.errorf(0, "the table's sources must be its destinations, in the same order")
	}
	metadata := matrixMetadata{fileName: file.name, field: file.field, isServiceTable: true, waypoints: response.Sources}
	if metadata.waypoints == nil {
		metadata.waypoints = response.Destinations
	}
	durations, err = readOSRMTable(file, "durations", response.Durations, metadata, options)
	if err != nil || durationsOnly || response.Distances == nil {
		return nil, durations, err
	}
	statedUnit := response.Metadata.Query.Units
	metadata.unit = unitByName[strings.ToLower(statedUnit)]
	isUnknownUnit := statedUnit != "" && metresByUnit[metadata.unit] == 0 && options.GetMatrixUnit() == ""
	if isUnknownUnit && isCheckEnabled(options, CheckUnits) {
		return nil, nil, withRemedies(file.errorf(0, "metadata.query.units is %.40q, which is not a known unit of distance",
			statedUnit), suggest(matrixUnitField, "m", "km", "mi"))
	}
	distances, err = readOSRMTable(file, "distances", response.Distances, metadata, options)
	return distances, durations, err
}

// isNegligible reports whether a negative entry represents a length near 0. OSRM also returns them for long arcs.
func (m matrixMetadata) isNegligible(entry float64, row, column int) bool {
	if m.waypoints == nil || m.waypoints[row].Location == nil || m.waypoints[column].Location == nil {
		return row == column || entry >= minNegativeEntry
	}
	return AreAdjacent(m.waypoints[row].getPoint(), m.waypoints[column].getPoint())
}

// AreAdjacent reports whether two waypoints are so close that a negative entry between them represents 0.
func AreAdjacent(from, to cvrp.Point) bool {
	return cvrp.GreatCircleDistance(from, to) <= maxNegativeArcMetres
}

// readOSRMTable parses raw, which must be valid JSON, without encoding/json: that is
// several times slower, and can't report the index of an invalid entry.
func readOSRMTable(
	file source, name string, raw []byte, metadata matrixMetadata, options *pb.ReadOptions,
) (*labelledMatrix, error) {
	if raw == nil {
		return nil, nil
	}
	matrix := &labelledMatrix{source: file, size: bytes.Count(raw, []byte("[")) - 1}
	if matrix.size > cvrp.MaxMatrixStops+1 {
		return nil, file.errorf(0, "%s has %d rows, over the limit of %d stops", name, matrix.size, cvrp.MaxMatrixStops)
	}
	if matrix.size < 1 || bytes.Count(raw, []byte(",")) != matrix.size*matrix.size-1 {
		return nil, file.errorf(0, "%s is not a square table of numbers", name)
	}
	isChecked := isCheckEnabled(options, CheckMatrix)
	if metadata.waypoints != nil && len(metadata.waypoints) != matrix.size {
		if isChecked {
			return nil, withRemedies(file.errorf(0, "%s has %d rows for %d sources: request the table again, or skip this check",
				name, matrix.size, len(metadata.waypoints)), suggestSkipping(CheckMatrix))
		}
		metadata.waypoints = nil
	}
	matrix.metadata = metadata
	matrix.values = make([]float64, 0, matrix.size*matrix.size)
	parse := func(cell string) (float64, error) { return parseNumber([]byte(cell)) }
	rest := raw[1:]
	for row := range matrix.size {
		var line []byte
		_, rest, _ = bytes.Cut(rest, []byte("["))
		line, rest, _ = bytes.Cut(rest, []byte("]"))
		if bytes.Count(line, []byte(",")) != matrix.size-1 {
			return nil, file.errorf(0, "%s[%d] does not have %d entries", name, row, matrix.size)
		}
		var isSimple bool
		matrix.values, isSimple = decimal.AppendList(matrix.values, line, ',')
		if isSimple {
			continue
		}
		for cell := range strings.SplitSeq(string(line), ",") {
			value, err := parseEntry(strings.TrimSpace(cell), parse)
			if err != nil {
				column := len(matrix.values) % matrix.size
				switch {
				case !(value < 0):
					return nil, file.errorf(0, "%s[%d][%d]: %v", name, row, column, err)
				case isChecked && !metadata.isNegligible(value, row, column):
					return nil, withRemedies(file.errorf(0, "%s[%d][%d] is %g, between points that are not close: write its true "+
						"value or null, or skip this check to read it as 0", name, row, column, value), suggestSkipping(CheckMatrix))
				}
				value = 0
			}
			matrix.values = append(matrix.values, value)
		}
	}
	return matrix, nil
}
