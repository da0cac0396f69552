package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

// maxPasses is the most refreshes that one refresh --wait makes.
const maxPasses = 10

// awaitRefresh waits for a refresh, and makes another whenever that has cleared the way for steps which it could not plan.
func awaitRefresh(s *cli.Session, cursor string, started client.Refresh, ask func(dryRun bool) (client.Refresh, error)) error {
	for count := 1; ; count++ {
		pass := newRefreshPass(started)
		left, err := pass.watch(s, cursor, func() (client.Refresh, error) { return ask(true) })
		switch {
		case err != nil:
			return err
		case len(left.Steps)+len(left.Unmade) == 0:
			s.Progress().Sayf("All of it is present.")
			return nil
		case !pass.leadsOn(left):
			return unmadeError(left)
		case count == maxPasses:
			return fmt.Errorf("there is more to make after %d passes: refresh again", maxPasses)
		}
		if started, err = ask(false); err != nil {
			return err
		}
		if !s.JSON { // which is one document, of the first pass
			s.Out.Sayf("That has cleared the way for another pass.")
			showRefresh(s, started, false)
		}
	}
}

// refreshPass is one refresh that has been started.
type refreshPass struct {
	client.Refresh
	dates map[string]map[int64]bool // of its steps, by DAG
}

func newRefreshPass(started client.Refresh) refreshPass {
	pass := refreshPass{started, map[string]map[int64]bool{}}
	for _, step := range started.Steps {
		if pass.dates[step.DagName] == nil {
			pass.dates[step.DagName] = map[int64]bool{}
		}
		pass.dates[step.DagName][step.LogicalDate.UnixMicro()] = true
	}
	return pass
}

// owns reports whether a step of a later plan is this pass's business, and not one that its obstacles kept it from planning.
// A failure may be that of a run which it relied on, and is then not to be tried again unasked.
func (p refreshPass) owns(step client.RefreshStep) bool {
	dates := p.dates[step.DagName]
	return len(p.Unmade) == 0 || dates[step.LogicalDate.UnixMicro()] || step.Cause == client.IntervalStateFailed && (p.UnderWay > 0 || dates != nil)
}

// leadsOn reports whether a later plan has steps that only another pass would start.
func (p refreshPass) leadsOn(left client.Refresh) bool {
	return slices.ContainsFunc(left.Steps, func(step client.RefreshStep) bool { return !p.owns(step) && step.Action != client.RefreshActionFollow })
}

// watch plans the refresh again as runs end, until nothing of the pass can go on, and returns that plan. It fails if a step has gone wrong.
func (p refreshPass) watch(s *cli.Session, cursor string, plan func() (client.Refresh, error)) (left client.Refresh, _ error) {
	var next, idleSince time.Time
	const patience = 10 * time.Second
	changed, wrong := true, -1
	kinds := []client.EventKind{client.EventKindRunState, client.EventKindDatasetUpdate, client.EventKindBackfillState, client.EventKindDagChange}
	err := follow(s, client.EventFilter{Kinds: kinds, After: cursor}, func(events []client.Event) (_ bool, err error) {
		changed = changed || len(events) > 0
		began := time.Now()
		if !changed || began.Before(next) {
			return false, nil
		}
		if left, err = plan(); err != nil {
			return false, err
		}
		// A run may come up against an obstacle with none of these events.
		changed, next = len(left.Unmade) > 0, time.Now().Add(4*time.Since(began)) // so that watching takes little of the server's time
		s.Progress().Status(ui.Count(left.UnderWay+len(left.Steps), "run") + " to go")
		wrong = slices.IndexFunc(left.Steps, func(step client.RefreshStep) bool { return step.Action == client.RefreshActionRedo && p.owns(step) })
		switch {
		case wrong >= 0:
			return true, nil
		case left.UnderWay > 0:
			idleSince = time.Time{}
			return false, nil
		case len(left.Steps) == 0 || p.leadsOn(left) && !slices.ContainsFunc(left.Steps, p.owns):
			return true, nil
		case idleSince.IsZero():
			idleSince = began
		}
		// A run that updates are about to start is still listed as one to make, so the scheduler is given some time.
		changed = true
		if began.Sub(idleSince) <= patience {
			return false, nil
		}
		if len(left.Unmade) == 0 && !p.leadsOn(left) {
			wrong = 0
		}
		return true, nil
	})
	if err != nil && s.Ctx.Err() != nil {
		s.Stderr.Sayf("\nThe refresh goes on.")
	}
	if err != nil || wrong < 0 {
		return left, err
	}
	step := left.Steps[wrong]
	became := map[client.IntervalState]string{client.IntervalStateFailed: "has failed", client.IntervalStateStale: "has become stale",
		client.IntervalStateMissing: "has not come"}[step.Cause]
	return left, fmt.Errorf("the run of %s for %s UTC %s, and the others go on: see freshet why %s, and then refresh again",
		step.DagName, ui.Span(step.Start, step.End, time.UTC), became, step.DagName+" "+step.LogicalDate.UTC().Format(time.RFC3339))
}
