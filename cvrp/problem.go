// Package cvrp defines the capacitated vehicle routing problem: problem
// validation, plan feasibility and the objective function.
//
// Node 0 is a depot, and so is each start and end of a vehicle of the Fleet. The other nodes are the stops.
package cvrp

import (
	"cmp"
	"math"
	"slices"
	"strconv"
)

// Limits on a problem's size, set well above practical sizes.
const (
	MaxStops       = 100_000
	MaxMatrixStops = 5_000
	MaxDimensions  = 16
	MaxTextBytes   = 256 // of a name or an id
	// MaxMagnitude bounds coordinates and costs, so that their squares and sums are finite.
	MaxMagnitude = 1e100
)

// An Objective is the quantity that a plan's cost sums, in addition to VehicleCost for each route.
type Objective string

// The objectives. Both exclude service time, which is equal for all complete plans.
const (
	Distance Objective = "distance"
	Duration Objective = "duration"
	// Money is each vehicle's FixedCost, DistanceCost and DurationCost. It needs a Fleet.
	Money Objective = "cost"
)

// A Spec is the input to New. Its per-node slices are indexed by node, with the depot at index 0.
// Only Demands, Capacity and either Points or a matrix are required. Times are in seconds.
type Spec struct {
	Name       string
	IDs        []string
	Points     []Point
	Metric     Metric
	Rounding   Rounding
	Demands    [][]float64 // an amount per dimension of Capacity; the depot's is empty or zero
	Services   []float64   // the service time of each node; the depot's elapses before departure
	Priorities []int       // if not all stops fit, a stop takes precedence over any number with lower priority

	Windows [][]Window  // service must begin inside one, if there is any; a depot may have one, its opening hours
	Pickups [][]float64 // like Demands, and empty for none; they stay on board until the route's end
	Skills  [][]string  // a vehicle needs all of a stop's skills
	Locks   []string    // unless empty, the name of the only vehicle, or element of Fleet, that may serve the stop
	Depots  []string    // unless empty, the id of the depot that has the stop's goods: its vehicle must start there
	Prizes  []float64   // above 0, the stop is optional, and leaving it out costs this much

	// Matrices are row-major, as Matrix[from*size+to], with +Inf for a forbidden arc. The diagonal is unused.
	Matrix    []float64 // distances; overrides those computed from Points
	Durations []float64
	Locations []int   // each node's row and column in the matrices; nil means the node index
	Speed     float64 // distance per second; an alternative to Durations

	Capacity    []float64
	Dimensions  []string  // a name for each element of Capacity
	Vehicles    int       // the maximum number of routes; 0 means no limit
	VehicleCost float64   // the fixed cost per route, in the objective's unit
	MaxDistance float64   // per route; 0 means no limit
	MaxDuration float64   // travel, service and waiting time per route; 0 means no limit
	OpenRoutes  bool      // routes end at their last stop
	Start       float64   // the earliest start of every route, in seconds after midnight
	Minimize    Objective // the default is Distance, unless the only matrix is Durations
	// SplitDelivery allows several visits to a stop, and demands that exceed Capacity.
	// Each visit incurs the stop's service time. Capacity must have one dimension.
	SplitDelivery bool
	// Backhauls makes a route deliver at least once, and finish its deliveries before any pickup.
	Backhauls bool

	// Fleet replaces Capacity, Vehicles, VehicleCost, MaxDistance, MaxDuration, OpenRoutes and Start, which describe
	// identical vehicles and must then be unset. Route k of a plan is then vehicle k's, and may be empty.
	Fleet []Vehicle

	// The remaining fields only label the outputs.
	AttributeNames []string
	Attributes     [][]string // by node, in the order of AttributeNames; a node may omit its last values
	DistanceUnit   string     // "m", "km" or "mi", if it is known
	Currency       string     // of the objective Money, if it is known
}

