package model

import (
	"slices"

	"github.com/activeroute/activeroute/torch"
)

// A Batch has the tours of one rollout, and the state needed for their policy gradient.
type Batch struct {
	Tours torch.Tensor // [problems, steps, batch]: the nodes after the start, padded with the depot
	Cost  torch.Tensor // [problems, 1, batch] float64
	LogP  torch.Tensor // [problems, 1, batch]: each tour's log-probability, detached

	encoding *Encoding
	shards   []shard
}

// A shard is the part of a batch that one thread decodes, with its own autograd graph:
// a range of the problems or, if there is only one problem, a range of its tours.
type shard struct {
	dim, start, size int
	inputs           []torch.Tensor // the trainable tables
	logP             torch.Tensor   // of each step taken
	tours            torch.Tensor
	unvisitedCount   torch.Tensor // [problems, 1, batch], from the tensor rollout
	widePass         *widePass    // from the fused sampler, whose logP has no autograd graph
}

const (
	problemDim, tourDim = 0, 2
	// minShardTours is the minimum tour count per thread: one AVX-512 register of float32.
	minShardTours = 16
)

// Rollout decodes a batch of tours. On the CPU, it is split into up to threadCount shards,
// because a step's operators are too small for intra-operator parallelism.
func (e *Encoding) Rollout(strategy Strategy, threadCount int) *Batch {
	s := e.instance.features.Session()
	dim, total := tourDim, strategy.tourCount
	if e.instance.problemCount > 1 || strategy.kind == beamSearch {
		dim, total = problemDim, e.instance.problemCount
	}
	shardCount := max(1, min(threadCount, total, e.instance.problemCount*strategy.tourCount/minShardTours))
	if s.Device() != torch.CPU {
		shardCount = 1
	}
	b := &Batch{encoding: e, shards: make([]shard, shardCount)}
	s.Parallel(shardCount, func(i int, s *torch.Session) {
		start, end := i*total/shardCount, (i+1)*total/shardCount
		b.shards[i] = shard{dim: dim, start: start, size: end - start}
		decode := func() { b.shards[i].decode(s, e, strategy) }
		if e.trainableTables == nil {
			s.NoGrad(decode)
		} else {
			decode()
		}
	})
	var tours, logP []torch.Tensor
	for _, sh := range b.shards {
		tours = append(tours, sh.tours)
		logP = append(logP, s.Share(sh.logP).Sum(1))
	}
	b.Tours = s.Cat(dim, tours...)
	b.LogP = s.Cat(dim, logP...)
	b.Cost = e.instance.computeCost(b.Tours)
	return b
}

// sliceProblems returns the shard's slice of a tensor that all tours share.
// A rank-2 tensor is shared by all problems too, and is not sliced.
func (sh *shard) sliceProblems(t torch.Tensor) torch.Tensor {
	if sh.dim == tourDim || len(t.Shape()) == 2 {
		return t
	}
	return sh.slice(t)
}

func (sh *shard) slice(t torch.Tensor) torch.Tensor {
	return t.Narrow(sh.dim, sh.start, sh.size)
}

// shareTables returns the shard's slice of the encoding's tables, with an autograd graph whose leaves are sh.inputs.
func (sh *shard) shareTables(s *torch.Session, e *Encoding) tables {
	var t tables
	for _, i := range e.tables.listDefined() {
		t[i] = s.Share(e.tables[i])
	}
	for _, unclipped := range []int{arcScores, pointerScore} {
		if t[unclipped].IsDefined() {
			t[unclipped] = t[unclipped].Clamp(-maxUnclippedScore, maxUnclippedScore)
		}
	}
	sh.inputs = t.selectTensors(e.trainableTables)
	for _, input := range sh.inputs {
		input.RequireGrad()
	}
	for _, i := range t.listDefined() {
		t[i] = sh.sliceProblems(t[i])
	}
	return t
}

const (
	// maxRescoreTours is the maximum tour count per problem for which decodeThenRescore is faster on a CPU if every
	// table is trainable, since each scoring accumulates a full gradient per table. On a GPU it is always faster.
	maxRescoreTours = 32
	// minProbability keeps the log-probability finite for an incumbent tour that has probability 0 under the policy.
	minProbability = 1e-30
)

func (sh *shard) decode(s *torch.Session, e *Encoding, strategy Strategy) {
	strategy.stepInputs = sh.slice(s.Share(strategy.stepInputs))
	if strategy.incumbent.IsDefined() && (sh.dim == problemDim || sh.start == 0) {
		strategy.incumbent = sh.sliceProblems(s.Share(strategy.incumbent))
	} else {
		strategy.incumbent = torch.Tensor{}
	}
	t := sh.shareTables(s, e)
	if e.sampler != nil && (strategy.kind == sampling || strategy.kind == greedy) {
		sh.decodeFused(s, e, t, strategy)
	} else {
		sh.decodeStepwise(s, e, t, strategy)
	}
}

