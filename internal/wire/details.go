package wire

import (
	"regexp"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/format"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

const (
	// gRPC sends a status that has details in two headers: its message, and its message and details in base64.
	// These limits keep them within 7 KiB of the 8 KiB of metadata that clients accept.
	maxDetailedMessageBytes, maxDetailBytes = 1536, 2600
	// detailOverheadBytes covers a detail's type URL and framing.
	detailOverheadBytes = 56
	maxDetailCount      = 20
)

// fieldPrefixPattern matches a message that starts with the path of a request's field, as "settings.batch: ".
var fieldPrefixPattern = regexp.MustCompile(`(?s)^([a-z_]+(?:\.[a-z_]+|\[[^]]{0,60}\])*): (.*)`)

// DescribeError returns the status message of err and, for an invalid argument, as many details as fit in a header.
func DescribeError(err error) (message string, details []*pb.InputError) {
	grpcStatus := ToStatus(err)
	message = grpcStatus.Message()
	if grpcStatus.Code() != codes.InvalidArgument {
		return truncateMessage(message, maxEncodedMessageBytes), nil
	}
	list := format.ListErrors(err)
	if !format.IsInputError(err) {
		list = format.ErrorList{Errors: []*format.Error{{Message: message}}}
		if match := fieldPrefixPattern.FindStringSubmatch(message); match != nil {
			list.Errors[0] = &format.Error{Field: match[1], Message: match[2]}
		}
	}
	message = truncateMessage(message, maxDetailedMessageBytes)
	for count := min(len(list.Errors), maxDetailCount); count > 0; count-- {
		details = list.Truncate(count).Encode()
		if countDetailBytes(details) <= maxDetailBytes {
			return message, details
		}
	}
	return message, nil
}

func countDetailBytes(details []*pb.InputError) (byteCount int) {
	for _, detail := range details {
		byteCount += proto.Size(detail) + detailOverheadBytes
	}
	return byteCount
}
