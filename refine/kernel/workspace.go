package kernel

import "github.com/activeroute/activeroute/internal/simt"

// A Layout is the size of a worker's memory, which must hold each task's region.
type Layout struct {
	// StopLinkCount is at least the instance's StopCount, or 2^HashBits if the task has HashBits.
	StopLinkCount int32
	// RouteCount exceeds a task's MaxUsedRoutes, and the number of routes of its region and of its donor.
	RouteCount    int32
	ResourceCount int32
	// These are 0 without a Fleet, Windows and Pickups.
	VehicleCount, SchedulesPerLink, PeaksPerLink int32
}

// NewLayout returns the layout for so many stops' links and routes.
func (in *Instance) NewLayout(stopLinkCount, routeCount int32) Layout {
	layout := Layout{
		StopLinkCount: stopLinkCount, RouteCount: routeCount, ResourceCount: in.ResourceCount,
		PeaksPerLink: in.DimensionCount,
	}
	if in.Has(Fleet) {
		layout.VehicleCount = int32(len(in.Vehicles))
	}
	if in.Has(Windows) {
		layout.SchedulesPerLink = 1
	}
	return layout
}

// A Workspace is the memory of all workers. Its content between tasks does not matter.
type Workspace struct {
	Links   []Link
	Routes  []Route
	Words32 []int32
	Words64 []int64
	// Each worker has the current state, then the committed one.
	Summaries []Summary
	Schedules []Schedule
	Peaks     []Peak

	// Divide sets the rest, on the host, so that a GPU finds an address with one multiplication.
	// Each part is [worker, one of the lengths].
	stopCount, linkCount, routeCount, residualCount int32
	vehicleCount, scheduleCount, peakCount          int32

	committedLinks                                               []Link
	committedRoutes                                              []Route
	residuals, committedResiduals                                []int64
	bestNext, staleLinks, focus, unassignedLinks, freeRouteSlots []int32
	vehicleCounts                                                []int32
}

// Divide splits the arrays, each of which has GetLengths for each worker, into their parts. It does not access them.
func (w *Workspace) Divide(layout Layout, workerCount int) {
	w.stopCount, w.routeCount = layout.StopLinkCount, layout.RouteCount
	w.linkCount, w.residualCount = w.stopCount+2*w.routeCount, w.routeCount*layout.ResourceCount
	w.committedLinks = w.Links[workerCount*int(w.linkCount):]
	w.committedRoutes = w.Routes[workerCount*int(w.routeCount):]
	w.residuals = w.Words64[workerCount*int(w.routeCount):] // The routes' keys come first.
	w.committedResiduals = w.residuals[workerCount*int(w.residualCount):]
	w.bestNext = w.Words32[workerCount*linkLogCapacity:] // The undo logs come first.
	w.staleLinks = w.bestNext[workerCount*int(w.linkCount):]
	w.focus = w.staleLinks[workerCount*int(w.linkCount):]
	w.unassignedLinks = w.focus[workerCount*int(w.stopCount):]
	w.freeRouteSlots = w.unassignedLinks[workerCount*int(w.stopCount):]
	w.vehicleCounts = w.freeRouteSlots[workerCount*int(w.routeCount):]
	w.vehicleCount = layout.VehicleCount
	w.scheduleCount, w.peakCount = w.linkCount*layout.SchedulesPerLink, w.linkCount*layout.PeaksPerLink
}

// Lengths is a length for each array of a Workspace.
type Lengths struct {
	Links, Routes, Words32, Words64 int64
	Summaries, Schedules, Peaks     int64
}

// GetLengths returns one worker's part of each array.
func (l Layout) GetLengths() Lengths {
	linkCount, routeCount := int64(l.StopLinkCount+2*l.RouteCount), int64(l.RouteCount)
	return Lengths{
		Links: 2 * linkCount, Routes: 2 * routeCount,
		Words32:   linkLogCapacity + 2*linkCount + 2*int64(l.StopLinkCount) + routeCount + 2*int64(l.VehicleCount),
		Summaries: 2 * routeCount * int64(min(1, l.VehicleCount)),
		Schedules: 2 * linkCount * int64(l.SchedulesPerLink), Peaks: 2 * linkCount * int64(l.PeaksPerLink),
		Words64: routeCount * int64(1+2*l.ResourceCount),
	}
}

// A removed stop touches its route, and may then open one.
const maxTouchedRoutes = 2 * MaxRemoved

// SharedBytes is the shared memory that RunWorker allocates.
const SharedBytes = 4*(routeLogCapacity+maxTouchedRoutes) + (4+4+8)*MaxRemoved

// Initialize gives the annealer a batch's instance and parameters, and the memory of one of its workers.
func (a *Annealer) Initialize(batch *Batch, workerIndex int32, shared *simt.SharedMemory) {
	s := &a.Solution
	s.Instance, a.Params, a.CancelFlag = batch.Instance, batch.Params, batch.CancelFlag
	a.Mix = batch.Params.Mix
	a.assignWorkspace(&batch.Workspace, workerIndex)
	s.undo.routes = simt.Allocate[int32](shared, routeLogCapacity)
	s.Move.touchedRoutes = simt.Allocate[int32](shared, maxTouchedRoutes)
	a.Removed = simt.Allocate[int32](shared, MaxRemoved)
	a.Sorted = simt.Allocate[int32](shared, MaxRemoved)
	a.sortKeys = simt.Allocate[int64](shared, MaxRemoved)
}

// assignWorkspace gives the annealer one worker's part of each array.
func (a *Annealer) assignWorkspace(memory *Workspace, workerIndex int32) {
	s := &a.Solution
	start, count := workerIndex*memory.linkCount, memory.linkCount
	s.Links, s.undo.committedLinks = memory.Links[start:][:count], memory.committedLinks[start:][:count]
	s.best.next, s.best.staleLinks = memory.bestNext[start:][:count], memory.staleLinks[start:][:count]

	start, count = workerIndex*memory.routeCount, memory.routeCount
	s.Routes, s.undo.committedRoutes = memory.Routes[start:][:count], memory.committedRoutes[start:][:count]
	s.freeRoutes, a.routeKeys = memory.freeRouteSlots[start:][:count], memory.Words64[start:][:count]

	start, count = workerIndex*memory.residualCount, memory.residualCount
	s.Residuals, s.undo.committedResiduals = memory.residuals[start:][:count], memory.committedResiduals[start:][:count]

	start, count = workerIndex*memory.stopCount, memory.stopCount
	a.Focus, a.unassigned = memory.focus[start:][:count], memory.unassignedLinks[start:][:count]
	s.undo.links = memory.Words32[workerIndex*linkLogCapacity:][:linkLogCapacity]
	if s.Instance.Has(Fleet) {
		s.fleet.current, s.fleet.committed = memory.getFleetArrays(2*workerIndex), memory.getFleetArrays(2*workerIndex+1)
		start, count = 2*workerIndex*memory.vehicleCount, memory.vehicleCount
		s.fleet.vehicleLimits = memory.vehicleCounts[start:][:count]
		s.fleet.spareCounts = memory.vehicleCounts[start+count:][:count]
	}
}

func (w *Workspace) getFleetArrays(index int32) fleetArrays {
	return fleetArrays{
		summaries: w.Summaries[index*w.routeCount:][:w.routeCount],
		schedules: w.Schedules[index*w.scheduleCount:][:w.scheduleCount],
		peaks:     w.Peaks[index*w.peakCount:][:w.peakCount],
	}
}
