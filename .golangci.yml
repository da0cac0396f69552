version: "2"

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, unconvert, unparam]
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
    depguard:
      rules:
        clients:
          files: ["**/runner/**", "**/scheduler/**", "**/graph/client/**", "**/internal/api/**", "!$test"]
          deny:
            - {pkg: github.com/freshet-dev/freshet/ent, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/graph$, desc: only cmd connects this to the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/state, desc: state changes only through the resolvers}
            - {pkg: github.com/freshet-dev/freshet/internal/store, desc: state changes only through the resolvers}
        pure:
          files:
            - "**/internal/dag/**"
            - "**/internal/lineage/**"
            - "**/internal/plan/**"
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
        inner:
          files: ["**/internal/**", "**/ent/**", "!**/cmd/**", "!**/internal/testkit/**", "!$test"]
          deny:
            - {pkg: github.com/freshet-dev/freshet/graph$, desc: requests flow from graph inwards}
            - {pkg: github.com/freshet-dev/freshet/runner$, desc: only cmd wires the runner}
            - {pkg: github.com/freshet-dev/freshet/scheduler, desc: only cmd wires the scheduler}
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]

formatters:
  enable: [gofmt]
