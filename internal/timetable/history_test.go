package timetable

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// scheduled is a DAG's schedule as the scheduler and registration drive it.
type scheduled struct {
	plain   Timetable
	history History
	now     time.Time
	runs    []Interval
}

func register(table Timetable, now time.Time) *scheduled {
	return &scheduled{plain: table, history: NewHistory(table, now), now: now}
}

func (s *scheduled) table() Timetable { return s.plain.With(s.history) }

func (s *scheduled) last() *Interval {
	if len(s.runs) == 0 {
		return nil
	}
	return &s.runs[len(s.runs)-1]
}

// runUntil makes the runs that are due by a moment.
func (s *scheduled) runUntil(now time.Time) {
	s.now = now
	for {
		next, ok := s.table().NextAround(s.last(), time.Time{}, s.history.Breaks(nil, now))
		if !ok || next.End.After(now) {
			return
		}
		s.runs = append(s.runs, next)
	}
}

func (s *scheduled) edit(table Timetable) {
	s.history = s.history.After(s.last()).Edited(Edit{Old: s.plain, New: table, Last: s.last(), Now: s.now})
	s.plain = table
}

func TestAnEditIsBridged(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, from, to, zone string
		catchup              bool
		editedAt             string
		bridge, logicalDate  string
	}{
		{"an earlier hour", "0 7 * * *", "0 3 * * *", "UTC", false, "2024-01-03T12", "2024-01-03T07 2024-01-04T03", "2024-01-03T07"},
		{"a later hour stretches back", "0 3 * * *", "0 7 * * *", "UTC", false, "2024-01-03T04", "2024-01-03T03 2024-01-04T07", "2024-01-03T07"},
		{"with catchup, to the first firing", "@weekly", "0 6 * * 2-6", "UTC", true, "2024-01-05T12", "2023-12-31 2024-01-02T06", "2023-12-31"},
		{"without, to the latest", "@weekly", "0 6 * * 2-6", "UTC", false, "2024-01-05T12", "2023-12-31 2024-01-05T06", "2023-12-31"},
		{"a zone to the east", "@daily", "@daily", "Europe/Berlin", false, "2024-01-03T12", "2024-01-03 2024-01-03T23", "2024-01-03"},
		{"a zone to the west repeats no date", "@daily", "@daily", "America/New_York", false, "2024-01-03T01", "2024-01-03 2024-01-04T05", "2024-01-03T05"},
	}
	for _, tt := range tests {
		base := Timetable{Start: at("2023-12"), Catchup: tt.catchup}
		s := register(parse(t, tt.from, base), at("2023-12"))
		s.runUntil(at(tt.editedAt))
		base.Location = zone(t, tt.zone)
		s.edit(parse(t, tt.to, base))
		bridge, ok := s.table().Bridge(s.last())
		if date := s.table().LogicalDate(bridge); !ok || bridge != span(tt.bridge) || !date.Equal(at(tt.logicalDate)) {
			t.Errorf("%s: the bridge is %v (%v), with the logical date %v", tt.name, bridge, ok, date)
		}
		if got, on := s.table().At(at(tt.logicalDate)); got != bridge || !on {
			t.Errorf("%s: its date has the interval %v", tt.name, got)
		}
	}
}

func TestWhatGetsNoBridge(t *testing.T) {
	t.Parallel()
	base := Timetable{Start: at("2024")}
	seven, three := parse(t, "0 7 * * *", base), parse(t, "0 3 * * *", base)
	tests := map[string]struct {
		change func(*scheduled)
		next   string
	}{
		"an edit that is undone":  {func(s *scheduled) { s.edit(three); s.edit(seven) }, "2024-01-03T07 2024-01-04T07"},
		"a time with no schedule": {func(s *scheduled) { s.edit(parse(t, "", base)); s.edit(three) }, "2024-01-04T03 2024-01-05T03"},
		"trigger mode":            {func(s *scheduled) { s.edit(parse(t, "0 3 * * *", Timetable{Trigger: true})) }, "2024-01-04T03"},
		"a pause over one firing": {func(s *scheduled) {
			s.edit(parse(t, "0 3 * * 0", base))
			s.history, s.now = s.history.Paused(true, s.now), at("2024-01-04T12")
			s.history = s.history.Paused(false, s.now).WithoutSpannedBridge(s.plain, s.last(), s.now)
		}, "2024-01-07T03 2024-01-14T03"},
		"a long pause": {func(s *scheduled) {
			s.history, s.now = s.history.Paused(true, s.now), at("2024-01-20T12")
			s.edit(three)
			s.history = s.history.Paused(false, s.now)
		}, "2024-01-19T03 2024-01-20T03"},
	}
	for name, tt := range tests {
		s := register(seven, at("2024"))
		s.runUntil(at("2024-01-03T12"))
		tt.change(s)
		if got, _ := s.table().NextAround(s.last(), at("2024"), s.history.Breaks(nil, s.now)); got != span(tt.next) {
			t.Errorf("after %s comes %v, want %s", name, got, tt.next)
		}
	}
}

