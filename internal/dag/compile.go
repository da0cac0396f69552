package dag

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/dag/dates"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/timetable"
)

const defaultMaxActiveRuns = 16

// compiler turns one decoded document into a Graph. It goes on past problems, so that all of them are found.
type compiler struct {
	*decoder
	doc   *document
	graph *Graph

	byName map[string]*member
	tasks  []*member // in written order, which is what Task.Index means until the tasks are sorted
	groups []*member // each before the groups inside it
	links  []link

	callbacks map[Action]Action // from one as it was written to its copy with full names
}

func compile(d *decoder, doc *document) *Graph {
	g := &Graph{
		Name: string(doc.Name), Description: doc.Description, DocMD: doc.DocMD, Owner: doc.Owner, Tags: distinct(doc.Tags),
		Paused: doc.Paused, TrackOnly: doc.TrackOnly, PythonSource: doc.PythonSource, RenamedFrom: string(doc.RenamedFrom),
		OnDatasets: doc.OnDatasets, Match: cmp.Or(doc.Match, MatchUpdate), DatedByUpdate: doc.DatedByUpdate, Needs: compileNeeds(doc.Needs),
		MaxActiveRuns: cmp.Or(doc.MaxActiveRuns, defaultMaxActiveRuns), MaxActiveTasks: doc.MaxActiveTasks,
		RunTimeout: time.Duration(doc.RunTimeout), SLA: time.Duration(doc.SLA), Params: doc.Params.byName(), writtenParams: doc.Params,
		Callbacks: Callbacks{
			OnSuccess: compileCallbacks(doc.OnSuccess), OnFailure: compileCallbacks(doc.OnFailure), OnSLAMiss: compileCallbacks(doc.OnSLAMiss),
			OnApproval: compileCallbacks(doc.OnApproval),
		},
	}
	if g.Owner == "" && doc.DefaultArgs != nil {
		g.Owner = valueOr(doc.DefaultArgs.Owner, "")
	}
	c := compiler{decoder: d, doc: doc, graph: g, byName: make(map[string]*member, len(doc.Tasks)), callbacks: map[Action]Action{}}
	c.schedule()
	c.freshness()
	c.checkStart()
	if len(doc.Tasks) == 0 && len(doc.Freshness) == 0 && !doc.TrackOnly && doc.PythonSource == "" && d.findings == nil {
		c.report(doc.src, "tasks is required")
	}

	root := &member{item: &item{origin: doc.origin, groupDoc: groupDoc{
		DefaultArgs: doc.DefaultArgs, Tasks: doc.Tasks, Dependencies: doc.Dependencies, Chain: doc.Chain,
	}}}
	c.flatten(root, inheritance{})
	c.checkRenames(root)
	c.gatherLinks(root)
	c.callbackXcoms(g.Callbacks, root, doc.src)
	c.joinLinks()
	c.sortTasks()
	if d.findings == nil {
		c.finishGroups()
		c.prioritize()
		c.scopeSetups()
	}
	return g
}

func (c *compiler) schedule() {
	doc, src := c.doc, c.doc.src
	loc, err := dates.LoadLocation(strings.TrimSpace(doc.Timezone))
	if err != nil {
		c.report(src.At("timezone"), "%v", err)
		loc = time.UTC
	}
	date := func(text, key string) (t time.Time) {
		if text != "" {
			if t, err = dates.Parse(text, loc); err != nil {
				c.report(src.At(key), "%v", err)
			}
		}
		return t
	}
	base := timetable.Timetable{
		Location: loc, Start: date(doc.StartDate, "start_date"), End: date(doc.EndDate, "end_date"),
		Catchup: doc.Catchup, Trigger: doc.ScheduleMode == modeTrigger, Calendar: c.calendar(doc.calendarDoc, src),
	}
	if !base.End.IsZero() && base.End.Before(base.Start) {
		c.report(src.At("end_date"), "end_date %s is before start_date %s", doc.EndDate, doc.StartDate)
	}
	if text := strings.TrimSpace(string(doc.Schedule)); !strings.EqualFold(text, "none") {
		c.graph.Schedule = text
	}
	if c.graph.Timetable, err = timetable.Parse(c.graph.Schedule, base); err != nil {
		c.report(src.At("schedule"), "%v", err)
		c.graph.Timetable = base
	}
	if len(doc.Intervals) > 0 {
		c.listIntervals()
	}
}

