package cutover

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/pendingupdate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/ent/xcom"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// finishDag readies a DAG, all of whose history is stored, to go on from where Airflow stopped.
func (tx *Tx) finishDag(from api.ImportedDag, dryRun bool, report *api.ImportReport) error {
	d, err := tx.target(from.Name)
	if err != nil {
		return err
	}
	var progress registry.Progress
	if d.Paused {
		if err := tx.setPending(d, from.Pending, dryRun, report); err != nil {
			return fmt.Errorf("set the pending updates of %s: %w", d.Name, err)
		}
		if progress, err = tx.progressOf(d, from.Last, report); err != nil {
			return fmt.Errorf("find where the schedule of %s stopped: %w", d.Name, err)
		}
	}
	if dryRun {
		return nil
	}
	if d.Paused {
		if err := tx.adoptChildren(d); err != nil {
			return fmt.Errorf("find the runs that %s waits for: %w", d.Name, err)
		}
	}
	return tx.dags.NoteImport(d, stored(from.ReadAt), progress)
}

// progressOf returns how far Airflow has taken a DAG's schedule. It is zero if that is no further than it has got here.
func (tx *Tx) progressOf(d registry.Dag, ref *api.RunRef, report *api.ImportReport) (progress registry.Progress, _ error) {
	if ref == nil {
		return progress, nil
	}
	// Any run for that date will do: one that was made here has kept Airflow's out.
	run, err := tx.DB.DagRun.Query().Where(dagrun.DagID(d.ID), dagrun.LogicalDate(stored(ref.LogicalDate))).Order(dagrun.ByID()).First(tx.Ctx)
	if err != nil {
		return progress, ent.MaskNotFound(err)
	}
	table, last := d.Graph.Timetable, plan.Interval{Start: run.DataIntervalStart, End: run.DataIntervalEnd}
	if table.Trigger {
		last.Start = last.End
	}
	if isOffList(table, last) {
		report.Failures = append(report.Failures, fmt.Sprintf("DAG %s has a timetable whose intervals here do not include Airflow's last, so the next would overlap it "+
			"or leave a gap: set its start_date to %s", d.Name, last.End.UTC().Format(time.RFC3339)))
	}
	if d.LastInterval != nil && !last.End.After(d.LastInterval.End) {
		return progress, nil
	}
	if table.Repeats() && table.Start.After(last.End) {
		if next, ok := table.Unbounded().Next(&last, tx.Now, time.Time{}); ok && next.Start.Before(table.Start) {
			report.Notes = append(report.Notes, fmt.Sprintf("DAG %s has a start_date here of %s, which leaves out the intervals since Airflow's last ended at %s",
				d.Name, table.Start.Format(time.RFC3339), last.End.UTC().Format(time.RFC3339)))
		}
	}
	first, err := tx.DB.DagRun.Query().Where(dagrun.DagID(d.ID), dagrun.KindEQ(run.Kind)).Order(dagrun.ByLogicalDate()).First(tx.Ctx)
	if err != nil {
		return progress, err
	}
	return registry.Progress{First: first.LogicalDate, Last: &last}, nil
}

// isOffList reports whether a timetable's list passes over an interval without having it. A list counts from start_date,
// but without catchup Airflow counts a relativedelta from the day of its first run.
func isOffList(table timetable.Timetable, last plan.Interval) bool {
	return len(table.Listed) > 0 && table.Listed[0].Start.Before(last.End) &&
		!slices.ContainsFunc(table.Listed, func(listed timetable.Listed) bool { return listed.Equal(last) })
}

