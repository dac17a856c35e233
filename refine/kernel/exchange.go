package kernel

// A segment is consecutive stops of a route.
type segment struct {
	first, last, size int32
}

// An exchange moves each of two segments, one of which may be empty, to the position after its target.
// The zero value stands for none. The operators that find one only estimate its cost.
type exchange struct {
	a, b             segment
	targetA, targetB int32
	isReversing      bool
}

func (e *exchange) exists() bool { return e.a.size+e.b.size > 0 }

// applyExchange adds an exchange to the move. Each step is a loop, so that a GPU's kernel has one inlined copy of it.
func (s *Solution) applyExchange(e exchange) {
	a, b, targetA, targetB := e.a, e.b, e.targetA, e.targetB
	for range 2 {
		if a.size > 0 {
			s.Move.touchOnce(s.Links[a.first].Route)
			s.RemoveString(a.first, a.size)
		}
		a, b = b, a
	}
	for range 2 {
		first := a.first
		if e.isReversing {
			first = a.last
		}
		if a.size > 0 {
			s.insertString(targetA, first, a.size, e.isReversing)
		}
		a, targetA = b, targetB
	}
}

// computeTransferPenalty returns the change in a route's penalty if its load grows by an amount, which may be negative.
func (a *Annealer) computeTransferPenalty(route int32, load int64) int64 {
	residual := a.Solution.Routes[route].ResidualCapacity
	if residual|(residual-load) >= 0 {
		return 0
	}
	return a.Penalty.Apply(computeExcessDelta(a.Solution.Instance.ExcessScale, residual, residual-load))
}

// getTransferLimit returns the most load that an exchange may add to a route.
func (a *Annealer) getTransferLimit(route int32) int64 {
	return max(0, a.Solution.Routes[route].ResidualCapacity) + a.Penalty.MaxOverload
}
