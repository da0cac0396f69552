package operate

import (
	"context"
	"encoding/json"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/render"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/values"
)

// Render returns a task's templated fields as they would be in the run with a logical date, which need not exist. Secrets are masked.
func (s *Service) Render(ctx context.Context, dagName, taskName string, date *time.Time, conf json.RawMessage, mapIndex int) (json.RawMessage, error) {
	var work *api.Work
	source := &values.Source{Ctx: ctx, DB: s.Store.Read, Graphs: s.graphs, Keys: s.keys, MapIndex: -1, Viewer: authz.Caller(ctx)}
	err := s.look(ctx, func(tx *Tx) error {
		d, err := tx.dags.Permitted(dagName, authz.View)
		if err != nil {
			return err
		}
		logical := tx.Now
		if date != nil {
			logical = date.UTC()
		}
		interval, _ := d.Timetable().At(logical)
		run := &ent.DagRun{DagID: d.ID, VersionID: d.VersionID, Name: runs.RunName(api.ManualRun, logical), Kind: api.ManualRun,
			LogicalDate: logical, DataIntervalStart: interval.Start, DataIntervalEnd: interval.End}
		stored, err := tx.runs.RunByKey(d, facts.DateKey(logical))
		if err != nil {
			return err
		}
		if stored != nil {
			run = new(*stored.DagRun)
		}
		if conf != nil {
			if run.Conf, err = runs.Runnable(d, conf); err != nil {
				return err
			}
		}
		work, source.Run, source.Graph, source.Task = runs.NewWork(run, d.Graph), run, d.Graph, d.Graph.Task(taskName)
		work.Task, work.TryNumber = source.Task, 1
		if work.Task == nil {
			return api.Errorf(api.NotFound, "DAG %s has no task %q", dagName, taskName)
		}
		if work.Task.Expand == nil {
			return nil
		}
		work.MapIndex, source.MapIndex = mapIndex, mapIndex
		if plan.Literal(work.Task.Expand) {
			if items, _ := plan.Items(work.Task.Expand, nil); mapIndex >= 0 && mapIndex < len(items) {
				work.Item = items[mapIndex]
			}
		} else if stored != nil {
			found, err := tx.runs.Instances(stored, taskinstance.TaskName(taskName), taskinstance.MapIndex(mapIndex))
			if len(found) > 0 {
				work.Item = found[0].Detail.Item
			}
			return err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	fields, err := render.Fields(work, &values.WithoutSecrets{Source: source})
	if err != nil {
		return nil, api.Errorf(api.BadInput, "%s", err)
	}
	return fields, nil
}
