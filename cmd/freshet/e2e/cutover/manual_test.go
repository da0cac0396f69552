package cutover_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/daemontest"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// typeSnippets runs the shell snippets of a page that do not run tests, with some texts replaced, and returns what they print.
func typeSnippets(t *testing.T, s *servertest.Server, dir, page string, replacements ...string) string {
	t.Helper()
	var script strings.Builder
	for _, found := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(servertest.ReadFile(t, "../../../../docs/"+page), -1) {
		if !strings.HasPrefix(string(found[1]), "go test") {
			script.Write(found[1])
		}
	}
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", `freshet() { "$0" "$@"; }; `+strings.NewReplacer(replacements...).Replace(script.String()), servertest.Binary(t))
	cmd.Dir, cmd.Env = dir, command(s.Client).Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", page, err, out)
	}
	return string(out)
}

func TestSnippetsOfTheHistoryPage(t *testing.T) {
	t.Parallel()
	m, s, dir := newMetadata(t, "sqlite"), servertest.Start(t, ""), t.TempDir()
	threeDays(m)
	s.Apply(linked)
	for name, text := range map[string]string{"pools.json": `{"vendor": {"slots": 2}}`, "variables.json": `{"tier": "gold"}`, "connections.yaml": "drop: {conn_type: ftp, host: h}"} {
		pgtest.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	out := typeSnippets(t, s, dir, "airflow-history.md", "postgresql://reader@db.example.com/airflow", m.url)
	if !strings.HasSuffix(out, "Set 1 pool.\nSet 1 variable.\nSet 1 connection.\n") {
		t.Error(out)
	}
	s.Succeeded("revenue", 1)
	s.ExpectData(`{ dag(name: 'orders') { paused } }`, `{'dag': {'paused': false}}`)
}

func TestSnippetsOfTheRESTPage(t *testing.T) {
	t.Parallel()
	daemontest.Program(t, "curl")
	s := servertest.Start(t, "")
	s.Apply(`{name: hello, tasks: [{name: t}]}`)
	if out := typeSnippets(t, s, t.TempDir(), "airflow-api.md", "http://127.0.0.1:8080", s.Base); strings.Count(out, `"dag_run_id":"job-7"`) != 2 {
		t.Error(out)
	}
	s.Succeeded("hello", 1)
}
