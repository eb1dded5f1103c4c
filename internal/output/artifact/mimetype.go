package artifact

import (
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"strings"
	"unicode"
	"unicode/utf8"

	"amkernel/internal/output/picture"
)

// ManifestType is the type of an artifact larger than PartSize.
const ManifestType = "application/vnd.amkernel.artifact-manifest+json"

const (
	textType   = "text/plain"
	jsonType   = "application/json"
	binaryType = "application/octet-stream"

	maxNameLength = 255
	maxTypeLength = 255
)

// CheckName says what is wrong with an artifact's name, if anything.
func CheckName(name string) error {
	switch length := utf8.RuneCountInString(name); {
	case length < 1 || length > maxNameLength:
		return fmt.Errorf("an artifact's name must have 1 to %d characters, not %d", maxNameLength, length)
	case !utf8.ValidString(name):
		return errors.New("an artifact's name must be valid Unicode")
	case strings.Contains(name, "/") || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("an artifact's name must have no slash or control character: %q", name)
	}
	return nil
}

// CheckMimeType says what is wrong with a declared type, if anything.
func CheckMimeType(declared string) error {
	if len(declared) > maxTypeLength {
		return fmt.Errorf("a MIME type must have at most %d characters", maxTypeLength)
	}
	base, _, err := mime.ParseMediaType(declared)
	unprintable := strings.ContainsFunc(declared, func(r rune) bool { return r < ' ' || r > '~' })
	if err != nil || unprintable || !strings.Contains(base, "/") {
		return fmt.Errorf("%q is not a MIME type such as text/csv", declared)
	}
	return nil
}

// servedType picks a type that no client will treat as active content.
// It calls content only for a claim that must be verified.
func servedType(declared string, content func() ([]byte, error)) (string, error) {
	base, _, _ := mime.ParseMediaType(declared)
	switch {
	case strings.HasPrefix(base, "text/") && base != "text/html":
		return textType, nil
	case base == jsonType || strings.HasSuffix(base, "+json"):
		data, err := content()
		if err != nil || !utf8.Valid(data) || !json.Valid(data) {
			return binaryType, err
		}
		return jsonType, nil
	case picture.Supports(base):
		data, err := content()
		if _, invalid := picture.Prepare(data, base, 0); invalid != nil {
			return binaryType, err
		}
		return base, nil
	}
	return binaryType, nil
}

// maxEscapedText keeps a reply well under the 10 MiB at which some clients stop reading.
const maxEscapedText = 8 << 20

// travelsAsText reports whether data can be sent as a JSON string, even by an encoder that escapes HTML.
func travelsAsText(mimeType string, data []byte) bool {
	if mimeType != textType && mimeType != jsonType || !utf8.Valid(data) {
		return false
	}
	size := len(data)
	for _, r := range string(data) {
		switch {
		case r == '"', r == '\\', r == '\n', r == '\r', r == '\t', r == '\b', r == '\f':
			size++
		case r < ' ', r == '<', r == '>', r == '&', r == '\u2028', r == '\u2029':
			size += len(`\u0000`) - utf8.RuneLen(r)
		}
	}
	return size <= maxEscapedText
}
