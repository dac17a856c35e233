// Package selector is the policy of the hybrid method. It learns which operators the tasks of a search should use.
//
// It is log-linear, since it learns from a few thousand tasks in all. It does not use libtorch, which takes longer
// to load than a short search takes to run.
package selector

import (
	_ "embed"
	"encoding/json"
	"math"
	"sync"

	"github.com/activeroute/activeroute/refine"
)

// Weights is [phase, choice, option, feature]. Phase 0 is the annealing runs, and phase 1 the tasks after them.
type Weights [2]phaseWeights

type (
	phaseWeights [refine.ChoiceCount][refine.OptionCount][refine.FeatureCount]float64
	// An optionTable has a value for each option of each choice.
	optionTable [refine.ChoiceCount][refine.OptionCount]float64
)

//go:generate go run ./pretrain weights.json

//go:embed weights.json
var pretrainedJSON []byte

// Pretrained returns the weights that were trained across generated problems.
var Pretrained = sync.OnceValue(func() (weights Weights) {
	if err := json.Unmarshal(pretrainedJSON, &weights); err != nil {
		panic(err)
	}
	return weights
})

func (w *Weights) getPhase(observation refine.Observation) *phaseWeights {
	if observation.IsAnnealing {
		return &w[0]
	}
	return &w[1]
}

// priorLogits make zero weights select each option of refine.Params 71% of the time.
var priorLogits = [refine.OptionCount]float64{2}

// maxLogit keeps every option possible, whatever the learning rate.
const maxLogit = 10

func (w *Weights) computeProbabilities(observation refine.Observation) (probabilities optionTable) {
	for choice, options := range w.getPhase(observation) {
		logits, total := priorLogits, 0.0
		for option, weights := range options {
			for i, weight := range weights {
				logits[option] += weight * observation.Features[i]
			}
			probabilities[choice][option] = math.Exp(max(-maxLogit, min(logits[option], maxLogit)))
			total += probabilities[choice][option]
		}
		for option := range options {
			probabilities[choice][option] /= total
		}
	}
	return probabilities
}

// ascendGradient takes a step along a gradient with respect to the logits.
func (w *Weights) ascendGradient(observation refine.Observation, gradient *optionTable, stepSize float64) {
	weights := w.getPhase(observation)
	for choice, options := range gradient {
		for option, slope := range options {
			for i, feature := range observation.Features {
				weights[choice][option][i] += stepSize * slope * feature
			}
		}
	}
}

// ComputeDistance returns the Euclidean distance to other weights.
func (w *Weights) ComputeDistance(other Weights) (distance float64) {
	for phase := range w {
		for choice := range w[phase] {
			for option, weights := range w[phase][choice] {
				for i, weight := range weights {
					distance = math.Hypot(distance, weight-other[phase][choice][option][i])
				}
			}
		}
	}
	return distance
}
