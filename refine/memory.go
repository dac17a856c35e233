package refine

import (
	"math/bits"
	"unsafe"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/refine/internal/instance"
	"github.com/activeroute/activeroute/refine/kernel"
)

// Live bytes on the host, measured and rounded up.
const (
	fixedBytes   = 1 << 20
	bytesPerStop = 1100 // with its neighbor list, and its savings while they are sorted
	// For each stop of each individual: its route, its indexes, and its slot in a backend.
	individualBytesPerStop = 36
	// For each stop: its successors and predecessors, and each thread's pathSearch.
	allowedArcBytes, pathSearchBytes = 2 * (24 + 4*64), 40
	// For each stop of a fleet: its windows, prize and bounds. For each type of vehicle: its costs and limits.
	fleetBytesPerStop, bytesPerVehicle = 16*cvrp.MaxWindows + 32, 1024
	// HeapGrowth is the heap's size over its live bytes, just before a collection at the default GOGC.
	HeapGrowth = 2
)

// maxGPUWorkerCount is above the WorkerCount of any Device so far.
const maxGPUWorkerCount = 8192

// computeWorkerBytes returns the memory of a worker with one offspring of outputLength.
func computeWorkerBytes(layout kernel.Layout, outputLength int) int64 {
	lengths := layout.GetLengths()
	return lengths.Links*int64(unsafe.Sizeof(kernel.Link{})) + lengths.Routes*int64(unsafe.Sizeof(kernel.Route{})) +
		4*(lengths.Words32+int64(outputLength)) + 8*lengths.Words64 +
		lengths.Summaries*int64(unsafe.Sizeof(kernel.Summary{})) + lengths.Peaks*int64(unsafe.Sizeof(kernel.Peak{})) +
		lengths.Schedules*int64(unsafe.Sizeof(kernel.Schedule{}))
}

// estimateWorkerBytes is computeWorkerBytes for a region of stopCount stops that may each have a route.
func estimateWorkerBytes(problem *cvrp.Problem, stopLinkCount, stopCount int) int64 {
	routeCount := min(stopCount, problem.MaxRouteCount())
	dimensionCount := int32(len(problem.Capacity()))
	shape := kernel.Instance{
		Features: instance.SelectFleetFeatures(problem), Vehicles: make([]kernel.Vehicle, len(problem.VehicleTypes())),
		ResourceCount: dimensionCount + 1 + int32(instance.CountLengthResources(problem)),
	}
	if problem.HasPickups() {
		shape.DimensionCount = dimensionCount
	}
	layout := shape.NewLayout(int32(stopLinkCount), int32(routeCount+1))
	return computeWorkerBytes(layout, stopCount+kernel.OutputHeaderLength*routeCount)
}

// EstimateInstanceBytes returns the live bytes of a problem's instance, with its tables.
func EstimateInstanceBytes(problem *cvrp.Problem) int64 {
	stops, _ := instance.SelectStops(problem)
	depotCount, tableCount := int64(instance.CountDepots(problem)), 1+instance.CountLengthResources(problem)
	nodeCount := int64(len(stops)) + depotCount
	bytes := fixedBytes + nodeCount*(int64(bytesPerStop+16*len(problem.Capacity()))+16*depotCount*int64(tableCount))
	if instance.SelectFleetFeatures(problem) != 0 {
		vehicleCount := int64(len(problem.VehicleTypes()))
		bytes += nodeCount*(fleetBytesPerStop+16*int64(len(problem.Capacity()))+vehicleCount/8) + vehicleCount*bytesPerVehicle
	}
	if !instance.HasCostTable(problem, len(stops)) {
		return bytes
	}
	if instance.HasTranspose(problem, len(stops)) {
		tableCount++
	}
	return bytes + 8*int64(tableCount)*nodeCount*nodeCount
}

// EstimateBytes estimates, from above, the memory of a search: on the host, and on a GPU if it has one.
func EstimateBytes(problem *cvrp.Problem, settings Settings) (host, gpu int64) {
	stops, _ := instance.SelectStops(problem)
	stopCount, threadCount := len(stops), int64(settings.Threads)
	params, instanceBytes := SelectParams(problem, int32(stopCount)), EstimateInstanceBytes(problem)
	workerBytes := estimateWorkerBytes(problem, stopCount, stopCount)
	populationBytes := int64(individualBytesPerStop*stopCount) * (int64(params.GPU.MaxPopulation) + 4*threadCount)
	// A thread has a worker and an ejector. Its output is mostly never written, but it is allocated.
	outputBytes := 4 * int64(stopCount) * int64(settings.Batch+params.Schedule.GenerationMoves/minTaskWork)
	if stopCount > maxPopulationStops {
		outputBytes = 16 * int64(params.Neighborhood.MaxRegionStops) * int64(settings.Batch)
	}
	host = instanceBytes + populationBytes + threadCount*(2*workerBytes+outputBytes)
	if problem.HasForbiddenArcs() {
		host += int64(stopCount) * (allowedArcBytes + threadCount*pathSearchBytes)
	}
	if settings.OpenGPU == nil {
		return HeapGrowth * host, 0
	}
	regionSize := min(stopCount, params.Neighborhood.MaxRegionStops)
	if stopCount > maxPopulationStops {
		workerBytes = estimateWorkerBytes(problem, 1<<bits.Len(uint(2*regionSize+1)), regionSize)
	}
	workerCount := int64(min(maxGPUWorkerCount, params.GPU.MaxWorkersPerStop*stopCount))
	taskBytes := workerCount * int64(params.GPU.TasksPerWorker) * int64(unsafe.Sizeof(task{})+unsafe.Sizeof(result{})+256)
	workspaceBytes := min(params.GPU.MaxWorkspaceBytes, workerCount*workerBytes)
	// The host keeps a copy of the workers' output, which is under an eighth of their memory.
	host += taskBytes + workspaceBytes/8
	return HeapGrowth * host, instanceBytes + populationBytes + taskBytes + workspaceBytes*9/8
}
