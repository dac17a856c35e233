package kernel

import (
	"math/bits"

	"github.com/activeroute/activeroute/internal/simt"
)

const (
	// LogitClip bounds the logits, which keeps every feasible node possible (Bello et al. 2016).
	LogitClip = 10
	// MaskedLogit has an exponential of exactly 0. Unlike -Inf, it can be multiplied by 0.
	MaskedLogit = -1e30
	// ProbabilityScale converts probabilities to integers, whose sums are exact in any order.
	// The least probability that the clipped logits allow is still above 0.
	ProbabilityScale = 1 << 44

	depot = 0
	// closed is the remaining demand of a node that may not be visited.
	closed = -1
)

// Shape has the sizes of a launch. Task i decodes tour i % TourCount of problem i / TourCount.
type Shape struct {
	NodeCount, Width, HeadCount int32
	TourCount, StepCount        int32
}

// Params are the inputs and outputs of SampleTour. A slice that is marked optional may be empty.
type Params struct {
	Shape        Shape
	Tables       Tables
	Capacity     []int64 // [problems]
	Demand       []int64 // [problems, nodes]
	AllowsSplits bool

	// A launch decodes the steps from FirstStep to before EndStep. Earlier launches have filled Tours up to there.
	FirstStep, EndStep int32

	Noise     []float64 // [problems, steps, tours], uniform in [0, 1). Optional: without it, decoding is greedy.
	Incumbent []int64   // [problems, steps], optional: a feasible tour, which each problem's first task follows

	Tours []int64   // [tasks, steps]: the nodes after the start, padded with the depot
	LogP  []float32 // [tasks, steps]: the log-probability of each

	// The observation before each step, for the gradient. These three are optional together.
	Masks            []float32 // [tasks, nodes, steps]: 0 for a feasible node, and MaskedLogit for any other
	ResidualCapacity []float32 // [tasks, steps], as a fraction of the capacity
	CurrentNodes     []int64   // [tasks, steps]
}

// scratch is a task's shared memory. A candidate is a node that is feasible in the current step.
type scratch struct {
	remainingDemand        []int64   // [nodes]
	candidates             []int32   // in ascending order
	logits                 []float32 // [candidates]
	weights                []int64   // [candidates]: proportional to the probabilities
	attention              []float32 // [heads, attentionStride]
	maxAttention           []float32 // [heads]
	query, glimpse, hidden []float32 // [width]
}

// getAttentionStride is odd, so that the heads' rows begin in different banks of shared memory.
func getAttentionStride(shape Shape) int32 { return shape.NodeCount | 1 }

func allocateScratch(shape Shape, shared *simt.SharedMemory) scratch {
	return scratch{
		remainingDemand: simt.Allocate[int64](shared, shape.NodeCount),
		candidates:      simt.Allocate[int32](shared, shape.NodeCount),
		logits:          simt.Allocate[float32](shared, shape.NodeCount),
		weights:         simt.Allocate[int64](shared, shape.NodeCount),
		attention:       simt.Allocate[float32](shared, shape.HeadCount*getAttentionStride(shape)),
		maxAttention:    simt.Allocate[float32](shared, shape.HeadCount),
		query:           simt.Allocate[float32](shared, shape.Width),
		glimpse:         simt.Allocate[float32](shared, shape.Width),
		hidden:          simt.Allocate[float32](shared, shape.Width),
	}
}

// A sampler is the state of one tour.
type sampler struct {
	shape        Shape
	tables       Tables // of this tour's problem
	scratch      scratch
	allowsSplits bool

	capacity, residualCapacity int64
	currentNode                int32
	unservedCount              int32
	candidateCount             int32 // at least 1, since every stop fits in an empty vehicle or may be split
}

// SampleTour decodes one tour. Every node that it outputs is feasible, even if the tables hold NaN.
func SampleTour(task int32, params Params, shared *simt.SharedMemory) {
	shape := params.Shape
	problem, tour := int64(task/shape.TourCount), int64(task%shape.TourCount)
	nodeCount, stepCount := int64(shape.NodeCount), int64(shape.StepCount)
	s := sampler{
		shape:            shape,
		tables:           params.Tables.selectProblem(shape, problem),
		scratch:          allocateScratch(shape, shared),
		allowsSplits:     params.AllowsSplits,
		capacity:         params.Capacity[problem],
		residualCapacity: params.Capacity[problem],
		unservedCount:    shape.NodeCount - 1,
	}
	for node := range simt.Lanes(shape.NodeCount) {
		s.scratch.remainingDemand[node] = params.Demand[problem*nodeCount+int64(node)]
	}
	for step := range int64(params.FirstStep) {
		s.moveTo(int32(params.Tours[int64(task)*stepCount+step]))
	}
	for step := int64(params.FirstStep); step < int64(params.EndStep); step++ {
		outputIndex := int64(task)*stepCount + step
		noise := float64(0)
		if len(params.Noise) > 0 {
			noise = params.Noise[(problem*stepCount+step)*int64(shape.TourCount)+tour]
		}
		if len(params.Masks) > 0 {
			s.writeMask(params.Masks[int64(task)*nodeCount*stepCount+step:])
			params.ResidualCapacity[outputIndex] = s.getResidualFraction()
			params.CurrentNodes[outputIndex] = int64(s.currentNode)
		}
		s.listCandidates()
		choice, logP := int32(0), float32(0)
		if s.candidateCount > 1 {
			maxLogit := s.computeLogits()
			totalWeight := s.computeWeights(maxLogit)
			if tour == 0 && len(params.Incumbent) > 0 {
				choice = s.findCandidate(int32(params.Incumbent[problem*stepCount+step]))
			} else if len(params.Noise) > 0 {
				choice = s.invertDistribution(int64(noise * float64(totalWeight)))
			} else {
				choice = s.findLogit(maxLogit)
			}
			logP = s.scratch.logits[choice] - maxLogit - simt.Log(float32(totalWeight)/ProbabilityScale)
		}
		s.moveTo(s.scratch.candidates[choice])
		params.Tours[outputIndex] = int64(s.currentNode)
		params.LogP[outputIndex] = logP
	}
}

