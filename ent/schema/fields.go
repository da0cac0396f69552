// Package schema describes what Freshet stores.
package schema

import (
	"encoding/json"

	"entgo.io/contrib/entgql"
	"entgo.io/ent"
	"entgo.io/ent/dialect"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"

	"github.com/freshet-dev/freshet/internal/api"
)

var (
	hidden     = entgql.Skip()
	unfiltered = entgql.Skip(entgql.SkipWhereInput)
	paged      = entgql.RelayConnection()
	cascade    = entsql.OnDelete(entsql.Cascade)

	// PostgreSQL's jsonb would reorder keys and refuse \u0000.
	plainJSON = map[string]string{dialect.Postgres: "json"}
)

// about describes a type, for the API reference.
func about(text string, more ...schema.Annotation) []schema.Annotation {
	return append(more, schema.Comment(text))
}

// text is a string that defaults to empty and that the API shows but does not filter by.
func text(name, comment string) ent.Field {
	return field.Text(name).Default("").Comment(comment).Annotations(unfiltered)
}

func moment(name, comment string) ent.Field {
	return field.Time(name).Comment(comment).Annotations(unfiltered)
}

func optionalMoment(name, comment string) ent.Field {
	return field.Time(name).Optional().Nillable().Comment(comment).Annotations(unfiltered)
}

func number(name, comment string) ent.Field {
	return field.Int(name).Default(0).Comment(comment).Annotations(unfiltered)
}

func anyJSON(name, comment string) ent.Field {
	return field.JSON(name, json.RawMessage{}).Optional().SchemaType(plainJSON).Comment(comment).Annotations(entgql.Type("JSON"))
}

func hiddenJSON(name string, shape any, comment string) ent.Field {
	return field.JSON(name, shape).Optional().SchemaType(plainJSON).Comment(comment).Annotations(hidden)
}

func names(name, comment string) ent.Field {
	return field.Strings(name).Comment(comment)
}

func key(name string) ent.Field { return field.Int(name).Annotations(hidden) }

func optionalKey(name string) ent.Field { return field.Int(name).Optional().Annotations(hidden) }

func stopCause(comment string) ent.Field {
	return field.String("stop_cause").GoType(api.StopCause("")).Optional().Comment(comment).Annotations(hidden)
}

func taskState(comment string) ent.Field {
	return field.Enum("state").GoType(api.TaskState("")).Comment(comment).Annotations(entgql.Type("TaskState"))
}

func linkKind(comment string) ent.Field {
	return field.Enum("kind").GoType(api.LinkKind("")).Comment(comment).Annotations(entgql.Type("LinkKind"))
}
