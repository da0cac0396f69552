package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// ReportCheck tells the server how a check came out. A failure does not fail the try. It is safe for concurrent use.
func (t *Try) ReportCheck(c api.Check) {
	// Masking comes first, since a cut could leave half of a secret.
	c.Message = t.Secrets.String(c.Message)
	t.out.Tell(api.News{Check: new(c.Storable())})
}

// runChecks tries each of the task's checks once, and fails if one of severity error does.
func (t *Try) runChecks(ctx context.Context) error {
	task := t.Work.Task
	if len(task.Checks) == 0 {
		return nil
	}
	if err := t.collect(); err != nil {
		return err
	}
	var failures []string
	fatal := false
	for _, check := range task.Checks {
		passed, found, err := t.tryCheck(ctx, check)
		if ctx.Err() != nil && !passed {
			t.exited = false
			return context.Cause(ctx)
		}
		result := api.Check{Name: check.Name, State: api.CheckPassed, Message: found, Source: api.SourceTask}
		if err != nil {
			result.Message = strings.TrimPrefix(found+": "+err.Error(), ": ")
		}
		result.Message = t.Secrets.String(result.Message)
		switch chosen, _ := errors.AsType[*outcomeError](err); {
		case passed:
		case check.Warns:
			result.State = api.CheckWarned
		default:
			result.State, fatal = api.CheckFailed, fatal || chosen != nil && !chosen.skip
			failures = append(failures, result.Storable().Sentence())
		}
		t.Logf("%s", result.Storable().Sentence())
		about := task.CheckedBy(check)
		if len(about) == 0 {
			about = []string{""}
		}
		for _, result.URI = range about {
			t.ReportCheck(result)
		}
	}
	if len(failures) == 0 {
		return nil
	}
	failure := errors.New(strings.Join(failures, "; "))
	if fatal {
		return Fatal(failure)
	}
	return failure
}

// tryCheck pokes a check's condition once, as a sensor would, and returns what that saw. The XComs and the exit code of
// the try stay those of its action.
func (t *Try) tryCheck(ctx context.Context, check dag.Check) (passed bool, found string, err error) {
	probe := pickProbe(&check.Condition)
	if probe == nil {
		return false, "", Fatal(errors.New("this runner does not know the check's condition: upgrade it to the server's version"))
	}
	work, own, places, stored := t.Work, t.result, t.xcomAt, t.stored
	asSensor, task := *work, *work.Task
	task.Action, task.Branch, task.ShortCircuit = dag.Action{Sensor: &check.Condition}, false, false
	asSensor.Task = &task
	t.Render() // templates keep seeing the task itself
	t.Work, t.result.XComs, t.xcomAt, t.probing = &asSensor, nil, nil, probing{field: "checks." + check.Name}
	defer func() {
		own.Read = t.result.Read
		t.Work, t.result, t.xcomAt, t.stored, t.probing = work, own, places, stored, probing{}
	}()
	poke := func(ctx context.Context) (err error) {
		passed, err = probe(ctx, t)
		return err
	}
	if work.Task.Sensor != nil {
		err = t.timed(ctx, poke) // as each of its own pokes is
	} else {
		err = poke(ctx)
	}
	err = cmp.Or(err, t.collect())
	return passed && err == nil, t.probing.found, err
}

// probing is what a try knows of the condition that it is trying.
type probing struct {
	field string // where the condition stands in the document; empty for a sensor's
	found string // what the probe saw, in a few words
}

// probeField names the field that holds a probe's settings.
func (t *Try) probeField(key string) string { return cmp.Or(t.probing.field, "sensor") + "." + key }

// saw notes what a probe found, for the message of a check.
func (t *Try) saw(format string, args ...any) { t.probing.found = fmt.Sprintf(format, args...) }
