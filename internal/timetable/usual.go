package timetable

import (
	"maps"
	"math"
	"slices"
	"time"
)

// Usual returns the usual length of a repeating schedule's intervals: their median over a year, or the longer of two.
// Bridges and clock changes play no part.
func (t Timetable) Usual() time.Duration {
	if t.cron != nil {
		return t.cron.usual()
	}
	return t.every
}

// medianGap counts the gaps within a day once for all days, since a year may have half a million.
func (c *cron) medianGap() time.Duration {
	var times []int64 // of day, in seconds
	for minute := range 24 * 60 {
		if c.hours.has(minute/60) && c.minutes.has(minute%60) {
			times = append(times, int64(minute*secondsPerMinute))
		}
	}
	lastTime := times[len(times)-1]
	gaps, days := map[int64]int{}, 0
	year := time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC) // a leap year, which has every date
	for firing, end := c.seekWall(year.Unix(), forward), year.AddDate(1, 0, 0).Unix(); firing < end; days++ {
		closing := firing - times[0] + lastTime
		firing = c.seekWall(closing+1, forward)
		gaps[firing-closing]++
	}
	for i := 1; i < len(times); i++ {
		gaps[times[i]-times[i-1]] += days
	}
	shorter := days * len(times) / 2
	for _, gap := range slices.Sorted(maps.Keys(gaps)) {
		shorter -= gaps[gap]
		if shorter < 0 {
			return time.Duration(gap) * time.Second
		}
	}
	return math.MaxInt64 // it fires less than once a year
}
