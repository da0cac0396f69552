package airflowimport

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"reflect"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/freshet-dev/freshet/internal/dagfiles"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/sets"
)

const (
	// What the files have read is polled, since it may lie anywhere. More paths are polled less often.
	shortestPoll = time.Second
	pollPerPath  = time.Millisecond
	longestPoll  = 10 * time.Second
	settingsPoll = 3 * time.Second

	// A file that has taken slowAfter is no longer waited for, and makes room for another, up to mostSlow of them.
	slowAfter = 3 * time.Second
	mostSlow  = 16
	// While files load, those that have are handed over this often.
	publishEvery = time.Second

	// Each file is also loaded again after a while, which grows with what loading its kind costs. One that failed, or that
	// reads from outside, may give something else at any time; the others only with the clock.
	longestRest                 = time.Hour
	shortestRest, restPerCost   = 5 * time.Minute, 500
	shortestWatch, watchPerCost = 30 * time.Second, 50
)

// Watch is dagfiles.Watch for a folder that has Airflow's DAGs. A file that has yet to load is Pending.
func (r Reader) Watch(ctx context.Context, dir string, options dagfiles.Options, changed func([]dagfiles.File) bool) {
	c, err := r.newConverter(dir, dir)
	if err != nil {
		options.OnError(err)
		return
	}
	defer c.close()
	w := &watcher{converter: c, options: options, changed: changed, files: map[string]*watched{}, results: make(chan func()), listing: watched{due: true}}
	defer w.running.Wait()
	w.run(ctx)
}

// watched is a job that is done again when its inputs change: a file's conversion, or the folder's listing.
type watched struct {
	due     bool
	urgent  bool      // it is due because of an edit
	started time.Time // zero unless it is running
	ended   time.Time
	cost    time.Duration
	inputs  *dagfiles.Inputs

	made    *conversion // nil before its first
	file    dagfiles.File
	fresh   bool   // file agrees with made,
	bearing string // given this of the other files
}

// watcher belongs to the goroutine of run. Jobs hand it their results as functions.
type watcher struct {
	*converter
	options dagfiles.Options
	changed func([]dagfiles.File) bool
	results chan func()
	running sync.WaitGroup

	listing    watched
	found      listing
	listingErr error
	files      map[string]*watched
	owners     map[string]string

	followsDocuments, hasDocuments bool
	documents                      []dagfiles.File // YAML and JSON
	foreign                        map[string]bool // those that do not look like ours
	sorted                         map[string]bool // those that were there when no Python file was loading

	unpublished             bool
	published, settingsSeen time.Time
}

func (w *watcher) run(ctx context.Context) {
	w.published = time.Now()
	poll := time.NewTimer(shortestPoll)
	defer poll.Stop()
	for {
		busy := w.startJobs(ctx)
		if w.unpublished && w.hasDocuments && (!busy || time.Since(w.published) > publishEvery) {
			files, whole := w.current(ctx, busy)
			w.unpublished, w.published = !w.changed(files) || !whole, time.Now()
		}
		select {
		case <-ctx.Done():
			return
		case apply := <-w.results:
			if ctx.Err() != nil { // the job was only cut short
				return
			}
			apply()
		case <-poll.C:
			poll.Reset(min(shortestPoll+time.Duration(w.poll(ctx))*pollPerPath, longestPoll))
		}
	}
}

// poll marks the jobs that are due, and returns how many paths it looked at.
func (w *watcher) poll(ctx context.Context) int {
	look := dagfiles.Look{}
	if l := &w.listing; l.started.IsZero() && (l.inputs.Changed(look) || w.listingErr != nil && time.Since(l.ended) > shortestWatch) {
		l.due = true
	}
	settings := w.currentSettings(ctx)
	var costs [2]time.Duration
	for _, f := range w.files {
		costs[f.kind()] += f.cost
	}
	rests := [2]time.Duration{max(shortestRest, costs[0]*restPerCost), max(shortestWatch, costs[1]*watchPerCost)}
	for _, f := range w.files {
		switch {
		case f.made == nil || !f.started.IsZero():
		case f.inputs.Changed(look) || f.settingsDiffer(settings):
			f.due, f.urgent = true, true
		case time.Since(f.ended) > min(rests[f.kind()], longestRest):
			f.due = true
		}
	}
	return len(look)
}

