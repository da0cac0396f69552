package ingest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/joblink"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/store"
)

var (
	jobLinkInserter = store.NewInserter[ent.JobLink](joblink.Table, "",
		joblink.FieldJob, joblink.FieldURI, joblink.FieldOutput, joblink.FieldNamedAt, joblink.FieldNamed, joblink.FieldRetired)
	jobLinkUpdater = store.NewUpdater[ent.JobLink](joblink.Table, []string{joblink.FieldNamedAt, joblink.FieldNamed})
)

// jobEdge is that a job reads or writes a dataset.
type jobEdge struct {
	job, uri string
	output   bool
}

func edgeOf(row *ent.JobLink) jobEdge { return jobEdge{row.Job, row.URI, row.Output} }

// naming is when some events name an edge.
type naming struct {
	times  []time.Time
	stated bool // by an event of the job itself. Otherwise it only renews an edge that is there: a run's job may be renamed.
}

// namings also counts a run that completes as naming all that any of its events did.
func namings(events []*openlineage.Event, runs []*outsideRun, now time.Time) map[jobEdge]naming {
	named := map[jobEdge]naming{}
	for _, e := range events {
		for i, d := range slices.Concat(e.Inputs, e.Outputs) {
			if edge := (jobEdge{e.Job.Path(), d.URI, i >= len(e.Inputs)}); e.Job.Name != "" {
				named[edge] = naming{append(named[edge].times, e.Stamp.Time()), true}
			}
		}
	}
	for _, r := range runs {
		if r.Completed == 0 {
			continue
		}
		for output, uses := range map[bool]openlineage.Uses{false: r.Inputs, true: r.Outputs} {
			for uri := range uses {
				edge := jobEdge{r.Job.Value, uri, output}
				named[edge] = naming{append(named[edge].times, openlineage.Believed(r.Ended.Time(), now)), named[edge].stated}
			}
		}
	}
	return named
}

// storeJobLinks ties jobs to the datasets that are named, and retires the ties that their runs have long left out.
// It reports whether the lineage has changed. A row that retires or comes back is stored anew, since readers follow IDs.
func (tx *Tx) storeJobLinks(jobs map[string]*openlineage.Job, named map[jobEdge]naming) (relinked bool, _ error) {
	maps.DeleteFunc(named, func(edge jobEdge, _ naming) bool { return jobs[edge.job] == nil })
	rows, err := tx.readJobLinks(jobs, named)
	if err != nil {
		return false, fmt.Errorf("read the datasets of outside jobs: %w", err)
	}
	var added, updated []*ent.JobLink
	var replaced []int
	for _, row := range rows {
		renamed, err := addNamings(row, named[edgeOf(row)].times)
		if err != nil {
			return false, fmt.Errorf("read when %s named %s: %w", row.Job, row.URI, err)
		}
		through, some := jobs[row.Job].RetiredThrough()
		retired := some && !row.NamedAt.After(through)
		switch {
		case row.ID == 0:
			added = append(added, row)
		case retired != row.Retired:
			added, replaced = append(added, row), append(replaced, row.ID)
		case renamed:
			updated = append(updated, row)
		}
		row.Retired = retired
	}
	for chunk := range slices.Chunk(replaced, store.Chunk) {
		if _, err := tx.DB.JobLink.Delete().Where(joblink.IDIn(chunk...)).Exec(tx.Ctx); err != nil {
			return false, fmt.Errorf("retire the datasets of outside jobs: %w", err)
		}
	}
	if err := cmp.Or(jobLinkUpdater.Set(tx.Conn, updated...), jobLinkInserter.Insert(tx.Conn, added...)); err != nil {
		return false, fmt.Errorf("store the datasets of outside jobs: %w", err)
	}
	return len(added) > 0, nil
}

func addNamings(row *ent.JobLink, times []time.Time) (changed bool, err error) {
	var periods openlineage.Periods
	switch {
	case row.ID != 0 && row.NamedAt.IsZero(): // it was stored before times were, and its job had no run to go by
		periods, changed = openlineage.Periods{{0, times[0].UnixMicro()}}, true
	case row.ID != 0:
		periods, err = openlineage.NamedPeriods(row.Named, row.NamedAt)
	}
	for _, at := range times {
		changed = periods.Add(at) || changed
	}
	row.Named, row.NamedAt = openlineage.Encode(periods), periods.Last()
	return changed, err
}

// readJobLinks returns the rows of the edges that are named, which have no ID if they are new, and of those that may be due to retire.
func (tx *Tx) readJobLinks(jobs map[string]*openlineage.Job, named map[jobEdge]naming) ([]*ent.JobLink, error) {
	var completed []string
	var latest time.Time
	for name, job := range jobs {
		if through, some := job.RetiredThrough(); some {
			completed = append(completed, name)
			if through.After(latest) {
				latest = through
			}
		}
	}
	var queries []predicate.JobLink
	if completed != nil {
		queries = append(queries, joblink.And(joblink.JobIn(completed...), joblink.NamedAtLTE(latest), joblink.Retired(false)))
	}
	for chunk := range slices.Chunk(slices.Collect(maps.Keys(named)), store.Chunk/2) {
		queries = append(queries, joining(chunk))
	}
	found := map[jobEdge]*ent.JobLink{}
	for edge := range named {
		if named[edge].stated {
			found[edge] = &ent.JobLink{Job: edge.job, URI: edge.uri, Output: edge.output}
		}
	}
	for _, where := range queries {
		stored, err := tx.DB.JobLink.Query().Where(where).All(tx.Ctx)
		if err != nil {
			return nil, err
		}
		for _, row := range stored {
			if named[edgeOf(row)].times != nil || !row.NamedAt.IsZero() {
				found[edgeOf(row)] = row
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b *ent.JobLink) int {
		return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.URI, b.URI))
	}), nil
}

// joining matches the rows that join the same job and dataset as one of some edges.
func joining(edges []jobEdge) predicate.JobLink {
	return func(s *sql.Selector) {
		s.Where(sql.P(func(b *sql.Builder) {
			b.WriteString("(job, uri) IN (SELECT column1, column2 FROM (VALUES ")
			for i, edge := range edges {
				if i > 0 {
					b.Comma()
				}
				b.WriteString("(").Args(edge.job, edge.uri).WriteString(")")
			}
			b.WriteString(") AS named)")
		}))
	}
}
