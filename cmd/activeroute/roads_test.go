package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/internal/osrm/osrmtest"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/server"
)

func TestRoadsGiveTheSameSheetLocallyAndOnAServer(t *testing.T) {
	url := osrmtest.Start(t, osrmtest.Config{MaxTableSize: 10}).URL
	address := startServerWithConfig(t, server.Config{OSRMURL: url})
	planPath := filepath.Join(t.TempDir(), "plan.csv")
	problem := strings.Fields("../../examples/day/orders.csv --fleet ../../examples/day/fleet.csv")
	flags := slices.Concat(problem, strings.Fields("--method refine --iterations 1 --threads 1"))
	status, expected, stderr := executeCLI(t, append([]string{"solve", "--osrm", url, "--output", planPath}, flags...)...)
	if status != 0 || !strings.Contains(stderr, "road distances: 9 of 9 blocks") {
		t.Fatalf("exit %d, %s", status, stderr)
	}
	_, id, _ := executeCLI(t, slices.Concat([]string{"jobs", "submit", "--server", address}, flags)...)
	for _, arguments := range [][]string{append([]string{"solve"}, flags...), {"jobs", "watch", strings.TrimSpace(id)}} {
		if _, actual, stderr := executeCLI(t, append(arguments, "--server", address)...); actual != expected {
			t.Errorf("%v: %s\n%s\nexpected\n%s", arguments, stderr, actual, expected)
		}
	}
	for _, source := range [][]string{{"--osrm", url}, {"--server", address}} {
		status, cost, stderr := executeCLI(t, slices.Concat([]string{"check"}, problem, []string{planPath}, source)...)
		if status != 0 || cost == "" {
			t.Errorf("check %v: exit %d, %s", source, status, stderr)
		}
	}
}

func TestOSRMFlagErrors(t *testing.T) {
	url := osrmtest.Start(t, osrmtest.Config{}).URL
	path := filepath.Join(t.TempDir(), "stops.csv")
	testkit.Must(0, os.WriteFile(path, []byte("id,lat,lng\ndepot,53,5\nLighthouse,53.02,5.1\n"), 0o600))
	for _, test := range []struct {
		arguments, expected string
		expectedStatus      int
	}{
		{arguments: path, expected: `"Lighthouse" (2224 m)`, expectedStatus: exitInvalidInput},
		{arguments: path + " --max-snap 2km", expected: "use --max-snap", expectedStatus: exitInvalidInput},
		{arguments: path + " --max-snap 3km", expected: "best 20000"},
		{arguments: path + " --straight-lines", expected: "--osrm is not used"},
		{arguments: path + " --osrm " + url + "/none", expected: `"InvalidUrl"`, expectedStatus: exitFailure},
		{arguments: path + " --osrm localhost", expected: "--osrm: expected an http", expectedStatus: exitInvalidInput},
		{arguments: path + " --server " + startServer(t), expected: "without --osrm", expectedStatus: exitInvalidInput},
	} {
		arguments := "solve --method refine --iterations 1 --threads 1 --osrm " + url + " " + test.arguments
		status, _, stderr := executeCLI(t, strings.Fields(arguments)...)
		if status != test.expectedStatus || !strings.Contains(stderr, test.expected) {
			t.Errorf("%s: exit %d, %s", test.arguments, status, stderr)
		}
	}
}
