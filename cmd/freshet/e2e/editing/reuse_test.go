package editing_test

import (
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestWhatWasTypedIsKeptOnceAndShownToWhoeverMayViewItsDags(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		const source = "{for_each: [eu, us], name: 'sales_{{ each }}', tasks: [{name: t, include: t.part.yaml}]}"
		apply := func(source, part string) {
			s.Do(`mutation($files: [DagSourceInput!]!) { applyDagFiles(files: $files) { dags { name } } }`, servertest.Vars{"files": []servertest.Vars{
				{"file": "/dags/sales.yaml", "source": source}, {"file": "/dags/t.part.yaml", "source": part}, {"file": "/over", "source": "word: hi", "values": true},
			}}, nil)
		}
		shown := func(c servertest.Client) (versions []string) {
			var data struct {
				Dag struct {
					Versions servertest.Connection[struct{ TypedFiles []struct{ Path, Text string } }]
				}
			}
			c.Do(`{ dag(name: "sales_eu") { versions { edges { node { typedFiles { path text } } } } } }`, nil, &data)
			for _, version := range data.Dag.Versions.Nodes() {
				var files []string
				for _, file := range version.TypedFiles {
					files = append(files, file.Path+"="+strings.Replace(file.Text, source, "SOURCE", 1))
				}
				versions = append(versions, strings.Join(files, " "))
			}
			return versions
		}
		expectStored := func(want string) {
			t.Helper()
			servertest.ExpectText(t, "the stored texts", s.State.Store.Read.DagText.Query().CountX(t.Context()), want)
		}
		const first = "/dags/sales.yaml=SOURCE # why /dags/t.part.yaml=bash: echo {{ values.word }}"

		apply(source, "bash: echo {{ values.word }}")
		apply(source+" # why", "bash: echo {{ values.word }}")
		servertest.ExpectText(t, "after a comment", shown(s.Client), "["+first+"]")
		expectStored("1")

		apply(source, "bash: date")
		s.Restart()
		servertest.ExpectText(t, "after an edit", shown(s.AsRole("VIEWER", "sales_*")), "["+first+" /dags/sales.yaml=SOURCE /dags/t.part.yaml=bash: date]")
		servertest.ExpectText(t, "for a viewer of one region", shown(s.AsRole("VIEWER", "sales_eu")), "[ ]")
		expectStored("2")

		s.Refused(`mutation { applyDags(source: "{name: d, include: t.part.yaml}", file: "/dags/d.yaml") { dags { name } } }`, nil, "INVALID_DAG", "no such file")
		s.Do(`mutation { a: deleteDag(dag: "sales_eu") { __typename } b: deleteDag(dag: "sales_us") { __typename } }`, nil, nil)
		expectStored("0")
	})
}
