package checks_test

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestTheTablesOfASQLTaskReachLineageAndItsRowsTheUpdate(t *testing.T) {
	// Each makes a warehouse, and returns its connection and what the URIs of its tables begin with.
	warehouses := map[string]func(t *testing.T) (connection, prefix string){
		"sqlite": func(t *testing.T) (string, string) {
			folder, err := filepath.EvalSymlinks(t.TempDir())
			pgtest.Check(t, err)
			return "sqlite:///" + folder + "/shop.db", "sqlite://" + folder + "/shop.db/"
		},
		"postgres": func(t *testing.T) (string, string) {
			address, err := url.Parse(pgtest.URL(t))
			pgtest.Check(t, err)
			return address.String(), "postgres://" + address.Host + address.Path + ".public."
		},
	}
	for name, warehouse := range warehouses {
		t.Run(name, func(t *testing.T) {
			servertest.Each(t, func(t *testing.T, s *Server) {
				connection, at := warehouse(t)
				s.Do(`mutation($uri: String!) { setConnection(name: "shop", input: {uri: $uri}) { name } }`, Vars{"uri": connection}, nil)
				s.Apply(`
- name: load
  tasks:
    - name: prepare
      sql: {connection: shop, query: "CREATE TABLE raw (id int); CREATE TABLE orders (id int); INSERT INTO raw VALUES (1), (2), (3); INSERT INTO orders VALUES (9)"}
    - name: copy
      upstream: [prepare]
      sql: {connection: shop, query: "DELETE FROM orders WHERE id = 9; INSERT INTO orders SELECT id FROM raw WHERE id > 1"}
      outlets: ["%[1]sorders"]
- {name: use, on_datasets: ["%[1]sorders"], tasks: [{name: t}]}`, at)
				s.Trigger("load")
				s.Succeeded("use", 1)

				var data struct {
					Lineage struct{ Edges []struct{ From, To string } }
				}
				s.Do(`query($uri: String!) { lineage(from: {dataset: $uri}, direction: DOWNSTREAM, kinds: [DATASET, TASK]) { edges { from to } } }`, Vars{"uri": at + "raw"}, &data)
				var edges []string
				for _, edge := range data.Lineage.Edges {
					edges = append(edges, strings.ReplaceAll(edge.From+" > "+edge.To, at, ""))
				}
				for _, want := range []string{"raw > load/copy", "load/copy > orders"} {
					if !slices.Contains(edges, want) {
						t.Errorf("the edges are %q, and lack %q", edges, want)
					}
				}
				s.ExpectData(fmt.Sprintf(`{ dataset(uri: '%sorders') { updates(first: 5) { nodes { details } } } }`, at),
					`{'dataset': {'updates': {'nodes': [{'details': {'rows': 2, 'rows_deleted': 1}}]}}}`)
				s.ExpectUpdates(at+"raw", 0) // it was written, but is no outlet
			})
		})
	}
}
