package simulation

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

const (
	presentIsTrue      = "an interval that is present was written, from inputs that have not been cleared since"
	refreshIsPreviewed = "a refresh does what its dry run said"
	refreshIsSparing   = "a refresh runs nothing that it does not need"
	refreshIsEnough    = "once a refresh has run out, all that was asked for is present, or named as not to be made"
)

type refreshPlan struct {
	Steps []struct {
		DagName, Action, Cause string
		Start, End             time.Time
		RunID                  int `json:"runId,string"`
		Tasks                  []string
	}
	Unmade   []struct{ Message string }
	UnderWay int
}

type piece struct {
	Start, End time.Time
	State      string
	RunID      int `json:"runId,string"`
}

func periodOf(s step) vars {
	return vars{"uri": s.Dataset, "from": s.At, "to": s.At.Add(time.Duration(s.For))}
}

func (w *world) askRefresh(s step, dryRun bool) (plan refreshPlan, accepted bool) {
	var answer struct{ RefreshDataset refreshPlan }
	variables := periodOf(s)
	variables["dry"] = dryRun
	accepted = w.send(`mutation($uri: String!, $from: Time!, $to: Time!, $dry: Boolean) { refreshDataset(uri: $uri, from: $from, to: $to, dryRun: $dry) {
		steps { dagName action cause start end runId tasks } unmade { message } underWay } }`, variables, &answer)
	return answer.RefreshDataset, accepted
}

// absent returns the intervals of a step's period that are not present, and checks the others.
func (w *world) absent(s step) []piece {
	var answer struct{ Dataset struct{ Intervals []piece } }
	w.query(`query($uri: String!, $from: Time!, $to: Time!) { dataset(uri: $uri) { intervals(from: $from, to: $to) { start end state runId } } }`, periodOf(s), &answer)
	return filter(answer.Dataset.Intervals, func(p piece) bool {
		if p.State == "PRESENT" {
			w.checkPresent(s.Dataset, p)
		}
		return p.State != "PRESENT"
	})
}

func (w *world) checkPresent(uri string, p piece) {
	var covered []interval
	var writer *task
	for _, u := range w.updates {
		if u.isOf(uri) && !u.withdrawn {
			covered = append(covered, u.interval)
			if u.run != nil && u.run.id == p.RunID {
				writer = u.run.task(u.task)
			}
		}
	}
	whole := interval{p.Start, p.End}
	if whole.length() > 0 && !whole.coveredBy(covered) || p.RunID != 0 && writer == nil {
		violate(presentIsTrue, "%s of %s is said to be present", whole, uri)
	}
	if writer != nil {
		w.checkSources(writer, map[*task]bool{})
	}
}

// checkSources follows what a task is known to have read itself, at any distance.
func (w *world) checkSources(t *task, seen map[*task]bool) {
	if seen[t] {
		return
	}
	seen[t] = true
	for _, reading := range t.run.readings {
		if reading.kind == api.TriggerLink || !slices.Contains(reading.users, t) {
			continue
		}
		for _, in := range reading.needed() {
			if in.run == nil || w.runs[in.run.id] == nil || t.run.hasNewer(in.update) {
				continue
			}
			if in.outdated() {
				violate(presentIsTrue, "what %s wrote is said to be present, although it read %s before that was cleared", t, in.source)
			}
			for _, source := range in.run.tasks {
				if in.task == "" || in.task == source.Name {
					w.checkSources(source, seen)
				}
			}
		}
	}
}

// hasNewer reports whether a run was also given a later update of the same data, which is then what it read.
func (r *run) hasNewer(u *update) bool {
	return u != nil && slices.ContainsFunc(r.inputs, func(other *update) bool {
		return other.isOf(u.uri) && other.id > u.id && u.coveredBy([]interval{other.interval})
	})
}

// isSound reports whether a run has simply succeeded, as has all that it read, and nothing has happened to any of that since.
func (w *world) isSound(r *run, seen map[*run]bool) bool {
	if seen[r] {
		return true
	}
	seen[r] = true
	if r.state != api.RunSuccess || r.revisions > 0 || r.count(api.Failed, api.UpstreamFailed) > 0 {
		return false
	}
	for _, reading := range r.readings {
		for _, in := range reading.inputs {
			if !w.isUntouched(in) || in.run != nil && !w.isSound(in.run, seen) {
				return false
			}
		}
	}
	return every(r.tasks, func(t *task) bool { return t.child == nil || w.isSound(t.child, seen) })
}

// feeds reports whether a DAG writes a dataset, or is linked to one that does, at any distance.
func (w *world) feeds(name, uri string) bool {
	wanted := map[string]bool{ownerOf(uri): true} // a run may have read a dataset under a URI that has since been split off
	for _, d := range slices.Backward(w.dags) {   // each is linked only to earlier ones, and to the child
		writes := wanted[jobDataset(d.Name)] || slices.ContainsFunc(d.Tasks, func(t taskSpec) bool {
			return slices.ContainsFunc(t.Outlets, func(outlet string) bool { return wanted[outlet] })
		})
		if !writes && !wanted[d.Name] {
			continue
		}
		wanted[d.Name] = true
		needs := slices.Clone(d.Needs)
		for _, t := range d.Tasks {
			needs = append(needs, t.Needs...)
			if t.WaitFor != nil {
				wanted[t.WaitFor.Dag] = true
			}
			if t.TriggerDag != nil {
				wanted[t.TriggerDag.Dag] = true
			}
		}
		for _, n := range needs {
			wanted[n.Dag], wanted[ownerOf(n.Dataset)] = true, true
		}
		for _, input := range d.original.OnDatasets.datasets() {
			wanted[ownerOf(input)] = true
		}
	}
	return wanted[name]
}

