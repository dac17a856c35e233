package format_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/format"
)

func TestParseTimeOfDay(t *testing.T) {
	for text, expected := range map[string]string{
		"14:30": "52200 <nil>", "2:30 PM": "52200 <nil>", "14h30": "52200 <nil>", "38:30:00": "138600 <nil>",
		"900s": "900 <nil>", "0": "0 <nil>", "100:00:00": "360000 <nil>",
		"11": "ambiguous", "14.30": "ambiguous", "2026-05-04 14:30": "has a date", "soon": "not a time", "": "not a time",
	} {
		if actual := fmt.Sprint(format.ParseTimeOfDay(text)); !strings.Contains(actual, expected) {
			t.Errorf("%q: got %s, expected %s", text, actual, expected)
		}
	}
}
