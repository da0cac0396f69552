package cutover

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/deadline"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/settings"
	"github.com/freshet-dev/freshet/internal/store"
)

// stepWeight bounds one step. A row weighs 1, and so does each bytesPerRow of its values.
const (
	stepWeight  = 800
	bytesPerRow = 2 << 10
)

// incoming is a run on its way in.
type incoming struct {
	*api.ImportedRun
	digest    string
	instances []instance
	weight    int
}

// runs stores runs, as many in a step as fit.
func (im *importer) runs(all []api.ImportedRun) error {
	if err := im.markSecrets(all); err != nil {
		return fmt.Errorf("look for secrets in XComs: %w", err)
	}
	for len(all) > 0 {
		count := 1
		for count < len(all) && all[count].Dag == all[0].Dag {
			count++
		}
		if err := im.runsOfDag(all[:count]); err != nil {
			return fmt.Errorf("import the runs of %s: %w", all[0].Dag, err)
		}
		all = all[count:]
	}
	return nil
}

func (im *importer) runsOfDag(all []api.ImportedRun) error {
	var d registry.Dag
	if err := im.step(func(tx *Tx, _ *api.ImportReport) (err error) {
		d, err = tx.target(all[0].Dag)
		return err
	}); err != nil {
		return err
	}
	prepared := make([]*incoming, len(all))
	for i := range all {
		var err error
		if prepared[i], err = prepare(&all[i], d.Graph); err != nil {
			return err
		}
	}
	for _, group := range inSteps(prepared, func(in *incoming) int { return in.weight }) {
		var err error
		if group[0].weight > stepWeight && !im.dryRun {
			err = im.largeRun(d, group[0])
		} else {
			err = im.step(func(tx *Tx, report *api.ImportReport) error { return tx.storeRuns(d, group, im.dryRun, report) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// inSteps cuts a list into parts of at most stepWeight. An item that is heavier is alone in its part.
func inSteps[T any](items []T, weigh func(T) int) (steps [][]T) {
	for len(items) > 0 {
		count, weight := 1, weigh(items[0])
		for count < len(items) && weight+weigh(items[count]) <= stepWeight {
			count, weight = count+1, weight+weigh(items[count])
		}
		steps, items = append(steps, items[:count]), items[count:]
	}
	return steps
}

// prepare does, outside the writer, all that needs no stored state.
func prepare(run *api.ImportedRun, graph *dag.Graph) (*incoming, error) {
	if err := cmp.Or(settings.CheckName("run", run.Name), api.CheckDate(run.LogicalDate), dagrun.KindValidator(run.Kind), dagrun.StateValidator(run.State)); err != nil {
		return nil, api.Errorf(api.BadInput, "run %q: %s", run.Name, err)
	}
	sum := sha256.Sum256(jsontext.Must(run))
	in := &incoming{ImportedRun: run, digest: base64.RawStdEncoding.EncodeToString(sum[:15]), weight: 3 + len(run.Conf)/bytesPerRow}
	var err error
	in.instances, err = instancesOf(run, graph)
	for _, one := range in.instances {
		in.weight += one.weight()
	}
	return in, err
}

// placed is a run that is to be stored, and the row that it replaces, if any.
type placed struct {
	*incoming
	old, row *ent.DagRun
}

func datesOf(refs []api.RunRef) []time.Time {
	dates := make([]time.Time, len(refs))
	for i, ref := range refs {
		dates[i] = stored(ref.LogicalDate)
	}
	return dates
}

func stored(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }

func storedOrNil(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(stored(t))
}

// keyOf gives a run the key that it would have had here, so that no schedule, trigger or backfill makes a second for its date.
func keyOf(run *api.ImportedRun) string {
	if run.Undated || run.Kind == api.DatasetRun {
		return "imported " + run.Name
	}
	return facts.DateKey(stored(run.LogicalDate))
}

// untouched reports whether a run is still as an import left it.
func untouched(row *ent.DagRun) bool {
	return row.Imported != nil && row.Imported.State == row.State && row.Imported.Revision == row.Revision
}

// place decides which of some runs are to be stored, and counts them all. prepared is their DAG as it was when they were prepared.
func (tx *Tx) place(prepared registry.Dag, group []*incoming, report *api.ImportReport) (chosen []placed, _ error) {
	d, err := tx.target(prepared.Name)
	if err != nil {
		return nil, err
	} else if d.VersionID != prepared.VersionID {
		return nil, api.Errorf(api.Conflict, "the DAG was changed during the import: import again")
	}
	byName, byKey, err := tx.storedRuns(d, group)
	if err != nil {
		return nil, err
	}
	for _, in := range group {
		old, holder := byName[in.Name], byKey[keyOf(in.ImportedRun)]
		old = cmp.Or(old, holder)
		switch {
		case old != nil && old.Imported != nil && old.Imported.Digest == in.digest:
			report.Unchanged++
			if !old.State.Ended() {
				report.Unfinished++
			}
		case old != nil && old.Kind != api.TrackedRun && !untouched(old), holder != nil && holder != old:
			report.Notes = append(report.Notes, fmt.Sprintf("run %s of %s was left out, since a run for its date was made or changed here", in.Name, d.Name))
		case !in.State.Ended() && !d.Paused:
			report.Notes = append(report.Notes, fmt.Sprintf("run %s of %s was left out, since it has not ended and the DAG is not paused here", in.Name, d.Name))
		default:
			chosen = append(chosen, placed{in, old, tx.rowOf(d, in, old)})
			in.count(report)
		}
	}
	return chosen, nil
}

func (in *incoming) count(report *api.ImportReport) {
	report.Runs, report.Instances = report.Runs+1, report.Instances+len(in.Instances)
	if !in.State.Ended() {
		report.Unfinished++
	}
	for _, one := range in.instances {
		report.XComs += len(one.xcoms)
	}
}

// storedRuns reads the runs that have the names, dates or keys of some that are coming in, or that OpenLineage made for them.
func (tx *Tx) storedRuns(d registry.Dag, group []*incoming) (byName, byKey map[string]*ent.DagRun, _ error) {
	var refs []api.RunRef
	var keys []string
	for _, in := range group {
		refs, keys = append(refs, in.RunRef), append(keys, keyOf(in.ImportedRun), facts.TrackedKey(in.Name))
	}
	dated, err := tx.DB.DagRun.Query().Where(dagrun.DagID(d.ID), dagrun.LogicalDateIn(datesOf(refs)...)).All(tx.Ctx)
	if err != nil {
		return nil, nil, err
	}
	keyed, err := tx.DB.DagRun.Query().Where(dagrun.DagID(d.ID), dagrun.KeyIn(keys...)).All(tx.Ctx)
	byName, byKey = map[string]*ent.DagRun{}, map[string]*ent.DagRun{}
	for _, row := range slices.Concat(dated, keyed) {
		byName[row.Name], byKey[row.Key] = row, row
	}
	return byName, byKey, err
}

// rowOf returns a run's row. One that has not ended is QUEUED, and goes on from where it was once its DAG is unpaused.
func (tx *Tx) rowOf(d registry.Dag, in *incoming, old *ent.DagRun) *ent.DagRun {
	interval := plan.Interval{Start: in.IntervalStart, End: in.IntervalEnd}
	if interval.Start.IsZero() || interval.End.Before(interval.Start) {
		interval, _ = d.Timetable().At(in.LogicalDate)
	}
	created := stored(cmp.Or(in.QueuedAt, in.StartedAt, interval.End))
	row := &ent.DagRun{DagID: d.ID, VersionID: d.VersionID, Name: in.Name, Key: keyOf(in.ImportedRun), Kind: in.Kind, State: api.RunQueued,
		LogicalDate: stored(in.LogicalDate), DataIntervalStart: stored(interval.Start), DataIntervalEnd: stored(interval.End), Conf: in.Conf,
		DueAt: created, CreatedAt: created, CreatedBy: source, Note: commit.Storable(in.Note), Error: commit.Storable(in.Error)}
	if in.Kind == api.ScheduledRun {
		row.DueAt = row.DataIntervalEnd
	}
	if in.State.Ended() {
		row.State, row.StartedAt, row.EndedAt = in.State, storedOrNil(in.StartedAt), storedOrNil(cmp.Or(in.EndedAt, in.StartedAt, created))
	}
	if old != nil {
		row.ID, row.Revision = old.ID, old.Revision+1
		if strings.HasPrefix(old.Key, facts.ChildKeyPrefix) { // see adoptChildren
			row.Key = old.Key
		}
	}
	row.Imported = &api.ImportMark{Digest: in.digest, State: row.State, Revision: row.Revision}
	return row
}

var (
	runColumns = []string{dagrun.FieldDagID, dagrun.FieldVersionID, dagrun.FieldName, dagrun.FieldKey, dagrun.FieldKind, dagrun.FieldState,
		dagrun.FieldRevision, dagrun.FieldLogicalDate, dagrun.FieldDataIntervalStart, dagrun.FieldDataIntervalEnd, dagrun.FieldConf, dagrun.FieldDueAt,
		dagrun.FieldCreatedAt, dagrun.FieldCreatedBy, dagrun.FieldStartedAt, dagrun.FieldEndedAt, dagrun.FieldClearedAt, dagrun.FieldClockAt, dagrun.FieldSpent,
		dagrun.FieldNote, dagrun.FieldError, dagrun.FieldImported}
	runInserter = store.NewInserter[ent.DagRun](dagrun.Table, "", append([]string{dagrun.FieldID}, runColumns...)...)
	runUpdater  = store.NewUpdater[ent.DagRun](dagrun.Table, runColumns)
)

// storeRuns stores some runs whole.
func (tx *Tx) storeRuns(d registry.Dag, group []*incoming, dryRun bool, report *api.ImportReport) error {
	chosen, err := tx.place(d, group, report)
	if len(chosen) == 0 || dryRun {
		return err
	}
	if err := tx.writeRuns(d.Graph, chosen); err != nil {
		return err
	}
	var instances []instance
	for _, p := range chosen {
		if p.old != nil {
			if _, err := tx.Later.TaskInstance.Delete().Where(taskinstance.RunID(p.row.ID)).Exec(tx.Ctx); err != nil {
				return err
			}
		}
		instances = append(instances, inRun(p.row.ID, p.instances)...)
	}
	return tx.storeInstances(instances)
}

// writeRuns writes the rows of runs, and tells the scheduler of those that concern it.
func (tx *Tx) writeRuns(graph *dag.Graph, chosen []placed) error {
	var fresh, replaced []*ent.DagRun
	var replacedIDs []int
	for _, p := range chosen {
		if p.old == nil {
			fresh = append(fresh, p.row)
		} else {
			replaced, replacedIDs = append(replaced, p.row), append(replacedIDs, p.row.ID)
		}
	}
	if len(replaced) > 0 {
		if err := tx.Outdate(); err != nil {
			return err
		}
		if _, err := tx.Later.Deadline.Delete().Where(deadline.RunIDIn(replacedIDs...)).Exec(tx.Ctx); err != nil {
			return err
		}
	}
	if err := cmp.Or(runInserter.Insert(tx.Conn, fresh...), runUpdater.Set(tx.Conn, replaced...)); err != nil {
		return err
	}
	for _, p := range chosen {
		run := runs.Run{DagRun: p.row, Graph: graph}
		if p.old != nil {
			tx.Emit(run.Event(api.RunEditEvent, api.Revised, "it was imported from Airflow"))
		}
		if !run.State.Ended() {
			tx.Emit(run.StateEvent("Airflow had not finished it"))
		}
	}
	tx.noteStep(graph, chosen[0].row)
	return nil
}

// noteStep makes the event by which other servers, which remember IDs, learn of a step.
func (tx *Tx) noteStep(graph *dag.Graph, row *ent.DagRun) {
	tx.Emit((&runs.Run{DagRun: row, Graph: graph}).Event(api.RunEditEvent, api.Noted, ""))
}

// largeRun stores a run in several steps. Until the last it counts as failed, so that nothing starts on a part of it.
func (im *importer) largeRun(d registry.Dag, in *incoming) error {
	var partial *ent.DagRun
	err := im.step(func(tx *Tx, report *api.ImportReport) error {
		chosen, err := tx.place(d, []*incoming{in}, report)
		partial = nil
		if len(chosen) == 0 {
			return err
		}
		partial = chosen[0].row
		partial.State, partial.EndedAt, partial.Error = api.RunFailed, new(tx.Now), "its import from Airflow has not finished: import again"
		partial.Imported.Digest, partial.Imported.State = "", partial.State
		return tx.writeRuns(d.Graph, chosen)
	})
	if err != nil || partial == nil {
		return err
	}
	onward := func(do func(*Tx) error) error {
		return im.step(func(tx *Tx, _ *api.ImportReport) error {
			if same, err := tx.DB.DagRun.Query().Where(dagrun.ID(partial.ID), dagrun.Revision(partial.Revision)).Exist(tx.Ctx); !same {
				return cmp.Or[error](err, api.Errorf(api.Conflict, "run %s was changed during the import: import again", in.Name))
			}
			tx.noteStep(d.Graph, partial)
			return do(tx)
		})
	}
	for left := partial.Revision > 0; left; {
		if err := onward(func(tx *Tx) error {
			ids, err := tx.DB.TaskInstance.Query().Where(taskinstance.RunID(partial.ID)).Limit(stepWeight / 2).IDs(tx.Ctx)
			if err == nil {
				_, err = tx.Later.TaskInstance.Delete().Where(taskinstance.IDIn(ids...)).Exec(tx.Ctx)
			}
			left = len(ids) > 0
			return err
		}); err != nil {
			return err
		}
	}
	for _, some := range inSteps(in.instances, instance.weight) {
		if err := onward(func(tx *Tx) error { return tx.storeInstances(inRun(partial.ID, some)) }); err != nil {
			return err
		}
	}
	return onward(func(tx *Tx) error {
		chosen, err := tx.place(d, []*incoming{in}, &api.ImportReport{})
		if len(chosen) == 0 {
			return cmp.Or[error](err, api.Errorf(api.Conflict, "the DAG was unpaused during the import: pause it, and import again"))
		}
		return tx.writeRuns(d.Graph, chosen)
	})
}
