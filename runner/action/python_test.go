package action

import (
	"archive/zip"
	"bytes"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/testkit/daemontest"
)

// python runs the function f of a file with this source.
func (r *rig) python(source string, spec dag.Python) *rigRun {
	r.t.Helper()
	daemontest.Program(r.t, "python3")
	r.write("job.py", source)
	spec.Callable = "job.py:f"
	return r.run(dag.Action{Python: &spec})
}

func TestPythonValues(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.xcoms = map[string]string{"up/return_value": `{"big":12345678901234567890}`}
	r.python("def f(*args, n, up, odd): return [*args, n, up, odd]", dag.Python{
		Args:   []byte(`[1.5, null, "{{ ds }}"]`),
		Kwargs: []byte(`{"n": "{{ params.n + 1 }}", "up": {"xcom": "up"}, "odd": "{{ params.odd }}"}`),
	}).returns(`[1.5,null,"2024-03-01",4,{"big":12345678901234567890},` + rigOdd + `]`)

	r.python(`
import dataclasses, datetime, decimal
@dataclasses.dataclass
class Row:
    day: datetime.date
    price: decimal.Decimal
async def f(): return {"row": Row(datetime.date(2024, 1, 2), decimal.Decimal("1.10")), "tags": {"a"}}`,
		dag.Python{MultipleOutputs: true}).ends(api.Succeeded).pushed("row", `{"day":"2024-01-02","price":"1.10"}`).pushed("tags", `["a"]`)

	r.python("def f(): print('said')", dag.Python{}).returns("").logged("said\n")
	r.python("def f(): return [1]", dag.Python{MultipleOutputs: true}).ends(api.Errored, "needs a mapping", "list")
	r.python("def f(): return object()", dag.Python{}).ends(api.Errored, "must be JSON")
	r.python("def f(): return float('nan')", dag.Python{}).ends(api.Errored, "not JSON compliant")
	r.python("def f(): return 'x' * 5_000_000", dag.Python{}).ends(api.Errored, "limit of an XCom")
	if entries, _ := os.ReadDir(r.dir); len(entries) != 1 {
		t.Errorf("the DAG folder holds %v, want only the source", entries)
	}
}

func TestPythonContext(t *testing.T) {
	t.Parallel()
	r := newRig(t, `FRESHET_VAR_LIMITS={"max": 5}`).connect("postgres://u:" + rigSecret + "@db/shop?a=b")
	r.xcoms = map[string]string{"a/return_value": "1", "b/return_value": "2", "a/k": `"v"`}
	r.python(`
def f(run_id, ds, logical_date, dag_run, *, params, other=9):
    return [run_id, ds, logical_date.isoformat(), dag_run.conf["n"], params, other]`,
		dag.Python{Args: []byte(`["mine"]`), Kwargs: []byte(`{"params": 0}`)},
	).returns(`["mine","2024-03-01","2024-03-01T00:00:00+01:00",3,0,9]`)

	r.python(`
import functools
def traced(inner):
    @functools.wraps(inner)
    def outer(*args, **kwargs): return inner(*args, **kwargs)
    return outer
@traced
def f(ds): return ds`, dag.Python{}).returns(`"2024-03-01"`)

	r.edit = func(w *api.Work) { w.Task.Outlets = []string{"s3://lake/a"} }
	run := r.python(`
import logging, freshet
def f(**context):
    ti, db = context["ti"], context["conn"].c
    ti.xcom_push("own", [1])
    context["outlet_events"]["s3://lake/a"].extra["rows"] = 3
    logging.getLogger("job").info("password %s, token %s", db.password, freshet.var.value.api_token)
    return [ti.try_number, ti.xcom_pull("a"), ti.xcom_pull(task_ids=["a", "b"]), ti.xcom_pull("a", key="k"),
        ti.xcom_pull("none", default=0), ti.xcom_pull(key="own"), context["var"].json.limits["max"],
        context["var"].value.get("none", "d"), db.host, db.extra_dejson]`, dag.Python{})
	run.returns(`[1,1,[1,2],"v",0,[1],5,"d","db",{"a":"b"}]`).pushed("own", "[1]").logged("password ***, token ***")
	if string(run.Details) != `{"s3://lake/a":{"rows":3}}` {
		t.Errorf("details = %s", run.Details)
	}
	r.python("def f(conn): conn.missing", dag.Python{}).ends(api.Errored, "no connection named 'missing'")
}

func TestPythonEndings(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	raise := func(statement string) *rigRun {
		return r.python("import os, sys, freshet\nclass AirflowSkipException(Exception): pass\ndef f():\n    "+statement, dag.Python{})
	}
	run := raise("raise ValueError('bad ' + freshet.var.value.api_token)").ends(api.Errored, "ValueError: bad ***").logged(`job.py", line 4, in f`)
	if strings.Contains(run.log.String(), "<string>") {
		t.Errorf("the traceback shows the shim:\n%s", &run.log)
	}
	raise("raise freshet.Skip('no data')").ends(api.Declined).logged("no data")
	raise("raise AirflowSkipException()").ends(api.Declined)
	raise("raise freshet.Fail('for good')").ends(api.Fatal, "for good")
	raise("sys.exit(100)").ends(api.Fatal)
	raise("import multiprocessing\n    with multiprocessing.Pool(2) as pool: return pool.map(abs, [-1, -2])").returns("[1,2]")
	raise("sys.exit(0)").returns("")
	raise("os._exit(3)").ends(api.Errored, "exit code 3")
	raise("1 +").ends(api.Errored, "SyntaxError")
	r.stopOn = "waiting"
	raise("import time\n    try: print('waiting'); time.sleep(600)\n    finally: print('tidied')").ends(api.Stopped).logged("tidied")
}

