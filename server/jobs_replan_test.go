package server

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

const quickSettings = `"settings": {"method": "refine", "iterations": 1, "threads": 1}`

func (s testServer) createContinuation(id, requestJSON string) (*pb.Job, error) {
	request := &pb.CreateJobRequest{}
	if err := protojson.Unmarshal([]byte(requestJSON), request); err != nil {
		s.t.Fatal(err)
	}
	request.ContinueFrom = id
	response, err := s.CreateJob(s.t.Context(), request)
	return response.GetJob(), err
}

// assertContinuation continues job id, compares the new plan with expected, and returns the new job's result.
func (s testServer) assertContinuation(id, requestJSON, expected string) *pb.WatchJobResponse {
	s.t.Helper()
	job, err := s.createContinuation(id, requestJSON)
	if err != nil {
		s.t.Fatal(err)
	}
	result := s.waitForJobEnd(job.GetId())
	if actual := describeRoutes(result.GetProgress().GetPlan()); actual != expected {
		s.t.Errorf("%s: got %s, expected %s. %s", requestJSON, actual, expected, result.GetJob().GetError())
	}
	return result
}

func (s testServer) runJob(request *pb.SolveRequest) string {
	return s.waitForJobEnd(s.submitJob(request)).GetJob().GetId()
}

func (s testServer) fetchProblem(id string) *pb.Problem {
	problem := &pb.Problem{}
	stream := testkit.Must(s.GetProblem(s.t.Context(), &pb.GetProblemRequest{Id: id}))
	for _, response := range testkit.Must(receiveAll(stream)) {
		proto.Merge(problem, response.GetPart())
	}
	return problem
}

// The optimum is the route a, b, c, since the windows fix the order and one vehicle holds all three.
func newLineRequest() *pb.SolveRequest {
	return parseRequest(`{` + quickSettings + `, "problem": {"name": "line", "attribute_names": ["shop"],
		"rules": {"speed": 1, "capacity": [3], "start": 100, "service": 5}, "depot": {"point": {}}, "stops": [
			{"id": "a", "point": {"x": 10}, "demand": [1], "windows": [{"end": 110}], "attributes": ["Bakery 1"]},
			{"id": "b", "point": {"x": 20}, "demand": [1], "windows": [{"end": 210}], "attributes": ["Bakery 2"]},
			{"id": "c", "point": {"x": 30}, "demand": [1], "windows": [{"start": 140}], "service": 0,
				"attributes": ["Bakery 3"]}]}}`)
}

func TestReplanOfAReplanKeepsItsProgressAndOutlivesTheEarlierJobs(t *testing.T) {
	s := startServer(t, Config{}, nil)
	morningID := s.runJob(newLineRequest())
	first := s.assertContinuation(morningID, `{"request": {"pins": ["a"], "now": 200}, "changes": {
		"added": [{"id": "d", "point": {"x": -10}, "demand": [1], "attributes": ["Bakery 4"]}]}}`,
		"[[a b c][110 210 225] [d][210]] [] 80").GetJob()
	testkit.Must(s.DeleteJob(t.Context(), &pb.DeleteJobRequest{Id: morningID}))
	second := s.assertContinuation(first.GetId(), `{"request": {"pins": ["b"]}, "changes": {"cancelled": ["c"]}}`,
		"[[a b][110 210] [d][225]] [] 60").GetJob()
	testkit.Must(s.DeleteJob(t.Context(), &pb.DeleteJobRequest{Id: first.GetId()}))
	progress := s.assertContinuation(second.GetId(), `{}`, "[[a b][110 210] [d][225]] [] 60").GetProgress()
	if progress.GetRun().GetNow() != 215 || progress.GetPlan().GetRoutes()[0].GetPinned() != 2 {
		t.Errorf("got %v, expected a time of 215 and 2 pinned stops", progress)
	}
	if d := s.fetchProblem(second.GetId()).GetStops()[2]; d.GetAttributes()[0] != "Bakery 4" || d.GetService() != 5 {
		t.Errorf("got the stop %v, expected its attribute and the default service time", d)
	}
}

