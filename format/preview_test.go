package format_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// parseProblemFile returns a ProblemFile with the given files, and its other fields from JSON.
func parseProblemFile(stops, fleet, fieldsJSON string) *pb.ProblemFile {
	file := &pb.ProblemFile{}
	if err := protojson.Unmarshal([]byte("{"+fieldsJSON+"}"), file); err != nil {
		panic(err)
	}
	file.Name, file.Content = "stops.csv", []byte(stops)
	if fleet != "" {
		file.Fleet = &pb.File{Name: "fleet.csv", Content: []byte(fleet)}
	}
	return file
}

func describeColumns(table *pb.TablePreview) string {
	var parts []string
	for _, column := range table.GetColumns() {
		parts = append(parts, strings.TrimRight(column.GetHeading()+"="+column.GetRole()+"/"+column.GetDimension(), "=/"))
	}
	return strings.Join(parts, ", ")
}

func describeErrorLocations(errs []*pb.InputError) string {
	var parts []string
	for _, err := range errs {
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s:%d %s", err.GetField(), err.GetLine(), err.GetColumn())))
	}
	return strings.Join(parts, ", ")
}

func newOrderExport(orderCount int) string {
	text := "Tourenliste, Dienstag;;;;;;;;;\n\nAuftrag;Kunde;Tel;Tel;Breite;Länge;Gewicht;Colli;Leergut;Anlieferung\n"
	for i := range orderCount {
		text += fmt.Sprintf("%04d;Bakery %d;030 %d;;52,%04d;13,%04d;%d,5;2;1;08:00-12:00\n", i, i, i, i+1, 3*i+1, i%20)
	}
	return text
}

