package airflowapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/settings"
)

// every stands in a path for all DAGs, or all runs.
const every = "~"

// run returns the run that the path names, with its DAG.
func (c *call) run() (*ent.DagRun, error) { return c.runNamed(c.request.PathValue("run")) }

func (c *call) runNamed(name string) (*ent.DagRun, error) {
	d, err := c.dag()
	if err != nil {
		return nil, err
	}
	run, err := c.Resolvers.Dag().Run(c.ctx, d, name)
	if run != nil {
		run.Edges.Dag = d
	}
	return found(run, err, "run %q of DAG %s", name, d.Name)
}

// ofDag narrows to the runs of the DAG in the path.
func (c *call) ofDag() ([]predicate.DagRun, error) {
	if c.request.PathValue("dag") == every {
		return nil, nil
	}
	d, err := c.dag()
	if err != nil {
		return nil, err
	}
	return []predicate.DagRun{dagrun.DagID(d.ID)}, nil
}

func runState(state api.RunState) string {
	if state == api.RunWaiting {
		return "queued"
	}
	return strings.ToLower(string(state))
}

func (c *call) runType(kind api.RunKind) string {
	switch kind {
	case api.DatasetRun:
		return pick(c, "dataset_triggered", "asset_triggered")
	case api.ScheduledRun, api.BackfillRun:
		return strings.ToLower(string(kind))
	}
	return "manual"
}

// valuesOf lists all the values of an enum.
func valuesOf[V interface {
	~string
	Values() []string
}]() (values []V) {
	for _, name := range V("").Values() {
		values = append(values, V(name))
	}
	return values
}

var runDates = map[string]string{"execution_date": dagrun.FieldLogicalDate, "logical_date": dagrun.FieldLogicalDate, "run_after": dagrun.FieldDueAt}

var runTimes = map[string]string{"start_date": dagrun.FieldStartedAt, "end_date": dagrun.FieldEndedAt}

func listRuns(c *call) (any, error) {
	ofDag, err := c.ofDag()
	if err != nil {
		return nil, err
	}
	if names := c.list("dag_ids"); len(names) > 0 {
		ofDag = append(ofDag, dagrun.HasDagWith(entdag.NameIn(names...)))
	}
	orders := map[string]string{"id": dagrun.FieldID, "dag_run_id": dagrun.FieldName, "run_id": dagrun.FieldName, "state": dagrun.FieldState,
		"data_interval_start": dagrun.FieldDataIntervalStart, "data_interval_end": dagrun.FieldDataIntervalEnd}
	maps.Copy(orders, runDates)
	maps.Copy(orders, runTimes)
	return page(c, "dag_runs", c.DB.DagRun.Query().WithDag().Order(c.order("id", orders)).Where(slices.Concat(ofDag,
		ranges[predicate.DagRun](c, runDates), ranges[predicate.DagRun](c, runTimes), like[predicate.DagRun](c, "run_id_pattern", dagrun.FieldName),
		among[predicate.DagRun](c, "state", dagrun.FieldState, valuesOf[api.RunState](), runState),
		among[predicate.DagRun](c, "run_type", dagrun.FieldKind, valuesOf[api.RunKind](), c.runType))...), showRun)
}

// listRunsBatch is the list whose filters are in a body. It changes nothing, so it has a read's deadline.
func listRunsBatch(c *call) (any, error) {
	if err := c.bodyAsParameters(); err != nil {
		return nil, err
	}
	return c.read(listRuns)
}

func getRun(c *call) (any, error) {
	run, err := c.run()
	if err = cmp.Or(err, c.check()); err != nil {
		return nil, err
	}
	return showRun(c, run)
}

// clockSlack is how far ahead a caller's clock may be.
const clockSlack = time.Minute

