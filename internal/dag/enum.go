package dag

import (
	"reflect"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

type (
	scheduleMode string
	weightRule   string
	sensorMode   string
	state        string
)

const (
	modeTrigger    scheduleMode = "trigger"
	modePoke       sensorMode   = "poke"
	weightUpstream weightRule   = "upstream"
	weightAbsolute weightRule   = "absolute"
)

// enum is a closed set of lower-case words.
type enum struct {
	name, doc string
	values    []enumValue
}

type enumValue struct{ word, doc string }

var enums = map[reflect.Type]enum{
	reflect.TypeFor[TriggerRule](): {"TriggerRule", "Which upstream outcomes let a task run.", []enumValue{
		{string(AllSuccess), "Every upstream task succeeded."},
		{string(AllFailed), "Every upstream task failed or is upstream_failed."},
		{string(AllDone), "Every upstream task ended."},
		{string(AllSkipped), "Every upstream task was skipped."},
		{string(OneSuccess), "One upstream task succeeded; the rest are not waited for."},
		{string(OneFailed), "One upstream task failed or is upstream_failed; the rest are not waited for."},
		{string(OneDone), "One upstream task succeeded or failed."},
		{string(NoneFailed), "Every upstream task succeeded or was skipped."},
		{string(NoneFailedMinOneSuccess), "No upstream task failed, and at least one succeeded."},
		{string(NoneSkipped), "Every upstream task ended, and none was skipped."},
		{string(AllDoneMinOneSuccess), "Every upstream task ended, none was skipped, and at least one succeeded."},
		{string(Always), "The task starts without waiting."},
	}},
	reflect.TypeFor[Match](): {"Match", "How dataset updates become runs.", []enumValue{
		{string(MatchUpdate), "The update that completes the condition makes a run, which consumes all that are pending."},
		{string(MatchInterval), "Updates are paired by data interval, one run for each."},
		{string(MatchBatch), "While a run is queued or running, later updates gather into one next run."},
	}},
	reflect.TypeFor[scheduleMode](): {"ScheduleMode", "What a scheduled run's logical date is.", []enumValue{
		{"interval", "The start of the data interval that has just ended."},
		{string(modeTrigger), "The moment at which the schedule fires."},
	}},
	reflect.TypeFor[weightRule](): {"WeightRule", "Whose weights are added to a task's own to give its priority.", []enumValue{
		{"downstream", "Those of all tasks downstream of it, so that early tasks go first."},
		{string(weightUpstream), "Those of all tasks upstream of it, so that started runs finish first."},
		{string(weightAbsolute), "None."},
	}},
	reflect.TypeFor[sensorMode](): {"SensorMode", "What a sensor does between pokes.", []enumValue{
		{"reschedule", "It gives up its slot."},
		{string(modePoke), "It keeps its slot."},
	}},
	reflect.TypeFor[severity](): {"Severity", "What the failure of a check does.", []enumValue{
		{"error", "It fails the try, so that no outlet is updated."},
		{string(severityWarn), "It is only recorded."},
	}},
	reflect.TypeFor[state](): {"AwaitedState", "A state of another DAG's run or task instance.", []enumValue{
		{"success", "It succeeded."},
		{"failed", "It failed."},
		{"skipped", "The task was skipped."},
		{"upstream_failed", "A task upstream of it failed."},
		{"removed", "The task is no longer in its DAG."},
		{"waiting", "The run waits for its needs."},
		{"none", "The task waits for its dependencies."},
		{"scheduled", "The task is ready for a runner."},
		{"queued", "It is about to start."},
		{"running", "It is running."},
		{"up_for_retry", "The task waits for its next try."},
		{"up_for_reschedule", "The sensor waits for its next poke."},
		{"deferred", "The task waits for an event."},
		{"restarting", "The task was cleared while it ran."},
	}},
}

func (e enum) words() []string {
	words := make([]string, len(e.values))
	for i, value := range e.values {
		words[i] = value.word
	}
	return words
}

func (e enum) read(d *decoder, n *syntax.Node) string {
	word := strings.ToLower(strings.TrimSpace(n.Text))
	for _, value := range e.values {
		if value.word == word {
			return value.word
		}
	}
	d.report(n, "expected one of %s, but found %s%s", strings.Join(e.words(), ", "), n.Describe(), d.suggest(word, slices.Values(e.words())))
	return ""
}
