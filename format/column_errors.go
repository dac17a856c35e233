package format

import "fmt"

// locateCell returns the location of a cell, or of its row if c is nil.
func (t *columnTable) locateCell(row record, c *column) Error {
	location := Error{File: t.name, Line: row.line, Field: t.field}
	if c != nil {
		location.Column = c.label
	}
	return location
}

// cellErrorf returns an error whose message starts with the column's heading.
func (t *columnTable) cellErrorf(row record, c *column, format string, arguments ...any) error {
	return t.locateCell(row, c).withMessage("%.40s: %s", c.label, fmt.Sprintf(format, arguments...))
}

// columnErrorf returns an error in the heading of c, or in the whole header if c is nil.
func (t *columnTable) columnErrorf(c *column, format string, arguments ...any) error {
	return t.locateCell(t.header, c).withMessage(format, arguments...)
}

// reportRowError gives the row's location to each error in err that has none. It ignores a nil err.
func (t *columnTable) reportRowError(row record, err error) {
	for _, element := range ListErrors(err).Errors {
		if element.File == "" {
			element.File, element.Line, element.Field = t.name, row.line, t.field
		}
		t.report(element)
	}
}

// rejectColumn reports an error in a column, with the remedy of ignoring it, and does not read the column.
func (t *columnTable) rejectColumn(c *column, message string, remedies ...Remedy) {
	c.role = ignoredRole
	t.report(withRemedies(t.columnErrorf(c, "%s", message), append(remedies, t.suggestIgnoring(c))...))
}

func (t *columnTable) rejectDuplicate(first, second *column) {
	t.rejectColumn(second,
		fmt.Sprintf("the columns %.40q and %.40q have the same meaning: ignore one", first.label, second.label))
}

func (t *columnTable) suggestIgnoring(c *column) Remedy {
	return suggest(ignoredColumnsField, t.optionPrefix+c.label)
}

// suggestRoles returns the remedy of giving c any of roles. If c is nil, the values lack a heading.
func (t *columnTable) suggestRoles(c *column, roles ...string) Remedy {
	remedy := suggest(columnsField)
	for _, role := range roles {
		value := t.optionPrefix + role + "="
		if c != nil {
			value += c.label
		}
		remedy.Values = append(remedy.Values, value)
	}
	return remedy
}
