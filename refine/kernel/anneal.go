package kernel

import "github.com/activeroute/activeroute/internal/simt"

// An Annealer searches from a Solution by simulated annealing. It allocates nothing.
// The fields that a move reads about once are tagged to stay out of a GPU's registers.
type Annealer struct {
	Solution Solution
	Params   Params
	Random   Random
	Mix      Mix     `simt:"shared"`
	Penalty  Penalty `simt:"shared"`
	// AllowedViolations is the number of violations that an adaptive penalty counts as feasible.
	AllowedViolations int32 `simt:"shared"`
	// Focus[:FocusCount] is the links that moves start from.
	Focus      []int32 `simt:"shared"`
	FocusCount int32   `simt:"shared"`
	// NextVisits, with SplitVisits, chains the links of each stop, from the stop's own link to None.
	NextVisits []int32
	// CancelFlag ends Anneal early: see simt.IsCancelled.
	CancelFlag []int32

	// The links that the current move removed, and the same in the order of insertion.
	Removed, Sorted []int32
	RemovedCount    int32
	sortKeys        []int64 // scratch
	// recoverableCost is what later insertions may take back of the move's cost, as where
	// costs violate the triangle inequality.
	recoverableCost int64
	// With a Fleet: all ones if the move refills an emptied route as if it had no fixed cost,
	// and the number of stops that it inserts whatever their prize.
	fixedCostWaiver int64
	forcedCount     int32

	unassigned      []int32 `simt:"shared"` // links
	unassignedCount int32
	routeKeys       []int64 `simt:"shared"` // scratch

	loop annealingLoop `simt:"shared"`
}

type annealingLoop struct {
	temperature                 int64
	move, moveCount, focusIndex int32
}

// cancelCheckInterval is in moves.
const cancelCheckInterval = 256

// Anneal makes moves at a temperature, from each link of the focus in turn, and keeps a snapshot of the best feasible
// solution. A move tries each operator with its probability. It returns the moves made before any cancellation.
func (a *Annealer) Anneal(moveCount int32, temperature int64) int32 {
	s := &a.Solution
	if a.FocusCount == 0 {
		return 0
	}
	loop := &a.loop
	*loop = annealingLoop{temperature: temperature, moveCount: moveCount, focusIndex: a.Random.IntN(a.FocusCount)}
	for ; loop.move < loop.moveCount; loop.move++ {
		if loop.move%cancelCheckInterval == 0 && simt.IsCancelled(a.CancelFlag) {
			break
		}
		loop.focusIndex++
		if loop.focusIndex == a.FocusCount {
			loop.focusIndex = 0
		}
		penalty := a.Penalty
		penalty.recordMove(s.ViolationCount <= a.AllowedViolations, &a.Params.Penalty, &s.Instance)
		a.Penalty = penalty
		link := a.Focus[loop.focusIndex]
		threshold := a.Random.SampleThreshold(a.scaleTemperature(loop.temperature, link))
		for operator := range int32(OperatorCount) {
			if !a.Random.Bernoulli(a.Mix.Operators[operator]) {
				continue
			}
			isAccepted := a.applyOperator(operator, link, threshold)
			if s.undo.linkCount > 0 || operator == RuinAndRecreate {
				a.commitOrRollback(isAccepted)
			}
		}
	}
	return loop.move
}

// scaleTemperature adapts a temperature to the spacing of the stops around a link, so that dense and sparse areas
// freeze at about the same time.
func (a *Annealer) scaleTemperature(temperature int64, link int32) int64 {
	params := &a.Params.Spacing
	if params.Weight == 0 {
		return temperature
	}
	spacing := int64(a.Solution.Instance.GetNeighbors(a.Solution.Links[link].Node)[params.Rank].Cost)
	return temperature * (params.Base + min(spacing, params.Max)*params.Weight>>32) / FixedOne
}

// applyOperator reports whether its changes are to be committed.
func (a *Annealer) applyOperator(operator, link int32, threshold int64) bool {
	s := &a.Solution
	if operator == RuinAndRecreate {
		return a.ruinAndRecreate(link, threshold)
	}
	if s.Links[link].Route == UnassignedRoute {
		return false
	}
	var e exchange
	if operator == ArcExchange {
		e = a.findArcExchange(link, threshold)
	} else {
		e = a.findSwap(link, threshold)
	}
	if !e.exists() {
		return false
	}
	s.applyExchange(e)
	return a.IsAccepted(threshold)
}

// ruinAndRecreate reports whether the move is to be committed.
func (a *Annealer) ruinAndRecreate(seed int32, threshold int64) bool {
	a.recoverableCost = 0
	a.ruinWithSampledRemoval(seed)
	index, replaced := int32(None), int32(None)
	if a.Solution.Instance.Has(Unassigned) && a.unassignedCount > 0 {
		index, replaced = a.swapUnassigned(seed)
	}
	if a.Solution.Instance.Has(Fleet) {
		a.varyFleetMove(seed)
	}
	isAccepted := a.recreate(threshold)
	if isAccepted && index != None {
		a.unassigned[index] = replaced
		a.Solution.Links[replaced].Prev = index
	}
	return isAccepted
}

// ComputeMoveCost returns the current move's change in cost, with its penalty.
func (a *Annealer) ComputeMoveCost() int64 {
	return a.Solution.Move.CostDelta + a.Penalty.Apply(a.Solution.Move.ExcessDelta)
}

// IsAccepted applies the acceptance rule to the current move, for a threshold from SampleThreshold.
func (a *Annealer) IsAccepted(threshold int64) bool {
	return a.ComputeMoveCost() <= threshold && !a.Solution.Move.isInvalid
}

func (a *Annealer) commitOrRollback(isAccepted bool) {
	if isAccepted {
		a.Solution.Commit()
		a.Solution.updateBest()
	} else {
		a.Solution.Rollback()
	}
}

// addToFocus appends a link to the focus.
func (a *Annealer) addToFocus(link int32) {
	a.Focus[a.FocusCount] = link
	a.FocusCount++
}
