package access

import (
	"context"
	"slices"

	entgo "entgo.io/ent"
	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/auditentry"
	"github.com/freshet-dev/freshet/ent/intercept"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/ent/token"
	"github.com/freshet-dev/freshet/ent/user"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/store"
)

// filter keeps the rows of a query that a caller may see. Nil keeps them all.
type filter = func(*sql.Selector)

// rule says what a caller may read of one table, or refuses them. all sees everything.
type rule func(ctx context.Context, all *ent.Client) (filter, error)

// rules is the one statement of who may read what. A type that is not here cannot be read through the guard, even by an admin.
var rules = map[string]rule{
	ent.TypeDag:           viewers("name", seen.name),
	ent.TypeDagVersion:    ofDags,
	ent.TypeDagRun:        ofDags,
	ent.TypeDependency:    ofDags,
	ent.TypePendingUpdate: ofDags,
	ent.TypeBackfill:      ofDags,
	ent.TypeSlaMiss:       ofDags,
	ent.TypeTask:          viewers("version_id", seen.version),
	ent.TypeTaskInstance:  viewers("run_id", seen.run),
	ent.TypeRunInput:      viewers("run_id", seen.run),
	ent.TypeDeadline:      viewers("run_id", seen.run),
	ent.TypeHold:          viewers("run_id", seen.run),
	ent.TypeTry:           viewers("instance_id", seen.instance),
	ent.TypeDataset:       viewers("uri", seen.uri),
	ent.TypeDataUpdate:    viewers("id", seen.update),
	ent.TypeCheckResult:   both(viewers("instance_id", seen.instanceIfAny), viewers("uri", seen.uri)),

	ent.TypeDatasetColumn:      viewers("dataset_id", seen.dataset),
	ent.TypeDatasetDeclaration: viewers("uri", seen.uri),
	ent.TypeSchemaPeriod:       viewers("uri", seen.uri),
	ent.TypeColumnSet:          viewers("id", seen.all), // reached only by a digest that a visible row holds
	ent.TypeDagText:            viewers("id", seen.all), // likewise; it names the DAGs that its reader must be able to view
	ent.TypeMergedID:           viewers("id", seen.all),

	// What OpenLineage tells of belongs to no DAG, but a task's own jobs and datasets are as hidden as it is.
	ent.TypeOutsideJob:     viewers("name", seen.job),
	ent.TypeOutsideRun:     viewers("instance_id", seen.instanceIfAny),
	ent.TypeJobLink:        both(viewers("job", seen.job), viewers("uri", seen.uri)),
	ent.TypeDatasetProfile: viewers("uri", seen.uri),
	ent.TypeDatasetAlias:   both(viewers("alias", seen.uri), viewers("uri", seen.uri)),
	ent.TypeColumnLink:     both(viewers("job", seen.job), both(viewers("from_uri", seen.uri), viewers("to_uri", seen.uri))),

	ent.TypePool:      viewers("id", seen.all),
	ent.TypeRunner:    viewers("id", seen.none),
	ent.TypeFileError: viewers("id", seen.none), // a broken file may be about any DAG; views.FileErrors shows authors their own

	ent.TypeAuditEntry: auditEntries,
	ent.TypeUser:       users,
	ent.TypeUserGroup:  admins,
	ent.TypeToken:      func(ctx context.Context, _ *ent.Client) (filter, error) { return ownTokens(ctx) },
	ent.TypeVariable: authors(func(ctx context.Context, all *ent.Client, into any) error {
		return all.Variable.Query().Select("id", "dags").Scan(ctx, into)
	}),
	ent.TypeConnection: authors(func(ctx context.Context, all *ent.Client, into any) error {
		return all.Connection.Query().Select("id", "dags").Scan(ctx, into)
	}),
}

// Guard returns a client through which every query, edge and count sees only what its context's caller may.
func Guard(db *store.Store) *ent.Client {
	client := db.NewReader()
	client.Intercept(intercept.TraverseFunc(func(ctx context.Context, q intercept.Query) error {
		judge := rules[q.Type()]
		if judge == nil {
			return api.Errorf(api.Forbidden, "no caller may read %s records", q.Type())
		}
		keep, err := judge(ctx, db.Read)
		if keep != nil {
			q.WhereP(keep)
		}
		return err
	}))
	client.TaskInstance.Intercept(intercept.TraverseTaskInstance(func(ctx context.Context, q *ent.TaskInstanceQuery) error {
		if ctx.Value(callbacksKey{}) == nil {
			q.Where(taskinstance.Callback(""))
		}
		return nil
	}))
	redact(client, db.Read)
	return client
}

// SeenDeadlines is the guard's rule for a client that is not guarded, such as a snapshot.
func SeenDeadlines(ctx context.Context, all *ent.Client) (*ent.DeadlineQuery, error) {
	query := all.Deadline.Query()
	keep, err := rules[ent.TypeDeadline](ctx, all)
	if keep != nil {
		query.Where(keep)
	}
	return query, err
}

type callbacksKey struct{}

// WithCallbacks returns a context whose queries of task instances also see those that run callbacks.
func WithCallbacks(ctx context.Context) context.Context {
	return context.WithValue(ctx, callbacksKey{}, true)
}

// viewers gives a viewer of all DAGs every row, and a viewer of some those with a column that passes a test.
func viewers(column string, test func(seen, string)) rule {
	return func(ctx context.Context, _ *ent.Client) (filter, error) {
		caller := authz.Caller(ctx)
		if caller.Can(authz.View, authz.Everything) {
			return nil, nil
		}
		return where(caller, column, test), authz.RequireSome(ctx, authz.View)
	}
}

