package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/wire"
	"github.com/activeroute/activeroute/model"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// requestFlags specify the problem and the settings, for solve and jobs submit.
type requestFlags struct {
	problem            problemFlags
	settings           pb.Settings
	timeLimit          time.Duration
	beta, learningRate float64
	seed               uint64
	replan             replanFlags
}

const threadsUsage = "the maximum number of threads (default: the core count)"

func (f *requestFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.settings.Method, "method", "",
		fmt.Sprintf("one of %v (default %s)", activesearch.Methods, activesearch.Methods[0]))
	flags.StringVar(&f.settings.Policy, "policy", "",
		fmt.Sprintf("the neural policy, one of %v (default: the model's; hybrid has its own)", model.Policies))
	flags.StringVar(&f.settings.Model, "model", "",
		fmt.Sprintf("the initial weights: one of %v, a checkpoint file,\n"+
			"or with --server the name of one of its models (default: builtin; classic: random weights)", model.PretrainedNames))
	flags.Int32Var(&f.settings.Width, "width", 0,
		fmt.Sprintf("the width of classic's random policy, a multiple of 16 (attention: %d; the others: %d)",
			activesearch.ClassicWidth, activesearch.RecurrentWidth))
	flags.Int32Var(&f.settings.Layers, "layers", 0,
		fmt.Sprintf("the number of layers in the attention encoder (default %d)", activesearch.ClassicLayers))
	flags.DurationVar(&f.timeLimit, "time-limit", 0,
		"stop after this much wall time, such as 30s (default: depends on the problem size)")
	flags.Int64Var(&f.settings.Iterations, "iterations", 0, "stop after this many iterations")
	flags.Int64Var(&f.settings.Samples, "samples", 0,
		fmt.Sprintf("stop after this many samples, K (with no other limit, classic: %d; efficient: %d; sample: %d)",
			activesearch.ClassicSamples, activesearch.EfficientSamples, activesearch.SampleSamples))
	flags.Int32Var(&f.settings.Batch, "batch", 0,
		fmt.Sprintf("samples per iteration, B (hybrid: %d per thread; greedy and beam: 1; the others: %d)",
			activesearch.HybridBatchPerThread, activesearch.ClassicBatch))
	flags.Int32Var(&f.settings.BeamWidth, "beam-width", 0,
		fmt.Sprintf("the number of partial tours that beam keeps at each step (default %d)", activesearch.DefaultBeamWidth))
	flags.Float64Var(&f.beta, "beta", activesearch.DefaultBeta, "the decay of the baseline's exponential moving average")
	flags.Float64Var(&f.learningRate, "learning-rate", 0,
		fmt.Sprintf("the learning rate; 0 disables learning (classic: %g; efficient: %g; hybrid: %g)",
			activesearch.ClassicLearningRate, activesearch.EfficientLearningRate, activesearch.HybridLearningRate))
	flags.Uint64Var(&f.seed, "seed", activesearch.DefaultSeed, "the random seed")
	flags.Int32Var(&f.settings.Threads, "threads", 0, threadsUsage)
	registerDeviceFlag(command, &f.settings.Device)
	f.problem.register(flags)
	f.replan.register(flags)
}

func (f *requestFlags) buildRequest(command *cobra.Command, path string) (*pb.SolveRequest, error) {
	flags := command.Flags()
	err := requirePositiveFlags(flags, "time-limit", "iterations", "samples", "batch", "beam-width", "width", "layers")
	if err != nil {
		return nil, err
	}
	file, err := f.problem.readProblemFile(path)
	if err != nil {
		return nil, err
	}
	f.settings.TimeLimit = durationpb.New(f.timeLimit)
	f.settings.Beta = &f.beta
	f.settings.Seed = &f.seed
	if format.IsSavedRequest(file.GetContent()) {
		f.clearDefaults(flags)
	}
	f.settings.LearningRate = getIfSet(flags, "learning-rate", f.learningRate)
	request := &pb.SolveRequest{
		Input: &pb.SolveRequest_File{File: file}, Settings: &f.settings, Pins: f.replan.pins, Now: f.replan.now,
		Interchangeable: getIfSet(flags, "interchangeable", f.replan.interchangeable),
	}
	initial, err := readFile(f.replan.initialPath)
	if initial != nil {
		request.Earlier = &pb.SolveRequest_InitialFile{InitialFile: initial}
	}
	return request, err
}

// clearDefaults prevents the defaults of unset flags from overriding a saved request's settings.
func (f *requestFlags) clearDefaults(flags *pflag.FlagSet) {
	f.settings.Beta = getIfSet(flags, "beta", f.beta)
	f.settings.Seed = getIfSet(flags, "seed", f.seed)
	if !flags.Changed("time-limit") {
		f.settings.TimeLimit = nil
	}
	if !flags.Changed("device") {
		f.settings.Device = ""
	}
}

// requirePositiveFlags rejects negative values, and an explicit zero, which would silently select the default.
func requirePositiveFlags(flags *pflag.FlagSet, names ...string) error {
	for _, name := range names {
		flag := flags.Lookup(name)
		value := flag.Value.String()
		if flag.Changed && (strings.TrimSuffix(value, "s") == "0" || strings.HasPrefix(value, "-")) {
			return wire.InvalidArgumentf("--%s: must be greater than 0, got %s", name, value)
		}
	}
	return nil
}
