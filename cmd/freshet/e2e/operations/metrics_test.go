package operations_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

var metricLine = regexp.MustCompile(`^(# HELP [a-z_]+ .+|# TYPE [a-z_]+ (gauge|counter)|[a-z_]+(\{[a-z]+="[^"]*"\})? [0-9.]+)\n$`)

func TestMetricsCountAndNameNoDag(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: private1, tasks: [{name: private, bash: "false"}]}, {name: private2, tasks: [{name: private, bash: "true", pool: private}]},
			{name: private3, paused: true, on_datasets: ["s3://private"], tasks: [{name: private}]}]`)
		s.Update("s3://private", "", "")
		s.Trigger("private1")
		s.Await("private1", "FAILED")
		s.AwaitTask(s.Trigger("private2"), "private", "SCHEDULED")

		_, report := s.Get("/metrics")
		for _, want := range []string{
			`freshet_runs{state="running"} 1`, `freshet_runs{state="queued"} 0`, `freshet_task_instances{state="scheduled"} 1`,
			`freshet_run_changes_total{state="failed"} 1`, `freshet_task_changes_total{state="failed"} 1`, `freshet_dataset_updates_total 1`,
			`freshet_dags{state="active"} 2`, `freshet_dags{state="paused"} 1`, `freshet_pending_updates 1`,
			`freshet_runners 1`, `freshet_slots 8`, `freshet_leading 1`, `freshet_database_up 1`,
		} {
			if !strings.Contains(report, "\n"+want+"\n") {
				t.Errorf("the metrics lack %s", want)
			}
		}
		for line := range strings.Lines(report) {
			if !metricLine.MatchString(line) || strings.Contains(line, "private") || line == "freshet_longest_wait_seconds 0\n" || line == "freshet_database_bytes 0\n" {
				t.Errorf("the metrics have %q", line)
			}
		}
	})
}

func TestOnlyProbesNeedNoToken(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	viewer := func(dags string) servertest.Client {
		var data struct{ CreateToken struct{ Secret string } }
		s.Do(`mutation($dags: String!) { createToken(name: "viewer", grants: [{role: VIEWER, dags: $dags}]) { secret } }`, servertest.Vars{"dags": dags}, &data)
		return s.As(data.CreateToken.Secret)
	}
	for _, tt := range []struct {
		caller servertest.Client
		path   string
		want   int
	}{
		{s.As(""), "/healthz", http.StatusOK}, {s.As(""), "/readyz", http.StatusOK}, {s.As(""), "/metrics", http.StatusUnauthorized},
		{viewer("some*"), "/metrics", http.StatusForbidden}, {viewer("*"), "/metrics", http.StatusOK},
	} {
		if got, body := tt.caller.Get(tt.path); got != tt.want {
			t.Errorf("%s gives %d, want %d: %.100s", tt.path, got, tt.want, body)
		}
	}
	viewer("*").Refused(`mutation { prune(eventsBefore: "2020-01-01T00:00:00Z") { events } }`, nil, "FORBIDDEN")
}
