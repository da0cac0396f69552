package airflowapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
)

// instances starts a query whose rows have their runs and DAGs.
func (c *call) instances() *ent.TaskInstanceQuery {
	return c.DB.TaskInstance.Query().WithRun(func(q *ent.DagRunQuery) { q.WithDag() })
}

// instance returns the task instance that the path, and perhaps the parameter map_index, names.
func (c *call) instance() (*ent.TaskInstance, error) {
	run, err := c.run()
	if err != nil {
		return nil, err
	}
	task, index := c.request.PathValue("task"), c.parseNumber("map_index", cmp.Or(c.request.PathValue("index"), c.text("map_index")), -1)
	if c.fault != nil && c.request.PathValue("index") != "" {
		return nil, api.Errorf(api.NotFound, "%s", unserved(c.request))
	}
	in, err := c.DB.TaskInstance.Query().Where(taskinstance.RunID(run.ID), taskinstance.TaskName(task), taskinstance.MapIndex(index)).First(c.ctx)
	if in != nil {
		in.Edges.Run = run
	}
	return found(in, err, "task %q with map index %d in run %s", task, index, run.Name)
}

func taskState(state api.TaskState) string { return strings.ToLower(string(state)) }

var instanceTimes = map[string]string{"start_date": taskinstance.FieldStartedAt, "end_date": taskinstance.FieldEndedAt}

func listInstances(c *call) (any, error) {
	query := c.instances().Where(slices.Concat(ranges[predicate.TaskInstance](c, instanceTimes),
		like[predicate.TaskInstance](c, "task_display_name_pattern", taskinstance.FieldTaskName),
		among[predicate.TaskInstance](c, "state", taskinstance.FieldState, valuesOf[api.TaskState](), taskState))...)
	ofRuns := ranges[predicate.DagRun](c, runDates)
	if c.request.PathValue("run") == every {
		ofDag, err := c.ofDag()
		if err != nil {
			return nil, err
		}
		ofRuns = append(ofRuns, ofDag...)
	} else {
		run, err := c.run()
		if err != nil {
			return nil, err
		}
		query.Where(taskinstance.RunID(run.ID))
	}
	if len(ofRuns) > 0 {
		query.Where(taskinstance.HasRunWith(ofRuns...))
	}
	if mapped := c.request.PathValue("task"); mapped != "" {
		query.Where(taskinstance.TaskName(mapped), taskinstance.MapIndexGTE(0))
	}
	if task := c.text("task_id"); task != "" {
		query.Where(taskinstance.TaskName(task))
	}
	var indexes []int
	for _, text := range c.list("map_index") {
		indexes = append(indexes, c.parseNumber("map_index", text, -1))
	}
	if indexes != nil {
		query.Where(taskinstance.MapIndexIn(indexes...))
	}
	return page(c, "task_instances", query.Order(c.order("id", map[string]string{"id": taskinstance.FieldID, "state": taskinstance.FieldState, "map_index": taskinstance.FieldMapIndex,
		"start_date": taskinstance.FieldStartedAt, "end_date": taskinstance.FieldEndedAt, "try_number": taskinstance.FieldTryNumber})), showInstance)
}

func getInstance(c *call) (any, error) {
	in, err := c.instance()
	if err = cmp.Or(err, c.check()); err != nil {
		return nil, err
	}
	return showInstance(c, in)
}

func showInstance(c *call, in *ent.TaskInstance) (object, error) {
	run := in.Edges.Run
	graph, err := c.Graphs.Get(c.ctx, run.VersionID)
	if err != nil {
		return nil, err
	}
	label, err := c.Resolvers.TaskInstance().MapLabel(c.ctx, in)
	task := facts.TaskOf(graph, in)
	shown := with(object{"task_id": in.TaskName, "task_display_name": in.TaskName, "dag_id": run.Edges.Dag.Name, "dag_run_id": run.Name, "map_index": in.MapIndex,
		"start_date": c.stamp(in.StartedAt), "end_date": c.stamp(in.EndedAt), "duration": seconds(in.StartedAt, in.EndedAt), "queued_when": c.stamp(in.ScheduledAt),
		"state": taskState(in.State), "try_number": in.TryNumber, "max_tries": task.Retries, "hostname": in.Runner, "unixname": "", "pool": cmp.Or(task.Pool, "default_pool"),
		"pool_slots": max(task.PoolSlots, 1), "queue": task.Queue, "priority_weight": task.Priority, "operator": task.Kind(), "executor_config": "{}",
		"rendered_map_index": label, "rendered_fields": objectOrEmpty(in.Rendered)},
		pick(c, object{"execution_date": c.stamp(&run.LogicalDate), "sla_miss": nil},
			object{"id": strconv.Itoa(in.ID), "logical_date": c.stamp(&run.LogicalDate), "run_after": c.stamp(&run.DueAt), "dag_display_name": run.Edges.Dag.Name,
				"operator_name": task.Kind(), "scheduled_when": c.stamp(in.ScheduledAt), "dag_version": nil}),
		"pid executor trigger triggerer_job note")
	if in.State == api.None {
		shown["state"] = nil
	}
	return shown, err
}

