package format

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// A columnRole is the meaning of a column, by its name in ReadOptions.Columns.
type columnRole string

// The roles that a CSV of stops and one of vehicles share.
const (
	idRole      columnRole = "id"
	skillsRole  columnRole = "skills"
	loadRole    columnRole = "DIMENSION" // a demand or a capacity
	ignoredRole columnRole = "ignored"
)

// withNumber returns the role of the column for a window's number, from 0: window, window_2 and so on.
func (r columnRole) withNumber(number int) columnRole {
	return columnRole(strings.TrimSuffix(fmt.Sprintf("%s_%d", r, number+1), "_1"))
}

// A rolePattern assigns a role to the normalized headings that match.
type rolePattern struct {
	role    columnRole
	pattern *regexp.Regexp
}

func newRolePattern(role columnRole, expression string) rolePattern {
	return rolePattern{role: role, pattern: regexp.MustCompile(`^(?:` + expression + `)$`)}
}

// matchRole returns the role of the first pattern that matches key, or "".
func matchRole(patterns []rolePattern, key string) columnRole {
	for _, candidate := range patterns {
		if candidate.pattern.MatchString(key) {
			return candidate.role
		}
	}
	return ""
}

// A column describes one column of a CSV of stops or vehicles.
type column struct {
	index    int
	heading  string
	label    string // heading, made unique and non-empty by the column's number
	option   string // the key of ReadOptions.Columns that maps it, if isMapped
	name     string // the role that ReadOptions.Columns maps to it, or else heading
	key      string // name, normalized
	isMapped bool
	role     columnRole // "" while it has none
	number   int        // of a window, from 0
	unit     string     // as name or heading states it, or ""
	// samples are its first values, except for placeholders and zeros.
	samples []string
}

// maxSampleCount bounds the cells by which a column's content is classified.
const maxSampleCount = 200

// maxLabelRunes keeps a label, with its column's number, within cvrp.MaxTextBytes.
const maxLabelRunes = 60

// cell returns the column's value in row. A nil column is empty.
func (c *column) cell(row record) string {
	if c == nil {
		return ""
	}
	switch c.role {
	case idRole, lockRole, depotRole, startRole, endRole: // These are names, even if a sheet stores them as numbers.
		return row.displayCell(c.index)
	}
	return row.cell(c.index)
}

// hasOnly reports whether all of the column's samples satisfy predicate.
func (c *column) hasOnly(predicate func(cell string) bool) bool {
	return !slices.ContainsFunc(c.samples, func(cell string) bool { return !predicate(cell) })
}

// hasMostly reports whether at least half of the column's samples, and at least one, satisfy predicate.
func (c *column) hasMostly(predicate func(cell string) bool) bool {
	count := 0
	for _, cell := range c.samples {
		if predicate(cell) {
			count++
		}
	}
	return count > 0 && 2*count >= len(c.samples)
}

var (
	placeholders = []string{"-", "--", "–", "—", "n/a", "#n/a", "null", `\n`, "nan", "nat", "none"}
	falseWords   = []string{"no", "n", "false", "0", "0.0", "0,0", "0.00", "0,00", "nee", "nein"}
	trueWords    = []string{"yes", "y", "true", "1", "x", "ja"}
)

func containsFold(words []string, cell string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, cell) })
}

// isPlaceholder reports whether cell is empty, or is what an export writes for a missing value.
func isPlaceholder(cell string) bool { return cell == "" || containsFold(placeholders, cell) }

// isBlankValue reports whether cell is a placeholder, a zero or a "no".
func isBlankValue(cell string) bool { return isPlaceholder(cell) || containsFold(falseWords, cell) }

// isUnrestricted reports whether a cell that could name a vehicle or a depot names none.
func isUnrestricted(cell string) bool { return isPlaceholder(cell) || strings.EqualFold(cell, "any") }

// A columnTable is a CSV of stops or vehicles, with a role for each column.
type columnTable struct {
	csvTable
	header                  record
	rows                    []record
	columns                 []*column
	byRole                  map[columnRole]*column // the roles that only one column may have
	byHeading, byHeadingKey map[string][]*column
	parser                  numberParser
	numericRoles            []columnRole
	// optionPrefix selects this file in ReadOptions.Columns and IgnoredColumns.
	optionPrefix string
	// report receives each error after which reading continues. It ignores nil.
	report func(error)
}

