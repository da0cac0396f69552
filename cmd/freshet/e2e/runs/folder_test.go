package runs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestTheDagFolderIsFollowed(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		dir := t.TempDir()
		s := servertest.Start(t, url, func(c *server.Config) { c.Dags = dir })
		write := func(name, text string) { servertest.Latch(filepath.Join(dir, name)).Set(t, text) }
		remove := func(name string) {
			if err := os.Remove(filepath.Join(dir, name)); err != nil {
				t.Fatal(err)
			}
		}
		await := func(want string) {
			t.Helper()
			var got []string
			defer func() {
				if t.Failed() {
					t.Log(got)
				}
			}()
			s.Until(want, func() bool {
				var data struct {
					Dags servertest.Connection[struct {
						Name    string
						Version int
						Active  bool
					}]
					FileErrors []struct{ File string }
				}
				s.Do(`{ dags(orderBy: {field: NAME}) { edges { node { name version active } } } fileErrors { file } }`, nil, &data)
				got = []string{fmt.Sprint(data.Dags.Nodes())}
				for _, broken := range data.FileErrors {
					got = append(got, filepath.Base(broken.File))
				}
				return strings.Join(got, " ") == want
			})
		}
		const a = `{name: a, tasks: [{name: t, bash: "cat $DAG_DIR/data.txt"}]}`
		write("data.txt", "beside")
		write("a.yaml", a)
		write("b.json", `{"name": "b", "tasks": [{"name": "t"}]}`)
		await("[{a 1 true} {b 1 true}]")
		if _, xcom := s.Output(s.AwaitTask(s.Trigger("a"), "t", "SUCCESS")); xcom != `"beside"` {
			t.Errorf("read %s from DAG_DIR", xcom)
		}
		s.Refused(servertest.ApplyDags, servertest.Vars{"source": "{name: a, tasks: [{name: other}]}"}, "CONFLICT", "a.yaml")

		write("a.yaml", "name: a\ntasks: [")
		await("[{a 1 true} {b 1 true}] a.yaml")
		write("a.yaml", "{name: a, tasks: [{name: t}]}")
		await("[{a 2 true} {b 1 true}]")
		write("0.yaml", a)
		await("[{a 2 true} {b 1 true}] 0.yaml")
		remove("a.yaml")
		await("[{a 3 true} {b 1 true}]")
		write("loop.yaml", "{name: loop, on_datasets: [x], tasks: [{name: t, outlets: [x]}]}")
		await("[{a 3 true} {b 1 true}] loop.yaml")
		remove("loop.yaml")
		remove("0.yaml")
		await("[{a 3 false} {b 1 true}]")
		s.Refused(`mutation { triggerDag(dag: "a") { id } }`, nil, "CONFLICT", "removed")
		write("a.yaml", a)
		await("[{a 3 true} {b 1 true}]")
		s.Succeeded("a", 1)
	})
}

func TestTheFirstRequestFindsTheFoldersDags(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		dir := t.TempDir()
		for i := range 300 {
			servertest.Latch(filepath.Join(dir, fmt.Sprint(i, ".yaml"))).Set(t, fmt.Sprintf("{name: d%d, tasks: [{name: t}]}", i))
		}
		s := servertest.Start(t, url, func(c *server.Config) { c.Dags = dir })
		s.ExpectData(`{ dags { totalCount } }`, `{'dags':{'totalCount':300}}`)
		s.Stop()
		servertest.Latch(filepath.Join(dir, "7.yaml")).Set(t, "{name: d7, tasks: [{name: other}]}")
		s.Restart()
		s.ExpectData(`{ dag(name: "d7") { version } }`, `{'dag':{'version':2}}`)
	})
}
