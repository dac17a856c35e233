package server

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/activeroute/activeroute/internal/testkit"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

func assertFitsMetadataLimit(t *testing.T, header http.Header) {
	t.Helper()
	const clientLimitBytes, overheadBytesPerHeader = 8 << 10, 32
	byteCount := 0
	for key := range header {
		byteCount += len(key) + len(header.Get(key)) + overheadBytesPerHeader
	}
	if byteCount > clientLimitBytes {
		t.Errorf("metadata has %d bytes, expected at most %d", byteCount, clientLimitBytes)
	}
}

func TestStatusFitsClientMetadataLimit(t *testing.T) {
	longMessage := strings.Repeat("東京", 5000)
	withDetails := testkit.Must(status.New(codes.Aborted, "東京").WithDetails(&pb.Run{Advice: longMessage}))
	for name, searchErr := range map[string]error{
		"plain error":    errors.New(longMessage),
		"status":         wire.InvalidArgumentf("%s", longMessage),
		"percent signs":  wire.InvalidArgumentf("東京%s", strings.Repeat("%", 4000)),
		"invalid UTF-8":  wire.InvalidArgumentf("東京%s", strings.Repeat("\xffa", 4000)),
		"details":        withDetails.Err(),
		"trailing space": wire.InvalidArgumentf("東京 "),
	} {
		t.Run(name, func(t *testing.T) {
			s := startServer(t, Config{}, func(wire.Call, context.Context, sendFunc) (*pb.SolveResponse, error) {
				return nil, searchErr
			})
			header := s.sendPost(solvePath, "application/grpc-web", encodeFrame(newCSVRequest())).header
			assertFitsMetadataLimit(t, header)
			expected := testkit.Must(url.PathUnescape(header.Get("Grpc-Message")))
			_, err := receiveAll(s.openSolveStream(t.Context(), newCSVRequest()))
			actual := status.Convert(err).Message()
			if status.Code(err) != wire.ToStatus(searchErr).Code() || actual != expected ||
				!strings.HasPrefix(actual, "東京") || !utf8.ValidString(actual) {
				t.Errorf("gRPC status is %v %.40q, gRPC-Web message is %.40q", status.Code(err), actual, expected)
			}
		})
	}
}
