package dispatch

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

const (
	// reportPatience is how long a try's reports may fail for an unknown reason before the try does.
	reportPatience = 10 * time.Second
	// forgetFailure is the quiet after which a failure starts a new count. Runners repeat a report far sooner.
	forgetFailure = 5 * time.Second
)

// reportFailures remembers since when the reports of each try have been failing. A report that is stored never touches it.
type reportFailures struct {
	mu    sync.Mutex
	tries map[api.TryRef]failing
}

type failing struct{ first, last time.Time }

// note records a failure, and returns for how long the try's reports have been failing.
func (f *reportFailures) note(try api.TryRef, now time.Time) time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.tries, func(_ api.TryRef, old failing) bool { return now.Sub(old.last) > forgetFailure })
	first := now
	if known, ok := f.tries[try]; ok {
		first = known.first
	}
	if f.tries == nil {
		f.tries = map[api.TryRef]failing{}
	}
	f.tries[try] = failing{first: first, last: now}
	return now.Sub(first)
}

// unstorable reports whether sending a report again is of no use. An outage is waited out however long it lasts.
func (s *Service) unstorable(r *api.Report, failure error) bool {
	if code := api.CodeOf(failure); code != "" {
		return code != api.Unavailable
	}
	return s.reportFailures.note(api.TryRef{InstanceID: r.InstanceID, TryNumber: r.TryNumber}, s.Now()) >= reportPatience
}

// failUnstored fails a try with the reason why its report cannot be stored, and returns the refusal for its runner.
func (s *Service) failUnstored(ctx context.Context, r *api.Report, failure error) (refused string, _ error) {
	reason, _, _ := strings.Cut(failure.Error(), "\n") // a panic is followed by its stack
	cause := "the server could not store its report: " + reason
	// The log goes apart, since it may be the very thing that cannot be stored.
	errs := s.WriteEach(ctx, 2, func(tx *Tx, step int, _ []error) error {
		if step == 0 {
			_, err := tx.report(&api.Report{InstanceID: r.InstanceID, TryNumber: r.TryNumber, Log: r.Log})
			return err
		}
		_, err := tx.report(&api.Report{InstanceID: r.InstanceID, TryNumber: r.TryNumber, Result: &api.Result{Outcome: api.Errored, Error: cause}})
		return err
	})
	return cause, errs[1]
}
