package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/deadline"
)

// maxJudged bounds the deadlines that Risks judges of those that have been raised, and of those that have not.
const maxJudged = 1000

// Risks lists, earliest first, the deadlines ahead that are expected to be missed, and the datasets that are not fresh.
func (e *Explainer) Risks(limit int) ([]*Risk, error) {
	var risks []*Risk
	// Those that have been raised come first, since the others may be too many to look at.
	for _, where := range []func(*sql.Selector){deadline.ExpectedAtNotNil(), deadline.ExpectedAtIsNil()} {
		open, err := e.DB.Deadline.Query().Where(where, deadline.AtGTE(e.Now)).Order(deadline.ByAt()).Limit(maxJudged).All(e.ctx)
		e.check(err)
		endangered, _, _ := e.Endangered(open)
		for _, due := range open {
			if risk := endangered[due.ID]; risk != nil {
				risks = append(risks, risk)
			}
		}
	}
	for _, p := range e.promises(e.DB.Dependency.Query()) {
		if !p.Fresh {
			risks = append(risks, p.risk())
		}
	}
	sortRisks(risks)
	return risks[:min(len(risks), limit)], e.failure()
}

func sortRisks(risks []*Risk) {
	slices.SortStableFunc(risks, func(a, b *Risk) int { return cmp.Or(a.Deadline.Compare(b.Deadline), cmp.Compare(a.DagName, b.DagName)) })
}

// Endangered returns, by their IDs, those of some deadlines that are expected to be missed.
// Only the first so many were judged in full, if it came to the limit of what it may look at.
func (e *Explainer) Endangered(deadlines []*ent.Deadline) (risks map[int]*Risk, judged int, _ error) {
	for _, due := range deadlines {
		e.expect(due.RunID)
	}
	risks = map[int]*Risk{}
	for _, due := range deadlines {
		if r := e.visibleRun(due.RunID); r != nil {
			if end := e.estimate(r.task(due.TaskName)); end.hopeless() || end.at.After(due.At) {
				risks[due.ID] = e.risk(r, due.TaskName, due.At)
			}
		}
		if e.exhausted() {
			break
		}
		judged++
	}
	return risks, judged, e.failure()
}

func (e *Explainer) risk(r *run, task string, due time.Time) *Risk {
	what := fmt.Sprintf("run %s of %s", r.Name, r.Graph.Name)
	if task != "" {
		what = "task " + task + " in " + what
	}
	end := e.estimate(r.task(task))
	outlook := "is expected at " + stamp(end.at, r.Graph)
	if end.hopeless() {
		outlook = "cannot succeed until a person acts"
	} else if end.unsure {
		outlook = "cannot succeed before " + stamp(end.at, r.Graph)
	}
	missed, tense := due.Before(e.Now), "is"
	if missed {
		tense = "was"
	}
	return &Risk{Place: r.place(task), DagName: r.Graph.Name, Deadline: due, ExpectedEnd: end.shown(), Missed: missed,
		Message: fmt.Sprintf("%s %s due by %s, and %s", what, tense, stamp(due, r.Graph), outlook)}
}
