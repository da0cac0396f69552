// Package textfile turns a file, as people's tools save it, into text.
package textfile

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns UTF-8 with no byte-order mark, from UTF-8 or from UTF-16 that has one. Its error quotes nothing of
// the file, which may be a secret.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || utf8.Valid(text) {
		return text, err
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) {
			break
		}
	}
	return nil, fmt.Errorf("line %d is in another encoding, or is not text: save it as UTF-8", number)
}
