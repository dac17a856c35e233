// Package torch is a thin binding to libtorch: tensors, autograd and devices.
//
// All work happens inside Run. Operators return no errors, so that model code
// reads like its equations: a failure unwinds to Run, which returns it.
package torch

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Session is libtorch's state on one OS thread; libtorch's modes are thread-local.
// It owns every tensor created through it, and only its goroutine may use them.
type Session struct {
	device        Device
	stream        uintptr
	interrupt     *int32
	liveTensors   []*tensorRef // oldest first, so a scope is a suffix
	workers       []*sessionThread
	graphs        []*Graph
	isCapturing   bool
	requestWords  []int64
	responseWords [1 + maxRank]int64
}

// A sessionError is the panic value that propagates an error to Run.
type sessionError struct{ error }

// Run calls work with a new session, and frees all its tensors afterwards.
func Run(device Device, work func(*Session)) error {
	if _, err := Load(); err != nil {
		return err
	}
	interrupt, freeFlag := newInterruptFlag()
	defer freeFlag()
	mainThread := startThread(device, interrupt)
	defer mainThread.stop()
	err := <-mainThread.submit(work)
	if err != nil && device.kind == kindCUDA && !errors.Is(err, ErrOutOfMemory) {
		// Some CUDA errors are sticky: they persist in the process. A second operation detects that.
		if <-mainThread.submit(func(s *Session) { Values[float32](s.Full(1, Float32, 1)) }) != nil {
			return fmt.Errorf("%w: %w", ErrDeviceLost, err)
		}
	}
	return err
}

// Device returns the device of the session's tensors.
func (s *Session) Device() Device { return s.device }

// Check aborts the session's work if err is not nil, as a failed operator does. Run then returns err.
func (*Session) Check(err error) { panicOnError(err) }

// Synchronize waits for the session's work on the device, unless it is being captured. It can be interrupted.
func (s *Session) Synchronize() {
	if !s.isCapturing && s.device != Meta {
		s.Scope(func() { Values[float32](s.Empty(Float32, 1)) })
	}
}

// Scope calls work, then frees the tensors that the session and its workers created during it, except those
// marked with Retain. Go's garbage collector can't manage tensors, because it doesn't see their size.
func (s *Session) Scope(work func()) {
	defer s.releaseFrom(len(s.liveTensors))
	startIndexes := make([]int, len(s.workers))
	for i, worker := range s.workers {
		startIndexes[i] = len(worker.session.liveTensors)
	}
	defer func() {
		startIndexes = append(startIndexes, make([]int, len(s.workers)-len(startIndexes))...)
		for i, worker := range s.workers {
			worker.session.releaseFrom(startIndexes[i])
		}
	}()
	work()
}

func (s *Session) releaseFrom(startIndex int) {
	s.requestWords = s.requestWords[:0]
	retained := s.liveTensors[:startIndex]
	for _, ref := range s.liveTensors[startIndex:] {
		if ref.isRetained {
			ref.isRetained = false
			retained = append(retained, ref)
		} else if ref.handle != 0 {
			s.requestWords = append(s.requestWords, ref.handle)
			ref.handle = 0
		}
	}
	s.liveTensors = retained
	s.sendRequest(requestFree, nil, s.requestWords...)
}

// ScopeContext is like Scope, but interrupts work when ctx is done. It reports whether work finished.
func (s *Session) ScopeContext(ctx context.Context, work func()) (finished bool) {
	return s.RunContext(ctx, func() { s.Scope(work) })
}

// RunContext is like ScopeContext, but opens no scope.
func (s *Session) RunContext(ctx context.Context, work func()) (finished bool) {
	if ctx.Err() != nil {
		return false
	}
	flagSet := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		atomic.StoreInt32(s.interrupt, 1)
		close(flagSet)
	})
	defer func() {
		if stop() {
			return
		}
		<-flagSet
		atomic.StoreInt32(s.interrupt, 0)
		if cause := recover(); cause != nil {
			if _, isSessionError := cause.(sessionError); !isSessionError {
				panic(cause)
			}
		}
	}()
	work()
	return true
}

