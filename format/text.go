// Package format reads and writes problems and plans as files.
package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/activeroute/activeroute/format/internal/xlsx"
	"github.com/activeroute/activeroute/internal/decimal"
)

// MaxFileBytes limits a file's size. It fits the largest distance and duration matrices at nine digits per entry.
const MaxFileBytes = 512 << 20

// A source is a file's name and its content, decoded to UTF-8.
type source struct {
	name  string
	text  []byte
	field string     // of the request, for errors
	sheet *worksheet // in place of text, for a sheet of a workbook
}

func newSource(name string, content []byte) (source, error) {
	// Truncate name: error text may be sent in an HTTP header, which clients limit to a few kilobytes.
	s := source{name: fmt.Sprintf("%.200s", cmp.Or(name, "the file"))}
	if xlsx.HasSignature(content) {
		return s, s.errorf(0, "this is a workbook (.xlsx, .xls) or an archive: save the sheet as CSV UTF-8")
	}
	if len(content) > MaxFileBytes {
		return s, s.errorf(0, "the file exceeds the limit of %d MiB", MaxFileBytes>>20)
	}
	s.text = bytes.TrimPrefix(content, []byte("\uFEFF"))
	if !utf8.Valid(s.text) { // Decoding would copy valid text, at a tenth of the speed.
		var err error
		s.text, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
		if err != nil {
			return s, s.errorf(0, "%v", err)
		}
	}
	if strings.EqualFold(path.Ext(name), ".xlsx") && len(content) == 0 {
		return s, s.errorf(0, "this .xlsx is empty: it has 0 bytes")
	}
	if strings.EqualFold(path.Ext(name), ".xls") && bytes.HasPrefix(bytes.TrimSpace(s.text), []byte("<")) {
		return s, s.errorf(0, "this .xls is HTML or XML, which can't be read: save it as .xlsx or as CSV UTF-8")
	}
	return s, nil
}

func (s source) errorf(line int, format string, arguments ...any) error {
	return &Error{File: s.name, Line: line, Field: s.field, Message: fmt.Sprintf(format, arguments...)}
}

func (s source) isJSON() bool {
	return bytes.HasPrefix(bytes.TrimSpace(s.text), []byte("{")) || strings.EqualFold(path.Ext(s.name), ".json")
}

// lines yields the line number and trimmed text of each line that is neither blank nor a # comment.
func (s source) lines() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		lineNumber := 0
		for chunk := range bytes.Lines(s.text) {
			for line := range bytes.SplitSeq(bytes.TrimRight(chunk, "\r\n"), []byte{'\r'}) {
				lineNumber++
				line = bytes.TrimFunc(line, isSeparator)
				if len(line) > 0 && line[0] != '#' && !yield(lineNumber, line) {
					return
				}
			}
		}
	}
}

// isSeparator reports whether r is a delimiter that editors or spreadsheets write between values.
// It excludes the comma, which may be a decimal separator.
func isSeparator(r rune) bool { return r <= ' ' || r == ';' || r == '"' || r == '\u00a0' }

// splitTokens yields the tokens of line. A comma is a delimiter only where it can't be a decimal
// separator: next to another delimiter, or in a line that has no other delimiter.
func splitTokens(line []byte) iter.Seq[[]byte] {
	isDelimiter := isSeparator
	if !slices.ContainsFunc(line, func(c byte) bool { return c > '9' || c == ',' || c == '"' }) {
		return splitNumericTokens(line)
	}
	if bytes.IndexByte(line, ',') >= 0 && !bytes.ContainsFunc(line, isSeparator) {
		isDelimiter = func(r rune) bool { return r == ',' }
	}
	return func(yield func([]byte) bool) {
		for token := range bytes.FieldsFuncSeq(line, isDelimiter) {
			token = bytes.Trim(token, ",")
			if len(token) > 0 && !yield(token) {
				return
			}
		}
	}
}

// splitNumericTokens is the fast path of splitTokens for a line of numbers and whitespace, as in most of a large file.
func splitNumericTokens(line []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for start, end := 0, 0; end <= len(line); end++ {
			if end == len(line) || line[end] <= ' ' {
				if start < end && !yield(line[start:end]) {
					return
				}
				start = end + 1
			}
		}
	}
}

func parseNumber(token []byte) (float64, error) {
	if value, ok := decimal.Parse(token); ok {
		return value, nil
	}
	value, err := strconv.ParseFloat(string(token), 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%.40q is too large", token)
	case bytes.ContainsRune(token, ','):
		return 0, fmt.Errorf("%.40q is not a number: use a decimal point, and no thousands separator", token)
	case err != nil:
		return 0, fmt.Errorf("%.40q is not a number", token)
	}
	return value, nil
}

// parseInteger parses an integer, and accepts 7.0 for 7, as spreadsheets write it.
func parseInteger(token []byte) (int, error) {
	value, err := parseNumber(token)
	if err == nil && !(value > -1e15 && value < 1e15 && value == float64(int(value))) {
		err = fmt.Errorf("%.40q is not a whole number of at most 15 digits", token)
	}
	return int(value), err
}

func formatNumber(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

func collapseWhitespace(text string) string { return strings.Join(strings.Fields(text), " ") }
