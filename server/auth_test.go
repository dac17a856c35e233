package server

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

const (
	listJobsPath  = pb.JobService_ListJobs_FullMethodName
	createJobPath = pb.JobService_CreateJob_FullMethodName

	annaToken        = "anna-0123456789abcdef"
	annaRotatedToken = "anna-fedcba9876543210"
	benToken         = "ben-0123456789abcdef"
)

// A publicListener is a loopback listener that reports a non-loopback address.
type publicListener struct{ net.Listener }

func (l publicListener) Addr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4zero, Port: l.Listener.Addr().(*net.TCPAddr).Port}
}

func (s testServer) baseURL() string {
	return "http://" + strings.Replace(s.connection.Target(), "0.0.0.0", "127.0.0.1", 1)
}

// callJSON sends a JSON POST, or a GET if body is empty. headers alternates names and values.
func (s testServer) callJSON(path, body string, headers ...string) (int, string) {
	return sendRequest(http.DefaultClient, s.baseURL()+path, body, headers...)
}

func sendRequest(client *http.Client, url, body string, headers ...string) (int, string) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request := testkit.Must(http.NewRequest(method, url, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	return response.StatusCode, string(testkit.Must(io.ReadAll(response.Body)))
}

func makeAuthHeader(token string) []string { return []string{"Authorization", "Bearer " + token} }

func TestNonLoopbackTokenIsGeneratedPersistedAndNotLogged(t *testing.T) {
	var log bytes.Buffer
	config := Config{DataDirectory: filepath.Join(t.TempDir(), "new"), Log: slog.New(slog.NewTextHandler(&log, nil))}
	tokenPath := filepath.Join(config.DataDirectory, "token")
	token := ""
	for range 2 {
		s := startServerOn(t, publicListener{Listener: testkit.Must(net.Listen("tcp", "127.0.0.1:0"))}, config, nil)
		for path, expected := range map[string]int{"/healthz": 200, "/readyz": 200, "/metrics": 401} {
			if actual, _ := s.callJSON(path, ""); actual != expected {
				t.Errorf("%s: status %d, expected %d", path, actual, expected)
			}
		}
		if token == "" {
			token = strings.TrimSpace(string(testkit.Must(os.ReadFile(tokenPath))))
		}
		for token, expected := range map[string]int{token: 200, "": 401, token + "x": 401} {
			if actual, _ := s.callJSON(listJobsPath, "{}", makeAuthHeader(token)...); actual != expected {
				t.Errorf("token %q: status %d, expected %d", token, actual, expected)
			}
		}
		invalidRequest := newCSVRequest()
		invalidRequest.GetFile().Content = append(invalidRequest.GetFile().Content, "Mrs Quillfeather,77.125,2,1\n"...)
		for _, request := range []*pb.SolveRequest{newCSVRequest(), invalidRequest} {
			_, responseBody := s.callJSON(solvePath, protojson.Format(request), makeAuthHeader(token)...)
			if !strings.Contains(responseBody, "Quillfeather") {
				t.Errorf("response lacks the stop ID: %s", responseBody)
			}
		}
		s.shutdown()
		_ = s.waitForExit()
	}
	secretPattern := regexp.MustCompile(token + `|Quillfeather|77\.125`)
	if text := log.String(); !strings.Contains(text, tokenPath) || secretPattern.MatchString(text) {
		t.Errorf("expected the token path, and no token or stop data, in the log: %s", text)
	}
	fileMode := testkit.Must(os.Stat(tokenPath)).Mode().Perm()
	directoryMode := testkit.Must(os.Stat(config.DataDirectory)).Mode().Perm()
	if fileMode != 0o600 || directoryMode != 0o700 {
		t.Errorf("file mode %o and directory mode %o, expected 600 and 700", fileMode, directoryMode)
	}
	clusterConfig := Config{NATS: NATSConfig{URL: "nats://nats"}}
	if _, err := newAuthMiddleware(clusterConfig, &net.TCPAddr{IP: net.IPv4zero}); err == nil {
		t.Error("a cluster node without tokens started, expected an error")
	}
}

func TestOwnerAccessesOnlyOwnJobs(t *testing.T) {
	s := startServer(t, Config{Tokens: Tokens{
		{Name: "anna", Secret: annaToken}, {Name: "anna", Secret: annaRotatedToken}, {Name: "ben", Secret: benToken},
	}}, nil)
	createBody := protojson.Format(&pb.CreateJobRequest{Request: newCSVRequest(), IdempotencyKey: "same"})
	_, annaCreateResponse := s.callJSON(createJobPath, createBody, makeAuthHeader(annaToken)...)
	id := regexp.MustCompile(`"id": ?"(\w+)"`).FindStringSubmatch(annaCreateResponse)[1]
	for _, method := range []string{"WatchJob", "GetJob", "GetProblem", "ExportPlan", "CancelJob", "DeleteJob"} {
		for i, token := range []string{benToken, annaRotatedToken} {
			actual, responseBody := s.callJSON("/activeroute.v1.JobService/"+method, `{"id": "`+id+`"}`,
				makeAuthHeader(token)...)
			if expected := []int{404, 200}[i]; actual != expected {
				t.Errorf("%s with token %s: got %d %s, expected %d", method, token, actual, responseBody, expected)
			}
		}
	}
	s.callJSON(createJobPath, createBody, makeAuthHeader(annaToken)...)
	_, continueResponse := s.callJSON(createJobPath, `{"continueFrom": "`+id+`"}`, makeAuthHeader(benToken)...)
	_, createResponse := s.callJSON(createJobPath, createBody, makeAuthHeader(benToken)...)
	_, listResponse := s.callJSON(listJobsPath, "{}", makeAuthHeader(benToken)...)
	if strings.Contains(listResponse+createResponse, id) || !strings.Contains(continueResponse, "not_found") {
		t.Errorf("ben can access anna's job: list %s, create %s, continue %s", listResponse, createResponse, continueResponse)
	}
}

func TestDisallowedHostOriginAndContentTypeAreRejected(t *testing.T) {
	s := startServer(t, Config{AllowOrigins: []string{"https://Dispatch.example/"}}, nil)
	for header, expected := range map[string]int{
		"Host localhost:1":                200,
		"Host [::1]:1":                    200,
		"Host evil.example":               403,
		"Host 127.0.0.1.evil.example":     403,
		"Origin " + s.baseURL():           200,
		"Origin https://dispatch.example": 200,
		"Origin https://evil.example":     403,
		"Origin null":                     403,
		"Origin http://127.0.0.1:1":       403,
		"Content-Type text/plain":         415,
	} {
		for path, body := range map[string]string{listJobsPath: "{}", solvePath: protojson.Format(newCSVRequest())} {
			if actual, responseBody := s.callJSON(path, body, strings.Fields(header)...); actual != expected {
				t.Errorf("%s: got %d %s, expected %d", header, actual, responseBody, expected)
			}
		}
	}
}

func TestMutualTLSExemptsOnlyHealthChecks(t *testing.T) {
	caPool := x509.NewCertPool()
	certificate := testkit.NewCertificate()
	caPool.AddCert(certificate.Leaf)
	s := startServer(t, Config{TLS: &tls.Config{Certificates: []tls.Certificate{certificate}, ClientCAs: caPool}}, nil)
	url := strings.Replace(s.baseURL(), "http", "https", 1)
	certificatesByStatus := map[int][]tls.Certificate{200: {certificate}, 401: nil, 0: {testkit.NewCertificate()}}
	for expected, certificates := range certificatesByStatus {
		tlsConfig := &tls.Config{RootCAs: caPool, Certificates: certificates}
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: tlsConfig}}
		actual, responseBody := sendRequest(client, url+listJobsPath, "{}")
		readyStatus, _ := sendRequest(client, url+"/readyz", "")
		if actual != expected || expected != 0 && readyStatus != 200 {
			t.Errorf("got %d %s, expected %d; /readyz returned %d", actual, responseBody, expected, readyStatus)
		}
	}
}

