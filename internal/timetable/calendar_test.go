package timetable

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/timetable/holidays"
)

func calendarOf(tb testing.TB, regions, dates string) Calendar {
	tb.Helper()
	calendar, err := ParseCalendar(strings.Fields(regions), strings.Fields(dates))
	if err != nil {
		tb.Fatal(err)
	}
	return calendar
}

func TestCalendars(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ name, schedule, zone, regions, dates, from, firings string }{
		{"several crons fire at each, and once where they meet", "0 7 * * 1-5; 0 7,9 * * 5", "UTC", "", "", "2023-07-06", "07-06T07 07-07T07 07-07T09 07-10T07"},
		{"a holiday joins the interval before it", "0 0 * * 1-5", "UTC", "us", "2023-7-6", "2023-07-03", "07-03T00 07-05T00 07-07T00 07-10T00"},
		{"a holiday is off when it is observed too", "@daily", "UTC", "US", "", "2026-07-02", "07-02T00 07-05T00"},
		{"and that may be in the year before", "@daily", "UTC", "US", "", "2021-12-30", "12-30T00 01-02T00"},
		{"the day is the local one", "0 22 * * *", "America/New_York", "US", "", "2023-07-03", "07-03T02 07-04T02 07-06T02"},
		{"a duration keeps its grid", "10h", "UTC", "", "1970-01-02", "1970-01-01", "01-01T00 01-01T10 01-01T20 01-03T02"},
		{"a weekly firing moves", "0 9 * * 1", "UTC", "US", "", "2023-08-28", "08-28T09 09-05T09 09-11T09"},
		{"over the weekend, and a holiday after it", "0 9 * * 5", "UTC", "GB", "", "2024-03-22", "03-22T09 04-02T09 04-05T09"},
		{"a monthly firing on a plain weekend stays", "@monthly", "UTC", "US", "", "2022-12-01", "12-01T00 01-03T00 02-01T00 03-01T00 04-01T00"},
		{"twice a week is dropped", "0 9 * * 1; 0 9 * * 4", "UTC", "US", "", "2023-08-31", "08-31T09 09-07T09"},
		{"two regions add up", "@daily", "UTC", "DE-BY PL", "", "2023-04-30", "04-30T00 05-02T00 05-04T00"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			table := parse(t, tt.schedule, Timetable{Location: zone(t, tt.zone), Calendar: calendarOf(t, tt.regions, tt.dates), Start: at(tt.from), Catchup: true})
			var got []string
			for _, interval := range table.Preview(at(tt.from), len(strings.Fields(tt.firings))) {
				got = append(got, interval.Start.Format("01-02T15"))
			}
			if strings.Join(got, " ") != tt.firings {
				t.Errorf("it fires at %v, want %s", got, tt.firings)
			}
		})
	}
}

// The firings are checked against a list that is made one firing at a time, with no jumps and no search.
func TestFiringsWithDaysOffAreFoundFromAnyMoment(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	schedules := []string{"0 */5 * * *", "30 0 * * 1-5", "0 7 * * 1; 15 23 * * 6", "0 0 * * 0", "0 6 1,2 * *", "0 23 * * 5", "7h", "7d", "9d5h", "0 12 1,15,L * *"}
	zones := []string{"UTC", "America/Havana", "Europe/Warsaw", "Australia/Lord_Howe", "America/Santiago"}
	for range 150 {
		var dates []string
		for range random.IntN(30) {
			first := at("2023-01-01").AddDate(0, 0, random.IntN(365))
			for days := range 1 + random.IntN(4)*random.IntN(4) {
				dates = append(dates, first.AddDate(0, 0, days).Format(time.DateOnly))
			}
		}
		schedule, location := schedules[random.IntN(len(schedules))], zone(t, zones[random.IntN(len(zones))])
		calendar := calendarOf(t, []string{"", "US", "JP"}[random.IntN(3)], strings.Join(dates, " "))
		plain, table := parse(t, schedule, Timetable{Location: location}), parse(t, schedule, Timetable{Location: location, Calendar: calendar})
		var want []time.Time
		for firing := plain.after(at("2022-10-01")); firing.Before(at("2024-04-01")); firing = plain.after(firing) {
			local, days := firing.In(location), 0
			if calendar.isOff(local) && plain.Usual() < week {
				continue
			}
			for calendar.isOff(local) && !calendar.isWorkingDay(noon(local, days)) {
				days++
			}
			if days > 0 {
				local = local.AddDate(0, 0, days)
			}
			want = append(want, local.UTC())
		}
		slices.SortFunc(want, time.Time.Compare)
		want = slices.Compact(want)
		for i := range 60 {
			moment := at("2023-01-01").Add(time.Duration(random.Int64N(int64(365 * day))))
			next, _ := slices.BinarySearchFunc(want, moment.Add(1), time.Time.Compare)
			if i%2 == 0 {
				moment = want[next-1]
			}
			if floor, after := table.floor(moment), table.after(moment); !floor.Equal(want[next-1]) || !after.Equal(want[next]) {
				t.Fatalf("%q in %s with %v, around %s: got %s and %s, want %s and %s", schedule, location, calendar, moment, floor, after, want[next-1], want[next])
			}
		}
	}
}

