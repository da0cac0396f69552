package simulation

import (
	"math/rand/v2"
	"slices"
	"time"
)

var cronLists = []string{"0 7 * * 1-5; 30 18 * * 6", "0 0 * * *; 0 0,12 * * 5", "0 7 * * 1; 0 0 * * 4", "0 0 1 * *; 30 18 10 * *", "0 7 * * 5"}

// addKeys gives some scenarios days off, lists of crons and approvals, and lets them have renames.
func (g *generator) addKeys(seed uint64) {
	keys := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	if keys.chance(55) {
		return
	}
	g.keys = keys
	shared := keys.someDays(g.begin)
	for _, d := range g.dags {
		if d.Schedule != "" && keys.chance(60) {
			d.SkipDates, d.Holidays = pick(keys, shared, keys.someDays(g.begin)), pick(keys, "", "PL")
		}
		if d.Schedule != "" && keys.chance(20) {
			d.Schedule = pick(keys, cronLists...)
		}
		for i := range d.Tasks {
			if t := &d.Tasks[i]; t.Bash != "" && t.Expand == nil && t.Needs == nil && keys.chance(30) {
				t.Bash, t.Approval = "", &approval{Timeout: duration(pick(keys, 0, 0, time.Hour, day))}
			}
		}
	}
}

func (g *generator) someDays(around time.Time) (dates []string) {
	for days := -2; days < 6; days++ {
		if g.chance(25) {
			dates = append(dates, around.AddDate(0, 0, days).Format(time.DateOnly))
		}
	}
	return dates
}

// keyStep sometimes turns a step into a rename, an answer or an edit of the days off, and reports whether it has.
func (g *generator) keyStep(w *world, s *step) bool {
	keys := g.keys
	if keys == nil {
		return false
	}
	switch kind, asking := keys.IntN(100), w.asking(); {
	case kind < 2:
		s.Verb = "rename"
		if d := keys.someDag(w, s); keys.chance(50) {
			s.Task = pick(keys, d.Tasks...).Name
		}
	case kind < 3 && slices.ContainsFunc(w.dags, func(d *dag) bool { return d.Schedule != "" }):
		d := pick(keys, filter(w.dags, func(d *dag) bool { return d.Schedule != "" })...)
		s.Verb, s.Dag, s.Schedule, s.Timezone, s.SkipDates = "reschedule", d.Name, d.Schedule, d.Timezone, keys.someDays(w.now())
	case kind < 10 && len(asking) > 0:
		s.Verb, s.As = "answer", pick(keys, "", "", "failed")
		s.aimAt(pick(keys, asking...))
	default:
		return false
	}
	return true
}
