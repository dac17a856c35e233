package torch

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"unsafe"
)

// A Tensor is an array on a device. It is valid until the end of the scope that created it.
type Tensor struct{ ref *tensorRef }

type tensorRef struct {
	session    *Session
	handle     int64 // 0 once freed
	isRetained bool
}

// A DType is an element type, numbered as c10::ScalarType.
type DType int

// The element types in use.
const (
	Int64   DType = 4
	Float32 DType = 6
	Float64 DType = 7
)

// An Element is a Go type that a tensor can hold.
type Element interface{ int64 | float32 | float64 }

func getDType[T Element]() DType {
	switch any(T(0)).(type) {
	case int64:
		return Int64
	case float32:
		return Float32
	default:
		return Float64
	}
}

// New copies values to the session's device, in row-major order.
func New[T Element](s *Session, values []T, shape ...int) Tensor {
	words := []int64{int64(getDType[T]())}
	for _, size := range shape {
		words = append(words, int64(size))
	}
	if CountElements(shape) != len(values) {
		panicOnError(fmt.Errorf("got %d values for shape %v, expected %d", len(values), shape, CountElements(shape)))
	}
	host := s.adoptHandle(s.sendRequest(requestFromHost, unsafe.Pointer(unsafe.SliceData(values)), words...))
	const nonBlocking = true // CUDA has copied pageable memory to a staging buffer by the time that it returns.
	return host.call("to.device", s.device, getDType[T](), nonBlocking)
}

// Values copies a tensor to Go as T, in row-major order. On a GPU it waits for the device.
func Values[T Element](t Tensor) []T {
	values := make([]T, CountElements(t.Shape()))
	host := t.call("to.device", CPU, getDType[T]()).Contiguous()
	bytes := int64(len(values)) * int64(unsafe.Sizeof(T(0)))
	t.Session().sendRequest(requestToHost, unsafe.Pointer(unsafe.SliceData(values)), host.handle(), bytes)
	return values
}

// Data returns the memory of a contiguous tensor, not copied, or nil on Meta and for the zero Tensor. It is valid
// as long as t is. On a GPU it is device memory, which Go must not access: it can only be passed to a kernel.
func Data[T Element](t Tensor) []T {
	if !t.IsDefined() || t.Session().device == Meta {
		return nil
	}
	var address unsafe.Pointer
	t.Session().sendRequest(requestData, unsafe.Pointer(&address), t.handle(), int64(getDType[T]()))
	return unsafe.Slice((*T)(address), t.Len())
}

// CountElements returns the number of elements in a tensor of the given shape.
func CountElements(shape []int) int {
	count := 1
	for _, size := range shape {
		count *= size
	}
	return count
}

// IsDefined reports whether t is a tensor, and not the zero value.
func (t Tensor) IsDefined() bool { return t.ref != nil }

// Session returns the session that owns t.
func (t Tensor) Session() *Session { return t.ref.session }

// Shape returns t's size in each dimension.
func (t Tensor) Shape() []int {
	s := t.Session()
	shape := make([]int, s.sendRequest(requestShape, nil, t.handle()))
	for i := range shape {
		shape[i] = int(s.responseWords[1+i])
	}
	return shape
}

// Len returns the number of t's elements.
func (t Tensor) Len() int { return CountElements(t.Shape()) }

// Retain moves t to the enclosing scope when the innermost scope ends.
func (t Tensor) Retain() Tensor {
	t.ref.isRetained = true
	return t
}

// Free releases t before its scope ends. An autograd graph that needs its values keeps its own reference.
func (t Tensor) Free() {
	t.Session().sendRequest(requestFree, nil, t.handle())
	t.ref.handle = 0
}

// Share returns a detached tensor of s that shares t's memory.
func (s *Session) Share(t Tensor) Tensor { return s.call("detach", t) }

// RequireGrad makes the leaf tensor t a valid input of Grad.
func (t Tensor) RequireGrad() Tensor {
	t.Session().sendRequest(requestRequireGrad, nil, t.handle())
	return t
}

