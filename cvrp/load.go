package cvrp

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Load is a fixed-point amount for each capacity dimension. New scales decimals
// to integers once, so sums are exact: three demands of 0.1 fit in a capacity of 0.3.
type Load []int64

// MaxLoad bounds a scaled capacity, so that the sum of a few loads can't overflow.
const MaxLoad = 1 << 60

// saturatedLoad is the value at which a sum of loads stops growing.
const saturatedLoad = 4 * MaxLoad

func (load Load) fits(capacity Load) bool {
	for d, amount := range load {
		if amount > capacity[d] {
			return false
		}
	}
	return true
}

func (load Load) isZero() bool {
	return !slices.ContainsFunc(load, func(amount int64) bool { return amount != 0 })
}

// getRow returns a row of a row-major table of loads.
func (load Load) getRow(row, dimensionCount int) Load {
	start, end := row*dimensionCount, (row+1)*dimensionCount
	return load[start:end:end]
}

// A decimalScale is the number of decimal places in a dimension's fixed-point representation.
type decimalScale int

// splitDecimal splits a non-negative value into digits × 10^exponent. It rounds to 15 significant
// digits, so 0.30000000000000004 becomes 0.3. Integers below 2^53 keep all their digits.
func splitDecimal(value float64) (digits int64, exponent int) {
	if value < 1<<53 && value == math.Trunc(value) {
		return int64(value), 0
	}
	mantissa, power, _ := strings.Cut(strconv.FormatFloat(value, 'e', 14, 64), "e")
	mantissa = strings.TrimRight(strings.Replace(mantissa, ".", "", 1), "0")
	digits, _ = strconv.ParseInt(mantissa, 10, 64) // Both parts come from FormatFloat, so they parse.
	exponent, _ = strconv.Atoi(power)
	return digits, exponent - len(mantissa) + 1
}

// apply converts value to fixed point. The result exceeds MaxLoad if value is too large.
func (s decimalScale) apply(value float64) int64 {
	digits, exponent := splitDecimal(value)
	for range exponent + int(s) {
		if digits > MaxLoad/10 {
			return MaxLoad + 1
		}
		digits *= 10
	}
	return digits
}

// roundToLoad returns the fixed-point number nearest to value, and whether the conversion is exact.
func (s decimalScale) roundToLoad(value float64) (load int64, exact bool) {
	if !isValidAmount(value) {
		return 0, false
	}
	if _, exponent := splitDecimal(value); exponent+int(s) >= 0 {
		return min(s.apply(value), MaxLoad+1), true
	}
	return int64(math.Round(value * math.Pow10(int(s)))), false
}

// listCapacities returns the capacity of each element of the Fleet, or else the only one.
func (p *Problem) listCapacities() (capacities [][]float64) {
	if !p.HasFleet() {
		return [][]float64{p.spec.Capacity}
	}
	for _, vehicle := range p.spec.Fleet {
		capacities = append(capacities, vehicle.Capacity)
	}
	return capacities
}

func (p *Problem) countDimensions() int {
	if len(p.spec.Fleet) > 0 {
		return len(p.spec.Fleet[0].Capacity)
	}
	return len(p.spec.Capacity)
}

func (p *Problem) scaleLoads(errs *ValidationErrors) {
	capacities := p.listCapacities()
	p.scales = make([]decimalScale, p.countDimensions())
	for _, table := range [][][]float64{capacities, p.spec.Demands, p.spec.Pickups} {
		for _, amounts := range table {
			for d, amount := range amounts {
				_, exponent := splitDecimal(amount)
				p.scales[d] = max(p.scales[d], decimalScale(-exponent))
			}
		}
	}
	p.capacity = make(Load, len(p.scales))
	for element, capacity := range capacities {
		for d, scaled := range p.scaleAmounts(capacity) {
			p.capacity[d] = max(p.capacity[d], scaled)
			if scaled > MaxLoad {
				field, index := p.locateCapacity(element)
				errs.add(field, index, "the capacity %g can't be represented exactly with %d decimal places: "+
					"round the demands, or use a larger unit", capacity[d], p.scales[d])
			}
		}
	}
	p.demands = p.scaleAmounts(p.spec.Demands...)
	p.pickups = p.scaleAmounts(p.spec.Pickups...)
	p.hasPickups = !p.pickups.isZero()
	if !p.hasPickups {
		p.pickups = make(Load, len(p.scales))
	}
}

// locateCapacity returns the Field and Index of an element of listCapacities.
func (p *Problem) locateCapacity(element int) (Field, int) {
	if p.HasFleet() {
		return FieldFleet, element
	}
	return FieldCapacity, NoIndex
}

// scaleAmounts converts rows to a row-major table in fixed point. An empty row is zeros.
func (p *Problem) scaleAmounts(rows ...[]float64) Load {
	table := make(Load, len(rows)*len(p.scales))
	for row, amounts := range rows {
		for d, amount := range amounts {
			table[row*len(p.scales)+d] = min(p.scales[d].apply(amount), MaxLoad+1)
		}
	}
	return table
}

// UnscaleLoad converts load from fixed point to the units of the Spec.
func (p *Problem) UnscaleLoad(load Load) []float64 {
	amounts := make([]float64, len(load))
	for d, scaled := range load {
		amounts[d] = float64(scaled) / math.Pow10(int(p.scales[d]))
	}
	return amounts
}
