package airflowimport

import (
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/timetable"
)

// cutOver moves start_date so that the runs due before cutover stay Airflow's, and every later one is Freshet's.
func (d *draft) cutOver(table timetable.Timetable, cutover time.Time) {
	start, ok := startAfter(table, cutover)
	if ok {
		d.document["start_date"] = start.In(table.Location).Format(time.RFC3339)
		return
	}
	text := "the schedule was left out, since its end_date is before the cut-over"
	if !table.Repeats() && table.Listed == nil {
		text = "@once was left out, since that run was Airflow's: trigger the DAG if it never ran"
	}
	d.notes = append(d.notes, Note{Text: text, Tasks: []string{}})
	d.unschedule()
}

func (d *draft) unschedule() {
	for _, key := range []string{"schedule", "schedule_mode", "intervals", "start_date", "end_date", "catchup"} {
		delete(d.document, key)
	}
}

// startAfter returns a start_date whose first run is the first that falls due at or after cutover. That run's interval
// starts before the cut-over, and a schedule that is a duration may count from start_date, so the cut-over itself seldom serves.
func startAfter(table timetable.Timetable, cutover time.Time) (time.Time, bool) {
	if !table.Start.Before(cutover) {
		return table.Start, true
	}
	if at := slices.IndexFunc(table.Listed, func(l timetable.Listed) bool { return !l.Due.Before(cutover) }); at >= 0 {
		return table.Listed[at].Start, true
	}
	if !table.Repeats() {
		return time.Time{}, false
	}
	before := cutover.Add(-time.Nanosecond)
	var last *timetable.Interval
	if ended, ok := table.LatestEndedBy(before); ok {
		last = &ended
	}
	first, ok := table.Next(last, before, time.Time{})
	if !ok {
		return time.Time{}, false
	}
	// Of two dates with the same runs the earlier is better, since it lets the DAG be triggered by hand at once.
	table.Start = cutover
	if same, ok := table.AsRegistered(before).Next(nil, before, time.Time{}); ok && same.Start.Equal(first.Start) {
		return cutover, true
	}
	return first.Start, true
}
