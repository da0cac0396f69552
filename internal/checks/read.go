package checks

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/checkresult"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// MaxListed bounds a list of results.
const MaxListed = 1000

// Latest returns the latest result of each check, the worst first, for each of some datasets.
func Latest(ctx context.Context, db *ent.Client, graphs *catalog.Graphs, datasets []string) (map[string][]*ent.CheckResult, error) {
	uris, err := catalog.URIs(ctx, db, datasets)
	if err != nil {
		return nil, err
	}
	var rows []*ent.CheckResult
	for chunk := range slices.Chunk(slices.Concat(slices.Collect(maps.Values(uris))...), store.Chunk) {
		found, err := db.CheckResult.Query().Where(isLatest, checkresult.URIIn(chunk...)).All(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the results of checks: %w", err)
		}
		rows = append(rows, found...)
	}
	declaring, err := declaringDags(ctx, db, graphs, rows)
	if err != nil {
		return nil, err
	}
	byURI := map[string][]*ent.CheckResult{}
	for _, row := range rows {
		if row.Source == api.SourceTask {
			row.Reporter = declarer(declaring, row)
		}
		if row.Source != api.SourceTask || row.Reporter != "" {
			byURI[row.URI] = append(byURI[row.URI], row)
		}
	}
	found := map[string][]*ent.CheckResult{}
	for dataset, names := range uris {
		var its []*ent.CheckResult
		for _, uri := range names {
			its = append(its, byURI[uri]...)
		}
		found[dataset] = worstFirst(oneOfEach(its))
	}
	return found, nil
}

// Failing returns the latest results, of all datasets, that are not PASSED.
func Failing(ctx context.Context, db *ent.Client, graphs *catalog.Graphs) ([]*ent.CheckResult, error) {
	uris, err := db.CheckResult.Query().Where(isLatest, checkresult.StateNEQ(api.CheckPassed)).Select(checkresult.FieldURI).Strings(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the checks that have failed: %w", err)
	}
	latest, err := Latest(ctx, db, graphs, sets.Distinct(uris))
	failing := map[int]*ent.CheckResult{} // two URIs of a dataset give the same results
	for _, rows := range latest {
		for _, row := range rows {
			if row.State != api.CheckPassed {
				failing[row.ID] = row
			}
		}
	}
	return worstFirst(slices.Collect(maps.Values(failing))), err
}

// declaringDags returns the current versions of the DAGs on whose tasks some results were declared, by the names that those have.
func declaringDags(ctx context.Context, db *ent.Client, graphs *catalog.Graphs, rows []*ent.CheckResult) (map[string]*dag.Graph, error) {
	var names []string
	for _, row := range rows {
		if name, _, _ := strings.Cut(row.Reporter, "/"); row.Source == api.SourceTask {
			names = append(names, name)
		}
	}
	dags, err := catalog.FindDags(ctx, db, names...)
	if err != nil {
		return nil, err
	}
	current := map[string]*dag.Graph{}
	for name, d := range dags {
		if !d.Active {
			continue
		}
		current[name], err = graphs.Get(ctx, d.VersionID)
		if code := api.CodeOf(err); err != nil && code != api.NotFound && code != api.InvalidDag {
			return nil, err
		}
	}
	return current, nil
}

// declarer returns the name that a result's reporter now has, or "" if that task no longer has the check.
// One that was removed would otherwise fail for ever.
func declarer(dags map[string]*dag.Graph, row *ent.CheckResult) string {
	dagName, taskName, _ := strings.Cut(row.Reporter, "/")
	graph := dags[dagName]
	if graph == nil {
		return ""
	}
	task := graph.Task(graph.Follow(taskName))
	if task == nil || !slices.ContainsFunc(task.Checks, func(c dag.Check) bool { return c.Name == row.Name && slices.Contains(task.CheckedBy(c), row.URI) }) {
		return ""
	}
	return graph.Name + "/" + task.Name
}

// oneOfEach keeps, of each check, the newest result, or the worst of those that the items of its mapped task gave.
func oneOfEach(rows []*ent.CheckResult) []*ent.CheckResult {
	slices.SortFunc(rows, func(a, b *ent.CheckResult) int { return cmp.Or(b.At.Compare(a.At), b.ID-a.ID) })
	type check struct{ name, task string }
	kept := map[check]*ent.CheckResult{}
	for _, row := range rows {
		// Two tasks may each declare a check of one name, whereas dbt and dbt-ol tell of the same test.
		key := check{name: row.Name}
		if row.Source == api.SourceTask {
			key.task = row.Reporter
		}
		newer := kept[key]
		if newer == nil || row.RunID == newer.RunID && row.Reporter == newer.Reporter && row.InstanceID != newer.InstanceID && row.State.Rank() > newer.State.Rank() {
			kept[key] = row
		}
	}
	return slices.Collect(maps.Values(kept))
}

func worstFirst(rows []*ent.CheckResult) []*ent.CheckResult {
	slices.SortFunc(rows, func(a, b *ent.CheckResult) int {
		return cmp.Or(b.State.Rank()-a.State.Rank(), strings.Compare(a.Name, b.Name), strings.Compare(a.URI, b.URI), a.ID-b.ID)
	})
	return rows[:min(len(rows), MaxListed)]
}

// OfTries returns the results of some tries, the worst first.
func OfTries(ctx context.Context, db *ent.Client, tries []api.TryRef) (map[api.TryRef][]*ent.CheckResult, error) {
	found := map[api.TryRef][]*ent.CheckResult{}
	var ids, numbers []int
	for _, try := range tries {
		ids, numbers = append(ids, try.InstanceID), append(numbers, try.TryNumber)
	}
	rows, err := db.CheckResult.Query().Where(checkresult.InstanceIDIn(ids...), checkresult.TryNumberIn(sets.Distinct(numbers)...)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the results of checks: %w", err)
	}
	for _, row := range rows {
		try := api.TryRef{InstanceID: row.InstanceID, TryNumber: row.TryNumber}
		found[try] = append(found[try], row)
	}
	for try, rows := range found {
		found[try] = worstFirst(rows)
	}
	return found, nil
}

// History returns the results that were recorded under some URIs, newest first. Unless they are nil, name keeps those of
// one check, and after those that follow the result with that ID.
func History(ctx context.Context, db *ent.Client, uris []string, name *string, first int, after *int) ([]*ent.CheckResult, error) {
	if first == 0 {
		return nil, nil
	}
	query := db.CheckResult.Query().Where(checkresult.URIIn(uris...))
	if name != nil {
		query.Where(checkresult.Name(api.Check{Name: *name}.Storable().Name))
	}
	if after != nil {
		last, err := db.CheckResult.Get(ctx, *after)
		if ent.IsNotFound(err) {
			return nil, api.Errorf(api.NotFound, "there is no result of a check with ID %d", *after)
		} else if err != nil {
			return nil, err
		}
		query.Where(checkresult.AtLTE(last.At), checkresult.Or(checkresult.AtLT(last.At), checkresult.IDLT(last.ID)))
	}
	return query.Order(checkresult.ByAt(sql.OrderDesc()), checkresult.ByID(sql.OrderDesc())).Limit(first).All(ctx)
}
