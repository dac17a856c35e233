package format

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/activeroute/activeroute/cvrp"
)

// vehicleKeywords lists the numeric properties of a vehicle.
var vehicleKeywords = []string{
	capacityKeyword, maxDistanceKeyword, maxDurationKeyword, fixedCostKeyword, distanceCostKeyword, vehicleDepotKeyword,
}

// A vehicleProperty has a row for each vehicle if it is a section, one row if it is a header, and none if it is absent.
type vehicleProperty vrplibTable

func (p vehicleProperty) isUniform() bool {
	return !slices.ContainsFunc(p.values, func(row []float64) bool { return !slices.Equal(row, p.values[0]) })
}

// getValues returns the vehicle's values, or nil if the property is absent.
func (p vehicleProperty) getValues(vehicle int) []float64 {
	if len(p.values) == 0 {
		return nil
	}
	return p.values[vehicle%len(p.values)]
}

// getValue returns the vehicle's first value, or fallback if the property is absent.
func (p vehicleProperty) getValue(vehicle int, fallback float64) float64 {
	if values := p.getValues(vehicle); values != nil {
		return values[0]
	}
	return fallback
}

// vehicleProperties maps each of vehicleKeywords to its values.
type vehicleProperties map[string]vehicleProperty

// getVehicle returns the capacity, limits and fixed cost of a vehicle. An absent property is 0.
func (p vehicleProperties) getVehicle(index int) cvrp.Vehicle {
	return cvrp.Vehicle{
		Capacity:    p[capacityKeyword].getValues(index),
		MaxDistance: p[maxDistanceKeyword].getValue(index, 0),
		MaxDuration: p[maxDurationKeyword].getValue(index, 0),
		FixedCost:   p[fixedCostKeyword].getValue(index, 0),
	}
}

func (d *vrplibDocument) hasVehicleProperty(keyword string) bool {
	return d.hasEntry(keyword) || d.hasEntry(keyword+sectionSuffix)
}

// readVehicles stores what all vehicles share in the Spec, where the rules can override it.
// It sets a Fleet only if that does not describe the vehicles.
func (r *vrplibReader) readVehicles() error {
	vehicles, err := r.numberVehicles()
	if err != nil {
		return err
	}
	shared, varying := vehicleProperties{}, vehicleProperties{}
	for _, keyword := range vehicleKeywords {
		switch property, err := r.readVehicleProperty(keyword, vehicles); {
		case err != nil:
			return err
		case property.isUniform():
			shared[keyword] = property
		default:
			varying[keyword] = property
		}
	}
	defaults := shared.getVehicle(0)
	r.spec.Vehicles, r.spec.Capacity, r.spec.VehicleCost = vehicles.count, defaults.Capacity, defaults.FixedCost
	r.spec.MaxDistance, r.spec.MaxDuration = defaults.MaxDistance, defaults.MaxDuration
	all := maps.Clone(shared)
	maps.Copy(all, varying)
	if err := r.checkVehicleDepots(all[vehicleDepotKeyword], vehicles.count); err != nil {
		return err
	}
	skillsByVehicle, err := r.readAllowedClients(vehicles)
	if err != nil {
		return err
	}
	if varying[distanceCostKeyword].values != nil || shared[distanceCostKeyword].getValue(0, 1) != 1 {
		r.spec.Minimize = cvrp.Money
	}
	if len(varying) == 0 && len(r.depots) == 1 && r.spec.Skills == nil && r.spec.Minimize != cvrp.Money {
		return nil
	}
	return r.buildFleet(all, varying, skillsByVehicle)
}

// numberVehicles takes the count from VEHICLES, or else from the rows of a section. A count of 0 means no limit.
func (r *vrplibReader) numberVehicles() (numbering, error) {
	vehicles := numbering{noun: "vehicle", countKeyword: "VEHICLES", count: r.spec.Vehicles}
	sections := []string{allowedClientsSection}
	for _, keyword := range vehicleKeywords {
		sections = append(sections, keyword+sectionSuffix)
	}
	index := slices.IndexFunc(sections, r.hasEntry)
	if index < 0 {
		return vehicles, nil
	}
	section := sections[index]
	if !r.hasEntry("VEHICLES") {
		vehicles.countKeyword, vehicles.count = "the row count of "+section+",", len(r.entries[section].rows)
	}
	return vehicles, r.checkVehicleCount(vehicles.count, r.lineNumber(section))
}

