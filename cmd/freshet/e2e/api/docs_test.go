package api_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// outsideProgram finds a program on the PATH. Without it a test is skipped, except in CI.
func outsideProgram(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return path
}

func apiSnippets(t *testing.T, language string) []string {
	t.Helper()
	return snippets(t, "api", language, map[string]int{"bash": 1, "graphql": 1, "python": 2, "js": 2}[language])
}

func TestSnippetsOfTheAPIPage(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	var made struct{ CreateToken struct{ Secret string } }
	s.Do(`mutation { createToken(name: "demo", grants: [{role: AUTHOR}]) { secret } }`, nil, &made)
	for _, tt := range []struct{ language, name, file, programs string }{
		{"bash", "curl", "snippet.sh", "curl jq bash"},
		{"python", "python", "snippet.py", "python3"},
		{"js", "js", "snippet.mjs", "node"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var interpreter string
			for name := range strings.FieldsSeq(tt.programs) {
				interpreter = outsideProgram(t, name)
			}
			dir := t.TempDir()
			script := filepath.Join(dir, tt.file)
			output, err := os.Create(filepath.Join(dir, "output")) // not a pipe, which curl would hold open
			if err != nil || os.WriteFile(script, []byte(apiSnippets(t, tt.language)[0]), 0o600) != nil {
				t.Fatal("cannot write in", dir)
			}
			defer output.Close()
			ctx, cancel := context.WithTimeout(t.Context(), servertest.Patience)
			defer cancel()
			cmd := exec.CommandContext(ctx, interpreter, script)
			cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "FRESHET_SERVER="+s.URL, "FRESHET_TOKEN="+made.CreateToken.Secret), output, output
			err = cmd.Run()
			got, _ := os.ReadFile(output.Name())
			want := strings.ReplaceAll("from_X\nfrom_X/load\ns3://lake/X\nQUEUED\nRUNNING\nSUCCESS\n", "X", tt.name)
			if err != nil || !strings.HasSuffix(string(got), want) {
				t.Errorf("%v:\n%s", err, got)
			}
		})
	}
	s.Apply(`{name: from_here, tasks: [{name: a}]}`)
	s.Trigger("from_here")
	s.Succeeded("from_here", 1)
	var page struct {
		Runs struct{ Nodes []servertest.Run }
	}
	s.Do(apiSnippets(t, "graphql")[0], nil, &page)
	if len(page.Runs.Nodes) == 0 {
		t.Error("the query of runs found none")
	}
}
