package kernel

import "github.com/activeroute/activeroute/internal/simt"

// None is an absent index.
const None = -1

// Features selects the code that a batch needs. A GPU runs a kernel that is compiled without the rest.
type Features uint32

// The features.
const (
	CostTable     Features = 1 << iota // otherwise costs between stops are computed from Metric
	Resources                          // Instance.Resources is not empty
	HashedRegions                      // a task may have HashBits
	Unassigned                         // a task may have unassigned stops
	SplitVisits                        // a stop may have several links: see Annealer.NextVisits
	// Fleet gives each route a Summary, and each vehicle its own costs and count. The features after it need it.
	Fleet
	Windows   // each link has a Schedule
	Durations // a route's duration has a limit or a cost; it needs Windows
	Pickups   // each link has a Peak in each dimension
	Prizes    // some stops are optional
)

// An Instance is a problem in integers. Nodes 0 to StopCount-1 are the stops, and the others are depots.
//
// An allowed arc's cost is even, and a forbidden arc's is odd. An arc between depots has no cost and uses no
// resource, so an empty route is free.
type Instance struct {
	Features             Features
	StopCount, NodeCount int32
	NeighborCount        int32 // of each stop
	ResourceCount        int32

	Demands    []int64    // [node], in the first dimension of the capacity
	Priorities []int32    // [node]; only equality matters
	Neighbors  []Neighbor // [stop, NeighborCount], nearest first
	// NeighborShift converts Neighbor.Cost to a cost.
	NeighborShift uint32

	Vehicles  []Vehicle
	Resources []Resource
	Limits    []int64 // [vehicle, resource]
	Amounts   []int64 // see Resource.Offset
	// ExcessScale converts a load above the capacity to excess units, of which a typical stop has TypicalExcess.
	ExcessScale Scale
	DemandScale Scale // the inverse of ExcessScale

	// Costs is [from, to] with a CostTable, and may be followed by its transpose. The costs into node j
	// start at ColumnOffset + j*ColumnStep, and are ColumnStride apart.
	Costs                                  []int64
	ColumnOffset, ColumnStep, ColumnStride int32
	DepotCosts                             []int64 // see getDepotArcIndex
	ForbiddenCost                          int64   // of an arc from a stop to a pinned stop
	Metric                                 Metric
	CostScale                              Scale // from a length of Metric

	// With a Fleet.
	Eligibility     []uint32 // rows of one bit for each vehicle
	EligibilityRows []int32  // [stop], an index into Eligibility
	NewRouteCosts   []NewRouteCost
	Prizes          []int64 // [node]; 0 if it is required

	// With Windows. Travel times are the resource after the first ResourceCount, whose Offset is TimeOffset.
	Windows                 []Window       // [stop, WindowCount], in order; a stop with fewer repeats its last
	NeighborTimes           []NeighborTime // like Neighbors
	WindowCount, TimeOffset int32
	MinTimeExcess           int64 // of a route that is late at all
	TimeUnit                int64 // the time of one unit of excess
	TimeScale               Scale // see ExcessScale

	// With Pickups; otherwise DimensionCount is 0.
	DimensionCount int32
	Cargo          []Cargo // [node, dimension]
	Capacities     []int64 // [vehicle, dimension]
	CargoScales    []Scale // [dimension], see ExcessScale
}

// A NewRouteCost bounds what a stop's insertion considers. No route with only that stop costs less than Least,
// and a position that costs more than Far makes it search beyond the stop's neighbors.
type NewRouteCost struct {
	Least, Far int64
	Depot      int64 // of the cheapest arc between the stop and a depot
}

// A Neighbor is a stop near another, with a lower bound on the cost between them in either direction.
type Neighbor struct {
	Stop, Cost int32
}

// A Scale multiplies by a positive real number and rounds up. Max × Multiplier must be at most 2⁶².
type Scale struct {
	Max, Multiplier int64 // a value above Max counts as Max
	Shift           uint32
}

// Apply scales a value that is not negative.
func (s Scale) Apply(value int64) int64 {
	return -(-min(value, s.Max) * s.Multiplier >> (s.Shift & 63))
}

// Has reports whether the instance has any of some features.
//
//simt:feature
func (in *Instance) Has(feature Features) bool { return in.Features&feature != 0 }

// specialize makes the features, and the counts of absent ones, constants on a GPU.
func (in *Instance) specialize() {
	in.Features = Features(simt.Specialize(uint32(in.Features)))
	if !in.Has(Resources) {
		in.ResourceCount = 0
	}
	if !in.Has(Pickups) {
		in.DimensionCount = 0
	}
}

// GetCost returns the cost of the arc between two nodes.
func (in *Instance) GetCost(from, to int32) int64 {
	if in.Features&CostTable != 0 {
		return in.Costs[from*in.NodeCount+to]
	}
	return in.computeCost(from, to)
}

func (in *Instance) computeCost(from, to int32) int64 {
	if max(from, to) >= in.StopCount {
		return in.DepotCosts[in.getDepotArcIndex(from, to)]
	}
	if in.Metric.Points[to].IsPinned {
		return in.ForbiddenCost
	}
	return in.CostScale.Apply(in.Metric.estimateLength(from, to)) &^ 1
}

// getDepotArcIndex indexes an array [depot, 2, node] that has the arcs from each depot, then those to it.
func (in *Instance) getDepotArcIndex(from, to int32) int32 {
	if from >= in.StopCount {
		return 2*(from-in.StopCount)*in.NodeCount + to
	}
	return (2*(to-in.StopCount)+1)*in.NodeCount + from
}

// GetOutboundCost returns the cost from a depot to a node.
func (in *Instance) GetOutboundCost(depot, node int32) int64 {
	return in.DepotCosts[2*(depot-in.StopCount)*in.NodeCount+node]
}

// GetInboundCost returns the cost from a node to a depot.
func (in *Instance) GetInboundCost(node, depot int32) int64 {
	return in.DepotCosts[(2*(depot-in.StopCount)+1)*in.NodeCount+node]
}

// GetNeighbors returns the stops nearest to stop.
func (in *Instance) GetNeighbors(stop int32) []Neighbor {
	return in.Neighbors[stop*in.NeighborCount : (stop+1)*in.NeighborCount]
}

// GetNeighborCost returns a lower bound on the cost to and from a neighbor.
func (in *Instance) GetNeighborCost(neighbor Neighbor) int64 {
	return int64(neighbor.Cost) << (in.NeighborShift & 63)
}