// NoGrad calls work without recording operations for Grad.
func (s *Session) NoGrad(work func()) {
	previous := s.sendRequest(requestGradMode, nil, 0)
	defer s.sendRequest(requestGradMode, nil, previous)
	work()
}

// ListOperators calls work, and returns the operators that it ran on this thread, apart from views and allocations.
// A GPU launches about one kernel for each.
func (s *Session) ListOperators(work func()) (names []string) {
	s.sendRequest(requestStartLog, nil)
	defer func() {
		var text *byte
		s.sendRequest(requestStopLog, unsafe.Pointer(&text))
		names = strings.Fields(unix.BytePtrToString(text))
	}()
	work()
	return nil
}

// Parallel calls work workerCount times concurrently: index 0 with s, and the others with worker sessions
// on their own threads. A call may use another session's tensors only through Share.
func (s *Session) Parallel(workerCount int, work func(workerIndex int, s *Session)) {
	for len(s.workers) < workerCount-1 {
		s.workers = append(s.workers, startThread(s.device, s.interrupt))
	}
	results := make([]<-chan error, workerCount-1)
	for i := range results {
		results[i] = s.workers[i].submit(func(worker *Session) { work(i+1, worker) })
	}
	workers := s.workers
	s.workers = nil // Scopes of call 0 must not free the tensors of running workers.
	err := recoverError(func() { work(0, s) })
	s.workers = workers
	for _, result := range results {
		if workerErr := <-result; err == nil {
			err = workerErr
		}
	}
	if err != nil {
		panic(sessionError{err})
	}
}

// sendRequest sends a request to the shim, and returns the first word of the response.
func (s *Session) sendRequest(kind int, data unsafe.Pointer, in ...int64) int64 {
	panicOnError(invokeShim(kind, in, s.responseWords[:], data))
	return s.responseWords[0]
}

func panicOnError(err error) {
	if err != nil {
		panic(sessionError{err})
	}
}

// recoverError converts any panic in work to an error, so that a failure in one solve doesn't crash the process.
func recoverError(work func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case sessionError:
			err = cause.error
		default:
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	work()
	return nil
}

// A sessionThread runs work for one session on one OS thread.
type sessionThread struct {
	session  *Session
	tasks    chan func()
	startErr error
}

func startThread(device Device, interrupt *int32) *sessionThread {
	t := &sessionThread{session: &Session{device: device, interrupt: interrupt}, tasks: make(chan func())}
	go func() {
		runtime.LockOSThread() // Never unlocked, so the thread and libtorch's state for it end with the goroutine.
		response := t.session.responseWords[:]
		t.startErr = invokeShim(requestEnter, []int64{int64(uintptr(unsafe.Pointer(interrupt)))}, response, nil)
		if t.startErr == nil && t.session.hasOwnStream() {
			t.startErr = invokeShim(requestAcquireStream, []int64{int64(device.index)}, response, nil)
			t.session.stream = uintptr(response[0])
		}
		for task := range t.tasks {
			task()
		}
	}()
	return t
}

func (t *sessionThread) submit(work func(*Session)) <-chan error {
	result := make(chan error, 1)
	t.tasks <- func() {
		result <- recoverError(func() {
			panicOnError(t.startErr)
			work(t.session)
		})
	}
	return result
}

func (t *sessionThread) stop() {
	for _, worker := range t.session.workers {
		worker.stop()
	}
	cleanupResult := t.submit(func(s *Session) {
		for len(s.liveTensors) > 0 { // Runs twice if a tensor was marked with Retain outside any scope.
			s.releaseFrom(0)
		}
		s.sendRequest(requestLeave, nil)
		for len(s.graphs) > 0 {
			s.graphs[0].Free()
		}
		if s.hasOwnStream() {
			s.sendRequest(requestReleaseStream, nil)
		}
	})
	close(t.tasks)
	<-cleanupResult //nolint:errcheck // Only a failed start or a lost GPU fails here, and submit has reported those.
}
