package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/torch/shim"
)

// TestMain runs main when bench or a test starts the test binary as a child process.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && (os.Args[1] == "solve" || os.Args[1] == "train" || os.Args[1] == "serve") {
		main()
	}
	m.Run()
}

func writeTestFile(t *testing.T, path, content string) {
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestBenchVerifiesReportsAndResumes(t *testing.T) {
	directory := t.TempDir()
	outputDirectory := filepath.Join(directory, "out")
	peerPlanPath := filepath.Join(directory, "plans")
	// The only feasible plan costs 202 with exact distances, and 204 with rounded ones.
	problem := string(testkit.Must(os.ReadFile(casesDirectory + "half-rounds-up.vrp")))
	writeTestFile(t, filepath.Join(directory, "=a b;c.vrp"), problem)
	writeTestFile(t, filepath.Join(directory, "best-known.csv"),
		"Our records\n\nName;Best known;Rounding\n=a b;200;exact\n\"=a b;c\";200;Exact\n")
	arguments := []string{
		"bench", directory, "--method", "refine", "--budget", "20ms,5ms/stop", "--output", outputDirectory,
		"--peer", `copy=sh -c 'cp "$0" "$2"' ` + peerPlanPath + " {instance} {solution}",
	}

	writeTestFile(t, peerPlanPath, "Route #1: 1 2\nCost 1\n")
	status, stdout, stderr := executeCLI(t, arguments...)
	if status != exitFailure || !strings.Contains(stderr, "over the capacity") ||
		!strings.Contains(stdout, "| 1.000 | 0 of 1 runs |") {
		t.Errorf("an infeasible plan: exit %d, %s%s", status, stdout, stderr)
	}
	writeTestFile(t, peerPlanPath, "Route #1: 1\nRoute #2: 2\n")
	status, stdout, stderr = executeCLI(t, arguments...)
	if status != 0 || strings.Count(stderr, "\n") != 2 || strings.Contains(stderr, "refine") ||
		!strings.Contains(stdout, "| **Mean** | 1.000 | 1.000 | 1.000 | 1.000 |") {
		t.Errorf("resuming: exit %d, %s%s", status, stdout, stderr)
	}
	for file, expected := range map[string]string{
		"results.csv": "\n'=a b;c,refine,5ms/stop,1,2,", "report.md": stdout, "gap.svg": ">copy<",
	} {
		actual := string(testkit.Must(os.ReadFile(filepath.Join(outputDirectory, file))))
		if !strings.Contains(actual, expected) {
			t.Errorf("%s lacks %q", file, expected)
		}
	}
}

func TestBenchUsesBestKnownCostForUnlimitedFleet(t *testing.T) {
	outputDirectory := t.TempDir()
	instancePath := testkit.FindDataFiles(t, "cvrplib/P/P-n22-k8.vrp")[0]
	executeCLI(t, "bench", instancePath, "--method", "refine", "--budget", "10ms", "--output", outputDirectory)
	results := string(testkit.Must(os.ReadFile(filepath.Join(outputDirectory, "results.csv"))))
	if strings.Split(results, ",")[15] != "590" {
		t.Errorf("expected the best-known cost 590 in %s", results)
	}
}

func TestWithoutLibtorchOnlyAModelFails(t *testing.T) {
	t.Setenv(shim.HomeVariable, t.TempDir())
	combinedOutput, err := exec.Command(os.Args[0], "solve", townPath, "--model", "builtin").CombinedOutput()
	if err == nil || !strings.Contains(string(combinedOutput), "`activeroute setup`") ||
		!strings.Contains(string(combinedOutput), "omit the model") {
		t.Errorf("with a model: %v, %s", err, combinedOutput)
	}
	command := exec.Command(os.Args[0], "solve", townPath, "--iterations", "1")
	if combinedOutput, err := command.CombinedOutput(); err != nil {
		t.Errorf("with no model: %v, %s", err, combinedOutput)
	}
}

func TestBenchAcceptsSampleBudget(t *testing.T) {
	directory := t.TempDir()
	problem := string(testkit.Must(os.ReadFile(casesDirectory + "half-rounds-up.vrp")))
	writeTestFile(t, filepath.Join(directory, "a.vrp"), problem)
	writeTestFile(t, filepath.Join(directory, "best-known.csv"), "name,best_known\na,204\n")
	arguments := []string{"bench", directory, "--method", "sample", "--budget", "256samples", "--output", directory}
	status, stdout, stderr := executeCLI(t, arguments...)
	if status != 0 || !strings.Contains(stdout, "| sample, 256samples |") || !strings.Contains(stdout, "| a | 0.000 |") {
		t.Errorf("exit %d, %s%s", status, stdout, stderr)
	}
	status, _, stderr = executeCLI(t, append(arguments, "--peer", "cp {instance} {solution}")...)
	if status != exitInvalidInput || !strings.Contains(stderr, "no time") {
		t.Errorf("with a peer: exit %d, %s", status, stderr)
	}
}

func TestBenchSeparatesSetsAndAppliesPeerTimeTolerance(t *testing.T) {
	// The stop is reached at 14.1421, which is 14.142 for a solver that rounds times to three decimals.
	const problem = "DIMENSION: 2\nCAPACITY: 1\nNODE_COORD_SECTION\n1 0 0\n2 10 10\nDEMAND_SECTION\n1 0\n2 1\n" +
		"TIME_WINDOW_SECTION\n1 0 99\n2 0 14.142\nPRIZE_SECTION\n1 0\n2 50\n"
	directory := t.TempDir()
	for _, set := range []string{"A", "B"} {
		testkit.Must(0, os.Mkdir(filepath.Join(directory, set), 0o777))
		writeTestFile(t, filepath.Join(directory, set, "p.vrp"), problem)
	}
	writeTestFile(t, filepath.Join(directory, "best-known.csv"),
		"set,name,rounding,best_known\nA,p,exact,25\nB,p,dimacs,28.2\n")
	arguments := []string{
		"bench", directory, "--method", "refine", "--budget", "50ms", "--output", directory,
		"--peer", `peer=sh -c 'echo "Route #1: 1" > "$1"' {instance} {solution}`,
	}
	status, stdout, stderr := executeCLI(t, arguments...)
	if status != exitFailure || !strings.Contains(stdout, "| A/p | 100.000 | 0 of 1 runs |") ||
		!strings.Contains(stdout, "| Mean of B | 0.000 | 0.000 |") {
		t.Errorf("without a tolerance: exit %d, %s%s", status, stdout, stderr)
	}
	status, stdout, stderr = executeCLI(t, append(arguments, "--peer-time-tolerance", "0.01")...)
	if status != 0 || !strings.Contains(stdout, "| A/p | 100.000 | 13.137 |") {
		t.Errorf("with a tolerance: exit %d, %s%s", status, stdout, stderr)
	}
}