// A Problem is a validated, immutable problem. It is safe for concurrent use.
type Problem struct {
	spec                 Spec
	nodeCount, stopCount int
	isDepot              []bool // by node; nil without a Fleet
	scales               []decimalScale
	capacity             Load
	demands              Load // row-major [node][dimension]
	pickups              Load // like demands, but only the row of node 0 unless hasPickups
	hasPickups           bool
	hasPrizes            bool
	// minVisitCount is the minimum number of visits in a complete plan, and an upper bound on the routes needed.
	minVisitCount int

	unitVectors      [][3]float64 // the points on a unit sphere, for GreatCircle
	hasForbiddenArcs bool         // some arc has an infinite TravelCost
	isCostDistance   bool         // ArcCost equals Distance
	isCostDuration   bool         // TravelCost is Duration, unless the arc is forbidden

	windows            [][]Window // by node; nil if there is none
	hasMultipleWindows bool
	hasSchedule        bool
	horizon            float64

	vehicles       []fleetVehicle
	vehiclesByName map[string]vehicleRange // by foldName
	classes        []vehicleClass          // those of types, then any whose Count is 0
	classByVehicle []int
	types          []VehicleType

	skillIDs           map[string]int // by foldName
	skillSets          [][]int32      // the distinct sets that stops need; the first is empty
	requirements       []requirement  // by node; nil if every vehicle may serve every stop
	eligibilityClasses []int32        // like requirements
	obstacles          []obstacle     // by node

	initialPlan       Plan
	pinnedPrefixes    []Route
	now               float64
	isInterchangeable bool
}

// New validates spec and returns its problem. An error is a ValidationErrors. The problem retains spec's slices.
func New(spec Spec) (*Problem, error) {
	switch {
	case spec.Minimize != "":
	case slices.ContainsFunc(spec.Fleet, Vehicle.hasRate):
		spec.Minimize = Money
	case spec.Matrix == nil && spec.Durations != nil:
		spec.Minimize = Duration
	default:
		spec.Minimize = Distance
	}
	p := &Problem{spec: spec, nodeCount: len(spec.Demands), stopCount: len(spec.Demands) - 1}
	var errs ValidationErrors
	for _, check := range []func(*ValidationErrors){
		p.checkFleetSize, p.checkSizes, p.checkValues, p.expandFleet, p.resolveRequirements, p.scaleLoads,
		p.checkFeatureMix, p.checkVisitCount,
	} {
		check(&errs)
		if len(errs) > 0 {
			return nil, errs
		}
	}
	p.spec.Windows = p.windows
	p.precomputeTravelData()
	p.measureHorizon()
	p.buildClasses(nil)
	p.deriveSearchData()
	return p, nil
}

// Spec returns the problem's spec, with the matrices indexed by node, Locations nil and Windows merged.
// The caller must not modify its slices.
func (p *Problem) Spec() Spec {
	spec := p.spec
	spec.Locations = nil
	return spec
}

// EstimateMemoryBytes returns an upper estimate of the memory that the problem retains.
func (p *Problem) EstimateMemoryBytes() int64 {
	bytes := 8*(len(p.spec.Matrix)+len(p.spec.Durations)) + p.nodeCount*(192+16*len(p.capacity))
	bytes += countTextBytes(p.spec.IDs) + 2*(countTextBytes(p.spec.Locks)+countTextBytes(p.spec.Depots))
	bytes += 8*len(p.spec.Prizes) + len(p.spec.Pickups)*(24+16*len(p.capacity)) + 64*len(p.requirements)
	for _, windows := range p.spec.Windows {
		bytes += 48 + 32*len(windows)
	}
	for _, values := range p.spec.Attributes {
		bytes += 24 + countTextBytes(values)
	}
	// A skill is retained as given, in skillIDs and in a set.
	countSkillBytes := func(skills []string) int { return 48 + 64*len(skills) + 2*countTextBytes(skills) }
	for _, skills := range p.spec.Skills {
		bytes += countSkillBytes(skills)
	}
	for _, vehicle := range p.spec.Fleet {
		bytes += 160 + 16*len(p.capacity) + countSkillBytes(vehicle.Skills) + max(1, vehicle.Count)*(160+2*len(vehicle.Name))
	}
	return int64(bytes + 640*len(p.classes))
}

func countTextBytes(texts []string) (bytes int) {
	for _, text := range texts {
		bytes += 16 + len(text)
	}
	return bytes
}

// Name returns the problem's name, which does not affect solving.
func (p *Problem) Name() string { return p.spec.Name }

