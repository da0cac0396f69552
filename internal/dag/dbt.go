package dag

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

// Dbt runs one dbt build.
type Dbt struct {
	Project         string          `json:"project" is:"short" template:"text" doc:"The project's folder."`
	Profiles        string          `json:"profiles,omitempty" template:"text" doc:"The folder of profiles.yml. Default: where dbt looks, unless there is a connection."`
	Connection      string          `json:"connection,omitempty" template:"text" doc:"The connection that gives the credentials. Without profiles, the profile is made from it."`
	Target          string          `json:"target,omitempty" template:"text" doc:"The profile's target. Default: the profile's own."`
	Select          []string        `json:"select,omitempty" template:"text" doc:"What to build, in dbt's selection syntax. Default: everything."`
	Exclude         []string        `json:"exclude,omitempty" template:"text" doc:"What to leave out, in dbt's selection syntax."`
	Vars            json.RawMessage `json:"vars,omitempty" template:"text" doc:"The project's variables, by name. dbt does not render them again."`
	FullRefresh     bool            `json:"full_refresh,omitempty" doc:"Whether incremental models and seeds are built from nothing."`
	SourceFreshness bool            `json:"source_freshness,omitempty" doc:"Whether to test the sources' freshness first, and build nothing from one that is too old."`
	Namespace       string          `json:"namespace,omitempty" doc:"What the URIs of its tables begin with. Default: the namespace that OpenLineage gives the warehouse."`
	Executable      string          `json:"executable,omitempty" template:"text" doc:"The dbt program. Default: dbt."`
}

func (a *Dbt) check(d *decoder, n *syntax.Node) {
	d.refuseTemplates(n, "namespace")
	if len(a.Vars) > 0 && a.Vars[0] != '{' {
		d.report(n.At("vars"), "expected a mapping of names to values")
	}
	if a.Namespace != "" {
		if _, err := dataseturi.Normalize(a.Namespace); err != nil {
			d.report(n.At("namespace"), "%v", err)
		}
	}
	for _, key := range []string{"select", "exclude"} {
		for _, item := range n.At(key).Items {
			if n.At(key) != n && strings.HasPrefix(strings.TrimSpace(item.Text), "-") {
				d.report(item, "%s is an option of dbt, and no selector", syntax.Quote(item.Text))
			}
		}
	}
}

// LocatedByTemplates reports whether only a try can tell which project and warehouse it is about.
func (a *Dbt) LocatedByTemplates() bool {
	return isTemplate(a.Project) || a.Namespace == "" && slices.ContainsFunc([]string{a.Profiles, a.Connection, a.Target}, isTemplate)
}

// SelectsByTemplates reports whether its tries may select different models.
func (a *Dbt) SelectsByTemplates() bool {
	return slices.ContainsFunc(slices.Concat(a.Select, a.Exclude), isTemplate)
}

// Scope returns the settings that decide which tables it builds, in a form that is equal if they are.
func (a *Dbt) Scope() string {
	if a == nil {
		return ""
	}
	return strings.Join([]string{a.Project, a.Profiles, a.Connection, a.Target, a.Namespace, strings.Join(a.Select, " "), strings.Join(a.Exclude, " ")}, "\n")
}

// UpdatesDatasets reports whether the task has outlets, or may have models.
func (t *Task) UpdatesDatasets() bool { return len(t.Outlets) > 0 || t.Dbt != nil }
