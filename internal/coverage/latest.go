package coverage

import (
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/store"
)

// Unknown is the state of a dataset that was made from more than a Reader may read.
const Unknown State = ""

// judgedAtOnce bounds the datasets whose runs one Reader holds.
const judgedAtOnce = 500

// Plain returns the state of a dataset in which no run has a part.
func Plain(lastUpdateID int) State {
	if lastUpdateID == 0 {
		return Missing
	}
	return Present
}

// These find the datasets that a task is to write, or has written last.
const (
	outletsOnly   = "x.kind = '" + string(api.OutletLink) + "'"
	lastByRun     = "u.id = d.last_update_id AND (u.run_id IS NOT NULL OR u.withdrawn_at IS NOT NULL)"
	allMadeByRuns = `SELECT x.dataset_id FROM dependencies x WHERE ` + outletsOnly + ` AND x.dataset_id IS NOT NULL
		UNION SELECT d.id FROM datasets d CROSS JOIN data_updates u WHERE d.last_update_id > 0 AND ` + lastByRun
	someMadeByRuns = `SELECT d.id FROM ` + store.Given + ` CROSS JOIN datasets d WHERE d.id = given.value AND
		(EXISTS (SELECT 1 FROM dependencies x WHERE x.dataset_id = d.id AND ` + outletsOnly + `) OR EXISTS (SELECT 1 FROM data_updates u WHERE ` + lastByRun + `))`
)

// Latest says how the newest data of some datasets stands, or with nil of all. It leaves out those whose state is Plain.
func (c *Reader) Latest(datasetIDs []int) (map[int]State, error) {
	var id int
	var ids []int
	scan := store.Scan{Query: someMadeByRuns, IDs: datasetIDs, Into: []any{&id}}
	if datasetIDs == nil {
		scan.Query = allMadeByRuns
	}
	if err := scan.Each(c.ctx, c.DB, func() { ids = append(ids, id) }); err != nil {
		return nil, err
	}
	states := make(map[int]State, len(ids))
	for chunk := range slices.Chunk(ids, judgedAtOnce) {
		reader := New(c.ctx, c.Sources)
		reader.thorough = c.thorough
		found := reader.latest(chunk)
		if err := reader.failure(); api.CodeOf(err) == api.LimitExceeded {
			clear(found)
		} else if err != nil {
			return nil, err
		}
		for _, id := range chunk {
			states[id] = found[id]
		}
	}
	return states, nil
}

const (
	newestUpdates = `SELECT u.dataset_id, coalesce(u.run_id, 0), u.task_name, u.data_interval_end FROM ` + store.Given + ` CROSS JOIN data_updates u
		WHERE u.id = (SELECT o.id FROM data_updates o WHERE o.dataset_id = given.value AND o.withdrawn_at IS NULL ORDER BY o.data_interval_end DESC, o.id DESC LIMIT 1)`
	newestWrites = `SELECT x.dataset_id, x.task_name, coalesce((SELECT r.id FROM dag_runs r WHERE r.dag_id = x.dag_id
			AND coalesce(r.stop_cause, '') <> '` + string(api.WrongClock) + `' ORDER BY r.logical_date DESC, r.id DESC LIMIT 1), 0)
		FROM ` + store.Given + ` CROSS JOIN dependencies x WHERE x.dataset_id = given.value AND ` + outletsOnly
)

// write is that a task of a run has written a dataset, or is to.
type write struct {
	dataset, run int
	task         string
}

// latest goes by the update that counts and ends last, and by the latest run of each producer, unless that update is for a later time.
func (c *Reader) latest(ids []int) map[int]State {
	states, made, ends := make(map[int]State, len(ids)), make(map[int]write, len(ids)), make(map[int]time.Time, len(ids))
	for _, id := range ids {
		states[id] = Missing
	}
	var one write
	var end time.Time
	var makers []int
	c.check(store.Scan{Query: newestUpdates, IDs: ids, Into: []any{&one.dataset, &one.run, &one.task, &end}}.Each(c.ctx, c.DB, func() {
		states[one.dataset], made[one.dataset], ends[one.dataset], makers = Present, one, end, append(makers, one.run)
	}))
	if !c.thorough {
		makers = c.sift(makers)
	}
	c.readRuns(slices.Clone(makers)...)
	var level []*run
	for _, id := range makers {
		level = append(level, c.runs[id])
	}
	c.trace(level)
	for id, update := range made {
		if c.stale(c.writing(c.runs[update.run], update.task, id)) {
			states[id] = Stale
		}
	}

	var others []write
	var runs []int
	c.check(store.Scan{Query: newestWrites, IDs: ids, Into: []any{&one.dataset, &one.task, &one.run}}.Each(c.ctx, c.DB, func() {
		if one != made[one.dataset] {
			others, runs = append(others, one), append(runs, one.run)
		}
	}))
	c.readRuns(runs...)
	for _, other := range others {
		id, r := other.dataset, c.runs[other.run]
		if r != nil {
			other.task = r.Graph.Follow(other.task)
		}
		if r == nil || states[id] == Failed || r.Graph.Task(other.task) == nil {
			continue
		}
		end, updated := ends[id]
		written := updated && !end.Before(r.Interval.End)
		progress := c.progress(r, other.task)
		if len(c.instancesOf(r, other.task)) == 0 { // the run has not begun, or never did
			progress = c.progress(r, "")
		}
		if progress == failed && !written {
			states[id] = Failed
		} else if progress == pending && (!written || states[id] == Stale) {
			states[id] = Running
		}
	}
	return states
}
