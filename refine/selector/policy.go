package selector

import (
	"math"
	"math/rand/v2"

	"github.com/activeroute/activeroute/refine"
)

// divergenceWeight penalizes the Kullback-Leibler divergence from the policy of zero weights, against advantages of
// unit variance. Gain per move favors quick tasks that spend a population's diversity, so a weak preference is ignored.
const divergenceWeight = 0.08

// Stats describes a policy's last batch.
type Stats struct {
	MeanCost float64 // of the tasks' offspring
	Baseline float64 // the gain for each thousand moves
	Entropy  float64 // of an action, in nats
}

// A Policy is the refine.Policy of one search.
type Policy struct {
	Stats        Stats
	LearningRate float64

	weights *Weights
	random  *rand.Rand
	beta    float64

	// Of the last SampleActions.
	observation   refine.Observation
	probabilities optionTable
	actions       []refine.Action
}

// NewPolicy returns a policy that trains weights. Beta is the decay rate of its baseline.
func NewPolicy(weights *Weights, random *rand.Rand, learningRate, beta float64) *Policy {
	return &Policy{LearningRate: learningRate, weights: weights, random: random, beta: beta}
}

// SampleActions implements refine.Policy.
func (p *Policy) SampleActions(observation refine.Observation, count int) []refine.Action {
	if observation.IsAnnealing != p.observation.IsAnnealing { // The gains have other units.
		p.Stats.Baseline = 0
	}
	p.observation, p.probabilities = observation, p.weights.computeProbabilities(observation)
	p.actions = make([]refine.Action, count)
	for i := range p.actions {
		for choice, row := range p.probabilities {
			option := 0
			for draw := p.random.Float64(); option < len(row)-1 && draw >= row[option]; option++ {
				draw -= row[option]
			}
			p.actions[i][choice] = option
		}
	}
	return p.actions
}

// Update implements refine.Policy, with one REINFORCE step on the gain per move.
func (p *Policy) Update(outcomes []refine.Outcome) {
	choiceCount, advantages := refine.ChoiceCount, p.computeAdvantages(outcomes)
	if p.observation.IsAnnealing {
		choiceCount = refine.ChoiceCrossover
	}
	var gradient optionTable
	p.Stats.Entropy = 0
	for choice, row := range p.probabilities[:choiceCount] {
		var logRatios [refine.OptionCount]float64
		var divergence, advantageSum float64
		for option, probability := range row {
			logRatios[option] = math.Log(probability) - priorLogits[option]
			divergence += probability * logRatios[option]
			p.Stats.Entropy -= probability * math.Log(probability)
		}
		for i, advantage := range advantages {
			gradient[choice][p.actions[i][choice]] += advantage
			advantageSum += advantage
		}
		for option, probability := range row {
			gradient[choice][option] -= probability * (advantageSum + divergenceWeight*(logRatios[option]-divergence))
		}
	}
	p.weights.ascendGradient(p.observation, &gradient, p.LearningRate)
}

// computeAdvantages returns each action's gain less the baseline's for its work. They are scaled to unit variance,
// and divided by the number of actions that had a task.
func (p *Policy) computeAdvantages(outcomes []refine.Outcome) []float64 {
	var total refine.Outcome
	var actionCount, squareSum float64
	for _, outcome := range outcomes {
		total.TaskCount += outcome.TaskCount
		total.Cost += outcome.Cost
		total.Gain += outcome.Gain
		total.Work += outcome.Work
		actionCount += float64(min(1, outcome.TaskCount))
	}
	if total.TaskCount == 0 {
		return nil
	}
	rate, decay := total.Gain/total.Work, p.beta
	// Cooling changes the gain faster than a moving average follows.
	if p.Stats.Baseline == 0 || p.observation.IsAnnealing && actionCount > 1 {
		decay = 0
	}
	p.Stats.MeanCost, p.Stats.Baseline = total.Cost/float64(total.TaskCount), decay*p.Stats.Baseline+(1-decay)*rate
	advantages := make([]float64, len(outcomes))
	for i, outcome := range outcomes {
		advantages[i] = outcome.Gain - p.Stats.Baseline*outcome.Work
		squareSum += advantages[i] * advantages[i]
	}
	for i := range advantages {
		advantages[i] /= 1e-9 + math.Sqrt(squareSum*actionCount)
	}
	return advantages
}
