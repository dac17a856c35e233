package server

import (
	"slices"
	"testing"

	"github.com/activeroute/activeroute/activesearch"
	stored "github.com/activeroute/activeroute/internal/jobs/stored/v1"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/internal/wire"
	"github.com/activeroute/activeroute/torch"
)

func TestEachAdditionalGPUSearchReservesOverhead(t *testing.T) {
	device, _, _ := torch.ParseDevice("cuda")
	found := devices{gpus: []*gpu{{Device: device, capacityBytes: 100, freeBytes: 100, overheadBytes: 30}}}
	p := newPool(Config{WorkerCount: new(5), MaxQueuedSolves: new(0), MemoryLimit: 80}, found)
	admittedCount := 0
	for p.tryAcquire(&stored.Need{Device: "auto", TensorBytes: 10}, false) != nil {
		admittedCount++
	}
	if admittedCount != 3 {
		t.Errorf("%d searches were admitted, expected 3", admittedCount)
	}
}

func TestSlotAllocationRespectsDeviceMemory(t *testing.T) {
	var found devices
	for name, capacityBytes := range map[string]int64{"cuda:0": 100, "cuda:1": 40} {
		device, _, _ := torch.ParseDevice(name)
		found.gpus = append(found.gpus, &gpu{Device: device, capacityBytes: capacityBytes, freeBytes: capacityBytes})
	}
	p := newPool(Config{WorkerCount: new(5), MaxQueuedSolves: new(0), MemoryLimit: 80}, found)
	var actual []string
	var slots []*slot
	for _, requirements := range []*stored.Need{
		{Device: "auto", TensorBytes: 60}, {Device: "cuda", TensorBytes: 30}, {Device: "auto", TensorBytes: 41},
		{Device: "cuda:1", TensorBytes: 20}, {Device: "cuda:2"}, {Device: "auto", TensorBytes: 40},
		{Device: "cpu", TensorBytes: 51}, {Device: "cpu", TensorBytes: 50}, {}, {},
	} {
		if s := p.tryAcquire(requirements, false); s != nil {
			actual = append(actual, s.device().String())
			slots = append(slots, s)
		} else {
			actual = append(actual, "-")
		}
	}
	expected := []string{"cuda:0", "cuda:1", "-", "-", "-", "cuda:0", "-", "cpu", "cpu", "-"}
	if !slices.Equal(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
	for _, s := range slots {
		s.Release()
	}
	if p.tryAcquire(&stored.Need{Device: "auto", TensorBytes: 100}, true) == nil {
		t.Error("Release did not free the GPU memory")
	}
	if p.tryAcquire(&stored.Need{}, true) != nil {
		t.Error("two quarantined jobs acquired slots at the same time")
	}
}

func TestRefinementReservesGPUMemoryOnlyOnAGPU(t *testing.T) {
	const memoryLimit = 1 << 40
	device, _, _ := torch.ParseDevice("cuda")
	for _, method := range []activesearch.Method{activesearch.Hybrid, activesearch.Refine} {
		call := wire.Call{Settings: activesearch.Settings{Method: method}}
		call.Problem = testkit.GenerateProblem(300, 1)
		requirements := computeRequirements(call)
		gpuBytes, hostBytes := requirements.GetGpuSearchBytes(), requirements.GetHostBytes()
		if gpuBytes == 0 || requirements.GetDevice() != "" {
			t.Fatalf("%s requires %v", method, requirements)
		}
		acquireTwice := func(gpus ...*gpu) (first, second *slot) {
			p := newPool(Config{WorkerCount: new(2), MaxQueuedSolves: new(0), MemoryLimit: memoryLimit}, devices{gpus: gpus})
			return p.tryAcquire(requirements, false), p.tryAcquire(requirements, false)
		}
		large := &gpu{Device: device, capacityBytes: gpuBytes + 1, freeBytes: gpuBytes + 1}
		first, second := acquireTwice(large)
		if first.gpu != large || large.freeBytes != 1 || first.hostBytes <= hostBytes || second != nil {
			t.Errorf("%s on a GPU with memory for one search: %+v, then %+v", method, first, second)
		}
		small := &gpu{Device: device, capacityBytes: gpuBytes - 1, freeBytes: gpuBytes - 1}
		for _, gpus := range [][]*gpu{nil, {small}} {
			if first, second := acquireTwice(gpus...); first.gpu != nil || first.hostBytes != hostBytes || second == nil {
				t.Errorf("%s with %d small GPUs: %+v, then %+v", method, len(gpus), first, second)
			}
		}
	}
}

func TestRefineRequiresItsGPUButNoLibtorch(t *testing.T) {
	config := Config{WorkerCount: new(2), MaxQueuedSolves: new(0), MemoryLimit: 80}
	p := newPool(config, devices{libtorchErr: torch.ErrNotSetUp})
	for device, expected := range map[string]bool{"": true, "auto": true, "cpu": true, "cuda": false} {
		if actual := p.canRunJob(&stored.Need{RefineDevice: device}); actual != expected {
			t.Errorf("canRunJob for device %q is %t", device, actual)
		}
	}
}
