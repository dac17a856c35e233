package refine

import (
	"time"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/refine/internal/instance"
	"github.com/activeroute/activeroute/refine/kernel"
)

// Params is every tuning constant of the search. A cost or a temperature is in arcs: multiples of the mean cost of an
// arc between stops. A share is a fraction of the budget. Unless a comment says otherwise, a value was chosen on the
// X instances of CVRPLIB at 24 ms a stop, or for a large instance on AGS.
type Params struct {
	Instance     instance.Params
	Schedule     ScheduleParams
	Mix          Mix
	Exchange     ExchangeParams
	Ruin         RuinParams
	Insertion    InsertionParams
	Penalty      PenaltyParams
	Annealing    AnnealingParams
	Crossover    CrossoverParams
	Neighborhood NeighborhoodParams
	Ejection     EjectionParams
	PathSearch   PathSearchParams
	GPU          GPUParams
	Split        SplitParams
	Fleet        FleetParams
}

// ScheduleParams divide the work into steps and generations.
type ScheduleParams struct {
	StepMoves       int           // for each thread: about 60 ms
	MaxPhaseTime    time.Duration // moves under many limits are slower, so under a time limit this also ends a phase
	GenerationMoves int           // for each thread; threads wait for each other only between generations
	MaxOverrun      int           // of that by one of several threads
	MovesPerSecond  float64       // of a typical core; it only sizes the population
	MaxCostRatio    float64       // by which the best cost changes before the search is calibrated again
	SpareRouteCount int           // that a task may open
}

// A Mix is the operators that a task's moves use: see kernel.Mix.
type Mix struct {
	Operators [kernel.OperatorCount]float64 // the probability of trying each in a move
	// These are relative weights.
	Removals [kernel.RemovalCount]float64
	Orders   [kernel.OrderCount]float64

	MeanRemoved, MaxStringLength float64
	MaxCrossSize, EjectingCount  int32
}

// ExchangeParams describe the operators other than ruin and recreate.
type ExchangeParams struct {
	// The neighbors that an arc exchange, a swap and an ejection try.
	NeighborCount, SwapNeighborCount, EjectionNeighborCount int32

	MaxSize         int32   // the stops of both routes of a 2-opt or 2-opt*, which bounds its time
	MaxScannedStops int32   // of a route, by a swap or an ejection
	MaxSwapPenalty  float64 // above the threshold; a swap with more is not evaluated
}

// RuinParams describe string removal.
type RuinParams struct {
	SplitStringProbability float64 // of preserving up to MaxPreservedCount stops inside a string
	MaxPreservedCount      int32
	SecondSeedProbability  float64 // of continuing from elsewhere on the first route
	RepeatRouteProbability float64 // of removing a second string from a route of over LongRouteSize stops
	LongRouteSize          int32
	SwapProbability        float64 // of trying an unassigned stop in a move around a served one
}

// InsertionParams describe greedy insertion.
type InsertionParams struct {
	NeighborCount    int32
	BlinkProbability float64 // of skipping a position
	MaxScannedRoutes int32   // whose ends are tried for a far stop: see instance.Params.FarRatio
	DemandNoise      float64
}

// PenaltyParams describe the adaptive penalty. A weight is the cost of exceeding a limit by one typical stop.
type PenaltyParams struct {
	IsHard                   bool
	InitialWeight, MinWeight float64
	// After each window, the weight changes by WeightStep towards a solution that is feasible for TargetFeasibleMoves.
	WindowMoves, TargetFeasibleMoves int32
	WeightStep                       float64
	MaxInsertionPenalty              float64
	MaxOverloadRatio                 float64 // of the capacity
}

