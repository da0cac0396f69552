package deadlines

import (
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/datasetdeclaration"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/plan"
)

// judgedAtOnce bounds the documents whose promises one transaction judges.
const judgedAtOnce = 100

// judged says that a document's promise, as made at some time, cannot be missed before another. It only spares work: no
// update makes a deadline come sooner.
type judged struct{ promisedAt, until time.Time }

// judgeDeclared records the misses of the promises that datasets' own documents make, and returns when to look again.
func (tx *Tx) judgeDeclared() (next time.Time, _ error) {
	rows, err := tx.DB.DatasetDeclaration.Query().Where(datasetdeclaration.PromisedAtNotNil()).
		Select(datasetdeclaration.FieldURI, datasetdeclaration.FieldPromisedAt).All(tx.Ctx)
	if err != nil {
		return next, fmt.Errorf("list the promises of datasets: %w", err)
	}
	known, kept := tx.judged, make(map[string]judged, len(rows))
	var due []string
	for _, row := range rows {
		if last := known[row.URI]; last.promisedAt.Equal(*row.PromisedAt) && (last.until.IsZero() || last.until.After(tx.Now)) {
			kept[row.URI], next = last, plan.Earliest(next, last.until)
		} else if len(due) < judgedAtOnce {
			due = append(due, row.URI)
		} else {
			next = tx.Now
		}
	}
	declared, err := catalog.Declarations(tx.Ctx, tx.DB, due)
	if err != nil {
		return next, err
	}
	for _, uri := range due {
		row := declared[uri].Row
		latest := row.MissedAt
		until, err := tx.judgePromises(declared[uri].Freshness, *row.PromisedAt, *row.PromisedAt, func(f freshness, deadline time.Time) (bool, error) {
			if row.MissedAt != nil && !deadline.After(*row.MissedAt) {
				return false, nil
			}
			if latest == nil || deadline.After(*latest) {
				latest = &deadline
			}
			return true, tx.missDeclared(f, deadline)
		})
		if err == nil && latest != row.MissedAt {
			err = tx.DB.DatasetDeclaration.Update().Where(datasetdeclaration.ID(row.ID)).SetMissedAt(*latest).Exec(tx.Ctx)
		}
		if err != nil {
			return next, err
		}
		kept[uri], next = judged{*row.PromisedAt, until}, plan.Earliest(next, until)
	}
	tx.OnCommit(func() { tx.judged = kept })
	return next, nil
}

// missDeclared raises the event of a miss, and lists it under the first DAG that writes the dataset, if one does.
func (tx *Tx) missDeclared(f freshness, due time.Time) error {
	if f.By != nil {
		due = due.In(f.By.Location)
	}
	message := f.missed(due)
	producer, err := tx.DB.Dependency.Query().Where(dependency.DatasetID(f.dataset.ID), dependency.KindEQ(api.OutletLink)).
		QueryDag().Where(entdag.Active(true)).Order(entdag.ByName()).Select(entdag.FieldName).First(tx.Ctx)
	if ent.IsNotFound(err) {
		return tx.announceMiss("", f, message)
	} else if err != nil {
		return err
	}
	if recorded, err := tx.storeMiss(producer.ID, f, due, message); !recorded { // the DAG has made the same promise
		return err
	}
	return tx.announceMiss(producer.Name, f, message)
}
