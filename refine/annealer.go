package refine

import (
	"github.com/activeroute/activeroute/internal/simt"
	"github.com/activeroute/activeroute/refine/kernel"
)

// NewAnnealer returns an annealer for code on the host to drive, with memory for so many stops' links and routes.
func (c *Calibration) NewAnnealer(stopLinkCount, maxRouteCount int32) *kernel.Annealer {
	in := c.Instance.Kernel
	in.Features |= kernel.Unassigned
	layout := in.NewLayout(stopLinkCount, maxRouteCount+1)
	work := kernel.Batch{
		Instance: in, Params: c.Kernel,
		Workspace: resizeWorkspace(&deviceMemory{}, kernel.Workspace{}, layout, 1),
	}
	annealer := &kernel.Annealer{}
	annealer.Initialize(&work, 0, simt.NewSharedMemory(kernel.SharedBytes))
	return annealer
}