// kind is 1 for a file that may give something else at any time, and otherwise 0.
func (f *watched) kind() int {
	if f.made != nil && (f.made.Outside || len(f.made.Errors) > 0) {
		return 1
	}
	return 0
}

func (f *watched) settingsDiffer(current map[setting]digest) bool {
	for s, then := range f.made.lookups.read {
		if now, known := current[s]; known && now != then {
			return true
		}
	}
	return false
}

// currentSettings reads the variables and connections that any file has read, unless that was done a moment ago.
func (w *watcher) currentSettings(ctx context.Context) map[setting]digest {
	if w.Settings == nil || time.Since(w.settingsSeen) < settingsPoll {
		return nil
	}
	w.settingsSeen = time.Now()
	from, err := w.Settings(ctx)
	if err != nil {
		return nil
	}
	current := map[setting]digest{}
	for _, f := range w.files {
		if f.made == nil {
			continue
		}
		for s := range f.made.lookups.read {
			if _, known := current[s]; known {
				continue
			}
			if sum, err := s.current(from); err == nil { // or the next poll tries again
				current[s] = sum
			}
		}
	}
	return current
}

// startJobs starts as many due jobs as there is room for, and reports whether any is due or about to end.
func (w *watcher) startJobs(ctx context.Context) (busy bool) {
	if w.listing.due {
		w.start(ctx, &w.listing, func() func() {
			found, err := w.discover(ctx)
			return func() { w.listed(ctx, found, err) }
		})
	}
	var due []string
	quick, slow := 0, 0
	for path, f := range w.files {
		switch {
		case f.started.IsZero() && f.due:
			due = append(due, path)
		case f.started.IsZero():
		case time.Since(f.started) < slowAfter:
			quick++
		default:
			slow++
		}
	}
	slices.SortFunc(due, func(a, b string) int { return cmp.Or(w.files[b].rank()-w.files[a].rank(), cmp.Compare(a, b)) })
	for _, path := range due[:min(len(due), max(0, parallelism()-quick-max(0, slow-mostSlow)))] {
		f, found, edited := w.files[path], w.found, w.files[path].urgent
		w.start(ctx, f, func() func() {
			made := w.convert(ctx, path, found)
			return func() { w.converted(path, f, made, edited) }
		})
	}
	return len(due)+quick > 0 || !w.listing.started.IsZero()
}

// rank puts an edited or new file before one that is only loaded again.
func (f *watched) rank() int {
	if f.urgent {
		return 1
	}
	return 0
}

func (w *watcher) start(ctx context.Context, job *watched, do func() (apply func())) {
	job.due, job.urgent, job.started = false, false, time.Now()
	w.running.Go(func() {
		apply := do()
		w.hand(ctx, func() {
			apply()
			job.started, job.ended, job.cost = time.Time{}, time.Now(), time.Since(job.started)
		})
	})
}

func (w *watcher) hand(ctx context.Context, apply func()) {
	select {
	case w.results <- apply:
	case <-ctx.Done():
	}
}

func (w *watcher) listed(ctx context.Context, found listing, err error) {
	w.unpublished = w.unpublished || err != nil || w.listingErr != nil || !slices.Equal(found.Files, w.found.Files)
	w.listingErr = err
	if err == nil {
		w.found, w.listing.inputs = found, dagfiles.Remember(found.Inputs, w.listing.started, w.listing.inputs)
		before := w.files
		w.files = map[string]*watched{}
		for _, path := range found.Files {
			w.files[path] = cmp.Or(before[path], &watched{due: true, urgent: true})
		}
	}
	if w.followsDocuments {
		return
	}
	w.followsDocuments, w.published = true, time.Now()
	options := w.options
	options.AirflowIgnoreRegexp = options.AirflowIgnoreRegexp || found.IgnoreRegexp
	w.running.Go(func() {
		dagfiles.Watch(ctx, w.Folder, options, func(files []dagfiles.File) bool {
			if _, err := os.Stat(w.Folder); err != nil { // it is not empty, and the listing will say what is wrong
				w.hand(ctx, func() { w.hasDocuments = true })
				return false
			}
			foreign := map[string]bool{}
			for _, file := range files {
				foreign[file.Path] = isForeign(file)
			}
			w.hand(ctx, func() {
				w.documents, w.foreign, w.hasDocuments, w.unpublished = files, foreign, true, true
				w.poll(ctx) // a new one may be a factory's
			})
			return true
		})
	})
}

