package registry

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagversion"
	"github.com/freshet-dev/freshet/ent/pool"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/renames"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// Effect is what registering did to a DAG.
type Effect string

// The effects.
const (
	Created   Effect = "CREATED"
	Updated   Effect = "UPDATED"
	Unchanged Effect = "UNCHANGED"
)

// Registered is one DAG's part of a Registration.
type Registered struct {
	Name    string
	Version int
	Effect  Effect
}

// Registration is the outcome of Register.
type Registration struct {
	Dags     []Registered
	Datasets []Described
	Warnings []lineage.Finding
}

// entry is a document on its way to being stored.
type entry struct {
	*dag.Definition
	file     string
	synced   bool
	confined bool // whoever brings it is not an admin

	renaming

	stored  *ent.Dag // nil for a new DAG
	changed bool     // it needs a new version
	history timetable.History
	backlog *timetable.Backlog // that it takes up again

	text       typedText
	storedText string // the digest of its current version's
	keepsText  bool   // its text is that of the DAG folder, which this registration is not
}

// changesHands reports whether an unchanged document needs a new version all the same: an admin takes it from an author,
// or an author moves or revives an admin's, whose tasks find their scripts by its file.
func (e *entry) changesHands() bool {
	if isConfined(e.stored) {
		return !e.confined
	}
	return e.confined && (!e.stored.Active || !e.stored.Synced && e.stored.File != e.file)
}

// Confines reports whether the tasks of one of a DAG's versions are confined.
func Confines(d *ent.Dag, versionID int) bool { return versionID <= d.ConfinedThrough }

func isConfined(d *ent.Dag) bool { return Confines(d, d.VersionID) }

// Register stores all of the DAGs and datasets, or none. files gives, by DAG, the path of its file on the runners, if it has one.
func (s *Service) Register(ctx context.Context, definitions []*dag.Definition, files map[string]string, dryRun bool,
	declarations ...*dag.Declaration) (result Registration, err error) {
	names, err := s.Tx.graphs.Names(ctx)
	if err != nil {
		return result, err
	}
	for _, definition := range definitions {
		if err := mayRegister(ctx, definition.Graph, names); err != nil {
			return result, err
		}
	}
	confined := !authz.Caller(ctx).Can(authz.Admin, authz.Everything)
	register := func(tx *Tx) error {
		entries := make([]*entry, len(definitions))
		for i, definition := range definitions {
			entries[i] = &entry{Definition: definition, file: files[definition.Graph.Name], confined: confined}
		}
		if err := tx.compare(entries, func(*ent.Dag) bool { return false }); err != nil {
			return err
		}
		edits, described, err := tx.compareDatasets(declarations, entries, dryRun)
		if err != nil {
			return err
		}
		result = Registration{Datasets: described}
		for _, e := range entries {
			if e.refusal != "" {
				return api.Errorf(api.InvalidDag, "%w", dag.Problems{{Dag: e.Graph.Name, Message: e.refusal}})
			}
			one := Registered{Name: e.Graph.Name, Version: 1, Effect: Created}
			if stored := e.stored; stored != nil {
				one.Version, one.Effect = stored.Version, Unchanged
				if e.changed {
					one.Version, one.Effect = stored.Version+1, Updated
				}
				if followed := stored.Synced && stored.Active; followed && e.changed && !dryRun {
					return api.Errorf(api.Conflict, "DAG %s follows the file %s in the server's DAG folder: edit or remove that file", stored.Name, stored.File)
				} else if followed {
					e.file, e.synced, e.keepsText = stored.File, true, true
				}
			}
			if confined && one.Effect == Updated && !isConfined(e.stored) {
				result.Warnings = append(result.Warnings, lineage.Finding{Code: "CONFINED", Dag: one.Name, Message: fmt.Sprintf(
					"an admin registered the last version of %s: a server that confines authors' tasks will confine this one's, until an admin registers it", one.Name)})
			}
			result.Dags = append(result.Dags, one)
		}
		refusals, warnings, err := tx.check(entries, nil)
		if err != nil {
			return err
		}
		if len(refusals) > 0 {
			return api.Errorf(api.InvalidDag, "%w", problemsOf(refusals))
		}
		result.Warnings = append(result.Warnings, warnings...)
		if dryRun {
			return nil
		}
		if err := tx.store(entries); err != nil {
			return err
		}
		return tx.datasets.Declare(edits)
	}
	if dryRun {
		err = register(s.Reading(s.Writer.Reading(ctx, s.Store.Read)))
		return result, err
	}
	// Other writes need not wait while the lineage is brought up to date.
	if err := s.Tx.lineage.View(ctx, func(*lineage.Graph) {}); err != nil {
		return result, err
	}
	err = s.WriteAlone(ctx, register)
	return result, err
}

