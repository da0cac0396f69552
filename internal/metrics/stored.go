package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/feedcursor"
	"github.com/freshet-dev/freshet/ent/runner"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
)

// patience is half of Prometheus' default timeout, so that a database which hangs is reported as away.
const patience = 5 * time.Second

var underWay = []api.TaskState{api.Scheduled, api.Queued, api.Running, api.UpForRetry, api.UpForReschedule, api.Deferred, api.Restarting}

// readStored counts only what is under way, so its cost does not grow with history.
func (m *Metrics) readStored(ctx context.Context, p *page) (failure error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := m.state.Feed.Sync(ctx); err != nil {
		return err
	}
	db := m.state.Store.Read
	check := func(err error) { failure = errors.Join(failure, ent.MaskNotFound(err)) }
	count := func(n int, err error) int { check(err); return n }

	runs, instances := map[string]int{}, map[string]int{}
	for _, state := range facts.Unended {
		runs[string(state)] = count(db.DagRun.Query().Where(dagrun.StateEQ(state)).Count(ctx))
	}
	for _, state := range underWay {
		instances[string(state)] = count(db.TaskInstance.Query().Where(taskinstance.StateEQ(state)).Count(ctx))
	}
	p.labelled("freshet_runs", "gauge", "Runs that have not ended.", "state", runs)
	p.labelled("freshet_task_instances", "gauge", "Task instances that are under way.", "state", instances)

	var waited time.Duration
	oldest, err := db.TaskInstance.Query().Where(taskinstance.StateEQ(api.Scheduled), taskinstance.ScheduledAtNotNil()).
		Order(taskinstance.ByScheduledAt()).Select(taskinstance.FieldScheduledAt).First(ctx)
	check(err)
	if err == nil {
		waited = max(m.state.Now().Sub(*oldest.ScheduledAt), 0)
	}
	p.gauge("freshet_longest_wait_seconds", "How long the oldest task instance that is ready has waited for a slot.", waited.Seconds())

	p.labelled("freshet_dags", "gauge", "Registered DAGs.", "state", map[string]int{
		"active":   count(db.Dag.Query().Where(entdag.Active(true), entdag.Paused(false)).Count(ctx)),
		"paused":   count(db.Dag.Query().Where(entdag.Active(true), entdag.Paused(true)).Count(ctx)),
		"inactive": count(db.Dag.Query().Where(entdag.Active(false)).Count(ctx)),
	})
	p.gauge("freshet_refused_files", "Files in the DAG folder that were refused.", float64(count(db.FileError.Query().Count(ctx))))
	p.gauge("freshet_pending_updates", "Dataset updates that a DAG has yet to consume.", float64(count(db.PendingUpdate.Query().Count(ctx))))
	p.gauge("freshet_failing_deliveries", "Receivers of events whose last delivery failed.",
		float64(count(db.FeedCursor.Query().Where(feedcursor.FailuresGT(0)).Count(ctx))))

	slots, err := db.Runner.Query().Where(runner.Alive(true)).Select(runner.FieldSlots).Ints(ctx)
	check(err)
	total := 0
	for _, one := range slots {
		total += one
	}
	p.gauge("freshet_runners", "Runners that have a lease.", float64(len(slots)))
	p.gauge("freshet_slots", "The slots of those runners.", float64(total))

	leader, err := facts.Leader(ctx, m.state.Store, m.state.Now())
	check(err)
	p.gauge("freshet_leading", "Whether this server leads the scheduler.", truth(leader != nil && *leader == m.server))
	size, err := m.state.Store.Size(ctx)
	check(err)
	p.gauge("freshet_database_bytes", "The size of the database.", float64(size))
	return failure
}
