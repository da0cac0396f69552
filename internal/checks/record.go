package checks

import (
	"cmp"
	"fmt"
	"slices"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/checkresult"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// isLatest is worded as the partial index is, or SQLite would not use that.
func isLatest(s *sql.Selector) { s.Where(sql.ExprP(s.C(checkresult.FieldLatest))) }

var (
	inserter = store.NewInserter[ent.CheckResult](checkresult.Table, "", checkresult.Columns[1:]...)

	// The items of a mapped task run the same check, and one that passes must not hide another that has failed.
	supersede = store.NewStatement(`UPDATE check_results SET latest = FALSE WHERE latest AND uri = ? AND reporter = ? AND name = ?
		AND (state = 'PASSED' OR run_id <> ? OR instance_id = ?)`)
	retire = store.NewStatement(`UPDATE check_results SET latest = FALSE WHERE latest AND uri = ? AND reporter = ? AND source <> 'TASK'
		AND (run_id <> ? OR state = 'FAILED' AND instance_id = ?)`)
	supersedeOutside = store.NewStatement(`UPDATE check_results SET latest = FALSE WHERE latest AND uri = ? AND reporter = ? AND key <> ?`)
	adopt            = store.NewStatement(`UPDATE check_results SET run_id = ?, instance_id = ?, try_number = ? WHERE key = ? AND instance_id IS NULL`)
)

// Record stores results, each with an event. One that its origin has reported before is left out.
// An outside job lists all that it checks of a dataset, so its latest run's results take the place of all earlier ones.
func (tx *Tx) Record(from Origin, results ...api.Check) error {
	results, err := prepare(results)
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(results, store.Chunk) {
		if err := tx.record(from, chunk); err != nil {
			return fmt.Errorf("record the checks of %s: %w", from.reporter, err)
		}
	}
	return nil
}

// prepare refuses what is no result, and returns the rest as they are stored.
func prepare(results []api.Check) (prepared []api.Check, err error) {
	sources := []api.CheckSource{api.SourceTask, api.SourceDbtTest, api.SourceDbtFreshness, api.SourceOpenLineage}
	for _, c := range results {
		if c.Name == "" || c.State.Rank() == 0 || !slices.Contains(sources, c.Source) {
			return nil, api.Errorf(api.BadInput, "the result of check %.100q needs a name, a state and a source", c.Name)
		}
		if c.URI != "" {
			if c.URI, err = dataseturi.Normalize(c.URI); err != nil {
				return nil, api.Errorf(api.BadInput, "check %.100q: %s", c.Name, err)
			}
		}
		prepared = append(prepared, c.Storable())
	}
	return prepared, nil
}

func (tx *Tx) record(from Origin, results []api.Check) error {
	var uris []string
	for _, c := range results {
		uris = append(uris, c.URI)
	}
	uris = sets.Distinct(uris)
	if err := tx.datasets.Load(slices.DeleteFunc(slices.Clone(uris), func(uri string) bool { return uri == "" })...); err != nil {
		return err
	}
	rows, err := tx.unrepeated(from, uris, results)
	if len(rows) == 0 {
		return err
	}
	if from.at.IsZero() {
		err = tx.supersede(from, rows)
	} else {
		err = tx.supersedeOutside(from, uris, rows)
	}
	if err != nil {
		return err
	}
	for _, row := range rows {
		if err := tx.emit(from, row); err != nil {
			return err
		}
	}
	return inserter.Insert(tx.Conn, rows...)
}

// unrepeated returns a row for each result that is news. One that an origin reports again in another state is news too.
func (tx *Tx) unrepeated(from Origin, uris []string, results []api.Check) (rows []*ent.CheckResult, _ error) {
	stored, err := tx.DB.CheckResult.Query().Where(checkresult.Key(from.key), checkresult.URIIn(uris...)).
		Select(checkresult.FieldURI, checkresult.FieldName, checkresult.FieldState).All(tx.Ctx)
	if err != nil {
		return nil, err
	}
	known := map[[3]string]bool{}
	for _, row := range stored {
		known[[3]string{row.URI, row.Name, string(row.State)}] = true
	}
	for _, c := range results {
		key := [3]string{c.URI, c.Name, string(c.State)}
		if known[key] {
			continue
		}
		known[key] = true
		row := &ent.CheckResult{URI: c.URI, Name: c.Name, State: c.State, Message: c.Message, Source: c.Source, ColumnName: c.Column,
			At: cmp.Or(from.at, tx.Now), Key: from.key, Reporter: from.reporter, Latest: c.URI != ""}
		if from.in.Found() {
			row.RunID, row.InstanceID, row.TryNumber = from.in.RunID, from.in.ID, from.try
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (tx *Tx) supersede(from Origin, rows []*ent.CheckResult) error {
	for _, reporter := range from.reporters() {
		for _, row := range rows {
			if !row.Latest {
				continue
			}
			if err := tx.Conn.Exec(supersede, row.URI, reporter, row.Name, int64(row.RunID), int64(row.InstanceID)); err != nil {
				return err
			}
		}
	}
	return nil
}

// supersedeOutside goes by the events' own times, since they come in any order.
func (tx *Tx) supersedeOutside(from Origin, uris []string, rows []*ent.CheckResult) error {
	later := checkresult.Or(checkresult.AtGT(from.at), checkresult.And(checkresult.At(from.at), checkresult.KeyGT(from.key)))
	overtaken, err := tx.DB.CheckResult.Query().Where(checkresult.URIIn(uris...), checkresult.AtGTE(from.at), later,
		checkresult.Reporter(from.reporter), checkresult.KeyNEQ(from.key)).Unique(true).Select(checkresult.FieldURI).Strings(tx.Ctx)
	if err != nil {
		return err
	}
	done := map[string]bool{}
	for _, row := range rows {
		row.Latest = !slices.Contains(overtaken, row.URI)
		if !row.Latest || done[row.URI] {
			continue
		}
		done[row.URI] = true
		if err := tx.Conn.Exec(supersedeOutside, row.URI, from.reporter, from.key); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) emit(from Origin, row *ent.CheckResult) (err error) {
	e := &api.Event{Kind: api.CheckEvent, State: string(row.State), MapIndex: -1}
	detail := &api.EventDetail{Check: row.Name}
	if in := from.in; in.Found() {
		e = in.Run.Event(e.Kind, e.State, "")
		e.TaskName, e.MapIndex, e.InstanceID, e.TryNumber = in.TaskName, in.MapIndex, in.ID, from.try
	}
	e.DatasetURI, e.Detail, e.Message = row.URI, detail, api.Check{Name: row.Name, State: row.State, Message: row.Message}.Sentence()
	if row.URI != "" {
		if detail.Aliases, err = tx.datasets.Aliases(row.URI); err != nil {
			return err
		}
	}
	tx.Emit(e)
	return nil
}

// Retire follows the news that all of a try's tests of some datasets have passed. What its task has said of them in other
// runs, or as a failure, was then said by tests that no longer exist.
func (tx *Tx) Retire(from Origin, uris ...string) error {
	for _, reporter := range from.reporters() {
		for _, uri := range uris {
			if err := tx.Conn.Exec(retire, uri, reporter, int64(from.in.RunID), int64(from.in.ID)); err != nil {
				return fmt.Errorf("retire the checks of %s: %w", uri, err)
			}
		}
	}
	return nil
}

// Adopt gives the results of an outside run to the try that is found to have started it, so that they are hidden and deleted with it.
func (tx *Tx) Adopt(runID string, in runs.Instance, try int) error {
	return tx.Conn.Exec(adopt, int64(in.RunID), int64(in.ID), int64(try), outsideKey(runID))
}
