package explain

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

// consume records that a task of a run, or with no name the run, needed a task of another.
func (s *scene) consume(run *ent.DagRun, task string, source *ent.DagRun, sourceTask string) *ent.RunInput {
	return s.Input(run, api.NeedsLink).SetTaskName(task).SetSourceRunID(source.ID).SetSourceTaskName(sourceTask).SaveX(s.t.Context())
}

// provenance writes each edge as its depth and its source.
func (s *scene) provenance(run *ent.DagRun, depth *int) string {
	s.t.Helper()
	found, err := s.explainer().Provenance(run.ID, depth)
	pgtest.Check(s.t, err)
	var lines []string
	for _, edge := range found.Edges {
		source := edge.DatasetURI
		if source == nil {
			source = &s.DB.DagRun.GetX(s.t.Context(), *edge.FromRunID).Name
		}
		line := fmt.Sprint(edge.Depth, " ", *source)
		if edge.Stale {
			line += " stale"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, ", ")
}

func TestProvenanceFollowsWhatWentIntoTheResult(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, consumed string
		depth          *int
		want           string
	}{
		{"a run rests on all that it consumed", "", nil, "1 middle@1, 2 source@1, 2 source@2, 2 source@3"},
		{"a task rests on its run and the tasks before it", "second", nil, "1 middle@1, 2 source@1, 2 source@2"},
		{"and not on those beside it", "beside", nil, "1 middle@1, 2 source@1, 2 source@3"},
		{"depth bounds the walk", "", new(1), "1 middle@1"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := newScene(t, `[{name: source, tasks: [{name: t}]}, {name: hidden, tasks: [{name: t}]}, {name: end, tasks: [{name: t}]},
				{name: middle, tasks: [{name: first}, {name: second, upstream: first}, {name: beside}]}]`)
			middle, end, hidden := s.day("middle", 1, api.RunSuccess), s.day("end", 1, api.RunSuccess), s.day("hidden", 1, api.RunSuccess)
			for i, task := range []string{"", "first", "beside"} {
				s.consume(middle, task, s.day("source", i+1, api.RunSuccess), "")
			}
			s.consume(end, "", middle, tt.consumed)
			s.consume(end, "", hidden, "") // no answer passes through it
			s.consume(hidden, "", s.day("source", 4, api.RunSuccess), "")
			expect(t, "the edges", s.provenance(end, tt.depth), tt.want)
		})
	}
}

func TestAnEdgeIsStaleOnceItsSourceIsRedone(t *testing.T) {
	s := newScene(t, `[{name: up, tasks: [{name: t}]}, {name: d, tasks: [{name: t}]}]`)
	run := s.day("d", 1, api.RunSuccess)
	input := s.consume(run, "", s.day("up", 1, api.RunSuccess), "")
	s.Input(run, api.DatasetLink).SetUpdateID(s.Update("a", days(1, 2)).ID).ExecX(t.Context())
	s.Update("a", days(2, 3))
	expect(t, "after an update of another interval", s.provenance(run, nil), "1 up@1, 1 a")
	s.Update("a", days(1, 2))
	expect(t, "after one of the same", s.provenance(run, nil), "1 up@1, 1 a stale")
	input.Update().SetUndone(true).ExecX(t.Context())
	expect(t, "after a clear", s.provenance(run, nil), "1 up@1 stale, 1 a stale")
}
