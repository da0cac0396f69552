package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/auditentry"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/storetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// rig is a writer with one subject, which counts what it is told.
type rig struct {
	*Writer
	t                *testing.T
	commits, forgets int
}

func newRig(t *testing.T, url string) *rig {
	w, err := New(t.Context(), storetest.Open(t, url), time.Now)
	pgtest.Check(t, err)
	r := &rig{Writer: w, t: t}
	NewSubject(w, r, Hooks{Committed: func() { r.commits++ }, Forget: func() { r.forgets++ }})
	r.forgets = 0
	w.Start()
	t.Cleanup(w.Close)
	return r
}

// note is a change that stores a word, and an event about it.
func note(word string) func(*Tx) error {
	return func(tx *Tx) error {
		tx.Changed("word", word)
		return tx.Audit("note", "", word)
	}
}

func then(first func(*Tx) error, outcome error) func(*Tx) error {
	return func(tx *Tx) error { return errors.Join(first(tx), outcome) }
}

// together has all the changes queued, in order, before the writer sees any. It returns their errors.
func (r *rig) together(changes ...func(*Tx) error) []error {
	var callers sync.WaitGroup
	held, release := make(chan struct{}), make(chan struct{})
	callers.Go(func() {
		_ = r.WriteAlone(r.t.Context(), func(*Tx) error { close(held); <-release; return nil })
	})
	<-held
	errs := make([]error, len(changes))
	for i, change := range changes {
		callers.Go(func() { errs[i] = r.Write(r.t.Context(), change) })
		r.awaitQueued(i + 1)
	}
	r.commits = -1
	close(release)
	callers.Wait()
	return errs
}

func (r *rig) awaitQueued(callers int) {
	for r.callersQueued() < callers {
		time.Sleep(50 * time.Microsecond)
	}
}

// expectStored checks the rows, and that the feed tells of the same words with no gap.
func (r *rig) expectStored(want string) {
	r.t.Helper()
	ctx := context.Background()
	rows := r.Store.Read.AuditEntry.Query().Order(ent.Asc(auditentry.FieldID)).Select(auditentry.FieldSubject).StringsX(ctx)
	events, _, err := r.Feed.Read(ctx, 0)
	pgtest.Check(r.t, err)
	var told []string
	for i, e := range events {
		told = append(told, e.Message)
		if e.ID != i+1 {
			r.t.Errorf("event %d has the number %d", i+1, e.ID)
		}
	}
	if strings.Join(rows, " ") != want || !slices.Equal(rows, told) {
		r.t.Errorf("stored %q and told of %q, want %q", rows, told, want)
	}
}

func TestChangesThatArriveTogether(t *testing.T) {
	t.Parallel()
	refusal := api.Errorf(api.BadInput, "no")
	badStatement := func(tx *Tx) error { return tx.DB.DagRun.UpdateOneID(7).SetName("x").Exec(tx.Ctx) }
	tests := []struct {
		name    string
		middle  func(*Tx) error
		stored  string
		failure string
		undone  bool
	}{
		{"share one commit", note("b"), "a b c", "", false},
		{"a refusal that changed nothing undoes nothing", func(*Tx) error { return refusal }, "a c", "no", false},
		{"a refusal after a change leaves nothing behind", then(note("b"), refusal), "a c", "no", true},
		{"so does one after a change to memory alone", func(tx *Tx) error { tx.Touch(); return refusal }, "a c", "no", true},
		{"a statement that fails does so alone", badStatement, "a c", "not found", true},
		{"a panic becomes an error", func(tx *Tx) error { _ = note("b")(tx); panic("boom") }, "a c", "panic: boom", true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			storetest.Each(t, func(t *testing.T, url string) {
				r := newRig(t, url)
				errs := r.together(note("a"), tt.middle, note("c"))
				r.expectStored(tt.stored)
				if errs[0] != nil || errs[2] != nil || (errs[1] != nil) != (tt.failure != "") || !strings.Contains(fmt.Sprint(errs[1]), tt.failure) {
					t.Errorf("errors %v, want only the second to say %q", errs, tt.failure)
				}
				if undone := r.forgets > 0; undone != tt.undone {
					t.Errorf("memory was dropped %d times, want that to be %v", r.forgets, tt.undone)
				}
			})
		})
	}
}

func TestABatchHasOneCommit(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	nothing := func(*Tx) error { return nil }
	r.together(nothing, nothing, nothing, nothing)
	if r.commits != 1 {
		t.Errorf("four callers took %d commits, want 1", r.commits)
	}
}

