package schema

import (
	"entgo.io/contrib/entgql"
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/freshet-dev/freshet/internal/timetable"
)

// Dataset is data that tasks read and write. Each URI has a row. Where aliases join several, that of the main URI stands for
// the dataset: updates, links, misses and columns refer to it, and the others only point to it.
type Dataset struct{ ent.Schema }

func (Dataset) Annotations() []schema.Annotation {
	return about("Data that tasks read and write, named by a URI.", paged, entgql.QueryField("datasets").Description("The known datasets."))
}

func (Dataset) Fields() []ent.Field {
	return []ent.Field{
		field.String("uri").Unique().Comment("Its name.").Annotations(entgql.OrderField("URI")),
		moment("created_at", "When it was first mentioned."),
		field.Int("main_id").Optional().Comment("The dataset's row, if this is only that of an alias.").Annotations(hidden),
		field.Int("last_update_id").Default(0).Comment("Its latest update, to sort by; 0 without one.").Annotations(hidden),

		// These add up what is declared and what is reported under all of its URIs.
		text("description", "What it holds; empty if unknown."),
		text("owner", "Who answers for it: as declared, or else as reported, or else its producer's owner. Empty if unknown."),
		field.String("owner_dag").Default("").Comment("The producer that the owner is taken from, if any.").Annotations(hidden),
		hiddenJSON("tags", []string{}, "Null without any."),
		field.String("schema_digest").Default("").Comment("Its present ColumnSet.").Annotations(hidden),
		field.Bool("outdated").Default(false).Comment("Set by a migration, for the server to add them up again.").Annotations(hidden),
	}
}

func (Dataset) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("main_id").Annotations(entsql.IndexWhere("main_id IS NOT NULL")),
		index.Fields("owner", "id"),
		index.Fields("last_update_id", "id"),
		index.Fields("outdated").Annotations(entsql.IndexWhere("outdated")),
	}
}

func (Dataset) Edges() []ent.Edge {
	return []ent.Edge{
		edge.To("updates", DataUpdate.Type).Comment("Its updates, oldest first.").Annotations(paged, cascade, unfiltered),
		edge.To("dependencies", Dependency.Type).Comment("The DAGs and tasks that read it, write it or wait for it.").Annotations(paged, cascade, unfiltered),
		edge.To("sla_misses", SlaMiss.Type).Comment("The times that it was not fresh.").Annotations(paged, cascade, unfiltered),
	}
}

// DataUpdate is the record that a dataset was written.
type DataUpdate struct{ ent.Schema }

func (DataUpdate) Annotations() []schema.Annotation {
	return about("The record that a dataset was written.", paged, unfiltered)
}

func (DataUpdate) Fields() []ent.Field {
	return []ent.Field{
		key("dataset_id"),
		text("uri", "The URI under which it was recorded: the dataset's own, or an alias."),
		moment("at", "When it was recorded."),
		moment("data_interval_start", "The start of the data that it covers."),
		moment("data_interval_end", "The end of the data that it covers."),
		hiddenJSON("claims", []timetable.Interval{}, "The parts of its interval that it covers; null for all of it."),
		anyJSON("details", "What its producer had to say about it."),
		field.String("key").Optional().Comment("Makes a repeat harmless.").Annotations(hidden),
		optionalKey("run_id"),
		text("task_name", "The task that made it; empty if it came from outside."),
		text("created_by", "The caller or outside job that reported it; empty for a task's own outlet."),
		optionalMoment("withdrawn_at", "When it stopped counting, because the task that made it was cleared or marked."),
		hiddenJSON("pending_for", []int{}, "The DAGs for which it was pending when it was withdrawn, until another takes its place."),
	}
}

func (DataUpdate) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("dataset", Dataset.Type).Ref("updates").Field("dataset_id").Unique().Required().Comment("The dataset."),
		edge.From("run", DagRun.Type).Ref("updates").Field("run_id").Unique().Comment("The run that made it."),
		edge.To("pending", PendingUpdate.Type).Comment("The DAGs that have yet to consume it.").Annotations(paged, cascade),
		edge.To("inputs", RunInput.Type).Comment("The runs that consumed it.").Annotations(paged, cascade),
	}
}

func (DataUpdate) Indexes() []ent.Index {
	return []ent.Index{
		// Not unique, since two datasets that have seen one key may be joined.
		index.Fields("dataset_id", "key").Annotations(entsql.IndexWhere("key IS NOT NULL")),
		index.Fields("dataset_id", "data_interval_end", "data_interval_start"),
		index.Fields("dataset_id", "id"),
		index.Fields("run_id"),
	}
}

// PendingUpdate is a dataset update that a DAG has yet to consume.
type PendingUpdate struct{ ent.Schema }

func (PendingUpdate) Annotations() []schema.Annotation {
	return about("A dataset update that a DAG has yet to consume.", paged, unfiltered)
}

func (PendingUpdate) Fields() []ent.Field {
	return []ent.Field{
		key("dag_id"),
		key("update_id"),
		moment("since", "When it arrived."),
		field.Bool("dormant").Default(false).Comment("Whether it waits for another update, though a migration has made it enough to start a run.").Annotations(hidden),
	}
}

func (PendingUpdate) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("dag", Dag.Type).Ref("pending_updates").Field("dag_id").Unique().Required().Comment("The consumer."),
		edge.From("data_update", DataUpdate.Type).Ref("pending").Field("update_id").Unique().Required().Comment("The update."),
	}
}

func (PendingUpdate) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("dag_id", "update_id").Unique(),
		index.Fields("update_id"),
	}
}
