package main

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/activeroute/activeroute/format"
)

// replanFlags specify an earlier plan and how much of it has been driven, for solve, jobs submit and check.
type replanFlags struct {
	initialPath     string
	pins            []string
	now             *float64
	interchangeable bool
}

func (f *replanFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.initialPath, "initial", "", "the initial `PLAN`: .csv, .json, .geojson or .sol")
	flags.StringArrayVar(&f.pins, "pin", nil, "keep a route of the initial plan up to the stop with this `ID`; repeatable")
	flags.Func("now", "the `TIME` of a re-plan, such as 11:30, before which nothing is scheduled\n"+
		"(default: the end of service at the latest pinned stop)", func(text string) error {
		seconds, err := format.ParseTimeOfDay(strings.TrimSpace(text))
		f.now = &seconds
		return err
	})
	flags.BoolVar(&f.interchangeable, "interchangeable", false,
		"in a re-plan, any vehicle can deliver any order, even after it has left")
}
