package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestValuesFromFilesArriveAsTheyReadOrAreRefused(t *testing.T) {
	s := servertest.Start(t, "", servertest.Slots(0))
	s.Apply(`{name: d, tasks: [{name: t, bash: "echo {{ params.who }}"}]}`)
	freshet := func(input string, args ...string) (string, error) {
		var out strings.Builder
		root := rootCommand()
		root.SetArgs(append(args, "--server", s.URL, "--token", s.AdminToken))
		root.SetIn(strings.NewReader(input))
		root.SetOut(&out)
		err := root.ExecuteContext(t.Context())
		return out.String(), err
	}
	const clean = `{"who": "café"}`
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean + "\r\n")
	path := filepath.Join(t.TempDir(), "conf.json")
	for saved, readable := range map[string]bool{clean: true, "\uFEFF" + clean + "\r\n": true, wide: true, "{\"who\": \"caf\xe9\"}": false} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		rendered, confErr := freshet("", "render", "d/t", "--conf", "@"+path)
		_, setErr := freshet(saved, "variables", "set", "v", "-")
		value, _ := freshet("", "variables", "get", "v")
		if readable && (errors.Join(confErr, setErr) != nil || !strings.Contains(rendered, "café") || value != clean+"\n") {
			t.Errorf("%q gave %q, %q, %v and %v", saved, rendered, value, confErr, setErr)
		} else if !readable && strings.Count(fmt.Sprint(confErr, setErr), "save it as UTF-8") != 2 {
			t.Errorf("%q gave %v and %v", saved, confErr, setErr)
		}
	}
	t.Setenv("LATIN", "caf\xe9")
	for _, args := range [][]string{{"variables", "set", "v", "caf\xe9"}, {"variables", "set", "v", "--from-env", "LATIN"}, {"trigger", "d", "--conf", "\"\xe9\""}} {
		if _, err := freshet("", args...); err == nil || !strings.Contains(err.Error(), "UTF-8") {
			t.Errorf("%q gave %v", args, err)
		}
	}
}
