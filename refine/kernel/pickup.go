package kernel

// A Cargo is a node's amounts in one dimension of the capacity.
type Cargo struct {
	Delivery, Pickup int64
}

// A Peak is the highest load of a route in one dimension: up to the arc that leaves a link, and from that arc on.
// A new stop on that arc adds its delivery to the first, and its pickup to the second.
type Peak struct {
	Before, After int64
}

// maxPeak is where a load saturates: far above any capacity, and low enough to add an amount to.
const maxPeak = 1 << 62

// updatePeaks recomputes a route's peaks in one dimension, and returns their excess.
func (s *Solution) updatePeaks(route, vehicle, dimension int32) int64 {
	in := &s.Instance
	links, peaks, count := s.Links, s.fleet.current.peaks, in.DimensionCount
	start, load := s.GetStartLink(route), int64(0)
	for link := links[start].Next; s.IsStop(link); link = links[link].Next {
		load = min(load+in.Cargo[links[link].Node*count+dimension].Delivery, maxPeak)
	}
	peak := int64(0)
	for link := start; link != start+1; link = links[link].Next {
		cargo := in.Cargo[links[link].Node*count+dimension]
		load = min(load-cargo.Delivery+cargo.Pickup, maxPeak)
		peak = max(peak, load)
		peaks[link*count+dimension] = Peak{Before: peak, After: load}
		if dimension == 0 {
			s.undo.logLink(link)
		}
	}
	load = 0
	for link := links[start+1].Prev; link != None; link = links[link].Prev {
		load = max(load, peaks[link*count+dimension].After)
		peaks[link*count+dimension].After = load
	}
	return in.computePeakExcess(vehicle, dimension, peak)
}

func (in *Instance) computePeakExcess(vehicle, dimension int32, peak int64) int64 {
	return in.CargoScales[dimension].Apply(max(0, peak-in.Capacities[vehicle*in.DimensionCount+dimension]))
}

// computeDetourPeakExcess returns the peak loads' excess with a stop after a link, or alone if that is NewRoute.
func (s *Solution) computeDetourPeakExcess(vehicle, after, stop int32) int64 {
	in := &s.Instance
	var excess int64
	for dimension := range in.DimensionCount {
		cargo, peak := in.Cargo[stop*in.DimensionCount+dimension], Peak{}
		if after != NewRoute {
			peak = s.fleet.current.peaks[after*in.DimensionCount+dimension]
		}
		excess += in.computePeakExcess(vehicle, dimension, max(peak.Before+cargo.Delivery, peak.After+cargo.Pickup))
	}
	return excess
}
