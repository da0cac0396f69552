package api_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

type edge struct {
	Cursor string
	Node   struct{ ID string }
}

// Any page, between any cursors and from either end, is that part of the whole list.
func TestAPageIsAPartOfItsList(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		chance := rand.New(rand.NewPCG(1, 2))
		for _, name := range []string{"b", "żółw", "a", "d", "c"} {
			s.Apply(`{name: %s, paused: true, tasks: [{name: t}]}`, name)
			for _, day := range chance.Perm(6) { // so that each date is that of several runs
				s.Trigger(name, servertest.Vars{"date": fmt.Sprintf("2024-01-0%dT00:00:00.000001Z", day+1)})
			}
		}
		const (
			page   = `(first: $first, last: $last, after: $after, before: $before, orderBy: %s) { edges { cursor node { id } } }`
			runs   = `{ page: runs` + page + ` }`
			dags   = `{ page: dags` + page + ` }`
			nested = `{ dags { edges { node { page: runs` + page + ` } } } }`
		)
		for _, list := range [][2]string{
			{runs, "null"}, {runs, "{field: LOGICAL_DATE}"}, {runs, "{field: LOGICAL_DATE, direction: DESC}"},
			{dags, "{field: NAME, direction: DESC}"}, {nested, "null"}, {nested, "{field: LOGICAL_DATE, direction: DESC}"},
		} {
			query := "query($first: Int, $last: Int, $after: Cursor, $before: Cursor) " + fmt.Sprintf(list[0], list[1])
			read := func(vars servertest.Vars) []edge {
				type parent struct{ Page struct{ Edges []edge } }
				var data struct {
					parent
					Dags servertest.Connection[parent]
				}
				s.Do(query, vars, &data)
				if list[0] == nested {
					return data.Dags.Nodes()[2].Page.Edges
				}
				return data.Page.Edges
			}
			all := read(nil)
			if len(all) < 5 {
				t.Fatalf("%s has %d rows", query, len(all))
			}
			for range 25 {
				from, to, size, vars := chance.IntN(len(all)), len(all), 1+chance.IntN(4), servertest.Vars{}
				if from > 0 {
					vars["after"] = all[from-1].Cursor
				}
				if chance.IntN(3) > 0 {
					to = from + chance.IntN(len(all)-from)
					vars["before"] = all[to].Cursor
				}
				if chance.IntN(2) == 0 {
					vars["first"], to = size, min(to, from+size)
				} else {
					vars["last"], from = size, max(from, to-size)
				}
				if got := read(vars); !slices.Equal(got, all[from:to]) {
					t.Fatalf("%s with %v gave %v, and not rows %d to %d: %v", query, vars, got, from, to, all[from:to])
				}
			}
		}
		var data struct{ Runs struct{ Edges []edge } }
		s.Do(`{ runs { edges { cursor } } }`, nil, &data)
		s.Refused(`query($c: Cursor) { runs(after: $c, orderBy: {field: LOGICAL_DATE}) { edges { cursor } } }`,
			servertest.Vars{"c": data.Runs.Edges[0].Cursor}, "BAD_INPUT", "another order")
		for _, other := range []string{`dags(after: $c) { edges { cursor } }`, `taskInstances(before: $c) { edges { cursor } }`,
			`runs { edges { node { taskInstances(after: $c) { edges { cursor } } } } }`} {
			s.Refused(`query($c: Cursor) { `+other+` }`, servertest.Vars{"c": data.Runs.Edges[0].Cursor}, "BAD_INPUT", "a list of DagRun")
		}
	})
}
