package server

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/activeroute/activeroute/activesearch"
	stored "github.com/activeroute/activeroute/internal/jobs/stored/v1"
	"github.com/activeroute/activeroute/internal/wire"
	"github.com/activeroute/activeroute/model"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
	"github.com/activeroute/activeroute/torch"
)

// admitRequest decodes request and validates it against the configured limits. If mustRunLocally is set, it also
// validates it against this node's devices and memory.
func (s *Server) admitRequest(
	ctx context.Context, request *pb.SolveRequest, mustRunLocally bool,
) (wire.Call, *stored.Need, error) {
	call, err := s.decodeRequest(request)
	if err != nil {
		return call, nil, err
	}
	if err := s.config.checkLimits(call); err != nil {
		return call, nil, err
	}
	requirements := computeRequirements(call)
	maxSearchBytes, err := s.pool.getMaxSearchBytes(requirements)
	if mustRunLocally && err != nil {
		return call, nil, err
	}
	call.Settings.MemoryLimit = cmp.Or(s.config.MaxSearchBytes, maxSearchBytes, s.pool.hostMemoryBytes)
	if mustRunLocally {
		call.Settings.MemoryLimit = min(call.Settings.MemoryLimit, maxSearchBytes)
	}
	call.Settings.MemoryLimit = max(1, call.Settings.MemoryLimit-estimateRoadBytes(call))
	if err := activesearch.Check(call.Problem, call.Settings); err != nil {
		return call, nil, err
	}
	memory := getReservation(ctx)
	if !memory.endDecode(call.EstimateMemoryBytes()) {
		return call, nil, memory.newMemoryLimitError()
	}
	return call, requirements, nil
}

func (c Config) checkLimits(call wire.Call) error {
	switch {
	case call.StopCount() > c.MaxStops:
		return wire.InvalidArgumentf("problem.stops: %d stops exceed this server's limit of %d", call.StopCount(), c.MaxStops)
	case call.Settings.ToursPerIteration() > c.MaxBatchSize:
		return wire.InvalidArgumentf("settings.batch: %d tours per iteration exceed this server's limit of %d",
			call.Settings.ToursPerIteration(), c.MaxBatchSize)
	case call.Settings.TimeLimit > c.MaxSearchTime:
		return wire.InvalidArgumentf("settings.time_limit: %v exceeds this server's limit of %v",
			call.Settings.TimeLimit, c.MaxSearchTime)
	}
	return nil
}

func (s *Server) decodeRequest(request *pb.SolveRequest) (wire.Call, error) {
	call, err := wire.DecodeRequest(request, s.config.findModel)
	call.Settings.Threads = min(cmp.Or(call.Settings.Threads, s.config.MaxThreads), s.config.MaxThreads)
	return call, err
}

func computeRequirements(call wire.Call) *stored.Need {
	requirements := &stored.Need{}
	settings := call.Settings
	requirements.HostBytes, requirements.TensorBytes = activesearch.EstimateMemory(call.Problem, settings)
	requirements.HostBytes += estimateRoadBytes(call)
	requirements.GpuSearchHostBytes, requirements.GpuSearchBytes =
		activesearch.EstimateGPUSearchMemory(call.Problem, settings)
	if settings.Model != nil && model.Pretrained(settings.Model.Name) == nil {
		requirements.Model = settings.Model.Name
	}
	device, isAuto, _ := torch.ParseDevice(settings.Device) // wire.DecodeRequest has validated it.
	deviceName := device.String()
	if isAuto {
		deviceName = torch.Auto
	} else if strings.EqualFold(settings.Device, torch.AnyGPU) {
		deviceName = torch.AnyGPU
	}
	if !settings.NeedsLibtorch() {
		requirements.RefineDevice = deviceName
	} else {
		requirements.Device = deviceName
	}
	return requirements
}

// runSearch runs the search of a Solve call or a job. It passes every response but the last to report,
// and returns the last.
func (s *Server) runSearch(
	ctx context.Context, call wire.Call, slot *slot, report func(*pb.SolveResponse),
) (lastResponse *pb.SolveResponse, err error) {
	defer recoverPanic(&err)
	settings := &call.Settings
	settings.Device = slot.device().String()
	settings.MemoryLimit = 1 << 62 // The slot has already reserved the memory.
	remainingTime := s.config.MaxSearchTime
	var countedIterations uint32
	if settings.Resume != nil {
		remainingTime -= settings.Resume.Elapsed
		countedIterations = uint32(settings.Resume.Iteration)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, remainingTime, activesearch.ErrTimeLimit)
	defer cancel()
	iterationCounter := s.metrics.iterations.WithLabelValues(string(settings.EffectiveMethod()))
	isReported := map[string]bool{}
	recordMetrics := func(progress *pb.SolveResponse) {
		for feature, reason := range progress.GetRun().GetFallbacks() {
			if !isReported[feature] {
				isReported[feature] = true
				s.metrics.fallbacks.WithLabelValues(feature).Inc()
				s.config.Log.Warn("GPU fallback", "device", settings.Device, "feature", feature, "reason", reason)
			}
		}
		iterationCounter.Add(float64(max(progress.GetIteration(), countedIterations) - countedIterations))
		countedIterations = max(progress.GetIteration(), countedIterations)
	}
	lastResponse, err = s.search(call, ctx, func(progress *pb.SolveResponse) {
		recordMetrics(progress)
		report(progress)
	})
	recordMetrics(lastResponse)
	s.metrics.recordDeviceStats(torch.CPU, lastResponse.GetDeviceWork().GetCpu())
	s.metrics.recordDeviceStats(slot.device(), lastResponse.GetDeviceWork().GetGpu())
	if errors.Is(err, torch.ErrDeviceLost) {
		s.reportFatalError(err)
	}
	return lastResponse, err
}
