package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

// terminal types commands as a user would, in one folder, with a server in the background.
type terminal struct {
	t      *testing.T
	dir    string
	env    []string
	user   *syscall.Credential // nil is the test's own
	server *exec.Cmd
}

func newTerminal(t *testing.T, dir string) *terminal {
	term := &terminal{t: t, dir: dir, env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "FRESHET_LISTEN=127.0.0.1:0"}}
	t.Cleanup(term.stopServer)
	return term
}

func (term *terminal) command(line string) *exec.Cmd {
	cmd := exec.Command("bash", "-c", line)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = term.dir, term.env, &syscall.SysProcAttr{Credential: term.user}
	return cmd
}

func (term *terminal) serve(line string) {
	term.server = term.command("exec " + line)
	term.server.Stderr = term.t.Output()
	if err := term.server.Start(); err != nil {
		term.t.Fatal(err)
	}
	term.expect("freshet whoami")
}

func (term *terminal) stopServer() {
	if term.server != nil && term.server.Process != nil {
		_ = term.server.Process.Signal(os.Interrupt) // if it has ended, Wait says how
		if err := term.server.Wait(); err != nil {
			term.t.Errorf("the server ended with %v", err)
		}
		term.server = nil
	}
}

var onlyLooks = regexp.MustCompile(`^(cat|freshet (whoami|dags|runs|why))\b`)

// expect runs a command that must succeed and print these lines, among others. One that only looks is repeated until it does.
func (term *terminal) expect(line string, output ...string) {
	term.t.Helper()
	pattern := "(?m)"
	for _, want := range output {
		pattern += "^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$(?s:.*)"
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		got, err := term.command(line).CombinedOutput()
		if err == nil && regexp.MustCompile(pattern).Match(got) {
			return
		} else if !onlyLooks.MatchString(line) || time.Now().After(deadline) {
			term.t.Fatalf("$ %s\n%s\n(%v) want:\n%s", line, got, err, strings.Join(output, "\n"))
		}
	}
}

func TestTutorial(t *testing.T) {
	t.Parallel()
	term := newTerminal(t, t.TempDir())
	page := readPage(t, "../../docs/tutorial.md")
	for _, file := range page.blocks("yaml", "console") {
		if name, ok := strings.CutPrefix(file, "# "); ok {
			name, _, _ = strings.Cut(name, "\n")
			if err := os.WriteFile(filepath.Join(term.dir, name), []byte(file), 0o600); err != nil {
				t.Fatal(err)
			}
			continue
		}
		for _, step := range strings.Split("\n"+strings.TrimSpace(file), "\n$ ")[1:] {
			switch lines := strings.Split(step, "\n"); {
			case strings.HasPrefix(step, "freshet serve"):
				term.serve(step)
			case strings.HasPrefix(step, "export FRESHET_DATABASE="):
				term.stopServer()
				postgres, err := pgtest.New()
				pgtest.Check(t, err)
				t.Cleanup(func() { term.stopServer(); postgres.Remove() })
				term.env = append(term.env, "FRESHET_DATABASE="+postgres.Database(t))
			default:
				term.expect(lines[0], lines[1:]...)
			}
		}
	}
	if term.server == nil {
		t.Error("the tutorial ends with no server")
	}
}

func TestTheReadmesSessionIsPartOfTheTutorial(t *testing.T) {
	tutorial := readPage(t, "../../docs/tutorial.md").text
	for line := range strings.Lines(readPage(t, "../../README.md").blocks("console")[0]) {
		if !strings.Contains(tutorial, "\n"+line) {
			t.Errorf("no test runs the README's line %q", line)
		}
	}
}

// TestCommandsOfTheManual types the snippets that need nothing but this machine. The others are only parsed.
func TestCommandsOfTheManual(t *testing.T) {
	t.Parallel()
	term := newTerminal(t, t.TempDir())
	term.env = append(term.env, "WAREHOUSE_URL=postgres://etl:secret@127.0.0.1/shop")
	term.expect("echo key > key.txt")
	snippetsWith := func(page, text string) string {
		blocks := readPage(t, "../../docs/"+page).blocks("sh", "console")
		blocks = slices.DeleteFunc(blocks, func(block string) bool { return !strings.Contains(block, text) })
		if len(blocks) == 0 {
			t.Fatalf("%s has no snippet with %q", page, text)
		}
		return strings.Join(blocks, "")
	}
	for line := range strings.Lines(snippetsWith("cli.md", "freshet") + snippetsWith("security.md", "freshet")) {
		if strings.HasPrefix(line, "freshet serve") {
			term.serve(line)
			term.expect("freshet dags", "hello …")
		} else {
			term.expect("exec <<< typed; " + line)
		}
	}
	term.expect("freshet variables", "api_key …")
	term.expect("freshet connections", "warehouse …db2.example.com…")
	term.expect("freshet whoami --token $(cat token.txt)", "…deploy…")

	const orders = `{name: orders, schedule: "@monthly", start_date: 2024-07-01, tasks: [{name: t, outlets: ["s3://lake/orders"]}]}`
	term.expect("echo '"+orders+"' > orders.yaml; freshet apply orders.yaml\n"+snippetsWith("refresh.md", "freshet refresh"), "…missing…", "Would start 1 run.", "All of it is present.")

	const reader = `{name: reader, tasks: [{name: t, bash: "echo {{ conn.warehouse.port }} {{ conn.lake.extra_dejson.region_name }}"}]}`
	term.expect(snippetsWith("actions.md", "FRESHET_CONN_")+"echo '"+reader+"' > reader.yaml; freshet test reader.yaml", "… 5432 eu-west-1")
}
