package main

import (
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
)

const dispatchDirectory = "../../testdata/dispatch-cases"

// A dispatchCase is a run of solve, with its expected cost or a pattern of its expected message.
type dispatchCase struct {
	arguments, message string
	cost               float64
	exitStatus         int
}

func (c dispatchCase) assertOutcome(t *testing.T, extraArguments ...string) {
	t.Helper()
	planPath := filepath.Join(t.TempDir(), "plan.sol")
	arguments := strings.Fields("solve " + c.arguments + " --method refine --iterations 3 --threads 1")
	status, _, stderr := executeCLI(t, slices.Concat(arguments, []string{"--output", planPath}, extraArguments)...)
	if status != c.exitStatus || !regexp.MustCompile("(?i)"+c.message).MatchString(stderr) {
		t.Fatalf("exit %d, expected %d and %q: %s", status, c.exitStatus, c.message, stderr)
	}
	if status == exitInvalidInput {
		return
	}
	solution := testkit.Must(format.ReadSolution(planPath, testkit.Must(os.ReadFile(planPath))))
	if math.Abs(*solution.Cost-c.cost) > 0.005 {
		t.Errorf("cost %g, expected %g", *solution.Cost, c.cost)
	}
}

func TestDispatchCases(t *testing.T) {
	t.Chdir(dispatchDirectory)
	table := strings.NewReader(string(testkit.Must(os.ReadFile("expected.csv"))))
	for _, row := range testkit.Must(csv.NewReader(table).ReadAll())[1:] {
		test := dispatchCase{arguments: row[0] + " " + row[1], message: row[4]}
		test.exitStatus = testkit.Must(strconv.Atoi(row[3]))
		if row[2] != "" {
			test.cost = testkit.Must(strconv.ParseFloat(row[2], 64))
		}
		t.Run(row[0], func(t *testing.T) { test.assertOutcome(t) })
	}
}

func TestReadOptionsResolveValidationErrorsLocallyAndRemotely(t *testing.T) {
	address := startServer(t)
	t.Chdir(dispatchDirectory)
	const (
		kilometres = "matrix-in-km.csv --capacity 2 --matrix matrix-in-km.matrix.csv --max-distance 50km"
		service    = "service-unit.csv --capacity 10 --speed 30km/h --max-duration 1h"
		degrees    = "xy-degrees.csv --capacity 900 --speed 40km/h --max-distance 10km"
		swapped    = "osrm-swapped.csv --capacity 12 --matrix osrm-swapped.json"
		reordered  = "osrm-other-order.csv --capacity 12 --matrix osrm-other-order.json"
		slots      = "unknown-times.csv --capacity 900 --speed 30km/h --start 08:00"
		fleet      = "fleet-1.csv --fleet fleet-1.vehicles.csv --speed 30km/h"
	)
	for _, test := range []dispatchCase{
		{arguments: kilometres + " --matrix-unit km", cost: 3000, exitStatus: exitIncomplete, message: "too far"},
		{arguments: kilometres + " --matrix-unit m", cost: 60.5},
		{arguments: kilometres + " --matrix-unit yd", exitStatus: exitInvalidInput, message: "--matrix-unit.*km, m, mi"},
		{arguments: service + " --service-unit s", cost: 9601.27},
		{arguments: service + " --service-unit min", cost: 18205.79, message: "routes 3"},
		{arguments: degrees + " --coordinates lng-lat", cost: 2610.06, exitStatus: exitIncomplete},
		{arguments: degrees + " --coordinates planar", cost: 0.507},
		{arguments: "wrong-demand.csv --capacity grossweight=900", cost: 12157.71},
		{arguments: "wrong-demand.csv --capacity quantity=900", cost: 9601.27},
		{arguments: "zero-coordinates.csv --capacity 12 --skip-checks positions", cost: 10241351.04},
		{arguments: swapped + " --skip-checks matrix", cost: 0},
		{arguments: reordered + " --skip-checks matrix", cost: 40870},
		{arguments: slots + " --column window=Slot", cost: 9601.27},
		{arguments: slots + " --ignore-column Slot", cost: 9601.27, message: `ignored columns: "Slot"`},
		{arguments: slots + " --column slot", exitStatus: exitInvalidInput, message: "ROLE=HEADING"},
		{arguments: fleet, cost: 130.102},
		{arguments: fleet + " --vehicles 2", exitStatus: exitInvalidInput, message: "--vehicles"},
		{arguments: fleet + " --minimize distance", exitStatus: exitInvalidInput, message: "vehicles.csv:2: .*objective"},
		{arguments: "pickup.csv --capacity 900 --backhauls", exitStatus: exitInvalidInput, message: "csv:3: .*backhauls"},
		{arguments: "pickup.csv --capacity 900 --rounding dimacs", cost: 12157.6},
		{arguments: "optaplanner-road.vrp --capacity 99 --max-distance 20.5km", cost: 48.29},
		{arguments: "optaplanner-road.vrp --capacity 99 --max-distance 20.5", cost: 48.29},
		{arguments: "optaplanner-road.vrp --capacity 99 --speed 41km/h --max-duration 30min", cost: 48.29},
	} {
		t.Run(test.arguments, func(t *testing.T) {
			test.assertOutcome(t)
			test.assertOutcome(t, "--server", address)
		})
	}
}
