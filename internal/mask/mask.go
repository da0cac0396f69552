// Package mask hides known secrets in text, in JSON and in streams.
//
// A secret is hidden in its escaped and base64 forms too, and when it is split across writes. Add it before anything can print
// it, and mask text before shortening it: half of a secret is not recognized.
package mask

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/freshet-dev/freshet/internal/jsontext"
)

// Hidden stands in for a secret.
const Hidden = "***"

const (
	// MinLength is the shortest secret that is masked. Hiding a shorter one would garble every log and give it away.
	MinLength = 3
	// minLine is the shortest line of a longer secret, such as a private key, that is masked by itself.
	minLine = 8
)

// Set is the secrets to hide. The zero value is empty, and it is safe for concurrent use.
type Set struct {
	mu       sync.Mutex
	secrets  []string // as they were added
	patterns patterns
}

// patterns is what to search for. Its slices are only appended to or replaced, so a snapshot stays valid.
type patterns struct {
	exact   [][]byte
	encoded []encoded
}

// Add hides a secret from now on, along with its forms in URLs, in JSON, between quotes and in base64.
func (s *Set) Add(secret string) {
	trimmed := strings.TrimSpace(secret)
	if len(trimmed) < MinLength {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.secrets, secret) {
		return
	}
	s.secrets = append(s.secrets, secret)
	for _, form := range forms(trimmed) {
		if !slices.ContainsFunc(s.patterns.exact, func(known []byte) bool { return string(known) == form }) {
			s.patterns.exact = append(s.patterns.exact, []byte(form))
		}
	}
	for _, text := range slices.Compact([]string{trimmed, secret}) {
		s.patterns.encoded = withEncoded(s.patterns.encoded, base64Forms(text))
	}
}

func forms(secret string) []string {
	if !strings.ContainsFunc(secret, escapable) {
		return []string{secret}
	}
	query := url.QueryEscape(secret)
	percent := strings.ReplaceAll(query, "+", "%20")
	quoted := quote(secret)
	forHTML, _ := json.Marshal(secret)
	all := []string{
		secret, query, percent, strings.ReplaceAll(percent, "%2F", "/"), url.PathEscape(secret), url.User(secret).String(),
		quoted, string(forHTML[1 : len(forHTML)-1]), ascii(quoted), quote(quoted),
	}
	// Between single quotes: in a shell, in SQL, and in Python or MySQL.
	for _, escaped := range []string{`'\''`, `''`, `\'`} {
		for _, text := range []string{secret, strings.ReplaceAll(secret, `\`, `\\`)} {
			all = append(all, strings.ReplaceAll(text, "'", escaped))
		}
	}
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) >= minLine {
			all = append(all, line)
		}
	}
	return all
}

func escapable(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_' && r != '.'
}

// quote returns text as it stands inside a JSON string.
func quote(text string) string {
	quoted := jsontext.Must(text)
	return string(quoted[1 : len(quoted)-1])
}

// ascii escapes all other characters, as Python's json module does.
func ascii(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			out.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

func (s *Set) snapshot() patterns {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.patterns
}

// All returns the secrets, from which another Set can be filled.
func (s *Set) All() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.secrets)
}

// Holds reports whether data holds a secret in any of its forms.
func (s *Set) Holds(data []byte) bool {
	found, _ := s.snapshot().find(data, 0)
	return len(found) > 0
}

// String returns text with its secrets hidden.
func (s *Set) String(text string) string {
	if !s.Holds([]byte(text)) {
		return text
	}
	var out strings.Builder
	w := s.Writer(&out)
	_, _ = w.Write([]byte(text)) // a strings.Builder never fails
	_ = w.Flush()
	return out.String()
}

// JSON returns valid JSON with the secrets hidden in its strings, keys and numbers, however they were escaped.
// It returns raw itself, and false, if there were none.
func (s *Set) JSON(raw json.RawMessage) (json.RawMessage, bool) {
	if !s.Holds(raw) && !bytes.Contains(raw, []byte(`\`)) {
		return raw, false
	}
	var out []byte
	copied := 0
	for start, end := range scalars(raw) {
		text := scalarText(raw[start:end])
		if masked := s.String(text); masked != text {
			out = append(append(out, raw[copied:start]...), `"`+quote(masked)+`"`...)
			copied = end
		}
	}
	if out == nil {
		return raw, false
	}
	return append(out, raw[copied:]...), true
}

// scalars yields the bounds of each string and number in valid JSON.
func scalars(raw []byte) func(yield func(start, end int) bool) {
	return func(yield func(start, end int) bool) {
		for i := 0; i < len(raw); {
			end := i + 1
			switch c := raw[i]; {
			case c == '"':
				for ; end < len(raw) && raw[end] != '"'; end++ {
					if raw[end] == '\\' {
						end++
					}
				}
				end = min(end+1, len(raw))
			case c == '-' || (c >= '0' && c <= '9'):
				for end < len(raw) && strings.IndexByte("0123456789+-.eE", raw[end]) >= 0 {
					end++
				}
			default:
				i++
				continue
			}
			if !yield(i, end) {
				return
			}
			i = end
		}
	}
}

func scalarText(raw []byte) string {
	var text string
	if raw[0] != '"' || json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}
