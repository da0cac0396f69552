package cutover_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/awstest"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestServerAndRunnerFollowABucket(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	storage := awstest.Start(t)
	storage.Put("lake/dags/greet.yaml", `{name: greet, tasks: [{name: t, bash: '"$DAG_DIR/bin/say it.sh"'}]}`)
	storage.Put("lake/dags/bin/say it.sh", "#!/bin/sh\necho one\n")
	storage.Put("lake/dags/old.yaml", `{name: old, tasks: [{name: t}]}`)
	storage.Put("lake/dags-other/stray.yaml", `{name: stray, tasks: [{name: t}]}`)
	var away atomic.Bool
	var refusals atomic.Int32
	target, err := url.Parse(storage.Endpoint)
	pgtest.Check(t, err)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if away.Load() {
			refusals.Add(1)
			http.Error(w, "", http.StatusForbidden)
			return
		}
		request.Header.Set("Accept-Encoding", "identity, changed") // as the proxy before Google's storage does
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, request)
	}))
	t.Cleanup(proxy.Close)

	mirror := filepath.Join(t.TempDir(), "dags")
	flags := []string{"--dags", "s3://lake/dags/", "--dags-mirror", mirror}
	env := []string{"AWS_ENDPOINT_URL=" + proxy.URL, "AWS_ACCESS_KEY_ID=" + awstest.AccessKey, "AWS_SECRET_ACCESS_KEY=" + awstest.SecretKey}
	s := servertest.NewServer(t, "", append(flags, "--dags-poll", "1s", "--slots", "0")...)
	s.Env = env
	s.Start()
	s.AwaitReady()
	active := func() string {
		return s.Ask(`{ dags(where: {active: true}, orderBy: {field: NAME}) { edges { node { name } } } }`)
	}
	const both = `{'dags':{'edges':[{'node':{'name':'greet'}},{'node':{'name':'old'}}]}}`
	s.Until("the bucket's DAGs", func() bool { return active() == both })

	// A server that comes back with an empty disk, while the bucket is away, deactivates nothing.
	s.Kill()
	pgtest.Check(t, os.RemoveAll(mirror))
	away.Store(true)
	s.Start()
	s.AwaitReady()
	seen := refusals.Load()
	s.Until("two more listings", func() bool { return refusals.Load() >= seen+2 })
	servertest.ExpectText(t, "the active DAGs", active(), both)
	if !strings.Contains(s.Log(), "cannot read the DAG folder's bucket") {
		t.Errorf("the log does not tell of the bucket:\n%s", s.Log())
	}
	away.Store(false)
	storage.Delete("lake/dags/old.yaml")
	s.Until("old to go", func() bool { return active() == `{'dags':{'edges':[{'node':{'name':'greet'}}]}}` })

	// A runner fetches the files for itself, and does so before a task that is new to it.
	s.Signal(syscall.SIGTERM)
	s.AwaitExit()
	s.Args = append(s.Args, "--dags-poll", "1h")
	s.Start()
	s.AwaitReady()
	storage.Put("lake/dags/bin/say it.sh", "#!/bin/sh\necho two\n")
	runner := servertest.NewProcess(t, append([]string{"runner", "--server", s.Base, "--token", s.Token, "--dags-poll", "1h"}, flags...)...)
	runner.Env = env
	runner.Start()
	s.Until("the runner's copy", func() bool {
		text, _ := os.ReadFile(filepath.Join(mirror, "bin/say it.sh"))
		return strings.Contains(string(text), "two")
	})
	storage.Put("lake/dags/bin/say it.sh", "#!/bin/sh\necho six\n")
	if log, _ := s.Output(s.AwaitTask(s.Trigger("greet"), "t", "SUCCESS")); !strings.Contains(log, "six") {
		t.Errorf("the task ran an old script: %s", log)
	}
}
