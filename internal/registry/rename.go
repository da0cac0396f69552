package registry

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/renames"
)

// renaming is what an entry does to names.
type renaming struct {
	refusal  string           // why it cannot be registered under its name
	former   *api.FormerNames // what its DAG will have, if that changes
	releases string           // the DAG that had its name, and that links to it no longer follow
}

// takesOver reports whether the entry's stored DAG has another name.
func (e *entry) takesOver() bool { return e.stored != nil && e.stored.Name != e.Graph.Name }

// Follow returns the present name of the DAG that a name leads to.
func (tx *Tx) Follow(name string) (string, error) {
	names, err := tx.graphs.Names(tx.Ctx)
	if err != nil {
		return "", err
	}
	return names.Dag(name), nil
}

// RenamedAfter reports whether any name has changed since the event with this number.
func (tx *Tx) RenamedAfter(event int) bool { return tx.graphs.RenamedAt() > event }

// claims is the documents of one registration, by their names and by those that they are renamed from.
type claims struct {
	*renames.Names
	defined, renamed map[string]*entry
	leaving          func(*ent.Dag) bool // whether this registration removes an active DAG that it does not define
}

// findRenamed gives each entry that takes over a stored DAG that DAG's row, and a refusal to each whose names are not free.
// The entries must have the rows of their own names.
func (tx *Tx) findRenamed(entries []*entry, leaving func(*ent.Dag) bool) error {
	names, err := tx.graphs.Names(tx.Ctx)
	if err != nil {
		return err
	}
	var others []string
	for _, e := range entries {
		if old := e.Graph.RenamedFrom; old != "" {
			others = append(others, old)
		}
		if holder := names.Dag(e.Graph.Name); holder != e.Graph.Name {
			others = append(others, holder)
		}
	}
	if len(others) == 0 {
		return nil
	}
	if err := tx.Load(others...); err != nil {
		return err
	}
	all := claims{names, map[string]*entry{}, map[string]*entry{}, leaving}
	for _, e := range entries {
		all.defined[e.Graph.Name] = e
		if old := e.Graph.RenamedFrom; old != "" && (all.renamed[old] == nil || names.Dag(old) == e.Graph.Name) {
			all.renamed[old] = e
		}
	}
	for _, e := range entries {
		if err := tx.claimOldName(e, all); err != nil {
			return err
		}
		if err := tx.claimOwnName(e, all); err != nil {
			return err
		}
		if !e.takesOver() {
			continue
		}
		if err := cmp.Or(authz.Require(tx.Ctx, e.permission(), e.stored.Name), tx.checkNotDeleting(e.stored)); err != nil {
			return err
		}
	}
	return nil
}

// permission is what whoever brings the entry must have for each name that it takes.
func (e *entry) permission() authz.Permission {
	if e.synced {
		return authz.Schedule
	}
	return authz.Author
}

// claimOldName deals with an entry's renamed_from, which does nothing once that name leads to its DAG.
func (tx *Tx) claimOldName(e *entry, all claims) error {
	name, old := e.Graph.Name, e.Graph.RenamedFrom
	if old == "" || all.Dag(old) == name {
		return nil
	}
	if err := authz.Require(tx.Ctx, e.permission(), old); err != nil {
		return fmt.Errorf("DAG %s is renamed from %s: %w", name, old, err)
	}
	switch {
	case all.defined[old] != nil:
		e.refusal = renames.StillDefined(name, old)
	case all.renamed[old] != e:
		e.refusal = renames.ClaimedTwice(name, all.renamed[old].Graph.Name, old)
	case all.Dag(old) != old:
		e.refusal = fmt.Sprintf("DAG %s is renamed from %s, which has already been renamed to %s: give that name, or remove renamed_from", name, old, tx.shown(all.Dag(old)))
	case tx.dags[old] != nil && e.stored != nil:
		e.refusal = fmt.Sprintf("DAG %s cannot take over the history of %s, since it has its own: delete one of them, or remove renamed_from", name, old)
	case tx.dags[old] != nil:
		e.stored = tx.dags[old]
	}
	return nil
}

