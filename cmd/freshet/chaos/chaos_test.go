// Package chaos kills servers, runners and PostgreSQL at random while they work, and then checks the crash promises.
// FRESHET_CHAOS=long runs the long form, and FRESHET_CHAOS_SEED chooses other victims and moments.
package chaos

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

const (
	tasksPerRun  = 10
	runsPerRound = 5
	backlog      = 3 // rounds of work that may wait
)

// Each try of work notes its start, and leaves a child behind for its runner, or its runner's watchdog, to end.
const dags = `
name: work
max_active_runs: 8
default_args: {retries: 1000, retry_delay: 0}
dependencies: ["a >> [b, c, d, e] >> f >> [g, h, i] >> j"]
tasks:
  - name: a
    bash: &script 'echo {{ run_id }}/{{ task.task_id }}/{{ ti.try_number }} >> %s; sleep 600 >/dev/null 2>&1 & sleep 0.05; echo {{ ti.try_number }}'
  - {name: b, bash: *script}
  - {name: c, bash: *script}
  - {name: d, bash: *script}
  - {name: e, bash: *script}
  - {name: f, bash: *script}
  - {name: g, bash: *script}
  - {name: h, bash: *script}
  - {name: i, bash: *script}
  - {name: j, bash: *script, outlets: ["chaos://made"]}
---
{name: follower, on_datasets: ["chaos://made"], tasks: [{name: t}]}
---
{name: listener, on_datasets: ["chaos://outside"], tasks: [{name: t}]}
---
{name: tick, schedule: 1s, catchup: true, tasks: [{name: t}]}
`

type cluster struct {
	t        *testing.T
	postgres *pgtest.Server // nil on SQLite
	servers  []*servertest.Process
	runners  []*servertest.Process
	starts   string // the file in which tries note their start
	mark     string // in the environment of every process that the cluster starts
	kills    map[string]int
}

func TestChaos(t *testing.T) {
	servertest.Slow(t)
	rounds := 14
	if os.Getenv("FRESHET_CHAOS") == "long" {
		rounds = 200
	}
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("FRESHET_CHAOS_SEED"), "1"), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		newCluster(t, nil, 1).run(rounds, seed)
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		postgres, err := pgtest.New()
		pgtest.Check(t, err)
		t.Cleanup(postgres.Remove)
		newCluster(t, postgres, 3).run(rounds, seed)
	})
}

func newCluster(t *testing.T, postgres *pgtest.Server, servers int) *cluster {
	c := &cluster{t: t, postgres: postgres, starts: filepath.Join(t.TempDir(), "starts"), mark: "CHAOS_MARK=" + rand.Text(), kills: map[string]int{}}
	t.Cleanup(c.endStrays)
	var database string
	if postgres != nil {
		database = postgres.Database(t)
	}
	for range servers {
		c.servers = append(c.servers, servertest.NewServer(t, database, "--slots", "4", "--runner-lease", "2s"))
	}
	for i := range 2 {
		c.runners = append(c.runners, servertest.NewProcess(t, "runner", "--server", c.servers[i%servers].Base, "--token", servertest.AdminToken, "--slots", "4"))
	}
	for _, p := range c.processes() {
		p.Env = []string{c.mark}
	}
	c.revive()
	c.servers[0].Apply(dags, c.starts)
	return c
}

func (c *cluster) processes() []*servertest.Process {
	return append(append([]*servertest.Process{}, c.servers...), c.runners...)
}

// revive starts whatever is dead.
func (c *cluster) revive() {
	for _, p := range c.processes() {
		if !p.Running() {
			p.Start()
		}
	}
	for _, server := range c.servers {
		server.AwaitReady()
	}
}

func (c *cluster) run(rounds int, seed uint64) {
	began, chance := time.Now(), mathrand.New(mathrand.NewPCG(seed, 0))
	ctx, stop := context.WithCancel(context.Background())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	watcher := &watcher{}
	clients.Go(func() { watcher.follow(ctx, c.servers) })
	// Requests are under way while the kills fall.
	turns, sent := make(chan struct{}, rounds), make(chan error, 1)
	clients.Go(func() { sent <- c.send(ctx, turns) })

	for round := range rounds {
		turns <- struct{}{}
		// On a slow machine too, the kills are spread over all of the work.
		c.servers[0].Until("the work to keep up", func() bool { return len(c.started()) >= (round-backlog)*runsPerRound*tasksPerRun })
		time.Sleep(time.Duration(chance.IntN(500)) * time.Millisecond)
		c.strike(chance)
	}
	close(turns)
	lastKill := time.Now()
	if err := <-sent; err != nil {
		c.t.Fatal(err)
	}
	runs := rounds * runsPerRound
	awaitSuccesses(c.servers[0].Client, "work", runs)
	finished := time.Since(lastKill)

	tries := c.checkTries()
	c.checkDatasets(runs)
	ticks := c.checkSchedule()
	events := c.checkEvents(watcher, runs)
	stop()
	c.checkProcesses()
	c.t.Logf("seed %d: kills %v; %d runs of %d tasks in %d tries; %d dataset updates, %d intervals, %d events; done %.1f s after the last kill, %.0f s in all",
		seed, c.kills, runs, runs*tasksPerRun, tries, 2*runs, ticks, events, finished.Seconds(), time.Since(began).Seconds())
}

