package format_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// newColumnsFile returns a CSV of two stops. Each of columns is a heading and two cells, separated by "|".
func newColumnsFile(columns ...string) *pb.ProblemFile {
	var rows [3][]string
	for _, column := range columns {
		for i, cell := range strings.Split(column, "|") {
			rows[i] = append(rows[i], cell)
		}
	}
	return newStopsFile(strings.Join(rows[0], "\t"), strings.Join(rows[1], "\t"), strings.Join(rows[2], "\t"))
}

func TestConstraintColumnsAreRefused(t *testing.T) {
	columns := []string{
		"Slot|after 14:00|before 09:00", "Wann|8-12 Uhr|Mo-Fr 14:00", "Period|AM|PM", "Levering|8-12|13-17",
		"Delivery Time|830|1000", "Appointment|x|", "Notes|after 14:00|", "skills|lift|", "Tail Lift|Y|N",
		"Vehicle Type|Van|Truck", "vehicle|Van 1|", "Driver|Ann|Bob", "depot|north|south", "Warehouse|A|B",
		"Pickup?|yes|no", "pickup_lat|52.1|52.2", "Pickup Address|Main St|", "Empties|3|", "Flow|delivery|collection",
		"Job Type|install|exchange", "Optional|yes|", "Delivery Date|2026-05-04|2026-05-05", "Unloading Time|10|5",
		"Temperature|chilled|ambient", "Order Type|1|2", "Time|830|1000", "|08:00|09:00",
	}
	for _, column := range columns {
		heading, _, _ := strings.Cut(column, "|")
		file := newColumnsFile(column)
		_, err := format.ReadProblem(file)
		if heading == "" {
			heading = "column 5"
		}
		assertErrorContains(t, err, "stops.csv:1: ", fmt.Sprintf("%q looks like", heading), "--ignore-column")
		file.Options = &pb.ReadOptions{IgnoredColumns: []string{heading}}
		if input, err := format.ReadProblem(file); err != nil || !slices.Equal(input.IgnoredColumns, []string{heading}) {
			t.Errorf("%s: error %v, ignoring %q", heading, err, input.IgnoredColumns)
		}
	}
	_, err := format.ReadProblem(newColumnsFile(columns[0], "Phone|0612|0613", columns[7], columns[8]))
	assertErrorContains(t, err, "--column window=Slot", `"skills"`, `"Tail Lift"`)
}

func TestHarmlessColumnsAreIgnored(t *testing.T) {
	for _, column := range []string{
		"Phone|06-12|030 123", "Address|8-12 High St|Dock 2", "Notes|call after 14:00 please|ring twice", "Price|8.30|9.15",
		"Order Date|2026-05-01 09:12|2026-05-02 10:00", "created_at|2026-05-01T09:12:00Z|2026-05-02T10:00:00Z",
		"Driver Notes|gate 4|", "Delivery Instructions|side door|", "Signature Required|yes|no", "Cash to collect|12.50|",
		"Order Type|B2B|B2C", "Order Type|Delivery|Delivery", "Delivery Date|2026-05-04|2026-05-04", "depot|depot|depot",
		"Warehouse|Utrecht|Utrecht", "Returns|0|0", "Tail Lift|no|no", "skills||", "window_start||", "From|Acme|Bolt",
		"Start Date|2020-01-01|2021-03-04", "Status|open|ready", "Open|yes|yes", "Zone|1|2", "Time Zone|+01:00|+01:00",
		"Credit Limit|500|900", "Last Delivery|2026-04-01 08:00|", "Email|a@b.example|", "SKU|12-345|17-20",
	} {
		heading, _, _ := strings.Cut(column, "|")
		input, err := format.ReadProblem(newColumnsFile(column))
		if err != nil || !slices.Equal(input.IgnoredColumns, []string{heading}) {
			t.Errorf("%s: error %v, ignoring %q", column, err, input.IgnoredColumns)
		}
	}
}

func TestResultColumnsOfAPlanAreIgnored(t *testing.T) {
	file := newColumnsFile("route|1|1", "arrival|08:10:00|08:30:00", "left_out||", "route_start_time|08:00:00|08:00:00")
	if actual := testkit.Must(format.ReadProblem(file)).IgnoredColumns; len(actual) != 4 {
		t.Errorf("ignoring %q", actual)
	}
}