// mayRegister also keeps an author from starting, through trigger_dag, a DAG that they could not trigger themselves.
func mayRegister(ctx context.Context, graph *dag.Graph, names *renames.Names) error {
	if err := authz.Require(ctx, authz.Author, graph.Name); err != nil {
		return err
	}
	for _, task := range graph.Tasks {
		if child := task.Starts(); child != "" {
			if err := cmp.Or(authz.Require(ctx, authz.Operate, child), authz.Require(ctx, authz.Operate, names.Dag(child))); err != nil {
				return fmt.Errorf("task %s triggers %s: %w", task.Name, child, err)
			}
		}
	}
	return nil
}

func problemsOf(findings []lineage.Finding) dag.Problems {
	problems := make(dag.Problems, len(findings))
	for i, finding := range findings {
		problems[i] = dag.Problem{Dag: finding.Dag, Message: finding.Message}
	}
	return problems
}

// compare finds what is stored under each entry's name, or under the one that it had, and whether its meaning differs.
// leaving reports whether the registration removes an active DAG that is not among the entries.
func (tx *Tx) compare(entries []*entry, leaving func(*ent.Dag) bool) error {
	for chunk := range slices.Chunk(entries, store.Chunk) {
		names := make([]string, len(chunk))
		for i, e := range chunk {
			names[i] = e.Graph.Name
		}
		if err := tx.Load(names...); err != nil {
			return err
		}
		for _, e := range chunk {
			e.stored = tx.dags[e.Graph.Name]
			if err := tx.checkNotDeleting(e.stored); err != nil {
				return err
			}
		}
	}
	if err := tx.findRenamed(entries, leaving); err != nil {
		return err
	}
	for chunk := range slices.Chunk(entries, store.Chunk) {
		var current []int
		for _, e := range chunk {
			if e.stored != nil {
				current = append(current, e.stored.VersionID)
			}
		}
		versions, err := tx.DB.DagVersion.Query().Where(dagversion.IDIn(current...)).Select(dagversion.FieldDigest, dagversion.FieldTextDigest).All(tx.Ctx)
		if err != nil {
			return fmt.Errorf("read DAG versions: %w", err)
		}
		digests, texts := map[int]string{}, map[int]string{}
		for _, version := range versions {
			digests[version.ID], texts[version.ID] = version.Digest, version.TextDigest
		}
		for _, e := range chunk {
			if e.stored != nil {
				e.storedText = texts[e.stored.VersionID]
			}
			e.changed = e.stored == nil || digests[e.stored.VersionID] != e.Digest || e.changesHands()
			if err := cmp.Or(tx.workOutHistory(e), tx.workOutNames(e)); err != nil {
				return err
			}
		}
	}
	return nil
}

// check judges all DAGs together, as they would be with these entries, and without the DAGs that are removed.
func (tx *Tx) check(entries []*entry, removed []string) (refusals, warnings []lineage.Finding, err error) {
	pools, err := tx.DB.Pool.Query().Select(pool.FieldName).Strings(tx.Ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("read the pools: %w", err)
	}
	visible := func(name string) bool { return authz.Caller(tx.Ctx).Can(authz.View, name) }
	proposed, err := tx.propose(entries, removed, visible)
	if err != nil {
		return nil, nil, err
	}
	err = tx.lineage.View(tx.Ctx, func(all *lineage.Graph) {
		refusals, warnings = all.Check(visible, tx.Now, proposed.graphs, proposed.removed)
	})
	refusals, warnings = proposed.blame(refusals, warnings, visible)
	for _, e := range entries {
		if notice, ok := e.bridgeNotice(); ok {
			warnings = append(warnings, notice)
		}
	}
	for _, e := range entries {
		graph, named := e.Graph, []string{"", plan.DefaultPool}
		for _, task := range graph.Tasks {
			if !slices.Contains(named, task.Pool) && !slices.Contains(pools, task.Pool) {
				named = append(named, task.Pool)
				warnings = append(warnings, lineage.Finding{Code: "UNKNOWN_POOL", Dag: graph.Name,
					Message: fmt.Sprintf("task %s of %s uses pool %q, which does not exist: it will wait until the pool is made", task.Name, graph.Name, task.Pool)})
			}
		}
	}
	return refusals, warnings, err
}
