package refine

import (
	"math"

	"github.com/activeroute/activeroute/refine/kernel"
)

// A Policy samples the actions of the tasks of each step, and learns from their outcomes. It is the search's only hook.
type Policy interface {
	SampleActions(observation Observation, count int) []Action
	// Update takes an outcome for each action of the last SampleActions.
	Update(outcomes []Outcome)
}

// FeatureCount is the number of values that describe a search.
const FeatureCount = 7

// An Observation describes a search at the start of a step.
type Observation struct {
	IsAnnealing bool // otherwise the tasks improve a population
	// Features are mostly from -1 to 1: see buildObservation.
	Features [FeatureCount]float64
}

// An Outcome is the totals of an action's tasks on the CPU.
type Outcome struct {
	TaskCount int
	Cost      float64 // of their offspring, or of the parent of one that has none
	Gain      float64 // see measureGain
	Work      float64 // in thousands of moves with the mix of Params
}

func (s *Search) buildObservation() Observation {
	c, isAnnealing, progress := s.calibration, !s.annealing.isFinished(), s.budget.Progress()
	if isAnnealing {
		_, progress = s.annealing.findCycle(progress)
	}
	toIndicator := func(feature kernel.Features) float64 { return float64(min(1, s.instance.Kernel.Features&feature)) }
	return Observation{IsAnnealing: isAnnealing, Features: [...]float64{
		1,
		2*progress - 1,
		math.Tanh(math.Log(c.meanRouteSize / 10)),
		math.Tanh(math.Log((1 + c.meanDepotCost) / 10)),
		math.Tanh(2*c.demandVariation - 1),
		toIndicator(kernel.Windows),
		toIndicator(kernel.Fleet),
	}}
}

// sampleActions sets the configurations of a step. With no policy, every task has the zero Action.
func (s *Search) sampleActions(policy Policy) {
	s.actions, s.outcomes = []Action{{}}, nil
	if policy != nil {
		s.observation = s.buildObservation()
		s.actions, s.outcomes = policy.SampleActions(s.observation, s.settings.Batch), make([]Outcome, s.settings.Batch)
	}
	s.convertActions()
}

func (s *Search) convertActions() {
	s.configs = configCycle{configs: make([]*taskConfig, len(s.actions))}
	for index, action := range s.actions {
		s.configs.configs[index] = s.calibration.newTaskConfig(action, index)
	}
}

// recordOutcome adds a task's result to its action's outcome, unless the step has passed into another phase.
func (s *Search) recordOutcome(t *task, r *result) {
	if s.outcomes == nil || r.Work == 0 || s.observation.IsAnnealing != (t.Kind == kernel.SectorTask) {
		return
	}
	cost := r.parent.Cost
	if r.final != nil {
		cost += r.final.costDelta
	} else if r.best != nil {
		cost += r.best.costDelta
	}
	outcome := &s.outcomes[t.config.index]
	outcome.TaskCount++
	outcome.Cost += s.instance.ToTrueCost(cost)
	outcome.Gain += s.measureGain(t, r)
	outcome.Work += float64(r.Work) * t.config.moveTime / 1000
}

// measureGain returns the arcs that a task's improvements save, through math.Asinh so that no outlier dominates.
// A run at one temperature gains nothing on average, so its task gains the arcs that it has replaced.
func (s *Search) measureGain(t *task, r *result) float64 {
	if t.Kind == kernel.SectorTask {
		if r.final == nil {
			return 0
		}
		return float64(r.final.countNewArcs(s.instance.StopCount))
	}
	var gain int64
	for _, improvement := range r.improvements {
		gain -= improvement.costDelta
	}
	return math.Asinh(s.calibration.ToArcs(gain))
}
