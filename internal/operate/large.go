package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/event"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/runs"
)

// errLarge ends the attempt to plan an operation inside the writer.
var errLarge = api.Errorf(api.LimitExceeded, "the operation is too large for one transaction")

// perform plans an operation and, unless it is a dry run, carries it out before it returns the instances that it touches.
//
// A large one is stored first. That freezes its runs: the scheduler's decisions about them, and those that rest on them, are
// refused until it ends. So nothing runs on what it is about to change, and after a crash FinishOperations goes on with it.
func (s *Service) perform(ctx context.Context, dryRun bool, plan func(*Tx) (*operation, error)) ([]int, error) {
	if dryRun {
		op, _, err := s.planOnSnapshot(ctx, plan)
		return touchedBy(op), err
	}
	for {
		touched, err := s.attempt(ctx, plan)
		if !errors.Is(err, runs.ErrFrozen) {
			return touched, err
		}
		// An earlier operation has some of its runs. That must take effect first, even if whoever asked for it is gone.
		if finished, err := s.finishAll(ctx); err != nil {
			return nil, err
		} else if finished == 0 {
			time.Sleep(20 * time.Millisecond) // it is still being planned
		}
	}
}

func (s *Service) attempt(ctx context.Context, plan func(*Tx) (*operation, error)) ([]int, error) {
	var op *operation
	err := s.Write(ctx, func(tx *Tx) (err error) {
		tx.mayRead = s.Small
		if op, err = plan(tx); err != nil {
			return err
		}
		if err := tx.checkFree(op, ""); err != nil {
			return err
		}
		_, err = tx.step(op, progress{}, math.MaxInt32)
		return err
	})
	if !errors.Is(err, errLarge) {
		return touchedBy(op), err
	}
	s.stepping.RLock()
	defer s.stepping.RUnlock()
	op, name, err := s.planAndStore(ctx, plan)
	if err != nil || name == "" {
		return touchedBy(op), err
	}
	return op.touched, s.finish(context.WithoutCancel(ctx), name)
}

func touchedBy(op *operation) []int {
	if op == nil || op.touched == nil {
		return []int{}
	}
	return op.touched
}

// moment names what a snapshot saw by its latest event, and its latest record of something consumed.
type moment struct{ event, input int }

func (s *Service) planOnSnapshot(ctx context.Context, plan func(*Tx) (*operation, error)) (op *operation, seen moment, err error) {
	err = s.look(ctx, func(tx *Tx) (err error) {
		var eventErr, inputErr error
		seen.event, eventErr = tx.DB.Event.Query().Order(ent.Desc(event.FieldID)).FirstID(ctx)
		seen.input, inputErr = tx.DB.RunInput.Query().Order(ent.Desc(runinput.FieldID)).FirstID(ctx)
		if err := errors.Join(ent.MaskNotFound(eventErr), ent.MaskNotFound(inputErr)); err != nil {
			return err
		}
		op, err = plan(tx)
		return err
	})
	return op, seen, err
}

// planAndStore returns the name of the stored operation, or none if that proved small and is done.
// If its runs change while it is planned, they are frozen and it is planned once more.
func (s *Service) planAndStore(ctx context.Context, plan func(*Tx) (*operation, error)) (*operation, string, error) {
	var name string
	var outdated bool
	op, seen, err := s.planOnSnapshot(ctx, plan)
	if err != nil {
		return nil, "", err
	}
	encoded := jsontext.Must(op)
	err = s.WriteAlone(ctx, func(tx *Tx) (err error) {
		if err := tx.checkFree(op, ""); err != nil {
			return err
		}
		if outdated, err = s.changedSince(tx, op, seen); err != nil {
			return err
		}
		if outdated {
			name, err = tx.storeOperation(op, encoded, progress{PlannedAt: tx.Now})
		} else {
			name, err = s.begin(tx, op, encoded)
		}
		return err
	})
	if err != nil || !outdated {
		return op, name, err
	}

	freeze := name
	if op, _, err = s.planOnSnapshot(ctx, plan); err == nil {
		encoded = jsontext.Must(op)
		err = s.WriteAlone(ctx, func(tx *Tx) (err error) {
			if err := tx.checkFree(op, freeze); err != nil {
				return err
			}
			name, err = s.begin(tx, op, encoded)
			return errors.Join(err, tx.dropOperation(freeze))
		})
	}
	if err != nil {
		return nil, "", errors.Join(err, s.abandon(ctx, freeze))
	}
	return op, name, nil
}

