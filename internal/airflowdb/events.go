package airflowdb

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

const (
	eventsAtOnce = 1000
	maxPending   = 1000 // events of one dataset, for one DAG
	maxExtra     = 32 << 10
)

// event is a dataset event, and what decides whether and how it is sent.
type event struct {
	api.ImportedEvent
	id      int64
	name    string // of its asset; Airflow 2 has none
	aliases []string
	recent  bool // it, or a run that consumed it, is within the bound
}

// readEvents sends the events since a time, and any other that is pending, is its dataset's latest, or started a run that was sent.
func (r *reading) readEvents(since time.Time) error {
	pendingFor, err := r.readQueue()
	if err != nil {
		return err
	}
	latest, err := column[int64](r.ctx, r.DB, "SELECT max(id) FROM {dataset}_event GROUP BY {dataset}_id ORDER BY 1")
	if err != nil {
		return err
	}
	for after := int64(-1); ; {
		page, err := r.eventsAfter(after, since)
		if len(page) == 0 || err != nil {
			return err
		}
		after = page[len(page)-1].id
		var batch api.ImportBatch
		for _, e := range page {
			if _, isLatest := slices.BinarySearch(latest, e.id); !e.recent && !isLatest && pendingFor[e.id] == nil {
				continue
			}
			for _, form := range e.forms() {
				batch.Events = append(batch.Events, form)
				for _, d := range pendingFor[e.id] {
					d.Pending = append(d.Pending, form.EventRef)
				}
			}
		}
		r.progress.Events += len(batch.Events)
		r.sink.Progress(r.progress)
		if err := r.sink.Send(batch); err != nil {
			return err
		}
	}
}

// forms returns the event, and the same as an update of each alias that it came through, since here an alias is a dataset.
func (e *event) forms() []api.ImportedEvent {
	forms := []api.ImportedEvent{e.ImportedEvent}
	for _, alias := range e.aliases {
		asset := map[string]any{"name": nil, "uri": e.URI, "extra": json.RawMessage("{}")}
		if e.name != "" {
			asset["name"] = e.name
		}
		if e.Details != nil {
			asset["extra"] = e.Details
		}
		form := e.ImportedEvent
		form.URI, form.Key, form.Details = "airflow-alias://"+alias, e.Key+" "+alias, jsontext.Must(map[string]any{"assets": []any{asset}})
		forms = append(forms, form)
	}
	return forms
}

// readQueue returns the DAGs for which each event is pending. Airflow queues a dataset for a DAG, and its next run takes all the
// events of that dataset since the last that it took.
func (r *reading) readQueue() (map[int64][]*api.ImportedDag, error) {
	type entry struct {
		dag, uri string
		dataset  int64
		at       moment
	}
	var queue []entry
	var one entry
	err := r.each(r.ctx, "SELECT q.target_dag_id, s.uri, s.id, q.created_at FROM {dataset}_dag_run_queue q JOIN {dataset} s ON s.id = q.{dataset}_id", nil,
		[]any{&one.dag, &one.uri, &one.dataset, &one.at}, func() error {
			if r.dags[one.dag] != nil {
				queue = append(queue, one)
			}
			return nil
		})
	if err != nil {
		return nil, err
	}
	pendingFor := map[int64][]*api.ImportedDag{}
	for _, q := range queue {
		ids, err := column[int64](r.ctx, r.DB, `SELECT id FROM {dataset}_event WHERE {dataset}_id = ? AND id > (SELECT coalesce(max(e.id), -1)
			FROM dag_run r JOIN dagrun_{dataset}_event l ON l.dag_run_id = r.id JOIN {dataset}_event e ON e.id = l.event_id WHERE r.dag_id = ? AND e.{dataset}_id = ?)
			ORDER BY id DESC LIMIT ?`, q.dataset, q.dag, q.dataset, maxPending)
		if err != nil {
			return nil, err
		}
		d := r.dags[q.dag]
		for _, id := range ids {
			pendingFor[id] = append(pendingFor[id], d)
		}
		if len(ids) == 0 { // airflow db clean deletes events, and leaves the queue
			ref := api.EventRef{URI: q.uri, Key: fmt.Sprint("queued ", q.at.UnixMicro(), " ", q.dag)}
			d.Pending = append(d.Pending, ref)
			if err := r.sink.Send(api.ImportBatch{Events: []api.ImportedEvent{{EventRef: ref, At: q.at.Time}}}); err != nil {
				return nil, err
			}
		}
	}
	return pendingFor, nil
}

// eventsAfter reads a page of events, with their producers, consumers and aliases.
func (r *reading) eventsAfter(after int64, since time.Time) (page []*event, _ error) {
	var id int64
	var uri string
	var name, dag, task, runName, state sql.NullString
	var at, date, ended moment
	var extra []byte
	byID, names := map[int64]*event{}, map[int]string{2: "NULL", 3: "s.name"}[r.Major]
	err := r.each(r.ctx, `SELECT e.id, s.uri, `+names+`, e.extra, e.timestamp, e.source_task_id, r.dag_id, r.run_id, {date}
		FROM {dataset}_event e JOIN {dataset} s ON s.id = e.{dataset}_id LEFT JOIN dag_run r ON r.dag_id = e.source_dag_id AND r.run_id = e.source_run_id
		WHERE e.id > ? ORDER BY e.id LIMIT ?`, []any{after, eventsAtOnce}, []any{&id, &uri, &name, &extra, &at, &task, &dag, &runName, &date}, func() error {
		// With its time, the key also tells it from an event of another Airflow.
		e := &event{id: id, name: name.String, recent: !at.Before(since),
			ImportedEvent: api.ImportedEvent{EventRef: api.EventRef{URI: uri, Key: fmt.Sprint(id, " ", at.UnixMicro())}, At: at.Time, Task: task.String}}
		if details := compactJSON(extra); len(details) > maxExtra {
			r.sink.Note(fmt.Sprintf("the extra of some events of %s was left out, since it is larger than %d KiB", uri, maxExtra>>10))
		} else if string(details) != "{}" && string(details) != "null" {
			e.Details = details
		}
		if dag.Valid {
			e.Producer = &api.RunRef{Dag: dag.String, Name: runName.String, LogicalDate: date.Time}
		}
		page, byID[id] = append(page, e), e
		return nil
	})
	if len(page) == 0 || err != nil {
		return nil, err
	}
	bounds := []any{after, page[len(page)-1].id}
	err = r.each(r.ctx, `SELECT l.event_id, r.dag_id, r.run_id, {date}, r.state, r.end_date FROM dagrun_{dataset}_event l JOIN dag_run r ON r.id = l.dag_run_id
		WHERE l.event_id > ? AND l.event_id <= ?`, bounds, []any{&id, &dag, &runName, &date, &state, &ended}, func() error {
		if e := byID[id]; e != nil && r.dags[dag.String] != nil {
			e.Consumers = append(e.Consumers, api.RunRef{Dag: dag.String, Name: runName.String, LogicalDate: date.Time})
			e.recent = e.recent || isRecent(state.String, ended.Time, r.since[dag.String])
		}
		return nil
	})
	if err != nil || !r.hasAliases {
		return page, err
	}
	err = r.each(r.ctx, `SELECT l.event_id, a.name FROM {dataset}_alias_{dataset}_event l JOIN {dataset}_alias a ON a.id = l.alias_id
		WHERE l.event_id > ? AND l.event_id <= ? ORDER BY a.id`, bounds, []any{&id, &name}, func() error {
		if e := byID[id]; e != nil {
			e.aliases = append(e.aliases, name.String)
		}
		return nil
	})
	return page, err
}
