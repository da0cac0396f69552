package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"
)

// Variable is a named text that templates read.
type Variable struct{ ent.Schema }

func (Variable) Annotations() []schema.Annotation {
	return about("A named text that templates read.", hidden)
}

func (Variable) Fields() []ent.Field {
	return []ent.Field{
		field.String("name").Unique(),
		field.Bytes("sealed").Sensitive().Comment("The value, encrypted."),
		field.Bool("secret"),
		field.Text("description").Default(""),
		field.Strings("dags").Comment("Patterns of the DAGs that may read it; none for all."),
		field.Time("updated_at"),
		field.Time("imported_at").Optional().Comment("Equals updated_at while it is as an import from Airflow left it."),
	}
}

// Connection is the way to reach an outside system.
type Connection struct{ ent.Schema }

func (Connection) Annotations() []schema.Annotation {
	return about("The way to reach an outside system.", hidden)
}

func (Connection) Fields() []ent.Field {
	return []ent.Field{
		field.String("name").Unique(),
		field.String("type"),
		field.String("host"),
		field.Int("port"),
		field.String("login"),
		field.String("schema"),
		field.Bytes("sealed").Sensitive().Comment("The password and the extras, encrypted."),
		field.Text("description").Default(""),
		field.Strings("dags").Comment("Patterns of the DAGs that may use it; none for all."),
		field.Time("updated_at"),
		field.Time("imported_at").Optional().Comment("Equals updated_at while it is as an import from Airflow left it."),
	}
}
