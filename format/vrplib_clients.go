package format

import (
	"iter"
	"slices"
)

// readAllowedClients expresses each vehicle's list of clients as skills, and returns the skills by vehicle.
// Stops that the same vehicles may serve form a class, which needs one skill, so there are few skills in practice.
// A stop that every vehicle may serve needs none.
func (r *vrplibReader) readAllowedClients(vehicles numbering) ([][]string, error) {
	if !r.hasEntry(allowedClientsSection) {
		return nil, nil
	}
	table, err := r.indexRows(allowedClientsSection, vehicles)
	if err != nil {
		return nil, err
	}
	var lists [][]int // distinct
	listIndices, indexByText := make([]int, vehicles.count), map[string]int{}
	for vehicle, row := range table.rows {
		text := joinRowValues(splitTokens(row.text))
		if _, found := indexByText[text]; !found {
			list, err := r.parseClients(row.line, text)
			if err != nil {
				return nil, err
			}
			indexByText[text] = len(lists)
			lists = append(lists, list)
		}
		listIndices[vehicle] = indexByText[text]
	}
	skillsByList := r.assignClassSkills(lists)
	skillsByVehicle := make([][]string, vehicles.count)
	for vehicle, listIndex := range listIndices {
		skillsByVehicle[vehicle] = skillsByList[listIndex]
	}
	return skillsByVehicle, nil
}

// joinRowValues returns the tokens that follow a row's number, each with a space after it.
func joinRowValues(tokens iter.Seq[[]byte]) string {
	var text []byte
	isNumber := true
	for token := range tokens {
		if !isNumber {
			text = append(append(text, token...), ' ')
		}
		isNumber = false
	}
	return string(text)
}

// parseClients returns the node indices of the node numbers in text, sorted and distinct.
func (r *vrplibReader) parseClients(line int, text string) ([]int, error) {
	var nodes []int
	for token := range splitTokens([]byte(text)) {
		number, err := parseInteger(token)
		node, isNode := r.nodeByNumber[number]
		switch {
		case err != nil:
			return nil, r.errorf(line, "allowed client %v", err)
		case !isNode:
			return nil, r.errorf(line, "allowed client %d is not one of the nodes", number)
		case len(nodes) == r.nodeCount:
			return nil, r.errorf(line, "the row has more allowed clients than DIMENSION %d", r.nodeCount)
		}
		nodes = append(nodes, node)
	}
	slices.Sort(nodes)
	return slices.Compact(nodes), nil
}

// assignClassSkills partitions the nodes by the lists that contain them, sets Spec.Skills if some list lacks a stop,
// and returns the skills of each list. A skill is named after the first stop of its class.
func (r *vrplibReader) assignClassSkills(lists [][]int) [][]string {
	classes, listCounts := make([]int, r.nodeCount), make([]int, r.nodeCount)
	classCount := 1
	for _, list := range lists {
		refinedClasses := map[int]int{}
		for _, node := range list {
			if refinedClasses[classes[node]] == 0 {
				refinedClasses[classes[node]] = classCount
				classCount++
			}
			classes[node] = refinedClasses[classes[node]]
			listCounts[node]++
		}
	}
	skills := make([][]string, r.nodeCount)
	firstStopByClass := map[int]int{}
	for node, class := range classes {
		if _, isDepot := slices.BinarySearch(r.depots, node); isDepot || listCounts[node] == len(lists) {
			continue
		}
		if firstStopByClass[class] == 0 {
			firstStopByClass[class] = node
			skills[node] = []string{"site-" + r.spec.IDs[node]}
		}
		skills[node] = skills[firstStopByClass[class]]
		r.spec.Skills = skills
	}
	skillsByList := make([][]string, len(lists))
	for index, list := range lists {
		for _, node := range list {
			if firstStopByClass[classes[node]] == node {
				skillsByList[index] = append(skillsByList[index], skills[node]...)
			}
		}
	}
	return skillsByList
}
