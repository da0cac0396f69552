package runner

import (
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

// resendPause is how long a report that the server could not store waits. The reports of other tries go on meanwhile.
const resendPause = 500 * time.Millisecond

// resendLater keeps a report that got no receipt. The try stays held, and its later news waits behind that report.
func (t *try) resendLater(report *api.Report) {
	r := t.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held[t.work.Ref()] != t { // it has been claimed again, so an earlier copy was stored
		return
	}
	if !t.warned {
		r.log.Warn().Str("dag", t.work.DagName).Str("task", t.work.Task.Name).Msg("the server could not store a report; sending it again")
	}
	t.unstored, t.resendDue, t.warned, t.done = report, false, true, false
	time.AfterFunc(resendPause, func() {
		r.mu.Lock()
		t.resendDue = true
		t.list()
		r.mu.Unlock()
		r.reportDue.ring()
	})
}

// takeUnstored is take for a try with a report to send again. That report fitted a batch before, so it fills one now.
func (t *try) takeUnstored(room int, alone bool) (report *api.Report, size int, more bool) {
	switch {
	case !t.resendDue:
		t.listed = false
		return nil, 0, false
	case !alone:
		return nil, 0, true
	}
	report, t.unstored = t.unstored, nil
	t.done = report.Result != nil
	t.listed = !t.done
	return report, room, t.listed
}

// awaitsResend reports whether any report has yet to be sent again.
func (r *Runner) awaitsResend() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.held {
		if t.unstored != nil {
			return true
		}
	}
	return false
}
