package wire

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/activeroute/activeroute/format"
)

// Unmarshal is proto.Unmarshal with two extra checks. It rejects unknown fields, which could be constraints that
// this release would ignore. It also applies a format.MessageCounter before allocating.
func Unmarshal(data []byte, message proto.Message) error {
	if err := validateEncoding(data, message.ProtoReflect().Descriptor(), &format.MessageCounter{}); err != nil {
		return err
	}
	if err := proto.Unmarshal(data, message); err != nil {
		return InvalidArgumentf("the request is malformed: %v", err)
	}
	return nil
}

func validateEncoding(data []byte, descriptor protoreflect.MessageDescriptor, counter *format.MessageCounter) error {
	for len(data) > 0 {
		number, wireType, length := protowire.ConsumeField(data)
		if length < 0 {
			return InvalidArgumentf("the request is malformed: %v", protowire.ParseError(length))
		}
		field := descriptor.Fields().ByNumber(number)
		if field == nil {
			return InvalidArgumentf("%s has no field %d in this release; "+
				"unknown fields are rejected because they could be constraints", descriptor.Name(), number)
		}
		isMessage := field.Message() != nil && wireType == protowire.BytesType
		if isMessage || format.IsCountedString(string(field.Name())) {
			if err := counter.Add(string(field.Name())); err != nil {
				return InvalidArgumentf("problem.%v", err)
			}
		}
		if isMessage {
			_, _, tagLength := protowire.ConsumeTag(data)
			payload, _ := protowire.ConsumeBytes(data[tagLength:])
			if err := validateEncoding(payload, field.Message(), counter); err != nil {
				return err
			}
		}
		data = data[length:]
	}
	return nil
}
