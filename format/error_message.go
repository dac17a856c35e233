package format

import (
	"fmt"

	pb "github.com/activeroute/activeroute/proto/activeroute/v1"
)

// maxValueBytes omits a suggested value that has an abnormally long heading.
const maxValueBytes = 300

// Encode converts the errors to messages of bounded size. If some are omitted, a last message says how many.
func (l ErrorList) Encode() (messages []*pb.InputError) {
	for _, err := range l.Errors {
		message := &pb.InputError{
			Message: truncateText(err.Message, 500), Field: err.Field, Line: uint32(err.Line), Column: err.Column,
		}
		for _, remedy := range err.Remedies {
			message.Remedies = append(message.Remedies, remedy.encode()...)
		}
		messages = append(messages, message)
	}
	if l.OmittedCount > 0 {
		messages = append(messages, &pb.InputError{Message: describeOmittedErrors(l.OmittedCount)})
	}
	return messages
}

func (r Remedy) encode() (messages []*pb.Remedy) {
	for _, value := range r.Values {
		if len(value) <= maxValueBytes {
			messages = append(messages, &pb.Remedy{Field: r.Field, Value: value})
		}
	}
	if messages == nil {
		return []*pb.Remedy{{Field: r.Field}}
	}
	return messages
}

// truncateText returns at most runeCount characters of text, as valid UTF-8.
func truncateText(text string, runeCount int) string {
	return string([]rune(fmt.Sprintf("%.*s", runeCount, text)))
}
