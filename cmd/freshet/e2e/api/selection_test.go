package api_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// hop is one field on the way from the root of a query to a type.
type hop struct {
	link string // Type.field
	call string // with its arguments
	on   string // the type condition, below an interface
	to   *servertest.SchemaType
}

type route []hop

// query selects something at the end of a route. Each hop has the alias "at".
func (r route) query(selection string) string {
	for _, h := range slices.Backward(r) {
		selection = "at: " + h.around(selection)
	}
	return "{ " + selection + " }"
}

func (h hop) around(selection string) string {
	if h.on != "" {
		selection = "... on " + h.on + " { " + selection + " }"
	}
	return h.call + " { " + selection + " }"
}

// valuesAt returns what lies under some keys of an answer, through any lists.
func valuesAt(value any, keys ...string) (found []any) {
	if len(keys) == 0 {
		return []any{value}
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, valuesAt(item, keys...)...)
		}
	case map[string]any:
		if below, ok := value[keys[0]]; ok {
			return valuesAt(below, keys[1:]...)
		}
	}
	return found
}

// selector asks for the fields of the types at the ends of routes.
type selector struct {
	servertest.Client
	schema servertest.Schema
	known  servertest.Samples
}

// calls is Schema.Calls with small pages, so that long routes stay within the limit on cost.
func (s selector) calls(field servertest.SchemaField) (calls []string) {
	for _, call := range s.schema.Calls(field, s.known) {
		calls = append(calls, strings.Replace(call, "first: 25", "first: 4", 1))
	}
	return calls
}

// selection selects a field, and of an object enough to tell it from another.
func (s selector) selection(field servertest.SchemaField) string {
	below := s.schema.Named(field.Type)
	switch {
	case below.IsLeaf():
		return s.calls(field)[0]
	case below.Name == "PageInfo":
		return "pageInfo { hasNextPage hasPreviousPage startCursor endCursor }"
	case slices.ContainsFunc(below.Fields, func(f servertest.SchemaField) bool { return f.Name == "id" }):
		return s.calls(field)[0] + " { id }"
	}
	return s.calls(field)[0] + " { __typename }"
}

// ask returns the answer to a query along a route, and the keys that lead to the route's end.
func (s selector) ask(r route, selection string) (answer any, keys []string, err error) {
	err = s.Try(r.query(selection), nil, &answer)
	return answer, slices.Repeat([]string{"at"}, len(r)), err
}

// differences compares each field at the end of a route, asked for alone, with the same field beside all the others, and
// with it under an alias of the last hop, beside one for each of the others.
func (s selector) differences(r route) (found []string) {
	last := r[len(r)-1]
	var together, aliased string
	for _, field := range last.to.Fields {
		together += s.selection(field) + " "
		aliased += "for_" + field.Name + ": " + last.around(s.selection(field)) + " "
	}
	text := func(r route, selection string) func(...string) string {
		answer, keys, err := s.ask(r, selection)
		if err != nil {
			s.T.Fatalf("%s: %v", r.query(selection), err)
		}
		return func(more ...string) string {
			values, _ := json.Marshal(valuesAt(answer, append(slices.Clip(keys), more...)...))
			return string(values)
		}
	}
	beside, under := text(r, together), text(r[:len(r)-1], aliased)
	for _, field := range last.to.Fields {
		alone := func() string { return text(r, s.selection(field))(field.Name) }
		want := alone()
		for how, got := range map[string]string{"beside the others": beside(field.Name), "under an alias": under("for_"+field.Name, field.Name)} {
			if got != want && alone() == want { // a value that follows the clock differs from itself too
				found = append(found, fmt.Sprintf("%s is %.200s alone, and %.200s %s", r.query(field.Name), want, got, how))
			}
		}
	}
	return found
}

// longer lists the routes that go one hop further, and lead to something.
func (s selector) longer(r route, from *servertest.SchemaType, tried map[string]bool) (routes []route) {
	// A row is read in a way that depends on the field that leads to it, and on how that field's owner was read.
	owner := ""
	for _, h := range r {
		if !strings.HasSuffix(h.link, "Connection.edges") && !strings.HasSuffix(h.link, "Edge.node") {
			owner = h.link + h.on
		}
	}
	for _, field := range from.Fields {
		below := s.schema.Named(field.Type)
		hops := []hop{{link: from.Name + "." + field.Name, to: below}}
		if below.Kind == "INTERFACE" {
			hops = nil
			for _, possible := range below.PossibleTypes {
				hops = append(hops, hop{link: from.Name + "." + field.Name, on: possible.Name, to: s.schema[possible.Name]})
			}
		}
		for _, h := range hops {
			for _, h.call = range s.calls(field) {
				key, next := owner+" "+h.link+h.on, append(slices.Clip(r), h)
				if len(below.Fields) == 0 || tried[key] {
					break
				}
				if answer, keys, err := s.ask(next, "__typename"); err == nil && len(valuesAt(answer, append(keys, "__typename")...)) > 0 {
					tried[key], routes = true, append(routes, next)
				}
			}
		}
	}
	return routes
}

func TestAFieldIsTheSameWhateverIsSelectedBesideIt(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	server := servertest.Start(t, "", servertest.WithBrokenFile(t)) // which columns are read does not depend on the database
	s := selector{server.Client, server.Introspect(), server.BuildTwoTeams()}
	// The routes whose pages nest more deeply would be refused for their cost.
	const maxHops = 7
	tried, seen := map[string]bool{}, map[string]bool{}
	for queue := s.longer(nil, s.schema["Query"], tried); len(queue) > 0; queue = queue[1:] {
		r := queue[0]
		end := r[len(r)-1].to
		seen[end.Name] = true
		// The server is running, so only a difference that lasts counts.
		found := s.differences(r)
		for again := 0; len(found) > 0 && again < 2; again++ {
			found = s.differences(r)
		}
		for _, difference := range found {
			t.Error(difference)
		}
		if len(r) < maxHops {
			queue = append(queue, s.longer(r, end, tried)...)
		}
	}
	t.Logf("%d routes lead to %d types", len(tried), len(seen))
	for _, node := range s.schema["Node"].PossibleTypes {
		if !seen[node.Name] {
			t.Errorf("no route led to a %s: give BuildTwoTeams one", node.Name)
		}
	}
}

func TestOneFieldInSeveralPlacesHasItsOwnSelectionInEach(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: d, schedule: "@daily", start_date: 2023-07-01, end_date: 2023-07-02, tasks: [{name: t}]}`)
		s.BackfillJuly("d", 1, 2, "redo: ALL")
		s.Succeeded("d", 2)
		s.ExpectData(`{ a: dags { edges { node { ...F recentRuns(count: 1) { state } } } } b: dags { edges { node { ...F recentRuns(count: 1) { logicalDate } } } } }
			fragment F on Dag { recentRuns(count: 1) { __typename } }`,
			`{'a':{'edges':[{'node':{'recentRuns':[{'__typename':'DagRun','state':'SUCCESS'}]}}]},`+
				`'b':{'edges':[{'node':{'recentRuns':[{'__typename':'DagRun','logicalDate':'2023-07-02T00:00:00Z'}]}}]}}`)
		id := servertest.IDsIn(s.RawAnswer(`{ backfills { edges { node { id } } } }`))[0]
		s.ExpectData(`{ node(id: `+id+`) { ... on Dag { runs(first: 1) { edges { node { id } } } } ... on Backfill { runs(first: 2) { edges { node { state } } } } } }`,
			`{'node':{'runs':{'edges':[{'node':{'state':'SUCCESS'}},{'node':{'state':'SUCCESS'}}]}}}`)
	})
}
