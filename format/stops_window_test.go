package format_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// newStopsFile returns a CSV with a depot, and a stop for each of rows, which holds the cells under headings.
// Cells are separated by tabs.
func newStopsFile(headings string, rows ...string) *pb.ProblemFile {
	content := "id\tlat\tlng\tweight\t" + headings + "\ndepot\t52\t5\n"
	for i, row := range rows {
		content += fmt.Sprintf("s%d\t52.1\t5.1\t10\t%s\n", i+1, row)
	}
	rules := &pb.Rules{Speed: new(10.0), Capacity: []float64{100}}
	return &pb.ProblemFile{Name: "stops.csv", Content: []byte(content), Rules: rules}
}

func describeWindow(window cvrp.Window) string {
	text := strings.TrimSuffix(format.ClockString(window.Start), ":00") + "-"
	if !math.IsInf(window.End, 1) {
		text += strings.TrimSuffix(format.ClockString(window.End), ":00")
	}
	return text
}

// describeWindows returns the windows of the stops, or the error.
func describeWindows(file *pb.ProblemFile) string {
	input, err := format.ReadProblem(file)
	if err != nil {
		return err.Error()
	}
	var stops []string
	for node := 1; node < input.NodeCount(); node++ {
		var windows []string
		for _, window := range input.Windows(node) {
			windows = append(windows, describeWindow(window))
		}
		stops = append(stops, strings.Join(windows, " "))
	}
	return strings.Join(stops, ", ")
}

const boundHeadings = "window_start\twindow_end"

func TestWindowHeadings(t *testing.T) {
	for pair := range strings.SplitSeq("window_start/window_end,Open From/Open Until,Deliver After/Deliver Before,"+
		"order_start_time/order_end_time,tw_start/tw_end,READY TIME/DUE DATE,earliest/latest,tw_min/tw_max,"+
		"Earliest Arrival/Latest Arrival,TimeWindowStart/TimeWindowEnd,Time From/Time To,From/To,Opens/Closes,"+
		"Opening Time/Closing Time,Not Before/Not After,Delivery Window Start/Delivery Window End,Start/End,"+
		"TW1 Start/TW1 End,Earliest Delivery Time/Deliver By,window_open/window_close,Slot Start/Slot End,"+
		"Window Start (HH:MM)/Window End (HH:MM),Ready/Deadline,Available From/Available Until", ",") {
		actual := describeWindows(newStopsFile(strings.Replace(pair, "/", "\t", 1), "08:30\t12:00"))
		if actual != "08:30-12:00" {
			t.Errorf("%s: got %s", pair, actual)
		}
	}
	for _, heading := range []string{"Time Window", "windows", "Opening Hours", "Delivery Slot", "timeslot", "TW"} {
		if actual := describeWindows(newStopsFile(heading, "08:30-12:00")); actual != "08:30-12:00" {
			t.Errorf("%s: got %s", heading, actual)
		}
	}
}

