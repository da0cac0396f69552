package template

import (
	"cmp"
	"time"
)

// dateForms are the filters that print a date as ds and its kin do.
var dateForms = map[string]func(moment) string{
	"ds":                func(m moment) string { return m.t.Format(time.DateOnly) },
	"ds_nodash":         func(m moment) string { return m.t.Format("20060102") },
	"ts":                func(m moment) string { return m.iso("T", "auto") },
	"ts_nodash":         func(m moment) string { return m.t.Format("20060102T150405") },
	"ts_nodash_with_tz": func(m moment) string { return m.t.Format("20060102T150405") + m.fraction() + m.offset("-0700") },
}

// DateForm prints t as the context name of this name does, such as ds or ts_nodash.
func DateForm(name string, t time.Time) (text string, found bool) {
	form, found := dateForms[name]
	if !found {
		return "", false
	}
	return form(moment{t: t.Truncate(time.Microsecond)}), true
}

func (m moment) fraction() string {
	if m.t.Nanosecond() == 0 {
		return ""
	}
	return m.t.Format(".000000")
}

func clockPart(i int) function { return property(func(m moment) int { return clockOf(m.t)[i] }) }

func layoutMethod(layout string) function {
	return nullary(func(m moment) string { return m.t.Format(layout) })
}

func momentMembers() map[string]table {
	printing := table{
		"strftime": define("format", func(_ *evaluator, m moment, a *args) any { return m.strftime(a.str(0)) }),
		"format":   define("fmt", func(_ *evaluator, m moment, a *args) any { return m.format(a.str(0)) }),
		"isoformat": define("sep? timespec?", func(_ *evaluator, m moment, a *args) any {
			return m.iso(a.strOr(0, "T"), a.strOr(1, "auto"))
		}),
	}
	ofDay := table{"hour": clockPart(3), "minute": clockPart(4), "second": clockPart(5), "microsecond": clockPart(6)}
	calendar := merged(printing, calendarParts(), calendarMoves())
	return map[string]table{"date": calendar, "time": merged(printing, ofDay), "datetime": merged(calendar, ofDay, instantMembers())}
}

func calendarParts() table {
	return table{
		"year":          clockPart(0),
		"month":         clockPart(1),
		"day":           clockPart(2),
		"quarter":       property(moment.quarter),
		"day_of_week":   property(moment.weekday),
		"day_of_year":   property(func(m moment) int { return m.t.YearDay() }),
		"days_in_month": property(func(m moment) int { return daysIn(m.t.Year(), int(m.t.Month())) }),
		"week_of_month": property(func(m moment) int { return (m.t.Day() - m.weekday() + 12) / 7 }),
		"week_of_year": property(func(m moment) int {
			_, week := m.t.ISOWeek()
			return week
		}),
		"weekday":      nullary(moment.weekday),
		"isoweekday":   nullary(func(m moment) int { return m.weekday() + 1 }),
		"is_leap_year": nullary(func(m moment) bool { return daysIn(m.t.Year(), 2) == 29 }),
		"toordinal":    nullary(func(m moment) int { return int(m.wall().Unix()-time.Time{}.Unix())/86400 + 1 }),
		"isocalendar": nullary(func(m moment) *list {
			year, week := m.t.ISOWeek()
			return &list{kind: "tuple", items: []any{year, week, m.weekday() + 1}, fields: []string{"year", "week", "weekday"}}
		}),
		"ctime":                    layoutMethod(time.ANSIC),
		"to_date_string":           layoutMethod(time.DateOnly),
		"to_formatted_date_string": layoutMethod("Jan 02, 2006"),
		"diff": define("dt? abs?", func(e *evaluator, m moment, a *args) any {
			d := e.otherOrNow(m, a, 0).since(m)
			if d.micros < 0 && truthy(a.or(1, true)) {
				return m.since(d.span[1])
			}
			return d
		}),
		"diff_for_humans": define("other? absolute?", func(e *evaluator, m moment, a *args) any {
			return humanize(m, e.otherOrNow(m, a, 0), !a.has(0), a.flag(1))
		}),
	}
}

func (e *evaluator) now() moment { return moment{t: e.scope.Now().UTC().Truncate(time.Microsecond)} }

// otherOrNow returns an argument, or the present as the same kind of moment as m.
func (e *evaluator) otherOrNow(m moment, a *args, i int) moment {
	if a.has(i) {
		return momentArgument(a, i)
	}
	now := e.now()
	if m.kind == dateOnly {
		return now.date()
	}
	now.kind = m.kind
	return now
}

func (m moment) date() moment {
	return moment{t: m.wall().Truncate(24 * time.Hour), kind: dateOnly, pendulum: m.pendulum}
}

func weekdayArgument(a *args, i, fallback int) int {
	day := a.intOr(i, fallback)
	if day < 0 || day > 6 {
		panic(failure("%s needs a day of the week from 0 (Monday) to 6", a.name))
	}
	return day
}

