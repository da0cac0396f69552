package operate

import (
	"context"
	"encoding/json"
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
)

// errLarge ends the attempt to plan an operation inside the writer.
var errLarge = api.Errorf(api.LimitExceeded, "the operation is too large for one transaction")

// perform plans an operation and, unless it is a dry run, carries it out before it returns the instances that it touches.
//
// A large one is stored first. That freezes its runs: the scheduler's decisions about them, and those that rest on them, are
// refused until it ends. So nothing runs on what it is about to change, and after a crash FinishOperations goes on with it.
func (s *Service) perform(ctx context.Context, dryRun bool, plan func(*Tx) (*operation, error)) ([]int, error) {
	var op *operation
	if dryRun {
		op, _, err := s.planOnSnapshot(ctx, plan)
		return touchedBy(op), err
	}
	err := s.Write(ctx, func(tx *Tx) (err error) {
		tx.mayRead = s.Small
		if op, err = plan(tx); err != nil {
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
// If its runs changed while it was planned, it is planned once more, with them frozen.
func (s *Service) planAndStore(ctx context.Context, plan func(*Tx) (*operation, error)) (op *operation, name string, err error) {
	for again := true; again; {
		earlier := name
		var seen moment
		var encoded []byte
		op, seen, err = s.planOnSnapshot(ctx, plan)
		if err == nil {
			encoded, err = json.Marshal(op)
		}
		if err != nil {
			return nil, "", errors.Join(err, s.abandon(ctx, earlier))
		}
		err = s.WriteAlone(ctx, func(tx *Tx) (err error) {
			name, again = "", false
			if earlier != "" {
				err = tx.dropOperation(earlier)
			} else {
				again, err = s.changedSince(tx, op, seen)
			}
			switch {
			case err != nil:
			case !again && op.Action != deleteDag && op.weight() <= s.Small:
				_, err = tx.step(op, progress{}, math.MaxInt32)
			default:
				name, err = tx.storeOperation(op, encoded)
			}
			return err
		})
		if err != nil {
			return nil, "", err
		}
	}
	return op, name, nil
}

// changedSince reports whether any run of an operation has changed, or been consumed, since a snapshot.
func (s *Service) changedSince(tx *Tx, op *operation, seen moment) (bool, error) {
	if seen.event == tx.Head() || len(op.Parts) == 0 {
		return false, nil
	}
	mine := make(map[int]bool, len(op.Parts))
	for _, p := range op.Parts {
		mine[p.RunID] = true
	}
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
	if name == "" {
		return nil
	}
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
			size = size*3/4 + 1
		case taken < budget*2/3:
			size = min(size+size/3, 20*s.Small)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// FinishOperations goes on with the large operations that a stop or a failure has cut short, and returns their number.
func (s *Service) FinishOperations(ctx context.Context) (int, error) {
	if err := authz.Require(ctx, authz.Schedule, authz.Everything); err != nil {
		return 0, err
	}
	if !s.Tx.large.possible() || !s.stepping.TryLock() {
		return 0, nil
	}
	var names []string
	err := s.Write(ctx, func(tx *Tx) error {
		err := tx.readOperations()
		names = slices.Sorted(maps.Keys(tx.large.progress))
		return err
	})
	s.stepping.Unlock()
	for _, name := range names {
		err = errors.Join(err, s.finish(ctx, name))
	}
	return len(names), err
}
