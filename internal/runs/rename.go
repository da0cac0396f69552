package runs

import (
	"errors"
	"fmt"

	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/deadline"
	"github.com/freshet-dev/freshet/ent/hold"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/sets"
)

// renameTasks gives the tasks of a run that has moved to another version the names that they have there, with all that
// refers to them. One whose new name already has instances in the run keeps its old name.
func (tx *Tx) renameTasks(run *Run) error {
	if len(run.Graph.Names.Tasks) == 0 {
		return nil
	}
	instances, err := tx.FindInstances(taskinstance.RunID(run.ID))
	if err != nil {
		return err
	}
	names := TaskNames(instances)
	taken, renamed := sets.Of(names), map[string]string{}
	for _, old := range names {
		name := run.Graph.Follow(old)
		if taken[name] {
			continue
		}
		taken[name], renamed[old] = true, name
		db, ctx := tx.Later, tx.Ctx
		if err := errors.Join(
			db.TaskInstance.Update().Where(taskinstance.RunID(run.ID), taskinstance.TaskName(old)).SetTaskName(name).Exec(ctx),
			db.RunInput.Update().Where(runinput.RunID(run.ID), runinput.TaskName(old)).SetTaskName(name).Exec(ctx),
			db.RunInput.Update().Where(runinput.SourceRunID(run.ID), runinput.SourceTaskName(old)).SetSourceTaskName(name).Exec(ctx),
			db.Hold.Update().Where(hold.RunID(run.ID), hold.TaskName(old)).SetTaskName(name).Exec(ctx),
			db.Hold.Update().Where(hold.SourceRunID(run.ID), hold.SourceTaskName(old)).SetSourceTaskName(name).Exec(ctx),
			db.DataUpdate.Update().Where(dataupdate.RunID(run.ID), dataupdate.TaskName(old)).SetTaskName(name).Exec(ctx),
			db.Deadline.Update().Where(deadline.RunID(run.ID), deadline.TaskName(old)).SetTaskName(name).Exec(ctx),
		); err != nil {
			return fmt.Errorf("rename task %s in %s: %w", old, run.Name, err)
		}
	}
	for _, in := range instances {
		if name := renamed[in.TaskName]; name != "" {
			in.TaskName = name
		}
	}
	return nil
}
