package simulation

import (
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
)

const (
	checksAreLatest = "a dataset shows the latest result of each check, and the worst of a run's items"
	checksAreKept   = "the history has each result once"
	whyNamesChecks  = "why names the check that failed a task"
)

type checkSpec struct {
	Name string `json:"name"`
	Bash string `json:"bash"`
}

// checked is the model's record of the check on one dataset.
type checked struct {
	run    *run // the last to try it
	states map[*instance]api.CheckState
}

// checkNews is what a try that ends tells of its check, which is what fails it. It tells that twice, as after a lost reply.
func (t *try) checkNews() []api.News {
	state := map[api.Outcome]api.CheckState{api.Succeeded: api.CheckPassed, api.Errored: api.CheckFailed}[t.outcome]
	if state == "" || len(t.Task.Checks) == 0 {
		return nil
	}
	check := &api.Check{Name: t.Task.Checks[0].Name, State: state, Source: api.SourceTask, Message: fmt.Sprint(t.Ref())}
	if len(t.Task.Outlets) > 0 {
		check.URI = t.Task.Outlets[0]
	}
	return []api.News{{Check: check}, {Check: check}}
}

// checkResults follows the report of some tries that the server still waited for.
func (w *world) checkResults(tries []*try) {
	tries = filter(tries, func(t *try) bool { return t.checkNews() != nil && len(t.Task.Outlets) > 0 })
	for _, t := range tries {
		check, r := t.checkNews()[0].Check, t.instance.task.run
		if w.checked[check.URI].run != r {
			w.checked[check.URI] = checked{r, map[*instance]api.CheckState{}}
		}
		w.checked[check.URI].states[t.instance] = check.State
	}
	for _, t := range tries {
		check := t.checkNews()[0].Check
		var answer struct {
			Dataset struct{ Checks, CheckHistory []api.Check }
		}
		w.query(`query($uri: String!) { dataset(uri: $uri) { checks { name state } checkHistory(first: 1000) { message } } }`, vars{"uri": check.URI}, &answer)
		want := api.Check{Name: check.Name, State: api.CheckPassed}
		for _, state := range w.checked[check.URI].states {
			if state == api.CheckFailed {
				want.State = state
			}
		}
		its := func(c api.Check) bool { return c.Name == check.Name } // aliases bring in the checks of other tasks
		if got := filter(answer.Dataset.Checks, its); !slices.Equal(got, []api.Check{want}) {
			violate(checksAreLatest, "after %s, %s has %v, and not %v", t.instance.task, check.URI, got, want)
		}
		if kept := filter(answer.Dataset.CheckHistory, func(c api.Check) bool { return c.Message == check.Message }); len(kept) != 1 {
			violate(checksAreKept, "%s has %d results from %s", check.URI, len(kept), t.instance.task)
		}
	}
}

// failedItsCheck reports whether the latest try of one of a task's instances did.
func (t *task) failedItsCheck() bool {
	return t.Checks != nil && slices.ContainsFunc(t.instances, func(in *instance) bool { return in.failedCheck && in.try != nil })
}

// checkWhyNamesChecks looks at the tasks that have one instance, since a reason is then sure to be about that one.
func (w *world) checkWhyNamesChecks(reasons []reason) {
	for i, why := range reasons {
		if why.Kind != "TASK_FAILED" {
			continue
		}
		t := w.runs[why.RunID].task(why.TaskName)
		if len(t.instances) == 1 && t.failedItsCheck() && (why.Root || i+1 == len(reasons) || reasons[i+1].Kind != "CHECK_FAILED" || !reasons[i+1].Root) {
			violate(whyNamesChecks, "%s failed its check, and why says:%s", t, outline(reasons))
		}
	}
}