func TestExportWithUnknownHeadingsIsMappedWithoutEditing(t *testing.T) {
	export := newOrderExport(250)
	preview := format.PreviewProblem(parseProblemFile(export, "", ""))
	stops := preview.GetStops()
	const headings = "Auftrag, Kunde, Tel (column 3), Tel (column 4), Breite, Länge, Gewicht, Colli, Leergut, Anlieferung"
	if describeColumns(stops) != headings || stops.GetRowCount() != 250 || stops.GetColumns()[0].GetCells()[1] != "0001" {
		t.Fatalf("got %v", stops)
	}
	const locations = "file.depot:0, file.content:3, file.content:3, file.content:3 Anlieferung"
	if actual := describeErrorLocations(preview.GetErrors()); actual != locations || preview.GetProblem() != nil {
		t.Errorf("got errors %v", preview.GetErrors())
	}

	columns := map[string]string{}
	for _, assignment := range []string{
		"id=Auftrag", "lat=Breite", "lng=Länge", "demand=Gewicht", "demand_2=Colli", "pickup_Colli=Leergut",
		"window=Anlieferung",
	} {
		role, heading, _ := strings.Cut(assignment, "=")
		if !slices.Contains(stops.GetRoles(), role) {
			t.Fatalf("%s is not among the roles %v", role, stops.GetRoles())
		}
		columns[role] = heading
		file := parseProblemFile(export, "", "")
		file.Options = &pb.ReadOptions{Columns: columns}
		stops = format.PreviewProblem(file).GetStops()
	}
	file := parseProblemFile(export, "", `"depotStop": {"latLng": {"lat": 52.01, "lng": 13.02}},
		"rules": {"capacity": [40, 900], "dimensions": ["Colli", "Gewicht"], "speed": 8}`)
	file.Options = &pb.ReadOptions{Columns: columns}
	preview = format.PreviewProblem(file)
	if preview.GetErrors() != nil || preview.GetStopCount() != 250 || preview.GetStops().GetRowCount() != 250 ||
		describeColumns(preview.GetStops()) != describeColumns(stops) {
		t.Fatalf("got %v", preview)
	}
	spec := testkit.Must(format.ReadProblem(file)).Spec()
	actual := fmt.Sprintf("%v %v %v %v %q %q", spec.IDs[:3], spec.Points[0], spec.Demands[2], spec.Pickups[2],
		spec.AttributeNames, spec.Attributes[2])
	const expected = `[depot 0000 0001] {13.02 52.01} [2 1.5] [1 0] ["Kunde" "Tel (column 3)" "Tel (column 4)"] ` +
		`["Bakery 1" "030 1"]`
	if actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestPreviewRoles(t *testing.T) {
	const stops = "id,x,y,weight,pallets,returns_weight,Net\ndepot,0,0\na,1,1,5,1,2,4\n"
	const bothDemands = "weight=demand_weight/weight, pallets=demand_pallets/pallets, "
	for _, test := range []struct{ fleet, options, expectedStops, expectedFleet string }{
		{expectedStops: bothDemands + "returns_weight=pickup_weight/weight, Net"},
		{
			options:       `"ignoredColumns": ["pallets", "returns_weight"]`,
			expectedStops: "weight=demand_weight/weight, pallets, returns_weight, Net",
		},
		{
			options:       `"columns": {"pickup_weight": "Net"}`,
			expectedStops: bothDemands + "returns_weight, Net=pickup_weight/weight",
		},
		{
			options:       `"columns": {"demand_pallets": "Net"}`,
			expectedStops: "weight=demand_weight/weight, pallets, returns_weight=pickup_weight/weight, Net=demand_pallets/Net",
		},
		{fleet: "Fuhrpark\nWagen,Zuladung\nA,900", expectedFleet: "Wagen, Zuladung"},
		{
			fleet:         "Fuhrpark\nWagen,Zuladung,Cost per mile\nA,900,0",
			options:       `"columns": {"fleet.id": "Wagen", "fleet.capacity_Net": "Zuladung", "demand": "Net"}`,
			expectedFleet: "Wagen=fleet.id, Zuladung=fleet.capacity_Net/Net, Cost per mile=fleet.cost_per_mile",
		},
	} {
		preview := format.PreviewProblem(parseProblemFile(stops, test.fleet, `"options": {`+test.options+"}"))
		if actual := describeColumns(preview.GetStops()); !strings.HasSuffix(actual, test.expectedStops) {
			t.Errorf("%s: got %s, expected %s", test.options, actual, test.expectedStops)
		}
		if actual := describeColumns(preview.GetFleet()); actual != test.expectedFleet {
			t.Errorf("%s: got %s, expected %s", test.options, actual, test.expectedFleet)
		}
	}
}

func TestMappingThePreviewedRolesKeepsTheProblem(t *testing.T) {
	file := newFleetFile(fleetStops, validFleet)
	expected, preview := testkit.Must(format.ReadProblem(file)).Spec(), format.PreviewProblem(file)
	file.Options = &pb.ReadOptions{Columns: map[string]string{}}
	for _, column := range slices.Concat(preview.GetStops().GetColumns(), preview.GetFleet().GetColumns()) {
		file.Options.Columns[column.GetRole()] = column.GetHeading()
	}
	if actual := testkit.Must(format.ReadProblem(file)).Spec(); !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
}

func TestPreviewHasBothTablesAfterAMalformedRow(t *testing.T) {
	for stops, expected := range map[string]string{"id,x,y\na,1,2\nb,1,2,3\n": "id=id, x=x, y=y", "{": ""} {
		preview := format.PreviewProblem(parseProblemFile(stops, "id,count\nVan,2", ""))
		if describeColumns(preview.GetStops()) != expected || len(preview.GetErrors()) != 1 ||
			describeColumns(preview.GetFleet()) != "id=fleet.id, count=fleet.count" {
			t.Errorf("%q: got %v", stops, preview)
		}
	}
}

func TestDepotStop(t *testing.T) {
	const stops = "id,lat,lng,demand\na,52.1,5.1,1\nb,52.2,5.2,2\n"
	const depot = `"depotStop": {"id": "Hub", "latLng": {"lat": 52, "lng": 5},
		"service": 60, "windows": [{"start": 3600}]}`
	const rules = `"rules": {"capacity": [9], "speed": 10}`
	withRow := "id,lat,lng,demand,service_s,window_start\nHub,52,5,,60,01:00\n" + strings.SplitN(stops, "\n", 2)[1]
	for _, fleet := range []string{"", "id,capacity\nVan,9", "id,capacity,start,end\nVan,9,hub,none"} {
		expected := testkit.Must(format.ReadProblem(parseProblemFile(withRow, fleet, rules+`, "depot": "Hub"`))).Spec()
		actual := testkit.Must(format.ReadProblem(parseProblemFile(stops, fleet, rules+","+depot))).Spec()
		if !reflect.DeepEqual(actual, expected) {
			t.Errorf("fleet %q: got %+v, expected %+v", fleet, actual, expected)
		}
	}
	for _, test := range []struct{ stops, depot, expected string }{
		{stops: stops + "Depot,52,5,0", depot: depot, expected: "stops.csv:4: this row is a depot"},
		{stops: "id,x,y,demand\na,1,1,1", depot: depot, expected: "needs an x and a y"},
		{stops: planarJSON + "}", depot: depot, expected: "declares its own depot"},
		{depot: `"depotStop": {"point": {}}`, expected: "needs a latitude and a longitude"},
		{depot: `"depotStop": {"latLng": {"lat": 52, "lng": 5}, "demand": [1]}`, expected: "may have only"},
		{depot: `"depotStop": {"latLng": {"lat": 520, "lng": 5}}`, expected: "(file.depot_stop): the depot: the lat"},
		{depot: `"depotStop": {"latLng": {"lat": 5.1, "lng": 52.1}}`, expected: "swapped"},
	} {
		_, err := format.ReadProblem(parseProblemFile(cmp.Or(test.stops, stops), "", rules+","+test.depot))
		assertErrorContains(t, err, test.expected)
	}
}

func TestVehiclesEqualAFleetFile(t *testing.T) {
	const stops = "id,lat,lng,pallets,weight,skills,window\nnorth,52.2,5.2\na,52.1,5.1,1,10,Lift,01:00-02:00\nsouth,52,5\n"
	const fleet = "id,count,weight,pallets,start,shift,skills\nVan,2,900,4,north,22:00-06:00,lift\nBike,,50,1,south,,"
	const rules = `"rules": {"speed": 10, "dimensions": ["weight", "pallets"]}`
	file := parseProblemFile(stops, "", rules+`, "vehicles": [
		{"id": "Van", "count": 2, "capacity": [900, 4], "start": "north", "shiftStart": 79200, "shiftEnd": 108000,
			"skills": ["lift"]},
		{"id": "Bike", "capacity": [50, 1], "start": "south"}]`)
	original := proto.CloneOf(file)
	actual := testkit.Must(format.ReadProblem(file)).Spec()
	expected := testkit.Must(format.ReadProblem(parseProblemFile(stops, fleet, rules))).Spec()
	if !reflect.DeepEqual(actual, expected) || !proto.Equal(file, original) {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
	file.Vehicles[1].Capacity[0] = -1
	if actual := describeErrorLocations(format.PreviewProblem(file).GetErrors()); actual != "file.vehicles[1]:0" {
		t.Errorf("got errors at %s", actual)
	}
	file.Fleet = &pb.File{Content: []byte(fleet)}
	_, err := format.ReadProblem(file)
	assertErrorContains(t, err, "both as a file and as a table")
}

func TestAttributes(t *testing.T) {
	longNote := strings.Repeat("é", cvrp.MaxAttributeBytes)
	for _, test := range []struct{ stops, expected string }{
		{
			stops:    "Customer ID,x,y,Phone,Notes,\ndepot,0,0\n7,1,1,0042,\"Ring,\ntwice\"",
			expected: `["Phone" "Notes"] ["0042" "Ring,\ntwice"]`,
		},
		{stops: "Shop Name,x,y,\ndepot,0,0\nBakery 12,1,1,=A1", expected: `["Shop Name" "column 4"] ["Bakery 12" "=A1"]`},
		{
			stops:    "id,x,y,Notes\ndepot,0,0\na,1,1," + longNote,
			expected: fmt.Sprintf(`["Notes"] [%q]`, longNote[:cvrp.MaxAttributeBytes-1]),
		},
	} {
		spec := testkit.Must(format.ReadProblem(parseProblemFile(test.stops, "", ""))).Spec()
		if actual := fmt.Sprintf("%q %q", spec.AttributeNames, spec.Attributes[1]); actual != test.expected {
			t.Errorf("got %.100s, expected %.100s", actual, test.expected)
		}
	}
}

// assertPreviewIsConsistent previews the files with each further field whose bit is set in fieldMask.
func assertPreviewIsConsistent(t *testing.T, stops, fleet, role, heading string, fieldMask uint8) {
	var fields []string
	for bit, field := range []string{
		`"depotStop": {"latLng": {"lat": 52, "lng": 5}}`, `"rules": {"capacity": [900, 8], "speed": 9}`,
		`"vehicles": [{"capacity": [900, 8]}, {"start": "north"}]`, `"matrix": {"content": "MCwxCjEsMA=="}`,
	} {
		if fieldMask>>bit&1 == 1 {
			fields = append(fields, field)
		}
	}
	file := parseProblemFile(stops, fleet, strings.Join(fields, ","))
	if role != "" {
		file.Options = &pb.ReadOptions{Columns: map[string]string{strings.ToValidUTF8(role, ""): heading}}
	}
	preview := format.PreviewProblem(file)
	if _, err := proto.Marshal(preview); err != nil || (preview.GetProblem() == nil) == (preview.GetErrors() == nil) {
		t.Errorf("got %v, %v for %v", preview, err, file)
	}
}

// Reading continues after an error, so each later step must accept what the earlier ones leave.
func TestPreviewOfRandomlyCorruptedTables(t *testing.T) {
	random := testkit.NewRandom(1)
	cells := strings.Split("|?|-1|1.200|depot|north|none|25:61|12:00-09:00|2026-05-04|id|lat|x|weight|pickup|window|"+
		"matrix_index|priority|count|shift", "|")
	sampleCell := func() string { return cells[random.IntN(len(cells))] }
	corrupt := func(table string) string {
		lines := strings.Split(table, "\n")
		for range random.IntN(4) {
			line := &lines[random.IntN(len(lines))]
			row := strings.Split(*line, ",")
			row[random.IntN(len(row))] = sampleCell()
			*line = strings.Join(row, ",")
		}
		return strings.Join(lines[:len(lines)-random.IntN(len(lines))*random.IntN(2)], "\n")
	}
	for range 300 {
		fleet, fieldMask := corrupt(validFleet), uint8(random.IntN(16))
		if fieldMask&4 != 0 || random.IntN(4) == 0 {
			fleet = ""
		}
		role := []string{"", sampleCell()}[random.IntN(2)]
		assertPreviewIsConsistent(t, corrupt(fleetStops), fleet, role, "pallets", fieldMask)
	}
}

func FuzzPreviewProblem(f *testing.F) {
	f.Add(newOrderExport(2), "", "demand", "Colli", uint8(1))
	f.Add(fleetStops, validFleet, "fleet.capacity_pallets", "weight", uint8(0))
	f.Add(fleetStops, "", "pickup", "pallets", uint8(7))
	f.Add("id,matrix_index,demand\na,1,x\n,b,1", "", "", "", uint8(9))
	f.Add(fleetStops, "id,weight", "fleet.capacity", "weight", uint8(0))
	f.Fuzz(assertPreviewIsConsistent)
}
