package kernel_test

import (
	"math"
	"testing"

	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/refine/kernel"
)

func TestEachOperatorAloneImprovesFullRoutes(t *testing.T) {
	const always = math.MaxUint32
	f := newFixture(testkit.GenerateProblem(200, 1))
	annealWith := func(configure func(*kernel.Mix)) int64 {
		a := f.newAnnealer(f.getWholeRegion(), 1)
		assertState := newStateChecker(t, f, a, 0)
		a.Penalty = kernel.NewHardPenalty()
		a.Mix.Operators, a.Mix.MaxCrossSize, a.Mix.EjectingCount = [kernel.OperatorCount]kernel.Probability{}, 0, 0
		configure(&a.Mix)
		a.Anneal(1000, 0)
		assertState()
		if a.Solution.ViolationCount > 0 {
			t.Errorf("%d limits are exceeded under a hard penalty", a.Solution.ViolationCount)
		}
		return a.Solution.CostDelta
	}
	for operator := range kernel.OperatorCount {
		if delta := annealWith(func(m *kernel.Mix) { m.Operators[operator] = always }); delta >= 0 {
			t.Errorf("operator %d changes the cost by %d", operator, delta)
		}
	}
	for removal := range kernel.RemovalCount {
		delta := annealWith(func(m *kernel.Mix) {
			m.Operators[kernel.RuinAndRecreate], m.Removals = always, [kernel.RemovalCount]kernel.Probability{}
			m.Removals[removal] = always
		})
		if delta >= 0 {
			t.Errorf("removal %d changes the cost by %d", removal, delta)
		}
	}
	withoutCross := annealWith(func(m *kernel.Mix) { m.Operators[kernel.ArcExchange] = always })
	withCross := annealWith(func(m *kernel.Mix) { m.Operators[kernel.ArcExchange], m.MaxCrossSize = always, 24 })
	if withCross >= withoutCross {
		t.Errorf("arc exchanges change the cost by %d with CROSS, and by %d without", withCross, withoutCross)
	}
}
