package links_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// randomDag is a drawn DAG. It starts on any of its clauses, each of which wants all of its datasets, and writes the dataset of its own name.
type randomDag struct {
	name, match string
	clauses     [][]string
}

func (d randomDag) holds(has map[string]bool) bool {
	return slices.ContainsFunc(d.clauses, func(all []string) bool { return !slices.ContainsFunc(all, func(uri string) bool { return !has[uri] }) })
}

// source has the DAG's one task say which runs' updates its templates saw.
func (d randomDag) source() string {
	var clauses []string
	for _, all := range d.clauses {
		clauses = append(clauses, "{all: ["+strings.Join(all, ", ")+"]}")
	}
	return fmt.Sprintf(`{name: %[1]s, match: %[2]s, on_datasets: {any: [%[3]s]}, tasks: [{name: t, outlets: [%[1]s], bash:
		"echo saw{%% for list in triggering_dataset_events.values() %%}{%% for e in list if e.source_dag_id %%} {{ e.source_dag_id }}/{{ e.source_run_id }}{%% endfor %%}{%% endfor %%}"}]}`,
		d.name, d.match, strings.Join(clauses, ", "))
}

var outsideSources = []string{"x", "y", "z"}

func drawDags(chance *rand.Rand) (dags []randomDag) {
	uris := slices.Clone(outsideSources)
	for i := range 6 {
		d := randomDag{name: fmt.Sprint("d", i), match: []string{"update", "update", "interval", "batch"}[chance.IntN(4)]}
		picked := chance.Perm(len(uris))[:1+chance.IntN(3)]
		for at, index := range picked {
			if at == 0 || chance.IntN(3) == 0 {
				d.clauses = append(d.clauses, nil)
			}
			d.clauses[len(d.clauses)-1] = append(d.clauses[len(d.clauses)-1], uris[index])
		}
		dags, uris = append(dags, d), append(uris, d.name)
	}
	return dags
}

type seenUpdate struct {
	ID, URI           string
	DataIntervalStart time.Time
	DataIntervalEnd   time.Time
	WithdrawnAt       *time.Time
	Pending           servertest.Connection[struct{ Dag struct{ Name string } }]
	Inputs            servertest.Connection[struct {
		Run struct {
			ID  string
			Dag struct{ Name string }
		}
	}]
}

// seenUpdates lists every update, in the order of recording.
func seenUpdates(s *servertest.Server) (updates []seenUpdate) {
	var data struct {
		Datasets servertest.Connection[struct {
			URI     string
			Updates servertest.Connection[seenUpdate]
		}]
	}
	s.Do(`{ datasets(first: 10) { edges { node { uri updates(first: 300) { edges { node { id dataIntervalStart dataIntervalEnd withdrawnAt
		pending(first: 10) { edges { node { dag { name } } } } inputs(first: 10) { edges { node { run { id dag { name } } } } } } } } } } } }`, nil, &data)
	for _, dataset := range data.Datasets.Nodes() {
		for _, update := range dataset.Updates.Nodes() {
			update.URI = dataset.URI
			updates = append(updates, update)
		}
	}
	slices.SortFunc(updates, func(a, b seenUpdate) int { return cmp.Compare(a.ID, b.ID) })
	return updates
}

