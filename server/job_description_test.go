package server

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

func newStopsRequest(name, content string) *pb.SolveRequest {
	request := parseRequest(`{"settings": {"method": "refine", "iterations": 1, "threads": 1},
		"file": {"rules": {"capacity": [10]}}}`)
	request.GetFile().Name, request.GetFile().Content = name, []byte(content)
	return request
}

func TestJobDescribesItsProblemAndUnassignedStops(t *testing.T) {
	const stops = "id,lat,lng,demand,prize\ndepot,52,5,0,\na,52.01,5,1,\nheavy,52,5.01,99,\noptional,52,5.02,99,7\n"
	s := startServer(t, Config{}, nil)
	job := s.waitForJobEnd(s.submitJob(newStopsRequest("monday.csv", stops))).GetJob()
	if job.GetLeftOut() != 2 || job.GetRequiredLeftOut() != 1 || job.GetContinuedFrom() != "" ||
		!proto.Equal(job.GetUnits(), &pb.Units{Distance: "m", Cost: "m"}) {
		t.Errorf("got %v", job)
	}
	continued := testkit.Must(s.CreateJob(t.Context(), &pb.CreateJobRequest{ContinueFrom: job.GetId()})).GetJob()
	if continued.GetContinuedFrom() != job.GetId() || continued.GetProblemDigest() != job.GetProblemDigest() {
		t.Errorf("%v continues %v", continued, job)
	}
	renamed, extended := newStopsRequest("tuesday.csv", stops), newStopsRequest("monday.csv", stops+"b,52,5.03,1,\n")
	renamed.Settings.Seed = new(uint64(9))
	pinned := newStopsRequest("monday.csv", stops)
	pinned.Earlier = &pb.SolveRequest_Initial{Initial: &pb.Plan{Routes: []*pb.Route{{StopIds: []string{"a"}}}}}
	pinned.Pins = []string{"a"}
	for request, expectedEqual := range map[*pb.SolveRequest]bool{renamed: true, extended: false, pinned: false} {
		digest := s.submitJobWithKey(request, "").GetProblemDigest()
		if (digest == job.GetProblemDigest()) != expectedEqual {
			t.Errorf("%v has the digest %q, and the first job %q", request, digest, job.GetProblemDigest())
		}
	}
}
