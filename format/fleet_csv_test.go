package format_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

const (
	fleetStops = "id,lat,lng,weight_kg,pallets,skills,vehicle,depot\n" +
		"a,52.1,5.1,10,1,Lift,,north\nnorth,52.2,5.2\nb,52.3,5.3,20,2,,van 2,\nsouth,52.4,5.4\n"
	fleetHeader = "id,count,weight,pallets,start,end,shift_start,shift_end,max_duration,max_distance,max_stops," +
		"fixed_cost,cost_per_km,cost_per_hour,skills\n"
	validFleet = fleetHeader + "Van,2,1200,4,north,,07:30,16:00,8h,150km,30,1200.5,0.5,36,lift chilled\n" +
		"Truck,,9000,18,South,none,22:00,06:00,,,,,,,\n"
)

func newFleetFile(stops, fleet string) *pb.ProblemFile {
	return &pb.ProblemFile{
		Name: "stops.csv", Content: []byte(stops), Rules: &pb.Rules{Speed: new(10.0)},
		Fleet: &pb.File{Name: "fleet.csv", Content: []byte(fleet)},
	}
}

func TestFleetDialects(t *testing.T) {
	expected := []cvrp.Vehicle{
		{
			Name: "Van", Count: 2, Capacity: []float64{1200, 4}, ShiftStart: 27000, ShiftEnd: 57600, MaxDuration: 28800,
			MaxDistance: 150000, MaxStops: 30, FixedCost: 1200.5, DistanceCost: 0.0005, DurationCost: 0.01,
			Skills: []string{"lift", "chilled"},
		},
		{
			Name: "Truck", Count: 1, Capacity: []float64{9000, 18}, Start: 3, End: cvrp.NoDepot,
			ShiftStart: 79200, ShiftEnd: 108000,
		},
	}
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(validFleet) }
	for name, fleet := range map[string]string{
		"canonical": validFleet,
		"decimal commas": "Fleet, week 19\n\n" + replace(",", ";",
			"1200.5", "1.200,50 €", "0.5", "€ 0,50/km", "36", "36,- EUR"),
		"other headings": replace(fleetHeader, "Vehicle Name,No. of Vehicles,Payload (kg),Pallet Spaces,Start Depot,"+
			"End Location,Start Time,End Time,Max Route Time,Range,Max Orders,Daily Cost ($),$/km,Hourly Rate,Capabilities\n"),
		"camel case": replace(fleetHeader, "vehicleId,count,maxWeight,capacityPallets,depot,returnTo,Start,End,"+
			"maxDuration,maxDistance,maxStops,FIXEDCOST,costperkm,costPerHour,features\n"),
		"units in headings": replace("weight", "Capacity (t)", "1200,", "1.2,", "9000", "9", "max_duration", "Max Hours",
			"8h", "8", "max_distance", "max_km", "150km", "150", "cost_per_hour", "cost_per_min", "36", "0.6"),
		"units in cells": replace("1200,4", "1.2 t,4 pallets", "9000", "9000kg", "8h", "8:00", "1200.5", `"$1,200.50"`,
			"lift chilled", "lift; chilled", "none,22:00,06:00,,", "NONE,10pm,6am,-,unlimited"),
		"one shift column": replace("shift_start,shift_end", "Working Hours", "07:30,", "07:30-", "22:00,", "22:00-"),
		"letter case":      replace("north,,", "north,NORTH,"),
		"count 0":          validFleet + "Spare,0,,,elsewhere\n",
		"harmless columns": replace("skills\n", "skills,Plate,Driver Phone,Year,Cost Centre,Max Height\n",
			"chilled\n", "chilled,AB-12,0612,2021,4100,2.5\n"),
	} {
		input, err := format.ReadProblem(newFleetFile(fleetStops, fleet))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		spec := input.Spec()
		stops := fmt.Sprintf("%s %s %s %q %q %s",
			spec.IDs, spec.Dimensions, spec.Skills, spec.Locks, spec.Depots, spec.Minimize)
		if !reflect.DeepEqual(spec.Fleet, expected) ||
			stops != `[north a b south] [weight_kg pallets] [[] [lift] [] []] ["" "" "Van 2" ""] ["" "north" "" ""] cost` {
			t.Errorf("%s: got %+v and %s", name, spec.Fleet, stops)
		}
	}
}

