package lineage

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
)

// Code is the stable name of a kind of finding.
type Code string

// The codes. The first two are refusals where the loop is certain, and warnings where it depends on what happens.
const (
	CodeDeadlock       Code = "DEADLOCK"
	CodeEndlessLoop    Code = "ENDLESS_LOOP"
	CodeNeverMeets     Code = "SENSOR_NEVER_MEETS"
	CodeNeverMet       Code = "NEED_NEVER_MET"
	CodeLongWait       Code = "LONG_WAIT"
	CodeNoEffect       Code = "NO_EFFECT"
	CodeUnknownDag     Code = "UNKNOWN_DAG"
	CodeUnknownTask    Code = "UNKNOWN_TASK"
	CodeRemovedDag     Code = "REMOVED_DAG"
	CodeRemovedTask    Code = "REMOVED_TASK"
	CodeRemovedDataset Code = "REMOVED_DATASET"
)

// Finding is a refusal or a warning.
type Finding struct {
	Code    Code
	Dag     string // where to look; one of the changed or removed DAGs, if any is involved
	Message string
}

// Check judges the DAGs as they would be with these changes, and changes nothing. Its findings tell nothing of the DAGs
// that their reader may not see. Its cost follows the changes and what they wait for or are started by.
func (g *Graph) Check(visible Visible, now time.Time, changed []*dag.Graph, removed []string) (refusals, warnings []Finding) {
	e := &proposal{visible: visible, base: g, changes: New(), replaced: map[string]struct{}{}, meetings: map[meeting]bool{},
		waits: map[meeting]time.Duration{}, now: now}
	var touched []string
	for _, d := range changed {
		e.changes.Put(d)
		e.keepModels(d)
		if addNew(e.replaced, d.Name) {
			touched = append(touched, d.Name)
		}
	}
	for _, name := range removed {
		if addNew(e.replaced, name) {
			touched = append(touched, name)
		}
	}

	suspects := slices.Clone(touched)
	dropped := map[string]struct{}{}
	for _, name := range touched {
		if d := e.dag(name); d != nil {
			e.checkTargets(d)
		}
		if old := g.Dag(name); old != nil {
			e.checkDependents(old)
			suspects = append(suspects, e.checkOutlets(old, dropped)...)
		} else if d := e.dag(name); d != nil {
			e.recheckNeeds(e.kept(endRole, name, down), name)
			for _, task := range d.Tasks {
				e.recheckNeeds(e.kept(taskRole, taskName(name, task.Name), down), name)
			}
		}
	}
	for _, kind := range []loopKind{deadlocks, endlessLoops} {
		certain, possible := e.findLoops(kind, suspects)
		refusals, e.warnings = append(refusals, certain...), append(e.warnings, possible...)
	}
	seen := map[Finding]struct{}{}
	return refusals, slices.DeleteFunc(e.warnings, func(f Finding) bool { return !addNew(seen, f) })
}

// proposal is the registered DAGs, seen through a set of changes.
type proposal struct {
	base     *Graph
	changes  *Graph
	replaced map[string]struct{} // changed or removed
	meetings map[meeting]bool
	waits    map[meeting]time.Duration
	now      time.Time
	warnings []Finding
	visible  Visible
}

// hiddenDag stands for the name of a DAG that the reader may not see.
const hiddenDag = "(a hidden DAG)"

func (e *proposal) hides(dagName string) bool { return e.visible != nil && !e.visible(dagName) }

// listDags names the DAGs of some uses.
func (e *proposal) listDags(uses []Use) string {
	names := dagNames(uses)
	if slices.ContainsFunc(names, e.hides) {
		names = append(slices.DeleteFunc(names, e.hides), hiddenDag)
	}
	return listed(names, ", ")
}

func (e *proposal) isReplaced(name string) bool {
	_, ok := e.replaced[name]
	return ok
}

func (e *proposal) dag(name string) *dag.Graph {
	if e.isReplaced(name) {
		return e.changes.Dag(name)
	}
	return e.base.Dag(name)
}

// kept returns the neighbours of a node that belong to DAGs which stay as they are, or to jobs.
func (e *proposal) kept(r role, name string, s side) []Use {
	return slices.DeleteFunc(e.base.usesAt(e.base.arcsOf(r, name, s)), func(use Use) bool { return e.isReplaced(use.Dag) })
}

// neighbours returns all the neighbours that a node would have.
func (e *proposal) neighbours(r role, name string, s side) []Use {
	uses, names := e.kept(r, name, s), []string{name}
	if r == datasetRole { // the changes know of no aliases
		names = e.base.URIs(name)
	}
	for _, name := range names {
		uses = append(uses, e.changes.usesAt(e.changes.arcsOf(r, name, s))...)
	}
	return uses
}

func (e *proposal) warn(code Code, dagName, format string, args ...any) {
	e.warnings = append(e.warnings, Finding{code, dagName, fmt.Sprintf(format, args...)})
}

// maxListed is how many names a message spells out.
const maxListed = 100

// listed joins names, and leaves out the middle of a very long list.
func listed(names []string, separator string) string {
	if extra := len(names) - maxListed; extra > 1 {
		names = slices.Concat(names[:maxListed-1], []string{fmt.Sprintf("(%d more)", extra)}, names[len(names)-1:])
	}
	return strings.Join(names, separator)
}
