package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// player stands in for the writer and the runners of one run. A task's bash is its result: "fail", "skip",
// "fail 1" to fail only the item with that index, "choose a b" to skip those tasks, or else a success with that text as its XCom.
type player struct {
	*world
	run *Run

	pick    func(ready int) int // which of the scheduled instances ends next
	onStart func(*Instance)     // called for each that a plan starts, with the states that the plan leaves
}

func newPlayer(t testing.TB, source string, states ...string) *player {
	w := newWorld(t, source)
	return &player{world: w, run: w.add("d", days(1, 2), api.RunRunning, states...), pick: func(int) int { return 0 }, onStart: func(*Instance) {}}
}

func allInstances(run *Run) (all []*Instance) {
	for _, task := range run.Graph.Tasks {
		all = append(all, run.Instances(task)...)
	}
	return all
}

func outline(run *Run) string {
	var lines []string
	for _, inst := range allInstances(run) {
		name := inst.Task.Name
		if inst.MapIndex >= 0 {
			name += fmt.Sprintf("[%d]", inst.MapIndex)
		}
		lines = append(lines, name+" "+string(inst.State))
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

// play takes the run to its end.
func (p *player) play() {
	p.t.Helper()
	for p.settle(); !p.run.State.Ended(); p.settle() {
		ready := slices.DeleteFunc(allInstances(p.run), func(inst *Instance) bool { return inst.State != api.Scheduled })
		if len(ready) == 0 {
			p.t.Fatalf("the run is stuck: %s", outline(p.run))
		}
		p.finish(ready[p.pick(len(ready))])
	}
}

// settle plans until there is nothing more to do without a runner.
func (p *player) settle() {
	for range 1000 {
		plan := p.run.Advance(p, july(2)).Plan
		if plan == nil {
			return
		}
		var expanded []*Instance
		for _, step := range plan.Steps {
			inst := p.run.Instance(step.InstanceID)
			if step.Expand && !slices.Contains(p.run.Outdated(), inst.Task) {
				p.run.Outdate(inst.Task.Name)
				expanded = append(expanded, p.expand(inst.Task)...)
			} else if step.To == api.Scheduled || step.Begins {
				p.onStart(inst)
			}
		}
		p.run.Reload(expanded)
	}
	p.t.Fatalf("the plans do not end: %s", outline(p.run))
}

func (p *player) expand(task *dag.Task) (instances []*Instance) {
	items, err := Items(task.Expand, func(axis dag.Axis) (json.RawMessage, error) { return json.RawMessage(*axis.From.Bash), nil })
	if err != nil {
		p.t.Fatal(err)
	}
	for index := range items {
		instances = append(instances, &Instance{ID: p.newID(), Task: task, MapIndex: index, HasItem: true, State: api.None})
	}
	return instances
}

func (p *player) finish(inst *Instance) {
	state, detail := api.Success, &api.EventDetail{}
	switch result := *inst.Task.Bash; {
	case result == "fail" || result == fmt.Sprint("fail ", inst.MapIndex):
		state = api.Failed
	case result == "skip":
		state = api.Skipped
	case strings.HasPrefix(result, "choose "):
		detail.Choice = &api.Choice{Skip: strings.Fields(result)[1:]}
	}
	p.run.Observe(&api.Event{InstanceID: inst.ID, State: string(state), TryNumber: 1, Detail: detail})
}
