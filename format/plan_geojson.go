package format

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"

	"github.com/activeroute/activeroute/cvrp"
)

var featureCollectionPattern = regexp.MustCompile(`"type"\s*:\s*"FeatureCollection"`)

// featureProperties are the properties that identify a visit, and a route's start time and load.
// Stop is 0 except for a visit.
type featureProperties struct {
	ID        string    `json:"id"`
	Route     int       `json:"route"`
	Stop      int       `json:"stop"`
	Vehicle   string    `json:"vehicle"`
	Amount    float64   `json:"amount"`
	Departure string    `json:"departure"`
	StartTime string    `json:"start_time"`
	Load      []float64 `json:"load"`
	Pinned    bool      `json:"pinned"`
}

// readPlanGeoJSON reads the visits that writeGeoJSON wrote. It decodes one feature at a time, to bound memory.
func readPlanGeoJSON(file source, problem *cvrp.Problem) (SavedPlan, error) {
	var collection struct {
		Features json.RawMessage `json:"features"`
	}
	if err := json.Unmarshal(file.text, &collection); err != nil {
		return SavedPlan{}, file.errorf(0, "not GeoJSON: %.300v", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(collection.Features))
	if token, _ := decoder.Token(); token != json.Delim('[') {
		return SavedPlan{}, file.errorf(0, "not GeoJSON: features must be a list")
	}
	var rows []planRow
	routes := map[int]featureProperties{}
	for index := 0; decoder.More(); index++ {
		var feature struct {
			Properties featureProperties `json:"properties"`
		}
		if err := decoder.Decode(&feature); err != nil {
			return SavedPlan{}, file.errorf(0, "features[%d]: %.300v", index, err)
		}
		if index > 4*cvrp.MaxStops {
			return SavedPlan{}, file.errorf(0, "there are more stops than the limit of %d", cvrp.MaxStops)
		}
		if visit := feature.Properties; visit.Stop == 0 {
			routes[visit.Route] = visit
		} else {
			rows = append(rows, planRow{
				route: strconv.Itoa(visit.Route), vehicle: textIf(problem.HasFleet(), visit.Vehicle), id: visit.ID,
				order: float64(visit.Stop), amount: visit.Amount, departure: visit.Departure,
				isPinned: visit.Pinned, routeStart: routes[visit.Route].StartTime, routeLoad: routes[visit.Route].Load,
			})
		}
	}
	return assemblePlan(file, rows, problem.AllowsSplitDelivery(), problem)
}
