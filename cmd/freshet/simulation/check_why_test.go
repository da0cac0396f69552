package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

const (
	whyHasRoot  = "what waits has a root in why, or waits for time or running work"
	whyIsTrue   = "the reasons of why are true"
	rootsUnlock = "acting on the roots of why lets a run go on"
)

type reason struct {
	Kind, Message                 string
	Root                          bool
	Depth                         int
	DagName, TaskName, DatasetURI string
	RunID                         int `json:"runId,string"`
	LogicalDate, Until            time.Time
}

// passing lists the kinds of reason that go away by themselves.
var passing = []string{"NOT_DUE", "READY", "RUNNING", "DELAY"}

func outline(reasons []reason) string {
	var text strings.Builder
	for _, r := range reasons {
		fmt.Fprintf(&text, "\n%s%s (root: %t) %s", strings.Repeat("  ", r.Depth+1), r.Kind, r.Root, r.Message)
	}
	return text.String()
}

// checkWhy asks, while the scheduler rests, why a run has not ended.
func (w *world) checkWhy(r *run) []reason {
	var answer struct{ Why []reason }
	w.query(`query($id: ID!) { why(id: $id) { kind message root depth dagName taskName datasetUri runId logicalDate until } }`, vars{"id": r.id}, &answer)
	reasons := answer.Why
	if !slices.ContainsFunc(reasons, func(why reason) bool { return why.Root || slices.Contains(passing, why.Kind) }) {
		violate(whyHasRoot, "%s is %s because:%s", r, r.state, outline(reasons))
	}
	for _, why := range reasons {
		if !w.isTrue(why) {
			violate(whyIsTrue, "%q is not so at %s. %s is %s because:%s", why.Message, stamp(w.now()), r, r.state, outline(reasons))
		}
	}
	w.checkWhyNamesChecks(reasons)
	return reasons
}

func (w *world) isTrue(why reason) bool {
	r := w.runs[why.RunID]
	switch why.Kind {
	case "PAUSED":
		return w.dag(why.DagName).paused
	case "TASK_FAILED":
		t := r.task(why.TaskName)
		return t.count(api.Failed) > 0 && (!why.Root || !w.isBlocked(r, t.Needs, t.blockers))
	case "CHECK_FAILED":
		return r.task(why.TaskName).failedItsCheck()
	case "RUN_FAILED":
		return r.state == api.RunFailed && (!why.Root || !w.isBlocked(r, r.dag.Needs, r.blockers))
	case "APPROVAL":
		return why.Root && slices.Contains(w.asking(), r.task(why.TaskName).instances[0])
	case "NOT_DUE", "DELAY":
		return why.Until.IsZero() || why.Until.After(w.now().Add(-time.Second))
	case "NO_LEADER", "NO_RUNNER", "UNKNOWN_DAG", "INACTIVE", "POOL_FULL", "POOL_MISSING", "HIDDEN":
		return false
	}
	return true
}

// isBlocked reports whether a wait timed out on something that has failed and is still needed, which is then the root.
// Another run of its interval, or an edit of its schedule, may have made it needless since.
func (w *world) isBlocked(r *run, needs []need, blockers []source) bool {
	return slices.ContainsFunc(blockers, func(s source) bool { return s.hasFailed() && slices.Contains(w.blockers(r, needs), s) })
}

func (s source) hasFailed() bool {
	if s.task != "" {
		return s.run.task(s.task).count(api.Failed) > 0
	}
	return s.run.state == api.RunFailed
}
