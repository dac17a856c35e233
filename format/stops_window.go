package format

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
)

const (
	windowSubject = `(?:order|deliver|delivery|customer|service|visit|stop|site|store|shop|arrive|arrival|requested|` +
		`preferred|required|promised|scheduled|planned|allowed|receiving|appointment|appt|business|must|tw|time|window|slot)`
	windowSuffix = `(?:time|at|date|hours?|arrival|delivery|service|start|window|local|utc|hhmm|hhmmss)*`
)

var (
	windowHeadings = []rolePattern{
		newRolePattern(windowRole, `(?:`+windowSubject+`*(?:windows?|tw)|`+windowSubject+`+slots?|`+
			`(?:open|opening|operating|`+windowSubject+`)+(?:hours|times)|hoursofoperation)(?:hhmm)?`),
		newRolePattern(windowStartRole, windowSubject+`*(?:(?:open|opening|hours|available)*(?:start|begin|from|after)|`+
			`opens?|opening|earliest|early|ready|notbefore|min|lower)`+windowSuffix),
		newRolePattern(windowEndRole, windowSubject+`*(?:(?:open|opening|hours|available)*(?:end|to|until|till|before|by)|`+
			`closes?|closing|latest|late|due(?:by)?|deadline|notafter|max|upper)`+windowSuffix),
	}
	// explicitWindowPattern matches the headings that are windows whatever their cells hold.
	explicitWindowPattern = regexp.MustCompile(
		`window|^tw|time|deliver|opening|closing|deadline|duedate|^(earliest|latest|not)|^open.*(from|until|to)`)
	// otherDatePattern matches the start and the end of a contract, or the like.
	otherDatePattern = regexp.MustCompile(`^(start|begin|end|from|to|open|opening|close|closing)date$`)
	numberByOrdinal  = map[string]int{"first": 1, "second": 2, "third": 3, "fourth": 4}
)

// findWindowRole returns the role of a column of windows or of their bounds, or "". It sets c.number.
func findWindowRole(c *column) columnRole {
	words := splitWords(c.name)
	number := 1
	if index := slices.IndexFunc(words, func(word string) bool { return parseWindowNumber(word) > 0 }); index >= 0 {
		number = parseWindowNumber(words[index])
		words = slices.Delete(words, index, index+1)
	}
	key := strings.Join(words, "")
	role := matchRole(windowHeadings, key)
	if role != "" && strings.HasSuffix(key, "min") {
		c.unit = "" // As in tw_min, it is not a unit.
	}
	if role == "" && secondsByUnit[c.unit] != 0 {
		words, _ = splitHeadingUnit(strings.Join(words, " "))
		key = strings.Join(words, "")
		role = matchRole(windowHeadings, key)
	}
	isTime := func(cell string) bool {
		_, err := parseTimestamp(cell)
		return err == nil
	}
	if role == "" || !c.isMapped && (otherDatePattern.MatchString(key) && !c.hasMostly(clockTextPattern.MatchString) ||
		!explicitWindowPattern.MatchString(key) && (role == windowRole || !c.hasMostly(isTime))) {
		return ""
	}
	c.number = number - 1
	return role
}

func parseWindowNumber(word string) int {
	number, err := strconv.Atoi(word)
	if err != nil || number > cvrp.MaxWindows {
		return numberByOrdinal[word]
	}
	return number
}

// windowColumns are the columns of one numbered window: a column of ranges, or those of its bounds. Any may be nil.
type windowColumns struct{ ranges, start, end *column }

func (r *stopsReader) findWindowColumns() (groups []windowColumns) {
	groupByNumber := map[int]int{}
	for _, c := range r.columns {
		if c.role != windowRole && c.role != windowStartRole && c.role != windowEndRole {
			continue
		}
		if _, found := groupByNumber[c.number]; !found {
			groupByNumber[c.number] = len(groups)
			groups = append(groups, windowColumns{})
		}
		switch group := &groups[groupByNumber[c.number]]; c.role {
		case windowRole:
			group.ranges = c
		case windowStartRole:
			group.start = c
		default:
			group.end = c
		}
	}
	return groups
}

