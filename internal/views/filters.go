package views

import (
	"fmt"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/slamiss"
	"github.com/freshet-dev/freshet/internal/api"
)

// Canceled matches the runs that ended because a person canceled them or, with false, all others.
func Canceled(wanted bool) predicate.DagRun {
	if wanted {
		return dagrun.And(dagrun.StateEQ(api.RunFailed), dagrun.StopCauseEQ(api.ByPerson))
	}
	return dagrun.Or(dagrun.StateNEQ(api.RunFailed), dagrun.StopCauseIsNil(), dagrun.StopCauseNEQ(api.ByPerson))
}

// openMiss takes the columns of a miss: its run, task, dataset and deadline. A task that was skipped by a cancel is not done.
const openMiss = `CASE WHEN %[1]s IS NULL
	THEN NOT EXISTS (SELECT 1 FROM data_updates m_update WHERE m_update.at > %[4]s
		AND m_update.id = (SELECT max(id) FROM data_updates WHERE dataset_id = %[3]s))
	ELSE EXISTS (SELECT 1 FROM dag_runs m_run WHERE m_run.id = %[1]s AND m_run.state <> 'SUCCESS' AND (%[2]s IS NULL OR m_run.started_at IS NULL
		OR EXISTS (SELECT 1 FROM task_instances m_task WHERE m_task.run_id = m_run.id AND m_task.task_name = %[2]s AND m_task.callback = ''
			AND (m_task.state NOT IN ('SUCCESS', 'SKIPPED', 'REMOVED') OR m_task.state = 'SKIPPED' AND m_task.stop_cause = 'CANCELED'))))
	END`

// OpenMiss matches the misses of what is still not done or, with false, all others.
func OpenMiss(wanted bool) predicate.SlaMiss {
	return func(s *sql.Selector) {
		open := sql.ExprP(fmt.Sprintf(openMiss, s.C(slamiss.FieldRunID), s.C(slamiss.FieldTaskName), s.C(slamiss.FieldDatasetID), s.C(slamiss.FieldDeadline)))
		if !wanted {
			open = sql.Not(open)
		}
		s.Where(open)
	}
}