func (s *sampler) getResidualFraction() float32 {
	return float32(s.residualCapacity) / float32(s.capacity)
}

// isFeasible is the mask. A tour leaves the depot at once, unless it is complete.
func (s *sampler) isFeasible(node int32) bool {
	if node == depot {
		return s.currentNode != depot || s.unservedCount == 0
	}
	requiredCapacity := s.scratch.remainingDemand[node]
	if s.allowsSplits {
		requiredCapacity = min(requiredCapacity, 1)
	}
	return requiredCapacity != closed && requiredCapacity <= s.residualCapacity
}

// writeMask fills the column of a [nodes, steps] matrix that begins at mask[0].
func (s *sampler) writeMask(mask []float32) {
	for node := range simt.Lanes(s.shape.NodeCount) {
		value := float32(MaskedLogit)
		if s.isFeasible(node) {
			value = 0
		}
		mask[int64(node)*int64(s.shape.StepCount)] = value
	}
}

// listCandidates compacts the feasible nodes, which on average halves the work of scoring.
func (s *sampler) listCandidates() {
	s.candidateCount = 0
	for first := int32(0); first < s.shape.NodeCount; first += simt.LaneCount {
		count := min(simt.LaneCount, s.shape.NodeCount-first)
		feasibleBits := uint32(0)
		for i := range simt.Lanes(count) {
			if s.isFeasible(first + i) {
				feasibleBits += 1 << i
			}
		}
		for i := range simt.Lanes(count) {
			if feasibleBits>>i&1 != 0 {
				rank := int32(bits.OnesCount32(feasibleBits & (1<<i - 1)))
				s.scratch.candidates[s.candidateCount+rank] = first + i
			}
		}
		s.candidateCount += int32(bits.OnesCount32(feasibleBits))
	}
}

// computeWeights turns the logits into weights, and returns their sum.
func (s *sampler) computeWeights(maxLogit float32) int64 {
	totalWeight := int64(0)
	for i := range simt.Lanes(s.candidateCount) {
		weight := int64(0)
		ratio := simt.Exp(s.scratch.logits[i] - maxLogit)
		if ratio > 0 { // Converting NaN to an integer is undefined.
			weight = int64(ratio * ProbabilityScale)
		}
		s.scratch.weights[i] = weight
		totalWeight += weight
	}
	return totalWeight
}

// invertDistribution returns the first candidate whose cumulative weight exceeds threshold, or else the last.
func (s *sampler) invertDistribution(threshold int64) int32 {
	choice, cumulativeWeight := int32(0), int64(0)
	for i := range s.candidateCount - 1 {
		cumulativeWeight += s.scratch.weights[i]
		if cumulativeWeight <= threshold {
			choice++
		}
	}
	return choice
}

// findCandidate returns the index of node among the candidates, or else the last index.
func (s *sampler) findCandidate(node int32) int32 {
	index := s.candidateCount - 1
	for i := range simt.Lanes(s.candidateCount) {
		if s.scratch.candidates[i] == node {
			index = min(index, i)
		}
	}
	return index
}

// findLogit returns the index of the first candidate that has logit, or else the last index.
func (s *sampler) findLogit(logit float32) int32 {
	index := s.candidateCount - 1
	for i := range simt.Lanes(s.candidateCount) {
		if s.scratch.logits[i] == logit {
			index = min(index, i)
		}
	}
	return index
}

// moveTo refills the vehicle at the depot. At a stop, it delivers as much as it can.
func (s *sampler) moveTo(node int32) {
	s.currentNode = node
	if node == depot {
		s.residualCapacity = s.capacity
		return
	}
	demand := s.scratch.remainingDemand[node]
	if demand <= s.residualCapacity {
		s.scratch.remainingDemand[node] = closed
		s.residualCapacity -= demand
		s.unservedCount--
	} else {
		s.scratch.remainingDemand[node] = demand - s.residualCapacity
		s.residualCapacity = 0
	}
}