func TestOnCommitRunsOnceAndOnlyForWhatIsStored(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	var called []string
	calling := func(word string) func(*Tx) error {
		return func(tx *Tx) error { tx.OnCommit(func() { called = append(called, word) }); return nil }
	}
	r.together(calling("a"), then(calling("b"), errors.New("late")), calling("c"))
	if got := strings.Join(called, " "); got != "a c" {
		t.Errorf("called %q, want a c", got)
	}
}

func TestALongRequestLetsASmallOneIn(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	var small sync.WaitGroup
	errs := r.WriteEach(t.Context(), 3, func(tx *Tx, i int, _ []error) error {
		if i == 0 {
			small.Go(func() { pgtest.Check(t, r.Write(t.Context(), note("small"))) })
			r.awaitQueued(1)
			time.Sleep(longTransaction + time.Millisecond)
		}
		return note(fmt.Sprint(i))(tx)
	})
	small.Wait()
	pgtest.Check(t, errors.Join(errs...))
	r.expectStored("0 small 1 2")
}

func TestWriteEachTellsOfEarlierFailures(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	errs := r.WriteEach(t.Context(), 3, func(tx *Tx, i int, earlier []error) error {
		if i == 1 {
			return then(note("lost"), errors.New("bad"))(tx)
		}
		return note(fmt.Sprint(earlier))(tx)
	})
	r.expectStored("[] [<nil> bad]")
	if errs[0] != nil || errs[1] == nil || errs[2] != nil {
		t.Errorf("errors %v, want only the second", errs)
	}
}

func TestACallerThatLeavesDoesNotBreakTheBatch(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, url string) {
		r := newRig(t, url)
		ctx, leave := context.WithCancel(t.Context())
		err := r.Write(ctx, func(tx *Tx) error {
			leave()
			if _, err := tx.DB.AuditEntry.Query().Count(tx.Ctx); err != nil {
				return err
			}
			return note("a")(tx)
		})
		pgtest.Check(t, errors.Join(err, r.Write(t.Context(), note("b"))))
		r.expectStored("a b")
	})
}

func TestAClosedWriterRefuses(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.Close()
	if err := r.Write(t.Context(), note("a")); api.CodeOf(err) != api.Unavailable {
		t.Errorf("got %v, want UNAVAILABLE", err)
	}
	r.expectStored("")
}

func TestAnotherServersWriteDropsTheMemory(t *testing.T) {
	t.Parallel()
	url := storetest.PostgresURL(t)
	here, there := newRig(t, url), newRig(t, url)
	pgtest.Check(t, errors.Join(here.Write(t.Context(), note("a")), here.Write(t.Context(), note("b"))))
	if here.forgets != 0 {
		t.Fatal("its own writes made it forget")
	}
	pgtest.Check(t, errors.Join(there.Write(t.Context(), note("c")), here.Write(t.Context(), note("d"))))
	here.expectStored("a b c d")
	if here.forgets == 0 {
		t.Error("it still trusts its memory")
	}
}

func TestADatabaseThatGoesAwayAndComesBack(t *testing.T) {
	t.Parallel()
	server, err := pgtest.New()
	pgtest.Check(t, err)
	t.Cleanup(server.Remove)
	r := newRig(t, server.Database(t))
	pgtest.Check(t, r.Write(t.Context(), note("a")))

	midway := r.Write(t.Context(), func(tx *Tx) error { return errors.Join(note("lost")(tx), server.Crash()) })
	meanwhile := r.Write(t.Context(), note("refused"))
	if api.CodeOf(midway) != api.Unavailable || api.CodeOf(meanwhile) != api.Unavailable {
		t.Errorf("got %v and %v, want UNAVAILABLE twice", midway, meanwhile)
	}

	pgtest.Check(t, server.Start())
	pgtest.Check(t, r.Write(t.Context(), note("b")))
	r.expectStored("a b")
}

func TestACommitWhoseReplyIsLostIsNotRedone(t *testing.T) {
	t.Parallel()
	url := storetest.PostgresURL(t)
	link := pgtest.NewLink(t, url)
	r := newRig(t, link.URL)
	pgtest.Check(t, r.Write(t.Context(), note("a")))
	link.CutAfter("once")
	if err := r.Write(t.Context(), note("once")); api.CodeOf(err) != api.Unavailable {
		t.Errorf("got %v, want UNAVAILABLE", err)
	}
	pgtest.Check(t, r.Write(t.Context(), note("b")))
	r.expectStored("a once b")
}
