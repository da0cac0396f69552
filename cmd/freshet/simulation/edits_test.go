package simulation

import (
	"encoding/json"
	"slices"
)

// apply sends a document, and reports whether it was accepted. The caller records the change, and then calls observe.
func (w *world) apply(d *document) bool {
	source, err := json.Marshal(w.withPresentNames(d))
	must(err)
	return w.send(`mutation($source: String!) { applyDags(source: $source) { __typename } }`, vars{"source": string(source)}, nil)
}

// register adds a DAG, unless shrinking has left out something that it is linked to.
func (w *world) register(s step) {
	if w.dag(s.Document.Name) != nil || !w.knowsLinksOf(s.Document) || !w.apply(s.Document) {
		return
	}
	d := &dag{document: s.Document, original: s.Document}
	if d.Schedule != "" {
		d.timeline = newTimeline(d.document, w.now())
	}
	w.dags = append(w.dags, d)
	w.observe()
}

func (w *world) knowsLinksOf(d *document) bool {
	known := func(name string, tasks ...string) bool {
		up := w.dag(name)
		return up != nil && every(tasks, func(task string) bool {
			return task == "" || slices.ContainsFunc(up.Tasks, func(t taskSpec) bool { return t.Name == task })
		})
	}
	knownNeed := func(n need) bool { return n.Dag == "" || known(n.Dag, n.Task) }
	return every(d.Needs, knownNeed) && every(d.Tasks, func(t taskSpec) bool {
		return every(t.Needs, knownNeed) && (t.WaitFor == nil || known(t.WaitFor.Dag, t.WaitFor.Tasks...)) && (t.TriggerDag == nil || known(t.TriggerDag.Dag))
	})
}

func (w *world) reschedule(s step) {
	d := w.dag(s.Dag)
	if d == nil || d.timeline == nil || d.Schedule == s.Schedule && d.Timezone == s.Timezone && slices.Equal(d.SkipDates, s.SkipDates) {
		return
	}
	w.takeInReruns(d)
	edited := *d.document
	edited.Schedule, edited.Timezone, edited.SkipDates = s.Schedule, s.Timezone, s.SkipDates
	if w.apply(&edited) {
		c := newCalendar(&edited, w.now())
		if edited.Schedule == d.Schedule { // a duration goes on counting from where it did
			c.anchor = d.timeline.calendar.anchor
		}
		d.document, d.timeline.calendar, d.timeline.edited = &edited, c, w.now()
	}
	w.observe()
}

// listen drops a DAG's on_datasets, or puts them back.
func (w *world) listen(s step) {
	d := w.dag(s.Dag)
	if d == nil {
		return
	}
	edited := *d.document
	edited.OnDatasets, edited.Match = d.original.OnDatasets, d.original.Match
	if s.Verb == "unlisten" {
		edited.OnDatasets, edited.Match = nil, ""
	}
	if w.apply(&edited) {
		d.document, d.updatesChanged = &edited, true
	}
	w.observe()
}

// pause pauses a DAG, or unpauses it.
func (w *world) pause(s step) {
	d, paused := w.dag(s.Dag), s.Verb == "pause"
	if d == nil || d.paused == paused {
		return
	}
	d.paused, d.updatesChanged = paused, true
	if t := d.timeline; t != nil && paused {
		t.absences = append(t.absences, absence{interval: interval{w.now(), endOfTime}, doubtFrom: w.now(), pause: true, skew: w.clock.skew})
	} else if t != nil {
		t.absences[slices.IndexFunc(t.absences, func(a absence) bool { return a.end.Equal(endOfTime) })].end = w.now()
	}
	w.query(`mutation($dag: String!) { `+s.Verb+`Dag(dag: $dag) { id } }`, vars{"dag": d.Name}, nil)
	w.observe()
}
