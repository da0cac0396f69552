package operations_test

import (
	"bytes"
	"path/filepath"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// TestStoredRunUnderWayGoesOn opens databases that were copied while the server of commit 1931d2e was in the middle of a run.
// Three tries were running, a sensor was waiting for the variable "ready", and an external task was waiting for its report.
func TestStoredRunUnderWayGoesOn(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		url, data := unpackStored(t, filepath.Join("testdata", "under_way", filepath.Base(t.Name())+".gz"), url != "")
		s := servertest.Start(t, url, sharedSecrets, dataIn(data), func(c *server.Config) { c.RunnerLease = 2 * time.Second })
		run := s.Runs("busy")[0]
		s.Do(`mutation($task: ID!) { reportTask(task: $task, state: SUCCESS) setVariable(name: "ready", value: "yes") { name } }`,
			servertest.Vars{"task": s.AwaitTask(run, "outside", "DEFERRED").ID}, nil)

		_, xcom := s.Output(s.AwaitTask(run, "last", "SUCCESS"))
		servertest.ExpectText(t, "an old XCom and an old secret, read backwards", xcom, `"elbairav-2retnuh tpek"`)
		s.ExpectOutline(run, "done SUCCESS 1, last SUCCESS 1, mapped[0] SUCCESS 1, mapped[1] SUCCESS 2, no_retries FAILED 1, "+
			"outside SUCCESS 1, running SUCCESS 2, sensing SUCCESS 1")
		s.Succeeded("consumer", 1)
		s.ExpectUpdates("s3://lake/busy", 1)
	})
}

func TestRestoringAnOlderBackupLeavesItAsItWas(t *testing.T) {
	t.Parallel()
	_, backup := unpackStored(t, filepath.Join("testdata", "under_way", "sqlite.gz"), false)
	url, before := pgtest.URL(t), servertest.ReadFile(t, filepath.Join(backup, store.File))
	pgtest.Check(t, store.Move(t.Context(), backup, url, func(store.Copied) {}))
	if !bytes.Equal(before, servertest.ReadFile(t, filepath.Join(backup, store.File))) {
		t.Error("the backup was changed, so the version that made it may no longer open it")
	}
	s := servertest.Start(t, url, sharedSecrets)
	s.AwaitTask(s.Runs("busy")[0], "done", "SUCCESS")
}
