package main

import (
	"errors"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// streamFlags configure the output of a response stream and its plan.
type streamFlags struct {
	outputPaths                       []string
	json, finalOnly, improvementsOnly bool
	minInterval                       time.Duration
}

func (f *streamFlags) register(flags *pflag.FlagSet) {
	registerOutputFlag(flags, &f.outputPaths)
	flags.BoolVar(&f.json, "json", false, "print the stream as JSON Lines instead of the plan")
	flags.BoolVar(&f.finalOnly, "final-only", false, "print the last message as one JSON object instead of the plan")
	flags.BoolVar(&f.improvementsOnly, "improvements-only", false, "stream only the iterations that improve the plan")
	flags.DurationVar(&f.minInterval, "min-interval", 0, "the minimum interval between streamed messages")
}

func registerOutputFlag(flags *pflag.FlagSet, paths *[]string) {
	flags.StringArrayVar(paths, "output", nil,
		"also write the plan to `FILE`: .csv, .xlsx, .json, .sol, .geojson or .svg; repeatable")
}

func (f *streamFlags) buildDelivery() *pb.Delivery {
	return &pb.Delivery{ImprovementsOnly: f.improvementsOnly, MinInterval: durationpb.New(f.minInterval)}
}

// An exporter writes a plan in the format of extension, or if that is empty in the format that matches the problem's.
type exporter func(w io.Writer, extension string) error

func (export exporter) writeFiles(paths []string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, writeOutput(path, func(w io.Writer) error {
			if strings.EqualFold(filepath.Ext(path), ".csv") {
				_, _ = io.WriteString(w, "\ufeff") // Without the BOM, Excel decodes UTF-8 as a local code page.
			}
			return export(w, filepath.Ext(path))
		}))
	}
	return err
}
