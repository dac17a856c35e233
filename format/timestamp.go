package format

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const secondsPerDay = 24 * 3600

// A timestamp is a time as a cell states it. A timeline resolves what depends on the other cells.
type timestamp struct {
	seconds float64 // after midnight of date; once resolved, after midnight of the problem's first day
	number  string  // the text of a bare number, such as 0830 or 8.30, whose format is not yet known
	date    calendarDate
	hasTime bool // false for a date alone
	// meridiem is 'a', 'p' or 0.
	meridiem   byte
	hasZone    bool
	zoneOffset float64 // in seconds east of UTC

	origin *cellOrigin
}

// A cellOrigin locates the first cell that holds a text.
type cellOrigin struct {
	location      Error
	heading, text string
}

func (o *cellOrigin) errorf(format string, arguments ...any) error {
	return o.location.withMessage("%.40s: %.60q %s", o.heading, o.text, fmt.Sprintf(format, arguments...))
}

// A calendarDate is the zero value if a timestamp has no date.
type calendarDate struct {
	year, month, day int
	isOrderUnknown   bool // day and month may be transposed, as in 04/05/2026
}

func (t *timestamp) hasDate() bool { return t != nil && t.date.year != 0 }

// A timeRange is a window as a cell or two state it. A nil bound is open.
type timeRange struct{ start, end *timestamp }

var (
	weekdayPattern = regexp.MustCompile(`^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? `)
	// dateFormats name their groups in order: year, month and day; capitals if those two may be transposed.
	dateFormats = []struct {
		groups  string
		pattern *regexp.Regexp
	}{
		{groups: "ymd", pattern: regexp.MustCompile(`^(\d{4})-(\d\d?)-(\d\d?)`)},
		{groups: "ymd", pattern: regexp.MustCompile(`^(\d{4})[/.](\d\d?)[/.](\d\d?)`)},
		{groups: "ymd", pattern: regexp.MustCompile(`^(20\d\d)([01]\d)([0-3]\d)(?:t|\b)`)},
		{groups: "dmy", pattern: regexp.MustCompile(`^(\d\d?)\. ?(\d\d?)\. ?(\d{4}|\d\d)\b`)},
		{groups: "DMy", pattern: regexp.MustCompile(`^(\d\d?)/(\d\d?)/(\d{4}|\d\d)\b`)},
		{groups: "DMy", pattern: regexp.MustCompile(`^(\d\d?)-(\d\d?)-(\d{4}|\d\d)\b`)},
		{groups: "dmy", pattern: regexp.MustCompile(`^(\d\d?)(?:st|nd|rd|th|\.)?[ /-]([a-zä]{3,9})\.?,? (\d{4})\b`)},
		{groups: "dmy", pattern: regexp.MustCompile(`^(\d\d?)[/-]([a-zä]{3,9})[/-](\d{4}|\d\d)\b`)},
		{groups: "mdy", pattern: regexp.MustCompile(`^([a-zä]{3,9})\.? (\d\d?)(?:st|nd|rd|th)?,? (\d{4})\b`)},
	}
	// monthByPrefix has the English months, and the German and Dutch ones that differ.
	monthByPrefix = map[string]int{
		"jan": 1, "feb": 2, "mar": 3, "apr": 4, "may": 5, "jun": 6, "jul": 7, "aug": 8, "sep": 9, "oct": 10, "nov": 11,
		"dec": 12, "mär": 3, "maa": 3, "mrt": 3, "mai": 5, "mei": 5, "okt": 10, "dez": 12,
	}
	dateTimeGapPattern = regexp.MustCompile(`^(?:t|,? at |,? |)(\d|noon|midnight)`)
	// timeOfDayPattern's groups are the hours, a separator, the minutes, the seconds and a suffix.
	timeOfDayPattern = regexp.MustCompile(`^(\d{1,13})(?:([:.,u]| ?h ?)(\d{1,20})(?::(\d\d(?:\.\d+)?)|m(?:in)?\b)?)?` +
		`(?: ?([ap]\.? ?m\b\.?|(?:uhr|uur|hours|hrs?|h|u|o'clock)\b)|([ap])\b)?`)
	namedTimePattern = regexp.MustCompile(`^(?:12 ?)?(noon|midday|midnight)`)
	zonePattern      = regexp.MustCompile(`^(?: ?(z|utc|gmt)\b)?(?:( ?)([+-])([01]\d):?([03]0|45)?\b)?`)
	dashReplacer     = strings.NewReplacer("–", "-", "—", "-", "−", "-", "‐", "-", "\n", ";")

	errNotATime = errors.New("is not a time such as 08:30, 8:30 PM or 2026-05-04 08:30")
)

