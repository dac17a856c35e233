package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/activeroute/activeroute/internal/testkit"
)

func TestDepotPositionAndTypedNumbers(t *testing.T) {
	address := startServer(t)
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"planar.csv":  "id,x,y,weight\na,3,4,20\nb,6,8,30\n",
		"degrees.csv": "id,lat,lng,weight\na,-1,5,20\n",
		"tonnes.csv":  "id,x,y,weight\na,3,4,0.5\nb,6,8,0.7\n",
		"mixed.csv":   "id,x,y,weight\na,3,4,1\nb,6,8,30\nc,6,8,40\nd,6,8,50\n",
		"empty.csv":   "id,x,y,weight\n",
		"fleet.csv":   "id,weight,end\nVan,1200,none\n",
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const planar = "planar.csv --depot-at x=0,y=0 "
	for _, test := range []dispatchCase{
		{arguments: planar + "--capacity 1200", cost: 20},
		{arguments: planar + "--capacity 50.1250", cost: 20},
		{arguments: planar + "--fleet fleet.csv", cost: 10},
		{arguments: "degrees.csv --capacity 20 --depot-at -2,5", cost: 222390.16},
		{arguments: "degrees.csv --depot-at 52,1,5,1", exitStatus: exitInvalidInput, message: "LAT,LNG"},
		{arguments: "degrees.csv", exitStatus: exitInvalidInput, message: `--depot-at.*\n.*--capacity weight=N`},
		{arguments: "empty.csv --depot-at x=0,y=0 --capacity 9", exitStatus: exitInvalidInput, message: "and no rows"},
		{arguments: "tonnes.csv --depot-at x=0,y=0 --capacity 1.200", cost: 20},
		{arguments: "mixed.csv --depot-at x=0,y=0 --capacity 1.200", exitStatus: exitInvalidInput, message: "ambiguous"},
		{arguments: planar + "--capacity 1.200", exitStatus: exitInvalidInput, message: "no thousands separator"},
		{arguments: planar + "--capacity weight=1,200", exitStatus: exitInvalidInput, message: `"1,200" is ambiguous`},
		{arguments: planar + "--capacity 1,200", exitStatus: exitInvalidInput, message: "no thousands separator"},
		{arguments: planar + "--capacity 1.2", exitStatus: exitInvalidInput, message: "--skip-checks capacity"},
		{arguments: planar + "--capacity 1.2 --skip-checks capacity", exitStatus: exitIncomplete},
		{arguments: "degrees.csv --capacity 20 --depot-at -2,5 --max-distance 222.391km", cost: 222390.16},
		{arguments: planar + "--max-distance 1.200", exitStatus: exitInvalidInput, message: "--max-distance.*ambiguous"},
		{arguments: planar + "--max-duration 28,800s", exitStatus: exitInvalidInput, message: "--max-duration.*ambiguous"},
	} {
		t.Run(test.arguments, func(t *testing.T) {
			test.assertOutcome(t)
			test.assertOutcome(t, "--server", address)
		})
	}
}

func TestClientPrintsMoreErrorsThanAStatusMessageHolds(t *testing.T) {
	address := startServer(t)
	t.Chdir(t.TempDir())
	const path = "open-orders-of-the-northern-warehouse-for-monday.csv"
	content := "id,x,y,weight\ndepot,0,0,0\n"
	for index := range 10 {
		content += fmt.Sprintf("Bakery %d,east %[1]d,4,%[1]d pallets or crates\n", index)
	}
	testkit.Must(0, os.WriteFile(path, []byte(content), 0o600))
	_, _, expected := executeCLI(t, "solve", path, "--capacity", "9")
	for _, command := range []string{"solve", "jobs submit"} {
		_, _, actual := executeCLI(t, strings.Fields(command+" "+path+" --capacity 9 --server "+address)...)
		if actual != expected || len(actual) < 1600 {
			t.Errorf("%s: got %d bytes, %s\nexpected %s", command, len(actual), actual, expected)
		}
	}
}
