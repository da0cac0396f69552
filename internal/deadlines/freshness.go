package deadlines

import (
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/slamiss"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/registry"
)

// JudgeFreshness records the misses of a DAG's promises about datasets, and returns when to look again.
func (tx *Tx) JudgeFreshness(name string) (next time.Time, _ error) {
	if name == api.DeclaredPromises {
		return tx.judgeDeclared()
	}
	d, err := tx.dags.Get(name)
	if err != nil || !d.Active || d.Paused {
		return next, err
	}
	return tx.judgePromises(d.Graph.Freshness, d.RegisteredAt, d.AwakeAt, func(f freshness, due time.Time) (bool, error) { return tx.missFreshness(d, f, due) })
}

// missRecorder records that a promise was not kept at a deadline, unless that has been recorded.
type missRecorder func(f freshness, due time.Time) (recorded bool, _ error)

func (tx *Tx) judgePromises(promises []dag.Freshness, registered, awake time.Time, miss missRecorder) (next time.Time, _ error) {
	for _, promise := range promises {
		identity, err := tx.datasets.Identity(promise.Dataset)
		if err != nil {
			return next, err
		}
		judge := tx.judgeAge
		if promise.By != nil {
			judge = tx.judgeBy
		}
		again, err := judge(freshness{promise, identity, registered, awake, miss})
		if err != nil {
			return next, fmt.Errorf("judge the freshness of %s: %w", promise.Dataset, err)
		}
		next = plan.Earliest(next, again)
	}
	return next, nil
}

type freshness struct {
	dag.Freshness
	dataset           *catalog.Identity
	registered, awake time.Time
	miss              missRecorder
}

// at asks the planner whether the promise was kept at a moment, given the latest update before it.
func (f freshness) at(moment, updated time.Time) (fresh bool, due time.Time) {
	return plan.Fresh(f.Freshness, updated, f.registered, f.awake, moment)
}

// lastUpdates returns the latest two times at which the dataset was updated, at or before a moment. Either may be zero.
func (tx *Tx) lastUpdates(f freshness, by time.Time) (latest, before time.Time, _ error) {
	updates, err := tx.DB.DataUpdate.Query().Where(dataupdate.DatasetID(f.dataset.ID), dataupdate.AtLTE(by)).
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
	if fresh, due := f.at(latest, before); !fresh && due.After(f.awake) {
		if _, err := f.miss(f, due); err != nil {
			return due, err
		}
	}
	fresh, due := f.at(tx.Now, latest)
	if fresh {
		return due.Add(time.Microsecond), nil
	}
	_, err = f.miss(f, due)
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
		if recorded, err := f.miss(f, window.End); !recorded {
			return next, err
		}
		window, ok = f.By.LatestEndedBy(window.Start)
	}
	return next, nil
}

// missFreshness records the miss of a DAG's promise, unless it has been.
func (tx *Tx) missFreshness(d registry.Dag, f freshness, due time.Time) (recorded bool, _ error) {
	message := f.missed(due.In(d.Graph.Timetable.Location))
	if recorded, err := tx.storeMiss(d.ID, f, due, message); !recorded {
		return false, err
	}
	if err := tx.announceMiss(d.Name, f, message); err != nil || len(d.Graph.Callbacks.OnSLAMiss) == 0 {
		return true, err
	}
	run, err := tx.runs.RunForCallbacks(d, message)
	if err != nil {
		return true, err
	}
	return true, tx.runs.CallBack(run, "", -1, facts.OnSLAMiss, api.InstanceDetail{Cause: message})
}

func (f freshness) missed(due time.Time) string {
	return fmt.Sprintf("dataset %s is to be %s, and was not at %s", f.Dataset, f.Text, due.Format(time.RFC3339))
}

func (tx *Tx) storeMiss(dagID int, f freshness, due time.Time, message string) (recorded bool, _ error) {
	key := fmt.Sprint(datasets.MissKey(f.dataset.Rows[f.Dataset]), f.Text, " ", due.UnixMicro())
	if known, err := tx.DB.SlaMiss.Query().Where(slamiss.DagID(dagID), slamiss.Key(key)).Exist(tx.Ctx); known || err != nil {
		return false, err
	}
	blocking, err := tx.explainer().DatasetBlockers(f.Dataset)
	if err != nil {
		return false, err
	}
	err = tx.DB.SlaMiss.Create().SetDagID(dagID).SetDatasetID(f.dataset.ID).SetKey(key).SetDeadline(due).SetDetectedAt(tx.Now).
		SetBlockingTasks(blocking).SetMessage(message).Exec(tx.Ctx)
	return err == nil, err
}

func (tx *Tx) announceMiss(dagName string, f freshness, message string) error {
	aliases, err := tx.datasets.Aliases(f.Dataset)
	if err != nil {
		return err
	}
	tx.Emit(&api.Event{Kind: api.SLAMissEvent, DagName: dagName, DatasetURI: f.Dataset, Message: message, MapIndex: -1, Detail: &api.EventDetail{Aliases: aliases}})
	return nil
}
