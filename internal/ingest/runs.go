package ingest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/outsiderun"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/store"
)

// outsideRun is the run of an outside job, while a transaction works on it.
type outsideRun struct {
	*openlineage.Run
	id           string
	parent, root openlineage.Relative
	was          openlineage.State
	changed      bool

	try      api.TryRef // that it is or descends from; zero if none
	sender   api.TryRef // whose own token has told of it in this transaction
	attached bool       // it was stored with no try, so any that it has is new
	tracked  bool       // this transaction has found that it is that instance
}

func (r *outsideRun) stateEvent() *api.Event {
	return &api.Event{Kind: api.JobEvent, State: string(r.State()), RunName: r.id, Message: r.Job.Value, MapIndex: -1}
}

// family is the outside runs that a transaction has read, by ID.
type family struct {
	tx       *Tx
	runs     map[string]*outsideRun
	children map[string][]*outsideRun
}

func (tx *Tx) newFamily() *family {
	return &family{tx: tx, runs: map[string]*outsideRun{}, children: map[string][]*outsideRun{}}
}

func (tx *Tx) storeOutsideRuns(f *family, changed []*outsideRun) (err error) {
	if len(changed) == 0 {
		return nil
	}
	if err := tx.track(changed); err != nil {
		return err
	}
	if changed, err = f.attach(changed); err != nil {
		return err
	}
	for _, r := range changed {
		if r.State() != r.was {
			tx.Emit(r.stateEvent())
		}
	}
	if err := tx.updateOutputs(changed); err != nil {
		return err
	}
	if err := tx.adoptAssertions(changed); err != nil {
		return err
	}
	if err := f.save(changed); err != nil {
		return err
	}
	return tx.releaseLateHolds(changed)
}

// merge adds events to their runs, and returns those that have changed.
func (f *family) merge(events []*openlineage.Event) (changed []*outsideRun, _ error) {
	if len(events) == 0 {
		return nil, nil
	}
	ids := make([]string, len(events))
	for i, e := range events {
		ids[i] = e.RunID
	}
	stored, err := f.read(f.tx.DB.OutsideRun.Query().Where(outsiderun.UUIDIn(ids...)))
	if err != nil {
		return nil, err
	}
	for _, e := range events {
		r := f.runs[e.RunID]
		if r == nil {
			r = &outsideRun{Run: &openlineage.Run{}, id: e.RunID}
			f.runs[r.id], stored = r, append(stored, r)
		}
		if err := r.claim(e.Sender); err != nil {
			return nil, err
		}
		if r.Add(e) && !r.changed {
			r.changed, changed = true, append(changed, r)
		}
	}
	f.relate(stored)
	return changed, nil
}

// read returns those of the runs found that it did not have.
func (f *family) read(query *ent.OutsideRunQuery) (added []*outsideRun, _ error) {
	rows, err := query.All(f.tx.Ctx)
	if err != nil {
		return nil, fmt.Errorf("read the runs of outside jobs: %w", err)
	}
	for _, row := range rows {
		if f.runs[row.UUID] != nil {
			continue
		}
		run, err := openlineage.Decode[openlineage.Run](row.Merged)
		if err != nil {
			return nil, fmt.Errorf("read run %s: %w", row.UUID, err)
		}
		f.runs[row.UUID] = &outsideRun{Run: run, id: row.UUID, was: run.State(), try: api.TryRef{InstanceID: row.InstanceID, TryNumber: row.TryNumber},
			attached: row.InstanceID == 0}
		added = append(added, f.runs[row.UUID])
	}
	return added, nil
}

func (f *family) relate(runs []*outsideRun) {
	for _, r := range runs {
		r.parent, r.root = r.Ancestry()
		f.children[r.parent.Run.ID] = append(f.children[r.parent.Run.ID], r)
	}
}

