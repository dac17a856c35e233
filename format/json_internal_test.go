package format

import (
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

func FuzzExtractedMatricesMatchProtojson(f *testing.F) {
	for _, text := range []string{
		`{"distances": [0, 1.5, 1e3, "Infinity"], "durations" : [12345.678]}`,
		`{"distances": [], "durations": ["7", -1]}`,
		`{"name": "distances", "distances": [1]}`,
		`{"name": "\"distances", "durations": [2]}`,
		`{"name": "\"distances\": [1]"}`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var actual, expected pb.Problem
		if protojson.Unmarshal(text, &expected) == nil {
			if err := unmarshalJSON(source{text: text}, &actual); err != nil || !proto.Equal(&actual, &expected) {
				t.Errorf("got %v, %v; expected %v", &actual, err, &expected)
			}
		}
	})
}

func TestUnmarshalJSONKeepsMatricesOfCreateJobRequest(t *testing.T) {
	content := `{"request": {"problem": {"distances": [0, 7, 5, 0], "durations": [0, 60, 90, 0]}}}`
	request := &pb.CreateJobRequest{}
	if err := UnmarshalJSON("request", []byte(content), request); err != nil {
		t.Fatal(err)
	}
	expected := &pb.Problem{Distances: []float64{0, 7, 5, 0}, Durations: []float64{0, 60, 90, 0}}
	if problem := request.GetRequest().GetProblem(); !proto.Equal(problem, expected) {
		t.Errorf("problem is %v, expected %v", problem, expected)
	}
}
