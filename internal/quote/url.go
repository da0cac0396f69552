package quote

import (
	"fmt"
	"slices"
	"strings"
)

// EscapeURL percent-encodes all but the unreserved characters and those of keep.
func EscapeURL(s, keep string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if c < 0x80 && (IsWordRune(rune(c)) || strings.IndexByte("-.~", c) >= 0 || strings.IndexByte(keep, c) >= 0) {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return b.String()
}

const (
	inSegment = ":@=+,"               // harmless in a segment of a path, where partition names and times hold them
	inURL     = "%:/?#[]@!$&'()*+,;=" // what a whole URL may hold
)

// urlPart is the part of a URL that the text so far ends in.
type urlPart int

const (
	urlStart urlPart = iota
	urlHost
	urlPath
	urlQuery // or the fragment
)

// after returns the part that a URL is in, once text has been added to before.
func (p urlPart) after(before, text string) urlPart {
	const longestScheme = 64
	if p == urlStart && len(before) > longestScheme {
		p = urlPath
	}
	if p == urlStart {
		scheme, rest, found := strings.Cut(before+text, "://")
		switch {
		case found && ConsistsOf(scheme, "+.-"):
			p, text = urlHost, rest
		case before+text != "" && !ConsistsOf(before+text, "+.-:"):
			p = urlPath
		}
	}
	if strings.ContainsAny(text, "?#") {
		return urlQuery
	}
	if p == urlHost && strings.Contains(text, "/") {
		return urlPath
	}
	return p
}

// URL joins pieces into a URL, with each value escaped for the part that it stands in.
// A value at the very start may be a whole URL or its first parts.
func URL(pieces []Piece) (text string, err error) {
	in := &input{pieces: pieces}
	defer in.catch(&err)
	var b strings.Builder
	part, ownHost := urlStart, false
	for i, p := range in.pieces {
		text := p.Text
		if p.isValue() {
			text = in.urlValue(i, part, b.String(), ownHost)
		}
		part = part.after(b.String(), text)
		if text != "" {
			ownHost = part == urlHost && !p.isValue() && ConsistsOf(text[len(text)-1:], "")
		}
		b.WriteString(text)
	}
	return b.String(), nil
}

// urlValue escapes the piece at i. With ownHost, it comes straight after a host name that the author wrote.
func (in *input) urlValue(i int, part urlPart, before string, ownHost bool) string {
	p := in.pieces[i]
	what := in.blame(p)
	encoded := p.Kind == URLEncoded
	switch {
	case before == "" && (len(in.pieces) == 1 || strings.Contains(p.Text, "://") || strings.HasPrefix(p.Text, "/")):
		return EscapeURL(p.Text, inURL)
	case part == urlQuery && encoded:
		return p.Text
	case part == urlQuery:
		return EscapeURL(p.Text, "")
	case part == urlHost && in.inUserInfo(i):
		if encoded {
			return strings.ReplaceAll(p.Text, "/", "%2F")
		}
		return EscapeURL(p.Text, "")
	case part == urlHost && (!strings.HasPrefix(p.Text, "/") || strings.HasSuffix(before, "://")):
		if !ConsistsOf(p.Text, "-.:[]") || ownHost && !ConsistsOf(p.Text, "-") {
			panic(failure("%s stands in the host of a URL, and its value is not a plain part of a host name: "+
				"put a / before it, or start the URL with it", what))
		}
		return p.Text
	}
	if !encoded {
		keep := inSegment
		if part == urlHost {
			keep += "/"
		}
		p.Text = EscapeURL(p.Text, keep)
	}
	if segments := strings.Split(p.Text, "/"); slices.Contains(segments, "..") {
		panic(failure("%s would climb out of the URL's path with ..", what))
	}
	return p.Text
}

// inUserInfo reports whether an @ of the author's follows the piece at i, before the path starts.
func (in *input) inUserInfo(i int) bool {
	const lookAhead = 64
	for _, p := range in.pieces[i:min(len(in.pieces), i+lookAhead)] {
		if n := strings.IndexAny(p.Text, "@/?#"); !p.isValue() && n >= 0 {
			return p.Text[n] == '@'
		}
	}
	return false
}