func TestPickupAndPrizeColumns(t *testing.T) {
	const pickedUp = "[[0] [10] [10]] [[] [5] []] []"
	for column, expected := range map[string]string{
		"pickup|5|": pickedUp, "returns|5|0": pickedUp, "pickup_weight|5|-": pickedUp, "Weight to collect|5|": pickedUp,
		"Pick-up (kg)|5 kg|":         pickedUp,
		"Order Type|Delivery|Pickup": "[[0] [10] [0]] [[] [] [10]] []",
		"type|P|":                    "[[0] [0] [10]] [[] [10] []] []",
		"prize|€ 12,50|0":            "[[0] [10] [10]] [] [0 12.5 0]",
	} {
		input, err := format.ReadProblem(newColumnsFile(column))
		if err != nil {
			t.Errorf("%s: %v", column, err)
			continue
		}
		if spec := input.Spec(); fmt.Sprint(spec.Demands, spec.Pickups, spec.Prizes) != expected {
			t.Errorf("%s: got %v", column, fmt.Sprint(spec.Demands, spec.Pickups, spec.Prizes))
		}
	}
	_, err := format.ReadProblem(newColumnsFile("Order Type|Pickup|Service"))
	assertErrorContains(t, err, "stops.csv:4: ", `"Service" is neither delivery nor pickup`)
}

func TestPickupDimensions(t *testing.T) {
	for _, test := range []struct {
		stops, expected string
		rules           *pb.Rules
	}{
		{stops: "id,x,y,pickup\ndepot,0,0,\na,1,1,4", rules: &pb.Rules{Capacity: []float64{9}}, expected: "[0] [4]"},
		{
			stops: "id,x,y,weight,pallets,pickup_pallets\ndepot,0,0\na,1,1,,,2", rules: &pb.Rules{Capacity: []float64{9, 9}},
			expected: "[0 0] [0 2]",
		},
		{
			stops: "id,x,y,Weight (kg),pickup_crates,Returns (t)\ndepot,0,0\na,1,1,3,2,0.005",
			rules: &pb.Rules{Capacity: []float64{9, 9}, Dimensions: []string{"crates", "weight"}}, expected: "[0 3] [2 5]",
		},
		{
			stops: "id,x,y,weight,pallets,pickup\ndepot,0,0\na,1,1,1,1,2", rules: &pb.Rules{Capacity: []float64{9, 9}},
			expected: "--column pickup_",
		},
	} {
		input, err := format.ReadProblem(&pb.ProblemFile{Content: []byte(test.stops), Rules: test.rules})
		if err != nil {
			assertErrorContains(t, err, test.expected)
		} else if actual := fmt.Sprint(input.Spec().Demands[1], input.Spec().Pickups[1]); actual != test.expected {
			t.Errorf("%q: got %s", test.stops, actual)
		}
	}
}

func TestColumnOptionMapsAnyHeading(t *testing.T) {
	file := &pb.ProblemFile{
		Content: []byte("Touren\nKunde;Breite;Länge;Menge;quantity;Dauer (min);Ab;Leergut;name\n" +
			"depot;52,1;5,1\nA;52,2;5,2;7;99;5;480;2;x"),
		Rules: &pb.Rules{Capacity: []float64{9}, Speed: new(10.0)},
		Options: &pb.ReadOptions{Columns: map[string]string{
			"id": "Kunde", "lat": "breite", "lng": "Länge", "demand": "Menge", "service": "Dauer (min)",
			"window_start_min": "Ab", "pickup": "Leergut",
		}},
	}
	spec := testkit.Must(format.ReadProblem(file)).Spec()
	actual := fmt.Sprint(
		spec.IDs, spec.Points[1], spec.Dimensions, spec.Demands, spec.Services, spec.Windows, spec.Pickups)
	if actual != "[depot A] {5.2 52.2} [Menge] [[0] [7]] [0 300] [[] [{28800 +Inf}]] [[] [2]]" {
		t.Errorf("got %s", actual)
	}
}

func TestColumnOptionErrors(t *testing.T) {
	for expected, options := range map[string]*pb.ReadOptions{
		`"colour" is not a role`:      {Columns: map[string]string{"colour": "Phone"}},
		`the heading "Fax"`:           {Columns: map[string]string{"window": "Fax"}},
		`the heading "Mobile"`:        {IgnoredColumns: []string{"Mobile"}},
		`the heading "Phone"`:         {IgnoredColumns: []string{"fleet.Phone"}},
		"has one role and is not":     {Columns: map[string]string{"prize": "Phone", "priority": "Phone"}},
		"one role and is not ignored": {Columns: map[string]string{"prize": "Phone"}, IgnoredColumns: []string{"Phone"}},
	} {
		file := newColumnsFile("Phone|1|2")
		file.Options = options
		_, err := format.ReadProblem(file)
		assertErrorContains(t, err, "column (options.", expected)
	}
}
