package format

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// The sections of a VRPLIB file.
const (
	coordinateSection = "NODE_COORD_SECTION"
	displaySection    = "DISPLAY_DATA_SECTION"
	weightSection     = "EDGE_WEIGHT_SECTION"
	demandSection     = "DEMAND_SECTION"
	depotSection      = "DEPOT_SECTION"
)

// The keywords of PyVRP's dialect. Each property of vehicles is a header, or a section with sectionSuffix.
const (
	windowSection         = "TIME_WINDOW_SECTION"
	serviceSection        = "SERVICE_TIME_SECTION"
	linehaulSection       = "LINEHAUL_SECTION"
	backhaulSection       = "BACKHAUL_SECTION"
	prizeSection          = "PRIZE_SECTION"
	allowedClientsSection = "VEHICLES_ALLOWED_CLIENTS_SECTION"

	sectionSuffix       = "_SECTION"
	capacityKeyword     = "CAPACITY"
	maxDistanceKeyword  = "VEHICLES_MAX_DISTANCE"
	maxDurationKeyword  = "VEHICLES_MAX_DURATION"
	fixedCostKeyword    = "VEHICLES_FIXED_COST"
	distanceCostKeyword = "VEHICLES_UNIT_DISTANCE_COST"
	vehicleDepotKeyword = "VEHICLES_DEPOT"
)

// unitKeyword is from OptaPlanner's dialect.
const unitKeyword = "EDGE_WEIGHT_UNIT_OF_MEASUREMENT"

// keywords is the set of supported keywords. Any other could be a constraint, and so is rejected.
var keywords = listKeywords()

func listKeywords() map[string]bool {
	supported := map[string]bool{}
	for _, keyword := range []string{
		"NAME", "COMMENT", "TYPE", "DIMENSION", "VEHICLES", "DISTANCE", "SERVICE_TIME", "EDGE_WEIGHT_TYPE",
		"EDGE_WEIGHT_FORMAT", "NODE_COORD_TYPE", "DISPLAY_DATA_TYPE", "EOF", unitKeyword,
		coordinateSection, displaySection, weightSection, demandSection, depotSection,
		windowSection, serviceSection, linehaulSection, backhaulSection, prizeSection, allowedClientsSection,
	} {
		supported[keyword] = true
	}
	for _, keyword := range vehicleKeywords {
		supported[keyword], supported[keyword+sectionSuffix] = true, true
	}
	return supported
}

// unsupportedFeatures names the feature of each unsupported keyword of PyVRP's dialect, without sectionSuffix.
var unsupportedFeatures = map[string]string{
	"RELEASE_TIME":             "release times",
	"VEHICLES_RELOAD_DEPOT":    "reloads",
	"VEHICLES_MAX_RELOADS":     "reloads",
	"MUTUALLY_EXCLUSIVE_GROUP": "mutually exclusive groups",
	"PICKUP_AND_DELIVERY":      "pickup-and-delivery pairs",
}

// A sourceLine is a line of a section, or the value of a header.
type sourceLine struct {
	line int
	text []byte
}

// A vrplibEntry is a header or a section.
type vrplibEntry struct {
	sourceLine
	rows []sourceLine
}

// A vrplibDocument is a VRPLIB file split into its entries, which may come in any order.
type vrplibDocument struct {
	source
	entries map[string]*vrplibEntry
}

// maxSectionRows limits a section's length. It fits the largest matrix at five entries per line.
const maxSectionRows = 6_000_000

