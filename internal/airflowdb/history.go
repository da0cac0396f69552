package airflowdb

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

// Wanted is a DAG whose history is to be read.
type Wanted struct {
	Name  string
	Since time.Time // runs that ended before it are left out, unless going on needs them
}

// Progress is how far a reading has got.
type Progress struct {
	Dag            string // empty once it has come to the dataset events
	DagsDone, Dags int
	Instances      int
	Events         int
}

// Sink takes what is read.
type Sink interface {
	Send(api.ImportBatch) error
	Note(text string) // something was left out or changed
	Fail(text string) // something that matters could not be read
	Progress(Progress)
}

// reading is one pass over the history.
type reading struct {
	*DB
	ctx      context.Context
	sink     Sink
	progress Progress
	since    map[string]time.Time
	dags     map[string]*api.ImportedDag
}

// ReadHistory sends the runs of some DAGs, then the dataset events, and last where each DAG is to go on from.
// readAt is a time before the database was opened.
func (db *DB) ReadHistory(ctx context.Context, wanted []Wanted, readAt time.Time, sink Sink) error {
	if len(wanted) == 0 {
		return nil
	}
	r := &reading{DB: db, ctx: ctx, sink: sink, progress: Progress{Dags: len(wanted)}, since: map[string]time.Time{}, dags: map[string]*api.ImportedDag{}}
	for _, w := range wanted {
		r.since[w.Name], r.dags[w.Name], r.progress.Dag = w.Since, &api.ImportedDag{Name: w.Name, ReadAt: readAt}, w.Name
		if err := r.readRuns(w); err != nil {
			return fmt.Errorf("DAG %s: %w", w.Name, err)
		}
		r.progress.DagsDone++
	}
	r.progress.Dag = ""
	if db.hasDatasets {
		earliest := slices.MinFunc(wanted, func(a, b Wanted) int { return a.Since.Compare(b.Since) })
		if err := r.readEvents(earliest.Since); err != nil {
			return fmt.Errorf("dataset events: %w", err)
		}
	}
	for some := range slices.Chunk(wanted, 20) {
		var batch api.ImportBatch
		for _, w := range some {
			batch.Dags = append(batch.Dags, *r.dags[w.Name])
		}
		if err := sink.Send(batch); err != nil {
			return err
		}
	}
	return nil
}
