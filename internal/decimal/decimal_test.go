package decimal

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestAppendList(t *testing.T) {
	for text, expected := range map[string][]float64{
		"0": {0}, "5210.4, 0.07,3": {5210.4, 0.07, 3}, "999999999.99": {999999999.99},
		"": nil, "1,": nil, "1,,2": nil, "1 2": nil, "1,null": nil, "1.234": nil, "-1": nil, "1,2,3,4": nil,
	} {
		actual, ok := AppendList(make([]float64, 0, 3), []byte(text), ',')
		if ok != (expected != nil) || !slices.Equal(actual, expected) {
			t.Errorf("%q: got %v, %t, expected %v", text, actual, ok, expected)
		}
	}
}

func FuzzAppendList(f *testing.F) {
	for _, text := range []string{"0, 5210.4,0.07", "5.,1", "1.2.3", "999999999999,1", "18446744073709551617", "1e3"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		values, ok := AppendList(make([]float64, 0, len(text)), []byte(text), ',')
		cells := strings.Split(text, ",")
		if ok && len(values) != len(cells) {
			t.Fatalf("%q: got %d values, expected %d", text, len(values), len(cells))
		}
		for i, actual := range values {
			if expected, err := strconv.ParseFloat(strings.TrimLeft(cells[i], " "), 64); err != nil || actual != expected {
				t.Errorf("%q: got %v, expected %v, %v", cells[i], actual, expected, err)
			}
		}
	})
}
