package api_test

import (
	"bufio"
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func installed(t *testing.T, variable, what string) string {
	t.Helper()
	if os.Getenv(variable) == "" && os.Getenv("CI") != "true" {
		t.Skipf("%s names no %s", variable, what)
	}
	return os.Getenv(variable)
}

func runClient(t *testing.T, s *servertest.Server, dir, program string, args ...string) string {
	t.Helper()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &complaints, append(os.Environ(), "FRESHET_SERVER="+s.URL, "FRESHET_TOKEN="+s.Token)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", program, err, out, &complaints)
	}
	return string(out)
}

func TestPythonsGqlLoadsTheSchemaAndSubscribes(t *testing.T) {
	t.Parallel()
	python := installed(t, "FRESHET_TEST_GQL_PYTHON", "Python that has gql")
	got := runClient(t, servertest.Start(t, ""), "testdata/clients", python, "with_gql.py")
	servertest.ExpectText(t, "its output", got, "py\npy\n[{'state': 'SUCCESS'}]\n")
}

func TestApolloClientRunsGeneratedCode(t *testing.T) {
	t.Parallel()
	modules := filepath.Join(installed(t, "FRESHET_TEST_GRAPHQL_CLIENTS", "folder in which npm has installed Apollo Client"), "node_modules")
	s, dir := servertest.Start(t, ""), t.TempDir()
	pgtest.Check(t, os.CopyFS(dir, os.DirFS("testdata/clients")))
	pgtest.Check(t, os.Symlink(modules, filepath.Join(dir, "node_modules")))
	pgtest.Check(t, os.WriteFile(filepath.Join(dir, "package.json"), []byte(`{"type": "module"}`), 0o600))
	runClient(t, s, dir, filepath.Join(modules, ".bin/graphql-codegen"), "--config", "codegen.yml")
	runClient(t, s, dir, filepath.Join(modules, ".bin/tsc"), "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022", "--types", "node", "apollo.ts")
	servertest.ExpectText(t, "its output", runClient(t, s, dir, outsideProgram(t, "node"), "apollo.js"), "a,b\nSUCCESS\ns3://a\n")
}

func TestTheManualsGqlSubscriberResumes(t *testing.T) {
	t.Parallel()
	python := installed(t, "FRESHET_TEST_GQL_PYTHON", "Python that has gql")
	expectResumes(t, python, filepath.Join(t.TempDir(), "follow.py"), apiSnippets(t, "python")[1])
}

func TestTheManualsApolloSubscriberResumes(t *testing.T) {
	t.Parallel()
	modules := filepath.Join(installed(t, "FRESHET_TEST_GRAPHQL_CLIENTS", "folder in which npm has installed Apollo Client"), "node_modules")
	dir := t.TempDir()
	pgtest.Check(t, os.Symlink(modules, filepath.Join(dir, "node_modules")))
	expectResumes(t, outsideProgram(t, "node"), filepath.Join(dir, "follow.mjs"), apiSnippets(t, "js")[1])
}

// expectResumes expects a subscriber to print the states of each run once, also of a run that it was cut off from.
func expectResumes(t *testing.T, interpreter, script, code string) {
	t.Helper()
	pgtest.Check(t, os.WriteFile(script, []byte(code), 0o600))
	s := servertest.Start(t, "")
	s.Apply(`[{name: before, tasks: [{name: t}]}, {name: meanwhile, tasks: [{name: t}]}, {name: after, tasks: [{name: t}]}]`)
	ctx, cancel := context.WithTimeout(t.Context(), servertest.Patience)
	cmd := exec.CommandContext(ctx, interpreter, script, "0")
	cmd.Stderr, cmd.Env = t.Output(), append(os.Environ(), "FRESHET_SERVER="+s.URL, "FRESHET_TOKEN="+s.Token)
	out, err := cmd.StdoutPipe()
	pgtest.Check(t, err)
	pgtest.Check(t, cmd.Start())
	defer func() { cancel(); _ = cmd.Wait() }() // it runs until it is killed
	lines := bufio.NewScanner(out)
	expectRun := func(dag string) {
		t.Helper()
		for _, state := range []string{"QUEUED", "RUNNING", "SUCCESS"} {
			lines.Scan()
			servertest.ExpectText(t, "the next line", lines.Text(), dag+" "+state)
		}
	}
	s.Trigger("before")
	expectRun("before")

	known := strings.TrimPrefix(s.URL, "http://")
	s.Restart() // on another port, which the subscriber does not know
	s.Trigger("meanwhile")
	s.Succeeded("meanwhile", 1)
	s.Config.Listen = known
	s.Restart()
	expectRun("meanwhile")
	s.Trigger("after")
	expectRun("after")
}
