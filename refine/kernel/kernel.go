// Package kernel is the local search: ruin and recreate, exchanges, crossover, penalties and annealing.
//
// It is in the kernel subset of Go (docs/kernels.md), and uses only integers and flat arrays, so a CPU runs it as Go
// and a GPU runs its translation, with identical results. RunWorker is the entry point.
package kernel

import (
	_ "embed"

	"github.com/activeroute/activeroute/internal/simt"
)

//go:generate go run github.com/activeroute/activeroute/internal/simt/simtgen RunWorker search.cu

//go:embed search.cu
var source string

// ResidentWorkers returns how many workers a GPU's multiprocessor holds. With 20, each lane has 96 registers;
// the features other than CostTable need more.
func ResidentWorkers(features Features) int {
	if features == CostTable {
		return 20
	}
	return 16
}

// NewProgram returns RunWorker as CUDA C++, specialised for batches whose Instance has exactly these features.
func NewProgram(features Features) simt.Program {
	program := simt.Program{Name: "RunWorker", Source: source}
	return program.WithConstant(uint32(features)).WithResidentTasks(ResidentWorkers(features))
}