func TestJSONAndGRPCWebStream(t *testing.T) {
	s := startServer(t, Config{}, nil)
	request := newClassicRequest(testkit.GenerateProblem(5, 1), 3)
	_, lines := s.callJSON(solvePath, protojson.Format(request))
	if strings.Count(lines, "\n") != 3 || strings.Count(lines, "STOP_REASON_ITERATIONS") != 1 {
		t.Errorf("expected 3 lines and one stop reason, got %s", lines)
	}
	for body, expected := range map[string]string{
		`{"problem": {"stops": [{"timeWindow": 1}]}}`: "time windows are",
		`{"x`: "not a SolveRequest",
	} {
		if code, responseBody := s.callJSON(solvePath, body); code != 400 || !strings.Contains(responseBody, expected) {
			t.Errorf("got %d %s, expected 400 and %q", code, responseBody, expected)
		}
	}
	_, frames := s.callJSON(solvePath, string(encodeFrame(request)), "Content-Type", "application/grpc-web+proto")
	_, firstMessage := readFrame(t, strings.NewReader(frames))
	var firstResponse pb.SolveResponse
	err := proto.Unmarshal(firstMessage, &firstResponse)
	if err != nil || firstResponse.GetIteration() != 1 || !strings.Contains(frames, "grpc-status: 0") {
		t.Errorf("expected iteration 1 first and status 0 last, got %q", frames)
	}
	_, metrics := s.callJSON("/metrics", "")
	for _, expected := range []string{
		`iterations_total{method="classic"} 6`, "workers_busy 0", "jobs_open 0",
		`calls_total{code="InvalidArgument",method="Solve"} 2`,
	} {
		if !strings.Contains(metrics, "activeroute_"+expected) {
			t.Errorf("the metrics lack %s", expected)
		}
	}
	if reservedBytes := s.limiter.reservedBytes.Load(); reservedBytes > callOverheadBytes+1<<16 {
		t.Errorf("%d bytes are still reserved", reservedBytes)
	}
}

func TestReadTokens(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tokens")
	for content, expected := range map[string]string{
		"\ufeff# ours\r\n\r\nanna:\t" + annaToken + " \r\n" + benToken: "anna default",
		"anna=" + annaToken:  ":1: expected a name",
		"anna short":         ":1: a token must be",
		"an/na " + annaToken: ":1: a name must be",
		"anna " + annaToken + "\nben " + annaToken: ":2: duplicate token",
		"\n": "contains no token",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		tokens, err := ReadTokens(path)
		if err == nil && tokens[0].Name+" "+tokens[1].Name != expected ||
			err != nil && (!strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), annaToken)) {
			t.Errorf("%q: got %v, %v; expected %q", content, tokens, err, expected)
		}
	}
}