// attach finds the task instance of each of these runs, and hands it down to their descendants, which may have reported
// before them. It returns the runs given, and the others that it has changed. A run that has an instance keeps it.
func (f *family) attach(changed []*outsideRun) ([]*outsideRun, error) {
	above, err := f.triesOfParents(changed)
	if err != nil {
		return nil, err
	}
	var gained []*outsideRun
	for _, r := range changed {
		if r.try.InstanceID != 0 && !r.tracked {
			continue
		}
		self, err := f.tx.ownTry(r.id, r.Namespace.Value) // one of our own events, come back
		if err != nil {
			return nil, err
		}
		parent, err := f.tx.ownTry(r.parent.Run.ID, r.parent.Job.Namespace)
		if err != nil {
			return nil, err
		}
		r.try = cmp.Or(r.try, r.sender, self, parent, above[r.parent.Run.ID])
		if r.try.InstanceID != 0 {
			gained = append(gained, r)
		}
	}
	for len(gained) > 0 {
		var next []*outsideRun
		for chunk := range slices.Chunk(gained, store.Chunk) {
			ids := make([]string, len(chunk))
			for i, r := range chunk {
				ids[i] = r.id
			}
			added, err := f.read(f.tx.DB.OutsideRun.Query().Where(outsiderun.ParentIn(ids...)))
			if err != nil {
				return nil, err
			}
			f.relate(added)
		}
		for _, r := range gained {
			for _, child := range f.children[r.id] {
				if child.try.InstanceID != 0 {
					continue
				}
				child.try, next = r.try, append(next, child)
				if !child.changed {
					child.changed, changed = true, append(changed, child)
				}
			}
		}
		gained = next
	}
	return changed, nil
}

// triesOfParents returns the tries that the parents of these runs are stored with, by run ID.
func (f *family) triesOfParents(runs []*outsideRun) (map[string]api.TryRef, error) {
	tries := map[string]api.TryRef{}
	for _, r := range runs {
		if r.try.InstanceID == 0 && r.parent.Run.ID != "" {
			tries[r.parent.Run.ID] = api.TryRef{}
		}
	}
	if len(tries) == 0 {
		return nil, nil
	}
	rows, err := f.tx.DB.OutsideRun.Query().Where(outsiderun.UUIDIn(slices.Collect(maps.Keys(tries))...)).
		Select(outsiderun.FieldUUID, outsiderun.FieldInstanceID, outsiderun.FieldTryNumber).All(f.tx.Ctx)
	for _, row := range rows {
		tries[row.UUID] = api.TryRef{InstanceID: row.InstanceID, TryNumber: row.TryNumber}
	}
	return tries, err
}

func own(run *runs.Run, namespace string) openlineage.OwnRun {
	return openlineage.OwnRun{Namespace: namespace, Dag: run.Graph.Name, Name: run.Name, ID: run.ID}
}

// ownTry returns the try that an OpenLineage run is, or the zero value if it is not ours.
func (tx *Tx) ownTry(runID, namespace string) (api.TryRef, error) {
	ref, ok := openlineage.TryOf(runID)
	if !ok {
		return api.TryRef{}, nil
	}
	found, err := tx.runs.InstancesByID([]int{ref.InstanceID})
	if len(found) == 0 {
		return api.TryRef{}, err
	}
	run := own(found[0].Run, namespace)
	for _, run.Dag = range found[0].Run.Graph.AllNames() { // the try may have begun before its DAG was renamed
		if run.Try("", ref).Run.ID == runID {
			return ref, nil
		}
	}
	return api.TryRef{}, nil
}

var outsideRunInserter = store.NewInserter[ent.OutsideRun](outsiderun.Table, `ON CONFLICT (uuid) DO UPDATE SET job = excluded.job, parent = excluded.parent,
	instance_id = excluded.instance_id, try_number = excluded.try_number, first_at = excluded.first_at, received_at = excluded.received_at, merged = excluded.merged`,
	outsiderun.FieldUUID, outsiderun.FieldJob, outsiderun.FieldParent, outsiderun.FieldInstanceID, outsiderun.FieldTryNumber, outsiderun.FieldFirstAt, outsiderun.FieldReceivedAt, outsiderun.FieldMerged)

func (f *family) save(runs []*outsideRun) error {
	var rows []*ent.OutsideRun
	for _, r := range runs {
		merged, err := encodeMerged("run "+r.id, r.Run)
		if err != nil {
			return err
		}
		rows = append(rows, &ent.OutsideRun{UUID: r.id, Job: r.Job.Value, Parent: r.parent.Run.ID, InstanceID: r.try.InstanceID,
			TryNumber: r.try.TryNumber, FirstAt: r.First.Time(), ReceivedAt: f.tx.Now, Merged: merged})
	}
	if err := outsideRunInserter.Insert(f.tx.Conn, rows...); err != nil {
		return fmt.Errorf("store the runs of outside jobs: %w", err)
	}
	return nil
}
