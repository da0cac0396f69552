package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/deadline"
)

const (
	// maxUnraised bounds the deadlines that Risks judges of those that the leader has not found to be at risk.
	maxUnraised = 1000
	riskPage    = 200
)

// Risks lists, earliest first, those of some deadlines that are ahead and expected to be missed, and the datasets that are not fresh.
// It passes over none that has been raised: where it can look no further, the leader's finding stands.
// among must be of e.DB, or one that is raised meanwhile would be in neither pass.
func (e *Explainer) Risks(among *ent.DeadlineQuery, limit int) ([]*Risk, error) {
	among.Where(deadline.AtGTE(e.Now)).Order(deadline.ByAt(), deadline.ByID()).Limit(riskPage)
	risks := slices.Concat(
		e.earliestRisks(among.Clone().Where(deadline.ExpectedAtNotNil()), limit, math.MaxInt),
		e.earliestRisks(among.Clone().Where(deadline.ExpectedAtIsNil()), limit, maxUnraised))
	for _, p := range e.promises(e.DB.Dependency.Query()) {
		if !p.Fresh {
			risks = append(risks, p.risk())
		}
	}
	sortRisks(risks)
	return risks[:min(len(risks), limit)], e.failure()
}

// earliestRisks goes through pages of deadlines until it has found enough risks, or has read the most that it may.
func (e *Explainer) earliestRisks(pages *ent.DeadlineQuery, enough, most int) (risks []*Risk) {
	for read, page := 0, pages.Clone(); len(risks) < enough && read < most && e.failure() == nil; read += riskPage {
		open, err := page.All(e.ctx)
		e.check(err)
		endangered, judged, _ := e.Endangered(open)
		for i, due := range open {
			if risk := endangered[due.ID]; risk != nil {
				risks = append(risks, risk)
			} else if r := e.visibleRun(due.RunID); r != nil && i >= judged && due.ExpectedAt != nil {
				risks = append(risks, e.riskOf(r, due.TaskName, due.At, "was found to be at risk"))
			}
		}
		if len(open) < riskPage {
			break
		}
		last := open[riskPage-1]
		page = pages.Clone().Where(deadline.Or(deadline.AtGT(last.At), deadline.And(deadline.At(last.At), deadline.IDGT(last.ID))))
	}
	return risks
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
	end := e.estimate(r.task(task))
	outlook := "is expected at " + stamp(end.at, r.Graph)
	if end.hopeless() {
		outlook = "cannot succeed until a person acts"
	} else if end.unsure {
		outlook = "cannot succeed before " + stamp(end.at, r.Graph)
	}
	risk := e.riskOf(r, task, due, outlook)
	risk.ExpectedEnd = end.shown()
	return risk
}

func (e *Explainer) riskOf(r *run, task string, due time.Time, outlook string) *Risk {
	what := fmt.Sprintf("run %s of %s", r.Name, r.Graph.Name)
	if task != "" {
		what = "task " + task + " in " + what
	}
	missed, tense := due.Before(e.Now), "is"
	if missed {
		tense = "was"
	}
	return &Risk{Place: r.place(task), DagName: r.Graph.Name, Deadline: due, Missed: missed,
		Message: fmt.Sprintf("%s %s due by %s, and %s", what, tense, stamp(due, r.Graph), outlook)}
}
