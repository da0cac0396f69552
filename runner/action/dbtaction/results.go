package dbtaction

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dbt"
)

var freshnessMessages = map[string]string{"warn": "it is older than warn_after", "error": "it is older than error_after", "runtime error": "its age could not be read"}

// observeSources takes an event of dbt source freshness.
func (p *progress) observeSources(e *event) bool {
	n, how := p.nodeOf(e), outcomes[e.Data.Status]
	if n == nil || e.Info.Name != "LogFreshnessResult" || checkStates[how] == "" {
		p.noteError(e)
		return true
	}
	message := freshnessMessages[e.Data.Status]
	p.build.Check(api.Check{URI: n.URI(p.build.Namespace), Name: "freshness", State: checkStates[how], Message: message, Source: api.SourceDbtFreshness})
	if how == failed {
		p.tooOld = append(p.tooOld, n)
		p.end(n, how, message)
	}
	return true
}

// noteError keeps the first error that stops dbt as a whole, such as one in parsing the project.
func (p *progress) noteError(e *event) {
	if e.Info.Name == "MainEncounteredError" {
		p.lastErr = cmp.Or(p.lastErr, strings.TrimSpace(strings.TrimPrefix(e.Info.Message, "Encountered an error:")))
	}
}

// result is a node in run_results.json.
type result struct {
	ID       string `json:"unique_id"`
	Status   string `json:"status"`
	Message  string `json:"message"`
	SQL      string `json:"compiled_code"`
	Failures int    `json:"failures"`
	Response struct {
		Rows *int `json:"rows_affected"`
	} `json:"adapter_response"`
}

// finish adds what dbt says only at its end. If it has been through all its nodes, a test that it has not run was not selected,
// and holds no model back any longer.
func (p *progress) finish(complete bool) {
	if !complete {
		return
	}
	if manifest, _ := p.readManifest(); manifest == nil {
		return
	}
	p.plan(nil)
	var file struct{ Results []result }
	text, err := dbt.ReadFile(filepath.Join(p.build.targetDir(), "run_results.json"))
	if err != nil || json.Unmarshal(text, &file) != nil { // with nothing selected, it may write none
		return
	}
	for _, r := range file.Results {
		n := p.manifest.Node(r.ID)
		if n == nil {
			continue
		}
		if m := p.modelIf(n, true); m != nil {
			m.finalSQL = r.SQL
			if r.Response.Rows != nil && *r.Response.Rows >= 0 && m.Rows == nil {
				m.Rows = r.Response.Rows
			}
		}
		p.end(n, outcomes[r.Status], testMessage(n, r.Status, r.Failures))
		p.explain(n, r.Message)
	}
	unclaimed, all := false, dbt.Set{}
	maps.Copy(all, p.claimed)
	for _, n := range p.manifest.Nodes {
		if m := p.models[n]; m != nil {
			m.tests = slices.DeleteFunc(m.tests, func(test *dbt.Node) bool { return p.outcomes[test] == unended })
			p.judge(m)
			unclaimed, all[n] = unclaimed || !all[n], true
		}
	}
	if unclaimed {
		p.claim(all, true)
	}
}

// maxNamed is how many failures a try's error spells out.
const maxNamed = 5

// failure returns the try's error, given that of the last command.
func (p *progress) failure(exit error) error {
	var causes []string
	for _, n := range p.failed[:min(len(p.failed), maxNamed)] {
		causes = append(causes, p.describe(n))
	}
	if more := len(p.failed) - maxNamed; more > 0 {
		causes = append(causes, fmt.Sprintf("and %d more", more))
	}
	if p.lastErr != "" {
		causes = append(causes, p.lastErr)
	}
	switch {
	case exit != nil && len(causes) > 0:
		return fmt.Errorf("%s (dbt: %w)", strings.Join(causes, "; "), exit)
	case exit != nil:
		return exit
	case len(causes) > 0:
		return errors.New(strings.Join(causes, "; "))
	case p.unusable != nil:
		return fmt.Errorf("dbt has run, but its models cannot be followed: %w", p.unusable)
	}
	return nil
}
