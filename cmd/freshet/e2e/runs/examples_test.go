package runs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// The examples write under TMPDIR, which a test can set only while no other runs.
func TestTheExamplesLoadTogetherAndRun(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) { runExamples(t, "") })
	t.Run("postgres", func(t *testing.T) { runExamples(t, pgtest.URL(t)) })
}

func runExamples(t *testing.T, url string) {
	out := t.TempDir()
	t.Setenv("TMPDIR", out)
	s := servertest.Start(t, url, func(c *server.Config) {
		c.Dags = "../../../../examples"
		c.Logger = c.Logger.Hook(zerolog.HookFunc(func(_ *zerolog.Event, _ zerolog.Level, message string) { t.Errorf("the server logged %q", message) }))
	})
	counts := map[string]int{"events": 1, "users": 1, "activity": 1, "revenue_report": 1, "engagement_report": 1, "daily_sales": 7, "weekly_sales": 1,
		"source_crm": 1, "source_shop": 1, "source_support": 1, "cleanup": 3, "shop_extract": 1, "shop_orders": 1, "shop_refunds": 1, "shop_net": 1, "tour": 1}
	regions := []string{"eu", "us", "jp"}
	for _, region := range regions {
		counts["regional_sales_"+region], counts["regional_report_"+region] = 1, 1
	}
	var data struct {
		Dags servertest.Connection[struct{ Name string }]
	}
	s.Until("the folder to be read", func() bool {
		// shop_report waits for a paused DAG that needs dbt. The tests of dbt run them both.
		s.Do(`{ dags(where: {paused: false, nameNEQ: "shop_report"}) { edges { node { name } } } }`, nil, &data)
		return len(data.Dags.Edges) >= len(counts)
	})
	for _, region := range regions { // staging has no schedule
		s.Trigger("regional_sales_" + region)
	}
	for _, d := range data.Dags.Nodes() {
		if counts[d.Name] == 0 {
			t.Fatalf("example %s runs, and is not checked here", d.Name)
		}
		s.Succeeded(d.Name, counts[d.Name])
	}
	for pattern, want := range map[string]string{"*/revenue.csv": "BR,45 PL,42", "*/engagement.csv": "purchase,3 view,3",
		"sales/week-2025-01-05.txt": "5600", "shop/*/net.txt": "200"} {
		files, _ := filepath.Glob(filepath.Join(out, "freshet-examples", pattern))
		if len(files) != 1 {
			t.Fatalf("the files %s are %v", pattern, files)
		}
		text, _ := os.ReadFile(files[0])
		servertest.ExpectText(t, pattern, strings.Join(strings.Fields(string(text)), " "), want)
	}
	for _, source := range []string{"crm", "shop", "support"} {
		servertest.ExpectText(t, source, s.ResultOf(s.Runs("source_" + source)[0], "publish"), "sales@"+source+".example")
	}
	servertest.ExpectText(t, "the report's provenance", len(s.ProvenanceOf(s.Runs("revenue_report")[0]).Runs), "3")
	servertest.ExpectText(t, "the tour's last export", strings.Contains(s.Outline(s.Runs("tour")[0]), "full.export[5] SUCCESS 1, full.regions SUCCESS 1, quick SKIPPED 0"), "true")
	quick := s.Trigger("tour", servertest.Vars{"conf": servertest.Vars{"mode": "quick", "rows": 5}})
	servertest.ExpectText(t, "the other branch", s.ResultOf(quick, "quick"), "5 rows of a sample")
}
