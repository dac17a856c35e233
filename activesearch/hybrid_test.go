package activesearch

import (
	"slices"
	"testing"

	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/model"
	"github.com/activeroute/activeroute/torch"
)

func TestHybridSamplesAndLearnsInEveryIteration(t *testing.T) {
	problem := testkit.GenerateProblem(80, 1)
	history, result := solveWithHistory(t, problem, Settings{Iterations: 8, Batch: 5})
	if len(history) != 9 || result.Run.Method != Hybrid || result.WeightChange == 0 ||
		result.PolicyShare.Time <= 0 || result.PolicyShare.Time >= 1 {
		t.Fatalf("got %d progress reports and the result %+v", len(history), result)
	}
	for i, progress := range history {
		if progress.Iteration != i || progress.Samples != 5*i || (progress.Batch.Entropy > 0) != (i > 0) ||
			problem.Check(progress.Plan) != nil {
			t.Errorf("progress report %d is %+v", i, progress)
		}
		if i > 0 && progress.Cost > history[i-1].Cost {
			t.Errorf("the cost increased at iteration %d", i)
		}
	}
	_, repeated := solveWithHistory(t, problem, Settings{Iterations: 8, Batch: 5})
	if !slices.Equal(repeated.Plan.Tour(), result.Plan.Tour()) || repeated.Batch != result.Batch {
		t.Error("the same seed gave a different result")
	}
	_, frozen := solveWithHistory(t, problem, Settings{Iterations: 8, LearningRate: new(0.0)})
	if frozen.WeightChange != 0 {
		t.Errorf("WeightChange is %g with a learning rate of 0", frozen.WeightChange)
	}
}

func TestEveryMethodAcceptsProblemWithNoStops(t *testing.T) {
	for _, method := range Methods {
		_, result := solveWithHistory(t, testkit.GenerateProblem(0, 1), Settings{Method: method})
		if result.Reason != NothingToDo || len(result.Plan) != 0 {
			t.Errorf("%s: %+v", method, result)
		}
	}
}

func TestSampledWarmStartImprovesOnGreedy(t *testing.T) {
	problem := testkit.GenerateProblem(40, 1)
	s := newSearch(problem, Settings{Model: model.Builtin(), Iterations: 1}.withDefaults().withProblemDefaults(problem))
	var greedy, sampled warmStart
	err := torch.Run(torch.CPU, func(session *torch.Session) {
		greedy, sampled = s.decodeWarmStart(session, false), s.decodeWarmStart(session, true)
	})
	if err != nil || greedy.batchSize != 1 || sampled.batchSize != initialWarmStartBatch ||
		problem.Cost(sampled.plan) >= problem.Cost(greedy.plan) {
		t.Errorf("greedy %v, sampled %v, error %v", greedy, sampled, err)
	}
}
