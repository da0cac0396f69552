package runner

import (
	"context"
	"encoding/json"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

const (
	// flushEvery is how long output waits to be sent. A shorter task says everything in one report.
	flushEvery = 200 * time.Millisecond
	// livePiece is the most that one flush sends of a running try's log past its head: about 1 MiB a second.
	// Most of those bytes are cut later, and an endless log must not take over the server.
	livePiece = 200 << 10
	// floodPiece takes its place while the log outruns that. It only shows that the task is alive, and what it prints.
	floodPiece = 8 << 10
)

// try is a try that the runner holds. The runner's mutex guards all that changes, but for log.
type try struct {
	runner *Runner
	work   *api.Work
	cancel context.CancelCauseFunc

	// What has yet to be put in a report.
	started  bool
	rendered json.RawMessage
	news     []api.News
	log      *logBuffer
	result   *api.Result

	timer  *time.Timer // nil unless a flush is on its way
	listed bool        // it is among the runner's news
	done   bool        // nothing more is to be sent

	unstored  *api.Report // one that got no receipt
	resendDue bool        // its pause is over
	warned    bool        // the runner's log tells of it
}

func (t *try) run(ctx context.Context) {
	r := t.runner
	defer r.tasks.Done()
	if r.config.AwaitFiles != nil {
		r.config.AwaitFiles(ctx, t.work)
	}
	var result *api.Result
	switch {
	case r.config.Executor != nil:
		result = r.config.Executor.Execute(ctx, r.host, t.work, t, t.begin)
	case t.work.Confined && r.config.Confine != nil:
		result = r.config.Confine.Run(ctx, r.host, r.server, t.work, t)
	default:
		result = r.host.Run(ctx, t.work, t)
	}
	t.cancel(nil)

	r.mu.Lock()
	r.running--
	t.result = result
	if t.timer != nil {
		t.timer.Stop()
	}
	refused := t.done
	if !refused {
		t.list()
	}
	r.mu.Unlock()
	if refused {
		r.release(t)
	}
	// The goroutine woken last runs first, and the report is what the next task waits for.
	r.claimDue.ring()
	r.reportDue.ring()
}

// list needs the mutex.
func (t *try) list() {
	if !t.listed {
		t.listed = true
		t.runner.news = append(t.runner.news, t)
	}
}

func (t *try) begin() {
	t.runner.mu.Lock()
	t.started = true
	t.list()
	t.runner.mu.Unlock()
	t.runner.reportDue.ring()
}

// Write adds to the log.
func (t *try) Write(p []byte) (int, error) {
	// Otherwise a flush is on its way: take arranges the next one whenever it leaves something behind.
	if wasEmpty := t.log.write(p); wasEmpty {
		t.runner.mu.Lock()
		defer t.runner.mu.Unlock()
		t.flushSoon()
	}
	return len(p), nil
}

// SetRendered replaces the rendered fields.
func (t *try) SetRendered(fields json.RawMessage) {
	t.runner.mu.Lock()
	defer t.runner.mu.Unlock()
	t.rendered = fields
	t.flushSoon()
}

// Tell does not wait for a flush, since a consumer may be waiting for the news.
func (t *try) Tell(news api.News) {
	t.runner.mu.Lock()
	if !t.done {
		t.news = append(t.news, news)
		t.list()
	}
	t.runner.mu.Unlock()
	t.runner.reportDue.ring()
}

func (t *try) flushSoon() {
	if t.timer != nil || t.listed || t.done {
		return
	}
	t.timer = time.AfterFunc(flushEvery, func() {
		t.runner.mu.Lock()
		t.timer = nil
		t.list()
		t.runner.mu.Unlock()
		t.runner.reportDue.ring()
	})
}

// take moves as much news as fits in room into a report, and says whether any is left.
// A result or an item of news that is larger than all the room goes only if alone is true. It needs the mutex.
func (t *try) take(room int, alone bool) (report *api.Report, size int, more bool) {
	if t.unstored != nil {
		return t.takeUnstored(room, alone)
	}
	size = reportOverhead + len(t.rendered)
	if size > room {
		return nil, 0, true
	}
	report = &api.Report{InstanceID: t.work.InstanceID, TryNumber: t.work.TryNumber, Started: t.started, Rendered: t.rendered}
	t.started, t.rendered = false, nil
	for len(t.news) > 0 {
		needs := len(jsontext.Must(t.news[0]))
		if size+needs > room && (!alone || len(report.News) > 0) {
			return report, size, true
		}
		report.News, t.news, size = append(report.News, t.news[0]), t.news[1:], size+needs
	}
	report.Log = t.log.take(max(room-size, 0)/4*3, t.tailLimit()) // it travels as base64
	for _, chunk := range report.Log {
		size += len(chunk.Data) / 3 * 4
	}
	if t.result == nil {
		t.listed = false
		if !t.log.empty() {
			t.flushSoon()
		}
		return report, size, false
	}
	if needs := resultSize(t.result); t.log.empty() && (size+needs <= room || alone && report.Log == nil && report.News == nil) {
		report.Result, t.listed, t.done = t.result, false, true
		return report, size + needs, false
	}
	return report, size, true
}

// tailLimit is how much of the log past its head the next report may hold.
func (t *try) tailLimit() int {
	switch {
	case t.result != nil:
		return api.LogTailBytes
	case t.log.overrun():
		return floodPiece
	}
	return livePiece
}

func resultSize(result *api.Result) int {
	if len(result.XComs) == 0 && result.Error == "" && result.Details == nil && result.Resume == nil &&
		result.Skip == nil && result.Read == nil {
		return 0
	}
	encoded, _ := jsontext.Marshal(result) // if it cannot be encoded, the call says so
	return len(encoded)
}
