package format

import (
	"cmp"
	"regexp"

	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// maxPrefixBytes is enough for leading whitespace and the first key of a JSON object, in any encoding.
const maxPrefixBytes = 4096

// requestPrefixPattern matches a first key that a SolveRequest has and a Problem does not.
var requestPrefixPattern = regexp.MustCompile(
	`^\s*\{\s*"(problem|file|settings|delivery|initial(File|_file)?|pins|now|interchangeable)"`)

// IsSavedRequest reports whether a file's content is a SolveRequest as JSON.
func IsSavedRequest(content []byte) bool {
	prefix, err := newSource("", content[:min(len(content), maxPrefixBytes)])
	return err == nil && requestPrefixPattern.Match(prefix.text)
}

// readSavedRequest reads the problem of a SolveRequest as JSON. Fields set in the argument in override the saved ones.
func readSavedRequest(file source, in *pb.ProblemFile) (input Input, err error) {
	saved := &pb.SolveRequest{}
	if err := unmarshalJSON(file, saved); err != nil {
		return Input{}, err
	}
	switch savedFile := saved.GetFile(); {
	case savedFile != nil:
		merged := Overlay(savedFile, in)
		merged.Name = cmp.Or(savedFile.GetName(), file.name+": file")
		merged.Content = savedFile.GetContent()
		merged.Rules = Overlay(savedFile.GetRules(), in.GetRules())
		merged.Options = Overlay(savedFile.GetOptions(), in.GetOptions())
		if IsSavedRequest(merged.GetContent()) {
			return Input{}, file.errorf(0, "the saved request's file is itself a saved request: solve that one")
		}
		input, err = ReadProblem(merged)
	case saved.GetProblem() != nil:
		var builder *problemBuilder
		builder, err = newBuilderFromMessage(saved.GetProblem(), file.name+": problem.")
		if err == nil {
			input, err = builder.buildInput(file, in, ".json")
		}
	default:
		err = file.errorf(0, "the saved request needs a problem or a file")
	}
	input.SavedRequest = &pb.SolveRequest{
		Settings: saved.GetSettings(), Earlier: saved.GetEarlier(), Pins: saved.GetPins(),
		Now: saved.Now, Interchangeable: saved.Interchangeable,
	}
	return input, err
}
