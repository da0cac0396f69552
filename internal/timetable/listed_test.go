package timetable

import (
	"slices"
	"testing"
	"time"
)

func TestListedIntervals(t *testing.T) {
	on := func(day int) time.Time { return time.Date(2027, time.March, day, 0, 0, 0, 0, time.UTC) }
	table := Timetable{Location: time.UTC}
	for _, days := range [][]time.Time{{on(1), on(2)}, {on(5), on(6), on(9)}, {on(10), on(10)}} {
		if err := table.List(days...); err != nil {
			t.Fatal(err)
		}
	}
	first, second, third := table.Listed[0].Interval, table.Listed[1].Interval, table.Listed[2].Interval
	for _, tt := range []struct {
		name    string
		catchup bool
		now     time.Time
		want    []Interval
	}{
		{"with catchup each gets a run", true, on(20), []Interval{first, second, third}},
		{"without, the latest that is due", false, on(9), []Interval{second, third}},
		{"one that has ended but is not due displaces none", false, on(8), []Interval{first, second, third}},
	} {
		table.Catchup = tt.catchup
		if got := table.Preview(tt.now, 5); !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %v, want %v", tt.name, got, tt.want)
		}
	}
	if due := table.DueAt(second); !due.Equal(on(9)) {
		t.Errorf("the second is due at %s", due)
	}
	if got, listed := table.At(on(7)); got != second || listed {
		t.Errorf("a run triggered in a gap gets %v, %t", got, listed)
	}
	if got := slices.Collect(table.Between(on(2), on(10))); !slices.Equal(got, []Interval{second, third}) {
		t.Errorf("a backfill gets %v", got)
	}
	for _, bad := range [][]time.Time{{on(11)}, {on(12), on(11)}, {on(11), on(13), on(12)}, {on(10), on(11)}} {
		if table.List(bad...) == nil {
			t.Errorf("%v was taken", bad)
		}
	}
}
