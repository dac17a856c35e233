package format

import (
	"regexp"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
)

var (
	// nameHeadingPattern matches the normalized heading of a name or an address, unless codeHeadingPattern does.
	nameHeadingPattern = regexp.MustCompile(`name|customer|client|company|shop|store|label|add?res|street`)
	codeHeadingPattern = regexp.MustCompile(`(id|no|nr|number|code|ref|reference)$`)
)

// findAttributeColumns returns the columns that are not read, and the id's if it is a name or an address.
func (r *stopsReader) findAttributeColumns() (columns []*column) {
	isPlan := r.isPlan()
	for _, c := range r.columns {
		key := normalizeHeading(c.heading)
		isName := c.role == idRole && nameHeadingPattern.MatchString(key) && !codeHeadingPattern.MatchString(key)
		isUnread := (c.role == "" || c.role == ignoredRole) && (c.heading != "" || c.samples != nil)
		isResult := isPlan && planResultPattern.MatchString(key)
		if (isName || isUnread) && !isResult && len(columns) < cvrp.MaxAttributes {
			columns = append(columns, c)
		}
	}
	return columns
}

// readAttributes truncates what exceeds cvrp's limits, since text that the search ignores should not prevent a plan.
func (r *stopsReader) readAttributes() {
	columns := r.findAttributeColumns()
	if columns == nil {
		return
	}
	for _, c := range columns {
		r.spec.AttributeNames = append(r.spec.AttributeNames, c.label)
	}
	r.spec.Attributes = make([][]string, len(r.fileIndices))
	for node, index := range r.fileIndices {
		row := r.rows[index]
		values := make([]string, 0, min(len(columns), len(row.cells)))
		for _, c := range columns {
			if c.index >= len(row.cells) {
				break
			}
			cell := row.displayCell(c.index)
			values = append(values, strings.ToValidUTF8(cell[:min(len(cell), cvrp.MaxAttributeBytes)], ""))
		}
		r.spec.Attributes[node] = values[:trimmedWidth(values)]
	}
}
