// Command activeroute solves capacitated vehicle routing problems by Active Search.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/codes"

	"github.com/activeroute/activeroute/internal/wire"
)

const (
	exitFailure      = 1
	exitInvalidInput = 2
	exitIncomplete   = 3
)

// errIncomplete is returned by a command that succeeded, but whose plan leaves out a required stop.
var errIncomplete = errors.New("the plan leaves stops out")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // Restores the default handler, so that a second Ctrl-C terminates the process.
	os.Exit(runCommandLine(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func runCommandLine(ctx context.Context, arguments []string, stdout, stderr io.Writer) int {
	isParsed := false
	root := &cobra.Command{
		Use:           "activeroute",
		Short:         "Solve capacitated vehicle routing problems by Active Search",
		SilenceErrors: true, SilenceUsage: true,
		Version: getVersion(),
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			isParsed = true
			return setFlagsFromEnvironment(command.Flags())
		},
	}
	root.AddCommand(
		newSolveCommand(), newServeCommand(), newJobsCommand(), newHealthCommand(), newCheckCommand(), newGenerateCommand(),
		newBenchCommand(), newTrainCommand(), newEvaluateCommand(), newSimulateCommand(), newSetupCommand(),
		newDoctorCommand(),
	)
	root.SetArgs(arguments)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !isParsed {
		err = wire.InvalidArgumentf("%v\nSee `%s --help`.", err, command.CommandPath())
	}
	grpcStatus := wire.ToStatus(err)
	fmt.Fprintln(stderr, "activeroute:", replaceFieldWithFlag(grpcStatus.Message()))
	switch {
	case errors.Is(err, errIncomplete):
		return exitIncomplete
	case grpcStatus.Code() == codes.InvalidArgument:
		return exitInvalidInput
	default:
		return exitFailure
	}
}

// setFlagsFromEnvironment sets each unset flag from its variable, such as --max-time from $ACTIVEROUTE_MAX_TIME.
func setFlagsFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "ACTIVEROUTE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !flag.Changed && err == nil {
			err = flags.Set(flag.Name, value)
			if err != nil {
				err = wire.InvalidArgumentf("$%s: %v", name, err)
			}
		}
	})
	return err
}

// commit is set by the Makefile. Without it, the module's version names the commit or its tag.
var commit string

func getVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok && commit == "" {
		return build.Main.Version
	}
	return commit
}

var settingFieldPattern = regexp.MustCompile(`^(?:settings|delivery)\.([a-z_]+): `)

// replaceFieldWithFlag replaces a request field at the start of message with the corresponding flag.
func replaceFieldWithFlag(message string) string {
	if match := settingFieldPattern.FindStringSubmatch(message); match != nil {
		return "--" + strings.ReplaceAll(match[1], "_", "-") + ": " + message[len(match[0]):]
	}
	return message
}
