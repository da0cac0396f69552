package servertest

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"
)

// ApplyDags is the operation behind Apply.
const ApplyDags = `mutation($source: String!) { applyDags(source: $source) { warnings { code message } } }`

// Warning is a warning of Apply.
type Warning struct{ Code, Message string }

// Apply registers the DAGs of a YAML text, which is first formatted with any arguments.
func (c Client) Apply(source string, args ...any) []Warning {
	c.T.Helper()
	if len(args) > 0 {
		source = fmt.Sprintf(source, args...)
	}
	var data struct{ ApplyDags struct{ Warnings []Warning } }
	c.Do(ApplyDags, Vars{"source": source}, &data)
	return data.ApplyDags.Warnings
}

// Run is a run.
type Run struct {
	ID, Name, State, Kind, Error                    string
	LogicalDate, DataIntervalStart, DataIntervalEnd time.Time
	StartedAt, EndedAt                              time.Time
}

const runFields = "id name state kind error logicalDate dataIntervalStart dataIntervalEnd startedAt endedAt"

// Trigger makes a run. Among the variables that it takes are date and conf.
func (c Client) Trigger(dag string, vars ...Vars) Run {
	c.T.Helper()
	all := append(vars, Vars{})[0]
	all["dag"] = dag
	var data struct{ TriggerDag Run }
	c.Do(`mutation($dag: String!, $date: Time, $conf: JSON) { triggerDag(dag: $dag, logicalDate: $date, conf: $conf) {`+runFields+`} }`, all, &data)
	return data.TriggerDag
}

// Update records an update of a dataset for an interval, or with empty ends for now.
func (c Client) Update(uri, start, end string) {
	c.T.Helper()
	vars := Vars{"uri": uri}
	if start != "" {
		vars["start"], vars["end"] = start, end
	}
	c.Do(`mutation($uri: String!, $start: Time, $end: Time) { updateDataset(uri: $uri, dataIntervalStart: $start, dataIntervalEnd: $end) { id } }`, vars, nil)
}

// Connection is a page of a connection.
type Connection[T any] struct {
	TotalCount int
	PageInfo   struct {
		HasNextPage bool
		EndCursor   string
	}
	Edges []struct{ Node T }
}

// Nodes returns the page's nodes.
func (c Connection[T]) Nodes() (nodes []T) {
	for _, edge := range c.Edges {
		nodes = append(nodes, edge.Node)
	}
	return nodes
}

// pages reads a whole connection, which the query must name page, under parent.
func pages[T any](c Client, query string, vars Vars) (all []T) {
	c.T.Helper()
	for {
		var data struct{ Parent struct{ Page Connection[T] } }
		c.Do(query, vars, &data)
		all = append(all, data.Parent.Page.Nodes()...)
		if !data.Parent.Page.PageInfo.HasNextPage {
			return all
		}
		vars["after"] = data.Parent.Page.PageInfo.EndCursor
	}
}

// Runs lists a DAG's runs by logical date.
func (c Client) Runs(dag string) []Run {
	c.T.Helper()
	return pages[Run](c, `query($dag: String!, $after: Cursor) { parent: dag(name: $dag) {
		page: runs(first: 1000, after: $after, orderBy: {field: LOGICAL_DATE}) { pageInfo { hasNextPage endCursor } edges { node {`+runFields+`} } } } }`, Vars{"dag": dag})
}

// Await waits until a DAG's runs, by logical date, are in exactly these states.
func (c Client) Await(dag string, states ...string) (runs []Run) {
	c.T.Helper()
	var seen []string
	defer func() {
		if !slices.Equal(seen, states) {
			c.T.Logf("the runs of %s are %v", dag, seen)
			c.logFailures(runs)
		}
	}()
	c.Until(fmt.Sprint("the runs of ", dag, " to be ", states), func() bool {
		runs, seen = c.Runs(dag), nil
		for _, run := range runs {
			seen = append(seen, run.State)
		}
		return slices.Equal(seen, states)
	})
	return runs
}

// Succeeded waits until a DAG has this many runs, all of which have succeeded.
func (c Client) Succeeded(dag string, count int) []Run {
	c.T.Helper()
	return c.Await(dag, slices.Repeat([]string{"SUCCESS"}, count)...)
}

