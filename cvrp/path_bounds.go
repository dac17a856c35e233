package cvrp

import (
	"math"
	"slices"
)

// A weightKind selects the weight of an arc.
type weightKind uint8

const (
	costWeight weightKind = iota
	distanceWeight
	timeWeight
)

// A pathQuery is the paths from terminal, which may be NoDepot, to stop, or the reverse if isInbound.
type pathQuery struct {
	terminal, stop int
	isInbound      bool
}

// A pathMeasure returns the weight of a path.
type pathMeasure func(kind weightKind, query pathQuery) float64

// measureArc is the pathMeasure of the direct arc.
func (p *Problem) measureArc(kind weightKind, query pathQuery) float64 {
	from, to := query.terminal, query.stop
	if query.isInbound {
		from, to = to, from
	}
	switch kind {
	case costWeight:
		return p.TravelCost(from, to)
	case distanceWeight:
		return p.getDistance(from, to)
	default:
		return p.getBusyTime(from, to)
	}
}

// pathBounds computes shortest paths on demand, within a limit on the total work.
type pathBounds struct {
	problem *Problem
	// mayBeatArcs is set if a path may be shorter than the direct arc, as it may with matrices and rounding.
	mayBeatArcs  bool
	trees        map[pathTreeKey][]float64
	maxTreeCount int
	isExact      bool // measurePath clears it when the limit makes it return the trivial bound
}

type pathTreeKey struct {
	kind      weightKind
	terminal  int
	isInbound bool
}

// maxPathWork limits the tree count times the square of the node count. It allows one depot's six trees in any matrix.
const maxPathWork = 6 * (MaxMatrixStops + MaxDepots) * (MaxMatrixStops + MaxDepots)

func newPathBounds(p *Problem) *pathBounds {
	// A large problem with no Feature is taken to obey the triangle inequality, to keep its search fast.
	roundsDown := (p.spec.Rounding == Nearest || p.spec.Rounding == Dimacs) &&
		(p.StopCount() <= MaxMatrixStops || p.Features() != nil)
	return &pathBounds{
		problem:      p,
		mayBeatArcs:  p.spec.Matrix != nil || p.spec.Durations != nil || p.hasForbiddenArcs || roundsDown,
		trees:        map[pathTreeKey][]float64{},
		maxTreeCount: maxPathWork / p.nodeCount / p.nodeCount,
	}
}

// measurePath is the pathMeasure of the shortest path.
func (b *pathBounds) measurePath(kind weightKind, query pathQuery) float64 {
	key := pathTreeKey{kind: kind, terminal: query.terminal, isInbound: query.isInbound}
	if b.trees[key] == nil {
		if len(b.trees) >= b.maxTreeCount {
			b.isExact = false
			return 0
		}
		b.trees[key] = b.problem.computeShortestPaths(key)
	}
	return b.trees[key][query.stop]
}

// computeShortestPaths returns the shortest path length between the terminal and each stop, by Dijkstra's algorithm.
func (p *Problem) computeShortestPaths(key pathTreeKey) []float64 {
	lengths := slices.Repeat([]float64{math.Inf(1)}, p.nodeCount)
	unvisited := p.listStops()
	for current, currentLength := key.terminal, 0.0; len(unvisited) > 0; currentLength = lengths[current] {
		nearest := 0
		for i, stop := range unvisited {
			weight := p.measureArc(key.kind, pathQuery{terminal: current, stop: stop, isInbound: key.isInbound})
			lengths[stop] = min(lengths[stop], currentLength+weight)
			if lengths[stop] < lengths[unvisited[nearest]] {
				nearest = i
			}
		}
		current = unvisited[nearest]
		unvisited = slices.Delete(unvisited, nearest, nearest+1)
	}
	return lengths
}
