package template

import (
	"fmt"
	"math"
	"strings"
	"time"
)

type momentKind int

const (
	zoned momentKind = iota // a datetime with a time zone
	naive                   // a datetime without one
	dateOnly
	timeOnly
)

// moment is a datetime, a date or a time of day. Unless it is zoned, t is a wall clock held in UTC.
type moment struct {
	t        time.Time
	kind     momentKind
	pendulum bool // made by pendulum, as Airflow's dates are, and so printed its way in a list
}

// clock holds a year, month, day, hour, minute, second and microsecond, which may be out of range.
type clock [7]int

const clockParams = "year? month? day? hour? minute? second? microsecond?"

func clockOf(t time.Time) clock {
	return clock{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond() / 1000}
}

func (c clock) utc() time.Time {
	return time.Date(c[0], time.Month(c[1]), c[2], c[3], c[4], c[5], c[6]*1000, time.UTC)
}

// checked is utc, for a clock that must be a real date and time.
func (c clock) checked() time.Time {
	t := c.utc()
	if clockOf(t) != c {
		panic(failure("there is no date and time %04d-%02d-%02d %02d:%02d:%02d", c[0], c[1], c[2], c[3], c[4], c[5]))
	}
	return t
}

// overridden replaces the parts that the first arguments give.
func (c clock) overridden(a *args) clock {
	for i := range min(len(c), len(a.values)) {
		c[i] = a.intOr(i, c[i])
	}
	return c
}

func daysIn(year, month int) int { return clock{year, month + 1, 0}.utc().Day() }

// wall returns what a clock on the wall shows, as a time in UTC.
func (m moment) wall() time.Time { return clockOf(m.t).utc() }

func (m moment) at(t time.Time) moment {
	if t.Year() < 1 || t.Year() > 9999 {
		panic(failure("a date is outside the years 1 to 9999"))
	}
	m.t = t
	return m
}

// showing returns the moment at which the clocks of m's zone show wall. A time that they skip moves forward.
// A time that they show twice keeps m's offset if it can, and is else the later one.
func (m moment) showing(wall time.Time) moment {
	zone := m.t.Location()
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before := offsetAt(wall.Add(-24 * time.Hour))
	for _, offset := range []time.Duration{offsetAt(m.t), offsetAt(wall.Add(24 * time.Hour))} {
		if t := wall.Add(-offset); offsetAt(t) == offset {
			return m.at(t.In(zone))
		}
	}
	return m.at(wall.Add(-before).In(zone))
}

// relabelled keeps the wall clock and changes the zone, which may be nil.
func (m moment) relabelled(zone *time.Location) moment {
	wall := m.wall()
	if zone == nil {
		return moment{t: wall, kind: naive, pendulum: m.pendulum}
	}
	return moment{t: wall.In(zone), pendulum: m.pendulum}.showing(wall)
}

func (m moment) in(zone *time.Location) moment {
	if m.kind != zoned {
		return m.relabelled(zone)
	}
	return m.at(m.t.In(zone))
}

// later moves by whole days on the calendar and by the rest in elapsed time,
// so that a day before midnight is midnight across a clock change too.
func (m moment) later(micros int) moment {
	days, rest := micros/microsPerDay, micros%microsPerDay
	if m.kind == dateOnly {
		days, _ = floorDivide(micros, microsPerDay)
		rest = 0
	}
	m = m.showing(m.wall().AddDate(0, 0, days))
	return m.at(m.t.Add(time.Duration(rest) * time.Microsecond))
}

// addMonths moves on the calendar, and stops at the end of a shorter month.
func addMonths(c clock, months int) clock {
	if months < -200_000 || months > 200_000 {
		panic(failure("a date is outside the years 1 to 9999"))
	}
	years, month := floorDivide(c[1]-1+months, 12)
	c[0], c[1] = c[0]+years, month+1
	c[2] = min(c[2], daysIn(c[0], c[1]))
	return c
}

func addMicros(t time.Time, micros int) time.Time {
	return time.UnixMicro(int64(addInts(int(t.UnixMicro()), micros))).In(t.Location())
}

func (m moment) mustMatch(other moment) {
	if m.kind != other.kind {
		names := [...]string{"datetime with a time zone", "datetime without a time zone", "date", "time"}
		panic(failure("cannot compare or subtract a %s and a %s: .date(), .naive() or tzinfo= makes them alike",
			names[m.kind], names[other.kind]))
	}
}

func (m moment) since(start moment) duration {
	m.mustMatch(start)
	return duration{micros: int(m.t.UnixMicro() - start.t.UnixMicro()), span: &[2]moment{start, m}}
}

