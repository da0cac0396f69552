package runs_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

type drawnTask struct {
	Name         string         `json:"name"`
	Bash         string         `json:"bash,omitempty"`
	Upstream     []string       `json:"upstream,omitempty"`
	Rule         string         `json:"trigger_rule"`
	Retries      int            `json:"retries"`
	RetryDelay   int            `json:"retry_delay"`
	Pool         string         `json:"pool,omitempty"`
	PoolSlots    int            `json:"pool_slots,omitempty"`
	MaxInstances int            `json:"max_active_instances,omitempty"`
	Expand       map[string]any `json:"expand,omitempty"`
}

type drawnDag struct {
	Name     string       `json:"name"`
	MaxRuns  int          `json:"max_active_runs"`
	MaxTasks int          `json:"max_active_tasks,omitempty"`
	Tasks    []*drawnTask `json:"tasks"`
}

const drawnPoolSlots = 3

// allows says, apart from the planner, whether a rule lets a task start.
var allows = map[string]func(success, failed, upstreamFailed, skipped, all int) bool{
	"all_success":                 func(s, _, _, _, n int) bool { return s == n },
	"all_failed":                  func(_, f, u, _, n int) bool { return f+u == n },
	"all_done":                    func(s, f, u, k, n int) bool { return s+f+u+k == n },
	"all_skipped":                 func(_, _, _, k, n int) bool { return k == n },
	"one_success":                 func(s, _, _, _, _ int) bool { return s > 0 },
	"one_failed":                  func(_, f, u, _, _ int) bool { return f+u > 0 },
	"one_done":                    func(s, f, _, _, _ int) bool { return s+f > 0 },
	"none_failed":                 func(s, _, _, k, n int) bool { return s+k == n },
	"none_failed_min_one_success": func(s, _, _, k, n int) bool { return s+k == n && s > 0 },
	"none_skipped":                func(s, f, u, _, n int) bool { return s+f+u == n },
	"all_done_min_one_success":    func(s, f, u, _, n int) bool { return s+f+u == n && s > 0 },
	"always":                      func(_, _, _, _, _ int) bool { return true },
}

func drawDag(chance *rand.Rand, name string) *drawnDag {
	rules := slices.Sorted(maps.Keys(allows))
	d := &drawnDag{Name: name, MaxRuns: 1 + chance.IntN(3), MaxTasks: chance.IntN(4)}
	for i := range 2 + chance.IntN(9) {
		task := &drawnTask{Name: fmt.Sprint("t", i), Rule: rules[chance.IntN(len(rules))], Retries: chance.IntN(2)}
		for _, earlier := range d.Tasks {
			if chance.IntN(3) == 0 {
				task.Upstream = append(task.Upstream, earlier.Name)
			}
		}
		if chance.IntN(2) == 0 {
			task.Rule = "all_success"
		}
		if chance.IntN(5) > 0 {
			task.Bash, task.MaxInstances = "true", chance.IntN(3)
			if chance.IntN(3) == 0 {
				task.Pool, task.PoolSlots = "shared", 1+chance.IntN(2)
			}
			if chance.IntN(5) == 0 && task.Rule != "always" {
				task.Expand = map[string]any{"x": make([]int, 1+chance.IntN(3))}
			}
		}
		d.Tasks = append(d.Tasks, task)
	}
	return d
}

// The test plays the runner, and ends tries in a random order and with random outcomes, while a person clears and pauses.
// The feed is then replayed, and each moment of it checked.
func TestRandomDagsEndWithinTheirRulesAndLimits(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		chance := rand.New(rand.NewPCG(3, 1))
		s.Do(`mutation($n: Int!) { setPool(name: "shared", slots: $n) { name } }`, servertest.Vars{"n": drawnPoolSlots}, nil)
		dags := map[string]*drawnDag{}
		var runs []servertest.Run
		var owners []string
		for i := range 30 {
			d := drawDag(chance, fmt.Sprint("d", i))
			source, _ := json.Marshal(d)
			s.Apply(string(source))
			for dags[d.Name] = d; len(runs) < 4*(i+1); {
				runs, owners = append(runs, s.Trigger(d.Name)), append(owners, d.Name)
			}
		}

		ctx, local := authz.With(context.Background(), authz.Root("test")), s.Resolver.Local()
		outcomes := []api.Outcome{api.Succeeded, api.Succeeded, api.Succeeded, api.Succeeded, api.Errored, api.Fatal, api.Declined}
		var held []*api.Work
		meddling := 60
		s.Until("every run to end", func() bool {
			for {
				beat := api.Heartbeat{Runner: "test", Boot: "1"}
				for _, work := range held {
					beat.Tries = append(beat.Tries, work.Ref())
				}
				_, err := local.Heartbeat(ctx, beat)
				claimed, claimErr := local.ClaimTries(ctx, api.Claim{Runner: "test", Boot: "1", Limit: chance.IntN(20) + 1})
				held = append(held, claimed...)
				if err != nil || claimErr != nil {
					t.Fatal(err, claimErr)
				}
				if len(held) == 0 {
					break
				}
				chance.Shuffle(len(held), func(i, j int) { held[i], held[j] = held[j], held[i] })
				var reports []*api.Report
				for range 1 + chance.IntN(min(len(held), 8)) {
					result := &api.Result{Outcome: outcomes[chance.IntN(len(outcomes))]}
					reports, held = append(reports, &api.Report{InstanceID: held[0].InstanceID, TryNumber: held[0].TryNumber, Result: result}), held[1:]
				}
				if _, err := local.ReportTries(ctx, reports); err != nil {
					t.Fatal(err)
				}
				meddling--
				if meddling > 0 {
					pick := chance.IntN(len(runs))
					vars := servertest.Vars{"run": runs[pick].ID, "dag": owners[pick], "task": fmt.Sprint("t", chance.IntN(2))}
					s.Do(`mutation($run: ID!, $dag: String!, $task: String!) {
						clear(run: $run, tasks: [$task], downstream: true) { count } pauseDag(dag: $dag) { name } unpauseDag(dag: $dag) { name } }`, vars, nil)
				}
			}
			var data struct {
				Runs servertest.Connection[struct{}]
			}
			s.Do(`{ runs(where: {stateNotIn: [SUCCESS, FAILED]}) { totalCount } }`, nil, &data)
			return data.Runs.TotalCount == 0
		})

		history := &replay{t: t, dags: dags, tasks: map[int]map[instanceKey]string{}, running: map[int]string{}, tries: map[api.TryRef]bool{}}
		for cursor := 0; cursor < s.State.Feed.Head(); {
			events, _, err := s.State.Feed.Read(ctx, cursor)
			if err != nil {
				t.Fatal(err)
			}
			for _, e := range events {
				history.check(e)
			}
			cursor += len(events)
		}
		if len(history.tries) < 200 {
			t.Errorf("only %d tries ran", len(history.tries))
		}
	}, servertest.Slots(0))
}

