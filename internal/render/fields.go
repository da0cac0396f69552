package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// Fields renders every templated field of work.Task without running it, into an object keyed by paths such as http.url.
// With an error, which names every field that failed, it still returns the others.
func Fields(work *api.Work, source Source) (json.RawMessage, error) {
	p := &preview{Context: New(work, source)}
	if err := p.RenderItem(); err != nil {
		return orEmpty(p.Rendered()), err
	}
	task := work.Task
	p.probe("", &dag.Sensor{Bash: task.Bash, Python: task.Python, HTTP: task.HTTP, SQL: task.SQL})
	if task.Sensor != nil {
		p.probe("sensor.", task.Sensor)
	}
	for _, check := range task.Checks {
		p.probe("checks."+check.Name+".", &check.Condition)
	}
	if a := task.Container; a != nil {
		p.texts("container.", "image", a.Image)
		p.list("container.command", a.Command)
		p.mapping("container.env", a.Env, p.Text)
	}
	if a := task.Email; a != nil {
		p.list("email.to", a.To)
		p.note(p.Text("email.subject", a.Subject))
		p.texts("email.", "body", a.Body, "connection", a.Connection)
	}
	if a := task.Airflow; a != nil {
		p.texts("airflow.", "file", a.File, "dag", a.Dag, "task", a.Task, "interpreter", a.Interpreter)
	}
	if a := task.Dbt; a != nil {
		p.texts("dbt.", "project", a.Project, "profiles", a.Profiles, "connection", a.Connection, "target", a.Target, "executable", a.Executable)
		p.list("dbt.select", a.Select)
		p.list("dbt.exclude", a.Exclude)
		p.note(p.JSON("dbt.vars", a.Vars))
	}
	if a := task.TriggerDag; a != nil {
		p.texts("trigger_dag.", "dag", a.Dag, "logical_date", a.LogicalDate)
		p.note(p.JSON("trigger_dag.conf", a.Conf))
	}
	if a := task.WaitFor; a != nil {
		p.list("wait_for.logical_dates", a.LogicalDates)
	}
	if a := task.Approval; a != nil {
		p.texts("approval.", "message", a.Message)
	}
	p.mapping("env", task.Env, p.Text)
	p.texts("", "cwd", task.Cwd)
	return orEmpty(p.Rendered()), errors.Join(p.errs...)
}

// preview renders fields only for the record that this leaves.
type preview struct {
	*Context
	errs []error
}

func (p *preview) note(_ any, err error) { p.errs = append(p.errs, err) }

// texts takes names and sources by turns.
func (p *preview) texts(prefix string, fields ...string) {
	for field := range slices.Chunk(fields, 2) {
		p.note(p.Text(prefix+field[0], field[1]))
	}
}

func (p *preview) list(field string, sources []string) {
	for i, src := range sources {
		p.note(p.Text(fmt.Sprintf("%s[%d]", field, i), src))
	}
}

func (p *preview) mapping(field string, sources map[string]string, render func(field, src string) (string, error)) {
	for _, key := range slices.Sorted(maps.Keys(sources)) {
		p.note(render(field+"."+key, sources[key]))
	}
}

// probe renders the actions that a sensor can use too.
func (p *preview) probe(prefix string, s *dag.Sensor) {
	if s.Bash != nil {
		script, _, err := p.Bash(prefix+"bash", *s.Bash)
		p.note(script, err)
	}
	if a := s.Python; a != nil {
		p.texts(prefix+"python.", "callable", a.Callable, "interpreter", a.Interpreter)
		p.list(prefix+"python.requirements", a.Requirements)
		p.note(p.JSON(prefix+"python.args", a.Args))
		p.note(p.JSON(prefix+"python.kwargs", a.Kwargs))
	}
	if a := s.HTTP; a != nil {
		p.texts(prefix+"http.", "method", a.Method, "connection", a.Connection)
		p.note(p.URL(prefix+"http.url", a.URL))
		p.mapping(prefix+"http.headers", a.Headers, p.Header)
		p.note(p.JSON(prefix+"http.body", a.Body))
	}
	if a := s.SQL; a != nil {
		// The dialect is the connection's, which a preview may have no right to read.
		p.texts(prefix+"sql.", "connection", a.Connection, "query", a.Query, "file", a.File)
		p.note(p.JSON(prefix+"sql.parameters", a.Parameters))
	}
	if s.File != nil {
		p.texts(prefix, "file", *s.File)
	}
	if s.Time != nil {
		p.texts(prefix, "time", *s.Time)
	}
	if a := s.SFTP; a != nil {
		p.texts(prefix+"sftp.", "connection", a.Connection, "path", a.Path)
	}
	if a := s.S3; a != nil {
		p.texts(prefix+"s3.", "connection", a.Connection, "bucket", a.Bucket, "key", a.Key)
	}
}
