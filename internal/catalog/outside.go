package catalog

import (
	"context"
	"fmt"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/datasetalias"
	"github.com/freshet-dev/freshet/ent/joblink"
	"github.com/freshet-dev/freshet/ent/outsidejob"
	"github.com/freshet-dev/freshet/internal/lineage"
)

// outsideMarks has the IDs of the last rows that a graph has taken in. Every change that bears on it is a new row, by one writer at a time,
// but for the removal of an alias, after which the graph is built anew.
type outsideMarks struct{ job, link, alias int }

func (m *outsideMarks) load(ctx context.Context, db *ent.Client, into *lineage.Graph) error {
	aliases, err := db.DatasetAlias.Query().Where(datasetalias.IDGT(m.alias)).All(ctx)
	if err != nil {
		return fmt.Errorf("read the datasets' aliases: %w", err)
	}
	for _, row := range aliases {
		into.PutAlias(row.Alias, row.URI)
		m.alias = max(m.alias, row.ID)
	}
	jobs, err := db.OutsideJob.Query().Where(outsidejob.IDGT(m.job)).Select(outsidejob.FieldName).All(ctx)
	if err != nil {
		return fmt.Errorf("read the outside jobs: %w", err)
	}
	for _, row := range jobs {
		into.PutJob(row.Name, nil, nil)
		m.job = max(m.job, row.ID)
	}
	links, err := db.JobLink.Query().Where(joblink.IDGT(m.link)).All(ctx)
	if err != nil {
		return fmt.Errorf("read the outside jobs' datasets: %w", err)
	}
	for _, row := range links {
		into.SetJobLink(row.Job, row.URI, row.Output, !row.Retired)
		m.link = max(m.link, row.ID)
	}
	return nil
}
