package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/api"
)

const logsHelp = "print each try's log when it ends"

// watcher shows a run's progress until it ends.
type watcher struct {
	logs  bool
	alone bool // nobody else uses the store: nothing will unblock the run, and its callbacks end with this process

	*cli.Session
	screen  *ui.Screen
	run     *client.Run
	started map[string]time.Time // by task instance
	streams map[string]*stream   // by task instance, for the tries under way whose logs are printed as they grow
	reasons string               // why it was last found to wait
	quiet   int                  // ticks since its last event
}

// follow hands over events as they come, and nil every second, until step is done or fails.
func follow(s *cli.Session, filter client.EventFilter, step func([]client.Event) (done bool, _ error)) error {
	ctx, cancel := context.WithCancel(s.Ctx)
	var reader sync.WaitGroup
	defer reader.Wait()
	defer cancel()
	defer s.Progress().Status("")
	batches, failed := make(chan []client.Event), make(chan error, 1)
	reader.Go(func() {
		for batch, err := range s.API.EventBatches(ctx, filter) {
			if err != nil {
				failed <- err
				return
			}
			select {
			case batches <- batch:
			case <-ctx.Done():
			}
		}
	})
	ticks := time.NewTicker(time.Second)
	defer ticks.Stop()
	for {
		var batch []client.Event
		select {
		case err := <-failed:
			return err
		case batch = <-batches:
		case <-ticks.C:
		}
		// While the server is away, the subscription waits for it.
		if done, err := step(batch); client.Code(err) != client.CodeUnavailable && (done || err != nil) {
			return err
		}
	}
}

// watch follows a run from a cursor that is no later than what is known of it, and returns an error unless it succeeds.
func (w *watcher) watch(s *cli.Session, run *client.Run, cursor string) error {
	w.Session, w.screen, w.run, w.started = s, s.Progress(), run, map[string]time.Time{}
	w.streams = map[string]*stream{}
	if !cli.Ended(run.State) {
		kinds := []client.EventKind{client.EventKindTaskState, client.EventKindRunState, client.EventKindRunChange, client.EventKindDagChange, client.EventKindApproval}
		if err := follow(s, client.EventFilter{Dags: []string{run.Dag.Name}, Kinds: kinds, After: cursor}, w.step); err != nil {
			if s.Ctx.Err() != nil && !w.alone {
				s.Stderr.Sayf("\nThe run goes on. To stop it: freshet cancel %s", cli.RunLabel(run))
			}
			return err
		}
	}
	return w.conclude()
}

func (w *watcher) step(events []client.Event) (done bool, _ error) {
	for _, event := range events {
		state := cli.OrZero(event.State)
		switch ours := cli.OrZero(event.RunId) == w.run.Id; {
		case state == api.Deleted && (ours || event.Kind == client.EventKindDagChange):
			return true, cli.NotFoundf("%s was deleted", cli.RunLabel(w.run))
		case ours && event.Kind == client.EventKindTaskState:
			w.quiet = 0
			w.showTask(event)
		case ours && state == api.Requested:
			if err := w.showApproval(event); err != nil {
				return true, err
			}
		case ours && event.Kind == client.EventKindRunState:
			done = cli.Ended(client.RunState(state))
		}
	}
	if done {
		err := w.refresh()
		return cli.Ended(w.run.State), err
	} else if events != nil {
		return false, nil
	}
	w.showNewLines()
	// Asking why costs more than counting, so a long wait is looked into less often.
	w.quiet++
	if w.quiet == 2 || w.quiet == 3 || w.quiet%15 == 0 {
		if err := w.explain(); err != nil {
			return true, err
		}
	}
	err := w.refresh()
	return cli.Ended(w.run.State) && w.quiet > 1, err // its last events may be on their way
}

// refresh reads the run again, and sums it up on the status line.
func (w *watcher) refresh() error {
	answer, err := client.GetRun(w.Ctx, w.API, w.run.Id)
	found, err := cli.Only("run", answer.Runs.Edges, err)
	if err != nil {
		return err
	}
	w.run = &found.Run
	var counts []string
	for _, count := range found.TaskCounts {
		counts = append(counts, fmt.Sprint(count.Count, " ", strings.Replace(ui.State(count.State).String(), "none", "to come", 1)))
	}
	w.screen.Status(fmt.Sprintf("%s %s: %s", ui.State(found.State), ui.Took(found.StartedAt, nil), strings.Join(counts, ", ")))
	return nil
}

