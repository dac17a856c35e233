package wire

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/torch"
)

// InvalidArgumentf returns a gRPC status error with the code InvalidArgument.
func InvalidArgumentf(format string, arguments ...any) error {
	return status.Errorf(codes.InvalidArgument, format, arguments...)
}

// statusPrefixPattern matches the prefix that wrapping a status error adds to its message.
var statusPrefixPattern = regexp.MustCompile(`rpc error: code = \w+ desc = `)

// ToStatus converts err to the gRPC status for a response or an exit code. A nil err gives OK.
func ToStatus(err error) *status.Status {
	if grpcStatus, ok := status.FromError(err); ok {
		return status.New(grpcStatus.Code(), statusPrefixPattern.ReplaceAllString(grpcStatus.Message(), ""))
	}
	code, message := codes.Internal, err.Error()
	switch {
	case isErrorType[*activesearch.SettingError](err):
		code, message = codes.InvalidArgument, "settings."+message
	case format.IsInputError(err):
		code = codes.InvalidArgument
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		code = status.FromContextError(err).Code()
	case errors.Is(err, torch.ErrNotSetUp), errors.Is(err, torch.ErrNoDevice):
		code = codes.FailedPrecondition
	case errors.Is(err, torch.ErrDeviceLost):
		code = codes.Unavailable
	case errors.Is(err, torch.ErrOutOfMemory):
		code = codes.ResourceExhausted
	}
	return status.Newf(code, "%.4000s", message) // Truncated, because a failed job's record stores it.
}

const (
	// maxEncodedMessageBytes leaves 2 KiB for other headers within the 8 KiB of metadata that gRPC clients accept.
	maxEncodedMessageBytes = 6 << 10
	truncationSuffix       = "... (truncated)"
)

// truncateMessage returns message as valid UTF-8 of at most maxBytes once percent-encoded.
// It trims spaces, since gRPC does not escape them and an HTTP/2 field must not begin or end with one.
func truncateMessage(message string, maxBytes int) string {
	message = strings.TrimSpace(strings.ToValidUTF8(message, string(utf8.RuneError)))
	encodedBytes, prefixLength := 0, 0
	for index, character := range message {
		if encodedBytes+len(truncationSuffix) <= maxBytes {
			prefixLength = index
		}
		if character < ' ' || character > '~' || character == '%' {
			encodedBytes += len("%XX") * utf8.RuneLen(character)
		} else {
			encodedBytes++
		}
		if encodedBytes > maxBytes {
			return message[:prefixLength] + truncationSuffix
		}
	}
	return message
}

func isErrorType[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
