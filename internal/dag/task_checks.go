package dag

import (
	"slices"

	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

const maxChecks = 100 // of one task

type severity string

const severityWarn severity = "warn"

type checkDoc struct {
	Name     name     `json:"name" is:"required" doc:"The check's name, unique in its task."`
	SQL      *SQL     `json:"sql,omitzero" is:"action" doc:"A query whose first value must be true."`
	Bash     *string  `json:"bash,omitzero" is:"action" template:"bash" doc:"A script that must exit 0."`
	Python   *Python  `json:"python,omitzero" is:"action" doc:"A function that must return a true value."`
	HTTP     *HTTP    `json:"http,omitzero" is:"action" doc:"A request that must succeed."`
	Severity severity `json:"severity,omitzero" doc:"What its failure does. Default: error."`
	Dataset  uri      `json:"dataset,omitzero" doc:"The URI of the dataset that it is about. Default: every outlet of the task."`
}

// Check is a condition that is tried once, after a task's action.
type Check struct {
	Name      string `json:"name"`
	Condition Sensor `json:"condition"` // only its probe is set
	Warns     bool   `json:"warns,omitempty"`
	Dataset   string `json:"dataset,omitempty"`
}

// CheckedBy returns the datasets that one of the task's checks is about.
func (t *Task) CheckedBy(c Check) []string {
	if c.Dataset != "" {
		return []string{c.Dataset}
	}
	return t.Outlets
}

// NeedsRunner reports whether the task takes a slot on a runner, as one with nothing but checks does too.
func (t *Task) NeedsRunner() bool { return t.Action.NeedsRunner() || len(t.Checks) > 0 }

func (it *item) checkChecks(d *decoder, n *syntax.Node) {
	if len(it.Checks) == 0 {
		return
	}
	written := n.At("checks")
	if it.TriggerDag != nil || it.WaitFor != nil || it.Approval != nil || it.LatestOnly || it.External {
		d.report(written, "no runner takes this task, so none could run its checks: put them, with its outlets, on a task after it, which needs no action")
	}
	if len(it.Checks) > maxChecks {
		d.report(written, "the task has %d checks, and the limit is %d", len(it.Checks), maxChecks)
		return
	}
	for i, c := range it.Checks {
		if c.Name != "" && slices.ContainsFunc(it.Checks[:i], func(other checkDoc) bool { return other.Name == c.Name }) {
			d.report(written.Item(i), "the task has two checks named %s: rename one", syntax.Quote(string(c.Name)))
		}
	}
}

func compileChecks(docs []checkDoc) (checks []Check) {
	for _, doc := range docs {
		checks = append(checks, Check{Name: string(doc.Name), Warns: doc.Severity == severityWarn, Dataset: string(doc.Dataset),
			Condition: Sensor{Bash: doc.Bash, Python: doc.Python, HTTP: doc.HTTP, SQL: doc.SQL}})
	}
	return checks
}

// checkXcoms handles {xcom: TASK} in a task's checks.
func (c *compiler) checkXcoms(m *member, find finder) {
	for i := range m.task.Checks {
		probe := &m.task.Checks[i].Condition
		action := Action{Python: probe.Python, HTTP: probe.HTTP, SQL: probe.SQL}
		nameXcoms(&action, m.src.At("checks").Item(i), find)
		probe.Python, probe.HTTP, probe.SQL = action.Python, action.HTTP, action.SQL
	}
}

func (c Check) hasTemplateFile() bool { return c.Condition.SQL != nil && c.Condition.SQL.File != "" }
