package authz

import (
	"strings"
	"testing"
)

// These are as databases hold them, so none may be changed or dropped when a message is reworded.
func TestHideDagsKnowsEveryStoredSentence(t *testing.T) {
	t.Parallel()
	const run = "scheduled__2023-07-01T00:00:00+00:00"
	for _, sentence := range []string{
		"run " + run + " of płace is FAILED",
		"run a name with spaces of płace is SUCCESS, but a task in it failed",
		"task group.t is UP_FOR_RETRY in run " + run + " of płace",
		"run " + run + " of płace has no task or group t",
		"run " + run + " of płace was cleared, and has yet to run again",
		"task t in run " + run + " of płace was cleared, and that run has failed since",
		"it started run triggered__2023-07-01T00:00:00+00:00__4 of płace",
		"the run of płace that it started has been deleted",
		"it needs more than 100000 runs of płace",
		"the schedule of płace has no interval for 2023-07-01T00:00:00Z to 2023-07-02T00:00:00Z",
		"no run of płace covers 2023-07-01T00:00:00Z",
		"płace has no run for 2023-07-01T00:00:00Z to 2023-07-02T00:00:00Z",
		"płace has no run with logical date 2023-07-01T00:00:00Z",
		"DAG płace is not registered",
		`DAG "płace" is not registered`,
		"DAG płace has no task or group t",
		"DAG płace is not active, because its file was removed",
		"DAG płace is track_only: it runs elsewhere",
		"DAG płace refused the conf: a is wrong\nb is too",
	} {
		for _, preface := range []string{"", "task t failed: ", "the run was stopped: timed out after 1h: "} {
			text := preface + sentence
			if got := HideDags(text, func(name string) bool { return !strings.HasPrefix(name, "p") }); got != preface+HiddenReason {
				t.Errorf("%q became %q", text, got)
			}
			if got := HideDags(text, func(name string) bool { return name == "płace" }); got != text {
				t.Errorf("for its viewer, %q became %q", text, got)
			}
		}
	}
}

func TestHideDagsLeavesOtherTextsAlone(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"exit status 1", "it ran past its run_timeout of 1h", "the run was stopped: canceled by ann",
		"it depends on its past, and t is FAILED in run manual__1", "timed out after 1h: no update of dataset s3://run covers 2023-07-01T00:00:00Z"} {
		if got := HideDags(text, func(string) bool { return false }); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
