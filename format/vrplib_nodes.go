package format

import (
	"slices"
	"strconv"

	"github.com/activeroute/activeroute/cvrp"
)

// demandKeyword returns the name of the section that holds the deliveries.
func (r *vrplibReader) demandKeyword() string {
	if r.hasEntry(linehaulSection) {
		return linehaulSection
	}
	return demandSection
}

// countDimensions returns the number of values in the first row of the capacities' section, or 1 if there is none.
func (r *vrplibReader) countDimensions() int {
	section := r.entries[capacityKeyword+sectionSuffix]
	if section == nil || len(section.rows) == 0 {
		return 1
	}
	return max(1, len(splitRow("", section.rows[0].text, cvrp.MaxDimensions))-1)
}

func (r *vrplibReader) readDemands() (err error) {
	if err := r.checkExclusive(demandSection, linehaulSection); err != nil {
		return err
	}
	r.demands, err = r.readTable(r.demandKeyword(), r.nodes, "demand", r.countDimensions())
	r.rowsByField[cvrp.FieldDemand] = r.demands.rows
	return err
}

// checkExclusive returns an error if the file has both of two keywords that set the same values.
func (d *vrplibDocument) checkExclusive(first, second string) error {
	if d.hasEntry(first) && d.hasEntry(second) {
		return d.errorf(d.lineNumber(second), "%s and %s set the same values: remove one", first, second)
	}
	return nil
}

// readDepots makes the first depot in file order node 0, and so fixes every node's index.
func (r *vrplibReader) readDepots() error {
	numbers, err := r.readDepotNumbers()
	if err != nil {
		return err
	}
	r.depotIndex = max(0, slices.IndexFunc(r.demands.numbers, func(number int) bool { return numbers[number] }))
	r.nodeByNumber = make(map[int]int, r.nodeCount)
	for node := range r.nodeCount {
		number := r.demands.numbers[r.fileIndex(node)]
		r.nodeByNumber[number] = node
		r.spec.IDs = append(r.spec.IDs, strconv.Itoa(number))
		r.spec.Demands = append(r.spec.Demands, r.demands.values[r.fileIndex(node)])
		if node == 0 || numbers[number] {
			r.depots = append(r.depots, node)
		}
	}
	for _, depot := range r.depots[1:] { // A file made from a single-depot one keeps the former stop's demand.
		clear(r.spec.Demands[depot])
	}
	return nil
}

// readDepotNumbers returns the set of node numbers in the depots' section.
func (r *vrplibReader) readDepotNumbers() (map[int]bool, error) {
	numbers := map[int]bool{}
	if !r.hasEntry(depotSection) {
		return numbers, nil
	}
	for _, row := range r.entries[depotSection].rows {
		for token := range splitTokens(row.text) {
			switch number, err := parseInteger(token); {
			case err != nil:
				return nil, r.errorf(row.line, "depot: %v", err)
			case number == -1:
			case numbers[number]:
				return nil, r.errorf(row.line, "the depot, %d, is given twice", number)
			case len(numbers) == cvrp.MaxDepots:
				return nil, r.errorf(row.line, "%s exceeds the limit of %d depots", depotSection, cvrp.MaxDepots)
			case !slices.Contains(r.demands.numbers, number):
				return nil, r.errorf(row.line, "the depot, %d, is not one of the nodes", number)
			default:
				numbers[number] = true
			}
		}
	}
	return numbers, nil
}

// readNodeValues returns a section's values by node index, or nil if the file has no such section.
func (r *vrplibReader) readNodeValues(
	keyword string, field cvrp.Field, valueName string, columnCount int,
) ([][]float64, error) {
	if !r.hasEntry(keyword) {
		return nil, nil
	}
	table, err := r.readNodeTable(keyword, valueName, columnCount)
	if err != nil {
		return nil, err
	}
	r.rowsByField[field] = table.rows
	values := make([][]float64, r.nodeCount)
	for node := range values {
		values[node] = table.values[r.fileIndex(node)]
	}
	return values, nil
}

func (r *vrplibReader) readPoints() error {
	section := coordinateSection
	switch {
	case r.hasEntry(section):
	case r.hasEntry(weightSection):
		section = displaySection
	default:
		return r.errorf(0, "%s is missing", section)
	}
	coordinates, err := r.readNodeValues(section, cvrp.FieldPoint, "coordinate", 2)
	for _, xy := range coordinates {
		r.spec.Points = append(r.spec.Points, cvrp.Point{X: xy[0], Y: xy[1]})
	}
	return err
}

func (r *vrplibReader) readPickups() (err error) {
	r.spec.Pickups, err = r.readNodeValues(backhaulSection, cvrp.FieldPickup, "backhaul", r.countDimensions())
	return err
}

func (r *vrplibReader) readPrizes() error {
	prizes, err := r.readNodeValues(prizeSection, cvrp.FieldPrize, "prize", 1)
	r.spec.Prizes = slices.Concat(prizes...)
	return err
}

// readTimes reads the time windows and the service times. Travel time equals distance, and a depot has no service.
func (r *vrplibReader) readTimes() error {
	if err := r.checkExclusive("SERVICE_TIME", serviceSection); err != nil {
		return err
	}
	windows, err := r.readNodeValues(windowSection, cvrp.FieldWindow, "time window", 2)
	if err != nil {
		return err
	}
	for _, bounds := range windows {
		r.spec.Windows = append(r.spec.Windows, []cvrp.Window{{Start: bounds[0], End: bounds[1]}})
	}
	services, err := r.readNodeValues(serviceSection, cvrp.FieldService, "service time", 1)
	if err != nil {
		return err
	}
	r.serviceTimes = map[int]float64{}
	for node, service := range services {
		r.serviceTimes[node] = service[0]
	}
	for _, depot := range r.depots {
		delete(r.serviceTimes, depot)
	}
	if windows == nil && services == nil && !r.hasVehicleProperty(maxDurationKeyword) {
		return nil
	}
	r.impliedSpeed = 1
	if r.lengthLimit != 0 && (services != nil || r.defaultServiceTime != 0) {
		return r.errorf(r.lineNumber("DISTANCE"), "DISTANCE is ambiguous in a file with service times and %s, %s or %s: "+
			"write %s or %[3]s", windowSection, serviceSection, maxDurationKeyword, maxDistanceKeyword)
	}
	return nil
}
