package action

import (
	"context"
	"errors"
	"fmt"

	"github.com/freshet-dev/freshet/internal/api"
)

// History asks about DAGs, runs, task instances, XComs or dataset updates. Like the calls below, it waits out an outage.
func (t *Try) History(query api.HistoryQuery) (*api.History, error) {
	found, err := read(t, func(ctx context.Context) (*api.History, error) {
		return t.Host.server.ReadHistory(ctx, t.Work.Ref(), query)
	})
	if err != nil {
		return nil, fmt.Errorf("read the history: %w", err)
	}
	for _, instance := range found.Instances {
		for _, xcom := range instance.XComs {
			if xcom.Secret {
				t.hide(xcom.Value)
			}
		}
		// Of a wider answer it is unknown which part the task used.
		if len(instance.XComs) > 0 && len(found.Runs) == 1 && instance.RunID != t.Work.RunID {
			t.result.Read = append(t.result.Read, instance.ID)
		}
	}
	return found, nil
}

// WriteVariable sets or deletes a variable, and reports whether that changed anything. A value that holds a secret is stored as one.
func (t *Try) WriteVariable(write api.VariableWrite) (bool, error) {
	if _, hidden := t.Host.setting(variablePrefixes, write.Name); hidden {
		t.Logf("Variable %q is also in the runner's environment, so tasks will go on reading that value", write.Name)
	}
	write.Secret = write.Value != nil && t.Secrets.Holds([]byte(*write.Value))
	changed, err := read(t, func(ctx context.Context) (*bool, error) {
		changed, err := t.Host.server.WriteVariable(ctx, t.Work.Ref(), write)
		return &changed, err
	})
	if err != nil {
		return false, fmt.Errorf("change variable %q: %w", write.Name, err)
	}
	return *changed, nil
}

// StartRun starts a run of a DAG.
func (t *Try) StartRun(request api.RunRequest) (*api.StartedRun, error) {
	if _, secret := t.Secrets.JSON(request.Conf); secret {
		return nil, errors.New("a secret cannot be passed to another DAG in conf, where it would be stored in the clear: pass its name")
	}
	started, err := read(t, func(ctx context.Context) (*api.StartedRun, error) {
		return t.Host.server.StartRun(ctx, t.Work.Ref(), request)
	})
	if err != nil {
		return nil, fmt.Errorf("start a run of %s: %w", request.Dag, err)
	}
	return started, nil
}
