package refine

import (
	"testing"

	"github.com/activeroute/activeroute/internal/testkit"
)

func TestLongRunStoppedEarlyMatchesAShortRun(t *testing.T) {
	const stepCount, stepMoves = 10, 4000
	problem := testkit.GenerateProblem(maxPopulationStops+1, 1)
	solve := func(budgetSteps int, cycleRatio float64) float64 {
		search := newShortSearch(problem, Settings{Steps: budgetSteps, Threads: 1}, stepMoves)
		search.params.Annealing.MinCycleMoves, search.params.Annealing.CycleRatio = 0, cycleRatio
		for range stepCount {
			search.Step(t.Context(), nil)
		}
		return problem.Cost(search.Plan())
	}
	ratio := defaultParams.Annealing.CycleRatio
	short, stopped, oneCycle := solve(stepCount, ratio), solve(5*stepCount, ratio), solve(5*stepCount, 1000)
	if stopped-short > (oneCycle-short)/3 {
		t.Errorf("a run stopped at a fifth costs %g, and %g with one cycle; a short run costs %g", stopped, oneCycle, short)
	}
}
