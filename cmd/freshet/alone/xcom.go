package alone

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/plan"
)

type xcomName struct{ task, key string }

func (n xcomName) String() string { return n.task + cli.TextIf(n.key != api.ReturnValue, ":"+n.key) }

func (n xcomName) advice() string { return fmt.Sprintf("give it with --xcom %s=VALUE", n) }

// readGiven reads the values of --xcom.
func (t *try) readGiven(flags []string) error {
	t.given = map[xcomName]json.RawMessage{}
	for _, flag := range flags {
		name, text, ok := strings.Cut(flag, "=")
		if !ok {
			return cli.Usagef("--xcom takes TASK=VALUE or TASK:KEY=VALUE")
		}
		written, key, hasKey := strings.Cut(name, ":")
		if !hasKey {
			key = api.ReturnValue
		}
		task, err := t.resolve(written)
		if err != nil {
			return fmt.Errorf("--xcom: %w", err)
		}
		value := json.RawMessage(text)
		if strings.HasPrefix(text, "@") {
			read, err := t.ReadJSON("--xcom", text)
			if err != nil {
				return err
			}
			value = *read
		} else if !json.Valid(value) {
			value = jsontext.Must(text)
		}
		t.given[xcomName{task, key}] = value
	}
	return nil
}

// resolve returns a task's full name, finding it as a server would.
func (t *try) resolve(name string) (string, error) {
	if members := plan.Nearest(t.graph, t.work.Task, name); t.graph.Task(name) == nil && len(members) == 1 {
		return members[0].Name, nil
	}
	_, err := findTask(t.graph, name)
	return name, err
}

// ReadXCom answers for the try's own run alone.
func (t *try) ReadXCom(_ context.Context, _ api.TryRef, query api.XComQuery) (*api.Value, error) {
	if query.Dag != "" && query.Dag != t.graph.Name || query.Run != "" && query.Run != t.work.RunName {
		t.note("the XComs of other runs are not read here, so that of %s is missing", query.Task)
		return nil, nil
	}
	task, err := t.resolve(query.Task)
	if err != nil {
		return nil, refusal(err)
	}
	name, index := xcomName{task, query.Key}, query.MapIndex
	if expansion := t.graph.Task(task).Expand; expansion == nil {
		index = nil
	} else if index == nil && expansion == t.work.Task.Expand {
		index = &t.work.MapIndex
	}
	value, err := t.xcom(name, index)
	if err == nil && !value.Found && task != t.work.Task.Name && !t.noted[name] {
		t.noted[name] = true
		t.note("the task reads the XCom %s, which has no value here: %s", name, name.advice())
	}
	return &value, refusal(err)
}

// refusal keeps an action from taking an error for an outage, which it would wait out.
func refusal(err error) error {
	if err == nil {
		return nil
	}
	return api.Errorf(api.BadInput, "%v", err)
}

// xcom returns that of one instance of a mapped task, or with no index the list of them all.
func (t *try) xcom(name xcomName, index *int) (api.Value, error) {
	value, given := t.given[name]
	if !given {
		return t.realXCom(name, index)
	}
	if index == nil {
		return api.Value{Found: true, Value: value}, nil
	}
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		return api.Value{}, fmt.Errorf("%s is mapped, so --xcom %s takes a list with a value for each item", name.task, name)
	}
	if *index < 0 || *index >= len(items) {
		return api.Value{}, nil
	}
	return api.Value{Found: true, Value: items[*index]}, nil
}

func (t *try) realXCom(name xcomName, index *int) (api.Value, error) {
	if t.real == nil || name.task == t.work.Task.Name { // a try starts with none of its own
		return api.Value{}, nil
	}
	task, err := t.TaskNameIn(t.real.Id, name.task)
	if err != nil {
		return api.Value{}, err
	}
	chosen := cli.AnyIndex
	if index != nil {
		chosen = *index
	}
	instances, err := t.ListInstances(cli.Target{Run: t.real, Task: task}, chosen, nil)
	if err != nil {
		return api.Value{}, err
	}
	values := []json.RawMessage{}
	for _, in := range instances {
		if in.State == client.TaskStateRemoved {
			continue
		}
		answer, err := client.GetXComs(t.Ctx, t.API, in.Id)
		found, err := cli.Only("task instance", answer.TaskInstances.Edges, err)
		if err != nil {
			return api.Value{}, err
		}
		for _, xcom := range found.Xcoms {
			if xcom.Key == name.key && xcom.Secret {
				return api.Value{}, errors.New("it holds a secret, which the server does not give out: " + name.advice())
			} else if xcom.Key == name.key {
				values = append(values, jsontext.Must(xcom.Value))
			}
		}
	}
	switch {
	case index == nil && t.graph.Task(name.task).Expand != nil:
		return api.Value{Found: true, Value: jsontext.Must(values)}, nil
	case len(values) == 0:
		return api.Value{}, nil
	}
	return api.Value{Found: true, Value: values[0]}, nil
}

// The try has no store: variables and connections come from the environment, which an action reads before it asks here.

func (t *try) ReadVariable(context.Context, api.TryRef, string) (*api.Value, error) { return nil, nil }

func (t *try) ReadConnection(context.Context, api.TryRef, string) (*api.Connection, error) {
	return nil, nil
}

func (t *try) ReadHistory(context.Context, api.TryRef, api.HistoryQuery) (*api.History, error) {
	return &api.History{}, nil
}

func (t *try) WriteVariable(_ context.Context, _ api.TryRef, write api.VariableWrite) (bool, error) {
	t.note("the task changes the variable %s, which is not stored here", write.Name)
	return true, nil
}

func (t *try) StartRun(context.Context, api.TryRef, api.RunRequest) (*api.StartedRun, error) {
	return nil, refusal(errors.New("a task that runs by itself cannot start a run"))
}
