package bench

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// views are queries of the kinds that the dashboard makes. Each returns as much from the small database as from the large.
var views = map[string]string{
	"dags":        `{ dags(first: 50, orderBy: {field: NAME}) { edges { node { name paused nextInterval { end } recentRuns(count: 10) { state logicalDate } } } } }`,
	"runs":        `{ dag(name: "d7") { runs(first: 25, orderBy: {field: LOGICAL_DATE, direction: DESC}) { edges { node { state taskCounts { state count } } } } } }`,
	"run":         `{ dag(name: "d7") { runs(last: 1) { edges { node { taskInstances(first: 100) { edges { node { state tries { number } log } } } } } } } }`,
	"browse":      `{ runs(last: 50) { pageInfo { hasPreviousPage } edges { node { state dag { name } } } } taskInstances(last: 50) { pageInfo { hasPreviousPage } edges { node { state run { name } } } } }`,
	"runsOfDag":   `{ runs(last: 50, where: {hasDagWith: {name: "d7"}}) { edges { node { name } } } }`,
	"tasksOfDag":  `{ taskInstances(last: 50, where: {hasRunWith: {hasDagWith: {name: "d7"}}}) { edges { node { taskName } } } }`,
	"runsOfFew":   `{ runs(last: 50, where: {hasDagWith: {nameHasPrefix: "d0"}}) { edges { node { name } } } }`,
	"tasksOfFew":  `{ taskInstances(last: 50, where: {hasRunWith: {hasDagWith: {nameHasPrefix: "d0"}}}) { edges { node { taskName } } } }`,
	"runsOfMost":  `{ runs(last: 50, where: {hasDagWith: {nameHasPrefix: "d"}}) { edges { node { name } } } }`,
	"tasksOfMost": `{ taskInstances(last: 50, where: {hasRunWith: {hasDagWith: {nameHasPrefix: "d"}}}) { edges { node { taskName } } } }`,
	"failed":      `{ runs(last: 50, where: {state: FAILED}) { edges { node { name } } } taskInstances(last: 50, where: {state: FAILED}) { edges { node { taskName } } } }`,
}

// addHistory registers DAGs of ten tasks, and writes 50 finished runs of each straight into the tables.
func addHistory(b *testing.B, s *servertest.Server, from, to int) {
	register(s, repeated(to-from, func(i int) document {
		d := line(fmt.Sprint("d", from+i), 10, "true")
		d.Schedule = "@yearly"
		return d
	})...)
	ctx := context.Background()
	for day := range 50 {
		pgtest.Check(b, s.State.WriteAlone(ctx, func(tx *commit.Tx) error {
			last, err := tx.DB.DagRun.Query().Order(ent.Desc(dagrun.FieldID)).FirstID(ctx)
			if err != nil {
				return err
			}
			date := time.Date(2020, 1, 1+day, 0, 0, 0, 0, time.UTC)
			if _, err := tx.DB.ExecContext(ctx, `INSERT INTO dag_runs (dag_id, version_id, name, key, kind, state, logical_date, data_interval_start,
				data_interval_end, due_at, created_at, started_at, ended_at) SELECT id, version_id, $1, $2, 'SCHEDULED', 'SUCCESS', $3, $3, $3, $3, $3, $3, $3
				FROM (SELECT * FROM dags ORDER BY id DESC LIMIT $4) AS newest`, date.String(), date.String(), date, to-from); err != nil {
				return err
			}
			_, err = tx.DB.ExecContext(ctx, `INSERT INTO task_instances (run_id, task_name, map_index, state, try_number, scheduled_at, started_at, ended_at, runner)
				SELECT r.id, t.name, -1, 'SUCCESS', 1, r.started_at, r.started_at, r.ended_at, 'local' FROM dag_runs AS r
				JOIN tasks AS t ON t.version_id = r.version_id WHERE r.id > $1 ORDER BY r.id, t.id`, last)
			return err
		}))
	}
	if s.State.Store.Shared() { // as autovacuum would have, while such a history grew
		db, err := sql.Open("postgres", s.Config.Database)
		pgtest.Check(b, err)
		defer db.Close()
		_, err = db.Exec("VACUUM ANALYZE")
		pgtest.Check(b, err)
	}
}

// BenchmarkHistory compares a database of 10,000 DAGs and 5 million task instances with one of 50 and 25,000.
func BenchmarkHistory(b *testing.B) {
	each(b, func(b *testing.B, s *servertest.Server) {
		chain := workloads["chain"]
		register(s, chain...)
		round(s, chain...)
		measure := func() map[string]time.Duration {
			times := map[string]time.Duration{"chain": median(9, func() time.Duration { return round(s, chain...) })}
			for name, query := range views {
				times[name] = typical(31, func() { s.Do(query, nil, nil) })
			}
			return times
		}
		addHistory(b, s, 0, 50)
		small := measure()
		addHistory(b, s, 50, 10_000)
		s.Stop()
		restart := timed(func() { s.Restart(); round(s, chain...) })
		large := measure()
		for _, name := range slices.Sorted(maps.Keys(large)) {
			report(b, ratio(large[name], small[name]), "×"+name)
		}
		report(b, restart.Seconds(), "s/restart")
	})
}
