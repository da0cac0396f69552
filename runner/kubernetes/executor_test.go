package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/testkit/kubetest"
	"github.com/freshet-dev/freshet/internal/testkit/runnertest"
	"github.com/freshet-dev/freshet/runner"
	"github.com/freshet-dev/freshet/runner/action"
)

const (
	podVariable = "KUBERNETES_TEST_POD"
	serverURL   = "http://127.0.0.1:1"
	password    = "pass-$(PATH)-word"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newServer() *runnertest.Server {
	server := runnertest.New()
	server.Connections = map[string]*api.Connection{"db": {Password: password}}
	return server
}

// TestMain plays freshet when the node runs this binary in a Pod.
func TestMain(m *testing.M) {
	if os.Getenv(podVariable) == "" {
		os.Exit(m.Run())
	}
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	os.Exit(RunPod(ctx, os.Args[2:], func(url, token string) action.Reader {
		if url != serverURL || token != runnertest.Work(nil).Token {
			panic("the Pod got the wrong server or token")
		}
		return newServer()
	}))
}

// rig is one runner and its server.
type rig struct {
	*runnertest.Server
	t       *testing.T
	cluster *kubetest.Cluster
	stop    func()
}

func newRig(t *testing.T, c *kubetest.Cluster) *rig {
	r := &rig{Server: newServer(), t: t, cluster: c}
	r.boot()
	return r
}

func (r *rig) boot() {
	defaults := `{"labels": {"team": "data"}, ` + strings.TrimPrefix(r.cluster.Defaults, "{")
	executor := must(New(Config{Kubeconfig: r.cluster.Kubeconfig, Image: "freshet", Defaults: []byte(defaults)}))
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		config := runner.Config{Name: r.t.Name(), Executor: executor, ServerURL: serverURL, Environ: []string{"FRESHET_VAR_API_KEY=from-the-runner"}}
		if err := runner.New(r.Server, config).Run(ctx); err != nil {
			r.t.Error(err)
		}
	}()
	r.stop = sync.OnceFunc(func() { cancel(); <-ended })
	r.t.Cleanup(r.stop)
}

func (r *rig) want(ref api.TryRef, outcome api.Outcome, inError string) runnertest.Try {
	r.t.Helper()
	try := r.Ended(r.t, ref)
	if try.Result.Outcome != outcome || !strings.Contains(try.Result.Error, inError) {
		r.t.Fatalf("got %s (%q), want %s (%q); log:\n%.2000s", try.Result.Outcome, try.Result.Error, outcome, inError, try.Log())
	}
	return try
}

var jobLine = regexp.MustCompile(`^Running as Job \S+/(\S+)\n`)

// running waits for the line "up" in a try's log, and returns its Job's name.
func (r *rig) running(ref api.TryRef) string {
	r.t.Helper()
	try := r.Watch(r.t, ref, "it runs", func(try runnertest.Try) bool {
		return try.Result != nil || try.Started && strings.Contains(try.Log(), "up\n")
	})
	if try.Result != nil {
		r.t.Fatalf("it ended early: %s\n%s", try.Result.Error, try.Log())
	}
	return jobLine.FindStringSubmatch(try.Log())[1]
}

func (r *rig) podOf(job string) string {
	var all list
	r.cluster.Must(r.t, "GET", kubetest.InTasks+"/pods?labelSelector="+jobLabel+"%3D"+job, nil, &all)
	return all.Items[0].Metadata.Name
}

func (r *rig) wantNothingLeft() {
	r.t.Helper()
	kubetest.Eventually(r.t, "no Job, Pod or Secret is left", func() bool { return r.cluster.Count(r.t, runnerLabel+"="+runnerValue(r.t.Name())) == 0 })
}

func output(try runnertest.Try) string { return jobLine.ReplaceAllString(try.Log(), "") }

func bash(script, config string) *api.Work {
	work := runnertest.Work(runnertest.Bash(script))
	if config != "" {
		work.Task.ExecutorConfig = []byte(config)
	}
	return work
}

