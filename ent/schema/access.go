package schema

import (
	"entgo.io/contrib/entgql"
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/freshet-dev/freshet/internal/api"
)

// User is a person who may sign in.
type User struct{ ent.Schema }

func (User) Annotations() []schema.Annotation {
	return about("A person who may sign in.", hidden)
}

func (User) Fields() []ent.Field {
	return []ent.Field{
		field.String("name").Unique(),
		field.String("subject").Default("").Comment("The OIDC account that signs in as this user: its issuer, a space and its subject."),
		field.JSON("grants", []api.Grant{}),
		field.Bool("disabled").Default(false),
		field.Time("created_at"),
		field.Strings("groups").Optional().Comment("What the provider last said that the account belongs to, sorted."),
		field.Time("groups_expire_at").Optional().Nillable().Comment("When those groups stop giving roles."),
	}
}

func (User) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("subject"),
	}
}

func (User) Edges() []ent.Edge {
	return []ent.Edge{
		edge.To("tokens", Token.Type).Annotations(cascade),
	}
}

// UserGroup is the roles of the people in one of the sign-in provider's groups.
type UserGroup struct{ ent.Schema }

func (UserGroup) Annotations() []schema.Annotation {
	return about("The roles of the people in one of the sign-in provider's groups.", hidden)
}

func (UserGroup) Fields() []ent.Field {
	return []ent.Field{
		field.String("name").Unique(),
		field.String("description").Default(""),
		field.JSON("grants", []api.Grant{}),
	}
}

// Token is an API token, a sign-in link or a browser session. Only its hash is stored.
type Token struct{ ent.Schema }

func (Token) Annotations() []schema.Annotation {
	return about("An API token, a sign-in link or a browser session. Only its hash is stored.", hidden)
}

func (Token) Fields() []ent.Field {
	return []ent.Field{
		field.String("name"),
		field.String("kind"),
		field.String("hash").Unique().Sensitive(),
		field.JSON("grants", []api.Grant{}).Optional().Comment("Null for those of its user."),
		field.Int("user_id").Optional(),
		field.Int("parent_id").Optional().Comment("The token that a session was opened with."),
		field.String("created_by"),
		field.Time("created_at"),
		field.Time("expires_at").Optional().Nillable(),
		field.Time("revoked_at").Optional().Nillable(),
	}
}

func (Token) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("user", User.Type).Ref("tokens").Field("user_id").Unique(),
	}
}

func (Token) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("user_id"),
	}
}

// AuditEntry is the record of who changed what.
type AuditEntry struct{ ent.Schema }

func (AuditEntry) Annotations() []schema.Annotation {
	return about("The record of who changed what.", paged, entgql.QueryField("auditLog").Description("Who changed what, oldest first."))
}

func (AuditEntry) Fields() []ent.Field {
	return []ent.Field{
		field.Time("at").Comment("When."),
		field.String("actor").Comment("The user or token."),
		field.String("action").Comment("The name of the mutation."),
		field.String("dag_name").Default("").Comment("The DAG that it concerns; empty if it concerns none."),
		text("subject", "What was changed."),
	}
}

func (AuditEntry) Indexes() []ent.Index {
	return []ent.Index{
		index.Fields("dag_name"),
	}
}
