package format

import (
	"encoding/csv"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/activeroute/activeroute/cvrp"
)

var (
	// spreadsheetUnsafePattern matches text that a spreadsheet would evaluate as a formula,
	// or convert to another number, a date or a boolean.
	spreadsheetUnsafePattern = regexp.MustCompile(`(?i)^[=+\-@'\s]|^[\d.,(][\d.,:/%e+\-() ]*$|^(true|false)$|` +
		`^(\d+[ /-])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[ /-]?\d*$`)
	// safeIntegerPattern matches integers that round-trip through a spreadsheet unchanged.
	safeIntegerPattern = regexp.MustCompile(`^(0|[1-9]\d{0,10})$`)
)

// escapeCell prefixes text with an apostrophe if a spreadsheet would otherwise alter it.
func escapeCell(text string) string {
	if mayBeUnsafe(text) && spreadsheetUnsafePattern.MatchString(text) && !safeIntegerPattern.MatchString(text) {
		return "'" + text
	}
	return text
}

// mayBeUnsafe is a fast necessary condition for spreadsheetUnsafePattern. Unless text begins with a symbol, its
// letters must be an exponent's, or one word with the length of a month or a boolean.
func mayBeUnsafe(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	if !unicode.IsLetter(first) && !unicode.IsDigit(first) {
		return text != ""
	}
	isNotLetter := func(r rune) bool { return !unicode.IsLetter(r) }
	word := strings.TrimFunc(text, isNotLetter)
	if word == "" || unicode.IsDigit(first) && (word[0] == 'e' || word[0] == 'E') {
		return true
	}
	length := utf8.RuneCountInString(word)
	return length >= len("jan") && length <= len("false") && !strings.ContainsFunc(word, isNotLetter)
}

// formulaPattern matches what would begin a formula inside a cell, in a spreadsheet that splits rows at semicolons.
var formulaPattern = regexp.MustCompile(`([;\t\r\n])([=+\-@])`)

// writePlanCSV writes a row for each visit, in plan order, and then one for each unassigned stop.
func writePlanCSV(w io.Writer, problem *cvrp.Problem, plan cvrp.Plan) error {
	columns := newPlanTable(problem).columns
	writer := csv.NewWriter(w)
	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = formatCSVCell(column.heading, column.scope)
	}
	_ = writer.Write(cells) // Error reports any failed write.
	visitRows := listVisitRows(listTableRoutes(problem, plan)...)
	for _, row := range slices.Concat(visitRows, listUnassignedRows(problem, plan)) {
		for i, column := range columns {
			cells[i] = formatCSVCell(column.computeValue(row), column.scope)
		}
		_ = writer.Write(cells)
	}
	writer.Flush()
	return writer.Error()
}

func formatCSVCell(value any, scope columnScope) string {
	switch value := value.(type) {
	case string:
		if scope == attributeScope && strings.ContainsAny(value, ";\t\r\n") {
			value = formulaPattern.ReplaceAllString(value, "$1 $2")
		}
		return escapeCell(value)
	case float64:
		return formatNumber(value)
	case timeValue:
		return ClockString(float64(value))
	case distanceValue:
		return formatHundredths(float64(value))
	case costValue:
		return formatHundredths(float64(value))
	default:
		return ""
	}
}

func formatHundredths(value float64) string { return formatNumber(math.Round(value*100) / 100) }
