package osrm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/osrm/osrmtest"
	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// newGrid returns distinct points, 111 m apart. Their coordinates are as long as any.
func newGrid(count int) (points []cvrp.Point) {
	for i := range count {
		points = append(points, cvrp.Point{X: -170.123456 + float64(i%20)/1000, Y: -50.123456 + float64(i/20)/1000})
	}
	return points
}

func newProblem(points []cvrp.Point) *cvrp.Problem {
	return testkit.Must(cvrp.New(cvrp.Spec{
		Points: points, Metric: cvrp.GreatCircle, Capacity: []float64{1},
		Demands: slices.Repeat([][]float64{{0}}, len(points)),
	}))
}

func newParams(points []cvrp.Point) FetchParams {
	return FetchParams{Problem: newProblem(points), MaxSnapMetres: 1000, Report: func(*pb.RoadProgress) {}}
}

func newTestClient(t *testing.T, url string) *Client {
	client := testkit.Must(NewClient(url))
	client.retryDelay = time.Millisecond
	t.Cleanup(client.Close)
	return client
}

func assertTableMatchesMap(t *testing.T, table *pb.RoadTable, points []cvrp.Point) {
	t.Helper()
	problem := testkit.Must(ApplyTable(table, newProblem(points)))
	for from := range points {
		for to := range points {
			expected := osrmtest.ComputeMetres(points[from], points[to])
			if problem.Distance(from, to) != expected || problem.Duration(from, to) != expected/osrmtest.Speed {
				t.Fatalf("from %d to %d: %g m in %g s, expected %g m",
					from, to, problem.Distance(from, to), problem.Duration(from, to), expected)
			}
		}
	}
}

func respondWith(status int, body string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
		return true
	}
}

func TestBlocksAdaptToTheServersLimits(t *testing.T) {
	limitURL := func(w http.ResponseWriter, r *http.Request) bool {
		return len(r.RequestURI) > 2000 && respondWith(http.StatusRequestURITooLong, "<html>")(w, r)
	}
	for name, test := range map[string]struct {
		config                    osrmtest.Config
		nodeCount, expectedBlocks int
	}{
		"default":       {nodeCount: 201, expectedBlocks: 9},
		"one block":     {nodeCount: 100, expectedBlocks: 1},
		"only a depot":  {nodeCount: 1, expectedBlocks: 1},
		"TooBig":        {config: osrmtest.Config{MaxTableSize: 30}, nodeCount: 60, expectedBlocks: 9},
		"smallest size": {config: osrmtest.Config{MaxTableSize: 1}, nodeCount: 3, expectedBlocks: 9},
		"long URL":      {config: osrmtest.Config{Intercept: limitURL}, nodeCount: 100, expectedBlocks: 16},
	} {
		t.Run(name, func(t *testing.T) {
			points := newGrid(test.nodeCount)
			params := newParams(points)
			var last *pb.RoadProgress
			params.Report = func(progress *pb.RoadProgress) { last = progress }
			table := testkit.Must(newTestClient(t, osrmtest.Start(t, test.config).URL).Fetch(t.Context(), params))
			merged := &pb.RoadTable{}
			for _, part := range SplitTable(table) {
				proto.Merge(merged, part)
			}
			assertTableMatchesMap(t, merged, points)
			if int(last.GetTotalBlocks()) != test.expectedBlocks || last.GetCompletedBlocks() != last.GetTotalBlocks() {
				t.Errorf("the last progress is %v, expected %d blocks", last, test.expectedBlocks)
			}
		})
	}
}

func TestEachEntryIsRequestedOnce(t *testing.T) {
	server := osrmtest.Start(t, osrmtest.Config{})
	client, grid := newTestClient(t, server.URL), newGrid(123)
	points := slices.Concat(grid[:120], grid[:50])
	known := testkit.Must(client.Fetch(t.Context(), newParams(points)))
	assertTableMatchesMap(t, known, points)
	if count := server.EntryCount.Swap(0); count != 120*120 {
		t.Errorf("120 positions took %d entries", count)
	}
	points = slices.Concat(grid[122:], grid[10:122])
	params := newParams(points)
	params.Known = known
	assertTableMatchesMap(t, testkit.Must(client.Fetch(t.Context(), params)), points)
	if count := server.EntryCount.Load(); count != 113*113-110*110 {
		t.Errorf("3 new positions beside 110 known ones took %d entries", count)
	}
}

