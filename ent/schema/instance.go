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
)

// TaskInstance is one task in one run, or one item of a mapped task.
type TaskInstance struct{ ent.Schema }

func (TaskInstance) Annotations() []schema.Annotation {
	return about("One task in one run, or one item of a mapped task.", paged, entgql.QueryField("taskInstances").Description("The task instances of all runs."))
}

func (TaskInstance) Fields() []ent.Field {
	return []ent.Field{
		key("run_id"),
		field.String("task_name").Comment("The task's name."),
		field.Int("map_index").Comment("Its place in a mapped task's list; -1 if it is not mapped."),
		field.String("callback").Default("").Comment("Set on the rows that run callbacks, which the API lists apart.").Annotations(hidden),
		taskState("Where it stands."),
		number("try_number", "The number of its latest try; 0 before the first."),
		field.Int("failures").Default(0).Comment("Tries that failed since it was last cleared.").Annotations(hidden),
		optionalMoment("scheduled_at", "When its latest try became ready for a runner."),
		optionalMoment("started_at", "When its latest try began."),
		field.Time("first_started_at").Optional().Nillable().Comment("Waits time out from here.").Annotations(hidden),
		optionalMoment("ended_at", "When its latest try ended."),
		optionalMoment("due_at", "When it will be retried or poked again, or when its approval times out."),
		text("runner", "The runner of its latest try."),
		field.String("claim").Default("").Comment("The boot and key of the claim that holds it.").Annotations(hidden),
		text("error", "Why its latest try failed, or why it did not run."),
		stopCause("What ended it early; null if nothing did."),
		anyJSON("rendered", "The templated fields of its latest try, with their values in place."),
		hiddenJSON("detail", api.InstanceDetail{}, "What only some instances have."),
	}
}

func (TaskInstance) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("run", DagRun.Type).Ref("task_instances").Field("run_id").Unique().Required().Comment("The run."),
		edge.To("ended_tries", Try.Type).Annotations(hidden, cascade),
		edge.To("model_runs", ModelRun.Type).Annotations(hidden, cascade),
		edge.To("values", XCom.Type).Annotations(hidden, cascade),
		edge.To("log_chunks", LogChunk.Type).Annotations(hidden, cascade),
		edge.To("check_results", CheckResult.Type).Annotations(hidden, cascade),
	}
}

func (TaskInstance) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("run_id", "task_name", "map_index", "callback").Unique(),
		index.Fields("run_id", "id"),
		index.Fields("state", "id"),
		index.Fields("stop_cause").Annotations(entsql.IndexWhere("stop_cause IS NOT NULL")),
	}
}

// Try is an attempt at a task instance, stored when it ends.
type Try struct{ ent.Schema }

func (Try) Annotations() []schema.Annotation {
	return about("An attempt at a task instance, stored when it ends.", hidden)
}

func (Try) Fields() []ent.Field {
	return []ent.Field{
		field.Int("instance_id"),
		field.Int("number"),
		taskState("How it ended."),
		optionalMoment("scheduled_at", "When it became ready for a runner."),
		optionalMoment("started_at", "When it began."),
		optionalMoment("ended_at", "When it ended."),
		field.String("runner"),
		field.Int("exit_code").Optional().Nillable(),
		field.Text("error"),
		anyJSON("rendered", "Its templated fields."),
	}
}

func (Try) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("instance", TaskInstance.Type).Ref("ended_tries").Field("instance_id").Unique().Required(),
	}
}

func (Try) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("instance_id", "number").Unique(),
	}
}

// XCom is a value that a task instance left for others.
type XCom struct{ ent.Schema }

func (XCom) Annotations() []schema.Annotation {
	return about("A value that a task instance left for others.", hidden)
}

func (XCom) Fields() []ent.Field {
	return []ent.Field{
		field.Int("instance_id"),
		field.String("key"),
		field.Bytes("value").Comment("JSON, encrypted if it is secret."),
		field.Bool("secret"),
	}
}

func (XCom) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("instance", TaskInstance.Type).Ref("values").Field("instance_id").Unique().Required(),
	}
}

func (XCom) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("instance_id", "key").Unique(),
	}
}

// LogChunk is part of a try's log.
type LogChunk struct{ ent.Schema }

func (LogChunk) Annotations() []schema.Annotation {
	return about("Part of a try's log.", hidden)
}

func (LogChunk) Fields() []ent.Field {
	return []ent.Field{
		field.Int("instance_id"),
		field.Int("try_number"),
		field.Int("position").Comment("In bytes from the log's start."),
		field.Bytes("data"),
		field.Time("at").Optional().Nillable().Comment("When it reached the server."),
	}
}

func (LogChunk) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("instance", TaskInstance.Type).Ref("log_chunks").Field("instance_id").Unique().Required(),
	}
}

func (LogChunk) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("instance_id", "try_number", "position").Unique(),
	}
}