func triggerRun(c *call) (any, error) {
	var body struct {
		Name          string `json:"dag_run_id"`
		LogicalDate   string `json:"logical_date"`
		ExecutionDate string `json:"execution_date"`
		RunAfter      string `json:"run_after"`
		Start         string `json:"data_interval_start"`
		End           string `json:"data_interval_end"`
		Conf          json.RawMessage
		Note          string
	}
	if err := c.body(&body); err != nil {
		return nil, err
	}
	date := c.moment("logical_date", cmp.Or(body.LogicalDate, body.ExecutionDate))
	start, end := c.moment("data_interval_start", body.Start), c.moment("data_interval_end", body.End)
	for _, earliest := range []*time.Time{date, c.moment("run_after", body.RunAfter)} {
		if earliest != nil && earliest.Sub(c.Now()) > clockSlack {
			c.failf("%s is in the future, and a run here would not wait for that: trigger it when it is due", earliest.Format(time.RFC3339))
		}
	}
	if err := cmp.Or(c.check(), settings.CheckDescription(&body.Note)); err != nil {
		return nil, err
	}
	var name *string
	if body.Name != "" {
		name = &body.Name
	}
	run, err := c.Resolvers.Mutation().TriggerDag(c.ctx, c.request.PathValue("dag"), date, compact(body.Conf), name, start, end)
	if err == nil && body.Note != "" {
		run, err = c.Resolvers.Mutation().SetRunNote(c.ctx, run.ID, body.Note)
	}
	if err != nil {
		return nil, err
	}
	run.Edges.Dag = &ent.Dag{Name: c.request.PathValue("dag")}
	return showRun(c, run)
}

func compact(value json.RawMessage) json.RawMessage {
	var text bytes.Buffer
	_ = json.Compact(&text, value) // it has been parsed, or is empty
	return text.Bytes()
}

func markRun(c *call) (any, error) {
	var body struct {
		State string
		Note  *string
	}
	run, err := c.run()
	if err = cmp.Or(err, c.body(&body)); err != nil {
		return nil, err
	}
	if mask := c.list("update_mask"); len(mask) > 0 && !slices.Contains(mask, "state") {
		body.State = ""
	} else if len(mask) > 0 && !slices.Contains(mask, "note") {
		body.Note = nil
	}
	if body.State != "" && body.State != "success" && body.State != "failed" {
		c.failf("state may be success or failed: to queue a run again, clear it")
	}
	err = c.check()
	if err == nil && body.State != "" {
		_, err = c.Resolvers.Mutation().MarkRun(c.ctx, run.ID, api.RunState(strings.ToUpper(body.State)), nil)
	}
	if err == nil && body.Note != nil {
		_, err = c.Resolvers.Mutation().SetRunNote(c.ctx, run.ID, *body.Note)
	}
	if err != nil {
		return nil, err
	}
	return getRun(c)
}

var triggers = map[api.RunKind]any{api.ScheduledRun: "timetable", api.BackfillRun: "backfill", api.DatasetRun: "asset", api.TriggeredRun: "operator", api.ManualRun: "rest_api"}

func showRun(c *call, run *ent.DagRun) (object, error) {
	name, runType := run.Edges.Dag.Name, c.runType(run.Kind)
	return with(object{"dag_run_id": run.Name, "dag_id": name, "logical_date": c.stamp(&run.LogicalDate), "start_date": c.stamp(run.StartedAt), "end_date": c.stamp(run.EndedAt),
		"data_interval_start": c.stamp(&run.DataIntervalStart), "data_interval_end": c.stamp(&run.DataIntervalEnd), "run_type": runType, "state": runState(run.State),
		"conf": objectOrEmpty(run.Conf), "note": nullIfEmpty(run.Note)},
		pick(c, object{"execution_date": c.stamp(&run.LogicalDate), "external_trigger": runType == "manual"},
			object{"queued_at": c.stamp(&run.CreatedAt), "run_after": c.stamp(&run.DueAt), "duration": seconds(run.StartedAt, run.EndedAt), "triggered_by": triggers[run.Kind],
				"triggering_user_name": nullIfEmpty(run.CreatedBy), "dag_versions": []object{}, "bundle_version": nil, "dag_display_name": name}),
		"last_scheduling_decision"), nil
}
