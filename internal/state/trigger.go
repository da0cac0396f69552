package state

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/facts"
)

// maxConf bounds a run's conf.
const maxConf = 1 << 20

// Trigger makes a run at a person's or a tool's request, and returns its ID.
func (s *State) Trigger(ctx context.Context, name string, logicalDate *time.Time, conf json.RawMessage) (id int, err error) {
	err = s.Write(ctx, func(tx *Tx) error {
		d, err := tx.Dag(name, authz.Operate)
		if err != nil {
			return err
		}
		spec := RunSpec{Kind: api.ManualRun}
		if spec.Conf, err = runnable(d, conf); err != nil {
			return err
		}
		var void *Run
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
			return api.Errorf(api.BadInput, "the interval of %s that starts at %s does not end until %s: trigger an earlier one, or give no date",
				name, spec.Interval.Start.In(zone).Format(time.RFC3339), spec.Interval.End.In(zone).Format(time.RFC3339))
		case spec.LogicalDate.Before(d.Graph.Timetable.Start):
			return api.Errorf(api.BadInput, "%s is before the start_date of %s", spec.LogicalDate.In(zone).Format(time.RFC3339), name)
		case !d.Graph.Timetable.End.IsZero() && spec.Interval.Start.After(d.Graph.Timetable.End):
			return api.Errorf(api.BadInput, "%s is after the end_date of %s: move that, or give no date", spec.LogicalDate.In(zone).Format(time.RFC3339), name)
		}
		var run *Run
		if void == nil {
			run, err = tx.CreateRun(d, spec)
		} else {
			run, err = void, tx.redo(void, spec.Interval, spec.Conf, "it was triggered")
		}
		if err != nil {
			return err
		}
		id = run.ID
		return tx.Audit("triggerDag", name, run.Name)
	})
	return id, err
}

// freeDate returns the date asked for if it has no run that counts, or without one the first free microsecond from now.
// It also returns the void run that the date has, if any.
func (tx *Tx) freeDate(d Dag, asked *time.Time) (time.Time, *Run, error) {
	if asked != nil {
		date := asked.UTC().Truncate(time.Microsecond)
		if err := checkDate(date); err != nil {
			return date, nil, err
		}
		taken, err := tx.RunByKey(d, facts.DateKey(date))
		if taken != nil && !taken.void() {
			err = api.Errorf(api.Conflict, "%s already has a run for that date, %s: clear it to run it again", d.Name, taken.Name)
		}
		return date, taken, err
	}
	date := tx.Now
	if !date.After(tx.lastNow) {
		date = tx.lastNow.Add(time.Microsecond)
	}
	for ; ; date = date.Add(time.Microsecond) {
		taken, err := tx.RunByKey(d, facts.DateKey(date))
		if taken == nil {
			tx.lastNow = date
			return date, nil, err
		}
	}
}

func checkDate(date time.Time) error {
	if date.Year() < 1900 || date.Year() > 9000 {
		return api.Errorf(api.BadInput, "%s is not between the years 1900 and 9000", date.Format(time.RFC3339))
	}
	return nil
}

// runnable refuses a DAG that cannot be given a run with this conf, and returns the conf as it is stored.
func runnable(d Dag, conf json.RawMessage) (json.RawMessage, error) {
	conf = bytes.TrimSpace(conf)
	if string(conf) == "null" || len(conf) == 0 {
		conf = nil
	}
	switch {
	case !d.Active:
		return nil, api.Errorf(api.Conflict, "DAG %s is not active, because its file was removed", d.Name)
	case d.Graph.TrackOnly:
		return nil, api.Errorf(api.Conflict, "DAG %s is track_only: it runs elsewhere", d.Name)
	case conf != nil && conf[0] != '{':
		return nil, api.Errorf(api.BadInput, "conf must be a JSON object")
	case len(conf) > maxConf:
		return nil, api.Errorf(api.LimitExceeded, "conf is larger than the limit of %d KiB", maxConf>>10)
	}
	if _, err := d.Graph.ResolveParams(conf); err != nil {
		return nil, api.Errorf(api.BadInput, "%s", err)
	}
	return conf, nil
}
