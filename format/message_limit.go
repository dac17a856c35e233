package format

import (
	"fmt"

	"github.com/activeroute/activeroute/cvrp"
)

// maxOtherMessages allows three for each node (a Stop, its coordinates and a Route), and each
// vehicle's Route in a plan and in an initial plan.
const maxOtherMessages = 3*(cvrp.MaxStops+cvrp.MaxDepots) + 2*cvrp.MaxVehicles + 100

// maxSkillCount bounds the skills of all stops and vehicles, to about 100 MiB once decoded.
const maxSkillCount = 5_000_000

// maxAttributeCount bounds the attributes of all stops, to about 200 MiB once decoded.
const maxAttributeCount = 10_000_000

// IsCountedString reports whether a MessageCounter must count the elements of a repeated string field.
func IsCountedString(fieldName string) bool {
	switch fieldName {
	case "skills", "attributes", "attribute_names", "attributeNames":
		return true
	}
	return false
}

// A MessageCounter limits the submessages, skills and attributes of a message before it is decoded,
// since 2 or 3 encoded bytes can allocate over 200. The zero value is ready to use.
type MessageCounter struct{ windowCount, vehicleCount, skillCount, attributeCount, otherCount int }

// Add counts an element of the field called fieldName, and returns an error once a limit is exceeded.
// The error starts with the name of a field of Problem.
func (c *MessageCounter) Add(fieldName string) error {
	switch fieldName {
	case "windows":
		c.windowCount++
	case "fleet":
		c.vehicleCount++
	case "skills":
		c.skillCount++
	case "attributes", "attribute_names", "attributeNames":
		c.attributeCount++
	default:
		c.otherCount++
	}
	switch {
	case c.windowCount > cvrp.MaxWindows*(cvrp.MaxStops+cvrp.MaxDepots):
		return fmt.Errorf("stops: there are more windows than the limit of %d for each stop", cvrp.MaxWindows)
	case c.vehicleCount > cvrp.MaxVehicles:
		return fmt.Errorf("fleet: there are more vehicles than the limit of %d", cvrp.MaxVehicles)
	case c.skillCount > maxSkillCount:
		return fmt.Errorf("stops: the stops and vehicles list more skills than the limit of %d in all", maxSkillCount)
	case c.attributeCount > maxAttributeCount:
		return fmt.Errorf("stops: the stops have more attributes than the limit of %d in all", maxAttributeCount)
	case c.otherCount > maxOtherMessages:
		return fmt.Errorf("stops: there are more stops than the limit of %d", cvrp.MaxStops)
	}
	return nil
}

// checkObjectCounts applies a MessageCounter to the objects and counted strings of a JSON text.
func checkObjectCounts(text []byte) error {
	var counter MessageCounter
	var arrayKeys [8]string // by array depth; no message nests its lists deeper
	var lastString []byte
	depth := 0
	for i := 0; i < len(text); i++ {
		isElement := text[i] == '{'
		switch text[i] {
		case '"':
			isElement = IsCountedString(arrayKeys[depth])
			end := findStringEnd(text, i+1)
			lastString = text[i+1 : end]
			i = end
		case '[':
			depth = min(depth+1, len(arrayKeys)-1)
			arrayKeys[depth] = string(lastString[:min(len(lastString), 16)])
		case ']':
			depth = max(depth-1, 0)
		}
		if isElement {
			if err := counter.Add(arrayKeys[depth]); err != nil {
				return err
			}
		}
	}
	return nil
}

// findStringEnd returns the index of the first unescaped quotation mark from start, or len(text).
func findStringEnd(text []byte, start int) int {
	for i := start; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(text)
}