func TestIntervalsTileAcrossEdits(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(9, 10))
	random := func() Timetable {
		return parse(t, pick(r, "0 7 * * *", "0 3 * * *", "@daily", "0 0 * * 1-5", "30 */6 * * *", "7h", "@weekly"),
			Timetable{Location: zone(t, pick(r, "UTC", "Asia/Tokyo", "America/New_York")), Start: at("2024-03"), Catchup: r.IntN(2) == 0})
	}
	for range 200 {
		s := register(random(), at("2024-03"))
		for range 12 {
			s.runUntil(s.now.Add(time.Duration(r.Int64N(int64(4 * day)))))
			s.edit(random())
		}
		s.runUntil(s.now.Add(2 * week))
		table := s.table()
		for i, run := range s.runs[1:] {
			if !run.Start.Equal(s.runs[i].End) {
				t.Fatalf("%v follows %v, with %+v", run, s.runs[i], s.history)
			}
			if latest, _ := table.LatestEndedBy(run.End.Add(-1)); latest != s.runs[i] {
				t.Fatalf("before %v comes %v, want %v", run, latest, s.runs[i])
			}
		}
		if got := slices.Collect(table.Between(s.runs[0].Start, table.LogicalDate(*s.last()))); !slices.Equal(got, s.runs) {
			t.Fatalf("the history gives %v, but these ran: %v", got, s.runs)
		}
		if got := slices.Collect(needed(table, Need{Period: Interval{s.runs[0].Start, s.last().End}})); !slices.Equal(got, s.runs) {
			t.Fatalf("their whole time needs %v, but these ran: %v", got, s.runs)
		}
	}
}

func TestOnlyBreaksSkipIntervals(t *testing.T) {
	t.Parallel()
	s := register(parse(t, "@daily", Timetable{Start: at("2024")}), at("2024"))
	s.history = s.history.Paused(true, at("2024-01-03T12")).Paused(false, at("2024-01-06T12"))
	s.runUntil(at("2024-01-08T12")) // a scheduler that had not looked since registration
	if want := spans("2024-01-01 2024-01-02", "2024-01-02 2024-01-03", "2024-01-05 2024-01-06", "2024-01-06 2024-01-07", "2024-01-07 2024-01-08"); !slices.Equal(s.runs, want) {
		t.Errorf("got %v, want %v", s.runs, want)
	}
}

func TestADurationCountsFromAStartThatIsNotOver(t *testing.T) {
	t.Parallel()
	table := parse(t, "1d", Timetable{Start: at("2024-01-01T07")})
	for registered, want := range map[string]string{"2024-01-01T12": "2024-01-03T07 2024-01-04T07", "2024-01-02T12": "2024-01-03 2024-01-04"} {
		s := register(table, at(registered))
		s.runUntil(at("2024-01-03T12"))
		s.edit(parse(t, "", Timetable{})) // a file that is half written
		s.edit(table)
		s.runUntil(at("2024-01-04T12"))
		if *s.last() != span(want) {
			t.Errorf("registered at %s, it ran %v", registered, s.runs)
		}
	}
}

func TestUsualLength(t *testing.T) {
	t.Parallel()
	for schedule, want := range map[string]time.Duration{
		"0 0 * * 1-5": day, "@monthly": 31 * day, "0 9-17 * * *": time.Hour, "0 6,8 * * *": 22 * time.Hour, "* * * * *": time.Minute, "90m": 90 * time.Minute,
	} {
		if got := parse(t, schedule, Timetable{Location: zone(t, "Europe/Warsaw")}).Usual(); got != want {
			t.Errorf("%s usually lasts %s, want %s", schedule, got, want)
		}
	}
}

func TestNeededWithAnEndOrAStart(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, schedule string
		need           Need
		first, last    string
		partial        bool
	}{
		{"only_ended leaves Friday out", "0 0 * * 1-5", Need{Period: span("2023-06 2023-07"), OnlyEnded: true}, "2023-06-01 2023-06-02", "2023-06-29 2023-06-30", false},
		{"or takes the latest", "0 0 * * 1-5", Need{Period: span("2023-07-01 2023-07-02"), OnlyEnded: true}, "2023-06-29 2023-06-30", "2023-06-29 2023-06-30", false},
		{"a late start", "@daily", Need{Period: span("2024-01-07 2024-01-14"), From: at("2024-01-12")}, "2024-01-12 2024-01-13", "2024-01-13 2024-01-14", true},
		{"an hour of the first day", "@daily", Need{Period: span("2024-01-12T10 2024-01-12T11"), From: at("2024-01-12")}, "2024-01-12 2024-01-13", "2024-01-12 2024-01-13", true},
		{"but no day long before it", "@daily", Need{Period: span("2023-01-12 2023-01-13"), From: at("2024-01-12")}, "2023-01-12 2023-01-13", "2023-01-12 2023-01-13", false},
	}
	for _, tt := range tests {
		if got := parse(t, tt.schedule, Timetable{}).Needed(tt.need); got.First != span(tt.first) || got.Last != span(tt.last) || got.Partial != tt.partial {
			t.Errorf("%s: got %v", tt.name, got)
		}
	}
}