func container(image string, command ...string) *api.Work {
	return runnertest.Work(&dag.Task{Name: "Żółć_1", Action: dag.Action{Container: &dag.Container{Image: image, Command: command}}})
}

func with(config string, work *api.Work) *api.Work {
	work.Task.ExecutorConfig = []byte(config)
	return work
}

func gate(t *testing.T) (wait string, open func()) {
	file := t.TempDir() + "/gate"
	return "for i in {1..2400}; do [ -e " + file + " ] && break; sleep 0.05; done", func() { must(os.Create(file)).Close() }
}

func TestOnARealControlPlane(t *testing.T) {
	c := kubetest.Start(t, kubetest.Config{Freshet: must(os.Executable()), Env: []string{podVariable + "=1"}, SplitStreams: true})
	// The cases mostly wait, so they all run at once, whatever the number of cores.
	var cases sync.WaitGroup
	for name, test := range map[string]func(*testing.T, *rig){
		"a bash task":          testBashTask,
		"a container task":     testContainerTask,
		"a container's result": testContainerResult,
		"entry points":         testEntryPoints,
		"pod security":         testPodSecurity,
		"outcomes":             testOutcomes,
		"limits":               testLimits,
		"a stop":               testStop,
		"an eviction":          testEviction,
		"adoption":             testAdoption,
	} {
		cases.Go(func() {
			t.Run(name, func(t *testing.T) {
				r := newRig(t, c)
				test(t, r)
				r.wantNothingLeft()
			})
		})
	}
	cases.Wait()
}

func (r *rig) wantNoSecretsInKubernetes(job string) string {
	var spec json.RawMessage
	r.cluster.Must(r.t, "GET", kubetest.JobsInTasks+"/"+job, nil, &spec)
	for _, secret := range []string{"pass-", "token-of-this-try", "from-the-runner"} {
		if strings.Contains(string(spec), secret) {
			r.t.Errorf("the Job holds %s: %s", secret, spec)
		}
	}
	return string(spec)
}

func testBashTask(t *testing.T, r *rig) {
	wait, open := gate(t)
	work := bash(`echo {{ ds }} {{ var.value.api_key }} {{ params.big | length }}; echo up; `+wait+`
		for i in {1..30}; do echo $i; sleep 0.03; done; echo n=1 >>$FRESHET_XCOM; printf '\xff\0%s' {{ conn.db.password }}`,
		`{"image": "python:3", "resources": {"limits": {"memory": "1Gi", "cpu": 2}}, "nodeSelector": {"disk": "ssd", "cores": 64},
		  "tolerations": [{"key": "spot", "value": true, "effect": "NoExecute", "tolerationSeconds": 5}], "labels": {"tier": 20240101, "v": 1.10},
		  "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [
		    {"weight": 1, "preference": {"matchExpressions": [{"key": "gen", "operator": "Gt", "values": [4]}]}}]}},
		  "image_pull_policy": "Never"}`)
	work.Params = must(json.Marshal(fields{"big": strings.Repeat("é", 150_000)}))
	ref := r.Add(work)
	job := r.running(ref)
	spec := r.wantNoSecretsInKubernetes(job)
	for _, want := range []string{`"image":"python:3"`, `"memory":"1Gi"`, `"disk":"ssd"`, `"cores":"64"`, `"value":"true"`, `"values":["4"]`,
		`"team":"data"`, `"tier":"20240101"`, `"v":"1.10"`, `"automountServiceAccountToken":false`, `"cluster-autoscaler.kubernetes.io/safe-to-evict":"false"`} {
		if !strings.Contains(spec, want) {
			t.Errorf("the Job lacks %s", want)
		}
	}
	if strings.Count(spec, `"imagePullPolicy":"Never"`) != 2 {
		t.Errorf("not both containers have the pull policy: %s", spec)
	}
	pod := r.podOf(job)
	open()
	try := r.want(ref, api.Succeeded, "")
	want := "2023-07-01 *** 150000\nup\n"
	for i := range 30 {
		want += fmt.Sprintln(i + 1)
	}
	want += "\xff\x00***"
	if output(try) != want {
		t.Errorf("log is %q, want %q", output(try), want)
	}
	if result := try.Result.XComs[0]; !result.Secret || !strings.Contains(string(result.Value), password) || try.XCom("n") != `"1"` {
		t.Errorf("XComs are %+v", try.Result.XComs)
	}
	if !strings.Contains(string(try.Rendered), "2023-07-01") {
		t.Errorf("rendered fields are %s", try.Rendered)
	}
	if log := r.cluster.Log(pod); strings.Contains(log, "pass-") {
		t.Errorf("the Pod's log holds a secret: %s", log)
	}
}

