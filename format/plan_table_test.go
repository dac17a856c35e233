package format_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
)

// newLabelledPlan returns newFleetPlan with attributes whose names are those of a plan's own columns.
func newLabelledPlan() (*cvrp.Problem, cvrp.Plan) {
	problem, plan := newFleetPlan()
	spec := problem.Spec()
	spec.AttributeNames = []string{"Phone", "ID", "route", "Sequence", "Done", "Phone"}
	spec.Attributes = make([][]string, problem.NodeCount())
	spec.Attributes[2] = []string{"0612", "=1+1", "9", "2", "x", "a;=1\nb"}
	spec.Attributes[3] = []string{"", "", "8", "1"}
	spec.DistanceUnit, spec.Currency = "m", "€"
	return testkit.Must(cvrp.New(spec)), plan
}

func TestSheetsWithAttributesReadBack(t *testing.T) {
	problem, plan := newLabelledPlan()
	for _, extension := range []string{".csv", ".xlsx"} {
		saved := testkit.Must(readPlan(writePlan(extension, problem, plan), problem))
		actual := fmt.Sprint(saved.Routes, saved.Vehicles, saved.Starts, saved.Loads, saved.Pins)
		if expected := "[[a b] [] [c]] [=<van>  Bike 2] [3600 0 0] [[4] [] [1]] []"; actual != expected {
			t.Errorf("%s: got %s, expected %s", extension, actual, expected)
		}
	}
	text := writePlan(".csv", problem, plan)
	for _, expected := range []string{
		",distance_unit,cost_unit,Phone,order_ID,order_route,order_Sequence,order_Done,order_Phone\n",
		",m,€,'0612,'=1+1,9,2,x,\"a; =1\nb\"\n",
	} {
		if !strings.Contains(text, expected) {
			t.Errorf("got\n%s\nexpected %q", text, expected)
		}
	}
}

func TestAttributesAndUnitsRoundTripThroughMessage(t *testing.T) {
	problem, _ := newLabelledPlan()
	message := encodeWholeProblem(problem)
	decoded := testkit.Must(format.DecodeProblem(message))
	if !proto.Equal(encodeWholeProblem(decoded), message) || decoded.Attribute(2, 0)+decoded.CostUnit() != "0612€" {
		t.Errorf("got %v, expected %v", encodeWholeProblem(decoded), message)
	}
	message.AttributeNames = nil
	if _, err := format.DecodeProblem(message); err == nil || !strings.Contains(err.Error(), "stops[1].attributes") {
		t.Errorf("got %v, expected an error in stops[1].attributes", err)
	}
}

func TestScheduleDetailHasNoIDs(t *testing.T) {
	problem, plan := newFleetPlan()
	expected := format.EncodePlan(problem, plan, format.DetailAll)
	expected.LeftOutIds = nil
	for _, route := range expected.GetRoutes() {
		route.StopIds, route.Amounts, route.Vehicle, route.Start, route.End = nil, nil, "", "", ""
	}
	if actual := format.EncodePlan(problem, plan, format.DetailSchedule); !proto.Equal(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func openPlanWorkbook(problem *cvrp.Problem, plan cvrp.Plan) *excelize.File {
	return testkit.Must(excelize.OpenReader(strings.NewReader(writePlan(".xlsx", problem, plan))))
}

func TestWorkbookDisplaysTextTimesAndUnits(t *testing.T) {
	book := openPlanWorkbook(newLabelledPlan())
	for sheet, expected := range map[string]string{
		"Summary":  "[1 =<van> 2 4 0.60 km 0:13 1:00 1:13 400.00 € west east]",
		"=<van>":   "[1 1 a 0612 =1+1 9 2 x a;=1\nb 1:01 ",
		"Left out": "optional: its prize is paid",
	} {
		if actual := fmt.Sprint(testkit.Must(book.GetRows(sheet))); !strings.Contains(actual, expected) {
			t.Errorf("%s: got %s, expected %s", sheet, actual, expected)
		}
	}
	arrival := testkit.Must(book.GetCellValue("=<van>", "J4", excelize.Options{RawCellValue: true}))
	formula := testkit.Must(book.GetCellFormula("=<van>", "E4"))
	if formula != "" || !strings.HasPrefix(arrival, "0.04236") {
		t.Errorf("got formula %q and arrival %s, expected none and a fraction of a day", formula, arrival)
	}
}

// newOneStopRoutes returns a plan in which each of count vehicles, the first of which have names, serves one stop.
func newOneStopRoutes(count int, names ...string) (*cvrp.Problem, cvrp.Plan) {
	spec := cvrp.Spec{Points: make([]cvrp.Point, count+1), Demands: [][]float64{nil}}
	var plan cvrp.Plan
	for i, name := range append(names, make([]string, count-len(names))...) {
		spec.Demands = append(spec.Demands, []float64{1})
		spec.Fleet = append(spec.Fleet, cvrp.Vehicle{Name: name, Capacity: []float64{1}})
		plan = append(plan, cvrp.Route{{Stop: i + 1, Amount: cvrp.Load{1}}})
	}
	return testkit.Must(cvrp.New(spec)), plan
}

func TestSheetNamesAreValidAndUnique(t *testing.T) {
	longName := strings.Repeat("🚚", 20)
	names := []string{"a/b", "A:b", "summary", "'[]'", "History", longName + "1", longName + "2"}
	problem, plan := newOneStopRoutes(len(names), names...)
	expected := []string{
		"Summary", "a b", "A b (2)", "summary (2)", "Sheet", "History (2)",
		strings.Repeat("🚚", 15), strings.Repeat("🚚", 13) + " (2)", "Left out",
	}
	if actual := openPlanWorkbook(problem, plan).GetSheetList(); !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
	if saved := testkit.Must(readPlan(writePlan(".xlsx", problem, plan), problem)); !slices.Equal(saved.Vehicles, names) {
		t.Errorf("got vehicles %q, expected %q", saved.Vehicles, names)
	}
}

func TestManyRoutesShareOneSheet(t *testing.T) {
	problem, plan := newOneStopRoutes(501)
	saved := testkit.Must(readPlan(writePlan(".xlsx", problem, plan), problem))
	if sheets := openPlanWorkbook(problem, plan).GetSheetList(); len(sheets) != 3 || len(saved.Routes) != len(plan) {
		t.Errorf("got %d sheets and %d routes, expected 3 and %d", len(sheets), len(saved.Routes), len(plan))
	}
}
