package deadlines

import (
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/slamiss"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/registry"
)

// JudgeFreshness records the misses of a DAG's promises about datasets, and returns when to look again.
func (tx *Tx) JudgeFreshness(name string) (next time.Time, _ error) {
	d, err := tx.dags.Get(name)
	if err != nil || !d.Active || d.Paused {
		return next, err
	}
	for _, promise := range d.Graph.Freshness {
		datasets, err := tx.datasets.IDs(promise.Dataset)
		if err != nil {
			return next, err
		}
		judge := tx.judgeAge
		if promise.By != nil {
			judge = tx.judgeBy
		}
		again, err := judge(freshness{promise, d, datasets[promise.Dataset]})
		if err != nil {
			return next, fmt.Errorf("judge the freshness of %s: %w", promise.Dataset, err)
		}
		if next.IsZero() || !again.IsZero() && again.Before(next) {
			next = again
		}
	}
	return next, nil
}

type freshness struct {
	dag.Freshness
	dag       registry.Dag
	datasetID int
}

// at asks the planner whether the promise was kept at a moment, given the latest update before it.
func (f freshness) at(moment, updated time.Time) (fresh bool, due time.Time) {
	return plan.Fresh(f.Freshness, updated, f.dag.RegisteredAt, f.dag.AwakeAt, moment)
}

// lastUpdates returns the latest two times at which the dataset was updated, at or before a moment. Either may be zero.
func (tx *Tx) lastUpdates(f freshness, by time.Time) (latest, before time.Time, _ error) {
	updates, err := tx.DB.DataUpdate.Query().Where(dataupdate.DatasetID(f.datasetID), dataupdate.AtLTE(by)).
		Order(ent.Desc(dataupdate.FieldID)).Limit(2).Select(dataupdate.FieldAt).All(tx.Ctx)
	var times [2]time.Time
	for i, update := range updates {
		times[i] = update.At
	}
	return times[0], times[1], err
}

// judgeAge judges max_age. It looks at the gap before the latest update too, which may have passed while no server was up.
func (tx *Tx) judgeAge(f freshness) (time.Time, error) {
	latest, before, err := tx.lastUpdates(f, tx.Now)
	if err != nil {
		return time.Time{}, err
	}
	// Only a dataset that is stale now is reported for a time before the promise was made.
	if fresh, due := f.at(latest, before); !fresh && due.After(f.dag.AwakeAt) {
		if _, err := tx.missFreshness(f, due); err != nil {
			return due, err
		}
	}
	fresh, due := f.at(tx.Now, latest)
	if fresh {
		return due.Add(time.Microsecond), nil
	}
	_, err = tx.missFreshness(f, due)
	return tx.Now.Add(f.MaxAge), err // an update that comes meanwhile cannot be too old before then
}

// judgeBy judges by, going back from the latest deadline until one was met or has been recorded.
func (tx *Tx) judgeBy(f freshness) (next time.Time, _ error) {
	const most = 100
	window, ok := f.By.LatestEndedBy(tx.Now)
	if upcoming, more := f.By.Next(&window, tx.Now, tx.Now); more {
		next = upcoming.End
	}
	for count := 0; ok && count < most; count++ {
		updated, _, err := tx.lastUpdates(f, window.End)
		if fresh, _ := f.at(window.End, updated); fresh || err != nil {
			return next, err
		}
		if recorded, err := tx.missFreshness(f, window.End); !recorded {
			return next, err
		}
		window, ok = f.By.LatestEndedBy(window.Start)
	}
	return next, nil
}

// missFreshness records a miss, unless it has been.
func (tx *Tx) missFreshness(f freshness, due time.Time) (recorded bool, _ error) {
	key := fmt.Sprint(f.datasetID, " ", f.Text, " ", due.UnixMicro())
	if known, err := tx.DB.SlaMiss.Query().Where(slamiss.DagID(f.dag.ID), slamiss.Key(key)).Exist(tx.Ctx); known || err != nil {
		return false, err
	}
	blocking, err := tx.explainer().DatasetBlockers(f.Dataset)
	if err != nil {
		return false, err
	}
	message := fmt.Sprintf("dataset %s is to be %s, and was not at %s", f.Dataset, f.Text, due.In(f.dag.Graph.Timetable.Location).Format(time.RFC3339))
	if err := tx.DB.SlaMiss.Create().SetDagID(f.dag.ID).SetDatasetID(f.datasetID).SetKey(key).SetDeadline(due).SetDetectedAt(tx.Now).
		SetBlockingTasks(blocking).SetMessage(message).Exec(tx.Ctx); err != nil {
		return false, err
	}
	tx.Emit(&api.Event{Kind: api.SLAMissEvent, DagName: f.dag.Name, DatasetURI: f.Dataset, Message: message, MapIndex: -1})
	if len(f.dag.Graph.Callbacks.OnSLAMiss) == 0 {
		return true, nil
	}
	run, err := tx.runs.RunForCallbacks(f.dag, message)
	if err != nil {
		return true, err
	}
	return true, tx.runs.CallBack(run, "", -1, facts.OnSLAMiss, api.InstanceDetail{Cause: message})
}