func testContainerTask(t *testing.T, r *rig) {
	wait, open := gate(t)
	work := container("splitting", "bash", "-c", `echo up; `+wait+`; [ "$1" = "$P" ] && echo $P; echo '{"n": 2}' >$FRESHET_XCOM; echo "$0"`,
		"{{ params.v }}", "{{ conn.db.password }}")
	work.Params, work.Task.Container.Env = []byte(`{"v": "$(P) $$"}`), map[string]string{"P": "{{ conn.db.password }}"}
	ref := r.Add(work)
	r.wantNoSecretsInKubernetes(r.running(ref))
	open()
	try := r.want(ref, api.Succeeded, "")
	if output(try) != "up\n***\n$(P) $$\n" || try.XCom(api.ReturnValue) != `"$(P) $$"` || try.XCom("n") != "2" {
		t.Errorf("log %q, XComs %+v", output(try), try.Result.XComs)
	}
}

func testContainerResult(t *testing.T, r *rig) {
	const noisy = "echo 42; sleep 0.1; echo warning >&2"
	shell := func(image, script string) *api.Work { return container(image, "bash", "-c", script) }
	cases := []struct {
		work    *api.Work
		result  string
		refused bool
	}{
		{work: shell("splitting", noisy), result: `"42"`},
		{work: shell("splitting", "echo warning >&2")},
		{work: shell("alpine", noisy), refused: true},
		{work: shell("alpine", "true")},
		{work: shell("alpine", "echo return_value=7 >$FRESHET_XCOM; "+noisy), result: `"7"`},
		{work: with(`{"last_line": "any"}`, shell("alpine", noisy)), result: `"warning"`},
	}
	for _, c := range cases {
		r.Add(c.work)
	}
	branch := shell("alpine", noisy)
	branch.Task.Branch = true
	r.want(r.Add(branch), api.Errored, "write return_value to $FRESHET_XCOM")
	for _, c := range cases {
		if try := r.want(c.work.Ref(), api.Succeeded, ""); try.XCom(api.ReturnValue) != c.result || strings.Contains(try.XCom(api.NotKept), "mixes") != c.refused {
			t.Errorf("%v left %s and %s", c.work.Task.Container, try.XCom(api.ReturnValue), try.XCom(api.NotKept))
		}
	}
}

func testEntryPoints(t *testing.T, r *rig) {
	for config, want := range map[string]string{`{}`: `"[yes]"`, `{"use_entrypoint": false}`: `"[]"`} {
		if got := r.want(r.Add(bash(`echo "[$ENTERED]"`, config)), api.Succeeded, "").XCom(api.ReturnValue); got != want {
			t.Errorf("under %s the task saw %s", config, got)
		}
	}
	for config, place := range map[string]string{`{"image": "own"}`: "command", `{"image": "own", "use_entrypoint": true}`: "args"} {
		wait, open := gate(t)
		ref := r.Add(bash("echo up; "+wait, config))
		if spec := r.wantNoSecretsInKubernetes(r.running(ref)); !strings.Contains(spec, `"image":"own","`+place+`":["/.freshet/freshet","pod"]`) {
			t.Errorf("under %s the Job is %s", config, spec)
		}
		open()
		r.want(ref, api.Succeeded, "")
	}
}

