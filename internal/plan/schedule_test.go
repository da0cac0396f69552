package plan

import (
	"testing"
	"time"
)

func TestDue(t *testing.T) {
	t.Parallel()
	const catchup = ", catchup: true"
	pausedUntilThe5th := func(d *Dag) { d.History = d.History.Paused(true, july(2, 1)).Paused(false, july(5, 1)) }
	outage := []Interval{{Start: july(2, 1), End: july(5, 1)}}
	// The interval of the 1st has had its run, and it is noon on the 6th.
	tests := []struct {
		name, keys string
		arrange    func(*Dag)
		outages    []Interval
		places     int
		due, next  string
	}{
		{name: "a slow server loses no interval, with no place free", due: "2-3 3-4 4-5 5-6", next: "7"},
		{name: "a paused DAG gets none", arrange: func(d *Dag) { d.Paused = true }, places: 9, next: "never"},
		{name: "nor does one whose file is gone", arrange: func(d *Dag) { d.Active = false }, places: 9, next: "never"},
		{name: "of a pause only the latest runs", arrange: pausedUntilThe5th, due: "4-5 5-6", next: "7"},
		{name: "of an outage only the latest runs", outages: outage, due: "4-5 5-6", next: "7"},
		{name: "catchup makes up a pause", keys: catchup, arrange: pausedUntilThe5th, places: 9, due: "2-3 3-4 4-5 5-6", next: "7"},
		{name: "catchup goes only as far as there are places", keys: catchup, outages: outage, places: 2, due: "2-3 3-4", next: "never"},
		{name: "what ended after the outage needs no place", keys: catchup, outages: outage, places: 3, due: "2-3 3-4 4-5 5-6", next: "7"},
		{name: "the last interval starts at end_date", keys: ", end_date: 2023-07-03", due: "2-3 3-4", next: "never"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			d := newWorld(t, oneTask("d", `schedule: "@daily", start_date: 2023-07-01`+tt.keys)).dags["d"]
			d.LastInterval = new(days(1, 2))
			if tt.arrange != nil {
				tt.arrange(d)
			}
			due, next := d.Due(july(6, 12), tt.outages, tt.places)
			expect(t, "due", spans(due...), tt.due)
			expect(t, "when to ask again", short(next), tt.next)
		})
	}
}

func TestAnIntervalIsDueWhenItEndsAndNoSooner(t *testing.T) {
	t.Parallel()
	d := newWorld(t, oneTask("d", since("@daily", 1))).dags["d"]
	for now, want := range map[time.Time]string{july(2).Add(-time.Nanosecond): "", july(2): "1-2"} {
		due, _ := d.Due(now, nil, 1)
		expect(t, "due at "+now.String(), spans(due...), want)
	}
}

func TestALongBacklogIsDueInParts(t *testing.T) {
	t.Parallel()
	due, next := newWorld(t, oneTask("d", since("@hourly", 1))).dags["d"].Due(july(20), nil, 1000)
	if len(due) != maxDue || !next.Equal(july(20)) {
		t.Errorf("%d intervals are due, and more at %s", len(due), next)
	}
}
