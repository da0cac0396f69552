package registry

import (
	"errors"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// SetPaused pauses or unpauses a DAG. What that means for its runs is left to the caller.
func (tx *Tx) SetPaused(d Dag, paused bool) error {
	history := tx.pausedHistory(d.Dag, paused || !d.Active || !isScheduledHere(d.Graph)).WithoutSpannedBridge(d.Graph.Timetable, d.LastInterval, tx.Now)
	if err := tx.DB.Dag.Update().Where(entdag.ID(d.ID)).SetPaused(paused).SetAwakeAt(tx.Now).SetHistory(&history).Exec(tx.Ctx); err != nil {
		return fmt.Errorf("pause or unpause %s: %w", d.Name, err)
	}
	if paused {
		return tx.dagChanged(d.Name, api.Paused, "pauseDag", "")
	}
	return tx.dagChanged(d.Name, api.Unpaused, "unpauseDag", "")
}

// CheckRemoval refuses to delete a DAG that would come back, and returns warnings about those that rely on it.
func (tx *Tx) CheckRemoval(d *ent.Dag) ([]lineage.Finding, error) {
	if d.Synced && d.Active {
		return nil, api.Errorf(api.Conflict, "DAG %s follows the file %s, and would come back: remove it from there first", d.Name, d.File)
	}
	_, warnings, err := tx.check(nil, []string{d.Name})
	return warnings, err
}

// Delete deletes a DAG with all its history. Its runs must have been stopped.
func (tx *Tx) Delete(d *ent.Dag) error {
	wrote, err := tx.ownedThrough(d.ID)
	if err != nil {
		return err
	}
	if err := tx.DB.Dag.DeleteOneID(d.ID).Exec(tx.Ctx); err != nil {
		return fmt.Errorf("delete %s: %w", d.Name, err)
	}
	if err := errors.Join(tx.dropUnusedTexts(), tx.Outdate()); err != nil {
		return err
	}
	return errors.Join(tx.announce(d.Name, api.Deleted, "deleteDag", "", d.Renames != nil), tx.datasets.Describe(wrote...))
}

var scheduleUpdater = store.NewUpdater[ent.Dag](entdag.Table, []string{entdag.FieldLastInterval, entdag.FieldScheduledFrom})

// StoreProgress stores how far the schedules of some DAGs have got.
func (tx *Tx) StoreProgress(dags []*ent.Dag) error { return scheduleUpdater.Set(tx.Conn, dags...) }

func (tx *Tx) deactivate(name string) error {
	row, err := tx.Row(name)
	if err != nil {
		return err
	}
	absences := catalog.Absences(row)
	if row.Active {
		absences = append(absences, timetable.Interval{Start: tx.Now})
	}
	if err := tx.DB.Dag.Update().Where(entdag.ID(row.ID)).SetActive(false).SetAwakeAt(tx.Now).SetHistory(tx.pausedHistory(row, true)).
		SetAbsences(absences).Exec(tx.Ctx); err != nil {
		return fmt.Errorf("deactivate %s: %w", name, err)
	}
	wrote, err := tx.ownedThrough(row.ID)
	return errors.Join(err, tx.dagChanged(name, api.Deactivated, "syncDagFolder", "its file no longer has it"), tx.datasets.Describe(wrote...))
}

// Dag is a DAG with its current graph.
type Dag struct {
	*ent.Dag
	Graph *dag.Graph
}

// Permitted returns a DAG that the caller has a permission for.
func (tx *Tx) Permitted(name string, permission authz.Permission) (Dag, error) {
	if err := authz.Require(tx.Ctx, permission, name); err != nil {
		return Dag{}, err
	}
	d, err := tx.Get(name)
	if err == nil && permission != authz.View {
		err = tx.checkNotDeleting(d.Dag)
	}
	return d, err
}

// checkNotDeleting refuses a change that would be deleted with its DAG. Its code has the DAG folder try again.
func (tx *Tx) checkNotDeleting(d *ent.Dag) error {
	if d == nil || tx.Deleting == nil {
		return nil
	}
	if deleting, err := tx.Deleting(d.ID); err != nil || !deleting {
		return err
	}
	return api.Errorf(api.Unavailable, "DAG %s is being deleted: try again in a moment", d.Name)
}

func (tx *Tx) Get(name string) (Dag, error) {
	found, err := tx.Row(name)
	if err != nil {
		return Dag{}, err
	}
	graph, err := tx.graphs.Get(tx.Ctx, found.VersionID)
	return Dag{found, graph}, err
}

func (tx *Tx) Row(name string) (*ent.Dag, error) {
	if err := tx.Load(name); err != nil {
		return nil, err
	}
	if found := tx.dags[name]; found != nil {
		return found, nil
	}
	return nil, api.Errorf(api.NotFound, "DAG %q is not registered", name)
}

func (tx *Tx) Load(names ...string) error {
	known := tx.dags
	for chunk := range slices.Chunk(sets.Missing(known, names), store.Chunk) {
		found, err := tx.DB.Dag.Query().Where(entdag.NameIn(chunk...)).All(tx.Ctx)
		if err != nil {
			return fmt.Errorf("read DAGs: %w", err)
		}
		for _, d := range found {
			known[d.Name] = d
		}
	}
	return nil
}

// IsLoaded reports whether readDags has found a DAG.
func (tx *Tx) IsLoaded(name string) bool { return tx.dags[name] != nil }

// dagChanged follows any change to a DAG's row.
func (tx *Tx) dagChanged(name, change, action, subject string) error {
	return tx.announce(name, change, action, subject, false)
}

// announce is dagChanged for a change that may make some names lead elsewhere.
func (tx *Tx) announce(name, change, action, subject string, changesNames bool) error {
	delete(tx.dags, name)
	e := &api.Event{Kind: api.DagEvent, State: change, DagName: name, Message: subject, MapIndex: -1}
	if changesNames {
		e.Detail = &api.EventDetail{Names: true}
		tx.OutdateOnCommit()
	}
	tx.Emit(e)
	return tx.Audit(action, name, subject)
}
