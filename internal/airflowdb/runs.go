package airflowdb

import (
	"bytes"
	"cmp"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// Sizes of what is held at once.
const (
	runsAtOnce    = 500
	batchBytes    = 1 << 20  // what a batch aims for
	maxBatchBytes = 16 << 20 // of several runs, and of one run's XComs
	instanceBytes = 150      // about what one takes in a batch
	maxConfBytes  = 1 << 20
)

// run is a run and its ID in Airflow.
type run struct {
	api.ImportedRun
	id int64
}

var runKinds = map[string]api.RunKind{"scheduled": api.ScheduledRun, "backfill": api.BackfillRun, "dataset_triggered": api.DatasetRun, "asset_triggered": api.DatasetRun}

var runStates = map[string]api.RunState{"success": api.RunSuccess, "failed": api.RunFailed}

// latestRun returns a DAG's run with the latest date among those that meet a condition, or nil.
func (r *reading) latestRun(dag, condition string) (found *api.RunRef, _ error) {
	var name string
	var date moment
	err := r.each(r.ctx, "SELECT r.run_id, {date} FROM dag_run r WHERE r.dag_id = ? AND "+condition+" ORDER BY {date} DESC LIMIT 1", []any{dag}, []any{&name, &date}, func() error {
		found = &api.RunRef{Dag: dag, Name: name, LogicalDate: date.Time}
		return nil
	})
	return found, err
}

// needed returns what tells the runs that a DAG needs to go on, however old: that of its last scheduled interval with any
// of later dates, which must not run again, and the latest and the latest success, which later runs look back to.
func (r *reading) needed(dag string) (func(*run) bool, error) {
	var found []*api.RunRef
	for _, condition := range []string{"r.run_type = 'scheduled'", "r.run_type = 'backfill'", "r.state = 'success'", "1 = 1"} {
		ref, err := r.latestRun(dag, condition)
		if err != nil {
			return nil, err
		}
		found = append(found, ref)
	}
	last := cmp.Or(found[0], found[1]) // as in Airflow, a schedule that has not run goes on after a backfill
	r.dags[dag].Last = last
	return func(one *run) bool {
		return last != nil && !one.LogicalDate.Before(last.LogicalDate) ||
			slices.ContainsFunc(found[2:], func(ref *api.RunRef) bool { return ref != nil && ref.Name == one.Name })
	}, nil
}

func (r *reading) readRuns(w Wanted) error {
	needed, err := r.needed(w.Name)
	if err != nil {
		return err
	}
	var passedOver []*run // the run before, if it was left out
	for after, size := int64(-1), 4; ; {
		page, err := r.runsAfter(w.Name, after)
		if len(page) == 0 || err != nil {
			return err
		}
		after = page[len(page)-1].id
		var chosen []*run
		for _, one := range page {
			switch {
			case !one.State.Ended():
				chosen, passedOver = append(append(chosen, passedOver...), one), nil // depends_on_past looks at that one
			case needed(one) || !cmp.Or(one.EndedAt, one.LogicalDate).Before(w.Since):
				chosen, passedOver = append(chosen, one), nil
			default:
				passedOver = []*run{one}
			}
		}
		for len(chosen) > 0 {
			some := chosen[:min(size, len(chosen))]
			taken, err := r.sendRuns(some)
			if errors.Is(err, errTooLarge) {
				size = max(len(some)/4, 1)
				continue
			} else if err != nil {
				return err
			}
			chosen, size = chosen[len(some):], max(min(len(some)*batchBytes/taken, 4*size, runsAtOnce), 1)
		}
	}
}

// runsAfter reads a page of a DAG's runs, without their task instances.
func (r *reading) runsAfter(dag string, after int64) (page []*run, _ error) {
	var id int64
	var name, kind string
	var state, note sql.NullString
	var date, ownDate, start, end, queued, started, ended moment
	var conf []byte
	notes := "NULL"
	if r.hasNotes {
		notes = "(SELECT n.content FROM dag_run_note n WHERE n.dag_run_id = r.id)"
	}
	size := 0
	err := r.each(r.ctx, `SELECT r.id, r.run_id, r.run_type, r.state, {date}, {own_date}, r.data_interval_start, r.data_interval_end,
		r.queued_at, r.start_date, r.end_date, r.conf, `+notes+` FROM dag_run r WHERE r.dag_id = ? AND r.id > ? ORDER BY r.id LIMIT ?`, []any{dag, after, runsAtOnce},
		[]any{&id, &name, &kind, &state, &date, &ownDate, &start, &end, &queued, &started, &ended, &conf, &note}, func() error {
			one := &run{id: id, ImportedRun: api.ImportedRun{RunRef: api.RunRef{Dag: dag, Name: name, LogicalDate: date.Time}, Undated: ownDate.IsZero(),
				Kind: cmp.Or(runKinds[kind], api.ManualRun), State: cmp.Or(runStates[state.String], api.RunQueued), IntervalStart: start.Time, IntervalEnd: end.Time,
				QueuedAt: queued.Time, StartedAt: started.Time, EndedAt: ended.Time, Note: note.String}}
			var err error
			if one.Conf, err = readConf(conf); err != nil {
				one.Error = "its conf could not be brought from Airflow: " + err.Error()
				if !one.State.Ended() { // it must not go on without
					one.State = api.RunFailed
				}
			}
			page, size = append(page, one), size+len(one.Conf)
			if size > maxBatchBytes {
				return errTooLarge
			}
			return nil
		})
	if errors.Is(err, errTooLarge) { // the page ends here
		err = nil
	}
	return page, err
}

// readConf reads a run's conf, which Airflow 2 pickles. It returns nil for an empty one.
func readConf(stored []byte) (conf json.RawMessage, err error) {
	if len(stored) == 0 {
		return nil, nil
	}
	if stored[0] == pickleStart {
		conf, err = unpickle(stored, maxConfBytes)
	} else {
		conf = compactJSON(stored)
	}
	switch {
	case err != nil:
		return nil, err
	case string(conf) == "{}" || string(conf) == "null":
		return nil, nil
	case len(conf) == 0 || conf[0] != '{' || len(conf) > maxConfBytes:
		return nil, fmt.Errorf("it is not a JSON object of at most %d MiB", maxConfBytes>>20)
	}
	return conf, nil
}

// compactJSON returns nil for what is not JSON.
func compactJSON(text []byte) json.RawMessage {
	var compact bytes.Buffer
	if !utf8.Valid(text) || json.Compact(&compact, text) != nil {
		return nil
	}
	return compact.Bytes()
}

var errTooLarge = errors.New("too much was read at once")

type instanceKey struct {
	run, task string
	index     int
}

// sendRuns reads the task instances and XComs of some runs of one DAG, sends them, and returns about how many bytes that took.
// It sends nothing, and returns errTooLarge, if several runs come to too much.
func (r *reading) sendRuns(some []*run) (size int, _ error) {
	batch, byName := api.ImportBatch{Runs: make([]api.ImportedRun, len(some))}, map[string]*api.ImportedRun{}
	names := []any{some[0].Dag}
	for i, one := range some {
		batch.Runs[i] = one.ImportedRun
		byName[one.Name], names, size = &batch.Runs[i], append(names, one.Name), size+2*instanceBytes+len(one.Conf)
	}
	grow := func(more int) error {
		size += more
		if size > maxBatchBytes && len(some) > 1 {
			return errTooLarge
		}
		return nil
	}
	xcoms, leftOut, err := r.xcomsOf(some, grow)
	if err != nil {
		return 0, err
	}
	var key instanceKey
	var state, host sql.NullString
	var try, maxTries sql.NullInt64
	var queued, started, ended moment
	count := 0
	err = r.each(r.ctx, `SELECT run_id, task_id, map_index, state, try_number, max_tries, queued_dttm, start_date, end_date, hostname
		FROM task_instance WHERE dag_id = ? AND run_id IN `+marks(len(some)), names,
		[]any{&key.run, &key.task, &key.index, &state, &try, &maxTries, &queued, &started, &ended, &host}, func() error {
			if of := byName[key.run]; of != nil {
				count, of.Instances = count+1, append(of.Instances, api.ImportedInstance{Task: key.task, MapIndex: key.index, State: taskState(state.String),
					TryNumber: int(try.Int64), MaxTries: int(maxTries.Int64), QueuedAt: queued.microseconds(), StartedAt: started.microseconds(),
					EndedAt: ended.microseconds(), Host: host.String, XComs: xcoms[key]})
			}
			return grow(instanceBytes)
		})
	if err != nil {
		return 0, err
	}
	for _, one := range batch.Runs {
		// The server knows a run that has not changed by its text, so the order must not be the database's.
		slices.SortFunc(one.Instances, func(a, b api.ImportedInstance) int {
			return cmp.Or(strings.Compare(a.Task, b.Task), a.MapIndex-b.MapIndex)
		})
		if one.Error != "" {
			r.sink.Note(fmt.Sprintf("run %s of %s: %s", one.Name, one.Dag, one.Error))
		}
	}
	for _, note := range leftOut {
		r.sink.Note(note)
	}
	r.progress.Instances += count
	r.sink.Progress(r.progress)
	return size, r.sink.Send(batch)
}

var taskStates = func() map[string]api.TaskState {
	states := map[string]api.TaskState{}
	for _, name := range api.None.Values() {
		states[strings.ToLower(name)] = api.TaskState(name)
	}
	return states
}()

func taskState(name string) api.TaskState { return cmp.Or(taskStates[name], api.None) }

// xcomsOf reads the XComs of some runs, and says which were too large.
func (r *reading) xcomsOf(some []*run, grow func(int) error) (_ map[instanceKey][]api.XCom, leftOut []string, _ error) {
	ids := make([]any, len(some))
	for i, one := range some {
		ids[i] = one.id
	}
	found, total := map[instanceKey][]api.XCom{}, 0
	var of instanceKey
	var key string
	var stored []byte
	err := r.each(r.ctx, "SELECT x.run_id, x.task_id, x.map_index, x.key, x.value FROM xcom x WHERE x.dag_run_id IN "+marks(len(ids))+
		" ORDER BY x.dag_run_id, x.task_id, x.map_index, x.key", ids, []any{&of.run, &of.task, &of.index, &key, &stored}, func() error {
		x := api.XCom{Key: key, Value: xcomValue(stored)}
		if len(x.Value) > api.MaxXComBytes || len(some) == 1 && total+len(x.Value) > maxBatchBytes {
			reason := fmt.Sprintf("an import takes %d MiB for an XCom, and %d MiB for those of a run", api.MaxXComBytes>>20, maxBatchBytes>>20)
			leftOut = append(leftOut, fmt.Sprintf("XCom %s of task %s of %s was left out in some runs: %s", key, of.task, some[0].Dag, reason))
			if key != api.ReturnValue {
				return nil
			}
			x = api.XCom{Key: api.NotKept, Value: jsontext.Must(reason)}
		}
		found[of], total = append(found[of], x), total+len(x.Value)
		return grow(len(x.Key) + len(x.Value) + instanceBytes/4)
	})
	return found, leftOut, err
}

// xcomValue returns a value as a task here would have left it: as Airflow's JSON, or else, as for a pickle, as its bytes.
func xcomValue(stored []byte) json.RawMessage {
	if len(stored) == 0 {
		return json.RawMessage("null")
	}
	if value := compactJSON(stored); value != nil {
		return value
	}
	return jsontext.Must(map[string]string{"__bytes__": base64.StdEncoding.EncodeToString(stored)})
}

// isRecent reports whether a run is among those that a bound lets in.
func isRecent(state string, ended, since time.Time) bool {
	return runStates[state] == "" || !ended.Before(since)
}
