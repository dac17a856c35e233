package format

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/activeroute/activeroute/internal/decimal"
)

// A numberParser parses the numbers of a CSV table, with a point or a comma as the decimal separator.
type numberParser struct {
	separator rune
	// forEachCell calls visit for every numeric cell of the table. It runs once, at the first ambiguous number.
	forEachCell                                 func(visit func(cell string))
	isScanned, hasDecimalPoint, hasDecimalComma bool
}

// newColumnParser returns a numberParser that infers the decimal separator from one column of rows.
func (t csvTable) newColumnParser(rows []record, column int) *numberParser {
	return &numberParser{separator: t.separator, forEachCell: func(visit func(string)) {
		for _, row := range rows {
			if !row.isTyped(column) {
				visit(row.cell(column))
			}
		}
	}}
}

var (
	groupedPattern = regexp.MustCompile(
		`^([-+]?[1-9]\d{0,2}(?:(?:,\d{3})+|(?:\.\d{3})+|(?:[ '’\x{a0}\x{202f}]\d{3})+))([.,]\d+)?$`)
	groupSeparatorRemover = strings.NewReplacer(",", "", ".", "", " ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "")
)

// findAmbiguousSeparator returns the separator in a number like 1,234 or 1.234, and otherwise 0.
func findAmbiguousSeparator(cell string) byte {
	index := len(cell) - 4
	if index < 1 || index > 4 || cell[index] != '.' && cell[index] != ',' {
		return 0
	}
	integerPart := strings.TrimLeft(cell[:index], "+-")
	if integerPart == "" || integerPart[0] == '0' || len(integerPart) > 3 ||
		strings.Trim(integerPart, "0123456789") != "" || strings.Trim(cell[index+1:], "0123456789") != "" {
		return 0
	}
	return cell[index]
}

func (n *numberParser) recordDecimalSeparator(cell string) {
	index := strings.LastIndexAny(cell, ".,")
	if index >= 0 && strings.IndexByte(cell, cell[index]) == index && findAmbiguousSeparator(cell) == 0 {
		if _, err := parseDecimal(cell); err == nil {
			n.hasDecimalPoint = n.hasDecimalPoint || cell[index] == '.'
			n.hasDecimalComma = n.hasDecimalComma || cell[index] == ','
		}
	}
}

// parse accepts the separator in 1,234 or 1.234 as a decimal separator only if the table's other numbers agree.
func (n *numberParser) parse(cell string) (float64, error) {
	if separator := findAmbiguousSeparator(cell); separator != 0 {
		if !n.isScanned {
			n.isScanned = true
			n.forEachCell(n.recordDecimalSeparator)
		}
		if separator == '.' && (n.hasDecimalComma || n.separator == ';' && !n.hasDecimalPoint) ||
			separator == ',' && (n.hasDecimalPoint || !n.hasDecimalComma) {
			return 0, CheckNumberText(cell)
		}
	}
	return parseDecimal(cell)
}

// CheckNumberText rejects a number, with or without a unit, whose separator may mark thousands or decimals.
func CheckNumberText(text string) error {
	number := strings.TrimSpace(amountUnitPattern.ReplaceAllString(strings.TrimSpace(text), "$1"))
	if findAmbiguousSeparator(number) == 0 {
		return nil
	}
	return fmt.Errorf("%q is ambiguous: write %s for thousands, or %s for decimals",
		number, groupSeparatorRemover.Replace(number), strings.TrimSuffix(number+"0", "00"))
}

// parseDecimal parses a number, and treats a single comma or point as the decimal separator.
func parseDecimal(cell string) (float64, error) {
	if value, ok := decimal.Parse(cell); ok {
		return value, nil
	}
	value, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	if err != nil {
		normalized := strings.Replace(strings.Replace(cell, "−", "-", 1), ",", ".", 1)
		parts := groupedPattern.FindStringSubmatch(cell)
		if parts != nil && (parts[2] == "" || !strings.Contains(parts[1], parts[2][:1])) {
			normalized = groupSeparatorRemover.Replace(parts[1]) + strings.Replace(parts[2], ",", ".", 1)
		}
		value, err = strconv.ParseFloat(normalized, 64)
	}
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, fmt.Errorf("%.40q is not a number", cell)
	}
	return value, nil
}

func isDecimal(cell string) bool {
	_, err := parseDecimal(cell)
	return err == nil
}

var (
	timeUnitPattern = regexp.MustCompile(`(h)(?:ours?|rs?)|(m)in(?:ute)?s?|(s)ec(?:ond)?s?|\s`)
	clockPattern    = regexp.MustCompile(`^(\d{1,4}):([0-5]\d)(?::([0-5]\d))?$`)
)

// ParseSeconds parses a duration into seconds: a bare number, a value with units (8h, 7h30m, 5 min), or 7:30:00.
func ParseSeconds(text string) (float64, error) {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil {
		return seconds, nil
	}
	if parts := clockPattern.FindStringSubmatch(text); parts != nil && parts[3] == "" {
		return 0, fmt.Errorf("%q is ambiguous: write %[2]sh%[3]sm or %[2]sm%[3]ss", text, parts[1], parts[2])
	}
	withUnits := clockPattern.ReplaceAllString(strings.ToLower(text), "${1}h${2}m${3}s")
	normalized := timeUnitPattern.ReplaceAllString(strings.Replace(withUnits, ",", ".", 1), "$1$2$3")
	duration, err := time.ParseDuration(normalized)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a time like 90, 5min or 7h30m", text)
	}
	return duration.Seconds(), nil
}

// ParseClock parses a time of day such as 08:30 or 8:30 PM, or a duration, into seconds after midnight.
func ParseClock(text string) (float64, error) {
	if parts := clockPattern.FindStringSubmatch(text); parts != nil && parts[3] == "" {
		text += ":00"
	}
	seconds, err := ParseSeconds(text)
	if err != nil {
		stamp, stampErr := parseTimestamp(text)
		if stampErr == nil && stamp.number == "" && !stamp.hasDate() && !stamp.hasZone {
			return stamp.seconds, nil
		}
	}
	return seconds, err
}

// ClockString formats seconds as HH:MM:SS. The hours do not wrap at 24.
func ClockString(seconds float64) string {
	seconds = math.Round(seconds)
	if seconds >= 0 && seconds < math.MaxInt32 { // Integers are formatted several times as fast.
		whole := int(seconds)
		return fmt.Sprintf("%02d:%02d:%02d", whole/3600, whole/60%60, whole%60)
	}
	hours, minutes := math.Floor(seconds/3600), math.Floor(math.Mod(seconds, 3600)/60)
	return fmt.Sprintf("%02.0f:%02.0f:%02.0f", hours, minutes, math.Mod(seconds, 60))
}