// AnnealingParams describe the runs that build the first population, or the only solution.
type AnnealingParams struct {
	// The population is the square root of the moves for each stop over PopulationMoves, and less above PopulationStops.
	PopulationMoves, PopulationStops float64
	MinPopulation, MaxPopulation     int // fewer are not worth crossing, and more would not converge
	Share                            float64
	// The first temperature is MinTemperature or DepotCostRatio of the mean cost from the depot,
	// and lower if a run has under FullTemperatureMoves for each stop.
	MinTemperature, DepotCostRatio, FullTemperatureMoves float64
	FinalTemperature                                     float64 // of an individual of a population
	SoleFinalTemperature                                 float64 // of the only solution
	// SpacingShare of a temperature is proportional to the cost of a stop's neighbor of SpacingRank.
	SpacingShare        float64
	SpacingRank         int32
	MinTemperatureCount float64
	// Each cycle of the first round ends CycleRatio times as late as the one before. None has under MinCycleMoves,
	// about a quarter of a second, or MinCycleMovesPerStop.
	CycleRatio, MinCycleMoves, MinCycleMovesPerStop float64
	// At first ViolationRatio of the routes may exceed a limit, falling to none at FeasibleProgress of a run.
	ViolationRatio, FeasibleProgress float64
	// One run in HardRunInterval has a hard penalty: a cheap infeasible solution can trap all the others.
	HardRunInterval int
	// So has the first round up to HardProgress, so that a poor start does not stay the best plan for long.
	HardProgress float64
	// At StuckWeightRatio of the initial weight, with no spare vehicle, a run returns to its best solution.
	StuckWeightRatio float64
	// A thread's sector needs this many stops and routes to have moves in it.
	MinSectorStops, MinSectorRoutes int
	// Under WarmStartMoves for each stop, the temperature is capped to preserve an initial plan. Up to
	// WarmStartNewRatio of the stops are added to it at WarmStartWeightRatio of the initial penalty weight.
	WarmStartMoves, WarmStartTemperature    float64
	WarmStartNewRatio, WarmStartWeightRatio float64
}

// LocalAnnealingParams describe the annealing in one task. It ends early if, after stage i of kernel.StageCount,
// it is more than Cutoff/(i+2) above its parent.
type LocalAnnealingParams struct {
	InitialTemperature, FinalTemperature, Cutoff float64
}

// CrossoverParams describe a crossover task.
type CrossoverParams struct {
	LocalAnnealingParams
	MaxSize                int32 // the stops requested from the donor; whole routes may bring more
	MovesPerStop, MaxMoves int32
	// An offspring that starts more than AcceptedGap above its parent seldom recovers, so up to MaxDraws are drawn.
	AcceptedGap float64
	MaxDraws    int32
	CenterDraws int32 // in search of a stop at which the parent and the donor differ
}

// NeighborhoodParams describe a task that anneals around one stop.
type NeighborhoodParams struct {
	LocalAnnealingParams
	Size, Moves    int32
	MaxRegionStops int
}

// EjectionParams describe the search for a plan with more stops or fewer vehicles.
type EjectionParams struct {
	AssignmentShare, EliminationShare float64 // for unassigned stops, and for vehicles that have a cost
	// The fraction of a step that it takes within that share, and afterwards while stops are unassigned.
	StepRatio, LaterStepRatio float64
	Temperature               float64 // of the annealing meanwhile, which keeps routes short
	MaxForcedStops            int
	// One attempt in RandomInterval inserts at random positions, since the best may be a dead end.
	RandomInterval int
	// The route to eliminate is the best of RouteDraws, and the stop to eject of up to MaxEjectionDraws.
	RouteDraws, MaxEjectionDraws int
	MaxReleasedStops             int // that are removed at random before an attempt, on average
	// A repair is rounds of moves, and multiplies the penalty weight by WeightFactor after each.
	RoundCount, MaxRoundMoves int
	WeightFactor              float64
	// Forbidden arcs can leave up to MaxSparseStops so few plans that no move leads from one to another.
	MaxSparseStops int32
}

// PathSearchParams describe the search over allowed arcs. They were chosen on planted problems of 100 and 300 stops
// with about 3 arcs from each. An energy is relative to that of a forbidden arc at the end of a path.
type PathSearchParams struct {
	// With up to SparseDegree allowed successors for each stop, it continues after every stop is served.
	SparseDegree int
	// WorkPerMove takes about as long as one move. WorkPerPair bounds a step on a problem with few states.
	WorkPerMove, WorkPerPair int
	// Its work is divided by these once every stop is served, and where the limits more likely leave stops unassigned.
	CompleteDivisor, DenseDivisor  int
	MinTemperature, MaxTemperature float64 // each round draws one
	RoundMovesPerStop              int
	MaxCostWeight                  float64 // the highest energy of an arc of median cost
	// A path over a limit has ViolationEnergy, plus ExcessEnergy for each typical stop that it is over by.
	ViolationEnergy, ExcessEnergy float64
	// A cycle, or a single stop that is no route, has less energy than a route broken in two.
	UnassignedEnergy float64
	FocusProbability float64 // of starting a move from an infeasible path
}

