package wire

import (
	"strings"
	"testing"
)

func TestTruncateMessageCountsPercentEncodedBytes(t *testing.T) {
	const prefixBytes = maxEncodedMessageBytes - len(truncationSuffix)
	for character, encodedBytes := range map[string]int{"a": 1, "%": 3, "\x7f": 3, "é": 6, "東": 9, "🚚": 12} {
		longest := strings.Repeat(character, maxEncodedMessageBytes/encodedBytes)
		if actual := truncateMessage(longest, maxEncodedMessageBytes); actual != longest {
			t.Errorf("%q: got %d bytes, expected all %d", character, len(actual), len(longest))
		}
		expected := strings.Repeat(character, prefixBytes/encodedBytes) + truncationSuffix
		if actual := truncateMessage(longest+character, maxEncodedMessageBytes); actual != expected {
			t.Errorf("%q: got %d bytes, expected %d", character, len(actual), len(expected))
		}
	}
}
