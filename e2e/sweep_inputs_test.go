//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

var (
	routeShapes = []string{"long routes", "short routes", "tight fleet"}
	shapes      = append([]string{"clustered", "one-way matrix"}, routeShapes...)
)

// generateProblem returns nil if shape needs a matrix and stopCount exceeds cvrp.MaxMatrixStops.
func generateProblem(shape string, stopCount int, seed uint64) *cvrp.Problem {
	config := cvrp.GeneratorConfig{StopCount: stopCount, Seed: seed}
	switch shape {
	case "long routes":
		config.RouteSize = float64(stopCount) / 3
	case "short routes":
		config.RouteSize = 2
	case "clustered":
		config.ClusterCount = 6
	}
	problem := testkit.Must(cvrp.Generate(config))
	spec := problem.Spec()
	switch {
	case shape == "tight fleet":
		var totalDemand float64
		for _, demand := range spec.Demands {
			totalDemand += demand[0]
		}
		spec.Vehicles = int(math.Ceil(totalDemand / spec.Capacity[0]))
	case shape == "one-way matrix" && stopCount > cvrp.MaxMatrixStops:
		return nil
	case shape == "one-way matrix":
		random := testkit.NewRandom(int(seed))
		nodeCount := problem.NodeCount()
		for i := range nodeCount * nodeCount {
			distance := problem.Distance(i/nodeCount, i%nodeCount)
			spec.Matrix = append(spec.Matrix, math.Round(distance*(1+0.3*random.Float64())))
		}
		spec.Points = nil
	}
	return testkit.Must(cvrp.New(spec))
}

// writeInputs writes problem in every applicable input format, and returns the file paths by format name.
func writeInputs(directory string, problem *cvrp.Problem) map[string][]string {
	message := &pb.Problem{}
	for _, part := range testkit.Must(format.EncodeProblem(problem, true)) {
		proto.Merge(message, part)
	}
	stopsPath := writeFile(directory, "a.csv", formatStopsCSV(problem))
	paths := map[string][]string{
		"JSON": {writeFile(directory, "a.json", testkit.Must(protojson.Marshal(message)))},
		"CSV":  {stopsPath},
	}
	var vrplib bytes.Buffer
	if spec := problem.Spec(); spec.Points != nil {
		must(format.WriteVRPLIB(&vrplib, problem))
	} else {
		nodeCount := problem.NodeCount()
		var demands, matrix bytes.Buffer
		for node := range nodeCount {
			fmt.Fprintln(&demands, node+1, spec.Demands[node][0])
			fmt.Fprintln(&matrix, strings.Trim(fmt.Sprint(spec.Matrix[node*nodeCount:][:nodeCount]), "[]"))
		}
		fmt.Fprintf(&vrplib, "DIMENSION: %d\nCAPACITY: %g\n", nodeCount, spec.Capacity[0])
		vrplib.WriteString("EDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\n")
		fmt.Fprintf(&vrplib, "EDGE_WEIGHT_SECTION\n%sDEMAND_SECTION\n%s", &matrix, &demands)
		matrixCSV := strings.ReplaceAll(strings.TrimSpace(matrix.String()), " ", ",")
		osrmJSON := `{"code":"Ok","distances":[[` + strings.ReplaceAll(matrixCSV, "\n", "],[") + "]]}"
		paths["CSV"] = []string{stopsPath, writeFile(directory, "matrix.csv", []byte(matrixCSV))}
		paths["OSRM"] = []string{stopsPath, writeFile(directory, "osrm.json", []byte(osrmJSON))}
	}
	paths["VRPLIB"] = []string{writeFile(directory, "a.vrp", vrplib.Bytes())}
	return paths
}

func formatStopsCSV(problem *cvrp.Problem) []byte {
	spec := problem.Spec()
	content := []byte("id,demand\n")
	if spec.Points != nil {
		content = []byte("id,demand,x,y\n")
	}
	for node := range problem.NodeCount() {
		content = fmt.Appendf(content, "%s,%g", problem.ID(node), spec.Demands[node][0])
		if spec.Points != nil {
			content = fmt.Appendf(content, ",%g,%g", spec.Points[node].X, spec.Points[node].Y)
		}
		content = append(content, '\n')
	}
	return content
}