func TestDaysOffDoNotCountTowardsADeadline(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		name, schedule, from string
		allowed              time.Duration
		want                 string
	}{
		{"with none in between", "@daily", "2023-07-05T10", 3 * time.Hour, "2023-07-05T13"},
		{"across a holiday", "@daily", "2023-07-03T22", 3 * time.Hour, "2023-07-05T01"},
		{"from within one", "", "2023-07-04T10", time.Hour, "2023-07-05T01"},
		{"up to the start of one", "@daily", "2023-07-03", day, "2023-07-05"},
		{"a weekend counts", "@daily", "2023-07-06T12", day, "2023-07-08T12"},
		{"unless a firing moves across it", "0 9 * * 5", "2023-07-06T12", day, "2023-07-10T12"},
	} {
		table := parse(t, tt.schedule, Timetable{Calendar: calendarOf(t, "US", "2023-07-07")})
		if got := table.Deadline(at(tt.from), tt.allowed); !got.Equal(at(tt.want)) {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestAnEditOfTheCalendarKeepsThePastAndLeavesNoTimeOut(t *testing.T) {
	t.Parallel()
	old := parse(t, "@daily", Timetable{Calendar: calendarOf(t, "", "2023-07-02")})
	edited := parse(t, "@daily", Timetable{Calendar: calendarOf(t, "US", "2023-07-05")})
	last := span("2023-07-04 2023-07-05")
	history := NewHistory(old, at("2023-07-01")).Edited(Edit{Old: old, New: edited, Last: &last, Now: at("2023-07-05T10")})
	got := slices.Collect(edited.With(history).Between(at("2023-07-01"), at("2023-07-06")))
	want := spans("2023-07-01 2023-07-03", "2023-07-03 2023-07-04", "2023-07-04 2023-07-05", "2023-07-05 2023-07-06", "2023-07-06 2023-07-07")
	if !slices.EqualFunc(got, want, Interval.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCalendarsThatAreRefused(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ schedule, regions, dates, want string }{
		{"@daily", "USA", "", "use one of AR, AT"},
		{"@daily", "AU", "", "use one of AU-ACT, AU-NSW"},
		{"@daily", "", "2027-02-30", "is not a day"},
		{"@daily", "", "2027-12-24T10:00", "with no time"},
		{"@daily", "", strings.Repeat("2027-12-24 ", 1001), "the limit is 1000"},
		{"0 * 25 12 *", "US", "", "it never fires"},
		{"@daily; 1h", "", "", `and not "1h"`},
		{"@daily; @once", "", "", `and not "@once"`},
		{"@daily; 0 25 * * *", "", "", `in "0 25 * * *"`},
		{";", "", "", "it has 0 crons"},
	} {
		calendar, err := ParseCalendar(strings.Fields(tt.regions), strings.Fields(tt.dates))
		if err == nil {
			_, err = Parse(tt.schedule, Timetable{Calendar: calendar})
		}
		if err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%q with %q and %.20q: got %v, want %s", tt.schedule, tt.regions, tt.dates, err, tt.want)
		}
	}
}

func TestEveryRegionHasAFewHolidaysInEveryYear(t *testing.T) {
	t.Parallel()
	for _, region := range holidays.Regions() {
		for _, year := range []int{holidays.FirstYear, 2000, 2027, 2100, holidays.LastYear} {
			count := 0
			for date := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC); date.Year() == year; date = date.Add(day) {
				if holidays.On(region, date) != "" {
					count++
				}
			}
			if count < 3 || count > 40 {
				t.Errorf("%s has %d days off in %d", region, count, year)
			}
		}
	}
}

func BenchmarkNextIntervalWithDaysOff(b *testing.B) {
	var dates []string
	for i := range maxSkipDates {
		dates = append(dates, at("2020-01-01").AddDate(0, 0, 3*i).Format(time.DateOnly))
	}
	for name, calendar := range map[string]Calendar{"none": {}, "holidays": calendarOf(b, "US", ""), "most": calendarOf(b, "US", strings.Join(dates, " "))} {
		table, last := parse(b, "0 7 * * 1-5", Timetable{Calendar: calendar}), span("2027-07-01T07 2027-07-02T07")
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				table.Next(&last, last.End, last.End)
			}
		})
	}
}
