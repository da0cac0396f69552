package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/daemontest"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

// writeSnippets saves each snippet as the file that its first line names.
func writeSnippets(t *testing.T, dir string, snippets []string) {
	for _, snippet := range snippets {
		name, _, _ := strings.Cut(strings.TrimPrefix(snippet, "# "), "\n")
		pgtest.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		pgtest.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(snippet), 0o600))
	}
}

func TestThePageOnReuse(t *testing.T) {
	t.Parallel()
	term := newTerminal(t, t.TempDir())
	writeSnippets(t, term.dir, readPage(t, "../../docs/reuse.md").blocks("yaml"))
	term.expect("freshet test dags sales_eu --date 2024-07-01", "…copying orders of eu for 2024-07-01 to s3://lake-dev")
	term.expect("freshet render dags sales_us/orders.copy --date 2024-07-01 --values production.values.yaml", "…of us for 2024-07-01 to s3://lake")
}

func TestTheExampleOfRegionsServesBothEnvironments(t *testing.T) {
	t.Parallel()
	dir, err := filepath.Abs("../../examples/regions")
	pgtest.Check(t, err)
	term := newTerminal(t, t.TempDir())
	term.env = append(term.env, "REGIONS="+dir)
	const production = ` --values "$REGIONS/production.values.yaml"`
	term.expect(`freshet validate --strict "$REGIONS"`+production, "Checked 6 DAGs…")
	term.expect(`freshet test "$REGIONS" regional_sales_jp --date 2024-07-01`, "…published s3://lake-staging/jp/refunds/2024-07-01.csv")
	term.expect(`freshet test "$REGIONS" regional_sales_us --task orders.extract --date 2024-07-01T02:00`+production, "s3://lake/us/orders/2024-07-01.csv")
}

func TestThePythonModuleServesUnitTests(t *testing.T) {
	t.Parallel()
	daemontest.Program(t, "python3")
	term := newTerminal(t, t.TempDir())
	writeSnippets(t, term.dir, readPage(t, "../../docs/debugging.md").blocks("python"))
	term.expect(`freshet module > freshet.py && python3 -c 'import test_jobs; test_jobs.test_load(); print("passed")'`, "passed")
	term.expect(`! python3 -c 'import freshet; freshet.variable("a")' 2>&1`, "…no Freshet task is running…")
	term.expect(`python3 -c 'import freshet
with freshet.fake(connections={"c": {"conn_type": "mysql", "host": "h", "login": "u", "password": "p/", "extra": {"a": "b"}}}, variables={"v": [1]}, xcoms={("t", "k"): [5, 6]}) as task:
    task.ti.xcom_push("own", 1)
    print(freshet.conn.c.get_uri(), freshet.var.json.v, freshet.variable("w", "none"), task.ti.xcom_pull("t", key="k", map_indexes=1), task.ti.xcom_pull(["t"]), task.ti.xcom_pull(key="own"))'`,
		"mysql://u:p%2F@h?a=b [1] none 6 [None] 1")
}

// The driver types a command only once it has seen the prompt, so this also shows that output comes as it is written.
func TestABreakpointOpensTheDebuggerAtATerminal(t *testing.T) {
	t.Parallel()
	daemontest.Program(t, "python3")
	term := newTerminal(t, t.TempDir())
	writeSnippets(t, term.dir, []string{
		"# d.yaml\n{name: d, tasks: [{name: t, python: 'job.py:f', execution_timeout: 1ms}]}",
		"# job.py\ndef f():\n    n = 6\n    breakpoint()\n    return n",
		`# drive.py
import os, pty, signal
signal.alarm(120)
pid, terminal = pty.fork()
if pid == 0:
    os.execvp("freshet", ["freshet", "test", "d.yaml", "--task", "t"])
for prompt, answer in (b"(Pdb) ", b"p n * 7\n"), (b"42\r\n(Pdb) ", b"continue\n"), (b"success", b""):
    seen = b""
    while prompt not in seen:
        seen += os.read(terminal, 1000)
    os.write(terminal, answer)
print("status", os.waitpid(pid, 0)[1])`})
	term.expect("python3 drive.py", "status 0")
}

// The task ends only once its first line has been printed.
func TestTestPrintsALogBeforeItsTaskEnds(t *testing.T) {
	t.Parallel()
	term := newTerminal(t, t.TempDir())
	writeSnippets(t, term.dir, []string{`# d.yaml
name: d
tasks: [{name: t, execution_timeout: 1m, bash: 'echo first; until grep -q first "$DAG_DIR/out"; do sleep 0.05; done; echo second'}]`})
	term.expect("freshet test d.yaml > out && grep -c -e first -e second out", "2")
}
