package dag

import (
	"bytes"
	"encoding/json"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

// finder resolves the task in {xcom: TASK}. It returns nil for one that it has reported.
type finder func(name string, place *syntax.Node) *Task

// producer resolves the task in {xcom: TASK} and makes it upstream of the member that reads it.
func (c *compiler) producer(name string, reader *member, place *syntax.Node) *Task {
	m := c.resolve(name, reader.parent, reader, place)
	task := c.withXcoms(m, name, place)
	if task != nil {
		c.link(m, reader, "", place)
	}
	return task
}

func (c *compiler) withXcoms(m *member, name string, place *syntax.Node) *Task {
	if m == nil {
		return nil
	}
	if m.task == nil {
		c.report(place, "%s is a group, and only a task has XComs", syntax.Quote(name))
	}
	return m.task
}

// xcomLinks handles {xcom: TASK} in a task's action, its checks and its callbacks.
func (c *compiler) xcomLinks(m *member) {
	find := func(name string, place *syntax.Node) *Task { return c.producer(name, m, place) }
	nameXcoms(&m.task.Action, m.src, find)
	c.checkXcoms(m, find)
	c.callbackXcoms(m.task.Callbacks, m.parent, m.src)
}

// callbackXcoms makes no edges: a callback reads whatever is there when it runs, its own task's XComs too.
// Each is resolved once, where it is first met, which for an inherited one must be the group that wrote it.
func (c *compiler) callbackXcoms(all Callbacks, scope *member, src *syntax.Node) {
	find := func(name string, place *syntax.Node) *Task {
		return c.withXcoms(c.resolve(name, scope, nil, place), name, place)
	}
	for _, occasion := range [...]struct {
		key     string
		actions []Action
	}{{"on_success", all.OnSuccess}, {"on_failure", all.OnFailure}, {"on_retry", all.OnRetry}, {"on_sla_miss", all.OnSLAMiss}, {"on_approval", all.OnApproval}} {
		for i, written := range occasion.actions {
			named, known := c.callbacks[written]
			if !known {
				named = written
				nameXcoms(&named, src.At(occasion.key), find)
				c.callbacks[written] = named
			}
			occasion.actions[i] = named
		}
	}
}

// nameXcoms covers each field that a runner renders as JSON. The action and its document share those, so the action gets
// copies, in which each TASK is a full name.
func nameXcoms(action *Action, src *syntax.Node, find finder) {
	python, http, sql := &action.Python, &action.HTTP, &action.SQL
	if action.Sensor != nil {
		python, http, sql, src = &action.Sensor.Python, &action.Sensor.HTTP, &action.Sensor.SQL, src.At("sensor")
	}
	if *python != nil {
		own := **python
		own.Args = find.within(own.Args, src.At("python").At("args"))
		own.Kwargs = find.within(own.Kwargs, src.At("python").At("kwargs"))
		*python = &own
	}
	if *http != nil {
		own := **http
		own.Body = find.within(own.Body, src.At("http").At("body"))
		*http = &own
	}
	if *sql != nil {
		own := **sql
		own.Parameters = find.within(own.Parameters, src.At("sql").At("parameters"))
		*sql = &own
	}
	if action.Dbt != nil {
		own := *action.Dbt
		own.Vars = find.within(own.Vars, src.At("dbt").At("vars"))
		action.Dbt = &own
	}
	if trigger := action.TriggerDag; trigger != nil {
		trigger.Conf = find.within(trigger.Conf, src.At("trigger_dag").At("conf"))
	}
}

func (find finder) within(value json.RawMessage, place *syntax.Node) json.RawMessage {
	if !bytes.Contains(value, []byte(`"xcom":`)) {
		return value
	}
	copied, err := syntax.ReadCanonical(value)
	if err != nil { // a repeated key, which has been reported
		return value
	}
	var walk func(n *syntax.Node)
	walk = func(n *syntax.Node) {
		name, key, ok := xcomReference(n)
		if !ok {
			for i := range n.Children {
				walk(&n.Children[i])
			}
		} else if task := find(name.Text, place); task != nil {
			name.Kind, name.Text = syntax.Text, task.Name
			if key != "" {
				n.Get("key").Kind = syntax.Text
			}
		}
	}
	walk(copied)
	return copied.AppendJSON(nil)
}