// ofDags is the rule of a table whose rows each belong to a DAG.
func ofDags(ctx context.Context, all *ent.Client) (filter, error) {
	if q := entgo.QueryFromContext(ctx); q != nil && (q.Op == entgo.OpQueryCount || q.Limit != nil && q.Op != entgo.OpQueryOnly) {
		return viewers("dag_id", seen.amongDags)(ctx, all)
	}
	return viewers("dag_id", seen.dag)(ctx, all)
}

func both(one, other rule) rule {
	return func(ctx context.Context, all *ent.Client) (filter, error) {
		first, err := one(ctx, all)
		if first == nil || err != nil {
			return nil, err
		}
		second, err := other(ctx, all)
		return sql.AndPredicates(first, second), err
	}
}

// auditEntries keeps what concerns no DAG, such as users and secrets, for admins.
func auditEntries(ctx context.Context, _ *ent.Client) (filter, error) {
	caller := authz.Caller(ctx)
	switch {
	case caller.Can(authz.Admin, authz.Everything):
		return nil, nil
	case caller.Can(authz.View, authz.Everything):
		return auditentry.Or(auditentry.DagNameNEQ(""), auditentry.ActionIn("updateDataset", "describeDataset", "deleteDatasetDescription", "removeDatasetAlias", "retireCheck", "setPool", "deletePool")), nil
	}
	return auditentry.And(auditentry.DagNameNEQ(""), where(caller, auditentry.FieldDagName, seen.name)), authz.RequireSome(ctx, authz.View)
}

func admins(ctx context.Context, _ *ent.Client) (filter, error) {
	return nil, authz.Require(ctx, authz.Admin, authz.Everything)
}

func users(ctx context.Context, _ *ent.Client) (filter, error) {
	if caller := authz.Caller(ctx); caller.UserID != 0 && !caller.Can(authz.Admin, authz.Everything) {
		return user.ID(caller.UserID), nil
	}
	return nil, authz.Require(ctx, authz.Admin, authz.Everything)
}

// ownTokens matches the API tokens that a caller may list and revoke.
func ownTokens(ctx context.Context) (filter, error) {
	if caller := authz.Caller(ctx); caller.UserID != 0 && !caller.Can(authz.Admin, authz.Everything) {
		return token.And(token.Kind(apiToken), token.UserID(caller.UserID)), nil
	}
	return token.Kind(apiToken), authz.Require(ctx, authz.Admin, authz.Everything)
}

// authors lets an author list the variables or connections that their DAGs could use anyway.
func authors(list func(ctx context.Context, all *ent.Client, into any) error) rule {
	return func(ctx context.Context, all *ent.Client) (filter, error) {
		caller := authz.Caller(ctx)
		if err := authz.RequireSome(ctx, authz.Author); err != nil || caller.Can(authz.Author, authz.Everything) {
			return nil, err
		}
		var rows []struct {
			ID   int      `json:"id"`
			Dags []string `json:"dags"`
		}
		if err := list(ctx, all, &rows); err != nil {
			return nil, err
		}
		var hidden []int
		for _, row := range rows {
			if len(row.Dags) > 0 && !slices.ContainsFunc(row.Dags, func(pattern string) bool { return overlaps(caller, pattern) }) {
				hidden = append(hidden, row.ID)
			}
		}
		return sql.FieldNotIn("id", hidden...), nil
	}
}

// overlaps reports whether a pattern lies within one of an author's, or one of theirs within it.
func overlaps(author *authz.Principal, pattern string) bool {
	return slices.ContainsFunc(author.Patterns(authz.Author), func(own string) bool { return authz.Matches(own, pattern) || authz.Matches(pattern, own) })
}

// publicSettings are the kinds of SETTING_CHANGE that a viewer of all DAGs sees. The others are for admins.
var publicSettings = []string{"POOL", "RUNNER", "LEADER", "FILE"}

// Sees reports whether a caller may see an event.
func Sees(caller *authz.Principal, e *api.Event) bool {
	switch {
	case e.Kind == api.SettingEvent && !slices.Contains(publicSettings, e.State):
		return caller.Can(authz.Admin, authz.Everything)
	case e.Detail != nil && e.Detail.Columns != nil: // as its dataset is seen
		return len(e.Detail.Columns.Dags) == 0 || e.Concerns(func(name string) bool { return caller.Can(authz.View, name) })
	case e.DagName == "" && e.Detail != nil && slices.ContainsFunc(e.Detail.Consumers, func(name string) bool { return caller.Can(authz.View, name) }):
		return true
	case e.DagName == "":
		return caller.Can(authz.View, authz.Everything)
	}
	return caller.Can(authz.View, e.DagName)
}

// SeesJobRun covers what the guard cannot: Airflow's run of a DAG as a whole has no task instance to go by.
func SeesJobRun(caller *authz.Principal, run *openlineage.Run) bool {
	if caller.Can(authz.View, authz.Everything) {
		return true
	}
	airflow := run.Airflow()
	return airflow == nil || caller.Can(authz.View, airflow.Dag)
}

// SeesJobFacets reports whether a caller may see the facets of jobs, which may have come from the run of a hidden task.
func SeesJobFacets(caller *authz.Principal) bool { return caller.Can(authz.View, authz.Everything) }
