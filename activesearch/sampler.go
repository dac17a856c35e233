package activesearch

import (
	"strings"

	"github.com/activeroute/activeroute/model"
	"github.com/activeroute/activeroute/torch"
)

// The values of Run.Sampler.
const (
	FusedSampler  = "fused"  // one kernel decodes whole tours
	TensorSampler = "tensor" // libtorch's operators decode each step
)

// Fallbacks has the error message of each GPU feature that is unavailable to a search, or "" if there was no error.
type Fallbacks struct {
	FusedSampler, CUDAGraph, SearchKernel string
}

func (r *Run) recordSamplerFallback(err error) {
	if err != nil {
		r.Fallbacks.FusedSampler = err.Error()
		r.addAdvice("slower without the fused sampler: " + err.Error())
	}
}

func (r *Run) recordGraphFallback(err error) {
	if err != nil && r.Fallbacks.CUDAGraph == "" {
		r.Fallbacks.CUDAGraph = err.Error()
		r.addAdvice("slower without CUDA graphs: " + err.Error())
	}
}

func (r *Run) addAdvice(line string) { r.Advice = strings.TrimPrefix(r.Advice+"\n"+line, "\n") }

// A samplerSelector has the signature of model.SelectSampler.
type samplerSelector func(torch.Device, model.Architecture, model.Workload) (*model.FusedSampler, error)

// selectSampler returns nil for the tensor rollout, with an error if that is a fallback.
func (s *search) selectSampler(device torch.Device) (*model.FusedSampler, error) {
	if s.BeamWidth > 1 {
		return nil, nil
	}
	workload := model.Workload{NodeCount: s.problem.NodeCount(), TourCount: s.Batch, RequiresGrad: s.requiresGrad()}
	if !s.isDecodingMethod() {
		workload.TourCount = 1 // On a CPU, hybrid's model decodes one greedy tour.
	}
	return s.samplerSelector(device, s.getArchitecture(), workload)
}
