package runner_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/testkit/runnertest"
	"github.com/freshet-dev/freshet/runner"
)

// realPython is the interpreter itself, and not a version manager's script. FRESHET_TEST_PYTHON tries another.
var realPython = sync.OnceValues(func() (string, error) {
	path, err := exec.Command(cmp.Or(os.Getenv("FRESHET_TEST_PYTHON"), "python3"), "-c", "import sys; print(sys.executable)").Output()
	return strings.TrimSpace(string(path)), err
})

// pythonProject is a DAG folder, and the settings of the python tasks in it.
type pythonProject struct {
	t           testing.TB
	dir         string
	interpreter string
	preload     []string
	env         map[string]string
}

func newPythonProject(t testing.TB) *pythonProject {
	interpreter, err := realPython()
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("no python3:", err)
	}
	return &pythonProject{t: t, dir: t.TempDir(), interpreter: interpreter}
}

func (p *pythonProject) write(name, text string) {
	p.t.Helper()
	path := filepath.Join(p.dir, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)); err != nil {
		p.t.Fatal(err)
	}
}

func (p *pythonProject) work(callable string) *api.Work {
	call := &dag.Python{Callable: callable, Interpreter: p.interpreter, Preload: p.preload}
	work := runnertest.Work(&dag.Task{Name: "t", Env: p.env, Action: dag.Action{Python: call}})
	work.DagDir = p.dir
	return work
}

// run runs the function f of a file with this source, and returns its log.
func (p *pythonProject) run(t *testing.T, server *runnertest.Server, source string) string {
	t.Helper()
	p.write("job.py", source)
	try := server.Ended(t, server.Add(p.work("job.py:f")))
	wantOutcome(t, try, api.Succeeded, "")
	return strings.TrimSpace(try.Log())
}

func (p *pythonProject) wantPrinted(t *testing.T, server *runnertest.Server, source, want string) {
	t.Helper()
	if got := p.run(t, server, source); got != want {
		t.Errorf("the task printed %q, want %q", got, want)
	}
}

func TestNoStatePassesBetweenPythonTries(t *testing.T) {
	t.Parallel()
	server, project := serve(t), newPythonProject(t)
	project.write("helper.py", "count = 0")
	const look = `
import json, logging, os, random, signal, sys, time, uuid, helper
def f():
    print(hash("same in all forks of one parent"), helper.count, hasattr(json, "left"), os.environ.get("LEFT"), os.listdir(),
        len(os.listdir("/dev/fd")), signal.getsignal(signal.SIGUSR1), signal.getsignal(signal.SIGCHLD), os.umask(0o077),
        logging.root.handlers, len(sys.path), os.getcwd() == os.path.realpath(os.environ["PWD"]), repr(sys.stdin.read()))
    print(random.random(), uuid.uuid4())
    helper.count, json.left, os.environ["LEFT"], sys.kept = 1, 1, "1", open("left", "w")
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    logging.basicConfig()
    random.seed(1)
    os.chdir("/")`
	firstState, firstRandom, _ := strings.Cut(project.run(t, server, look), "\n")
	project.env = map[string]string{"LEFT": "another task's secret"}
	project.wantPrinted(t, server, "import os\ndef f(): print(os.environ['LEFT'])", project.env["LEFT"])
	project.env = nil
	state, random, _ := strings.Cut(project.run(t, server, look), "\n")
	if state != firstState || !strings.Contains(state, " 0 False None [] ") || !strings.HasSuffix(state, "True ''") {
		t.Errorf("the first try found\n%s\nand a later one\n%s", firstState, state)
	}
	if strings.Fields(random)[0] == strings.Fields(firstRandom)[0] || strings.Fields(random)[1] == strings.Fields(firstRandom)[1] {
		t.Errorf("both tries drew %s", random)
	}
}

func TestAPythonTaskGetsItsEnvFromTheStart(t *testing.T) {
	t.Parallel()
	server, project := serve(t), newPythonProject(t)
	const source = "import sys, time, found\ndef f(): print(time.strftime('%Z'), sys.flags.hash_randomization, found.x)"
	project.write("a/found.py", "x = 'a'")
	project.write("b/found.py", "x = 'b'")
	project.env = map[string]string{"TZ": "AAA3", "PYTHONHASHSEED": "0", "PYTHONPATH": project.dir + "/a"}
	project.wantPrinted(t, server, source, "AAA 0 a")
	project.env = map[string]string{"TZ": "BBB4", "PYTHONHASHSEED": "1", "PYTHONPATH": project.dir + "/b"}
	project.wantPrinted(t, server, source, "BBB 1 b")

	project.env = map[string]string{"PYTHONPATH": "lib"}
	project.wantPrinted(t, server, "import os, sys\ndef f(): print(os.path.abspath('lib') in sys.path)", "True")
}