// GPUParams describe the batches of a GPU, each of which should take about as long as a step.
type GPUParams struct {
	WorkerMoves, MaxOverrun, TasksPerWorker int // see kernel.Batch
	// Under a time limit below FullBatchTime, batches shrink in proportion, down to MinBatchRatio.
	FullBatchTime     time.Duration
	MinBatchRatio     float64
	MaxWorkersPerStop int
	// One of every ThreadsPerHostThread threads is left to sample and decode its batches.
	ThreadsPerHostThread int
	MaxWorkspaceBytes    int64
	MaxPopulation        int
	// Its parents are uniform at first, then ever more often the cheapest: see sampler.rankExponent.
	FinalRankExponent float64
	// MoveValue discounts its moves in sizing the population, since only the CPUs anneal the first individuals.
	MoveValue          float64
	SoleAnnealingShare float64 // of a run that builds no population
	MaxReplanProgress  float64 // a GPU that is ready later does not change the population's size
	VerifiedTaskCount  int     // of each kind, compared with the CPU's results
}

// SplitParams describe package split's search. They were chosen on ten instances of the DIMACS challenge at 10 s.
type SplitParams struct {
	// The shares of the search without splits. Splits save little if routes average over LongRouteSize stops.
	ShortRouteShare, LongRouteShare, LongRouteSize float64
	// From 0.3 to 2, and from 0.01 to 0.03, the results differ little.
	InitialTemperature, FinalTemperature float64
	TemperaturesPerStep                  int
	MoveWork                             int // a move takes about as long as this many without splits
	// A move removes MeanRemoved visits, and with RemoveAllProbability the other visits to their stops too.
	// Ten visits did no better, and a probability of 0.5 made gaps 50% larger.
	MeanRemoved, RemoveAllProbability float64
	RepeatStopProbability             float64 // of taking the next string at another visit to the same stop
	MaxVisits                         int     // of one stop, that a move evaluates; a stop may have thousands
	MaxRecoveredCost                  float64 // a move ends early when it is this far above its threshold
	MaxScannedRoutes                  int32   // for residual capacity, if a stop can't have a new route
}

// FleetParams describe what a move adds on an instance with kernel.Fleet.
type FleetParams struct {
	// Within CalibrationShare, the search is calibrated again whenever its arcs fall to MinArcRatio of their length.
	CalibrationShare, MinArcRatio float64
	MaxScannedStops               int32   // a far stop tries every position of a touched route with up to this many
	MaxWarp, MaxExchangeWarp      float64 // that an insertion and a 2-opt* may add, in typical stops
	// The probabilities that a move changes a route's vehicle, opens a route, and refills an emptied one at no fixed cost.
	VehicleProbability, OpenProbability, WaiverProbability float64
	// Those that it applies 2-opt* after the ruin, and that a second vehicle changes to keep the total capacity.
	TailSwapProbability, BalanceProbability float64
	// A move takes each skipped neighbor with AddProbability, up to MaxAddedStops,
	// and with ForceProbability inserts some optional stops whatever their prize.
	MaxAddedStops                    int32
	AddProbability, ForceProbability float64
}