func TestTimeFormats(t *testing.T) {
	for expected, rows := range map[string][]string{
		"08:30-17:00": {
			"8:30\t17:00", "08:30:00\t17:00:00.000", "8:30 AM\t5pm", "8.30am\t5 p.m.", "8:30\u202fAM\t5:00:00\u00a0PM",
			"8h30\t17h", "8 h 30\t17 h 00", "8u30\t17u", "0830\t1700", "830\t1700", "0830 hrs\t1700 hrs", "830a\t5p",
			"8.30\t17.00", "8,30\t17", "8.30 Uhr\t17 Uhr", "8:30\t17", "0.354166666666667\t0.708333333333333",
			"0,3541667\t0,7083333", "30600\t61200", "46146.354166667\t46146.708333333", "1777883400\t1777914000",
			"1777883400000\t1777914000000", "2026-05-04T08:30:00\t2026-05-04T17:00:00", "2026-05-04 08:30\t17:00",
			"2026-05-04T08:30:00Z\t2026-05-04T17:00:00.000Z", "2026-05-04T08:30+02:00\t2026-05-04T15:00Z",
			"2026-05-04T08:30:00-05:00\t2026-05-04 17:00:00 -0500", "2026-05-04 08:30:00+02\t17:00",
			"2026-05-04 08:30:00 UTC\t17:00Z", "20260504T083000\t20260504T170000", "04/05/2026 08:30\t04/05/2026 17:00",
			"5/14/26 8:30 AM\t5/14/26 5:00 PM", "04.05.2026 08.30\t04.05.2026, 17:00", "4 May 2026 8:30\t04-May-26 17:00",
			"Mon, May 4, 2026 at 8:30 AM\t4. Mai 2026 17:00", "1899-12-30 08:30:00\t1/0/1900 17:00",
		},
		"00:00-12:00": {"\t12:00", "-\tnoon", "12:00 AM\t12:00 PM", "midnight\t12 noon", "NULL\t12"},
		"18:00-24:00": {"18:00\t24:00", "6pm\t12am", "18:00\t00:00", "0.75\t1", "2026-05-04 18:00\t2026-05-04"},
		"22:00-26:00": {"22:00\t26:00", "2026-05-31 22:00\t2026-06-01 02:00", "31/05/2026 22:00\t01/06/2026 02:00"},
		"14:00-":      {"14:00\t", "2 PM\tn/a"},
		"08:30-16:45": {"8.5\t16.75"},
		"":            {"\t", "anytime\tanytime"},
	} {
		for _, row := range rows {
			if actual := describeWindows(newStopsFile(boundHeadings, row)); actual != expected {
				t.Errorf("%q: got %s, expected %s", row, actual, expected)
			}
		}
	}
}

func TestWindowRanges(t *testing.T) {
	for expected, cells := range map[string][]string{
		"08:00-12:00 14:00-17:00": {
			"08:00-12:00; 14:00-17:00", "8-12,14-17", "8-12 / 14-17", "8-12/14-17", "8am – 12pm & 2–5pm", "8-12 14-17",
			"0800-1200|1400-1700", "8h-12h, 14h-17h", "\"08:00 to 12:00\n14:00 to 17:00\"", "8 bis 12 Uhr und 14 bis 17 Uhr",
			"14:00-17:00 or 08:00-12:00", "between 8:00 and 12:00 and 14:00-17:00", "08:00-12:00 + 14:00-17:00",
		},
		"09:00-17:00": {
			"9-5pm", "9:00-5:00 PM", "from 9:00 until 17:00", "2026-05-04 09:00-17:00", "9.00-17.00",
			"2026-05-04T09:00:00-05:00/2026-05-04T17:00:00-05:00", "2026-05-04 09:00 - 2026-05-04 17:00",
		},
		"00:00-09:00 14:00-": {"before 9am; after 14:00", "<9:00, >14:00", "-09:00; 14:00-", "by 09:00 or 14:00 onwards"},
	} {
		for _, cell := range cells {
			if actual := describeWindows(newStopsFile("window", cell)); actual != expected {
				t.Errorf("%q: got %s, expected %s", cell, actual, expected)
			}
		}
	}
}

func TestWindowColumns(t *testing.T) {
	for _, test := range []struct{ headings, rows, expected string }{
		{
			headings: "Open 1\tClose 1\tOpen 2\tClose 2", rows: "8:00\t9:00\t10:00\t11:00\n\t\t12:00\t",
			expected: "08:00-09:00 10:00-11:00, 12:00-",
		},
		{headings: "tw_start\ttw_end\twindow2", rows: "8:00\t9:00\t10:00-11:00", expected: "08:00-09:00 10:00-11:00"},
		{headings: "window_start_min\tLatest (minutes)", rows: "480\t1020", expected: "08:00-17:00"},
		{headings: "Earliest (h)\tLatest (h)", rows: "8.5\t12.25", expected: "08:30-12:15"},
		{headings: boundHeadings, rows: "5/13/26 8:00\t\n5/12/26 9:00\t10:00", expected: "32:00-, 09:00-10:00"},
		{headings: "Due Date", rows: "2026-05-05\n2026-05-04", expected: "00:00-48:00, 00:00-24:00"},
		{headings: "Due Date", rows: "2026-05-04 00:00:00", expected: "00:00-24:00"},
		{headings: "Deadline", rows: "2026-05-04 24:00", expected: "00:00-24:00"},
		{headings: "window", rows: "2026-05-05\n2026-05-04", expected: "24:00-48:00, 00:00-24:00"},
	} {
		actual := describeWindows(newStopsFile(test.headings, strings.Split(test.rows, "\n")...))
		if actual != test.expected {
			t.Errorf("%q: got %s, expected %s", test.headings, actual, test.expected)
		}
	}
}

