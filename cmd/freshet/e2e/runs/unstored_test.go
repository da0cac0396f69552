package runs_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/freshet-dev/freshet/graph/client/remote"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
	"github.com/freshet-dev/freshet/runner"
)

// unanswered counts the reports that get no receipt, and refuses any request that has the XCom "refused".
type unanswered struct {
	runner.Server
	count atomic.Int64
}

func (u *unanswered) ReportTries(ctx context.Context, reports []*api.Report) ([]*api.Receipt, error) {
	for _, report := range reports {
		if report.Result != nil && slices.ContainsFunc(report.Result.XComs, func(x api.XCom) bool { return x.Key == "refused" }) {
			return nil, api.Errorf(api.BadInput, "the request is malformed")
		}
	}
	receipts, err := u.Server.ReportTries(ctx, reports)
	if err == nil {
		u.count.Add(int64(len(reports) - len(receipts)))
	}
	return receipts, err
}

func TestAReportThatIsNotStoredIsSentAgainOrFailsWithItsCause(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	s := servertest.Start(t, "", servertest.Slots(0))
	link := &unanswered{Server: remote.New(s.URL, s.AdminToken)}
	servertest.JoinRunner(t, s, link, runner.Config{})
	db, err := sql.Open("sqlite", store.SQLiteSource(filepath.Join(s.Config.Data, store.File)))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	alter := func(statement string) {
		if _, err := db.Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	for _, key := range []string{"passing", "lasting", "refused", "fine"} {
		s.Apply(`{name: %[1]s, tasks: [{name: t, bash: "echo logged; echo %[1]s=1 >> $FRESHET_XCOM"}]}`, key)
	}
	for _, key := range []string{"passing", "lasting"} {
		alter("CREATE TRIGGER " + key + " BEFORE INSERT ON xcoms WHEN NEW.key = '" + key + "' BEGIN SELECT RAISE(ABORT, 'the table is damaged'); END")
	}

	s.Trigger("passing")
	s.Until("a report to fail", func() bool { return link.count.Load() > 0 })
	s.Trigger("fine")
	s.Succeeded("fine", 1)
	alter("DROP TRIGGER passing")
	s.Succeeded("passing", 1)

	task := s.AwaitTask(s.Trigger("lasting"), "t", "FAILED")
	if log, _ := s.Output(task); !strings.Contains(task.Error, "the table is damaged") || !strings.Contains(log, "logged") {
		t.Errorf("it failed with %q, and the log %q", task.Error, log)
	}
	if task := s.AwaitTask(s.Trigger("refused"), "t", "FAILED"); !strings.Contains(task.Error, "the request is malformed") {
		t.Errorf("it failed with %q", task.Error)
	}
}
