package graph

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/joblink"
	"github.com/freshet-dev/freshet/ent/outsidejob"
	"github.com/freshet-dev/freshet/ent/outsiderun"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/graph/transport"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/views"
)

// maxFacetBytes bounds the stored OpenLineage facets that one request reads.
const maxFacetBytes = 256 << 20

func decodeMerged[T openlineage.Job | openlineage.Run | openlineage.Profile](ctx context.Context, stored []byte) (*T, error) {
	if all := ctx.Value(loadersKey{}).(*loaders); all.facetBytes.Add(int64(len(stored))) > maxFacetBytes {
		return nil, api.Errorf(api.LimitExceeded, "one request may read %d MiB of OpenLineage facets: ask for smaller pages", maxFacetBytes>>20)
	}
	return openlineage.Decode[T](stored)
}

// jobBatch is how many jobs' rows are read at once, which may be a page for each.
const jobBatch = 50

func (r *Resolver) listJobs(ctx context.Context, search, after string, first int) ([]*model.Job, error) {
	if err := checkFirst(first); err != nil || first == 0 {
		return nil, err
	}
	query := r.db.OutsideJob.Query().Where(outsidejob.NameGT(commit.Storable(after)))
	if search != "" {
		query.Where(outsidejob.NameContainsFold(commit.Storable(search)))
	}
	return showJobs(ctx, query.Order(outsidejob.ByName()).Limit(first))
}

// listJobsIn goes through the jobs until it has found enough, since only a run's merged events tell its state.
func (r *Resolver) listJobsIn(ctx context.Context, state model.JobRunState, search, after string, first int) (found []*model.Job, _ error) {
	if err := checkFirst(first); err != nil {
		return nil, err
	}
	for len(found) < first {
		jobs, err := r.listJobs(ctx, search, after, views.EachBatch)
		if len(jobs) == 0 || err != nil {
			return found, err
		}
		names := make([]string, len(jobs))
		for i, job := range jobs {
			names[i] = job.Name
		}
		runs, err := showJobRuns(ctx, r.db.OutsideRun.Query().Where(views.FirstOfEach(outsiderun.Table, outsiderun.FieldJob, newestRunFirst, names, 1)))
		if err != nil {
			return nil, err
		}
		newest := sets.Keyed(runs, func(run *model.JobRun) string { return run.JobName })
		after = names[len(names)-1]
		found = append(found, slices.DeleteFunc(jobs, func(job *model.Job) bool { return newest[job.Name] == nil || newest[job.Name].State != state })...)
	}
	return found[:first], nil
}

func (r *Resolver) jobNamed(ctx context.Context, name string) (*model.Job, error) {
	return load(ctx, "jobs", commit.Storable(name), store.Chunk, r.jobsNamed)
}

func (r *Resolver) jobsNamed(ctx context.Context, names []string) (map[string]*model.Job, error) {
	var all []*model.Job
	for chunk := range slices.Chunk(names, store.Chunk) {
		jobs, err := showJobs(ctx, r.db.OutsideJob.Query().Where(outsidejob.NameIn(chunk...)))
		if err != nil {
			return nil, err
		}
		all = append(all, jobs...)
	}
	return sets.Keyed(all, func(job *model.Job) string { return job.Name }), nil
}

func showJobs(ctx context.Context, query *ent.OutsideJobQuery) ([]*model.Job, error) {
	rows, err := query.All(ctx)
	jobs := make([]*model.Job, len(rows))
	for i, row := range rows {
		job, err := decodeMerged[openlineage.Job](ctx, row.Merged)
		if err != nil {
			return nil, err
		}
		jobs[i] = &model.Job{Name: row.Name, Namespace: job.Name.Namespace, LocalName: job.Name.Name, Integration: job.Integration(), Facets: json.RawMessage("{}")}
		if access.SeesJobFacets(authz.Caller(ctx)) {
			jobs[i].Facets = job.Facets.JSON()
		}
	}
	return jobs, err
}

