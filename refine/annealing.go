package refine

import (
	"math"

	"github.com/activeroute/activeroute/refine/internal/instance"
	"github.com/activeroute/activeroute/refine/kernel"
)

// An annealingPhase builds the first population: rounds of runs, each annealed from the same start.
// With a population of one, it is most or all of the search.
type annealingPhase struct {
	start, fallback                  *individual    // fallback is feasible
	runs                             []annealingRun // of the current round
	sectorCount                      int            // the threads that share a run
	round, roundCount                int
	share                            float64 // of the stage's budget
	buildsPopulation, preservesStart bool

	firstCycles []coolingCycle // of round 0
	laterCycle  coolingCycle
}

type annealingRun struct {
	current *individual // which may be infeasible
	best    *individual // the last feasible solution, and near the end the best
}

func (p *annealingPhase) isFinished() bool { return p.round == p.roundCount }

func (p *annealingPhase) restartRuns(start *individual) {
	p.start = start
	for i := range p.runs {
		p.runs[i] = annealingRun{current: start, best: start}
		if !start.isFeasible {
			p.runs[i].best = p.fallback
		}
	}
}

// getRoundProgress returns how far the current round has come, from 0 to 1.
func (p *annealingPhase) getRoundProgress(progress float64) float64 {
	return min(1, max(0, progress/p.share*float64(p.roundCount)-float64(p.round)))
}

// findCycle returns the current cycle, and how far it has come.
func (p *annealingPhase) findCycle(progress float64) (*coolingCycle, float64) {
	cycle, roundProgress := &p.laterCycle, p.getRoundProgress(progress)
	for i := range p.firstCycles {
		if p.round == 0 && p.firstCycles[i].start <= roundProgress {
			cycle = &p.firstCycles[i]
		}
	}
	return cycle, cycle.getProgress(roundProgress)
}

// selectPopulationSize returns the number of individuals for a budget of moves on each thread.
func (s *Search) selectPopulationSize(threadMoves float64) int {
	params, stopCount := &s.params.Annealing, float64(s.instance.StopCount)
	moves, maxSize := threadMoves*float64(s.settings.Threads), params.MaxPopulation
	if s.gpu.isReady() {
		moves += threadMoves / float64(s.budget.StepMoves) * float64(s.gpu.countBatchMoves()) * s.params.GPU.MoveValue
		maxSize = s.params.GPU.MaxPopulation
	}
	sizeFactor := math.Pow(min(1, params.PopulationStops/stopCount), 1.5)
	size := int(min(math.Sqrt(moves/stopCount/params.PopulationMoves*sizeFactor), float64(maxSize)))
	if size < params.MinPopulation || s.hasUnassigned() || s.isEjecting {
		return 1
	}
	return size
}

// planAnnealing spreads the annealing of a start over a budget of moves on each thread.
func (s *Search) planAnnealing(start *individual, threadMoves float64) annealingPhase {
	params, threadCount, stopCount := &s.params.Annealing, s.countTaskThreads(), int(s.instance.StopCount)
	preservesStart := s.isWarmStart && threadMoves*float64(threadCount)/float64(stopCount) < params.WarmStartMoves
	size := 1
	if !preservesStart {
		size = s.selectPopulationSize(threadMoves)
	}
	maxSectorCount := max(1, min(stopCount/params.MinSectorStops, len(start.Routes)/params.MinSectorRoutes))
	runCount := min(threadCount, max(size, (threadCount+maxSectorCount-1)/maxSectorCount))
	p := annealingPhase{
		runs: make([]annealingRun, runCount), sectorCount: min(threadCount/runCount, maxSectorCount),
		roundCount: (size + runCount - 1) / runCount, buildsPopulation: size > 1, share: s.selectAnnealingShare(size > 1),
		preservesStart: preservesStart, fallback: s.incumbent,
	}
	runMoves := threadMoves * p.share / float64(p.roundCount)
	p.firstCycles, p.laterCycle = s.planFirstCycles(&p, runMoves), s.planCycle(&p, runMoves, 0, 1)
	p.restartRuns(start)
	return p
}

func (s *Search) selectAnnealingShare(buildsPopulation bool) float64 {
	switch {
	case buildsPopulation:
		return s.params.Annealing.Share
	case s.gpu.isReady() && !s.hasUnassigned(): // Only a run swaps unassigned stops.
		return s.params.GPU.SoleAnnealingShare
	default:
		return 1
	}
}

