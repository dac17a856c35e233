package format

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/activeroute/activeroute/cvrp"
)

// A timeline holds the timestamps of a problem's CSV files, and resolves them to seconds after one midnight.
type timeline struct {
	stamps []*timestamp
	parsed map[timeCell][]timeRange // Most cells repeat.
}

type timeCell struct {
	column *column
	text   string
}

// unrestrictedTimePattern matches a cell that states that there is no window.
var unrestrictedTimePattern = regexp.MustCompile(`(?i)^(any ?(time)?|all[ -]day|always|flexible|24 ?/ ?7|24 hours)$`)

// addCell parses a cell of windows, or else of one time, which is then the start of the only range.
func (l *timeline) addCell(table *columnTable, row record, column *column, isRange bool) ([]timeRange, error) {
	key := timeCell{column: column, text: column.cell(row)}
	ranges, isParsed := l.parsed[key]
	if isParsed || isPlaceholder(key.text) || unrestrictedTimePattern.MatchString(key.text) {
		return ranges, nil
	}
	origin := &cellOrigin{location: table.locateCell(row, column), heading: column.heading, text: key.text}
	var err error
	switch {
	case len(key.text) > cvrp.MaxWindows*cvrp.MaxTextBytes:
		err = errNotATime
	case isRange:
		ranges, err = parseTimeRanges(key.text)
	default:
		ranges = make([]timeRange, 1)
		ranges[0].start, err = parseTimestamp(key.text)
	}
	if err != nil {
		return nil, withRemedies(origin.errorf("%v: correct it, or ignore the column", err), table.suggestIgnoring(column))
	}
	for _, window := range ranges {
		for _, stamp := range []*timestamp{window.start, window.end} {
			if err := l.addTimestamp(stamp, origin, secondsByUnit[column.unit]); err != nil {
				return nil, err
			}
		}
	}
	if l.parsed == nil {
		l.parsed = map[timeCell][]timeRange{}
	}
	l.parsed[key] = ranges
	return ranges, nil
}

// addTime parses a cell of one time. It returns nil for an empty cell.
func (l *timeline) addTime(table *columnTable, row record, column *column) (*timestamp, error) {
	ranges, err := l.addCell(table, row, column, false)
	if ranges == nil {
		return nil, err
	}
	return ranges[0].start, nil
}

func (l *timeline) addTimestamp(stamp *timestamp, origin *cellOrigin, secondsPerUnit float64) error {
	if stamp == nil {
		return nil
	}
	stamp.origin = origin
	l.stamps = append(l.stamps, stamp)
	if stamp.number == "" {
		return nil
	}
	if findAmbiguousSeparator(stamp.number) == ',' {
		return origin.errorf("is ambiguous: write it with no thousands separator, or with a decimal point")
	}
	stamp.seconds, _ = parseDecimal(stamp.number)
	if secondsPerUnit != 0 {
		stamp.seconds *= secondsPerUnit
		stamp.number = ""
	}
	return nil
}

// A timeScale is what is known about the unit of a problem's travel times.
type timeScale int

const (
	abstractTime  timeScale = iota // planar distances over a bare speed, as in benchmarks
	unknownTime                    // a matrix, which may be in either
	wallClockTime                  // real seconds
)

func (b *problemBuilder) findTimeScale() timeScale {
	switch metadata := b.durationMetadata; {
	case b.spec.Metric == cvrp.GreatCircle || b.options.GetSpeedInMetres() || metadata.isServiceTable:
		return wallClockTime
	case metadata.fileName != "":
		return unknownTime
	default:
		return abstractTime
	}
}

// resolve sets each timestamp's seconds after midnight of the earliest date.
func (l *timeline) resolve(scale timeScale) error {
	numbersByFile := map[string][]*timestamp{}
	var fileNames []string
	for _, stamp := range l.stamps {
		name := stamp.origin.location.File
		if stamp.number == "" {
			if strings.Contains(stamp.origin.text, ":") {
				scale = wallClockTime
			}
			continue
		}
		if numbersByFile[name] == nil {
			fileNames = append(fileNames, name)
		}
		numbersByFile[name] = append(numbersByFile[name], stamp)
	}
	for _, name := range fileNames {
		if err := resolveNumbers(numbersByFile[name], scale); err != nil {
			return err
		}
	}
	l.resolveMidnights()
	if err := l.resolveZones(); err != nil {
		return err
	}
	return l.resolveDates()
}

// resolveMidnights drops the times of day if every date has 00:00, as databases export dates.
func (l *timeline) resolveMidnights() {
	if slices.ContainsFunc(l.stamps, func(stamp *timestamp) bool { return stamp.hasDate() && stamp.seconds != 0 }) {
		return
	}
	for _, stamp := range l.stamps {
		if stamp.hasDate() {
			stamp.hasTime, stamp.hasZone = false, false
		}
	}
}

