package format

import (
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// The names of the plausibility checks in ReadOptions.SkipChecks.
const (
	CheckPositions = "positions"
	CheckMatrix    = "matrix"
	CheckUnits     = "units"
	CheckDemand    = "demand"
	CheckCapacity  = "capacity"
)

// PlausibilityChecks lists every plausibility check.
var PlausibilityChecks = []string{CheckPositions, CheckMatrix, CheckUnits, CheckDemand, CheckCapacity}

// The values of ReadOptions.Coordinates.
const (
	planarCoordinates = "planar"
	longitudeFirst    = "lng-lat"
	latitudeFirst     = "lat-lng"
)

const maxColumnOptions = 1000

func validateOptions(options *pb.ReadOptions) error {
	distanceUnits, timeUnits := slices.Sorted(maps.Keys(metresByUnit)), slices.Sorted(maps.Keys(secondsByUnit))
	type option struct {
		field, value string
		allowed      []string
	}
	entries := []option{
		{field: matrixUnitField, value: options.GetMatrixUnit(), allowed: distanceUnits},
		{field: durationMatrixUnitField, value: options.GetDurationMatrixUnit(), allowed: timeUnits},
		{field: serviceUnitField, value: options.GetServiceUnit(), allowed: timeUnits},
		{field: hiddenRowsField, value: options.GetHiddenRows(), allowed: []string{includeHiddenRows, excludeHiddenRows}},
		{
			field: coordinatesField, value: options.GetCoordinates(),
			allowed: []string{planarCoordinates, longitudeFirst, latitudeFirst},
		},
	}
	for _, check := range options.GetSkipChecks() {
		entries = append(entries, option{field: skipChecksField, value: check, allowed: PlausibilityChecks})
	}
	if len(options.GetColumns()) > maxColumnOptions || len(options.GetIgnoredColumns()) > maxColumnOptions {
		return newRequestError(columnsField,
			"at most %d columns may be assigned a role, and as many ignored", maxColumnOptions)
	}
	for _, o := range entries {
		if o.value != "" && !slices.Contains(o.allowed, o.value) {
			return newRequestError(o.field, "%.40q is not one of %s", o.value, strings.Join(o.allowed, ", "))
		}
	}
	return nil
}

func isCheckEnabled(options *pb.ReadOptions, check string) bool {
	return !slices.Contains(options.GetSkipChecks(), check)
}

// Overlay returns a message with the fields that are set in any layer, each from the last layer that sets it.
// Unlike proto.Merge, it replaces lists and makes a shallow copy. A layer may be nil; the result never is.
func Overlay[M proto.Message](layers ...M) M {
	result := layers[0].ProtoReflect().New()
	for _, layer := range layers {
		layer.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
			result.Set(field, value)
			return true
		})
	}
	return result.Interface().(M)
}
