package airflowapi

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/graph/transport"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// maxListed bounds the task instances that the answer to a clear lists.
const maxListed = 10_000

// clearBody is the body of a clear of task instances. As in Airflow, a clear is a dry run unless it says otherwise.
type clearBody struct {
	DryRun        *bool             `json:"dry_run"`
	OnlyFailed    *bool             `json:"only_failed"`
	OnlyRunning   bool              `json:"only_running"`
	Tasks         []json.RawMessage `json:"task_ids"`
	Run           string            `json:"dag_run_id"`
	Start         string            `json:"start_date"`
	End           string            `json:"end_date"`
	Upstream      bool              `json:"include_upstream"`
	Downstream    bool              `json:"include_downstream"`
	Past          bool              `json:"include_past"`
	Future        bool              `json:"include_future"`
	LatestVersion bool              `json:"run_on_latest_version"`
}

// part is what one call of the clear mutation names: some whole tasks, or some items of one.
type part struct {
	tasks   []string
	indexes []int
}

func (c *call) clear(body clearBody, run *ent.DagRun, of part) ([]int, error) {
	latest := body.LatestVersion || c.version == 1 // Airflow 2 knows no other
	touched, err := c.Resolvers.Mutation().Clear(c.ctx, run.ID, of.tasks, of.indexes, &body.Upstream, &body.Downstream, &body.Past, &body.Future,
		body.OnlyFailed, nil, &latest, cmp.Or(body.DryRun, new(true)))
	if err != nil {
		return nil, err
	}
	return touched.IDs, nil
}

func clearRun(c *call) (any, error) {
	var body struct {
		DryRun        *bool `json:"dry_run"`
		OnlyFailed    *bool `json:"only_failed"`
		LatestVersion bool  `json:"run_on_latest_version"`
	}
	run, err := c.run()
	if err = cmp.Or(err, c.body(&body), c.check()); err != nil {
		return nil, err
	}
	ids, err := c.clear(clearBody{DryRun: body.DryRun, OnlyFailed: body.OnlyFailed, LatestVersion: body.LatestVersion}, run, part{})
	if err != nil {
		return nil, err
	} else if !orElse(body.DryRun, true) {
		return getRun(c)
	}
	return c.listCleared(ids, showInstance)
}

func clearInstances(c *call) (any, error) {
	var body clearBody
	if err := c.body(&body, "reset_dag_runs", "include_subdags", "include_parentdag"); err != nil {
		return nil, err
	}
	if body.OnlyRunning {
		c.failf("only_running is not supported: name the tasks")
	}
	body.OnlyFailed = cmp.Or(body.OnlyFailed, new(true))
	parts := c.partsOf(body.Tasks)
	runs, err := c.runsToClear(body)
	if err != nil {
		return nil, err
	}
	if body.Run == "" { // the range has them already
		body.Past, body.Future = false, false
	}
	var all []int
	for _, run := range runs {
		graph, err := c.Graphs.Get(c.ctx, run.VersionID)
		if err != nil {
			return nil, err
		}
		for _, of := range parts {
			if body.Run == "" && of.tasks != nil { // an older run of the range may lack a task
				of.tasks = slices.DeleteFunc(slices.Clone(of.tasks), func(name string) bool { return graph.Members(name) == nil })
				if len(of.tasks) == 0 {
					continue
				}
			}
			ids, err := c.clear(body, run, of)
			if err != nil {
				return nil, err
			}
			all = append(all, ids...)
		}
	}
	return c.listCleared(sets.Distinct(all), pick(c, showReference, showInstance))
}

// partsOf reads task_ids, each of which is a name, or in v2 a name and a map index.
func (c *call) partsOf(entries []json.RawMessage) []part {
	if entries == nil {
		return []part{{}}
	} else if len(entries) == 0 {
		c.failf("task_ids is empty: leave it out to clear every task")
	}
	indexes := map[string][]int{}
	var whole []string
	for _, entry := range entries {
		var name string
		index := -1
		if json.Unmarshal(entry, &name) != nil && json.Unmarshal(entry, &[]any{&name, &index}) != nil {
			c.failf("each of task_ids must be a name, or a list of a name and a map index")
		}
		if index < 0 {
			whole = append(whole, name)
		} else {
			indexes[name] = append(indexes[name], index)
		}
	}
	var parts []part
	if whole != nil {
		parts = append(parts, part{tasks: whole})
	}
	for _, name := range slices.Sorted(maps.Keys(indexes)) {
		parts = append(parts, part{[]string{name}, indexes[name]})
	}
	return parts
}

func (c *call) runsToClear(body clearBody) ([]*ent.DagRun, error) {
	start, end := c.moment("start_date", body.Start), c.moment("end_date", body.End)
	if body.Run != "" && (start != nil || end != nil) {
		c.failf("give dag_run_id or dates, not both")
	}
	d, err := c.dag()
	if err = cmp.Or(err, c.check(), authz.Require(c.ctx, authz.Operate, c.request.PathValue("dag"))); err != nil {
		return nil, err
	}
	if body.Run != "" {
		run, err := c.runNamed(body.Run)
		return []*ent.DagRun{run}, err
	}
	query := c.DB.DagRun.Query().Where(dagrun.DagID(d.ID)).Order(dagrun.ByLogicalDate()).Limit(transport.MaxPage + 1)
	if start != nil && !body.Past {
		query.Where(dagrun.LogicalDateGTE(*start))
	}
	if end != nil && !body.Future {
		query.Where(dagrun.LogicalDateLTE(*end))
	}
	if *body.OnlyFailed {
		query.Where(dagrun.HasTaskInstancesWith(taskinstance.StateIn(api.Failed, api.UpstreamFailed)))
	}
	runs, err := query.All(c.ctx)
	if len(runs) > transport.MaxPage {
		return nil, api.Errorf(api.LimitExceeded, "one request may clear %d runs: give a shorter range of dates", transport.MaxPage)
	}
	return runs, err
}

func (c *call) listCleared(ids []int, show func(*call, *ent.TaskInstance) (object, error)) (any, error) {
	var rows []*ent.TaskInstance
	for chunk := range slices.Chunk(ids[:min(len(ids), maxListed)], store.Chunk) {
		some, err := c.instances().Where(taskinstance.IDIn(chunk...)).Order(taskinstance.ByID()).All(c.ctx)
		if err != nil {
			return nil, err
		}
		rows = append(rows, some...)
	}
	return collection(c, "task_instances", rows, len(ids), show)
}

func showReference(c *call, in *ent.TaskInstance) (object, error) {
	run := in.Edges.Run
	return object{"task_id": in.TaskName, "dag_id": run.Edges.Dag.Name, "dag_run_id": run.Name, "execution_date": c.stamp(&run.LogicalDate)}, nil
}
