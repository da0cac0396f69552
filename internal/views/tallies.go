package views

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/api"
)

// Limits on what is counted.
const (
	maxCalendarDays  = 400
	maxActivityHours = 168
	maxActivityRuns  = 20_000
	activityPage     = 1000
)

// Tally counts the runs of an hour or a day.
type Tally struct {
	Start                     time.Time
	Active, Succeeded, Failed int
	Canceled                  int // of the failed ones
}

func (t *Tally) add(state api.RunState, cause api.StopCause) {
	switch state {
	case api.RunSuccess:
		t.Succeeded++
	case api.RunFailed:
		t.Failed++
		if cause == api.ByPerson {
			t.Canceled++
		}
	default:
		t.Active++
	}
}

// Calendar counts a DAG's runs by the day of their logical date in a zone, from from up to to.
func Calendar(ctx context.Context, db *ent.Client, dagID int, from, to time.Time, zone *time.Location) ([]*Tally, error) {
	if to.Sub(from) > maxCalendarDays*24*time.Hour {
		return nil, api.Errorf(api.LimitExceeded, "a calendar may span at most %d days", maxCalendarDays)
	}
	var runs []struct {
		Date  time.Time     `json:"logical_date"`
		State api.RunState  `json:"state"`
		Cause api.StopCause `json:"stop_cause"`
	}
	err := db.DagRun.Query().Where(dagrun.DagID(dagID), dagrun.LogicalDateGTE(from), dagrun.LogicalDateLT(to)).
		Order(dagrun.ByLogicalDate()).Select(dagrun.FieldLogicalDate, dagrun.FieldState, dagrun.FieldStopCause).Scan(ctx, &runs)
	if err != nil {
		return nil, fmt.Errorf("read the calendar of DAG %d: %w", dagID, err)
	}
	var days []*Tally
	for _, run := range runs {
		if start := startOfDay(run.Date.In(zone)); len(days) == 0 || !days[len(days)-1].Start.Equal(start) {
			days = append(days, &Tally{Start: start})
		}
		days[len(days)-1].add(run.State, run.Cause)
	}
	return days, nil
}

// startOfDay allows for the zones whose clocks skip midnight, where time.Date answers with the evening before.
func startOfDay(t time.Time) time.Time {
	year, month, day := t.Date()
	start := time.Date(year, month, day, 0, 0, 0, 0, t.Location())
	if start.Day() != day {
		_, start = start.ZoneBounds()
	}
	return start
}

// Activity is the runs that were made in each of the last hours.
type Activity struct {
	Hours     []*Tally
	Truncated bool
}

// Recent counts the runs of the last hours. IDs rise with time, so it reads back from the newest until it is past them.
func Recent(ctx context.Context, db *ent.Client, now time.Time, hours int) (*Activity, error) {
	if hours < 1 || hours > maxActivityHours {
		return nil, api.Errorf(api.LimitExceeded, "hours must be from 1 to %d", maxActivityHours)
	}
	first := now.Truncate(time.Hour).Add(-time.Duration(hours-1) * time.Hour)
	activity := &Activity{Hours: make([]*Tally, hours)}
	for i := range activity.Hours {
		activity.Hours[i] = &Tally{Start: first.Add(time.Duration(i) * time.Hour)}
	}
	below := math.MaxInt
	for range maxActivityRuns / activityPage {
		var runs []struct {
			ID    int           `json:"id"`
			Made  time.Time     `json:"created_at"`
			State api.RunState  `json:"state"`
			Cause api.StopCause `json:"stop_cause"`
		}
		err := db.DagRun.Query().Where(dagrun.IDLT(below)).Order(ent.Desc(dagrun.FieldID)).Limit(activityPage).
			Select(dagrun.FieldID, dagrun.FieldCreatedAt, dagrun.FieldState, dagrun.FieldStopCause).Scan(ctx, &runs)
		if err != nil {
			return nil, fmt.Errorf("read the recent runs: %w", err)
		}
		for _, run := range runs {
			if !run.Made.Before(first) {
				activity.Hours[min(int(run.Made.Sub(first)/time.Hour), hours-1)].add(run.State, run.Cause)
			}
		}
		if len(runs) < activityPage || runs[len(runs)-1].Made.Before(first) {
			return activity, nil
		}
		below = runs[len(runs)-1].ID
	}
	activity.Truncated = true
	return activity, nil
}