// audit checks that each update of the DAG's datasets is pending or was consumed by one run, and that the runs are those
// which the order of the updates calls for. How far a batch gathers depends on time, so only its condition is checked.
func (d randomDag) audit(t *testing.T, updates []seenUpdate) {
	type gathering struct {
		has map[string]bool
		run string // that consumed its updates; empty while they are pending
	}
	// A producer that reruns an interval withdraws its update, and the new one takes that place out of order.
	rerun := slices.ContainsFunc(updates, func(update seenUpdate) bool {
		return update.WithdrawnAt != nil && slices.Contains(slices.Concat(d.clauses...), update.URI)
	})
	open, closed := map[string]*gathering{}, map[string]bool{}
	for _, update := range updates {
		var fates []string
		for _, pending := range update.Pending.Nodes() {
			if pending.Dag.Name == d.name {
				fates = append(fates, "")
			}
		}
		for _, input := range update.Inputs.Nodes() {
			if input.Run.Dag.Name == d.name {
				fates = append(fates, input.Run.ID)
			}
		}
		if wanted := slices.Contains(slices.Concat(d.clauses...), update.URI); wanted && len(fates) != 1 && update.WithdrawnAt == nil ||
			!wanted && len(fates) > 0 || update.WithdrawnAt != nil && (len(fates) > 1 || slices.Contains(fates, "")) {
			t.Fatalf("for %+v, update %s of %s went to %q", d, update.ID, update.URI, fates)
		} else if !wanted || rerun {
			continue
		}
		key := map[string]string{"interval": fmt.Sprint(update.DataIntervalStart, update.DataIntervalEnd), "batch": fates[0]}[d.match]
		if open[key] == nil {
			open[key] = &gathering{map[string]bool{}, fates[0]}
		}
		g := open[key]
		g.has[update.URI] = true
		if g.run != fates[0] || closed[g.run] {
			t.Fatalf("for %+v, update %s went to run %q, and those that it belongs with to %q", d, update.ID, fates[0], g.run)
		}
		if d.match == "update" && g.run != "" && d.holds(g.has) {
			closed[g.run] = true
			delete(open, key)
		}
	}
	for _, g := range open {
		if d.holds(g.has) != (g.run != "") {
			t.Errorf("for %+v, updates of %v went to run %q", d, g.has, g.run)
		}
	}
}

func TestRandomDagsLoseNoUpdateAndKnowTheirProvenance(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			servertest.Each(t, func(t *testing.T, s *servertest.Server) {
				chance := rand.New(rand.NewPCG(seed, 4))
				dags := drawDags(chance)
				for _, d := range dags {
					s.Apply(d.source())
				}
				for step := range 16 {
					if chance.IntN(4) == 0 {
						s.SwitchDag([]string{"pauseDag", "unpauseDag"}[chance.IntN(2)], dags[chance.IntN(len(dags))].name)
					}
					updateDays(s, outsideSources[chance.IntN(len(outsideSources))], 1+chance.IntN(3))
					if step == 8 {
						s.Restart()
					}
				}
				for _, d := range dags {
					s.SwitchDag("unpauseDag", d.name)
				}
				awaitStillness(s)
				updates := seenUpdates(s)
				for _, d := range dags {
					d.audit(t, updates)
				}
				auditProvenance(s, dags)
			}, func(c *server.Config) { c.Drain = servertest.Patience })
		})
	}
}

// awaitStillness returns once no run is under way, and the scheduler has looked again without making one.
func awaitStillness(s *servertest.Server) {
	look := func() (state string, still bool) {
		var data struct{ All, Busy struct{ TotalCount int } }
		s.Do(`{ all: runs(where: {kind: DATASET}) { totalCount } busy: runs(where: {kind: DATASET, stateNotIn: [SUCCESS, FAILED]}) { totalCount } }`, nil, &data)
		return fmt.Sprint(data.All, len(seenUpdates(s))), data.Busy.TotalCount == 0
	}
	s.Until("the DAGs to be still", func() bool {
		before, still := look()
		if !still {
			return false
		}
		s.LetSchedulerCatchUp()
		after, still := look()
		return still && before == after
	})
}

// auditProvenance compares each run's provenance with the closure of what the tasks themselves said that they saw.
func auditProvenance(s *servertest.Server, dags []randomDag) {
	closure := map[string]map[string]bool{} // by dag/run, the IDs of the runs behind it
	ids := map[string]string{}
	for _, d := range dags { // producers come first
		for _, run := range s.Runs(d.name) {
			behind := map[string]bool{}
			for _, source := range strings.Fields(s.ResultOf(run, "t"))[1:] {
				behind[ids[source]] = true
				maps.Copy(behind, closure[source])
			}
			closure[d.name+"/"+run.Name], ids[d.name+"/"+run.Name] = behind, run.ID
			var got []string
			for _, source := range s.ProvenanceOf(run).Runs {
				got = append(got, source.ID)
			}
			slices.Sort(got)
			servertest.ExpectText(s.T, "the provenance of "+d.name+"/"+run.Name, got, fmt.Sprint(slices.Sorted(maps.Keys(behind))))
		}
	}
	if len(ids) < len(dags) {
		s.T.Errorf("only %d runs were made: the seed tests too little", len(ids))
	}
}
