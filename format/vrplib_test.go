package format_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

const validVRPLIB = `NAME : t
DIMENSION : 3
CAPACITY : 10
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION
1 0 0
2 30 40
3 0 12.5
DEMAND_SECTION
1 0
2 4
3 5
DEPOT_SECTION
1
-1
EOF
`

func readProblem(text string) (*cvrp.Problem, error) {
	input, err := format.ReadProblem(&pb.ProblemFile{Name: "t.vrp", Content: []byte(text)})
	return input.Problem, err
}

func describeProblem(problem *cvrp.Problem) string {
	text := fmt.Sprint(problem.Capacity())
	for from := range problem.NodeCount() {
		text += fmt.Sprint(problem.Demand(from))
		for to := range problem.NodeCount() {
			text += fmt.Sprint(" ", problem.Distance(from, to))
		}
	}
	return text
}

func TestVRPLIBTextVariants(t *testing.T) {
	const expected = "[10][0] 0 50 13[4] 50 0 41[5] 13 41 0"
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(validVRPLIB) }
	for name, text := range map[string]string{
		"canonical":    validVRPLIB,
		"lower case":   strings.ToLower(validVRPLIB),
		"CR only":      replace("\n", "\r"),
		"blank rows":   replace("\n", " \r\n\r\n"),
		"commas":       replace(" : ", ",", " ", ",", "\n", ",,\n"),
		"comma, space": replace(" : ", ": ", " ", ", "),
		"semicolons":   replace(" : ", ";", " ", ";"),
		"title":        "Tuesday's round\nExported: 5 Jan\n\n" + validVRPLIB,
		"footer":       validVRPLIB + "Sent from my phone\n",
		"no EOF":       replace("-1\nEOF\n", ""),
		"rows swapped": replace("2 4\n3 5", "3 5\n2 4"),
		"UTF-16":       testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(validVRPLIB)),
		"zero-based": replace(
			"1 0 0\n2 30 40\n3 ", "0 0 0\n1 30 40\n2 ", "1 0\n2 4\n3 5", "0 0\n1 4\n2 5", "\n1\n-1", "\n0\n-1"),
	} {
		if problem, err := readProblem(text); err != nil || describeProblem(problem) != expected {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestVRPLIBErrorsNameTheLine(t *testing.T) {
	for expected, edit := range map[string][2]string{
		`t.vrp:11: node 2: demand "four" is not a number`: {"2 4\n", "2 four\n"},
		`t.vrp:8: node 3: coordinate "12,5"`:              {"12.5", "12,5"},
		`t.vrp:12: stop "3": the demand -5`:               {"3 5", "3 -5"},
		`t.vrp:12: node 2 is given twice`:                 {"3 5", "2 5"},
		`t.vrp:7: a row of NODE_COORD_SECTION`:            {"30 40", "30 40 50"},
		`t.vrp:3: the capacity 0`:                         {": 10", ": 0"},
		`t.vrp:1: "MAX_STOPS" is not a supported`:         {"NAME : t", "MAX_STOPS : 2"},
		`t.vrp:4: EDGE_WEIGHT_TYPE "MAN_2D"`:              {"EUC", "MAN"},
		`t.vrp:14: the depot, 4,`:                         {"\n1\n-1", "\n4\n-1"},
		`t.vrp:17: CAPACITY comes after EOF`:              {"EOF\n", "EOF\nCAPACITY : 3\n"},
	} {
		_, err := readProblem(strings.Replace(validVRPLIB, edit[0], edit[1], 1))
		if err == nil || !strings.HasPrefix(err.Error(), expected) {
			t.Errorf("got %v, expected %s", err, expected)
		}
	}
}

func newMatrixFile(layout, weights string) string {
	return "DIMENSION:4\nCAPACITY:1\nEDGE_WEIGHT_FORMAT:" + layout + "\nEDGE_WEIGHT_SECTION\n" + weights +
		"\nDEMAND_SECTION\n1 1\n2 0\n3 1\n4 1\nDEPOT_SECTION\n2"
}

func TestEveryMatrixLayout(t *testing.T) {
	const expected = "[1][0] 0 1 4 5[1] 1 0 2 3[1] 4 2 0 6[1] 5 3 6 0"
	for layouts, weights := range map[string]string{
		"FULL_MATRIX":                   "9 1 2 3\n1 9 4 5\n2 4 9 6\n3 5 6 9",
		"UPPER_ROW LOWER_COL":           "1 2\n3 4 5 6",
		"LOWER_ROW UPPER_COL":           "1 2 4 3 5 6",
		"UPPER_DIAG_ROW LOWER_DIAG_COL": "0 1 2 3 0 4 5 0 6 0",
		"LOWER_DIAG_ROW UPPER_DIAG_COL": "0 1 0 2 4 0 3 5 6 0",
	} {
		for layout := range strings.FieldsSeq(layouts) {
			if actual := describeProblem(testkit.Must(readProblem(newMatrixFile(layout, weights)))); actual != expected {
				t.Errorf("%s: got %s", layout, actual)
			}
		}
	}
	for weights, expected := range map[string]string{
		"1 2 3":         "has 3 numbers",
		"1 2 3 4 5 6 7": "has 7 numbers",
		"1 2\n3 -4 5 6": "t.vrp:6: the cost -4",
	} {
		_, err := readProblem(newMatrixFile("UPPER_ROW", weights))
		assertErrorContains(t, err, expected)
	}
}

func TestGeneratedProblemRoundTrips(t *testing.T) {
	problem := testkit.Must(cvrp.Generate(cvrp.GeneratorConfig{StopCount: 30, ClusterCount: 3}))
	var file bytes.Buffer
	err := format.WriteVRPLIB(&file, problem)
	if err != nil || describeProblem(testkit.Must(readProblem(file.String()))) != describeProblem(problem) {
		t.Errorf("%v, in:\n%s", err, &file)
	}
}

func TestPublishedSolutionsVerify(t *testing.T) {
	table := testkit.Must(os.ReadFile(testkit.FindDataFiles(t, "cvrplib/best-known.csv")[0]))
	for _, path := range testkit.FindDataFiles(t, "cvrplib/*/*.sol") {
		base := strings.TrimSuffix(path, ".sol")
		rules := &pb.Rules{Rounding: testkit.Must(format.LookUpReference("", table, filepath.Base(base))).Rounding}
		file := &pb.ProblemFile{Content: testkit.Must(os.ReadFile(base + ".vrp")), Rules: rules}
		problem := testkit.Must(format.ReadProblem(file)).Problem
		if _, err := testkit.Must(format.ReadSolution(path, testkit.Must(os.ReadFile(path)))).Verify(problem); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestPublicFormatsAreParsed(t *testing.T) {
	for _, path := range testkit.FindDataFiles(t, "formats/*.vrp") {
		if _, err := readProblem(string(testkit.Must(os.ReadFile(path)))); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func FuzzReadVRPLIB(f *testing.F) {
	f.Add(validVRPLIB)
	f.Add(fleetVRPLIB)
	f.Add(backhaulVRPLIB)
	f.Add(newMatrixFile("UPPER_ROW", "1 2 3 4 5 6"))
	f.Fuzz(func(t *testing.T, text string) {
		if problem, err := readProblem(text); err == nil {
			cost := problem.Cost(problem.RandomPlan(testkit.NewRandom(1)))
			if !(cost >= 0 && (cost < 1e200 || problem.HasForbiddenArcs())) {
				t.Errorf("a random plan has the invalid cost %g", cost)
			}
		} else if !strings.HasPrefix(err.Error(), "t.vrp") {
			t.Errorf("the error does not start with the file name: %v", err)
		}
	})
}

func FuzzReadSolution(f *testing.F) {
	f.Add("Route #1: 1 2\nCost 104\n")
	problem := testkit.Must(readProblem(validVRPLIB))
	f.Fuzz(func(t *testing.T, text string) {
		if solution, err := format.ReadSolution("t.sol", []byte(text)); err == nil {
			if cost, err := solution.Verify(problem); err == nil && cost != 104 && cost != 126 {
				t.Errorf("cost %g", cost)
			}
		}
	})
}
