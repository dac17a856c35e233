package format

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// maxMinutesOrHHMM is two days in minutes. A larger bare time is in seconds.
	maxMinutesOrHHMM = 2 * 24 * 60
	// minBareHHMM is 04:00. Beside a smaller number with no leading zero, 1800 may be seconds.
	minBareHHMM = 400
	// A spreadsheet counts days from 30 December 1899. These are the years 2000 and 2100, and the Unix epoch.
	minSerialDay, maxSerialDay, unixEpochSerialDay = 36526, 73051, 25569
	// minUnixSeconds is in 2001, and minUnixMilliseconds too.
	minUnixSeconds, minUnixMilliseconds = 1e9, 1e12
)

var (
	hhmmPattern        = regexp.MustCompile(`^(0|([01]?\d|2[0-3])[0-5]\d|2400)$`)
	dottedClockPattern = regexp.MustCompile(`^([01]?\d|2[0-4])([.,][0-5][05])?$`)
	quarterHourPattern = regexp.MustCompile(`^([01]?\d|2[0-4])([.,](0|00|25|5|50|75))?$`)
)

// bareTimes are the timestamps of one file that are numbers with no unit. Their seconds hold the numbers.
type bareTimes []*timestamp

func (b bareTimes) areAll(predicate func(*timestamp) bool) bool {
	return !slices.ContainsFunc(b, func(stamp *timestamp) bool { return !predicate(stamp) })
}

func (b bareTimes) matchAll(pattern *regexp.Regexp) bool {
	return b.areAll(func(stamp *timestamp) bool { return pattern.MatchString(stamp.number) })
}

func (b bareTimes) areWithin(low, high float64) bool {
	return b.areAll(func(stamp *timestamp) bool { return stamp.seconds >= low && stamp.seconds <= high })
}

// findConversion returns the conversion to seconds for the only plausible format of the numbers, or nil.
func (b bareTimes) findConversion(scale timeScale) func(*timestamp) {
	scaleBy := func(factor float64) func(*timestamp) {
		return func(stamp *timestamp) { stamp.seconds = math.Round(stamp.seconds * factor) }
	}
	areIntegers := b.areAll(func(stamp *timestamp) bool { return stamp.seconds == math.Trunc(stamp.seconds) })
	hasLeadingZero := slices.ContainsFunc(b, func(stamp *timestamp) bool {
		return len(stamp.number) == 4 && strings.HasPrefix(stamp.number, "0")
	})
	canBeMinutesOrSeconds := b.areWithin(0, 24*60) || !b.areWithin(minBareHHMM, 2400)
	switch {
	case b.matchAll(hhmmPattern) && (hasLeadingZero || scale == wallClockTime && !canBeMinutesOrSeconds):
		return func(stamp *timestamp) { stamp.seconds = convertHHMM(stamp.seconds) }
	case b.matchAll(dottedClockPattern) && !b.matchAll(quarterHourPattern):
		return func(stamp *timestamp) { stamp.seconds = convertHHMM(math.Round(100 * stamp.seconds)) }
	case b.areWithin(minUnixMilliseconds, math.Inf(1)):
		return func(stamp *timestamp) { stamp.setUnixTime(stamp.seconds/1000, true) }
	case b.areWithin(minUnixSeconds, minUnixMilliseconds):
		return func(stamp *timestamp) { stamp.setUnixTime(stamp.seconds, true) }
	case scale == abstractTime:
		return func(*timestamp) {}
	case !areIntegers && b.areWithin(minSerialDay, maxSerialDay):
		return func(stamp *timestamp) { stamp.setUnixTime((stamp.seconds-unixEpochSerialDay)*secondsPerDay, false) }
	case !b.areWithin(0, maxMinutesOrHHMM):
		return func(*timestamp) {}
	case !areIntegers && b.areWithin(0, 1):
		return scaleBy(secondsPerDay)
	case scale == wallClockTime && b.matchAll(quarterHourPattern) && (areIntegers || b.hasThreeQuarters()):
		return scaleBy(3600)
	}
	return nil
}

// hasThreeQuarters reports whether a number ends in .75, which can't be minutes.
func (b bareTimes) hasThreeQuarters() bool {
	return slices.ContainsFunc(b, func(stamp *timestamp) bool { return strings.HasSuffix(stamp.number, "75") })
}

func convertHHMM(number float64) float64 {
	return 3600*math.Floor(number/100) + 60*math.Mod(number, 100)
}

func (t *timestamp) setUnixTime(seconds float64, isUTC bool) {
	seconds = math.Round(seconds)
	year, month, day := time.Unix(int64(seconds), 0).UTC().Date()
	t.date = calendarDate{year: year, month: int(month), day: day}
	t.seconds, t.hasZone = seconds-floorToDay(seconds), isUTC
}

func resolveNumbers(numbers bareTimes, scale timeScale) error {
	convert := numbers.findConversion(scale)
	if convert == nil {
		example := numbers[max(0, slices.IndexFunc(numbers, func(stamp *timestamp) bool {
			return stamp.seconds > 24 || stamp.seconds != math.Trunc(stamp.seconds)
		}))]
		return example.origin.errorf("is ambiguous, since the file's times could be clock times, hours, minutes or " +
			"seconds: write them as 08:30, or end each heading with its unit: h, min or s")
	}
	for _, stamp := range numbers {
		convert(stamp)
	}
	return nil
}
