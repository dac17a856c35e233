package main

import (
	"encoding/csv"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/internal/testkit"
)

// firstReleaseDayScript has the commands of docs/day.md in release eca855f.
const firstReleaseDayScript = `
rules='--capacity weight=900,pallets=8 --vehicles 4 --max-duration 3h --speed 25km/h --start 08:00'
bin/activeroute solve examples/day/stops.csv $rules --output morning.csv --output morning.svg
awk -F, -v OFS=, '$2 == 1 {$5 = "x"} 1' morning.csv > driven.csv
bin/activeroute solve examples/day/stops-later.csv $rules --initial driven.csv --output later.csv
bin/activeroute check examples/day/stops-later.csv later.csv $rules
`

type commandResult struct {
	status         int
	stdout, stderr string
}

// enterExampleDirectory changes to a temporary directory that links to examples, and makes each solve short.
func enterExampleDirectory(t *testing.T) {
	examplesPath := testkit.Must(filepath.Abs("../../examples"))
	t.Chdir(t.TempDir())
	testkit.Must(0, os.Symlink(examplesPath, "examples"))
	t.Setenv("ACTIVEROUTE_METHOD", "refine")
	t.Setenv("ACTIVEROUTE_ITERATIONS", "1")
	t.Setenv("ACTIVEROUTE_THREADS", "1")
}

// runScript runs the lines of script that call activeroute or awk, and returns the results of the former.
func runScript(t *testing.T, script string) (results []commandResult) {
	rules := ""
	for line := range strings.Lines(script) {
		switch fields := strings.Fields(strings.ReplaceAll(line, "$rules", rules)); {
		case strings.HasPrefix(line, "rules="):
			rules = strings.Split(line, "'")[1]
		case strings.HasPrefix(line, "awk "):
			testkit.Must(exec.Command("sh", "-c", line).Output())
		case strings.HasPrefix(line, "bin/activeroute "):
			status, stdout, stderr := executeCLI(t, fields[1:]...)
			results = append(results, commandResult{status: status, stdout: stdout, stderr: stderr})
		}
	}
	return results
}

// readRowsByID returns the cells of a CSV plan by stop id and heading.
func readRowsByID(path string) map[string]map[string]string {
	text := strings.TrimPrefix(string(testkit.Must(os.ReadFile(path))), "\ufeff")
	records := testkit.Must(csv.NewReader(strings.NewReader(text)).ReadAll())
	rows := map[string]map[string]string{}
	for _, record := range records[1:] {
		row := map[string]string{}
		for column, heading := range records[0] {
			row[heading] = record[column]
		}
		rows[row["id"]] = row
	}
	return rows
}

// assertDrivable checks later.csv against driven.csv, and returns the number of new deliveries that it serves.
func assertDrivable(t *testing.T, summary string) (newDeliveryCount int) {
	t.Helper()
	match := regexp.MustCompile(`re-planned with (\S+) as now`).FindStringSubmatch(summary)
	if match == nil {
		t.Fatalf("the summary has no time: %s", summary)
	}
	now, earlierRows := match[1], readRowsByID("driven.csv")
	hasLeft := map[string]bool{}
	for _, row := range earlierRows {
		hasLeft[row["route"]] = hasLeft[row["route"]] || row["pinned"] == "x"
	}
	for id, row := range readRowsByID("later.csv") {
		earlier, route := earlierRows[id], row["route"]
		isDelivery := row["weight"] != "0"
		switch {
		case hasLeft[earlier["route"]] && (route != earlier["route"] || row["vehicle"] != earlier["vehicle"]):
			t.Errorf("%s is on board of route %s, and moved: %v", id, earlier["route"], row)
		case !hasLeft[earlier["route"]] && hasLeft[route] && isDelivery:
			t.Errorf("%s is on a vehicle that left without it: %v", id, row)
		case route != "" && (row["pinned"] == "" && row["arrival"] < now || !hasLeft[route] && row["route_start_time"] < now):
			t.Errorf("%s is scheduled before %s: %v", id, now, row)
		case earlier == nil && route != "" && isDelivery:
			newDeliveryCount++
		}
	}
	return newDeliveryCount
}

func TestDayDocumentCommandsGiveADrivableReplan(t *testing.T) {
	script := string(testkit.Must(os.ReadFile("../../docs/day.md")))
	enterExampleDirectory(t)
	for _, address := range []string{"", startServer(t)} {
		t.Setenv("ACTIVEROUTE_SERVER", address)
		results := runScript(t, script)
		if len(results) != 4 {
			t.Fatalf("got %d commands, expected 4", len(results))
		}
		morning, shortOfTime, replan, check := results[0], results[1], results[2], results[3]
		if morning.status+replan.status+check.status != 0 || !strings.Contains(morning.stderr, `ignored columns: "shop"`) ||
			shortOfTime.status != exitIncomplete || !strings.Contains(shortOfTime.stderr, "left out: ") ||
			!strings.Contains(replan.stderr, "best "+strings.TrimSpace(check.stdout)+", routes 4") {
			t.Fatalf("got %+v", results)
		}
		if count := assertDrivable(t, replan.stderr); count != 2 || !strings.Contains(replan.stderr, "09:00:00 as now") {
			t.Errorf("%d new deliveries are served, expected 2: %s", count, replan.stderr)
		}
	}
}

