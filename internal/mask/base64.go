package mask

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

const (
	// anchorLength is how much of an encoded form is searched for as it stands. No encoder wraps a line sooner.
	anchorLength = 4
	// minInner is the shortest form that is hidden inside the base64 of a longer text. A shorter one would match by chance.
	minInner = 8
	// maxGap bounds the line break and indentation between two characters of a form, and so what a Writer holds back.
	maxGap = 64
)

// encoded is the base64 forms that start with one anchor, so that one search finds them all.
type encoded struct {
	anchor []byte
	forms  []string
}

// base64Forms returns the ways in which a secret shows in base64: in both alphabets, and escaped for a URL.
func base64Forms(secret string) []string {
	var standard []string
	// Encoded alone, as by base64.b64encode or by echo | base64.
	for _, ending := range []string{"", "\n", "\r\n"} {
		padded := base64.StdEncoding.EncodeToString([]byte(secret + ending))
		standard = append(standard, padded, strings.TrimRight(padded, "="))
	}
	// Inside a longer text, such as user:password. Its place decides which characters depend on the secret alone.
	for before := range 3 {
		text := base64.RawStdEncoding.EncodeToString(append(make([]byte, before), secret...))
		if inner := text[(8*before+5)/6 : 8*(before+len(secret))/6]; len(inner) >= minInner {
			standard = append(standard, inner)
		}
	}
	var all []string
	for _, form := range standard {
		all = append(all, form, strings.ReplaceAll(strings.ReplaceAll(form, "+", "-"), "/", "_"), url.QueryEscape(form))
	}
	return all
}

// withEncoded returns a copy of groups that has these forms too, so that a snapshot of groups stays valid.
func withEncoded(groups []encoded, forms []string) []encoded {
	groups = slices.Clone(groups)
	for _, form := range forms {
		anchor := form[:anchorLength]
		at := slices.IndexFunc(groups, func(group encoded) bool { return string(group.anchor) == anchor })
		if at < 0 {
			groups = append(groups, encoded{anchor: []byte(anchor), forms: []string{form}})
		} else if !slices.Contains(groups[at].forms, form) {
			groups[at].forms = append(groups[at].forms, form)
		}
	}
	return groups
}

// find adds the places of the group's forms to found. It also returns where the first form starts that more data
// could complete, or len(data).
func (e encoded) find(data []byte, found []span) (_ []span, open int) {
	open = len(data) - openEnd(data, e.anchor)
	for start := range occurrences(data, e.anchor) {
		for _, form := range e.forms {
			switch length, whole := matchWrapped(data[start:], form); {
			case whole:
				found = append(found, span{start, start + length})
			case start+length == len(data):
				open = min(open, start)
			}
		}
	}
	return found, open
}

// matchWrapped returns how much of the start of data agrees with form, and whether that is all of form.
// Lines may be wrapped at any width: by white space, or by the \n and \r of a quoted string.
func matchWrapped(data []byte, form string) (length int, whole bool) {
	for gap := 0; form != "" && length < len(data) && gap <= maxGap; {
		rest := data[length:]
		switch {
		case rest[0] == form[0]:
			length, form, gap = length+1, form[1:], 0
		case strings.IndexByte("\n\r\t ", rest[0]) >= 0 || string(rest) == `\`:
			length, gap = length+1, gap+1
		case bytes.HasPrefix(rest, []byte(`\n`)) || bytes.HasPrefix(rest, []byte(`\r`)):
			length, gap = length+2, gap+2
		default:
			return length, false
		}
	}
	return length, form == ""
}
