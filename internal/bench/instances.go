package bench

import (
	_ "embed" // For unlimitedFleetCSV.
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// unlimitedFleetCSV lists the CVRPLIB instances whose published cost assumes the fleet size in their name,
// with their lower cost for an unlimited fleet. The gap to the published cost would be negative.
//
//go:embed unlimited-fleet.csv
var unlimitedFleetCSV []byte

// An instance is a problem with its best-known cost.
type instance struct {
	path    string
	problem *cvrp.Problem
	// peerProblem is problem with Options.PeerTimeTolerance applied. A peer's plans are verified against it.
	peerProblem *cvrp.Problem
	format.Reference
}

// findInstances reads each file in o.Paths, and the .vrp files under each directory in it.
func (o Options) findInstances() ([]instance, error) {
	var instances []instance
	for _, root := range o.Paths {
		initialCount := len(instances)
		err := filepath.WalkDir(root+getDirectorySuffix(root), func(path string, entry os.DirEntry, err error) error {
			if err != nil || entry.IsDir() || path != root && !strings.EqualFold(filepath.Ext(path), ".vrp") {
				return err
			}
			input, err := o.readInstance(path)
			hasSameName := func(other instance) bool { return other.Label == input.Label }
			if err == nil && slices.ContainsFunc(instances, hasSameName) {
				err = fmt.Errorf("%s: duplicate instance name %s", path, input.Label)
			}
			instances = append(instances, input)
			return err
		})
		if err == nil && len(instances) == initialCount {
			err = fmt.Errorf("%s contains no .vrp file", root)
		}
		if err != nil {
			return nil, wire.InvalidArgumentf("%v", err)
		}
	}
	return instances, nil
}

// getDirectorySuffix returns a path separator if path is a directory, so that WalkDir follows a symlink to it.
func getDirectorySuffix(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return string(filepath.Separator)
	}
	return ""
}

func (o Options) readInstance(path string) (input instance, err error) {
	input.path, err = filepath.Abs(path)
	if err != nil {
		return input, err
	}
	bestKnownPath := o.BestKnownPath
	for directory := input.path; bestKnownPath == ""; {
		directory = filepath.Dir(directory)
		if directory == filepath.Dir(directory) {
			return input, fmt.Errorf("%s: no best-known.csv in its directory or any parent: specify --best-known", path)
		}
		if _, err := os.Stat(filepath.Join(directory, "best-known.csv")); err == nil {
			bestKnownPath = filepath.Join(directory, "best-known.csv")
		}
	}
	content, err := os.ReadFile(bestKnownPath)
	if err != nil {
		return input, err
	}
	basePath := strings.TrimSuffix(input.path, filepath.Ext(path))
	input.Reference, err = format.LookUpReference(bestKnownPath, content, basePath)
	if err != nil {
		return input, err
	}
	content, err = os.ReadFile(path)
	if err != nil {
		return input, err
	}
	rules := &pb.Rules{Rounding: input.Rounding}
	if o.SplitDelivery {
		rules.SplitDelivery = &o.SplitDelivery
	}
	parsed, err := format.ReadProblem(&pb.ProblemFile{Name: path, Content: content, Rules: rules})
	if err != nil {
		return input, err
	}
	input.problem = parsed.Problem
	unlimited, err := format.LookUpReference("", unlimitedFleetCSV, input.Label)
	if err == nil && !input.problem.HasFleetLimit() && input.problem.Rounding() == cvrp.Nearest {
		input.BestKnown = min(input.BestKnown, unlimited.BestKnown)
	}
	input.peerProblem, err = relaxTimeLimits(input.problem, o.PeerTimeTolerance)
	return input, err
}

// relaxTimeLimits returns problem with tolerance added to the end of each window and to each limit on duration.
func relaxTimeLimits(problem *cvrp.Problem, tolerance float64) (*cvrp.Problem, error) {
	if tolerance == 0 {
		return problem, nil
	}
	relax := func(limit *float64) {
		if *limit > 0 {
			*limit += tolerance
		}
	}
	spec := problem.Spec()
	spec.Windows, spec.Fleet = slices.Clone(spec.Windows), slices.Clone(spec.Fleet)
	for node := range spec.Windows {
		spec.Windows[node] = slices.Clone(spec.Windows[node])
		for i := range spec.Windows[node] {
			spec.Windows[node][i].End += tolerance
		}
	}
	relax(&spec.MaxDuration)
	for i := range spec.Fleet {
		relax(&spec.Fleet[i].MaxDuration)
	}
	return cvrp.New(spec)
}
