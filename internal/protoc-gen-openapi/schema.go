package main

import (
	"fmt"
	"maps"
	"strings"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// schemaByType has protojson's form of each scalar kind and well-known message that the API uses.
var schemaByType = map[string]object{
	"bool":   {"type": "boolean"},
	"string": {"type": "string"},
	"bytes":  {"type": "string", "contentEncoding": "base64"},
	"int32":  {"type": "integer", "format": "int32"},
	"uint32": {"type": "integer", "format": "int64", "minimum": 0},
	"int64":  {"type": []string{"string", "integer"}, "format": "int64", "pattern": `^-?\d+$`},
	"uint64": {"type": []string{"string", "integer"}, "minimum": 0, "pattern": `^\d+$`},
	"double": {"type": []string{"number", "string"}, "format": "double", "pattern": `^(-?Infinity|NaN)$`},

	"google.protobuf.Duration":  {"type": "string", "pattern": `^-?\d+(\.\d{1,9})?s$`, "examples": []string{"2.5s"}},
	"google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
}

// A schemaSet holds the JSON Schema of each message and enum, by name.
type schemaSet map[string]object

// newSchemaSet returns the schemas of errors, which are the Connect protocol's and not messages.
func newSchemaSet() schemaSet {
	var codes []string
	for code := connect.CodeCanceled; code <= connect.CodeUnauthenticated; code++ {
		codes = append(codes, code.String())
	}
	text := schemaByType["string"]
	detail := object{"type": "object", "properties": object{
		"type":  object{"type": "string", "examples": []string{"activeroute.v1.InputError"}},
		"value": object{"type": "string", "description": "The message in protobuf's binary form, in unpadded base64."},
		"debug": newReference("InputError"),
	}}
	return schemaSet{
		"Error": {"type": "object", "required": []string{"code"}, "properties": object{
			"code": object{"type": "string", "enum": codes}, "message": text,
			"details": object{"type": "array", "items": detail},
		}},
		"StreamError": {"type": "object", "required": []string{"error"}, "properties": object{
			"error": newReference("Error"),
		}},
	}
}

func newReference(name string) object { return object{"$ref": "#/components/schemas/" + name} }

// addMessage adds the schemas of a message and of its fields, and returns a reference to the first.
func (s schemaSet) addMessage(message *protogen.Message) object {
	name := message.GoIdent.GoName
	if s[name] == nil {
		properties := object{}
		s[name] = addDescription(object{"type": "object", "properties": properties}, message.Comments)
		for _, field := range message.Fields {
			properties[field.Desc.JSONName()] = addDescription(s.describeField(field), field.Comments, describeOneof(field)...)
		}
	}
	return newReference(name)
}

func describeOneof(field *protogen.Field) (notes []string) {
	if field.Oneof == nil || field.Oneof.Desc.IsSynthetic() {
		return nil
	}
	var names []string
	for _, member := range field.Oneof.Fields {
		names = append(names, member.Desc.JSONName())
	}
	return []string{"At most one of these may be set: " + strings.Join(names, ", ") + "."}
}

func (s schemaSet) describeField(field *protogen.Field) object {
	switch {
	case field.Desc.IsMap():
		return object{"type": "object", "additionalProperties": s.describeElement(field.Message.Fields[1])}
	case field.Desc.IsList():
		return object{"type": "array", "items": s.describeElement(field)}
	default:
		return s.describeElement(field)
	}
}

func (s schemaSet) describeElement(field *protogen.Field) object {
	typeName := field.Desc.Kind().String()
	if field.Message != nil {
		typeName = string(field.Message.Desc.FullName())
	}
	switch {
	case schemaByType[typeName] != nil:
		return maps.Clone(schemaByType[typeName])
	case field.Desc.Kind() == protoreflect.EnumKind:
		return s.addEnum(field.Enum)
	case field.Message == nil || strings.HasPrefix(typeName, "google.protobuf."):
		panic(fmt.Sprintf("field %s: schemaByType lacks %s", field.Desc.FullName(), typeName))
	default:
		return s.addMessage(field.Message)
	}
}

func (s schemaSet) addEnum(enum *protogen.Enum) object {
	var names, notes []string
	for _, value := range enum.Values {
		names = append(names, string(value.Desc.Name()))
		if description, found := addDescription(object{}, value.Comments)["description"]; found {
			notes = append(notes, fmt.Sprintf("\n- %s: %s", value.Desc.Name(), description))
		}
	}
	s[enum.GoIdent.GoName] = addDescription(object{"type": "string", "enum": names}, enum.Comments, notes...)
	return newReference(enum.GoIdent.GoName)
}