func TestReplanKeepsLoadedGoodsThatAnEarlierOneLeftOutOrCancelled(t *testing.T) {
	s := startServer(t, Config{}, nil)
	// Only the truck could reach "closed" in time, but it is on the van.
	id := s.runJob(newFleetReplanRequest())
	s.assertContinuation(id, `{"request": {"now": 101}, "changes": {"cancelled": ["optional"]}}`,
		"[spare[][] truck[new][106] van[first near return][10 111 121]] [closed] 80")
	run := s.assertContinuation(id, `{"request": {"interchangeable": true}, "changes": {"cancelled": ["new"]}}`,
		"[spare[][] truck[closed][110] van[first near return][10 110 120]] [optional] 107").GetProgress().GetRun()
	if !run.GetInterchangeable() {
		t.Errorf("got %v, expected interchangeable goods", run)
	}

	// The goods of c take one of the vehicle's three units, so the pickup needs a second vehicle.
	id = s.assertContinuation(s.runJob(newLineRequest()), `{"request": {"pins": ["a"]}, "changes": {"cancelled": ["c"]}}`,
		"[[a b][110 125]] [] 40").GetJob().GetId()
	s.assertContinuation(id, `{"changes": {"added": [{"id": "p", "point": {"x": 15}, "pickup": [3]}]}}`,
		"[[a b][110 125] [p][130]] [] 70")
}

func TestLockWithoutAFleetNamesARoute(t *testing.T) {
	s := startServer(t, Config{}, nil)
	id := s.assertContinuation(s.runJob(newLineRequest()), `{"changes": {"locks": {"a": "1", "c": "1", "b": "2"}}}`,
		"[1[a c][110 135] 2[b][120]] [] 100").GetJob().GetId()
	s.assertContinuation(id, `{"changes": {"locks": {"b": ""}}}`, "[1[a b c][110 125 140]] [] 60")
}

func TestMatrixRowsStayWithTheirStops(t *testing.T) {
	s := startServer(t, Config{}, nil)
	const matrix = `"distances": [7, 1, 2, 3,  40, 7, 5, 60,  70, 80, 7, 9,  10, 11, 120, 7]`
	id := s.runJob(parseRequest(`{` + quickSettings + `, "problem": {` + matrix + `, "stops": [{}, {}, {}]}}`))
	id = s.assertContinuation(id, `{"changes": {"cancelled": ["1"]}}`, "[[2 3][]] [] 21").GetJob().GetId()
	job := testkit.Must(s.createContinuation(id,
		`{"changes": {"cancelled": ["2"], "added": [{"id": "new"}], "same_location": {"new": "2"}}}`))
	testkit.AssertClose(t, "matrix", s.fetchProblem(job.GetId()).GetDistances(),
		[]float64{0, 3, 2, 10, 0, 120, 70, 9, 0}, 0)

	id = s.runJob(parseRequest(`{` + quickSettings + `, "problem": {` + matrix + `,
		"depot": {"location": 0}, "stops": [{"id": "a", "location": 3}]}}`))
	id = s.assertContinuation(id, `{"changes": {"added": [{"id": "b", "location": 2}]}}`,
		"[[b a][]] [] 21").GetJob().GetId()
	s.assertContinuation(id, `{"changes": {"added": [{"id": "c", "location": 1}]}}`, "[[c b a][]] [] 25")
}