func TestFleetErrorsNameTheRow(t *testing.T) {
	for _, test := range []struct{ original, replacement, expected string }{
		{original: "South", replacement: "west", expected: `fleet.csv:3: unknown start "west"`},
		{original: "Truck", replacement: "Van 1", expected: `fleet.csv:3: vehicle "Van 1"`},
		{original: "Truck", replacement: "", expected: "fleet.csv:3: id: the id is empty"},
		{original: "Truck", replacement: "Total", expected: "fleet.csv:3: the last row"},
		{original: "Van,2", replacement: "Van,-1", expected: `fleet.csv:2: count: "-1" must be 0 or more`},
		{original: "Van,2", replacement: "Van,10000", expected: "fleet.csv:3: vehicle \"Truck\": the fleet exceeds"},
		{original: "Van,2", replacement: "Lorry,2", expected: `stops.csv:4: stop "b"`},
		{original: "9000", replacement: "", expected: `fleet.csv:3: the vehicle has no capacity for "weight_kg"`},
		{original: "9000", replacement: "9 m3", expected: "fleet.csv:3: weight: 9 m3 can't be converted"},
		{original: "8h", replacement: "8", expected: `fleet.csv:2: max_duration: "8" could be hours`},
		{original: "150km", replacement: "150", expected: `fleet.csv:2: max_distance: "150" would be read as metres`},
		{original: "0.5,36", replacement: "$0.5,€36", expected: "fleet.csv:2: cost_per_hour: \"€36\" is not in $"},
		{original: "0.5,36", replacement: "9/h,36", expected: "fleet.csv:2: cost_per_km: \"9/h\" is a rate in another unit"},
		{original: "16:00", replacement: "late", expected: `fleet.csv:2: shift_end: "late" is not a time`},
		{original: "pallets", replacement: "volume", expected: `fleet.csv:1: the capacity "volume" must match`},
		{original: "max_stops", replacement: "Break (min)", expected: `"Break (min)" looks like a break`},
		{original: "max_stops", replacement: "speed_factor", expected: `"speed_factor" looks like a speed`},
		{original: "max_stops", replacement: "max_trips", expected: `"max_trips" looks like several trips`},
		{original: "max_stops", replacement: "Zone", expected: `"Zone" looks like a restriction`},
		{original: "max_stops", replacement: "cost_per_stop", expected: `"cost_per_stop" looks like a cost`},
		{original: "max_stops", replacement: "min_stops", expected: `"min_stops" looks like a limit`},
		{original: "max_stops", replacement: "start_lat", expected: `"start_lat" looks like a position`},
		{original: validFleet, replacement: "weight,start,Return to depot\n9,north,no", expected: "looks like open routes"},
		{original: "count", replacement: "Anzahl", expected: `"Anzahl" looks like a limit, a count or a cost`},
		{original: "count", replacement: "Number", expected: `"Number" looks like a limit, a count or a cost`},
		{original: "count", replacement: "Qty", expected: "--column fleet.count=Qty"},
		{original: validFleet, replacement: fleetHeader, expected: "fleet.csv: there are no vehicles"},
		{original: validFleet, replacement: "1,2\n3,4", expected: "fleet.csv: there is no header row"},
		{
			original: validFleet, replacement: fleetHeader + strings.Repeat("a\n", cvrp.MaxVehicles+1),
			expected: "fleet.csv:10002: there are more vehicles than the limit of 10000",
		},
	} {
		fleet := strings.Replace(validFleet, test.original, test.replacement, 1)
		_, err := format.ReadProblem(newFleetFile(fleetStops, fleet))
		assertErrorContains(t, err, test.expected)
	}
}

const (
	planarStops = "id,x,y,demand\ndepot,0,0,\na,3,4,1\n"
	planarJSON  = `{"depot": {"point": {}}, "stops": [{"id": "a", "point": {"x": 3, "y": 4}, "demand": [1]}]`
	planarVRP   = "DIMENSION: 2\nCAPACITY: 7\nVEHICLES: 5\nNODE_COORD_SECTION\n1 0 0\n2 30 40\nDEMAND_SECTION\n1 0\n2 1\n"
)

