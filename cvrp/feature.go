package cvrp

import "slices"

// A Feature is a part of a problem that not every method supports. Its value names it in messages.
type Feature string

// The features. Skills, locks and several depots need FeatureFleet.
const (
	FeatureWindows   Feature = "time windows"
	FeatureBackhauls Feature = "backhauls"
	FeaturePickups   Feature = "pickups"
	FeaturePrizes    Feature = "prizes"
	FeatureSkills    Feature = "skills"
	FeatureLocks     Feature = "locks to a vehicle"
	FeatureDepots    Feature = "several depots"
	FeatureFleet     Feature = "a fleet"
)

// Features returns the features that the problem uses.
func (p *Problem) Features() (features []Feature) {
	add := func(feature Feature, isUsed bool) {
		if isUsed {
			features = append(features, feature)
		}
	}
	add(FeatureWindows, p.windows != nil)
	add(FeatureBackhauls, p.HasBackhauls())
	add(FeaturePickups, p.HasPickups())
	add(FeaturePrizes, p.HasPrizes())
	add(FeatureSkills, len(p.skillIDs) > 0)
	add(FeatureLocks, slices.ContainsFunc(p.requirements, func(r requirement) bool { return r.lock.end > 0 }))
	add(FeatureDepots, p.nodeCount > p.stopCount+1)
	add(FeatureFleet, p.HasFleet())
	return features
}

// HasPickups reports whether some stop has a pickup.
func (p *Problem) HasPickups() bool { return p.hasPickups }

// Pickup returns a node's pickup, which is zeros if it has none. The caller must not modify it.
func (p *Problem) Pickup(node int) Load {
	if !p.hasPickups {
		node = 0
	}
	return p.pickups.getRow(node, len(p.capacity))
}

// HasBackhauls reports whether pickups must follow deliveries. The arcs that would break that are forbidden.
func (p *Problem) HasBackhauls() bool { return p.spec.Backhauls }

// breaksBackhaulOrder reports whether an arc, whose ends may be NoDepot, is forbidden by Spec.Backhauls.
// A stop with no amount at all counts as a delivery.
func (p *Problem) breaksBackhaulOrder(from, to int) bool {
	switch {
	case !p.spec.Backhauls || !p.isStop(to):
		return false
	case p.Pickup(to).isZero():
		return p.isStop(from) && !p.Pickup(from).isZero()
	default:
		return !p.isStop(from)
	}
}

// HasPrizes reports whether some stop is optional.
func (p *Problem) HasPrizes() bool { return p.hasPrizes }

// Prize returns the cost of leaving a stop out, or 0 if it is required.
func (p *Problem) Prize(node int) float64 {
	if !p.hasPrizes {
		return 0
	}
	return p.spec.Prizes[node]
}
