package server

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

func parseJSON(text string) any {
	return testkit.Must(jsonschema.UnmarshalJSON(strings.NewReader(text)))
}

// findObject returns the JSON object at a path of keys, or nil.
func findObject(value any, keys ...string) map[string]any {
	object, _ := value.(map[string]any)
	for _, key := range keys {
		object, _ = object[key].(map[string]any)
	}
	return object
}

var apiFiles = []protoreflect.FileDescriptor{pb.File_activeroute_v1_solver_proto, pb.File_activeroute_v1_jobs_proto}

func TestOpenAPIHasEveryField(t *testing.T) {
	document := parseJSON(string(openAPIDocument))
	for _, file := range apiFiles {
		for i := range file.Messages().Len() {
			message := file.Messages().Get(i)
			properties := findObject(document, "components", "schemas", string(message.Name()), "properties")
			if len(properties) != message.Fields().Len() {
				t.Errorf("%s has %d properties, expected %d: run make proto",
					message.Name(), len(properties), message.Fields().Len())
			}
		}
	}
}

// An openAPIClient validates its requests and their responses against the document that a server serves.
type openAPIClient struct {
	testServer
	compiler      *jsonschema.Compiler
	uncalledPaths map[string]any
}

func newOpenAPIClient(s testServer) openAPIClient {
	_, text := s.callJSON("/openapi.json", "")
	document := parseJSON(text)
	for _, schema := range findObject(document, "components", "schemas") {
		findObject(schema)["additionalProperties"] = false // A field that is not described fails validation.
	}
	compiler := jsonschema.NewCompiler()
	testkit.Must(0, compiler.AddResource("file:///openapi.json", document))
	return openAPIClient{testServer: s, compiler: compiler, uncalledPaths: findObject(parseJSON(text), "paths")}
}

func (c openAPIClient) validate(method, location, mediaType, text string) {
	escape := strings.NewReplacer("/", "~1").Replace
	schema, err := c.compiler.Compile(fmt.Sprintf("file:///openapi.json#/paths/%s/post/%s/content/%s/schema",
		escape(method), location, escape(mediaType)))
	if err == nil {
		err = schema.Validate(parseJSON(text))
	}
	if err != nil {
		c.t.Errorf("%s, %s: %v in %.300s", path.Base(method), location, err, text)
	}
}

// call returns the response, which must contain expected.
func (c openAPIClient) call(method, request, expected string) string {
	delete(c.uncalledPaths, method)
	c.validate(method, "requestBody", "application/json", request)
	response, err := http.Post(c.baseURL()+method, "application/json", strings.NewReader(request))
	testkit.Must(0, err)
	defer response.Body.Close()
	body, mediaType := string(testkit.Must(io.ReadAll(response.Body))), response.Header.Get("Content-Type")
	location, texts := "responses/200", []string{body}
	if response.StatusCode != http.StatusOK {
		location = "responses/default"
	}
	if mediaType == "application/x-ndjson" {
		texts = strings.Split(strings.TrimSpace(body), "\n")
	}
	for _, text := range texts {
		c.validate(method, location, mediaType, text)
	}
	if !strings.Contains(mediaType+body, expected) {
		c.t.Errorf("%s: got %s, %.300s, expected %q", path.Base(method), mediaType, body, expected)
	}
	return body
}

func TestOpenAPIDescribesEveryCall(t *testing.T) {
	c := newOpenAPIClient(startServer(t, Config{}, nil))
	request := parseRequest(string(testkit.Must(os.ReadFile("../examples/fleet-request.json"))))
	request.Settings = newCSVRequest().GetSettings()
	solveRequest, file := protojson.Format(request), protojson.Format(newCSVRequest().GetFile())
	c.call(solvePath, solveRequest, "legDistances")
	c.call(solvePath, `{"file": {"content": "aWQseCx5"}}`, "details")
	c.call(pb.SolverService_Check_FullMethodName, `{"plan": {"routes": [{"stops": [1]}]}, "problem": {
		"stops": [{"demand": [1]}], "distances": [0, "Infinity", 1, 0], "rules": {"capacity": [1]}}}`, "Infinity")
	c.call(pb.SolverService_Preview_FullMethodName, `{"file": `+file+`}`, "heading")
	c.call(pb.SolverService_GetInfo_FullMethodName, "{}", "methods")
	created := c.call(pb.JobService_CreateJob_FullMethodName, `{"request": `+solveRequest+`}`, "JOB_STATE")
	id := fmt.Sprintf(`{"id": %q`, findObject(parseJSON(created), "job")["id"])
	c.call(pb.JobService_WatchJob_FullMethodName, id+`, "delivery": {"finalOnly": true}}`, "SUCCEEDED")
	c.call(pb.JobService_WatchJob_FullMethodName, id+`, "delivery": {"minInterval": "0.5s"}}`, "application/x-ndjson")
	c.call(pb.JobService_GetJob_FullMethodName, id+"}", "curve")
	c.call(pb.JobService_ListJobs_FullMethodName, `{"pageSize": 1}`, "SUCCEEDED")
	c.call(pb.JobService_GetProblem_FullMethodName, id+"}", "fleet")
	c.call(pb.JobService_ExportPlan_FullMethodName, id+`, "format": "xlsx"}`, `"UEsD`)
	c.call(pb.JobService_CancelJob_FullMethodName, id+"}", "SUCCEEDED")
	c.call(pb.JobService_DeleteJob_FullMethodName, id+"}", "{}")
	c.call(pb.JobService_GetJob_FullMethodName, id+"}", "not_found")
	if len(c.uncalledPaths) > 0 {
		t.Errorf("%d of the document's paths were not called", len(c.uncalledPaths))
	}
}
