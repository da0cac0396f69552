package dbt_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/dbttest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// manifest makes one with the source raw, and with models that are written as "name parent...". Each is tagged with its name.
func manifest(year int, models ...string) string {
	node := func(kind, name string, parents ...string) servertest.Vars {
		for i, parent := range parents {
			parents[i] = map[bool]string{true: "source", false: "model"}[parent == "raw"] + ".shop." + parent
		}
		return servertest.Vars{"resource_type": kind, "name": name, "package_name": "shop", "fqn": []string{"shop", name}, "database": "db", "schema": "main",
			"description": fmt.Sprint(name, " in ", year), "tags": []string{name}, "depends_on": servertest.Vars{"nodes": parents},
			"columns": servertest.Vars{"id": servertest.Vars{"name": "id", "description": "The key."}}}
	}
	nodes := servertest.Vars{}
	for _, model := range models {
		words := strings.Fields(model)
		nodes["model.shop."+words[0]] = node("model", words[0], words[1:]...)
	}
	return string(servertest.EncodeJSON(servertest.Vars{"metadata": servertest.Vars{"project_name": "shop", "generated_at": fmt.Sprint(year, "-01-01T00:00:00Z")},
		"nodes": nodes, "sources": servertest.Vars{"source.shop.raw": node("source", "raw")}}))
}

func TestLineageIsKnownFromRegistrationAndFollowsTheManifest(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		p := dbttest.NewProject(t, t.TempDir(), map[string]string{"target/manifest.json": manifest(2021, "orders raw", "report orders", "apart")})
		const document = `{name: shop, owner: data, tasks: [{name: t, retries: %d, dbt: {project: %q, namespace: "sqlite://shop", exclude: [%s]}}]}`
		s.Apply(document, 0, p.Dir, "apart")
		servertest.ExpectText(t, "the edges", edges(s.Client, ""), "orders>report raw>orders")
		s.ExpectData(fmt.Sprintf(`{ orders: dataset(uri: '%[1]sorders') { description owner tags columns { name description } } apart: dataset(uri: '%[1]sapart') { uri } }`, at),
			`{'orders': {'description': 'orders in 2021', 'owner': 'data', 'tags': ['orders'], 'columns': [{'name': 'id', 'description': 'The key.'}]}, 'apart': null}`)
		before := time.Now().Format(time.RFC3339Nano)

		// A new version keeps the models, and a dataset's own document wins over the project.
		s.Apply(`{dataset: "%sorders", owner: sales, columns: [{name: id, type: int}]}`, at)
		p.Write("target/manifest.json", manifest(2020, "stray raw"))
		s.Apply(document, 1, p.Dir, "apart")
		s.Restart()
		s.ExpectData(fmt.Sprintf(`{ dataset(uri: '%sorders') { description owner columns { type description } dependencies(first: 5) { edges { node { kind } } } } }`, at),
			`{'dataset': {'description': 'orders in 2021', 'owner': 'sales', 'columns': [{'type': 'int', 'description': 'The key.'}], 'dependencies': {'edges': [{'node': {'kind': 'OUTLET'}}]}}}`)
		servertest.ExpectText(t, "the edges beside an older manifest", edges(s.Client, ""), "orders>report raw>orders")

		// A viewer of other DAGs sees the datasets that those name, and nothing of how they are made.
		s.Apply(`{name: reader, tasks: [{name: t, inlets: ["%[1]sraw", "%[1]sorders"]}]}`, at)
		servertest.ExpectText(t, "the edges for another team", edges(s.AsRole("VIEWER", "reader"), ""), "")

		// A model that would start its own DAG is refused if it is known, and has the DAG paused if it comes later.
		listening := strings.Replace(document, "owner: data", `on_datasets: ["`+at+`%[4]s"]`, 1)
		listening = strings.NewReplacer("%d", "%[1]d", "%q", "%[2]q", "[%s]", "[%[3]s]").Replace(listening)
		s.Refused(servertest.ApplyDags, servertest.Vars{"source": fmt.Sprintf(listening, 1, p.Dir, "apart", "report")}, "INVALID_DAG", "without end")
		s.Apply(listening, 1, p.Dir, "apart", "summary")
		p.Write("target/manifest.json", manifest(2022, "orders raw", "summary orders"))
		s.Until("the new manifest to be read", func() bool { return s.Ask(`{ dag(name: 'shop') { paused } }`) == "{'dag':{'paused':true}}" })
		expectWords(t, "the edges now", edges(s.Client, ""), "orders>summary raw>orders")
		servertest.ExpectText(t, "the edges before", edges(s.Client, fmt.Sprintf("asOf: %q", before)), "orders>report raw>orders")
		s.ExpectData(fmt.Sprintf(`{ dataset(uri: '%sreport') { dependencies { totalCount } } }`, at), `{'dataset': {'dependencies': {'totalCount': 0}}}`)

		warnings := s.Apply(document, 1, p.Dir, "state:modified")
		expectWords(t, "the warnings", fmt.Sprint(warnings), "DBT_MANIFEST", "only dbt can tell")
	})
}

func TestTheServerReadsNoManifestForAnAuthor(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "")
	p := dbttest.NewProject(t, t.TempDir(), map[string]string{"target/manifest.json": manifest(2021, "orders raw")})
	s.AsRole("AUTHOR", "*").Apply(`{name: shop, tasks: [{name: t, dbt: {project: %q, namespace: "sqlite://shop"}}]}`, p.Dir)
	s.ExpectData(`{ datasets { totalCount } }`, `{'datasets': {'totalCount': 0}}`)
}

func TestAProjectInTheDagFolderIsNotReadAsDags(t *testing.T) {
	t.Parallel()
	dags := t.TempDir()
	p := dbttest.NewProject(t, filepath.Join(dags, "shop"), map[string]string{"target/manifest.json": manifest(2021, "orders raw"), "models/shop.yml": "models: []",
		"../shop.yaml": "{name: shop, tasks: [{name: t, dbt: shop}]}"})
	s := servertest.Start(t, "", func(c *server.Config) { c.Dags = dags })
	s.Until("the model to be known under the profile's namespace", func() bool {
		return strings.Contains(s.Ask(fmt.Sprintf(`{ dataset(uri: 'sqlite://%s/db.main.orders') { description } }`, p.Database)), "orders in 2021")
	})
	s.ExpectData(`{ fileErrors { file } }`, `{'fileErrors': []}`)
}
