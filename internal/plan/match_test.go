package plan

import (
	"fmt"
	"strings"
	"testing"
)

// updatesOf reads words such as "a3": an update of the dataset a for the 3rd. The nth arrives at the nth hour of the 20th.
func updatesOf(words string) (updates []*Update) {
	for i, word := range strings.Fields(words) {
		day := int(word[1] - '0')
		updates = append(updates, &Update{ID: i + 1, URI: word[:1], Interval: days(day, day+1), At: july(20, i+1)})
	}
	return updates
}

func groupsOf(groups [][]*Update) string {
	var texts []string
	for _, group := range groups {
		var words []string
		for _, update := range group {
			words = append(words, update.URI+short(update.Interval.Start))
		}
		texts = append(texts, strings.Join(words, " "))
	}
	return strings.Join(texts, ", ")
}

func TestUpdatesBecomeTheSameRunsHoweverTheyAreDelivered(t *testing.T) {
	t.Parallel()
	tests := []struct{ name, condition, updates, runs, pending string }{
		{"each update of one dataset", `[a]`, "a1 a2", "a1, a2", ""},
		{"all of a list consumes what is pending", `[a, b]`, "a1 a2 b2 b3", "a1 a2 b2", "b3"},
		{"any", `{any: [a, b]}`, "a1 b1", "a1, b1", ""},
		{"nested", `{any: [c, {all: [a, b]}]}`, "a1 c2 b3 a4", "a1 c2, b3 a4", ""},
		{"intervals are paired", `[a, b], match: interval`, "a4 a1 a2 b2 b3", "a2 b2", "a1, b3, a4"},
		{"one update redoes an interval that has run", `[a, b], match: interval`, "a9 a1", "a9", "a1"},
	}
	hasRun := func(interval Interval) bool { return interval.Equal(days(9, 10)) }
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			updates := updatesOf(tt.updates)
			for size := 1; size <= len(updates); size++ {
				matcher := NewMatcher(compiled(t, oneTask("d", "on_datasets: "+tt.condition)))
				var runs [][]*Update
				for matcher.Last() < len(updates) {
					matcher.Add(updates[matcher.Last():min(matcher.Last()+size, len(updates))])
					for run := matcher.Next(hasRun); run != nil; run = matcher.Next(hasRun) {
						runs = append(runs, run)
					}
				}
				expect(t, fmt.Sprint("the runs, in deliveries of ", size), groupsOf(runs), tt.runs)
				expect(t, "pending", groupsOf(matcher.Unmatched()), tt.pending)
			}
		})
	}
}

func TestABatchGathersWhatCameBeforeTheLastRunEnded(t *testing.T) {
	t.Parallel()
	matcher := NewMatcher(compiled(t, oneTask("d", "on_datasets: [a], match: batch")))
	matcher.Add(updatesOf("a3 a1 a2 a7"))
	matcher.GatherUntil(july(20, 3))
	batch := matcher.Next(nil)
	expect(t, "the runs", groupsOf([][]*Update{batch, matcher.Next(nil)}), "a3 a1 a2, a7")
	expect(t, "the batch's interval", spans(Spanned(batch)), "1-4")
}
