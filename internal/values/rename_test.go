package values

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/storetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// justRenamed gives a test the task reader/t of the 2nd of July at the moment after a rename's commit, when the server's
// memory still has the old names: up has become producer, with its task copy now load, and reader has become consumer.
// Each task's XCom is its DAG's old name and its day. The reader's author may view the DAGs that fit readable.
func justRenamed(t *testing.T, readable []string, test func(t *testing.T, s *Source)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, url string) {
		d, ctx := storetest.New(t, url, `[{name: up, tasks: [{name: copy}]}, {name: reader, tasks: [{name: t}]}]`), t.Context()
		s := &Source{Ctx: ctx, DB: d.Store.Read, Graphs: catalog.NewGraphs(d.Store.Read), Graph: d.Graphs["reader"], Task: d.Graphs["reader"].Tasks[0], MapIndex: -1}
		for day := 1; day <= 2; day++ {
			for _, name := range []string{"up", "reader"} {
				s.Run = d.Run(name, storetest.Days(day, day+1), api.RunSuccess)
				instance := d.Instance(s.Run, d.Graphs[name].Tasks[0].Name)
				d.DB.XCom.Create().SetInstanceID(instance.ID).SetKey(api.ReturnValue).SetSecret(false).SetValue(fmt.Appendf(nil, `"%s %d"`, name, day)).ExecX(ctx)
			}
		}
		if readable != nil {
			d.DB.DagVersion.UpdateOneID(s.Run.VersionID).SetReadable(readable).ExecX(ctx)
		}
		_, err := s.Graphs.Names(ctx)
		pgtest.Check(t, err)
		d.DB.Dag.UpdateOne(d.Dags["up"]).SetName("producer").SetRenames(&api.FormerNames{Dags: []string{"up"}, Tasks: map[string]string{"copy": "load"}}).ExecX(ctx)
		d.DB.Dag.UpdateOne(d.Dags["reader"]).SetName("consumer").SetRenames(&api.FormerNames{Dags: []string{"reader"}}).ExecX(ctx)
		test(t, s)
	})
}

func TestAnXComIsFoundAsItsDagIsRenamed(t *testing.T) {
	justRenamed(t, nil, func(t *testing.T, s *Source) {
		for q, want := range map[api.XComQuery]string{
			{Dag: "up", Task: "copy"}:              `"up 2"`,
			{Dag: "producer", Task: "copy"}:        `"up 2"`,
			{Dag: "up", Task: "copy", Run: "up@1"}: `"up 1"`,
			{Dag: "up", Task: "copy", Prior: true}: `"up 2"`,
			{Dag: "consumer", Task: "t"}:           `"reader 2"`,
			{Task: "t", Run: "reader@1"}:           `"reader 1"`,
		} {
			q.Key = api.ReturnValue
			if value, err := s.XCom(q); err != nil || string(value.Value) != want {
				t.Errorf("%+v: got %s, %v, want %s", q, value.Value, err, want)
			}
		}
		if _, err := s.XCom(api.XComQuery{Dag: "unknown", Task: "t"}); api.CodeOf(err) != api.NotFound {
			t.Errorf("a DAG that never was: got %v", err)
		}
	})
}

func TestHistoryIsFoundAsItsDagIsRenamed(t *testing.T) {
	justRenamed(t, nil, func(t *testing.T, s *Source) {
		for want, q := range map[string]api.HistoryQuery{
			"[up/up@2 up/up@1]":   {Dags: []string{"up", "producer"}},
			"[producer/up@1]":     {Dags: []string{"producer", "unknown"}, Runs: []string{"up@1"}},
			"[reader/reader@2]":   {RunIDs: []int{s.Run.ID}},
			"[consumer/reader@2]": {Dags: []string{"consumer"}, Runs: []string{"reader@2"}},
		} {
			q.Of = api.HistoryOfRuns
			history, err := s.History(q)
			pgtest.Check(t, err)
			var got []string
			for _, run := range history.Runs {
				got = append(got, run.Dag+"/"+run.Name)
			}
			if fmt.Sprint(got) != want {
				t.Errorf("got %v, want %s", got, want)
			}
		}
	})
}

func TestARenameHidesADagButNeverTheTasksOwn(t *testing.T) {
	justRenamed(t, []string{"up", "reader"}, func(t *testing.T, s *Source) {
		_, err := s.XCom(api.XComQuery{Dag: "up", Task: "copy", Key: api.ReturnValue})
		if api.CodeOf(err) != api.Forbidden || strings.Contains(err.Error(), "producer") {
			t.Errorf("got %v, want a refusal without the new name", err)
		}
		value, err := s.XCom(api.XComQuery{Dag: "consumer", Task: "t", Key: api.ReturnValue, Prior: true})
		if string(value.Value) != `"reader 2"` {
			t.Errorf("its own XCom: got %s, %v", value.Value, err)
		}
	})
}
