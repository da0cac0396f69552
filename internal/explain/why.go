package explain

import (
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/sets"
)

// The most reasons that are followed for one answer of Why, and for the blockers of a miss, which other writes wait behind.
const (
	maxReasons  = 2000
	maxBlocking = 300
)

// Why says what holds a run or a task instance back, or why a DAG has no new run, as a tree in reading order.
func (e *Explainer) Why(id int) ([]*Reason, error) {
	s, err := e.find(id)
	if err != nil || s.sort == ofRun && e.run(s.run).State == api.RunSuccess {
		return nil, err
	}
	reasons := e.withChecks(e.unfold(s, maxReasons))
	return reasons, e.failure()
}

// WhyNoUpdate says what the next update of each of some datasets waits for. The caller must be allowed to see them.
func (e *Explainer) WhyNoUpdate(uris []string) (map[string][]*Reason, error) {
	reasons := map[string][]*Reason{}
	for _, uri := range uris {
		reasons[uri] = e.unfold(subject{sort: ofDataset, dataset: uri}, maxBlocking)
	}
	return reasons, e.failure()
}

// unfold writes out the links that lie behind a subject. One that is reached twice is explained the first time.
func (e *Explainer) unfold(top subject, most int) []*Reason {
	var list []*Reason
	add := func(reason Reason, parent *int) *int {
		reason.Parent = parent
		if parent != nil {
			reason.Depth = list[*parent].Depth + 1
		}
		list = append(list, &reason)
		return new(len(list) - 1)
	}
	onPath := map[subject]bool{} // false once it has been explained
	var visit func(s subject, parent *int) bool
	visit = func(s subject, parent *int) bool {
		if circular, seen := onPath[s]; seen {
			if circular {
				add(say(Cycle, "this leads back to a wait above: clear, mark or trigger one of these to break the circle").dead().Reason, parent)
			}
			return true
		}
		onPath[s] = true
		for _, l := range e.links(s) {
			under := parent
			if len(list) >= most {
				return false
			} else if l.Kind != "" {
				under = add(l.Reason, parent)
			}
			for _, next := range l.next {
				if !visit(next, under) {
					return false
				}
			}
		}
		onPath[s] = false
		return true
	}
	if !visit(top, nil) {
		add(leftOut("there are more than %d reasons: ask about one of those above for the rest", most).Reason, nil)
	}
	return list
}

// RunBlockers names, as dag/task, the tasks in any DAG that keep a task, or with no name a run, from succeeding.
func (e *Explainer) RunBlockers(runID int, task string) ([]string, error) {
	r := e.run(runID)
	if r == nil {
		return []string{}, e.failure()
	}
	return e.blockers(r.task(task)), e.failure()
}

// DatasetBlockers names, as dag/task, the tasks that write a dataset and those in any DAG that hold them back.
func (e *Explainer) DatasetBlockers(uri string) ([]string, error) {
	names := e.blockers(subject{sort: ofDataset, dataset: uri})
	for _, producer := range e.producers(uri) {
		names = append(names, producer.dag+"/"+producer.task)
	}
	return sets.Distinct(names), e.failure()
}

func (e *Explainer) blockers(late subject) []string {
	names := []string{}
	for _, reason := range e.unfold(late, maxBlocking) {
		switch {
		case reason.DagName == nil || reason.Kind == Upstream || reason.Kind == Dataset:
		case reason.TaskName != nil:
			// A link to a task that is waited for is followed by what that task is doing, or by what holds it back.
			if reason.TaskInstanceID != nil || reason.RunID == nil || reason.Root {
				names = append(names, *reason.DagName+"/"+*reason.TaskName)
			}
		case reason.Kind == NoRun || reason.Kind == NotDue:
			if d := e.world.Dag(*reason.DagName); d != nil {
				for _, task := range d.Graph.Tasks {
					if len(task.Upstream) == 0 && len(names) < maxBlocking {
						names = append(names, d.Graph.Name+"/"+task.Name)
					}
				}
			}
		}
	}
	return sets.Distinct(names)
}
