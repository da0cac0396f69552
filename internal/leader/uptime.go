package leader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/event"
	"github.com/freshet-dev/freshet/ent/lease"
	"github.com/freshet-dev/freshet/ent/runner"
	"github.com/freshet-dev/freshet/ent/setting"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// rewind takes back all that is dated later than now. The scheduler reads everything again afterwards.
func (tx *Tx) rewind() error {
	for _, step := range []func() error{tx.runs.VoidEarlyRuns, tx.runs.RewindDelays, tx.datasets.Redate, tx.dags.RewindSchedules, tx.Outdate} {
		if err := step(); err != nil {
			return fmt.Errorf("take back what a wrong clock did: %w", err)
		}
	}
	return nil
}

// signOfLife is what a server finds of its predecessors when it starts.
type signOfLife struct {
	at    time.Time // when one last wrote; zero in a new database
	found time.Time // when this one started
	lease ent.Lease // the leader's, as it was
}

// readSignOfLife must be called before this server has written anything.
func readSignOfLife(ctx context.Context, db *ent.Client, now time.Time) (sign signOfLife, _ error) {
	held, leaseErr := db.Lease.Query().Where(lease.Name(facts.SchedulerLease)).First(ctx)
	newest, eventErr := db.Event.Query().Order(ent.Desc(event.FieldID)).Select(event.FieldAt).First(ctx)
	heard, runnerErr := db.Runner.Query().Order(ent.Desc(runner.FieldSeenAt)).Select(runner.FieldSeenAt).First(ctx)
	if err := errors.Join(ent.MaskNotFound(leaseErr), ent.MaskNotFound(eventErr), ent.MaskNotFound(runnerErr)); err != nil {
		return sign, fmt.Errorf("find when a server was last up: %w", err)
	}
	sign.found, sign.lease = now.UTC().Truncate(time.Microsecond), *cmp.Or(held, &ent.Lease{})
	renewed := sign.lease.ExpiresAt
	if sign.lease.Holder != "" {
		renewed = renewed.Add(-leaseLength)
	}
	sign.at = slices.MaxFunc([]time.Time{renewed, cmp.Or(newest, &ent.Event{}).At, cmp.Or(heard, &ent.Runner{}).SeenAt}, time.Time.Compare)
	return sign, nil
}

// noteStart records the outage before this server started, as it takes the lead. There was none if another has led since.
func (tx *Tx) noteStart(current *ent.Lease, server string) error {
	if err := tx.beginUptime(); err != nil {
		return err
	}
	s := tx.service
	was := s.lastLife.lease
	ledSince := current.Epoch != was.Epoch || was.ID != 0 && !current.ExpiresAt.Equal(was.ExpiresAt)
	if s.lastLife.at.IsZero() || ledSince || s.isHeldByAnother(&was, server, s.lastLife.found) {
		return nil
	}
	return tx.noteSkip(timetable.Skip{From: s.lastLife.at, To: s.lastLife.found})
}

// noteSkip records an outage or a jump of the clock, and takes back what a clock that ran ahead has done.
func (tx *Tx) noteSkip(skip timetable.Skip) error {
	world := tx.runs.Facts()
	uptime := world.Uptime()
	if err := world.Err(); err != nil {
		return fmt.Errorf("read the record of outages: %w", err)
	}
	putRight := uptime.Note(skip)
	if err := tx.settings.Store(facts.UptimeSetting, jsontext.Must(uptime)); err != nil {
		return fmt.Errorf("record an outage: %w", err)
	}
	if skip.To.Before(skip.From) { // so that the next start finds no sign of life in its future
		tx.Changed("CLOCK", "")
		err := errors.Join(tx.DB.Runner.Update().Where(runner.SeenAtGT(tx.Now)).SetSeenAt(tx.Now).Exec(tx.Ctx),
			tx.DB.Lease.Update().Where(lease.ExpiresAtGT(tx.Now.Add(leaseLength))).SetExpiresAt(tx.Now.Add(leaseLength)).Exec(tx.Ctx))
		if err != nil {
			return fmt.Errorf("renew the leases: %w", err)
		}
	}
	if !putRight {
		return nil
	}
	return tx.rewind()
}

// beginUptime starts the record of outages in a database that has none, and frees the schedules that a jump had stopped before then.
func (tx *Tx) beginUptime() error {
	known, err := tx.DB.Setting.Query().Where(setting.Name(facts.UptimeSetting)).Exist(tx.Ctx)
	if known || err != nil {
		return err
	}
	if err := tx.settings.Store(facts.UptimeSetting, jsontext.Must(timetable.Uptime{})); err != nil {
		return err
	}
	if err := tx.dags.RecoverHistories(); err != nil {
		return err
	}
	return tx.rewind()
}
