package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/template"
)

func (c *Context) scope(extra map[string]any) (template.Scope, error) {
	if c.zone == nil {
		zone, err := loadZone(c.work.Timezone)
		if err != nil {
			return template.Scope{}, fmt.Errorf("load the DAG's time zone: %w", err)
		}
		c.zone = zone
	}
	if err := c.RenderItem(); err != nil {
		return template.Scope{}, err
	}
	return template.Scope{Now: time.Now, Lookup: func(name string) (any, bool) {
		if value, ok := extra[name]; ok {
			return value, true
		}
		return c.lookup(name)
	}}, nil
}

// lookup builds the value of one name of Airflow's context.
func (c *Context) lookup(name string) (any, bool) {
	w := c.work
	date := w.LogicalDate.In(c.zone)
	switch name {
	case "logical_date", "execution_date":
		return date, true
	case "data_interval_start":
		return w.DataIntervalStart.In(c.zone), true
	case "data_interval_end":
		return w.DataIntervalEnd.In(c.zone), true
	case "yesterday_ds", "yesterday_ds_nodash", "tomorrow_ds", "tomorrow_ds_nodash":
		day, form, _ := strings.Cut(name, "_")
		shift := 1
		if day == "yesterday" {
			shift = -1
		}
		return template.DateForm(form, time.Date(date.Year(), date.Month(), date.Day()+shift, 0, 0, 0, 0, time.UTC))
	case "run_id":
		return w.RunName, true
	case "task_instance_key_str":
		return w.DagName + "__" + w.Task.Name + "__" + date.Format("20060102"), true
	case "test_mode":
		return false, true
	case "params":
		return template.Document(orEmpty(w.Params)), true
	case "item":
		return template.Document(c.item), c.item != nil
	case "dag_run":
		return object(fmt.Sprintf("<DagRun %s: %s>", w.DagName, w.RunName), c.runFields()), true
	case "dag":
		return object("<DAG: "+w.DagName+">", c.dagFields()), true
	case "task":
		return object("<Task: "+w.Task.Name+">", c.taskFields()), true
	case "ti", "task_instance":
		return c.taskInstance(), true
	case "var":
		return object("", template.Pairs{{Key: "value", Value: c.variables(false)}, {Key: "json", Value: c.variables(true)}}), true
	case "conn":
		return c.connections(), true
	case "inlets":
		return datasets(w.Task.Inlets), true
	case "outlets":
		return datasets(w.Task.Outlets), true
	case "triggering_dataset_events", "triggering_asset_events":
		return c.updates(), true
	case "error", "exception":
		return w.Error, w.Callback != ""
	case "approval_message":
		if w.Callback != "on_approval" {
			return "", w.Callback != ""
		}
		return w.Error, true
	case "log_url":
		return w.LogURL, w.Callback != "" || w.LogURL != ""
	}
	return template.DateForm(name, date)
}

func orEmpty(raw json.RawMessage) json.RawMessage {
	if len(raw) == 0 || string(raw) == "null" {
		return json.RawMessage("{}")
	}
	return raw
}

// pairs takes keys and values by turns.
func pairs(entries ...any) template.Pairs {
	all := make(template.Pairs, len(entries)/2)
	for i := range all {
		all[i] = template.Pair{Key: entries[2*i].(string), Value: entries[2*i+1]}
	}
	return all
}

func object(printed string, fields template.Pairs) *template.Object {
	return &template.Object{Printed: printed, Get: func(name string) (any, bool, error) {
		for _, field := range fields {
			if field.Key == name {
				return field.Value, true, nil
			}
		}
		return nil, false, nil
	}}
}

// shared returns names of the context that an object has too.
func (c *Context) shared(names ...string) template.Pairs {
	var fields template.Pairs
	for _, name := range names {
		if value, ok := c.lookup(name); ok {
			fields = append(fields, template.Pair{Key: name, Value: value})
		}
	}
	return fields
}

func (c *Context) runFields() template.Pairs {
	w := c.work
	kind := strings.ToLower(w.RunKind)
	switch kind {
	case "dataset":
		kind = "asset_triggered"
	case "triggered":
		kind = "manual"
	}
	return append(c.shared("run_id", "logical_date", "execution_date", "data_interval_start", "data_interval_end"),
		pairs("id", w.RunID, "dag_id", w.DagName, "run_type", kind, "external_trigger", kind == "manual", "conf", template.Document(orEmpty(w.Conf)))...)
}

