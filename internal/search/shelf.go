package search

import (
	"iter"
	"math/bits"
	"strings"
	"unicode"
)

// Marks within a document's texts. Folding leaves none of them in what is indexed or asked for.
const (
	entryEnd  = "\x00"
	nameMark  = "\x01" // around each full name, and between the parts of what is said about an entry
	shortMark = "\x02" // around the last part of a name, such as a table's within its URI
)

func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' {
			return ' '
		}
		return unicode.ToLower(unicode.ToUpper(r)) // which makes ς and σ one letter
	}, text)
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
	shown   string
	texts   [fields]string
}

func (d *document) write(entries []entry) {
	var shown, names, about strings.Builder
	marked := func(into *strings.Builder, mark string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				into.WriteString(mark + fold(text) + mark)
			}
		}
	}
	for _, e := range entries {
		marked(&names, nameMark, e.name)
		marked(&names, nameMark, e.otherNames...)
		marked(&names, shortMark, e.shortNames...)
		marked(&about, nameMark, e.about...)
		shown.WriteString(strings.ReplaceAll(e.name, entryEnd, "") + entryEnd)
		names.WriteString(entryEnd)
		about.WriteString(entryEnd)
	}
	d.shown, d.texts = strings.Clone(shown.String()), [fields]string{strings.Clone(names.String()), strings.Clone(about.String())}
}

// matches yields the name of each entry that has a needle in a field.
func (d *document) matches(in field, needle string, yield func(string) bool) bool {
	text, shown := d.texts[in], d.shown
	for at := strings.Index(text, needle); at >= 0; at = strings.Index(text, needle) {
		var name string
		for range strings.Count(text[:at], entryEnd) + 1 {
			name, shown, _ = strings.Cut(shown, entryEnd)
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
}

func newShelf(width int) *shelf { return &shelf{width: width, places: map[string]int{}} }

// eachBit visits the bits of a text's runs of one, two, three and five bytes, and of its whole names. The shortest runs
// and the names have two bits each, since a needle may have no other gram that is rare.
func (s *shelf) eachBit(in field, text string, visit func(uint32)) {
	gram := func(value uint64, kind, count int) {
		hash := (value ^ uint64(kind)<<56 ^ uint64(in)<<60) * 0x9E3779B97F4A7C15
		for range count {
			visit(uint32(hash >> (64 - s.width)))
			hash <<= s.width
		}
	}
	var window, name uint64
	inName := false
	for i := range len(text) {
		c := text[i]
		window = window<<8 | uint64(c)
		for _, run := range [...]struct{ bytes, bits int }{{1, 2}, {2, 2}, {3, 1}, {5, 1}} {
			if i+1 >= run.bytes {
				gram(window&(1<<(8*run.bytes)-1), run.bytes, run.bits)
			}
		}
		switch {
		case c != nameMark[0] && c != shortMark[0]:
			name = (name ^ uint64(c)) * 1099511628211
		case inName && in == namesField:
			gram(name, 0, 2)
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
	d.write(entries)
	s.documents[place], s.places[key] = d, place
	block, own := s.blocks[place/64], uint64(1)<<(place%64)
	for in, text := range d.texts {
		s.eachBit(field(in), text, func(bit uint32) { block[bit] |= own })
	}
}

// find yields each entry that has a needle in a field, with its document.
func (s *shelf) find(in field, needle string, visible func(dagName string) bool) iter.Seq2[*document, string] {
	var wanted []uint32
	s.eachBit(in, needle, func(bit uint32) { wanted = append(wanted, bit) })
	return func(yield func(*document, string) bool) {
		for i, block := range s.blocks {
			likely := ^uint64(0) >> max(64*(i+1)-len(s.documents), 0)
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
