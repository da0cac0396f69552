// Package simulation runs the real resolvers, scheduler and store on a fake clock, applies random steps to random sets of
// linked DAGs, and checks every change against a small model.
//
// The model is written from the docs. It must never call the planner or the timetables, because it would then agree with
// their faults. Everything runs on one goroutine and all chance comes from the seed, so a scenario repeats exactly.
// Where the docs allow two outcomes, the model accepts both and says so in a comment.
package simulation

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

var (
	firstSeed   = flag.Uint64("seed", 1, "the seed of the first scenario; each further scenario takes the next")
	totalSteps  = flag.Int("steps", 0, "start scenarios until this many steps have been made on each database; 0 is the short form")
	scriptFiles = flag.String("script", "testdata/*.txt", "the files that TestReplay plays")
	survey      = flag.Bool("survey", false, "go on after a failure, and report the first scenario that breaks each invariant")
	shrinkRuns  = flag.Int("shrink", 400, "the most replays to spend on shrinking one failure")
)

// The steps of the short form.
const (
	shortOnSQLite   = 1500
	shortOnPostgres = 400
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestSimulation(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db *databases) {
		budget := *totalSteps
		if budget == 0 && db.postgres {
			budget = shortOnPostgres
		} else if budget == 0 {
			budget = shortOnSQLite
		}
		broken := map[string][]uint64{}
		made, seed := 0, *firstSeed
		for ; made < budget; seed++ {
			result := play(db, newGenerator(seed).next)
			made += len(result.steps)
			if result.failure == nil {
				continue
			}
			invariant := result.failure.invariant
			broken[invariant] = append(broken[invariant], seed)
			if len(broken[invariant]) == 1 {
				small := shrink(db, result, *shrinkRuns)
				t.Errorf("seed %d: %s\nRepeat it with -seed %d -steps 1, or save this script and give it to TestReplay with -script:\n\n%s",
					seed, small.failure, seed, small.transcript())
			} else {
				t.Logf("also seed %d, where %s", seed, result.failure)
			}
			if !*survey {
				return
			}
		}
		for invariant, seeds := range broken {
			t.Logf("%q is broken by %d seeds, among them %v", invariant, len(seeds), seeds[:min(len(seeds), 10)])
		}
		t.Logf("made %d steps in %d scenarios", made, seed-*firstSeed)
	})
}

// TestReplay plays scripts. Those in testdata hold faults that few seeds meet.
func TestReplay(t *testing.T) {
	files, err := filepath.Glob(*scriptFiles)
	if err != nil || len(files) == 0 {
		t.Fatalf("no script matches %s", *scriptFiles)
	}
	eachDatabase(t, func(t *testing.T, db *databases) {
		for _, file := range files {
			text, err := os.ReadFile(file)
			db.must(err)
			steps, err := parseScript(string(text))
			db.must(err)
			result := replay(db, steps)
			if result.failure != nil {
				t.Errorf("%s: %s\n%s", file, result.failure, result.transcript())
			} else if len(files) == 1 {
				t.Log("\n" + result.transcript())
			}
		}
	})
}

// A failure is of use only if its printed script does the same again.
func TestPrintedScriptRepeatsItsScenario(t *testing.T) {
	db := newDatabases(t, false)
	for seed := *firstSeed; seed < *firstSeed+3; seed++ {
		first := play(db, newGenerator(seed).next)
		steps, err := parseScript(first.transcript())
		if err != nil {
			t.Fatal(err)
		}
		again := replay(db, steps)
		for i, notes := range first.notes {
			if i >= len(again.notes) || !slices.Equal(notes, again.notes[i]) {
				t.Fatalf("seed %d went differently at step %d.\nFirst:\n%s\nThen:\n%s", seed, i, first.transcript(), again.transcript())
			}
		}
	}
}