// begin stores an operation and returns its name, or else carries it out if it is small.
func (s *Service) begin(tx *Tx, op *operation, encoded []byte) (name string, _ error) {
	if op.weight() > s.Small {
		return tx.storeOperation(op, encoded, progress{})
	}
	_, err := tx.step(op, progress{}, math.MaxInt32)
	return "", err
}

// changedSince reports whether any run of an operation has changed, or been consumed, since a snapshot.
func (s *Service) changedSince(tx *Tx, op *operation, seen moment) (bool, error) {
	if seen.event == tx.Head() || len(op.Parts) == 0 {
		return false, nil
	}
	mine := op.runIDs()
	for after := seen.event; after < tx.Head(); {
		events, _, err := s.Feed.Read(tx.Ctx, after)
		if len(events) == 0 || slices.ContainsFunc(events, func(e *api.Event) bool { return mine[e.RunID] }) {
			return true, err
		}
		after += len(events)
	}
	sources, err := tx.DB.RunInput.Query().Where(runinput.IDGT(seen.input), runinput.SourceRunIDNotNil()).Select(runinput.FieldSourceRunID).Ints(tx.Ctx)
	return slices.ContainsFunc(sources, func(id int) bool { return mine[id] }), err
}

func (s *Service) abandon(ctx context.Context, name string) error {
	return s.Write(ctx, func(tx *Tx) error { return tx.dropOperation(name) })
}

// finish takes a stored operation's remaining steps, each about as long as a transaction should be.
func (s *Service) finish(ctx context.Context, name string) error {
	for size, done := s.Small/2+1, false; !done; {
		var began time.Time
		var budget time.Duration
		err := s.Write(ctx, func(tx *Tx) (err error) {
			began, budget = time.Now(), tx.Budget()
			done, err = tx.stepStored(name, size)
			return err
		})
		switch taken := time.Since(began); {
		case api.CodeOf(err) == api.Unavailable:
			return fmt.Errorf("the operation has begun, and will be finished once the server can: %w", err)
		case err != nil: // or its runs would stay frozen for ever
			return errors.Join(fmt.Errorf("the operation stopped part of the way: %w", err), s.abandon(ctx, name))
		case taken > budget:
			size = max(size*3/4, s.Small/2+1) // a slow disk is no reason to commit more often
		case taken < budget*2/3:
			size = min(size+size/3, 20*s.Small)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

const planningLimit = time.Minute

// FinishOperations goes on with the large operations that a stop or a failure has cut short, and returns their number.
func (s *Service) FinishOperations(ctx context.Context) (int, error) {
	if err := authz.Require(ctx, authz.Schedule, authz.Everything); err != nil {
		return 0, err
	}
	if !s.Tx.large.possible() || !s.stepping.TryLock() {
		return 0, nil
	}
	s.stepping.Unlock()
	return s.finishAll(ctx)
}

// finishAll finishes the stored operations, and returns their number. It drops the freezes of those whose planner is gone.
func (s *Service) finishAll(ctx context.Context) (int, error) {
	var names []string
	err := s.Write(ctx, func(tx *Tx) error {
		err := tx.readOperations()
		names = nil
		for _, name := range slices.Sorted(maps.Keys(tx.large.progress)) {
			switch planned := tx.large.progress[name].PlannedAt; {
			case planned.IsZero():
				names = append(names, name)
			case tx.Now.Sub(planned).Abs() > planningLimit || !s.Store.Shared() && planned.Before(s.startedAt):
				err = errors.Join(err, tx.dropOperation(name))
			}
		}
		return err
	})
	for _, name := range names {
		err = errors.Join(err, s.finish(ctx, name))
	}
	return len(names), cmp.Or(err, ctx.Err())
}
