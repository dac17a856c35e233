package format

import (
	"slices"

	"github.com/activeroute/activeroute/cvrp"
)

// listRouteNodes returns the node sequence of the route at routeIndex, including its vehicle's depots.
func listRouteNodes(problem *cvrp.Problem, routeIndex int, route cvrp.Route) []int {
	vehicle := problem.Vehicle(routeIndex)
	nodes := []int{vehicle.Start}
	for _, visit := range route {
		nodes = append(nodes, visit.Stop)
	}
	return slices.DeleteFunc(append(nodes, vehicle.End), isNoDepot)
}

// listDepots returns each node at which some vehicle starts or ends, in ascending order.
func listDepots(problem *cvrp.Problem) []int {
	if !problem.HasFleet() {
		return []int{0}
	}
	var depots []int
	for _, vehicle := range problem.Spec().Fleet {
		depots = append(depots, vehicle.Start, vehicle.End)
	}
	slices.Sort(depots)
	return slices.DeleteFunc(slices.Compact(depots), isNoDepot)
}

func isNoDepot(node int) bool { return node == cvrp.NoDepot }

// getDepotID returns the id of a vehicle's start or end, or "" for cvrp.NoDepot.
func getDepotID(problem *cvrp.Problem, node int) string {
	if isNoDepot(node) {
		return ""
	}
	return problem.ID(node)
}