func (w *watcher) showTask(event client.Event) {
	id, state, try := cli.OrZero(event.TaskInstanceId), api.TaskState(cli.OrZero(event.State)), cli.OrZero(event.TryNumber)
	began, ran := w.started[id]
	details := []string{cli.TextIf(try > 1, fmt.Sprint("try ", try)), cli.TextIf(ran, ui.Took(&began, &event.At)), cli.TextIf(state != api.Success, cli.OrZero(event.Message))}
	delete(w.started, id)
	switch state {
	case api.Scheduled, api.Queued, api.None:
		return
	case api.Running:
		w.started[id] = event.At
		w.beginStream(id, taskOf(event), try)
	}
	streamed := state != api.Running && w.endStream(id)
	detail := strings.Join(slices.DeleteFunc(details, func(text string) bool { return text == "" }), ", ")
	name := taskOf(event)
	w.screen.Sayf("%s  %s%s  %s%s", ui.Faint(event.At.Local().Format(time.TimeOnly)), ui.State(state),
		strings.Repeat(" ", max(len("upstream_failed")-len(state), 0)), name, ui.Faint(cli.TextIf(detail != "", "  "+detail)))
	if ran && w.logs && !streamed && state != api.UpForReschedule {
		w.showLog(id, try, 0)
	}
}

// showApproval tells of a task that asks a person. In a scratch store no one else can answer, so it is approved with its defaults.
func (w *watcher) showApproval(event client.Event) error {
	w.screen.Indent("  ? ", cli.OrZero(event.Message))
	if !w.alone {
		return nil
	}
	w.screen.Sayf("%s %s waits for an approval; here it is approved at once, with its params' defaults", ui.Doubtful("note:"), taskOf(event))
	_, err := client.AnswerApproval(w.Ctx, w.API, cli.OrZero(event.TaskInstanceId), true, nil, nil, event.TryNumber)
	return err
}

// showLog prints the last lines of a try's log. 0 stands for the latest try, and for all lines.
func (w *watcher) showLog(id string, try, lines int) {
	logs, err := readLogs(w.Session, []*client.TaskInstance{{Id: id}}, try)
	log := logs[id].text
	if err != nil {
		log = "cannot read the log: " + err.Error()
	}
	w.screen.Indent("  │ ", tail(log, lines))
}

// explain says why the run waits, if nothing in it is under way.
func (w *watcher) explain() error {
	answer, _ := client.Why(w.Ctx, w.API, w.run.Id) // the wait goes on without its reasons
	busy := func(r client.Reason) bool {
		return cli.OrZero(r.RunId) == w.run.Id && (r.Kind == client.ReasonKindRunning || r.Kind == client.ReasonKindReady || r.Kind == client.ReasonKindDelay)
	}
	if len(answer.Why) == 0 || slices.ContainsFunc(answer.Why, busy) {
		return nil
	}
	var reasons string
	for _, reason := range answer.Why {
		reasons += reason.Message
	}
	if reasons != w.reasons {
		w.reasons = reasons
		showReasons(w.screen, "It is waiting:", answer.Why)
	} else if w.alone && slices.ContainsFunc(answer.Why, needsPerson) {
		return errors.New("the run cannot go on by itself")
	}
	return nil
}

// needsPerson leaves out a task's failure, after which the run ends by itself.
func needsPerson(r client.Reason) bool {
	return r.Root && r.Kind != client.ReasonKindTaskFailed && r.Kind != client.ReasonKindCheckFailed
}

func (w *watcher) conclude() error {
	if w.alone {
		if err := w.awaitCallbacks(); err != nil {
			return err
		}
	}
	run := w.run
	if run.State == client.RunStateSuccess {
		return w.Done(run, "%s succeeded%s.", cli.RunLabel(run), cli.TextIf(run.StartedAt != nil, " in "+ui.Took(run.StartedAt, run.EndedAt)))
	}
	if !w.logs {
		failed, err := client.ListTaskInstances(w.Ctx, w.API, run.Id, nil, nil, []client.TaskState{client.TaskStateFailed}, 3, nil)
		if err != nil {
			return err
		}
		for _, in := range cli.Nodes(failed.TaskInstances.Edges) {
			w.screen.Sayf("\n%s %s", ui.Bad(cli.InstanceLabel(in.TaskName, in.MapIndex)+" failed:"), in.Error)
			w.showLog(in.Id, 0, 20)
		}
	}
	return errors.Join(w.Show(run, func() {}), fmt.Errorf("%s failed%s", cli.RunLabel(run), cli.TextIf(run.Error != "", ": "+run.Error)))
}

func (w *watcher) awaitCallbacks() error {
	callbacks, err := listCallbacks(w.Session, w.run)
	pending := func(c callback) bool { return !api.TaskState(c.State).Ended() }
	if err == nil && slices.ContainsFunc(callbacks, pending) {
		err = follow(w.Session, client.EventFilter{Kinds: []client.EventKind{client.EventKindCallbackState}}, func([]client.Event) (bool, error) {
			callbacks, err = listCallbacks(w.Session, w.run)
			return !slices.ContainsFunc(callbacks, pending), err
		})
	}
	showCallbacks(w.screen, callbacks, w.logs)
	return err
}
