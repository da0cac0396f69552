package timetable

import (
	"maps"
	"math"
	"slices"
	"time"
)

// Usual returns the usual length of a repeating schedule's intervals: their median over a year, or the longer of two.
// Bridges, days off and clock changes play no part.
func (t Timetable) Usual() time.Duration {
	if t.crons != nil {
		return t.crons.usual()
	}
	return t.every
}

// medianGap counts the gaps within a day once for all days, since a year may have half a million.
func (l *cronList) medianGap() time.Duration {
	next := func(wall int64) int64 {
		return l.nearest(forward, func(c *cron) int64 { return c.seekWall(wall, forward) })
	}
	gaps, days, times := map[int64]int{}, map[set]int{}, map[set][]int64{} // a set holds the crons that fire on a day
	year := time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)         // a leap year, which has every date
	for firing, end := next(year.Unix()), year.AddDate(1, 0, 0).Unix(); firing < end; {
		midnight := firing - firing%secondsPerDay
		var firers set
		for i, c := range l.all {
			if c.seekWall(midnight, forward) < midnight+secondsPerDay {
				firers |= 1 << i
			}
		}
		if times[firers] == nil {
			times[firers] = l.timesOfDay(firers)
		}
		closing := midnight + times[firers][len(times[firers])-1]
		firing = next(closing + 1)
		gaps[firing-closing]++
		days[firers]++
	}
	shorter := 0
	for firers, daily := range times {
		shorter += days[firers] * len(daily)
		for i := 1; i < len(daily); i++ {
			gaps[daily[i]-daily[i-1]] += days[firers]
		}
	}
	shorter /= 2
	for _, gap := range slices.Sorted(maps.Keys(gaps)) {
		shorter -= gaps[gap]
		if shorter < 0 {
			return time.Duration(gap) * time.Second
		}
	}
	return math.MaxInt64 // it fires less than once a year
}

// timesOfDay lists, in seconds and in order, when some of the crons fire on a day.
func (l *cronList) timesOfDay(firers set) (times []int64) {
	for minute := range 24 * 60 {
		for i, c := range l.all {
			if firers.has(i) && c.hours.has(minute/60) && c.minutes.has(minute%60) {
				times = append(times, int64(minute*secondsPerMinute))
				break
			}
		}
	}
	return times
}
