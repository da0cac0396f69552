package timetable

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// changes are clock changes: ordinary ones, at midnight, of half an hour, of two hours, and of a whole day.
var changes = []struct{ zone, at string }{
	{"UTC", "2024-02-29"},
	{"America/New_York", "2024-03-10T07"}, {"America/New_York", "2024-11-03T06"}, {"America/New_York", "2040-11-04T06"},
	{"Europe/Warsaw", "2024-03-31T01"}, {"Europe/Warsaw", "2024-10-27T01"},
	{"America/Santiago", "2024-09-08T04"}, {"America/Santiago", "2024-04-07T03"},
	{"Australia/Lord_Howe", "2024-10-05T15:30"}, {"Australia/Lord_Howe", "2024-04-06T15"},
	{"Antarctica/Troll", "2024-03-31T01"}, {"Antarctica/Troll", "2024-10-27T01"},
	{"Pacific/Apia", "2011-12-30T10"},
}

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

func randomCron(r *rand.Rand) string {
	return strings.Join([]string{
		pick(r, "0", "30", "*/20", "15,45", "5/25", "50-10/7"),
		pick(r, "*", "*", "0", "1", "2", "23", "*/2", "0-4", "22-2"),
		pick(r, "*", "*", "*", "*/2", "L,1-10"), "*", pick(r, "*", "*", "0", "5-1"),
	}, " ")
}

// randomTable returns a timetable, and a moment near a clock change in its zone.
func randomTable(t *testing.T, r *rand.Rand) (string, Timetable, time.Time) {
	t.Helper()
	change := changes[r.IntN(len(changes))]
	schedule := pick(r, randomCron(r), randomCron(r), randomCron(r), pick(r, "90m", "7h", "1d", "45m500ms"))
	moment := at(change.at).Add(time.Duration(r.Int64N(int64(2*day))) - 36*time.Hour)
	base := Timetable{Location: zone(t, change.zone), Start: moment.Add(-100 * day), Catchup: r.IntN(2) == 0, Trigger: r.IntN(3) == 0}
	return schedule + " in " + change.zone, parse(t, schedule, base), moment
}

// watchClock finds firings as a person would: by looking at the clock every minute.
func watchClock(c *cron, location *time.Location, from, to time.Time) []time.Time {
	firings := map[int64][]time.Time{} // by reading
	previous := offsetAt(location, from.Unix())
	for now := from; now.Before(to); now = now.Add(time.Minute) {
		offset := offsetAt(location, now.Unix())
		for skipped := previous; skipped < offset; skipped += secondsPerMinute {
			firings[now.Unix()+skipped] = []time.Time{now.Add(time.Duration(skipped-previous) * time.Second)}
		}
		wall := now.Unix() + offset
		if c.hours != hourField.all() {
			firings[wall] = nil
		}
		firings[wall], previous = append(firings[wall], now), offset
	}
	var all []time.Time
	for wall, moments := range firings {
		clock := time.Unix(wall, 0).UTC()
		if c.minutes.has(clock.Minute()) && c.hours.has(clock.Hour()) && (c.days.has(clock.Day()) ||
			c.weekdays.has(int(clock.Weekday())) || c.lastDay && clock.Add(day).Day() == 1) {
			all = append(all, moments...)
		}
	}
	slices.SortFunc(all, time.Time.Compare)
	return slices.Compact(all)
}

func TestCronFiresWhenTheClockSays(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	for _, change := range changes {
		for range 20 {
			schedule := randomCron(r)
			table := parse(t, schedule, Timetable{Location: zone(t, change.zone)})
			from, to := at(change.at).Add(-2*day), at(change.at).Add(2*day)
			var got []time.Time
			for interval := range table.Between(from, to.Add(-1)) {
				got = append(got, interval.Start)
			}
			if want := watchClock(table.crons.all[0], table.Location, from, to); !slices.Equal(got, want) {
				t.Fatalf("%q around %v:\n got %v\nwant %v", schedule, change, got, want)
			}
		}
	}
}