func newColumnTable(table csvTable, header record, rows []record, numericRoles ...columnRole) *columnTable {
	t := &columnTable{
		csvTable: table, header: header, rows: rows, byRole: map[columnRole]*column{}, numericRoles: numericRoles,
		byHeading: map[string][]*column{}, byHeadingKey: map[string][]*column{},
	}
	t.parser = numberParser{separator: table.separator, forEachCell: t.forEachNumericCell}
	for index, heading := range header.cells {
		_, unit := splitHeadingUnit(heading)
		c := &column{index: index, heading: heading, name: heading, key: normalizeHeading(heading), unit: unit}
		t.columns = append(t.columns, c)
		t.byHeading[heading] = append(t.byHeading[heading], c)
		if c.key != "" {
			t.byHeadingKey[c.key] = append(t.byHeadingKey[c.key], c)
		}
	}
	for _, c := range t.columns {
		c.label = truncateText(c.heading, maxLabelRunes)
		if c.heading == "" {
			c.label = fmt.Sprintf("column %d", c.index+1)
		} else if len(t.byHeading[c.heading]) > 1 || c.label != c.heading {
			c.label += fmt.Sprintf(" (column %d)", c.index+1)
		}
		if c.label != c.heading {
			t.byHeading[c.label] = append(t.byHeading[c.label], c)
		}
	}
	for _, row := range rows {
		for index, cell := range row.cells {
			c := t.columns[index]
			if len(c.samples) < maxSampleCount && (!isBlankValue(cell) || row.checkValue(index) != nil) {
				c.samples = append(c.samples, cell)
			}
		}
	}
	return t
}

// listUnassigned returns the columns without a role.
func (t *columnTable) listUnassigned() []*column {
	return t.findUnassigned(func(*column) bool { return true })
}

// findUnassigned returns the columns without a role that satisfy the first predicate that any does, or nil.
func (t *columnTable) findUnassigned(predicates ...func(*column) bool) (matches []*column) {
	for _, isMatch := range predicates {
		for _, c := range t.columns {
			if c.role == "" && isMatch(c) {
				matches = append(matches, c)
			}
		}
		if matches != nil {
			break
		}
	}
	return matches
}

// findByKey returns the column without a role whose key comes first in keys, or nil.
func (t *columnTable) findByKey(keys ...string) *column {
	for _, key := range keys {
		hasKey := func(c *column) bool { return c.key == key }
		if matches := t.findUnassigned(func(c *column) bool { return c.isMapped && hasKey(c) }, hasKey); matches != nil {
			return matches[0]
		}
	}
	return nil
}

// assignRoles gives each column the role that findRole returns. A mapped column takes a role from any other.
func (t *columnTable) assignRoles(findRole func(*column) columnRole) {
	for _, isMapped := range []bool{true, false} {
		for _, c := range t.listUnassigned() {
			if c.isMapped != isMapped {
				continue
			}
			role := findRole(c)
			slot := role.withNumber(c.number)
			switch other := t.byRole[slot]; {
			case role == "" || other != nil && other.isMapped && !isMapped:
			case other != nil:
				t.rejectDuplicate(other, c)
			default:
				c.role, t.byRole[slot] = role, c
			}
		}
	}
}

// forEachNumericCell calls visit with each cell from which parser infers the decimal separator.
func (t *columnTable) forEachNumericCell(visit func(string)) {
	for _, c := range t.columns {
		if c.role == loadRole || slices.Contains(t.numericRoles, c.role) {
			for _, row := range t.rows {
				if !row.isTyped(c.index) {
					visit(c.cell(row))
				}
			}
		}
	}
}

// listIgnoredColumns returns the headings of the columns that are not read.
func (t *columnTable) listIgnoredColumns() (headings []string) {
	for _, c := range t.columns {
		switch {
		case c.role != "" && c.role != ignoredRole:
		case c.heading != "":
			headings = append(headings, fmt.Sprintf("%s%.60s", t.optionPrefix, c.heading))
		case c.samples != nil:
			headings = append(headings, t.optionPrefix+c.label)
		}
	}
	return headings
}

