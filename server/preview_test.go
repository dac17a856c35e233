package server

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// newInvalidFile has no depot, no capacity, and cell in each row's x.
func newInvalidFile(cell string) *pb.ProblemFile {
	content := "id,x,y,demand\n"
	for i := range 200 {
		content += fmt.Sprintf("%d,%s,1,1\n", i, cell)
	}
	return &pb.ProblemFile{Name: cell, Content: []byte(content)}
}

func assertInputErrorDetails(t *testing.T, grpcStatus *status.Status) {
	t.Helper()
	var locations []string
	for _, detail := range grpcStatus.Details() {
		inputError := detail.(*pb.InputError)
		locations = append(locations, fmt.Sprintf("%s:%d", inputError.GetField(), inputError.GetLine()))
	}
	const expected = "file.depot:0 file.rules.capacity:1 file.content:2 file.content:3 "
	if actual := strings.Join(locations, " "); grpcStatus.Code() != codes.InvalidArgument ||
		!strings.HasPrefix(actual, expected) || !strings.HasSuffix(actual, " :0") {
		t.Errorf("got %v with details %s, expected %s and a count of the others", grpcStatus.Code(), actual, expected)
	}
}

func TestInputErrorsAreStatusDetails(t *testing.T) {
	s := startServer(t, Config{}, nil)
	solver := pb.NewSolverServiceClient(s.connection)
	for _, cell := range []string{"?", strings.Repeat("東", 300)} {
		file := newInvalidFile(cell)
		request := &pb.SolveRequest{Input: &pb.SolveRequest_File{File: file}}
		_, solveErr := receiveAll(s.openSolveStream(t.Context(), request))
		_, checkErr := solver.Check(t.Context(), &pb.CheckRequest{Input: &pb.CheckRequest_File{File: file}})
		_, createErr := s.CreateJob(t.Context(), &pb.CreateJobRequest{Request: request})
		for _, err := range []error{solveErr, checkErr, createErr} {
			assertInputErrorDetails(t, status.Convert(err))
		}
		header := s.sendPost(solvePath, "application/grpc-web", encodeFrame(request)).header
		assertFitsMetadataLimit(t, header)
		webStatus := status.New(codes.Unknown, "").Proto()
		content := testkit.Must(base64.RawStdEncoding.DecodeString(header.Get("Grpc-Status-Details-Bin")))
		if err := proto.Unmarshal(content, webStatus); err != nil {
			t.Fatal(err)
		}
		assertInputErrorDetails(t, status.FromProto(webStatus))
	}

	request := newCSVRequest()
	request.Settings.Threads = -1
	_, err := s.CreateJob(t.Context(), &pb.CreateJobRequest{Request: request})
	expected := &pb.InputError{Field: "settings.threads", Message: "-1 is negative"}
	if details := status.Convert(err).Details(); len(details) != 1 || !proto.Equal(details[0].(*pb.InputError), expected) {
		t.Errorf("got details %v, expected %v", details, expected)
	}
}

func TestPreview(t *testing.T) {
	s := startServer(t, Config{MaxRequestBytes: 1 << 16}, nil)
	solver := pb.NewSolverServiceClient(s.connection)
	preview := testkit.Must(solver.Preview(t.Context(), &pb.PreviewRequest{File: newInvalidFile("?")}))
	if preview.GetStops().GetRowCount() != 200 || len(preview.GetErrors()) != 43 {
		t.Errorf("got %v", preview)
	}
	_, err := solver.Preview(t.Context(), &pb.PreviewRequest{File: newInvalidFile(strings.Repeat("?", 1000))})
	if status.Code(err) != codes.ResourceExhausted {
		t.Errorf("a request over the limit got %v", err)
	}
	const path = pb.SolverService_Preview_FullMethodName
	if code, body := s.callJSON(path, "{}", "Origin", "https://other.example"); code != http.StatusForbidden {
		t.Errorf("a foreign origin got %d %s", code, body)
	}
}
