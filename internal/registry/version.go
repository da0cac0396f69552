package registry

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/task"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/store"
)

var (
	versionUpdater = store.NewUpdater[ent.Dag](entdag.Table, []string{entdag.FieldVersionID, entdag.FieldConfinedThrough})
	taskInserter   = store.NewInserter[ent.Task](task.Table, "",
		task.FieldVersionID, task.FieldName, task.FieldAction, task.FieldUpstream)
	dependencyInserter = store.NewInserter[ent.Dependency](dependency.Table, "",
		dependency.FieldDagID, dependency.FieldKind, dependency.FieldTaskName, dependency.FieldTargetDag, dependency.FieldDatasetID, dependency.FieldURI)
)

// maxAbsences is how many of the periods in which it was not active a DAG remembers.
const maxAbsences = 100

// bulk is how many rows one of ent's bulk inserts takes.
const bulk = 50

// store writes the entries that differ from what is stored.
func (tx *Tx) store(entries []*entry) error {
	newTexts, err := tx.storeTexts(entries)
	if err == nil {
		err = tx.storeDags(entries)
	}
	if err == nil && newTexts {
		err = tx.dropUnusedTexts()
	}
	return err
}

func (tx *Tx) storeDags(entries []*entry) error {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool {
		return !e.changed && e.stored.Active && e.stored.File == e.file && e.stored.Synced == e.synced
	})
	var fresh, changed []*entry
	var known []int
	var written []string
	for _, e := range entries {
		for _, t := range e.Graph.Tasks {
			if cmp.Or(t.Owner, e.Graph.Owner) != "" {
				written = append(written, t.Outlets...)
			}
		}
		if e.stored != nil {
			known = append(known, e.stored.ID)
		}
		if e.changed {
			changed = append(changed, e)
		}
		if e.stored == nil {
			fresh = append(fresh, e)
		} else if err := tx.updateDag(e); err != nil {
			return fmt.Errorf("store DAG %s: %w", e.Graph.Name, err)
		}
	}
	for chunk := range slices.Chunk(fresh, bulk) {
		made, err := tx.DB.Dag.MapCreateBulk(chunk, func(create *ent.DagCreate, i int) {
			e := chunk[i]
			describe(create.Mutation(), e)
			create.SetName(e.Graph.Name).SetPaused(e.Graph.Paused).SetVersion(1).SetVersionID(0).SetRegisteredAt(tx.Now).SetAwakeAt(tx.Now)
		}).Save(tx.Ctx)
		if err != nil {
			return fmt.Errorf("store DAGs: %w", err)
		}
		for i, row := range made {
			chunk[i].stored = row
		}
	}
	if err := tx.storeVersions(changed); err != nil {
		return fmt.Errorf("store DAG versions: %w", err)
	}
	wrote, err := tx.ownedThrough(known...)
	if err != nil {
		return err
	}
	if err := tx.storeDependencies(changed); err != nil {
		return fmt.Errorf("store dependencies: %w", err)
	}
	if err := tx.storeNames(entries); err != nil {
		return err
	}
	for _, e := range entries {
		subject := fmt.Sprintf("version %d", e.stored.Version)
		if err := tx.announce(e.Graph.Name, api.Registered, "applyDags", subject, e.former != nil || e.releases != ""); err != nil {
			return err
		}
	}
	return tx.datasets.Describe(append(written, wrote...)...)
}

func describe(m *ent.DagMutation, e *entry) {
	g := e.Graph
	m.SetDescription(commit.Storable(g.Description))
	m.SetOwner(g.Owner)
	m.SetTags(append([]string{}, g.Tags...))
	m.SetSchedule(g.Schedule)
	m.SetTimezone(g.Timetable.Location.String())
	m.SetActive(true)
	m.SetFile(e.file)
	m.SetSynced(e.synced)
	m.SetHistory(&e.history)
}

func (tx *Tx) updateDag(e *entry) error {
	update := tx.DB.Dag.Update().Where(entdag.ID(e.stored.ID))
	describe(update.Mutation(), e)
	if e.takesOver() {
		update.SetName(e.Graph.Name)
	}
	if !e.stored.Active || e.changed {
		update.SetAwakeAt(tx.Now)
	}
	if !e.stored.Active {
		absences := catalog.Absences(e.stored)
		absences[len(absences)-1].End = tx.Now
		update.SetAbsences(absences[max(len(absences)-maxAbsences, 0):])
	}
	if e.backlog != nil && e.backlog.After != nil {
		update.SetLastInterval(e.backlog.After)
	} else if e.backlog != nil {
		update.ClearLastInterval().ClearScheduledFrom()
	}
	if e.changed {
		e.stored.Version++
		update.SetVersion(e.stored.Version)
	}
	return update.Exec(tx.Ctx)
}