// getLog answers with a log from the position in token on. The next token is where it ends.
func getLog(c *call) (any, error) {
	in, err := c.instance()
	if err != nil {
		return nil, err
	}
	try, from := c.parseNumber("the try number", c.request.PathValue("try"), 0), c.number("token", 0)
	if err := c.check("full_content"); err != nil {
		return nil, err
	} else if try < 1 || try > in.TryNumber {
		return nil, api.Errorf(api.NotFound, "task %s has no try %d: its latest is %d", in.TaskName, try, in.TryNumber)
	}
	log, err := c.Resolvers.TaskInstance().Log(c.ctx, in, &try)
	if err != nil {
		return nil, err
	}
	text, accept := log[min(max(from, 0), len(log)):], c.request.Header.Get("Accept")
	token := any(strconv.Itoa(len(log)))
	if c.version == 1 {
		if accept != "" && !strings.Contains(accept, "application/json") {
			return plainText(text), nil
		}
		return object{"content": text, "continuation_token": token}, nil
	}
	lines := []object{}
	for line := range strings.Lines(text) {
		lines = append(lines, object{"event": strings.TrimSuffix(line, "\n")})
	}
	if try < in.TryNumber || in.State.Ended() {
		token = nil
	}
	return object{"content": lines, "continuation_token": token}, nil
}

func listXComs(c *call) (any, error) {
	run, err := c.run()
	if err != nil {
		return nil, err
	}
	query := c.DB.TaskInstance.Query().Where(taskinstance.RunID(run.ID)).Order(taskinstance.ByID()).Limit(maxListed + 1)
	if task := c.request.PathValue("task"); task != every {
		query.Where(taskinstance.TaskName(task))
	}
	if text := c.text("map_index"); text != "" {
		query.Where(taskinstance.MapIndex(c.parseNumber("map_index", text, -1)))
	}
	key := c.text("xcom_key")
	limit, offset := c.window()
	instances, err := query.All(c.ctx)
	if err = cmp.Or(err, c.check()); err != nil {
		return nil, err
	} else if len(instances) > maxListed {
		return nil, api.Errorf(api.LimitExceeded, "one request may list the XComs of %d task instances: give a map_index", maxListed)
	}
	entries := []object{}
	for _, in := range instances {
		in.Edges.Run = run
		xcoms, err := c.Resolvers.TaskInstance().Xcoms(c.ctx, in)
		if err != nil {
			return nil, err
		}
		for _, x := range xcoms {
			if key == "" || x.Key == key {
				entries = append(entries, c.showXCom(in, x.Key))
			}
		}
	}
	rest := entries[min(offset, len(entries)):]
	return object{"xcom_entries": rest[:min(limit, len(rest))], "total_entries": len(entries)}, nil
}

func getXCom(c *call) (any, error) {
	in, err := c.instance()
	if err != nil {
		return nil, err
	}
	key, asText := c.request.PathValue("key"), orElse(c.flag("stringify"), c.version == 1)
	value, err := c.Resolvers.TaskInstance().Xcom(c.ctx, in, key)
	if err = cmp.Or(err, c.check("deserialize")); err != nil {
		return nil, err
	} else if value == nil {
		return nil, api.Errorf(api.NotFound, "task %s has no XCom %q", in.TaskName, key)
	}
	shown := c.showXCom(in, key)
	shown["value"] = value
	if asText {
		shown["value"] = pythonText(value)
	}
	return shown, nil
}

func (c *call) showXCom(in *ent.TaskInstance, key string) object {
	run := in.Edges.Run
	return with(object{"key": key, "timestamp": c.stamp(cmp.Or(in.EndedAt, in.StartedAt, &run.CreatedAt)), "map_index": in.MapIndex, "task_id": in.TaskName, "dag_id": run.Edges.Dag.Name},
		pick(c, object{"execution_date": c.stamp(&run.LogicalDate)},
			object{"logical_date": c.stamp(&run.LogicalDate), "run_id": run.Name, "run_after": c.stamp(&run.DueAt), "dag_display_name": run.Edges.Dag.Name, "task_display_name": in.TaskName}), "")
}

// pythonText writes a JSON value as Python's str does, which is what callers of v1 parse.
func pythonText(value json.RawMessage) string {
	var text string
	if value[0] == '"' && json.Unmarshal(value, &text) == nil {
		return text
	}
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var out strings.Builder
	writePython(&out, decoder)
	return out.String()
}

func writePython(out *strings.Builder, decoder *json.Decoder) {
	token, _ := decoder.Token() // what is stored is valid
	switch token := token.(type) {
	case json.Delim:
		out.WriteRune(rune(token))
		for i := 0; decoder.More(); i++ {
			if token == '{' && i%2 == 1 {
				out.WriteString(": ")
			} else if i > 0 {
				out.WriteString(", ")
			}
			writePython(out, decoder)
		}
		closing, _ := decoder.Token()
		fmt.Fprint(out, closing)
	case string:
		quoted := strconv.Quote(token)
		if !strings.Contains(token, "'") || strings.Contains(token, `"`) {
			quoted = "'" + strings.NewReplacer(`\\`, `\\`, `\"`, `"`, "'", `\'`).Replace(quoted[1:len(quoted)-1]) + "'"
		}
		out.WriteString(quoted)
	case json.Number:
		out.WriteString(token.String())
	default:
		out.WriteString(map[any]string{true: "True", false: "False", nil: "None"}[token])
	}
}
