package coverage

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
)

// ledger is what is known of one dataset.
type ledger struct {
	uri       string
	id        int
	producers []*plan.Dag // those that can run first, and of those the one with the shortest intervals
	hidden    bool        // it has other producers, which the caller may not view
	updates   window[*ent.DataUpdate]
	writers   map[*dag.Graph][]string
	instants  []*ent.DataUpdate // the one that ends last, if there is any; nil until it has been read
}

func (c *Reader) ledger(uri string) *ledger {
	if l := c.ledgers[uri]; l != nil {
		return l
	}
	l := &ledger{uri: uri, id: c.world.DatasetID(uri), writers: map[*dag.Graph][]string{}}
	for _, name := range slices.Compact(slices.Clone(c.world.Producers(uri))) {
		if !c.Visible(name) {
			l.hidden = true
		} else if d := c.world.Dag(name); d != nil {
			l.producers = append(l.producers, d)
		}
	}
	rank := func(d *plan.Dag) time.Duration {
		const century = 100 * 365 * 24 * time.Hour
		switch {
		case !d.Active || d.Graph.TrackOnly:
			return 2 * century
		case !d.Timetable.Repeats():
			return century
		}
		return d.Timetable.Usual()
	}
	slices.SortStableFunc(l.producers, func(a, b *plan.Dag) int { return cmp.Compare(rank(a), rank(b)) })
	l.updates.place = func(u *ent.DataUpdate) (int, plan.Interval) {
		return u.ID, plan.Hull(append(c.covers(u), intervalOf(u))...)
	}
	l.updates.read = func(span plan.Interval) []*ent.DataUpdate {
		found, outlines := c.updatesOver(l.id, span)
		var writers, withdrawn []int
		for _, u := range found {
			writers = append(writers, u.RunID)
			if u.WithdrawnAt != nil {
				withdrawn = append(withdrawn, u.RunID)
			}
		}
		if c.thorough {
			c.readProducers(l, span)
			c.readRuns(writers...)
		} else {
			c.readRuns(withdrawn...)
			c.outline(outlines)
		}
		return found
	}
	c.ledgers[uri] = l
	return l
}

const updatesOver = `SELECT u.id, u.data_interval_start, u.data_interval_end, u.claims, coalesce(u.run_id, 0), u.task_name, u.withdrawn_at,
		coalesce(r.version_id, 0), r.cleared_at IS NULL AND NOT EXISTS (SELECT 1 FROM run_inputs i WHERE i.run_id = r.id)
	FROM ` + store.Given + ` CROSS JOIN data_updates u LEFT JOIN dag_runs r ON r.id = u.run_id
	WHERE u.dataset_id = given.value AND u.data_interval_end >= ? AND u.data_interval_start <= ? LIMIT ?`

// updatesOver reads what a ledger needs of the updates that touch a period, and of the runs that made them.
func (c *Reader) updatesOver(datasetID int, period plan.Interval) (found []*ent.DataUpdate, makers []runOutline) {
	u := ent.DataUpdate{DatasetID: datasetID}
	var claims []byte
	var maker runOutline
	scan := store.Scan{Query: updatesOver, IDs: []int{datasetID}, Args: []any{period.Start, period.End, maxRuns + 1},
		Into: []any{&u.ID, &u.DataIntervalStart, &u.DataIntervalEnd, &claims, &maker.id, &u.TaskName, &u.WithdrawnAt, &maker.versionID, &maker.original}}
	c.check(scan.Each(c.ctx, c.DB, func() {
		row := new(u)
		row.RunID = maker.id
		if claims != nil {
			c.check(json.Unmarshal(claims, &row.Claims))
		}
		found = append(found, row)
		if maker.versionID != 0 {
			makers = append(makers, maker)
		}
	}))
	if len(found) > maxRuns {
		c.check(errTooManyUpdates)
		return nil, nil
	}
	return found, makers
}

// readProducers reads at once the runs that will be asked for piece by piece.
func (c *Reader) readProducers(l *ledger, period plan.Interval) {
	for _, d := range l.producers {
		c.timeline(d).widen(period)
	}
}

// covers returns the time that an update stands for.
func (c *Reader) covers(u *ent.DataUpdate) []plan.Interval {
	if u.Claims != nil {
		return slices.Clip(u.Claims)
	}
	if r := c.runs[u.RunID]; r != nil {
		return []plan.Interval{c.span(r.RunFact, intervalOf(u))}
	}
	return []plan.Interval{intervalOf(u)}
}

func (c *Reader) maker(u *ent.DataUpdate) result {
	return c.writing(c.runs[u.RunID], u.TaskName, u.DatasetID)
}

// writersIn lists the tasks of a version that have the dataset as an outlet or a model, under any of its URIs.
func (c *Reader) writersIn(l *ledger, graph *dag.Graph) []string {
	if names, known := l.writers[graph]; known {
		return names
	}
	var names []string
	for _, same := range []func(string) bool{func(uri string) bool { return uri == l.uri }, func(uri string) bool { return c.world.DatasetID(uri) == l.id }} {
		for _, task := range graph.Tasks {
			if slices.ContainsFunc(task.Outlets, same) || c.hasModel(graph, task.Name, l.id) {
				names = append(names, task.Name)
			}
		}
		if names != nil { // which spares a query for each other outlet
			break
		}
	}
	l.writers[graph] = names
	return names
}

// lastInstant returns the dataset's latest update that is an instant, or nil. It covers whatever had ended by then.
func (c *Reader) lastInstant(l *ledger) *ent.DataUpdate {
	if l.instants == nil {
		l.instants = append([]*ent.DataUpdate{}, c.findUpdates(1, c.DB.DataUpdate.Query().Where(dataupdate.DatasetID(l.id), dataupdate.WithdrawnAtIsNil(),
			sql.FieldsEQ(dataupdate.FieldDataIntervalStart, dataupdate.FieldDataIntervalEnd)).Order(ent.Desc(dataupdate.FieldDataIntervalEnd, dataupdate.FieldID)))...)
		for _, u := range l.instants {
			c.readRuns(u.RunID)
		}
	}
	if len(l.instants) == 0 || !slices.ContainsFunc(c.covers(l.instants[0]), plan.Interval.Instant) {
		return nil
	}
	return l.instants[0]
}