func (c *Context) dagFields() template.Pairs {
	w := c.work
	return append(pairs("dag_id", w.DagName, "owner", w.DagOwner, "timezone", c.zone, "folder", w.DagDir), c.shared("params")...)
}

func (c *Context) taskFields() template.Pairs {
	return append(append(c.placement(), pairs("owner", cmp.Or(c.work.Task.Owner, c.work.DagOwner), "retries", c.work.Task.Retries)...),
		c.shared("inlets", "outlets", "params")...)
}

// placement holds what a task and its instance have in common.
func (c *Context) placement() template.Pairs {
	task := c.work.Task
	return pairs("task_id", task.Name, "dag_id", c.work.DagName, "queue", task.Queue, "pool", cmp.Or(task.Pool, "default_pool"))
}

func (c *Context) instanceFields() template.Pairs {
	w := c.work
	return append(append(c.placement(), c.shared("run_id", "logical_date", "execution_date")...),
		pairs("try_number", w.ShownTry(), "max_tries", w.Task.Retries, "map_index", w.MapIndex, "log_url", w.LogURL)...)
}

func (c *Context) taskInstance() *template.Object {
	w := c.work
	printed := fmt.Sprintf("<TaskInstance: %s.%s %s>", w.DagName, w.Task.Name, w.RunName)
	ti := object(printed, append(c.instanceFields(), c.shared("task", "dag_run")...))
	ti.Methods = map[string]template.Method{"xcom_pull": {
		Params: "task_ids? dag_id? key? include_prior_dates? map_indexes? default? run_id?",
		Call:   c.xcomPull,
	}}
	return ti
}

func dataset(uri string) template.Pairs { return pairs("uri", uri, "name", uri) }

func datasets(uris []string) []any {
	all := make([]any, len(uris))
	for i, uri := range uris {
		all[i] = dataset(uri)
	}
	return all
}

// updates groups the updates that started the run by dataset, in the shape of Airflow's events. Any URI of a dataset finds its group.
func (c *Context) updates() template.Aliased {
	groups, positions := template.Pairs{}, map[string]int{}
	for _, u := range c.work.Updates {
		interval := pairs("data_interval_start", u.DataIntervalStart.In(c.zone), "data_interval_end", u.DataIntervalEnd.In(c.zone))
		var run any
		if u.DagName != "" {
			run = append(pairs("dag_id", u.DagName, "run_id", u.RunName), interval...)
		}
		event := append(pairs("uri", u.URI, "dataset", dataset(u.URI), "asset", dataset(u.URI), "timestamp", u.At.In(c.zone),
			"extra", orEmpty(u.Details), "source_dag_id", orNone(u.DagName), "source_run_id", orNone(u.RunName),
			"source_task_id", orNone(u.TaskName), "source_dag_run", run), interval...)
		i, seen := positions[u.URI]
		if !seen {
			i, positions[u.URI] = len(groups), len(groups)
			groups = append(groups, template.Pair{Key: u.URI, Value: []any{}})
		}
		groups[i].Value = append(groups[i].Value.([]any), event)
	}
	return template.Aliased{Pairs: groups, KeyOf: func(name string) string {
		uri, _ := dataseturi.Normalize(name) // it is empty for what cannot be a URI
		if _, listed := positions[uri]; listed {
			return uri
		}
		for _, u := range c.work.Updates {
			if slices.Contains(u.Aliases, uri) {
				return u.URI
			}
		}
		return name
	}}
}

// orNone gives None for a zero value.
func orNone[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

// Values returns the plain context names as a JSON object, with dates in ISO 8601.
// dag_run, dag, task, ti and task_instance are objects of their plain attributes. It is nil if the try cannot be rendered at all.
func (c *Context) Values() json.RawMessage {
	if _, err := c.scope(nil); err != nil {
		return nil
	}
	var values template.Pairs
	for _, name := range template.ContextNames() {
		value, found := c.lookup(name)
		if _, isObject := value.(*template.Object); found && !isObject {
			values = append(values, template.Pair{Key: name, Value: value})
		}
	}
	raw, _ := template.Marshal(append(values, pairs("dag_run", c.runFields(), "dag", c.dagFields(), "task", c.taskFields(),
		"ti", c.instanceFields(), "task_instance", c.instanceFields())...))
	return raw
}
