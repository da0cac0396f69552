package operations_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// TestStoredDuplicatesAreMerged opens databases that the server of commit 1931d2e wrote. It was given the documents and the
// events in the JSON file, some updates under each spelling and alias, and one run of writer. The file also has the IDs that it showed.
func TestStoredDuplicatesAreMerged(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		path := filepath.Join("testdata", "duplicates", filepath.Base(t.Name()))
		var old struct {
			Datasets map[string]struct {
				ID              string
				Updates, Inputs []string
			}
			Documents json.RawMessage
			Events    []servertest.LineageEvent
		}
		pgtest.Check(t, json.Unmarshal(servertest.ReadFile(t, path+".json"), &old))
		s := serveStored(t, path+".gz", url != "")
		const orders, people, items = "snowflake://acme/shop.raw.orders", "s3://lake/people", "postgres://db:5432/shop.public.items"
		runs := map[string]int{"upper": 2, "lower": 1, "half": 0, "paused": 0, "by_path": 4, "by_table": 4, "both": 4, "third": 0}
		expectRuns := func() {
			t.Helper()
			s.LetSchedulerCatchUp()
			for name, count := range runs {
				servertest.ExpectText(t, "the runs of "+name, len(s.Runs(name)), fmt.Sprint(count))
			}
		}
		expectRuns()

		s.ExpectData(`{ datasets(orderBy: {field: URI}) { edges { node { uri aliases owner description columns { name } schemas { added } updates { totalCount } } } } }`, `{'datasets':{'edges':[
			{'node':{'uri':'af://third','aliases':[],'owner':'','description':'','columns':[],'schemas':[],'updates':{'totalCount':0}}},
			{'node':{'uri':'arn:aws:glue:eu-west-1:1/table/d/t','aliases':[],'owner':'','description':'','columns':[],'schemas':[],'updates':{'totalCount':2}}},
			{'node':{'uri':'`+items+`','aliases':[],'owner':'','description':'','columns':[],'schemas':[],'updates':{'totalCount':1}}},
			{'node':{'uri':'`+people+`','aliases':['hive://meta:9083/crm.people'],'owner':'crm','description':'','columns':[],'schemas':[],'updates':{'totalCount':4}}},
			{'node':{'uri':'`+orders+`','aliases':[],'owner':'','description':'One row for each order.','columns':[{'name':'ID'}],'schemas':[{'added':['ID']}],
			'updates':{'totalCount':4}}}]}}`)
		s.ExpectData(`{ lineage(from: {job: 'etl/load'}, direction: DOWNSTREAM, kinds: [JOB]) { nodes { name } } }`, `{'lineage':{'nodes':[{'name':'etl/load'},{'name':'etl/export'}]}}`)
		for uri, had := range old.Datasets {
			var now struct {
				Dataset, Node struct{ ID string }
				Updates       []struct{ Dataset struct{ ID string } }
				Inputs        []struct {
					DataUpdate struct{ Dataset struct{ ID string } }
				}
			}
			s.Do(`query($uri: String!, $id: ID!, $updates: [ID!]!, $inputs: [ID!]!) { dataset(uri: $uri) { id } node(id: $id) { id }
				updates: nodes(ids: $updates) { ... on DataUpdate { dataset { id } } } inputs: nodes(ids: $inputs) { ... on RunInput { dataUpdate { dataset { id } } } } }`,
				servertest.Vars{"uri": uri, "id": had.ID, "updates": had.Updates, "inputs": had.Inputs}, &now)
			found := []string{now.Node.ID}
			for _, update := range now.Updates {
				found = append(found, update.Dataset.ID)
			}
			for _, input := range now.Inputs {
				found = append(found, input.DataUpdate.Dataset.ID)
			}
			if !slices.Equal(found, slices.Repeat([]string{now.Dataset.ID}, 1+len(had.Updates)+len(had.Inputs))) {
				t.Errorf("the IDs of %s, of its updates and of their inputs lead to %v, and the URI to %s", uri, found, now.Dataset.ID)
			}
		}

		// Repeats are still known for what they are, and the DAGs have the meaning that they had.
		s.SendLineage(old.Events...)
		s.Ask(`mutation { a: updateDataset(uri: '` + orders + `', idempotencyKey: 'k') { id } b: updateDataset(uri: '` + people + `', idempotencyKey: 'k') { id } }`)
		s.ExpectUpdates(orders, 4)
		s.ExpectUpdates(people, 4)
		s.Apply("%s", old.Documents)
		s.ExpectData(`{ a: dag(name: 'upper') { version } b: dag(name: 'half') { version } }`, `{'a':{'version':1},'b':{'version':1}}`)
		s.Restart()
		expectRuns()

		// What was pending still is, and starts the runs that it would have: one for the pair, and none until the next for a half.
		s.SwitchDag("unpauseDag", "paused")
		s.Update(items, "", "")
		s.Update("af://third", "", "")
		runs["paused"], runs["half"], runs["third"] = 1, 1, 1
		for _, name := range []string{"paused", "half", "third"} {
			s.Succeeded(name, 1)
		}
		expectRuns()
		for name, inputs := range map[string]int{"paused": 3, "half": 2, "third": 5} {
			s.ExpectData(`{ dag(name: '`+name+`') { runs { edges { node { inputs { totalCount } } } } } }`,
				fmt.Sprintf(`{'dag':{'runs':{'edges':[{'node':{'inputs':{'totalCount':%d}}}]}}}`, inputs))
		}
	})
}

func TestTheUpgradePausesTheLoopsThatItClosesOnce(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		url, data := unpackStored(t, filepath.Join("testdata", "duplicates", filepath.Base(t.Name())+".gz"), url != "")
		driver, source := "postgres", url
		if url == "" {
			driver, source = "sqlite", store.SQLiteSource(filepath.Join(data, store.File))
		}
		db, err := sql.Open(driver, source)
		pgtest.Check(t, err)
		// The stored DAGs get outlets. upper and by_path then form a ring, which also starts lower.
		for name, links := range map[string][2]string{"upper": {"snowflake://acme/SHOP.RAW.ORDERS", "s3://lake/people"},
			"by_path": {"s3://lake/people", "snowflake://acme/shop.raw.orders"}, "lower": {"snowflake://acme/shop.raw.orders", "af://third"}} {
			_, err := db.Exec("UPDATE dag_versions SET canonical = $1 WHERE id = (SELECT version_id FROM dags WHERE name = $2)",
				fmt.Appendf(nil, `{"name":%q,"on_datasets":%q,"tasks":[{"name":"t","outlets":[%q]}]}`, name, links[0], links[1]), name)
			pgtest.Check(t, err)
		}
		pgtest.Check(t, db.Close())

		s := servertest.Start(t, url, sharedSecrets, dataIn(data))
		const query = `{ a: dag(name: 'upper') { paused } b: dag(name: 'by_path') { paused } c: dag(name: 'lower') { paused }
			auditLog(where: {action: 'pauseEndlessLoop'}) { totalCount } }`
		s.ExpectData(query, `{'a':{'paused':true},'b':{'paused':true},'c':{'paused':false},'auditLog':{'totalCount':2}}`)
		s.SwitchDag("unpauseDag", "upper")
		s.Restart()
		s.ExpectData(query, `{'a':{'paused':false},'b':{'paused':true},'c':{'paused':false},'auditLog':{'totalCount':2}}`)
	})
}
