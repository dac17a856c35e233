package xlsx

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

const (
	secondsPerDay = 24 * 3600
	// maxSerialDay is the day after the year 9999.
	maxSerialDay = 2_958_466
	// maxDurationDays separates a duration from a date of which only the time is displayed.
	maxDurationDays = 366
	// From minAmbiguousSeconds, a time typed as 5:00 may have been meant as minutes and seconds.
	minAmbiguousSeconds = 2 * 3600
	// maxCodeBytes fits the 255 characters that Excel allows in a format.
	maxCodeBytes = 1024
)

// builtInCodes are the formats that a workbook refers to by id alone. Those that depend on the locale are ISO 8601.
var builtInCodes = map[int]string{
	1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%",
	14: "yyyy-mm-dd", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM", 19: "h:mm:ss AM/PM",
	20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd hh:mm", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0",
}

// getBuiltInCode returns "" for the general format, and for those in which a number is clearer unformatted.
func getBuiltInCode(id int) string {
	switch {
	case id >= 32 && id <= 35: // East Asian times
		return builtInCodes[21]
	case id >= 27 && id <= 36 || id >= 50 && id <= 58: // East Asian dates
		return builtInCodes[14]
	}
	return builtInCodes[id]
}

// A numberFormat describes a format code. The zero value is the general format.
type numberFormat struct {
	code                         string
	hasDate, hasTime, hasSeconds bool
	// isPlain is set for a code of zeros, such as 0000 or 0.00, with width characters and decimalCount decimals.
	isPlain             bool
	width, decimalCount int
}

var (
	literalPattern = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*[^\]hms][^\]]*\]|general|am/pm|a/p`)
	plainPattern   = regexp.MustCompile(`^0+(?:\.(0+))?$`)
)

func newNumberFormat(code string) *numberFormat {
	if len(code) > maxCodeBytes || code == "@" || strings.EqualFold(code, "general") {
		return &numberFormat{}
	}
	if groups := plainPattern.FindStringSubmatch(code); groups != nil {
		return &numberFormat{code: code, isPlain: true, width: len(code), decimalCount: len(groups[1])}
	}
	symbols, _, _ := strings.Cut(literalPattern.ReplaceAllString(strings.ToLower(code), ""), ";")
	if strings.ContainsAny(strings.ReplaceAll(symbols, "s.0", "s"), "#?") { // Letters beside digits are a unit.
		symbols = ""
	}
	hasTime := strings.ContainsAny(symbols, "hs") || strings.Contains(symbols, "[m")
	return &numberFormat{
		code:       code,
		hasDate:    strings.ContainsAny(symbols, "yd") || !hasTime && strings.Contains(symbols, "m"),
		hasTime:    hasTime,
		hasSeconds: strings.ContainsAny(symbols, "s["),
	}
}

// A formatter converts a workbook's numbers to text.
type formatter struct {
	is1904 bool
	// excelize applies a format only to a cell, so scratch has one for that purpose.
	scratch       *excelize.File
	styleByCode   map[string]int
	displayedText map[formattedNumber]string
}

type formattedNumber struct {
	number float64
	format *numberFormat
}

// formatValue returns a number with no loss of precision, or a time rounded to a second.
func (f *formatter) formatValue(number float64, format *numberFormat) string {
	if (format.hasDate || format.hasTime) && number >= 0 && number < maxSerialDay {
		return f.formatTime(int64(math.Round(number*secondsPerDay)), format)
	}
	if format.isPlain { // The zeros of 0830 and 8.30 show that they are times.
		text := formatPlain(number, format)
		if parsed, _ := strconv.ParseFloat(text, 64); parsed == number {
			return text
		}
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

func formatPlain(number float64, format *numberFormat) string {
	return fmt.Sprintf("%0*.*f", format.width, format.decimalCount, number)
}

func (f *formatter) formatTime(seconds int64, format *numberFormat) string {
	days := seconds / secondsPerDay
	if days == 0 || !format.hasDate && days < maxDurationDays {
		text := fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
		if !format.hasSeconds && seconds >= minAmbiguousSeconds {
			return strings.TrimSuffix(text, ":00")
		}
		return text
	}
	epoch := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	if f.is1904 {
		epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	} else if days < 60 { // Excel counts a 29 February 1900.
		epoch = epoch.AddDate(0, 0, 1)
	}
	instant := time.Unix(epoch.Unix()+seconds, 0).UTC()
	if !format.hasTime && seconds%secondsPerDay == 0 {
		return instant.Format(time.DateOnly)
	}
	return instant.Format(time.DateTime)
}

// formatDisplay returns a number as its format displays it.
func (f *formatter) formatDisplay(number float64, format *numberFormat) string {
	if format.isPlain && number == math.Trunc(number) {
		return formatPlain(number, format)
	}
	key := formattedNumber{number: number, format: format}
	text, isCached := f.displayedText[key]
	if !isCached && format.code != "" {
		text = f.applyCode(number, format.code)
		f.displayedText[key] = text
	}
	if text == "" { // A spreadsheet shows 15 digits at most, so 0.1 + 0.2 is 0.3.
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'g', 15, 64), 64)
		if number == math.Trunc(number) {
			rounded = number
		}
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return text
}

// maxStyleCount is about the number of formats that Excel allows. excelize takes quadratic time to add them.
const maxStyleCount = 250

// applyCode returns "" if excelize rejects the code.
func (f *formatter) applyCode(number float64, code string) string {
	const sheet, cell = "Sheet1", "A1"
	if f.scratch == nil {
		f.scratch, f.styleByCode, f.displayedText = excelize.NewFile(), map[string]int{}, map[formattedNumber]string{}
		_ = f.scratch.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &f.is1904}) // A new file is valid.
	}
	style, found := f.styleByCode[code]
	if !found && len(f.styleByCode) < maxStyleCount {
		style, _ = f.scratch.NewStyle(&excelize.Style{CustomNumFmt: &code})
		f.styleByCode[code] = style
	}
	if style == 0 || f.scratch.SetCellFloat(sheet, cell, number, -1, 64) != nil ||
		f.scratch.SetCellStyle(sheet, cell, cell, style) != nil {
		return ""
	}
	text, _ := f.scratch.GetCellValue(sheet, cell)
	return strings.TrimSpace(text)
}
