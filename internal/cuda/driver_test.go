//go:build nvrtc

package cuda

import (
	"bytes"
	"cmp"
	"errors"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/activeroute/activeroute/internal/simt"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/torch/shim"
)

// mock controls testdata/mock_driver.cpp, whose only GPU has mockIndex.
var mock struct {
	fail                                                   func(function string)
	getLastLaunch                                          func() string
	getLiveObjectCount, getLaunchCount, getCarveoutPercent func() int32
}

const mockIndex = 1

type testParams = [2]int32

var testLaunch = simt.Launch[testParams]{Params: testParams{5, 6}, TaskCount: 9}

func TestMain(m *testing.M) {
	directory := testkit.Must(os.MkdirTemp("", "mock-driver"))
	defer os.RemoveAll(directory)
	driverPath = filepath.Join(directory, "libcuda.so")
	compiler := cmp.Or(os.Getenv("CXX"), "c++")
	command := exec.Command(compiler, "-shared", "-fPIC", "-o", driverPath, "testdata/mock_driver.cpp")
	if output, err := command.CombinedOutput(); err != nil {
		log.Panicf("%v\n%s", err, output)
	}
	library := testkit.Must(purego.Dlopen(driverPath, purego.RTLD_NOW))
	purego.RegisterLibFunc(&mock.fail, library, "mock_fail")
	purego.RegisterLibFunc(&mock.getLastLaunch, library, "mock_get_last_launch")
	purego.RegisterLibFunc(&mock.getLiveObjectCount, library, "mock_get_live_object_count")
	purego.RegisterLibFunc(&mock.getLaunchCount, library, "mock_get_launch_count")
	purego.RegisterLibFunc(&mock.getCarveoutPercent, library, "mock_get_carveout_percent")
	m.Run()
}

func loadMockKernel() (*Kernel[testParams], error) {
	device, err := openDevice(mockIndex)
	if err != nil {
		return nil, err
	}
	return loadKernel[testParams](device, simt.Program{Name: "Name"}, []byte("\x7fELF"))
}

// runRoundTrip makes every driver call, and returns the first error.
func runRoundTrip() error {
	kernel, err := loadMockKernel()
	if err != nil {
		return err
	}
	stream, err := kernel.Device.NewStream()
	if err != nil {
		return err
	}
	defer stream.Close()
	buffer := make([]byte, 8)
	address, err := stream.Allocate(len(buffer))
	if err != nil {
		return err
	}
	return cmp.Or(stream.Upload(address, buffer), kernel.Run(stream, testLaunch), stream.Download(buffer, address))
}

func TestDeviceAndLaunchMatchTheHeader(t *testing.T) {
	kernel, launch := testkit.Must(loadMockKernel()), testLaunch
	d := kernel.Device
	if d.Name != "Mock" || d.DriverVersion != "12.4" || d.Architecture != 86 ||
		d.MaxSharedBytes != 101376-simt.MaxSharedFieldBytes {
		t.Errorf("got %+v", d)
	}
	launch.SharedBytes = 60_000
	const expected = "grid 9 1 1, block 32 1 1, shared 60000, stream 0x123456789a, params 5 6"
	if err := kernel.Launch(0x123456789a, launch); err != nil || mock.getLastLaunch() != expected {
		t.Errorf("the launch was %q: %v", mock.getLastLaunch(), err)
	}
	launch.SharedBytes = 200_000
	if err := kernel.Launch(0, launch); err == nil || err.Error() != "cuLaunchKernel: CUDA_ERROR_INVALID_VALUE" {
		t.Errorf("too much shared memory returned %v", err)
	}
	if _, err := OpenDevice(mockIndex + 1); !errors.Is(err, ErrNoDevice) {
		t.Errorf("an invalid index returned %v", err)
	}
}

