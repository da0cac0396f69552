package timetable

import (
	"slices"
	"testing"
)

func TestUptime(t *testing.T) {
	t.Parallel()
	jump := func(from, to string) Skip { return Skip{at(from), at(to), true} }
	down := func(from, to string) Skip { return Skip{at(from), at(to), false} }
	tests := []struct {
		name     string
		skips    []Skip
		putRight bool // by the last
		outages  []Interval
	}{
		{"a jump forward is an outage", []Skip{jump("2024-01-01", "2025")}, false, spans("2024-01-01 2025")},
		{"until it is put right", []Skip{jump("2024-01-01", "2025"), jump("2025-01-01T01", "2024-01-01T01")}, true, spans("2024-01-01 2024-01-01T01")},
		{"even while no server is up", []Skip{jump("2024-01-01", "2025"), down("2025-01-01T01", "2024-01-02")}, true, spans("2024-01-01 2024-01-02")},
		{"or long after", []Skip{jump("2024-01-01", "2024-01-01T02"), jump("2024-01-09T02", "2024-01-09")}, true, spans("2024-01-01 2024-01-01T02")},
		{"a boot with a clock that is ahead", []Skip{down("2024-01-01", "2024-01-01T02"), jump("2024-01-01T02:05", "2024-01-01T00:06")}, true, spans("2024-01-01 2024-01-01T00:06")},
		{"a boot in 1970 takes nothing back", []Skip{down("2023", "2023-01-02"), down("2024", "1970")}, false, spans("2023 2023-01-02")},
		{"and the years since are no outage", []Skip{down("2024", "1970"), jump("1970", "2024-01-01T01")}, false, spans("2024 2024-01-01T01")},
		{"nor an excuse for the next time", []Skip{down("2024", "1970"), jump("1970", "2024"), down("2025", "1970")}, false, nil},
		{"a step of seconds is nothing", []Skip{down("2024-01-01T00:00:20", "2024")}, false, nil},
	}
	for _, tt := range tests {
		var uptime Uptime
		putRight := false
		for _, skip := range tt.skips {
			putRight = uptime.Note(skip)
		}
		if putRight != tt.putRight || !slices.Equal(uptime.Outages, tt.outages) {
			t.Errorf("%s: put right is %v, with the outages %v", tt.name, putRight, uptime.Outages)
		}
	}
}
