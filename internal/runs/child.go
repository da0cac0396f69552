package runs

import (
	"fmt"
	"strconv"

	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/render"
)

// ChildRunKey is the XCom in which a trigger_dag task leaves the name of the run that it started.
const ChildRunKey = "trigger_run_id"

// triggerChild carries out a trigger_dag task. Its child is made once; cleared tells that it is to be run again.
func (tx *Tx) triggerChild(in Instance, cleared bool) error {
	call := in.Task.TriggerDag
	d, spec, err := tx.childSpec(in)
	if err != nil {
		return tx.failOn(in, err)
	}
	child, err := tx.RunByKey(d, spec.Key)
	switch {
	case err != nil:
	case child == nil:
		child, err = tx.CreateChild(d, spec, in)
	case cleared && call.Reset || child.Void():
		child.Conf, child.common = spec.Conf, nil
		err = tx.Later.DagRun.Update().Where(dagrun.ID(child.ID)).SetConf(spec.Conf).Exec(tx.Ctx)
		if err == nil && child.LogicalDate.Equal(spec.LogicalDate) {
			err = tx.reshape(child, spec.Interval, spec.Claims) // its parent may cover more by now
		}
		if err == nil {
			err = tx.rerun(child, "the task that started it was cleared")
		}
		if err == nil {
			err = tx.reconsume(child, in)
		}
	}
	if err == nil {
		err = tx.StoreXComs(in, api.XCom{Key: ChildRunKey, Value: jsontext.Must(child.Name)})
	}
	if err != nil {
		return err
	}
	to := api.Success
	if call.Wait {
		to = api.Deferred
	}
	return tx.Move(in, to, Change{Reason: fmt.Sprintf("it started run %s of %s", child.Name, d.Name)})
}

// CreateChild is CreateRun for a run that a task starts.
func (tx *Tx) CreateChild(d registry.Dag, spec RunSpec, parent Instance) (*Run, error) {
	child, err := tx.CreateRun(d, spec)
	if err != nil {
		return nil, err
	}
	return child, tx.consume(child, "", api.Input{Kind: api.TriggerLink, RunID: parent.RunID, Task: parent.TaskName})
}

func (tx *Tx) childSpec(in Instance) (registry.Dag, RunSpec, error) {
	call := in.Task.TriggerDag
	spec := RunSpec{Kind: api.TriggeredRun, Key: facts.ChildKey(in.ID), Suffix: "__" + strconv.Itoa(in.ID&idMask),
		LogicalDate: in.Run.LogicalDate, Interval: in.Run.Interval(), Claims: in.Run.Claims}
	d, err := tx.dags.Get(call.Dag)
	if err != nil {
		return d, spec, err
	}
	err = tx.rendering(in, func(context *render.Context) (err error) {
		if call.Conf != nil {
			if spec.Conf, err = context.JSON("trigger_dag.conf", call.Conf); err != nil {
				return err
			}
		}
		if call.LogicalDate != "" {
			if spec.LogicalDate, err = renderDate(context, "trigger_dag.logical_date", call.LogicalDate, d.Graph); err != nil {
				return err
			}
			if !spec.LogicalDate.Equal(in.Run.LogicalDate) {
				spec.Interval, _ = d.Timetable().At(spec.LogicalDate)
				spec.Claims = nil
			}
		}
		return nil
	})
	if err != nil {
		return d, spec, err
	}
	spec.Conf, err = Runnable(d, spec.Conf)
	if api.CodeOf(err) == api.BadInput { // it tells of the child's params, and authz.HideDags must know whose they are
		err = api.Errorf(api.BadInput, "DAG %s refused the conf: %s", d.Name, err)
	}
	return d, spec, err
}

// idMask leaves the part of an ID that counts within its table.
const idMask = 1<<32 - 1