// decodeStepwise is the tensor rollout.
func (sh *shard) decodeStepwise(s *torch.Session, e *Encoding, t tables, strategy Strategy) {
	tourCount := strategy.stepInputs.Shape()[tourDim]
	loop := rolloutLoop{session: s, decoder: e.newDecoder(t), strategy: strategy}
	capacity := sh.sliceProblems(s.Share(e.instance.capacity))
	demand := sh.sliceProblems(s.Share(e.instance.demand))
	loop.state = newState(capacity, demand, tourCount, e.instance.allowsSplits, e.observesDemand)
	loop.problemCount = loop.state.currentNode.Shape()[problemDim]
	loop.minSteps, loop.maxSteps = e.instance.StepBounds()
	isFixedStepTraining := strategy.fixedStepCount > 0 && e.trainableTables != nil
	isSmallBatchTraining := strategy.tourCount <= maxRescoreTours && slices.Contains(e.trainableTables, keys)
	switch {
	case strategy.kind == beamSearch:
		loop.runBeamSearch(sh.slice(s.Share(e.instance.distance)))
	case e.isStateless && (isFixedStepTraining || isSmallBatchTraining):
		loop.decodeThenRescore()
	default:
		loop.decodeWithAutograd()
	}
	padding := s.Full(0, torch.Int64, loop.problemCount, loop.maxSteps-len(loop.actions), tourCount)
	sh.tours = s.Cat(1, append(loop.actions, padding)...)
	sh.logP = computeLog(s.Cat(1, loop.actionProbabilities...))
	sh.unvisitedCount = loop.state.unvisitedCount
}

func computeLog(probabilities torch.Tensor) torch.Tensor {
	return probabilities.Shift(minProbability).Log()
}

// CountUnvisited returns the unvisited stops over all tours, as [1, 1] float64. It is 0 without WithFixedSteps.
func (b *Batch) CountUnvisited() torch.Tensor {
	count := b.Cost.Session().Full(0, torch.Float64, 1, 1)
	for _, sh := range b.shards {
		if sh.unvisitedCount.IsDefined() {
			count.AddInPlace(count.Session().Share(sh.unvisitedCount).Reshape(1, -1).Sum(1))
		}
	}
	return count
}

// BestTours returns each problem's lowest-cost tour. It waits for the device.
func (b *Batch) BestTours() (tours [][]int) {
	stepCount := b.encoding.instance.maxSteps
	bestTours := b.Tours.Gather(tourDim, b.Cost.ArgMin(tourDim).Expand(-1, stepCount, 1))
	for i, node := range torch.Values[int64](bestTours) {
		if i%stepCount == 0 {
			tours = append(tours, nil)
		}
		tours[i/stepCount] = append(tours[i/stepCount], int(node))
	}
	return tours
}

// NormalizedCost returns each tour's cost in the unit square's scale.
func (b *Batch) NormalizedCost() torch.Tensor { return b.Cost.Mul(b.encoding.instance.lengthPerCost) }

// ComputeGradient returns the gradient of Σ weights·LogP for each parameter. weights is shaped as LogP,
// or as Tours for a weight per step. It frees the autograd graph, so it can be called only once.
func (b *Batch) ComputeGradient(weights torch.Tensor, parameters []torch.Tensor) []torch.Tensor {
	s := weights.Session()
	shardGradients := make([][]torch.Tensor, len(b.shards))
	s.Parallel(len(b.shards), func(i int, s *torch.Session) {
		sh := b.shards[i]
		stepWeights := sh.slice(s.Share(weights)).To(torch.Float32).Expand(-1, b.encoding.instance.maxSteps, -1)
		shardWeights := stepWeights.Narrow(1, 0, sh.logP.Shape()[1])
		if sh.widePass != nil {
			shardGradients[i] = sh.widePass.computeGradient(shardWeights, sh.inputs)
		} else {
			shardGradients[i] = s.Grad([]torch.Tensor{sh.logP}, []torch.Tensor{shardWeights}, sh.inputs)
		}
	})
	total := shardGradients[0]
	for _, gradients := range shardGradients[1:] {
		for i, gradient := range gradients {
			total[i] = total[i].Add(gradient)
		}
	}
	return s.Grad(b.encoding.tables.selectTensors(b.encoding.trainableTables), total, parameters)
}
