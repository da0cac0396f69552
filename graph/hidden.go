package graph

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/values"
)

// The guard hides other DAGs in the rows that it reads. These do the same for what does not pass through it.

// hideInEvents returns events as a caller may read them. The feed's own are shared, so it copies those that differ.
func hideInEvents(caller *authz.Principal, events []*api.Event) []*api.Event {
	if caller.Can(authz.View, authz.Everything) {
		return events
	}
	events = slices.Clone(events)
	for i, e := range events {
		events[i] = authz.HideInEvent(e, func(dagName string) bool { return caller.Can(authz.View, dagName) })
	}
	return events
}

// hideChildRuns masks the XComs in which trigger_dag tasks name their runs of DAGs that the caller may not view.
func (r *Resolver) hideChildRuns(ctx context.Context, byInstance map[int][]*api.XCom) error {
	caller := authz.Caller(ctx)
	if caller.Can(authz.View, authz.Everything) {
		return nil
	}
	var ids []int
	naming := map[int]*api.XCom{}
	for id, xcoms := range byInstance {
		if at := slices.IndexFunc(xcoms, func(x *api.XCom) bool { return x.Key == runs.ChildRunKey }); at >= 0 {
			ids, naming[id] = append(ids, id), xcoms[at]
		}
	}
	if len(ids) == 0 {
		return nil
	}
	parents, err := r.state.Store.Read.TaskInstance.Query().Where(taskinstance.IDIn(ids...)).Select(taskinstance.FieldRunID, taskinstance.FieldTaskName).
		WithRun(func(q *ent.DagRunQuery) { q.Select(dagrun.FieldVersionID) }).All(ctx)
	if err != nil {
		return fmt.Errorf("read the tasks that triggered runs: %w", err)
	}
	for _, parent := range parents {
		if parent.Edges.Run == nil { // it was deleted between the two reads
			continue
		}
		graph, err := r.state.Graphs.Get(ctx, parent.Edges.Run.VersionID)
		if err != nil {
			return err
		}
		if task := graph.Task(parent.TaskName); task != nil && (task.TriggerDag == nil || caller.Can(authz.View, task.TriggerDag.Dag)) {
			delete(naming, parent.ID)
		}
	}
	for _, x := range naming {
		x.Value = json.RawMessage(`"` + values.Masked + `"`)
	}
	return nil
}