func (c *compiler) listIntervals() {
	g, src := c.graph, c.doc.src.At("intervals")
	if g.Schedule != "" || c.doc.ScheduleMode != "" {
		c.report(src, "intervals takes the place of schedule and schedule_mode: keep one or the other")
	}
	if len(c.doc.Intervals) > maxIntervals {
		c.report(src, "intervals lists %d, and the limit is %d", len(c.doc.Intervals), maxIntervals)
		return
	}
	g.Schedule = "listed intervals"
	for i, text := range c.doc.Intervals {
		var moments []time.Time
		for part := range strings.SplitSeq(text, "/") {
			moment, err := dates.Parse(part, g.Timetable.Location)
			if err != nil {
				c.report(src.Item(i), "%v", err)
				return
			}
			moments = append(moments, moment.UTC().Truncate(time.Microsecond))
		}
		if err := g.Timetable.List(moments...); err != nil {
			c.report(src.Item(i), "%v", err)
			return
		}
	}
}

func (c *compiler) freshness() {
	for _, f := range c.doc.Freshness {
		c.graph.Freshness = append(c.graph.Freshness, c.promises(f, c.graph.Timetable)...)
	}
}

// promises makes two of an entry that has both by and max_age. They have the zone and the days off of a timetable.
func (d *decoder) promises(f freshnessDoc, of timetable.Timetable) (made []Freshness) {
	if by := strings.TrimSpace(f.By); by != "" {
		cron := by
		if clock, ok := dates.ParseAny(strings.ToUpper(by), "15:04", "15:04:00", "3:04PM", "3:04 PM", "3PM"); ok {
			by, cron = clock.Format("15:04"), clock.Format("4 15 * * *")
		}
		due, err := timetable.Parse(cron, timetable.Timetable{Location: of.Location, Calendar: of.Calendar})
		_, notDuration := timetable.ParseDuration(by)
		switch {
		case err != nil && strings.Count(by, " ") > 1:
			d.report(f.src.At("by"), "%v", err)
		case err != nil || notDuration == nil || !due.Repeats():
			d.report(f.src.At("by"), `expected a time of day such as "10:00" or a cron, but found %s`, syntax.Quote(by))
		}
		made = append(made, Freshness{Dataset: string(f.Dataset), By: &due, Text: "updated by " + by})
	}
	if age := time.Duration(f.MaxAge); age > 0 {
		promise := Freshness{Dataset: string(f.Dataset), MaxAge: age, Text: "never older than " + timetable.FormatDuration(age)}
		if of.Calendar != (timetable.Calendar{}) {
			promise.DaysOff = &of
		}
		made = append(made, promise)
	}
	return made
}

// checkStart checks what only matters for runs that nobody triggers by hand.
func (c *compiler) checkStart() {
	g, src := c.graph, c.doc.src
	if g.OnDatasets == nil && g.Match != MatchUpdate {
		c.report(src.At("match"), "match says how updates of on_datasets become runs, but there is no on_datasets")
	}
	if g.DatedByUpdate && (g.OnDatasets == nil || g.Match == MatchInterval) {
		c.report(src.At("dated_by_update"), "dated_by_update needs on_datasets, with match: update or batch")
	}
	if used := c.templates.dateName; used != "" && c.lacksMatch() {
		c.report(src.At("on_datasets"), "%v", matchRequired(used))
	}
	if g.TrackOnly || g.Schedule == "" && g.OnDatasets == nil {
		return
	}
	for key := range src.At("params").Pairs {
		i, found := slices.BinarySearchFunc(g.Params, key.Text, func(p Param, name string) int { return strings.Compare(p.Name, name) })
		if found && g.Params[i].Default == nil {
			c.report(key, "the param %s needs a default, since this DAG's runs start with no conf", syntax.Quote(key.Text))
		}
	}
}

func compileNeeds(docs []needDoc) []Need {
	var needs []Need
	for _, n := range docs {
		needs = append(needs, Need{
			Dag: string(n.Dag), Task: n.Task, Dataset: string(n.Dataset), OnlyEnded: n.OnlyEnded,
			AllowedStates: stateNames(n.AllowedStates, []state{"success"}),
			Offset:        time.Duration(n.Offset), Lookback: time.Duration(n.Lookback), Timeout: time.Duration(n.Timeout),
		})
	}
	return needs
}

// stateNames returns the states that are not excepted, sorted and in upper case.
func stateNames(states, except []state) []string {
	var names []string
	for _, s := range distinct(states) {
		if !slices.Contains(except, state(s)) {
			names = append(names, strings.ToUpper(s))
		}
	}
	slices.Sort(names)
	return names
}

// distinct returns the texts in order, each once.
func distinct[T ~string](texts []T) []string {
	var once []string
	seen := map[T]bool{}
	for _, text := range texts {
		if !seen[text] {
			seen[text] = true
			once = append(once, string(text))
		}
	}
	return once
}

func valueOr[T any](written *T, otherwise T) T {
	if written == nil {
		return otherwise
	}
	return *written
}
