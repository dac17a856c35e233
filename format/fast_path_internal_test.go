package format

import (
	"strconv"
	"testing"

	"github.com/activeroute/activeroute/internal/decimal"
)

func FuzzMayBeUnsafe(f *testing.F) {
	for _, text := range []string{"", "o12", "=A1", " x", "1e5", "12 Jan", "Jan-12", "may", "TRUE", "falſe", "Bakery 12"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if spreadsheetUnsafePattern.MatchString(text) && !mayBeUnsafe(text) {
			t.Errorf("%q matches spreadsheetUnsafePattern, and mayBeUnsafe is false", text)
		}
	})
}

func FuzzParseSimpleDecimal(f *testing.F) {
	for _, cell := range []string{
		"0", "5210.4", "0.07", ".5", "5.", ".", "", "1.234", "1.2.3", "1..2",
		"999999999.99", "999999999999", "9999999999999", "-1", "1e3",
	} {
		f.Add(cell)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		expected, err := strconv.ParseFloat(cell, 64)
		actual, ok := decimal.Parse(cell)
		if ok && (err != nil || actual != expected || findAmbiguousSeparator(cell) != 0) {
			t.Errorf("%q: got %v, expected %v, %v", cell, actual, expected, err)
		}
	})
}
