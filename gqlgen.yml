schema:
  - graph/schema/*.graphqls

exec:
  package: generated
  layout: follow-schema
  dir: graph/generated
  filename_template: "{name}.go"

model:
  package: model
  filename: graph/model/generated.go

resolver:
  package: graph
  layout: follow-schema
  dir: graph
  filename_template: "{name}.resolvers.go"
  omit_template_comment: true

autobind:
  - github.com/freshet-dev/freshet/ent

omit_complexity: true
omit_gqlgen_version_in_file_notice: true
omit_root_models: true
omit_getters: true
skip_mod_tidy: true
skip_validation: true

models:
  ID:
    model: [github.com/99designs/gqlgen/graphql.IntID]
  Int:
    model: [github.com/99designs/gqlgen/graphql.Int]
  Int64:
    model: [github.com/99designs/gqlgen/graphql.Int]
  Time:
    model: [github.com/freshet-dev/freshet/graph/scalar.Time]
  JSON:
    model: [github.com/freshet-dev/freshet/graph/scalar.JSON]
  Bytes:
    model: [github.com/freshet-dev/freshet/graph/scalar.Bytes]
  TaskSpec:
    model: [github.com/freshet-dev/freshet/graph/scalar.TaskSpec]
  TryNews:
    model: [github.com/freshet-dev/freshet/graph/scalar.TryNews]
  HistoryQuery:
    model: [github.com/freshet-dev/freshet/graph/scalar.HistoryQuery]
  History:
    model: [github.com/freshet-dev/freshet/graph/scalar.History]
  Decisions:
    model: [github.com/freshet-dev/freshet/graph/scalar.Decisions]
  Applied:
    model: [github.com/freshet-dev/freshet/graph/scalar.Applied]