func TestNullAndNegativeEntries(t *testing.T) {
	points := []cvrp.Point{{X: 5, Y: 52}, {X: 5.0001, Y: 52}, {X: 5.1, Y: 52}}
	const waypoints = `[{"location": [5, 52]}, {"location": [5.0001, 52]}, {"location": [5.1, 52]}]`
	server := osrmtest.Start(t, osrmtest.Config{Intercept: respondWith(http.StatusOK, `{"code": "Ok",
		"distances": [[0, -6.8, -3], [6.8, 0, null], [7000.1, 1e30, 5]], "sources": `+waypoints+`,
		"durations": [[0, 1, 500], [1, 0, null], [500, 1, 5]], "destinations": `+waypoints+`}`)})
	table := testkit.Must(newTestClient(t, server.URL).Fetch(t.Context(), newParams(points)))
	inf := math.Inf(1)
	expected := []float64{0, 0, inf, 6.8, 0, inf, 7000.1, inf, 0}
	if actual := testkit.Must(ApplyTable(table, newProblem(points))).Spec().Matrix; !slices.Equal(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestEachStopFarFromARoadIsNamedAfterTheDiagonalBlocks(t *testing.T) {
	points := newGrid(250)
	points[7], points[8] = cvrp.Point{X: 5, Y: 53.02}, cvrp.Point{X: 5, Y: 53.008}
	points[9], points[240] = points[7], cvrp.Point{X: 5, Y: 54}
	for radius, expected := range map[float64]string{
		0:      `"7" (2224 m), "9" (2224 m), "240" (111195 m);`,
		10_000: `"7" (2224 m), "9" (2224 m), "240" (no road`,
		1000:   `"7" (no road within the service's radius), "9" (no road within the service's radius), "240" (no road`,
	} {
		server := osrmtest.Start(t, osrmtest.Config{DefaultRadius: radius})
		_, err := newTestClient(t, server.URL).Fetch(t.Context(), newParams(points))
		if !strings.Contains(fmt.Sprint(err), ": "+expected) || errors.Is(err, ErrService) ||
			server.RequestCount.Load() > 5 {
			t.Errorf("radius %g, %d requests: %v", radius, server.RequestCount.Load(), err)
		}
	}
}

func TestTransientErrorsAreRetried(t *testing.T) {
	var attemptCount atomic.Int32
	server := osrmtest.Start(t, osrmtest.Config{Intercept: func(w http.ResponseWriter, r *http.Request) bool {
		switch attemptCount.Add(1) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			return respondWith(http.StatusTooManyRequests, `{"message": "Too Many Requests"}`)(w, r)
		case 3:
			return respondWith(http.StatusInternalServerError, `{"code": "InternalError"}`)(w, r)
		case 4:
			w.Header().Set("Content-Length", "999")
			return respondWith(http.StatusOK, `{"code": "Ok", "dist`)(w, r)
		}
		return false
	}})
	points := newGrid(3)
	assertTableMatchesMap(t, testkit.Must(newTestClient(t, server.URL).Fetch(t.Context(), newParams(points))), points)
}

func TestServiceErrorsNameTheCauseAndNotTheURL(t *testing.T) {
	otherServer := osrmtest.Start(t, osrmtest.Config{})
	redirect := func(w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, otherServer.URL+r.RequestURI, http.StatusFound)
		return true
	}
	for _, test := range []struct {
		intercept        func(http.ResponseWriter, *http.Request) bool
		expected         string
		expectedRequests int64
	}{
		{intercept: nil, expected: `"InvalidUrl"`, expectedRequests: 1},
		{intercept: redirect, expected: "302 Found, and redirects are not followed", expectedRequests: 1},
		{intercept: respondWith(401, "no"), expected: "401 Unauthorized", expectedRequests: 1},
		{intercept: respondWith(503, ""), expected: "503 Service Unavailable, in the last of 5", expectedRequests: 5},
		{intercept: respondWith(400, `{"code": "TooBig"}`), expected: "too big", expectedRequests: 12},
		{intercept: respondWith(400, `{"code": "NoTable"}`), expected: `"NoTable"`, expectedRequests: 1},
		{intercept: respondWith(400, `{"code": "NoSegment"}`), expected: `"NoSegment"`, expectedRequests: 1},
		{intercept: respondWith(200, "<html>"), expected: "not the requested table", expectedRequests: 1},
		{intercept: respondWith(200, `{"code": "Ok", "durations": [[0]]}`), expected: "not the", expectedRequests: 1},
		{intercept: func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) }, expectedRequests: 5},
	} {
		server := osrmtest.Start(t, osrmtest.Config{Intercept: test.intercept})
		url := strings.Replace(server.URL, "//", "//secret:secret@", 1) + "/secret?key=secret"
		_, err := newTestClient(t, url).Fetch(t.Context(), newParams(newGrid(2)))
		if !errors.Is(err, ErrService) || !strings.Contains(err.Error(), test.expected) ||
			strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "170.1") ||
			server.RequestCount.Load() > test.expectedRequests {
			t.Errorf("expected %q, got %v after %d requests", test.expected, err, server.RequestCount.Load())
		}
	}
	if otherServer.RequestCount.Load() != 0 {
		t.Error("a redirect was followed")
	}
}

