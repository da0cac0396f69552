package explain

import (
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// run is a run as the planner sees it, with what is stored beside that.
type run struct {
	plan.Run
	row  *ent.DagRun
	rows map[int]*ent.TaskInstance // once it is loaded
}

// expect notes runs that will probably be asked for.
func (e *Explainer) expect(ids ...int) {
	for _, id := range ids {
		if _, known := e.runs[id]; !known {
			e.unread = append(e.unread, id)
		}
	}
}

// run returns a run, or nil if there is none.
func (e *Explainer) run(id int) *run {
	if r, known := e.runs[id]; known || id == 0 {
		return r
	}
	ids := sets.Distinct(append(e.unread, id))
	ids, e.unread = slices.DeleteFunc(ids, func(id int) bool { return e.runs[id] != nil }), nil
	for _, id := range ids {
		e.runs[id] = nil
	}
	for chunk := range slices.Chunk(ids, store.Chunk) {
		e.findRuns(e.DB.DagRun.Query().Where(dagrun.IDIn(chunk...)))
	}
	return e.runs[id]
}

// visibleRun is run for those that the caller may see.
func (e *Explainer) visibleRun(id int) *run {
	if r := e.run(id); r != nil && e.Visible(r.Graph.Name) {
		return r
	}
	return nil
}

func (e *Explainer) findRuns(query *ent.DagRunQuery) (found []*run) {
	rows, err := query.All(e.ctx)
	e.check(err)
	for _, row := range rows {
		if e.runs[row.ID] == nil {
			graph := e.graph(row.VersionID)
			if graph == nil {
				continue
			}
			r := &run{Run: plan.Run{RunFact: *facts.Run(row, graph)}, row: row}
			e.runs[row.ID] = r
			if r.Started && r.State != api.RunSuccess {
				e.unloaded = append(e.unloaded, r)
			}
		}
		found = append(found, e.runs[row.ID])
	}
	return found
}

// loadedTasks is about how many task instances of other runs are read along with those that are asked for.
const loadedTasks = 5000

// load gives a run its task instances.
func (e *Explainer) load(r *run) *run {
	if r.Loaded() {
		return r
	}
	batch := map[int]*run{r.ID: r}
	ids := []int{r.ID}
	for tasks := 0; len(e.unloaded) > 0 && tasks < loadedTasks && len(ids) < store.Chunk; e.unloaded = e.unloaded[1:] {
		if other := e.unloaded[0]; !other.Loaded() && other != r {
			batch[other.ID], ids, tasks = other, append(ids, other.ID), tasks+len(other.Graph.Tasks)
		}
	}
	rows, err := e.DB.TaskInstance.Query().Where(taskinstance.RunIDIn(ids...), taskinstance.Callback("")).Select(instanceColumns...).All(e.ctx)
	e.check(err)
	instances := map[int][]*plan.Instance{}
	for _, one := range batch {
		one.rows = map[int]*ent.TaskInstance{}
	}
	for _, row := range rows {
		if one := batch[row.RunID]; one.Graph.Task(row.TaskName) != nil {
			one.rows[row.ID], instances[one.ID] = row, append(instances[one.ID], facts.Instance(row, one.Graph.Task(row.TaskName)))
		}
	}
	for _, one := range batch {
		one.Load(instances[one.ID])
	}
	return r
}

var instanceColumns = slices.DeleteFunc(slices.Clone(taskinstance.Columns), func(c string) bool { return c == taskinstance.FieldRendered })
