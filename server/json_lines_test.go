package server

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

func TestJSONTimeoutHeaderSetsSearchDeadline(t *testing.T) {
	s := startServer(t, Config{}, func(_ wire.Call, ctx context.Context, _ sendFunc) (*pb.SolveResponse, error) {
		deadline, _ := ctx.Deadline()
		return nil, wire.InvalidArgumentf("deadline in %v", time.Until(deadline).Round(time.Hour))
	})
	for header, expected := range map[string]string{
		"":            "deadline in 24h0m0s", // DefaultMaxSearchTime
		"7200000":     "deadline in 2h0m0s",
		"9999999999":  "deadline in 24h0m0s",
		"0":           "deadline_exceeded",
		"10000000000": "at most 10 digits",
		"-1":          "at most 10 digits",
		"5s":          "at most 10 digits",
	} {
		_, actual := s.callJSON(solvePath, protojson.Format(newCSVRequest()), "Connect-Timeout-Ms", header)
		if !strings.Contains(actual, expected) {
			t.Errorf("timeout %q: got %s, expected %q", header, actual, expected)
		}
	}
}

func TestJSONTimeoutEndsWatchJob(t *testing.T) {
	s := startServer(t, Config{WorkerCount: new(0)}, nil)
	request := `{"id": "` + s.submitJob(newCSVRequest()) + `"}`
	_, lines := s.callJSON(pb.JobService_WatchJob_FullMethodName, request, "Connect-Timeout-Ms", "200")
	if !strings.Contains(lines, `"code":"deadline_exceeded"`) {
		t.Errorf("got %s, expected deadline_exceeded", lines)
	}
}

func TestFinalOnlyReturnsOneObject(t *testing.T) {
	request := newCSVRequest()
	request.Delivery = &pb.Delivery{FinalOnly: true}
	body := newOpenAPIClient(startServer(t, Config{}, nil)).call(solvePath, protojson.Format(request), "application/json")
	var response pb.SolveResponse
	if err := protojson.Unmarshal([]byte(body), &response); err != nil || response.StopReason == nil {
		t.Errorf("got %s, expected one message with a stop reason", body)
	}

	failing := startServer(t, Config{}, func(_ wire.Call, _ context.Context, send sendFunc) (*pb.SolveResponse, error) {
		send(&response)
		return &response, errors.New("search failed")
	})
	client := newOpenAPIClient(failing)
	client.call(solvePath, protojson.Format(request), `application/json{"code":"internal"`)
	client.call(solvePath, protojson.Format(newCSVRequest()), `{"error":{"code":"internal"`)
}

func FuzzParseTimeout(f *testing.F) {
	f.Add("1500")
	f.Add("9999999999")
	f.Fuzz(func(t *testing.T, header string) {
		timeout, err := parseTimeout(header)
		digits := strconv.FormatInt(timeout.Milliseconds(), 10)
		if err == nil && strings.TrimLeft(digits, "0") != strings.TrimLeft(header, "0") {
			t.Errorf("%q parsed as %v", header, timeout)
		}
	})
}
