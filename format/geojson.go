package format

import (
	"encoding/json"
	"io"
	"math"

	"github.com/activeroute/activeroute/cvrp"
)

type jsonObject = map[string]any

// planarCRS is an engineering coordinate reference system, as WKT. Without a crs member, GeoJSON means WGS 84.
const planarCRS = `LOCAL_CS["Planar",UNIT["unknown",1]]`

// writeGeoJSON writes a line for each route and a point for each node.
func writeGeoJSON(w io.Writer, problem *cvrp.Problem, plan cvrp.Plan) error {
	collection := jsonObject{"type": "FeatureCollection"}
	points := problem.GeodeticPoints()
	isGeodetic := points != nil
	if !isGeodetic {
		points, _ = problem.Points()
		collection["crs"] = jsonObject{"type": "name", "properties": jsonObject{"name": planarCRS}}
	}
	getPosition := func(node int) [2]float64 { return [2]float64{points[node].X, points[node].Y} }
	var features []jsonObject
	addFeature := func(geometryType string, coordinates any, properties jsonObject) {
		geometry := jsonObject{"type": geometryType, "coordinates": coordinates}
		features = append(features, jsonObject{"type": "Feature", "geometry": geometry, "properties": properties})
	}
	for _, depot := range listDepots(problem) {
		addFeature("Point", getPosition(depot), jsonObject{"id": problem.ID(depot), "depot": true})
	}
	pinnedCounts := countPinnedStops(problem)
	for i, trip := range problem.Trips(plan) {
		route := plan[i]
		if len(route) == 0 {
			continue
		}
		var line [][2]float64
		for _, node := range listRouteNodes(problem, i, route) {
			line = append(line, getPosition(node))
		}
		if len(line) == 1 { // One stop and no depot. A LineString needs two positions.
			line = append(line, line[0])
		}
		parts := [][][2]float64{line}
		if isGeodetic {
			parts = splitAtAntimeridian(line)
		}
		if len(parts) == 1 {
			addFeature("LineString", parts[0], buildRouteProperties(problem, i, trip))
		} else {
			addFeature("MultiLineString", parts, buildRouteProperties(problem, i, trip))
		}
		for j, visit := range route {
			properties := buildVisitProperties(problem, i, j, visit, trip)
			if j < pinnedCounts[route[0].Stop] {
				properties["pinned"] = true
			}
			addFeature("Point", getPosition(visit.Stop), properties)
		}
	}
	for _, unassigned := range problem.LeftOut(plan) {
		properties := jsonObject{"id": problem.ID(unassigned.Stop), "left_out": unassigned.Reason.String()}
		addFeature("Point", getPosition(unassigned.Stop), properties)
	}
	collection["features"] = features
	return json.NewEncoder(w).Encode(collection)
}

func buildRouteProperties(problem *cvrp.Problem, routeIndex int, trip cvrp.Trip) jsonObject {
	properties := jsonObject{
		"route": routeIndex + 1, "load": problem.UnscaleLoad(trip.Load), "distance": trip.Distance, "cost": trip.Cost,
	}
	if problem.HasDurations() {
		properties["duration"] = trip.Duration
		properties["start_time"], properties["end_time"] = ClockString(trip.Start), ClockString(trip.End)
	}
	if problem.HasFleet() {
		vehicle := problem.Vehicle(routeIndex)
		properties["vehicle"] = vehicle.Name
		properties["start"], properties["end"] = getDepotID(problem, vehicle.Start), getDepotID(problem, vehicle.End)
	}
	return properties
}

func buildVisitProperties(problem *cvrp.Problem, routeIndex, index int, visit cvrp.Visit, trip cvrp.Trip) jsonObject {
	properties := jsonObject{
		"id": problem.ID(visit.Stop), "route": routeIndex + 1, "stop": index + 1,
		"load": problem.UnscaleLoad(trip.Loads[index]),
	}
	if problem.AllowsSplitDelivery() {
		properties["amount"] = problem.UnscaleLoad(visit.Amount)[0]
	}
	if trip.Arrivals != nil {
		properties["arrival"] = ClockString(trip.Arrivals[index])
		properties["wait"] = trip.Waits[index]
		properties["departure"] = ClockString(trip.Departures[index])
	}
	if problem.HasFleet() {
		properties["vehicle"] = problem.Vehicle(routeIndex).Name
	}
	return properties
}

// splitAtAntimeridian splits a line of (longitude, latitude) wherever it crosses ±180°, per RFC 7946 §3.1.9.
func splitAtAntimeridian(line [][2]float64) (parts [][][2]float64) {
	part := [][2]float64{line[0]}
	for i, to := range line[1:] {
		from := line[i]
		if math.Abs(to[0]-from[0]) > 180 {
			meridian := math.Copysign(180, from[0])
			latitude := from[1]
			if from[0] != meridian {
				latitude += (to[1] - from[1]) * (meridian - from[0]) / (to[0] + 2*meridian - from[0])
			}
			parts = append(parts, append(part, [2]float64{meridian, latitude}))
			part = [][2]float64{{-meridian, latitude}}
		}
		part = append(part, to)
	}
	return append(parts, part)
}
