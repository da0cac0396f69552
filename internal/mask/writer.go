package mask

import (
	"bytes"
	"cmp"
	"io"
	"iter"
	"slices"
)

// Writer hides secrets in one stream, even when a write ends in the middle of one.
// It holds back only bytes that may begin a secret. It is not safe for concurrent use.
type Writer struct {
	set     *Set
	out     io.Writer
	held    []byte
	covered int  // how many held bytes belong to a secret that began before them
	hiding  bool // the last byte passed on was a secret's
}

// Writer returns a stream to out. Secrets that overlap or touch become one Hidden.
func (s *Set) Writer(out io.Writer) *Writer { return &Writer{set: s, out: out} }

func (w *Writer) Write(p []byte) (int, error) {
	data := p
	if len(w.held) > 0 {
		data = append(w.held, p...)
	}
	found, open := w.set.snapshot().find(data, w.covered)
	return len(p), w.pass(data, open, found)
}

// Flush passes on what was held back. Call it when the stream has ended.
func (w *Writer) Flush() error {
	if len(w.held) == 0 {
		return nil
	}
	found, _ := w.set.snapshot().find(w.held, w.covered)
	return w.pass(w.held, len(w.held), found)
}

// pass writes data[:cut] and holds the rest.
func (w *Writer) pass(data []byte, cut int, found []span) error {
	out, at := data[:cut], 0
	if len(found) > 0 {
		out = make([]byte, 0, cut+len(Hidden))
		for _, secret := range found {
			if secret.start >= cut {
				break
			}
			if secret.start > at {
				out, w.hiding = append(out, data[at:secret.start]...), false
			}
			if !w.hiding {
				out, w.hiding = append(out, Hidden...), true
			}
			at = max(at, secret.end)
		}
		out = append(out, data[min(at, cut):cut]...)
	}
	if at < cut {
		w.hiding = false
	}
	var err error
	if len(out) > 0 {
		_, err = w.out.Write(out)
	}
	w.covered = max(w.covered, at, cut) - cut
	w.held = append(w.held[:0], data[cut:]...)
	return err
}

type span struct{ start, end int }

// find returns the places of secrets in order, the first covered bytes among them.
// From open on, more bytes could turn the end of data into a secret.
func (p patterns) find(data []byte, covered int) (found []span, open int) {
	open = len(data)
	if covered > 0 {
		found = append(found, span{0, covered})
	}
	for _, form := range p.exact {
		open = min(open, len(data)-openEnd(data, form))
		for at := range occurrences(data, form) {
			found = append(found, span{at, at + len(form)})
		}
	}
	for _, group := range p.encoded {
		var groupOpen int
		found, groupOpen = group.find(data, found)
		open = min(open, groupOpen)
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return found, open
}

// occurrences yields each place at which form starts, overlapping or not.
func occurrences(data, form []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at++ {
			i := bytes.Index(data[at:], form)
			if i < 0 || !yield(at+i) {
				return
			}
			at += i
		}
	}
}

// openEnd returns the length of the longest end of data that more bytes could turn into form.
func openEnd(data, form []byte) int {
	for n := min(len(form)-1, len(data)); n > 0; n-- {
		if end := data[len(data)-n:]; end[0] == form[0] && bytes.HasPrefix(form, end) {
			return n
		}
	}
	return 0
}
