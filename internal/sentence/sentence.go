// Package sentence turns the server's messages into sentences for display.
package sentence

import (
	"slices"
	"strings"
	"time"
)

// Part is a run of text in a message. A client may write one that has a Time in its reader's own zone.
type Part struct {
	Text string
	Time *time.Time
}

var (
	// A message may also open with a name, whose case must stay.
	openingWords = []string{"the", "task", "run", "dataset", "pool", "it", "its", "no", "a", "an"}
	// Elsewhere a time may be part of a name or a URI, which must stay as it is.
	wordsBeforeTime = []string{"at", "by", "from", "to", "until", "since", "for"}
)

// Of turns a message into a sentence for display: it starts with a capital, its times are parts of their own, and a
// run that is named for its date is called by that date.
//
// It works on the finished text because messages are stored, and masked for each reader, as text.
func Of(message string) []Part {
	var parts []Part
	var text []string // the words since the last part
	words := strings.Split(message, " ")
	for i, word := range words {
		moment, rest := timeIn(words, i)
		if moment.Time == nil {
			text = append(text, word)
			continue
		}
		if last := len(text) - 1; text[last] == "run" {
			text[last], rest = "the", " run"
		}
		parts = append(parts, Part{Text: strings.Join(text, " ") + " "}, moment)
		text = []string{rest}
	}
	if rest := strings.Join(text, " "); rest != "" || parts == nil {
		parts = append(parts, Part{Text: rest})
	}
	if first, _, more := strings.Cut(parts[0].Text, " "); more && slices.Contains(openingWords, first) {
		parts[0].Text = strings.ToUpper(first[:1]) + parts[0].Text[1:]
	}
	return parts
}

// timeIn returns the time that words[i] gives, and the punctuation after it. The word is either a time after a
// preposition, or the name in "run KIND__TIME of" or "run KIND__TIME__NUMBER of".
func timeIn(words []string, i int) (_ Part, rest string) {
	var text string
	switch {
	case i == 0:
	case slices.Contains(wordsBeforeTime, strings.TrimLeft(words[i-1], "(")):
		text = strings.TrimRight(words[i], ".,:;)")
		rest = words[i][len(text):]
	case words[i-1] == "run" && i+1 < len(words) && words[i+1] == "of":
		_, text, _ = strings.Cut(words[i], "__")
		text, _, _ = strings.Cut(text, "__")
	}
	if text == "" {
		return Part{}, ""
	}
	moment, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return Part{}, ""
	}
	return Part{Text: text, Time: &moment}, rest
}
