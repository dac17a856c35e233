// Package osrm fetches a problem's road distances and times from the table service of an OSRM server.
package osrm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/activeroute/activeroute/internal/decimal"
)

const (
	// maxConcurrentRequests applies to all of a Client's fetches together.
	maxConcurrentRequests = 4
	// The delay doubles after each attempt, so a request outlasts an outage of at least 7.5 s.
	maxAttemptCount, initialRetryDelay = 5, 500 * time.Millisecond
	// requestTimeout applies to each attempt, and also caps Retry-After.
	requestTimeout = time.Minute
	// maxResponseBytes is over 20 times the size of the largest block's response.
	maxResponseBytes = 8 << 20
)

// ErrService is wrapped by each error that the server or the connection to it causes.
// No such error contains the URL, which has the operator's credentials and the stops' positions.
var ErrService = errors.New("the road service (OSRM) failed")

var errTooBig = errors.New("it refuses even the smallest table as too big")

// A Client calls one server. It is safe for concurrent use.
type Client struct {
	tableURL     url.URL // up to the profile
	transport    *http.Transport
	requestSlots *semaphore.Weighted
	retryDelay   time.Duration
}

// NewClient takes a server's base URL, or one that ends in /table/v1/PROFILE. Its user, password and query are sent
// with each request.
func NewClient(rawURL string) (*Client, error) {
	tableURL, err := url.Parse(rawURL)
	if err != nil || tableURL.Scheme != "http" && tableURL.Scheme != "https" || tableURL.Hostname() == "" {
		return nil, errors.New("expected an http or https URL, such as http://localhost:5000")
	}
	tableURL.Path = strings.TrimRight(tableURL.Path, "/")
	if !strings.Contains(tableURL.Path, "/table/v1/") {
		tableURL.Path = strings.TrimSuffix(tableURL.Path, "/table/v1") + "/table/v1/driving"
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = maxConcurrentRequests
	return &Client{
		tableURL: *tableURL, transport: transport,
		requestSlots: semaphore.NewWeighted(maxConcurrentRequests), retryDelay: initialRetryDelay,
	}, nil
}

// Close closes the idle connections. c may be nil.
func (c *Client) Close() {
	if c != nil {
		c.transport.CloseIdleConnections()
	}
}

// A tableQuery has sources and destinations as indices of its coordinates.
type tableQuery struct {
	coordinates           []position
	sources, destinations []int
}

type tableResponse struct {
	Code, Message         string
	Distances, Durations  []tableRow
	Sources, Destinations []waypoint
}

// A waypoint is a coordinate after OSRM has snapped it to a road.
type waypoint struct {
	Location *[2]float64 // longitude, latitude
	Distance float64     // from the coordinate, in metres
}

// A tableRow has +Inf where there is no route.
type tableRow []float64

// UnmarshalJSON is several times as fast as reflection. text is valid JSON.
func (r *tableRow) UnmarshalJSON(text []byte) error {
	list, isArray := bytes.CutPrefix(text, []byte("["))
	if !isArray {
		return fmt.Errorf("the row %.20q is not an array", text)
	}
	list = list[:len(list)-1]
	var isSimple bool
	*r, isSimple = decimal.AppendList(make(tableRow, 0, bytes.Count(list, []byte(","))+1), list, ',')
	if isSimple {
		return nil
	}
	for entry := range strings.SplitSeq(strings.ReplaceAll(string(list), "null", "Inf"), ",") {
		value, err := strconv.ParseFloat(strings.TrimSpace(entry), 64)
		if err != nil {
			return err
		}
		*r = append(*r, value)
	}
	return nil
}

// A transientError may not recur in another attempt.
type transientError struct {
	error
	retryAfter time.Duration
}

// A noSegmentError is the index of a coordinate that has no road within the server's --default-radius.
type noSegmentError uint

func (noSegmentError) Error() string { return `it returned the code "NoSegment"` }

// requestTable retries transient errors with exponential backoff.
func (c *Client) requestTable(ctx context.Context, query tableQuery) (*tableResponse, error) {
	for attempt := 1; ; attempt++ {
		response, err := c.sendQuery(ctx, query)
		transient, isTransient := errors.AsType[transientError](err)
		switch {
		case !isTransient:
			return response, err
		case attempt == maxAttemptCount:
			return nil, fmt.Errorf("%w, in the last of %d attempts", err, attempt)
		}
		delay := c.retryDelay << (attempt - 1)
		select {
		case <-time.After(max(delay+rand.N(delay/2), min(transient.retryAfter, requestTimeout))):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *Client) sendQuery(ctx context.Context, query tableQuery) (*tableResponse, error) {
	if err := c.requestSlots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.requestSlots.Release(1)
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, fmt.Errorf("no response within %v", requestTimeout))
	defer cancel()
	request := &http.Request{URL: c.buildURL(query), Header: http.Header{"User-Agent": {"activeroute"}}}
	if user := c.tableURL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	// Unlike an http.Client, a transport follows no redirect, and its errors don't quote the URL.
	response, err := c.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, transientError{error: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	if err != nil {
		return nil, transientError{error: err}
	}
	return decodeResponse(response, body, query)
}

// buildURL leaves the semicolons unescaped, as OSRM's documentation does.
func (c *Client) buildURL(query tableQuery) *url.URL {
	coordinates := make([]string, len(query.coordinates))
	for i, coordinate := range query.coordinates {
		point := coordinate.toPoint()
		coordinates[i] = fmt.Sprintf("%.6f,%.6f", point.X, point.Y)
	}
	formatIndices := func(indices []int) string {
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(indices), "[]"), " ", ";")
	}
	requestURL := c.tableURL
	requestURL.Path += "/" + strings.Join(coordinates, ";")
	requestURL.RawQuery = strings.TrimSuffix(fmt.Sprintf(
		"sources=%s&destinations=%s&annotations=duration,distance&generate_hints=false&%s",
		formatIndices(query.sources), formatIndices(query.destinations), requestURL.RawQuery), "&")
	return &requestURL
}

// decodeResponse reports OSRM's code and never its message, which may quote the URL.
func decodeResponse(response *http.Response, body []byte, query tableQuery) (*tableResponse, error) {
	var table tableResponse
	isValidJSON := json.Unmarshal(body, &table) == nil
	statusErr := fmt.Errorf("it returned HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch status := response.StatusCode; {
	case table.Code == "TooBig", status == http.StatusRequestURITooLong,
		status == http.StatusRequestHeaderFieldsTooLarge, status == http.StatusRequestEntityTooLarge:
		return nil, errTooBig
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests,
		status == http.StatusRequestTimeout:
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32) // It is 0 for a date.
		return nil, transientError{error: statusErr, retryAfter: time.Duration(seconds) * time.Second}
	case status/100 == 3:
		return nil, fmt.Errorf("%w, and redirects are not followed", statusErr)
	case table.Code != "" && table.Code != "Ok":
		var index noSegmentError
		_, err := fmt.Sscanf(table.Message, "Could not find a matching segment for coordinate %d", &index)
		if err == nil && index < noSegmentError(len(query.coordinates)) {
			return nil, index
		}
		return nil, fmt.Errorf("it returned the code %.40q", table.Code)
	case status != http.StatusOK:
		return nil, statusErr
	case !isValidJSON || !table.hasSize(len(query.sources), len(query.destinations)):
		return nil, errors.New("its response is not the requested table of distances, durations and waypoints")
	}
	return &table, nil
}

func (t *tableResponse) hasSize(rowCount, columnCount int) bool {
	isValid := len(t.Sources) == rowCount && len(t.Destinations) == columnCount &&
		len(t.Distances) == rowCount && len(t.Durations) == rowCount
	for row := 0; isValid && row < rowCount; row++ {
		isValid = t.Sources[row].Location != nil &&
			len(t.Distances[row]) == columnCount && len(t.Durations[row]) == columnCount
	}
	for _, destination := range t.Destinations {
		isValid = isValid && destination.Location != nil
	}
	return isValid
}
