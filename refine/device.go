package refine

import (
	"unsafe"

	"github.com/activeroute/activeroute/internal/simt"
	"github.com/activeroute/activeroute/refine/kernel"
)

// A Device runs kernel.RunWorker in memory of its own, as a GPU does. One goroutine uses it at a time.
type Device interface {
	// WorkerCount returns how many workers it runs at once.
	WorkerCount() int
	Allocate(byteCount int) (unsafe.Pointer, error)
	Free(address unsafe.Pointer)
	Upload(destination unsafe.Pointer, source []byte) error
	Download(destination []byte, source unsafe.Pointer) error
	// Run returns when the launch has finished.
	Run(launch simt.Launch[kernel.Batch]) error
	// Close frees all that was allocated.
	Close()
}

// A DeviceOpener returns a device with the kernel for some features. It may take many seconds, to compile that.
type DeviceOpener func(features kernel.Features) (Device, error)

// A deviceMemory is the memory in which a backend's kernel runs: a device's, or with no device the host's.
// After an error it does nothing, so that a caller checks once.
type deviceMemory struct {
	device Device
	err    error
}

func toBytes[T any](items []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(*new(T))))
}

// resize returns length elements of the memory, with undefined content. It reuses or frees those of an earlier call.
func resize[T any](m *deviceMemory, items []T, length int) []T {
	if length <= cap(items) {
		return items[:length]
	}
	capacity := length + min(length, cap(items))/8
	if m.device == nil {
		return make([]T, length, capacity)
	}
	if cap(items) > 0 {
		m.device.Free(unsafe.Pointer(unsafe.SliceData(items)))
	}
	var address unsafe.Pointer
	if m.err == nil {
		address, m.err = m.device.Allocate(capacity * int(unsafe.Sizeof(*new(T))))
	}
	if m.err != nil {
		return nil
	}
	return unsafe.Slice((*T)(address), capacity)[:length]
}

// upload copies source to the elements of destination from offset on.
func upload[T any](m *deviceMemory, destination []T, offset int, source []T) {
	switch {
	case m.err != nil || len(source) == 0:
	case m.device == nil:
		copy(destination[offset:], source)
	default:
		m.err = m.device.Upload(unsafe.Pointer(unsafe.SliceData(destination[offset:])), toBytes(source))
	}
}

// mirror returns source's elements in the memory: on the host, source itself. It reuses the result of an earlier call.
func mirror[T any](m *deviceMemory, earlier, source []T) []T {
	if m.device == nil {
		return source
	}
	items := resize(m, earlier, len(source))
	upload(m, items, 0, source)
	return items
}

// download returns the elements of source on the host: source itself, or a copy that reuses buffer.
func download[T any](m *deviceMemory, buffer, source []T) []T {
	if m.device == nil {
		return source
	}
	buffer = resize(&deviceMemory{}, buffer, len(source))
	if m.err == nil && len(source) > 0 {
		m.err = m.device.Download(toBytes(buffer), unsafe.Pointer(unsafe.SliceData(source)))
	}
	return buffer
}

// mirrorInstance returns an instance whose arrays are in the memory.
func mirrorInstance(m *deviceMemory, in kernel.Instance) kernel.Instance {
	in.Demands = mirror(m, nil, in.Demands)
	in.Priorities = mirror(m, nil, in.Priorities)
	in.Neighbors = mirror(m, nil, in.Neighbors)
	in.Vehicles = mirror(m, nil, in.Vehicles)
	in.Resources = mirror(m, nil, in.Resources)
	in.Limits = mirror(m, nil, in.Limits)
	in.Amounts = mirror(m, nil, in.Amounts)
	in.Costs = mirror(m, nil, in.Costs)
	in.DepotCosts = mirror(m, nil, in.DepotCosts)
	in.Metric.Points = mirror(m, nil, in.Metric.Points)
	in.Metric.ArcLengths = mirror(m, nil, in.Metric.ArcLengths)
	in.Eligibility = mirror(m, nil, in.Eligibility)
	in.EligibilityRows = mirror(m, nil, in.EligibilityRows)
	in.NewRouteCosts = mirror(m, nil, in.NewRouteCosts)
	in.Prizes = mirror(m, nil, in.Prizes)
	in.Windows = mirror(m, nil, in.Windows)
	in.NeighborTimes = mirror(m, nil, in.NeighborTimes)
	in.Cargo = mirror(m, nil, in.Cargo)
	in.Capacities = mirror(m, nil, in.Capacities)
	in.CargoScales = mirror(m, nil, in.CargoScales)
	return in
}

// resizeWorkspace returns the memory of workerCount workers. It reuses or frees the arrays of an earlier workspace.
func resizeWorkspace(
	m *deviceMemory, earlier kernel.Workspace, layout kernel.Layout, workerCount int,
) kernel.Workspace {
	lengths := layout.GetLengths()
	workspace := kernel.Workspace{
		Links:   resize(m, earlier.Links, workerCount*int(lengths.Links)),
		Routes:  resize(m, earlier.Routes, workerCount*int(lengths.Routes)),
		Words32: resize(m, earlier.Words32, workerCount*int(lengths.Words32)),
		Words64: resize(m, earlier.Words64, workerCount*int(lengths.Words64)),

		Summaries: resize(m, earlier.Summaries, workerCount*int(lengths.Summaries)),
		Schedules: resize(m, earlier.Schedules, workerCount*int(lengths.Schedules)),
		Peaks:     resize(m, earlier.Peaks, workerCount*int(lengths.Peaks)),
	}
	if m.err == nil {
		workspace.Divide(layout, workerCount)
	}
	return workspace
}