func TestURLGivesProfileCredentialsAndOptions(t *testing.T) {
	var actual atomic.Value
	server := osrmtest.Start(t, osrmtest.Config{Intercept: func(_ http.ResponseWriter, r *http.Request) bool {
		user, password, _ := r.BasicAuth()
		actual.Store(fmt.Sprint(user, ":", password, " ", r.RequestURI))
		return false
	}})
	url := strings.Replace(server.URL, "//", "//fleet:p%40ss@", 1) + "/table/v1/truck/?exclude=toll"
	testkit.Must(newTestClient(t, url).Fetch(t.Context(), newParams([]cvrp.Point{{X: 5, Y: 52}, {X: 5.1, Y: 52.1}})))
	const expected = "fleet:p@ss /table/v1/truck/5.000000,52.000000;5.100000,52.100000" +
		"?sources=0;1&destinations=0;1&annotations=duration,distance&generate_hints=false&exclude=toll"
	if actual.Load() != expected {
		t.Errorf("got %s", actual.Load())
	}
	for _, url := range []string{"localhost:5000", "ftp://secret@localhost", "http://", "http://a:secret%@localhost"} {
		if _, err := NewClient(url); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestCancellationEndsConcurrentFetchesThatShareTheRequestLimit(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	errExpected := errors.New("cancelled by the test")
	var openCount atomic.Int32
	server := osrmtest.Start(t, osrmtest.Config{Intercept: func(_ http.ResponseWriter, r *http.Request) bool {
		if openCount.Add(1) == maxConcurrentRequests {
			time.AfterFunc(50*time.Millisecond, func() { cancel(errExpected) })
		}
		<-r.Context().Done()
		return true
	}})
	client, errs := newTestClient(t, server.URL), make(chan error)
	for range 3 {
		go func() {
			_, err := client.Fetch(ctx, newParams(newGrid(300)))
			errs <- err
		}()
	}
	for range 3 {
		if err := <-errs; !errors.Is(err, errExpected) {
			t.Errorf("got %v", err)
		}
	}
	if count := server.RequestCount.Load(); count != maxConcurrentRequests {
		t.Errorf("%d requests were sent", count)
	}
}

func FuzzDecodeResponse(f *testing.F) {
	f.Add(200, []byte(`{"code": "Ok", "distances": [[-1]], "durations": [[null]],
		"sources": [{"location": [5, 52]}], "destinations": [{"location": [5, 52], "distance": 3}]}`))
	f.Add(400, []byte(`{"code": "NoSegment", "message": "Could not find a matching segment for coordinate 2"}`))
	query := tableQuery{coordinates: make([]position, 2), sources: []int{0}, destinations: []int{1}}
	f.Fuzz(func(t *testing.T, status int, body []byte) {
		response, err := decodeResponse(&http.Response{StatusCode: status}, body, query)
		if index, ok := errors.AsType[noSegmentError](err); ok && index > 1 {
			t.Errorf("the coordinate %d is not in the query", index)
		}
		if err != nil {
			return
		}
		if decimetres, deciseconds := response.convertEntry(0, 0); (decimetres == noRoute) != (deciseconds == noRoute) {
			t.Errorf("only one of %d dm and %d ds is forbidden", decimetres, deciseconds)
		}
	})
}
