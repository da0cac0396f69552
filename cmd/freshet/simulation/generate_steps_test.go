package simulation

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

const stepsPerScenario = 70

// stepKinds says how often each verb is chosen, and how its arguments are. A step that it declines is chosen again.
var stepKinds = []struct {
	verb      string
	weight    int
	always    bool // no scenario leaves it out
	arguments func(g *generator, w *world, s *step) bool
}{
	{"wait", 12, true, (*generator).someTime},
	{"start", 14, true, func(_ *generator, w *world, _ *step) bool { return w.anyInstance(api.Scheduled) }},
	{"finish", 22, true, (*generator).runningTry},
	{"work", 5, true, func(_ *generator, w *world, _ *step) bool {
		return w.anyInstance(api.Scheduled) || w.anyInstance(api.Running)
	}},
	{"pass", 3, false, func(_ *generator, w *world, s *step) bool { s.Hurry = true; return !w.idle }},
	{"stall", 3, false, (*generator).someTime},
	{"restart", 2, false, func(g *generator, w *world, s *step) bool {
		s.Kill = g.chance(40)
		return g.chance(40) || g.someTime(w, s)
	}},
	{"jump", 1, false, (*generator).jump},
	{"correct", 6, true, func(_ *generator, w *world, _ *step) bool { return w.clock.skew != 0 }},
	{"reschedule", 4, false, (*generator).newSchedule},
	{"unlisten", 2, false, func(g *generator, w *world, s *step) bool { return g.someDag(w, s).OnDatasets != nil }},
	{"listen", 8, true, func(g *generator, w *world, s *step) bool {
		d := g.someDag(w, s)
		return d.OnDatasets != d.original.OnDatasets
	}},
	{"pause", 3, false, func(g *generator, w *world, s *step) bool { return !g.someDag(w, s).paused }},
	{"unpause", 12, true, func(g *generator, w *world, s *step) bool { return g.someDag(w, s).paused }},
	{"clear", 9, false, (*generator).clear},
	{"cancel", 4, false, func(g *generator, w *world, s *step) bool { r := g.someRun(w, s); return r != nil && !r.state.Ended() }},
	{"mark", 4, false, (*generator).mark},
	{"backfill", 3, false, (*generator).backfill},
	{"trigger", 2, false, func(g *generator, w *world, s *step) bool { g.someDag(w, s); return true }},
	{"update", 4, false, (*generator).outsideUpdate},
	{"job", 5, false, (*generator).outsideJob},
	{"refresh", 2, false, (*generator).refresh},
	{"remake", 3, false, (*generator).refresh},
	{"alias", 5, true, (*generator).aliasStep},
	{"unalias", 2, true, (*generator).aliasStep},
	{"heal", 1, false, func(*generator, *world, *step) bool { return true }},
}

// racing lists the verbs that may come in the middle of a pass.
var racing = []string{"finish", "start", "reschedule", "unlisten", "listen", "pause", "unpause", "clear", "cancel", "mark", "backfill", "update", "refresh",
	"alias", "unalias", "rename", "answer"}

func newGenerator(seed uint64) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), left: stepsPerScenario}
	g.begin = pick(g, beginnings...).Add(time.Duration(g.IntN(24*60))*time.Minute + 17*time.Second)
	if g.chance(25) {
		g.spares = []string{}
	}
	for range 2 + g.IntN(3) {
		g.addDag()
	}
	g.addKeys(seed)
	g.planned = []step{{Verb: "begin", At: g.begin, Stepwise: g.begin.Day()%3 == 0}, {Verb: "register", Document: &childDag}}
	for _, d := range g.dags {
		g.planned = append(g.planned, step{Verb: "register", Document: d})
	}
	// Each scenario leaves out some kinds of step, so that the others meet one another more often.
	for i, kind := range stepKinds {
		if kind.always || g.chance(60) {
			g.kinds = append(g.kinds, slices.Repeat([]int{i}, kind.weight)...)
		}
	}
	return g
}

// next chooses a step that suits the world as it is. The last step of a scenario is a repair.
func (g *generator) next(w *world) (step, bool) {
	if len(g.planned) > 0 {
		s := g.planned[0]
		g.planned = g.planned[1:]
		return s, true
	}
	g.left--
	if g.left <= 0 {
		s := step{Verb: "repair", Dag: pick(g, g.dags[:len(g.dags)-1]...).Name, Run: g.IntN(4)}
		return s, g.left == 0
	}
	for {
		kind := stepKinds[pick(g, g.kinds...)]
		s := step{Verb: kind.verb, Hurry: g.chance(25)}
		if g.keyStep(w, &s) || kind.arguments(g, w, &s) {
			s.Latest = s.Verb == "clear" && g.keys != nil && g.keys.chance(50)
			s.Race = !w.idle && slices.Contains(racing, s.Verb) && g.chance(60)
			return s, true
		}
	}
}

