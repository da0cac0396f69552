package bench

import (
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// BenchmarkAlias makes a dataset with 100,000 updates the alias of another, and then splits them again.
func BenchmarkAlias(b *testing.B) {
	each(b, func(b *testing.B, s *servertest.Server) {
		at := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
		for range 100 {
			specs := make([]datasets.UpdateSpec, 1000)
			for i := range specs {
				specs[i], at = datasets.UpdateSpec{URI: "folder", Interval: plan.Interval{Start: at, End: at.Add(time.Minute)}}, at.Add(time.Minute)
			}
			pgtest.Check(b, s.State.Datasets.Write(b.Context(), func(tx *datasets.Tx) error { _, err := tx.Record(specs...); return err }))
		}
		for _, step := range [][2]string{{"join", `{dataset: table, aliases: [folder]}`}, {"split", `{dataset: table}`}} {
			b.Run(step[0], func(b *testing.B) { beside(b, s, func() { s.Apply("%s", step[1]) }) })
		}
	})
}