func TestPreloadFollowsAVirtualEnvironment(t *testing.T) {
	t.Parallel()
	server, project := serve(t), newPythonProject(t)
	if out, err := exec.Command(project.interpreter, "-m", "venv", "--without-pip", project.dir+"/venv").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	folders, _ := filepath.Glob(project.dir + "/venv/lib/*/site-packages")
	site := strings.TrimPrefix(folders[0], project.dir)
	project.interpreter, project.preload = "venv/bin/python", []string{"heavy"}
	const heavy = "import os\nloaded_by, setting, version = os.getpid(), os.environ.get('SETTING'), "
	const source = "import os, heavy\ndef f(): print(heavy.loaded_by != os.getpid(), heavy.setting, heavy.version)"

	project.write(site+"/heavy/__init__.py", heavy+"1")
	project.wantPrinted(t, server, source, "True None 1")
	const loader = "import heavy\ndef f(): print(heavy.loaded_by)"
	project.wantPrinted(t, server, loader, project.run(t, server, loader))

	project.write(site+"/heavy/__init__.py", heavy+"2")
	project.wantPrinted(t, server, source, "True None 2")

	project.write("editable/added.py", "x = 3")
	project.write(site+"/added.pth", project.dir+"/editable")
	project.wantPrinted(t, server, "import added\ndef f(): print(added.x)", "3")

	project.env = map[string]string{"SETTING": "on"}
	project.wantPrinted(t, server, source, "True on 2")
}

func TestAModuleThatCannotBePreloadedIsLeftToTheTry(t *testing.T) {
	t.Parallel()
	server, project := serve(t), newPythonProject(t)
	project.env = map[string]string{"PYTHONPATH": project.dir + "/lib"}
	project.write("lib/opens.py", "file = open(__file__)")
	project.write("lib/starts.py", "import threading, time\nthreading.Thread(target=time.sleep, args=[100], daemon=True).start()")
	for module, reason := range map[string]string{"absent": "No module named 'absent'", "opens": "left a file", "starts": "started a thread"} {
		project.preload = []string{module}
		if log := project.run(t, server, "def f(): print('ran')"); !strings.Contains(log, reason) || !strings.HasSuffix(log, "ran") {
			t.Errorf("with %s the log is %q", module, log)
		}
	}
}

func TestAPythonTaskEndsAsAnInterpreterDoes(t *testing.T) {
	t.Parallel()
	server, project := serve(t), newPythonProject(t)
	for _, source := range []string{
		"import atexit\ndef f(): atexit.register(print, 'done')",
		"import threading\ndef f(): threading.Timer(0.05, print, ['done']).start()",
		"class Last:\n def __del__(self): print('done')\nlast = Last()\ndef f(): pass",
		"import os, sys\ndef f():\n sys.kept = os.fdopen(os.dup(1), 'w')\n sys.kept.write('done')",
		"import subprocess\ndef f(): subprocess.Popen(['echo', 'done'])",
	} {
		project.wantPrinted(t, server, source, "done")
	}
}

func TestAPythonTasksTreeEndsWithIt(t *testing.T) {
	t.Parallel()
	needLinux(t)
	server, project := serve(t), newPythonProject(t)
	const start = `
import subprocess, time
def f():
    subprocess.run(["env", "-i", "setsid", "-w", "sh", "-c", "trap '' TERM; sleep 100 & echo pid $!"])
`
	wantGone(t, project.run(t, server, start), 1)

	project.write("job.py", start+`
    subprocess.Popen(["setsid", "sh", "-c", "trap 'echo tidied; exit' TERM; echo pid $$; echo ready; sleep 100 & wait"])
    time.sleep(100)`)
	ref := server.Add(project.work("job.py:f"))
	server.Watch(t, ref, "the tree stands", logHas("ready"))
	server.Order(t, &api.Order{Stop: []api.TryRef{ref}})
	try := server.Ended(t, ref)
	wantOutcome(t, try, api.Stopped, "")
	wantGone(t, try.Log(), 2)
	if !strings.Contains(try.Log(), "tidied") {
		t.Errorf("the task's child got no TERM first:\n%s", try.Log())
	}

	project.write("job.py", "import time\ndef f(): time.sleep(100)")
	work := project.work("job.py:f")
	work.Task.ExecutionTimeout = 200 * time.Millisecond
	wantOutcome(t, server.Ended(t, server.Add(work)), api.Errored, "execution_timeout of 200ms")
}

// BenchmarkPython has a python task take turns with a new interpreter that runs the same file.
func BenchmarkPython(b *testing.B) {
	for _, modules := range []string{"json", "asyncio, decimal, json, logging", "csv, datetime, pathlib, subprocess"} {
		b.Run(strings.ReplaceAll(modules, ", ", "+"), func(b *testing.B) {
			server, project := runnertest.New(), newPythonProject(b)
			project.write("job.py", fmt.Sprintf("import %s\ndef f(): return 1", modules))
			start(b, server, runner.Config{Environ: benchEnviron})
			task := func() {
				if result := server.Ended(b, server.Add(project.work("job.py:f"))).Result; result.Outcome != api.Succeeded {
					b.Fatal(result.Error)
				}
			}
			first := timed(task)
			var warm, cold time.Duration
			for b.Loop() {
				warm += timed(task)
				cold += timed(func() {
					cmd := exec.Command(project.interpreter, project.dir+"/job.py")
					cmd.Env = benchEnviron
					if err := cmd.Run(); err != nil {
						b.Fatal(err)
					}
				})
			}
			b.ReportMetric(first.Seconds()*1000, "first-ms")
			b.ReportMetric(warm.Seconds()*1000/float64(b.N), "ms/task")
			b.ReportMetric(cold.Seconds()*1000/float64(b.N), "ms/interpreter")
			b.ReportMetric(float64(warm)/float64(cold), "ratio")
		})
	}
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}
