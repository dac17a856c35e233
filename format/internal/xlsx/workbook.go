// Package xlsx reads the cells of an Excel workbook as text, in one pass over a sheet and within a memory limit.
//
// excelize applies the number formats. Its own row reader does not report a cell's type or format,
// so it can't tell a date from a number, or a number from text.
package xlsx

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const maxSheetCount = 1000

// A Workbook is an open .xlsx file. It is not safe for concurrent use.
type Workbook struct {
	*archive
	Sheets []Sheet

	sharedStrings []string
	formatByStyle []*numberFormat
	formatter     formatter
	// isUncalculated is set by a program that writes formulas with a placeholder for their values.
	isUncalculated bool
}

// A Sheet identifies a sheet of a Workbook.
type Sheet struct {
	Name     string
	IsHidden bool
	path     string
}

// Open reads a workbook's list of sheets, and what their cells refer to.
func Open(content []byte) (*Workbook, error) {
	archive, err := openArchive(content)
	if err != nil {
		return nil, err
	}
	_, rootPaths, err := archive.readRelationships("")
	if err != nil {
		return nil, err
	}
	workbookPath := rootPaths["officeDocument"]
	pathByID, pathByType, err := archive.readRelationships(workbookPath)
	if err != nil {
		return nil, err
	}
	w := &Workbook{archive: archive}
	if err := w.readSheetList(workbookPath, pathByID); err != nil {
		return nil, err
	}
	if name := pathByType["styles"]; name != "" {
		err = w.readStyles(name)
	}
	if name := pathByType["sharedStrings"]; name != "" && err == nil {
		err = w.readSharedStrings(name)
	}
	return w, err
}

func (w *Workbook) readSheetList(name string, pathByID map[string]string) error {
	isListed := map[string]bool{} // A part is read as one sheet only, so that the work is linear in the XML.
	err := w.scanElements(name, func(element *token) {
		switch string(element.name) {
		case "workbookPr":
			w.formatter.is1904 = w.formatter.is1904 || isTrue(element.getAttribute("date1904"))
		case "calcPr":
			w.isUncalculated = isTrue(element.getAttribute("fullCalcOnLoad"))
		case "sheet":
			sheet := Sheet{
				Name:     fmt.Sprintf("%.100s", decodeEscapes(element.getAttribute("name"))),
				IsHidden: strings.HasSuffix(strings.ToLower(element.getAttribute("state")), "hidden"),
				path:     strings.ToLower(pathByID[element.getAttribute("id")]),
			}
			if !isListed[sheet.path] {
				isListed[sheet.path] = true
				w.Sheets = append(w.Sheets, sheet)
			}
		}
	})
	switch {
	case err == nil && w.Sheets == nil:
		return errors.New("this Office document is not a workbook: it has no sheets")
	case len(w.Sheets) > maxSheetCount:
		return fmt.Errorf("the workbook has more sheets than the limit of %d", maxSheetCount)
	}
	return err
}

func (w *Workbook) readStyles(name string) error {
	formatByID := map[string]*numberFormat{}
	section := ""
	return w.scanElements(name, func(element *token) {
		id := element.getAttribute("numFmtId")
		switch tag := string(element.name); {
		case tag == "numFmts" || tag == "cellStyleXfs" || tag == "cellXfs" || tag == "dxfs":
			section = tag
		case tag == "numFmt" && section == "numFmts":
			formatByID[id] = newNumberFormat(element.getAttribute("formatCode"))
		case tag == "xf" && section == "cellXfs":
			if formatByID[id] == nil {
				number, _ := strconv.Atoi(id) // The default is 0.
				formatByID[id] = newNumberFormat(getBuiltInCode(number))
			}
			w.formatByStyle = append(w.formatByStyle, formatByID[id])
		}
	})
}

func (w *Workbook) readSharedStrings(name string) error {
	var text textCollector
	return w.scanPart(name, func(token *token) error {
		text.addToken(token)
		if token.kind == endToken && string(token.name) == "si" {
			w.reserve(cellBytes + len(text.buffer))
			w.sharedStrings = append(w.sharedStrings, decodeEscapes(text.takeText()))
		}
		return nil
	})
}

// A textCollector concatenates the value or the runs of a cell or a shared string, without phonetic guides.
type textCollector struct {
	buffer                 []byte
	isInText, isInPhonetic bool
}

func (c *textCollector) addToken(token *token) {
	switch token.kind {
	case startToken:
		c.isInPhonetic = c.isInPhonetic || string(token.name) == "rPh"
		c.isInText = !c.isInPhonetic && (string(token.name) == "t" || string(token.name) == "v")
	case endToken:
		c.isInPhonetic = c.isInPhonetic && string(token.name) != "rPh"
		c.isInText = false
	case textToken:
		if c.isInText {
			c.buffer = append(c.buffer, token.text...)
		}
	}
}

func (c *textCollector) takeText() string {
	text := string(c.buffer)
	c.buffer = c.buffer[:0]
	return text
}

var escapePattern = regexp.MustCompile(`_x[[:xdigit:]]{4}_`)

// decodeEscapes replaces the escapes of characters that XML can't hold, such as _x000D_.
func decodeEscapes(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapePattern.ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16)
		return string(rune(code))
	})
}
