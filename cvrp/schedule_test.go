package cvrp_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
)

const dayLength = 120

// sampleScheduleSpec returns one vehicle and up to 5 stops. All times are whole, so a best start is whole too.
func sampleScheduleSpec(random *rand.Rand) cvrp.Spec {
	sample := func(limit int) float64 { return float64(random.IntN(limit)) }
	nodeCount := 3 + random.IntN(5)
	vehicle := cvrp.Vehicle{
		Capacity: []float64{1}, Start: []int{0, cvrp.NoDepot}[random.IntN(2)], End: random.IntN(3) - 1,
		ShiftStart: sample(10), ShiftEnd: sample(2) * (80 + sample(40)), MaxDuration: sample(2) * (20 + sample(60)),
		DurationCost: 1,
	}
	spec := cvrp.Spec{Fleet: []cvrp.Vehicle{vehicle}, Demands: slices.Repeat([][]float64{{0}}, nodeCount)}
	for node := range nodeCount {
		spec.Services = append(spec.Services, sample(4))
		windows := make([]cvrp.Window, random.IntN(cvrp.MaxWindows+1))
		for i := range windows {
			start := sample(dayLength - 10)
			windows[i] = cvrp.Window{Start: start, End: start + sample(10)}
		}
		if node < 2 {
			windows = []cvrp.Window{{Start: sample(20 + 40*node), End: dayLength - sample(40)}}[:random.IntN(2)]
		}
		spec.Windows = append(spec.Windows, windows)
		for range nodeCount {
			spec.Durations = append(spec.Durations, sample(8))
		}
	}
	return spec
}

// driveRoute advances a clock by one second at a time while a node is closed. It returns +Inf if one never opens.
func driveRoute(spec cvrp.Spec, stops []int, start float64) (departures []float64, end float64) {
	vehicle, time := spec.Fleet[0], start
	isOpen := func(node int) bool {
		return node == cvrp.NoDepot || len(spec.Windows[node]) == 0 ||
			slices.ContainsFunc(spec.Windows[node], func(w cvrp.Window) bool { return w.Start <= time && time <= w.End })
	}
	if !isOpen(vehicle.Start) {
		return nil, math.Inf(1)
	}
	previous := vehicle.Start
	if previous != cvrp.NoDepot {
		time += spec.Services[previous]
	}
	for i, node := range append(slices.Clone(stops), vehicle.End) {
		if previous != cvrp.NoDepot && node != cvrp.NoDepot {
			time += spec.Durations[previous*len(spec.Demands)+node]
		}
		for ; !isOpen(node); time++ {
			if time > dayLength {
				return nil, math.Inf(1)
			}
		}
		if i < len(stops) {
			time += spec.Services[node]
			departures = append(departures, time)
		}
		previous = node
	}
	if vehicle.ShiftEnd > 0 && time > vehicle.ShiftEnd {
		return nil, math.Inf(1)
	}
	return departures, time
}

func TestScheduleIsTheEarliestOfLeastDurationOverAllStarts(t *testing.T) {
	feasibleCount := 0
	for trial := range 3000 {
		spec := sampleScheduleSpec(testkit.NewRandom(trial))
		problem := testkit.Must(cvrp.New(spec))
		var stops []int
		for stop := 2; stop < problem.NodeCount(); stop++ {
			stops = append(stops, stop)
		}
		bestStart, leastDuration := 0.0, math.Inf(1)
		for start := spec.Fleet[0].ShiftStart; start <= dayLength; start++ {
			if _, end := driveRoute(spec, stops, start); end-start < leastDuration {
				bestStart, leastDuration = start, end-start
			}
		}
		limit := spec.Fleet[0].MaxDuration
		expected := !math.IsInf(leastDuration, 1) && (limit == 0 || leastDuration <= limit)
		plan := problem.PlanFromTour(stops)
		route := cvrp.TypedRoute{Route: plan[0]}
		violations := problem.Violations(plan)
		if problem.IsRouteFeasible(route) != expected || (violations == nil) != expected {
			t.Fatalf("trial %d: got the violations %v, but the least duration is %g", trial, violations, leastDuration)
		}
		if !expected {
			continue
		}
		feasibleCount++
		departures, end := driveRoute(spec, stops, bestStart)
		trip := problem.TypedTrip(route)
		testkit.AssertClose(t, fmt.Sprint("trial ", trial),
			append([]float64{trip.Start, trip.End, trip.Duration, trip.Cost, problem.Cost(plan)}, trip.Departures...),
			append([]float64{bestStart, end, leastDuration, leastDuration, leastDuration}, departures...), 1e-9)
		for i, stop := range stops {
			if departure := trip.Arrivals[i] + trip.Waits[i] + spec.Services[stop]; math.Abs(departure-departures[i]) > 1e-9 {
				t.Errorf("trial %d: arrival, wait and service sum to %g, expected %g", trial, departure, departures[i])
			}
		}
	}
	if feasibleCount < 500 {
		t.Errorf("only %d routes were feasible", feasibleCount)
	}
}

func TestWindowsAreSortedAndMerged(t *testing.T) {
	spec := newLineSpec(10, 1, 1)
	spec.Speed = 1
	spec.Windows = [][]cvrp.Window{
		nil,
		{{Start: 50, End: 60}, {Start: 10, End: 30}, {Start: 30, End: 35}, {Start: 12, End: 14}},
		{{Start: 5, End: math.Inf(1)}, {Start: 0, End: 5}},
	}
	problem := testkit.Must(cvrp.New(spec))
	const expected = "[{10 35} {50 60}] [] 60 {50 60}"
	actual := fmt.Sprint(problem.Windows(1), problem.Windows(2), problem.Horizon(), spec.Windows[1][0])
	if actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestArrivalAtAWindowsEndPassesDespiteRounding(t *testing.T) {
	for end, isFeasible := range map[float64]bool{0.3: true, 0.2999999: false} {
		spec := newLineSpec(10, 1)
		spec.Speed, spec.Start = 5, 0.1
		spec.Windows = [][]cvrp.Window{nil, {{End: end}}}
		problem := testkit.Must(cvrp.New(spec))
		if err := problem.Check(problem.PlanFromTour([]int{1})); (err == nil) != isFeasible {
			t.Errorf("with a window that ends at %g: got the error %v", end, err)
		}
	}
}