// strike kills one process, PostgreSQL, or everything at once, and starts it again after a while.
func (c *cluster) strike(chance *mathrand.Rand) {
	for _, p := range c.processes() {
		if !p.Running() {
			c.t.Fatalf("freshet %s has ended by itself", p.Args[0])
		}
	}
	var victims []*servertest.Process
	var database bool
	switch roll := chance.IntN(10); {
	case roll == 0:
		victims, database = c.processes(), c.postgres != nil
	case roll < 3 && c.postgres != nil:
		database = true
	case roll < 7:
		victims = append(victims, c.servers[chance.IntN(len(c.servers))])
	default:
		victims = append(victims, c.runners[chance.IntN(len(c.runners))])
	}
	if database {
		pgtest.Check(c.t, c.postgres.Crash())
		c.kills["postgres"]++
	}
	for _, victim := range victims {
		victim.Kill()
		c.kills[victim.Args[0]]++
	}
	time.Sleep(time.Duration(chance.IntN(300)) * time.Millisecond)
	if database {
		pgtest.Check(c.t, c.postgres.Start())
	}
	c.revive()
}

// moment is the logical date of the nth run, and the interval of the nth outside update.
func moment(n int) time.Time { return time.Date(2020, 1, 1, n, 0, 0, 0, time.UTC) }

// send triggers runs and records updates, a few for each turn.
func (c *cluster) send(ctx context.Context, turns <-chan struct{}) error {
	for n := 0; ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case _, more := <-turns:
			if !more {
				return nil
			}
		}
		for last := n + runsPerRound; n < last; n++ {
			vars := servertest.Vars{"at": moment(n), "key": strconv.Itoa(n)}
			if err := cmp.Or(
				c.insist(ctx, n, `mutation($at: Time) { triggerDag(dag: "work", logicalDate: $at) { id } }`, vars),
				c.insist(ctx, n, `mutation($at: Time, $key: String) { updateDataset(uri: "chaos://outside", dataIntervalEnd: $at, idempotencyKey: $key) { id } }`, vars),
			); err != nil {
				return err
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// insist repeats a mutation until it is acknowledged, and never after: so whatever is missing in the end was lost.
func (c *cluster) insist(ctx context.Context, turn int, mutation string, vars servertest.Vars) error {
	var err error
	for attempt, deadline := 0, time.Now().Add(servertest.Patience); time.Now().Before(deadline) && ctx.Err() == nil; attempt++ {
		err = c.servers[(turn+attempt)%len(c.servers)].Try(mutation, vars, nil)
		refusal, refused := err.(*servertest.Error) //nolint:errorlint // Try does not wrap it
		switch {
		case err == nil, refused && refusal.Extensions.Code == "CONFLICT" && attempt > 0: // only the reply was lost
			return nil
		case refused && refusal.Extensions.Code != "UNAVAILABLE":
			return fmt.Errorf("%s: %w", mutation, err)
		}
		time.Sleep(50 * time.Millisecond)
	}
	return fmt.Errorf("%s was never acknowledged: %w", mutation, cmp.Or(err, ctx.Err()))
}

// awaitSuccesses waits for as long as a DAG's runs keep succeeding.
func awaitSuccesses(c servertest.Client, dag string, runs int) {
	for done := 0; done < runs; time.Sleep(100 * time.Millisecond) {
		c.Until(fmt.Sprintf("more than %d of the %d runs to succeed", done, runs), func() bool {
			before := done
			var data struct{ Runs struct{ TotalCount int } }
			err := c.Try(`query($dag: String) { runs(where: {state: SUCCESS, hasDagWith: {name: $dag}}) { totalCount } }`, servertest.Vars{"dag": dag}, &data)
			if err != nil && !strings.HasPrefix(err.Error(), "UNAVAILABLE") { // a connection may be left from before a crash
				c.T.Fatal(err)
			}
			done = max(done, data.Runs.TotalCount)
			return done > before
		})
	}
}