// stopWindows are the windows of a node before the timeline is resolved.
type stopWindows struct {
	ranges []timeRange
	date   *timestamp // of the ranges that have none; nil for the first day
}

func (r *stopsReader) readWindows(node int, row record) (err error) {
	var windows stopWindows
	for _, group := range r.windowColumns {
		ranges, err := r.readWindowGroup(row, group)
		r.reportRowError(row, err)
		windows.ranges = append(windows.ranges, ranges...)
	}
	if len(windows.ranges) > cvrp.MaxWindows {
		return fmt.Errorf("%d windows exceed the limit of %d for a stop", len(windows.ranges), cvrp.MaxWindows)
	}
	windows.date, err = r.timeline.addTime(r.columnTable, row, r.byRole[dateRole])
	if windows.date != nil && !windows.date.hasDate() {
		return windows.date.origin.errorf("is not a date such as 2026-05-04")
	}
	setElementIf(windows.ranges != nil || windows.date != nil, &r.windows, len(r.fileIndices), node, windows)
	return err
}

func (r *stopsReader) readWindowGroup(row record, group windowColumns) ([]timeRange, error) {
	ranges, rangesErr := r.timeline.addCell(r.columnTable, row, group.ranges, true)
	start, startErr := r.timeline.addTime(r.columnTable, row, group.start)
	end, endErr := r.timeline.addTime(r.columnTable, row, group.end)
	switch err := errors.Join(rangesErr, startErr, endErr); {
	case err != nil || start == nil && end == nil:
		return ranges, err
	case ranges != nil:
		bound := cmp.Or(group.start, group.end)
		return nil, withRemedies(r.locateCell(row, group.ranges).withMessage(
			"the columns %.40q and %.40q both state a window: leave one empty, or ignore one",
			group.ranges.heading, bound.heading), r.suggestIgnoring(group.ranges))
	}
	return []timeRange{{start: start, end: end}}, nil
}

// applyWindows sets spec.Windows, once the timeline is resolved. shiftSpan is the span of the fleet's shifts
// if one of them passes midnight, and otherwise the zero value.
func (b *problemBuilder) applyWindows(shiftSpan cvrp.Window) {
	for node, windows := range b.windows {
		ranges, dayStart := windows.ranges, 0.0
		if windows.date != nil {
			dayStart = floorToDay(windows.date.seconds)
			if ranges == nil {
				ranges = []timeRange{{}}
			}
		}
		var converted []cvrp.Window
		for _, bounds := range ranges {
			window := bounds.toWindow(dayStart)
			isUndated := !bounds.start.hasDate() && !bounds.end.hasDate()
			if windows.date != nil && bounds.end == nil {
				window.End = floorToDay(window.Start) + secondsPerDay
			} else if isUndated && shiftSpan.End > 0 {
				window = moveAfterMidnight(window, bounds, shiftSpan)
			}
			if window.End < window.Start {
				b.errs.add(b.newNodeError(cvrp.FieldWindow, node, fmt.Sprintf("the window %s ends before it starts: correct it, "+
					"or write a time after midnight with its date, or as 25:30", bounds.describe())))
				continue
			}
			converted = append(converted, window)
		}
		setElementIf(converted != nil, &b.spec.Windows, len(b.windows), node, converted)
	}
}

// moveAfterMidnight moves to the next day the bounds of a window that only a shift after midnight can meet.
func moveAfterMidnight(window cvrp.Window, bounds timeRange, shiftSpan cvrp.Window) cvrp.Window {
	isAfterMidnight := window.Start+secondsPerDay <= shiftSpan.End && (bounds.end == nil || window.End < shiftSpan.Start)
	if window.End < window.Start || isAfterMidnight {
		window.End += secondsPerDay
	}
	if isAfterMidnight && bounds.start != nil && window.Start < shiftSpan.Start {
		window.Start += secondsPerDay
	}
	return window
}
