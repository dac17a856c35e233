package server

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/internal/wire"
)

const (
	timeoutHeader = "Connect-Timeout-Ms"
	// maxTimeoutDigits is the Connect protocol's limit.
	maxTimeoutDigits = 10
)

// serveJSONLines responds to a plain JSON request with JSON Lines, since curl cannot frame a message.
func serveJSONLines[Out any](
	w http.ResponseWriter, r *http.Request, call func(context.Context, *rawRequest, func(*Out) error) error,
) {
	ctx := r.Context()
	if header := r.Header.Get(timeoutHeader); header != "" {
		timeout, err := parseTimeout(header)
		if err != nil {
			writeError(w, r, err)
			return
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	content, err := io.ReadAll(r.Body)
	if err == nil {
		err = ctx.Err()
	} else if connect.CodeOf(err) == connect.CodeUnknown {
		err = wire.InvalidArgumentf("read request body: %v", err)
	}
	if err != nil {
		writeError(w, r, err)
		return
	}

	hasStarted := false
	var encoder wire.LineEncoder
	request := &rawRequest{content: content, isJSON: true}
	err = call(ctx, request, func(response *Out) error {
		if !hasStarted {
			hasStarted = true
			w.Header().Set("Content-Type", "application/x-ndjson")
			if request.isFinalOnly {
				w.Header().Set("Content-Type", "application/json")
			}
		}
		return encoder.WriteLine(w, any(response).(proto.Message))
	})
	if err != nil && hasStarted {
		connectErr := toConnectError(err)
		line := map[string]any{"error": map[string]any{"code": connectErr.Code(), "message": connectErr.Message()}}
		_ = json.NewEncoder(w).Encode(line) // The client may have disconnected.
	} else if err != nil {
		writeError(w, r, err)
	}
}

func parseTimeout(header string) (time.Duration, error) {
	milliseconds, err := strconv.ParseUint(header, 10, 64)
	if err != nil || len(header) > maxTimeoutDigits {
		return 0, wire.InvalidArgumentf("%s: %q is not an integer of at most %d digits",
			timeoutHeader, header, maxTimeoutDigits)
	}
	return time.Duration(milliseconds) * time.Millisecond, nil
}