func TestPythonFindsItsCode(t *testing.T) {
	t.Parallel()
	daemontest.Program(t, "python3")
	r := newRig(t)
	r.write("pkg/jobs.py", "import helper\nclass Job:\n    @staticmethod\n    def run(): return helper.x")
	r.write("helper.py", "x = 1")
	r.write("datetime.py", "raise SystemExit(5)")
	r.write("sub/json.py", "import json, beside\ndef f(ds): return json.dumps(beside.x)")
	r.write("sub/beside.py", "x = 2")
	r.write("bin/python", "#!/bin/sh\necho another\nexec python3 \"$@\"")
	call := func(callable, interpreter string) *rigRun {
		return r.run(dag.Action{Python: &dag.Python{Callable: callable, Interpreter: interpreter}})
	}
	call("pkg.jobs:Job.run", "").returns("1")
	call("sub/json.py:f", "bin/python").returns(`"2"`).logged("another")
	call("pkg.none:f", "").ends(api.Errored, "No module named 'pkg.none'")
	call("helper:none", "").ends(api.Errored, "no attribute 'none'")
	call("none.py:f", "").ends(api.Errored, "none.py", "no such file")
	call("helper", "").ends(api.Errored, "file.py:function")
	call("helper:x", "python0.1").ends(api.Errored, "python0.1", "not found")
}

func TestPythonSensor(t *testing.T) {
	t.Parallel()
	daemontest.Program(t, "python3")
	r := newRig(t)
	r.write("job.py", "def f(value): return value")
	r.poke(dag.Sensor{Python: &dag.Python{Callable: "job:f", Args: []byte("[[]]")}}).ends(api.Rescheduled).pushed(api.ReturnValue, "")
	r.poke(dag.Sensor{Python: &dag.Python{Callable: "job:f", Args: []byte("[[5]]")}}).returns("[5]")
}

func TestPythonRequirementsAreInstalledOnce(t *testing.T) {
	daemontest.Program(t, "python3")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	r := newRig(t, "PIP_NO_INDEX=1")
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	for name, text := range map[string]string{
		"tiny.py":                     "x = 42",
		"tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
		"tiny-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"tiny-1.0.dist-info/RECORD":   "",
	} {
		file, err := archive.Create(name)
		rigCheck(t, err)
		_, err = file.Write([]byte(text))
		rigCheck(t, err)
	}
	rigCheck(t, archive.Close())
	r.write("my wheels/tiny-1.0-py3-none-any.whl", wheel.String())
	r.write("job.py", "import tiny\ndef f(): return tiny.x")
	with := func(requirements ...string) *rigRun {
		return r.run(dag.Action{Python: &dag.Python{Callable: "job.py:f", Requirements: requirements}})
	}

	var tries sync.WaitGroup
	logs := make([]string, 3)
	for i := range logs {
		tries.Go(func() { logs[i] = with("./my wheels/tiny-1.0-py3-none-any.whl").returns("42").log.String() })
	}
	tries.Go(func() { with("no-such-package").ends(api.Errored, "pip could not install").logged("no-such-package") })
	tries.Wait()
	if builds := strings.Count(strings.Join(logs, ""), "Building"); builds != 1 {
		t.Errorf("%d builds, want 1", builds)
	}
	with("./none.whl").ends(api.Errored, "none.whl", "no such file")
}

func TestRequirementsFollowTheirFiles(t *testing.T) {
	r := newRig(t)
	try := &Try{Work: &api.Work{DagDir: r.dir}}
	read := func() (list, key string) {
		var hashed strings.Builder
		list, err := requirementsFile(try, []string{"a==1.0", "r.txt", "--find-links ./lib", "./lib[x]", "b @ https://example.com/b.whl"}, &hashed)
		rigCheck(t, err)
		return strings.ReplaceAll(list, r.dir, ""), hashed.String()
	}
	r.write("r.txt", "c")
	r.write("lib/a.py", "1")
	list, first := read()
	if want := "a==1.0\n-r file:///r.txt\n--find-links file:///lib\nfile:///lib[x]\nb @ https://example.com/b.whl\n"; list != want {
		t.Errorf("list = %q, want %q", list, want)
	}
	r.write("lib/build/a.py", "1")
	if _, key := read(); key != first {
		t.Error("what a build left changed the key")
	}
	r.write("lib/a.py", "22")
	if _, key := read(); key == first {
		t.Error("an edit did not change the key")
	}
}

func BenchmarkPythonCall(b *testing.B) {
	r := newRig(b)
	r.write("job.py", "def f(ds): return ds")
	for b.Loop() {
		r.run(dag.Action{Python: &dag.Python{Callable: "job.py:f"}}).ends(api.Succeeded)
	}
}