func TestEveryDriverErrorIsReportedAndLeaksNothing(t *testing.T) {
	defer mock.fail("")
	if err := runRoundTrip(); err != nil {
		t.Fatal(err)
	}
	for function := range strings.FieldsSeq(`cuDriverGetVersion cuDeviceGet cuDeviceGetName cuDeviceGetAttribute
		cuDevicePrimaryCtxRetain cuCtxPushCurrent_v2 cuCtxPopCurrent_v2 cuModuleLoadData cuModuleGetFunction
		cuFuncSetAttribute cuLaunchKernel cuMemAlloc_v2 cuMemAllocHost_v2 cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2
		cuStreamCreate cuEventCreate cuEventRecord cuEventSynchronize`) {
		mock.fail(function)
		err := runRoundTrip()
		if !errors.Is(err, ErrOutOfMemory) || !strings.Contains(err.Error(), strings.TrimSuffix(function, "_v2")+":") {
			t.Errorf("a failure of %s returned %v", function, err)
		}
		if count := mock.getLiveObjectCount(); count != 0 {
			t.Fatalf("a failure of %s leaked %d objects", function, count)
		}
	}
}

func TestCopiesOfAnySizePreserveTheirContent(t *testing.T) {
	stream := testkit.Must(testkit.Must(openDevice(mockIndex)).NewStream())
	defer stream.Close()
	expected := make([]byte, 2*StagingBytes+1001)
	address, random := testkit.Must(stream.Allocate(len(expected))), rand.NewChaCha8([32]byte{})
	for _, chunkBytes := range []int{70_001, StagingBytes, len(expected)} {
		testkit.Must(random.Read(expected))
		for offset := 0; offset < len(expected); offset += chunkBytes {
			source := slices.Clone(expected[offset:min(len(expected), offset+chunkBytes)])
			if err := stream.Upload(unsafe.Add(address, offset), source); err != nil {
				t.Fatal(err)
			}
			clear(source)
		}
		actual := make([]byte, len(expected))
		if err := stream.Download(actual, address); err != nil || !bytes.Equal(actual, expected) {
			t.Errorf("uploads of %d bytes were not read back: %v", chunkBytes, err)
		}
	}
}

func TestResidentTasksRespectTheMultiprocessorLimits(t *testing.T) {
	kernel := testkit.Must(loadMockKernel())
	for _, c := range []struct{ taskCount, sharedBytes, expectedCount, expectedPercent int }{
		{taskCount: 8, sharedBytes: 1000, expectedCount: 72 * 8, expectedPercent: 16},
		{taskCount: 24, sharedBytes: 1000, expectedCount: 72 * 16, expectedPercent: 32},
		{taskCount: 24, sharedBytes: 19_456, expectedCount: 72 * 5, expectedPercent: 100},
	} {
		count, err := kernel.ReserveResidentTasks(c.taskCount, c.sharedBytes)
		if err != nil || count != c.expectedCount || int(mock.getCarveoutPercent()) != c.expectedPercent {
			t.Errorf("%+v: got %d tasks and %d%%, %v", c, count, mock.getCarveoutPercent(), err)
		}
	}
}

func TestRunIsGrantedInRequestOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const streamCount = 5
		kernel, initialCount := testkit.Must(loadMockKernel()), mock.getLaunchCount()
		kernel.Device.launchLock <- struct{}{}
		var group sync.WaitGroup
		for i := range int32(streamCount) {
			stream := testkit.Must(kernel.Device.NewStream())
			defer stream.Close()
			group.Go(func() {
				if err := kernel.Run(stream, simt.Launch[testParams]{Params: testParams{i, i}}); err != nil {
					t.Error(err)
				}
			})
			synctest.Wait()
		}
		if mock.getLaunchCount() != initialCount {
			t.Error("a launch did not wait for the lock")
		}
		<-kernel.Device.launchLock
		group.Wait()
		if !strings.HasSuffix(mock.getLastLaunch(), "params 4 4") {
			t.Errorf("the last launch was %q", mock.getLastLaunch())
		}
	})
}

func TestLoadProgramCompilesOnceWithNoLibtorch(t *testing.T) {
	home := t.TempDir()
	t.Setenv(shim.HomeVariable, home)
	program := simt.Program{Name: "Name", Source: `extern "C" __global__ void Name_entry() {} // ` + home}
	first := testkit.Must(LoadProgram[testParams](mockIndex, program))
	second := testkit.Must(LoadProgram[testParams](mockIndex, program))
	if paths := testkit.Must(filepath.Glob(filepath.Join(home, "kernels", "*"))); first != second || len(paths) != 1 {
		t.Errorf("got kernels %p and %p, and cache files %v", first, second, paths)
	}
}
