package bench

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lib/pq"

	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// BenchmarkLineage asks for the datasets downstream of one, among 100,000 DAGs that each read three earlier datasets.
// The yardsticks are recursive queries over indexed tables on PostgreSQL: one passes the tasks, as the walk does, and one
// has a table that joins dataset to dataset directly, as it can here, where task i writes just dataset i.
func BenchmarkLineage(b *testing.B) {
	const count = 100_000
	chance := rand.New(rand.NewPCG(1, 2))
	uri := func(i int) string { return fmt.Sprint("s3://lake/", i) }
	var sources, targets []int
	s := start(b, "")
	register(s, repeated(count, func(i int) document {
		t := task{Name: "t", Outlets: []string{uri(i)}}
		for range min(i, 3) {
			read := chance.IntN(i)
			t.Inlets, sources, targets = append(t.Inlets, uri(read)), append(sources, read), append(targets, i)
		}
		return document{Name: fmt.Sprint("d", i), Tasks: []task{t}}
	})...)

	db, err := sql.Open("postgres", pgtest.URL(b))
	pgtest.Check(b, err)
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE edges AS SELECT * FROM unnest($1::int[], $2::int[]) AS e(source, target)`, pq.Array(sources), pq.Array(targets))
	pgtest.Check(b, err)
	for _, statement := range []string{
		fmt.Sprintf(`CREATE TABLE datasets AS SELECT id, 's3://lake/' || id AS uri FROM generate_series(0, %d) AS id`, count-1),
		`CREATE TABLE outlets AS SELECT id AS task, id AS dataset FROM datasets; CREATE INDEX ON outlets (task, dataset)`,
		`CREATE INDEX ON edges (source, target); ALTER TABLE datasets ADD PRIMARY KEY (id)`, `VACUUM ANALYZE`,
	} {
		_, err = db.Exec(statement)
		pgtest.Check(b, err)
	}

	var requests, walks, queries, direct time.Duration
	size := 0
	for _, from := range []int{2000, 3000, 4000, 5000, 6000} {
		found := 0
		recurse := func(step string) time.Duration {
			return typical(5, func() {
				rows, err := db.Query(`WITH RECURSIVE reached(id) AS (SELECT $1::int UNION `+step+`) SELECT uri FROM reached JOIN datasets USING (id)`, from)
				pgtest.Check(b, err)
				for found = 0; rows.Next(); found++ {
				}
				pgtest.Check(b, rows.Err())
			})
		}
		direct += recurse(`SELECT target FROM edges JOIN reached ON source = id`)
		queries += recurse(`SELECT dataset FROM edges JOIN reached ON source = id JOIN outlets ON task = target`)
		walks += median(5, func() (taken time.Duration) {
			pgtest.Check(b, s.State.Lineage.View(context.Background(), func(all *lineage.Graph) {
				taken = timed(func() {
					result := all.Walk(lineage.Query{From: lineage.Ref{Dataset: uri(from)}, Direction: lineage.Downstream, Kinds: []lineage.Kind{lineage.KindDataset}, NoEdges: true})
					if len(result.Nodes) != found {
						b.Fatalf("the walk found %d datasets, and the query %d", len(result.Nodes), found)
					}
				})
			}))
			return taken
		})
		requests += typical(5, func() {
			response, err := s.Post(context.Background(), `query($uri: String) { lineage(from: {dataset: $uri}, direction: DOWNSTREAM, kinds: [DATASET]) { nodes { kind name } } }`,
				servertest.Vars{"uri": uri(from)}, "application/json")
			pgtest.Check(b, err)
			defer response.Body.Close()
			if length, _ := io.Copy(io.Discard, response.Body); int(length) < 30*found {
				b.Fatalf("an answer of %d bytes for %d datasets", length, found)
			}
		})
		size += found
	}
	report(b, float64(size)/5, "datasets")
	report(b, ms(queries)/5, "ms/sql")
	report(b, ratio(requests, queries), "request×sql")
	report(b, ratio(walks, queries), "walk×sql")
	report(b, ms(direct)/5, "ms/direct")
	report(b, ratio(requests, direct), "request×direct")
	report(b, ratio(walks, direct), "walk×direct")
}
