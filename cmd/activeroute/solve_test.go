package main

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/internal/testkit"
)

const dayExampleDirectory = "../../examples/day/"

var dayExampleFlags = strings.Fields(
	"--capacity weight=900,pallets=8 --vehicles 4 --max-duration 3h --speed 25km/h --start 08:00")

func parseCSVRows(text string) [][]string {
	return testkit.Must(csv.NewReader(strings.NewReader(text)).ReadAll())[1:]
}

func TestDayExampleIsPlannedAndReplanned(t *testing.T) {
	const morningStopsPath, laterStopsPath = dayExampleDirectory + "stops.csv", dayExampleDirectory + "stops-later.csv"
	for _, address := range []string{"", startServer(t)} {
		morningPlanPath := filepath.Join(t.TempDir(), "morning.csv")
		laterPlanPath := filepath.Join(t.TempDir(), "later.json")
		executeWithRules := func(arguments ...string) (status int, stdout, stderr string) {
			return executeCLI(t, slices.Concat(arguments, []string{"--server", address}, dayExampleFlags)...)
		}
		status, planCSV, stderr := executeWithRules("solve", morningStopsPath, "--iterations", "3",
			"--output", morningPlanPath)
		if status != 0 || !strings.Contains(stderr, `ignored columns: "shop"`) {
			t.Fatalf("exit %d, %s", status, stderr)
		}
		rows := parseCSVRows(planCSV)
		pinnedRow := rows[slices.IndexFunc(rows, func(row []string) bool { return row[1] == "1" && row[2] != "'0047" })]
		status, planCSV, stderr = executeWithRules("solve", laterStopsPath, "--iterations", "3",
			"--interchangeable", "--initial", morningPlanPath, "--pin", pinnedRow[2][1:], "--output", laterPlanPath)
		hasPinnedRow := slices.ContainsFunc(parseCSVRows(planCSV), func(row []string) bool {
			return slices.Equal(row[:4], pinnedRow[:4]) && row[4] == "x"
		})
		if status != 0 || !hasPinnedRow || len(parseCSVRows(planCSV)) != 26 || strings.Contains(planCSV, "'0047") {
			t.Fatalf("exit %d, %s\n%s", status, stderr, planCSV)
		}
		if status, _, stderr := executeWithRules("check", laterStopsPath, laterPlanPath); status != 0 {
			t.Errorf("exit %d, %s", status, stderr)
		}
		status, _, stderr = executeWithRules("check", laterStopsPath, morningPlanPath)
		if status != exitFailure || !strings.Contains(stderr, `"0047", which is not a stop`) ||
			!strings.Contains(stderr, `left out: "0066"`) {
			t.Errorf("exit %d, %s", status, stderr)
		}
	}
}

func TestOutputFormatsPreserveIDsAndRoundTrip(t *testing.T) {
	const stopsPath = casesDirectory + "stops.csv"
	directory := t.TempDir()
	arguments := []string{"solve", stopsPath, "--capacity", "20", "--iterations", "2"}
	for _, name := range []string{"p.sol", "p.json", "p.csv", "p.geojson", "p.svg"} {
		arguments = append(arguments, "--output", filepath.Join(directory, name))
	}
	_, planCSV, _ := executeCLI(t, arguments...)
	readOutput := func(name string) []byte { return testkit.Must(os.ReadFile(filepath.Join(directory, name))) }
	for name, ids := range map[string]string{
		"p.csv": `,'=Lager, ,'0042,`, "p.json": `"=Lager" "0042"`, "p.geojson": `"=Lager" "0042"`, "p.svg": `>=Lager< >0042<`,
	} {
		for id := range strings.FieldsSeq(ids) {
			if !strings.Contains(string(readOutput(name)), id) {
				t.Errorf("%s lacks %s", name, id)
			}
		}
	}
	if !json.Valid(readOutput("p.geojson")) || xml.Unmarshal(readOutput("p.svg"), new(struct{})) != nil {
		t.Error("p.geojson or p.svg is malformed")
	}
	for _, name := range []string{"p.sol", "p.json", "p.csv"} {
		path := filepath.Join(directory, name)
		_, roundTripCSV, _ := executeCLI(t, "solve", stopsPath, "--capacity", "20", "--time-limit", "1ns", "--initial", path)
		status, cost, _ := executeCLI(t, "check", stopsPath, path, "--capacity", "20")
		if status != 0 || !strings.HasPrefix(cost, "61260.96348") || roundTripCSV != planCSV {
			t.Errorf("%s: exit %d, cost %s\n%s", name, status, cost, roundTripCSV)
		}
	}
	status, _, stderr := executeCLI(t, "solve", townPath, "--initial", filepath.Join(directory, "p.sol"))
	if status != exitInvalidInput || !strings.Contains(stderr, "only positions") {
		t.Errorf("exit %d, %s", status, stderr)
	}
}

func TestPublicFormatsAndTightFleetsReachBestKnownCost(t *testing.T) {
	for arguments, expected := range map[string]float64{
		"formats/bayg-n29-k4.vrp": 2050, "formats/bays-n29-k5.vrp": 2963, "formats/gr-n17-k3.vrp": 2685,
		"formats/R-E016-03m.vrp": 278.73, "formats/A034-02f.vrp": 1406, "formats/A034-08f.vrp": 2672,
		"cvrplib/B/B-n51-k7.vrp --vehicles 7": 1032, "cvrplib/B/B-n57-k7.vrp --vehicles 7": 1153,
		"cvrplib/P/P-n55-k15.vrp --vehicles 15": 989,
	} {
		t.Run(arguments, func(t *testing.T) {
			t.Parallel()
			fields := strings.Fields(arguments + " --iterations 30 --threads 1")
			problemPath := testkit.FindDataFiles(t, fields[0])[0]
			status, stdout, stderr := executeCLI(t, append([]string{"solve", problemPath}, fields[1:]...)...)
			_, costText, _ := strings.Cut(strings.TrimSpace(stdout), "Cost ")
			if cost, _ := strconv.ParseFloat(costText, 64); status != 0 || math.Abs(cost-expected) > 0.005 {
				t.Errorf("exit %d, expected %g: %s", status, expected, stderr)
			}
		})
	}
}
