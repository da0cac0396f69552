package explain

import (
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/runner"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
)

// ifAsleep leads to a DAG's pause, and if a new run is wanted of it to the loss of its file too.
func (e *Explainer) ifAsleep(name string, forNewRun bool) []link {
	if d := e.world.Dag(name); d != nil && (d.Paused || forNewRun && !d.Active) {
		return []link{through(subject{sort: ofDag, dag: name})}
	}
	return nil
}

func (e *Explainer) whyAsleep(name string) (links []link) {
	d := e.world.Dag(name)
	if !d.Active {
		links = append(links, say(Inactive, "DAG %s gets no new run, because its file was removed: restore the file", name).in(d.Graph, "").dead())
	}
	if d.Paused {
		links = append(links, say(Paused, "DAG %s is paused: unpause it", name).in(d.Graph, "").dead())
	}
	return links
}

// nextInLine is the reason of something that only the scheduler has yet to move.
func (e *Explainer) nextInLine(what string) link {
	type leads struct{}
	if once(e, leads{}, e.Leads) {
		return say(Ready, "%s is ready, and the scheduler is about to move it on", what)
	}
	return say(NoLeader, "%s is ready, but no scheduler leads: check the servers and their database", what).outside()
}

func (e *Explainer) whyQueued(r *run) []link {
	if asleep := e.ifAsleep(r.Graph.Name, false); asleep != nil {
		return asleep
	}
	if d := e.world.Dag(r.Graph.Name); d != nil {
		if full := e.ifLineIsFull(d, r.BackfillID); full != nil {
			full[0] = full[0].at(r, "")
			return full
		}
	}
	return []link{e.nextInLine("run "+r.Name).at(r, "")}
}

func (e *Explainer) backfills() []*plan.Backfill {
	type backfills struct{}
	return once(e, backfills{}, func() ([]*plan.Backfill, error) { return e.world.Backfills(), nil })
}

// backfill returns nil for one that has ended, whose runs are then in their DAG's line.
func (e *Explainer) backfill(id int) *plan.Backfill {
	for _, b := range e.backfills() {
		if b.ID == id {
			return b
		}
	}
	return nil
}

// ifLineIsFull names the runs that take up max_active_runs: that of a backfill while it lasts, or else the DAG's.
func (e *Explainer) ifLineIsFull(d *plan.Dag, backfillID int) []link {
	type running int
	all := once(e, running(d.ID), func() ([]*run, error) {
		return e.findRuns(e.DB.DagRun.Query().Where(dagrun.DagID(d.ID), dagrun.StateEQ(api.RunRunning))), nil
	})
	var line plan.Line
	backfill := e.backfill(backfillID)
	for _, r := range all {
		if e.backfill(r.BackfillID) == backfill {
			line.Place(&plan.Run{RunFact: r.RunFact})
		}
	}
	limit, whose := d.ActiveLimit(backfill), "DAG "
	holders := line.Holders(limit)
	if holders == nil {
		return nil
	}
	if backfill != nil {
		whose = "the backfill of "
	}
	full := say(MaxActiveRuns, "%s%s has all %d of its max_active_runs under way: wait for one to end, or raise the limit", whose, d.Graph.Name, limit).in(d.Graph, "")
	var shown []link
	for _, held := range holders[:min(len(holders), maxAlike)] {
		holder := e.run(held.ID)
		full.after = append(full.after, holder.subject())
		shown = append(shown, say(Running, "run %s holds a place", holder.Name).at(holder, ""))
	}
	return []link{e.heldBy(full, shown, len(holders))}
}

// heldBy makes a limit the root, and lists under it those who use it up. Their own troubles are not followed:
// however they end, they make room.
func (e *Explainer) heldBy(limit link, holders []link, count int) link {
	if count > len(holders) {
		holders = append(holders, say(Truncated, "and %d more", count-len(holders)))
	}
	limit.Root = true
	return limit.because(e.aside(holders))
}

func (e *Explainer) blockage(r *run, inst *plan.Instance) plan.Blockage {
	type board struct{}
	ticket := &plan.Ticket{InstanceID: inst.ID, RunID: r.ID, Graph: r.Graph, Task: inst.Task}
	return once(e, ticket.Lane(), func() (found plan.Blockage, _ error) {
		if all := once(e, board{}, e.Board); all != nil {
			found = all.Blocked(ticket)
		}
		return found, nil
	})
}

func (e *Explainer) whyUnclaimed(r *run, inst *plan.Instance) []link {
	blocked := e.blockage(r, inst)
	name := label(inst)
	var l link
	switch blocked.Limit {
	case plan.NoLimit:
		return []link{e.whyNoRunner(name, inst.Task.Queue).on(r, inst)}
	case plan.NoSuchPool:
		return []link{say(PoolMissing, "%s needs pool %s, which is not defined: define it", name, blocked.Pool).on(r, inst).dead()}
	case plan.PoolTooSmall:
		return []link{say(PoolMissing, "%s needs %d slots of pool %s, which has %d: enlarge it", name, blocked.Slots, blocked.Pool, blocked.Size).on(r, inst).dead()}
	case plan.PoolFull:
		l = say(PoolFull, "%s waits for pool %s, which has too few of its %d slots free: wait, or enlarge it", name, blocked.Pool, blocked.Size)
	case plan.RunFull:
		l = say(MaxActiveTasks, "%s waits, because its run has reached max_active_tasks of %d", name, r.Graph.MaxActiveTasks)
	case plan.InstancesFull:
		l = say(MaxActiveTasks, "%s waits, because it has reached max_active_instances of %d", name, inst.Task.MaxActiveInstances)
	}
	holders := blocked.Holders[:min(len(blocked.Holders), maxAlike)]
	for _, holder := range holders {
		e.expect(holder.RunID)
	}
	var shown []link
	for _, holder := range holders {
		if in := e.run(holder.RunID); in != nil {
			one := say(Running, "task %s in run %s of %s holds a place, on %s", holder.Task.Name, in.Name, in.Graph.Name, holder.Runner).at(in, holder.Task.Name)
			one.TaskInstanceID = new(holder.InstanceID)
			shown, l.after = append(shown, one), append(l.after, in.task(holder.Task.Name))
		}
	}
	return []link{e.heldBy(l.on(r, inst), shown, len(blocked.Holders))}
}

func (e *Explainer) whyNoRunner(name, queue string) link {
	type runners struct{}
	live := once(e, runners{}, func() ([]*ent.Runner, error) {
		return e.DB.Runner.Query().Where(runner.Alive(true), runner.Draining(false)).All(e.ctx)
	})
	slots := 0
	for _, one := range live {
		if len(one.Queues) == 0 || slices.Contains(one.Queues, queue) {
			slots += one.Slots
		}
	}
	if slots == 0 {
		return say(NoRunner, "%s is ready, but no runner serves queue %s: start one", name, queue).outside()
	}
	return say(Ready, "%s is ready, and waits for one of the %d slots of the runners of queue %s", name, slots, queue)
}
