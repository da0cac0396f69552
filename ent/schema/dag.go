package schema

import (
	"entgo.io/contrib/entgql"
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// Dag is a pipeline: tasks, the order among them, and what starts them.
type Dag struct{ ent.Schema }

func (Dag) Annotations() []schema.Annotation {
	return about("A pipeline: tasks, the order among them, and what starts them.", paged, entgql.QueryField("dags").Description("The registered DAGs."))
}

func (Dag) Fields() []ent.Field {
	return []ent.Field{
		field.String("name").Unique().Comment("Its unique name.").Annotations(entgql.OrderField("NAME")),
		text("description", "What it is for, in a line."),
		field.String("owner").Default("").Comment("Who looks after it."),
		names("tags", "Labels to filter by."),
		text("schedule", "Its cron expression, preset or duration; empty if it has none."),
		text("timezone", "The zone of its schedule and of the dates in its templates."),
		field.Bool("paused").Comment("Whether it is paused: no run starts and no task is scheduled."),
		field.Bool("active").Comment("False once its file is removed. Its history stays, and it gets no new run."),
		text("file", "The file that it came from, if that is known."),
		field.Bool("synced").Comment("Whether it follows a file in the server's DAG folder.").Annotations(unfiltered),
		number("version", "The number of its current version, from 1."),
		key("version_id"),
		field.Int("confined_through").Default(0).Annotations(hidden).
			Comment("The ID of the latest version that anyone less than an admin registered. Runs of earlier ones are confined too, as they share its file."),
		moment("registered_at", "When it was first registered."),
		field.Time("awake_at").Comment("Since when it has been active and unpaused, in this version. Its promises of freshness count from here.").Annotations(hidden),
		hiddenJSON("last_interval", &timetable.Interval{}, "The latest interval that the scheduler has dealt with."),
		field.Time("scheduled_from").Optional().Nillable().Comment("The logical date of the first such interval.").Annotations(hidden),
		optionalMoment("imported_at", "The moment up to which its history has been brought from Airflow's database; null if it has not."),
		hiddenJSON("absences", []timetable.Interval{}, "The periods in which it was not active. One that goes on has no end."),
		hiddenJSON("renames", &api.FormerNames{}, "What it and its tasks used to be called. Null if it has had no renamed_from."),
		hiddenJSON("history", &timetable.History{}, "Its earlier schedules, and its pauses. Null stands for one schedule, and one pause up to awake_at."),
	}
}

func (Dag) Edges() []ent.Edge {
	return []ent.Edge{
		edge.To("versions", DagVersion.Type).Comment("Its versions, oldest first.").Annotations(paged, cascade, unfiltered),
		edge.To("runs", DagRun.Type).Comment("Its runs.").Annotations(paged, cascade, unfiltered),
		edge.To("dependencies", Dependency.Type).Comment("The datasets and DAGs that its current version names.").Annotations(paged, cascade, unfiltered),
		edge.To("pending_updates", PendingUpdate.Type).Comment("The dataset updates that no run of it has consumed yet.").Annotations(paged, cascade, unfiltered),
		edge.To("task_lineages", TaskLineage.Type).Annotations(hidden, cascade),
		edge.To("backfills", Backfill.Type).Comment("Its backfills.").Annotations(paged, cascade, unfiltered),
		edge.To("sla_misses", SlaMiss.Type).Comment("The deadlines that it missed.").Annotations(paged, cascade, unfiltered),
	}
}

// DagVersion is one meaning that a DAG's document has had. It never changes.
type DagVersion struct{ ent.Schema }

func (DagVersion) Annotations() []schema.Annotation {
	return about("One meaning that a DAG's document has had. It never changes.", paged, unfiltered)
}

func (DagVersion) Fields() []ent.Field {
	return []ent.Field{
		key("dag_id"),
		number("version", "Its number, from 1."),
		field.String("digest").Annotations(hidden),
		field.Bytes("canonical").Annotations(hidden),
		field.String("text_digest").Optional().Annotations(hidden).Comment("The DagText that it was last expanded from, if any."),
		hiddenJSON("readable", []string{}, "The patterns that its author could view, and whose XComs its tasks may read; null for all."),
		moment("created_at", "When it was registered."),
	}
}

func (DagVersion) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("dag", Dag.Type).Ref("versions").Field("dag_id").Unique().Required().Comment("The DAG."),
		edge.To("tasks", Task.Type).Comment("Its tasks, each after those upstream of it.").Annotations(paged, cascade),
		edge.To("runs", DagRun.Type).Annotations(hidden, cascade),
	}
}

func (DagVersion) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("dag_id", "version").Unique(),
		index.Fields("text_digest"),
	}
}

// Task is a step of one version of a DAG.
type Task struct{ ent.Schema }

func (Task) Annotations() []schema.Annotation {
	return about("A step of one version of a DAG.", paged, unfiltered)
}

func (Task) Fields() []ent.Field {
	return []ent.Field{
		key("version_id"),
		text("name", "Its name, with the prefixes of its groups."),
		text("action", "What it does: bash, python, sensor, empty and so on."),
		names("upstream", "The tasks directly before it."),
	}
}

func (Task) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("version", DagVersion.Type).Ref("tasks").Field("version_id").Unique().Required().Annotations(hidden),
	}
}

func (Task) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("version_id"),
	}
}

// Dependency is a DAG's mention of a dataset or of another DAG.
type Dependency struct{ ent.Schema }

func (Dependency) Annotations() []schema.Annotation {
	return about("A DAG's mention of a dataset or of another DAG.", paged, unfiltered)
}

func (Dependency) Fields() []ent.Field {
	return []ent.Field{
		key("dag_id"),
		linkKind("The key under which it is mentioned."),
		text("task_name", "The task that mentions it; empty for the DAG as a whole."),
		text("target_dag", "The other DAG, which need not be registered; empty for a dataset."),
		optionalKey("dataset_id"),
		text("uri", "The URI by which the DAG names the dataset; empty for another DAG."),
	}
}

func (Dependency) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("dag", Dag.Type).Ref("dependencies").Field("dag_id").Unique().Required().Comment("The DAG that mentions it."),
		edge.From("dataset", Dataset.Type).Ref("dependencies").Field("dataset_id").Unique().Comment("The dataset, if it is one."),
	}
}

func (Dependency) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("dag_id"),
		index.Fields("dataset_id", "kind"),
		index.Fields("kind", "target_dag"),
	}
}

// FileError is the reason why a file in the DAG folder was refused.
type FileError struct{ ent.Schema }

func (FileError) Annotations() []schema.Annotation {
	return about("The reason why a file in the DAG folder was refused.", hidden)
}

func (FileError) Fields() []ent.Field {
	return []ent.Field{
		field.String("file").Unique(),
		field.Text("message"),
		field.Time("since"),
	}
}
