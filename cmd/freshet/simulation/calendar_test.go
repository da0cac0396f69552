package simulation

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// interval is half open. One whose ends are equal is an instant.
type interval struct{ start, end time.Time }

func (i interval) String() string        { return "[" + stamp(i.start) + ", " + stamp(i.end) + ")" }
func (i interval) length() time.Duration { return i.end.Sub(i.start) }
func (i interval) equal(o interval) bool { return i.start.Equal(o.start) && i.end.Equal(o.end) }

func (i interval) overlap(o interval) time.Duration {
	return max(earlier(i.end, o.end).Sub(later(i.start, o.start)), 0)
}

// coveredBy reports whether the parts together cover it. An instant covers whatever had ended by then.
func (i interval) coveredBy(parts []interval) bool {
	reached := i.start
	for _, part := range parts {
		if part.length() == 0 {
			reached = later(reached, part.end)
		}
	}
	for _, part := range slices.SortedFunc(slices.Values(parts), func(a, b interval) int { return a.start.Compare(b.start) }) {
		if !part.start.After(reached) {
			reached = later(reached, part.end)
		}
	}
	return !reached.Before(i.end)
}

func stamp(t time.Time) string { return t.UTC().Format("Mon 01-02 15:04") }

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// calendar says when a schedule fires. It knows durations, and crons of numbers, lists and ranges with no month.
type calendar struct {
	zone  *time.Location
	usual time.Duration // 0 until it is first asked for

	every  time.Duration
	anchor time.Time

	crons []cron
	off   []string // the days off, as dates
}

type cron struct {
	minute                 int
	hours, dates, weekdays []int // nil is every one
}

// polishHolidays are those of the months that scenarios reach.
var polishHolidays = []string{"2024-12-25", "2024-12-26", "2025-01-01", "2025-01-06", "2025-04-20", "2025-04-21", "2025-05-01", "2025-05-03",
	"2025-06-08", "2025-06-19", "2025-08-15", "2025-11-01", "2025-11-11", "2025-12-24", "2025-12-25", "2025-12-26", "2026-01-01", "2026-01-06"}

func newCalendar(d *document, registered time.Time) *calendar {
	c := &calendar{zone: d.location(), anchor: time.Unix(0, 0), off: d.SkipDates}
	if d.Holidays == "PL" {
		c.off = slices.Concat(c.off, polishHolidays)
	}
	for text := range strings.SplitSeq(d.Schedule, ";") {
		if fields := strings.Fields(text); len(fields) == 5 {
			c.crons = append(c.crons, cron{cronField(fields[0])[0], cronField(fields[1]), cronField(fields[2]), cronField(fields[4])})
		}
	}
	if c.crons != nil {
		return c
	}
	length, err := time.ParseDuration(d.Schedule)
	if err != nil {
		panic(err)
	}
	c.every = length
	if !d.StartDate.IsZero() && (d.Catchup || d.StartDate.Add(c.every).After(registered)) {
		c.anchor = d.StartDate
	}
	return c
}

func cronField(field string) (values []int) {
	if field == "*" {
		return nil
	}
	number := func(text string) int {
		n, err := strconv.Atoi(text)
		if err != nil {
			panic(err)
		}
		return n
	}
	for item := range strings.SplitSeq(field, ",") {
		from, to, _ := strings.Cut(item, "-")
		for n := number(from); n <= number(cmp.Or(to, from)); n++ {
			values = append(values, n)
		}
	}
	return values
}

// firingsOn lists the firings on the date that lies some days from a moment's.
func (c *calendar) firingsOn(t time.Time, days int) (firings []time.Time) {
	year, month, date := t.In(c.zone).Date()
	noon := time.Date(year, month, date+days, 12, 0, 0, 0, time.UTC)
	for _, due := range c.datesDueOn(noon) {
		for _, one := range c.crons {
			if one.dates != nil && !slices.Contains(one.dates, due.Day()) || one.weekdays != nil && !slices.Contains(one.weekdays, int(due.Weekday())) {
				continue
			}
			for _, hour := range one.hours {
				firings = append(firings, time.Date(year, month, date+days, hour, one.minute, 0, 0, c.zone).UTC())
			}
		}
	}
	slices.SortFunc(firings, time.Time.Compare)
	return firings
}

func (c *calendar) isOff(date time.Time) bool {
	return slices.Contains(c.off, date.Format(time.DateOnly))
}

// datesDueOn lists the dates whose firings happen on a date: its own unless it is a day off and, if the schedule is weekly or
// rarer, those of the days off for which it is the next working day.
func (c *calendar) datesDueOn(date time.Time) (dates []time.Time) {
	works := func(d time.Time) bool {
		return !c.isOff(d) && d.Weekday() != time.Saturday && d.Weekday() != time.Sunday
	}
	if c.isOff(date) {
		return nil
	}
	if c.off != nil && works(date) && c.usualLength() >= 7*day {
		for before := date.Add(-day); !works(before); before = before.Add(-day) {
			if c.isOff(before) {
				dates = append(dates, before)
			}
		}
	}
	return append(dates, date)
}

// after returns the first firing after t.
func (c *calendar) after(t time.Time) time.Time {
	if c.every != 0 {
		firing := c.latest(t).Add(c.every)
		for c.isOff(firing.In(c.zone)) {
			firing = firing.Add(c.every)
		}
		return firing
	}
	for days := 0; ; days++ {
		for _, firing := range c.firingsOn(t, days) {
			if firing.After(t) {
				return firing
			}
		}
	}
}

// latest returns the last firing at or before t.
func (c *calendar) latest(t time.Time) time.Time {
	if c.every != 0 {
		firing := t.Add(-((t.Sub(c.anchor)%c.every + c.every) % c.every))
		for c.isOff(firing.In(c.zone)) {
			firing = firing.Add(-c.every)
		}
		return firing
	}
	for days := 0; ; days-- {
		for _, firing := range slices.Backward(c.firingsOn(t, days)) {
			if !firing.After(t) {
				return firing
			}
		}
	}
}

func (c *calendar) fires(t time.Time) bool { return c.latest(t).Equal(t) }

// from returns the first interval that starts at or after t.
func (c *calendar) from(t time.Time) interval {
	start := c.after(t.Add(-time.Nanosecond))
	return interval{start, c.after(start)}
}

func (c *calendar) ds(t time.Time) string { return t.In(c.zone).Format(time.DateOnly) }

// usualLength is the median length of its intervals over a year, with no days off, on a clock that never changes.
func (c *calendar) usualLength() time.Duration {
	if c.usual != 0 {
		return c.usual
	}
	steady := *c
	steady.zone, steady.off = time.UTC, nil
	var lengths []time.Duration
	for i := steady.from(time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)); i.start.Year() == 2025; i = steady.from(i.end) {
		lengths = append(lengths, i.length())
	}
	slices.Sort(lengths)
	c.usual = lengths[len(lengths)/2]
	return c.usual
}
