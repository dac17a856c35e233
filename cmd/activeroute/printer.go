package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// A printer prints the response stream of a local or remote solve.
type printer struct {
	stdout, stderr io.Writer
	streamFlags
	run            *pb.Run
	lastAdvice     string
	lastResponse   *pb.SolveResponse
	bar            *progressbar.ProgressBar // nil unless stderr is a terminal
	nextStatusTime time.Duration            // elapsed time of the next status line, if bar is nil
	encoder        wire.LineEncoder
	err            error
}

const (
	progressBarSteps = 1000
	maxListedCount   = 50 // of stops or vehicles in a summary
)

func newPrinter(command *cobra.Command, flags streamFlags) *printer {
	return &printer{stdout: command.OutOrStdout(), stderr: command.ErrOrStderr(), streamFlags: flags}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (p *printer) printResponse(response *pb.SolveResponse) {
	p.lastResponse = response
	if run := response.GetRun(); p.run == nil && run != nil {
		p.printHeader(run)
	}
	// A GPU fallback can change the advice at any iteration.
	if advice := response.GetRun().GetAdvice(); advice != "" && advice != p.lastAdvice {
		fmt.Fprintln(p.stderr, strings.TrimPrefix(advice, p.lastAdvice+"\n"))
		p.lastAdvice = advice
	}
	if p.json && !p.finalOnly {
		p.err = cmp.Or(p.err, p.encoder.WriteLine(p.stdout, response))
	}
	elapsed := response.GetElapsed().AsDuration()
	switch {
	case response.StopReason != nil || p.run == nil:
	case p.bar != nil:
		p.bar.Describe(p.formatStatus())
		_ = p.bar.Set(int(progressBarSteps * p.computeProgress())) // Progress output is best-effort.
	case elapsed >= p.nextStatusTime:
		fmt.Fprintln(p.stderr, p.formatStatus())
		p.nextStatusTime = max(time.Second, 2*elapsed) // The line count is logarithmic in the duration.
	}
}

func (p *printer) printHeader(run *pb.Run) {
	p.run = run
	method := run.GetMethod()
	if run.GetModel() != "" {
		method += fmt.Sprintf(" from the model %q", run.GetModel())
	}
	if run.GetSampler() == activesearch.FusedSampler {
		method += " with the fused sampler"
	}
	fmt.Fprintf(p.stderr, "%s on %s, threads %d, seed %d, rounding %s, minimizing %s\n",
		method, cmp.Or(run.GetDevice(), "cpu"), run.GetThreads(), run.GetSeed(),
		formatEnum(run.GetRounding(), "ROUNDING_"), formatEnum(run.GetMinimize(), "OBJECTIVE_"))
	if isTerminal(p.stderr) && (!p.json || !isTerminal(p.stdout)) {
		p.bar = newProgressBar(p.stderr)
	}
}

func newProgressBar(w io.Writer) *progressbar.ProgressBar {
	return progressbar.NewOptions(progressBarSteps,
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetWidth(15),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetElapsedTime(false),
	)
}

func formatEnum(value fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(value.String(), prefix), "_", " "))
}

func (p *printer) computeProgress() (fraction float64) {
	if total := p.run.GetIterations(); total > 0 {
		fraction = float64(p.lastResponse.GetIteration()) / float64(total)
	}
	if limit := p.run.GetTimeLimit().AsDuration(); limit > 0 {
		fraction = max(fraction, p.lastResponse.GetElapsed().AsDuration().Seconds()/limit.Seconds())
	}
	return min(fraction, 0.999)
}

func (p *printer) formatStatus() string {
	status := fmt.Sprintf("%.1f s, iteration %d, best %s", p.lastResponse.GetElapsed().AsDuration().Seconds(),
		p.lastResponse.GetIteration(), format.CostString(p.lastResponse.GetPlan().GetCost()))
	if count := len(p.lastResponse.GetPlan().GetLeftOut()); count > 0 {
		status += fmt.Sprintf(" with %d left out", count)
	}
	return status
}

