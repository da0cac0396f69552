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

// Dataset is data that tasks read and write, named by a URI.
type Dataset struct{ ent.Schema }

func (Dataset) Annotations() []schema.Annotation {
	return about("Data that tasks read and write, named by a URI.", paged, entgql.QueryField("datasets").Description("The known datasets."))
}

func (Dataset) Fields() []ent.Field {
	return []ent.Field{
		field.String("uri").Unique().Comment("Its name.").Annotations(entgql.OrderField("URI")),
		moment("created_at", "When it was first mentioned."),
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
		index.Fields("dataset_id", "key").Unique().Annotations(entsql.IndexWhere("key IS NOT NULL")),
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
