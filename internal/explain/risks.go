package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/deadline"
	"github.com/freshet-dev/freshet/internal/dag"
)

const (
	// maxUnraised bounds the deadlines that Risks judges of those that the leader has not found to be at risk.
	maxUnraised = 1000
	riskPage    = 200
)

// Risks lists, earliest first, those of some deadlines that are ahead and expected to be missed, and the promises
// about datasets that are broken or are expected to be.
// It passes over none that has been raised: where it can look no further, the leader's finding stands.
// among must be of e.DB, or one that is raised meanwhile would be in neither pass.
func (e *Explainer) Risks(among *ent.DeadlineQuery, limit int) ([]*Risk, error) {
	among.Where(deadline.AtGTE(e.Now)).Order(deadline.ByAt(), deadline.ByID()).Limit(riskPage)
	risks := slices.Concat(
		e.earliestRisks(among.Clone().Where(deadline.ExpectedAtNotNil()), limit, math.MaxInt),
		e.earliestRisks(among.Clone().Where(deadline.ExpectedAtIsNil()), limit, maxUnraised))
	risks = append(risks, e.datasetRisks()...)
	sortRisks(risks)
	return risks[:min(len(risks), limit)], e.failure()
}

// earliestRisks goes through pages of deadlines until it has found enough risks, or has read the most that it may.
func (e *Explainer) earliestRisks(pages *ent.DeadlineQuery, enough, most int) (risks []*Risk) {
	for read, page := 0, pages.Clone(); len(risks) < enough && read < most && e.failure() == nil; read += riskPage {
		open, err := page.All(e.ctx)
		e.check(err)
		endangered, judged, err := e.Endangered(open)
		e.check(err)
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

// datasetRisks lists the promises that are broken, and among those that are due soonest the ones that are expected to be.
func (e *Explainer) datasetRisks() (risks []*Risk) {
	var ahead []promise
	for _, p := range append(e.promises(e.DB.Dependency.Query()), e.seenDeclared()...) {
		if !p.Fresh {
			risks = append(risks, p.risk())
		} else if p.Due != nil && !p.opens.After(e.Now) {
			ahead = append(ahead, p)
		}
	}
	slices.SortStableFunc(ahead, func(a, b promise) int { return a.Due.Compare(*b.Due) })
	for _, p := range ahead[:min(len(ahead), maxUnraised)] {
		if next := e.estimateUpdate(p); next.misses(*p.Due) {
			risk := p.risk()
			risk.Endangered = true
			risk.Message += ", but the task that writes it " + outlook(next, p.graph)
			risk.ExpectedEnd = next.shown()
			risks = append(risks, risk)
		}
	}
	return risks
}

// estimateUpdate says when a promise will get its next update. Any run of a producer may bring that, so one that has
// failed does no harm if the schedule is sure to bring another in time.
func (e *Explainer) estimateUpdate(p promise) estimate {
	next := e.estimate(p.nextUpdate())
	if !next.hopeless() {
		return next
	}
	for _, producer := range e.producers(p.dataset.URI) {
		later := e.estimate(subject{sort: ofComing, dag: producer.dag, task: producer.task})
		if at := later.shown(); at != nil && !at.After(*p.Due) {
			return later
		}
	}
	return next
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
			if end := e.estimate(r.task(due.TaskName)); end.misses(due.At) {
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
	risk := e.riskOf(r, task, due, outlook(end, r.Graph))
	risk.ExpectedEnd, risk.Endangered = end.shown(), risk.Missed || end.misses(due)
	return risk
}

func outlook(end estimate, graph *dag.Graph) string {
	switch {
	case end.hopeless():
		return "cannot succeed until a person acts"
	case end.unsure:
		return "cannot succeed before " + stamp(end.at, graph)
	}
	return "is expected at " + stamp(end.at, graph)
}

func (e *Explainer) riskOf(r *run, task string, due time.Time, prospect string) *Risk {
	what := fmt.Sprintf("run %s of %s", r.Name, r.Graph.Name)
	if task != "" {
		what = "task " + task + " in " + what
	}
	missed, tense := due.Before(e.Now), "is"
	if missed {
		tense = "was"
	}
	return &Risk{Place: r.place(task), DagName: r.Graph.Name, Deadline: due, Missed: missed, Endangered: true,
		Message: fmt.Sprintf("%s %s due by %s, and %s", what, tense, stamp(due, r.Graph), prospect)}
}