func (m moment) offset(layout string) string {
	if m.kind != zoned {
		return ""
	}
	if _, seconds := m.t.Zone(); seconds%60 != 0 {
		layout += strings.TrimPrefix(layout, "-07")
	}
	return m.t.Format(layout)
}

// iso is Python's isoformat.
func (m moment) iso(separator, precision string) string {
	if precision == "auto" {
		precision = "seconds"
		if m.t.Nanosecond() != 0 {
			precision = "microseconds"
		}
	}
	var layout string
	switch precision {
	case "hours":
		layout = "15"
	case "minutes":
		layout = "15:04"
	case "seconds":
		layout = "15:04:05"
	case "milliseconds":
		layout = "15:04:05.000"
	case "microseconds":
		layout = "15:04:05.000000"
	default:
		panic(failure("timespec is auto, hours, minutes, seconds, milliseconds or microseconds, not %q", precision))
	}
	switch m.kind {
	case dateOnly:
		return m.t.Format(time.DateOnly)
	case timeOnly:
		return m.t.Format(layout)
	}
	return m.t.Format(time.DateOnly) + separator + m.t.Format(layout) + m.offset("-07:00")
}

func (m moment) repr() string {
	c := clockOf(m.t)
	first, end := 0, len(c)
	name := [...]string{"DateTime", "DateTime", "Date", "Time"}[m.kind]
	switch {
	case m.kind == dateOnly:
		end = 3
	case c[6] == 0 && c[5] == 0 && !m.pendulum:
		end = 5
	case c[6] == 0:
		end = 6
	}
	if m.kind == timeOnly {
		first = 3
	}
	if !m.pendulum {
		name = "datetime." + strings.ToLower(name)
	}
	parts := mapItems(c[first:end], func(n int) string { return fmt.Sprint(n) })
	if m.kind == zoned {
		parts = append(parts, fmt.Sprintf("tzinfo=Timezone('%s')", m.t.Location()))
	}
	return name + "(" + strings.Join(parts, ", ") + ")"
}

// weekday counts from Monday as 0.
func (m moment) weekday() int { return (int(m.t.Weekday()) + 6) % 7 }

func (m moment) quarter() int { return (int(m.t.Month()) + 2) / 3 }

// bounds returns the wall clocks at which the unit that holds m starts, and the next one starts.
func (m moment) bounds(unit string) (start, next time.Time) {
	c := clockOf(m.t)
	kept, step := 3, 1 // the last part of the clock that is kept grows by step
	switch unit {
	case "year":
		kept = 1
	case "quarter":
		kept, step, c[1] = 2, 3, 3*m.quarter()-2
	case "month":
		kept = 2
	case "week":
		step, c[2] = 7, c[2]-m.weekday()
	case "day":
	case "hour":
		kept = 4
	case "minute":
		kept = 5
	case "second":
		kept = 6
	default:
		panic(failure("the unit is year, quarter, month, week, day, hour, minute or second, not %q", unit))
	}
	first := clock{1, 1, 1}
	copy(first[:kept], c[:])
	following := first
	following[kept-1] += step
	return first.utc(), following.utc()
}

func (m moment) midnight(wall time.Time, days int) moment {
	return m.showing(clock{wall.Year(), int(wall.Month()), wall.Day() + days}.utc())
}

// zoneArgument reads a time zone given by name or as a value. It is nil for None.
func zoneArgument(a *args, i int) *time.Location {
	if !a.has(i) {
		return nil
	}
	if zone, ok := a.values[i].(*time.Location); ok {
		return zone
	}
	name := a.str(i)
	if strings.EqualFold(name, "utc") {
		return time.UTC
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		panic(failure("unknown time zone %q: use a name such as Europe/Warsaw", name))
	}
	return zone
}

func momentArgument(a *args, i int) moment {
	m, ok := a.values[i].(moment)
	if !ok {
		panic(a.mismatch(i, "a date"))
	}
	return m
}

// microsOf adds up the arguments from position first, each in its unit.
func microsOf(a *args, first int, units ...int) int {
	total, fraction := 0, 0.0
	for i, unit := range units {
		if n, ok := asInt(a.or(first+i, 0)); ok {
			total = addInts(total, multiplyInts(n, unit))
		} else {
			fraction += a.number(first+i) * float64(unit)
		}
	}
	return addInts(total, truncate(math.RoundToEven(fraction)))
}

const shiftParams = "years? months? weeks? days? hours? minutes? seconds? microseconds?"

// shiftOf reads the arguments of shiftParams.
func shiftOf(a *args) (months, micros int) {
	return addInts(multiplyInts(a.intOr(0, 0), 12), a.intOr(1, 0)),
		microsOf(a, 2, 7*microsPerDay, microsPerDay, microsPerHour, microsPerMinute, microsPerSecond, 1)
}
