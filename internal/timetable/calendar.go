package timetable

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/timetable/holidays"
)

// Limits on a calendar.
const (
	maxSkipDates = 1000
	maxRegions   = 20
)

// Calendar is the days off of a schedule. Its lists are sorted and joined by spaces, so that equal calendars compare equal.
type Calendar struct {
	Holidays  string `json:"holidays,omitempty"`  // codes of regions
	SkipDates string `json:"skipDates,omitempty"` // as 2027-12-24
}

// ParseCalendar reads the keys holidays and skip_dates.
func ParseCalendar(regions, skipDates []string) (c Calendar, err error) {
	if c.Holidays, err = ParseRegions(regions); err == nil {
		c.SkipDates, err = ParseSkipDates(skipDates)
	}
	return c, err
}

// ParseRegions returns the value of Calendar.Holidays for codes in either case.
func ParseRegions(codes []string) (string, error) {
	if len(codes) > maxRegions {
		return "", fmt.Errorf("holidays lists %d regions, and the limit is %d", len(codes), maxRegions)
	}
	regions := make([]string, len(codes))
	for i, code := range codes {
		regions[i] = strings.ToUpper(strings.TrimSpace(code))
		if holidays.Known(regions[i]) {
			continue
		}
		country, _, _ := strings.Cut(regions[i], "-")
		offered := slices.DeleteFunc(holidays.Regions(), func(region string) bool { return region != country && !strings.HasPrefix(region, country+"-") })
		if len(offered) == 0 {
			offered = slices.DeleteFunc(holidays.Regions(), func(region string) bool { return strings.Contains(region, "-") })
		}
		return "", fmt.Errorf("the holidays of %.40q are not known: use one of %s, or list the days under skip_dates", code, strings.Join(offered, ", "))
	}
	return strings.Join(sets.Distinct(regions), " "), nil
}

// ParseSkipDates returns the value of Calendar.SkipDates.
func ParseSkipDates(texts []string) (string, error) {
	if len(texts) > maxSkipDates {
		return "", fmt.Errorf("skip_dates lists %d days, and the limit is %d", len(texts), maxSkipDates)
	}
	dates := make([]string, len(texts))
	for i, text := range texts {
		date, err := time.Parse("2006-1-2", strings.TrimSpace(text))
		if err != nil {
			return "", fmt.Errorf("%.40q is not a day: write it as 2027-12-24, with no time", text)
		}
		dates[i] = date.Format(time.DateOnly)
	}
	return strings.Join(sets.Distinct(dates), " "), nil
}

// DayOff says why the date of a moment, in the moment's own zone, is a day off. It returns "" if it is not.
func (c Calendar) DayOff(local time.Time) string {
	for region := range strings.FieldsSeq(c.Holidays) {
		if name := holidays.On(region, local); name != "" {
			return name
		}
	}
	if c.SkipDates != "" && strings.Contains(c.SkipDates, local.Format(time.DateOnly)) {
		return "in skip_dates"
	}
	return ""
}

func (c Calendar) isEmpty() bool { return c == Calendar{} }

func (c Calendar) isOff(local time.Time) bool { return c.DayOff(local) != "" }

func (c Calendar) isWorkingDay(local time.Time) bool {
	return local.Weekday() != time.Saturday && local.Weekday() != time.Sunday && !c.isOff(local)
}

// moves reports whether a firing on a day off moves to the next working day, and is not dropped.
func (t Timetable) moves() bool { return t.Usual() >= week }

// dayAround returns a stretch of time around a moment that has its local date: the whole day, unless the clocks change in it.
func dayAround(local time.Time) Interval {
	hour, minute, second := local.Clock()
	start := local.Add(-time.Duration(hour*secondsPerHour+minute*secondsPerMinute+second)*time.Second - time.Duration(local.Nanosecond()))
	around := Interval{start, start.Add(day)}
	from, until := local.ZoneBounds()
	if !from.IsZero() {
		around.Start = later(around.Start, from)
	}
	if until.After(local) && until.Before(around.End) {
		around.End = until
	}
	return around
}

