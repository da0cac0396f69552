// Package dates reads the dates and time zones that people write in DAG documents and on the command line.
package dates

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // zones must not depend on what a machine has installed

	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

var datePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d{8}|\d\d?[ -][a-z]+,?[ -]\d{4}|[a-z]+ \d\d?,? \d{4})` +
		`(?:(?:T|,? +)(\d{6}|\d{4}|\d\d?(?::\d\d(?::\d\d)?)?)([.,]\d+)?(?: ?([AP]M))?)? *(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$`)
})

// Parse reads an ISO 8601 date, with or without a time, or another spelling that has only one reading, such as
// 2024/3/1 or 1 March 2024. One without an offset is read in loc (UTC if nil). The result is in UTC.
func Parse(text string, loc *time.Location) (time.Time, error) {
	parts := datePattern().FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return time.Time{}, fmt.Errorf("%s is not a date: write the year first, as in 2024-03-01 or 2024-03-01T09:30:00+01:00", syntax.Quote(text))
	}
	day, dayOK := ParseAny(strings.NewReplacer("/", " ", ".", " ", "-", " ", ",", "").Replace(parts[1]),
		"2006 1 2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006")
	clock, clockOK := ParseAny(cmp.Or(parts[2], "0")+parts[3]+strings.ToUpper(parts[4]),
		"15", "15:04", "15:04:05", "1504", "150405", "3PM", "3:04PM", "3:04:05PM")
	zone, zoneOK := ParseAny(strings.ToUpper(parts[5]), "", "Z07:00", "Z0700", "Z07", "MST")
	if !dayOK || !clockOK || !zoneOK || day.Year() < 2 {
		return time.Time{}, fmt.Errorf("the date %s does not exist", syntax.Quote(text))
	}
	wall := time.Date(day.Year(), day.Month(), day.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), time.UTC)
	if parts[5] != "" || loc == nil {
		return wall.Add(-offset(zone)), nil
	}
	return onWallClock(wall, loc), nil
}

// ParseAny parses text by the first layout that fits it.
func ParseAny(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func offset(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// onWallClock returns when loc's clocks show wall. Unlike time.Date, it promises what schedules do: a time that is
// skipped moves forward, and one that is repeated is the second.
func onWallClock(wall time.Time, loc *time.Location) time.Time {
	after := offset(wall.Add(24 * time.Hour).In(loc))
	if t := wall.Add(-after); offset(t.In(loc)) == after {
		return t
	}
	return wall.Add(-offset(wall.Add(-24 * time.Hour).In(loc)))
}

var locations sync.Map // name to *time.Location

// LoadLocation returns the IANA time zone with this name, or UTC for "". It keeps the zones that it has loaded.
func LoadLocation(name string) (*time.Location, error) {
	if name == "" || strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	if known, ok := locations.Load(name); ok {
		return known.(*time.Location), nil
	}
	if loc := loadZone(name); loc != nil {
		locations.Store(name, loc)
		return loc, nil
	}
	words := regexp.MustCompile(`[a-z]+`)
	titled := words.ReplaceAllStringFunc(strings.ToLower(strings.ReplaceAll(syntax.Shorten(name), " ", "_")), func(word string) string {
		return strings.ToUpper(word[:1]) + word[1:]
	})
	if loadZone(titled) != nil {
		return nil, fmt.Errorf("unknown time zone %s (did you mean %q?)", syntax.Quote(name), titled)
	}
	return nil, fmt.Errorf("unknown time zone %s: use an IANA name such as Europe/Warsaw", syntax.Quote(name))
}

// loadZone refuses the names whose meaning depends on the machine, such as Local and localtime.
func loadZone(name string) *time.Location {
	if name == "" || name[0] < 'A' || name[0] > 'Z' || name == "Local" || strings.Contains(name, "//") || strings.Contains(name, ".") {
		return nil
	}
	loc, _ := time.LoadLocation(name) // nil when there is none
	return loc
}