func TestDateColumnDatesTheWindows(t *testing.T) {
	file := newStopsFile("Delivery Date\twindow", "2026-05-05\tafter 9am", "2026-05-04\t8-12", "2026-05-05\t")
	file.Options = &pb.ReadOptions{Columns: map[string]string{"date": "Delivery Date"}}
	if actual := describeWindows(file); actual != "33:00-48:00, 08:00-12:00, 24:00-48:00" {
		t.Errorf("got %s", actual)
	}
}

func TestPlanarTimesAreInTheProblemsUnit(t *testing.T) {
	file := &pb.ProblemFile{
		Content: []byte("id,x,y,ready time,due date\ndepot,40,50,0,1236\n1,45,68,912,967\n2,45,70,8,17"),
		Rules:   &pb.Rules{Speed: new(1.0)},
	}
	actual := fmt.Sprint(testkit.Must(format.ReadProblem(file)).Spec().Windows)
	if actual != "[[{0 1236}] [{912 967}] [{8 17}]]" {
		t.Errorf("got %s", actual)
	}
}

func TestWindowErrorsNameTheRowAndCause(t *testing.T) {
	for row, expected := range map[string]string{
		"14:00\t09:00":                       `"14:00" to "09:00" ends before it starts`,
		"8:75\t":                             `window_start: "8:75" is not a time`,
		"\t13:00 am":                         "is not a time",
		"8:00-12:00\t":                       "is not a time",
		"2026-05-04 08:00-12:00\t":           "is not a time",
		"480\t1020":                          `"480" is ambiguous`,
		"300\t1800":                          `"300" is ambiguous`,
		"800\t1200":                          "end each heading with its unit",
		"8.50\t12":                           `"8.50" is ambiguous`,
		"8.3\t12":                            "is ambiguous",
		"28,800\t":                           "thousands separator",
		"04/05/2026 08:00\t05/05/2026 08:00": "day/month or month/day",
		"2026-02-30 08:00\t":                 "is not a valid date",
		"13/05/2026 08:00\t05/14/2026 08:00": "is not a valid date",
		"2026-05-04T08:00Z\t12:00":           "has no time zone",
	} {
		_, err := format.ReadProblem(newStopsFile(boundHeadings, "\t", row))
		assertErrorContains(t, err, "stops.csv:4: ", expected)
	}
	for cell, expected := range map[string]string{
		"10:00":                                "is not a window",
		"morning":                              "is not a window",
		"9-5":                                  "ends before it starts",
		strings.Repeat("8:00-9:00;", 8) + "<7": "9 windows exceed the limit of 8",
	} {
		_, err := format.ReadProblem(newStopsFile("window", cell))
		assertErrorContains(t, err, "stops.csv:3: ", expected)
	}
	file := newStopsFile("window", "", "8-12")
	file.Rules.Speed = nil
	_, err := format.ReadProblem(file)
	assertErrorContains(t, err, "stops.csv:4: ", "--speed")
}

func TestParseClockAcceptsTimesOfDay(t *testing.T) {
	for _, text := range []string{"20:30", "20h30", "8:30 PM", "73800"} {
		if seconds, err := format.ParseClock(text); seconds != 73800 || err != nil {
			t.Errorf("%s: got %g, error %v", text, seconds, err)
		}
	}
}

func FuzzReadWindows(f *testing.F) {
	f.Add("8:30 AM", "2026-05-04T17:00:00+02:00", "")
	f.Add("0830", "04/05/26 8.30", "")
	f.Add("", "", "between 1 and 5pm; before 4 May 2026 8h30 UTC")
	f.Fuzz(func(t *testing.T, start, end, ranges string) {
		input, err := format.ReadProblem(newStopsFile(boundHeadings+"\twindow", start+"\t"+end+"\t"+ranges))
		if err != nil || input.StopCount() != 1 {
			return
		}
		for _, window := range input.Windows(1) {
			if !(window.Start >= 0 && window.Start <= window.End) {
				t.Errorf("accepted the window %v", window)
			}
		}
	})
}
