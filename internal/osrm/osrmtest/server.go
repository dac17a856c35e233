// Package osrmtest is a mock of osrm-routed's table service. It follows docs/http.md and
// src/engine/plugins/table.cpp of osrm-backend, on a synthetic map.
package osrmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
)

// The map has roads everywhere south of CoastLatitude. No road leads to or from those west of IslandLongitude.
const (
	CoastLatitude   = 53
	IslandLongitude = 4
	// Speed is in metres per second.
	Speed = 10
)

// ComputeMetres returns the road distance between two points on the same land. Northward roads are twice as long.
func ComputeMetres(from, to cvrp.Point) float64 {
	northward := to.Y - from.Y
	return math.Round(1e5 * (math.Abs(to.X-from.X) + max(2*northward, -northward)))
}

// Config has the options of osrm-routed. The zero value has its defaults.
type Config struct {
	MaxTableSize  int
	DefaultRadius float64
	// Intercept is called first, as a proxy would be, and reports whether it has responded.
	Intercept func(http.ResponseWriter, *http.Request) bool
}

// A Server counts its requests, and the entries of its tables.
type Server struct {
	*httptest.Server
	config                   Config
	RequestCount, EntryCount atomic.Int64
}

// Start serves on loopback until the test ends.
func Start(t testing.TB, config Config) *Server {
	config.MaxTableSize = cmp.Or(config.MaxTableSize, 100)
	config.DefaultRadius = cmp.Or(config.DefaultRadius, math.Inf(1))
	s := &Server{config: config}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

const maxHeaderBytes = 8 << 10

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.RequestCount.Add(1)
	if s.config.Intercept != nil && s.config.Intercept(w, r) {
		return
	}
	if len(r.RequestURI) > maxHeaderBytes {
		panic(http.ErrAbortHandler) // osrm-routed closes the connection.
	}
	response := s.computeResponse(r)
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	if response["code"] != "Ok" {
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = json.NewEncoder(w).Encode(response) // The client may have gone.
}

type object = map[string]any

var (
	pathPattern   = regexp.MustCompile(`^/table/v1/[\w.~:-]+/(-?[\d.]+,-?[\d.]+(?:;-?[\d.]+,-?[\d.]+)*)$`)
	optionPattern = regexp.MustCompile(`^((sources|destinations)=(all|\d+(;\d+)*)|generate_hints=(true|false)|` +
		`annotations=(duration|distance)(,duration|,distance)*|exclude=\w+(,\w+)*)$`)
)

func (s *Server) computeResponse(r *http.Request) object {
	path := pathPattern.FindStringSubmatch(r.URL.Path)
	if path == nil {
		return object{"code": "InvalidUrl", "message": "URL string malformed: " + r.RequestURI}
	}
	options := map[string]string{"sources": "all", "destinations": "all", "annotations": "duration"}
	for _, option := range strings.FieldsFunc(r.URL.RawQuery, func(character rune) bool { return character == '&' }) {
		if !optionPattern.MatchString(option) {
			return object{"code": "InvalidQuery", "message": "Query string malformed close to " + option}
		}
		name, value, _ := strings.Cut(option, "=")
		options[name] = value
	}
	var points []cvrp.Point
	for coordinate := range strings.SplitSeq(path[1], ";") {
		var point cvrp.Point
		_, err := fmt.Sscanf(coordinate, "%f,%f", &point.X, &point.Y)
		if err != nil || math.Abs(point.X) > 180 || math.Abs(point.Y) > 90 {
			return object{"code": "InvalidOptions", "message": "Coordinates are invalid"}
		}
		points = append(points, point)
	}
	sources, destinations := selectPoints(points, options["sources"]), selectPoints(points, options["destinations"])
	unsnappedIndex := slices.IndexFunc(points, func(point cvrp.Point) bool {
		return cvrp.GreatCircleDistance(point, snapPoint(point)) > s.config.DefaultRadius
	})
	switch {
	case len(points) < 2 || sources == nil || destinations == nil:
		return object{"code": "InvalidOptions"}
	case len(sources)*len(destinations) > s.config.MaxTableSize*s.config.MaxTableSize:
		return object{"code": "TooBig", "message": "Too many table coordinates"}
	case unsnappedIndex >= 0:
		message := fmt.Sprint("Could not find a matching segment for coordinate ", unsnappedIndex)
		return object{"code": "NoSegment", "message": message}
	}
	s.EntryCount.Add(int64(len(sources) * len(destinations)))
	response := object{"code": "Ok", "sources": listWaypoints(sources), "destinations": listWaypoints(destinations)}
	for annotation := range strings.SplitSeq(options["annotations"], ",") {
		metresPerUnit := map[string]float64{"distance": 1, "duration": Speed}[annotation]
		response[annotation+"s"] = computeTable(sources, destinations, metresPerUnit)
	}
	return response
}

// selectPoints returns nil if an index is out of range.
func selectPoints(points []cvrp.Point, indices string) (selected []cvrp.Point) {
	if indices == "all" {
		return points
	}
	for text := range strings.SplitSeq(indices, ";") {
		index, err := strconv.Atoi(text)
		if err != nil || index >= len(points) {
			return nil
		}
		selected = append(selected, points[index])
	}
	return selected
}

func snapPoint(point cvrp.Point) cvrp.Point {
	return cvrp.Point{X: point.X, Y: min(point.Y, CoastLatitude)}
}

func listWaypoints(points []cvrp.Point) (waypoints []object) {
	for _, point := range points {
		snapped := snapPoint(point)
		waypoints = append(waypoints, object{
			"location": []float64{snapped.X, snapped.Y}, "distance": cvrp.GreatCircleDistance(point, snapped), "name": "",
		})
	}
	return waypoints
}

func computeTable(sources, destinations []cvrp.Point, metresPerUnit float64) (table [][]*float64) {
	for _, from := range sources {
		row := make([]*float64, len(destinations))
		for column, to := range destinations {
			if (from.X < IslandLongitude) == (to.X < IslandLongitude) {
				row[column] = new(ComputeMetres(snapPoint(from), snapPoint(to)) / metresPerUnit)
			}
		}
		table = append(table, row)
	}
	return table
}
