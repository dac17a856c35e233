package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/internal/testkit"
)

func TestJobOutputMatchesSolve(t *testing.T) {
	flags := strings.Fields("../../examples/day/stops.csv --capacity weight=900,pallets=8 --vehicles 1 " +
		"--method refine --iterations 2 --threads 1")
	expectedStatus, expected, _ := executeCLI(t, append([]string{"solve"}, flags...)...)
	t.Setenv("ACTIVEROUTE_SERVER", startServer(t))
	_, id, _ := executeCLI(t, append([]string{"jobs", "submit"}, flags...)...)
	id = strings.TrimSpace(id)
	outputPath := filepath.Join(t.TempDir(), "plan.csv")
	status, actual, stderr := executeCLI(t, "jobs", "watch", id, "--output", outputPath)
	if status != exitIncomplete || status != expectedStatus || actual != expected ||
		"\ufeff"+expected != string(testkit.Must(os.ReadFile(outputPath))) || !strings.Contains(stderr, "fleet full") {
		t.Fatalf("exit %d, %s\n%s", status, stderr, actual)
	}
	for _, step := range []struct{ arguments, expected string }{
		{arguments: "list", expected: id + "  succeeded"},
		{arguments: "list", expected: " required\n"},
		{arguments: "list --json --limit 1", expected: id},
		{arguments: "get " + id, expected: `"curve"`},
		{arguments: "plan " + id + " --format svg", expected: "<svg"},
		{arguments: "problem " + id, expected: `"pallets"`},
		{arguments: "watch --json " + id, expected: "STOP_REASON_ITERATIONS"},
		{arguments: "cancel " + id, expected: "succeeded"},
		{arguments: "delete " + id, expected: ""},
		{arguments: "get " + id, expected: "no such job"},
		{arguments: "plan " + id, expected: "activeroute: there is no such job"},
	} {
		_, stdout, stderr := executeCLI(t, strings.Fields("jobs "+step.arguments)...)
		if !strings.Contains(stdout+stderr, step.expected) {
			t.Errorf("%s: expected %q in %s%s", step.arguments, step.expected, stdout, stderr)
		}
	}
}

func TestEnvironmentSetsOnlyUnsetFlags(t *testing.T) {
	t.Setenv("ACTIVEROUTE_SEED", "7")
	t.Setenv("ACTIVEROUTE_METHOD", "classic")
	t.Setenv("ACTIVEROUTE_MAX_TIME", "soon")
	_, _, stderr := executeCLI(t, "solve", townPath, "--method", "refine", "--iterations", "1")
	if !strings.Contains(stderr, "refine on cpu") || !strings.Contains(stderr, "seed 7") {
		t.Errorf("got %s", stderr)
	}
	status, _, stderr := executeCLI(t, "serve")
	if status != exitInvalidInput || !strings.Contains(stderr, "$ACTIVEROUTE_MAX_TIME") {
		t.Errorf("exit %d, %s", status, stderr)
	}
}
