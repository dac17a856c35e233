package refine

import (
	"math"

	"github.com/activeroute/activeroute/refine/internal/instance"
	"github.com/activeroute/activeroute/refine/kernel"
)

// A Calibration is Params in the integer units of one instance.
type Calibration struct {
	*Params
	Instance    *instance.Instance
	Kernel      kernel.Params
	MeanArcCost int64
	MeanDemand  float64

	meanRouteSize, meanDepotCost float64 // the second is in arcs
	demandVariation              float64 // the mean absolute deviation over the mean
}

// Calibrate takes the units from a solution of a quantised instance.
func Calibrate(params *Params, in *instance.Instance, solution *instance.Solution) *Calibration {
	c := &Calibration{
		Params: params, Instance: in, MeanArcCost: in.ComputeMeanArcCost(solution), MeanDemand: in.ComputeMeanDemand(),
	}
	c.meanRouteSize = float64(max(1, solution.CountStops())) / float64(max(1, len(solution.Routes)))
	c.measureStops()
	c.Kernel = kernel.Params{
		Ruin: c.convertRuin(), Insertion: c.convertInsertion(), Penalty: c.convertPenalty(),
		Spacing: c.convertSpacing(), Fleet: c.convertFleet(), Exchange: c.convertExchange(), Mix: c.convertMix(&params.Mix),
		MaxCrossoverMoves:    params.Crossover.MaxMoves,
		CenterDraws:          params.Crossover.CenterDraws,
		AcceptedCrossoverGap: c.ToCost(params.Crossover.AcceptedGap),
	}
	return c
}

// measureStops sets meanDepotCost, which is from the nearest depot and without the vehicle's own, and demandVariation.
func (c *Calibration) measureStops() {
	const maxArcs = 1000 // An impassable arc is not typical.
	in := c.Instance
	for stop := range in.StopCount {
		c.meanDepotCost += max(0, min(c.ToArcs(in.GetDepotCost(stop)), maxArcs)) / float64(in.StopCount)
		c.demandVariation += math.Abs(float64(in.Kernel.Demands[stop])/max(1, c.MeanDemand)-1) / float64(in.StopCount)
	}
}

// IsCalibrated reports whether a calibration for a plan of one cost still suits a plan of another.
func (p *Params) IsCalibrated(calibratedCost, cost float64) bool {
	return max(calibratedCost, cost) <= p.Schedule.MaxCostRatio*min(calibratedCost, cost)
}

// ToCost converts arcs to an integer cost.
func (c *Calibration) ToCost(arcs float64) int64 { return int64(arcs * float64(c.MeanArcCost)) }

// ToArcs converts an integer cost to arcs.
func (c *Calibration) ToArcs(cost int64) float64 { return float64(cost) / float64(c.MeanArcCost) }

// toWeight converts arcs for each typical stop to a kernel.Penalty's weight.
func (c *Calibration) toWeight(arcs float64) int64 {
	return max(1, c.ToCost(arcs)/kernel.TypicalExcess)
}

// newPenalty returns a worker's first penalty.
func (c *Calibration) newPenalty() kernel.Penalty {
	if c.Penalty.IsHard {
		return kernel.NewHardPenalty()
	}
	return kernel.Penalty{Weight: c.toWeight(c.Penalty.InitialWeight), IsAdaptive: true}
}

func toFixed(value float64) int32 { return int32(value * kernel.FixedOne) }

func toProbability(value float64) kernel.Probability {
	return kernel.Probability(value * math.MaxUint32)
}

// accumulateWeights fills probabilities with the cumulative shares of weights.
func accumulateWeights(probabilities []kernel.Probability, weights []float64) {
	for i := range weights {
		probabilities[i] = toProbability(sumWeights(weights[:i+1]) / sumWeights(weights))
	}
}

func (c *Calibration) convertMix(mix *Mix) kernel.Mix {
	maxLength := min(mix.MaxStringLength, c.meanRouteSize)
	converted := kernel.Mix{
		StringCountRange: toFixed(max(1, 4*mix.MeanRemoved/(1+maxLength)-1)),
		MaxStringLength:  toFixed(maxLength),
		MeanRemoved:      int32(mix.MeanRemoved),
		MaxCrossSize:     mix.MaxCrossSize,
		EjectingCount:    mix.EjectingCount,
	}
	for operator, probability := range mix.Operators {
		converted.Operators[operator] = toProbability(probability)
	}
	accumulateWeights(converted.Removals[:], mix.Removals[:])
	accumulateWeights(converted.Orders[:], mix.Orders[:])
	return converted
}

