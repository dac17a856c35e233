package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"mime"
	"net/http"
	"path"
	"regexp"
	"runtime/debug"
	"strings"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/wire"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

var errClientDisconnected = status.Error(codes.Canceled, "the client disconnected or stopped reading")

// A rawRequest is an undecoded request body. Decoding is deferred until memory is reserved for it.
type rawRequest struct {
	content []byte
	isJSON  bool
	// isFinalOnly is set once the request is decoded, if its stream has a single message.
	isFinalOnly bool
}

func (b rawRequest) decode(request proto.Message) error {
	if b.isJSON && len(b.content) > 0 {
		return format.UnmarshalJSON("the request", b.content, request)
	}
	return wire.Unmarshal(b.content, request)
}

// A codec is "proto" or a JSON content subtype.
type codec string

func (c codec) Name() string { return string(c) }

func (c codec) Marshal(message any) ([]byte, error) {
	if c == "proto" {
		return proto.Marshal(message.(proto.Message))
	}
	return wire.MarshalJSON(message.(proto.Message))
}

func (c codec) Unmarshal(content []byte, target any) error {
	*target.(*rawRequest) = rawRequest{content: bytes.Clone(content), isJSON: c != "proto"}
	return nil
}

func (s *Server) newHandlerOptions() connect.HandlerOption {
	return connect.WithHandlerOptions(
		connect.WithCodec(codec("proto")), connect.WithCodec(codec("json")), connect.WithCodec(codec("json; charset=utf-8")),
		connect.WithReadMaxBytes(int(s.config.MaxRequestBytes)),
		withDeferredGzip(),
	)
}

type messagePointer[T any] interface {
	*T
	proto.Message
}

func newUnaryHandler[In, Out any, Request messagePointer[In]](
	s *Server, procedure string, handle func(context.Context, Request) (*Out, error),
) (string, http.Handler) {
	call := func(ctx context.Context, in *rawRequest) (response *Out, err error) {
		request := Request(new(In))
		err = s.handleRPC(ctx, procedure, in, request, func() (err error) {
			response, err = handle(ctx, request)
			return err
		})
		return response, err
	}
	return procedure, connect.NewUnaryHandlerSimple(procedure, call, s.newHandlerOptions())
}

// newStreamHandler serves a server stream. Before handle blocks, it must call flushBatch on its context's batchWriter.
func newStreamHandler[In, Out any, Request messagePointer[In]](
	s *Server, procedure string, handle func(context.Context, Request, func(*Out) error) error,
) (string, http.Handler) {
	call := func(ctx context.Context, in *rawRequest, send func(*Out) error) error {
		request := Request(new(In))
		writer := getBatchWriter(ctx)
		writer.beginBatching()
		defer writer.endBatching()
		return s.handleRPC(ctx, procedure, in, request, func() error {
			sendToClient := func(response *Out) error {
				if send(response) != nil {
					return errClientDisconnected
				}
				return nil
			}
			withDelivery, hasDelivery := any(request).(interface{ GetDelivery() *pb.Delivery })
			in.isFinalOnly = hasDelivery && withDelivery.GetDelivery().GetFinalOnly()
			if !in.isFinalOnly {
				return handle(ctx, request, sendToClient)
			}
			var lastResponse *Out
			err := handle(ctx, request, func(response *Out) error {
				lastResponse = response
				return nil
			})
			if err != nil || lastResponse == nil {
				return err
			}
			return sendToClient(lastResponse)
		})
	}
	connectHandler := connect.NewServerStreamHandlerSimple(procedure,
		func(ctx context.Context, in *rawRequest, out *connect.ServerStream[Out]) error {
			return call(ctx, in, out.Send)
		}, s.newHandlerOptions())
	return procedure, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w, r = withBatchWriter(w, r)
		mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
		if mediaType == "application/json" && r.Method == http.MethodPost {
			serveJSONLines(w, r, call)
		} else {
			connectHandler.ServeHTTP(w, r)
		}
	})
}

// toConnectError converts err for a client: it bounds the message and the details.
func toConnectError(err error) *connect.Error {
	if converted, ok := errors.AsType[*connect.Error](err); ok {
		return converted
	}
	message, inputErrors := wire.DescribeError(err)
	converted := connect.NewError(connect.Code(wire.ToStatus(err).Code()), errors.New(message))
	for _, inputError := range inputErrors {
		if detail, err := connect.NewErrorDetail(inputError); err == nil { // It fails only for invalid UTF-8.
			converted.AddDetail(detail)
		}
	}
	return converted
}

// writeError responds with err in the protocol of the request.
func writeError(w http.ResponseWriter, r *http.Request, err error) {
	connectErr := toConnectError(err)
	countCall(r.Context(), codes.Code(connectErr.Code()))
	_ = connect.NewErrorWriter().Write(w, r, connectErr) // The client may have disconnected.
}

// handleRPC decodes in into request, calls handle, and records the outcome in the log and the metrics.
func (s *Server) handleRPC(
	ctx context.Context, procedure string, in *rawRequest, request proto.Message, handle func() error,
) (err error) {
	startTime := time.Now()
	memory := getReservation(ctx)
	defer func() {
		memory.endDecode(0)
		s.logServerError(err)
		if !strings.HasPrefix(procedure, healthPathPrefix) { // Probes would flood the log.
			s.recordCall(ctx, procedure, wire.ToStatus(err).Code(), time.Since(startTime))
		}
		if err != nil {
			err = toConnectError(err)
		}
	}()
	defer recoverPanic(&err)
	in.content, err = decompressRequest(in.content, memory)
	if err != nil {
		return err
	}
	if err := memory.beginDecode(ctx, int64(len(in.content))); err != nil {
		return err
	}
	err = in.decode(request)
	in.content = nil
	if err != nil {
		return err
	}
	return handle()
}

func (s *Server) recordCall(ctx context.Context, procedure string, code codes.Code, duration time.Duration) {
	method := path.Base(procedure)
	level := slog.LevelInfo
	countCall(ctx, code)
	if code == codes.OK && procedure == pb.JobService_ListJobs_FullMethodName { // Every open dashboard polls it.
		level = slog.LevelDebug
	}
	s.config.Log.Log(ctx, level, "call ended",
		"method", method, "owner", getOwner(ctx), "code", code.String(), "took", duration.Round(time.Millisecond))
}

// recoverPanic converts a panic into *err. It must be deferred.
func recoverPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}

var quotedStringPattern = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// logServerError logs only server-side errors, since client errors quote user data. It redacts quoted strings,
// which include all IDs.
func (s *Server) logServerError(err error) {
	code := wire.ToStatus(err).Code()
	if code == codes.Internal || code == codes.DataLoss || code == codes.Unavailable && !errors.Is(err, errShuttingDown) {
		s.config.Log.Error("failed", "error", quotedStringPattern.ReplaceAllString(err.Error(), `"…"`))
	}
}
