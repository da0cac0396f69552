package coverage

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/storetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var days = storetest.Days

func readerOf(t *testing.T, data *storetest.Data) *Reader {
	return New(t.Context(), Sources{DB: data.Store.Read, Graphs: catalog.NewGraphs(data.Store.Read), Now: storetest.July(20), Visible: func(string) bool { return true }})
}

func TestHowAPeriodIsCut(t *testing.T) {
	t.Parallel()
	writer := func(name, schedule string) string {
		return fmt.Sprintf(`{name: %s, %s, tasks: [{name: t, outlets: [a]}]}`, name, schedule)
	}
	first, last := storetest.July(1).Format("2006-01-02"), storetest.July(3).Format("2006-01-02")
	for name, test := range map[string]struct {
		dags    []string
		updates []plan.Interval
		failed  []plan.Interval
		want    string
	}{
		"with no updates it is one gap":       {want: "2-6 MISSING"},
		"an update at either end is whole":    {updates: []plan.Interval{days(1, 3), days(5, 8)}, want: "1-3 PRESENT, 3-5 MISSING, 5-8 PRESENT"},
		"a newer update cuts an older one":    {updates: []plan.Interval{days(2, 6), days(3, 4)}, want: "2-3 PRESENT, 3-4 PRESENT, 4-6 PRESENT"},
		"an instant covers the time up to it": {updates: []plan.Interval{days(4, 4)}, want: "4-4 PRESENT, 4-6 MISSING"},
		"a schedule ends with its end_date": {dags: []string{writer("w", `schedule: "@daily", start_date: `+first+`, end_date: `+last)},
			updates: []plan.Interval{days(2, 3)}, want: "2-3 PRESENT, 3-4 MISSING"},
		"an interval needs all of its time": {dags: []string{writer("w", `schedule: 48h, start_date: `+first)},
			updates: []plan.Interval{days(1, 2), days(2, 4)}, want: "1-3 PRESENT, 3-5 MISSING, 5-7 MISSING"},
		"an instant does not hide a failure": {dags: []string{writer("w", `schedule: 48h, start_date: `+first)},
			updates: []plan.Interval{days(5, 5)}, failed: []plan.Interval{days(3, 5)}, want: "1-3 PRESENT, 3-5 FAILED, 5-7 MISSING"},
	} {
		t.Run(name, func(t *testing.T) {
			data := storetest.New(t, "", test.dags...)
			for _, interval := range test.updates {
				data.Update("a", interval)
			}
			for _, interval := range test.failed {
				data.Run("w", interval, api.RunFailed, "t=FAILED")
			}
			pieces, err := readerOf(t, data).Intervals("a", days(2, 6))
			pgtest.Check(t, err)
			var words []string
			for _, piece := range pieces {
				words = append(words, fmt.Sprintf("%d-%d %s", piece.Start.Day(), piece.End.Day(), piece.State))
			}
			if got := strings.Join(words, ", "); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}
