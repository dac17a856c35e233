package format

import "fmt"

// ParseTimeOfDay parses a time such as 14:30, 2:30 PM or 900s into seconds after midnight.
// Unlike ParseClock, it rejects a bare number other than 0.
func ParseTimeOfDay(text string) (float64, error) {
	stamp, err := parseTimestamp(text)
	switch {
	case isDecimal(text) && text != "0":
		return 0, fmt.Errorf("%.40q is ambiguous: write a time such as 14:30, or seconds after midnight as 900s", text)
	case err == nil && (stamp.hasDate() || stamp.hasZone):
		return 0, fmt.Errorf("%.40q has a date or a time zone: write a time such as 14:30, or 38:30 on the second day", text)
	case err == nil && stamp.number == "":
		return stamp.seconds, nil
	}
	seconds, err := ParseClock(text)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a time such as 14:30 or 2:30 PM", text)
	}
	return seconds, nil
}