func (w *watcher) converted(path string, f *watched, made *conversion, edited bool) {
	if !edited && !made.Outside && f.made != nil && sameButForTheTime(made.Dags, f.made.Dags) {
		made.Dags = f.made.Dags
	}
	if f.made != nil && len(made.Errors) > 0 { // it may have stopped before it got to the rest
		made.Inputs, made.Assets = slices.Concat(made.Inputs, f.made.Inputs), f.made.Assets
	}
	made.Inputs = append(made.Inputs, path)
	made.Inputs = sets.Distinct(made.Inputs)
	same := f.made != nil && reflect.DeepEqual([]any{made.Dags, made.Errors, made.Assets, made.Inputs}, []any{f.made.Dags, f.made.Errors, f.made.Assets, f.made.Inputs})
	f.made, f.inputs = made, dagfiles.Remember(made.Inputs, made.began, f.inputs)
	f.fresh, w.unpublished = f.fresh && same, w.unpublished || !same
}

var timeOfDay = regexp.MustCompile(`\d\d:\d\d:\d\d(\.\d+)?`)

// sameButForTheTime keeps a file that puts the present into a param's default or its docs to one new version a day.
func sameButForTheTime(a, b []exportedDag) bool {
	return bytes.Equal(timeOfDay.ReplaceAll(jsontext.Must(a), nil), timeOfDay.ReplaceAll(jsontext.Must(b), nil))
}

// current returns the whole folder. While files load, what may depend on them is pending, and whole is false.
func (w *watcher) current(ctx context.Context, busy bool) (files []dagfiles.File, whole bool) {
	made := map[string]*conversion{}
	for path, f := range w.files {
		made[path] = f.made
	}
	all := newFolder(made, w.owners)
	all.followed, w.owners, whole = true, all.owners, true
	for _, path := range w.found.Files {
		f := w.files[path]
		if f.made == nil {
			files = append(files, dagfiles.File{Path: path, Pending: true})
			continue
		}
		if bearing := all.bearing(path); !f.fresh || bearing != f.bearing {
			if busy && slices.ContainsFunc(f.made.Dags, exportedDag.refersByName) {
				files, whole = append(files, dagfiles.File{Path: path, Pending: true}), false
				continue
			}
			f.file, f.fresh, f.bearing = all.file(path), true, bearing
		}
		files = append(files, f.file)
	}
	followed, err := w.Followed(ctx)
	sorted := map[string]bool{}
	for _, file := range w.documents {
		sorted[file.Path] = w.sorted[file.Path] || !busy
		switch {
		case file.IsShared(): // it matters only to the documents that use it
			files = append(files, file)
		case all.read[file.Path] && file.Err == nil:
		case w.foreign[file.Path] && err != nil:
			files, whole = append(files, dagfiles.File{Path: file.Path, Pending: true}), false
		case w.foreign[file.Path] && !slices.Contains(followed, file.Path): // one that has a DAG is only broken
		case sorted[file.Path]:
			files = append(files, file)
		default:
			files, whole = append(files, dagfiles.File{Path: file.Path, Pending: true}), false
		}
	}
	w.sorted = sorted
	if w.listingErr != nil {
		files = append(files, dagfiles.File{Path: w.Folder, Pending: true}, dagfiles.File{Path: w.Interpreter, Err: w.listingErr})
	}
	return files, whole
}
