package wire

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/format"
	"github.com/activeroute/activeroute/internal/testkit"
)

func TestLargePlanDropsVisitDetailsBeforeIDsAndVehicles(t *testing.T) {
	const stopCount = cvrp.MaxStops
	spec := testkit.GenerateProblem(stopCount, 1).Spec()
	spec.Fleet = []cvrp.Vehicle{{Name: "van", Count: cvrp.MaxVehicles, Capacity: spec.Capacity}}
	spec.Capacity, spec.Speed = nil, 1
	problem := testkit.Must(cvrp.New(spec))
	plan := make(cvrp.Plan, cvrp.MaxVehicles)
	for stop := 1; stop <= stopCount; stop++ {
		index := stop % cvrp.MaxVehicles
		plan[index] = append(plan[index], cvrp.Visit{Stop: stop, Amount: problem.Demand(stop)})
	}
	message := encodePlanWithSizeLimit(problem, plan, format.DetailAll, maxResponseBytes)
	route := message.GetRoutes()[cvrp.MaxVehicles-1]
	if size := proto.Size(message); size > maxResponseBytes || route.GetVehicle() != "van 10000" ||
		route.GetStopIds() == nil || route.GetWaits() != nil {
		t.Errorf("the plan has %d bytes, and its last route is %v", size, route)
	}
}