func (r *vrplibReader) checkVehicleCount(count, fallbackLine int) error {
	if count < 1 || count > cvrp.MaxVehicles {
		return r.errorf(cmp.Or(r.lineNumber("VEHICLES"), fallbackLine),
			"the number of vehicles, %d, must be from 1 to the limit of %d", count, cvrp.MaxVehicles)
	}
	return nil
}

func (r *vrplibReader) readVehicleProperty(keyword string, vehicles numbering) (vehicleProperty, error) {
	section := keyword + sectionSuffix
	if err := r.checkExclusive(keyword, section); err != nil || !r.hasVehicleProperty(keyword) {
		return vehicleProperty{}, err
	}
	if r.hasEntry(keyword) {
		value, err := parseHeader(r.vrplibDocument, keyword, parseNumber)
		return vehicleProperty{rows: []sourceLine{r.entries[keyword].sourceLine}, values: [][]float64{{value}}}, err
	}
	columnCount := 1
	if keyword == capacityKeyword {
		columnCount = r.countDimensions()
	}
	table, err := r.readTable(section, vehicles, keyword, columnCount)
	if err != nil {
		return vehicleProperty{}, err
	}
	return vehicleProperty(table), r.checkAmounts(keyword, vehicleProperty(table))
}

// checkAmounts reports an invalid value with its line, which a ValidationError of the Fleet could not identify.
func (r *vrplibReader) checkAmounts(keyword string, property vehicleProperty) error {
	for index, row := range property.values {
		for _, value := range row {
			if !(value >= 0 && value <= cvrp.MaxMagnitude) {
				return r.errorf(property.rows[index].line, "%s: %g must be a number, 0 or more", keyword, value)
			}
		}
	}
	return nil
}

// checkVehicleDepots requires each vehicle to be at a depot, and each depot after the first to have a vehicle.
func (r *vrplibReader) checkVehicleDepots(property vehicleProperty, vehicleCount int) error {
	if property.values == nil {
		if vehicleCount != 0 && len(r.depots) > 1 {
			return r.errorf(r.lineNumber(depotSection), "%d vehicles have %d depots to start from: assign them in a %s",
				vehicleCount, len(r.depots), vehicleDepotKeyword+sectionSuffix)
		}
		return nil
	}
	isUsed := map[int]bool{0: true}
	for index, row := range property.values {
		node, isNode := r.nodeByNumber[int(row[0])]
		if !isNode || float64(int(row[0])) != row[0] || !slices.Contains(r.depots, node) {
			return r.errorf(property.rows[index].line, "%s: node %g is not a depot", vehicleDepotKeyword, row[0])
		}
		isUsed[node] = true
	}
	for _, depot := range r.depots {
		if !isUsed[depot] {
			return r.errorf(r.lineNumber(depotSection), "depot %s has no vehicle in %s: assign one, or remove the node",
				r.spec.IDs[depot], vehicleDepotKeyword)
		}
	}
	return nil
}

// buildFleet sets a Fleet with an element for each vehicle, named by its route's number.
func (r *vrplibReader) buildFleet(all, varying vehicleProperties, skillsByVehicle [][]string) error {
	count := r.spec.Vehicles
	if count == 0 { // With no stated limit, each depot has a vehicle for each stop.
		count = min(len(r.depots)*max(1, r.nodeCount-len(r.depots)), cvrp.MaxVehicles)
	}
	errs := []error{r.checkVehicleCount(count, 0), r.checkExclusive("DISTANCE", maxDistanceKeyword+sectionSuffix)}
	for _, keyword := range vehicleKeywords {
		errs = append(errs, r.checkAmounts(keyword, all[keyword]))
	}
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	r.spec.Fleet = make([]cvrp.Vehicle, count)
	for index := range r.spec.Fleet {
		vehicle := varying.getVehicle(index)
		vehicle.Name = strconv.Itoa(index + 1)
		vehicle.Start = r.depots[index%len(r.depots)]
		if number := all[vehicleDepotKeyword].getValues(index); number != nil {
			vehicle.Start = r.nodeByNumber[int(number[0])]
		}
		vehicle.End = vehicle.Start
		if r.spec.Minimize == cvrp.Money {
			vehicle.DistanceCost = all[distanceCostKeyword].getValue(index, 1)
		}
		if skillsByVehicle != nil {
			vehicle.Skills = skillsByVehicle[index]
		}
		r.spec.Fleet[index] = vehicle
	}
	return nil
}
