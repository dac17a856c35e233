package xlsx

import (
	"bytes"
	"errors"
	"html"
	"io"
	"unicode/utf8"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/xml"
)

// maxAttributeCount is far above that of any element of a workbook.
const maxAttributeCount = 200

type tokenKind uint8

const (
	startToken tokenKind = iota
	endToken
	textToken
)

// A token is a tag, with no namespace in its names, or decoded text. It is valid only during a visit.
type token struct {
	kind       tokenKind
	name, text []byte
	attributes []attribute
}

type attribute struct{ name, quotedValue []byte }

// getAttribute returns "" if the tag lacks the attribute.
func (t *token) getAttribute(name string) string {
	for _, attribute := range t.attributes {
		if value := attribute.quotedValue; string(attribute.name) == name && len(value) >= 2 {
			return string(decodeText(value[1 : len(value)-1]))
		}
	}
	return ""
}

func trimNamespace(name []byte) []byte { return name[bytes.IndexByte(name, ':')+1:] }

func decodeText(text []byte) []byte {
	if bytes.IndexByte(text, '&') < 0 && bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return []byte(html.UnescapeString(string(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))))
}

// scanXML passes the tokens of content to visit, until that returns an error. It returns io.EOF at the end.
// encoding/xml would take most of the time of reading a workbook.
func scanXML(content []byte, visit func(*token) error) (err error) {
	if !utf8.Valid(content) {
		return errors.New("a part is not UTF-8")
	}
	lexer := xml.NewLexer(parse.NewInputBytes(content))
	var current token
	for depth := 0; err == nil; {
		switch tokenType, _ := lexer.Next(); tokenType {
		case xml.StartTagToken, xml.StartTagPIToken:
			current = token{kind: startToken, name: trimNamespace(lexer.Text()), attributes: current.attributes[:0]}
		case xml.AttributeToken:
			current.attributes = append(current.attributes[:min(len(current.attributes), maxAttributeCount)],
				attribute{name: trimNamespace(lexer.Text()), quotedValue: lexer.AttrVal()})
		case xml.StartTagCloseToken:
			depth++
			err = visit(&current)
		case xml.StartTagCloseVoidToken:
			err = visit(&current)
			if err == nil {
				current.kind = endToken
				err = visit(&current)
			}
		case xml.EndTagToken:
			depth--
			current.kind, current.name = endToken, trimNamespace(lexer.Text())
			err = visit(&current)
		case xml.TextToken, xml.CDATAToken:
			current.kind, current.text = textToken, lexer.Text()
			if tokenType == xml.TextToken {
				current.text = decodeText(current.text)
			}
			err = visit(&current)
		case xml.ErrorToken:
			if !errors.Is(lexer.Err(), io.EOF) || depth != 0 {
				return io.ErrUnexpectedEOF
			}
			return io.EOF
		}
	}
	return err
}
