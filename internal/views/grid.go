// Package views holds the reads that sum up many rows for one screen. Each follows an index, so that its cost is that of
// what it shows and not of the whole history. They see what the client that they are given sees.
package views

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// MaxGridRuns is the most runs in a grid.
const MaxGridRuns = 365

// Grid is some consecutive runs of a DAG, oldest first, whose tasks can be read in bulk.
type Grid struct {
	Runs       []*ent.DagRun
	HasEarlier bool
	HasLater   bool

	db    *ent.Client
	graph *dag.Graph
}

// NewGrid reads a DAG's latest runs, or the latest of those before the run with the ID before. If the run with the ID including
// is older than all of the latest, the grid ends with it instead.
func NewGrid(ctx context.Context, db *ent.Client, dagID int, graph *dag.Graph, count int, before, including *int) (*Grid, error) {
	if count < 1 || count > MaxGridRuns {
		return nil, api.Errorf(api.LimitExceeded, "a grid may have from 1 to %d runs", MaxGridRuns)
	}
	query := db.DagRun.Query().Where(dagrun.DagID(dagID))
	if before != nil {
		edge, err := query.Clone().Where(dagrun.ID(*before)).Only(ctx)
		if err != nil {
			return nil, err
		}
		query.Where(olderThan(edge.LogicalDate, edge.ID))
	}
	query.Order(ent.Desc(dagrun.FieldLogicalDate, dagrun.FieldID)).Limit(count + 1)
	runs, err := query.Clone().All(ctx)
	hasLater := before != nil
	if before == nil && including != nil && len(runs) > count && !slices.ContainsFunc(runs[:count], func(run *ent.DagRun) bool { return run.ID == *including }) {
		// The latest runs will do for a run that has been deleted, or is another DAG's.
		var last *ent.DagRun
		last, err = query.Clone().Where(dagrun.ID(*including)).First(ctx)
		if last != nil {
			hasLater = true
			runs, err = query.Where(olderThan(last.LogicalDate, last.ID+1)).All(ctx)
		}
	}
	if ent.MaskNotFound(err) != nil {
		return nil, fmt.Errorf("read the runs of %s: %w", graph.Name, err)
	}
	grid := &Grid{Runs: runs[:min(len(runs), count)], HasEarlier: len(runs) > count, HasLater: hasLater, db: db, graph: graph}
	slices.Reverse(grid.Runs)
	return grid, nil
}

// olderThan matches the runs that come before a logical date and an ID.
func olderThan(date time.Time, id int) predicate.DagRun {
	return dagrun.And(dagrun.LogicalDateLTE(date), dagrun.Or(dagrun.LogicalDateLT(date), dagrun.IDLT(id)))
}

// instances selects the grid's task instances, and gives the column of each run.
func (g *Grid) instances() (query *ent.TaskInstanceQuery, columns map[int]int) {
	columns = make(map[int]int, len(g.Runs))
	for i, run := range g.Runs {
		columns[run.ID] = i
	}
	return g.db.TaskInstance.Query().Where(taskinstance.RunIDIn(slices.Sorted(maps.Keys(columns))...)), columns
}

// Row is one task across a grid's runs.
type Row struct {
	Task, Group, States string
	Mapped              bool
}

// precedence orders the letters: of several instances in one cell, the earliest shows. The last is an empty cell's.
const precedence = "FUYTRQCPDNSKX."

var letters = map[api.TaskState]byte{
	api.Failed: 'F', api.UpstreamFailed: 'U', api.UpForRetry: 'Y', api.Restarting: 'T', api.Running: 'R', api.Queued: 'Q', api.Scheduled: 'C',
	api.UpForReschedule: 'P', api.Deferred: 'D', api.None: 'N', api.Success: 'S', api.Skipped: 'K', api.Removed: 'X',
}

// Rows returns the states of the current version's tasks, and then of any others that the runs have.
func (g *Grid) Rows(ctx context.Context) ([]*Row, error) {
	// A row for each run, and not for each instance, spares the drivers most of their work. Task names hold no slash or line break.
	var runs []struct {
		RunID int    `json:"run_id"`
		Cells string `json:"cells"`
	}
	query, columns := g.instances()
	err := query.GroupBy(taskinstance.FieldRunID).Aggregate(func(s *sql.Selector) string {
		return sql.As(fmt.Sprintf("string_agg(%s || '/' || %s, '\n')", s.C(taskinstance.FieldState), s.C(taskinstance.FieldTaskName)), "cells")
	}).Scan(ctx, &runs)
	if err != nil {
		return nil, fmt.Errorf("read the task states of %s: %w", g.graph.Name, err)
	}

	blank := bytes.Repeat([]byte{'.'}, len(g.Runs))
	states := map[string][]byte{}
	for _, task := range g.graph.Tasks {
		states[task.Name] = bytes.Clone(blank)
	}
	for _, run := range runs {
		column := columns[run.RunID]
		for cell := range strings.SplitSeq(run.Cells, "\n") {
			state, task, _ := strings.Cut(cell, "/")
			task = g.graph.Follow(task)
			row := states[task]
			if row == nil {
				row = bytes.Clone(blank)
				states[task] = row
			}
			if letter := letters[api.TaskState(state)]; strings.IndexByte(precedence, letter) < strings.IndexByte(precedence, row[column]) {
				row[column] = letter
			}
		}
	}

	rows := make([]*Row, 0, len(states))
	for _, task := range g.graph.Tasks {
		rows = append(rows, &Row{Task: task.Name, Group: task.Group, Mapped: task.Expand != nil, States: string(states[task.Name])})
		delete(states, task.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(states)) {
		rows = append(rows, &Row{Task: name, States: string(states[name])})
	}
	return rows, nil
}

// Durations is how long a task took in each of a grid's runs.
type Durations struct {
	Task    string
	Seconds []*float64
}

// Durations returns those of the tasks that have run, by name.
func (g *Grid) Durations(ctx context.Context) ([]*Durations, error) {
	type span struct {
		RunID int       `json:"run_id"`
		Task  string    `json:"task_name"`
		Start time.Time `json:"started_at"`
		End   time.Time `json:"ended_at"`
	}
	var spans []span
	query, columns := g.instances()
	err := query.Where(taskinstance.StartedAtNotNil(), taskinstance.EndedAtNotNil()).
		Select(taskinstance.FieldRunID, taskinstance.FieldTaskName, taskinstance.FieldStartedAt, taskinstance.FieldEndedAt).Scan(ctx, &spans)
	if err != nil {
		return nil, fmt.Errorf("read the task durations of %s: %w", g.graph.Name, err)
	}
	hulls := map[string][]*span{}
	for i, one := range spans {
		one.Task = g.graph.Follow(one.Task)
		if hulls[one.Task] == nil {
			hulls[one.Task] = make([]*span, len(g.Runs))
		}
		hull := &hulls[one.Task][columns[one.RunID]]
		if *hull == nil {
			*hull = &spans[i]
		}
		if one.Start.Before((*hull).Start) {
			(*hull).Start = one.Start
		}
		if one.End.After((*hull).End) {
			(*hull).End = one.End
		}
	}
	all := make([]*Durations, 0, len(hulls))
	for _, task := range slices.Sorted(maps.Keys(hulls)) {
		seconds := make([]*float64, len(g.Runs))
		for column, hull := range hulls[task] {
			if hull != nil {
				seconds[column] = new(hull.End.Sub(hull.Start).Round(time.Millisecond).Seconds())
			}
		}
		all = append(all, &Durations{Task: task, Seconds: seconds})
	}
	return all, nil
}
