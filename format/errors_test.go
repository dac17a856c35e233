package format_test

import (
	"errors"
	"fmt"
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

func TestErrorsAreReportedTogether(t *testing.T) {
	const stops = "id,lat,lng,weight,priority,window,Tail Lift\n" +
		"a,52.1,5.1,3\nb,north,east,3 boxes,,,yes\nc,52.1,5.1,1,1.5,noonish\nc,52.1,5.1,1\nd,95,5.1,1\n" +
		"e,52.1,5.1,1,,12:00-09:00\n,52.1,5.1,1\n"
	const stopErrors = "file.content:1 Tail Lift, file.content:3 lat, file.content:3 lng, file.content:3 weight, " +
		"file.content:4 priority, file.content:4 window, file.content:5 id, file.content:6, file.content:7 window, " +
		"file.content:8 id"
	for fleet, expected := range map[string]string{
		"": "file.depot:0, file.rules.capacity:1 weight, " + stopErrors,
		"id,count,weight,max_stops,Break\nVan,two,heavy,,30\nTruck,1,900,-1": "file.depot:0, " + stopErrors +
			", file.fleet:1 Break, file.fleet:2 count, file.fleet:2 weight, file.fleet:3 max_stops",
	} {
		errs := format.PreviewProblem(parseProblemFile(stops, fleet, "")).GetErrors()
		if actual := describeErrorLocations(errs); actual != expected {
			t.Errorf("got %s\nexpected %s", actual, expected)
		}
	}
}

func TestErrorListIsBoundedAndCoversEachColumn(t *testing.T) {
	stops := "id,x,y,demand,priority\ndepot,0,0\n"
	for i := range 1000 {
		stops += fmt.Sprintf("%d,?,?,?\n", i)
	}
	_, err := format.ReadProblem(parseProblemFile(stops+"last,1,1,1,?", "", `"rules": {"capacity": [9]}`))
	list := format.ListErrors(err)
	if len(list.Errors) != 100 || list.OmittedCount != 2901 || strings.Count(err.Error(), "\n") != 20 {
		t.Errorf("got %d errors and %d omitted: %v", len(list.Errors), list.OmittedCount, err)
	}
	assertErrorContains(t, err, "stops.csv:1003: priority: ", "not listed: 2981")
}

func TestRemediesNameTheFieldsOfTheRequest(t *testing.T) {
	_, fileErr := format.ReadProblem(parseProblemFile(planarStops, "", `"rules": {"capacity": [9], "maxDuration": 60}`))
	_, problemErr := format.DecodeProblem(&pb.Problem{
		Depot: &pb.Stop{Place: &pb.Stop_Point{Point: &pb.Point{}}}, Rules: &pb.Rules{MaxDuration: new(60.0)},
	})
	for expected, err := range map[string]error{
		"file.rules.max_duration file.rules.speed file.duration_matrix":    fileErr,
		"problem.rules.max_duration problem.rules.speed problem.durations": problemErr,
	} {
		message := format.ListErrors(err).Encode()[0]
		actual := message.GetField()
		for _, remedy := range message.GetRemedies() {
			actual += " " + remedy.GetField()
		}
		if actual != expected || message.GetMessage() != "a limit on duration needs a speed or a matrix of durations" {
			t.Errorf("got %v, expected %s", message, expected)
		}
		assertErrorContains(t, err, "--speed (rules.speed), or --duration-matrix")
		if errs, ok := errors.AsType[cvrp.ValidationErrors](err); !ok || errs[0].Field != cvrp.FieldMaxDuration {
			t.Errorf("%v does not wrap its cvrp.ValidationErrors", err)
		}
	}
}

// listCompoundFieldNames returns the names that have an underscore among the fields of the solver's and jobs' messages.
func listCompoundFieldNames() (names []string) {
	files := []protoreflect.FileDescriptor{pb.File_activeroute_v1_solver_proto, pb.File_activeroute_v1_jobs_proto}
	for _, file := range files {
		for m := range file.Messages().Len() {
			fields := file.Messages().Get(m).Fields()
			for f := range fields.Len() {
				if name := string(fields.Get(f).Name()); strings.Contains(name, "_") {
					names = append(names, name)
				}
			}
		}
	}
	return names
}

func listStringLiterals(path string) (literals []string) {
	var source scanner.Scanner
	content := testkit.Must(os.ReadFile(path))
	source.Init(token.NewFileSet().AddFile(path, -1, len(content)), content, nil, 0)
	for _, kind, text := source.Scan(); kind != token.EOF; _, kind, text = source.Scan() {
		if kind == token.STRING && text[0] == '"' {
			literals = append(literals, testkit.Must(strconv.Unquote(text)))
		}
	}
	return literals
}

// It reads the source, since no set of inputs would reach every message.
func TestNoMessageNamesAFlagOrAField(t *testing.T) {
	namePattern := regexp.MustCompile(`--[a-z]|\b(file|rules|options|settings)\.[a-z]|\b(` +
		strings.Join(listCompoundFieldNames(), "|") + `)\b`)
	// A status's leading field becomes InputError.field. A leading flag is the operator's, when a server starts.
	prefixPattern := regexp.MustCompile(`^\S+: `)
	for _, directory := range []string{".", "../cvrp", "../internal/wire", "../server"} {
		for _, path := range testkit.Must(filepath.Glob(filepath.Join(directory, "*.go"))) {
			if strings.HasSuffix(path, "_test.go") || path == "../server/auth.go" { // Its errors are the operator's.
				continue
			}
			for _, literal := range listStringLiterals(path) {
				if strings.Contains(literal, " ") && namePattern.MatchString(prefixPattern.ReplaceAllString(literal, "")) {
					t.Errorf("%s: %q names a flag or a field, which belongs in a Remedy", path, literal)
				}
			}
		}
	}
}

func TestCapacityThatHoldsNoStop(t *testing.T) {
	const stops = "id,x,y,weight\ndepot,0,0,0\na,1,1,20\nb,2,2,35\nc,3,3,0\n"
	for _, test := range []struct{ fleet, fields, expected string }{
		{fields: `"rules": {"capacity": [1.2]}`, expected: `the capacity for "weight" is 1.2, and 2 stops need 20 or more`},
		{fields: `"rules": {"capacity": [1, 200]}`, expected: "thousands separator"},
		{fields: `"vehicles": [{"capacity": [1.2]}, {"capacity": [2]}]`, expected: "largest capacity"},
		{fleet: "id,weight\nVan,900\nTruck,1.200", expected: `fleet.csv:3: weight: "1.200" is ambiguous`},
		{fleet: "id,weight\nVan,900\nTruck,1.200 kg", expected: `"1.200" is ambiguous`},
		{fleet: "id,weight\nVan,900\nTruck,\"1,200\"", expected: `"1,200" is ambiguous`},
		{fleet: "id,weight\nVan,900\nBike,1.2\nTrike,35.125"},
		{fields: `"rules": {"capacity": [20]}`},
		{fields: `"rules": {"capacity": [5], "splitDelivery": true}`},
		{fields: `"rules": {"capacity": [1.2]}, "options": {"skipChecks": ["capacity"]}`},
	} {
		_, err := format.ReadProblem(parseProblemFile(stops, test.fleet, test.fields))
		if test.expected != "" {
			assertErrorContains(t, err, test.expected)
		} else if err != nil {
			t.Errorf("%s%s: %v", test.fleet, test.fields, err)
		}
	}
}