func (r *Resolver) datasetsOfJob(ctx context.Context, job string, output bool) ([]string, error) {
	return load(ctx, fmt.Sprint("datasets of jobs ", output), job, jobBatch, func(ctx context.Context, jobs []string) (map[string][]string, error) {
		rows, err := r.db.JobLink.Query().Where(views.FirstOfEach(joblink.Table, joblink.FieldJob, fmt.Sprintf("AND NOT retired AND output = %t ORDER BY uri", output), jobs, transport.MaxPage)).
			Order(joblink.ByURI()).All(ctx)
		uris := map[string][]string{}
		for _, row := range rows {
			uris[row.Job] = append(uris[row.Job], row.URI)
		}
		return uris, err
	})
}

const newestRunFirst = "ORDER BY first_at DESC, uuid DESC"

// jobRunsBy lists the newest runs that have a value in a column.
func jobRunsBy[K comparable](ctx context.Context, db *ent.Client, column string, value K, count int, of func(*model.JobRun) K) ([]*model.JobRun, error) {
	return load(ctx, fmt.Sprint("job runs by ", column, count), value, jobBatch, func(ctx context.Context, values []K) (map[K][]*model.JobRun, error) {
		runs, err := showJobRuns(ctx, db.OutsideRun.Query().Where(views.FirstOfEach(outsiderun.Table, column, newestRunFirst, values, count)))
		return sets.Grouped(runs, of), err
	})
}

func (r *Resolver) runsOfJob(ctx context.Context, job string, first int, after *string) ([]*model.JobRun, error) {
	if err := checkFirst(first); err != nil || first == 0 {
		return nil, err
	}
	if after == nil {
		return jobRunsBy(ctx, r.db, outsiderun.FieldJob, job, first, func(run *model.JobRun) string { return run.JobName })
	}
	last, err := r.db.OutsideRun.Query().Where(outsiderun.UUID(openlineage.RunID(*after))).Select(outsiderun.FieldUUID, outsiderun.FieldFirstAt).Only(ctx)
	if err != nil {
		return nil, err
	}
	return showJobRuns(ctx, r.db.OutsideRun.Query().Where(outsiderun.Job(job), outsiderun.FirstAtLTE(last.FirstAt),
		outsiderun.Or(outsiderun.FirstAtLT(last.FirstAt), outsiderun.UUIDLT(last.UUID))).Limit(first))
}

func (r *Resolver) jobRunByID(ctx context.Context, id string) (*model.JobRun, error) {
	return load(ctx, "job runs", openlineage.RunID(id), store.Chunk, func(ctx context.Context, ids []string) (map[string]*model.JobRun, error) {
		runs, err := showJobRuns(ctx, r.db.OutsideRun.Query().Where(outsiderun.UUIDIn(ids...)))
		return sets.Keyed(runs, func(run *model.JobRun) string { return run.RunID }), err
	})
}

func showJobRuns(ctx context.Context, query *ent.OutsideRunQuery) ([]*model.JobRun, error) {
	rows, err := query.Order(ent.Desc(outsiderun.FieldFirstAt, outsiderun.FieldUUID)).All(ctx)
	runs := make([]*model.JobRun, 0, len(rows))
	for _, row := range rows {
		run, err := decodeMerged[openlineage.Run](ctx, row.Merged)
		if err != nil {
			return nil, err
		}
		if !access.SeesJobRun(authz.Caller(ctx), run) {
			continue
		}
		shown := &model.JobRun{RunID: row.UUID, JobName: row.Job, State: model.JobRunState(run.State()), StartedAt: run.Started.TimeOrNil(),
			EndedAt: run.Ended.TimeOrNil(), NominalTime: run.Nominal(), Error: run.Problem(), Inputs: showUses(run.Inputs), Outputs: showUses(run.Outputs),
			Facets: run.Facets.JSON()}
		if row.Parent != "" {
			shown.ParentRunID = &row.Parent
		}
		if row.InstanceID != 0 {
			shown.TaskInstanceID = &row.InstanceID
		}
		runs = append(runs, shown)
	}
	return runs, err
}

func showUses(uses openlineage.Uses) (shown []*model.JobRunDataset) {
	for _, uri := range slices.Sorted(maps.Keys(uses)) {
		shown = append(shown, &model.JobRunDataset{URI: uri, Dropped: uses[uri].Dropped(), Facets: uses[uri].Facets.JSON()})
	}
	return shown
}
