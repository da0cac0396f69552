package explain

import (
	"maps"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/checkresult"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/modelrun"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/coverage"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/sets"
)

// awaitedOf returns what stands for an actor's work in a run: its task, or of a dbt task the one model that is waited for.
func (e *Explainer) awaitedOf(r *run, who actor) subject {
	task := r.Graph.Task(who.task)
	if who.dataset == "" || task == nil || task.Dbt == nil || task.Expand != nil {
		return r.task(who.task)
	}
	uris, err := catalog.URIs(e.ctx, e.DB, []string{who.dataset})
	e.check(err)
	for _, inst := range e.load(r).Instances(task) {
		for _, uri := range uris[who.dataset] {
			// Its own checks decide about the task's outlets.
			if e.models(r, inst)[uri] != nil && (len(task.Checks) == 0 || !slices.Contains(task.Outlets, uri)) {
				return r.model(inst, uri)
			}
		}
	}
	return r.task(who.task)
}

func (r *run) model(inst *plan.Instance, uri string) subject {
	s := r.part(ofModel, inst)
	s.dataset = uri
	return s
}

// models returns, by URI, the models of a try that is under way or has failed.
func (e *Explainer) models(r *run, inst *plan.Instance) map[string]*ent.ModelRun {
	type models int
	if inst.State != api.Running && inst.State != api.Failed && inst.State != api.UpForRetry {
		return nil
	}
	return once(e, models(inst.ID), func() (map[string]*ent.ModelRun, error) {
		rows, err := e.DB.ModelRun.Query().Where(modelrun.InstanceID(inst.ID), modelrun.TryNumber(r.rows[inst.ID].TryNumber)).
			Select(modelrun.FieldModel, modelrun.FieldURI, modelrun.FieldState, modelrun.FieldError).All(e.ctx)
		byURI := map[string]*ent.ModelRun{}
		for _, row := range rows {
			byURI[row.URI] = row
		}
		if inst.State == api.Failed && err == nil {
			err = e.dropWithdrawn(r, inst, byURI)
		}
		return byURI, err
	})
}

// dropWithdrawn leaves out the models that were built and count no longer, as when their task was marked as failed.
func (e *Explainer) dropWithdrawn(r *run, inst *plan.Instance, models map[string]*ent.ModelRun) error {
	standing, err := e.DB.DataUpdate.Query().Where(dataupdate.RunID(r.ID), dataupdate.TaskName(inst.Task.Name), dataupdate.WithdrawnAtIsNil()).
		Select(dataupdate.FieldURI).Strings(e.ctx)
	counts := sets.Of(standing)
	maps.DeleteFunc(models, func(uri string, m *ent.ModelRun) bool { return isBuilt(m) && !counts[uri] })
	return err
}

// unknownModelsHint is for a dataset that no task is known to write, since it may yet turn out to be a model.
func (e *Explainer) unknownModelsHint() string {
	type unknown struct{}
	names := once(e, unknown{}, func() ([]string, error) { return catalog.WithUnknownModels(e.ctx, e.DB) })
	at := slices.IndexFunc(names, e.Visible)
	if at < 0 {
		return ""
	}
	return " (it may be a dbt model of " + names[at] + ", whose models will be known after dbt parse or its first run)"
}

func isBuilt(m *ent.ModelRun) bool { return m.State == api.ModelSuccess || m.State == api.ModelKept }

// inputsOfModels returns, by URI, what each model of a task selects from.
func (e *Explainer) inputsOfModels(r *run, inst *plan.Instance) map[string][]string {
	type inputs actor
	return once(e, inputs{dag: r.Graph.Name, task: inst.Task.Name}, func() (map[string][]string, error) {
		found, err := catalog.FoundFor(e.ctx, e.DB, r.Graph.Name, inst.Task)
		from := map[string][]string{}
		for _, model := range found.Models {
			from[model.URI] = model.From
		}
		return from, err
	})
}

var modelProgress = map[api.ModelState]string{api.ModelPending: "has yet to start", api.ModelRunning: "is being built", api.ModelTesting: "is being tested",
	api.ModelFailed: "failed", api.ModelSkipped: "was skipped", api.ModelUntested: "was not fully tested"}

// whyModel leads through the models that one is made from, to those that have a reason of their own.
func (e *Explainer) whyModel(r *run, inst *plan.Instance, uri string) []link {
	models := e.models(r, inst)
	m := models[uri]
	if isBuilt(m) {
		return nil
	}
	state := m.State
	if inst.State != api.Running {
		state = state.AtEnd()
	}
	l := say(Model, "%s %s in run %s of %s", m.Model, modelProgress[state], r.Name, r.Graph.Name).on(r, inst)
	l.DatasetURI = &uri
	if state == api.ModelPending || state == api.ModelSkipped {
		for _, input := range e.inputsOfModels(r, inst)[uri] {
			if before := models[input]; before != nil && !isBuilt(before) {
				l.next = append(l.next, r.model(inst, input))
			}
		}
	}
	if len(l.next) > 0 {
		return []link{l}
	}
	if m.Error != "" {
		l.Message += " (" + brief(e.shown(strings.Join(strings.Fields(m.Error), " "))) + ")"
	}
	final := inst.State == api.Failed || inst.State == api.Running && r.rows[inst.ID].Failures >= inst.Task.Retries
	if m.State == api.ModelFailed && final && !e.hasFailedCheck(r, inst, uri) {
		l.Message += ": fix it, and clear " + label(inst)
		return []link{l.dead()}
	}
	l.stuck = m.State == api.ModelFailed && final
	return []link{l.because(r.part(ofInstance, inst))}
}

func (e *Explainer) hasFailedCheck(r *run, inst *plan.Instance, uri string) bool {
	found, err := e.DB.CheckResult.Query().Where(checkresult.InstanceID(inst.ID), checkresult.TryNumber(r.rows[inst.ID].TryNumber),
		checkresult.URI(uri), checkresult.StateEQ(api.CheckFailed)).Exist(e.ctx)
	e.check(err)
	return found
}

// tookFreshModel reports whether a use was of a dbt model that is up to date, whatever has become of the rest of its task.
func (e *Explainer) tookFreshModel(use *ent.RunInput) bool {
	type judge struct{}
	update, source := use.Edges.DataUpdate, e.run(use.SourceRunID)
	if update == nil || source == nil || source.Graph.Task(use.SourceTaskName) == nil || source.Graph.Task(use.SourceTaskName).Dbt == nil {
		return false
	}
	stale, err := once(e, judge{}, func() (*coverage.Reader, error) { return e.coverage(), nil }).IsStale(update)
	e.check(err)
	return !stale
}
