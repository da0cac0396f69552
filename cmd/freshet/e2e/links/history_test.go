package links_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// sourcesAsOf lists the datasets upstream of one, at a time or, for nil, now.
func sourcesAsOf(c servertest.Client, uri string, at any) string {
	c.T.Helper()
	var data struct {
		Lineage struct{ Nodes []struct{ Name string } }
	}
	c.Do(`query($uri: String, $at: Time) { lineage(from: {dataset: $uri}, direction: UPSTREAM, kinds: [DATASET], asOf: $at) { nodes { name } } }`,
		servertest.Vars{"uri": uri, "at": at}, &data)
	var names []string
	for _, node := range data.Lineage.Nodes {
		if node.Name != uri {
			names = append(names, node.Name[strings.LastIndex(node.Name, "/")+1:])
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestLineageAsOfFollowsVersionsAndAbsences(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := servertest.Start(t, "", func(c *server.Config) { c.Dags = dir })
	file, sources := filepath.Join(dir, "d.yaml"), []string{"old", "new", "", "new", "last"}
	moments := []time.Time{time.Now()}
	for _, source := range sources {
		text := fmt.Sprintf(`{name: d, tasks: [{name: t, inlets: ["s3://%s"], outlets: ["s3://out"]}]}`, source)
		if source == "" {
			text = `{name: other, tasks: [{name: t}]}`
		}
		pgtest.Check(t, os.WriteFile(file, []byte(text), 0o600))
		s.Until("the file to be read", func() bool { return sourcesAsOf(s.Client, "s3://out", nil) == source })
		moments = append(moments, time.Now())
	}
	for i, want := range append([]string{""}, sources...) {
		servertest.ExpectText(t, fmt.Sprint("the sources at step ", i), sourcesAsOf(s.Client, "s3://out", moments[i]), want)
	}
	servertest.ExpectText(t, "a hidden DAG's past", sourcesAsOf(s.AsRole("VIEWER", "other"), "s3://out", moments[1]), "")
}

func TestAnOutsideJobsEdgesRetireWhateverTheOrderOfEvents(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		const day = 24 * 60 * 60
		for round := range 4 {
			bucket := fmt.Sprint("s3://b", round)
			event := func(kind string, days, run int, inputs ...string) servertest.LineageEvent {
				var read []servertest.Object
				for _, name := range inputs {
					read = append(read, servertest.LineageDataset(bucket+" "+name))
				}
				return servertest.LineageRun(kind, days*day, fmt.Sprint("n job", round), 100*round+run).Reads(read...).Writes(servertest.LineageDataset(bucket + " out"))
			}
			events := []servertest.LineageEvent{
				event("COMPLETE", 0, 1, "always", "dropped", "rare"),
				event("COMPLETE", 10, 2, "always"),
				event("COMPLETE", 40, 3, "always"),
				event("START", 50, 4, "always", "rare", "slow"), event("COMPLETE", 85, 4),
				event("FAIL", 200, 5, "always"),
			}
			if round > 0 {
				events = slices.Concat(events, events)
				rand.New(rand.NewPCG(uint64(round), 0)).Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			}
			for _, one := range events {
				s.SendLineage(one)
				sourcesAsOf(s.Client, bucket+"/out", nil) // so that the graph in memory follows each step
			}
			servertest.ExpectText(t, "the sources now", sourcesAsOf(s.Client, bucket+"/out", nil), "always rare slow")
			for days, want := range map[int]string{-1: "", 29: "always dropped rare", 30: "always", 50: "always rare slow", 300: "always rare slow"} {
				servertest.ExpectText(t, fmt.Sprint("the sources on day ", days), sourcesAsOf(s.Client, bucket+"/out", servertest.LineageNoon.AddDate(0, 0, days)), want)
			}
			s.SendLineage(event("COMPLETE", 201, 6))
			s.ExpectData(fmt.Sprintf(`{ job(name: 'n/job%d') { inputs } dataset(uri: '%s/rare') { readBy { name } } }`, round, bucket),
				`{'job':{'inputs':['`+bucket+`/always']},'dataset':{'readBy':[]}}`)
		}
		s.Restart()
		servertest.ExpectText(t, "the sources after a restart", sourcesAsOf(s.Client, "s3://b1/out", nil), "always")
	})
}

func TestAnEventFromTheFarFutureCountsAsSentOnArrival(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	report := func(run int, ahead time.Duration, input, column string) {
		second := int(time.Now().Add(ahead).Sub(servertest.LineageNoon) / time.Second)
		s.SendLineage(servertest.LineageRun("COMPLETE", second, "n job", run).Reads(servertest.LineageDataset("s3://b " + input)).
			Writes(servertest.LineageDataset("s3://b out", schemaFacet(column+":int"))))
	}
	report(1, -time.Hour, "weekly", "first")
	report(2, 50*365*24*time.Hour, "daily", "second")
	servertest.ExpectText(t, "the sources", sourcesAsOf(s.Client, "s3://b/out", nil), "daily weekly")
	report(3, time.Minute, "daily", "third")
	s.ExpectData(`{ dataset(uri: 's3://b/out') { columns { name } } }`, `{'dataset':{'columns':[{'name':'third'}]}}`)
}

func TestATasksTokenReportsOnlyItsOwnRuns(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.SendLineage(servertest.LineageRun("START", 0, "spark theirs", 1))
		s.AsRole("AUTHOR", "d").Apply(`{name: d, tasks: [{name: t, outlets: ["s3://lake/mine"], inlets: ["s3://lake/theirs"],
			bash: 'echo ${FRESHET_TOKEN:0:9} ${FRESHET_TOKEN:9}; sleep 600'}]}`)
		s.Apply(`{name: other, tasks: [{name: t, outlets: ["s3://lake/theirs"], inlets: ["s3://lake/read"]}]}`)
		run := s.Trigger("d")
		task, token := s.AwaitTask(run, "t", "RUNNING"), ""
		s.Until("the token", func() bool {
			token, _ = s.Output(task)
			return token != ""
		})
		own := s.As(strings.Join(strings.Fields(token), ""))
		symlinks := servertest.Object{"symlinks": servertest.Object{"identifiers": []servertest.Object{servertest.LineageName("s3://lake other")}}}
		own.SendLineage(servertest.LineageRun("START", 0, "spark mine", 2),
			servertest.LineageRun("COMPLETE", 1, "spark mine", 2).Writes(servertest.LineageDataset("s3://lake made", symlinks)))
		s.ExpectData(`{ node(id: `+task.ID+`) { ... on TaskInstance { jobRuns { jobName state } } } dataset(uri: 's3://lake/made') { aliases updates { totalCount } } }`,
			`{'node':{'jobRuns':[{'jobName':'spark/mine','state':'COMPLETE'}]},'dataset':{'aliases':[],'updates':{'totalCount':0}}}`)

		said := servertest.Object{"documentation": servertest.Object{"description": "said"}}
		for name, want := range map[string]string{"mine": "said", "unnamed": "said", "theirs": "", "read": ""} {
			own.SendLineage(servertest.LineageRun("START", 0, "spark reader", 3).Reads(servertest.LineageDataset("s3://lake "+name, said)))
			s.ExpectData(`{ dataset(uri: 's3://lake/`+name+`') { description } }`, `{'dataset':{'description':'`+want+`'}}`)
		}

		theirs := servertest.EncodeJSON(servertest.LineageRun("COMPLETE", 1, "spark theirs", 1))
		if status, text := own.PostLineage("", theirs); status != 400 || !strings.Contains(text, "does not belong to this task") {
			t.Errorf("another's run gives %d: %s", status, text)
		}
		s.Operate(run, "markTasks", `tasks: ["t"], state: SUCCESS`)
		s.ExpectUpdates("s3://lake/made", 1)
		s.Until("the token to end", func() bool {
			status, _ := own.PostLineage("", theirs)
			return status == 401
		})
	})
}
