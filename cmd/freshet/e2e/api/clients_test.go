package api_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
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
