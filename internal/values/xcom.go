package values

import (
	"cmp"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/ent/xcom"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/renames"
)

// XCom reads a task's value. That of a mapped task is a list, unless an index is given or the reader is in the same mapped group.
func (s *Source) XCom(q api.XComQuery) (api.Value, error) {
	run, err := s.runFor(q)
	if run == nil {
		return api.Value{}, err
	}
	graph, err := s.Graphs.Get(s.Ctx, run.VersionID)
	if err != nil {
		return api.Value{}, err
	}
	task := graph.Task(graph.Follow(q.Task))
	if run.DagID == s.Run.DagID && task == nil {
		if members := plan.Nearest(graph, s.Task, q.Task); len(members) == 1 {
			task = members[0]
		} else {
			return api.Value{}, api.Errorf(api.NotFound, "DAG %s has no task %q", graph.Name, q.Task)
		}
	}
	if task == nil {
		return api.Value{}, nil
	}
	index := q.MapIndex
	if index == nil && run.ID == s.Run.ID && s.MapIndex >= 0 && task.Expand != nil && task.Expand == s.Task.Expand {
		index = &s.MapIndex
	}
	query := s.DB.TaskInstance.Query().Where(taskinstance.RunID(run.ID), taskinstance.TaskName(task.Name), taskinstance.Callback(""))
	if index != nil {
		query.Where(taskinstance.MapIndex(*index))
	}
	instances, err := query.Order(ent.Asc(taskinstance.FieldMapIndex)).Select(taskinstance.FieldState).All(s.Ctx)
	if err != nil {
		return api.Value{}, err
	}
	value, err := s.gather(instances, q.Key, task.Expand != nil && index == nil)
	if run.ID == s.Run.ID {
		value.From = nil
	}
	return value, err
}

// maxGathered bounds the XComs of a mapped task's instances, read together.
const maxGathered = 64 << 20

func (s *Source) gather(instances []*ent.TaskInstance, key string, asList bool) (value api.Value, _ error) {
	var ids []int
	for _, inst := range instances {
		if inst.State != api.Removed {
			ids = append(ids, inst.ID)
		}
	}
	keys := []string{key}
	if key == api.ReturnValue {
		keys = append(keys, api.NotKept)
	}
	list := []byte{'['}
	for chunk := range slices.Chunk(ids, 64) {
		rows, err := s.DB.XCom.Query().Where(xcom.InstanceIDIn(chunk...), xcom.KeyIn(keys...)).All(s.Ctx)
		if err != nil {
			return value, err
		}
		slices.SortFunc(rows, func(a, b *ent.XCom) int { return slices.Index(chunk, a.InstanceID) - slices.Index(chunk, b.InstanceID) })
		for _, row := range rows {
			if row.Key != key {
				if slices.ContainsFunc(rows, func(other *ent.XCom) bool { return other.InstanceID == row.InstanceID && other.Key == key }) {
					continue
				}
				return value, api.Errorf(api.LimitExceeded, "the task's result was not stored: %s", row.Value)
			}
			plain := row.Value
			if row.Secret {
				if plain, err = open(s.Keys, plain, "XCom", key); err != nil {
					return value, err
				}
			}
			if value.Found {
				list = append(list, ',')
			} else {
				value.From = []int{row.InstanceID} // one stands for the task
			}
			value.Found, value.Value, value.Secret, list = true, plain, value.Secret || row.Secret, append(list, plain...)
			if len(list) > maxGathered {
				return value, api.Errorf(api.LimitExceeded, "the XComs of the mapped task come to more than %d MiB: read them by map index", maxGathered>>20)
			}
		}
	}
	if asList {
		value.Found, value.Value = true, append(list, ']')
	}
	return value, nil
}

func (s *Source) runFor(q api.XComQuery) (*ent.DagRun, error) {
	name := cmp.Or(q.Dag, s.Graph.Name)
	thisRun := !q.Prior && (q.Run == "" || q.Run == s.Run.Name)
	if thisRun && name == s.Graph.Name {
		return s.Run, nil
	}
	found, err := s.findDags(name)
	if err != nil {
		return nil, err
	}
	d := found[name]
	if d == nil {
		return nil, api.Errorf(api.NotFound, "DAG %q is not registered", name)
	} else if thisRun && d.ID == s.Run.DagID {
		return s.Run, nil
	}
	query := s.DB.DagRun.Query().Where(dagrun.DagID(d.ID)).Order(ent.Desc(dagrun.FieldLogicalDate, dagrun.FieldID))
	switch {
	case q.Prior:
		task := taskinstance.TaskNameIn(renames.AllOfTask(d.Renames, q.Task)...)
		query.Where(dagrun.LogicalDateLTE(s.Run.LogicalDate), dagrun.HasTaskInstancesWith(task, taskinstance.HasValuesWith(xcom.Key(q.Key))))
	case q.Run != "":
		query.Where(dagrun.Name(q.Run))
	default:
		// The run that this one consumed, if there is one, is surer than a date.
		consumed, err := s.DB.RunInput.Query().Where(runinput.RunID(s.Run.ID), runinput.KindNEQ(api.XComLink)).QuerySourceRun().Where(dagrun.DagID(d.ID)).
			Unique(false).Order(ent.Desc(dagrun.FieldLogicalDate, dagrun.FieldID)).All(s.Ctx) // PostgreSQL has no DISTINCT over json
		if err != nil {
			return nil, err
		}
		consumed = slices.CompactFunc(consumed, func(a, b *ent.DagRun) bool { return a.ID == b.ID })
		if at := slices.IndexFunc(consumed, func(r *ent.DagRun) bool { return r.LogicalDate.Equal(s.Run.LogicalDate) }); at >= 0 || len(consumed) == 1 {
			return consumed[max(at, 0)], nil
		}
		query.Where(dagrun.LogicalDate(s.Run.LogicalDate))
	}
	run, err := query.First(s.Ctx)
	return run, ent.MaskNotFound(err)
}
