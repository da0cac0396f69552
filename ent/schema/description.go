package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
)

// What is said of a dataset is stored under the URI of which it was said, so that datasets can be joined and split again.

// DatasetDeclaration is the document that describes a dataset.
type DatasetDeclaration struct{ ent.Schema }

func (DatasetDeclaration) Annotations() []schema.Annotation {
	return about("The document that describes a dataset.", hidden)
}

func (DatasetDeclaration) Fields() []ent.Field {
	return []ent.Field{
		field.String("uri").Unique(),
		field.Bytes("canonical").Comment("The document as compact JSON."),
		field.String("file").Comment("The file of the DAG folder that it follows; empty if it came through the API."),
		field.Time("promised_at").Optional().Nillable().Comment("Since when it has made its promise of freshness; null without one."),
		field.Time("missed_at").Optional().Nillable().Comment("The last deadline of that promise that was reported as missed."),
	}
}

func (DatasetDeclaration) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("file"),
		index.Fields("promised_at"),
	}
}

// DatasetColumn is a column that a dataset now has, by what is declared and what is reported.
type DatasetColumn struct{ ent.Schema }

func (DatasetColumn) Annotations() []schema.Annotation {
	return about("A column that a dataset now has, by what is declared and what is reported.", hidden)
}

// A dataset's rows are replaced together, so their IDs are in the order of its columns.
func (DatasetColumn) Fields() []ent.Field {
	return []ent.Field{
		field.Int("dataset_id"),
		field.String("name"),
		text("type", "Empty if unknown."),
		text("description", "Empty if unknown."),
		hiddenJSON("tags", []string{}, "Null without any."),
	}
}

func (DatasetColumn) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("dataset_id"),
	}
}

// ColumnSet is a list of columns' names and types, stored once however many datasets have had it.
type ColumnSet struct{ ent.Schema }

func (ColumnSet) Annotations() []schema.Annotation {
	return about("A list of columns' names and types, stored once however many datasets have had it.", hidden)
}

func (ColumnSet) Fields() []ent.Field {
	return []ent.Field{
		field.String("digest").Unique(),
		field.Bytes("content").Comment("JSON."),
	}
}

// SchemaPeriod is a time during which a dataset was seen with one ColumnSet.
type SchemaPeriod struct{ ent.Schema }

func (SchemaPeriod) Annotations() []schema.Annotation {
	return about("A time during which a dataset was seen with one ColumnSet.", hidden)
}

func (SchemaPeriod) Fields() []ent.Field {
	return []ent.Field{
		field.String("uri"),
		field.Bool("declared").Comment("Whether a declaration said so, and not an event."),
		field.String("digest"),
		field.Time("first_at"),
		field.Time("last_at"),
	}
}

func (SchemaPeriod) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("uri", "first_at"),
	}
}

// MergedID says which row has taken the place of one that a migration merged into it.
type MergedID struct{ ent.Schema }

func (MergedID) Annotations() []schema.Annotation {
	return about("Says which row has taken the place of one that a migration merged into it.", hidden)
}

func (MergedID) Fields() []ent.Field {
	return []ent.Field{
		field.Int("old_id").Unique(),
		field.Int("new_id"),
	}
}