func (tx *Tx) storeVersions(entries []*entry) error {
	for chunk := range slices.Chunk(entries, bulk) {
		versions, err := tx.DB.DagVersion.MapCreateBulk(chunk, func(create *ent.DagVersionCreate, i int) {
			e := chunk[i]
			create.SetDagID(e.stored.ID).SetVersion(e.stored.Version).SetDigest(e.Digest).SetCanonical(e.Canonical).SetCreatedAt(tx.Now)
			if e.text.digest != "" {
				create.SetTextDigest(e.text.digest)
			}
			if author := authz.Caller(tx.Ctx); !author.Can(authz.View, authz.Everything) {
				create.SetReadable(author.Patterns(authz.View))
			}
		}).Save(tx.Ctx)
		if err != nil {
			return err
		}
		var rows []*ent.Task
		var dags []*ent.Dag
		for i, version := range versions {
			e := chunk[i]
			if e.confined {
				e.stored.ConfinedThrough = version.ID
			}
			dags = append(dags, &ent.Dag{ID: e.stored.ID, VersionID: version.ID, ConfinedThrough: e.stored.ConfinedThrough})
			tx.datasets.KnowVersion(version.ID, e.Graph)
			tx.OnCommit(func() { tx.graphs.Put(version.ID, e.Graph) })
			for _, t := range e.Graph.Tasks {
				upstream := make([]string, len(t.Upstream))
				for i, up := range t.Upstream {
					upstream[i] = up.Name
				}
				rows = append(rows, &ent.Task{VersionID: version.ID, Name: t.Name, Action: t.Kind(), Upstream: upstream})
			}
		}
		if err := errors.Join(versionUpdater.Set(tx.Conn, dags...), taskInserter.Insert(tx.Conn, rows...)); err != nil {
			return err
		}
	}
	return nil
}

type link struct {
	kind           api.LinkKind
	task, dag, uri string
}

func linksOf(g *dag.Graph) (links []link) {
	needs := func(task string, needs []dag.Need) {
		for _, need := range needs {
			links = append(links, link{api.NeedsLink, task, need.Dag, need.Dataset})
		}
	}
	datasets := func(kind api.LinkKind, task string, uris []string) {
		for _, uri := range uris {
			links = append(links, link{kind, task, "", uri})
		}
	}
	if g.OnDatasets != nil && g.TrackOnly {
		datasets(api.InletLink, "", g.OnDatasets.Datasets()) // it starts elsewhere, so no update is to wait for it here
	} else if g.OnDatasets != nil {
		datasets(api.DatasetLink, "", g.OnDatasets.Datasets())
	}
	needs("", g.Needs)
	for i, promise := range g.Freshness {
		if i == 0 || g.Freshness[i-1].Dataset != promise.Dataset {
			links = append(links, link{api.PromiseLink, "", "", promise.Dataset})
		}
	}
	for _, t := range g.Tasks {
		needs(t.Name, t.Needs)
		datasets(api.InletLink, t.Name, t.Inlets)
		datasets(api.OutletLink, t.Name, t.Outlets)
		if t.WaitFor != nil {
			links = append(links, link{api.SensorLink, t.Name, t.WaitFor.Dag, ""})
		}
		if t.Airflow != nil && t.Airflow.WaitsFor != "" {
			links = append(links, link{api.SensorLink, t.Name, t.Airflow.WaitsFor, ""})
		}
		if child := t.Starts(); child != "" {
			links = append(links, link{api.TriggerLink, t.Name, child, ""})
		}
	}
	return links
}

func (tx *Tx) storeDependencies(entries []*entry) error {
	links := make([][]link, len(entries))
	found, err := tx.foundOf(entries)
	if err != nil {
		return err
	}
	var uris []string
	for i, e := range entries {
		links[i] = linksOf(e.Graph)
		for _, one := range found[e.Graph.Name] {
			links[i] = append(links[i], foundLinks(e.Graph.Task(one.Row.TaskName), one.Lineage)...)
		}
		for _, l := range links[i] {
			if l.uri != "" {
				uris = append(uris, l.uri)
			}
		}
	}
	datasets, err := tx.datasets.IDs(uris...)
	if err != nil {
		return err
	}
	var rows []*ent.Dependency
	for i, e := range entries {
		for _, l := range links[i] {
			rows = append(rows, &ent.Dependency{DagID: e.stored.ID, Kind: l.kind, TaskName: l.task, TargetDag: l.dag, DatasetID: datasets[l.uri], URI: l.uri})
		}
		if e.stored.Version == 1 {
			continue
		}
		if _, err := tx.DB.Dependency.Delete().Where(dependency.DagID(e.stored.ID)).Exec(tx.Ctx); err != nil {
			return err
		}
	}
	tx.datasets.ForgetConsumers()
	return dependencyInserter.Insert(tx.Conn, rows...)
}