func calendarMoves() table {
	shifting := func(sign int) function {
		return define(shiftParams, func(_ *evaluator, m moment, a *args) any {
			months, micros := shiftOf(a)
			months, micros = multiplyInts(sign, months), multiplyInts(sign, micros)
			if m.kind == dateOnly && micros%microsPerDay != 0 {
				panic(failure("a date moves by whole days"))
			}
			// As in pendulum, a move that names no calendar unit is elapsed time.
			if months == 0 && !a.flag(2) && !a.flag(3) {
				return m.at(addMicros(m.t, micros))
			}
			return m.showing(addMicros(addMonths(clockOf(m.t), months).utc(), micros))
		})
	}
	stepping := func(sign int) function {
		return define("day_of_week?", func(_ *evaluator, m moment, a *args) any {
			gap := sign * (weekdayArgument(a, 0, m.weekday()) - m.weekday())
			return m.midnight(m.wall(), sign*((gap+6)%7+1))
		})
	}
	edge := func(sign int) function {
		return define("unit day_of_week?", func(_ *evaluator, m moment, a *args) any {
			start, next := m.bounds(a.str(0))
			day := moment{t: start}
			if sign < 0 {
				day.t = next.AddDate(0, 0, -1)
			}
			gap := sign * (weekdayArgument(a, 1, day.weekday()) - day.weekday())
			return m.midnight(day.t, sign*((gap+7)%7))
		})
	}
	replacing := func(zoneParam string) function {
		return define(clockParams+" "+zoneParam, func(_ *evaluator, m moment, a *args) any {
			wall := clockOf(m.t).overridden(a).checked()
			switch {
			case m.kind == dateOnly:
				return m.at(wall).date()
			case a.given(7):
				return m.at(wall).relabelled(zoneArgument(a, 7))
			}
			return m.showing(wall)
		})
	}
	return table{
		"add":      shifting(1),
		"subtract": shifting(-1),
		"next":     stepping(1),
		"previous": stepping(-1),
		"first_of": edge(1),
		"last_of":  edge(-1),
		"replace":  replacing("tzinfo?"),
		"set":      replacing("tz?"),
		"start_of": define("unit", func(_ *evaluator, m moment, a *args) any {
			start, _ := m.bounds(a.str(0))
			return m.showing(start)
		}),
		"end_of": define("unit", func(_ *evaluator, m moment, a *args) any {
			_, next := m.bounds(a.str(0))
			m = m.showing(next.Add(-time.Microsecond))
			if m.kind == dateOnly {
				return m.date()
			}
			return m
		}),
	}
}

func instantMembers() table {
	// zonal gives None for a datetime without a time zone.
	zonal := func(get func(m moment, abbreviation string, offset int) any) func(moment) any {
		return func(m moment) any {
			if m.kind != zoned {
				return nil
			}
			abbreviation, offset := m.t.Zone()
			return get(m, abbreviation, offset)
		}
	}
	return table{
		"timestamp":     nullary(func(m moment) float64 { return float64(m.t.UnixMicro()) / microsPerSecond }),
		"int_timestamp": property(func(m moment) int { return int(m.t.Unix()) }),
		"date":          nullary(moment.date),
		"naive":         nullary(func(m moment) moment { return m.relabelled(nil) }),
		"time": nullary(func(m moment) moment {
			c := clockOf(m.t)
			copy(c[:], []int{1900, 1, 1})
			return moment{t: c.utc(), kind: timeOnly, pendulum: m.pendulum}
		}),
		"at": define("hour minute? second? microsecond?", func(_ *evaluator, m moment, a *args) any {
			c := clockOf(m.t)
			c[3], c[4], c[5], c[6] = a.int(0), a.intOr(1, 0), a.intOr(2, 0), a.intOr(3, 0)
			return m.showing(c.checked())
		}),
		"on": define("year month day", func(_ *evaluator, m moment, a *args) any {
			return m.showing(clockOf(m.t).overridden(a).checked())
		}),
		"in_timezone": define("tz", func(_ *evaluator, m moment, a *args) any { return m.in(cmp.Or(zoneArgument(a, 0), time.UTC)) }),
		"astimezone": define("tz?", func(_ *evaluator, m moment, a *args) any {
			m.kind = zoned
			return m.in(cmp.Or(zoneArgument(a, 0), time.UTC))
		}),
		"tzinfo":        property(zonal(func(m moment, _ string, _ int) any { return m.t.Location() })),
		"timezone_name": property(zonal(func(m moment, _ string, _ int) any { return m.t.Location().String() })),
		"offset":        property(zonal(func(_ moment, _ string, offset int) any { return offset })),
		"offset_hours":  property(zonal(func(_ moment, _ string, offset int) any { return float64(offset) / 3600 })),
		"tzname":        nullary(zonal(func(_ moment, abbreviation string, _ int) any { return abbreviation })),
		"utcoffset":     nullary(zonal(func(_ moment, _ string, offset int) any { return duration{micros: offset * microsPerSecond} })),
		"is_dst":        nullary(func(m moment) bool { return m.t.IsDST() }),

		"to_time_string":         layoutMethod(time.TimeOnly),
		"to_datetime_string":     layoutMethod(time.DateTime),
		"to_day_datetime_string": layoutMethod("Mon, Jan 2, 2006 3:04 PM"),
		"to_atom_string":         nullary(func(m moment) string { return m.iso("T", "seconds") }),
		"to_rfc2822_string":      layoutMethod(time.RFC1123Z),
		"to_rfc3339_string":      nullary(dateForms["ts"]),
		"to_iso8601_string": nullary(func(m moment) string {
			if m.kind == zoned && m.t.Location().String() == "UTC" {
				return m.relabelled(nil).iso("T", "auto") + "Z"
			}
			return m.iso("T", "auto")
		}),
	}.alias("in_tz", "in_timezone", "tz", "tzinfo", "timezone", "tzinfo", "to_w3c_string", "to_atom_string",
		"to_rfc1123_string", "to_rfc2822_string")
}
