package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/freshet-dev/freshet/internal/api"
)

// CheckResult is how one check on one dataset came out, once. Like all that is said of a dataset, it is stored by URI.
type CheckResult struct{ ent.Schema }

func (CheckResult) Annotations() []schema.Annotation {
	return about("How one check on one dataset came out, once.", hidden)
}

func (CheckResult) Fields() []ent.Field {
	return []ent.Field{
		field.String("uri").Comment("Empty if it is about no dataset."),
		field.String("name"),
		field.String("state").GoType(api.CheckState("")),
		field.Text("message"),
		field.String("source").GoType(api.CheckSource("")),
		field.String("column_name"),
		field.Time("at"),
		field.String("key").Comment("Names the try or the outside run that reported it, and makes a repeat harmless."),
		field.String("reporter").Comment("The task, as dag/task, or the outside job."),
		field.Bool("latest").Comment("Whether its reporter has said nothing since that takes its place."),
		field.Int("run_id").Comment("That of its task instance; 0 without one."),
		field.Int("instance_id").Optional(),
		field.Int("try_number"),
	}
}

func (CheckResult) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("instance", TaskInstance.Type).Ref("check_results").Field("instance_id").Unique(),
	}
}

func (CheckResult) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("uri", "name").Annotations(entsql.IndexWhere("latest")),
		index.Fields("uri", "at"),
		index.Fields("key", "uri"),
		index.Fields("instance_id", "try_number").Annotations(entsql.IndexWhere("instance_id IS NOT NULL")),
	}
}
