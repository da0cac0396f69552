package links_test

import (
	"regexp"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// The same things happen to two pairs of datasets, of which only one is joined meanwhile.
func TestASplitLeavesDatasetsAsIfTheyHadNeverBeenJoined(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		for _, pair := range []string{"apart", "joined"} {
			a, b := "s3://"+pair+"/a", "s3://"+pair+"/b"
			describe := func(aliases string) {
				s.Apply(`[{dataset: %q, description: The first., tags: [one], columns: [{name: x, tags: [pii]}], aliases: [%s]},
					{dataset: %q, tags: [two], doc_md: More., freshness: {max_age: 0.001}}]`, a, aliases, b)
			}
			describe(map[string]string{"joined": `"` + b + `"`}[pair])
			s.Apply(`[{name: %[1]s_writes, owner: ana, tasks: [{name: t, outlets: [%[2]q, %[3]q]}]}, {name: %[1]s_reads, on_datasets: [%[3]q], tasks: [{name: t}]},
				{name: %[1]s_both, paused: true, on_datasets: [%[2]q, %[3]q], tasks: [{name: t, inlets: [%[2]q, %[3]q]}]}]`, pair, a, b)
			s.Until("the miss", func() bool {
				return s.Ask(`{ dataset(uri: '`+b+`') { slaMisses { totalCount } } }`) != `{"dataset":{"slaMisses":{"totalCount":0}}}`
			})
			writer := s.TriggerDay(pair+"_writes", 1)
			s.Succeeded(pair+"_reads", 1)
			s.SwitchDag("pauseDag", pair+"_reads")
			s.SendLineage(servertest.LineageRun("COMPLETE", 1, pair+" load", len(pair)).
				Writes(servertest.LineageDataset("s3://"+pair+" a", schemaFacet("x:int")), servertest.LineageDataset("s3://"+pair+" b", schemaFacet("y:text"))))
			describe("")
			s.Restart()
			s.Operate(writer, "clear", "acrossDags: true")
			s.Succeeded(pair+"_writes", 1)
			s.ExpectUpdates(b, 3)
			s.SwitchDag("unpauseDag", pair+"_reads")
			s.Succeeded(pair+"_reads", 2)
			s.LetSchedulerCatchUp()
		}
		pairName := regexp.MustCompile("apart|joined")
		view := func(pair string) string {
			const all = `{ uri aliases description owner tags docMd state columns { name type tags } schemas { added removed } writtenBy { name } freshness { fresh }
				dependencies { nodes { kind dag { name } } } updates { nodes { uri taskName createdBy pending { nodes { dag { name } } } inputs { totalCount } } } }`
			return pairName.ReplaceAllString(s.Ask(`{ a: dataset(uri: 's3://`+pair+`/a') `+all+` b: dataset(uri: 's3://`+pair+`/b') `+all+`
				misses: dataset(uri: 's3://`+pair+`/a') { slaMisses { totalCount } }
				search(text: 's3://`+pair+`') { name } dag(name: '`+pair+`_reads') { runs { nodes { state inputs { nodes { dataUpdate { uri } } } } } }
				lineage(from: {dataset: 's3://`+pair+`/b'}, direction: BOTH) { edges { from to kind } } }`), "")
		}
		servertest.ExpectText(t, "the pair that was joined", view("joined"), view("apart"))
	})
}

func TestAWithdrawnUpdateDoesNotReturnToADagThatASplitTookItFrom(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{dataset: a, aliases: [b]}, {name: writes, tasks: [{name: t, outlets: [a]}]}, {name: reads, paused: true, on_datasets: [b], tasks: [{name: t}]}]`)
		run := s.Trigger("writes")
		s.Succeeded("writes", 1)
		s.SwitchDag("pauseDag", "writes")
		s.Operate(run, "clear", "")
		s.Apply(`{dataset: a}`)
		s.SwitchDag("unpauseDag", "writes")
		s.Succeeded("writes", 1)
		s.ExpectUpdates("a", 2)
		s.ExpectData(`{ dag(name: 'reads') { pendingUpdates { totalCount } } }`, `{'dag':{'pendingUpdates':{'totalCount':0}}}`)
	})
}
