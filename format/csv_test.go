package format_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

const (
	validCSV       = "id,lat,lng,demand,service_min\n0042,0.5,0,1.5,2\ndepot,0,0,,\n=Lager,0,0.25,2,\n"
	validOSRMTable = `{"code":"Ok","distances":[[0,1,2],[3,0,4],[null,6,0]],"durations":[[0,10,20],[30,0,40],[null,60,0]]}`
)

func readCSV(stops, matrix string) (format.Input, error) {
	file := &pb.ProblemFile{
		Name:    "t.csv",
		Content: []byte(stops),
		Rules:   &pb.Rules{Capacity: []float64{3}, Speed: new(1.0), Rounding: pb.Rounding_ROUNDING_NEAREST},
	}
	if matrix != "" {
		file.Matrix = &pb.File{Name: "m.csv", Content: []byte(matrix)}
		file.Rules.Speed = nil
		file.Rules.Rounding = 0
		file.Content = bytes.ReplaceAll(file.GetContent(), []byte("service_min"), []byte("note"))
		// The matrix entries are inconsistent with the coordinates.
		file.Options = &pb.ReadOptions{SkipChecks: format.PlausibilityChecks}
	}
	return format.ReadProblem(file)
}

func TestCSVDialects(t *testing.T) {
	const expected = "[30][0] 0 55598 27799[15] 55598 0 62160[20] 27799 62160 0 0042 =Lager 120"
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(validCSV) }
	for name, text := range map[string]string{
		"canonical":      validCSV,
		"decimal commas": replace(",", ";", ".", ","),
		"tabs":           replace(",", "\t"),
		"quoted commas":  replace("0.5", `"0,5"`, "0.25", `"0,25"`, "1.5", `"1,5"`),
		"BOM and CRLF":   "\ufeff" + replace("\n", "\r\n"),
		"other headings": replace("id,lat,lng,demand,service_min", "Name, Latitude ,LON,Quantity,Service (minutes)"),
		"title, blanks":  "Tuesday,,,,\n\n" + replace("\n", "\n,,,,\n"),
		"extra column":   replace("\n", ",note\n"),
		"unit in a cell": replace("service_min", "service", "1.5,2", "1.5,2 min"),
	} {
		in, err := readCSV(text, "")
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		actual := fmt.Sprint(describeProblem(in.Problem), " ", in.ID(1), " ", in.ID(2), " ", in.ServiceTime(1))
		if actual != expected || (name == "extra column") != slices.Equal(in.IgnoredColumns, []string{"note"}) {
			t.Errorf("%s: got %s, ignoring %q", name, actual, in.IgnoredColumns)
		}
	}
}

func TestCSVErrorsNameTheRow(t *testing.T) {
	for _, test := range []struct{ original, replacement, location, cause string }{
		{original: "=Lager", replacement: "0042", location: "t.csv:4", cause: "same id"},
		{original: "0.5", replacement: "91", location: "t.csv:2", cause: "latitude"},
		{original: "1.5", replacement: `"1,500"`, location: "t.csv:2", cause: "is ambiguous"},
		{original: "0.25", replacement: "", location: "t.csv:4", cause: "has no lng"},
		{original: "=Lager", replacement: "Depot 2", location: "t.csv:4", cause: "several depots"},
		{original: "service_min", replacement: "Time window", location: "t.csv:2", cause: "is not a window"},
		{original: "=Lager", replacement: "Total", location: "t.csv:4", cause: "a sum"},
		{original: "depot", replacement: "base", location: "t.csv", cause: "--depot"},
		{original: "=Lager", replacement: "Smith, J.", location: "t.csv:4", cause: `lat: "J."`},
		{
			original: "=Lager,0,0.25,2,\n", replacement: strings.Repeat("a,0,0,1\n", cvrp.MaxStops),
			location: "t.csv:100003", cause: "limit",
		},
	} {
		_, err := readCSV(strings.Replace(validCSV, test.original, test.replacement, 1), "")
		if err == nil || !strings.HasPrefix(err.Error(), test.location+":") || !strings.Contains(err.Error(), test.cause) {
			t.Errorf("got %v, expected %q at %s", err, test.cause, test.location)
		}
	}
}

