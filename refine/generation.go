package refine

import (
	"context"
	"slices"
)

// runGeneration is the search's loop: sample tasks, run them, merge their results and update the schedule.
// The CPU threads run one batch. A GPU's batches are longer, so one is merged whenever it has finished.
func (s *Search) runGeneration(ctx context.Context) {
	s.startGPUBatch()
	if s.annealing.isFinished() {
		s.mergeOffspring(s.runOnCPU(ctx, s.sampleImprovementTasks()), &s.stats.CPU)
	} else {
		s.mergeSectors(s.runOnCPU(ctx, s.sampleSectorTasks()))
	}
	s.pollGPU()
	s.updateAnnealing()
}

func (s *Search) runOnCPU(ctx context.Context, work batch) []result {
	results, _ := s.cpu.run(ctx, work) // Only a device can fail.
	s.stats.CPU.countMoves(results)
	var moves float64
	for i := range results {
		moves += float64(results[i].Work) * work.tasks[i].config.moveTime
		s.recordOutcome(&work.tasks[i], &results[i])
		s.configs.count += int(min(1, results[i].Work))
	}
	s.budget.Moves += max(1, int(moves)/work.workerCount)
	return results
}

func (d *DeviceStats) countMoves(results []result) {
	for i := range results {
		d.Moves += int64(results[i].MoveCount)
	}
}

// newSampler returns a sampler of the population, or of the incumbent if there is none.
func (s *Search) newSampler() *sampler {
	parents := slices.Clone(s.population.individuals)
	if len(parents) == 0 {
		parents = []*individual{s.incumbent}
	}
	return &sampler{
		Calibration: s.calibration, random: s.random, parents: parents, configs: s.configs,
		usesCrossover: len(parents) >= s.params.Annealing.MinPopulation,
		rankExponent:  1,
	}
}

// minTaskWork sizes a batch. Workers skip the tasks that they have no budget for.
const minTaskWork = 200

// sampleImprovementTasks returns a generation for the CPU threads.
func (s *Search) sampleImprovementTasks() batch {
	moves, threadCount := s.params.Schedule.GenerationMoves, s.countTaskThreads()
	work := batch{workerCount: threadCount, workBudget: moves}
	if threadCount > 1 {
		work.maxOverrun = s.params.Schedule.MaxOverrun
	}
	sampler := s.newSampler()
	for range threadCount * moves / minTaskWork {
		work.tasks = append(work.tasks, sampler.sampleTask())
	}
	work.outputCount = (len(work.tasks) + threadCount - 1) / threadCount
	return work
}

// mergeOffspring gives each parent every improvement whose routes no better one has changed.
// An offspring with no improvement may still enter the population, for its diversity.
func (s *Search) mergeOffspring(results []result, stats *DeviceStats) {
	var parents []*individual
	improvements := map[*individual][]*change{}
	for _, r := range results {
		if len(r.improvements) == 0 {
			continue
		}
		parent := r.parent.findLatest()
		if improvements[parent] == nil {
			parents = append(parents, parent)
		}
		improvements[parent] = append(improvements[parent], r.improvements...)
	}
	for _, parent := range parents {
		s.addOffspring(parent, improvements[parent], stats)
	}
	for _, r := range results {
		if r.best != nil && len(r.best.added) > 0 && len(r.improvements) == 0 {
			s.addOffspring(r.parent, []*change{r.best}, stats)
		}
	}
}

func (s *Search) addOffspring(parent *individual, changes []*change, stats *DeviceStats) {
	solution, appliedCount := mergeChanges(s.instance, parent, changes)
	if appliedCount == 0 {
		return
	}
	offspring := newIndividual(s.instance, solution, true)
	s.offerIfCheaper(offspring, stats)
	replaced := parent
	if parent.adjacentStops != nil && len(s.population.individuals) > 0 {
		replaced = s.population.addAndSelectSurvivors(s.instance, offspring, s.budget.Progress())
	}
	if replaced == parent {
		parent.successor = offspring
	}
}
