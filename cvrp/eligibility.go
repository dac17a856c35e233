package cvrp

import (
	"fmt"
	"slices"
)

// noCarrier is the carrier of a stop that any vehicle may take, as far as a re-plan is concerned.
const noCarrier = -1

// A requirement restricts the vehicles that may serve a stop.
type requirement struct {
	skillSet int          // an index into Problem.skillSets
	lock     vehicleRange // empty for none
	depot    int          // the node at which the vehicle must start, or NoDepot

	// The rules of a re-plan.
	carrier      int  // the class that has left with the stop's goods, or noCarrier
	isPinned     bool // the carrier has served it
	needsLoading bool // its goods are still at a depot
}

var noRequirement = requirement{depot: NoDepot, carrier: noCarrier}

// EligibilityClass returns a number, from 0 to below NodeCount, that is equal only for stops with equal CanServe.
func (p *Problem) EligibilityClass(stop int) int {
	if p.eligibilityClasses == nil {
		return 0
	}
	return int(p.eligibilityClasses[stop])
}

// CanServe reports whether a stop's skills, lock and depot, and the rules of a re-plan, allow a type to serve it.
func (p *Problem) CanServe(vehicleType, stop int) bool {
	return p.checkEligibility(vehicleType, stop) == 0
}

// checkEligibility returns the reason that a class may not serve a stop, or 0.
func (p *Problem) checkEligibility(classIndex, stop int) Reason {
	if p.requirements == nil {
		return 0
	}
	class, required := &p.classes[classIndex], &p.requirements[stop]
	switch {
	case required.isPinned && required.carrier == classIndex:
		return 0
	case !containsAll(class.skills, p.skillSets[required.skillSet]):
		return MissingSkill
	case !required.allowsVehicle(class) || !required.allowsStart(class) || !required.allowsCarrier(classIndex):
		return Locked
	case required.needsLoading && class.Pin != nil:
		return VehiclesLeft
	default:
		return 0
	}
}

func (r *requirement) allowsVehicle(class *vehicleClass) bool {
	return r.lock.end == 0 || r.lock.contains(class.vehicles[0])
}

func (r *requirement) allowsStart(class *vehicleClass) bool {
	return r.depot == NoDepot || r.depot == class.Start
}

func (r *requirement) allowsCarrier(classIndex int) bool {
	return r.carrier == noCarrier || r.carrier == classIndex
}

func containsAll(sorted, elements []int32) bool {
	for _, element := range elements {
		if _, found := slices.BinarySearch(sorted, element); !found {
			return false
		}
	}
	return true
}

// findSkillIDs returns the sorted ids of those skills that some stop needs.
func (p *Problem) findSkillIDs(skills []string) (ids []int32) {
	for _, skill := range skills {
		if id, found := p.skillIDs[foldName(skill)]; found {
			ids = append(ids, int32(id))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// resolveRequirements converts the stops' skills, locks and depots from text.
func (p *Problem) resolveRequirements(errs *ValidationErrors) {
	spec := &p.spec
	p.skillSets = [][]int32{nil}
	if spec.Skills == nil && spec.Locks == nil && spec.Depots == nil {
		return
	}
	p.requirements = slices.Repeat([]requirement{noRequirement}, p.nodeCount)
	p.resolveSkills(errs)
	for node, name := range spec.Locks {
		if foldName(name) == "" || p.IsDepot(node) {
			continue
		}
		lock, found := p.vehiclesByName[foldName(name)]
		p.requirements[node].lock = lock
		if !p.HasFleet() {
			errs.add(FieldLock, node, "%s: the vehicle %.40q %v", p.describeNode(node), name, needsFleet)
		} else if !found {
			errs.add(FieldLock, node, "%s: the vehicle %.40q is not in the fleet", p.describeNode(node), name)
		}
	}
	findNode := p.newNodeLookup()
	for node, id := range spec.Depots {
		if id == "" || p.IsDepot(node) {
			continue
		}
		depot, found := findNode(id)
		p.requirements[node].depot = depot
		if !found || !p.IsDepot(depot) {
			errs.add(FieldDepot, node, "%s: the depot %.40q is not the id of a vehicle's start", p.describeNode(node), id)
		}
	}
}

func (p *Problem) resolveSkills(errs *ValidationErrors) {
	p.skillIDs = map[string]int{}
	setIDs := map[string]int{fmt.Sprint(p.skillSets[0]): 0}
	for node, skills := range p.spec.Skills {
		if p.IsDepot(node) {
			continue
		}
		for _, skill := range skills {
			switch {
			case foldName(skill) == "":
			case !isValidText(skill):
				errs.add(FieldSkills, node, "%s: a skill must be UTF-8 of at most %d bytes", p.describeNode(node), MaxTextBytes)
			case !p.HasFleet():
				errs.add(FieldSkills, node, "%s: the skill %.40q %v", p.describeNode(node), skill, needsFleet)
			default:
				intern(p.skillIDs, foldName(skill))
			}
		}
		set := p.findSkillIDs(skills)
		p.requirements[node].skillSet = intern(setIDs, fmt.Sprint(set))
		if len(setIDs) > len(p.skillSets) {
			p.skillSets = append(p.skillSets, set)
		}
	}
}

func (p *Problem) classifyStops() {
	p.eligibilityClasses = nil
	ids := map[requirement]int{}
	for _, required := range p.requirements {
		p.eligibilityClasses = append(p.eligibilityClasses, int32(intern(ids, required)))
	}
}
