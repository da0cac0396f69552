// Package timetable turns a schedule into data intervals. It reads no clock, and every time it returns is in UTC.
package timetable

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// maxScheduleText is far above the 400 characters that listing every value of every cron field takes.
const maxScheduleText = 1000

// Interval is a data interval. Start equals End for an instant.
type Interval struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// Instant reports whether the interval has no length.
func (i Interval) Instant() bool { return i.Start.Equal(i.End) }

// Equal reports whether two intervals have the same ends, in whatever zones.
func (i Interval) Equal(other Interval) bool {
	return i.Start.Equal(other.Start) && i.End.Equal(other.End)
}

// Holds reports whether another interval lies within this one.
func (i Interval) Holds(other Interval) bool {
	return !other.Start.Before(i.Start) && !other.End.After(i.End)
}

// Join sorts intervals in place, and returns them with those that touch or overlap made one.
func Join(intervals []Interval) (joined []Interval) {
	slices.SortFunc(intervals, func(a, b Interval) int { return a.Start.Compare(b.Start) })
	for _, next := range intervals {
		if n := len(joined); n > 0 && !next.Start.After(joined[n-1].End) {
			joined[n-1].End = later(joined[n-1].End, next.End)
		} else {
			joined = append(joined, next)
		}
	}
	return joined
}

func instant(moment time.Time) Interval { return Interval{moment.UTC(), moment.UTC()} }

// Timetable is a schedule with its zone and bounds. Its zero value, given a Location, has no schedule.
type Timetable struct {
	Location *time.Location
	Start    time.Time // zero when there is no start_date
	End      time.Time // zero when there is no end_date; bounds an interval's start, inclusively
	Catchup  bool
	Trigger  bool // schedule_mode: trigger
	Calendar Calendar

	// At most one of these is set.
	Listed []Listed
	crons  *cronList
	every  time.Duration
	once   bool

	text   string    // the schedule, in one spelling
	anchor time.Time // where a duration counts from, if catchup does not decide that
	eras   []Era     // see With
}

var presets = map[string]string{
	"@hourly":    "0 * * * *",
	"@daily":     "0 0 * * *",
	"@midnight":  "0 0 * * *",
	"@weekly":    "0 0 * * 0",
	"@monthly":   "0 0 1 * *",
	"@quarterly": "0 0 1 */3 *",
	"@yearly":    "0 0 1 1 *",
	"@annually":  "0 0 1 1 *",
}

// Parse returns base with this schedule: a cron expression or a preset, several of them, a duration, or nothing.
func Parse(schedule string, base Timetable) (Timetable, error) {
	if len(schedule) > maxScheduleText {
		return Timetable{}, fmt.Errorf("schedule %.40q… has more than %d characters", schedule, maxScheduleText)
	}
	t := base
	t.crons, t.every, t.once = nil, 0, false
	if t.Location == nil {
		t.Location = time.UTC
	}
	text := strings.TrimSpace(schedule)
	var err error
	switch preset := strings.ToLower(text); {
	case text == "":
	case preset == "@once":
		t.once = true
	case presets[preset] != "" || strings.Contains(text, ";"):
		t.crons, err = parseCrons(text)
	case text[0] == '@':
		err = errPreset
	case looksLikeCron(text):
		t.crons, err = parseCrons(text)
	case presets["@"+preset] != "" || preset == "once":
		err = fmt.Errorf("a preset begins with @: write %q", "@"+preset)
	default:
		t.every, err = parsePeriod(text)
	}
	if err == nil {
		err = t.checkCalendar()
	}
	if err != nil {
		return Timetable{}, fmt.Errorf("schedule %q: %w", schedule, err)
	}
	switch {
	case t.crons != nil:
		t.text = t.crons.text
	case t.every > 0:
		t.text = FormatDuration(t.every)
	default:
		t.text = strings.ToLower(text)
	}
	return t, nil
}

var errPreset = errors.New("no such preset: use @once, @hourly, @daily, @weekly, @monthly, @quarterly or @yearly")

// looksLikeCron tells a cron expression, even a faulty one, from a duration with spaces such as "1h 30m".
func looksLikeCron(text string) bool {
	return strings.Contains(text, "*") || len(strings.Fields(text)) >= cronFields-1
}

func parsePeriod(text string) (time.Duration, error) {
	every, err := ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("it is not five cron fields or a preset such as @daily, and %w", err)
	}
	if every <= 0 || every%time.Millisecond != 0 {
		return 0, errors.New("a period must be positive, and a whole number of milliseconds")
	}
	return every, nil
}

// Scheduled reports whether there is a schedule.
func (t Timetable) Scheduled() bool { return t.once || t.Listed != nil || t.Repeats() }

// Repeats is false without a schedule, for @once, and for listed intervals.
func (t Timetable) Repeats() bool { return t.crons != nil || t.every > 0 }

// InBounds reports whether a logical date lies between start_date and end_date.
func (t Timetable) InBounds(logical time.Time) bool {
	return !t.beforeStart(logical) && (t.End.IsZero() || !logical.After(t.End))
}

func (t Timetable) beforeStart(logical time.Time) bool {
	return !t.Start.IsZero() && logical.Before(t.Start)
}
