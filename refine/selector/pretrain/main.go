// Command pretrain trains the selector across generated problems, and writes its weights as JSON.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"math"
	"math/rand/v2"
	"os"

	"github.com/activeroute/activeroute/refine"
	"github.com/activeroute/activeroute/refine/selector"
)

const (
	searchCount  = 12 // They take steps in turn, so that the weights do not follow the last problem.
	batchSize    = 24
	learningRate = 0.3 // It falls linearly to 0.
	beta         = 0.9
)

// An episode is one search of one problem.
type episode struct {
	search *refine.Search
	policy *selector.Policy
}

func main() {
	stepCount := flag.Int("steps", 1500, "the number of gradient steps")
	flag.Parse()
	content, err := json.Marshal(train(*stepCount))
	if err == nil {
		err = os.WriteFile(flag.Arg(0), append(content, '\n'), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func train(stepCount int) selector.Weights {
	weights, random := selector.Weights{}, rand.New(rand.NewPCG(1, 0))
	var episodes [searchCount]episode
	for step := range stepCount {
		e := &episodes[step%searchCount]
		if e.search == nil || e.search.IsFinished() {
			problem := generateProblem(random)
			// From 700 to 4,000 moves for each stop: one annealing run, or a population.
			steps := int(float64(problem.StopCount()) * 0.035 * math.Pow(5, random.Float64()))
			settings := refine.Settings{Steps: steps, Threads: 1, Batch: batchSize, Seed: random.Uint64()}
			*e = episode{search: refine.New(problem, settings), policy: selector.NewPolicy(&weights, random, 0, beta)}
		}
		e.policy.LearningRate = learningRate * (1 - float64(step)/float64(stepCount))
		e.search.Step(context.Background(), e.policy)
	}
	return weights
}
