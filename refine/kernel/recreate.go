package kernel

import "github.com/activeroute/activeroute/internal/simt"

// recreate inserts each removed stop at its best position. It returns false as soon as the move
// costs more than threshold.
func (a *Annealer) recreate(threshold int64) bool {
	s := &a.Solution
	a.SortRemoved()
	if s.Instance.Has(Fleet) {
		return a.recreateFleet(threshold)
	}
	for i := range a.RemovedCount {
		link := a.Sorted[i]
		after, cost := a.findAnyInsertion(link, InfiniteCost, true)
		if cost == InfiniteCost {
			return false
		}
		a.noteBridge(cost)
		if maxCost := threshold + a.recoverableCost - a.ComputeMoveCost(); cost <= maxCost {
			s.Insert(link, after)
		} else if a.RemovedCount-i > a.Mix.EjectingCount || !a.insertWithEjection(link, maxCost) {
			return false
		}
	}
	return a.IsAccepted(threshold)
}

// noteBridge makes the cost of an insertion recoverable if it has a forbidden arc, which a later stop may bridge.
func (a *Annealer) noteBridge(cost int64) {
	if cost > a.Params.Insertion.MinBridgeCost {
		a.recoverableCost = min(a.recoverableCost+cost, InfiniteCost/4)
	}
}

// findAnyInsertion is FindBestInsertion, with a soft penalty if the current one tolerates no position
// and mayRetry.
func (a *Annealer) findAnyInsertion(link int32, maxCost int64, mayRetry bool) (int32, int64) {
	maxOverload, maxResourceExcess := a.Penalty.MaxOverload, a.Penalty.MaxResourceExcess
	for isRetry := false; ; isRetry = true {
		after, cost := a.FindBestInsertion(link, maxCost)
		if isRetry {
			a.Penalty.MaxOverload, a.Penalty.MaxResourceExcess = maxOverload, maxResourceExcess
		}
		if isRetry || cost < InfiniteCost || !mayRetry {
			return after, cost
		}
		soft := NewSoftPenalty(a.Penalty.Weight)
		if a.Solution.Instance.Has(Fleet) { // With no spare vehicle, one route would collect every remote stop.
			soft.MaxOverload = max(maxOverload, a.Solution.Instance.Demands[a.Solution.Links[link].Node])
		}
		a.Penalty.MaxOverload, a.Penalty.MaxResourceExcess = soft.MaxOverload, soft.MaxResourceExcess
	}
}

// SortRemoved fills Sorted with the removed links, in one of the orders of the mix.
func (a *Annealer) SortRemoved() {
	in := &a.Solution.Instance
	params := &a.Params.Insertion
	order, salt := a.sampleOrder(), a.Random.Uint32()
	if order == RandomOrder || a.RemovedCount == 0 {
		a.shuffleRemoved()
		return
	}
	depot := in.Vehicles[a.Solution.NewVehicle].Start
	keys, count := a.sortKeys, a.RemovedCount
	pivot := a.Solution.Links[a.Removed[uint64(salt)*uint64(count)>>32]].Node
	for i := range simt.Lanes(count) {
		node := a.Solution.Links[a.Removed[i]].Node
		var key int64
		if in.Has(Windows) && order == WindowOrder {
			key = in.computeWindowKey(node, salt)
		} else if order == PivotOrder {
			key = in.GetCost(pivot, node)
		} else if order >= NearestOrder {
			key = in.GetOutboundCost(depot, node)
		} else if order == FarthestOrder {
			key = -in.GetOutboundCost(depot, node)
		} else {
			noise := int64(hashBits(salt+uint32(i)*goldenRatio)/FixedOne) * int64(params.DemandNoise) / FixedOne
			key = -in.ExcessScale.Apply(in.Demands[node]) * (FixedOne + noise)
		}
		keys[i] = key<<6 | int64(i)
	}
	// A sort by rank has no dependency between lanes, and on a CPU no branch to mispredict.
	keys = keys[:count]
	for i := range simt.Lanes(count) {
		key, rank := keys[i], uint64(0)
		for j := range len(keys) {
			rank += uint64(keys[j]-key) >> 63
		}
		a.Sorted[rank] = a.Removed[i]
	}
}

// shuffleRemoved is the inside-out Fisher-Yates shuffle.
func (a *Annealer) shuffleRemoved() {
	for i := range a.RemovedCount {
		j := a.Random.IntN(i + 1)
		a.Sorted[i] = a.Sorted[j]
		a.Sorted[j] = a.Removed[i]
	}
}

// computeWindowKey orders stops by the width of their windows, by their opening, or latest close first.
func (in *Instance) computeWindowKey(stop int32, salt uint32) int64 {
	hull := in.GetHull(stop)
	key := -hull.Close
	if salt&1 == 0 {
		key = hull.Close - hull.Open
	} else if salt&2 == 0 {
		key = hull.Open
	}
	return key >> 8 // SortRemoved needs the low bits, and a difference of keys must not overflow.
}
