schema: ../../schema/*.graphqls
operations: operations.graphql
generated: generated.go
package: remote
optional: pointer
bindings:
  HeartbeatInput: {type: github.com/freshet-dev/freshet/internal/api.Heartbeat}
  ClaimInput: {type: github.com/freshet-dev/freshet/internal/api.Claim}
  ReportInput: {type: "*github.com/freshet-dev/freshet/internal/api.Report"}
  TryRefInput: {type: github.com/freshet-dev/freshet/internal/api.TryRef}
  XComQueryInput: {type: github.com/freshet-dev/freshet/internal/api.XComQuery}
  RunnerLease: {type: "*github.com/freshet-dev/freshet/internal/api.Lease"}
  Work: {type: "*github.com/freshet-dev/freshet/internal/api.Work"}
  Receipt: {type: "*github.com/freshet-dev/freshet/internal/api.Receipt"}
  Order: {type: "*github.com/freshet-dev/freshet/internal/api.Order"}
  Value: {type: "*github.com/freshet-dev/freshet/internal/api.Value"}
  OpenConnection: {type: github.com/freshet-dev/freshet/internal/api.Connection}
  HistoryQuery: {type: github.com/freshet-dev/freshet/internal/api.HistoryQuery}
  History: {type: "*github.com/freshet-dev/freshet/internal/api.History"}
  VariableWriteInput: {type: github.com/freshet-dev/freshet/internal/api.VariableWrite}
  RunRequestInput: {type: github.com/freshet-dev/freshet/internal/api.RunRequest}
  StartedRun: {type: "*github.com/freshet-dev/freshet/internal/api.StartedRun"}