// sampleSectorTasks returns a task for each sector of each run, at the current temperature.
func (s *Search) sampleSectorTasks() batch {
	p, params := &s.annealing, &s.params.Annealing
	cycle, progress := p.findCycle(s.budget.Progress())
	violationRatio := params.ViolationRatio * max(0, 1-progress/params.FeasibleProgress)
	if p.preservesStart && !s.isEjecting {
		violationRatio = 0
	}
	var tasks []task
	for runIndex, run := range p.runs {
		spareCount := s.instance.Problem.MaxRouteCount() - len(run.current.Routes)
		for index, t := range decomposeBySector(s.instance, run.current, p.sectorCount, s.random.Float64()) {
			t.Kind, t.Seed, t.config = kernel.SectorTask, s.random.Uint32(), s.configs.get(len(tasks))
			t.Mix, t.MoveCount = t.config.mix, int32(float64(cycle.movesPerTemperature)/t.config.moveTime)
			t.Temperature, t.MaxCostDelta = s.calibration.ToCost(cycle.getTemperature(progress)), kernel.InfiniteCost
			t.AllowedViolations = int32(violationRatio * float64(t.countRoutes()+1))
			t.HasHardPenalty = (p.round*len(p.runs)+runIndex)%params.HardRunInterval == 1 ||
				p.round == 0 && cycle.start == 0 && progress < params.HardProgress
			t.ShareIndex, t.ShareCount = int32(index), int32(p.sectorCount)
			s.calibration.limitRoutes(&t, (spareCount+index)/p.sectorCount)
			if index == 0 {
				t.unassigned = s.instance.FindUnassigned(run.current.Solution)
			}
			tasks = append(tasks, t)
		}
	}
	return batch{tasks: tasks, workerCount: len(tasks), requiredCount: len(tasks), outputCount: 2}
}

// mergeSectors advances each run by its sectors' results.
func (s *Search) mergeSectors(results []result) {
	p, maxRouteCount := &s.annealing, s.instance.Problem.MaxRouteCount()
	_, progress := p.findCycle(s.budget.Progress())
	isNearEnd := progress >= s.params.Annealing.FeasibleProgress
	stuckWeight := s.calibration.toWeight(s.params.Annealing.StuckWeightRatio * s.params.Penalty.InitialWeight)
	for runIndex := range p.runs {
		run, sectors := &p.runs[runIndex], results[runIndex*p.sectorCount:][:p.sectorCount]
		parent, isFeasible := run.current, true
		var finals, bests []*change
		for _, sector := range sectors {
			if sector.final != nil {
				finals = append(finals, sector.final)
			}
			if sector.best != nil {
				bests = append(bests, sector.best)
			}
			isFeasible = isFeasible && sector.final != nil && sector.ViolationCount == 0
		}
		current, appliedCount := mergeChanges(s.instance, parent, finals)
		run.current = newIndividual(s.instance, current, isFeasible && appliedCount == len(finals))
		if len(bests) < len(sectors) {
			if sectors[0].PenaltyWeight > stuckWeight && (len(current.Routes) == maxRouteCount || s.instance.HasFleet()) {
				run.current = run.best
			}
			continue
		}
		solution, appliedCount := mergeChanges(s.instance, parent, bests)
		if appliedCount < len(bests) {
			continue
		}
		best := newIndividual(s.instance, solution, true)
		s.offerIfCheaper(best, &s.stats.CPU)
		if !isNearEnd || best.Cost < run.best.Cost { // The start may be cheap, but every run has it.
			run.best = best
		}
	}
}

// updateAnnealing ends the current round if its budget is spent.
func (s *Search) updateAnnealing() {
	p := &s.annealing
	if p.isFinished() || p.share == 1 || p.getRoundProgress(s.budget.Progress()) < 1 {
		return
	}
	if p.buildsPopulation {
		for _, run := range p.runs {
			s.addInitialIndividual(run.best.Solution)
		}
	}
	p.round++
	p.restartRuns(p.start)
}

func (s *Search) addInitialIndividual(solution *instance.Solution) {
	s.population.addInitial(s.instance, newIndividual(s.instance, solution, true))
}
