// Package simt has the primitives of the kernel subset: Go code that also runs on a GPU, as generated CUDA C++.
//
// One warp runs one task. Code is scalar and identical in all lanes, except in a loop over Lanes.
// docs/kernels.md defines the subset.
package simt

import (
	_ "embed"
	"fmt"
	"unsafe"
)

// LaneCount is the number of threads in a warp.
const LaneCount = 32

// MaxSharedFieldBytes bounds the shared memory of a kernel's fields tagged `simt:"shared"`.
const MaxSharedFieldBytes = 640

//go:embed support.h
var supportHeader string

// A Program is a kernel's generated CUDA C++.
type Program struct {
	Name   string // of the Go function; the entry point is Name + "_entry"
	Source string

	defines string
}

// EntryPoint returns the symbol that launches the program.
func (p Program) EntryPoint() string { return p.Name + "_entry" }

// TranslationUnit returns the source with its support code, which needs no include path.
func (p Program) TranslationUnit() string { return p.defines + supportHeader + p.Source }

// WithConstant returns a program in which Specialize returns value, so that the compiler removes unreachable code.
func (p Program) WithConstant(value uint32) Program {
	p.defines += fmt.Sprintf("#define SIMT_CONSTANT %du\n", value)
	return p
}

// WithResidentTasks returns a program that uses few enough registers for count tasks on each multiprocessor.
func (p Program) WithResidentTasks(count int) Program {
	p.defines += fmt.Sprintf("#define SIMT_RESIDENT_TASKS %d\n", count)
	return p
}

// A Launch is one call of a kernel. Params has the same memory layout in Go and in C++,
// and its slices must point to memory of the device that runs the kernel.
type Launch[P any] struct {
	Params      P
	TaskCount   int
	SharedBytes int // for each task; see MeasureShared
}

// Run executes the launch's tasks in Go, one after another.
func (l Launch[P]) Run(kernel func(task int32, params P, shared *SharedMemory)) {
	shared := NewSharedMemory(l.SharedBytes)
	for task := range int32(l.TaskCount) {
		shared.offset = 0
		kernel(task, l.Params, shared)
	}
}

// SharedMemory is a task's scratch memory, which all its lanes can access. Its initial content is undefined.
type SharedMemory struct {
	buffer []byte // nil while measuring
	offset int
}

// NewSharedMemory returns byteCount bytes of scratch memory, for kernel code that runs as Go.
func NewSharedMemory(byteCount int) *SharedMemory {
	return &SharedMemory{buffer: make([]byte, byteCount)}
}

// sharedAlignment must equal that in support.h.
const sharedAlignment = 16

// Allocate returns the next length elements of shared memory. T must not contain a slice.
func Allocate[T any](shared *SharedMemory, length int32) []T {
	start := shared.offset
	byteCount := int(length) * int(unsafe.Sizeof(*new(T)))
	shared.offset += (byteCount + sharedAlignment - 1) &^ (sharedAlignment - 1)
	if shared.buffer == nil || length == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&shared.buffer[start:shared.offset][0])), length)
}

// MeasureShared returns the bytes of shared memory that allocate requests. The slices that it gets are nil.
func MeasureShared(allocate func(*SharedMemory)) int {
	var shared SharedMemory
	allocate(&shared)
	return shared.offset
}
