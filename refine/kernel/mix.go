package kernel

// The operators of a move, in the order in which it tries them.
const (
	ArcExchange = iota // 2-opt, 2-opt* and CROSS exchange
	SwapStar           // two stops change routes, each to its best position
	RuinAndRecreate
	OperatorCount
)

// The kinds of removal.
const (
	StringRemoval   = iota
	FrontierRemoval // grows through near stops and along routes
	RouteRemoval    // a whole route, and strings near it
	RelatedRemoval  // near stops with similar times if there are windows, and otherwise with similar demands
	RemovalCount
)

// The orders of insertion.
const (
	RandomOrder = iota
	DemandOrder
	FarthestOrder // from the depot
	NearestOrder
	PivotOrder  // by the cost from a random removed stop
	WindowOrder // as NearestOrder if there are no windows
	OrderCount
)

// A Mix is the operators that a task's moves use.
type Mix struct {
	Operators [OperatorCount]Probability // of trying each
	// These are cumulative.
	Removals [RemovalCount]Probability
	Orders   [OrderCount]Probability

	StringCountRange, MaxStringLength int32 // fixed
	MeanRemoved                       int32 // by the other kinds of removal
	MaxCrossSize                      int32 // the stops in both segments; 0 leaves only 2-opt and 2-opt*
	EjectingCount                     int32 // the last insertions of a move, which may eject a stop
}

func (a *Annealer) sampleRemoval() int32 {
	draw, removal := Probability(a.Random.Uint32()), int32(0)
	for removal < RemovalCount-1 && draw >= a.Mix.Removals[removal] {
		removal++
	}
	return removal
}

func (a *Annealer) sampleOrder() int32 {
	draw, order := Probability(a.Random.Uint32()), int32(0)
	for order < OrderCount-1 && draw >= a.Mix.Orders[order] {
		order++
	}
	return order
}
