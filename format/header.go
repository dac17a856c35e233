package format

import (
	"bytes"
	"path"
	"regexp"
	"strings"

	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// findStopsTable returns the table of a file of stops, and false if the file is not one.
func findStopsTable(file source, in *pb.ProblemFile) (csvTable, bool) {
	table, found := findHeader(file, func(cells []string) bool { return isStopsHeader(cells, in.GetOptions()) })
	if found || bytes.Contains(bytes.ToUpper(file.text), []byte(demandSection)) {
		return table, found
	}
	if in.GetMatrix() != nil || in.GetDurationMatrix() != nil {
		table, found = findHeader(file, func(cells []string) bool { return isMinimalStopsHeader(cells, in.GetOptions()) })
	}
	if !found && (hasCSVExtension(file) || !vrplibKeywordPattern.Match(file.text[:min(len(file.text), maxHeaderBytes)])) {
		return findHeaderByShape(file)
	}
	return table, found
}

var vrplibKeywordPattern = regexp.MustCompile(`(?im)_SECTION|^\W*(DIMENSION|EDGE_WEIGHT_TYPE)\b`)

func hasCSVExtension(file source) bool {
	extension := strings.ToLower(path.Ext(file.name))
	return extension == ".csv" || extension == ".tsv"
}

// findHeaderByShape finds a header that has no known heading: the first row that is mostly text, and as wide as
// the rows that hold most of the first cells. A title is narrower.
func findHeaderByShape(file source) (csvTable, bool) {
	cellCounts := map[int]int{} // by row width
	typicalWidth := 2
	findHeader(file, func(cells []string) bool {
		width := trimmedWidth(cells)
		if width >= 2 {
			cellCounts[width] += width
		}
		if cellCounts[width] > cellCounts[typicalWidth] {
			typicalWidth = width
		}
		return false
	})
	return findHeader(file, func(cells []string) bool {
		textCount := 0
		for _, cell := range cells {
			if isDecimal(strings.TrimSpace(cell)) {
				return false
			} else if cell != "" {
				textCount++
			}
		}
		return trimmedWidth(cells) >= typicalWidth && 2*textCount > typicalWidth
	})
}
