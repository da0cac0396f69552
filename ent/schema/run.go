package schema

import (
	"entgo.io/contrib/entgql"
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// DagRun is one execution of a DAG, for one data interval.
type DagRun struct{ ent.Schema }

func (DagRun) Annotations() []schema.Annotation {
	return about("One execution of a DAG, for one data interval.", paged, entgql.QueryField("runs").Description("The runs of all DAGs."))
}

func (DagRun) Fields() []ent.Field {
	return []ent.Field{
		key("dag_id"),
		key("version_id"),
		field.String("name").Comment("Its name, unique within the DAG. Templates read it as run_id."),
		field.String("key").Comment("What makes it unique: a date, a parent task instance or a dataset update.").Annotations(hidden),
		field.Enum("kind").GoType(api.RunKind("")).Comment("What made it.").Annotations(entgql.Type("RunKind")),
		field.Enum("state").GoType(api.RunState("")).Comment("Where it stands.").Annotations(entgql.Type("RunState")),
		field.Int("revision").Default(0).Comment("Raised by each change that makes earlier plans stale.").Annotations(hidden),
		field.Time("logical_date").Comment("The date that it stands for.").Annotations(entgql.OrderField("LOGICAL_DATE")),
		moment("data_interval_start", "The start of the data that it covers."),
		moment("data_interval_end", "The end of the data that it covers."),
		hiddenJSON("claims", []timetable.Interval{}, "The parts of its interval that its inputs cover; null for all of it."),
		anyJSON("conf", "The values that it was triggered with."),
		moment("due_at", "When it fell due. SLAs count from here."),
		moment("created_at", "When it was made."),
		optionalMoment("cleared_at", "When it was last cleared, sent back to wait, or had a success in it marked as something else."),
		field.Time("started_at").Optional().Nillable().Comment("When it began to run."),
		field.Time("ended_at").Optional().Nillable().Comment("When it ended."),
		field.Time("clock_at").Optional().Nillable().Comment("While it runs: where run_timeout counts from.").Annotations(hidden),
		field.Int64("spent").Default(0).Comment("While it does not: the nanoseconds that it has run for.").Annotations(hidden),
		text("error", "Why it failed, if no task's failure says so."),
		stopCause("What ended it early; null if nothing did."),
		text("note", "A person's note."),
		text("created_by", "Who triggered it; empty for the scheduler."),
		optionalKey("backfill_id"),
		hiddenJSON("imported", &api.ImportMark{}, "Set on a run that came from Airflow's database."),
	}
}

func (DagRun) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("dag", Dag.Type).Ref("runs").Field("dag_id").Unique().Required().Comment("The DAG."),
		edge.From("version", DagVersion.Type).Ref("runs").Field("version_id").Unique().Required().Comment("The version that it runs.").Annotations(unfiltered),
		edge.From("backfill", Backfill.Type).Ref("runs").Field("backfill_id").Unique().Comment("The backfill that made or redid it.").Annotations(unfiltered),
		edge.To("task_instances", TaskInstance.Type).Comment("Its task instances.").Annotations(paged, cascade, unfiltered),
		edge.To("inputs", RunInput.Type).Comment("What it consumed.").Annotations(paged, cascade, unfiltered),
		edge.To("uses", RunInput.Type).Comment("Where other runs consumed it.").Annotations(paged, cascade, unfiltered),
		edge.To("updates", DataUpdate.Type).Comment("The dataset updates that it made.").Annotations(paged, unfiltered),
		edge.To("sla_misses", SlaMiss.Type).Comment("The deadlines that it missed.").Annotations(paged, cascade, unfiltered),
		edge.To("deadlines", Deadline.Type).Annotations(hidden, cascade),
		edge.To("holds", Hold.Type).Annotations(hidden, cascade),
		edge.To("held", Hold.Type).Annotations(hidden, cascade),
	}
}

func (DagRun) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("dag_id", "key").Unique(),
		index.Fields("dag_id", "logical_date"),
		index.Fields("dag_id", "data_interval_end", "data_interval_start"),
		index.Fields("dag_id", "id"),
		index.Fields("dag_id", "name"),
		index.Fields("state", "id"),
		index.Fields("version_id"),
		index.Fields("stop_cause").Annotations(entsql.IndexWhere("stop_cause IS NOT NULL")),
		index.Fields("backfill_id").Annotations(entsql.IndexWhere("backfill_id IS NOT NULL")),
	}
}

