package servertest

import (
	"slices"
	"testing"
	"time"
)

// Timed returns how long some work takes.
func Timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

// Median returns the middle one of some measurements.
func Median(rounds int, measure func() time.Duration) time.Duration {
	times := make([]time.Duration, rounds)
	for i := range times {
		times[i] = measure()
	}
	slices.Sort(times)
	return times[rounds/2]
}

// Typical returns the median time of some work.
func Typical(rounds int, work func()) time.Duration {
	return Median(rounds, func() time.Duration { return Timed(work) })
}

// Report replaces the usual ns/op, which means nothing where a benchmark times its own rounds.
func Report(b *testing.B, value float64, unit string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, unit)
}

// Milliseconds keeps the fraction.
func Milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
