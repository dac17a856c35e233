package format

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// The paths of a request's fields, in errors and remedies.
const (
	contentField        = "file.content"
	depotField          = "file.depot"
	depotStopField      = "file.depot_stop"
	fleetField          = "file.fleet"
	vehiclesField       = "file.vehicles"
	matrixField         = "file.matrix"
	durationMatrixField = "file.duration_matrix"
	rulesPrefix         = "file.rules."
	optionsPrefix       = "file.options."

	capacityField           = rulesPrefix + "capacity"
	dimensionsField         = rulesPrefix + "dimensions"
	speedField              = rulesPrefix + "speed"
	maxDurationField        = rulesPrefix + "max_duration"
	columnsField            = optionsPrefix + "columns"
	ignoredColumnsField     = optionsPrefix + "ignored_columns"
	matrixUnitField         = optionsPrefix + "matrix_unit"
	durationMatrixUnitField = optionsPrefix + "duration_matrix_unit"
	serviceUnitField        = optionsPrefix + "service_unit"
	coordinatesField        = optionsPrefix + "coordinates"
	sheetField              = optionsPrefix + "sheet"
	fleetSheetField         = optionsPrefix + "fleet_sheet"
	hiddenRowsField         = optionsPrefix + "hidden_rows"
	skipChecksField         = optionsPrefix + "skip_checks"
)

// A Remedy is a field of a request that may resolve an error, with any suggested values.
type Remedy struct {
	Field  string
	Values []string
}

func suggest(field string, values ...string) Remedy { return Remedy{Field: field, Values: values} }

func suggestSkipping(check string) Remedy { return suggest(skipChecksField, check) }

func withRemedies(err error, remedies ...Remedy) error {
	converted := toError(err)
	converted.Remedies = append(converted.Remedies, remedies...)
	return converted
}

// findRequestField returns the field of a ProblemFile that sets field for the whole problem, or "" if none does.
func findRequestField(field cvrp.Field) string {
	rulesFields := (&pb.Rules{}).ProtoReflect().Descriptor().Fields()
	if rulesFields.ByTextName(string(field)) != nil {
		return rulesPrefix + string(field)
	}
	return map[cvrp.Field]string{
		cvrp.FieldFleet: fleetField, cvrp.FieldMatrix: matrixField, cvrp.FieldDurations: durationMatrixField,
	}[field]
}

// convertToProblemField returns the field of a Problem that corresponds to one of a ProblemFile.
var convertToProblemField = strings.NewReplacer(
	matrixField, "problem.distances", durationMatrixField, "problem.durations", "file.", "problem.").Replace

// flagByFieldName has the flags that are not their field's name with hyphens.
var flagByFieldName = map[string]string{
	"columns": "column", "ignored_columns": "ignore-column", "dimensions": "capacity", "depot_stop": "depot-at",
	"distances": "matrix", "durations": "duration-matrix",
}

// String names both the CLI's flag and the API's field, since a remote command prints the server's text.
func (r Remedy) String() string {
	_, path, _ := strings.Cut(r.Field, ".")
	if !strings.Contains(path, ".") {
		path = r.Field
	}
	name := path[strings.LastIndex(path, ".")+1:]
	text, separator := "--"+cmp.Or(flagByFieldName[name], strings.ReplaceAll(name, "_", "-")), " "
	for _, value := range r.Values {
		if r.Field == columnsField && strings.HasSuffix(value, "=") {
			value += "HEADING"
		}
		text += separator + quoteArgument(value)
		separator = " or "
	}
	return fmt.Sprintf("%s (%s)", text, path)
}

func describeRemedies(remedies []Remedy) (text string) {
	separator := "; use "
	for _, remedy := range remedies {
		text += separator + remedy.String()
		separator = ", or "
	}
	return text
}

var plainArgumentPattern = regexp.MustCompile(`^[\pL\pN_.,=-]+$`)

// quoteArgument formats the value of a flag.
func quoteArgument(text string) string {
	if plainArgumentPattern.MatchString(text) {
		return fmt.Sprintf("%.100s", text)
	}
	return fmt.Sprintf("%.100q", text)
}

// newRequestError returns an error in the value of a request's field, as opposed to one in a file.
func newRequestError(field, format string, arguments ...any) error {
	return Error{File: suggest(field).String(), Field: field}.withMessage(format, arguments...)
}
