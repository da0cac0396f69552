package coverage

import (
	"maps"
	"slices"
	"strconv"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/internal/api"
)

// Unknown is the state of a dataset that was made from more than a Reader may read.
const Unknown State = ""

// judgedAtOnce bounds the datasets whose runs one Reader holds.
const judgedAtOnce = 200

// Plain returns the state of a dataset in which no run has a part.
func Plain(lastUpdateID int) State {
	if lastUpdateID == 0 {
		return Missing
	}
	return Present
}

// madeByRuns matches the datasets that a task is to write, or has written last.
func madeByRuns(s *sql.Selector) {
	s.Where(sql.ExprP("(EXISTS (SELECT 1 FROM dependencies x WHERE x.dataset_id = datasets.id AND x.kind = '" + string(api.OutletLink) + "') OR " +
		"EXISTS (SELECT 1 FROM data_updates u WHERE u.id = datasets.last_update_id AND (u.run_id IS NOT NULL OR u.withdrawn_at IS NOT NULL)))"))
}

// Latest says how the newest data of some datasets stands, or with nil of all. It leaves out those whose state is Plain.
func (c *Reader) Latest(datasetIDs []int) (map[int]State, error) {
	query := c.DB.Dataset.Query().Where(madeByRuns)
	if datasetIDs != nil {
		query.Where(dataset.IDIn(datasetIDs...))
	}
	ids, err := query.IDs(c.ctx)
	if err != nil {
		return nil, err
	}
	states := make(map[int]State, len(ids))
	for chunk := range slices.Chunk(ids, judgedAtOnce) {
		reader := New(c.ctx, c.Sources)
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

// lastOfEach matches, for each of some rows of a table, the one row that a subquery picks. That calls the row "o".
func lastOfEach(subquery, table string, ids []int) func(*sql.Selector) {
	return func(s *sql.Selector) {
		s.Where(sql.P(func(b *sql.Builder) {
			b.WriteString(s.C("id") + " IN (SELECT (" + subquery + " LIMIT 1) FROM " + table + " o WHERE o.id IN (0")
			for _, id := range ids {
				b.WriteString("," + strconv.Itoa(id))
			}
			b.WriteString("))")
		}))
	}
}

// latest goes by the update that counts and ends last, and by the latest run of each producer, unless that update is for a later time.
func (c *Reader) latest(ids []int) map[int]State {
	states, updates := map[int]State{}, map[int]*ent.DataUpdate{}
	var makers, producers []int
	for _, u := range c.findUpdates(len(ids), c.DB.DataUpdate.Query().Where(lastOfEach(
		"SELECT u.id FROM data_updates u WHERE u.dataset_id = o.id AND u.withdrawn_at IS NULL ORDER BY u.data_interval_end DESC, u.id DESC", dataset.Table, ids))) {
		updates[u.DatasetID], makers = u, append(makers, u.RunID)
	}
	c.readRuns(makers...)
	var level []*run
	for _, id := range makers {
		level = append(level, c.runs[id])
	}
	c.trace(level)
	for _, id := range ids {
		switch u := updates[id]; {
		case u == nil:
			states[id] = Missing
		case c.stale(c.maker(u)):
			states[id] = Stale
		default:
			states[id] = Present
		}
	}

	outlets, err := c.DB.Dependency.Query().Where(dependency.DatasetIDIn(ids...), dependency.KindEQ(api.OutletLink)).All(c.ctx)
	c.check(err)
	for _, outlet := range outlets {
		producers = append(producers, outlet.DagID)
	}
	rows, err := c.DB.DagRun.Query().Where(lastOfEach("SELECT r.id FROM dag_runs r WHERE r.dag_id = o.id AND coalesce(r.stop_cause, '') <> '"+
		string(api.WrongClock)+"' ORDER BY r.logical_date DESC, r.id DESC", "dags", producers)).Select(dagrun.FieldDagID).All(c.ctx)
	c.check(err)
	lastRuns := map[int]int{}
	for _, row := range rows {
		lastRuns[row.DagID] = row.ID
	}
	c.readRuns(slices.Collect(maps.Values(lastRuns))...)
	for _, outlet := range outlets {
		id, r, u := outlet.DatasetID, c.runs[lastRuns[outlet.DagID]], updates[outlet.DatasetID]
		if r == nil || states[id] == Failed || r.Graph.Task(outlet.TaskName) == nil || u != nil && u.RunID == r.ID && u.TaskName == outlet.TaskName {
			continue
		}
		written := u != nil && !u.DataIntervalEnd.Before(r.Interval.End)
		progress := c.progress(r, outlet.TaskName)
		if len(c.instancesOf(r, outlet.TaskName)) == 0 { // the run has not begun, or never did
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