// RunInput is the record that a run consumed another run's result or a dataset update.
type RunInput struct{ ent.Schema }

func (RunInput) Annotations() []schema.Annotation {
	return about("The record that a run consumed another run's result or a dataset update.", paged, unfiltered)
}

func (RunInput) Fields() []ent.Field {
	return []ent.Field{
		key("run_id"),
		linkKind("The link through which it was consumed."),
		text("task_name", "The task that consumed it; empty for the run as a whole."),
		optionalKey("source_run_id"),
		text("source_task_name", "The task that produced it; empty for the run as a whole."),
		optionalKey("update_id"),
		moment("at", "When it was consumed."),
		field.Bool("undone").Default(false).Comment("Whether what it took has since been cleared, or marked as anything but a success.").Annotations(hidden),
		optionalMoment("partial_from", "Where the upstream DAG starts, if that is why the run got less than its whole period."),
	}
}

func (RunInput) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("run", DagRun.Type).Ref("inputs").Field("run_id").Unique().Required().Comment("The run that consumed it."),
		edge.From("source_run", DagRun.Type).Ref("uses").Field("source_run_id").Unique().Comment("The run that produced it."),
		edge.From("data_update", DataUpdate.Type).Ref("inputs").Field("update_id").Unique().Comment("The dataset update, if it is one."),
	}
}

func (RunInput) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("run_id"),
		index.Fields("source_run_id"),
		index.Fields("update_id"),
	}
}

// Hold is what keeps a cleared consumer waiting until a cleared producer has run again.
type Hold struct{ ent.Schema }

func (Hold) Annotations() []schema.Annotation {
	return about("What keeps a cleared consumer waiting until a cleared producer has run again.", hidden)
}

func (Hold) Fields() []ent.Field {
	return []ent.Field{
		field.Int("run_id"),
		field.String("task_name").Comment("Empty holds the whole run."),
		field.Int("source_run_id"),
		field.String("source_task_name"),
	}
}

func (Hold) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("run", DagRun.Type).Ref("holds").Field("run_id").Unique().Required(),
		edge.From("source_run", DagRun.Type).Ref("held").Field("source_run_id").Unique().Required(),
	}
}

func (Hold) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("run_id", "task_name", "source_run_id", "source_task_name").Unique(),
		index.Fields("source_run_id"),
	}
}

// Backfill is a request to run a DAG over a range of past dates.
type Backfill struct{ ent.Schema }

func (Backfill) Annotations() []schema.Annotation {
	return about("A request to run a DAG over a range of past dates.", paged, entgql.QueryField("backfills").Description("The backfills of all DAGs."))
}

func (Backfill) Fields() []ent.Field {
	return []ent.Field{
		key("dag_id"),
		field.Enum("state").Values("RUNNING", "DONE", "CANCELED").Comment("Where it stands."),
		moment("from", "The earliest logical date."),
		moment("to", "The latest logical date."),
		field.Enum("redo").Values("NONE", "FAILED", "ALL").Comment("Which existing runs it runs again.").Annotations(unfiltered),
		field.Bool("downstream").Comment("Whether its dataset updates start consumers.").Annotations(unfiltered),
		number("max_active_runs", "How many of its runs may be under way at once."),
		anyJSON("conf", "The values that its runs get."),
		number("total", "How many runs it set out to make or redo."),
		hiddenJSON("tally", &api.BackfillTally{}, "Its runs as they were when it ended."),
		field.Time("next").Optional().Nillable().Comment("The earliest date still to do; null when none is left.").Annotations(hidden),
		moment("created_at", "When it was asked for."),
		text("created_by", "Who asked for it."),
	}
}

func (Backfill) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("dag", Dag.Type).Ref("backfills").Field("dag_id").Unique().Required().Comment("The DAG."),
		edge.To("runs", DagRun.Type).Comment("The runs that it has made or redone so far.").Annotations(paged, unfiltered),
	}
}

func (Backfill) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("dag_id"),
	}
}