// logFailures says why the tasks of failed runs failed.
func (c Client) logFailures(runs []Run) {
	c.T.Helper()
	for _, run := range runs {
		if run.State != "FAILED" {
			continue
		}
		for _, task := range c.Tasks(run) {
			if task.Error != "" {
				c.T.Logf("task %s of run %s: %s", task.TaskName, run.ID, task.Error)
			}
		}
	}
}

// Task is a task instance.
type Task struct {
	ID, TaskName, State, Error string
	MapIndex, TryNumber        int
	StartedAt, EndedAt         time.Time
}

// Tasks lists a run's task instances.
func (c Client) Tasks(run Run) []Task {
	c.T.Helper()
	return pages[Task](c, `query($run: ID!, $after: Cursor) { parent: node(id: $run) { ... on DagRun { page: taskInstances(first: 1000, after: $after) {
		pageInfo { hasNextPage endCursor } edges { node { id taskName state error mapIndex tryNumber startedAt endedAt } } } } } }`, Vars{"run": run.ID})
}

// AwaitTask waits until an instance of a task is in a state.
func (c Client) AwaitTask(run Run, name, state string) (found Task) {
	c.T.Helper()
	c.Until("task "+name+" to be "+state, func() bool {
		return slices.ContainsFunc(c.Tasks(run), func(task Task) bool {
			found = task
			return task.TaskName == name && task.State == state
		})
	})
	return found
}

// Output returns the log of a task instance's latest try, and its return_value as JSON.
func (c Client) Output(task Task) (log, xcom string) {
	c.T.Helper()
	var data struct {
		Node struct {
			Log  string
			Xcom json.RawMessage
		}
	}
	c.Do(`query($id: ID!) { node(id: $id) { ... on TaskInstance { log xcom } } }`, Vars{"id": task.ID}, &data)
	return data.Node.Log, string(data.Node.Xcom)
}

// Stream is a subscription over server-sent events. It is live once Subscribe has returned.
type Stream struct {
	lines *bufio.Scanner
	Close func()
}

// Subscribe starts a subscription that ends with the test, or when Patience runs out.
func (c Client) Subscribe(query string, vars Vars) *Stream {
	c.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	c.T.Cleanup(cancel)
	response, err := c.Post(ctx, query, vars, "text/event-stream") //nolint:bodyclose // cancelling closes it
	if err != nil {
		c.T.Fatal(err)
	}
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, 64<<20)
	return &Stream{lines: lines, Close: cancel}
}

// Next decodes the next message's data. It returns io.EOF once the stream has ended, and an *Error for an error in it.
func (s *Stream) Next(into any) error {
	for s.lines.Scan() {
		if data, ok := bytes.CutPrefix(s.lines.Bytes(), []byte("data: ")); ok {
			return decode(200, data, into)
		}
	}
	return cmp.Or(s.lines.Err(), io.EOF)
}

// SwitchDag runs a mutation that takes only a DAG, such as pauseDag.
func (s *Server) SwitchDag(mutation, dag string) {
	s.T.Helper()
	s.Do(`mutation($dag: String!) { `+mutation+`(dag: $dag) { id } }`, Vars{"dag": dag}, nil)
}

// LetSchedulerCatchUp returns once the scheduler has dealt with all that came before, so that a test can say what did not happen.
func (c Client) LetSchedulerCatchUp() {
	c.T.Helper()
	c.Apply(`{name: probe, tasks: [{name: t}]}`)
	for range 2 {
		c.AwaitTask(c.Trigger("probe"), "t", "SUCCESS")
	}
}

// Operate runs a mutation on a run, and returns how many task instances it touched.
func (s *Server) Operate(run Run, mutation, arguments string) int {
	s.T.Helper()
	var data struct{ Touched struct{ Count int } }
	s.Do(fmt.Sprintf(`mutation($run: ID!) { touched: %s(run: $run, %s) { count taskInstances { id } } }`, mutation, arguments), Vars{"run": run.ID}, &data)
	return data.Touched.Count
}