type instanceKey struct {
	dag, task string
	index     int
}

type replay struct {
	t       *testing.T
	dags    map[string]*drawnDag
	tasks   map[int]map[instanceKey]string // states, by run
	running map[int]string                 // the DAGs of the runs that are
	tries   map[api.TryRef]bool
}

func (r *replay) task(dag, name string) *drawnTask {
	tasks := r.dags[dag].Tasks
	return tasks[slices.IndexFunc(tasks, func(task *drawnTask) bool { return task.Name == name })]
}

func (r *replay) states(e *api.Event, name string) (states []string) {
	list, mapped := r.task(e.DagName, name).Expand["x"].([]int)
	if !mapped {
		return []string{r.tasks[e.RunID][instanceKey{e.DagName, name, -1}]}
	}
	for i := range list {
		states = append(states, r.tasks[e.RunID][instanceKey{e.DagName, name, i}])
	}
	return states
}

func (r *replay) check(e *api.Event) {
	d := r.dags[e.DagName]
	switch e.Kind {
	case api.RunEvent:
		delete(r.running, e.RunID)
		if e.State == "RUNNING" {
			r.running[e.RunID] = e.DagName
		}
		if count := servertest.Tally(slices.Collect(maps.Values(r.running)))[e.DagName]; count > d.MaxRuns {
			r.t.Errorf("event %d: %s has %d runs under way", e.ID, d.Name, count)
		}
		for _, task := range d.Tasks {
			if api.RunState(e.State).Ended() && slices.ContainsFunc(r.states(e, task.Name), func(s string) bool { return !api.TaskState(s).Ended() }) {
				r.t.Errorf("event %d: a run of %s ended before %s", e.ID, d.Name, task.Name)
			}
		}
	case api.TaskEvent:
		if r.tasks[e.RunID] == nil {
			r.tasks[e.RunID] = map[instanceKey]string{}
		}
		task, key := r.task(e.DagName, e.TaskName), instanceKey{e.DagName, e.TaskName, e.MapIndex}
		if before := r.tasks[e.RunID][key]; (before == "" || before == "NONE") && (e.State == "SCHEDULED" || e.State == "SUCCESS") {
			var upstream []string
			for _, name := range task.Upstream {
				upstream = append(upstream, r.states(e, name)...)
			}
			n := servertest.Tally(upstream)
			if len(upstream) > 0 && !allows[task.Rule](n["SUCCESS"], n["FAILED"], n["UPSTREAM_FAILED"], n["SKIPPED"], len(upstream)) {
				r.t.Errorf("event %d: %s/%s started under %s after %v", e.ID, d.Name, task.Name, task.Rule, upstream)
			}
		}
		r.tasks[e.RunID][key] = e.State
		if e.State == "RUNNING" {
			r.checkStart(e, d, task)
		}
	}
}

func (r *replay) checkStart(e *api.Event, d *drawnDag, task *drawnTask) {
	try := api.TryRef{InstanceID: e.InstanceID, TryNumber: e.TryNumber}
	if r.tries[try] {
		r.t.Errorf("event %d: try %v started twice", e.ID, try)
	}
	r.tries[try] = true
	var inPool, inRun, inTask int
	for run, states := range r.tasks {
		for key, state := range states {
			if state != "RUNNING" && state != "RESTARTING" {
				continue
			}
			other := r.task(key.dag, key.task)
			inPool += other.PoolSlots
			if run == e.RunID {
				inRun++
			}
			if other == task {
				inTask++
			}
		}
	}
	if inPool > drawnPoolSlots || d.MaxTasks > 0 && inRun > d.MaxTasks || task.MaxInstances > 0 && inTask > task.MaxInstances {
		r.t.Errorf("event %d: %d in the pool, %d in the run and %d of the task", e.ID, inPool, inRun, inTask)
	}
}
