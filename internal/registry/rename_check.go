package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagversion"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/token"
	"github.com/freshet-dev/freshet/ent/variable"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/renames"
	"github.com/freshet-dev/freshet/internal/store"
)

// proposal is the graphs that a registration changes, with the names that they will then have.
type proposal struct {
	graphs   []*dag.Graph
	removed  []string
	warnings []lineage.Finding
	linked   map[string]bool // the DAGs among graphs that change only because their links follow a rename
	renamer  string          // an entry that makes them follow
}

// propose follows the renames through the entries, and through the registered DAGs whose links they turn.
func (tx *Tx) propose(entries []*entry, removed []string, visible func(string) bool) (*proposal, error) {
	names, err := tx.graphs.Names(tx.Ctx)
	if err != nil {
		return nil, err
	}
	changed := changedNames(names, entries)
	if len(changed) > 0 {
		names = names.With(changed)
	}
	p := &proposal{removed: slices.Clone(removed), linked: map[string]bool{}}
	follow := func(canonical []byte, name string) error {
		graph, err := dag.Load(canonical)
		if err != nil {
			return err
		}
		for _, link := range names.Follow(graph, name) {
			p.warnings = append(p.warnings, link.Warning(name, visible))
		}
		p.graphs = append(p.graphs, graph)
		return nil
	}
	for _, e := range entries {
		if !names.Touches(e.Graph) {
			p.graphs = append(p.graphs, e.Graph)
		} else if err := follow(e.Canonical, e.Graph.Name); err != nil {
			return nil, err
		}
		if e.takesOver() {
			p.removed = append(p.removed, e.stored.Name)
		}
		if e.former != nil || e.releases != "" {
			p.renamer = e.Graph.Name
		}
		if e.releases != "" {
			p.warnings = append(p.warnings, lineage.Finding{Code: renames.Code, Dag: e.Graph.Name, Message: fmt.Sprintf(
				"%s is a former name of %s: links to it now lead to the new DAG, which has no history", e.Graph.Name, tx.shown(e.releases))})
		}
	}
	if len(changed) == 0 {
		return p, nil
	}
	linked, err := tx.linkedTo(changed, entries, p.removed)
	if err != nil {
		return nil, err
	}
	for _, version := range linked {
		name := version.Edges.Dag.Name
		p.linked[name] = follow(version.Canonical, name) == nil // one that no longer compiles has no links
	}
	unfit, err := tx.patternWarnings(entries)
	p.warnings = append(p.warnings, unfit...)
	return p, err
}

// linkedTo returns the current versions of the other active DAGs that name any of some DAGs, by any name that those have had.
func (tx *Tx) linkedTo(changed map[string]api.FormerNames, entries []*entry, removed []string) (found []*ent.DagVersion, _ error) {
	var targets []string
	for name, former := range changed {
		targets = append(targets, slices.Concat([]string{name}, former.Dags, former.Released)...)
	}
	versions := map[string]int{}
	for chunk := range slices.Chunk(targets, store.Chunk) {
		rows, err := tx.DB.Dag.Query().Where(entdag.Active(true), entdag.HasDependenciesWith(
			dependency.KindIn(api.NeedsLink, api.SensorLink, api.TriggerLink), dependency.TargetDagIn(chunk...))).Select(entdag.FieldName, entdag.FieldVersionID).All(tx.Ctx)
		if err != nil {
			return nil, fmt.Errorf("find the links to renamed DAGs: %w", err)
		}
		for _, row := range rows {
			versions[row.Name] = row.VersionID
		}
	}
	for _, e := range entries {
		delete(versions, e.Graph.Name)
	}
	for _, name := range removed {
		delete(versions, name)
	}
	for ids := range slices.Chunk(slices.Sorted(maps.Values(versions)), store.Chunk) {
		rows, err := tx.DB.DagVersion.Query().Where(dagversion.IDIn(ids...)).Order(dagversion.ByID()).WithDag().All(tx.Ctx)
		if err != nil {
			return nil, fmt.Errorf("read the DAGs that name renamed ones: %w", err)
		}
		found = append(found, rows...)
	}
	return found, nil
}

// blame leaves out the warnings about linked DAGs that the caller may not see, and gives their refusals to the DAG that is renamed.
func (p *proposal) blame(refusals, warnings []lineage.Finding, visible func(string) bool) (_, _ []lineage.Finding) {
	for i := range refusals {
		if p.linked[refusals[i].Dag] {
			refusals[i].Dag = p.renamer
		}
	}
	return refusals, slices.DeleteFunc(append(p.warnings, warnings...), func(w lineage.Finding) bool { return p.linked[w.Dag] && !visible(w.Dag) })
}

// patternWarnings tells of the patterns of DAG names that a renamed DAG no longer fits. Unlike links, those do not follow it.
func (tx *Tx) patternWarnings(entries []*entry) (warnings []lineage.Finding, _ error) {
	if !slices.ContainsFunc(entries, (*entry).takesOver) {
		return nil, nil
	}
	var settings [3][]struct {
		Dags []string `json:"dags"`
	}
	var holders [3][]struct {
		Grants []api.Grant `json:"grants"`
	}
	for _, err := range []error{
		tx.DB.Variable.Query().Select(variable.FieldDags).Scan(tx.Ctx, &settings[0]),
		tx.DB.Connection.Query().Select(variable.FieldDags).Scan(tx.Ctx, &settings[1]),
		tx.DB.WebhookTarget.Query().Select(variable.FieldDags).Scan(tx.Ctx, &settings[2]),
		tx.DB.User.Query().Select(token.FieldGrants).Scan(tx.Ctx, &holders[0]),
		tx.DB.UserGroup.Query().Select(token.FieldGrants).Scan(tx.Ctx, &holders[1]),
		tx.DB.Token.Query().Where(token.RevokedAtIsNil()).Select(token.FieldGrants).Scan(tx.Ctx, &holders[2]),
	} {
		if err != nil {
			return nil, fmt.Errorf("read the patterns of DAG names: %w", err)
		}
	}
	patterns := map[string][][]string{}
	for i, kind := range []string{"variables", "connections", "webhooks"} {
		for _, row := range settings[i] {
			patterns[kind] = append(patterns[kind], row.Dags)
		}
	}
	for _, row := range slices.Concat(holders[:]...) {
		for _, grant := range row.Grants {
			patterns["grants"] = append(patterns["grants"], []string{grant.Dags})
		}
	}
	for _, e := range entries {
		if !e.takesOver() {
			continue
		}
		loses := func(list []string) bool {
			return authz.MatchesAny(list, e.stored.Name) && !authz.MatchesAny(list, e.Graph.Name)
		}
		lost := slices.DeleteFunc(slices.Sorted(maps.Keys(patterns)), func(kind string) bool { return !slices.ContainsFunc(patterns[kind], loses) })
		if len(lost) > 0 {
			warnings = append(warnings, lineage.Finding{Code: renames.Code, Dag: e.Graph.Name, Message: fmt.Sprintf(
				"some %s have patterns that fit %s but not %s, and no longer apply to it: an admin can add the new name", strings.Join(lost, ", "), e.stored.Name, e.Graph.Name)})
		}
	}
	return warnings, nil
}
