// Command protoc-gen-openapi is the plugin that describes the server's plain JSON interface in OpenAPI 3.1.
// Other generators describe a REST mapping or Connect's framed streams, and not JSON Lines.
package main

import (
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/types/pluginpb"
)

type object = map[string]any

const outputPath = "server/openapi.json"

func main() {
	protogen.Options{}.Run(func(plugin *protogen.Plugin) error {
		plugin.SupportedFeatures = uint64(pluginpb.CodeGeneratorResponse_FEATURE_PROTO3_OPTIONAL)
		paths, schemas := object{}, newSchemaSet()
		var tags []object
		for _, file := range plugin.Files {
			for _, service := range file.Services {
				tags = append(tags, addDescription(object{"name": service.GoName}, service.Comments))
				for _, method := range service.Methods {
					paths["/"+string(service.Desc.FullName())+"/"+method.GoName] = object{"post": describeMethod(method, schemas)}
				}
			}
		}
		if tags == nil { // The stored records' module has no service.
			return nil
		}
		encoder := json.NewEncoder(plugin.NewGeneratedFile(outputPath, ""))
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(object{
			"openapi": "3.1.0",
			"info": object{
				"title": "activeroute", "version": "v1",
				"description": "Generated from the .proto files. A request may also name a field as they do, in snake_case.",
			},
			"tags": tags, "paths": paths,
			"security": []object{{"token": []string{}}, {}},
			"components": object{
				"schemas": schemas, "securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}},
			},
		})
	})
}

func describeMethod(method *protogen.Method, schemas schemaSet) object {
	output := schemas.addMessage(method.Output)
	description, content := "The response.", describeJSON(output)
	if method.Desc.IsStreamingServer() {
		description = "A stream of JSON Lines. Its schema is that of one line; only the last can be a StreamError."
		if method.Input.Desc.Fields().ByName("delivery") == nil {
			content = object{}
		} else {
			description += " With delivery.finalOnly, the last message alone, as JSON."
		}
		content["application/x-ndjson"] = object{"schema": object{"anyOf": []object{output, newReference("StreamError")}}}
	}
	return addDescription(object{
		"operationId": method.GoName,
		"tags":        []string{method.Parent.GoName},
		"parameters": []object{{
			"name": "Connect-Timeout-Ms", "in": "header", "description": "The call's timeout, in milliseconds.",
			"schema": object{"type": "integer", "format": "int64", "minimum": 0, "maximum": 9_999_999_999},
		}},
		"requestBody": object{"required": true, "content": describeJSON(schemas.addMessage(method.Input))},
		"responses": object{
			"200":     object{"description": description, "content": content},
			"default": object{"description": "An error.", "content": describeJSON(newReference("Error"))},
		},
	}, method.Comments)
}

func describeJSON(schema object) object { return object{"application/json": object{"schema": schema}} }

// addDescription sets the description of target, unless both comments and notes are empty, and returns target.
func addDescription(target object, comments protogen.CommentSet, notes ...string) object {
	words := strings.Fields(string(comments.Leading) + " " + string(comments.Trailing))
	if text := strings.Join(append(words, notes...), " "); text != "" {
		target["description"] = text
	}
	return target
}
