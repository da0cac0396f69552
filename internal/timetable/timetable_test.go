package timetable

import (
	"encoding/json"
	"iter"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func zone(tb testing.TB, name string) *time.Location {
	tb.Helper()
	location, err := time.LoadLocation(name)
	if err != nil {
		tb.Fatal(err)
	}
	return location
}

func parse(tb testing.TB, schedule string, base Timetable) Timetable {
	tb.Helper()
	table, err := Parse(schedule, base)
	if err != nil {
		tb.Fatal(err)
	}
	return table
}

// at reads a prefix of "2024-01-02T15:04:05" in UTC.
func at(text string) time.Time {
	moment, err := time.Parse("2006-01-02T15:04:05"[:len(text)], text)
	if err != nil {
		panic(err)
	}
	return moment
}

// span reads "START END", or an instant.
func span(text string) Interval {
	ends := strings.Fields(text)
	return Interval{at(ends[0]), at(ends[len(ends)-1])}
}

func spans(texts ...string) []Interval {
	var intervals []Interval
	for _, text := range texts {
		intervals = append(intervals, span(text))
	}
	return intervals
}

func TestAgreesWithAirflow(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("testdata/schedules.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		var c struct {
			Name, Schedule, Timezone string
			Start, End, Now          time.Time
			Catchup                  bool
			Count                    int
			Expect                   [][2]time.Time
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		table := parse(t, c.Schedule, Timetable{Location: zone(t, c.Timezone), Start: c.Start, End: c.End, Catchup: c.Catchup})
		got := table.Preview(c.Now, c.Count)
		if !slices.EqualFunc(got, c.Expect, func(a Interval, b [2]time.Time) bool { return a == Interval{b[0], b[1]} }) {
			t.Errorf("%s (%s):\n got %v\nwant %v", c.Name, c.Schedule, got, c.Expect)
		}
	}
}

func TestCronDialect(t *testing.T) {
	t.Parallel()
	for schedule, want := range map[string]string{
		"0 0 L * ?":         "2024-01-31 2024-02-29 2024-03-31",
		"0 0 30-L * *":      "2024-01-30 2024-01-31 2024-03-30",
		"0 0 * * Lfri":      "2024-01-26 2024-02-23 2024-03-29",
		"0 0 * * 5L":        "2024-01-26 2024-02-23 2024-03-29",
		"0 0 * * L7":        "2024-01-28 2024-02-25 2024-03-31",
		"0 0 * * 1#1,5#3":   "2024-01-01 2024-01-19 2024-02-05",
		"0 0 * * mon-tue#2": "2024-01-08 2024-01-09 2024-02-12",
		"0 0 * 2 4#5":       "2024-02-29 2052-02-29 2080-02-29 2120-02-29",
		"0 0 1W 6,9 *":      "2024-06-03 2024-09-02 2025-06-02",
		"0 0 31W 3,6,8 *":   "2024-03-29 2024-06-28 2024-08-30",
		"0 0 30 2 1":        "2024-02-05 2024-02-12",
		"0 0 */10 * 5":      "2024-01-01 2024-01-05 2024-01-11 2024-01-12",
		"0 0 */10 * 0-6":    "2024-01-01 2024-01-11 2024-01-21",
		"0 0 10 * 0-7":      "2024-01-01 2024-01-02 2024-01-03",
		"0 0 1-31 * */3":    "2024-01-03 2024-01-06 2024-01-07",
		"0 0 30-2 * *":      "2024-01-01 2024-01-02 2024-01-30",
		"0 0 1 oct-apr/3 *": "2024-01-01 2024-04-01 2024-10-01",
		"0 0 1 DEC/3 *":     "2024-12-01 2025-12-01",
		" 00\t0  1 * * ":    "2024-01-01 2024-02-01",
		"@Annually":         "2024-01-01 2025-01-01",
		"1d 24h":            "2024-01-01 2024-01-03",
	} {
		dates := strings.Fields(want)
		var got []string
		for _, interval := range parse(t, schedule, Timetable{Start: at("2024"), Catchup: true}).Preview(at("2024"), len(dates)) {
			got = append(got, interval.Start.Format(time.DateOnly))
		}
		if !slices.Equal(got, dates) {
			t.Errorf("%q fires on %v, want %v", schedule, got, dates)
		}
	}
}

func TestErrorsNameTheCulprit(t *testing.T) {
	t.Parallel()
	for schedule, want := range map[string]string{
		"61 * * * *":    `"61" is no minute`,
		"0 1-24 * * *":  `"24" is no hour`,
		"0 0 0 * *":     `"0" is no day of month`,
		"0 0 * Janu *":  `"Janu" is no month: use 1 to 12, JAN to DEC`,
		"0 0 * * 8":     `"8" is no weekday: use 0 to 7`,
		"0 0 * * 0-9":   `"9" is no weekday`,
		"0 0 * * 1#6":   `"1#6"`,
		"*/0 * * * *":   `"*/0"`,
		"-5 * * * *":    `"-5" needs both`,
		"1,,2 * * * *":  `"" is no minute`,
		"? * * * *":     `"?" is no minute`,
		"0 0 30 2 *":    "never fires",
		"0 0 31 4,6 *":  "never fires",
		"* * * *":       "not 4",
		"0 * * * * *":   "not 6",
		"@fortnightly":  "no such preset",
		"daily":         `write "@daily"`,
		"every tuesday": "not a duration",
		"0s":            "positive",
		"-1h":           "positive",
		"1500us":        "milliseconds",

		strings.Repeat("1,", 600): "more than 1000 characters",
	} {
		if _, err := Parse(schedule, Timetable{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want an error with %s", schedule, err, want)
		}
	}
}

func TestNext(t *testing.T) {
	t.Parallel()
	started := Timetable{Start: at("2024")}
	trigger := Timetable{Start: at("2024"), Trigger: true}
	registered := at("2024-03-01T12")
	tests := []struct {
		name, schedule    string
		base              Timetable
		last, awake, want string
	}{
		{"no schedule has no run", "", started, "", "2024-03-01T12", ""},
		{"no start_date waits for an end", "@daily", Timetable{}, "", "2024-03-01T12", "2024-03-01 2024-03-02"},
		{"catchup begins at registration", "@daily", Timetable{Catchup: true}, "", "2024-04", "2024-03-01 2024-03-02"},
		{"a pause leaves only the latest", "@daily", started, "2024-03-01 2024-03-02", "2024-03-09T05", "2024-03-08 2024-03-09"},
		{"nothing is skipped while awake", "@daily", started, "2024-03-05 2024-03-06", "2024-03-01T12", "2024-03-06 2024-03-07"},
		{"an edit never overlaps", "0 10 * * *", started, "2024-03-05 2024-03-06", "2024-03-06", "2024-03-06T10 2024-03-07T10"},
		{"a later start_date holds", "@daily", Timetable{Start: at("2025")}, "2024-03-05 2024-03-06", "2024-03-06", "2025 2025-01-02"},
		{"a logical date is never reused", "@daily", started, "2024-03-06", "2024-03-06", "2024-03-07 2024-03-08"},
		{"trigger mode follows an interval", "@daily", trigger, "2024-03-05 2024-03-06", "2024-03-06", "2024-03-06"},
		{"trigger mode takes the latest firing", "@daily", trigger, "", "2024-03-01T12", "2024-03-01"},
		{"trigger mode goes on", "6h", trigger, "2024-03-01T12", "2024-03-01T12", "2024-03-01T18"},
		{"trigger mode without start_date waits", "@daily", Timetable{Trigger: true}, "", "2024-03-01T12", "2024-03-02"},
		{"once without start_date runs at registration", "@once", Timetable{}, "", "2024-04", "2024-03-01T12"},
		{"once runs once", "@once", started, "2024", "2024-04", ""},
		{"time ends with year 9999", "@yearly", started, "9998 9999", "2024-04", ""},
	}
	for _, tt := range tests {
		var last *Interval
		if tt.last != "" {
			last = new(span(tt.last))
		}
		got, ok := parse(t, tt.schedule, tt.base).Next(last, registered, at(tt.awake))
		if ok != (tt.want != "") || ok && got != span(tt.want) {
			t.Errorf("%s: got %v, %v; want %q", tt.name, got, ok, tt.want)
		}
	}
}

func TestAt(t *testing.T) {
	t.Parallel()
	tests := []struct {
		schedule      string
		trigger       bool
		logical, want string
		on            bool
	}{
		{"@daily", false, "2024-03-05", "2024-03-05 2024-03-06", true},
		{"@daily", false, "2024-03-05T00:00:01", "2024-03-04 2024-03-05", false},
		{"6h", false, "1500-03-05T07", "1500-03-05 1500-03-05T06", false},
		{"@daily", true, "2024-03-05", "2024-03-05", true},
		{"@daily", true, "2024-03-05T07", "2024-03-05T07", false},
		{"@once", false, "2024", "2024", true},
		{"", false, "2024", "2024", false},
	}
	for _, tt := range tests {
		got, on := parse(t, tt.schedule, Timetable{Start: at("2024"), Trigger: tt.trigger}).At(at(tt.logical))
		if got != span(tt.want) || on != tt.on {
			t.Errorf("%+v: got %v, %v", tt, got, on)
		}
	}
}

func TestBounds(t *testing.T) {
	t.Parallel()
	base := Timetable{Start: at("2024-01-01T05"), End: at("2024-01-03")}
	for schedule, want := range map[string][]Interval{
		"@daily": spans("2024-01-02 2024-01-03", "2024-01-03 2024-01-04"),
		"@once":  spans("2024-01-01T05"),
	} {
		table := parse(t, schedule, base)
		if got := slices.Collect(table.Between(at("2020"), at("2030"))); !slices.Equal(got, want) {
			t.Errorf("%s: Between = %v, want %v", schedule, got, want)
		}
		if got, _ := table.LatestEndedBy(at("2030")); got != want[len(want)-1] {
			t.Errorf("%s: after the end, the latest is %v", schedule, got)
		}
		if got, ok := table.LatestEndedBy(want[0].End.Add(-1)); ok {
			t.Errorf("%s: before the first end, the latest is %v", schedule, got)
		}
	}
}

func needed(t Timetable, need Need) iter.Seq[Interval] {
	if !t.Dated() {
		return slices.Values([]Interval{})
	}
	return t.Intervals(t.Needed(need))
}

func TestNeeded(t *testing.T) {
	t.Parallel()
	warsaw := Timetable{Location: zone(t, "Europe/Warsaw")}
	const myWeek = "2024-01-07 2024-01-14"
	tests := []struct {
		name, schedule string
		base           Timetable
		mine, first    string
		count          int
	}{
		{"a week needs seven days", "@daily", Timetable{}, myWeek, "2024-01-07 2024-01-08", 7},
		{"a short day", "@hourly", warsaw, "2024-03-30T23 2024-03-31T22", "2024-03-30T23 2024-03-31", 23},
		{"a long day", "@hourly", warsaw, "2024-10-26T22 2024-10-27T23", "2024-10-26T22 2024-10-26T23", 25},
		{"10:05 needs 10:00", "0 10 * * *", Timetable{}, "2024-01-07T10:05 2024-01-08T10:05", "2024-01-07T10 2024-01-08T10", 1},
		{"09:00 needs 10:00", "0 10 * * *", Timetable{}, "2024-01-07T09 2024-01-08T09", "2024-01-07T10 2024-01-08T10", 1},
		{"a half counts where it ends", "0 12 * * *", Timetable{}, "2024-01-07 2024-01-08", "2024-01-06T12 2024-01-07T12", 1},
		{"an hour needs the latest day", "@daily", Timetable{}, "2024-01-07T15 2024-01-07T16", "2024-01-06 2024-01-07", 1},
		{"the last hour needs its day", "@daily", Timetable{}, "2024-01-07T23 2024-01-08", "2024-01-07 2024-01-08", 1},
		{"an instant needs the latest", "@daily", Timetable{}, "2024-01-07T20", "2024-01-06 2024-01-07", 1},
		{"days before start_date drop out", "@daily", Timetable{Start: at("2024-01-11T01")}, myWeek, "2024-01-12 2024-01-13", 2},
		{"unless that leaves none", "@daily", Timetable{Start: at("2025")}, myWeek, "2024-01-07 2024-01-08", 7},
		{"days past end_date stay", "@daily", Timetable{End: at("2024-01-08")}, myWeek, "2024-01-07 2024-01-08", 7},
		{"a firing spans from the previous", "@daily", Timetable{Trigger: true}, myWeek, "2024-01-08", 7},
		{"the first firing counts", "@daily", Timetable{Trigger: true, Start: at("2024-01-12")}, myWeek, "2024-01-12", 3},
		{"Friday's run comes with Friday", "0 0 * * 1-5", Timetable{}, "2024-01-05 2024-01-06", "2024-01-05 2024-01-08", 1},
		{"and with Sunday", "0 0 * * 1-5", Timetable{}, "2024-01-07 2024-01-08", "2024-01-05 2024-01-08", 1},
		{"a month that ends on a Friday has it", "0 0 * * 1-5", Timetable{}, "2023-06 2023-07", "2023-06-01 2023-06-02", 22},
		{"and so has the next", "0 0 * * 1-5", Timetable{}, "2023-07 2023-08", "2023-06-30 2023-07-03", 22},
		{"once is always its one run", "@once", Timetable{Start: at("2025")}, myWeek, "2025", 1},
		{"no schedule names no run", "", Timetable{}, myWeek, "", 0},
	}
	for _, tt := range tests {
		table := parse(t, tt.schedule, tt.base)
		got := slices.Collect(needed(table, Need{Period: span(tt.mine)}))
		if len(got) != tt.count || table.Dated() != (tt.count > 0) || tt.count > 0 && got[0] != span(tt.first) {
			t.Errorf("%s: got %v, want %d from %s", tt.name, got, tt.count, tt.first)
		}
	}
}

func TestSpan(t *testing.T) {
	t.Parallel()
	table := parse(t, "@daily", Timetable{Trigger: true})
	for given, want := range map[string]string{
		"2024-01-07":            "2024-01-06 2024-01-07",
		"2024-01-07T05":         "2024-01-07T05",
		"2024-01-01 2024-01-07": "2024-01-01 2024-01-07",
	} {
		if got := table.Span(span(given)); got != span(want) {
			t.Errorf("Span(%s) = %v, want %s", given, got, want)
		}
	}
}

func BenchmarkNext(b *testing.B) {
	for _, name := range []string{"UTC", "Europe/Warsaw"} {
		for _, schedule := range []string{"*/5 * * * *", "@daily", "0 9 * * FRI#3", "90s"} {
			b.Run(name+" "+schedule, func(b *testing.B) {
				now := at("2025-06-01")
				table := parse(b, schedule, Timetable{Location: zone(b, name)})
				intervals := table.Preview(now, 100)
				for i := 0; b.Loop(); i++ {
					table.Next(&intervals[i%len(intervals)], now, now)
				}
			})
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		if _, err := Parse("*/5 9-17 * * MON-FRI", Timetable{}); err != nil {
			b.Fatal(err)
		}
	}
}
