package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/internal/bench"
	"github.com/activeroute/activeroute/internal/wire"
)

type benchFlags struct {
	options                 bench.Options
	methods, peers, budgets []string
	threadCount             int
}

func newBenchCommand() *cobra.Command {
	var f benchFlags
	command := &cobra.Command{
		Use:   "bench DIRECTORY|FILE...",
		Short: "Measure methods and other solvers against best-known costs",
		Long: "Run every solver on every instance, at every budget and seed, and verify each plan.\n" +
			"Writes results.csv, report.md and gap.svg. The same command resumes.",
		Args: cobra.MinimumNArgs(1),
		RunE: f.runBenchmark,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.methods, "method", []string{string(activesearch.Methods[0])},
		"a method and any flags of solve, such as 'hybrid --learning-rate 0'; repeatable")
	flags.StringArrayVar(&f.peers, "peer", nil,
		"another solver, as '[NAME=]COMMAND {instance} {solution} {seconds}', also with {seed} and {rounding}; repeatable")
	flags.Float64Var(&f.options.PeerTimeTolerance, "peer-time-tolerance", 0,
		"how far a peer's plan may exceed a time window or a limit on duration, for a peer that rounds times")
	flags.StringSliceVar(&f.budgets, "budget", []string{"24ms/stop"},
		"budgets per run, such as 2s, 24ms/stop or 1280samples")
	flags.IntSliceVar(&f.options.Seeds, "seeds", []int{1}, "the random seeds")
	flags.IntVar(&f.threadCount, "threads", 1, "the number of threads per run of a --method")
	flags.IntVar(&f.options.Concurrency, "jobs", 1, "the number of concurrent runs")
	flags.BoolVar(&f.options.SplitDelivery, "split-delivery", false, splitDeliveryUsage)
	flags.StringVar(&f.options.BestKnownPath, "best-known", "",
		"a CSV `FILE` with the columns name, best_known and rounding\n"+
			"(default: best-known.csv in each instance's directory or a parent directory)")
	flags.StringVar(&f.options.OutputDirectory, "output", "bench-results", "the output `DIRECTORY`")
	return command
}

func (f *benchFlags) runBenchmark(command *cobra.Command, paths []string) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	options := f.options
	if options.Concurrency < 1 || f.threadCount < 1 || len(f.budgets) == 0 {
		return wire.InvalidArgumentf("--jobs and --threads must be greater than 0, and --budget must not be empty")
	}
	if !(options.PeerTimeTolerance >= 0 && options.PeerTimeTolerance <= 1) {
		return wire.InvalidArgumentf("--peer-time-tolerance must be from 0 to 1, not %g", options.PeerTimeTolerance)
	}
	methodSolvers, err := parseAll(f.methods, func(method string) (bench.Solver, error) {
		if options.SplitDelivery { // The flag becomes part of the solver's name, which keeps its result rows separate.
			method += " --split-delivery"
		}
		return bench.NewMethodSolver(executable, method, f.threadCount)
	})
	if err != nil {
		return err
	}
	peerSolvers, err := parseAll(f.peers, bench.NewPeerSolver)
	if err != nil {
		return err
	}
	options.Budgets, err = parseAll(f.budgets, bench.ParseBudget)
	if err != nil {
		return err
	}
	options.Paths = paths
	options.Solvers = slices.Concat(methodSolvers, peerSolvers)
	options.Progress = command.ErrOrStderr()
	report, err := bench.Run(command.Context(), options)
	fmt.Fprint(command.OutOrStdout(), report)
	return err
}

func parseAll[T any](texts []string, parse func(string) (T, error)) ([]T, error) {
	values := make([]T, len(texts))
	for i, text := range texts {
		var err error
		values[i], err = parse(text)
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}
