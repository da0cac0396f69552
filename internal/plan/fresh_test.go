package plan

import (
	"fmt"
	"testing"
	"time"
)

func TestFresh(t *testing.T) {
	t.Parallel()
	const maxAge, by = `max_age: 6h`, `by: "10:00"`
	var never time.Time
	tests := []struct {
		name, promise       string
		updated, awake, now time.Time
		want                string
	}{
		{"max_age counts from registration at first", maxAge, never, july(1), july(1, 5), "true 1T6"},
		{"and then from the update", maxAge, july(3, 1), july(1), july(3, 7), "true 3T7"},
		{"an older update is stale", maxAge, july(3, 1), july(1), july(3, 8), "false 3T7"},
		{"yesterday's update is good until today's deadline", by, july(2, 9), july(1), july(3, 9), "true 3T10"},
		{"which it then misses", by, july(2, 9), july(1), july(3, 10), "false 3T10"},
		{"an early update moves the deadline on", by, july(3, 8), july(1), july(3, 9), "true 4T10"},
		{"a late update makes it fresh again", by, july(3, 11), july(1), july(3, 12), "true 5T10"},
		{"a deadline before the DAG was awake asks nothing", by, never, july(3, 11), july(3, 12), "true 4T10"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			promise := compiled(t, oneTask("d", "freshness: [{dataset: a, "+tt.promise+"}]")).Freshness[0]
			fresh, due := Fresh(promise, tt.updated, july(1), tt.awake, tt.now)
			expect(t, "fresh, and the deadline", fmt.Sprint(fresh, " ", short(due)), tt.want)
		})
	}
}
