package quote_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/template"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// output renders a template in which § stands for {{ params.v }}.
func output(t testing.TB, source string, value any) *template.Output {
	t.Helper()
	date := time.Date(2024, 2, 28, 0, 0, 0, 0, time.UTC)
	names := map[string]any{"params": template.Pairs{{Key: "v", Value: value}}, "logical_date": date, "ds": "2024-02-28"}
	scope := template.Scope{Lookup: func(name string) (any, bool) { return names[name], names[name] != nil }}
	out, err := template.Render(strings.ReplaceAll(source, "§", "{{ params.v }}"), scope)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return out
}

// compare checks a result. A want that starts with "!" is part of an error.
func compare(t testing.TB, what any, got string, err error, want string) {
	t.Helper()
	if part, fails := strings.CutPrefix(want, "!"); fails && (err == nil || !strings.Contains(err.Error(), part)) || !fails && (err != nil || got != want) {
		t.Errorf("%.200q\n got %.200q (%v)\nwant %.200q", what, got, err, want)
	}
}

func needProgram(t testing.TB, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal(err)
		}
		t.Skip(err)
	}
}