func (w *world) refresh(s step) { w.tryRefresh(s) }

// tryRefresh returns the plan, and whether the dataset exists.
func (w *world) tryRefresh(s step) (refreshPlan, bool) {
	preview, accepted := w.askRefresh(s, true)
	if !accepted {
		return preview, false
	}
	if absent := w.absent(s); len(absent) == 0 && len(preview.Steps) > 0 {
		violate(refreshIsSparing, "all is present, and it plans %+v", preview.Steps)
	} else if len(absent) > 0 && len(preview.Steps)+len(preview.Unmade)+preview.UnderWay == 0 {
		violate(refreshIsEnough, "it has nothing to say about %+v", absent)
	}
	for _, one := range preview.Steps {
		r, d := w.runs[one.RunID], w.dag(one.DagName)
		switch {
		case !w.feeds(one.DagName, s.Dataset) && !w.feeds(childDag.Name, s.Dataset):
			violate(refreshIsSparing, "%s does not depend on %s", s.Dataset, one.DagName)
		case r != nil && w.isSound(r, map[*run]bool{}):
			violate(refreshIsSparing, "nothing is the matter with %s", r)
		case r != nil:
			r.held = true
		case one.Action == "CREATE" && d.OnDatasets != nil:
			w.offerUpdates(d, interval{one.Start, one.End})
		}
	}
	done, _ := w.askRefresh(s, false)
	w.note("the refresh is %+v", done)
	w.observeAs("clear")
	w.offered = nil
	if !reflect.DeepEqual(preview, done) {
		violate(refreshIsPreviewed, "it said %+v", preview)
	}
	for _, t := range w.changedTasks {
		listed := false
		for _, one := range done.Steps {
			listed = listed || one.RunID == t.run.id
		}
		if !listed && t.run.state.Ended() {
			violate(refreshIsPreviewed, "it changed %s", t)
		}
	}
	return done, true
}

// offerUpdates lets a refresh start a DAG on the updates of an interval that it was never given.
func (w *world) offerUpdates(d *dag, wanted interval) {
	for _, u := range w.updates {
		used := slices.ContainsFunc(d.runs, func(r *run) bool { return slices.Contains(r.inputs, u) })
		if !used && (u.overlap(wanted) > 0 || u.length() == 0) {
			w.offered = append(w.offered, u)
		}
	}
}

// remake redoes a run alone, if the step names one, which leaves its consumers stale. It then refreshes a dataset while
// nothing else is going on, and lets all that follows succeed.
func (w *world) remake(s step) {
	w.work()
	w.clear(step{Dag: s.Dag, Run: s.Run, Task: s.Task})
	w.work()
	if w.clock.skew != 0 {
		return
	}
	first, exists := w.tryRefresh(s)
	if !exists {
		return
	}
	w.work()
	// Where the plan has said that it takes another pass, the user makes one.
	if slices.ContainsFunc(first.Unmade, func(o struct{ Message string }) bool { return strings.Contains(o.Message, "refresh again") }) {
		w.tryRefresh(s)
		w.work()
	}
	left, _ := w.askRefresh(s, true)
	absent := w.absent(s)
	// A run may still be waiting for the time of a retry, or for a place that one which is not wanted holds.
	delayed := w.anyInstance(api.UpForRetry) || slices.ContainsFunc(w.dags, (*dag).isFull)
	// What cannot be made is no excuse for leaving the rest, but for the runs that wait for a pause to end.
	undone := len(left.Steps) > 0 && !slices.ContainsFunc(w.dags, func(d *dag) bool { return d.paused })
	if (undone || len(absent) > 0 && len(left.Unmade) == 0) && !delayed {
		violate(refreshIsEnough, "there is still %+v, for which it would take %+v", absent, left)
	}
}

func (g *generator) refresh(w *world, s *step) bool {
	s.Dataset = g.dataset()
	s.At, s.For = w.now().Add(-time.Duration(2+g.IntN(2))*day).Truncate(day), duration(pick(g, day, 2*day))
	// Mostly it is about an update that there has been, and then about one that was made from something.
	written := filter(w.updates, func(u *update) bool {
		return u.run != nil && u.length() > 0 && u.length() <= 3*day && w.runs[u.run.id] != nil
	})
	if made := filter(written, func(u *update) bool { return len(u.run.readings) > 0 }); len(made) > 0 {
		written = made
	}
	if len(written) == 0 || g.chance(25) {
		return true
	}
	u := pick(g, written...)
	before := pick(g, 0, 0, day)
	s.Dataset, s.At, s.For = u.uri, u.start.Add(-before), duration(before+u.length())
	for from := u.source; s.Verb == "remake" && len(from.run.readings) > 0 && g.chance(75); {
		inputs := pick(g, from.run.readings...).inputs
		if len(inputs) == 0 {
			break
		}
		from = pick(g, inputs...).source
		if from.run == nil || w.runs[from.run.id] == nil {
			break
		}
		s.Dag, s.Run, s.Task = from.run.dag.Name, slices.Index(from.run.dag.runs, from.run), from.task
	}
	return true
}
