package runs_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// The database refuses one run of several that are made together, at once or only when they are committed.
func TestAScheduleDoesNotPassAnIntervalWhoseRunCouldNotBeStored(t *testing.T) {
	t.Parallel()
	for name, refusal := range map[string]string{"insert": "SELECT RAISE(ABORT, 'not now')", "commit": "INSERT INTO orphans VALUES (-1)"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			failed := make(chan struct{})
			tell := sync.OnceFunc(func() { close(failed) })
			s := servertest.Start(t, "", func(c *server.Config) {
				c.Logger = c.Logger.Hook(zerolog.HookFunc(func(_ *zerolog.Event, level zerolog.Level, _ string) {
					if level == zerolog.ErrorLevel {
						tell()
					}
				}))
			})
			db, err := sql.Open("sqlite", store.SQLiteSource(filepath.Join(s.Config.Data, store.File)))
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			alter := func(statements string) {
				if _, err := db.Exec(statements); err != nil {
					t.Fatal(err)
				}
			}
			alter(`CREATE TABLE orphans (id integer REFERENCES dags (id) DEFERRABLE INITIALLY DEFERRED);
				CREATE TRIGGER refuse BEFORE INSERT ON dag_runs WHEN NEW.name LIKE '%2024-01-02%' BEGIN ` + refusal + "; END")
			var tasks strings.Builder // so many that the runs take several transactions
			for i := range map[string]int{"commit": 3000}[name] {
				fmt.Fprintf(&tasks, ", {name: t%d, upstream: [t]}", i)
			}
			s.Apply(`{name: d, schedule: "@daily", start_date: 2024-01-01, end_date: 2024-01-08, catchup: true, tasks: [{name: t, external: true}%s]}`, &tasks)
			select {
			case <-failed:
			case <-time.After(servertest.Patience):
				t.Fatal("nothing failed")
			}
			alter("DROP TRIGGER refuse")
			s.Restart()
			var runs []servertest.Run
			s.Until("the last run", func() bool { runs = s.Runs("d"); return len(runs) > 0 && runs[len(runs)-1].LogicalDate.Day() == 8 })
			if len(runs) != 8 {
				t.Errorf("8 days have %d runs", len(runs))
			}
		})
	}
}
