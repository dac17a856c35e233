package refine

import (
	"math"
	"slices"
)

// A coolingCycle is one geometric cooling, over an interval of a run's progress.
type coolingCycle struct {
	start, end                           float64
	initialTemperature, finalTemperature float64
	movesPerTemperature                  int
}

// getProgress returns how far the cycle has come at some progress of its run, from 0 to 1.
func (c *coolingCycle) getProgress(runProgress float64) float64 {
	return min(1, (runProgress-c.start)/(c.end-c.start))
}

func (c *coolingCycle) getTemperature(progress float64) float64 {
	return c.initialTemperature * math.Pow(c.finalTemperature/c.initialTemperature, progress)
}

// planCycle plans an interval of a run that has runMoves on each thread.
func (s *Search) planCycle(p *annealingPhase, runMoves, start, end float64) coolingCycle {
	params, stopCount, moves := &s.params.Annealing, int(s.instance.StopCount), runMoves*(end-start)
	c := coolingCycle{start: start, end: end, finalTemperature: params.FinalTemperature}
	if !p.buildsPopulation {
		c.finalTemperature = params.SoleFinalTemperature
	}
	lengthFactor := min(1, math.Sqrt(moves*float64(p.sectorCount)/float64(stopCount)/params.FullTemperatureMoves))
	temperature := max(params.MinTemperature, s.calibration.meanDepotCost*params.DepotCostRatio) * lengthFactor
	c.initialTemperature = max(c.finalTemperature, temperature)
	if s.isEjecting {
		c.initialTemperature, c.finalTemperature = s.params.Ejection.Temperature, s.params.Ejection.Temperature
	} else if p.preservesStart {
		c.initialTemperature = min(c.initialTemperature, params.WarmStartTemperature)
	}
	// A temperature lasts long enough to repay loading its sector, and at most a step.
	c.movesPerTemperature = min(max(int(moves/params.MinTemperatureCount), stopCount, 100),
		s.budget.StepMoves, max(10*stopCount, s.params.Schedule.GenerationMoves))
	return c
}

// planFirstCycles divides a run into cycles of growing length. A solution is poor while it is hot, so the result of
// the previous cycle is what a search that is stopped early returns.
func (s *Search) planFirstCycles(p *annealingPhase, runMoves float64) (cycles []coolingCycle) {
	params := &s.params.Annealing
	minMoves := max(params.MinCycleMoves, params.MinCycleMovesPerStop*float64(s.instance.StopCount)/float64(p.sectorCount))
	for end := 1.0; end > 0; end = cycles[0].start {
		start := end / params.CycleRatio
		if start*runMoves < minMoves || s.isEjecting {
			start = 0
		}
		cycles = slices.Insert(cycles, 0, s.planCycle(p, runMoves, start, end))
	}
	return cycles
}
