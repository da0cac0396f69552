package operate

import (
	"context"
	"encoding/json"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/runs"
)

// Trigger makes a run at a person's or a tool's request, and returns its ID.
func (s *Service) Trigger(ctx context.Context, name string, logicalDate *time.Time, conf json.RawMessage, options RunOptions) (id int, err error) {
	err = s.Write(ctx, func(tx *Tx) error {
		d, err := tx.dags.Permitted(name, authz.Operate)
		if err != nil {
			return err
		}
		spec := runs.RunSpec{Kind: api.ManualRun}
		if spec.Conf, err = runs.Runnable(d, conf); err != nil {
			return err
		}
		if spec.Name, err = tx.freeName(d, options.Name); err != nil {
			return err
		}
		var void *runs.Run
		if spec.LogicalDate, void, err = tx.freeDate(d, logicalDate); err != nil {
			return err
		}
		var onTimetable bool
		spec.Key = facts.DateKey(spec.LogicalDate)
		spec.Interval, onTimetable = d.Timetable().At(spec.LogicalDate)
		zone := d.Graph.Timetable.Location
		switch {
		case logicalDate == nil:
			if onTimetable && spec.Interval.End.After(tx.Now) {
				spec.Interval, _ = d.Timetable().At(spec.LogicalDate.Add(time.Microsecond))
			}
		case onTimetable && spec.Interval.End.After(tx.Now):
			return notEnded(d, spec.Interval)
		case spec.LogicalDate.Before(d.Graph.Timetable.Start):
			return api.Errorf(api.BadInput, "%s is before the start_date of %s", spec.LogicalDate.In(zone).Format(time.RFC3339), name)
		case !d.Graph.Timetable.End.IsZero() && spec.Interval.Start.After(d.Graph.Timetable.End):
			return api.Errorf(api.BadInput, "%s is after the end_date of %s: move that, or give no date", spec.LogicalDate.In(zone).Format(time.RFC3339), name)
		}
		if spec.Interval, err = options.interval(spec.Interval); err != nil {
			return err
		}
		if void != nil && spec.Name != "" {
			return api.Errorf(api.Conflict, "%s already has a run for that date, %s, which cannot be renamed: give no name", name, void.Name)
		}
		var run *runs.Run
		if void == nil {
			run, err = tx.runs.CreateRun(d, spec)
		} else {
			run, err = void, tx.runs.Redo(void, spec.Interval, spec.Conf, "it was triggered")
		}
		if err != nil {
			return err
		}
		id = run.ID
		return tx.Audit("triggerDag", name, run.Name)
	})
	return id, err
}

// notEnded refuses a run that would take the place of a scheduled one before its data is whole.
func notEnded(d registry.Dag, interval plan.Interval) error {
	zone := d.Graph.Timetable.Location
	return api.Errorf(api.BadInput, "the interval of %s that starts at %s does not end until %s: trigger an earlier one, or give no date",
		d.Name, interval.Start.In(zone).Format(time.RFC3339), interval.End.In(zone).Format(time.RFC3339))
}

// freeDate returns the date asked for if it has no run that counts, or without one the first free microsecond from now.
// It also returns the void run that the date has, if any.
func (tx *Tx) freeDate(d registry.Dag, asked *time.Time) (time.Time, *runs.Run, error) {
	if asked != nil {
		date := asked.UTC().Truncate(time.Microsecond)
		if err := api.CheckDate(date); err != nil {
			return date, nil, err
		}
		taken, err := tx.runs.RunByKey(d, facts.DateKey(date))
		if taken != nil && !taken.Void() {
			err = api.Errorf(api.Conflict, "%s already has a run for that date, %s: clear it to run it again", d.Name, taken.Name)
		}
		return date, taken, err
	}
	date := tx.Now
	if !date.After(tx.lastNow) {
		date = tx.lastNow.Add(time.Microsecond)
	}
	for ; ; date = date.Add(time.Microsecond) {
		taken, err := tx.runs.RunByKey(d, facts.DateKey(date))
		if taken == nil {
			tx.lastNow = date
			return date, nil, err
		}
	}
}
