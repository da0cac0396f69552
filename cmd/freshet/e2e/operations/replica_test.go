package operations_test

import (
	"database/sql"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

const ticking = `{name: tick, schedule: 250ms, catchup: true, tasks: [{name: t}]}`

func leading(p *servertest.Process) bool {
	_, report := p.Get("/metrics")
	return strings.Contains(report, "\nfreshet_leading 1\n")
}

// leaderAndFollower starts two replicas as processes.
func leaderAndFollower(t *testing.T, url string, flags ...string) (leader, follower *servertest.Process) {
	t.Helper()
	leader = servertest.Serve(t, url, flags...)
	leader.Until("the first server to lead", func() bool { return leading(leader) })
	return leader, servertest.Serve(t, url, flags...)
}

// expectEveryInterval waits for the DAG tick to reach the present, and expects one run for each interval so far.
func expectEveryInterval(c servertest.Client) {
	c.T.Helper()
	var runs []servertest.Run
	now := time.Now()
	c.Until("the schedule to reach the present", func() bool {
		runs = c.Runs("tick")
		return slices.ContainsFunc(runs, func(run servertest.Run) bool { return run.DataIntervalEnd.After(now) && run.State == "SUCCESS" })
	})
	for i := 1; i < len(runs); i++ {
		if !runs[i].DataIntervalStart.Equal(runs[i-1].DataIntervalEnd) {
			c.T.Errorf("run %s follows %s", runs[i].Name, runs[i-1].Name)
		}
	}
}

func awaitTakeover(by *servertest.Process, from string) {
	by.T.Helper()
	began := time.Now()
	by.Until("the follower to lead", func() bool { return leading(by) })
	by.T.Logf("took over from %s in %.1f s", from, time.Since(began).Seconds())
}

func connect(t *testing.T, url string) *sql.DB {
	t.Helper()
	db, err := sql.Open("postgres", url)
	pgtest.Check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestReplicaTakesOverFromADeadLeader(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	leader, follower := leaderAndFollower(t, pgtest.URL(t))
	follower.Apply(strings.Replace(ticking, "catchup: true", "catchup: false", 1)) // a takeover is no outage, so none may be skipped
	expectEveryInterval(follower.Client)
	leader.Kill()
	awaitTakeover(follower, "a killed leader")
	expectEveryInterval(follower.Client)

	leader.Start()
	leader.AwaitReady()
	follower.Signal(syscall.SIGTERM)
	awaitTakeover(leader, "a leader that stopped")
	expectEveryInterval(leader.Client)
	if code := follower.AwaitExit(); code != 0 {
		t.Errorf("a clean stop exits with %d", code)
	}
}

func TestReplicaFrozenInATransactionDoesNoHarm(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	url := pgtest.URL(t)
	leader, follower := leaderAndFollower(t, url)
	leader.Apply(ticking + "\n---\n{name: d, tasks: [{name: t}]}")
	expectEveryInterval(leader.Client)

	// A trigger waits for this lock in the middle of its transaction, and holds the lock of all writers meanwhile.
	db := connect(t, url)
	blocker, err := db.Begin()
	pgtest.Check(t, err)
	_, err = blocker.Exec("LOCK TABLE audit_entries")
	pgtest.Check(t, err)
	answer := make(chan error, 1)
	go func() { answer <- leader.Try(`mutation { triggerDag(dag: "d") { id } }`, nil, nil) }()
	leader.Until("the trigger to wait", func() (waits bool) {
		pgtest.Check(t, db.QueryRow(`SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND relation = 'audit_entries'::regclass
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`).Scan(&waits))
		return waits
	})
	leader.Freeze()
	pgtest.Check(t, blocker.Rollback())

	awaitTakeover(follower, "a leader frozen in a transaction")
	// The trigger is undone, unless its COMMIT travelled with the statement that waited.
	var stored int
	pgtest.Check(t, db.QueryRow(`SELECT count(*) FROM dag_runs r JOIN dags d ON d.id = r.dag_id WHERE d.name = 'd'`).Scan(&stored))
	follower.Trigger("d")
	follower.Succeeded("d", stored+1)
	expectEveryInterval(follower.Client)

	leader.Signal(syscall.SIGCONT)
	if err := <-answer; err == nil && stored != 1 || err != nil && !strings.HasPrefix(err.Error(), "UNAVAILABLE") {
		t.Errorf("the trigger, which made %d runs, answers %v", stored, err)
	}
	leader.Until("the old leader to step down", func() bool { return strings.Contains(leader.Log(), "stopped leading") })
	leader.Trigger("d")
	leader.Succeeded("d", stored+2)
	expectEveryInterval(leader.Client)
}

func TestReplicaRefusesTheDecisionsOfAFormerLeader(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	first := servertest.Start(t, url, sharedSecrets)
	first.Apply(`{name: d, tasks: [{name: t}]}`)
	first.Trigger("d")
	first.Succeeded("d", 1)
	second := servertest.Start(t, url, sharedSecrets)
	const decide = `mutation { applyDecisions(decisions: {epoch: 1, deadlines: true}) }`
	second.Do(decide, nil, nil)
	first.Stop()
	second.Trigger("d")
	second.Succeeded("d", 2)
	second.Refused(decide, nil, "NOT_LEADER")
}

func sharedSecrets(c *server.Config) {
	c.AdminToken, c.SecretKeys = servertest.AdminToken, []string{servertest.SecretKey}
}

func TestReplicasSeeEachOthersWrites(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	a, b := servertest.Start(t, url, sharedSecrets, servertest.Slots(0)), servertest.Start(t, url, sharedSecrets)
	stream := b.Subscribe(`subscription { events(kinds: [DAG_CHANGE]) { dagName } }`, nil)
	for i := range 5 {
		name := "d" + strconv.Itoa(i)
		a.Apply(`{name: %s, tasks: [{name: t, bash: "echo {{ var.value.v }}", pool: p, inlets: ["s3://in"]}]}`, name)
		var seen struct {
			Lineage struct{ Nodes []struct{ Dag string } }
			Events  struct{ DagName string }
		}
		b.Do(`{ lineage(from: {dataset: "s3://in"}, direction: DOWNSTREAM) { nodes { dag } } }`, nil, &seen)
		if !slices.Contains(seen.Lineage.Nodes, struct{ Dag string }{name}) {
			t.Fatalf("the other replica's lineage lacks %s: %v", name, seen.Lineage.Nodes)
		}
		if err := stream.Next(&seen); err != nil || seen.Events.DagName != name {
			t.Fatalf("the other replica's subscriber got %+v, %v", seen.Events, err)
		}
	}

	// Only b has a runner, whose waiting claim must notice a pool that a makes.
	a.Do(`mutation { setVariable(name: "v", value: "shared") { name } }`, nil, nil)
	run := a.Trigger("d0")
	a.AwaitTask(run, "t", "SCHEDULED")
	a.Do(`mutation { setPool(name: "p", slots: 1) { name } }`, nil, nil)
	if _, xcom := a.Output(a.AwaitTask(run, "t", "SUCCESS")); xcom != `"shared"` {
		t.Errorf("the task printed %s", xcom)
	}

	for range 5 {
		var made struct {
			CreateToken struct {
				Secret string
				Token  struct{ ID string }
			}
		}
		a.Do(`mutation { createToken(name: "viewer", grants: [{role: VIEWER}]) { secret token { id } } }`, nil, &made)
		viewer := b.As(made.CreateToken.Secret)
		viewer.Do(`{ dag(name: "d0") { name } }`, nil, nil)
		a.Do(`mutation($id: ID!) { revokeToken(id: $id) { id } }`, servertest.Vars{"id": made.CreateToken.Token.ID}, nil)
		viewer.Refused(`{ dag(name: "d0") { name } }`, nil, "UNAUTHENTICATED")
	}
}

func TestReplicasShareAPool(t *testing.T) {
	t.Parallel()
	url, lock := pgtest.URL(t), t.TempDir()+"/lock"
	a, b := servertest.Start(t, url, sharedSecrets), servertest.Start(t, url, sharedSecrets)
	a.Do(`mutation { setPool(name: "one", slots: 1) { name } }`, nil, nil)
	b.Apply(`{name: d, tasks: [{name: t, pool: one, expand: {x: [1, 2, 3, 4, 5, 6, 7, 8]}, bash: "mkdir %s; sleep 0.01; rmdir %[1]s"}]}`, lock)
	for range 2 {
		a.Trigger("d")
		b.Trigger("d")
	}
	b.Succeeded("d", 4)
}

func TestReplicasFromOneImageDoNotFight(t *testing.T) {
	t.Parallel()
	url, done := pgtest.URL(t), servertest.NewLatch(t)
	original := servertest.Serve(t, url)
	original.Apply(`{name: d, tasks: [{name: t, bash: %q}]}`, done.Wait())
	original.AwaitTask(original.Trigger("d"), "t", "RUNNING")

	copied := servertest.NewServer(t, url)
	pgtest.Check(t, os.CopyFS(copied.Data, os.DirFS(original.Data)))
	copied.Start()
	copied.AwaitReady()
	copied.Until("both runners to be listed", func() bool {
		var data struct{ Runners []struct{ Name string } }
		copied.Do(`{ runners { name } }`, nil, &data)
		return len(data.Runners) == 2
	})
	done.Set(t, "")
	copied.Succeeded("d", 1)
}

func TestReplicasRideOutADatabaseCrash(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	postgres, err := pgtest.New()
	pgtest.Check(t, err)
	t.Cleanup(postgres.Remove)
	const lease = 4 * time.Second
	leader, follower := leaderAndFollower(t, postgres.Database(t), "--slots", "1", "--runner-lease", lease.String())
	early, late := servertest.NewLatch(t), servertest.NewLatch(t)
	leader.Apply(ticking+"\n---\n"+`{name: d, default_args: {retries: 3, retry_delay: 0}, tasks: [{name: early, bash: %q}, {name: late, bash: %q}]}`, early.Wait(), late.Wait())
	run := leader.Trigger("d")
	leader.AwaitTask(run, "early", "RUNNING")
	leader.AwaitTask(run, "late", "RUNNING")
	stream := follower.Subscribe(`subscription { events(dags: ["d"], kinds: [RUN_STATE]) { state } }`, nil)

	pgtest.Check(t, postgres.Crash())
	early.Set(t, "") // it ends while nobody can store that
	for _, replica := range []*servertest.Process{leader, follower} {
		replica.Refused(`mutation { triggerDag(dag: "d") { id } }`, nil, "UNAVAILABLE")
		replica.Refused(`{ dag(name: "d") { name } }`, nil, "UNAVAILABLE")
		ready, _ := replica.Get("/readyz")
		alive, _ := replica.Get("/healthz")
		if _, report := replica.Get("/metrics"); ready != http.StatusServiceUnavailable || alive != http.StatusOK || !strings.Contains(report, "\nfreshet_database_up 0\n") {
			t.Errorf("without a database /readyz gives %d, /healthz %d, and /metrics:\n%s", ready, alive, report)
		}
	}
	time.Sleep(lease + time.Second/2) // the outage is to outlast the lease
	pgtest.Check(t, postgres.Start())

	leader.AwaitReady()
	follower.AwaitReady()
	expectEveryInterval(follower.Client)
	follower.AwaitTask(run, "early", "SUCCESS")
	late.Set(t, "")
	var message struct{ Events struct{ State string } }
	if err := stream.Next(&message); err != nil || message.Events.State != "SUCCESS" {
		t.Errorf("a subscription from before the crash got %+v, %v", message, err)
	}
	for _, task := range follower.Tasks(run) {
		if task.TryNumber != 1 {
			t.Errorf("the outage doubled %+v", task)
		}
	}
}

func TestReplicaThatLosesItsPlaceInTheFeedStops(t *testing.T) {
	t.Parallel()
	for cause, statement := range map[string]string{
		"after a restore or a failover": "DELETE FROM events WHERE id = (SELECT max(id) FROM events)",
		"no longer kept":                "DELETE FROM events WHERE id < (SELECT max(id) FROM events); UPDATE events SET id = 1000",
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			url := pgtest.URL(t)
			replica := servertest.Serve(t, url)
			replica.Apply(`{name: d, tasks: [{name: t, bash: "true"}]}`)
			replica.Trigger("d")
			replica.Succeeded("d", 1)
			_, err := connect(t, url).Exec(statement)
			pgtest.Check(t, err)
			if code := replica.AwaitExit(); code == 0 || !strings.Contains(replica.Log(), cause) {
				t.Fatalf("it exits with %d", code)
			}
			replica.Start()
			replica.AwaitReady()
			replica.Trigger("d")
			replica.Succeeded("d", 2)
		})
	}
}