// Grad returns the gradient of Σ outputs[i]·outputGradients[i] with respect to each
// input, and frees the autograd graph of the outputs.
func (s *Session) Grad(outputs, outputGradients, inputs []Tensor) []Tensor {
	if len(outputs) != len(outputGradients) || len(inputs) == 0 {
		panicOnError(fmt.Errorf("got %d inputs, %d outputs and %d output gradients: "+
			"expected at least one input, and one gradient per output", len(inputs), len(outputs), len(outputGradients)))
	}
	words := []int64{int64(len(outputs))}
	for _, list := range [][]Tensor{outputs, outputGradients, inputs} {
		words = appendHandles(words, list)
	}
	handles := make([]int64, len(inputs))
	panicOnError(invokeShim(requestGrad, words, handles, nil))
	gradients := make([]Tensor, len(inputs))
	for i, handle := range handles {
		gradients[i] = s.adoptHandle(handle)
	}
	return gradients
}

func (t Tensor) handle() int64 {
	if t.ref == nil || t.ref.handle == 0 {
		panicOnError(errors.New("a tensor was used outside its scope"))
	}
	return t.ref.handle
}

func appendHandles(words []int64, tensors []Tensor) []int64 {
	for _, t := range tensors {
		words = append(words, t.handle())
	}
	return words
}

func (s *Session) adoptHandle(handle int64) Tensor {
	ref := &tensorRef{session: s, handle: handle}
	s.liveTensors = append(s.liveTensors, ref)
	return Tensor{ref: ref}
}

// operatorHandles maps "name.overload" to the shim's handle.
var operatorHandles sync.Map

func (s *Session) findOperator(name string) int64 {
	if handle, found := operatorHandles.Load(name); found {
		return handle.(int64)
	}
	text := append([]byte(name), 0)
	handle := s.sendRequest(requestFind, unsafe.Pointer(&text[0]))
	operatorHandles.Store(name, handle)
	return handle
}

// call runs an ATen operator whose first argument is t.
func (t Tensor) call(name string, arguments ...any) Tensor {
	s := t.Session()
	return s.dispatchCall(name, append(s.requestWords[:0], s.findOperator(name), tagTensor, t.handle()), arguments)
}

// call runs an ATen operator and returns its last result. Omitted arguments take their default values.
func (s *Session) call(name string, arguments ...any) Tensor {
	return s.dispatchCall(name, append(s.requestWords[:0], s.findOperator(name)), arguments)
}

func (s *Session) dispatchCall(name string, words []int64, arguments []any) Tensor {
	if atomic.LoadInt32(s.interrupt) != 0 {
		panicOnError(errors.New("interrupted"))
	}
	for _, argument := range arguments {
		words = appendArgument(words, argument)
	}
	s.requestWords = words
	if err := invokeShim(requestCall, words, s.responseWords[:], nil); err != nil {
		panicOnError(fmt.Errorf("%w (in %s)", err, name))
	}
	return s.adoptHandle(s.responseWords[0])
}

func appendArgument(words []int64, argument any) []int64 {
	switch value := argument.(type) {
	case nil:
		return append(words, tagNone, 0)
	case Tensor:
		return append(words, tagTensor, value.handle())
	case int:
		return append(words, tagInt, int64(value))
	case int64:
		return append(words, tagInt, value)
	case DType:
		return append(words, tagInt, int64(value))
	case float64:
		return append(words, tagFloat, int64(math.Float64bits(value)))
	case bool:
		if value {
			return append(words, tagBool, 1)
		}
		return append(words, tagBool, 0)
	case Device:
		return append(words, tagDevice, value.encodeWord())
	case []int:
		words = append(words, tagInts, int64(len(value)))
		for _, item := range value {
			words = append(words, int64(item))
		}
		return words
	case []Tensor:
		return appendHandles(append(words, tagTensors, int64(len(value))), value)
	default:
		panic("torch: unsupported operator argument type")
	}
}
