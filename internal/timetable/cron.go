package timetable

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const cronFields = 5

// set holds small numbers, one bit each.
type set uint64

func (s set) has(n int) bool { return s>>n&1 != 0 }

// cron is a parsed expression. It knows wall clocks only; zone.go turns those into instants.
type cron struct {
	minutes, hours, months set

	// A day matches if any of these says so.
	days        set
	lastDay     bool
	nearest     set    // 15W: the Monday to Friday nearest to that day
	weekdays    set    // Sunday is 0
	nthWeekdays [5]set // 1#2 is Monday in nthWeekdays[1]
	lastWeekday set
}

type field struct {
	name      string
	low, high int
	names     []string // of low, low+1, …
	cyclic    bool     // high+1 is another name for low
}

var (
	minuteField = field{name: "minute", high: 59}
	hourField   = field{name: "hour", high: 23}
	dayField    = field{name: "day of month", low: 1, high: 31}
	monthField  = field{name: "month", low: 1, high: 12, names: []string{
		"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
	}}
	weekdayField = field{name: "weekday", high: 6, cyclic: true, names: []string{
		"sun", "mon", "tue", "wed", "thu", "fri", "sat",
	}}
)

func parseCron(text string) (*cron, error) {
	fields := strings.Fields(text)
	if len(fields) != cronFields {
		return nil, fmt.Errorf("cron has five fields (minute, hour, day of month, month, weekday), not %d; "+
			"for seconds, use a duration such as 30s", len(fields))
	}
	c := new(cron)
	readers := [cronFields]func(item string) error{
		func(item string) error { return minuteField.add(&c.minutes, item) },
		func(item string) error { return hourField.add(&c.hours, item) },
		c.addDay,
		func(item string) error { return monthField.add(&c.months, item) },
		c.addWeekday,
	}
	for _, i := range []int{2, 4} {
		if fields[i] == "?" {
			fields[i] = "*"
		}
	}
	for i, read := range readers {
		for item := range strings.SplitSeq(fields[i], ",") {
			if err := read(item); err != nil {
				return nil, err
			}
		}
	}
	switch {
	case unrestricted(fields[4], c.weekdays == weekdayField.all(), fields[2]):
		c.weekdays, c.nthWeekdays, c.lastWeekday = 0, [5]set{}, 0
	case unrestricted(fields[2], c.days == dayField.all(), fields[4]):
		c.days, c.lastDay, c.nearest = 0, false, 0
	}
	if !c.fires() {
		return nil, fmt.Errorf("it never fires: month %s has no day %s", fields[3], fields[2])
	}
	return c, nil
}

// unrestricted reports whether one of the two day fields leaves the choice to the other.
// As in Airflow, a spelled-out full range does so only when the other field holds a star.
func unrestricted(text string, full bool, other string) bool {
	return slices.Contains(strings.Split(text, ","), "*") || full && strings.Contains(other, "*")
}

func (c *cron) addDay(item string) error {
	if strings.EqualFold(item, "L") {
		c.lastDay = true
		return nil
	}
	if number, ok := cutMark(item, "W"); ok {
		n, err := dayField.value(number)
		c.nearest |= 1 << n
		return err
	}
	return dayField.add(&c.days, strings.NewReplacer("-L", "-31", "-l", "-31").Replace(item))
}

func (c *cron) addWeekday(item string) error {
	if weekdays, ordinal, ok := strings.Cut(item, "#"); ok {
		n, err := strconv.Atoi(ordinal)
		if err != nil || n < 1 || n > len(c.nthWeekdays) {
			return fmt.Errorf("in %q, the week after # must be from 1 to 5", item)
		}
		return weekdayField.add(&c.nthWeekdays[n-1], weekdays)
	}
	if weekday, ok := cutMark(item, "L"); ok {
		return weekdayField.add(&c.lastWeekday, weekday)
	}
	return weekdayField.add(&c.weekdays, item)
}

// cutMark removes a letter, in either case, from the front or the back of a longer item.
func cutMark(item, mark string) (string, bool) {
	switch last := len(item) - 1; {
	case last > 0 && strings.EqualFold(item[:1], mark):
		return item[1:], true
	case last > 0 && strings.EqualFold(item[last:], mark):
		return item[:last], true
	default:
		return item, false
	}
}

func (f *field) all() set { return 1<<(f.high+1) - 1<<f.low }

// add reads one item of a list: *, 5, 22-2, or any of them with a /step.
func (f *field) add(to *set, item string) error {
	span, stepText, stepped := strings.Cut(item, "/")
	step := 1
	if stepped {
		n, err := strconv.ParseUint(stepText, 10, 16)
		if err != nil || n == 0 {
			return fmt.Errorf("in the %s %q, the step must be a number from 1 to 65535", f.name, item)
		}
		step = int(n)
	}
	first, last, err := f.bounds(span, stepped)
	if err != nil {
		return err
	}
	size := f.high - f.low + 1
	if last < first {
		last += size
	}
	for n := first; n <= last; n += step {
		*to |= 1 << (f.low + (n-f.low)%size)
	}
	return nil
}

func (f *field) bounds(span string, stepped bool) (first, last int, err error) {
	if span == "*" {
		return f.low, f.high, nil
	}
	from, to, ranged := strings.Cut(span, "-")
	if ranged && (from == "" || to == "") {
		return 0, 0, fmt.Errorf("the %s range %q needs both of its ends", f.name, span)
	}
	if first, err = f.value(from); err != nil {
		return 0, 0, err
	}
	switch {
	case ranged:
		last, err = f.value(to)
		if last == first {
			return f.low, f.high, err // all the way round, as in 0-7 and SUN-SUN
		}
		return first, last, err
	case stepped:
		return first, f.high, nil
	default:
		return first, first, nil
	}
}

func (f *field) value(text string) (int, error) {
	if i := slices.Index(f.names, strings.ToLower(text)); i >= 0 {
		return f.low + i, nil
	}
	most := f.high
	if f.cyclic {
		most++
	}
	parsed, err := strconv.ParseUint(text, 10, 8)
	switch n := int(parsed); {
	case err != nil || n < f.low || n > most:
		message := fmt.Sprintf("%q is no %s: use %d to %d", text, f.name, f.low, most)
		if f.names != nil {
			message += strings.ToUpper(", "+f.names[0]) + " to " + strings.ToUpper(f.names[len(f.names)-1])
		}
		return 0, errors.New(message)
	case n > f.high:
		return f.low, nil
	default:
		return n, nil
	}
}

// fires reports whether any day ever matches. Every shape of month occurs in 28 years.
func (c *cron) fires() bool {
	for i := range 28 * 12 {
		if c.daysOf(time.Date(2000, time.Month(1+i), 1, 0, 0, 0, 0, time.UTC)) != 0 {
			return true
		}
	}
	return false
}
