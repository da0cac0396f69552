package action

import (
	"context"
	"errors"
	"fmt"
	"slices"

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

// runName names a run among those of all DAGs.
type runName struct{ dag, run string }

// StartRun starts a run of a DAG. The server cannot tell a request that is sent again from a second call, so that is done here.
func (t *Try) StartRun(request api.RunRequest) (*api.StartedRun, error) {
	if _, secret := t.Secrets.JSON(request.Conf); secret {
		return nil, errors.New("a secret cannot be passed to another DAG in conf, where it would be stored in the clear: pass its name")
	}
	second, sent := slices.Contains(t.startedRuns, runName{request.Dag, request.Name}), false
	started, err := read(t, func(ctx context.Context) (*api.StartedRun, error) {
		if sent && request.Reset && !second { // only the reply may have been lost, and the run must not be reset twice
			plain := request
			plain.Reset = false
			if started, err := t.Host.server.StartRun(ctx, t.Work.Ref(), plain); err != nil || started.Started {
				return started, err
			}
		}
		sent = true
		return t.Host.server.StartRun(ctx, t.Work.Ref(), request)
	})
	if err != nil {
		return nil, fmt.Errorf("start a run of %s: %w", request.Dag, err)
	}
	if second && !request.Reset {
		started.Started = false
	}
	if started.Started {
		t.startedRuns = append(t.startedRuns, runName{request.Dag, started.Name})
	}
	return started, nil
}
