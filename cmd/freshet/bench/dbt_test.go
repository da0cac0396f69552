package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/dbttest"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// layered makes a project whose models each select from two of the ten before. Every fifth has a test, and all are described.
func layered(b *testing.B, count int) *dbttest.Project {
	files, described := map[string]string{}, "models:\n"
	for i := range count {
		query, tests := "select 1 as id", ""
		if i >= 10 {
			query = fmt.Sprintf("select id from {{ ref('m%d') }} union select id from {{ ref('m%d') }}", i-10, i-1-i%9)
		}
		if i%5 == 0 {
			tests = "not_null"
		}
		files[fmt.Sprintf("models/m%d.sql", i)] = query
		described += fmt.Sprintf("  - {name: m%d, description: A model., columns: [{name: id, description: The key., data_tests: [%s]}]}\n", i, tests)
	}
	files["models/shop.yml"] = described
	return dbttest.NewProject(b, b.TempDir(), files)
}

func eachDatabase(b *testing.B, measure func(b *testing.B, s *servertest.Server)) {
	b.Setenv("DO_NOT_TRACK", "1")
	b.Run("sqlite", func(b *testing.B) { measure(b, start(b, "")) })
	b.Run("postgres", func(b *testing.B) { measure(b, start(b, pgtest.URL(b))) })
}

// BenchmarkDbtBuild times a run of 500 models, from its trigger to its end, against dbt build in the project's folder.
// The first of each parses the whole project. For the others, which take turns, both have the parse of the one before.
func BenchmarkDbtBuild(b *testing.B) {
	const count, rounds = 500, 3
	executable := dbttest.Executable(b)
	eachDatabase(b, func(b *testing.B, s *servertest.Server) {
		bare, own := layered(b, count), layered(b, count)
		s.Apply(`{name: shop, tasks: [{name: t, dbt: {project: %q, executable: %q}}]}`, own.Dir, executable)
		var ratios []float64
		var took time.Duration
		for round := range 1 + rounds {
			yardstick := servertest.Timed(func() {
				cmd := exec.Command(executable, "build")
				cmd.Dir = bare.Dir
				pgtest.Check(b, cmd.Run())
			})
			began := time.Now()
			run := s.Trigger("shop")
			for !slices.Contains([]string{"SUCCESS", "FAILED"}, run.State) && time.Since(began) < 10*time.Minute {
				time.Sleep(250 * time.Millisecond)
				run = s.Runs("shop")[round]
			}
			s.ExpectUpdates(fmt.Sprintf("sqlite://%s/db.main.m%d", own.Database, count-1), round+1)
			took = run.EndedAt.Sub(began)
			ratios = append(ratios, took.Seconds()/yardstick.Seconds())
		}
		slices.Sort(ratios[1:])
		report(b, took.Seconds(), "s/run")
		report(b, ratios[0], "x-bare-first")
		report(b, ratios[1+rounds/2], "x-bare")
	})
}

var testPassed = regexp.MustCompile(`"msg": "\d+ of \d+ PASS not_null_(m\d+)_id .*"ts": "([^"]+)"`)

// BenchmarkDbtConsumer times, for 20 of 100 models, from the moment in dbt's event that the model's test has passed to that
// in which the script of a task in a DAG that the model starts reads the clock. dbt goes on with other models meanwhile.
func BenchmarkDbtConsumer(b *testing.B) {
	const count = 100
	executable := dbttest.Executable(b)
	eachDatabase(b, func(b *testing.B, s *servertest.Server) {
		p := layered(b, count)
		events, copying := filepath.Join(p.Dir, "events"), filepath.Join(p.Dir, "dbt")
		pgtest.Check(b, os.WriteFile(copying, fmt.Appendf(nil, "#!/bin/bash\nset -o pipefail\n%q \"$@\" | tee %q\n", executable, events), 0o700))
		s.Apply(`{name: shop, tasks: [{name: t, dbt: {project: %q, executable: %q, namespace: "sqlite://shop"}}]}`, p.Dir, copying)
		for i := 0; i < count; i += 5 {
			s.Apply(`{name: m%d, on_datasets: ["sqlite://shop/db.main.m%[1]d"], tasks: [{name: t, bash: "date -u +%%Y-%%m-%%dT%%H:%%M:%%S.%%NZ"}]}`, i)
		}
		s.Trigger("shop")
		s.Succeeded("shop", 1)
		text, err := os.ReadFile(events)
		pgtest.Check(b, err)
		var waits []time.Duration
		for _, match := range testPassed.FindAllStringSubmatch(string(text), -1) {
			passed, err := time.Parse(time.RFC3339Nano, match[2])
			pgtest.Check(b, err)
			started, err := time.Parse(time.RFC3339Nano, strings.TrimSpace(s.ResultOf(s.Succeeded(match[1], 1)[0], "t")))
			pgtest.Check(b, err)
			waits = append(waits, started.Sub(passed))
		}
		if len(waits) != count/5 {
			b.Fatalf("dbt told of %d tests", len(waits))
		}
		slices.Sort(waits)
		report(b, ms(waits[len(waits)/2]), "ms/median")
		report(b, ms(waits[len(waits)-1]), "ms/longest")
	})
}
