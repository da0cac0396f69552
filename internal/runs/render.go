package runs

import (
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/dates"
	"github.com/freshet-dev/freshet/internal/render"
	"github.com/freshet-dev/freshet/internal/values"
)

// renderDates works out, once for each try, the logical dates that a wait_for lists.
func (tx *Tx) renderDates(in Instance) error {
	if len(in.Task.WaitFor.LogicalDates) == 0 {
		return nil
	}
	return tx.rendering(in, func(context *render.Context) error {
		for _, source := range in.Task.WaitFor.LogicalDates {
			date, err := renderDate(context, "wait_for.logical_dates", source, in.Run.Graph)
			if err != nil {
				return err
			}
			in.Detail.Dates = append(in.Detail.Dates, date)
		}
		return nil
	})
}

func renderDate(context *render.Context, field, source string, in *dag.Graph) (time.Time, error) {
	text, err := context.Text(field, source)
	if err != nil {
		return time.Time{}, err
	}
	date, err := dates.Parse(text, in.Timetable.Location)
	if err != nil {
		return date, fmt.Errorf("%s: %w", field, err)
	}
	return date.UTC().Truncate(time.Microsecond), api.CheckDate(date)
}

// rendering lets use render the templates of a task that has no runner. What they give is stored, so they get no secret.
func (tx *Tx) rendering(in Instance, use func(*render.Context) error) error {
	work, err := tx.Work(in)
	if err != nil {
		return err
	}
	source := &values.WithoutSecrets{Source: tx.source(in.Run, in.Task, in.MapIndex)}
	context := render.New(work, source)
	if err := use(context); err != nil {
		return api.Errorf(api.BadInput, "%s", err)
	}
	if source.Masked {
		return api.Errorf(api.BadInput, "a secret or a connection cannot be passed to another DAG, where it would be stored in the clear: pass its name")
	}
	return tx.StoreRendered(in, context.Rendered())
}

func (tx *Tx) source(run *Run, task *dag.Task, mapIndex int) *values.Source {
	return &values.Source{Ctx: tx.Ctx, DB: tx.DB, Graphs: tx.graphs, Keys: tx.keys, Run: run.DagRun, Graph: run.Graph, Task: task, MapIndex: mapIndex}
}