func (g *generator) someTime(_ *world, s *step) bool {
	s.For = duration(pick(g, 6*time.Minute, 2*time.Hour, 5*time.Hour, 11*time.Hour, 17*time.Hour, 26*time.Hour))
	return true
}

func (g *generator) jump(w *world, s *step) bool {
	s.For = duration(pick(g, 2*time.Minute, 9*time.Hour, 30*time.Hour, 50*time.Hour, -2*time.Minute, -9*time.Hour))
	return w.clock.skew == 0
}

func (g *generator) someDag(w *world, s *step) *dag {
	d := pick(g, w.dags...)
	s.Dag = d.Name
	return d
}

// someRun prefers the newest runs, around which most is going on.
func (g *generator) someRun(w *world, s *step) *run {
	d := g.someDag(w, s)
	if len(d.runs) == 0 {
		return nil
	}
	s.Run = max(g.IntN(len(d.runs)), g.IntN(len(d.runs)))
	return d.runs[s.Run]
}

func (g *generator) someTask(r *run, s *step) {
	t := pick(g, r.tasks...)
	s.Task = t.Name
	if t.Expand != nil && g.chance(60) {
		s.Item = new(g.IntN(len(t.instances)))
	}
}

func (s *step) aimAt(in *instance) {
	r := in.task.run
	s.Dag, s.Run, s.Task = r.dag.Name, slices.Index(r.dag.runs, r), in.task.Name
	if in.task.Expand != nil {
		s.Item = new(slices.Index(in.task.instances, in))
	}
}

func (g *generator) runningTry(w *world, s *step) bool {
	if len(w.tries) == 0 {
		return false
	}
	s.aimAt(pick(g, w.tries...).instance)
	if g.chance(30) {
		s.As = pick(g, "failed", "failed", "skipped")
	}
	return true
}

func (g *generator) newSchedule(w *world, s *step) bool {
	d := g.someDag(w, s)
	s.Schedule, s.Timezone, s.SkipDates = pick(g, schedules...), d.Timezone, d.SkipDates
	if g.chance(20) {
		s.Schedule, s.Timezone = d.Schedule, pick(g, zones...)
	}
	return d.Schedule != ""
}

func (g *generator) clear(w *world, s *step) bool {
	r := g.someRun(w, s)
	if r == nil {
		return false
	}
	if g.chance(65) {
		g.someTask(r, s)
		s.Downstream = g.chance(50)
	}
	s.Across, s.FailedOnly = g.chance(40), s.Task == "" && g.chance(25)
	return true
}

func (g *generator) mark(w *world, s *step) bool {
	r := g.someRun(w, s)
	if r == nil {
		return false
	}
	s.As = pick(g, "success", "failed")
	if g.chance(85) {
		g.someTask(r, s)
		s.As = pick(g, "success", "success", "failed", "skipped")
	}
	return true
}

func (g *generator) backfill(w *world, s *step) bool {
	s.At, s.For = w.now().Add(-time.Duration(1+g.IntN(3))*day).Truncate(day), duration(pick(g, day, 2*day))
	s.As, s.Conf = pick(g, "none", "failed", "all"), g.IntN(100)
	return g.someDag(w, s).Schedule != ""
}

func (g *generator) outsideUpdate(w *world, s *step) bool {
	s.Dataset = g.dataset()
	if g.chance(80) {
		s.At, s.For = w.now().Add(-time.Duration(1+g.IntN(2))*day).Truncate(day), duration(day)
	}
	return true
}

// outsideJob mostly reports under a running try, and sometimes under one that has ended.
func (g *generator) outsideJob(w *world, s *step) bool {
	if len(w.tries) > 0 && g.chance(75) {
		s.aimAt(pick(g, w.tries...).instance)
		return s.Item == nil
	}
	r := g.someRun(w, s)
	if r == nil {
		return false
	}
	t := pick(g, r.tasks...)
	s.Task = t.Name
	return t.Expand == nil && t.instances[0].try != nil
}