var (
	keywordPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z_]*`)
	// settingPattern distinguishes an unknown header (one word, then a number) or section from a title.
	settingPattern = regexp.MustCompile(`(?i)^([a-z_]+_section\b|[a-z_]+\s*[:=]\s*[\d.]+$)`)
)

func scanVRPLIB(file source) (*vrplibDocument, error) {
	d := &vrplibDocument{source: file, entries: map[string]*vrplibEntry{}}
	var section *vrplibEntry
	isAfterEOF := false
	for lineNumber, line := range file.lines() {
		line = bytes.Trim(line, ",")
		if len(line) == 0 {
			continue
		}
		keyword, value := splitKeyword(line)
		feature := unsupportedFeatures[strings.TrimSuffix(keyword, sectionSuffix)]
		switch {
		case isAfterEOF && keywords[keyword] && keyword != "EOF":
			return nil, d.errorf(lineNumber, "%s comes after EOF: a file holds one problem", keyword)
		case isAfterEOF && !settingPattern.Match(line):
		case keyword == "" && section != nil:
			section.rows = append(section.rows, sourceLine{line: lineNumber, text: line})
			if len(section.rows) > maxSectionRows {
				return nil, d.errorf(lineNumber, "the section exceeds the limit of %d lines", maxSectionRows)
			}
		case keyword == "EOF":
			isAfterEOF = true
		case keywords[keyword]:
			var err error
			section, err = d.addEntry(keyword, sourceLine{line: lineNumber, text: value})
			if err != nil {
				return nil, err
			}
		case len(d.entries) == 0 && !settingPattern.Match(line): // A title.
		case feature != "":
			return nil, d.errorf(lineNumber, "%s (%s) are not supported", feature, keyword)
		case keyword == "":
			return nil, d.errorf(lineNumber, "%.40q is outside any section", line)
		default:
			return nil, d.errorf(lineNumber,
				"%.40q is not a supported keyword, and could be a constraint: remove it if it isn't", keyword)
		}
	}
	if len(d.entries) == 0 {
		return nil, d.errorf(0, "this is not a VRPLIB file: it has no DIMENSION and no sections")
	}
	return d, nil
}

// splitKeyword splits line into an upper-case keyword and its value. keyword is "" for a numeric line.
func splitKeyword(line []byte) (keyword string, value []byte) {
	if line[0] <= '9' {
		return "", line
	}
	token := keywordPattern.Find(line)
	if _, err := strconv.ParseFloat(string(token), 64); err == nil { // NaN or Inf.
		return "", line
	}
	return strings.ToUpper(string(token)), bytes.TrimFunc(line[len(token):], func(r rune) bool {
		return isSeparator(r) || unicode.IsSpace(r) || strings.ContainsRune(":=,", r)
	})
}

// addEntry records an entry. It returns the entry if it is a section, and otherwise nil.
func (d *vrplibDocument) addEntry(keyword string, first sourceLine) (*vrplibEntry, error) {
	isSection := strings.HasSuffix(keyword, sectionSuffix)
	previous, repeated := d.entries[keyword]
	if repeated && (isSection || keyword != "COMMENT" && keyword != "NAME" && !bytes.Equal(previous.text, first.text)) {
		return nil, d.errorf(first.line, "%s is given twice; the first is on line %d", keyword, previous.line)
	}
	added := &vrplibEntry{sourceLine: first}
	d.entries[keyword] = added
	if !isSection {
		return nil, nil
	}
	if len(first.text) > 0 {
		added.rows = []sourceLine{first}
	}
	return added, nil
}

// lineNumber returns the line on which the entry for keyword starts, or 0.
func (d *vrplibDocument) lineNumber(keyword string) int {
	if found, ok := d.entries[keyword]; ok {
		return found.line
	}
	return 0
}

func (d *vrplibDocument) hasEntry(keyword string) bool { return d.entries[keyword] != nil }

// upperValue returns a header's value in upper case, or "".
func (d *vrplibDocument) upperValue(keyword string) string {
	if found, ok := d.entries[keyword]; ok {
		return strings.ToUpper(string(found.text))
	}
	return ""
}

// parseHeader parses the value of the header keyword. It returns the zero value if the header is absent.
func parseHeader[T any](d *vrplibDocument, keyword string, parse func([]byte) (T, error)) (value T, err error) {
	if found, ok := d.entries[keyword]; ok {
		value, err = parse(found.text)
		if err != nil {
			err = d.errorf(found.line, "%s: %v", keyword, err)
		}
	}
	return value, err
}
