package explain

import (
	"fmt"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

// chainedDags returns a scene at the start of the 9th, with a waiting run of d. Each task took an hour in the runs of the 1st.
func chainedDags(t *testing.T) (*scene, *ent.DagRun) {
	s := newScene(t, `[{name: up, schedule: "@daily", start_date: 2023-07-01, tasks: [{name: a, bash: x}, {name: b, bash: x, upstream: a}, {name: beside, bash: x}]},
		{name: d, schedule: "@daily", needs: [{dag: up}], tasks: [{name: t, bash: x}]}]`)
	s.now = july(9)
	s.addRunner("default")
	for name := range s.Dags {
		s.day(name, 1, api.RunSuccess)
		s.upToDate(name)
	}
	return s, s.day("d", 8, api.RunWaiting)
}

func (s *scene) risks() (lines []string) {
	s.t.Helper()
	risks, err := s.explainer().Risks(s.Store.Read.Deadline.Query(), 10)
	pgtest.Check(s.t, err)
	for _, risk := range risks {
		lines = append(lines, fmt.Sprintf("%s missed=%t", about(risk.DagName, risk.Place), risk.Missed))
	}
	return lines
}

func TestARunIsExpectedToEndAfterItsLongestPath(t *testing.T) {
	t.Parallel()
	const atRisk = "[d@8 missed=false]" // of a deadline in two and a half hours
	tests := []struct {
		name       string
		state      api.RunState
		tasks      []string
		end, risks string
	}{
		{"upstream has just begun", api.RunRunning, []string{"a=RUNNING", "beside=RUNNING"}, "3h0m0s", atRisk},
		{"upstream is half done", api.RunRunning, []string{"a=SUCCESS", "b=RUNNING", "beside=RUNNING"}, "2h0m0s", "[]"},
		{"a person must act first", api.RunFailed, []string{"a=FAILED", "b=UPSTREAM_FAILED", "beside=SUCCESS"}, "never", atRisk},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s, run := chainedDags(t)
			s.day("up", 8, tt.state, tt.tasks...)
			s.DB.Deadline.Create().SetRunID(run.ID).SetTaskName("").SetAt(s.now.Add(150 * time.Minute)).ExecX(t.Context())
			ends, err := s.explainer().ExpectedEnds([]int{run.ID})
			pgtest.Check(t, err)
			got := "never"
			if end := ends[run.ID]; end != nil {
				got = end.Sub(s.now).String()
			}
			expect(t, "the time to its end", got, tt.end)
			expect(t, "the risks", s.risks(), tt.risks)
		})
	}
}

func TestAPromiseIsJudgedByTheLatestUpdate(t *testing.T) {
	s := newScene(t, `[{name: strict, freshness: [{dataset: a, max_age: 6h}]}, {name: lenient, freshness: [{dataset: a, max_age: 2d}]},
		{name: hidden, freshness: [{dataset: a, max_age: 1h}]}]`)
	s.Update("a", days(1, 2))
	s.Update("a", days(8, 9))
	promises, err := s.explainer().Freshness([]int{s.Dataset("a")})
	pgtest.Check(t, err)
	kept := map[string]string{}
	for _, promise := range promises[s.Dataset("a")] {
		kept[promise.DagName] = fmt.Sprint(promise.Fresh, " ", promise.Due.Sub(s.now))
	}
	expect(t, "the promises", kept, "map[lenient:true 36h0m0s strict:false -6h0m0s]")
	expect(t, "the risks", s.risks(), "[strict missed=true]")
}