func TestMatrixFormats(t *testing.T) {
	const expected = "[30][0] 0 3 4[15] 1 0 2[20] 6 +Inf 0"
	for _, matrix := range []string{
		validOSRMTable,
		"0,1,2\n3,0,4\nnull,6,0",
		"Metres\n-;1,0;2\n3;-;4\ninf;6;-\n",
		"from/to,Depot,=Lager,gone,0042\n0042,1,2,9,0\ngone,9,9,0,9\n=Lager,6,0,9,null\nDepot,0,4,9,3\n",
		"DEPOT\t0042\t=LAGER\n0\t3\t4\n1\t0\t2\n6\tnull\t0\n",
	} {
		in, err := readCSV(validCSV, matrix)
		if err != nil {
			t.Errorf("%q: %v", matrix, err)
			continue
		}
		if actual := describeProblem(in.Problem); actual != expected || matrix == validOSRMTable && in.Duration(0, 2) != 40 {
			t.Errorf("%q: got %s", matrix, actual)
		}
	}
	for matrix, expected := range map[string]string{
		"0,1\n1,0":                                  "need 3 by 3",
		"0,1,2\n3,0,\n5,6,0":                        "m.csv:2: entry 3 is empty",
		"0,1,2\n3,0,-4\n5,6,0":                      "m.csv:2: entry 3",
		"depot,42,=Lager\n0,1,2\n3,0,4\n5,6,0":      `"0042" is not among`,
		"id,depot,42,note\ndepot,0,1,x\n0042,1,0,y": "4 headings over 2 rows",
		`{"code":"TooBig"}`:                         "TooBig",
		strings.Repeat("1,", 5003):                  "limit of 5000",
	} {
		if _, err := readCSV(validCSV, matrix); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

func TestJSONRejectsUnknownFields(t *testing.T) {
	for text, expected := range map[string]string{
		`{"stops": [{"colour": 1}]}`:       "colour",
		`{"stops": [{"time_window": []}]}`: "time windows",
		`{"depots": []}`:                   "several depots",
	} {
		if _, err := readProblem(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

// FuzzReadProblem also checks that a plan for each accepted problem round-trips through every readable plan format.
func FuzzReadProblem(f *testing.F) {
	f.Add(validCSV, "")
	f.Add(validCSV, validOSRMTable)
	f.Add(validCSV, "depot,0042,=Lager\n0,3,4\n1,0,2\n6,null,0\n")
	f.Add(`{"depot": {"point": {}}, "stops": [{"id": "'a", "point": {"x": 1}, "demand": [1]}, `+
		`{"id": "1e3", "point": {}, "demand": [2]}]}`, "")
	f.Fuzz(func(t *testing.T, stops, matrix string) {
		in, err := readCSV(stops, matrix)
		if err != nil {
			return
		}
		plan := in.RandomPlan(testkit.NewRandom(1))
		for _, extension := range []string{".csv", ".json", ".sol"} {
			var file bytes.Buffer
			if err := testkit.Must(format.WriterFor(extension, in.Problem))(&file, in.Problem, plan); err != nil {
				t.Fatal(err)
			}
			saved, err := format.ReadPlan(&pb.File{Content: file.Bytes()}, in.Problem)
			if decoded, _ := in.ResolveIDs(saved.PlanByID); err != nil || !slices.Equal(decoded.Tour(), plan.Tour()) {
				t.Errorf("%v, reading %s", err, &file)
			}
		}
	})
}

func FuzzReadPlan(f *testing.F) {
	f.Add("route,stop,id,pinned\n1,1,'0042,x\n2,1,'=Lager,\n")
	f.Add(`{"routes": [{"stopIds": ["0042"], "pinned": 1}]}`)
	f.Add("Route #1: 1\nLeft out: 2\nCost 3")
	f.Add("route,id,amount\n1,a,2\n2,a,1.5\n2,b,0.5\n")
	f.Add(`{"routes": [{"stops": [1, 2], "amounts": [1.5, 0.5]}]}`)
	split := &pb.ProblemFile{
		Content: []byte("id,x,y,demand\ndepot,0,0,0\na,1,0,3.5\nb,0,1,0.5\n"),
		Rules:   &pb.Rules{Capacity: []float64{2}, SplitDelivery: new(true)},
	}
	problems := []format.Input{testkit.Must(readCSV(validCSV, "")), testkit.Must(format.ReadProblem(split))}
	f.Fuzz(func(t *testing.T, text string) {
		for _, in := range problems {
			saved, err := format.ReadPlan(&pb.File{Content: []byte(text)}, in.Problem)
			if err != nil {
				continue
			}
			if plan, _, err := saved.Validate(in.Problem); err == nil {
				format.EncodePlan(in.Problem, plan, format.DetailIDs)
			}
			if next, err := saved.Replan(in.Problem, nil); err == nil && next.Violations(next.Pins()) != nil {
				t.Errorf("the pins %v violate a constraint", next.Pins())
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	random := testkit.NewRandom(1)
	stops := []byte("id,lat,lng,demand\ndepot,0,0,0\n")
	var matrixStops string
	for stop := range cvrp.MaxStops {
		stops = fmt.Appendf(stops, "%06d,%.5f,%.5f,1\n", stop, random.Float64(), random.Float64())
		if stop+1 == cvrp.MaxMatrixStops {
			matrixStops = string(stops)
		}
	}
	var matrix []byte
	for range cvrp.MaxMatrixStops + 1 {
		for range cvrp.MaxMatrixStops + 1 {
			matrix = fmt.Appendf(matrix, "%d.%d,", random.IntN(50_000), random.IntN(10))
		}
		matrix[len(matrix)-1] = '\n'
	}
	osrm := `{"distances":[[` + strings.ReplaceAll(strings.TrimSpace(string(matrix)), "\n", "],[") + "]]}"
	for name, files := range map[string][2]string{
		"stops":  {string(stops)},
		"matrix": {matrixStops, string(matrix)},
		"OSRM":   {matrixStops, osrm},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				testkit.Must(readCSV(files[0], files[1]))
			}
		})
	}
}
