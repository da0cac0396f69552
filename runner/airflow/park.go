package airflow

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"syscall"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/warm"
)

// A deferred task's trigger runs in a process that stays with the runner while the try is rescheduled, and so holds no slot.
// Each time that the try comes back it visits the process: it takes its log, answers what it has asked meanwhile, and looks
// for its event. A runner that has no such process starts one, which Airflow asks every trigger to bear.

const (
	maxParked      = 1000 // a further deferred task keeps its slot
	maxParkedLog   = 1 << 20
	abandonedAfter = 5 * time.Minute // with no visit: the try has been cleared, or has gone to another runner

	// A visit ends once the process has asked nothing for a while.
	quietAtStart, quietAfterCall, quietOtherwise = 500 * time.Millisecond, 200 * time.Millisecond, 5 * time.Millisecond
	longestVisit                                 = 3 * time.Second
	// The next comes after a tenth of the time waited so far, within these bounds.
	soonestVisit, latestVisit = time.Second, 30 * time.Second
)

// parkedSince reads when the deferral that is in a try's Resume began. It reports false unless that is to be parked.
func parkedSince(resume json.RawMessage) (time.Time, bool) {
	var state struct{ Parked time.Time }
	err := json.Unmarshal(resume, &state)
	return state.Parked, err == nil && !state.Parked.IsZero()
}

type deferralKey struct {
	try   api.TryRef
	since int64
}

// parking holds the processes of the triggers.
type parking struct {
	mu       sync.Mutex
	triggers map[deferralKey]*trigger
	running  sync.WaitGroup
}

type call struct {
	request *request
	answer  chan<- func() (any, error)
}

type trigger struct {
	stop    context.CancelFunc
	expiry  *time.Timer
	calls   chan call
	loaded  bool
	secrets []string // that earlier visits have learnt
	unread  error    // as in session, of all visits

	done   chan struct{} // closed once the next three are set
	ending *ending
	status syscall.WaitStatus
	err    error

	mu  sync.Mutex
	log []byte // not yet masked
}

func (p *trigger) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.log) < maxParkedLog {
		p.log = append(p.log, data...)
	}
	return len(data), nil
}

// takeLog returns whole lines, so that no secret is cut in two, until the process has gone.
func (p *trigger) takeLog(ended bool) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	end := bytes.LastIndexByte(p.log, '\n') + 1
	if ended {
		end = len(p.log)
	}
	taken := p.log[:end:end]
	p.log = p.log[end:]
	return taken
}

// awaitEvent returns the event of the trigger that is in w.Resume, or else an error that may be action.Reschedule.
func (a *Action) awaitEvent(ctx context.Context, t *action.Try, w work, since time.Time) (json.RawMessage, error) {
	key := deferralKey{t.Work.Ref(), since.UnixNano()}
	p, crowded := a.triggerFor(key, t, w)
	ended := p.visit(ctx, t)
	for crowded && !ended && ctx.Err() == nil {
		ended = p.visit(ctx, t)
	}
	if !ended && ctx.Err() == nil {
		p.expiry.Reset(abandonedAfter)
		return nil, action.Reschedule(time.Now().Add(min(max(time.Since(since)/10, soonestVisit), latestVisit)), w.Resume)
	}
	a.parked.remove(key, p)
	if !ended {
		return nil, context.Cause(ctx)
	}
	if err := (&session{try: t, ending: p.ending}).outcome(p.status, p.err); err != nil {
		return nil, err
	}
	if p.ending.Outcome != api.Succeeded {
		return nil, errors.New(p.ending.Error)
	}
	return p.ending.Answer, p.unread
}

// triggerFor returns the process of a deferral, starting one if need be, and whether there are too many to leave it parked.
func (a *Action) triggerFor(key deferralKey, t *action.Try, w work) (_ *trigger, crowded bool) {
	lot := &a.parked
	lot.mu.Lock()
	defer lot.mu.Unlock()
	if p := lot.triggers[key]; p != nil && p.expiry.Stop() {
		return p, false
	}
	life, stop := context.WithCancel(context.Background())
	p := &trigger{stop: stop, calls: make(chan call), done: make(chan struct{})}
	p.expiry = time.AfterFunc(abandonedAfter, func() { lot.remove(key, p) })
	p.expiry.Stop()
	if lot.triggers == nil {
		lot.triggers = map[deferralKey]*trigger{}
	}
	lot.triggers[key] = p
	w.AwaitsEvent, w.Event = true, nil
	environ := t.Host.Environ
	lot.running.Go(func() {
		defer close(p.done)
		// It is killed, since a trigger that is cancelled may cancel the outside job, for which another runner is waiting by now.
		kill := func(context.Context) warm.Stop { return warm.Stop{Signal: syscall.SIGKILL, WholeTree: true} }
		p.status, p.err = a.converse(life, environ, &w, p, func(r *request) (any, error) { return p.relay(life, r) }, kill)
	})
	return p, len(lot.triggers) > maxParked
}

// relay holds a request until a visit answers it.
func (p *trigger) relay(life context.Context, r *request) (any, error) {
	if r.End != nil {
		p.ending = r.End
		return nil, nil
	}
	answer := make(chan func() (any, error), 1)
	select {
	case p.calls <- call{r, answer}:
		return (<-answer)()
	case <-life.Done():
		return nil, life.Err()
	}
}

// visit reports whether the process has ended.
func (p *trigger) visit(ctx context.Context, t *action.Try) (ended bool) {
	for _, secret := range p.secrets {
		t.Secrets.Add(secret)
	}
	defer func() {
		p.secrets = t.Secrets.All()
		_, _ = t.Log.Write(p.takeLog(ended))
	}()
	s := &session{try: t, unread: p.unread}
	quiet, limit := quietOtherwise, time.Now().Add(longestVisit)
	for {
		var leave <-chan time.Time
		if p.loaded {
			leave = time.After(min(quiet, time.Until(limit)))
		}
		select {
		case c := <-p.calls:
			value, err := s.answer(c.request)
			p.unread = s.unread
			c.answer <- func() (any, error) { return value, err }
			quiet = quietAfterCall
			if c.request.Loaded != nil {
				p.loaded, quiet, limit = true, quietAtStart, time.Now().Add(longestVisit)
			}
		case <-p.done:
			return true
		case <-leave:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

func (lot *parking) remove(key deferralKey, p *trigger) {
	lot.mu.Lock()
	defer lot.mu.Unlock()
	p.stop()
	if lot.triggers[key] == p {
		delete(lot.triggers, key)
	}
}

func (lot *parking) close() {
	lot.mu.Lock()
	for _, p := range lot.triggers {
		p.stop()
	}
	lot.triggers = nil
	lot.mu.Unlock()
	lot.running.Wait()
}