func TestRulesAreDefaultsOfAFleetInEveryFormat(t *testing.T) {
	for _, problem := range []string{planarStops, planarJSON + "}", planarVRP} {
		file := newFleetFile(problem, "id,capacity,max_duration,shift_start\nA,5,0,1:00\nB,,,\n")
		file.Name = "problem"
		file.Rules = &pb.Rules{
			Capacity: []float64{9}, Speed: new(1.0), MaxDuration: new(500.0), Start: new(60.0), VehicleCost: new(2.0),
			OpenRoutes: new(true), Service: new(3.0),
		}
		spec := testkit.Must(format.ReadProblem(file)).Spec()
		actual := fmt.Sprint(spec.Fleet, spec.Services, spec.Minimize)
		if actual != "[{A 1 [5] 0 -1 3600 0 0 0 0 2 0 0 []} {B 1 [9] 0 -1 60 0 500 0 0 2 0 0 []}] [0 3]distance" {
			t.Errorf("%q: got %s", problem, actual)
		}
		file.Rules.Vehicles = new(int32(3))
		_, err := format.ReadProblem(file)
		assertErrorContains(t, err, "--vehicles")
	}
}

func TestFleetMessageErrorsNameTheElement(t *testing.T) {
	for fleet, expected := range map[string]string{
		`{"capacity": [2]}, {"start": "west"}`:               `fleet[1]: unknown start "west"`,
		`{"count": 0}, {"capacity": [2], "maxStops": -1}`:    "fleet[1]: vehicle",
		`{"capacity": [2], "start": "a", "openStart": true}`: "fleet[0]: a start or an end is both a depot and open",
		`{"count": 0}`: "fleet: there is no vehicle",
		`{"capacity": [2]}, {"count": 0, "start": "a"}`: `stops[0].id: no vehicle with a count above 0`,
	} {
		_, err := readProblem(planarJSON + `, "fleet": [` + fleet + "]}")
		assertErrorContains(t, err, expected)
	}
}

func TestCostPerKilometreNeedsAKnownUnit(t *testing.T) {
	const fleet = "capacity,cost_per_km\n5,2\n"
	file := newFleetFile(planarStops, fleet)
	_, err := format.ReadProblem(file)
	assertErrorContains(t, err, "fleet.csv:2: ", "the unit of x and y is unknown")
	file.Matrix = &pb.File{Content: []byte("0,5\n5,0")}
	_, err = format.ReadProblem(file)
	assertErrorContains(t, err, "fleet.csv:2: ", "--matrix-unit")
	for unit, expected := range map[string]float64{"m": 0.002, "km": 2, "mi": 3.218688} {
		file.Options = &pb.ReadOptions{MatrixUnit: unit}
		actual := testkit.Must(format.ReadProblem(file)).Vehicle(0).DistanceCost
		if fmt.Sprintf("%.9g", actual) != fmt.Sprint(expected) {
			t.Errorf("%s: got %g, expected %g", unit, actual, expected)
		}
	}
	file = newFleetFile("id,lat,lng,demand\ndepot,52,5,\na,52.1,5,1\n", fleet)
	file.Rules, file.Matrix = nil, &pb.File{Content: []byte("0,12\n12,0")}
	_, err = format.ReadProblem(file)
	assertErrorContains(t, err, "does not look like metres")
}

func TestDepotWithoutVehiclesIsNotServed(t *testing.T) {
	file := newFleetFile("id,demand\nidle,\nhome,\na,1\n", "id,capacity,depot,available\nA,5,idle,no\nB,5,home,yes\n")
	file.Matrix = &pb.File{Content: []byte("0,1,2\n3,0,4\n5,6,0")}
	spec := testkit.Must(format.ReadProblem(file)).Spec()
	if actual := fmt.Sprint(spec.IDs, spec.Matrix); actual != "[home a] [0 4 6 0]" {
		t.Errorf("got %s", actual)
	}
	_, err := format.ReadProblem(newFleetFile("id,x,y,demand\nDepot 1,0,0,\nDepot 2,1,1,\na,2,2,1", "id,capacity\nA,5"))
	assertErrorContains(t, err, "fleet.csv:2: the vehicle has no depot, and there are 2")
}

