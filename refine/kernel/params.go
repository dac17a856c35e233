package kernel

// Params are the tuning parameters for one instance. refine.Params describes them and has their values.
// A number marked as fixed is a multiple of 1/FixedOne.
type Params struct {
	Ruin      RuinParams
	Insertion InsertionParams
	Penalty   PenaltyParams
	Fleet     FleetParams
	Spacing   SpacingParams
	Exchange  ExchangeParams
	Mix       Mix // of an annealer that runs no task

	MaxCrossoverMoves    int32
	CenterDraws          int32
	AcceptedCrossoverGap int64
}

// RuinParams are the parameters of string removal.
type RuinParams struct {
	MaxPreservedCount, LongRouteSize int32

	SplitStringProbability, SecondSeedProbability Probability
	RepeatRouteProbability, SwapProbability       Probability

	// With SplitVisits.
	RepeatStopProbability Probability
	MaxSampledVisits      int32
}

// InsertionParams are the parameters of greedy insertion.
type InsertionParams struct {
	NeighborCount    int32 // at most 32
	MaxScannedRoutes int32
	FarRatio         int32 // fixed
	BlinkProbability Probability
	// An insertion that costs more than MinBridgeCost is taken to use a forbidden arc.
	MinBridgeCost int64
	DemandNoise   int32 // fixed
}

// ExchangeParams are the parameters of the operators other than ruin and recreate.
type ExchangeParams struct {
	NeighborCount, SwapNeighborCount, EjectionNeighborCount int32
	MaxSize                                                 int32
	MaxScannedStops                                         int32 // at most MaxRemoved
	MaxSwapPenalty                                          int64
}

// SpacingParams scale a temperature by Base + Weight/2³² × the Neighbor.Cost of some Rank, up to Max. That is fixed.
type SpacingParams struct {
	Base, Weight, Max int64
	Rank              int32
}

// PenaltyParams are the parameters of a Penalty's adaptation.
type PenaltyParams struct {
	WindowMoves, TargetFeasibleMoves int32
	WeightStep                       int64 // fixed
	MinWeight                        int64
	MaxInsertionPenalty              int64
	MaxOverload                      int64
}

// FleetParams are the parameters of the moves on a Fleet.
type FleetParams struct {
	MaxScannedStops, MaxAddedStops int32
	MaxWarp, MaxExchangeWarp       int64

	VehicleProbability, OpenProbability, WaiverProbability Probability
	TailSwapProbability, BalanceProbability                Probability
	AddProbability, ForceProbability                       Probability
}