func TestInvalidChangesAreRefusedWithTheirFields(t *testing.T) {
	s := startServer(t, Config{}, nil)
	lineID := s.assertContinuation(s.runJob(newLineRequest()), `{"request": {"pins": ["a"], "now": 120}}`,
		"[[a b c][110 130 145]] [] 60").GetJob().GetId()
	matrixID := s.runJob(parseRequest(`{` + quickSettings + `, "problem": {"distances": [0, 900, 900, 0],
		"depot": {"lat_lng": {"lat": 52, "lng": 5}}, "stops": [{"id": "a", "lat_lng": {"lat": 52, "lng": 5.01}}]}}`))
	mapID := s.runJob(parseRequest(`{` + quickSettings + `, "problem": {
		"depot": {"lat_lng": {"lat": 52, "lng": 5}}, "stops": [{"id": "a", "lat_lng": {"lat": 52, "lng": 5.01}}]}}`))
	add := func(stop string) string { return `{"changes": {"added": [` + stop + `]}}` }
	for _, test := range []struct{ id, request, expected string }{
		{lineID, `{"changes": {"cancelled": ["a"]}}`, `changes.cancelled[0]: stop "a" can't be cancelled: it is marked`},
		{lineID, `{"request": {"pins": ["c"]}, "changes": {"cancelled": ["b"]}}`, `stop "b" can't be cancelled`},
		{lineID, `{"changes": {"cancelled": ["b", "z"]}}`, `changes.cancelled[1]: "z" can't be cancelled: there is no`},
		{lineID, `{"changes": {"cancelled": ["b", "b"]}}`, "cancelled twice"},
		{lineID, `{"changes": {"cancelled": ["depot"]}}`, "it is a depot"},
		{lineID, `{"request": {"pins": ["z"]}}`, `request.pins[0]: "z" can't be marked as served`},
		{lineID, `{"request": {"now": 60}}`, "request.now: the time 00:01:00 is before 00:02:00"},
		{lineID, `{"request": {"initial": {}}}`, "only settings, pins, now and interchangeable"},
		{lineID, `{"changes": {"locks": {"a": "2"}}}`, `the vehicle "1" has served it`},
		{lineID, `{"changes": {"locks": {"b": "2"}}}`, `changes.locks["b"]: stop "b" can't be locked to the vehicle "2"`},
		{lineID, `{"changes": {"locks": {"b": "van"}}}`, `changes.locks["b"]: stop "b": the vehicle "van" is not in`},
		{lineID, `{"changes": {"locks": {"z": "1"}}}`, "there is no such stop"},
		{lineID, `{"changes": {"locks": {"b": "1"}, "cancelled": ["b"]}}`, "it is cancelled"},
		{lineID, add(`{"id": "b", "point": {}, "demand": [1]}`), `changes.added[0].id: "b" can't be added`},
		{lineID, add(`{"point": {}, "demand": [1]}`), "needs an id"},
		{lineID, add(`{"id": "d", "point": {}}`), `changes.added[0].demand: stop "d": the demand has 0 numbers`},
		{lineID, add(`{"id": "d", "demand": [1]}`), `changes.added[0].point: stop "d" needs x and y`},
		{lineID, `{"changes": {"same_location": {"d": "a"}}}`, "not the id of an added stop"},
		{mapID, add(`{"id": "d", "lat_lng": {"lat": 5, "lng": 52}}`), "appear to be swapped"},
		{matrixID, add(`{"id": "d", "lat_lng": {"lat": 52, "lng": 5.02}}`), "the job has its own matrix"},
		{matrixID, add(`{"id": "d", "location": 1}`), "has a matrix index"},
		{"", add(`{"id": "d"}`), "continue_from: changes need"},
	} {
		_, err := s.createContinuation(test.id, test.request)
		if status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), test.expected) {
			t.Errorf("%s: got %v, expected %s", test.request, err, test.expected)
		}
	}
	_, err := s.createContinuation(lineID, `{"request": {"pins": ["y"]}, "changes": {"cancelled": ["z"]}}`)
	var fields []string
	for _, detail := range status.Convert(err).Details() {
		fields = append(fields, detail.(*pb.InputError).GetField())
	}
	if strings.Join(fields, " ") != "request.pins[0] changes.cancelled[0]" {
		t.Errorf("got details for the fields %q, expected one for the pin and one for the cancellation", fields)
	}
	job := testkit.Must(s.createContinuation(matrixID, add(`{"id": "d", "lat_lng": {"lat": 52, "lng": 5.01}}`)))
	if cost := s.waitForJobEnd(job.GetId()).GetJob().GetCost(); cost != 1800 {
		t.Errorf("got a cost of %g with a second stop at one location, expected 1800", cost)
	}
}
