package wire

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
)

// ComputeProblemDigest hashes everything that determines a plan's feasibility and cost. It excludes the name, the
// attributes, the file's format, the settings, and the part of an initial plan that is not pinned.
func (c Call) ComputeProblemDigest() string {
	hash := sha256.New()
	spec := c.Spec()
	parts, _ := format.EncodeProblem(c.Problem, false) // It can't fail without matrices.
	parts[0].Name, parts[0].AttributeNames, parts[0].Units, parts[0].Depot.Attributes = "", nil, nil, nil
	var buffer []byte
	for _, part := range parts {
		for _, stop := range part.GetStops() {
			stop.Attributes = nil
		}
		buffer, _ = proto.MarshalOptions{Deterministic: true}.MarshalAppend(buffer[:0], part) // cvrp.New validated its text.
		hash.Write(buffer)
	}
	for _, matrix := range [][]float64{spec.Matrix, spec.Durations} {
		fmt.Fprintln(hash, len(matrix))
		for row := range slices.Chunk(matrix, c.NodeCount()) {
			_ = binary.Write(hash, binary.LittleEndian, row) // A hash returns no error.
		}
	}
	pins := slices.SortedFunc(slices.Values(c.Pins()), func(a, b cvrp.Route) int {
		return cmp.Compare(a[0].Stop, b[0].Stop)
	})
	fmt.Fprint(hash, spec.Metric, c.Now(), pins, len(pins) > 0 && c.IsInterchangeable())
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
