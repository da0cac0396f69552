package plan

import (
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// Required is Ask, less what the run would go ahead without. It reports false if that leaves nothing.
func (r *RunFact) Required(w World, need dag.Need) (Asked, bool) {
	asked := r.Ask(w, need)
	if _, opens := r.opensLoop(w, need, &asked); opens {
		step := r.judgeNeed(w, need).Step // it still takes what happens to be there
		return asked, len(step.Inputs) > 0 && step.Inputs[0].PartialFrom == nil
	}
	if need.Dataset != "" && r.Kind == api.ScheduledRun {
		start, implied := r.producersStart(w, need.Dataset)
		if implied && start.After(asked.Period.Start) && start.Before(asked.Period.End) && needDataset(w, need.Dataset, asked.Period, r.Graph.Timetable.Location).Step == nil {
			asked.Period.Start = start
		}
	}
	return asked, true
}

// StartsEarly reports whether a task may run while some of those before it have not ended.
func StartsEarly(task *dag.Task) bool {
	return Rule(task.TriggerRule, Tally{Succeeded: 1, Failed: 1, Unfinished: 1}).Next == api.Scheduled
}
