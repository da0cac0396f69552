package operations_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// cappedServer is one that the kernel ends if it takes 3 GiB of memory, or two minutes of processor time.
func cappedServer(t *testing.T) *servertest.Process {
	t.Parallel()
	p := servertest.Serve(t, "")
	for resource, most := range map[int]uint64{unix.RLIMIT_DATA: 3 << 30, unix.RLIMIT_CPU: 120} {
		pgtest.Check(t, unix.Prlimit(p.PID(), resource, &unix.Rlimit{Cur: most, Max: most}, nil))
	}
	t.Cleanup(func() {
		if !p.Running() {
			t.Error("the server has ended")
		}
	})
	return p
}

func TestSourcesPastTheLimitsAreRefusedUnderCaps(t *testing.T) {
	servertest.Slow(t)
	p := cappedServer(t)
	bomb := "x-0: &a0 [x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	mebibyte, side := strings.Repeat("x", 1<<20), "["+strings.Repeat("a,", 100_000)+"a]"
	for _, tt := range [][2]string{
		{strings.Repeat(" ", 33<<20), "32 MiB"},
		{`{"a": [` + strings.Repeat("1,", 15<<20) + "1]}", "4000000 values"},
		{"a: [" + strings.Repeat("a,", 15<<20) + "]", "4000000 values"},
		{bomb, "4000000 values"},
		{"a: &a " + mebibyte + "\nb: [" + strings.Repeat("*a,", 100_000) + "]", "aliases repeat"},
		{strings.Repeat("[", 3<<20), "depth"},
		{`{"name":"d","tasks":[` + strings.Repeat("{},", 2_500_000) + "{}]}", "250000 tasks"},
		{"name: d\ntasks: [{name: a}]\ndependencies: '" + side + ">>" + side + "'", "2000000 edges"},
		{"{name: d, default_args: {doc_md: " + mebibyte + "}, tasks: [" + servertest.Repeated(100_000, "{name: t%d}") + "]}", "default_args"},
		{"{name: d, tasks: [{name: t, bash: '{{ ds }}" + strings.Repeat(mebibyte, 30) + "'}]}", "4 MiB"},
		{"{name: d, tasks: [{name: t, bash: '{{ " + strings.Repeat("(", 1<<20) + " }}'}]}", "20000"},
		{"{name: d, schedule: '" + strings.Repeat("1,", 1<<20) + "1 * * * *', tasks: [{name: t}]}", "1000"},
		{"{name: d, tasks: [{name: t, expand: {a: &l [" + servertest.Repeated(1000, "%d") + "], b: *l, c: *l, d: *l}}]}", "100000 instances"},
	} {
		err := p.Try(`mutation($source: String!) { applyDagFiles(files: {source: $source}) { dags { effect } } }`, servertest.Vars{"source": tt[0]}, nil)
		if err == nil || !strings.Contains(err.Error(), tt[1]) {
			t.Errorf("%.60q gave %.300v, want %q", tt[0], err, tt[1])
		}
	}
}

func TestTasksPastTheLimitsFailUnderCaps(t *testing.T) {
	servertest.Slow(t)
	p := cappedServer(t)
	failures := map[string][2]string{
		"text":    {`bash: "echo {{ 'a' * 10**12 }}"`, "MiB"},
		"steps":   {`bash: "{% for i in range(99999) %}{% do range(99999) %}{% endfor %}"`, "steps"},
		"calls":   {`bash: "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}"`, "levels deep"},
		"xcom":    {`bash: "{ printf a=; head -c 300M /dev/zero | tr '\\0' a; } > $FRESHET_XCOM"`, "MiB"},
		"line":    {`bash: "echo {{ ti.xcom_pull('long') }}", upstream: long`, "too large for an XCom"},
		"product": {`expand: {a: {xcom: list}, b: {xcom: list}, c: {xcom: list}}`, "100000"},
	}
	tasks := `{name: long, bash: "head -c 3G /dev/zero"}, {name: list, bash: "echo [$(seq -s, 10000)]"}`
	for name, task := range failures {
		tasks += fmt.Sprintf(", {name: %s, %s}", name, task[0])
	}
	p.Apply(`{name: d, tasks: [%s]}`, tasks)
	run := p.Trigger("d")
	for name, task := range failures {
		if got := p.AwaitTask(run, name, "FAILED").Error; !strings.Contains(got, task[1]) {
			t.Errorf("%s failed with %.300q, want %q", name, got, task[1])
		}
	}
	if log, _ := p.Output(p.AwaitTask(run, "long", "SUCCESS")); len(log) < 1<<20 || len(log) > 32<<20 {
		t.Errorf("of a log of 3 GiB, %d bytes are kept", len(log))
	}
}

func TestRequestsPastTheLimitsAreRefusedUnderCaps(t *testing.T) {
	servertest.Slow(t)
	p := cappedServer(t)
	var member bytes.Buffer
	zipper := gzip.NewWriter(&member)
	_, _ = zipper.Write(bytes.Repeat([]byte(" "), 16<<20))
	pgtest.Check(t, zipper.Close())
	for _, tt := range []struct{ path, encoding, body, want string }{
		{"/graphql", "", strings.Repeat(" ", 65<<20), "64 MiB"},
		{"/graphql", "", `{"query": "` + strings.Repeat("{a", 20<<20) + `"}`, "1024 KiB"},
		{"/graphql", "", `{"query": "` + strings.Repeat("{a", 400_000) + `"}`, "nesting"},
		{"/graphql", "", `{"query": "{ version }", "variables": {"a": ` + strings.Repeat("[", 60<<20) + `}}`, "not JSON"},
		{"/api/v1/lineage", "gzip", strings.Repeat(member.String(), 1000), "MiB"},
		{"/api/v1/lineage", "", strings.Repeat(`{"a":`, 3<<20), "nested"},
		{"/api/v1/lineage/batch", "", "[" + strings.Repeat("{},", 20<<20) + "{}]", "10000"},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, p.Base+tt.path, strings.NewReader(tt.body))
		pgtest.Check(t, err)
		request.Header = http.Header{"Authorization": {"Bearer " + p.Token}, "Content-Type": {"application/json"}}
		if tt.encoding != "" {
			request.Header.Set("Content-Encoding", tt.encoding)
		}
		response, err := http.DefaultClient.Do(request)
		pgtest.Check(t, err)
		answer, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode >= 500 || !bytes.Contains(answer, []byte(tt.want)) {
			t.Errorf("%.40q to %s gave %s: %.300s, want %q", tt.body, tt.path, response.Status, answer, tt.want)
		}
	}
}
