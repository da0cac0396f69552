package operations_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// limitFiles makes a process's writes fail past a size, as on a full disk.
func limitFiles(p *servertest.Process, bytes uint64) {
	p.T.Helper()
	var limit unix.Rlimit
	pgtest.Check(p.T, unix.Prlimit(p.PID(), unix.RLIMIT_FSIZE, nil, &limit))
	limit.Cur = min(bytes, limit.Max)
	pgtest.Check(p.T, unix.Prlimit(p.PID(), unix.RLIMIT_FSIZE, &limit, nil))
}

func TestFullDiskGivesErrorsAndRecovers(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	const lease = 4 * time.Second
	p, done := servertest.Serve(t, "", "--runner-lease", lease.String()), servertest.NewLatch(t)
	p.Apply(ticking+"\n---\n{name: d, tasks: [{name: t}]}\n---\n"+`{name: long, tasks: [{name: t, bash: %q}]}`, done.Wait())
	p.AwaitTask(p.Trigger("long"), "t", "RUNNING")

	limitFiles(p, 2<<20)
	const trigger = `mutation($conf: JSON) { triggerDag(dag: "d", conf: $conf) { id } }`
	conf := servertest.Vars{"conf": map[string]string{"text": strings.Repeat("x", 100_000)}}
	acknowledged := 0
	for ; acknowledged < 1000 && p.Try(trigger, conf, nil) == nil; acknowledged++ {
	}
	limitFiles(p, 0)
	p.Refused(trigger, conf, "UNAVAILABLE", "database")
	time.Sleep(lease + time.Second) // no heartbeat can be stored for a whole lease
	if got := len(p.Runs("d")); got != acknowledged {
		t.Errorf("on the full disk there are %d runs, and %d were acknowledged", got, acknowledged)
	}

	limitFiles(p, unix.RLIM_INFINITY)
	p.Trigger("d")
	p.Succeeded("d", acknowledged+1)
	expectEveryInterval(p.Client)
	done.Set(t, "")
	p.Succeeded("long", 1)
	p.Kill()
	if out, err := servertest.Command(t, "backup", "--data", p.Data, filepath.Join(t.TempDir(), "checked")); err != nil {
		t.Errorf("the database fails its check: %s", out)
	}
}

// peakMemory returns the most memory that a process has held, in MiB.
func peakMemory(p *servertest.Process) (mebibytes int) {
	p.T.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	pgtest.Check(p.T, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &mebibytes)
	pgtest.Check(p.T, err)
	return mebibytes >> 10
}

func TestEndlessLogCostsBoundedMemory(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	const logMiB = 1024
	p := servertest.Serve(t, "")
	p.Apply(`{name: d, tasks: [{name: t, bash: "echo first; head -c %dM < <(yes $(printf %%099d 0)); echo; echo last"}]}`, logMiB)
	run := p.Trigger("d")
	p.Subscribe(`subscription($id: ID!) { taskLog(task: $id) { text } }`, servertest.Vars{"id": p.Tasks(run)[0].ID}) // and never read
	task := p.AwaitTask(run, "t", "SUCCESS")
	peak := peakMemory(p)
	t.Logf("a log of %d MiB took %d MiB", logMiB, peak)
	if log, _ := p.Output(task); peak > logMiB/2 || !strings.Contains(log, "first\n") || !strings.Contains(log, "last\n") {
		t.Errorf("the server took %d MiB, and kept a log of %d bytes", peak, len(log))
	}
}

func TestSlowSubscribersCostBoundedMemory(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	const subscribers, runs, width = 20, 40, 1000
	p := servertest.Serve(t, "")
	p.Apply(`{name: d, tasks: [{name: %s, expand: {x: [%s]}}]}`, strings.Repeat("t", 200), strings.Repeat("0,", width))
	var stream *servertest.Stream
	for range subscribers {
		stream = p.Subscribe(`subscription { eventBatches(kinds: [TASK_STATE]) { a: taskName b: taskName c: taskName state } }`, nil)
	}
	for n := range runs {
		p.Trigger("d")
		p.Succeeded("d", n+1)
	}
	peak, unread := peakMemory(p), subscribers*runs*width*600>>20
	t.Logf("%d subscribers, %d MiB behind in all, took %d MiB", subscribers, unread, peak)
	if peak > unread*3/4 {
		t.Errorf("the server took %d MiB", peak)
	}
	for succeeded := 0; succeeded < runs*width; {
		var message struct{ EventBatches []struct{ State string } }
		if err := stream.Next(&message); err != nil {
			t.Fatalf("after %d successes: %v", succeeded, err)
		}
		for _, e := range message.EventBatches {
			if e.State == "SUCCESS" {
				succeeded++
			}
		}
	}
}
