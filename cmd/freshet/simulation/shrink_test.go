package simulation

import (
	"slices"
	"time"
)

// shrink returns a smaller script that breaks the same invariant, within a number of replays.
func shrink(db *databases, best outcome, replays int) outcome {
	try := func(steps []step) bool {
		if replays <= 0 {
			return false
		}
		replays--
		result := replay(db, steps)
		if result.failure == nil || result.failure.invariant != best.failure.invariant {
			return false
		}
		best = result
		return true
	}
	for size, progress := len(best.steps)/4+1, true; progress; size = max(size/2, 1) {
		progress = size > 1
		// The first step sets the date, and stays.
		for end := len(best.steps); end > 1; end = min(end-size, len(best.steps)) {
			progress = try(slices.Delete(slices.Clone(best.steps), max(end-size, 1), end)) || progress
		}
		for i := 0; size == 1 && i < len(best.steps); i++ {
			for n := 0; i < len(best.steps) && n < len(simpler(best.steps[i])); n++ {
				steps := slices.Clone(best.steps)
				steps[i] = simpler(steps[i])[n]
				if try(steps) {
					progress = true
					n-- // the next way to simplify it has taken this one's place
				}
			}
		}
	}
	return best
}

// simpler lists the steps that differ from s by lacking one thing.
func simpler(s step) (list []step) {
	without := func(has bool, drop func(s *step)) {
		if has {
			list = append(list, s)
			drop(&list[len(list)-1])
		}
	}
	without(s.Race, func(s *step) { s.Race = false })
	without(s.Hurry, func(s *step) { s.Hurry = false })
	without(s.Latest, func(s *step) { s.Latest = false })
	without(s.Kill, func(s *step) { s.Kill = false })
	without(s.Across, func(s *step) { s.Across = false })
	without(s.Downstream, func(s *step) { s.Downstream = false })
	if s.Document != nil {
		for _, d := range simplerDocuments(*s.Document) {
			without(true, func(s *step) { s.Document = &d })
		}
	}
	return list
}

func simplerDocuments(d document) (list []document) {
	without := func(has bool, drop func(d *document)) {
		if has {
			changed := d
			changed.Tasks, changed.Needs = slices.Clone(d.Tasks), slices.Clone(d.Needs)
			drop(&changed)
			list = append(list, changed)
		}
	}
	without(len(d.Tasks) > 1, func(d *document) { d.Tasks = d.Tasks[:len(d.Tasks)-1] })
	without(d.Timezone != "", func(d *document) { d.Timezone = "" })
	without(d.Holidays != "", func(d *document) { d.Holidays = "" })
	without(d.SkipDates != nil, func(d *document) { d.SkipDates = nil })
	without(d.Catchup, func(d *document) { d.Catchup = false })
	without(!d.StartDate.IsZero() && !d.Catchup, func(d *document) { d.StartDate = time.Time{} })
	without(d.MaxActiveRuns != 0, func(d *document) { d.MaxActiveRuns = 0 })
	without(d.OnDatasets != nil, func(d *document) { d.OnDatasets, d.Match = nil, "" })
	for i := range d.Needs {
		without(true, func(d *document) { d.Needs = slices.Delete(d.Needs, i, i+1) })
	}
	for i, t := range d.Tasks {
		without(t.Needs != nil, func(d *document) { d.Tasks[i].Needs = nil })
		without(t.Outlets != nil, func(d *document) { d.Tasks[i].Outlets = nil })
		without(t.Checks != nil, func(d *document) { d.Tasks[i].Checks = nil })
		without(t.Expand != nil, func(d *document) { d.Tasks[i].Expand = nil })
		without(t.Retries != 0, func(d *document) { d.Tasks[i].Retries = 0 })
		without(t.TriggerRule != "", func(d *document) { d.Tasks[i].TriggerRule = "" })
		without(t.Bash == "", func(d *document) {
			d.Tasks[i].Bash, d.Tasks[i].WaitFor, d.Tasks[i].TriggerDag, d.Tasks[i].Approval = "work", nil, nil, nil
		})
	}
	return list
}
