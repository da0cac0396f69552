package action

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// task runs the one task of a document that has these keys.
func (r *rig) task(keys string) *rigRun {
	r.t.Helper()
	source, err := dag.Parse([]byte("{name: d, tasks: [{name: t, " + keys + "}]}"))
	rigCheck(r.t, err)
	r.edit = func(work *api.Work) { work.Task = source[0].Graph.Tasks[0] }
	return r.run(dag.Action{})
}

func (r *rigRun) checked(want ...string) *rigRun {
	r.t.Helper()
	var got []string
	for _, news := range r.news {
		if c := news.Check; c != nil {
			got = append(got, strings.TrimSpace(c.URI+" "+c.Sentence()))
		}
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		r.t.Errorf("the checks gave %q, want %q", got, want)
	}
	return r
}

func TestEveryCheckRunsAndSaysWhatItFound(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/here" {
			http.NotFound(w, request)
		}
	}))
	defer site.Close()
	r := newRig(t)
	r.connect("sqlite:///"+r.dir+"/db").write("looks.py", "def yes(): return 1\ndef no(): return 0\ndef broken(): assert 0, '3 are missing'\n")
	r.task(fmt.Sprintf(`bash: "true", checks: [
		{name: a, sql: {connection: c, query: "SELECT 0, 'none', NULL"}}, {name: b, sql: {connection: c, query: "SELECT {{ params.n }}"}},
		{name: c, sql: {connection: c, query: "SELECT 1 WHERE 0"}, severity: warn},
		{name: d, bash: "echo {{ var.value.api_token }}; exit 1", severity: warn}, {name: e, bash: "exit 3", severity: warn},
		{name: f, python: "looks.py:yes"}, {name: g, python: "looks.py:no", severity: warn}, {name: h, python: "looks.py:broken"},
		{name: i, http: "%[1]s/here"}, {name: j, http: "%[1]s/gone", severity: warn}]`, site.URL)).
		checked("check a failed: the query gave 0, none, null", "check b passed: the query gave 3", "check c warned: the query gave no row",
			"check d warned: ***", "check e warned: exit code 3",
			"check f passed", "check g warned: the function did not return a true value", "check h failed: AssertionError: 3 are missing",
			"check i passed", "check j warned: GET "+site.URL+"/gone: the server answered 404 Not Found").
		ends(api.Errored, "check a failed: the query gave 0, none, null; check h failed: AssertionError")
}

func TestChecksFollowOnlyASuccessAndLeaveItsResults(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.task(`bash: "touch made; echo k=own >> $FRESHET_XCOM; echo own", outlets: [af://a, af://b], checks: [
		{name: c, bash: "test -e made; echo k=other >> $FRESHET_XCOM; echo other"}, {name: d, bash: "true", dataset: af://in}]`).
		returns(`"own"`).pushed("k", `"own"`).checked("af://a check c passed: other", "af://b check c passed: other", "af://in check d passed")
	r.task(`bash: "false", checks: [{name: c, bash: "true"}]`).ends(api.Errored, "exit code 1").checked()
	r.task(`bash: "exit 99", checks: [{name: c, bash: "true"}]`).ends(api.Declined).checked()
	r.task(`sensor: {bash: "false"}, checks: [{name: c, bash: "true"}]`).ends(api.Rescheduled).checked()
	r.task(`sensor: {bash: "true", soft_fail: true}, checks: [{name: c, bash: "exit 100"}]`).ends(api.Fatal, "check c failed")
	r.task(`checks: [{name: c, bash: "exit 99"}]`).ends(api.Errored, "check c failed")
	r.task(`checks: [{name: c, bash: "exit 100", severity: warn}]`).returns("")
	r.task(`checks: [{name: c, bash: "echo {{ params.missing.part }}"}]`).ends(api.Errored, "checks.c.bash")
}

func TestACheckIsStoppedWithItsTry(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	limit := 200 * time.Millisecond
	r.task(fmt.Sprintf(`execution_timeout: %s, checks: [{name: c, bash: "sleep 600", severity: warn}]`, limit)).ends(api.Errored, "timed out").checked()
	r.stopOn = "begun"
	r.task(`checks: [{name: c, bash: "echo begun; sleep 600"}, {name: d, bash: "true"}]`).ends(api.Stopped).checked()
}

func TestACallbacksEmailHasADefaultText(t *testing.T) {
	t.Parallel()
	work := &api.Work{Task: &dag.Task{Name: "load", Owner: "ann"}, MapIndex: -1, DagName: "shop", DagOwner: "sales", RunName: "r",
		Callback: "on_failure", Error: "check rows failed: {{ 6*7 }}", LogURL: "https://freshet.example.com/tasks/7"}
	message, err := composeEmail(NewHost(nil, nil).Begin(t.Context(), work, &rigRun{}), &dag.Email{To: []string{"a@example.com"}})
	rigCheck(t, err)
	body, err := message.GetParts()[0].GetContent()
	rigCheck(t, err)
	const want = "[shop/load failed] shop/load failed.\n\nError: check rows failed: {{ 6*7 }}\nRun: r\nOwner: ann\nLink: https://freshet.example.com/tasks/7\n"
	if got := fmt.Sprintf("%s %s", message.GetGenHeader("Subject"), body); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
