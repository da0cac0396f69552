package airflowapi

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/fileerror"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/timetable"
)

func (c *call) dag() (*ent.Dag, error) {
	name := c.request.PathValue("dag")
	d, err := c.Resolvers.Query().Dag(c.ctx, name)
	return found(d, err, "DAG %q", name)
}

func listDags(c *call) (any, error) {
	query := c.DB.Dag.Query().Where(like[predicate.Dag](c, "dag_id_pattern", entdag.FieldName)...).Where(like[predicate.Dag](c, "dag_display_name_pattern", entdag.FieldName)...).
		Order(c.order("dag_id", map[string]string{"dag_id": entdag.FieldName, "dag_display_name": entdag.FieldName, "is_paused": entdag.FieldPaused}))
	if orElse(c.flag(pick(c, "only_active", "exclude_stale")), true) {
		query.Where(entdag.Active(true))
	}
	if paused := c.flag("paused"); paused != nil {
		query.Where(entdag.Paused(*paused))
	}
	var owned, tagged []predicate.Dag
	for _, owner := range c.list("owners") {
		owned = append(owned, entdag.OwnerContainsFold(owner))
	}
	for _, tag := range c.list("tags") {
		var where ent.DagWhereInput
		if err := c.Resolvers.DagWhereInput().Tag(c.ctx, &where, &tag); err != nil {
			return nil, err
		}
		tagged = append(tagged, where.Predicates...)
	}
	if c.text("tags_match_mode") == "all" {
		query.Where(tagged...)
	} else if tagged != nil {
		query.Where(entdag.Or(tagged...))
	}
	if owned != nil {
		query.Where(entdag.Or(owned...))
	}
	return page(c, "dags", query, showDag)
}

func getDag(c *call) (any, error) {
	d, err := c.dag()
	if err = cmp.Or(err, c.check()); err != nil {
		return nil, err
	}
	return showDag(c, d)
}

func pauseDag(c *call) (any, error) {
	var body struct {
		Paused *bool `json:"is_paused"`
	}
	if err := cmp.Or(c.looseBody(&body), c.check("update_mask")); err != nil {
		return nil, err
	} else if body.Paused == nil {
		return nil, api.Errorf(api.BadInput, "give is_paused, which is all of a DAG that can be changed here")
	}
	change := c.Resolvers.Mutation().UnpauseDag
	if *body.Paused {
		change = c.Resolvers.Mutation().PauseDag
	}
	d, err := change(c.ctx, c.request.PathValue("dag"))
	if err != nil {
		return nil, err
	}
	return showDag(c, d)
}

// noLimit stands for that where Airflow must have a number.
const noLimit = 1<<31 - 1

func showDag(c *call, d *ent.Dag) (object, error) {
	graph, err := c.Graphs.Get(c.ctx, d.VersionID)
	if err != nil {
		return nil, err
	}
	next, err := c.Resolvers.Dag().NextInterval(c.ctx, d)
	if err != nil {
		return nil, err
	}
	var start, end, due *time.Time
	if next != nil {
		start, end, due = &next.Start, &next.End, new(graph.Timetable.DueAt(*next))
	}
	tags, owners := []object{}, []string{}
	for _, name := range d.Tags {
		tags = append(tags, pick(c, object{"name": name}, object{"name": name, "dag_id": d.Name, "dag_display_name": d.Name}))
	}
	for owner := range strings.SplitSeq(cmp.Or(d.Owner, "airflow"), ",") {
		owners = append(owners, strings.TrimSpace(owner))
	}
	shown := object{"dag_id": d.Name, "dag_display_name": d.Name, "is_paused": d.Paused, "fileloc": d.File, "file_token": "", "owners": owners, "tags": tags,
		"description": nullIfEmpty(d.Description), "max_active_runs": graph.MaxActiveRuns, "max_active_tasks": cmp.Or(graph.MaxActiveTasks, noLimit),
		"max_consecutive_failed_dag_runs": 0, "has_task_concurrency_limits": slices.ContainsFunc(graph.Tasks, func(t *dag.Task) bool { return t.MaxActiveInstances > 0 }),
		"next_dagrun_data_interval_start": c.stamp(start), "next_dagrun_data_interval_end": c.stamp(end)}
	// For a caller who may not read which files were refused, there are none.
	shown["has_import_errors"], err = c.DB.FileError.Query().Where(fileerror.File(d.File)).Exist(c.ctx)
	if c.version == 1 {
		return with(shown, object{"is_active": d.Active, "is_subdag": false, "schedule_interval": scheduleOf(d.Schedule), "next_dagrun": c.stamp(start), "next_dagrun_create_after": c.stamp(due)},
			"root_dag_id last_parsed_time last_pickled last_expired scheduler_lock pickle_id default_view timetable_description"), err
	}
	return with(shown, object{"is_stale": !d.Active, "timetable_summary": nullIfEmpty(d.Schedule), "next_dagrun_logical_date": c.stamp(start), "next_dagrun_run_after": c.stamp(due)},
		"last_parsed_time last_parse_duration last_expired bundle_name bundle_version relative_fileloc timetable_description"), err
}

func scheduleOf(text string) any {
	const day = 24 * time.Hour
	if text == "" {
		return nil
	}
	if every, err := timetable.ParseDuration(text); err == nil {
		return object{"__type": "TimeDelta", "days": every / day, "seconds": every % day / time.Second, "microseconds": every % time.Second / time.Microsecond}
	}
	return object{"__type": "CronExpression", "value": text}
}
