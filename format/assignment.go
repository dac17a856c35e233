package format

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/activeroute/activeroute/cvrp"
)

// splitSkills splits a cell at punctuation. resolveSkills decides whether a space separates skills too.
func splitSkills(cell string) (skills []string) {
	if isBlankValue(cell) {
		return nil
	}
	for skill := range strings.FieldsFuncSeq(cell, func(r rune) bool { return strings.ContainsRune(",;|/&\n", r) }) {
		if skill := collapseWhitespace(strings.Trim(skill, ` []{}"'`)); skill != "" {
			skills = append(skills, skill)
		}
	}
	return skills
}

// resolveSkills splits a CSV's skill at its spaces, unless some list has it as one element of several.
// It then gives the skills that differ in letter case one spelling.
func (b *problemBuilder) resolveSkills() {
	var cellLists, otherLists []*[]string
	addList := func(list *[]string, isCell bool) {
		if isCell {
			cellLists = append(cellLists, list)
		} else {
			otherLists = append(otherLists, list)
		}
	}
	for i := range b.spec.Fleet {
		addList(&b.spec.Fleet[i].Skills, b.fleetFile != nil)
	}
	for node := range b.spec.Skills {
		addList(&b.spec.Skills[node], b.isCSV)
	}
	if cellLists == nil {
		return
	}
	canonicalByKey := map[string]string{} // by folded skill
	canonicalize := func(skill string) string {
		key := foldID(skill)
		canonicalByKey[key] = cmp.Or(canonicalByKey[key], skill)
		return canonicalByKey[key]
	}
	for i, list := range slices.Concat(otherLists, cellLists) {
		for _, skill := range *list {
			if i < len(otherLists) || len(*list) > 1 {
				canonicalize(skill)
			}
		}
	}
	for _, list := range cellLists {
		if len(*list) == 1 && canonicalByKey[foldID((*list)[0])] == "" {
			*list = strings.Fields((*list)[0])
		}
		for i, skill := range *list {
			(*list)[i] = canonicalize(skill)
		}
	}
}

// resolveAssignments gives each lock and depot of a stop the spelling of the vehicle or the node that it names.
func (b *problemBuilder) resolveAssignments() error {
	spec := &b.spec
	if spec.Depots != nil {
		canonicalizeIDs(spec.Depots, b.nodeIDs())
	}
	if spec.Locks == nil || b.fleet == nil {
		return nil
	}
	var names []string
	for _, vehicle := range spec.Fleet {
		names = append(names, vehicle.Name)
		for number := 1; vehicle.Count > 1 && number <= vehicle.Count && len(names) < 2*cvrp.MaxVehicles; number++ {
			names = append(names, fmt.Sprintf("%s %d", vehicle.Name, number))
		}
	}
	indexByLock := canonicalizeIDs(spec.Locks, names)
	isUnavailableName := map[string]bool{}
	for _, vehicle := range b.fleet.vehicles {
		isUnavailableName[vehicle.GetId()] = isUnavailable(vehicle)
	}
	for node, lock := range spec.Locks {
		if indexByLock[lock] < 0 && isUnavailableName[lock] {
			return b.newNodeError(cvrp.FieldLock, node, fmt.Sprintf("the stop's vehicle, %.40q, has a count of 0", lock))
		}
	}
	return nil
}

// matchReferences maps each non-empty element of references to its index among labels, or to -1. With no exact
// match, it may differ from one label in Unicode normal form, letter case and spacing.
func matchReferences(labels, references []string) map[string]int {
	normalize := func(text string) string { return foldID(collapseWhitespace(text)) }
	exactIndices := indexUniqueKeys(labels, func(label string) string { return label })
	getFoldedIndices := sync.OnceValue(func() map[string]int { return indexUniqueKeys(labels, normalize) })
	indices := map[string]int{}
	for _, reference := range references {
		if _, isMatched := indices[reference]; isMatched || reference == "" {
			continue
		}
		index, found := exactIndices[reference]
		if !found {
			index, found = getFoldedIndices()[normalize(reference)]
		}
		if !found {
			index = -1
		}
		indices[reference] = index
	}
	return indices
}

// canonicalizeIDs replaces each id that matches a label with that label, and returns the result of matchReferences.
func canonicalizeIDs(ids, labels []string) map[string]int {
	indexByID := matchReferences(labels, ids)
	for i, id := range ids {
		if id != "" && indexByID[id] >= 0 {
			ids[i] = labels[indexByID[id]]
		}
	}
	return indexByID
}
