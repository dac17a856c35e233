package wire_test

import (
	"os"
	"testing"

	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

func readDispatchFile(name string) *pb.File {
	return &pb.File{Name: name, Content: testkit.Must(os.ReadFile("../../testdata/dispatch-cases/" + name))}
}

func newFileRequest(stopsFileName, matrixFileName string, rules *pb.Rules) *pb.SolveRequest {
	file := &pb.ProblemFile{Name: stopsFileName, Content: readDispatchFile(stopsFileName).GetContent(), Rules: rules}
	if matrixFileName != "" {
		file.Matrix = readDispatchFile(matrixFileName)
	}
	return &pb.SolveRequest{Input: &pb.SolveRequest_File{File: file}}
}

func TestDecodeStoredRequestSkipsPlausibilityChecks(t *testing.T) {
	rules := &pb.Rules{Capacity: []float64{900}, Speed: new(10.0)}
	message := &pb.SolveRequest{}
	testkit.Must(0, format.UnmarshalJSON("", []byte(`{"problem": {"depot": {"latLng": {"lat": 52, "lng": 5}},
		"stops": [{"latLng": {}}]}, "initial": {"routes": [{"stopIds": ["1"]}]}, "pins": ["1"]}`), message))
	for i, request := range []*pb.SolveRequest{
		message,
		newFileRequest("osrm-swapped.csv", "osrm-swapped.json", &pb.Rules{Capacity: []float64{12}}),
		newFileRequest("matrix-in-km.csv", "matrix-in-km.matrix.csv", rules),
		newFileRequest("zero-coordinates.csv", "", rules),
		newFileRequest("xy-degrees.csv", "", rules),
		newFileRequest("service-unit.csv", "", rules),
		newFileRequest("wrong-demand.csv", "", rules),
	} {
		call, err := wire.DecodeStoredRequest(request, nil)
		if err != nil || len(call.Pins()) != len(request.GetPins()) {
			t.Errorf("request %d: error %v, or its pins were lost", i, err)
		}
		if _, err := wire.DecodeRequest(request, nil); err == nil {
			t.Errorf("request %d: DecodeRequest returned no error", i)
		}
	}
}

func TestDecodeStoredRequestDropsPinsThatViolateMaxDistance(t *testing.T) {
	rules := &pb.Rules{Capacity: []float64{9}, MaxDistance: new(21.0)}
	request := newFileRequest("ors-units.csv", "ors-units.json", rules)
	request.Earlier = &pb.SolveRequest_InitialFile{InitialFile: &pb.File{Content: []byte("route,id,pinned\n1,shop1,x")}}
	if call := testkit.Must(wire.DecodeStoredRequest(request, nil)); call.StopCount() != 5 || call.Pins() != nil {
		t.Errorf("%d stops, pins %v", call.StopCount(), call.Pins())
	}
}
