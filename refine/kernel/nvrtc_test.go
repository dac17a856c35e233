//go:build nvrtc

package kernel

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/internal/cuda"
	"github.com/activeroute/activeroute/internal/testkit"
)

func TestKernelCompilesWithinItsRegisters(t *testing.T) {
	compiler := testkit.Must(cuda.LoadCompiler())
	for _, c := range []struct {
		features                   Features
		architecture, maxRegisters int
	}{
		{CostTable, 90, 96},
		{HashedRegions | Resources, 80, 128},
		{CostTable | Fleet | Windows | Durations | Pickups | Prizes, 90, 128},
	} {
		t.Run(fmt.Sprint(c.features, "_sm", c.architecture), func(t *testing.T) {
			t.Parallel()
			_, log, err := compiler.Compile(NewProgram(c.features), c.architecture)
			if err != nil {
				t.Fatal(err)
			}
			t.Log(log)
			registerCount := testkit.Must(strconv.Atoi(regexp.MustCompile(`Used (\d+) registers`).FindStringSubmatch(log)[1]))
			if registerCount > c.maxRegisters {
				t.Errorf("%d registers, expected at most %d", registerCount, c.maxRegisters)
			}
			hasSpills := !strings.Contains(log, " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads")
			if hasSpills && c.features == CostTable {
				t.Error("the kernel for plain CVRP uses local memory")
			}
		})
	}
}
