package model

import (
	"math"
	"math/rand/v2"

	"github.com/activeroute/activeroute/torch"
	"github.com/activeroute/activeroute/torch/nn"
)

// A DispatchAction is a candidate destination for the vehicle in a problem with dynamic customer arrivals.
type DispatchAction struct {
	FromVehicle, FromDepot [2]float64 // offsets, in the unit square
	Demand, Load           float64    // the node's demand and the vehicle's load, as fractions of the capacity
	WaitFraction           float64    // the customer's waiting time, as a fraction of the maximum
	Allowed                bool
}

// offsetFeatureCount is the number of a DispatchAction's static features: its two offsets, and their lengths.
const offsetFeatureCount = 6

// dispatchFeatureGain scales the inputs, for the same reason as positionGain.
const dispatchFeatureGain = 3

// A Decision is a policy's output for a batch of action sets.
type Decision struct {
	Probabilities torch.Tensor // [sets, actions, 1]; 0 for the padding after a set's actions
	State         nn.LSTMState // for the next decision; it outlives the innermost scope
	embeddings    torch.Tensor
}

// Dispatch scores each set of actions. The policy must have Arrivals. A set's first action is the vehicle's
// current position, which is the LSTM's input. A customer's waiting time is an additional dynamic feature.
func (p *Policy) Dispatch(s *torch.Session, actionSets [][]DispatchAction, lstmState nn.LSTMState) Decision {
	n := p.network.(*nazari)
	nodeCount := 0
	for _, actions := range actionSets {
		nodeCount = max(nodeCount, len(actions))
	}
	var staticFeatures, dynamicFeatures, mask, padding []float32
	for _, actions := range actionSets {
		for i := range nodeCount {
			action := actions[min(i, len(actions)-1)]
			for _, offset := range [][2]float64{action.FromVehicle, action.FromDepot} {
				length := math.Hypot(offset[0], offset[1])
				staticFeatures = append(staticFeatures, float32(offset[0]), float32(offset[1]), float32(2*length-0.5))
			}
			dynamicFeatures = append(dynamicFeatures,
				float32(action.Demand), float32(action.Load-action.Demand), float32(action.WaitFraction))
			mask = append(mask, getMaskValue(i < len(actions) && action.Allowed))
			padding = append(padding, getMaskValue(i < len(actions)))
		}
	}
	toTensor := func(values []float32) torch.Tensor {
		return torch.New(s, values, len(actionSets), nodeCount, len(values)/len(actionSets)/nodeCount)
	}
	static := n.embedStatic(toTensor(staticFeatures).Scale(dispatchFeatureGain))
	dynamic := toTensor(dynamicFeatures).Scale(dispatchFeatureGain)
	scorer := nazariScorer{
		recurrentScorer: recurrentScorer{tables: n.precomputeTables(static), state: lstmState, dropout: n.dropout},
	}
	gateInputs := n.decoder.Input.Forward(static.Narrow(1, 0, 1))
	logits := scorer.computeLogitsFromFeatures(
		gateInputs, dynamic.Reshape(len(actionSets), nodeCount, 1, -1), toTensor(mask), toTensor(padding))
	return Decision{
		Probabilities: logits.Softmax(1),
		State:         scorer.state,
		embeddings:    s.Cat(2, static, n.dynamic.Forward(dynamic)),
	}
}

func getMaskValue(allowed bool) float32 {
	if allowed {
		return 0
	}
	return maskedLogit
}

// Sample samples one action from each set. The results are [sets, 1, 1].
func (d Decision) Sample(random *rand.Rand) SampledActions {
	shape := d.Probabilities.Shape()
	shape[len(shape)-2] = 1
	return sampleActions(d.Probabilities, newUniformNoise(d.Probabilities.Session(), random, shape...))
}

// EstimateValue estimates the expected return for each action set of d, as [sets, 1, 1].
func (c *Critic) EstimateValue(d Decision) torch.Tensor {
	return c.estimateValue(d.embeddings, d.Probabilities)
}

// SampledActions is a batch of sampled actions, with their log-probabilities and the entropy of each distribution.
type SampledActions struct{ Index, LogP, Entropy torch.Tensor }

// sampleActions samples from each column of probabilities, [..., actions, columns], with noise [..., 1, columns].
func sampleActions(probabilities, noise torch.Tensor) SampledActions {
	logP := computeLog(probabilities)
	index := sampleCategorical(probabilities.Detach(), noise)
	return SampledActions{Index: index, LogP: logP.Gather(-2, index), Entropy: probabilities.Mul(logP).Sum(-2).Scale(-1)}
}