// resolveZones converts every time that has a zone to the first zone that is not UTC, which is taken as local.
func (l *timeline) resolveZones() error {
	var zoned, local *timestamp
	localOffset, hasSeveralOffsets := 0.0, false
	for _, stamp := range l.stamps {
		if !stamp.hasZone {
			if local == nil && stamp.hasTime {
				local = stamp
			}
			continue
		}
		zoned = stamp
		if localOffset == 0 {
			localOffset = stamp.zoneOffset
		}
		hasSeveralOffsets = hasSeveralOffsets || stamp.zoneOffset != localOffset && stamp.zoneOffset != 0
	}
	if zoned != nil && local != nil && (localOffset == 0 || hasSeveralOffsets) {
		return local.origin.errorf("has no time zone, but %.60q at %s has one: add its zone, as in 08:00Z or 08:00+02:00",
			zoned.origin.text, formatLocation(zoned.origin.location.File, zoned.origin.location.Line))
	}
	for _, stamp := range l.stamps {
		if stamp.hasZone {
			stamp.seconds += localOffset - stamp.zoneOffset
		}
	}
	return nil
}

// resolveDates tries day-first and month-first dates, and needs the valid readings to give the same times.
func (l *timeline) resolveDates() error {
	dated := slices.DeleteFunc(slices.Clone(l.stamps), func(stamp *timestamp) bool { return !stamp.hasDate() })
	dayFirst, monthFirst := computeDatedSeconds(dated, false), computeDatedSeconds(dated, true)
	seconds := dayFirst
	if len(monthFirst) > len(dayFirst) {
		seconds = monthFirst
	}
	if len(seconds) < len(dated) {
		return dated[len(seconds)].origin.errorf(
			"is not a valid date, with day and month in the order of the other dates: write it as 2026-05-04")
	}
	for i, stamp := range dated {
		if len(dayFirst) == len(monthFirst) && dayFirst[i] != monthFirst[i] {
			return stamp.origin.errorf("is ambiguous, since the dates could be day/month or month/day: write them as 2026-05-04")
		}
		stamp.seconds = seconds[i]
	}
	return nil
}

// computeDatedSeconds returns the seconds after the earliest date's midnight, up to the first invalid date.
func computeDatedSeconds(stamps []*timestamp, isMonthFirst bool) []float64 {
	seconds := make([]float64, 0, len(stamps))
	firstMidnight := math.Inf(1)
	for _, stamp := range stamps {
		date := stamp.date
		if date.isOrderUnknown && isMonthFirst {
			date.day, date.month = date.month, date.day
		}
		midnight := time.Date(date.year, time.Month(date.month), date.day, 0, 0, 0, 0, time.UTC)
		if midnight.Day() != date.day || int(midnight.Month()) != date.month {
			break
		}
		seconds = append(seconds, float64(midnight.Unix())+stamp.seconds)
		firstMidnight = min(firstMidnight, floorToDay(seconds[len(seconds)-1]))
		if !stamp.hasZone { // 24:00 belongs to the date that it is written with.
			firstMidnight = min(firstMidnight, float64(midnight.Unix()))
		}
	}
	for i := range seconds {
		seconds[i] -= firstMidnight
	}
	return seconds
}

func floorToDay(seconds float64) float64 { return secondsPerDay * math.Floor(seconds/secondsPerDay) }

// toWindow converts a resolved range. A bound with no date is on the other bound's day, or else at dayStart.
func (r timeRange) toWindow(dayStart float64) cvrp.Window {
	window := cvrp.Window{Start: dayStart, End: math.Inf(1)}
	for _, bound := range []*timestamp{r.end, r.start} {
		if bound.hasDate() {
			dayStart = floorToDay(bound.seconds)
		}
	}
	getSeconds := func(bound *timestamp) float64 {
		if bound.hasDate() {
			return bound.seconds
		}
		return dayStart + bound.seconds
	}
	if r.start != nil {
		window.Start = getSeconds(r.start)
	}
	if r.end != nil {
		window.End = getSeconds(r.end)
		if !r.end.hasTime || !r.end.hasDate() && r.end.seconds == 0 { // The end of a day.
			window.End += secondsPerDay
		}
	}
	return window
}

func (r timeRange) describe() string {
	if r.start.origin == r.end.origin {
		return fmt.Sprintf("%.60q", r.start.origin.text)
	}
	return fmt.Sprintf("%.40q to %.40q", r.start.origin.text, r.end.origin.text)
}
