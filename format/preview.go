package format

import (
	"cmp"
	"slices"
	"strings"

	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// These bound a table's preview to about 3 MB, even if every character takes four bytes.
const previewRowCount, maxPreviewColumns, maxPreviewCellRunes = 5, 1000, 100

// PreviewProblem reads a problem file as ReadProblem does, and describes its tables and its errors.
func PreviewProblem(in *pb.ProblemFile) *pb.PreviewResponse {
	input, builder, err := readProblem(in)
	if builder == nil {
		builder = &problemBuilder{}
	}
	if builder.fleetFile == nil && in.GetFleet() != nil && err != nil {
		// Reading ended before the fleet. Without the stops, only the errors of its file as a whole are certain.
		fleet, fleetErr := readFleetFile(in, nil, func(error) {})
		builder.fleetFile = fleet
		if !slices.ContainsFunc(ListErrors(err).Errors, func(err *Error) bool { return err.Field == fleetField }) {
			list := ListErrors(err)
			list.Errors = append(list.Errors, ListErrors(fleetErr).Errors...)
			err = list
		}
	}
	response := &pb.PreviewResponse{Errors: ListErrors(err).Encode()}
	if stops := builder.stopsTable; stops != nil {
		response.Stops = stops.encodePreview(stopRoles, builder.dimensions)
	}
	if fleet := builder.fleetFile; fleet != nil {
		response.Fleet = fleet.encodePreview(fleetRoles, fleet.dimensions)
	}
	if err == nil {
		response.StopCount = uint32(input.StopCount())
		response.Problem = encodeProblemSummary(input)
	}
	return response
}

// encodeProblemSummary returns the problem without its stops and matrices.
func encodeProblemSummary(input Input) *pb.Problem {
	spec := input.Spec()
	summary := &pb.Problem{
		Name: spec.Name, Depot: encodeStop(input.Problem, spec.Points, 0), Rules: encodeRules(input.Problem),
		AttributeNames: spec.AttributeNames, Units: EncodeUnits(input.Problem),
	}
	for _, vehicle := range spec.Fleet {
		summary.Fleet = append(summary.Fleet, encodeVehicle(input.Problem, vehicle))
	}
	return summary
}

func (t *columnTable) encodePreview(roles []string, dimensions []*dimension) *pb.TablePreview {
	rows := slices.DeleteFunc(slices.Clone(t.rows), func(row record) bool { return row.line == depotStopLine })
	preview := &pb.TablePreview{RowCount: uint32(len(rows))}
	if t.sheet != nil {
		preview.Sheets, preview.Sheet = t.sheet.visibleNames, t.sheet.name
	}
	var usedRoles []string
	for _, c := range t.columns[:min(len(t.columns), maxPreviewColumns)] {
		message := &pb.ColumnPreview{Heading: c.label}
		if role, dimensionName := c.describeRole(dimensions); role != "" {
			role = cmp.Or(strings.TrimPrefix(c.option, fleetOptionPrefix), role)
			message.Role, message.Dimension = t.optionPrefix+role, dimensionName
			usedRoles = append(usedRoles, role)
		}
		for _, row := range rows[:min(len(rows), previewRowCount)] {
			message.Cells = append(message.Cells, truncateText(row.displayCell(c.index), maxPreviewCellRunes))
		}
		preview.Columns = append(preview.Columns, message)
	}
	for _, role := range append(expandLoadRoles(roles, dimensions, usedRoles), usedRoles...) {
		if !slices.Contains(preview.Roles, t.optionPrefix+role) {
			preview.Roles = append(preview.Roles, t.optionPrefix+role)
		}
	}
	return preview
}

// expandLoadRoles replaces a pickup or a capacity with its key for each dimension,
// and a demand with the keys in use and one for a further dimension.
func expandLoadRoles(roles []string, dimensions []*dimension, usedRoles []string) (expanded []string) {
	for _, role := range roles {
		switch role {
		case pickupRoleName, capacityRoleName:
			expanded = append(expanded, listDimensionRoles(dimensions, role)...)
		case demandRoleName:
			for _, used := range usedRoles {
				if strings.HasPrefix(used, demandRoleName) {
					expanded = append(expanded, used)
				}
			}
			for number := 1; slices.Contains(usedRoles, role); number++ {
				role = string(columnRole(demandRoleName).withNumber(number))
			}
			fallthrough
		default:
			expanded = append(expanded, role)
		}
	}
	return expanded
}

// describeRole returns the key of ReadOptions.Columns that reads c as it is read now, or "" if it is not read.
func (c *column) describeRole(dimensions []*dimension) (role, dimensionName string) {
	for _, dimension := range dimensions {
		switch c {
		case dimension.demand:
			return dimension.formatRole(demandRoleName), dimension.name
		case dimension.pickup:
			return dimension.formatRole(pickupRoleName), dimension.name
		case dimension.capacity:
			return dimension.formatRole(capacityRoleName), dimension.name
		}
	}
	switch c.role {
	case "", ignoredRole, loadRole:
		return "", ""
	case distanceCostRole, durationCostRole:
		return "cost_per_" + cmp.Or(map[string]string{"": "distance", "mi": "mile", "h": "hour"}[c.unit], c.unit), ""
	}
	return string(c.role.withNumber(c.number)), ""
}
