package action

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/runner/outage"
)

// minPokeTimeout is the least time that a poke gets, since the last one starts when the sensor's time is up.
const minPokeTimeout = 10 * time.Second

// runSensor pokes until the probe says yes. A probe that knows when that will be may return Reschedule with the time.
func runSensor(ctx context.Context, t *Try) error {
	sensor := t.Work.Task.Sensor
	probe := pickProbe(sensor)
	if probe == nil {
		return Fatal(errors.New("this runner does not know the sensor's probe: upgrade it to the server's version"))
	}
	var deadline time.Time
	if sensor.Timeout > 0 {
		deadline = t.Work.FirstStartedAt
		if deadline.IsZero() {
			deadline = time.Now()
		}
		deadline = deadline.Add(sensor.Timeout)
	}
	for first := true; ; first = false {
		next, err := t.poke(ctx, probe, deadline)
		if err != nil {
			return t.applySoftFail(err)
		}
		if next.IsZero() {
			return nil
		}
		if !deadline.IsZero() && next.After(deadline) {
			next = deadline
		}
		// The same line each time, so that a poke with no news leaves the same log, which the server then does not store.
		if first || !sensor.KeepsSlot {
			t.Logf("Not yet; looking again later")
		}
		if !sensor.KeepsSlot {
			return Reschedule(next, nil)
		}
		t.Publish()
		if !outage.Sleep(ctx, time.Until(next), nil) {
			return context.Cause(ctx)
		}
	}
}

// poke returns when to look again, or the zero time if the wait is over.
func (t *Try) poke(ctx context.Context, probe Probe, deadline time.Time) (next time.Time, err error) {
	sensor := t.Work.Task.Sensor
	timedOut := Fatal(fmt.Errorf("the sensor timed out: its condition was not met within its timeout of %s", sensor.Timeout))
	if !deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, max(time.Until(deadline), minPokeTimeout), timedOut)
		defer cancel()
	}
	met := false
	err = t.timed(ctx, func(ctx context.Context) (err error) {
		met, err = probe(ctx, t)
		return err
	})
	next = time.Now().Add(sensor.PokeInterval)
	var chosen *outcomeError
	if errors.As(err, &chosen) && !chosen.resumeAt.IsZero() {
		next, err = chosen.resumeAt, nil
	}
	switch {
	case err != nil || met:
		return time.Time{}, err
	case !deadline.IsZero() && !time.Now().Before(deadline):
		return time.Time{}, timedOut
	}
	return next, nil
}

// applySoftFail applies soft_fail as Airflow does: to timeouts and to failures without retry, but not to a probe that broke.
func (t *Try) applySoftFail(err error) error {
	var chosen *outcomeError
	var timeout *TimeoutError
	if t.Work.Task.Sensor.SoftFail && (errors.As(err, &chosen) || errors.As(err, &timeout)) {
		return &outcomeError{error: err, skip: true}
	}
	return err
}