// findByHeading returns the columns with heading, exactly or else normalized. t may be nil.
func (t *columnTable) findByHeading(heading string) []*column {
	if t == nil {
		return nil
	}
	if matches := t.byHeading[strings.TrimSpace(heading)]; matches != nil {
		return matches
	}
	return t.byHeadingKey[normalizeHeading(heading)]
}

// applyColumnOptions applies ReadOptions.Columns and IgnoredColumns. Each applies to stops if it has the
// heading, and otherwise, or with fleetOptionPrefix, to fleet. Either table may be nil.
func applyColumnOptions(options *pb.ReadOptions, stops, fleet *columnTable) error {
	var errs []error
	findColumns := func(field, heading string, isFleetOnly bool) []*column {
		matches := stops.findByHeading(heading)
		if matches == nil || isFleetOnly {
			matches = fleet.findByHeading(heading)
		}
		if matches == nil {
			errs = append(errs, newRequestError(field, "no CSV column has the heading %.60q", heading))
		}
		return matches
	}
	for _, option := range options.GetIgnoredColumns() {
		heading, isFleetOnly := strings.CutPrefix(option, fleetOptionPrefix)
		for _, c := range findColumns(ignoredColumnsField, heading, isFleetOnly) {
			c.role = ignoredRole
		}
	}
	for _, option := range slices.Sorted(maps.Keys(options.GetColumns())) {
		role, isFleetOnly := strings.CutPrefix(option, fleetOptionPrefix)
		heading := options.GetColumns()[option]
		switch matches := findColumns(columnsField, heading, isFleetOnly); {
		case matches == nil:
		case len(matches) > 1 || matches[0].isMapped || matches[0].role == ignoredRole:
			errs = append(errs, newRequestError(columnsField,
				"the heading %.60q must be that of one column, which has one role and is not ignored", heading))
		default:
			c := matches[0]
			_, unit := splitHeadingUnit(role)
			c.option, c.isMapped = option, true
			c.name, c.key, c.unit = role, normalizeHeading(role), cmp.Or(unit, c.unit)
		}
	}
	return errors.Join(errs...)
}

// checkMappedRoles rejects each mapped column that has not been given a role.
func (t *columnTable) checkMappedRoles(knownRoles []string) {
	for _, c := range t.listUnassigned() {
		if c.isMapped {
			c.role = ignoredRole
			t.report(newRequestError(columnsField, "%.40q is not a role in %s, nor a dimension of the "+
				"capacity: the roles are %s", c.name, t.name, strings.Join(knownRoles, ", ")))
		}
	}
}

// countMappedHeadings returns the number of cells that ReadOptions.Columns names.
func countMappedHeadings(cells []string, options *pb.ReadOptions) (count int) {
	if len(options.GetColumns()) == 0 {
		return 0
	}
	isMapped := map[string]bool{}
	for _, heading := range options.GetColumns() {
		isMapped[normalizeHeading(heading)] = true
	}
	for _, cell := range cells {
		if cell != "" && isMapped[normalizeHeading(cell)] {
			count++
		}
	}
	return count
}

// wordPattern keeps the digit in m3 and ft3.
var wordPattern = regexp.MustCompile(`\b(?:m|ft)3\b|\pL+|\pN+|\p{Sc}`)

// splitWords returns the lower-case words, numbers and currency signs of a heading, which may be in camel case.
func splitWords(heading string) []string {
	var spaced []rune
	previous := ' '
	for _, r := range norm.NFKC.String(fmt.Sprintf("%.100s", heading)) {
		if r == '_' || unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced = append(spaced, ' ')
		}
		if r != '_' {
			spaced = append(spaced, unicode.ToLower(r))
		}
		previous = r
	}
	return wordPattern.FindAllString(string(spaced), -1)
}

// splitHeadingUnit returns a heading's words, and apart from them the unit that it ends with, if any.
func splitHeadingUnit(heading string) (words []string, unit string) {
	words = splitWords(heading)
	if len(words) == 0 {
		return nil, ""
	}
	last := words[len(words)-1]
	unit = cmp.Or(unitByName[last], loadUnitByName[last])
	if unit != "" {
		words = words[:len(words)-1]
		if len(words) > 0 && words[len(words)-1] == "in" {
			words = words[:len(words)-1]
		}
	}
	return words, unit
}
