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

// lastUpdates returns when the dataset was updated at or before a moment, latest first.
func (tx *Tx) lastUpdates(f freshness, by time.Time, count int) ([]*ent.DataUpdate, error) {
	return tx.DB.DataUpdate.Query().Where(dataupdate.DatasetID(f.datasetID), dataupdate.AtLTE(by)).
		Order(ent.Desc(dataupdate.FieldID)).Limit(count).Select(dataupdate.FieldAt).All(tx.Ctx)
}

// judgeAge judges max_age. It looks at the gap before the latest update too, which may have passed while no server was up.
func (tx *Tx) judgeAge(f freshness) (time.Time, error) {
	updates, err := tx.lastUpdates(f, tx.Now, 2)
	if err != nil {
		return time.Time{}, err
	}
	moments := []time.Time{tx.Now}
	for _, update := range updates {
		moments = append(moments, update.At)
	}
	if len(updates) < 2 {
		moments = append(moments, f.dag.RegisteredAt)
	}
	for i := len(moments) - 1; i > 0; i-- {
		// Only a dataset that is stale now is reported for a time before the promise was made.
		if due := moments[i].Add(f.MaxAge); due.Before(moments[i-1]) && (i == 1 || due.After(f.dag.AwakeAt)) {
			if _, err := tx.missFreshness(f, due); err != nil {
				return due, err
			}
		}
	}
	if due := moments[1].Add(f.MaxAge); !due.Before(tx.Now) {
		return due.Add(time.Microsecond), nil
	}
	return tx.Now.Add(f.MaxAge), nil // an update that comes meanwhile cannot be too old before then
}

// judgeBy judges by, going back from the latest deadline until one was met or has been recorded.
func (tx *Tx) judgeBy(f freshness) (next time.Time, _ error) {
	const most = 100
	window, ok := f.By.LatestEndedBy(tx.Now)
	if upcoming, more := f.By.Next(&window, tx.Now, tx.Now); more {
		next = upcoming.End
	}
	for count := 0; ok && window.End.After(f.dag.AwakeAt) && count < most; count++ {
		updates, err := tx.lastUpdates(f, window.End, 1)
		if err != nil || len(updates) > 0 && updates[0].At.After(window.Start) {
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
