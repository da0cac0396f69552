package operate

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/freshet-dev/freshet/ent/setting"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/feed"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/runs"
)

// A large operation is two of the values that servers share: its plan, which never changes, and its progress.
const (
	planPrefix     = "operation plan "
	progressPrefix = "operation progress "
)

// underWay is what the writer remembers of the large operations.
type underWay struct {
	// There may be some only if the latest event about one is after the head at which there were none.
	// That spares a read after each write of another server.
	latestEvent, noneAt atomic.Int64

	progress   map[string]progress   // by name; nil until it has been read
	plans      map[string]*operation // kept when the rest is forgotten
	dags, runs map[int]bool          // that are frozen; nil until they have been worked out
}

func newUnderWay(events *feed.Feed) *underWay {
	u := &underWay{plans: map[string]*operation{}}
	u.noneAt.Store(-1)
	events.Observe(func(events []*api.Event) {
		for _, e := range events {
			if e.Kind == api.SettingEvent && e.State == api.OperationSetting {
				u.latestEvent.Store(int64(e.ID))
			}
		}
	})
	return u
}

func (u *underWay) possible() bool { return u.latestEvent.Load() > u.noneAt.Load() }

func (u *underWay) forget() { u.progress, u.dags, u.runs = nil, nil, nil }

func (tx *Tx) readOperations() error {
	u := tx.large
	if u.progress != nil {
		return nil
	}
	found := map[string]progress{}
	if u.possible() {
		rows, err := tx.DB.Setting.Query().Where(setting.NameHasPrefix(progressPrefix)).All(tx.Ctx)
		if err != nil {
			return fmt.Errorf("read the operations under way: %w", err)
		}
		for _, row := range rows {
			var at progress
			name := strings.TrimPrefix(row.Name, progressPrefix)
			if err := errors.Join(json.Unmarshal(row.Value, &at), tx.readPlan(name)); err != nil {
				return fmt.Errorf("read operation %s: %w", name, err)
			}
			found[name] = at
		}
		if head := tx.Head(); len(found) == 0 {
			tx.OnCommit(func() { u.noneAt.Store(int64(head)) })
		}
	}
	maps.DeleteFunc(u.plans, func(name string, _ *operation) bool { _, lasts := found[name]; return !lasts })
	u.progress = found
	return nil
}

func (tx *Tx) readPlan(name string) error {
	if tx.large.plans[name] != nil {
		return nil
	}
	row, err := tx.DB.Setting.Query().Where(setting.Name(planPrefix + name)).Only(tx.Ctx)
	if err != nil {
		return err
	}
	op := &operation{}
	if err := json.Unmarshal(row.Value, op); err != nil {
		return err
	}
	tx.large.plans[name] = op
	return nil
}

func (tx *Tx) frozen() (dagIDs, runIDs map[int]bool, _ error) {
	u := tx.large
	if err := tx.readOperations(); err != nil {
		return nil, nil, err
	}
	if u.runs == nil && len(u.progress) > 0 {
		u.dags, u.runs = map[int]bool{}, map[int]bool{}
		for _, op := range u.plans {
			u.dags[op.DagID] = true
			for _, p := range op.Parts {
				u.runs[p.RunID] = true
			}
		}
	}
	return u.dags, u.runs, nil
}

func (tx *Tx) deleting(dagID int) (bool, error) {
	dags, _, err := tx.frozen()
	return dags[dagID], err
}

// checkFree refuses an operation that has a run in common with another, but for the one with its own name.
func (tx *Tx) checkFree(op *operation, own string) error {
	if err := tx.readOperations(); err != nil || len(tx.large.plans) == 0 {
		return err
	}
	mine := op.runIDs()
	for name, other := range tx.large.plans {
		if name != own && slices.ContainsFunc(other.Parts, func(p *part) bool { return mine[p.RunID] }) {
			return runs.ErrFrozen
		}
	}
	return nil
}

// checkRunsFree refuses to plan, inside the writer, on runs that a large operation has yet to finish with.
func (tx *Tx) checkRunsFree(all ...*runs.Run) error {
	if tx.large == nil {
		return nil
	}
	dags, frozen, err := tx.frozen()
	if slices.ContainsFunc(all, func(run *runs.Run) bool { return dags[run.DagID] || frozen[run.ID] }) {
		return runs.ErrFrozen
	}
	return err
}

func (tx *Tx) storeOperation(op *operation, encoded []byte, at progress) (name string, _ error) {
	if err := tx.readOperations(); err != nil {
		return "", err
	}
	tx.Changed(api.OperationSetting, "begun")
	name, u := fmt.Sprintf("%012d %s", tx.Head(), rand.Text()), tx.large // the same number may come again after a transaction is undone
	u.progress[name], u.plans[name], u.dags, u.runs = at, op, nil, nil
	return name, tx.DB.Setting.CreateBulk(tx.DB.Setting.Create().SetName(planPrefix+name).SetValue(encoded),
		tx.DB.Setting.Create().SetName(progressPrefix+name).SetValue(jsontext.Must(at))).Exec(tx.Ctx)
}

func (tx *Tx) dropOperation(name string) error {
	tx.Changed(api.OperationSetting, api.OperationEnded)
	u := tx.large
	delete(u.progress, name)
	delete(u.plans, name)
	u.dags, u.runs = nil, nil
	_, err := tx.Later.Setting.Delete().Where(setting.NameIn(planPrefix+name, progressPrefix+name)).Exec(tx.Ctx)
	return err
}

// stepStored takes a stored operation's next step, and reports whether it has ended. Any server may take any step.
func (tx *Tx) stepStored(name string, size int) (done bool, _ error) {
	if err := tx.readOperations(); err != nil {
		return false, err
	}
	at, lasts := tx.large.progress[name]
	if !lasts {
		return true, nil
	}
	op := tx.large.plans[name]
	tx.Ctx = authz.With(tx.Ctx, authz.Root(op.Actor)) // whose permissions were checked as it was planned
	next, err := tx.step(op, at, size)
	if err != nil {
		return false, err
	}
	if next == nil {
		return true, tx.dropOperation(name)
	}
	tx.Changed(api.OperationSetting, "under way") // other servers remember its progress too
	tx.large.progress[name] = *next
	return false, tx.Later.Setting.Update().Where(setting.Name(progressPrefix + name)).SetValue(jsontext.Must(next)).Exec(tx.Ctx)
}
