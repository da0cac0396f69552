package search

import (
	"iter"
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Marks within a document's texts. Folding leaves none of them in what is indexed or asked for.
const (
	entryEnd  = "\x00"
	nameMark  = "\x01" // around each full name, and between the parts of what is said about an entry
	shortMark = "\x02" // around the last part of a name, such as a table's within its URI
)

func fold(text string) string { return string(appendFolded(nil, text)) }

func appendFolded(to []byte, text string) []byte {
	for _, r := range text {
		switch {
		case r < ' ':
			to = append(to, ' ')
		case 'A' <= r && r <= 'Z':
			to = append(to, byte(r-'A'+'a'))
		case r < utf8.RuneSelf:
			to = append(to, byte(r))
		default:
			to = utf8.AppendRune(to, unicode.ToLower(unicode.ToUpper(r))) // which makes ς and σ one letter
		}
	}
	return to
}

// entry is one thing that can be found.
type entry struct {
	name       string
	otherNames []string
	shortNames []string
	about      []string
}

// field is a part of a document that is searched.
type field int

const (
	namesField field = iota
	aboutField
	fields
)

// document is some entries that change together, such as a dataset's columns. Each text has a part for each entry, so that
// millions of entries cost the garbage collector nothing.
type document struct {
	dag     string // which a caller must be allowed to view, if it is set
	dataset string // that its entries are the columns of
	shown   string // each entry's name, or nothing where that is the first of its folded names
	texts   [fields]string
}

// draft is where documents are put together, so that each takes one allocation.
type draft struct{ shown, names, about []byte }

func (t *draft) write(d *document, entries []entry) {
	marked := func(to []byte, mark string, texts ...string) []byte {
		for _, text := range texts {
			if text != "" {
				to = append(appendFolded(append(to, mark...), text), mark...)
			}
		}
		return to
	}
	shown, names, about := t.shown[:0], t.names[:0], t.about[:0]
	for _, e := range entries {
		start := len(names)
		names = marked(names, nameMark, e.name)
		if e.name != "" && string(names[start+1:len(names)-1]) != e.name {
			shown = append(shown, strings.ReplaceAll(e.name, entryEnd, "")...)
		}
		shown = append(shown, entryEnd...)
		names = append(marked(marked(names, nameMark, e.otherNames...), shortMark, e.shortNames...), entryEnd...)
		about = append(marked(about, nameMark, e.about...), entryEnd...)
	}
	t.shown, t.names, t.about = shown, names, about
	all := string(shown) + string(names) + string(about)
	d.shown, d.texts = all[:len(shown)], [fields]string{all[len(shown) : len(shown)+len(names)], all[len(shown)+len(names):]}
}

// matches yields the name of each entry that has a needle in a field.
func (d *document) matches(in field, needle string, yield func(string) bool) bool {
	text, shown, names := d.texts[in], d.shown, d.texts[namesField]
	for at := strings.Index(text, needle); at >= 0; at = strings.Index(text, needle) {
		var name, folded string
		for range strings.Count(text[:at], entryEnd) + 1 {
			name, shown, _ = strings.Cut(shown, entryEnd)
			folded, names, _ = strings.Cut(names, entryEnd)
		}
		if name == "" {
			name, _, _ = strings.Cut(strings.TrimPrefix(folded, nameMark), nameMark)
		}
		if !yield(name) {
			return false
		}
		_, text, _ = strings.Cut(text[at:], entryEnd)
	}
	return true
}

// shelf holds the documents of one kind. Each has a signature: a bit for the hash of every gram in its texts. Only a
// document whose signature has all of a needle's bits is read. The signatures of 64 documents share their words, so
// that one AND tests them all.
type shelf struct {
	width     int // a signature has 1<<width bits
	blocks    [][]uint64
	documents []document
	places    map[string]int
	free      []int
	draft     draft
}

func newShelf(width int) *shelf { return &shelf{width: width, places: map[string]int{}} }

// hashings is how many different hashes the blocks take turns with. Under any one, some absent gram shares its bits with grams
// that every document has, and a search for it would read them all.
const hashings = 16

// sign sets, in words that have one for each bit of a signature, the bits of a text's runs of one, two, three and five bytes,
// and of its whole names. All but the runs of three have two bits each, since a needle may have no other gram that is rare.
func (s *shelf) sign(in field, text string, block int, words []uint64, own uint64) {
	spread := 0x9E3779B97F4A7C15 + 0xD6E8FEB86659FD92*uint64(block%hashings) // which stays odd
	width := uint(s.width) & 63
	shift, salt := (64-width)&63, uint64(in)<<60
	var window, name uint64
	var signed [256]bool
	inName := false
	for i := range len(text) {
		c := text[i]
		window = window<<8 | uint64(c)
		if !signed[c] {
			hash := (uint64(c) ^ 1<<56 ^ salt) * spread
			signed[c], words[hash>>shift] = true, words[hash>>shift]|own
			words[hash<<width>>shift] |= own
		}
		if i >= 1 {
			hash := (window&(1<<16-1) ^ 2<<56 ^ salt) * spread
			words[hash>>shift] |= own
			words[hash<<width>>shift] |= own
		}
		if i >= 2 {
			words[(window&(1<<24-1)^3<<56^salt)*spread>>shift] |= own
		}
		if i >= 4 {
			hash := (window&(1<<40-1) ^ 5<<56 ^ salt) * spread
			words[hash>>shift] |= own
			words[hash<<width>>shift] |= own
		}
		switch {
		case c != nameMark[0] && c != shortMark[0]:
			name = (name ^ uint64(c)) * 1099511628211
		case inName && in == namesField:
			hash := name * spread
			words[hash>>shift] |= own
			words[hash<<width>>shift] |= own
			inName = false
		default:
			inName, name = true, uint64(c)
		}
	}
}

// put replaces the document with a key. One without entries is removed.
func (s *shelf) put(key string, d document, entries ...entry) {
	if place, known := s.places[key]; known {
		for i := range s.blocks[place/64] {
			s.blocks[place/64][i] &^= 1 << (place % 64)
		}
		s.documents[place], s.free = document{}, append(s.free, place)
		delete(s.places, key)
	}
	if len(entries) == 0 {
		return
	}
	if len(s.free) == 0 {
		s.free, s.documents = append(s.free, len(s.documents)), append(s.documents, document{})
	}
	place := s.free[len(s.free)-1]
	s.free = s.free[:len(s.free)-1]
	if place/64 == len(s.blocks) {
		s.blocks = append(s.blocks, make([]uint64, 1<<s.width))
	}
	s.draft.write(&d, entries)
	s.documents[place], s.places[key] = d, place
	for in, text := range d.texts {
		s.sign(field(in), text, place/64, s.blocks[place/64], 1<<(place%64))
	}
}

// find yields each entry that has a needle in a field, with its document.
func (s *shelf) find(in field, needle string, visible func(dagName string) bool) iter.Seq2[*document, string] {
	var bitsOf [hashings][]int
	signatures := make([]uint64, 1<<s.width)
	for block := range min(len(s.blocks), hashings) {
		s.sign(in, needle, block, signatures, 1<<block)
	}
	for bit, blocks := range signatures {
		for ; blocks != 0; blocks &= blocks - 1 {
			block := bits.TrailingZeros64(blocks)
			bitsOf[block] = append(bitsOf[block], bit)
		}
	}
	return func(yield func(*document, string) bool) {
		for i, block := range s.blocks {
			wanted, likely := bitsOf[i%hashings], ^uint64(0)>>max(64*(i+1)-len(s.documents), 0)
			for j := 0; j < len(wanted) && likely != 0; j++ {
				likely &= block[wanted[j]]
			}
			for ; likely != 0; likely &= likely - 1 {
				d := &s.documents[64*i+bits.TrailingZeros64(likely)]
				if (d.dag == "" || visible(d.dag)) && !d.matches(in, needle, func(name string) bool { return yield(d, name) }) {
					return
				}
			}
		}
	}
}
