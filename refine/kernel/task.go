package kernel

// A TaskKind says where a task's moves start from, and what it outputs.
type TaskKind int32

// The kinds of task.
const (
	// SectorTask anneals its whole region, and outputs the final solution as well as the best.
	SectorTask TaskKind = iota
	// NeighborhoodTask anneals around Center and its Size nearest neighbors.
	NeighborhoodTask
	// CrossoverTask copies about Size stops' routes near Center from Donor, and anneals the routes that lost stops.
	// Its region must be the whole parent.
	CrossoverTask
)

// StageCount is the number of temperatures of a task.
const StageCount = 8

// A Task improves one region of one individual.
type Task struct {
	Kind          TaskKind
	Seed          uint32
	Parent, Donor int32 // slots of the population
	Center        int32
	Size, MaxSize int32 // MaxSize bounds the sizes of a crossover's later draws
	MaxDraws      int32
	// Routes is the region, and UnassignedStops may be swapped for its stops. Both are ranges of Batch.Indexes.
	Routes, UnassignedStops          Range
	SkippedStops                     Range // these four are the Region's
	HashBits, ShareIndex, ShareCount int32
	MaxUsedRoutes                    int32
	AllowedViolations                int32
	HasHardPenalty                   bool // in place of the worker's own
	Mix                              Mix
	WeightFactor                     int32 // fixed; it scales the worker's penalty, for this task alone, unless it is 0

	MoveCount     int32 // for a crossover, for each stop of its focus
	CoolingFactor int32 // fixed; from one stage to the next
	Temperature   int64
	// The task ends after stage i, from 0, if it is more than CutoffCost/(i+2) above its parent.
	CutoffCost int64
	// The best solution is output only if it adds less than MaxCostDelta.
	MaxCostDelta int64
}

// A Range is the indexes from Start up to End.
type Range struct {
	Start, End int32
}

// A Result is the outcome of a task.
type Result struct {
	// Best is the cheapest feasible solution that the task passed.
	Best, Final    Offspring
	ViolationCount int32 // of the final solution
	MoveCount      int32
	// Work is MoveCount plus the task's overhead, in moves. It is 0 if the task was skipped.
	Work          int32
	PenaltyWeight int64
}

// An Offspring is the routes that a task changed, in its worker's output: see OutputHeaderLength.
type Offspring struct {
	CostDelta int64 // InfiniteCost if there is no offspring
	Output    Range
}

// A Batch is tasks and the memory to run them in. Worker w runs tasks w, w + WorkerCount and so on,
// until it has done WorkBudget; it skips the rest, except for the first RequiredCount tasks of the batch.
// The results depend on nothing else.
type Batch struct {
	Instance Instance
	Params   Params

	// The population. Each slot has StopCount entries of Stops and of Routes.
	Stops       []int32
	Routes      []RouteSpan
	RouteCounts []int32

	Tasks   []Task
	Indexes []int32
	Results []Result // by task

	WorkerCount, WorkBudget, RequiredCount int32
	// MaxOverrun, unless it is 0, shortens a task that is not required and would pass WorkBudget by more moves.
	// A batch lasts as long as its slowest worker.
	MaxOverrun   int32
	Penalties    []Penalty // by worker; each adapts across its tasks
	Workspace    Workspace
	Output       []int32 // [worker, OutputLength]
	OutputLength int32
	CancelFlag   []int32 // see simt.IsCancelled
}
