//go:build e2e

package e2e

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/activeroute/activeroute/internal/testkit"
)

// A featureShape is a delivery day, as CSV files with latitudes and longitudes.
type featureShape struct {
	name            string
	columns         []string // beyond the id, the position and the weight
	typeCount       int      // of vehicles, or 0 for identical ones with no fleet file
	stopsPerVehicle int
	depotCount      int
}

var (
	windowColumns = []string{"service_min", "window_start", "window_end"}
	featureShapes = []featureShape{
		{name: "windows", columns: windowColumns, typeCount: 2, stopsPerVehicle: 10, depotCount: 1},
		{name: "mixed fleet", columns: []string{"skills"}, typeCount: 6, stopsPerVehicle: 10, depotCount: 3},
		// Every vehicle has a type of its own, and there are too few to serve all stops.
		{name: "many types", columns: windowColumns, typeCount: 400, stopsPerVehicle: 50, depotCount: 1},
		{name: "pickups", columns: []string{"pickup"}, depotCount: 1},
		{name: "prizes", columns: []string{"prize"}, depotCount: 1},
		{name: "split", depotCount: 1},
		{name: "attributes", columns: []string{"Customer", "Address", "Phone", "Notes"}, depotCount: 1},
		{name: "roads", depotCount: 1},
	}
)

// generateStops returns the header and the rows of the stops' table. The positions are on osrmtest's mainland.
func (f featureShape) generateStops(stopCount, seed int) [][]string {
	random := testkit.NewRandom(seed)
	table := [][]string{append([]string{"id", "lat", "lng", "weight"}, f.columns...)}
	for index := -f.depotCount; index < stopCount; index++ {
		hour := 8 + random.IntN(8)
		cells := map[string]any{
			"id": fmt.Sprint("o", index), "weight": 1 + random.IntN(60), "pickup": random.IntN(40),
			"prize": 100 + random.IntN(3000), "skills": []string{"", "", "", "chilled"}[random.IntN(4)],
			"service_min": 5, "window_start": fmt.Sprintf("%02d:00", hour), "window_end": fmt.Sprintf("%02d:00", hour+2),
			"Customer": fmt.Sprint("Bakery ", index), "Address": fmt.Sprintf("%d Canal Street, Utrecht", 1+random.IntN(900)),
			"Phone": fmt.Sprintf("030 555 %04d", random.IntN(10_000)), "Notes": "Use the rear entrance",
		}
		if index < 0 {
			cells = map[string]any{"id": formatDepotID(-index - 1)}
		}
		cells["lat"] = fmt.Sprintf("%.5f", 52+0.2*random.Float64())
		cells["lng"] = fmt.Sprintf("%.5f", 5+0.3*random.Float64())
		row := make([]string, len(table[0]))
		for column, heading := range table[0] {
			if cell, found := cells[heading]; found {
				row[column] = fmt.Sprint(cell)
			}
		}
		table = append(table, row)
	}
	return table
}

func formatDepotID(index int) string { return strings.TrimSuffix(fmt.Sprint("depot", index), "0") }

func (f featureShape) generateFleetCSV(stopCount int) []byte {
	vehicleCount := max(stopCount/f.stopsPerVehicle, 2*f.depotCount)
	typeCount := min(f.typeCount, vehicleCount)
	content := []byte("id,count,weight,start,shift_start,shift_end,fixed_cost,cost_per_km,skills\n")
	for index := range typeCount {
		content = fmt.Appendf(content, "Van%d,%d,%d,%s,07:00,19:00,%d,0.4,%s\n", index, vehicleCount/typeCount,
			600+400*(index%2)+index, formatDepotID(index%f.depotCount), 40+index, []string{"", "chilled"}[index%2])
	}
	return content
}

// writeInputs returns the workload of the shape's files, with no operation set.
func (f featureShape) writeInputs(directory string, stops [][]string) workload {
	var content bytes.Buffer
	must(csv.NewWriter(&content).WriteAll(stops))
	w := workload{InputPaths: []string{writeFile(directory, "a.csv", content.Bytes())}, Capacity: 600}
	if f.name == "split" {
		w.Capacity, w.AllowsSplits = 50, true
	}
	if f.typeCount > 0 {
		w.FleetPath = writeFile(directory, "fleet.csv", f.generateFleetCSV(len(stops)-1-f.depotCount))
	}
	return w
}

func writeWorkbook(directory string, table [][]string) string {
	workbook := excelize.NewFile()
	defer workbook.Close()
	sheet := testkit.Must(workbook.NewStreamWriter("Sheet1"))
	for index, row := range table {
		var cells []any
		for _, text := range row {
			if number, err := strconv.ParseFloat(text, 64); err == nil {
				cells = append(cells, number)
			} else {
				cells = append(cells, text)
			}
		}
		must(sheet.SetRow(fmt.Sprint("A", index+1), cells))
	}
	must(sheet.Flush())
	return writeFile(directory, "a.xlsx", testkit.Must(workbook.WriteToBuffer()).Bytes())
}

// writePinnedPlan copies a drivers' sheet with each route's first visit pinned, and returns the copy's path.
func writePinnedPlan(directory, planPath string) string {
	const stopColumn, pinnedColumn = 1, 4
	rows := testkit.Must(csv.NewReader(bytes.NewReader(readFileMessage(planPath).GetContent())).ReadAll())
	for _, row := range rows {
		if row[stopColumn] == "1" {
			row[pinnedColumn] = "x"
		}
	}
	var content bytes.Buffer
	must(csv.NewWriter(&content).WriteAll(rows))
	return writeFile(directory, "pinned.csv", content.Bytes())
}
