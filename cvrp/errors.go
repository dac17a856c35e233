package cvrp

import (
	"fmt"
	"strings"
)

// A Field identifies a field of a Spec.
type Field string

// The values of ValidationError.Field.
const (
	FieldName           Field = "name"
	FieldNodes          Field = "stops"
	FieldID             Field = "id"
	FieldPoint          Field = "point"
	FieldLocation       Field = "location"
	FieldDemand         Field = "demand"
	FieldService        Field = "service"
	FieldPriority       Field = "priority"
	FieldMatrix         Field = "matrix"
	FieldDurations      Field = "durations"
	FieldRounding       Field = "rounding"
	FieldSpeed          Field = "speed"
	FieldCapacity       Field = "capacity"
	FieldVehicles       Field = "vehicles"
	FieldVehicleCost    Field = "vehicle_cost"
	FieldMaxDistance    Field = "max_distance"
	FieldMaxDuration    Field = "max_duration"
	FieldStart          Field = "start"
	FieldMinimize       Field = "minimize"
	FieldInitial        Field = "initial"
	FieldWindow         Field = "window"
	FieldPickup         Field = "pickup"
	FieldSkills         Field = "skills"
	FieldLock           Field = "vehicle"
	FieldDepot          Field = "depot"
	FieldPrize          Field = "prize"
	FieldSplitDelivery  Field = "split_delivery"
	FieldNow            Field = "now"
	FieldUnits          Field = "units"
	FieldAttributeNames Field = "attribute_names"
	FieldAttributes     Field = "attributes"
	FieldFleet          Field = "fleet" // its Index is that of an element of Spec.Fleet
)

// NoIndex is the Index of a ValidationError that applies to a whole field, not to one element.
const NoIndex = -1

// A ValidationError describes one invalid value in a Spec.
type ValidationError struct {
	Field   Field
	Index   int    // the node index, the offset in the matrix, or NoIndex
	Source  string // the location in the input, such as "file:line"
	Message string
	Needs   []Field // setting any one of these may resolve the error
}

// A prerequisite is an argument of an error message that also gives the error its Needs.
type prerequisite struct {
	text   string
	fields []Field
}

func (p prerequisite) String() string { return p.text }

var (
	needsDurations = prerequisite{
		text: "needs a speed or a matrix of durations", fields: []Field{FieldSpeed, FieldDurations},
	}
	needsDistances = prerequisite{text: "needs coordinates or a matrix of distances", fields: []Field{FieldMatrix}}
	needsFleet     = prerequisite{text: "needs a fleet", fields: []Field{FieldFleet}}
)

// ValidationErrors lists up to maxErrorCount errors in a Spec.
type ValidationErrors []ValidationError

const maxErrorCount = 20

func (e *ValidationErrors) add(field Field, index int, format string, arguments ...any) {
	if len(*e) == maxErrorCount {
		return
	}
	err := ValidationError{Field: field, Index: index, Message: fmt.Sprintf(format, arguments...)}
	for _, argument := range arguments {
		if needed, ok := argument.(prerequisite); ok {
			err.Needs = needed.fields
		}
	}
	*e = append(*e, err)
}

func (e ValidationErrors) Error() string {
	lines := make([]string, len(e))
	for i, err := range e {
		lines[i] = err.Message
		if err.Source != "" {
			lines[i] = err.Source + ": " + err.Message
		}
	}
	return strings.Join(lines, "\n")
}
