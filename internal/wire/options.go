package wire

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/activeroute/activeroute/format"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// EnableRoads returns request, or if isEnabled a shallow copy of it whose problem or file has ReadOptions.Roads.
func EnableRoads[M proto.Message](request M, isEnabled bool) M {
	if !isEnabled {
		return request
	}
	return overlayOptions(request, &pb.ReadOptions{Roads: true})
}

// overlayOptions returns a shallow copy of request, whose problem or file has the fields that are set in options.
func overlayOptions[M proto.Message](request M, options *pb.ReadOptions) M {
	result := format.Overlay(request)
	request.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		message, isMessage := value.Interface().(protoreflect.Message)
		if !isMessage {
			return true
		}
		switch input := message.Interface().(type) {
		case *pb.ProblemFile:
			message = format.Overlay(input, &pb.ProblemFile{Options: format.Overlay(input.GetOptions(), options)}).ProtoReflect()
		case *pb.Problem:
			message = format.Overlay(input, &pb.Problem{Options: format.Overlay(input.GetOptions(), options)}).ProtoReflect()
		}
		result.ProtoReflect().Set(field, protoreflect.ValueOfMessage(message))
		return true
	})
	return result
}
