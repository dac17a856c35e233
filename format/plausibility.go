package format

import (
	"errors"

	"github.com/activeroute/activeroute/cvrp"
)

// checkPlausibility rejects a valid problem whose data is inconsistent or ambiguous.
func (b *problemBuilder) checkPlausibility(problem *cvrp.Problem) error {
	var errs []error
	for _, check := range []struct {
		name        string
		run         func(*cvrp.Problem) error
		readsMatrix bool
	}{
		{name: CheckPositions, run: b.checkPositions},
		{name: CheckMatrix, run: b.checkWaypoints},
		{name: CheckMatrix, run: b.checkZeroMatrices, readsMatrix: true},
		{name: CheckMatrix, run: b.checkRoadLengths, readsMatrix: true},
		{name: CheckUnits, run: b.checkPlanarPoints},
		{name: CheckUnits, run: b.checkDistanceUnit, readsMatrix: true},
		{name: CheckUnits, run: b.checkDurationUnit, readsMatrix: true},
		{name: CheckUnits, run: b.checkServiceUnit},
		{name: CheckCapacity, run: b.checkCapacity},
	} {
		// A wrong position would also fail the comparison with the matrix.
		isSkipped := !isCheckEnabled(b.options, check.name) || check.name == CheckMatrix && len(errs) > 0
		if isSkipped || check.readsMatrix && b.roads != nil {
			continue
		}
		if err := check.run(problem); err != nil {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// findLargestLimit returns the largest of a limit of identical vehicles and the fleet's limits.
func (b *problemBuilder) findLargestLimit(limit float64, getLimit func(cvrp.Vehicle) float64) float64 {
	for _, vehicle := range b.spec.Fleet {
		limit = max(limit, getLimit(vehicle))
	}
	return limit
}

func (b *problemBuilder) findMaxDistance() float64 {
	return b.findLargestLimit(b.spec.MaxDistance, func(vehicle cvrp.Vehicle) float64 { return vehicle.MaxDistance })
}

// maxServiceMinutes is the longest typical service time in minutes. Larger unitless values are treated as seconds.
const maxServiceMinutes = 120

// checkServiceUnit rejects unitless service times that could be minutes, if travel times are in real seconds.
func (b *problemBuilder) checkServiceUnit(problem *cvrp.Problem) error {
	spec := problem.Spec()
	hasRealDurations := spec.Durations != nil ||
		spec.Speed > 0 && (spec.Metric == cvrp.GreatCircle || b.options.GetSpeedInMetres())
	unitless := b.unitlessServices
	if !hasRealDurations || unitless.values == nil {
		return nil
	}
	if median := computeMedian(unitless.values); median <= maxServiceMinutes {
		return withRemedies(unitless.location.withMessage(
			"the column %.40q has no unit, and %g could be minutes or seconds: state its unit, or end its heading with it",
			unitless.location.Column, median), suggest(serviceUnitField, "min", "s"))
	}
	return nil
}

// A columnSample holds values from a CSV column, and the location of its heading.
type columnSample struct {
	location Error
	values   []float64
}
