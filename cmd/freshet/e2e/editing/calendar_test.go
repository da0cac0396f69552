package editing_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func days(runs []servertest.Run) (spans []string) {
	for _, run := range runs {
		spans = append(spans, fmt.Sprint(run.DataIntervalStart.Day(), "-", run.DataIntervalEnd.Day()))
	}
	return spans
}

func TestHolidaysInSchedulesNeedsAndBackfills(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: desk, holidays: US, %s, tasks: [{name: t}]}, {name: daily, needs: [{dag: desk}], %[1]s, tasks: [{name: t}]}]`, servertest.InJuly("@daily", 3, 5))
		servertest.ExpectText(t, "desk", days(s.Succeeded("desk", 2)), "[3-5 5-6]")
		servertest.ExpectText(t, "daily", days(s.Succeeded("daily", 3)), "[3-4 4-5 5-6]")

		s.Apply(`{name: later, schedule: ["0 0 * * 1-4", "0 0 * * 6"], holidays: us, skip_dates: [2023-07-06], end_date: 2023-07-31, tasks: [{name: t}]}`)
		s.BackfillJuly("later", 3, 8, "")
		servertest.ExpectText(t, "the backfill", days(s.Succeeded("later", 3)), "[3-5 5-8 8-10]")
		s.ExpectData(`{ dag(name: 'later') { schedule currentVersion { holidays skipDates daysOff(year: 1970) { date } } } }`, `{'dag': {'schedule': '0 0 * * 1-4; 0 0 * * 6',
			'currentVersion': {'holidays': ['US'], 'skipDates': ['2023-07-06'], 'daysOff': [{'date': '1970-01-01'}, {'date': '1970-01-19'}, {'date': '1970-02-16'},
			{'date': '1970-05-25'}, {'date': '1970-07-03'}, {'date': '1970-07-04'}, {'date': '1970-09-07'}, {'date': '1970-10-12'}, {'date': '1970-11-11'},
			{'date': '1970-11-26'}, {'date': '1970-12-25'}]}}}`)
		s.ExpectData(`{ previewSchedule(schedule: '@daily; 0 12 * * *', holidays: 'US', skipDates: '2023-07-05', now: '2023-07-03T13:00:00Z', count: 1) { start end } }`,
			`{'previewSchedule': [{'start': '2023-07-03T12:00:00Z', 'end': '2023-07-06T00:00:00Z'}]}`)
	})
}

func TestNoDeadlinePassesOnADayOff(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		now := time.Now().UTC()
		off := fmt.Sprintf("skip_dates: [%s, %s]", now.Format(time.DateOnly), now.AddDate(0, 0, 1).Format(time.DateOnly))
		const rest = `sla: 1ms, freshness: [{dataset: "s3://b/%[1]s", max_age: 1ms}], tasks: [{name: t, external: true}]}`
		s.Apply(`{name: %[1]s, %[2]s, `+rest, "closed", off)
		s.Apply(`{dataset: "s3://b/own", freshness: {max_age: 1ms, by: "* * * * *", %s}}`, off)
		s.Trigger("closed")
		s.Apply(`{name: %[1]s, `+rest, "open")
		s.Trigger("open")
		const misses = `{ slaMisses { edges { node { dag { name } } } } }`
		want := `{'slaMisses':{'edges':[{'node':{'dag':{'name':'open'}}},{'node':{'dag':{'name':'open'}}}]}}`
		s.Until("both misses of the DAG with no days off", func() bool { return len(s.Ask(misses)) >= len(want) })
		s.ExpectData(misses, want)
		reopens := now.Truncate(24*time.Hour).AddDate(0, 0, 2)
		s.ExpectData(`{ dataset(uri: 's3://b/own') { freshness { fresh due } } }`, fmt.Sprintf(`{'dataset': {'freshness': [{'fresh': true, 'due': '%s'}, {'fresh': true, 'due': '%s'}]}}`,
			reopens.Format(time.RFC3339), reopens.Add(time.Millisecond).Format(time.RFC3339Nano)))
	})
}
