package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/openlineage"
)

const (
	runnerName  = "runner"
	runnerSlots = 100
)

// try is an attempt that the simulation has claimed. It has no process: a step says when and how it ends.
type try struct {
	*api.Work
	instance *instance
	outcome  api.Outcome // empty while it runs
	hasJob   bool        // an outside job that it started has completed
}

// wanted reports whether the server still waits for its result.
func (t *try) wanted() bool { return t.instance.try == t && t.instance.state == api.Running }

func (w *world) heartbeat() {
	beat := api.Heartbeat{Runner: runnerName, Boot: fmt.Sprint(w.boot), Executor: "local", Slots: runnerSlots}
	for _, t := range w.tries {
		beat.Tries = append(beat.Tries, t.Ref())
	}
	_, err := w.server.Heartbeat(asRoot, beat)
	must(err)
	w.observe()
}

// claim starts all that is ready.
func (w *world) claim() {
	w.beat()
	w.claims++
	claimed, err := w.server.ClaimTries(asRoot, api.Claim{Runner: runnerName, Boot: fmt.Sprint(w.boot), Key: fmt.Sprint(w.claims), Limit: runnerSlots})
	must(err)
	w.observe()
	for _, work := range claimed {
		in := w.runs[work.RunID].task(firstName(work.Task.Name)).instance(work.MapIndex)
		in.try, in.failedCheck = &try{Work: work, instance: in}, false
		w.tries = append(w.tries, in.try)
		w.checkConf(in.try)
		w.checkGivenUpdates(in.try)
	}
}

func (w *world) report(outcome api.Outcome, tries ...*try) {
	var reports []*api.Report
	for _, t := range tries {
		t.outcome = outcome
		reports = append(reports, &api.Report{InstanceID: t.InstanceID, TryNumber: t.TryNumber, News: t.checkNews(), Result: &api.Result{Outcome: outcome}})
	}
	w.tries = filter(w.tries, func(t *try) bool { return t.outcome == "" })
	wanted := filter(tries, (*try).wanted)
	for _, t := range wanted {
		t.instance.failedCheck = outcome == api.Errored
	}
	_, err := w.server.ReportTries(asRoot, reports)
	must(err)
	w.observe()
	w.checkResults(wanted)
	for _, t := range wanted {
		if t.wanted() {
			violate("a report is stored", "%s is still running after it was reported as %s", t.instance.task, outcome)
		}
	}
}

// finish ends a try. It may be one that was cleared or canceled, and that the runner has yet to stop.
func (w *world) finish(s step) {
	in := w.instanceOf(s)
	if at := slices.IndexFunc(w.tries, func(t *try) bool { return t.instance == in }); at >= 0 {
		w.report(map[string]api.Outcome{"": api.Succeeded, "failed": api.Errored, "skipped": api.Declined}[s.As], w.tries[at])
	}
}

// stopTries stops the tries that are no longer wanted, and reports whether there were any.
func (w *world) stopTries() bool {
	unwanted := filter(w.tries, func(t *try) bool { return !t.wanted() })
	if len(unwanted) > 0 {
		w.report(api.Stopped, unwanted...)
	}
	return len(unwanted) > 0
}

// work lets every try succeed and gives every approval, until there is none left to start. A task that has started an outside job does so again.
func (w *world) work() {
	const mostRounds = 200
	for range mostRounds {
		w.settle()
		if w.anyInstance(api.Scheduled) {
			w.claim()
		}
		asking := w.asking()
		if len(w.tries)+len(asking) == 0 {
			return
		}
		for _, t := range w.tries {
			if t.instance.task.startsJob {
				w.completeJob(t.instance)
			}
		}
		w.report(api.Succeeded, w.tries...)
		for _, in := range asking {
			w.answerInstance(in, true)
		}
	}
	violate("work comes to an end", "tasks are still starting after %d rounds", mostRounds)
}

func (w *world) reportJob(s step) { w.completeJob(w.instanceOf(s)) }

// completeJob has an outside job complete under the latest try of an instance, as Spark or dbt would tell it.
func (w *world) completeJob(in *instance) {
	if in == nil || in.try == nil || in.try.hasJob || in.task.Expand != nil {
		return
	}
	env := map[string]string{}
	for _, variable := range openlineage.Env(openlineage.DefaultNamespace)(in.try.Work) {
		name, value, _ := strings.Cut(variable, "=")
		env[strings.TrimPrefix(name, "OPENLINEAGE__PARENT_")] = value
	}
	w.jobs++
	parent := vars{"run": vars{"runId": env["RUN_ID"]}, "job": vars{"namespace": env["JOB_NAMESPACE"], "name": env["JOB_NAME"]}}
	event := vars{"eventType": "COMPLETE", "eventTime": w.now().Format(time.RFC3339Nano), "producer": "simulation",
		"run":     vars{"runId": fmt.Sprintf("00000000-0000-4000-8000-%012d", w.jobs), "facets": vars{"parent": parent}},
		"job":     vars{"namespace": "spark", "name": firstName(in.try.DagName)},
		"outputs": []vars{{"namespace": "s3://jobs", "name": firstName(in.try.DagName)}}}
	in.try.hasJob, in.task.startsJob = true, true
	if in.state == api.Success {
		// Where a person marked the success, the try itself has not succeeded, and the docs do not say which counts.
		in.task.outputs = append(in.task.outputs, output{optional: in.try.outcome != api.Succeeded || in.task.run.premature})
	}
	w.mutate("job", `mutation($event: JSON!) { reportLineage(events: [$event]) { __typename } }`, vars{"event": event})
	w.checkOutputsAreUpdated(in.task)
}

func (w *world) checkConf(t *try) {
	var conf struct{ Batch int }
	if t.Conf != nil {
		must(json.Unmarshal(t.Conf, &conf))
	}
	if want := t.instance.task.run.conf; want != 0 && conf.Batch != want {
		violate("a backfill's runs get its conf", "%s was given %q, and not batch %d", t.instance.task, t.Conf, want)
	}
}
