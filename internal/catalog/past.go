package catalog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagversion"
	"github.com/freshet-dev/freshet/ent/outsidejob"
	"github.com/freshet-dev/freshet/ent/tasklineage"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// ViewAsOf is View for the graph as it was at a time. lost names the DAGs whose version of that time has been pruned.
// Which URIs are one dataset goes by what is known now. Each call builds a whole graph, so calls take turns.
func (l *Lineage) ViewAsOf(ctx context.Context, at time.Time, read func(past *lineage.Graph, lost []string)) error {
	select {
	case l.pastTurn <- struct{}{}:
		defer func() { <-l.pastTurn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	versions, lost, err := l.versionsAt(ctx, at)
	if err != nil {
		return err
	}
	past := lineage.New()
	if err := l.putVersions(ctx, past, versions, tasklineage.AtLTE(at)); err != nil {
		return err
	}
	if err := new(outsideMarks).load(ctx, l.db, past); err != nil {
		return err
	}
	if err := l.rewindJobs(ctx, past, at); err != nil {
		return err
	}
	read(past, lost)
	return nil
}

// versionsAt returns the IDs of the versions that were current at a time.
func (l *Lineage) versionsAt(ctx context.Context, at time.Time) (ids []int, lost []string, _ error) {
	dags, err := l.db.Dag.Query().Where(entdag.RegisteredAtLTE(at)).Order(entdag.ByID()).
		Select(entdag.FieldName, entdag.FieldVersion, entdag.FieldActive, entdag.FieldAwakeAt, entdag.FieldAbsences).All(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("list DAGs: %w", err)
	}
	versions, err := l.db.DagVersion.Query().Order(dagversion.ByID()).Select(dagversion.FieldDagID, dagversion.FieldVersion, dagversion.FieldCreatedAt).All(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("list DAG versions: %w", err)
	}
	current, kept := map[int]*ent.DagVersion{}, map[[2]int]bool{}
	for _, version := range versions {
		kept[[2]int{version.DagID, version.Version}] = true
		if !version.CreatedAt.After(at) {
			current[version.DagID] = version
		}
	}
	for _, d := range dags {
		version := current[d.ID]
		switch {
		case slices.ContainsFunc(Absences(d), func(gone timetable.Interval) bool {
			return !at.Before(gone.Start) && (gone.End.IsZero() || at.Before(gone.End))
		}):
		case version != nil && (version.Version >= d.Version || kept[[2]int{d.ID, version.Version + 1}]):
			ids = append(ids, version.ID)
		default:
			lost = append(lost, d.Name)
		}
	}
	return ids, lost, nil
}

// Absences returns the periods in which a DAG was not active. If it is not now, the last has no end.
func Absences(d *ent.Dag) []timetable.Interval {
	if !d.Active && len(d.Absences) == 0 { // it left before these were stored
		return []timetable.Interval{{Start: d.AwakeAt}}
	}
	return slices.Clone(d.Absences)
}

// rewindJobs gives the outside jobs the edges that they had at a time.
func (l *Lineage) rewindJobs(ctx context.Context, graph *lineage.Graph, at time.Time) error {
	links, err := l.db.JobLink.Query().All(ctx)
	if err != nil {
		return fmt.Errorf("read the outside jobs' datasets: %w", err)
	}
	activity := map[string]*openlineage.Job{}
	if err := EachJob(ctx, l.db.OutsideJob.Query(), func(row *ent.OutsideJob, job *openlineage.Job) {
		activity[row.Name] = &openlineage.Job{Activity: job.Activity}
	}); err != nil {
		return err
	}
	for _, link := range links {
		named, err := openlineage.NamedPeriods(link.Named, link.NamedAt)
		if err != nil {
			return fmt.Errorf("read when %s named %s: %w", link.Job, link.URI, err)
		}
		graph.SetJobLink(link.Job, link.URI, link.Output, activity[link.Job].Had(named, at))
	}
	return nil
}

// jobsAtOnce bounds the facets that are in memory together.
const jobsAtOnce = 200

// EachJob visits the outside jobs that a query finds, in the order of their IDs.
func EachJob(ctx context.Context, query *ent.OutsideJobQuery, visit func(*ent.OutsideJob, *openlineage.Job)) error {
	for after := 0; ; {
		rows, err := query.Clone().Where(outsidejob.IDGT(after)).Order(outsidejob.ByID()).Limit(jobsAtOnce).All(ctx)
		if err != nil {
			return fmt.Errorf("read the outside jobs: %w", err)
		}
		for _, row := range rows {
			job, err := openlineage.Decode[openlineage.Job](row.Merged)
			if err != nil {
				return fmt.Errorf("read job %s: %w", row.Name, err)
			}
			visit(row, job)
			after = row.ID
		}
		if len(rows) < jobsAtOnce {
			return nil
		}
	}
}
