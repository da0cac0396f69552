package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// seen counts the instances before a task. failed includes those that could not run, and ran does not.
type seen struct{ all, succeeded, failed, skipped, ran int }

func (s seen) done() bool { return s.succeeded+s.failed+s.skipped == s.all }

// allows is written from Airflow's description of the rules, and shares nothing with Rule.
var allows = map[dag.TriggerRule]func(seen) bool{
	dag.AllSuccess:              func(s seen) bool { return s.succeeded == s.all },
	dag.AllFailed:               func(s seen) bool { return s.failed == s.all },
	dag.AllSkipped:              func(s seen) bool { return s.skipped == s.all },
	dag.AllDone:                 seen.done,
	dag.AllDoneMinOneSuccess:    func(s seen) bool { return s.done() && s.skipped == 0 && s.succeeded > 0 },
	dag.OneSuccess:              func(s seen) bool { return s.succeeded > 0 },
	dag.OneFailed:               func(s seen) bool { return s.failed > 0 },
	dag.OneDone:                 func(s seen) bool { return s.ran > 0 },
	dag.NoneFailed:              func(s seen) bool { return s.done() && s.failed == 0 },
	dag.NoneFailedMinOneSuccess: func(s seen) bool { return s.done() && s.failed == 0 && s.succeeded > 0 },
	dag.NoneSkipped:             func(s seen) bool { return s.done() && s.skipped == 0 },
	dag.Always:                  func(seen) bool { return true },
}

func ruleAllows(run *Run, task *dag.Task) bool {
	var s seen
	for _, upstream := range task.Upstream {
		for _, inst := range run.Instances(upstream) {
			s.all++
			switch inst.State {
			case api.Success:
				s.succeeded, s.ran = s.succeeded+1, s.ran+1
			case api.Failed:
				s.failed, s.ran = s.failed+1, s.ran+1
			case api.UpstreamFailed:
				s.failed++
			case api.Skipped:
				s.skipped++
			}
		}
	}
	return s.all == 0 || allows[task.TriggerRule](s)
}

func randomDag(chance *rand.Rand) string {
	tasks := make([]string, 2+chance.IntN(12))
	for i := range tasks {
		var upstream []string
		for _, earlier := range chance.Perm(i)[:chance.IntN(min(i, 3)+1)] {
			upstream = append(upstream, fmt.Sprint("t", earlier))
		}
		result := []string{"ok", "ok", "fail", "skip", "fail 1"}[chance.IntN(5)]
		if chance.IntN(4) == 0 {
			result += ", expand: {x: [1, 2, 3]}"
		}
		tasks[i] = fmt.Sprintf("{name: t%d, upstream: [%s], trigger_rule: %s, bash: %s}", i, strings.Join(upstream, ", "), rules[chance.IntN(len(rules))], result)
	}
	return "{name: d, tasks: [" + strings.Join(tasks, ", ") + "]}"
}

func TestARandomDagEndsByItsRulesInAnyOrder(t *testing.T) {
	t.Parallel()
	for seed := range uint64(300) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			chance := rand.New(rand.NewPCG(seed, 0))
			source, ends := randomDag(chance), map[string]bool{}
			for range 3 {
				p, started := newPlayer(t, source), map[*Instance]bool{}
				p.pick = chance.IntN
				p.onStart = func(inst *Instance) {
					if started[inst] || !ruleAllows(p.run, inst.Task) {
						t.Fatalf("%s starts again, or against its rule: %s\n%s", inst.Task.Name, outline(p.run), source)
					}
					started[inst] = true
				}
				p.play()
				for _, inst := range allInstances(p.run) {
					if !inst.State.Ended() || started[inst] != ruleAllows(p.run, inst.Task) {
						t.Fatalf("%s has not ended, or has not run though its rule allows it: %s\n%s", inst.Task.Name, outline(p.run), source)
					}
				}
				ends[fmt.Sprint(p.run.State, ": ", outline(p.run))] = true
			}
			if len(ends) > 1 {
				t.Errorf("the end depends on the order:\n%s\n%s", strings.Join(slices.Sorted(maps.Keys(ends)), "\n"), source)
			}
		})
	}
}