var defaultParams = Params{
	Instance: instance.Params{
		NeighborCount: 48, CandidateCount: 200,
		Proximity:       instance.Proximity{WaitWeight: 0.2, WarpWeight: 1, EligibilityExponent: 0.4},
		TimeExcessRatio: 3, MinTimeExcess: 0.05, FarRatio: 0.7,
	},
	Fleet: FleetParams{
		CalibrationShare: 0.15, MinArcRatio: 0.8,
		MaxScannedStops: 100, MaxWarp: 0.5, MaxExchangeWarp: 0.5,
		VehicleProbability: 0.4, OpenProbability: 0.03, WaiverProbability: 0.5,
		TailSwapProbability: 0.3, BalanceProbability: 0.7,
		MaxAddedStops: 20, AddProbability: 0.6, ForceProbability: 0.8,
	},
	Schedule: ScheduleParams{
		StepMoves: 20_000, MaxPhaseTime: 80 * time.Millisecond, GenerationMoves: 5000, MovesPerSecond: 250_000,
		MaxOverrun: 1000, MaxCostRatio: 4, SpareRouteCount: 32,
	},
	Mix: Mix{
		Operators: [...]float64{1, 1, 1}, Removals: [...]float64{1, 0.15, 0, 0}, Orders: [...]float64{2, 4, 2, 1, 1, 0},
		MeanRemoved: 10, MaxStringLength: 10, MaxCrossSize: 80, EjectingCount: 4,
	},
	Exchange: ExchangeParams{
		NeighborCount: 16, SwapNeighborCount: 24, EjectionNeighborCount: 10, MaxSize: 1000,
		MaxScannedStops: 30, MaxSwapPenalty: 1,
	},
	Ruin: RuinParams{
		SplitStringProbability: 0.35, MaxPreservedCount: 6,
		SecondSeedProbability: 0.15, LongRouteSize: 30, SwapProbability: 0.2,
	},
	Insertion: InsertionParams{
		NeighborCount: 12, BlinkProbability: 0.02, MaxScannedRoutes: 64, DemandNoise: 0.7,
	},
	Penalty: PenaltyParams{
		InitialWeight: 3, MinWeight: 0.01, WindowMoves: 100, TargetFeasibleMoves: 35, WeightStep: 0.03,
		MaxInsertionPenalty: 4, MaxOverloadRatio: 0.25,
	},
	Annealing: AnnealingParams{
		PopulationMoves: 55, PopulationStops: 150, MinPopulation: 3, MaxPopulation: 60, Share: 0.65,
		MinTemperature: 1.2, DepotCostRatio: 0.04, FullTemperatureMoves: 300,
		FinalTemperature: 0.1, SoleFinalTemperature: 0.03, MinTemperatureCount: 30,
		SpacingRank: 5, CycleRatio: 6, MinCycleMoves: 60_000, MinCycleMovesPerStop: 10,
		ViolationRatio: 0.15, FeasibleProgress: 0.8, HardRunInterval: 4, StuckWeightRatio: 1000,
		MinSectorStops: 100, MinSectorRoutes: 6,
		WarmStartMoves: 5000, WarmStartTemperature: 0.35, WarmStartNewRatio: 0.2, WarmStartWeightRatio: 0.1,
	},
	Crossover: CrossoverParams{
		LocalAnnealingParams: LocalAnnealingParams{InitialTemperature: 0.45, FinalTemperature: 0.03, Cutoff: 16},
		MaxSize:              100, MovesPerStop: 22, MaxMoves: 2400, AcceptedGap: 3, MaxDraws: 6, CenterDraws: 20,
	},
	Neighborhood: NeighborhoodParams{
		LocalAnnealingParams: LocalAnnealingParams{InitialTemperature: 0.45, FinalTemperature: 0.03, Cutoff: 32},
		Size:                 32, Moves: 1000, MaxRegionStops: 2000,
	},
	Ejection: EjectionParams{
		AssignmentShare: 0.3, EliminationShare: 0.15, StepRatio: 2.0 / 3, LaterStepRatio: 0.125, Temperature: 0.1,
		MaxForcedStops: 200, RoundCount: 40, MaxRoundMoves: 100, WeightFactor: 1.3, MaxSparseStops: 20,
		RandomInterval: 4, RouteDraws: 4, MaxEjectionDraws: 8, MaxReleasedStops: 6,
	},
	PathSearch: PathSearchParams{
		SparseDegree: 6, WorkPerMove: 100, WorkPerPair: 2000, MinTemperature: 0.2, MaxTemperature: 0.3,
		RoundMovesPerStop: 200, MaxCostWeight: 0.6, ViolationEnergy: 0.3, ExcessEnergy: 0.3, UnassignedEnergy: 1,
		FocusProbability: 0.8, CompleteDivisor: 3, DenseDivisor: 8,
	},
	GPU: GPUParams{
		WorkerMoves: 1500, MaxOverrun: 700, TasksPerWorker: 8,
		FullBatchTime: 3 * time.Second, MinBatchRatio: 0.25,
		MaxWorkersPerStop: 32, ThreadsPerHostThread: 8,
		MaxWorkspaceBytes: 1 << 30, MaxPopulation: 96,
		FinalRankExponent: 16, MoveValue: 0.15,
		SoleAnnealingShare: 0.9, MaxReplanProgress: 0.25, VerifiedTaskCount: 4,
	},
	Split: SplitParams{
		ShortRouteShare: 0.02, LongRouteShare: 0.6, LongRouteSize: 8,
		InitialTemperature: 1, FinalTemperature: 0.02, TemperaturesPerStep: 8, MoveWork: 1,
		MeanRemoved: 7, RemoveAllProbability: 0.1, MaxVisits: 6, MaxRecoveredCost: 1, MaxScannedRoutes: 1024,
		RepeatStopProbability: 0.5,
	},
}

