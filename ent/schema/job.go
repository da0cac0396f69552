package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
)

// These tables name one another by text, not by ID, since what an event mentions may arrive after it.

func merged() ent.Field { return field.Bytes("merged").Comment("What its events add up to, in JSON.") }

// OutsideJob is a job that OpenLineage events tell of.
type OutsideJob struct{ ent.Schema }

func (OutsideJob) Annotations() []schema.Annotation {
	return about("A job that OpenLineage events tell of.", hidden)
}

func (OutsideJob) Fields() []ent.Field {
	return []ent.Field{
		field.String("name").Unique().Comment("Its namespace, a slash, and its name there."),
		merged(),
	}
}

// OutsideRun is one run of an outside job.
type OutsideRun struct{ ent.Schema }

func (OutsideRun) Annotations() []schema.Annotation {
	return about("One run of an outside job.", hidden)
}

func (OutsideRun) Fields() []ent.Field {
	return []ent.Field{
		field.String("uuid").Unique(),
		field.String("job"),
		field.String("parent").Optional().Comment("The UUID of the run that started it."),
		field.Int("instance_id").Optional().Comment("The task instance that it is, or descends from."),
		field.Int("try_number").Optional().Comment("The try of that instance, if it is known."),
		field.Time("first_at").Comment("The time of its earliest event."),
		field.Time("received_at").Comment("When an event last changed it."),
		merged(),
	}
}

func (OutsideRun) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("job", "first_at"),
		index.Fields("parent").Annotations(entsql.IndexWhere("parent IS NOT NULL")),
		index.Fields("instance_id").Annotations(entsql.IndexWhere("instance_id IS NOT NULL")),
	}
}

// JobLink is the record that an outside job has read or written a dataset.
type JobLink struct{ ent.Schema }

func (JobLink) Annotations() []schema.Annotation {
	return about("The record that an outside job has read or written a dataset.", hidden)
}

func (JobLink) Fields() []ent.Field {
	return []ent.Field{
		field.String("job"),
		field.String("uri"),
		field.Bool("output"),
		field.Time("named_at").Optional().Comment("The time of the latest event that named it."),
		field.Bytes("named").Optional().Comment("The periods in which events named it, in JSON. Null stands for all time up to named_at."),
		field.Bool("retired").Default(false).Comment("Whether the job no longer uses the dataset. A change of this gives the row a new ID."),
	}
}

func (JobLink) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("job", "uri", "output").Unique(),
		index.Fields("uri"),
	}
}

// DatasetProfile is what OpenLineage events say of a dataset.
type DatasetProfile struct{ ent.Schema }

func (DatasetProfile) Annotations() []schema.Annotation {
	return about("What OpenLineage events say of a dataset.", hidden)
}

func (DatasetProfile) Fields() []ent.Field {
	return []ent.Field{
		field.String("uri").Unique(),
		merged(),
		field.Bytes("dbt_doc").Optional().Comment("What a dbt project says of it: an api.DatasetDoc, in JSON."),
	}
}

// DatasetAlias is the record that two URIs are one dataset.
type DatasetAlias struct{ ent.Schema }

func (DatasetAlias) Annotations() []schema.Annotation {
	return about("The record that two URIs are one dataset.", hidden)
}

func (DatasetAlias) Fields() []ent.Field {
	return []ent.Field{
		field.String("alias"),
		field.String("uri"),
		field.Bool("declared").Default(false).Comment("Whether it comes from the declaration of uri, and not from a symlinks facet."),
	}
}

func (DatasetAlias) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("alias", "uri", "declared").Unique(),
		index.Fields("uri"),
	}
}

// ColumnLink is the record that one column is made from another.
type ColumnLink struct{ ent.Schema }

func (ColumnLink) Annotations() []schema.Annotation {
	return about("The record that one column is made from another.", hidden)
}

func (ColumnLink) Fields() []ent.Field {
	return []ent.Field{
		field.String("from_uri"),
		field.String("from_column"),
		field.String("to_uri"),
		field.String("to_column").Comment("Empty if it bears on the whole dataset, as a filter does."),
		field.String("job").Comment("Empty if a dataset event told of it."),
		field.Bytes("transformations").Comment("JSON."),
	}
}

func (ColumnLink) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("from_uri"),
		index.Fields("to_uri"),
	}
}
