package wire

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/cvrp"
	"github.com/activeroute/activeroute/internal/testkit"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

func TestUnmarshalLimitsVehiclesWindowsAndSkills(t *testing.T) {
	for expected, problem := range map[string]*pb.Problem{
		"problem.fleet: there are more vehicles": {Fleet: slices.Repeat([]*pb.Vehicle{{}}, cvrp.MaxVehicles+1)},
		"problem.stops: there are more windows":  {Depot: &pb.Stop{Windows: slices.Repeat([]*pb.Window{{}}, 1_000_000)}},
		"more skills than the limit":             {Depot: &pb.Stop{Skills: make([]string, 5_000_001)}},
	} {
		err := Unmarshal(testkit.Must(proto.Marshal(problem)), &pb.Problem{})
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}
