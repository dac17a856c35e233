package format

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"

	"github.com/activeroute/activeroute/cvrp"
)

// A Solution is the content of a CVRPLIB solution file.
type Solution struct {
	Routes  [][]int // stops, numbered from 1
	LeftOut []int
	Cost    *float64 // nil if the file states none
	// routeNumbers holds each route's number, as in `Route #3`. It is nil unless Routes was read from a file.
	routeNumbers []int
}

var (
	routePattern = regexp.MustCompile(`(?i)^(?:route\W*(\d+)|left out)[\s"]*:`)
	costPattern  = regexp.MustCompile(`(?i)^cost\b[\s"]*:?`)
)

// ReadSolution reads `Route #1: 4 2 7` lines and a `Cost` line, and ignores other text.
func ReadSolution(name string, content []byte) (Solution, error) {
	file, err := newSource(name, content)
	if err != nil {
		return Solution{}, err
	}
	return readSolution(file)
}

func readSolution(file source) (Solution, error) {
	var solution Solution
	visitCount := 0
	for lineNumber, line := range file.lines() {
		if match := routePattern.FindSubmatch(line); match != nil {
			var route []int
			for token := range splitTokens(bytes.TrimSpace(line[len(match[0]):])) {
				stop, err := parseInteger(token)
				if err != nil {
					return solution, file.errorf(lineNumber, "stop %v", err)
				}
				visitCount++
				if stop < 1 || visitCount > 2*cvrp.MaxStops {
					return solution, file.errorf(lineNumber,
						"stop %d: a plan lists at most %d stops, numbered from 1, and not the depot", stop, cvrp.MaxStops)
				}
				route = append(route, stop)
			}
			if match[1] == nil {
				solution.LeftOut = append(solution.LeftOut, route...)
				continue
			}
			number, _ := strconv.Atoi(string(match[1])) // An overflow gives MaxInt, which indexByVehicle rejects.
			solution.routeNumbers = append(solution.routeNumbers, number)
			solution.Routes = append(solution.Routes, route)
			if len(solution.Routes) > 2*cvrp.MaxStops {
				return solution, file.errorf(lineNumber, "a plan has at most %d routes", cvrp.MaxStops)
			}
		} else if label := costPattern.Find(line); label != nil {
			cost, err := parseNumber(bytes.TrimFunc(line[len(label):], func(r rune) bool { return r == ',' || isSeparator(r) }))
			if err != nil {
				return solution, file.errorf(lineNumber, "cost %v", err)
			}
			solution.Cost = &cost
		} else if solution.Routes != nil &&
			(line[0] >= '0' && line[0] <= '9' || bytes.HasPrefix(bytes.ToLower(line), []byte("route "))) {
			return solution, file.errorf(lineNumber, "%.40q is not a route like `Route #1: 4 2 7`", line)
		}
	}
	if solution.Routes == nil && solution.Cost == nil {
		return solution, file.errorf(0, "there is no line like `Route #1: 4 2 7`")
	}
	return solution, nil
}

// indexByVehicle moves route #k to index k-1 if the problem has a fleet, since a file may omit or reorder routes.
func (s Solution) indexByVehicle(problem *cvrp.Problem) (Solution, error) {
	if !problem.HasFleet() || s.routeNumbers == nil {
		return s, nil
	}
	routes := make([][]int, problem.VehicleCount())
	routeCount := 0
	for i, route := range s.Routes {
		switch number := s.routeNumbers[i]; {
		case len(route) == 0:
		case number < 1 || number > len(routes):
			return s, fmt.Errorf("route #%d has no vehicle: the fleet is numbered from 1 to %d", number, len(routes))
		case routes[number-1] != nil:
			return s, fmt.Errorf("route #%d is given twice, and a vehicle has only one route", number)
		default:
			routes[number-1] = route
			routeCount = max(routeCount, number)
		}
	}
	return Solution{Routes: routes[:routeCount], LeftOut: s.LeftOut, Cost: s.Cost}, nil
}

// Verify recomputes the solution's cost. It returns an error if the solution is infeasible or states a different cost.
func (s Solution) Verify(problem *cvrp.Problem) (float64, error) {
	s, err := s.indexByVehicle(problem)
	if err != nil {
		return 0, err
	}
	plan := make(cvrp.Plan, len(s.Routes))
	for i, route := range s.Routes {
		for _, stop := range route {
			visit := cvrp.Visit{Stop: stop}
			if stop >= 0 && stop < problem.NodeCount() { // Check reports the other nodes.
				visit.Amount = problem.Demand(stop)
			}
			plan[i] = append(plan[i], visit)
		}
	}
	if err := cmp.Or(problem.AssignSplitAmounts(plan), problem.Check(plan)); err != nil {
		return 0, err
	}
	cost := problem.Cost(plan)
	return cost, checkStatedCost(problem, s.Cost, cost)
}

// dialectCostScales are the factors by which a solution in PyVRP's dialect may scale its stated cost:
// PyVRP's integer units under dimacs and exact rounding, and the original units of the HFVRP instances.
var dialectCostScales = []float64{1, 10, 1000, 0.01}

func checkStatedCost(problem *cvrp.Problem, stated *float64, cost float64) error {
	if stated == nil {
		return nil
	}
	tolerance := 0.0
	if cost != math.Trunc(cost) {
		tolerance = max(0.01, 5e-6*cost) // Solvers print two decimals, or six significant digits.
	}
	scales := []float64{1}
	if hasFleetFeatures(problem) {
		scales = dialectCostScales
	}
	for _, scale := range scales {
		if math.Abs(cost-*stated/scale) <= tolerance {
			return nil
		}
	}
	return fmt.Errorf("the stated cost is %s, but the routes cost %s (%s distances)",
		CostString(*stated), CostString(cost), problem.Rounding())
}

// writeSolution writes a plan in CVRPLIB's format, with an extra "Left out:" line for any unassigned stops.
func writeSolution(w io.Writer, problem *cvrp.Problem, plan cvrp.Plan) error {
	out := bufio.NewWriter(w)
	for i, route := range plan {
		fmt.Fprintf(out, "Route #%d:", i+1)
		for _, visit := range route {
			fmt.Fprint(out, " ", visit.Stop)
		}
		fmt.Fprintln(out)
	}
	if unassignedStops := problem.LeftOut(plan); unassignedStops != nil {
		fmt.Fprint(out, "Left out:")
		for _, unassigned := range unassignedStops {
			fmt.Fprint(out, " ", unassigned.Stop)
		}
		fmt.Fprintln(out)
	}
	fmt.Fprintln(out, "Cost", CostString(problem.Cost(plan)))
	return out.Flush()
}

// CostString formats an integer cost exactly, and any other to 12 significant digits.
func CostString(cost float64) string {
	if cost == math.Trunc(cost) {
		return formatNumber(cost)
	}
	return fmt.Sprintf("%.12g", cost)
}