func TestFirstReleaseDayCommandsGiveADrivableReplan(t *testing.T) {
	enterExampleDirectory(t)
	results := runScript(t, firstReleaseDayScript)
	morning, replan, check := results[0], results[1], results[2]
	if morning.status+replan.status+check.status != 0 || assertDrivable(t, replan.stderr) != 3 {
		t.Fatalf("got %+v", results)
	}
	// The morning's plan has three routes, so with three vans none is at the depot for the three new orders.
	const command = "bin/activeroute solve examples/day/stops-later.csv --initial driven.csv --output later.csv "
	arguments := command + strings.Join(dayExampleFlags, " ") + " --vehicles 3"
	replan = runScript(t, arguments)[0]
	if replan.status != exitIncomplete || assertDrivable(t, replan.stderr) != 0 ||
		strings.Count(replan.stderr, "every suitable vehicle has left") != 3 {
		t.Errorf("with three vans, got %+v", replan)
	}
	replan = runScript(t, strings.Replace(arguments, "900", "1200", 1)+" --max-duration 5h --interchangeable --now 0")[0]
	if replan.status != 0 || strings.Contains(replan.stderr, "as now") {
		t.Errorf("with interchangeable goods, got %+v", replan)
	}
}

func TestReplanFlagsAndSavedFields(t *testing.T) {
	enterExampleDirectory(t)
	request := strings.Replace(string(testkit.Must(os.ReadFile("examples/fleet-request.json"))), "{",
		`{"now": 32000, "interchangeable": true, "initial": {"routes": [{"vehicle": "Sold", "stopIds": ["returns"]},
		{"vehicle": "Van", "stopIds": ["bakery"], "pinned": 1}]},`, 1)
	testkit.Must(0, os.WriteFile("saved.json", []byte(request), 0o600))
	testkit.Must(0, os.WriteFile("late.csv", []byte("vehicle,id\nVan,returns\nVan,bakery\nBus,clinic\n"), 0o600))
	t.Setenv("ACTIVEROUTE_SERVER", startServer(t))
	const example = "examples/fleet-request.json"
	for _, test := range []struct {
		arguments, expected string
		status              int
	}{
		{arguments: "solve " + example, expected: `"farm", optional`},
		{arguments: "solve saved.json", expected: "08:53:20 as now"},
		{arguments: "solve saved.json --now 2:30PM", expected: "14:30:00 as now"},
		{arguments: "solve saved.json --interchangeable=false", expected: "has left", status: exitIncomplete},
		{arguments: "jobs submit saved.json", expected: `planned as new: ["Sold"]`},
		{arguments: "solve saved.json --now 11", expected: "ambiguous", status: exitInvalidInput},
		{arguments: "solve " + example + " --now 11:00", expected: "needs an initial plan", status: exitInvalidInput},
		{arguments: "check " + example + " late.csv", expected: "late by 1541.4 s", status: exitFailure},
		{arguments: "check " + example + " late.csv", expected: `"Bus", which is not in the fleet`, status: exitFailure},
	} {
		status, _, stderr := executeCLI(t, strings.Fields(test.arguments)...)
		if status != test.status || !strings.Contains(stderr, test.expected) {
			t.Errorf("%s: exit %d, expected %q in %s", test.arguments, status, test.expected, stderr)
		}
	}
}

func TestLeftOutStopStaysOnItsVehicleIfItsRowReturnsToTheRoute(t *testing.T) {
	enterExampleDirectory(t)
	// At 01:00 the van is at a, too far from b to meet its window. A vehicle at the depot would be in time.
	const stops = "id,x,y,window_end\ndepot,0,0,\na,100,0,\nb,1,0,01:01\n"
	const command = "bin/activeroute solve stops.csv --speed 1 --now 01:00 --output later.csv --initial "
	testkit.Must(0, os.WriteFile("stops.csv", []byte(stops), 0o600))
	testkit.Must(0, os.WriteFile("driven.csv", []byte("route,id,pinned\n1,a,x\n1,b,\n"), 0o600))
	if first := runScript(t, command+"driven.csv")[0]; first.status != exitIncomplete {
		t.Fatalf("the first re-plan: got %+v, expected b to be left out", first)
	}
	later := string(testkit.Must(os.ReadFile("later.csv")))
	edited := regexp.MustCompile(`(?m)^,,b,`).ReplaceAllString(later, "1,2,b,")
	testkit.Must(0, os.WriteFile("edited.csv", []byte(edited), 0o600))
	if second := runScript(t, command+"edited.csv")[0]; second.status != exitIncomplete {
		t.Errorf("got %+v, expected b to be left out again, from %s", second, edited)
	}
}
