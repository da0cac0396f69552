package dispatch

import (
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/runs"
)

// interrupt deals with a try that its runner cut short in a clean stop. It uses no retry.
func (tx *Tx) interrupt(in runs.Instance, cause string) error {
	switch {
	case !api.SurvivesAStop(in.Task, in.Callback != ""):
		return tx.runs.FailCutShort(in, cause, runs.Never)
	case in.Task.Pokes():
		return tx.pokeAgain(in, cause)
	}
	return tx.runs.FailCutShort(in, cause, runs.Uncounted)
}

// lose deals with a try whose runner will never report its end.
func (tx *Tx) lose(in runs.Instance, cause string) error {
	switch {
	case in.State == api.Restarting:
		return tx.restart(in)
	case in.Task.Pokes() && !pokesOverdue(in):
		return tx.pokeAgain(in, "its poke was lost: "+cause)
	}
	return tx.runs.FailCutShort(in, "the try was lost: "+cause, runs.AtOnce)
}

// pokeAgain has a sensor go on with the same try, and so with the same timeout. A poke is made to be repeated.
func (tx *Tx) pokeAgain(in runs.Instance, cause string) error {
	return tx.reschedule(in, &api.Result{Error: cause, Resume: in.Detail.Resume})
}

// pokesOverdue reports whether a sensor's poke already repeats one that was cut short after its timeout.
// Only a runner times a sensor out, so a poke that always kills its runner would otherwise be repeated for ever.
func pokesOverdue(in runs.Instance) bool {
	return in.DueAt != nil && in.FirstStartedAt != nil && in.DueAt.After(in.FirstStartedAt.Add(in.Task.PokesFor()))
}
