package dagfiles

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	settleTime = 100 * time.Millisecond // the quiet that ends a burst of edits
	maxDelay   = 2 * time.Second        // how long a burst may put off a scan

	// No notice comes of a mount, or from a network file system, so the folder is also polled. A poll reads no file
	// that is unchanged, and a large folder is polled less often, which keeps the cost near a thousandth of a core.
	shortestPoll = 2 * time.Second
	pollPerEntry = 3 * time.Millisecond
	longestPoll  = time.Minute
)

// Watch calls changed with all the files of a folder, at once and then whenever they differ, until ctx ends. If changed
// returns false, it is called again after the next poll. A folder that is missing has no files.
// Calls come from Watch's own goroutine, one at a time.
func Watch(ctx context.Context, dir string, opts Options, changed func([]File) (handled bool)) {
	// A relative path is resolved once: the working folder itself may be the one that is replaced.
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	w := watcher{dir: dir, opts: opts}
	var lastTrouble error
	for ctx.Err() == nil {
		o, watchErr := newObserver()
		found, scanErr := w.scan(o)
		if o != nil {
			watchErr = o.err
		}
		trouble := errors.Join(scanErr, watchErr)
		if trouble != nil && opts.OnError != nil && !sameError(trouble, lastTrouble) {
			opts.OnError(trouble)
		}
		if w.outdated(found) {
			w.handled = changed(slices.Clone(found))
		}
		w.files, w.scanErr, lastTrouble = found, scanErr, trouble
		w.awaitChange(ctx, o)
	}
}

// watcher is what Watch remembers between scans.
type watcher struct {
	dir  string
	opts Options

	files   []File // as the caller was last given them
	handled bool   // the caller has dealt with files
	scanErr error  // of the scan that found files

	readings  map[string]reading
	pollEvery time.Duration
}

func (w *watcher) scan(o *observer) ([]File, error) {
	s := scanner{opts: w.opts, previous: w.readings, observer: o, followed: true}
	found, err := s.scan(w.dir)
	w.readings, w.pollEvery = s.readings, min(shortestPoll+time.Duration(s.listed)*pollPerEntry, longestPoll)
	return keepUnreadable(found, w.files), err
}

// outdated reports whether the caller has yet to deal with these files.
func (w *watcher) outdated(found []File) bool {
	return !w.handled || !slices.EqualFunc(found, w.files, sameFile)
}

// awaitChange returns once a burst of edits has ended, having dropped the readings that they touched.
// It closes o, which is nil if the system has no watch to spare.
func (w *watcher) awaitChange(ctx context.Context, o *observer) {
	var events <-chan fsnotify.Event
	var lost <-chan error
	if o != nil {
		defer o.Close()
		events, lost = o.Events, o.Errors
	}
	var settled, overdue <-chan time.Time
	poll := time.After(w.pollEvery)
	for {
		select {
		case <-ctx.Done():
			return
		case <-settled:
			return
		case <-overdue:
			return
		case <-poll:
			if found, err := w.scan(nil); !w.outdated(found) && sameError(err, w.scanErr) {
				poll = time.After(w.pollEvery)
				continue
			}
		case <-lost:
			clear(w.readings)
		case event := <-events:
			if !o.matters(event) {
				continue
			}
			delete(w.readings, filepath.Clean(event.Name))
		}
		if settled == nil {
			overdue = time.After(maxDelay)
		}
		settled = time.After(settleTime)
	}
}

// keepUnreadable lists the files that were in a folder which now cannot be read, so that they do not look deleted.
func keepUnreadable(found, before []File) []File {
	count := len(found)
	for _, folder := range found[:count] {
		if folder.Err == nil {
			continue
		}
		for _, file := range before {
			if strings.HasPrefix(file.Path, folder.Path+string(filepath.Separator)) {
				found = append(found, File{Path: file.Path, Err: folder.Err})
			}
		}
	}
	if len(found) > count {
		sortByPath(found)
	}
	return found
}

func sameFile(a, b File) bool {
	return a.Path == b.Path && bytes.Equal(a.Source, b.Source) && sameError(a.Err, b.Err)
}

func sameError(a, b error) bool { return a == nil && b == nil || fmt.Sprint(a) == fmt.Sprint(b) }
