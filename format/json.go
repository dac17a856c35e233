package format

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/activeroute/activeroute/internal/decimal"
	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// UnmarshalJSON parses content into message, and rejects unknown fields. name is the file name in errors.
func UnmarshalJSON(name string, content []byte, message proto.Message) error {
	file, err := newSource(name, content)
	if err != nil {
		return err
	}
	return unmarshalJSON(file, message)
}

func unmarshalJSON(file source, message proto.Message) error {
	text, matrices := extractMatrices(file.text)
	if err := checkObjectCounts(text); err != nil {
		return file.errorf(0, "%v", err)
	}
	if err := protojson.Unmarshal(text, message); err != nil {
		cause := strings.TrimSpace(strings.TrimPrefix(err.Error(), "proto:"))
		return file.errorf(0, "not a %s in JSON: %.300s%s",
			message.ProtoReflect().Descriptor().Name(), cause, findJSONHint(cause))
	}
	problem, _ := message.(*pb.Problem)
	switch request := message.(type) {
	case interface{ GetProblem() *pb.Problem }:
		problem = request.GetProblem()
	case *pb.CreateJobRequest:
		problem = request.GetRequest().GetProblem()
	}
	if problem != nil {
		problem.Distances = selectMatrix(problem.Distances, matrices[0])
		problem.Durations = selectMatrix(problem.Durations, matrices[1])
	}
	return nil
}

// jsonHints match protojson's errors for the usual ways of writing a constraint that the proto states differently.
var jsonHints = []struct {
	pattern *regexp.Regexp
	text    string
}{
	{
		pattern: regexp.MustCompile(`(?i)unknown field "[^"]*(window|earliest|latest|ready|due|\btw)`),
		text:    `a stop's time windows are "windows": [{"start": 28800, "end": 36000}]`,
	},
	{
		pattern: regexp.MustCompile(`(?i)unknown field "(depots|vehicles|vehicle_?types)"`),
		text:    `list vehicles in "fleet"; for several depots, give each vehicle the id of a stop as its "start"`,
	},
	{
		pattern: regexp.MustCompile(`invalid value for double .*"\d+:\d\d`),
		text:    "a time of day is a number of seconds after midnight, such as 28800 for 08:00",
	},
}

func findJSONHint(cause string) string {
	for _, hint := range jsonHints {
		if hint.pattern.MatchString(cause) {
			return ": " + hint.text
		}
	}
	return ""
}

func selectMatrix(decoded, extracted []float64) []float64 {
	if extracted != nil {
		return extracted
	}
	return decoded
}

var arrayStartPattern = regexp.MustCompile(`^\s*:\s*\[`)

// extractMatrices parses a problem's distances and durations, five times as fast as protojson, and returns
// text with those arrays emptied. An array with any other kind of element is left for protojson to parse or reject.
func extractMatrices(text []byte) (rest []byte, matrices [2][]float64) {
	for i, key := range []string{`"distances"`, `"durations"`} {
		start := bytes.Index(text, []byte(key))
		if start < 1 || text[start-1] == '\\' {
			continue
		}
		arrayStart := arrayStartPattern.Find(text[start+len(key):])
		start += len(key) + len(arrayStart)
		array, _, closed := bytes.Cut(text[start:], []byte("]"))
		if arrayStart != nil && closed {
			matrices[i] = parseJSONEntries(array)
			if matrices[i] != nil {
				newlines := bytes.Repeat([]byte("\n"), bytes.Count(array, []byte("\n")))
				text = slices.Concat(text[:start], newlines, text[start+len(array):])
			}
		}
	}
	return text, matrices
}

func parseJSONEntries(array []byte) []float64 {
	entries := make([]float64, 0, min(bytes.Count(array, []byte(",")), len(array)/2)+1)
	if entries, ok := decimal.AppendList(entries, array, ','); ok {
		return entries
	}
	for token := range bytes.SplitSeq(array, []byte(",")) {
		token = bytes.TrimSpace(token)
		value, ok := decimal.Parse(token)
		if !ok && (string(token) == `"Infinity"` ||
			len(token) > 0 && token[0] >= '0' && token[0] <= '9' && !bytes.ContainsAny(token, "xX_")) {
			var err error
			value, err = strconv.ParseFloat(string(bytes.Trim(token, `"`)), 64)
			ok = err == nil && (token[0] == '"') == (token[len(token)-1] == '"')
		}
		if !ok {
			return nil
		}
		entries = append(entries, value)
	}
	return entries
}
