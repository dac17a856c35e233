package refine

import (
	"cmp"
	"math"
	"slices"

	"github.com/activeroute/activeroute/refine/internal/instance"
	"github.com/activeroute/activeroute/refine/kernel"
)

// decomposeBySector divides a parent's routes into tasks with about equal numbers of stops, by their angle around the
// depot, starting at a fraction of a turn. The first has a route if the parent does.
func decomposeBySector(in *instance.Instance, parent *individual, sectorCount int, turn float64) []task {
	stopCount := parent.CountStops()
	if sectorCount == 1 {
		return []task{{parent: parent, stopCount: stopCount}}
	}
	angles, order := make([]float64, len(parent.Routes)), make([]int32, len(parent.Routes))
	for index, route := range parent.Routes {
		var x, y float64
		depot := in.Points[in.Depot()]
		for _, stop := range route.Stops {
			x += in.Points[stop].X - depot.X
			y += in.Points[stop].Y - depot.Y
		}
		angles[index], order[index] = math.Atan2(y, x), int32(index)
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(angles[a], angles[b]) })
	tasks, assignedCount := slices.Repeat([]task{{parent: parent, routeIndexes: []int32{}}}, sectorCount), 0
	for i := range order {
		index := order[(i+int(turn*float64(len(order))))%len(order)]
		t, size := &tasks[assignedCount*sectorCount/stopCount], len(parent.Routes[index].Stops)
		t.routeIndexes = append(t.routeIndexes, index)
		t.stopCount += size
		assignedCount += size
	}
	if in.Kernel.Has(kernel.Prizes) {
		distributeSkippedStops(in, parent, tasks)
	}
	return tasks
}

// distributeSkippedStops gives each optional stop that is in no route to the task of its nearest neighbor that is.
func distributeSkippedStops(in *instance.Instance, parent *individual, tasks []task) {
	routeIndexes, taskByRoute := parent.getRouteIndexes(), make([]int, len(parent.Routes))
	for taskIndex := range tasks {
		for _, index := range tasks[taskIndex].routeIndexes {
			taskByRoute[index] = taskIndex
		}
	}
	for stop := range in.StopCount {
		if routeIndexes[stop] != kernel.None || !in.IsOptional(stop) {
			continue
		}
		taskIndex := int(stop) * len(tasks) / int(in.StopCount) // Near stops have near indexes.
		for _, neighbor := range in.Kernel.GetNeighbors(stop) {
			if index := routeIndexes[neighbor.Stop]; index != kernel.None {
				taskIndex = taskByRoute[index]
				break
			}
		}
		tasks[taskIndex].skipped = append(tasks[taskIndex].skipped, stop)
	}
}
