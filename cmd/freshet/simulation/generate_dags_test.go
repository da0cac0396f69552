package simulation

import (
	"fmt"
	"math/rand/v2"
	"time"
)

const day = 24 * time.Hour

var (
	// Scenarios begin shortly before a weekend that holds the end of a month, a change of the clocks, or both.
	beginnings = []time.Time{
		time.Date(2025, 1, 30, 0, 0, 0, 0, time.UTC),
		time.Date(2025, 3, 7, 0, 0, 0, 0, time.UTC),
		time.Date(2025, 3, 28, 0, 0, 0, 0, time.UTC),
		time.Date(2025, 10, 30, 0, 0, 0, 0, time.UTC),
	}
	// No schedule fires in an hour that a change of the clocks skips or repeats.
	schedules = []string{"0 0 * * *", "0 0 * * *", "0 7 * * *", "0 3 * * *", "30 18 * * *", "0 0,12 * * *", "0 6,14,22 * * *",
		"0 0 * * 1-5", "0 7 * * 1-5", "0 0 * * 0", "0 0 1 * *", "12h", "24h", "36h"}
	zones        = []string{"", "", "", "Europe/Warsaw", "America/New_York", "Asia/Kolkata"}
	triggerRules = []string{"all_done", "none_failed", "one_success", "one_failed", "none_failed_min_one_success"}
)

// generator makes one scenario from a seed.
type generator struct {
	*rand.Rand
	begin    time.Time
	dags     []*document
	datasets []string // that the DAGs so far write
	spares   []string // that have been named; nil in a scenario without aliases
	planned  []step   // come before any other
	kinds    []int    // indexes of stepKinds, each as often as its weight
	left     int
	keys     *generator // chooses calendars, approvals and renames; nil in a scenario that has none
}

func pick[T any](g *generator, list ...T) T { return list[g.IntN(len(list))] }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

// addDag adds a DAG that is linked only to earlier ones, so that no links form a loop.
func (g *generator) addDag() {
	d := &document{Name: string(rune('a' + len(g.dags)))}
	first := len(g.dags) == 0
	if !first && g.chance(40) {
		uris := []string{g.dataset()}
		if other := g.dataset(); ownerOf(other) != ownerOf(uris[0]) && g.chance(60) {
			uris = append(uris, other)
		}
		d.OnDatasets, d.Match = pick(g, &condition{All: uris}, &condition{All: uris}, &condition{Any: uris}), pick(g, "update", "interval", "batch")
	}
	if d.OnDatasets == nil && g.chance(92) || g.chance(10) {
		d.Schedule, d.Timezone = pick(g, schedules...), pick(g, zones...)
		if !first && g.chance(40) { // so that wait_for finds the same logical dates
			other := pick(g, g.dags...)
			if other.Schedule != "" {
				d.Schedule, d.Timezone = other.Schedule, other.Timezone
			}
		}
		if g.chance(55) {
			d.StartDate, d.Catchup = g.begin.Add(-time.Duration(g.IntN(60))*time.Hour).Truncate(pick(g, day, day, time.Hour)), g.chance(45)
			if d.Schedule == "0 0 1 * *" || d.Schedule == "0 0 * * 0" {
				d.StartDate = d.StartDate.AddDate(0, 0, -pick(g, 6, 31))
			}
		}
	}
	if g.chance(20) {
		d.MaxActiveRuns = 1 + g.IntN(2)
	}
	for !first && len(d.Needs) < 2 && g.chance(pick(g, 25, 65)) {
		d.Needs = append(d.Needs, g.need())
	}
	for i := range 1 + g.IntN(3) {
		d.Tasks = append(d.Tasks, g.task(d, i))
	}
	for _, t := range d.Tasks {
		g.datasets = append(g.datasets, t.Outlets...)
	}
	g.dags = append(g.dags, d)
}

func (g *generator) dataset() string {
	uri := pick(g, outsideDataset, jobDataset(pick(g, g.dags...).Name))
	if len(g.datasets) > 0 && g.chance(75) {
		uri = pick(g, g.datasets...)
	}
	if g.spares != nil && g.chance(50) {
		uri = spareOf(uri)
		g.spares = append(g.spares, uri)
	}
	return uri
}

func (g *generator) need() (n need) {
	up := pick(g, g.dags...)
	switch g.IntN(4) {
	case 0:
		n.Dataset = g.dataset()
	case 1:
		n.Dag, n.Task = up.Name, pick(g, up.Tasks...).Name
		if g.chance(25) {
			n.AllowedStates = []string{"skipped"}
		}
	default:
		n.Dag = up.Name
	}
	if g.chance(15) {
		n.Offset = duration(-pick(g, day, 6*time.Hour))
	}
	if g.chance(15) {
		n.Lookback = duration(pick(g, day, 12*time.Hour))
	}
	if g.chance(20) {
		n.Timeout = duration(pick(g, time.Hour, 12*time.Hour))
	}
	n.OnlyEnded = n.Dag != "" && up.Schedule != "" && g.chance(20)
	return n
}

// childDag is what trigger_dag tasks start. It has no links of its own.
var childDag = document{Name: "child", Tasks: []taskSpec{{Name: "t0", Bash: "work"}}}

func (g *generator) task(d *document, index int) taskSpec {
	t := taskSpec{Name: fmt.Sprint("t", index)}
	for _, up := range d.Tasks {
		if g.chance(65) {
			t.Upstream = append(t.Upstream, up.Name)
		}
	}
	if t.Upstream != nil && g.chance(25) {
		t.TriggerRule = pick(g, triggerRules...)
	}
	if g.chance(50) {
		t.Outlets = []string{"s3://lake/" + d.Name + "_" + t.Name}
	}
	switch kind := g.IntN(100); {
	case kind < 10:
		t.TriggerDag = &triggerDag{Dag: childDag.Name, Wait: g.chance(60)}
		return t
	case kind < 25:
		alike := filter(g.dags, func(up *document) bool { return up.Schedule == d.Schedule && up.Timezone == d.Timezone })
		if d.Schedule != "" && len(alike) > 0 {
			up := pick(g, alike...)
			t.WaitFor = &waitFor{Dag: up.Name, Tasks: pick(g, nil, []string{pick(g, up.Tasks...).Name}), Delta: duration(pick(g, 0, 0, day))}
			return t
		}
	case kind < 45:
		t.Expand = map[string][]int{"item": {0, 1}}
	case kind < 65 && len(g.dags) > 0:
		t.Needs = []need{g.need()}
	}
	t.Bash, t.Retries = "work", pick(g, 0, 0, 0, 1)
	if index != 1 {
		t.Checks = []checkSpec{{Name: "rows_" + d.Name + "_" + t.Name, Bash: "look"}}
	}
	return t
}
