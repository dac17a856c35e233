package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/zip"
)

const (
	// maxUnpackedBytes bounds the XML of a workbook, and the memory of one part and the cells that have been read.
	maxUnpackedBytes = 512 << 20
	// A smaller file may expand to baseUnpackedBytes plus maxExpansion times its size. Real ones expand 5 to 20 times.
	baseUnpackedBytes, maxExpansion = 32 << 20, 100
)

var (
	zipSignature          = []byte("PK\x03\x04")
	compoundFileSignature = []byte("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")
	// encryptedStreamName is "EncryptedPackage" in UTF-16.
	encryptedStreamName = []byte(strings.Join(strings.Split("EncryptedPackage", ""), "\x00"))
)

// HasSignature reports whether content is a container that spreadsheets use. Open names those that it can't read.
func HasSignature(content []byte) bool {
	return bytes.HasPrefix(content, zipSignature) || bytes.HasPrefix(content, compoundFileSignature)
}

// An archive is the parts of a workbook, with a limit on the memory that reading them takes.
type archive struct {
	parts                    map[string]*zip.File // by lower-case path
	byteLimit, reservedBytes int
}

func openArchive(content []byte) (*archive, error) {
	if bytes.HasPrefix(content, compoundFileSignature) {
		if bytes.Contains(content, encryptedStreamName) {
			return nil, errors.New("the workbook is encrypted: save it as .xlsx with no password")
		}
		return nil, newFormatError("an Excel 97-2003 workbook (.xls)")
	}
	reader, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, newDamageError(err)
	}
	a := &archive{
		parts: map[string]*zip.File{}, byteLimit: min(maxUnpackedBytes, baseUnpackedBytes+maxExpansion*len(content)),
	}
	var unpackedBytes uint64
	for _, part := range reader.File {
		a.parts[strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))] = part
		unpackedBytes += min(part.UncompressedSize64, maxUnpackedBytes+1) // Open reads no more than is declared.
	}
	switch {
	case a.parts["mimetype"] != nil:
		return nil, newFormatError("an OpenDocument file (.ods)")
	case a.parts["xl/workbook.bin"] != nil:
		return nil, newFormatError("a binary workbook (.xlsb)")
	case a.parts["index/document.iwa"] != nil:
		return nil, newFormatError("a Numbers document")
	case a.parts["_rels/.rels"] == nil:
		return nil, errors.New("this is a ZIP archive, not a workbook: extract the file first")
	case unpackedBytes > uint64(a.byteLimit):
		return nil, a.newSizeError()
	}
	return a, nil
}

func newFormatError(format string) error {
	return fmt.Errorf("this is %s, which can't be read: save it as .xlsx or as CSV UTF-8", format)
}

func newDamageError(cause error) error {
	return fmt.Errorf("the workbook is damaged or incomplete (%.200w): save or download it again", cause)
}

func (a *archive) newSizeError() error {
	return fmt.Errorf("the workbook unpacks to more than %d MiB, the limit for a file of its size: "+
		"delete the sheets, rows and columns that are not needed", a.byteLimit>>20)
}

// reserve counts memory against the limit. scanPart stops once that is exceeded.
func (a *archive) reserve(byteCount int) (isWithinLimit bool) {
	a.reservedBytes += byteCount
	return a.reservedBytes <= a.byteLimit
}

// scanPart passes a part's tokens to visit, until that returns an error. io.EOF from visit is not a failure.
func (a *archive) scanPart(name string, visit func(*token) error) error {
	part := a.parts[strings.ToLower(name)]
	if part == nil {
		return newDamageError(fmt.Errorf("part %.80q is missing", name))
	}
	reader, err := part.Open()
	if err != nil {
		return newDamageError(err)
	}
	defer reader.Close()
	size := int(part.UncompressedSize64)
	if !a.reserve(size) {
		return a.newSizeError()
	}
	defer a.reserve(-size)
	content := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = content.ReadFrom(reader)
	if err == nil {
		err = scanXML(content.Bytes(), func(token *token) error {
			if !a.reserve(0) {
				return io.EOF
			}
			return visit(token)
		})
	}
	switch {
	case !a.reserve(0):
		return a.newSizeError()
	case !errors.Is(err, io.EOF):
		return newDamageError(err)
	}
	return nil
}

// scanElements passes a part's start tags to visit, which may retain their attributes.
func (a *archive) scanElements(name string, visit func(*token)) error {
	return a.scanPart(name, func(token *token) error {
		if token.kind == startToken {
			a.reserve(rowBytes)
			visit(token)
		}
		return nil
	})
}

// readRelationships returns the paths of the parts that a part refers to, by id and by the last word of their type.
// The part "" is the archive itself.
func (a *archive) readRelationships(name string) (pathByID, pathByType map[string]string, err error) {
	directory, file := path.Split(name)
	pathByID, pathByType = map[string]string{}, map[string]string{}
	err = a.scanElements(directory+"_rels/"+file+".rels", func(element *token) {
		target, isAbsolute := strings.CutPrefix(element.getAttribute("Target"), "/")
		if !isAbsolute {
			target = path.Join(directory, target)
		}
		a.reserve(len(target))
		pathByID[element.getAttribute("Id")] = target
		pathByType[path.Base(element.getAttribute("Type"))] = target
	})
	return pathByID, pathByType, err
}

func isTrue(value string) bool { return value == "1" || value == "true" }