func TestEveryMethodSeesOneGrid(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		name, table, moment := randomTable(t, r)
		last, _ := table.LatestEndedBy(moment)
		intervals := []Interval{last}
		for range 30 {
			next, _ := table.Next(&last, moment, moment)
			covered := table.Span(next)
			if !covered.Start.Equal(last.End) || !covered.End.After(covered.Start) || next.Instant() != table.Trigger {
				t.Fatalf("%s: %v does not follow %v", name, next, last)
			}
			if got, on := table.At(next.Start); got != next || !on {
				t.Fatalf("%s: At the start of %v is %v, %v", name, next, got, on)
			}
			within := covered.Start.Add(time.Duration(r.Int64N(int64(covered.End.Sub(covered.Start)))))
			if got, _ := table.LatestEndedBy(within); got != last {
				t.Fatalf("%s: the latest by %v is %v, want %v", name, within, got, last)
			}
			intervals, last = append(intervals, next), next
		}
		if got := slices.Collect(table.Between(intervals[0].Start, last.Start)); !slices.Equal(got, intervals) {
			t.Fatalf("%s: Between gives %v, Next gives %v", name, got, intervals)
		}
	}
}

// Consecutive long intervals share out the upstream runs: each is needed by exactly one of them, or if it is unusually long by both.
func TestNeededPartitions(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(5, 6))
	for range 60 {
		name, upstream, moment := randomTable(t, r)
		var got []Interval
		for mine := range parse(t, pick(r, "@monthly", "0 12 1 * *", "50d"), Timetable{}).Between(moment.Add(-60*day), moment.Add(40*day)) {
			got = slices.AppendSeq(got, needed(upstream, Need{Period: mine}))
		}
		for i := len(got) - 1; i > 0; i-- {
			if s := upstream.Span(got[i]); got[i] == got[i-1] && s.End.Sub(s.Start) > upstream.Usual() {
				got = slices.Delete(got, i, i+1)
			}
		}
		if want := slices.Collect(upstream.Between(got[0].Start, got[len(got)-1].Start)); !slices.Equal(got, want) {
			t.Fatalf("%s: %d runs are needed, of %d", name, len(got), len(want))
		}
	}
}

func TestNeededFollowsTheRule(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(7, 8))
	for range 300 {
		name, upstream, moment := randomTable(t, r)
		moment = moment.Truncate(30 * time.Minute)
		mine := Interval{moment, moment.Add(time.Duration(r.IntN(1<<r.IntN(8))) * 30 * time.Minute)}
		latest, _ := upstream.LatestEndedBy(mine.End)
		opening, _ := upstream.LatestEndedBy(mine.Start)
		var want []Interval
		for run := range upstream.Between(opening.Start, upstream.after(mine.End)) {
			s := upstream.Span(run)
			twice := 2 * (min(s.End.UnixNano(), mine.End.UnixNano()) - max(s.Start.UnixNano(), mine.Start.UnixNano()))
			if length := int64(min(s.End.Sub(s.Start), upstream.Usual())); twice > length || twice == length && !s.End.After(mine.End) {
				want = append(want, run)
			}
		}
		if want == nil {
			want = []Interval{latest}
		}
		if got := slices.Collect(needed(upstream, Need{Period: mine})); !slices.Equal(got, want) {
			t.Fatalf("%s: %v needs %v, want %v", name, mine, got, want)
		}
	}
}

func FuzzSchedule(f *testing.F) {
	for i, seed := range []string{"@daily", "90s", "5/20 22-2 L,15W NOV-FEB L5,1#2", "0 0 29 2 ?"} {
		f.Add(seed, uint8(i), int32(i)<<29)
	}
	f.Fuzz(func(t *testing.T, schedule string, where uint8, when int32) {
		table, err := Parse(schedule, Timetable{Location: zone(t, changes[int(where)%len(changes)].zone)})
		if err != nil || !table.Repeats() {
			return
		}
		intervals := table.Preview(time.Unix(int64(when), 0), 5)
		for i, interval := range intervals {
			if !interval.End.After(interval.Start) || i > 0 && !interval.Start.Equal(intervals[i-1].End) {
				t.Fatalf("%q gives %v", schedule, intervals)
			}
		}
	})
}
