version: "2"

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nolintlint, unconvert, unparam]
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
    gocritic:
      disable-all: true
      enabled-checks: [ruleguard]
      settings:
        ruleguard: {rules: "${base-path}/internal/lint/rules.go", failOn: all}
    depguard:
      rules:
        clients:
          files: ["**/runner/**", "**/scheduler/**", "**/graph/client/**", "**/internal/api/**", "!$test"]
          deny:
            - {pkg: github.com/freshet-dev/freshet/ent, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/graph$, desc: only cmd connects this to the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/checks, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/approvals, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/commit, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/cutover, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/datasets, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/dbtruns, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/deadlines, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/delivery, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/dispatch, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/ingest, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/leader, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/operate, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/registry, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/retention, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/runs, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/settings, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/state, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/store, desc: state changes only through the resolvers}
        pure:
          files:
            - "**/internal/dag/**"
            - "**/internal/dagdiff/**"
            - "**/internal/lineage/**"
            - "**/internal/plan/**"
            - "**/internal/quote/**"
            - "**/internal/renames/**"
            - "**/internal/sentence/**"
            - "**/internal/sqllex/**"
            - "**/internal/template/**"
            - "**/internal/timetable/**"
            - "!$test"
          deny:
            - {pkg: database/sql, desc: pure packages use no database}
            - {pkg: github.com/freshet-dev/freshet/ent, desc: pure packages use no database}
            - {pkg: github.com/freshet-dev/freshet/internal/store, desc: pure packages use no database}
            - {pkg: github.com/go-co-op/gocron, desc: pure packages read no clock}
            - {pkg: github.com/rs/zerolog, desc: pure packages do not log}
            - {pkg: net$, desc: pure packages use no network}
            - {pkg: net/http, desc: pure packages use no network}
        writer:
          files: ["**/internal/commit/**", "!$test"]
          deny:
            - {pkg: github.com/freshet-dev/freshet/internal/catalog, desc: the writer knows nothing of DAGs}
            - {pkg: github.com/freshet-dev/freshet/internal/dag, desc: the writer knows nothing of DAGs}
            - {pkg: github.com/freshet-dev/freshet/internal/facts, desc: the writer knows nothing of DAGs}
            - {pkg: github.com/freshet-dev/freshet/internal/plan, desc: the writer knows nothing of DAGs}
            - {pkg: github.com/freshet-dev/freshet/internal/timetable, desc: the writer knows nothing of DAGs}
        subjects-below-runs:
          files: ["**/internal/settings/**", "**/internal/datasets/**", "**/internal/registry/**", "!$test"]
          deny:
            - {pkg: github.com/freshet-dev/freshet/internal/runs, desc: runs is built on these}
        subjects-beside-each-other:
          files: ["**/internal/settings/**", "**/internal/datasets/**", "**/internal/registry/**", "**/internal/runs/**", "**/internal/checks/**", "**/internal/dbtruns/**", "**/internal/dispatch/**", "**/internal/operate/**", "**/internal/approvals/**", "**/internal/deadlines/**", "**/internal/ingest/**", "**/internal/delivery/**", "**/internal/retention/**", "**/internal/cutover/**", "!$test"]
          deny:
            - {pkg: github.com/freshet-dev/freshet/internal/cutover, desc: only leader and state bring these subjects together}
            - {pkg: github.com/freshet-dev/freshet/internal/approvals, desc: only leader and state bring these subjects together}
            - {pkg: github.com/freshet-dev/freshet/internal/dispatch, desc: only leader and state bring these subjects together}
            - {pkg: github.com/freshet-dev/freshet/internal/operate, desc: only leader and state bring these subjects together}
            - {pkg: github.com/freshet-dev/freshet/internal/deadlines, desc: only leader and state bring these subjects together}
            - {pkg: github.com/freshet-dev/freshet/internal/ingest, desc: only leader and state bring these subjects together}
            - {pkg: github.com/freshet-dev/freshet/internal/retention, desc: only leader and state bring these subjects together}
            - {pkg: github.com/freshet-dev/freshet/internal/leader, desc: only leader and state bring these subjects together}
            - {pkg: github.com/freshet-dev/freshet/internal/state, desc: only leader and state bring these subjects together}
        readers:
          files: ["**/internal/facts/**", "**/internal/explain/**", "**/internal/catalog/**", "**/internal/search/**", "**/graph/datasetlist/**", "!$test"]
          deny:
            - {pkg: github.com/freshet-dev/freshet/internal/commit, desc: these packages only read}
        inner:
          files: ["**/internal/**", "**/ent/**", "!**/cmd/**", "!**/internal/testkit/**", "!$test"]
          deny:
            - {pkg: github.com/freshet-dev/freshet/graph$, desc: requests flow from graph inwards}
            - {pkg: github.com/freshet-dev/freshet/graph/transport, desc: requests flow from graph inwards}
            - {pkg: github.com/freshet-dev/freshet/runner$, desc: only cmd wires the runner}
            - {pkg: github.com/freshet-dev/freshet/scheduler, desc: only cmd wires the scheduler}
        quoting:
          files: ["**/internal/quote/**", "**/internal/sqllex/**", "!$test"]
          list-mode: strict
          allow: [$gostd, mvdan.cc/sh/v3/syntax, github.com/freshet-dev/freshet/internal/sqllex]
        dag-parts:
          files: ["**/internal/dag/syntax/**", "**/internal/dag/dates/**", "**/internal/dag/dataseturi/**", "!$test"]
          deny:
            - {pkg: github.com/freshet-dev/freshet/internal/dag$, desc: the document model is built on these}
            - {pkg: github.com/freshet-dev/freshet/internal/template, desc: reading a value does not evaluate it}
        transport:
          files: ["**/graph/transport/**", "!$test"]
          deny:
            - {pkg: github.com/freshet-dev/freshet/ent, desc: transports know the resolvers only as a Backend}
            - {pkg: github.com/freshet-dev/freshet/graph$, desc: transports know the resolvers only as a Backend}
            - {pkg: github.com/freshet-dev/freshet/graph/generated, desc: transports know the resolvers only as a Backend}
            - {pkg: github.com/freshet-dev/freshet/internal/state, desc: transports know the resolvers only as a Backend}
        action-parts:
          files: ["**/runner/action/sqlaction/**", "**/runner/action/s3action/**", "**/runner/action/dbtaction/**", "**/runner/action/sftpaction/**", "**/runner/action/httpaction/**", "**/runner/action/emailaction/**", "**/runner/action/network/**", "!$test"]
          deny:
            - {pkg: github.com/freshet-dev/freshet/internal/render, desc: package action renders the fields first}
            - {pkg: github.com/freshet-dev/freshet/runner/action$, desc: package action calls these}
        commands:
          files: ["**/cmd/freshet/cli/**", "**/cmd/freshet/admin/**", "**/cmd/freshet/moving/**", "**/cmd/freshet/approvals/**", "**/cmd/freshet/checking/**", "**/cmd/freshet/datasets/**", "!$test"]
          deny:
            - {pkg: github.com/freshet-dev/freshet/cmd/freshet/server, desc: these commands reach a server only through graph/client}
            - {pkg: github.com/freshet-dev/freshet/ent, desc: these commands reach a server only through graph/client}
            - {pkg: github.com/freshet-dev/freshet/graph$, desc: these commands reach a server only through graph/client}
            - {pkg: github.com/freshet-dev/freshet/internal/state, desc: these commands reach a server only through graph/client}
            - {pkg: github.com/freshet-dev/freshet/internal/store, desc: these commands reach a server only through graph/client}
        testkit:
          files: ["!$test", "!**/internal/testkit/**", "!**/ent/diff/**"]
          deny:
            - {pkg: github.com/freshet-dev/freshet/internal/testkit, desc: test helpers stay out of the binary}
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]

formatters:
  enable: [gofmt]