// afterDaysOff is after for a timetable with a calendar.
func (t Timetable) afterDaysOff(moment time.Time) time.Time {
	if !t.moves() {
		firing := t.plainAfter(moment)
		for t.Calendar.isOff(firing.In(t.Location)) {
			firing = t.plainAfter(dayAround(firing.In(t.Location)).End.Add(-1))
		}
		return firing
	}
	var first time.Time
	for firing := t.plainAfter(t.workingDayBefore(moment)); first.IsZero() || firing.Before(first); firing = t.plainAfter(firing) {
		if moved := t.moved(firing); moved.After(moment) && (first.IsZero() || moved.Before(first)) {
			first = moved
		}
	}
	return first
}

// floorDaysOff is floor for a timetable with a calendar.
func (t Timetable) floorDaysOff(moment time.Time) time.Time {
	firing := t.plainFloor(moment)
	if !t.moves() {
		for t.Calendar.isOff(firing.In(t.Location)) {
			firing = t.plainFloor(dayAround(firing.In(t.Location)).Start.Add(-1))
		}
		return firing
	}
	for t.moved(firing).After(moment) {
		firing = t.plainFloor(firing.Add(-1))
	}
	last := t.moved(firing)
	for limit := t.workingDayBefore(last); firing.After(limit); firing = t.plainFloor(firing.Add(-1)) {
		if moved := t.moved(firing); !moved.After(moment) {
			last = later(last, moved)
		}
	}
	return last
}

// moved returns a firing itself, or if it is on a day off, the same time of day on the next working day.
func (t Timetable) moved(firing time.Time) time.Time {
	local := firing.In(t.Location)
	if !t.Calendar.isOff(local) {
		return firing
	}
	days := 1
	for !t.Calendar.isWorkingDay(noon(local, days)) {
		days++
	}
	return local.AddDate(0, 0, days).UTC()
}

// workingDayBefore returns a time on the last working day before a moment's date. No earlier firing moves as far as that date.
func (t Timetable) workingDayBefore(moment time.Time) time.Time {
	local, days := moment.In(t.Location), -1
	for !t.Calendar.isWorkingDay(noon(local, days)) {
		days--
	}
	return noon(local, days)
}

// noon is a time that every date has once, some days from a moment's.
func noon(local time.Time, days int) time.Time {
	year, month, date := local.Date()
	return time.Date(year, month, date+days, 12, 0, 0, 0, local.Location())
}

// Deadline returns when some time has passed since a moment, not counting days off. It never falls on one.
func (t Timetable) Deadline(from time.Time, allowed time.Duration) time.Time {
	if t.Calendar.isEmpty() {
		return from.Add(allowed)
	}
	for at := from.In(t.Location); ; {
		end := dayAround(at).End
		if !t.stopsClock(at) {
			if allowed < end.Sub(at) {
				return at.Add(allowed).UTC()
			}
			allowed -= end.Sub(at)
		}
		at = end
	}
}

// stopsClock reports whether a date is a day off, or part of a weekend that a firing would be moved across.
func (t Timetable) stopsClock(local time.Time) bool {
	if t.Calendar.isOff(local) {
		return true
	}
	return !t.Calendar.isWorkingDay(local) && t.moves() && t.stopsClock(noon(local, -1))
}

// checkCalendar refuses a schedule that fires only on holidays.
func (t Timetable) checkCalendar() error {
	from := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC) // by then, each holiday that the library knows has begun
	if t.Calendar.Holidays != "" && t.Repeats() && !t.moves() && t.after(from).Year() > holidays.LastYear {
		return fmt.Errorf("it never fires: all of its days are holidays in %s", t.Calendar.Holidays)
	}
	return nil
}
