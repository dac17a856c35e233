package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
)

// An Error reports invalid input.
type Error struct {
	File string
	Line int // 0 if the error applies to the whole file
	// Message names no flag and no field of a request: those are in Remedies.
	Message  string
	Field    string // the path of the request's field that has the error, such as "file.fleet", if it is known
	Column   string // the heading of a table's column, if the error is in one
	Remedies []Remedy
	cause    error
}

func (e *Error) Error() string {
	text := e.Message + describeRemedies(e.Remedies)
	if e.File == "" {
		return text
	}
	return formatLocation(e.File, e.Line) + ": " + text
}

// Unwrap returns the cvrp.ValidationErrors that e is one of, or nil.
func (e *Error) Unwrap() error { return e.cause }

func (e Error) withMessage(format string, arguments ...any) *Error {
	e.Message = fmt.Sprintf(format, arguments...)
	return &e
}

func formatLocation(file string, line int) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// toError returns the *Error in err's chain, or else a new one with err's text and no location.
func toError(err error) *Error {
	if located, ok := errors.AsType[*Error](err); ok {
		return located
	}
	return &Error{Message: err.Error()}
}

const (
	// maxErrorCount bounds an ErrorList, and maxPrintedErrorCount its text.
	maxErrorCount, maxPrintedErrorCount = 100, 20
	// maxColumnErrorCount keeps a column that is wrong in every row from filling the list.
	maxColumnErrorCount = 40
)

// An ErrorList is several errors in one input.
type ErrorList struct {
	Errors       []*Error
	OmittedCount int // of further errors
}

func (l ErrorList) Error() string {
	l = l.Truncate(maxPrintedErrorCount)
	var lines []string
	for _, err := range l.Errors {
		lines = append(lines, err.Error())
	}
	if l.OmittedCount > 0 {
		lines = append(lines, describeOmittedErrors(l.OmittedCount))
	}
	return strings.Join(lines, "\n")
}

func describeOmittedErrors(count int) string {
	return fmt.Sprintf("further errors, which are not listed: %d", count)
}

// Unwrap returns l.Errors.
func (l ErrorList) Unwrap() (errs []error) {
	for _, err := range l.Errors {
		errs = append(errs, err)
	}
	return errs
}

// An errorGroup holds the errors in one column, or else those of one field that are in no column.
type errorGroup struct{ field, column string }

func (e *Error) group() errorGroup { return errorGroup{field: e.Field, column: e.Column} }

// Truncate returns at most count errors in their order, taken from each column in turn.
func (l ErrorList) Truncate(count int) ErrorList {
	if len(l.Errors) <= count {
		return l
	}
	ranks, groupSizes := map[*Error]int{}, map[errorGroup]int{}
	for _, err := range l.Errors {
		ranks[err] = groupSizes[err.group()]
		groupSizes[err.group()]++
	}
	compareRanks := func(a, b *Error) int { return cmp.Compare(ranks[a], ranks[b]) }
	selected := slices.SortedStableFunc(slices.Values(l.Errors), compareRanks)[:count]
	return ErrorList{
		Errors:       slices.DeleteFunc(slices.Clone(l.Errors), func(e *Error) bool { return !slices.Contains(selected, e) }),
		OmittedCount: l.OmittedCount + len(l.Errors) - count,
	}
}

// ListErrors returns each error in err, which may be nil, an ErrorList, a cvrp.ValidationErrors or a joined error.
func ListErrors(err error) (list ErrorList) {
	switch err := err.(type) { //nolint:errorlint // It recurses into the wrapped errors.
	case nil:
	case ErrorList:
		return err
	case *Error:
		list.Errors = []*Error{err}
	case cvrp.ValidationErrors: // Those in a file are already converted, so a Source is a field's path.
		return convertValidationErrors(err, func(err cvrp.ValidationError) Error {
			return Error{File: err.Source, Field: err.Source}
		})
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			list.Errors = append(list.Errors, ListErrors(part).Errors...)
		}
	default:
		if wrapped := errors.Unwrap(err); IsInputError(wrapped) {
			return ListErrors(wrapped)
		}
		list.Errors = []*Error{toError(err)}
	}
	return list
}

// IsInputError reports whether err's chain has an *Error or a cvrp.ValidationErrors.
func IsInputError(err error) bool {
	_, isError := errors.AsType[*Error](err)
	_, isValidationError := errors.AsType[cvrp.ValidationErrors](err)
	return isError || isValidationError
}

// convertValidationErrors also sets the Source of each element of errs.
func convertValidationErrors(errs cvrp.ValidationErrors, locate func(cvrp.ValidationError) Error) (list ErrorList) {
	for i, validationErr := range errs {
		err := locate(validationErr)
		errs[i].Source = formatLocation(err.File, err.Line)
		err.Message, err.cause = validationErr.Message, errs
		for _, field := range validationErr.Needs {
			err.Remedies = append(err.Remedies, suggest(findRequestField(field)))
		}
		list.Errors = append(list.Errors, &err)
	}
	return list
}

// WithField sets the Field of each error in err that has none, and returns them. err may be nil.
func WithField(err error, field string) error {
	list := ListErrors(err)
	for _, element := range list.Errors {
		element.Field = cmp.Or(element.Field, field)
	}
	return list.simplify()
}

// simplify returns nil for an empty list, and an *Error for a list of one.
func (l ErrorList) simplify() error {
	switch len(l.Errors) {
	case 0:
		return nil
	case 1:
		return l.Errors[0]
	}
	return l
}

// An errorCollector holds the errors after which reading continues with a placeholder. The zero value is empty.
type errorCollector struct {
	list       ErrorList
	groupSizes map[errorGroup]int
	hasError   map[errorLine]bool
}

type errorLine struct {
	field string
	line  int
}

// add ignores a nil err.
func (c *errorCollector) add(err error) {
	if err == nil {
		return
	}
	if c.groupSizes == nil {
		c.groupSizes, c.hasError = map[errorGroup]int{}, map[errorLine]bool{}
	}
	for _, element := range ListErrors(err).Errors {
		element.Field = cmp.Or(element.Field, contentField)
		c.hasError[errorLine{field: element.Field, line: element.Line}] = true
		c.groupSizes[element.group()]++
		if c.groupSizes[element.group()] <= maxColumnErrorCount {
			c.list.Errors = append(c.list.Errors, element)
		} else {
			c.list.OmittedCount++
		}
	}
}

func (c *errorCollector) isEmpty() bool { return len(c.list.Errors) == 0 }

// combine returns the collected errors and those of finalErr, which ended reading and may be nil, by line.
// It drops those on a line that already has an error, since a placeholder may have caused them.
func (c *errorCollector) combine(finalErr error) error {
	final := ListErrors(finalErr)
	final.Errors = slices.DeleteFunc(final.Errors, func(err *Error) bool {
		return err.Line > 0 && c.hasError[errorLine{field: cmp.Or(err.Field, contentField), line: err.Line}]
	})
	c.add(final)
	c.list.OmittedCount += final.OmittedCount
	isInFleet := func(err *Error) bool { return err.Field == fleetField }
	slices.SortStableFunc(c.list.Errors, func(a, b *Error) int {
		switch {
		case isInFleet(a) == isInFleet(b):
			return cmp.Compare(a.Line, b.Line)
		case isInFleet(a):
			return 1
		}
		return -1
	})
	return c.list.Truncate(maxErrorCount).simplify()
}
