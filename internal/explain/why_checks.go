package explain

import (
	"fmt"
	"slices"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/checkresult"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
)

// withChecks puts under each task of an answer the checks that have failed in its latest try. They change nothing about what
// waits for what, so they are added last, with one query.
func (e *Explainer) withChecks(reasons []*Reason) []*Reason {
	mayHaveChecks := func(r *Reason) bool {
		return r.TaskInstanceID != nil && (r.Kind == TaskFailed || r.Kind == Delay || r.Kind == Running)
	}
	var ids []int
	for _, r := range reasons {
		if mayHaveChecks(r) {
			ids = append(ids, *r.TaskInstanceID)
		}
	}
	failed := map[int][]*ent.CheckResult{}
	for _, row := range inChunks(e, ids, func(ids []int) ([]*ent.CheckResult, error) {
		return e.DB.CheckResult.Query().Where(checkresult.InstanceIDIn(ids...), checkresult.StateEQ(api.CheckFailed), ofLatestTry).Order(checkresult.ByID()).All(e.ctx)
	}) {
		failed[row.InstanceID] = append(failed[row.InstanceID], row)
	}
	if len(failed) == 0 {
		return reasons
	}
	var list []*Reason
	places, awaited := make([]int, len(reasons)), make([]*string, len(reasons))
	for i, r := range reasons {
		places[i], awaited[i], list = len(list), r.DatasetURI, append(list, r)
		if r.Parent != nil {
			if awaited[i] == nil && r.Kind != Upstream { // past that, the task is not the dataset's writer
				awaited[i] = awaited[*r.Parent]
			}
			r.Parent = new(places[*r.Parent])
		}
		if mayHaveChecks(r) {
			list = append(list, e.failedChecks(r, places[i], failed[*r.TaskInstanceID], awaited[i])...)
		}
	}
	return list
}

// ofLatestTry leaves out a try that has been cleared, though none has followed it.
func ofLatestTry(s *sql.Selector) {
	s.Where(sql.ExprP("check_results.try_number = (SELECT t.try_number FROM task_instances t WHERE t.id = check_results.instance_id AND t.started_at IS NOT NULL)"))
}

// failedChecks words the failed checks of a task: those of the dataset that is waited for, if it has any, and else all.
// They take over as the root where they are all that is wrong.
func (e *Explainer) failedChecks(task *Reason, place int, results []*ent.CheckResult, awaited *string) (reasons []*Reason) {
	var its []*ent.CheckResult
	if awaited != nil && len(results) > 0 {
		uris, err := catalog.URIs(e.ctx, e.DB, []string{*awaited})
		e.check(err)
		its = slices.DeleteFunc(slices.Clone(results), func(row *ent.CheckResult) bool { return !slices.Contains(uris[*awaited], row.URI) })
	}
	if len(its) > 0 || task.Kind == Running { // one that goes on holds back only what it has checked
		results = its
	}
	root := task.Kind != Delay
	if len(results) > 0 && (len(its) > 0 || results[0].Source == api.SourceTask) {
		task.Root = false
	}
	for _, row := range results {
		if len(reasons) == maxAlike || slices.ContainsFunc(reasons, func(r *Reason) bool { return *r.CheckName == row.Name }) {
			continue
		}
		message := "check " + row.Name + " failed"
		if row.URI != "" {
			message += " on " + row.URI
		}
		if row.Message != "" {
			message += " (" + brief(e.shown(row.Message)) + ")"
		}
		if root {
			message += fmt.Sprintf(": fix the data or the check, and clear task %s", *task.TaskName)
		}
		reasons = append(reasons, &Reason{Place: task.Place, Kind: CheckFailed, Message: message, Root: root, Depth: task.Depth + 1, Parent: &place,
			DagName: task.DagName, TaskInstanceID: task.TaskInstanceID, DatasetURI: optional(row.URI), CheckName: &row.Name})
	}
	return reasons
}
