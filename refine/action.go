package refine

import (
	"github.com/activeroute/activeroute/refine/kernel"
)

// The choices that an Action makes. Annealing runs have their own schedule, and ignore those from ChoiceCrossover on.
const (
	ChoiceRemoval = iota
	ChoiceRemovedCount
	ChoiceOrder
	ChoiceRuinProbability
	ChoiceToggle // switches one operator on or off
	ChoiceCrossover
	ChoiceCrossoverSize
	ChoiceTemperature
	ChoicePenalty
	ChoiceLength
	ChoiceCount
)

// OptionCount is the number of options of each choice. Option 0 is that of Params.
const OptionCount = 4

// An Action is an option for each choice: the operators and the schedule of some tasks.
type Action [ChoiceCount]int

// The options of ChoiceToggle after the first, which toggles nothing.
const (
	toggleSwapStar = iota + 1
	toggleCrossExchange
	toggleEjection
)

// A crossoverKind says how a task draws its offspring.
type crossoverKind int

const (
	bestOfDraws  crossoverKind = iota // from a random donor
	singleDraw                        // which is often further from its parent
	cheaperDonor                      // the best of draws, from the cheaper of two donors
	noCrossover                       // it anneals a neighborhood
)

// The factors by which options scale a value of Params.
var (
	removedCountFactors    = [OptionCount]float64{1, 0.6, 0.8, 1.3}
	ruinProbabilityFactors = [OptionCount]float64{1, 0.8, 0.6, 0.4}
	crossoverSizeFactors   = [OptionCount]float64{1, 0.4, 0.7, 1.3}
	temperatureFactors     = [OptionCount]float64{1, 0.35, 0.6, 1.5}
	penaltyFactors         = [OptionCount]float64{0, 0.25, 0.5, 2.5} // 0 lets the worker's weight adapt
	lengthFactors          = [OptionCount]float64{1, 0.6, 0.8, 1.5}
)

// favoredOrders is the order that each option but the first favors.
var favoredOrders = [OptionCount]int{1: kernel.DemandOrder, 2: kernel.FarthestOrder, 3: kernel.PivotOrder}

// A taskConfig is an Action in the kernel's units.
type taskConfig struct {
	action Action
	index  int // in the step's batch of actions
	mix    kernel.Mix
	// moveTime is the estimated time of a move, relative to one with the mix of Params.
	moveTime float64
}

func (c *Calibration) newTaskConfig(action Action, index int) *taskConfig {
	mix := c.Mix
	if removal := action[ChoiceRemoval]; removal > 0 { // The favored kind gets at least half of the moves.
		mix.Removals[removal] += sumWeights(mix.Removals[:])
	}
	if option := action[ChoiceOrder]; option > 0 {
		mix.Orders[favoredOrders[option]] += sumWeights(mix.Orders[:])
	}
	mix.MeanRemoved *= removedCountFactors[action[ChoiceRemovedCount]]
	mix.MaxStringLength = min(mix.MaxStringLength, 1.5*mix.MeanRemoved)
	mix.Operators[kernel.RuinAndRecreate] *= ruinProbabilityFactors[action[ChoiceRuinProbability]]
	switch action[ChoiceToggle] {
	case toggleSwapStar:
		mix.Operators[kernel.SwapStar] = 1 - mix.Operators[kernel.SwapStar]
	case toggleCrossExchange:
		mix.MaxCrossSize = defaultParams.Mix.MaxCrossSize - mix.MaxCrossSize
	case toggleEjection:
		mix.EjectingCount = defaultParams.Mix.EjectingCount - mix.EjectingCount
	}
	moveTime := mix.estimateMoveTime() / c.Mix.estimateMoveTime()
	return &taskConfig{action: action, index: index, mix: c.convertMix(&mix), moveTime: moveTime}
}

func sumWeights(weights []float64) (total float64) {
	for _, weight := range weights {
		total += weight
	}
	return total
}

// estimateMoveTime is in units of one stop's removal and reinsertion. It is fitted to profiles of set X, and does not
// read the clock, so that a seed repeats.
func (m *Mix) estimateMoveTime() float64 {
	const overhead, arcExchange, crossExchange, swap, ejection = 1.2, 1.1, 1.9, 1.3, 1.2
	return overhead + m.Operators[kernel.ArcExchange]*(arcExchange+crossExchange*float64(min(1, m.MaxCrossSize))) +
		m.Operators[kernel.SwapStar]*swap +
		m.Operators[kernel.RuinAndRecreate]*(m.MeanRemoved+ejection*float64(min(1, m.EjectingCount)))
}

// A configCycle gives tasks the configurations of a step in turn.
type configCycle struct {
	configs []*taskConfig
	count   int // of the tasks that have run
}

// get returns the configuration for the task with an index in the next batch.
func (c *configCycle) get(taskIndex int) *taskConfig {
	return c.configs[(c.count+taskIndex)%len(c.configs)]
}
