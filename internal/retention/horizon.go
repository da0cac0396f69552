package retention

import (
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
)

// Work is a version of a DAG, and the earliest date for which it has, or may yet get, a run.
type Work struct {
	Graph  *dag.Graph
	From   time.Time
	Models []string // the URIs of those of its dbt tasks
}

// subject is a DAG or a dataset.
type subject struct{ dag, dataset string }

// Horizons says how far back each DAG's runs and each dataset's updates may still be asked about.
type Horizons struct {
	cutoff   time.Time
	earliest map[subject]time.Time // the zero time for all history
	promised map[string]time.Time  // by dataset: when the earliest update that a promise of freshness reads was recorded
}

// NewHorizons works out the horizons of some work. None is later than the cutoff.
func NewHorizons(cutoff time.Time, work []Work) *Horizons {
	h := &Horizons{cutoff: cutoff, earliest: map[subject]time.Time{}, promised: map[string]time.Time{}}
	for _, w := range spread(work) {
		h.reach(w)
	}
	return h
}

// Dag returns the horizon of a DAG's runs.
func (h *Horizons) Dag(name string) time.Time { return h.of(subject{dag: name}) }

// Dataset returns the horizon of a dataset's updates, by their intervals, and the moment from which all recorded ones stay.
func (h *Horizons) Dataset(uri string) (horizon, recorded time.Time) {
	return h.of(subject{dataset: uri}), orLater(h.promised, uri, h.cutoff)
}

func (h *Horizons) of(s subject) time.Time { return orLater(h.earliest, s, h.cutoff) }

func orLater[K comparable](times map[K]time.Time, key K, latest time.Time) time.Time {
	if t, ok := times[key]; ok && t.Before(latest) {
		return t
	}
	return latest
}

func lower[K comparable](times map[K]time.Time, key K, to time.Time) {
	times[key] = orLater(times, key, to)
}

// reach lowers the horizons of everything that a run of the earliest date would read.
func (h *Horizons) reach(w Work) {
	timetable := w.Graph.Timetable
	lower(h.earliest, subject{dag: w.Graph.Name}, w.From)
	mine := timetable.Span(plan.Interval{Start: w.From, End: w.From})
	needs := func(needs []dag.Need) {
		for _, need := range needs {
			lower(h.earliest, subject{need.Dag, need.Dataset}, plan.Window(need, mine, timetable.Location).Start)
		}
	}
	needs(w.Graph.Needs)
	for _, task := range w.Graph.Tasks {
		needs(task.Needs)
		if sensor := task.WaitFor; sensor != nil && len(sensor.LogicalDates) > 0 {
			lower(h.earliest, subject{dag: sensor.Dag}, time.Time{}) // a template may give any date
		} else if sensor != nil {
			lower(h.earliest, subject{dag: sensor.Dag}, w.From.Add(-sensor.ExecutionDelta))
		}
	}
	for _, uri := range w.Graph.OnDatasets.Datasets() { // what a run claims depends on the updates over its interval
		lower(h.earliest, subject{dataset: uri}, w.From)
	}
	for _, promise := range w.Graph.Freshness {
		if promise.By == nil {
			continue
		}
		if window, ok := promise.By.LatestEndedBy(h.cutoff); ok {
			lower(h.promised, promise.Dataset, window.Start)
		}
	}
}

// spread passes each date on to the DAGs that a run hands its interval to, through trigger_dag or a dataset.
func spread(work []Work) []Work {
	takers := map[subject][]int{}
	queue := make([]int, len(work))
	for i, w := range work {
		queue[i] = i
		takers[subject{dag: w.Graph.Name}] = append(takers[subject{dag: w.Graph.Name}], i)
		for _, uri := range w.Graph.OnDatasets.Datasets() {
			takers[subject{dataset: uri}] = append(takers[subject{dataset: uri}], i)
		}
	}
	work = slices.Clone(work)
	// Taken earliest first, each piece of work is lowered once at most.
	slices.SortFunc(queue, func(a, b int) int { return work[a].From.Compare(work[b].From) })
	for _, first := range queue {
		for reached := []int{first}; len(reached) > 0; {
			giver := work[reached[0]]
			reached = reached[1:]
			give := func(to subject) {
				for _, i := range takers[to] {
					if giver.From.Before(work[i].From) {
						work[i].From, reached = giver.From, append(reached, i)
					}
				}
				delete(takers, to)
			}
			for _, uri := range giver.Models {
				give(subject{dataset: uri})
			}
			for _, task := range giver.Graph.Tasks {
				for _, uri := range task.Outlets {
					give(subject{dataset: uri})
				}
				if task.TriggerDag != nil {
					give(subject{dag: task.TriggerDag.Dag})
				}
			}
		}
	}
	return work
}