// claimOwnName deals with an entry whose name another DAG used to have. As long as that DAG's document says so, the entry is
// taken for its old document, which must not start afresh and run everything again.
func (tx *Tx) claimOwnName(e *entry, all claims) error {
	name := e.Graph.Name
	holder := tx.dags[all.Dag(name)]
	if holder == nil || holder.Name == name || holder == e.stored || e.refusal != "" {
		return nil
	}
	successor := cmp.Or(all.defined[holder.Name], all.renamed[holder.Name])
	var graph *dag.Graph
	var err error
	if successor != nil {
		graph = successor.Graph
	} else if graph, err = tx.graphs.Get(tx.Ctx, holder.VersionID); err != nil {
		return err
	}
	switch {
	case successor != nil && successor.Graph.Name != holder.Name:
		e.refusal = fmt.Sprintf("%s is a former name of %s, which is being renamed: register that first", name, tx.shown(holder.Name))
	case graph.RenamedFrom != name:
		e.releases = holder.Name
	case successor == nil && e.stored == nil && (!holder.Active || all.leaving(holder)): // the edit that renamed it has been undone
		e.stored = holder
	default:
		e.refusal = fmt.Sprintf("DAG %s has been renamed to %s: remove this document, or rename it back with renamed_from, "+
			"or to use the name for a new DAG, first remove renamed_from from that one", name, tx.shown(holder.Name))
	}
	return nil
}

func (tx *Tx) shown(name string) string {
	if authz.Caller(tx.Ctx).Can(authz.View, name) {
		return name
	}
	return "a DAG that you may not view"
}

// workOutNames gives an entry the former names that its DAG will have, if those change.
func (tx *Tx) workOutNames(e *entry) error {
	var was api.FormerNames
	if e.stored != nil && e.stored.Renames != nil {
		was = *e.stored.Renames
	}
	if !e.changed || e.refusal != "" || e.Graph.RenamedFrom == "" && len(e.Graph.TaskRenames)+len(was.Tasks) == 0 && !e.takesOver() {
		return nil
	}
	var before *dag.Graph
	if e.stored != nil {
		var err error
		before, err = tx.graphs.Get(tx.Ctx, e.stored.VersionID)
		if api.CodeOf(err) == api.InvalidDag {
			before = &dag.Graph{Name: e.stored.Name}
		} else if err != nil {
			return err
		}
	}
	if next, err := renames.Next(was, before, e.Graph); err != nil {
		e.refusal = err.Error()
	} else if !renames.Same(was, next) {
		e.former = &next
	}
	return nil
}

// changedNames returns the former names that the entries change, by the present names that those DAGs will have.
func changedNames(names *renames.Names, entries []*entry) map[string]api.FormerNames {
	changed := map[string]api.FormerNames{}
	for _, e := range entries {
		if e.former != nil {
			changed[e.Graph.Name] = *e.former
		}
	}
	for _, e := range entries {
		if e.releases == "" {
			continue
		}
		was, edited := changed[e.releases]
		if !edited {
			was = names.Of(e.releases)
		}
		changed[e.releases] = renames.Release(was, e.Graph.Name)
	}
	return changed
}

// storeNames follows the storing of the entries' rows.
func (tx *Tx) storeNames(entries []*entry) error {
	if !slices.ContainsFunc(entries, func(e *entry) bool { return e.former != nil || e.releases != "" }) {
		return nil
	}
	names, err := tx.graphs.Names(tx.Ctx)
	if err != nil {
		return err
	}
	for name, former := range changedNames(names, entries) {
		if err := tx.Later.Dag.Update().Where(entdag.Name(name)).SetRenames(&former).Exec(tx.Ctx); err != nil {
			return fmt.Errorf("store the former names of %s: %w", name, err)
		}
	}
	for _, e := range entries {
		if !e.takesOver() {
			continue
		}
		// Until the commit, graphs have the old name, and a claim in this transaction finds the row by it: so it stays in tx.dags.
		tx.Emit(&api.Event{Kind: api.DagEvent, State: api.Renamed, DagName: e.stored.Name, MapIndex: -1, Detail: &api.EventDetail{Names: true}})
		if err := tx.Audit("renameDag", e.Graph.Name, "from "+e.stored.Name); err != nil {
			return err
		}
	}
	return nil
}
