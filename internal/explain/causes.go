package explain

import (
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
)

// subject is something that may be held back. Subjects and the links between them form the one graph that why prints,
// that impact searches backwards, and along which times are estimated.
type subject struct {
	sort     sort
	dag      string
	task     string // the one that is wanted, or that waits
	dataset  string
	run      int
	instance int
	interval plan.Interval // zero for whichever comes next
	exact    bool          // of a dataset: only an update of just that interval will do
}

type sort uint8

const (
	ofRun      sort = iota + 1 // a run, or with a task all instances of that
	ofInstance                 // a task instance
	ofWait                     // what a task instance wants of other runs and of datasets
	ofModel                    // one model of a dbt task instance
	ofComing                   // a run that does not exist
	ofDataset                  // an update that has not come
	ofDag                      // what keeps a whole DAG from running
	ofAside                    // links that are known as soon as the link above them is
)

// link is a reason, and what lies behind it. One with no Kind says nothing itself.
type link struct {
	Reason
	next   []subject
	after  []subject // it passes when the first of these ends, however that goes
	stuck  bool      // time alone will not fix it
	open   bool      // nothing tells when it will pass
	either bool      // one of the links that have this is enough
}

// Limits on the graph.
const (
	maxSubjects = 50_000
	maxAlike    = 10 // of the instances of one mapped task, or of those who hold places
)

func (r *run) subject() subject { return subject{sort: ofRun, dag: r.Graph.Name, run: r.ID} }

func (r *run) task(name string) subject {
	return subject{sort: ofRun, dag: r.Graph.Name, run: r.ID, task: name}
}

func (r *run) part(of sort, inst *plan.Instance) subject {
	return subject{sort: of, dag: r.Graph.Name, run: r.ID, task: inst.Task.Name, instance: inst.ID}
}

func utc(i plan.Interval) plan.Interval { return plan.Interval{Start: i.Start.UTC(), End: i.End.UTC()} }

func through(next ...subject) link { return link{next: next} }

func say(kind Kind, format string, args ...any) link {
	return link{Reason: Reason{Kind: kind, Message: fmt.Sprintf(format, args...)}}
}

func (l link) in(graph *dag.Graph, task string) link {
	l.DagName, l.Place = &graph.Name, placeIn(graph, task)
	return l
}

func (l link) at(r *run, task string) link {
	l.DagName, l.Place = &r.Graph.Name, r.place(task)
	return l
}

func (l link) on(r *run, inst *plan.Instance) link {
	l.TaskInstanceID = &inst.ID
	return l.at(r, inst.Task.Name)
}

func (l link) because(next ...subject) link {
	l.next = next
	return l
}

func (l link) until(at time.Time) link {
	l.Until = optional(at)
	return l
}

// dead marks a root that only a person can fix.
func (l link) dead() link {
	l.Root, l.stuck = true, true
	return l
}

// outside marks a root that another system may yet fix.
func (l link) outside() link {
	l.Root, l.open = true, true
	return l
}

func leftOut(format string, args ...any) link {
	l := say(Truncated, format, args...)
	l.open = true
	return l
}

// links returns what holds a subject back.
func (e *Explainer) links(s subject) []link {
	if found, ok := e.causes[s]; ok {
		return found
	}
	if e.exhausted() {
		return []link{leftOut("more than %d things are involved, and the rest were not looked at", maxSubjects)}
	}
	found := e.screen(e.judge(s))
	e.causes[s] = found
	return found
}

// aside makes a subject of some links.
func (e *Explainer) aside(links []link) subject {
	s := subject{sort: ofAside, instance: len(e.causes)}
	e.causes[s] = e.screen(links)
	return s
}

func (e *Explainer) exhausted() bool { return len(e.causes) >= maxSubjects || e.failure() != nil }

func (e *Explainer) judge(s subject) []link {
	switch {
	case s.dag != "" && !e.Visible(s.dag):
		return []link{hidden()}
	case s.sort == ofComing:
		return e.whyNoRun(s)
	case s.sort == ofDataset:
		return e.whyNoUpdate(s)
	case s.sort == ofDag:
		return e.whyAsleep(s.dag)
	}
	r := e.run(s.run)
	switch {
	case r == nil:
		return nil
	case s.sort == ofRun && s.task == "":
		return e.whyRun(r)
	case s.sort == ofRun:
		return e.whyTask(r, s.task)
	case s.sort == ofModel:
		return e.whyModel(r, e.load(r).Instance(s.instance), s.dataset)
	case s.sort == ofInstance:
		return e.whyInstance(r, e.load(r).Instance(s.instance))
	}
	return e.follow(e.awaited(r, e.load(r).Instance(s.instance)))
}

func hidden() link {
	l := say(Hidden, "it depends on a DAG that you may not view")
	l.open = true
	return l
}

// screen puts one link in place of all that are about DAGs which the caller may not see.
func (e *Explainer) screen(links []link) []link {
	shown := make([]link, 0, len(links))
	for _, l := range links {
		if l.DagName == nil || e.Visible(*l.DagName) {
			shown = append(shown, l)
		}
	}
	if len(shown) < len(links) {
		shown = append(shown, hidden())
	}
	return shown
}
