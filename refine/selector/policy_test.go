package selector

import (
	"testing"

	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/refine"
)

func TestPolicyLearnsTheOptionWithTheMostGainPerMove(t *testing.T) {
	const batchSize, bestOption = 16, 2
	var weights Weights
	policy, observation := NewPolicy(&weights, testkit.NewRandom(1), 1, 0.9), refine.Observation{}
	observation.Features[0] = 1
	for range 100 {
		outcomes := make([]refine.Outcome, batchSize)
		for i, action := range policy.SampleActions(observation, batchSize) {
			outcomes[i] = refine.Outcome{TaskCount: 1, Gain: 2, Work: 4}
			if action[refine.ChoiceLength] == bestOption { // It gains less, in far fewer moves.
				outcomes[i].Gain, outcomes[i].Work = 1, 1
			}
		}
		policy.Update(outcomes)
	}
	if probabilities := weights.computeProbabilities(observation)[refine.ChoiceLength]; probabilities[bestOption] < 0.9 {
		t.Errorf("the probabilities are %v, expected at least 0.9 for option %d", probabilities, bestOption)
	}
	if weights[0] != (phaseWeights{}) {
		t.Error("the annealing phase's weights have changed")
	}
}

func TestPretrainedWeightsCoverBothPhases(t *testing.T) {
	for phase, weights := range Pretrained() {
		if weights == (phaseWeights{}) {
			t.Errorf("the weights of phase %d are 0", phase)
		}
	}
}
