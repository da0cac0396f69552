package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/freshet-dev/freshet/internal/api"
)

// TaskLineage is what a task was found to read and write, from some time on. A change is a new row.
type TaskLineage struct{ ent.Schema }

func (TaskLineage) Annotations() []schema.Annotation {
	return about("What a task was found to read and write, from some time on.", hidden)
}

func (TaskLineage) Fields() []ent.Field {
	return []ent.Field{
		field.Int("dag_id"),
		field.String("task_name"),
		field.String("action").Comment("The task's kind of action. The row counts only while the task has it."),
		field.Text("scope").Comment("The settings of a dbt task that it was found under."),
		field.Time("at"),
		field.Bool("latest"),
		field.Bytes("content").Comment("An api.Lineage, in JSON."),
	}
}

func (TaskLineage) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("dag", Dag.Type).Ref("task_lineages").Field("dag_id").Unique().Required(),
	}
}

func (TaskLineage) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("dag_id", "task_name"),
	}
}

// ModelRun is how one model of a dbt project fared in one try.
type ModelRun struct{ ent.Schema }

func (ModelRun) Annotations() []schema.Annotation {
	return about("How one model of a dbt project fared in one try.", hidden)
}

func (ModelRun) Fields() []ent.Field {
	return []ent.Field{
		field.Int("instance_id"),
		field.Int("try_number"),
		field.String("model").Comment("dbt's unique ID."),
		field.Text("uri"),
		field.String("checksum"),
		field.String("state").GoType(api.ModelState("")),
		field.Time("started_at").Optional().Nillable(),
		field.Time("ended_at").Optional().Nillable(),
		field.Int("row_count").Optional().Nillable(),
		field.Text("error"),
		field.Text("compiled_sql"),
	}
}

func (ModelRun) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("instance", TaskInstance.Type).Ref("model_runs").Field("instance_id").Unique().Required(),
	}
}

func (ModelRun) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("instance_id", "try_number", "model").Unique(),
	}
}