// maxPopulationStops is the size above which an instance is large: it has one solution, and no population.
const maxPopulationStops = instance.MaxTableStops

// SelectParams returns the parameters for a problem whose instance has stopCount stops.
func SelectParams(problem *cvrp.Problem, stopCount int32) *Params {
	params, features := defaultParams, instance.SelectFleetFeatures(problem)
	if features != 0 {
		params.adaptToFleet()
	}
	if features&kernel.Windows != 0 {
		params.adaptToWindows()
	}
	if features&kernel.Prizes != 0 { // At a higher temperature, routes dissolve faster than moves rebuild them.
		params.Annealing.MinTemperature, params.Annealing.DepotCostRatio, params.Fleet.OpenProbability = 0.6, 0.01, 0.12
	}
	if problem.HasBackhauls() { // A stop can't be next to most neighbors of the other kind.
		params.Insertion.NeighborCount, params.Schedule.MovesPerSecond = 24, 130_000
	}
	if stopCount > maxPopulationStops {
		// Routes are long or tightly packed, so a stop's nearest neighbors are often in one route, or in full ones.
		params.Mix.MaxStringLength, params.Ruin.SecondSeedProbability, params.Ruin.RepeatRouteProbability = 8, 0, 0.2
		params.Insertion.NeighborCount, params.Insertion.BlinkProbability = 24, 0.03
		params.Annealing.SoleFinalTemperature, params.Annealing.MaxPopulation, params.GPU.MaxPopulation = 0.08, 1, 1
		params.Instance.CandidateCount, params.Annealing.SpacingShare = 96, 0.8
		params.Penalty.IsHard = true // Some route or other would always be overloaded.
	}
	return &params
}

// adaptToFleet has values that were chosen on mixed fleets of 150 to 480 stops.
func (p *Params) adaptToFleet() {
	p.Schedule.MovesPerSecond, p.Annealing.PopulationStops, p.Annealing.Share = 150_000, 250, 0.55
	p.Mix.Removals[kernel.FrontierRemoval], p.Mix.Orders = 0.3, [...]float64{4, 4, 2, 1, 0, 0}
	p.Annealing.MinTemperature, p.Annealing.ViolationRatio, p.Annealing.HardProgress = 1, 0.4, 0.15
}

// adaptToWindows has values that were chosen on 200 to 400 stops, with one depot, several, and skills.
func (p *Params) adaptToWindows() {
	p.Schedule.MovesPerSecond = 110_000
	p.Mix.MeanRemoved, p.Mix.MaxStringLength = 12, 15
	// These operators get around full routes, and gained nothing where time is the limit.
	p.Mix.Operators[kernel.SwapStar], p.Mix.MaxCrossSize, p.Mix.EjectingCount, p.Exchange.NeighborCount = 0, 0, 0, 8
	p.Ruin.SplitStringProbability, p.Ruin.SecondSeedProbability = 0.2, 0.05
	p.Insertion.NeighborCount, p.Mix.Orders[kernel.WindowOrder] = 18, 8
	p.Fleet.VehicleProbability, p.Fleet.TailSwapProbability = 0.08, 0.5
	p.Annealing.PopulationMoves = 70
	p.Annealing.MinTemperature, p.Annealing.FinalTemperature, p.Annealing.SoleFinalTemperature = 1.1, 0.2, 0.06
	p.Crossover.MovesPerStop, p.Crossover.MaxMoves, p.Crossover.MaxSize = 12, 1200, 130
	p.Crossover.InitialTemperature, p.Crossover.Cutoff = 0.3, 12
}
