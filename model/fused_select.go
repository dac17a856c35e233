package model

import (
	"errors"
	"fmt"
	"sync"

	"github.com/activeroute/activeroute/internal/cuda"
	"github.com/activeroute/activeroute/internal/simt"
	"github.com/activeroute/activeroute/model/kernel"
	"github.com/activeroute/activeroute/torch"
)

const (
	// maxFusedNodes keeps the kernel's indexes into a [nodes, nodes] table within 32 bits.
	maxFusedNodes = 1 << 15
	// maxHostTours is the maximum tour count that the Go kernel decodes as fast as the tensor rollout,
	// at every size in BenchmarkRollout.
	maxHostTours = 4
)

// A Workload describes the rollouts that a sampler is selected for.
type Workload struct {
	NodeCount    int // at most
	TourCount    int // over all problems
	RequiresGrad bool
}

// SelectSampler returns the sampler for a Policy on device, or nil where the tensor rollout is the only or the
// faster option. An error gives the reason that a GPU can't use its sampler; the caller can continue with nil.
// The first call for a GPU compiles the kernel and checks it against the tensor rollout.
func SelectSampler(device torch.Device, architecture Architecture, workload Workload) (*FusedSampler, error) {
	if architecture.Policy != Attention || workload.NodeCount > maxFusedNodes {
		return nil, nil
	}
	if device == torch.Meta { // Its tensors have no values for a kernel to compute.
		sampler := NewHostSampler()
		sampler.launch = func(*torch.Session, simt.Launch[kernel.Params]) error { return nil }
		return sampler, nil
	}
	if device == torch.CPU {
		if workload.RequiresGrad || workload.TourCount > maxHostTours {
			return nil, nil
		}
		return NewHostSampler(), nil
	}
	loaded := getGPUSampler(device)
	if loaded.err != nil {
		return nil, loaded.err
	}
	sharedBytes := kernel.ComputeSharedBytes(makeKernelShape(architecture, workload.NodeCount))
	if sharedBytes > loaded.maxSharedBytes {
		return nil, fmt.Errorf("%d stops with %d heads need %d bytes of shared memory, and %v has %d",
			workload.NodeCount-1, architecture.Heads, sharedBytes, device, loaded.maxSharedBytes)
	}
	return loaded.sampler, nil
}

// A gpuSampler is the outcome of loading the kernel on a GPU.
type gpuSampler struct {
	sampler        *FusedSampler
	maxSharedBytes int
	err            error
}

var (
	gpuSamplersMutex sync.Mutex
	gpuSamplers      = map[torch.Device]gpuSampler{}
)

func getGPUSampler(device torch.Device) gpuSampler {
	gpuSamplersMutex.Lock()
	defer gpuSamplersMutex.Unlock()
	loaded, found := gpuSamplers[device]
	if found {
		return loaded
	}
	loaded.sampler, loaded.maxSharedBytes, loaded.err = loadGPUSampler(device)
	if loaded.err == nil {
		loaded.err = verifySampler(device, loaded.sampler)
	}
	// Other processes may free their memory.
	if !errors.Is(loaded.err, torch.ErrOutOfMemory) && !errors.Is(loaded.err, cuda.ErrOutOfMemory) {
		gpuSamplers[device] = loaded
	}
	return loaded
}

func loadGPUSampler(device torch.Device) (sampler *FusedSampler, maxSharedBytes int, err error) {
	index, _ := device.GPUIndex()
	loaded, err := cuda.LoadProgram[kernel.Params](index, kernel.Program)
	if err != nil {
		return nil, 0, err
	}
	launch := func(s *torch.Session, launch simt.Launch[kernel.Params]) error {
		return loaded.Launch(s.Stream(), launch)
	}
	sampler = &FusedSampler{launch: launch, parallelTours: 1024, launchWork: 1e8, chunkBytes: defaultChunkBytes}
	return sampler, loaded.Device.MaxSharedBytes, nil
}