// Every other case runs under the restricted level too, with the defaults from the manifests.
func testPodSecurity(t *testing.T, r *rig) {
	for _, namespace := range []string{"/api/v1/namespaces/freshet", kubetest.InTasks} {
		plain := fields{"metadata": fields{"name": "plain"}, "spec": fields{"containers": []fields{{"name": "c", "image": "c"}}}}
		if err := r.cluster.Do("POST", namespace+"/pods?dryRun=All", plain, nil); err == nil || !strings.Contains(err.Error(), "restricted:latest") {
			t.Errorf("%s answers a plain Pod with %v", namespace, err)
		}
	}
	asRoot := r.Add(bash("true", `{"security_context": {}, "start_timeout": 8}`))
	r.want(r.Add(bash("true", `{"security_context": {"runAsNonRoot": true}, "image": "own"}`)), api.Succeeded, "")
	r.want(asRoot, api.Errored, "for the restricted level, set runAsUser")
}

func testOutcomes(_ *testing.T, r *rig) {
	timed := func(work *api.Work) *api.Work {
		work.Task.ExecutionTimeout = 100 * time.Millisecond
		return work
	}
	cases := []struct {
		work    *api.Work
		outcome api.Outcome
		inError string
	}{
		{bash("exit 3", ""), api.Errored, "exit code 3"},
		{bash("exit 99", ""), api.Declined, ""},
		{container("alpine", "bash", "-c", "exit 100"), api.Fatal, "exit code 100"},
		{runnertest.Work(&dag.Task{Action: dag.Action{Sensor: &dag.Sensor{Bash: new("false"), PokeInterval: time.Hour}}}), api.Rescheduled, ""},
		{timed(bash("sleep 100", "")), api.Errored, "execution_timeout"},
		{timed(container("alpine", "sleep", "100")), api.Errored, "execution_timeout"},
		{container("flaky", "true"), api.Succeeded, ""},
		{container("missing"), api.Errored, `missing:latest: not found; check its name`},
		{with(`{"start_timeout": 8}`, container("unreachable")), api.Errored, `8s: the image could not be pulled (ImagePullBackOff): Back-off pulling image "unreachable": failed to pull`},
		{container("rooted"), api.Errored, "image will run as root; set runAsUser"},
		{container("greedy", "true"), api.Errored, "out of memory (OOMKilled)"},
		{container("cramped", "true"), api.Errored, "evicted: The node was low on resource"},
		{bash("kill -9 $PPID", ""), api.Errored, "without a result"},
		{bash("true", `{"node_selector": {"gpu": "yes"}, "start_timeout": 8}`), api.Errored, "0/1 nodes are available"},
		{bash("true", `{"volumes": [{"name": "v", "hostPath": {"path": "/mnt"}}], "start_timeout": "8s"}`), api.Errored, "violates PodSecurity"},
		{bash("true", `{"resources": {"limit": {}}}`), api.Errored, "unknown field"},
		{bash("true", `{"imgae": "x"}`), api.Fatal, "executor_config.imgae is not a setting"},
	}
	for _, c := range cases {
		r.Add(c.work)
	}
	for _, c := range cases {
		if try := r.want(c.work.Ref(), c.outcome, c.inError); try.Started && strings.Contains(c.inError, "image") {
			r.t.Error("a Pod that never ran was reported as started")
		}
	}
}

func testLimits(t *testing.T, r *rig) {
	sized := func(size int) api.TryRef {
		work := bash("echo {{ params.big | length }}", "")
		work.Params = must(json.Marshal(fields{"big": strings.Repeat("x", size)}))
		return r.Add(work)
	}
	xcom := func(size int) api.TryRef {
		return r.Add(container("alpine", "bash", "-c", fmt.Sprintf(`printf k=%%0%dd 0 >$FRESHET_XCOM`, size-len("k="))))
	}
	const nearly = maxSecretBytes - 2<<10
	fits, spills, whole, cut := sized(nearly), sized(maxSecretBytes), xcom(maxTerminationMessage-1), xcom(2*maxTerminationMessage)
	if got := r.want(fits, api.Succeeded, "").XCom(api.ReturnValue); got != fmt.Sprintf(`"%d"`, nearly) {
		t.Errorf("the Pod counted %s", got)
	}
	r.want(spills, api.Fatal, "holds 1 MiB")
	if got := r.want(whole, api.Succeeded, "").XCom("k"); len(got) != maxTerminationMessage-1 { // with quotes for k=
		t.Errorf("the XCom has %d bytes", len(got))
	}
	r.want(cut, api.Errored, "less than 4 KiB")
}

