package webhook

import (
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

func TestBodyHasWhatAppliesAndItsTextIsInert(t *testing.T) {
	t.Parallel()
	body, err := Body("msg_1", &api.Event{ID: 7, Kind: api.TaskEvent, At: time.Unix(0, 0), State: "FAILED", DagName: "d", RunID: 1, RunName: "r",
		InstanceID: 2, TaskName: "t", Message: "<!all>"}, About{})
	const want = `{"id":"msg_1","text":"FAILED d/t r: \u0026lt;!all\u0026gt;","cursor":"7","kind":"TASK_STATE","at":"1970-01-01T00:00:00Z","state":"FAILED",` +
		`"dagName":"d","runId":"1","runName":"r","taskInstanceId":"2","taskName":"t","mapIndex":0,"tryNumber":0,"message":"\u003c!all\u003e"}`
	if string(body) != want || err != nil {
		t.Errorf("got %s (%v)", body, err)
	}
}

func TestAPatternPassesOnlyEventsThatHaveTheName(t *testing.T) {
	t.Parallel()
	for e, want := range map[*api.Event]bool{{DagName: "d"}: true, {DatasetURI: "s3://a"}: false} {
		if got := (Filter{Dags: []string{"*"}}).Passes(e); got != want {
			t.Errorf("%+v passes: %t", e, got)
		}
	}
}