// StopCount returns the number of stops.
func (p *Problem) StopCount() int { return p.stopCount }

// NodeCount returns the number of stops and depots.
func (p *Problem) NodeCount() int { return p.nodeCount }

// ID returns a node's id. The default is "depot" for node 0, and the node index for a stop.
func (p *Problem) ID(node int) string {
	switch {
	case p.spec.IDs != nil && p.spec.IDs[node] != "":
		return p.spec.IDs[node]
	case node == 0:
		return "depot"
	default:
		return strconv.Itoa(node)
	}
}

// Points returns the nodes' coordinates, or nil, and their metric. The caller must not modify the slice.
func (p *Problem) Points() ([]Point, Metric) { return p.spec.Points, p.spec.Metric }

// Dimensions returns the names of the capacity's dimensions, or nil.
func (p *Problem) Dimensions() []string { return p.spec.Dimensions }

// Capacity returns the largest capacity of any vehicle, in each dimension.
func (p *Problem) Capacity() Load { return p.capacity }

// Demand returns a node's demand. The caller must not modify it.
func (p *Problem) Demand(node int) Load { return p.demands.getRow(node, len(p.capacity)) }

// MaxRouteCount returns the maximum number of non-empty routes in a plan: the minimum number of
// visits in a complete plan, capped at the number of vehicles if that is limited.
func (p *Problem) MaxRouteCount() int {
	return min(cmp.Or(p.spec.Vehicles, len(p.vehicles), p.minVisitCount), p.minVisitCount)
}

// HasFleetLimit reports whether the number of vehicles, or of those of one type, can be a binding constraint.
func (p *Problem) HasFleetLimit() bool {
	if p.HasFleet() {
		return slices.ContainsFunc(p.types, func(t VehicleType) bool { return t.Count < p.StopCount() })
	}
	return p.MaxRouteCount() < p.StopCount() || p.AllowsSplitDelivery() && p.spec.Vehicles > 0
}

// MaxDistance returns Spec.MaxDistance, or +Inf if there is none.
func (p *Problem) MaxDistance() float64 { return cmp.Or(p.spec.MaxDistance, math.Inf(1)) }

// MaxDuration returns Spec.MaxDuration, or +Inf if there is none.
func (p *Problem) MaxDuration() float64 { return cmp.Or(p.spec.MaxDuration, math.Inf(1)) }

// VehicleCost returns the fixed cost per route.
func (p *Problem) VehicleCost() float64 { return p.spec.VehicleCost }

// Objective returns the quantity to minimize.
func (p *Problem) Objective() Objective { return p.spec.Minimize }

// OpenRoutes reports whether routes end at their last stop.
func (p *Problem) OpenRoutes() bool { return p.spec.OpenRoutes }

// ServiceTime returns a node's service time, in seconds.
func (p *Problem) ServiceTime(node int) float64 {
	if p.spec.Services == nil {
		return 0
	}
	return p.spec.Services[node]
}

// Priority returns a stop's priority. Higher values take precedence.
func (p *Problem) Priority(node int) int {
	if p.spec.Priorities == nil {
		return 0
	}
	return p.spec.Priorities[node]
}

// HasMatrix reports whether costs come from a matrix, and so may be asymmetric or inconsistent with Layout.
func (p *Problem) HasMatrix() bool {
	return p.spec.Matrix != nil || p.spec.Durations != nil && p.isCostDuration
}

// HasDistances reports whether the problem has a distance matrix or points.
func (p *Problem) HasDistances() bool { return p.spec.Matrix != nil || p.spec.Points != nil }

// HasDurations reports whether the problem has a duration matrix or a speed.
func (p *Problem) HasDurations() bool { return p.spec.Durations != nil || p.spec.Speed > 0 }

// HasForbiddenArcs reports whether some arc has infinite distance or duration, or is forbidden by Backhauls.
func (p *Problem) HasForbiddenArcs() bool { return p.hasForbiddenArcs }

// Rounding returns the rounding mode of distances. A matrix is never rounded: the
// result is then Nearest if all its entries are integers, and Exact otherwise.
func (p *Problem) Rounding() Rounding { return p.spec.Rounding }
