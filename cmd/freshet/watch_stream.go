package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/graph/client"
)

// stream is the log of a try under freshet test. A try that ends within a second or so has its log printed whole, under its result.
type stream struct {
	task    string
	try     int
	printed int // bytes
}

func (w *watcher) beginStream(id, task string, try int) {
	if w.alone && w.logs {
		w.streams[id] = &stream{task: task, try: try}
	}
}

// showNewLines prints the whole lines that the tries under way have added.
func (w *watcher) showNewLines() {
	for _, id := range slices.Sorted(maps.Keys(w.streams)) {
		text := w.unprinted(id)
		w.print(w.streams[id], text[:strings.LastIndexByte(text, '\n')+1])
	}
}

// endStream prints the rest of a log whose start has been printed, and reports whether it is one.
func (w *watcher) endStream(id string) bool {
	s := w.streams[id]
	begun := s != nil && s.printed > 0
	if begun {
		w.print(s, w.unprinted(id))
	}
	delete(w.streams, id)
	return begun
}

func (w *watcher) unprinted(id string) string {
	s := w.streams[id]
	logs, err := readLogs(w.Session, []*client.TaskInstance{{Id: id}}, s.try)
	if err != nil {
		w.screen.Sayf("cannot read the log of %s: %v", s.task, err)
	}
	return logs[id].text[min(s.printed, len(logs[id].text)):]
}

func (w *watcher) print(s *stream, text string) {
	w.screen.Indent("  "+s.task+" │ ", text)
	s.printed += len(text)
}