// setPending makes Airflow's queue the DAG's own. Airflow has consumed all else that an import or its OpenLineage events made
// pending. Updates that were made or reported here stay.
func (tx *Tx) setPending(d registry.Dag, refs []api.EventRef, dryRun bool, report *api.ImportReport) error {
	if d.Graph.OnDatasets == nil {
		return nil
	}
	listened, err := tx.DB.Dependency.Query().Where(dependency.DagID(d.ID), dependency.KindEQ(api.DatasetLink)).Select(dependency.FieldDatasetID).Ints(tx.Ctx)
	if err != nil {
		return err
	}
	var ids []int
	for chunk := range slices.Chunk(refs, store.Chunk) {
		places, err := tx.locate(chunk, false)
		if err != nil {
			return err
		}
		var found []int
		for _, place := range places {
			if place.row != nil && slices.Contains(listened, place.datasetID) {
				found = append(found, place.row.ID)
			} else if dryRun && slices.Contains(listened, place.datasetID) {
				report.Pending++
			}
		}
		// A run that was made here may have consumed one, and a clear may have withdrawn it.
		inputs, err := tx.DB.RunInput.Query().Where(runinput.UpdateIDIn(found...)).WithRun().All(tx.Ctx)
		if err != nil {
			return err
		}
		used := map[int]bool{}
		for _, input := range inputs {
			used[input.UpdateID] = used[input.UpdateID] || input.Edges.Run.DagID == d.ID && input.Edges.Run.Imported == nil
		}
		for _, place := range places {
			if place.row != nil && slices.Contains(listened, place.datasetID) && place.row.WithdrawnAt == nil && !used[place.row.ID] {
				ids = append(ids, place.row.ID)
			}
		}
	}
	ids = sets.Distinct(ids)
	report.Pending += len(ids)
	if dryRun {
		return nil
	}
	rows, err := tx.DB.PendingUpdate.Query().Where(pendingupdate.DagID(d.ID)).QueryDataUpdate().Unique(false).
		Where(dataupdate.Or(dataupdate.KeyHasPrefix(eventKeyPrefix), dataupdate.KeyHasPrefix(datasets.ReportedKey))).IDs(tx.Ctx)
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(rows, store.Chunk) {
		if _, err := tx.datasets.TakePending(d.ID, chunk...); err != nil {
			return err
		}
	}
	return tx.datasets.Pend(d.ID, ids)
}

// adoptChildren has each trigger_dag task that was waiting in Airflow go on waiting for the same run, and not start another.
func (tx *Tx) adoptChildren(d registry.Dag) error {
	var waiting []string
	for _, task := range d.Graph.Tasks {
		if task.TriggerDag != nil && task.TriggerDag.Wait {
			waiting = append(waiting, task.Name)
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	unfinished, err := tx.DB.DagRun.Query().Where(dagrun.DagID(d.ID), dagrun.VersionID(d.VersionID), dagrun.StateEQ(api.RunQueued), dagrun.ImportedNotNil()).All(tx.Ctx)
	if err != nil {
		return err
	}
	for _, run := range slices.DeleteFunc(unfinished, func(run *ent.DagRun) bool { return !untouched(run) }) {
		instances, err := tx.DB.TaskInstance.Query().Where(taskinstance.RunID(run.ID), taskinstance.TaskNameIn(waiting...), facts.StateIn(api.None)).
			WithValues(func(q *ent.XComQuery) { q.Where(xcom.Key(runs.ChildRunKey)) }).All(tx.Ctx)
		if err != nil {
			return err
		}
		for _, in := range instances {
			var name string
			if len(in.Edges.Values) > 0 && json.Unmarshal(in.Edges.Values[0].Value, &name) == nil {
				if err := tx.adoptChild(&runs.Run{DagRun: run, Graph: d.Graph}, in, name); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (tx *Tx) adoptChild(parent *runs.Run, in *ent.TaskInstance, name string) error {
	target, err := tx.dags.Row(parent.Graph.Task(in.TaskName).TriggerDag.Dag)
	if api.CodeOf(err) == api.NotFound {
		return nil
	} else if err != nil {
		return err
	}
	child, err := tx.DB.DagRun.Query().Where(dagrun.DagID(target.ID), dagrun.Name(name), dagrun.ImportedNotNil()).FirstID(tx.Ctx)
	if err != nil {
		return ent.MaskNotFound(err)
	}
	parent.Revision++
	parent.Imported.Revision++
	tx.Emit(parent.Event(api.RunEditEvent, api.Revised, "it waits for a run that it started in Airflow"))
	return cmp.Or(tx.Outdate(),
		tx.Later.DagRun.Update().Where(dagrun.ID(child)).SetKey(facts.ChildKey(in.ID)).Exec(tx.Ctx),
		tx.Later.DagRun.Update().Where(dagrun.ID(parent.ID)).SetRevision(parent.Revision).SetImported(parent.Imported).Exec(tx.Ctx),
		tx.Later.TaskInstance.Update().Where(taskinstance.ID(in.ID)).SetState(api.Deferred).SetStartedAt(tx.Now).SetFirstStartedAt(tx.Now).Exec(tx.Ctx))
}