// A timeScanner consumes the lower-case text of a cell from the left.
type timeScanner struct {
	rest    string
	isRange bool // a hyphen or a comma after a time may be a delimiter
}

func newTimeScanner(cell string, isRange bool) *timeScanner {
	text := dashReplacer.Replace(strings.ToLower(norm.NFKC.String(cell)))
	return &timeScanner{rest: collapseWhitespace(text), isRange: isRange}
}

// scan consumes a match of an anchored pattern, and returns its groups, or nil.
func (s *timeScanner) scan(pattern *regexp.Regexp) []string {
	groups := pattern.FindStringSubmatch(s.rest)
	if groups != nil {
		s.rest = s.rest[len(groups[0]):]
	}
	return groups
}

// parseTimestamp parses a cell that holds one time, one date, or both.
func parseTimestamp(cell string) (*timestamp, error) {
	scanner := newTimeScanner(cell, false)
	stamp, err := scanner.scanTimestamp()
	if err == nil && scanner.rest != "" {
		return nil, errNotATime
	}
	return stamp, err
}

func (s *timeScanner) scanTimestamp() (*timestamp, error) {
	stamp := &timestamp{date: s.scanDate()}
	isISO := stamp.hasDate() && strings.HasPrefix(s.rest, "t")
	if stamp.hasDate() {
		gap := dateTimeGapPattern.FindStringSubmatch(s.rest)
		if gap == nil {
			return stamp, nil
		}
		s.rest = s.rest[len(gap[0])-len(gap[1]):]
	}
	stamp.hasTime = true
	text := s.rest
	if err := s.scanTimeOfDay(stamp); err != nil {
		return nil, err
	}
	if stamp.number == "" {
		// In 08:00-12:00, the second part is the end of a range.
		hasSeconds := strings.Count(text[:len(text)-len(s.rest)], ":") == 2
		s.scanZone(stamp, stamp.hasDate() && hasSeconds && (isISO || !s.isRange) || isISO && !s.isRange)
	}
	const spreadsheetEpochYear = 1900 // A spreadsheet exports a time alone with its day 0.
	if stamp.date.year <= spreadsheetEpochYear {
		stamp.date = calendarDate{}
	}
	return stamp, nil
}

func (s *timeScanner) scanDate() (date calendarDate) {
	dated := *s
	dated.scan(weekdayPattern)
	for _, format := range dateFormats {
		groups := dated.scan(format.pattern)
		if groups == nil {
			continue
		}
		getGroup := func(letter string) string { return groups[1+strings.Index(strings.ToLower(format.groups), letter)] }
		date.year, _ = strconv.Atoi(getGroup("y"))
		date.month, _ = strconv.Atoi(getGroup("m"))
		date.day, _ = strconv.Atoi(getGroup("d"))
		date.month = cmp.Or(date.month, monthByPrefix[fmt.Sprintf("%.3s", getGroup("m"))])
		date.isOrderUnknown = format.groups[0] == 'D'
		if len(getGroup("y")) == 2 {
			date.year += 2000
		}
		*s = dated
		break
	}
	return date
}

func (s *timeScanner) scanTimeOfDay(stamp *timestamp) error {
	if name := s.scan(namedTimePattern); name != nil {
		if name[1] != "midnight" {
			stamp.seconds, stamp.meridiem = secondsPerDay/2, 'p'
		}
		return nil
	}
	text := s.rest
	groups := s.scan(timeOfDayPattern)
	if groups == nil {
		return errNotATime
	}
	hours, separator, minutes, seconds, suffix := groups[1], groups[2], groups[3], groups[4], groups[5]+groups[6]
	if separator == "," && s.isRange {
		s.rest, separator, minutes, seconds, suffix = text[len(hours):], "", "", "", ""
	}
	isDecimal := separator == "." || separator == ","
	switch {
	case seconds != "" || stamp.hasDate():
	case separator == "" && suffix == "", isDecimal && (suffix == "" || suffix[0] == 'h'):
		stamp.number = hours + separator + minutes
		return nil
	}
	if digitCount := len(hours); separator == "" && digitCount == 6 {
		hours, minutes, seconds = hours[:2], hours[2:4], hours[4:]
	} else if separator == "" && digitCount > 2 {
		hours, minutes = hours[:digitCount-2], hours[digitCount-2:]
	}
	return stamp.setClock(hours, minutes, seconds, suffix)
}

