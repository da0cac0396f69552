package lineage

import (
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// checkTargets warns of what a changed DAG refers to in vain.
func (e *proposal) checkTargets(d *dag.Graph) {
	checkNeeds := func(needs []dag.Need, task string) {
		for _, need := range needs {
			if need.Dag != "" {
				e.checkTarget(d, task, "needs", need.Dag, need.Task)
				e.checkNeed(d, task, need, d.Name)
			}
		}
	}
	checkNeeds(d.Needs, "")
	for _, task := range d.Tasks {
		checkNeeds(task.Needs, task.Name)
		for _, name := range awaited(task.WaitFor) {
			e.checkTarget(d, task.Name, "waits for", task.WaitFor.Dag, name)
		}
		if task.WaitFor != nil {
			e.checkSensor(d, task, d.Name)
		}
		if task.TriggerDag != nil {
			e.checkTarget(d, task.Name, "triggers", task.TriggerDag.Dag, "")
		}
	}
}

func (e *proposal) checkTarget(d *dag.Graph, task, verb, targetDag, targetTask string) {
	switch target := e.dag(targetDag); {
	case e.hides(targetDag):
	case target == nil:
		e.warn(CodeUnknownDag, d.Name, "%s %s DAG %q, which is not registered: register it, or correct the name",
			subject(d.Name, task), verb, targetDag)
	case targetTask != "" && target.Members(targetTask) == nil:
		e.warn(CodeUnknownTask, d.Name, "%s %s %q of DAG %q, which has no such task or group: add it, or correct the name",
			subject(d.Name, task), verb, targetTask, targetDag)
	}
}

func subject(dagName, task string) string {
	if task == "" {
		return fmt.Sprintf("DAG %q", dagName)
	}
	return fmt.Sprintf("task %q of DAG %q", task, dagName)
}

// checkDependents warns of what changing or removing a DAG does to the unchanged DAGs that refer to it.
func (e *proposal) checkDependents(old *dag.Graph) {
	now := e.dag(old.Name)
	var stranded []Use
	for _, id := range e.base.dags[old.Name].nodes {
		n := &e.base.nodes[id]
		dependents := e.dependents(n)
		switch _, task := n.owner(); {
		case len(dependents) == 0:
		case now == nil:
			stranded = append(stranded, dependents...)
		case task != "" && now.Members(task) == nil:
			e.warn(CodeRemovedTask, old.Name, "DAG %q loses %q, which is waited for by %s: keep it, or change them too",
				old.Name, task, e.listDags(dependents))
		default:
			e.recheckSensors(dependents, old.Name)
			e.recheckNeeds(dependents, old.Name)
		}
	}
	if stranded != nil {
		e.warn(CodeRemovedDag, old.Name, "DAG %q is removed, but is waited for or triggered by %s: keep it, or change them too",
			old.Name, e.listDags(stranded))
	}
}

// dependents returns the references that unchanged DAGs make to a node.
func (e *proposal) dependents(n *node) []Use {
	s := down
	if n.role == startRole {
		s = up
	}
	var references []arc
	for _, a := range n.arcs[s] {
		// A task's own trigger, and a DAG's own needs and datasets, are links too; but the other end does not state them.
		if s == up && a.kind == triggerLink || s == down && (a.kind == needsLink || a.kind == sensorLink) {
			references = append(references, a)
		}
	}
	return slices.DeleteFunc(e.base.usesAt(references), func(use Use) bool { return e.isReplaced(use.Dag) })
}

func (e *proposal) recheckSensors(dependents []Use, target string) {
	for _, use := range dependents {
		if use.How == EdgeSensor {
			watcher := e.dag(use.Dag)
			e.checkSensor(watcher, watcher.Task(use.Task), target)
		}
	}
}

// checkOutlets warns of datasets that lose their last producer. It returns the DAGs that need one which has only lost
// some: those may now be left with a producer that waits for them. checked holds the datasets already dealt with.
func (e *proposal) checkOutlets(old *dag.Graph, checked map[string]struct{}) (suspects []string) {
	still := map[string]bool{}
	if now := e.dag(old.Name); now != nil {
		for _, task := range now.Tasks {
			for _, uri := range task.Outlets {
				still[uri] = true
			}
		}
	}
	for _, task := range old.Tasks {
		for _, uri := range task.Outlets {
			if still[uri] || !addNew(checked, uri) {
				continue
			}
			consumers := slices.DeleteFunc(e.neighbours(datasetRole, uri, down), func(use Use) bool {
				return use.Job != "" || use.Dag == old.Name
			})
			if len(e.neighbours(datasetRole, uri, up)) > 0 {
				suspects = append(suspects, dagNames(slices.DeleteFunc(consumers, func(use Use) bool { return use.How != EdgeNeeds }))...)
			} else if len(consumers) > 0 {
				e.warn(CodeRemovedDataset, old.Name, "DAG %q no longer writes %s and nothing else does, but it is relied on by %s: "+
					"keep the outlet, or change them too", old.Name, uri, e.listDags(consumers))
			}
		}
	}
	return suspects
}

func dagNames(uses []Use) []string {
	names := make([]string, len(uses))
	for i, use := range uses {
		names[i] = use.Dag
	}
	return sets.Distinct(names)
}

// checkSensor warns of a wait_for whose dates are never those of its target's runs.
func (e *proposal) checkSensor(watcher *dag.Graph, task *dag.Task, blamed string) {
	wait := task.WaitFor
	target := e.dag(wait.Dag)
	if target == nil || e.hides(wait.Dag) || e.hides(watcher.Name) || len(wait.LogicalDates) > 0 || !watcher.Timetable.Dated() || !target.Timetable.Dated() {
		return
	}
	key := meeting{calendarOf(watcher), calendarOf(target), wait.ExecutionDelta}
	met, known := e.meetings[key]
	if !known {
		met = meets(watcher.Timetable, target.Timetable, wait.ExecutionDelta)
		e.meetings[key] = met
	}
	if !met {
		e.warn(CodeNeverMeets, blamed, "%s (schedule %q, execution_delta %s) waits for logical dates at which DAG %q "+
			"(schedule %q) has no scheduled run: correct execution_delta, or use needs, which pairs intervals by itself",
			subject(watcher.Name, task.Name), watcher.Schedule, timetable.FormatDuration(wait.ExecutionDelta), target.Name, target.Schedule)
	}
}

// meeting is a question put to meets. The answers are remembered, as a no takes long.
type meeting struct {
	watcher, target calendar
	delta           time.Duration
}

// calendar is all that decides a DAG's logical dates.
type calendar struct {
	schedule, zone string
	start, end     time.Time
	catchup        bool
	daysOff        timetable.Calendar
}

func calendarOf(d *dag.Graph) calendar {
	t := d.Timetable
	return calendar{d.Schedule, t.Location.String(), t.Start.UTC(), t.End.UTC(), t.Catchup, t.Calendar}
}

// maxLeaps is how many runs of the rarer schedule meets tries: over a year of daily ones, so both seasons' clocks.
const maxLeaps = 500

// meets reports whether some logical date of watcher, less delta, is one of target.
func meets(watcher, target timetable.Timetable, delta time.Duration) bool {
	from := sampleStart(watcher, target)
	for range maxLeaps {
		mine, ok := firstFrom(watcher, from)
		if !ok {
			return false
		}
		theirs, ok := firstFrom(target, mine.Start.Add(-delta))
		if !ok {
			return false
		}
		from = theirs.Start.Add(delta)
		if from.Equal(mine.Start) {
			return true
		}
	}
	return false
}

// sampleStart is where to begin comparing two timetables. With no start_date, any recent year will do.
func sampleStart(a, b timetable.Timetable) time.Time {
	if a.Start.IsZero() && b.Start.IsZero() {
		return time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	if a.Start.IsZero() {
		return b.Start
	}
	return a.Start
}

func firstFrom(t timetable.Timetable, from time.Time) (timetable.Interval, bool) {
	for interval := range t.Between(from, from.AddDate(1000, 0, 0)) {
		return interval, true
	}
	return timetable.Interval{}, false
}
