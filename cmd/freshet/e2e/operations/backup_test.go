package operations_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/event"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func mustCommand(t *testing.T, args ...string) string {
	t.Helper()
	out, err := servertest.Command(t, args...)
	if err != nil {
		t.Fatalf("freshet %v: %v\n%s", args, err, out)
	}
	return out
}

func refusedCommand(t *testing.T, word string, args ...string) {
	t.Helper()
	if out, err := servertest.Command(t, args...); err == nil || !strings.Contains(out, word) {
		t.Errorf("freshet %v gives %v, and %q does not mention %q", args, err, out, word)
	}
}

func TestBackupOfARunningServerRestoresEverything(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		kept, backup := populate(s), filepath.Join(t.TempDir(), "backup")
		if out := mustCommand(t, "backup", backup, "--data", s.Config.Data, "--database", s.Config.Database); !strings.Contains(out, "encryption key") {
			t.Errorf("it does not say what else to keep:\n%s", out)
		}
		if strings.Contains(string(servertest.ReadFile(t, filepath.Join(backup, store.File))), "hunter2") {
			t.Error("the backup holds a secret in the clear")
		}
		refusedCommand(t, "in the way", "backup", backup, "--data", s.Config.Data, "--database", s.Config.Database)
		kept.expectIn(servertest.Start(t, "", sharedSecrets, dataIn(backup)))
	}, sharedSecrets)
}

func TestBackupIsOneMomentOfABusyServer(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, tasks: [{name: a}, {name: b, upstream: [a], outlets: ["s3://made"]}]}`)
		var acknowledged atomic.Int64
		var stop atomic.Bool
		var busy sync.WaitGroup
		busy.Go(func() {
			for acknowledged.Load() < 2000 && !stop.Load() && s.Try(`mutation { triggerDag(dag: "d") { id } }`, nil, nil) == nil {
				acknowledged.Add(1)
			}
		})
		s.Until("some runs", func() bool { return acknowledged.Load() >= 20 })
		before, backup := int(acknowledged.Load()), filepath.Join(t.TempDir(), "backup")
		err := store.Backup(t.Context(), s.Config.Data, s.Config.Database, backup, func(store.Copied) {})
		stop.Store(true)
		busy.Wait()
		pgtest.Check(t, err)

		copied, err := store.Open(t.Context(), backup, "")
		pgtest.Check(t, err)
		defer copied.Close()
		db, ctx := copied.Read, t.Context()
		runs, succeeded := db.DagRun.Query().CountX(ctx), db.DagRun.Query().Where(dagrun.StateEQ(api.RunSuccess)).CountX(ctx)
		told := func(kind api.EventKind, states ...string) int {
			return db.Event.Query().Where(event.KindEQ(kind), event.StateIn(states...)).CountX(ctx)
		}
		if runs < before || runs != told(api.RunEvent, "QUEUED") || succeeded != told(api.RunEvent, "SUCCESS") || runs != db.AuditEntry.Query().CountX(ctx)-1 ||
			2*runs != db.TaskInstance.Query().CountX(ctx) || db.DataUpdate.Query().CountX(ctx) != told(api.DatasetEvent, "") {
			t.Errorf("the backup's %d runs, %d of them acknowledged before it, disagree with its other tables", runs, before)
		}
	}, sharedSecrets)
}

func TestMoveToPostgreSQLKeepsEverything(t *testing.T) {
	t.Parallel()
	url, s := pgtest.URL(t), servertest.Start(t, "") // with a generated key, which stays in the data folder
	kept, move := populate(s), []string{"move", "--data", s.Config.Data, "--database", url}
	refusedCommand(t, "stop it first", move...)
	refusedCommand(t, "--database", move[:3]...)
	s.Stop()

	var result struct {
		Advice []string
		Tables []store.Copied
	}
	pgtest.Check(t, json.Unmarshal([]byte(mustCommand(t, append(move, "--json")...)), &result))
	if len(result.Tables) != len(kept.Rows) || !strings.Contains(strings.Join(result.Advice, " "), filepath.Join(s.Config.Data, server.KeyFile)) {
		t.Errorf("it reports %+v", result)
	}
	refusedCommand(t, "was moved", move...)
	if _, err := os.Stat(filepath.Join(s.Config.Data, store.File)); err != nil {
		t.Error(err)
	}
	s.Config.Database = url
	s.Restart()
	kept.expectIn(s)
}