func testStop(t *testing.T, r *rig) {
	mark := t.TempDir() + "/mark"
	ref := r.Add(bash("trap 'touch "+mark+"' TERM; echo up; sleep 100 & wait", ""))
	r.running(ref)
	r.Order(t, &api.Order{Stop: []api.TryRef{ref}})
	r.want(ref, api.Stopped, "")
	if _, err := os.Stat(mark); err != nil {
		t.Errorf("the try was reported before its Pod had stopped: %v", err)
	}
}

func testEviction(t *testing.T, r *rig) {
	for _, work := range []*api.Work{bash("echo up; sleep 100", ""), container("alpine", "bash", "-c", "trap 'exit 0' TERM; echo up; sleep 100 & wait")} {
		ref := r.Add(work)
		pod := r.podOf(r.running(ref))
		r.cluster.Must(t, "POST", kubetest.InTasks+"/pods/"+pod+"/eviction", fields{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": fields{"name": pod}}, nil)
		r.want(ref, api.Errored, "evicted (EvictionByEvictionAPI)")
	}
}

func testAdoption(t *testing.T, r *rig) {
	wait, open := gate(t)
	waitLonger, openLater := gate(t)
	starts := t.TempDir() + "/starts"
	script := "printf x >>" + starts + "; echo up; %s; echo '{{ conn.db.password }}'; echo done"
	endsMeanwhile := r.Add(bash(fmt.Sprintf(script, wait), ""))
	goesOn := r.Add(container("splitting", "bash", "-c", fmt.Sprintf(script, waitLonger)))
	unwanted, vanishes := r.Add(bash("echo up; sleep 100", "")), r.Add(bash("echo up; sleep 100", ""))
	first := r.running(endsMeanwhile)
	r.running(goesOn)
	r.running(unwanted)
	doomed := r.podOf(r.running(vanishes))

	r.stop()
	if last := r.Beats[len(r.Beats)-1]; last.Gone || len(last.Tries) != 4 || last.Executor != "kubernetes" {
		t.Errorf("the last heartbeat is %+v", last)
	}
	open()
	r.cluster.Must(t, "DELETE", kubetest.InTasks+"/pods/"+doomed, nil, nil)
	kubetest.Eventually(t, "one Job is complete and one Pod is gone", func() bool {
		var job object
		r.cluster.Must(t, "GET", kubetest.JobsInTasks+"/"+first, nil, &job)
		return job.condition("Complete", "True") != nil && r.cluster.Do("GET", kubetest.InTasks+"/pods/"+doomed, nil, nil) != nil
	})
	r.Beats, r.Lease.Stop = nil, []api.TryRef{unwanted}
	r.boot()
	r.want(unwanted, api.Stopped, "")
	r.want(vanishes, api.Errored, "was deleted")
	openLater()
	for _, ref := range []api.TryRef{endsMeanwhile, goesOn} {
		if try := r.want(ref, api.Succeeded, ""); output(try) != "up\n***\ndone\n" || try.XCom(api.ReturnValue) != `"done"` {
			t.Errorf("log %q, XComs %+v", try.Log(), try.Result.XComs)
		}
	}
	r.Change(func() {
		if text, _ := os.ReadFile(starts); string(text) != "xx" || len(r.Beats[0].Tries) != 4 {
			t.Errorf("starts %q; the first heartbeat is %+v", text, r.Beats[0])
		}
	})
}
