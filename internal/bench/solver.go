package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/shlex"

	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/wire"
)

// A Solver is a program to benchmark. Built-in methods also run as subprocesses, so all times include startup.
type Solver struct {
	Name      string
	command   []string
	isBuiltin bool
}

// NewMethodSolver returns the solver that runs program's `solve` with a method and any flags after it.
func NewMethodSolver(program, method string, threadCount int) (Solver, error) {
	flags, err := shlex.Split(method)
	if err != nil || len(flags) == 0 {
		return Solver{}, wire.InvalidArgumentf(
			"--method: invalid value %q; expected a method name and optional flags", method)
	}
	solver := Solver{Name: strings.Join(flags, " "), isBuiltin: true, command: append([]string{
		program, "solve", "{instance}", "--output", "{solution}", "--seed", "{seed}",
		"--rounding", "{rounding}", "--threads", strconv.Itoa(threadCount), "--method",
	}, flags...)}
	if threadCount != 1 {
		solver.Name += fmt.Sprintf(" --threads %d", threadCount)
	}
	return solver, nil
}

var namedPeerPattern = regexp.MustCompile(`^([\w.-]+)=(.*)$`)

// NewPeerSolver returns the solver that runs `[NAME=]COMMAND`. It uses no shell,
// so a substituted path remains a single argument.
func NewPeerSolver(text string) (Solver, error) {
	var name string
	if match := namedPeerPattern.FindStringSubmatch(text); match != nil {
		name, text = match[1], match[2]
	}
	command, err := shlex.Split(text)
	if err != nil || !strings.Contains(text, "{instance}") || !strings.Contains(text, "{solution}") || len(command) == 0 {
		return Solver{}, wire.InvalidArgumentf("--peer: %q must be a command that contains {instance} and {solution}", text)
	}
	if _, err := exec.LookPath(command[0]); err != nil {
		return Solver{}, wire.InvalidArgumentf("--peer: %v", err)
	}
	if name == "" {
		name = filepath.Base(command[0])
	}
	return Solver{Name: name, command: command}, nil
}

// solve runs the solver once, and returns its plan's verified cost and its wall time.
func (s Solver) solve(
	ctx context.Context, input instance, budget Budget, seed int,
) (cost float64, elapsed time.Duration, err error) {
	directory, err := os.MkdirTemp("", "activeroute-bench")
	if err != nil {
		return 0, 0, err
	}
	defer os.RemoveAll(directory)
	path := filepath.Join(directory, "plan.sol")
	placeholders := strings.NewReplacer(
		"{instance}", input.path,
		"{solution}", path,
		"{seconds}", strconv.FormatFloat(budget.timeLimit.Seconds(), 'f', 3, 64),
		"{seed}", strconv.Itoa(seed),
		"{rounding}", input.problem.Rounding().String(),
	)
	arguments := slices.Clone(s.command)
	for i := range arguments {
		arguments[i] = placeholders.Replace(arguments[i])
	}
	if s.isBuiltin {
		arguments = slices.Insert(arguments, 2, budget.formatFlags()...)
	}
	if budget.timeLimit > 0 { // The timeout kills a solver that ignores its time limit.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 2*budget.timeLimit+time.Minute)
		defer cancel()
	}
	command := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
	command.WaitDelay = time.Second
	start := time.Now()
	output, err := command.CombinedOutput()
	elapsed = time.Since(start)
	if err != nil {
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		return 0, elapsed, fmt.Errorf("%w: %.300s", err, lines[len(lines)-1])
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, elapsed, fmt.Errorf("read the solver's solution file: %w", err)
	}
	solution, err := format.ReadSolution("solution file", content)
	if err != nil {
		return 0, elapsed, err
	}
	problem := input.peerProblem
	if s.isBuiltin {
		problem = input.problem
	}
	cost, err = solution.Verify(problem)
	return cost, elapsed, err
}