// printResult prints the summary and the plan, and writes the files in outputPaths.
func (p *printer) printResult(export exporter) error {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	stopReason := ""
	if p.lastResponse.StopReason != nil {
		stopReason = "; stopped: " + formatEnum(p.lastResponse.GetStopReason(), "STOP_REASON_")
	}
	fmt.Fprintf(p.stderr, "%s, routes %d%s\n", p.formatStatus(), countUsedRoutes(p.lastResponse.GetPlan()), stopReason)
	if now := p.run.GetNow(); now > 0 {
		fmt.Fprintf(p.stderr, "re-planned with %s as now\n", format.ClockString(now))
	}
	if share := p.lastResponse.GetPolicyShare(); share != nil {
		fmt.Fprintf(p.stderr, "the policy had %.0f%% of the time and %.0f%% of the improvements\n",
			100*share.GetTime(), 100*share.GetImprovements())
	}
	p.printGPUShare(p.lastResponse.GetDeviceWork())
	err := export.writeFiles(p.outputPaths)
	if p.finalOnly {
		p.err = printJSON(p.stdout, p.lastResponse)
	} else if !p.json {
		p.err = export(p.stdout, "")
	}
	return errors.Join(err, p.err)
}

func countUsedRoutes(plan *pb.Plan) (count int) {
	for _, route := range plan.GetRoutes() {
		count += min(1, len(route.GetStops()))
	}
	return count
}

// printGPUShare prints nothing unless a GPU made moves.
func (p *printer) printGPUShare(work *pb.DeviceWork) {
	cpu, gpu := work.GetCpu(), work.GetGpu()
	if gpu.GetMoves() == 0 {
		return
	}
	moveCount, improvementCount := cpu.GetMoves()+gpu.GetMoves(), cpu.GetImprovements()+gpu.GetImprovements()
	fmt.Fprintf(p.stderr, "the GPU made %.0f%% of %.1f million moves and %d of %d improvements\n",
		100*float64(gpu.GetMoves())/float64(moveCount), float64(moveCount)/1e6, gpu.GetImprovements(), improvementCount)
}

func printJSON(w io.Writer, message proto.Message) error {
	return new(wire.LineEncoder).WriteLine(w, message)
}

func printIgnoredInput(w io.Writer, call wire.Call) {
	printIgnoredColumns(w, call.IgnoredColumns)
	if names := call.UnknownVehicles; len(names) > 0 {
		fmt.Fprintf(w, "the initial plan has vehicles that are not in the fleet, whose stops are planned as new: %.40q\n",
			names[:min(len(names), maxListedCount)])
	}
}

func printIgnoredColumns(w io.Writer, columns []string) {
	if len(columns) > 0 {
		fmt.Fprintf(w, "ignored columns: %s\n", strings.Trim(fmt.Sprintf("%q", columns), "[]"))
	}
}

// printUnassignedStops lists the first unassigned stops of plan, and returns errIncomplete unless all are optional.
func printUnassignedStops(w io.Writer, plan *pb.Plan) error {
	var lines, optionalLines []string
	for i, stop := range plan.GetLeftOut() {
		name := fmt.Sprint("stop ", stop)
		if plan.GetLeftOutIds() != nil {
			name = strconv.Quote(plan.GetLeftOutIds()[i])
		}
		reason := plan.GetLeftOutReasons()[i]
		line := fmt.Sprintf("left out: %s, %s", name, describeReason(reason))
		if reason == pb.Reason_REASON_PRIZE {
			optionalLines = append(optionalLines, line)
		} else {
			lines = append(lines, line)
		}
	}
	lines = append(lines, optionalLines...)
	for _, line := range lines[:min(maxListedCount, len(lines))] {
		fmt.Fprintln(w, line)
	}
	if unlistedCount := len(lines) - maxListedCount; unlistedCount > 0 {
		fmt.Fprintf(w, "and %d more, which a .csv or .json plan lists\n", unlistedCount)
	}
	if plan.GetComplete() {
		return nil
	}
	return errIncomplete
}

func describeReason(reason pb.Reason) string {
	if _, isKnown := pb.Reason_name[int32(reason)]; !isKnown { // The server is of a later release.
		return fmt.Sprint("reason ", reason)
	}
	return cvrp.Reason(reason).String()
}
