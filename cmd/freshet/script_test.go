package main

import (
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"freshet": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("XDG_CACHE_HOME", filepath.Join(env.WorkDir, ".cache"))
			env.Setenv("FRESHET_LISTEN", "127.0.0.1:0")
			env.Setenv("TZ", "UTC")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// until PATTERN ARGS... repeats a freshet command until its output matches.
			"until": until("stdout"),
			// warned is until for standard error.
			"warned": until("stderr"),
			// exits STATUS ARGS... runs a freshet command that must end with this status.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec("freshet", args[1:]...); err == nil || err.Error() != "exit status "+args[0] {
					ts.Fatalf("got %v", err)
				}
			},
			// capture NAME PATTERN sets a variable to the pattern's first group in the last output.
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				found := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
				if found == nil {
					ts.Fatalf("no match")
				}
				ts.Setenv(args[0], found[1])
			},
		},
	})
}

func until(stream string) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		deadline := time.Now().Add(time.Minute)
		for ts.Exec("freshet", args[1:]...) != nil || !regexp.MustCompile("(?m)"+args[0]).MatchString(ts.ReadFile(stream)) {
			if time.Now().After(deadline) {
				ts.Fatalf("waited in vain")
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
}
