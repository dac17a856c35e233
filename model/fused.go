package model

import (
	"github.com/activeroute/activeroute/internal/simt"
	"github.com/activeroute/activeroute/model/kernel"
	"github.com/activeroute/activeroute/torch"
)

// A FusedSampler decodes whole tours of an attention policy in one kernel, where the tensor rollout runs
// dozens of operators for each step. See SelectSampler.
type FusedSampler struct {
	launch func(*torch.Session, simt.Launch[kernel.Params]) error
	// parallelTours is the approximate number of tours that the device decodes concurrently.
	parallelTours int
	// launchWork bounds steps × nodes × width for those, so that a launch takes tens of milliseconds.
	launchWork int
	// chunkBytes is the largest working set for which the wide pass is one chunk.
	chunkBytes int
}

// NewHostSampler returns the sampler that runs the kernel as Go, on the CPU.
func NewHostSampler() *FusedSampler {
	runOnHost := func(_ *torch.Session, launch simt.Launch[kernel.Params]) error {
		launch.Run(kernel.SampleTour)
		return nil
	}
	return &FusedSampler{launch: runOnHost, parallelTours: 1, launchWork: 1e7, chunkBytes: defaultChunkBytes}
}

// run enqueues the kernel for every step. Between launches, the session can be interrupted.
func (f *FusedSampler) run(s *torch.Session, params kernel.Params, taskCount int) {
	shape := params.Shape
	stepWork := int(shape.NodeCount) * int(shape.Width) * (1 + (taskCount-1)/f.parallelTours)
	stepsPerLaunch := int32(max(1, f.launchWork/stepWork))
	for params.EndStep < shape.StepCount {
		if params.EndStep > 0 {
			s.Synchronize()
		}
		params.FirstStep = params.EndStep
		params.EndStep = min(params.FirstStep+stepsPerLaunch, shape.StepCount)
		launch := simt.Launch[kernel.Params]{
			Params:      params,
			TaskCount:   taskCount,
			SharedBytes: kernel.ComputeSharedBytes(shape),
		}
		s.Check(f.launch(s, launch))
	}
}

// decodeFused decodes the shard's tours with the encoding's sampler.
// If tables are trainable, it prepares their wide pass.
func (sh *shard) decodeFused(s *torch.Session, e *Encoding, t tables, strategy Strategy) {
	shape := strategy.stepInputs.Shape()
	problemCount, stepCount, tourCount := shape[0], shape[1], shape[2]
	allocate := func(dtype torch.DType, rowCount int) torch.Tensor {
		return s.Empty(dtype, problemCount, tourCount, rowCount, stepCount)
	}
	tours, logP := allocate(torch.Int64, 1), allocate(torch.Float32, 1)
	params := kernel.Params{
		Shape:        makeKernelShape(e.architecture, e.instance.nodeCount),
		AllowsSplits: e.instance.allowsSplits,
		Tours:        torch.Data[int64](tours),
		LogP:         torch.Data[float32](logP),
	}
	params.Shape.TourCount, params.Shape.StepCount = int32(tourCount), int32(stepCount)
	if e.trainableTables != nil {
		sh.widePass = &widePass{
			encoding: e, tables: t, nextNodes: tours, masks: allocate(torch.Float32, e.instance.nodeCount),
			residualCapacity: allocate(torch.Float32, 1), currentNodes: allocate(torch.Int64, 1),
		}
		params.Masks = torch.Data[float32](sh.widePass.masks)
		params.ResidualCapacity = torch.Data[float32](sh.widePass.residualCapacity)
		params.CurrentNodes = torch.Data[int64](sh.widePass.currentNodes)
	}
	s.Scope(func() {
		s.NoGrad(func() { params.Tables = exportTables(t, e.architecture.Heads) })
		params.Capacity = exportData[int64](sh.sliceProblems(s.Share(e.instance.capacity)))
		params.Demand = exportData[int64](sh.sliceProblems(s.Share(e.instance.demand)))
		params.Incumbent = exportData[int64](strategy.incumbent)
		if strategy.kind == sampling {
			params.Noise = exportData[float64](strategy.stepInputs)
		}
		e.sampler.run(s, params, problemCount*tourCount)
	})
	sh.tours = tours.Reshape(problemCount, tourCount, stepCount).T()
	sh.logP = logP.Reshape(problemCount, tourCount, stepCount).T()
}

func makeKernelShape(architecture Architecture, nodeCount int) kernel.Shape {
	return kernel.Shape{
		NodeCount: int32(nodeCount),
		Width:     int32(architecture.Width),
		HeadCount: int32(architecture.Heads),
	}
}

// exportData returns t's elements in row-major order, or nil for the zero Tensor.
func exportData[T torch.Element](t torch.Tensor) []T {
	if !t.IsDefined() {
		return nil
	}
	return torch.Data[T](t.Contiguous())
}

// exportTables copies tables into the kernel's layouts.
func exportTables(t tables, headCount int) kernel.Tables {
	shape := t[pointers].Shape()
	splitHeads := func(table torch.Tensor) torch.Tensor { return table.Reshape(shape[0], headCount, shape[1], -1) }
	exported := kernel.Tables{
		Queries:       exportData[float32](t[queries]),
		CapacityQuery: exportData[float32](t[capacityQuery]),
		Keys:          exportData[float32](splitHeads(t[keys]).T()),
		Values:        exportData[float32](splitHeads(t[values]).Transpose(1, 2)),
		Pointers:      exportData[float32](t[pointers].T()),
		ArcScores:     exportData[float32](t[arcScores]),
	}
	if t[hiddenWeights].IsDefined() { // All problems have the same weights.
		exported.HiddenWeights = exportData[float32](t[hiddenWeights].Narrow(0, 0, 1).T())
		exported.OutputWeights = exportData[float32](t[outputWeights].Narrow(0, 0, 1).T())
	}
	return exported
}