func TestWindowsFollowAnOvernightShift(t *testing.T) {
	file := newStopsFile("window",
		"01:00-03:00", "23:00-02:00", "20:00-23:00", "before 02:00", "after 02:00", "after 21:00")
	file.Fleet = &pb.File{Content: []byte("id,shift\nNight,22:00-06:00")}
	if actual := describeWindows(file); actual != "25:00-27:00, 23:00-26:00, 20:00-23:00, 00:00-26:00, 26:00-, 21:00-" {
		t.Errorf("got %s", actual)
	}
}

func TestVehicleClassIsNotAWeight(t *testing.T) {
	file := newFleetFile("id,x,y,weight\ndepot,0,0,\na,3,4,1\n", "id,Klasse,payload\nA,7.5t,2500\n")
	if actual := testkit.Must(format.ReadProblem(file)).Vehicle(0).Capacity; actual[0] != 2500 {
		t.Errorf("the capacity is %v", actual)
	}
}

func TestSkillsWithSpaces(t *testing.T) {
	file := newStopsFile("skills", "Tail Lift", "ADR chilled", "none")
	file.Fleet = &pb.File{Content: []byte("id,skills\nA,\"['tail lift', 'adr']\"")}
	if actual := fmt.Sprintf("%q", testkit.Must(format.ReadProblem(file)).Spec().Skills); actual !=
		`[[] ["tail lift"] ["adr" "chilled"] []]` {
		t.Errorf("got %s", actual)
	}
}

func TestColumnOptionsSelectTheFile(t *testing.T) {
	file := newFleetFile("Nr,x,y,Kisten,Zone\nLager,0,0,,\na,3,4,1,\n", "Nr,Ladung,Basis,Zone\nA,5,Lager,west\n")
	file.Options = &pb.ReadOptions{IgnoredColumns: []string{"fleet.Zone"}, Columns: map[string]string{
		"id": "Nr", "fleet.id": "Nr", "crates": "Kisten", "fleet.crates": "Ladung", "start": "Basis",
	}}
	input := testkit.Must(format.ReadProblem(file))
	actual := fmt.Sprint(input.Vehicle(0).Name, input.Vehicle(0).Capacity, input.Dimensions(), input.IgnoredColumns)
	if actual != "A[5] [Kisten] [Zone fleet.Zone]" {
		t.Errorf("got %s", actual)
	}
}

func FuzzReadFleet(f *testing.F) {
	f.Add(fleetStops, validFleet, "start", "end")
	f.Add(planarStops, "Vehicle;Capacity (t);€/km;Shift;Active\nA;1,5;0,4 €/mi;8-17;yes", "demand", "demand")
	f.Add(planarJSON+"}", "capacity\n3", "", "")
	f.Fuzz(func(t *testing.T, stops, fleet, role, heading string) {
		file := newFleetFile(stops, fleet)
		if role != "" {
			file.Options = &pb.ReadOptions{Columns: map[string]string{role: heading}}
		}
		if input, err := format.ReadProblem(file); err == nil && input.VehicleCount() == 0 {
			t.Error("accepted a fleet file, but there is no vehicle")
		}
	})
}

func BenchmarkReadFleet(b *testing.B) {
	random := testkit.NewRandom(1)
	stops := []byte("id,lat,lng,weight,window_start,window_end,skills,vehicle,address\n")
	fleet := []byte("id,weight,start,shift_start,shift_end,cost_per_km,skills\n")
	for depot := range cvrp.MaxDepots {
		stops = fmt.Appendf(stops, "d%d,%.5f,%.5f\n", depot, 52+random.Float64(), 5+random.Float64())
	}
	for vehicle := range cvrp.MaxVehicles {
		fleet = fmt.Appendf(fleet, "v%d,%d,d%d,06:00,20:00,€0.45,lift\n", vehicle, 500+vehicle, vehicle%cvrp.MaxDepots)
	}
	for stop := range cvrp.MaxStops {
		start := format.ClockString(float64(8*3600 + random.IntN(8*3600)))
		stops = fmt.Appendf(stops, "%d,%.5f,%.5f,9,2026-05-04T%s,2026-05-04T18:00:00,lift,,%[1]d High St\n",
			stop, 52+random.Float64(), 5+random.Float64(), start)
	}
	for b.Loop() {
		testkit.Must(format.ReadProblem(newFleetFile(string(stops), string(fleet))))
	}
}
