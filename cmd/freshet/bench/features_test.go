package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// BenchmarkRemoteRunner runs the workloads on a runner in another process, over HTTP.
func BenchmarkRemoteRunner(b *testing.B) {
	for _, name := range []string{"chain", "wide"} {
		dags := workloads[name]
		b.Run(name, func(b *testing.B) {
			s := servertest.Start(b, "", servertest.Slots(0))
			servertest.NewProcess(b, "runner", "--server", s.URL, "--token", s.AdminToken).Start()
			register(s, dags...)
			taken := median(5, func() time.Duration { return round(s, dags...) })
			report(b, ms(taken)/float64(len(dags[0].Tasks)), "ms/task")
			report(b, ratio(taken, median(5, func() time.Duration { return makeRound(b, dags) })), "×make")
		})
	}
}

// BenchmarkTaskKinds runs 200 instances of a task, one at a time.
func BenchmarkTaskKinds(b *testing.B) {
	script := filepath.Join(b.TempDir(), "job.py")
	pgtest.Check(b, os.WriteFile(script, []byte("def job(ds):\n    return ds\n"), 0o600))
	for _, kind := range [][2]string{
		{"plain", `bash: "true"`},
		{"templates", `bash: "echo {{ macros.ds_add(ds, item.x) }} {{ ti.xcom_pull('list') | length }} {{ run_id }}"`},
		{"log", `bash: "yes a line of some length | head -c 1000000 || true"`},
		{"python", fmt.Sprintf(`python: {callable: "%s:job"}`, script)},
	} {
		b.Run(kind[0], func(b *testing.B) {
			s := start(b, "")
			s.Apply(`{name: d, max_active_tasks: 1, tasks: [{name: list, bash: "echo [$(seq -s, 200)]"}, {name: t, expand: {x: {xcom: list}}, %s}]}`, kind[1])
			report(b, ms(median(3, func() time.Duration { return round(s, document{Name: "d"}) }))/200, "ms/task")
		})
	}
}

// BenchmarkRepair backfills a DAG that another follows, and then clears all of it across both.
func BenchmarkRepair(b *testing.B) {
	for _, days := range []int{300, 3000} {
		b.Run(fmt.Sprint(days), func(b *testing.B) {
			each(b, func(b *testing.B, s *servertest.Server) {
				s.Apply(`[{name: d, schedule: "@daily", tasks: [{name: t, outlets: [x]}]}, {name: next, on_datasets: [x], tasks: [{name: t}]}]`)
				untilDone := func(mutation string, vars servertest.Vars) float64 {
					position := s.State.Feed.Head()
					return ms(timed(func() { s.Do(mutation, vars, nil); await(s, position, 2*days, api.RunSuccess) })) / float64(2*days)
				}
				first := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
				report(b, untilDone(`mutation($from: Time!, $to: Time!) { backfill(dag: "d", from: $from, to: $to) { dag } }`,
					servertest.Vars{"from": first, "to": first.AddDate(0, 0, days-1)}), "ms/backfilled")
				report(b, untilDone(`mutation($run: ID!) { clear(run: $run, future: true, acrossDags: true) { count } }`,
					servertest.Vars{"run": s.Runs("d")[0].ID}), "ms/cleared")
			})
		})
	}
}

// BenchmarkCommands times whole commands, against 1,000 DAGs, a run of 1,000 tasks and a DAG with 3,000 runs.
func BenchmarkCommands(b *testing.B) {
	s := start(b, "")
	dags := repeated(1000, func(i int) document { return line(fmt.Sprint("d", i), 10, "true") })
	register(s, append(dags, workloads["wide"]...)...)
	round(s, workloads["wide"]...)
	position := s.State.Feed.Head()
	s.Apply(`{name: long, schedule: 1h, catchup: true, start_date: 2020-01-01, end_date: "2020-05-04T23:00:00", tasks: [{name: t}]}`)
	await(s, position, 3000, api.RunSuccess)
	folder := b.TempDir()
	for _, d := range dags {
		pgtest.Check(b, os.WriteFile(filepath.Join(folder, d.Name+".json"), jsontext.Must(d), 0o600))
	}
	var viewer struct{ CreateToken struct{ Secret string } }
	s.Do(`mutation { createToken(name: "some", grants: [{role: VIEWER, dags: "d*"}]) { secret } }`, nil, &viewer)
	binary := servertest.Binary(b)
	for _, command := range []string{
		"version", "dags", "dags --token VIEWER", "runs long", "tasks wide", "logs wide/end", "logs wide", "why wide", "impact wide", "lineage wide",
		"clear wide --dry-run", "clear long --past --dry-run", "trigger d1 --wait", "validate FOLDER", "apply FOLDER",
	} {
		b.Run(command, func(b *testing.B) {
			args := strings.Fields(strings.NewReplacer("VIEWER", viewer.CreateToken.Secret, "FOLDER", folder).Replace(command))
			report(b, ms(typical(5, func() {
				cmd := exec.Command(binary, args...)
				cmd.Env = append(os.Environ(), "FRESHET_SERVER="+s.URL, "FRESHET_TOKEN="+s.AdminToken)
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v: %s", err, out)
				}
			})), "ms")
		})
	}
}
