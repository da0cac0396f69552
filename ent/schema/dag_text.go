package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"
)

// DagText is what was typed for the DAGs of one file, where that differs from the documents that it expanded to.
type DagText struct{ ent.Schema }

func (DagText) Annotations() []schema.Annotation {
	return about("A DAG file as it was typed, with the shared files that it uses.", hidden)
}

func (DagText) Fields() []ent.Field {
	return []ent.Field{
		field.String("digest").Unique(),
		field.Bytes("content").Comment("The files, and the names of their DAGs, as JSON."),
	}
}