// setClock sets the time from its digits. Hours above 24 are on a later day.
func (t *timestamp) setClock(hoursText, minutesText, secondsText, suffix string) error {
	hours, _ := strconv.Atoi(hoursText)
	minutes, _ := strconv.Atoi(minutesText)
	seconds, _ := strconv.ParseFloat(cmp.Or(secondsText, "0"), 64)
	if len(hoursText) > 2 || len(minutesText) != 2 && minutesText != "" || minutes > 59 || seconds >= 60 {
		return errNotATime
	}
	if suffix != "" && (suffix[0] == 'a' || suffix[0] == 'p') {
		t.meridiem = suffix[0]
		if hours > 23 || hours > 12 && t.meridiem == 'a' {
			return errNotATime
		}
		hours %= 12
		if t.meridiem == 'p' {
			hours += 12
		}
	}
	t.seconds = float64(3600*hours+60*minutes) + seconds
	return nil
}

func (s *timeScanner) scanZone(stamp *timestamp, allowsMinus bool) {
	groups := zonePattern.FindStringSubmatch(s.rest)
	name, space, sign := groups[1], groups[2], groups[3]
	if sign == "-" && !allowsMinus || space != "" && !stamp.hasDate() {
		if name == "" {
			return
		}
		groups[0], sign = s.rest[:strings.Index(s.rest, name)+len(name)], ""
	}
	s.rest = s.rest[len(groups[0]):]
	stamp.hasZone = groups[0] != ""
	if sign != "" {
		hours, _ := strconv.Atoi(sign + groups[4])
		minutes, _ := strconv.Atoi(sign + groups[5])
		stamp.zoneOffset = float64(3600*hours + 60*minutes)
	}
}

var (
	rangeStartPattern     = regexp.MustCompile(`^(?:(between)|after|from|not before|ab|von|vanaf|>=?|≥):? ?`)
	rangeEndPattern       = regexp.MustCompile(`^(?:before|by|until|till?|not after|no later than|bis|vor|<=?|≤|-):? ?`)
	rangeConnectorPattern = regexp.MustCompile(`^ ?(?:-+|~|\.\.|(?:to|until|till?|bis|tot)\b|à|/) ?`)
	rangeAndPattern       = regexp.MustCompile(`^ (?:and|&) `)
	openEndPattern        = regexp.MustCompile(`^ ?(?:onwards?|or later|\+)`)
	rangeListPattern      = regexp.MustCompile(`^(?: ?(?:[;,|&/+]|and\b|or\b|und\b|en\b) ?)+|^ `)

	errNotARange = errors.New("is not a window such as 08:00-12:00, after 14:00 or before 9am")
)

// parseTimeRanges parses a cell that holds one or more windows, such as "08:00-12:00; after 14:00".
func parseTimeRanges(cell string) (ranges []timeRange, err error) {
	scanner := newTimeScanner(cell, true)
	for len(ranges) == 0 || scanner.rest != "" {
		window, err := scanner.scanRange()
		if err != nil || scanner.rest != "" && scanner.scan(rangeListPattern) == nil {
			return nil, errNotARange
		}
		ranges = append(ranges, window)
	}
	return ranges, nil
}

func (s *timeScanner) scanRange() (window timeRange, err error) {
	if s.scan(rangeEndPattern) != nil {
		window.end, err = s.scanTimestamp()
		return window, err
	}
	prefix := s.scan(rangeStartPattern)
	window.start, err = s.scanTimestamp()
	if err != nil {
		return window, err
	}
	hasConnector := s.scan(rangeConnectorPattern) != nil ||
		prefix != nil && prefix[1] != "" && s.scan(rangeAndPattern) != nil
	switch {
	case hasConnector && s.rest != "":
		window.end, err = s.scanTimestamp()
		if err == nil {
			err = window.shareMeridiem()
		}
	case !window.start.hasTime:
		window.end = new(*window.start)
	case !hasConnector && prefix == nil && s.scan(openEndPattern) == nil:
		err = errNotARange
	}
	return window, err
}

// shareMeridiem reads the start of 1-5pm as 13:00, and that of 9-5pm as 09:00.
func (r timeRange) shareMeridiem() error {
	start, end := r.start, r.end
	if end.meridiem == 0 || start.meridiem != 0 {
		return nil
	}
	if start.number != "" {
		hours, minutes, _ := strings.Cut(start.number, ".")
		start.number = ""
		if err := start.setClock(hours, minutes, "", ""); err != nil {
			return err
		}
	}
	if end.meridiem == 'p' && start.seconds+secondsPerDay/2 < end.seconds {
		start.seconds += secondsPerDay / 2
	}
	return nil
}