func (c *Calibration) convertExchange() kernel.ExchangeParams {
	neighborCount := c.Instance.Kernel.NeighborCount
	return kernel.ExchangeParams{
		NeighborCount:         min(c.Exchange.NeighborCount, neighborCount),
		SwapNeighborCount:     min(c.Exchange.SwapNeighborCount, neighborCount),
		EjectionNeighborCount: min(c.Exchange.EjectionNeighborCount, neighborCount),
		MaxSize:               c.Exchange.MaxSize,
		MaxScannedStops:       c.Exchange.MaxScannedStops,
		MaxSwapPenalty:        c.ToCost(c.Exchange.MaxSwapPenalty),
	}
}

func (c *Calibration) convertSpacing() kernel.SpacingParams {
	const maxRatio = 5 // to the mean
	in, share := &c.Instance.Kernel, c.Annealing.SpacingShare
	rank, mean := c.Annealing.SpacingRank, 1.0
	if rank >= in.NeighborCount {
		return kernel.SpacingParams{}
	}
	for stop := range in.StopCount {
		mean += float64(in.GetNeighbors(stop)[rank].Cost) / float64(in.StopCount)
	}
	return kernel.SpacingParams{
		Base: int64(toFixed(1 - share)), Weight: int64(share * kernel.FixedOne / mean * (1 << 32)),
		Max: int64(maxRatio * mean), Rank: rank,
	}
}

func (c *Calibration) convertRuin() kernel.RuinParams {
	return kernel.RuinParams{
		MaxPreservedCount:      c.Ruin.MaxPreservedCount,
		LongRouteSize:          c.Ruin.LongRouteSize,
		SplitStringProbability: toProbability(c.Ruin.SplitStringProbability),
		SecondSeedProbability:  toProbability(c.Ruin.SecondSeedProbability),
		RepeatRouteProbability: toProbability(c.Ruin.RepeatRouteProbability),
		RepeatStopProbability:  toProbability(c.Split.RepeatStopProbability),
		MaxSampledVisits:       int32(c.Split.MaxVisits),
		SwapProbability:        toProbability(c.Ruin.SwapProbability),
	}
}

func (c *Calibration) convertInsertion() kernel.InsertionParams {
	params := kernel.InsertionParams{
		NeighborCount:    min(c.Insertion.NeighborCount, c.Instance.Kernel.NeighborCount),
		MaxScannedRoutes: c.Insertion.MaxScannedRoutes,
		FarRatio:         toFixed(c.Params.Instance.FarRatio),
		BlinkProbability: toProbability(c.Insertion.BlinkProbability),
		MinBridgeCost:    kernel.InfiniteCost,
		DemandNoise:      toFixed(c.Insertion.DemandNoise),
	}
	if c.Instance.Problem.HasForbiddenArcs() && !c.Instance.Problem.HasBackhauls() {
		params.MinBridgeCost = c.Instance.Kernel.ForbiddenCost / 4
	}
	return params
}

func (c *Calibration) convertPenalty() kernel.PenaltyParams {
	return kernel.PenaltyParams{
		WindowMoves:         c.Penalty.WindowMoves,
		TargetFeasibleMoves: c.Penalty.TargetFeasibleMoves,
		WeightStep:          int64(toFixed(c.Penalty.WeightStep)),
		MinWeight:           c.toWeight(c.Penalty.MinWeight),
		MaxInsertionPenalty: c.ToCost(c.Penalty.MaxInsertionPenalty),
		MaxOverload:         int64(c.Penalty.MaxOverloadRatio * float64(c.Instance.Problem.Capacity()[0])),
	}
}

func (c *Calibration) convertFleet() kernel.FleetParams {
	return kernel.FleetParams{
		MaxScannedStops:     c.Fleet.MaxScannedStops,
		MaxAddedStops:       c.Fleet.MaxAddedStops,
		MaxWarp:             int64(c.Fleet.MaxWarp * c.Instance.TypicalTime),
		MaxExchangeWarp:     int64(c.Fleet.MaxExchangeWarp * c.Instance.TypicalTime),
		VehicleProbability:  toProbability(c.Fleet.VehicleProbability),
		OpenProbability:     toProbability(c.Fleet.OpenProbability),
		WaiverProbability:   toProbability(c.Fleet.WaiverProbability),
		TailSwapProbability: toProbability(c.Fleet.TailSwapProbability),
		BalanceProbability:  toProbability(c.Fleet.BalanceProbability),
		AddProbability:      toProbability(c.Fleet.AddProbability),
		ForceProbability:    toProbability(c.Fleet.ForceProbability),
	}
}
