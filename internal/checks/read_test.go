package checks

import (
	"fmt"
	"testing"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
)

func TestALaterPassHidesOnlyTheSameChecksFailure(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		failed, passed ent.CheckResult
		want           string
	}{
		"the same task":  {ent.CheckResult{Source: api.SourceTask, Reporter: "a/load"}, ent.CheckResult{Source: api.SourceTask, Reporter: "a/load"}, "[PASSED]"},
		"another task":   {ent.CheckResult{Source: api.SourceTask, Reporter: "a/load"}, ent.CheckResult{Source: api.SourceTask, Reporter: "b/load"}, "[FAILED PASSED]"},
		"dbt and dbt-ol": {ent.CheckResult{Source: api.SourceDbtTest, Reporter: "a/dbt"}, ent.CheckResult{Source: api.SourceOpenLineage, Reporter: "job"}, "[PASSED]"},
	} {
		tt.failed.ID, tt.failed.RunID, tt.failed.Name, tt.failed.State = 1, 1, "has_rows", api.CheckFailed
		tt.passed.ID, tt.passed.RunID, tt.passed.Name, tt.passed.State = 2, 2, "has_rows", api.CheckPassed
		var states []api.CheckState
		for _, row := range worstFirst(oneOfEach([]*ent.CheckResult{&tt.failed, &tt.passed})) {
			states = append(states, row.State)
		}
		if got := fmt.Sprint(states); got != tt.want {
			t.Errorf("%s: the dataset shows %s, want %s", name, got, tt.want)
		}
	}
}
