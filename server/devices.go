package server

import (
	"errors"
	"fmt"
	"strings"

	"github.com/activeroute/activeroute/internal/searchgpu"
	"github.com/activeroute/activeroute/model"
	"github.com/activeroute/activeroute/torch"
)

// devices lists a node's compute devices other than the CPU.
type devices struct {
	libtorchErr error // non-nil if libtorch is not installed
	gpus        []*gpu
	warning     string
}

type gpu struct {
	torch.Device
	capacityBytes, freeBytes int64 // memory for searches: total and unreserved
	overheadBytes            int64 // per running search, in addition to its estimate
	busyCount                int
}

func findDevices(config Config) (found devices, err error) {
	requested, isAuto, err := torch.ParseDevice(config.Device)
	if err != nil || config.WorkerCount != nil && *config.WorkerCount == 0 {
		return found, err
	}
	selected, warning, err := torch.SelectDevice(config.Device)
	if errors.Is(err, torch.ErrNotSetUp) && requested == torch.CPU {
		return devices{libtorchErr: err, warning: "only hybrid and refine are available: " + err.Error()}, nil
	} else if err != nil || selected == torch.CPU {
		return devices{warning: warning}, err
	}
	gpuDevices := []torch.Device{selected}
	if isAuto || strings.EqualFold(config.Device, torch.AnyGPU) {
		gpuDevices, err = torch.ListGPUs()
		if err != nil {
			return found, err
		}
	}
	for _, device := range gpuDevices {
		index, _ := device.GPUIndex()
		go searchgpu.Preload(index) // No solve waits for it.
		// Compile and verify the kernel now, so that no solve spends its time limit on it.
		if _, err := model.SelectSampler(device, model.Builtin().Architecture, model.Workload{}); err != nil {
			found.warning = fmt.Sprintf("slower without the fused sampler on %v: %v", device, err)
		}
		freeBytes, _, err := device.MemoryInfo()
		if err != nil {
			return found, err
		}
		capacityBytes := freeBytes / 10 * 9 // The remainder covers kernels and allocator fragmentation.
		found.gpus = append(found.gpus, &gpu{
			Device: device, capacityBytes: capacityBytes, freeBytes: capacityBytes, overheadBytes: model.GPUOverheadBytes,
		})
	}
	return found, nil
}

// formatNames returns the comma-separated device names, for the log and for errors.
func (d devices) formatNames() string {
	names := []string{torch.CPU.String()}
	for _, gpu := range d.gpus {
		names = append(names, gpu.String())
	}
	return strings.Join(names, ",")
}
