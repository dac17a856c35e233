package activesearch_test

import (
	"context"
	"fmt"
	"log"

	"github.com/activeroute/activeroute/activesearch"
	"github.com/activeroute/activeroute/cvrp"
)

func ExampleSolve() {
	problem, err := cvrp.New(cvrp.Spec{
		Points:   []cvrp.Point{{X: 0, Y: 0}, {X: 0, Y: 30}, {X: 40, Y: 30}, {X: -20, Y: 0}},
		Demands:  [][]float64{{0}, {4}, {5}, {6}},
		Capacity: []float64{10},
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := activesearch.Solve(context.Background(), problem, activesearch.Settings{Iterations: 3})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(result.Plan), "routes cost", result.Cost)
	// Output: 2 routes cost 160
}

func ExampleSolve_fleet() {
	const hour = 3600
	problem, err := cvrp.New(cvrp.Spec{
		IDs:     []string{"depot", "bakery", "school", "clinic"},
		Points:  []cvrp.Point{{X: 0, Y: 0}, {X: 0, Y: 30}, {X: 40, Y: 30}, {X: -20, Y: 0}}, // in kilometres
		Speed:   40.0 / hour,
		Demands: [][]float64{{0}, {4}, {5}, {2}},
		Windows: [][]cvrp.Window{
			nil, {{Start: 10 * hour, End: 11 * hour}}, {{Start: 8 * hour, End: 9.5 * hour}}, nil,
		},
		Skills: [][]string{nil, nil, nil, {"fridge"}},
		Fleet: []cvrp.Vehicle{
			{Name: "truck", Capacity: []float64{10}, ShiftStart: 8 * hour, FixedCost: 50, DistanceCost: 1},
			{Name: "van", Capacity: []float64{3}, ShiftStart: 9 * hour, DistanceCost: 0.5, Skills: []string{"fridge"}},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	settings := activesearch.Settings{Method: activesearch.Refine, Iterations: 3}
	result, err := activesearch.Solve(context.Background(), problem, settings)
	if err != nil {
		log.Fatal(err)
	}
	for k, trip := range problem.Trips(result.Plan) {
		for i, visit := range result.Plan[k] {
			fmt.Printf("%s reaches the %s at %.2f h\n", problem.Vehicle(k).Name, problem.ID(visit.Stop), trip.Arrivals[i]/hour)
		}
	}
	fmt.Println("cost", result.Cost)
	// Output:
	// truck reaches the school at 9.25 h
	// truck reaches the bakery at 10.25 h
	// van reaches the clinic at 9.50 h
	// cost 190
}
